/* A pool's whole life, with each allocation and each start of a thread failing in turn. */
#include "proof/sweep.h"
#include "base/thread.h"
#include "support/wrap.h"
#include "sync/spawn.h"

#include <errno.h>
#include <stdatomic.h>

WRAPS(creel_spawn, fallible_spawn, real_spawn);

static _Thread_local bool was_spawn_refused;

int fallible_spawn(creel_spawned *thread)
{
    was_spawn_refused = test_refuses(0);
    return was_spawn_refused ? EAGAIN : real_spawn(thread);
}

enum { TASKS = 40 };

typedef struct {
    creel_future *future;
    bool is_accepted, has_done;
    int runs, drops, dones;
} record;

static struct {
    creel_pool *pool;
    creel_event *gate;
    record records[TASKS];
    atomic_size_t starts, stops;
} life;

static void hold_at_start(void *ctx)
{
    (void)ctx;
    atomic_fetch_add_explicit(&life.starts, 1, memory_order_relaxed);
    REQUIRE_OK(creel_event_wait(life.gate, CREEL_FOREVER));
}

static void count_stop(void *ctx)
{
    (void)ctx;
    atomic_fetch_add_explicit(&life.stops, 1, memory_order_relaxed);
}

/* A worker has nothing that it must allocate, so from its first task on it is refused everything. */
static creel_status count_run(void *result, void *ctx)
{
    test_refuse_allocations(0, true);
    ((record *)ctx)->runs++;
    if (result)
        *(int **)result = test_owned_new(1);
    return CREEL_OK;
}

static void count_drop(void *ctx)
{
    ((record *)ctx)->drops++;
}

static void count_done(creel_future *future, void *ctx)
{
    (void)future;
    ((record *)ctx)->dones++;
}

static bool succeeded(creel_status status)
{
    REQUIRE_EQ(mutexes_held(), 0);
    if (status == CREEL_OK)
        return true;
    REQUIRE_STATUS(status, was_spawn_refused ? CREEL_SYSTEM : CREEL_NO_MEMORY);
    REQUIRE(!was_spawn_refused || errno == EAGAIN);
    was_spawn_refused = false;
    return false;
}

/* Tasks of four kinds: with or without a future, and with or without a result. */
static void submit_all(void)
{
    for (size_t i = 0; i < TASKS; i++) {
        record *noted = &life.records[i];
        const creel_task task = {count_run, noted, count_drop, i % 2 ? &fallible_type : NULL, {NULL}};
        noted->is_accepted =
            succeeded(creel_pool_submit(life.pool, &task, i % 4 < 2 ? &noted->future : NULL, CREEL_NOWAIT));
        REQUIRE(noted->is_accepted || !noted->future);
        if (noted->future)
            noted->has_done = succeeded(creel_future_on_done(noted->future, count_done, noted));
    }
}

static void require_each_ended_once(bool is_cancelled)
{
    for (size_t i = 0; i < TASKS; i++) {
        const record *noted = &life.records[i];
        REQUIRE_EQ(noted->runs, noted->is_accepted && !is_cancelled && i != 1);
        REQUIRE_EQ(noted->drops, noted->is_accepted);
        REQUIRE_EQ(noted->dones, noted->has_done);
        int *value = NULL;
        if (noted->future && noted->runs &&
            succeeded(creel_future_get(noted->future, &value, CREEL_NOWAIT)) && value)
            test_owned_take(value);
        creel_future_release(noted->future);
    }
}

/* True if anything was refused. */
static bool live_once(size_t granted, bool for_good, bool is_cancelled)
{
    const size_t blocks = test_blocks_alive();
    memset(&life, 0, sizeof life);
    REQUIRE_OK(creel_event_create(&life.gate));
    test_refuse_allocations(granted, for_good);
    size_t threads = 0;
    const creel_pool_options options = {.threads = 2, .on_start = hold_at_start, .on_stop = count_stop};
    if (succeeded(creel_pool_create(&life.pool, &options))) {
        threads = succeeded(creel_pool_resize(life.pool, 4)) ? 4 : 2;
        creel_pool_stats stats;
        REQUIRE_OK(creel_pool_get_stats(life.pool, &stats));
        REQUIRE_EQ(stats.threads, threads);
        submit_all();
        REQUIRE_EQ(creel_future_cancel(life.records[1].future), life.records[1].is_accepted);
        if (is_cancelled)
            REQUIRE_OK(creel_pool_cancel(life.pool));
    }
    REQUIRE_EQ(life.pool != NULL, threads > 0);
    creel_event_set(life.gate);
    creel_pool_destroy(life.pool);
    require_each_ended_once(is_cancelled);
    const bool was_refused = test_allow_allocations();
    REQUIRE(life.starts == threads && life.stops == threads);
    creel_event_destroy(life.gate);
    REQUIRE_EQ(test_blocks_alive(), blocks);
    REQUIRE_EQ(test_owned_alive(), 0);
    return was_refused;
}

