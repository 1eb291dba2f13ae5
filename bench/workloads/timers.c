/* Timers that are put off again and again, as a server's are at each request. */
#include "workload.h"

/* None falls due during a run. */
#define FAR_OFF (INT64_MAX / 2)

static bool prepare_timers(struct trial *trial)
{
    trial->container = trial->contender->timers->create(trial->order.size, FAR_OFF);
    return trial->container != NULL;
}

/* Each new time is later than nearly all the others, so the timer goes to the bottom of a heap. */
static void put_off_timers(size_t index, void *ctx)
{
    struct trial *trial = ctx;
    uint64_t moves = trial->parts[index].cursor;
    uint64_t random = moves + index;
    uint64_t start = moves;
    do {
        for (size_t i = 0; i < STRIDE; i++) {
            random = next_random(random);
            size_t timer = (size_t)((random >> 32) * trial->order.size >> 32);
            trial->contender->timers->move(trial->container, timer, FAR_OFF + (int64_t)++moves);
            work(trial->order.work_steps, i);
        }
    } while (team_has_time());
    trial->parts[index].cursor = moves;
    trial->parts[index].done = moves - start;
}

static struct reading measure_timers(struct trial *trial)
{
    const struct timer_calls *calls = trial->contender->timers;
    int64_t elapsed = team_run(trial->order.threads, trial->duration, put_off_timers, trial);
    size_t timer = (size_t)trial->parts[0].cursor % trial->order.size;
    calls->move(trial->container, timer, 1);
    CHECK(calls->first(trial->container) == timer);
    calls->move(trial->container, timer, FAR_OFF);
    return rate_of(trial, 0, trial->order.threads, elapsed);
}

const struct workload move_timers = {"M moves/s", .prepare = prepare_timers, .measure = measure_timers};
