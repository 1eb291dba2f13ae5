/* What a queue's waiting costs, in delay and in CPU time. Each row has one producer and one consumer. */
#include "workload.h"

#define CAPACITY 1024
#define TRICKLE_GAP (200 * MICROSECOND)

static bool prepare_queues(struct trial *trial)
{
    trial->container = trial->contender->sequence->create(CAPACITY, trial->contender->setting);
    trial->replies = trial->contender->sequence->create(CAPACITY, trial->contender->setting);
    trial->parts[0].handles[CONSUMER] = attach(trial, trial->replies, CONSUMER);
    trial->parts[1].handles[PRODUCER] = attach(trial, trial->replies, PRODUCER);
    return true;
}

static void run_round_trip(size_t index, void *ctx)
{
    struct trial *trial = ctx;
    const struct sequence_calls *calls = trial->contender->sequence;
    void *out = handle_of(trial, index, PRODUCER);
    void *in = handle_of(trial, index, CONSUMER);
    if (index == 1) {
        for (uint64_t item; (item = calls->get(in)) != STOP;)
            calls->put(out, item);
        return;
    }
    uint64_t count = 0;
    do {
        calls->put(out, ++count);
        CHECK(calls->get(in) == count);
    } while (team_has_time());
    calls->put(out, STOP);
    trial->parts[0].done = count;
}

static struct reading measure_round_trip(struct trial *trial)
{
    int64_t elapsed = team_run(2, trial->duration, run_round_trip, trial);
    return (struct reading){.value = (double)elapsed / (double)trial->parts[0].done};
}

const struct workload round_trip = {"ns", .lower_is_better = true, .has_sides = true,
                                    .prepare = prepare_queues, .measure = measure_round_trip};

struct drip {
    struct trial *trial;
    uint64_t count;
    int64_t cpu_times[2];
};

/* The producer's CPU time is that of its puts alone: the first pair of readings shows what a reading costs.
 */
static void send_slowly(struct drip *drip)
{
    const struct sequence_calls *calls = drip->trial->contender->sequence;
    void *out = handle_of(drip->trial, 0, PRODUCER);
    int64_t due = clock_now();
    for (uint64_t item = 1; item <= drip->count; item++) {
        sleep_until(due += TRICKLE_GAP);
        int64_t first = team_cpu_time(0);
        int64_t second = team_cpu_time(0);
        calls->put(out, item);
        drip->cpu_times[0] += (team_cpu_time(0) - second) - (second - first);
    }
}

static void run_trickle(size_t index, void *ctx)
{
    struct drip *drip = ctx;
    if (index == 0) {
        send_slowly(drip);
        return;
    }
    void *in = handle_of(drip->trial, 1, CONSUMER);
    int64_t start = team_cpu_time(1);
    for (uint64_t item = 1; item <= drip->count; item++)
        CHECK(drip->trial->contender->sequence->get(in) == item);
    drip->cpu_times[1] = team_cpu_time(1) - start;
}

static struct reading measure_trickle(struct trial *trial)
{
    struct drip drip = {trial, .count = larger((size_t)(trial->duration / TRICKLE_GAP), 1)};
    team_run(2, 0, run_trickle, &drip);
    return (struct reading){.value = (double)(drip.cpu_times[0] + drip.cpu_times[1]) / (double)drip.count};
}

const struct workload trickle = {"CPU ns/item", .lower_is_better = true, .has_sides = true,
                                 .prepare = prepare_queues, .measure = measure_trickle};
