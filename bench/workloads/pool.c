/* One pinned thread hands empty tasks to a pool. The pool starts its own workers, so the system places those.
 */
#include "workload.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The submitter waits after each burst of tasks, or a fast one would time the growth of a backlog. */
#define BURST 10000
/* Long enough for every worker to have gone to sleep. */
#define IDLE_TIME MILLISECOND

/* Each worker adds up its items on a cache line of its own. */
static struct tally {
    _Alignas(CACHE_LINE) _Atomic uint64_t sum;
} tallies[MAX_THREADS];
static atomic_size_t tallies_in_use;
static sem_t burst_ended;

uint64_t pool_task(uint64_t item)
{
    static _Thread_local struct tally *own;
    if (!own) {
        size_t index = tallies_in_use++;
        CHECK(index < MAX_THREADS);
        own = &tallies[index];
    }
    uint64_t sum = atomic_load_explicit(&own->sum, memory_order_relaxed);
    atomic_store_explicit(&own->sum, sum + item, memory_order_relaxed);
    if (item == BURST)
        sem_post(&burst_ended);
    return item + 1;
}

static uint64_t sum_of_tasks(void)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < tallies_in_use; i++)
        sum += tallies[i].sum;
    return sum;
}

/* Not every pool can wait for its tasks, so the last one says when it has run. Others may still be running.
 */
static void submit_burst(struct trial *trial)
{
    uint64_t expected = sum_of_tasks() + BURST * (BURST + 1) / 2;
    for (uint64_t item = 1; item <= BURST; item++)
        trial->contender->pool->submit(trial->container, item);
    CHECK(sem_wait(&burst_ended) == 0);
    while (sum_of_tasks() < expected)
        sched_yield();
    CHECK(sum_of_tasks() == expected);
}

/* A pool that starts workers on demand does so here, where they inherit no pinning. */
static bool prepare_pool(struct trial *trial)
{
    CHECK(sem_init(&burst_ended, 0, 0) == 0);
    trial->container = trial->contender->pool->create(trial->order.threads, trial->contender->setting);
    if (trial->container)
        submit_burst(trial);
    return trial->container != NULL;
}

static void submit_tasks(UNUSED size_t index, void *ctx)
{
    struct trial *trial = ctx;
    do {
        submit_burst(trial);
        trial->parts[0].done += BURST;
    } while (team_has_time());
}

static void submit_futures(UNUSED size_t index, void *ctx)
{
    struct trial *trial = ctx;
    const struct pool_calls *calls = trial->contender->pool;
    do {
        for (size_t slot = 0; slot < MAX_FUTURES; slot++)
            calls->start(trial->container, slot, slot + 1);
        for (size_t slot = 0; slot < MAX_FUTURES; slot++)
            CHECK(calls->finish(trial->container, slot) == slot + 2);
        trial->parts[0].done += MAX_FUTURES;
    } while (team_has_time());
}

static struct reading rate_of_submitter(struct trial *trial, team_fn submit)
{
    trial->parts[0].done = 0;
    int64_t elapsed = team_run(1, trial->duration, submit, trial);
    return (struct reading){.value = rate_of(trial, 0, 1, elapsed).value};
}

static struct reading measure_tasks(struct trial *trial)
{
    return rate_of_submitter(trial, submit_tasks);
}

static struct reading measure_futures(struct trial *trial)
{
    return rate_of_submitter(trial, submit_futures);
}

const struct workload run_tasks = {"M tasks/s", .prepare = prepare_pool, .measure = measure_tasks};
const struct workload run_futures = {"M tasks/s", .prepare = prepare_pool, .measure = measure_futures};

struct probe {
    struct trial *trial;
    size_t count;
    double *delays;
};

static void probe_idle_pool(UNUSED size_t index, void *ctx)
{
    struct probe *probe = ctx;
    const struct pool_calls *calls = probe->trial->contender->pool;
    for (size_t i = 0; i < probe->count; i++) {
        sleep_until(clock_now() + IDLE_TIME);
        int64_t start = clock_now();
        calls->start(probe->trial->container, 0, 1);
        CHECK(calls->finish(probe->trial->container, 0) == 2);
        probe->delays[i] = (double)(clock_now() - start) / MICROSECOND;
    }
}

static struct reading measure_idle_pool(struct trial *trial)
{
    struct probe probe = {trial, .count = larger((size_t)(trial->duration / IDLE_TIME), 1)};
    probe.delays = allocate(probe.count * sizeof *probe.delays);
    team_run(1, 0, probe_idle_pool, &probe);
    struct reading reading = {.value = quantile(probe.delays, probe.count, 0.5)};
    free(probe.delays);
    return reading;
}

const struct workload idle_pool = {"µs", .lower_is_better = true, .prepare = prepare_pool,
                                   .measure = measure_idle_pool};