/* Under a detector threads are slow to start, so past the first few requests it takes strides. */
TEST_EACH(sweep_pool, 4)
{
    size_t granted = 0;
    while (live_once(granted, _i % 2, _i / 2))
        granted += granted < 16 ? 1 : test_scale(1, 13);
    REQUIRE(granted > TASKS);
}

static creel_status count_visits(size_t begin, size_t end, void *ctx)
{
    (void)ctx;
    for (size_t i = begin; i < end; i++)
        life.records[i].dones++;
    return CREEL_OK;
}

/* A loop that gets no helper still covers everything. Waiting and cancelling need no memory. */
TEST_EACH(sweep_group_and_loop, 2)
{
    enum { MEMBERS = 3 };
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = 3}));
    const size_t blocks = test_blocks_alive();
    bool was_refused = true;
    for (size_t granted = 0; was_refused; granted++) {
        memset(&life, 0, sizeof life);
        test_refuse_allocations(granted, _i);
        creel_group *group = NULL;
        REQUIRE_EQ(succeeded(creel_group_create(&group, pool)), granted > 0);
        for (record *noted = life.records; group && noted < life.records + MEMBERS; noted++) {
            const creel_task task = {count_run, noted, count_drop, &fallible_type, {NULL}};
            noted->is_accepted = succeeded(creel_group_submit(group, &task, NULL, CREEL_NOWAIT));
        }
        REQUIRE(!group || creel_group_wait(group, CREEL_FOREVER) == CREEL_OK);
        creel_group_destroy(group);
        const bool has_looped = succeeded(creel_pool_for(pool, TASKS, 1, count_visits, NULL));
        for (const record *noted = life.records; noted < life.records + TASKS; noted++)
            REQUIRE(noted->runs == noted->is_accepted && noted->drops == noted->runs &&
                    noted->dones == has_looped);
        was_refused = test_allow_allocations();
        REQUIRE(test_blocks_alive() == blocks && test_owned_alive() == 0);
        REQUIRE(was_refused || granted > MEMBERS + 2);
    }
    creel_pool_destroy(pool);
}

TEST(sweep_future)
{
    creel_future *future = NULL;
    record noted = {0};
    test_refuse_allocations(0, false);
    REQUIRE_STATUS(creel_future_create(&future, &fallible_type), CREEL_NO_MEMORY);
    REQUIRE(future == NULL);
    REQUIRE_OK(creel_future_create(&future, &fallible_type));

    /* Once it is settled, a `done` needs no memory either. */
    test_refuse_allocations(0, true);
    REQUIRE_STATUS(creel_future_on_done(future, count_done, &noted), CREEL_NO_MEMORY);
    REQUIRE_OK(creel_future_set(future, &(int *){test_owned_new(1)}));
    REQUIRE_EQ(noted.dones, 0);
    REQUIRE_OK(creel_future_on_done(future, count_done, &noted));
    REQUIRE_EQ(noted.dones, 1);
    int *value = NULL;
    REQUIRE_STATUS(creel_future_get(future, &value, CREEL_NOWAIT), CREEL_NO_MEMORY);
    REQUIRE(value == NULL && mutexes_held() == 0);
    REQUIRE_OK(creel_future_take(future, NULL, CREEL_NOWAIT));
    creel_future_release(future);
    test_allow_allocations();
}

static void note_thread(creel_future *future, void *thread)
{
    (void)future;
    *(pthread_t *)thread = pthread_self();
}

/* The thread seems to be far down a chain of callbacks, so the `done` is due a temporary thread. */
TEST_EACH(sweep_deep_chain, 2)
{
    creel_future *future;
    pthread_t thread;
    REQUIRE_OK(creel_future_create(&future, NULL));
    REQUIRE_OK(creel_future_on_done(future, note_thread, &thread));
    if (_i)
        test_refuse_allocations(0, true);
    creel_self.stack.chain_start = (uintptr_t)__builtin_frame_address(0) + (64 << 20);
    REQUIRE_OK(creel_future_set(future, NULL));
    creel_self.stack.chain_start = 0;
    REQUIRE_EQ(pthread_equal(thread, pthread_self()) != 0, _i);
    was_spawn_refused = false;
    test_allow_allocations();
    creel_future_release(future);
}
