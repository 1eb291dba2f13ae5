#include "tasks/fixture.h"

creel_pool *new_pool(size_t threads, size_t capacity)
{
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = threads, .capacity = capacity}));
    return pool;
}

creel_pool_stats stats_of(creel_pool *pool)
{
    creel_pool_stats stats;
    REQUIRE_OK(creel_pool_get_stats(pool, &stats));
    REQUIRE_EQ(stats.submitted,
               stats.succeeded + stats.failed + stats.cancelled + stats.waiting + stats.running);
    return stats;
}

creel_group *new_group(creel_pool *pool)
{
    creel_group *group;
    REQUIRE_OK(creel_group_create(&group, pool));
    return group;
}

creel_event *new_event(void)
{
    creel_event *event;
    REQUIRE_OK(creel_event_create(&event));
    return event;
}

creel_future *start_task(creel_pool *pool, creel_status (*run)(void *result, void *ctx), void *ctx)
{
    creel_future *future;
    REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = run, .ctx = ctx}, &future, CREEL_FOREVER));
    return future;
}

creel_status end_task(creel_future *future)
{
    const creel_status status = creel_future_get(future, NULL, CREEL_FOREVER);
    creel_future_release(future);
    return status;
}

creel_status do_nothing(void *result, void *ctx)
{
    (void)result, (void)ctx;
    return CREEL_OK;
}

creel_status await_stop(void *result, void *ctx)
{
    (void)result;
    creel_event *never = new_event();
    creel_event_set(ctx);
    REQUIRE_STATUS(creel_event_wait(never, CREEL_FOREVER), CREEL_CANCELLED);
    REQUIRE(creel_stop_requested());
    creel_event_destroy(never);
    return CREEL_CANCELLED;
}

/* Relaxed, so that counting gives the library no ordering that it lacks. */
static int add(atomic_int *count, int amount)
{
    return atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

static creel_status run_probe(void *result, void *ctx)
{
    probe *counts = ctx;
    REQUIRE(result == NULL);
    add(&counts->runs, 1);
    creel_event_set(counts->started);
    if (counts->gate && creel_event_wait(counts->gate, CREEL_FOREVER) != CREEL_OK)
        return CREEL_CANCELLED;
    return counts->status;
}

static void drop_probe(void *ctx)
{
    probe *counts = ctx;
    REQUIRE(!creel_stop_requested());
    counts->dropper = pthread_self();
    add(&counts->drops, 1);
}

static void count_done(creel_future *future, void *ctx)
{
    probe *counts = ctx;
    REQUIRE_OK(creel_future_wait(future, CREEL_NOWAIT));
    REQUIRE_EQ(add(&counts->drops, 0), 1);
    REQUIRE(!creel_stop_requested());
    add(&counts->dones, 1);
}

creel_task probe_task(probe *counts)
{
    return (creel_task){.run = run_probe, .ctx = counts, .drop = drop_probe};
}

creel_future *start_probe(creel_pool *pool, probe *counts)
{
    const creel_task task = probe_task(counts);
    creel_future *future;
    REQUIRE_OK(creel_pool_submit(pool, &task, &future, CREEL_FOREVER));
    REQUIRE_OK(creel_future_on_done(future, count_done, counts));
    return future;
}

void require_calls(probe *counts, int runs, int drops, int dones)
{
    REQUIRE_EQ(add(&counts->runs, 0), runs);
    REQUIRE_EQ(add(&counts->drops, 0), drops);
    REQUIRE_EQ(add(&counts->dones, 0), dones);
}

void block_worker(creel_pool *pool, probe *blocker)
{
    *blocker = (probe){.started = new_event(), .gate = new_event()};
    const creel_task task = probe_task(blocker);
    REQUIRE_OK(creel_pool_submit(pool, &task, NULL, CREEL_FOREVER));
    REQUIRE_OK(creel_event_wait(blocker->started, CREEL_FOREVER));
}

void open_gate(probe *blocker)
{
    creel_event_set(blocker->gate);
}

void free_blocker(probe *blocker)
{
    require_calls(blocker, 1, 1, 0);
    creel_event_destroy(blocker->started);
    creel_event_destroy(blocker->gate);
}
