/* A parallel loop, run again and again by the main thread. No thread is pinned, because workers that a
 * library starts on demand would inherit that. */
#include "workload.h"

#include <stdlib.h>

enum { MOST_STEPS = 2000 };

static struct loop loop;

static bool prepare_loop(struct trial *trial)
{
    loop = (struct loop){.count = trial->order.size, .steps = loop.steps};
    loop.results = allocate(loop.count * sizeof *loop.results);
    trial->container = trial->contender->loop->create(trial->order.threads, trial->contender->setting);
    return trial->container != NULL;
}

/* An item's length grows with the square of its index, so the second half of the items is seven eighths of
 * the work. */
static bool prepare_uneven_loop(struct trial *trial)
{
    size_t count = trial->order.size;
    uint32_t *steps = allocate(count * sizeof *steps);
    for (size_t i = 0; i < count; i++)
        steps[i] = (uint32_t)(MOST_STEPS * i / count * i / count);
    loop.steps = steps;
    return prepare_loop(trial);
}

static struct reading measure_loop(struct trial *trial)
{
    int64_t start = clock_now();
    int64_t elapsed;
    uint64_t items = 0;
    do {
        loop.seed++;
        trial->contender->loop->run(trial->container, &loop);
        items += loop.count;
        elapsed = clock_now() - start;
    } while (elapsed < trial->duration);
    for (size_t i = 0; i < loop.count; i++) {
        uint64_t result = loop.results[i];
        loop_item(&loop, i);
        CHECK(loop.results[i] == result);
    }
    return (struct reading){.value = (double)items * MICROSECOND / (double)elapsed};
}

const struct workload even_loop = {"M items/s", .prepare = prepare_loop, .measure = measure_loop};
const struct workload uneven_loop = {"M items/s", .prepare = prepare_uneven_loop, .measure = measure_loop};
