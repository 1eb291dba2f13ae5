#include "workload.h"

#include <math.h>

void *attach(const struct trial *trial, void *sequence, enum side side)
{
    const struct sequence_calls *calls = trial->contender->sequence;
    return calls->attach ? calls->attach(sequence, side) : sequence;
}

void *handle_of(struct trial *trial, size_t thread, enum side side)
{
    void **handle = &trial->parts[thread].handles[side];
    if (!*handle)
        *handle = attach(trial, trial->container, side);
    return *handle;
}

struct reading rate_of(const struct trial *trial, size_t first, size_t count, int64_t elapsed)
{
    double total = 0;
    double least = INFINITY;
    double most = 0;
    for (size_t i = first; i < first + count; i++) {
        double done = (double)trial->parts[i].done;
        total += done;
        least = fmin(least, done);
        most = fmax(most, done);
    }
    double percent = 100 * (double)count / total;
    return (struct reading){
        .value = 1e3 * total / (double)elapsed, .least_share = least * percent, .most_share = most * percent};
}

uint64_t work_steps_for(int64_t ns)
{
    enum { STEPS = 100000, ATTEMPTS = 20 };
    size_t fastest = SIZE_MAX;
    for (int i = 0; i < ATTEMPTS && ns > 0; i++) {
        int64_t start = clock_now();
        work(STEPS, 1);
        fastest = smaller(fastest, (size_t)(clock_now() - start));
    }
    return (uint64_t)ns * STEPS / larger(fastest, 1);
}
