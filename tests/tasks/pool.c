/* Submitting, capacity, joining, closing and cancelling. */
#include "tasks/fixture.h"

#include <errno.h>

static creel_status make_owned(void *result, void *ctx)
{
    REQUIRE(*(int **)result == NULL);
    *(int **)result = test_owned_new(*(const int *)ctx);
    return CREEL_OK;
}

TEST(a_result_reaches_its_future_or_is_dropped)
{
    creel_pool *pool = new_pool(1, 0);
    creel_type type = test_type_owned;
    const creel_task task = {.run = make_owned, .ctx = &(int){9}, .result = &type};
    creel_future *kept;
    creel_future *released;
    REQUIRE_OK(creel_pool_submit(pool, &task, &kept, CREEL_NOWAIT));
    REQUIRE_OK(creel_pool_submit(pool, &task, &released, CREEL_NOWAIT));
    creel_future_release(released);
    REQUIRE_OK(creel_pool_submit(pool, &task, NULL, CREEL_NOWAIT));
    type = (creel_type){0};
    REQUIRE_STATUS(creel_future_set(kept, &(int *){NULL}), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_fail(kept, CREEL_FAILED), CREEL_INVALID);
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    REQUIRE_EQ(test_owned_drops(), 2);
    creel_pool_destroy(pool);

    int *value;
    REQUIRE(!creel_future_cancel(kept));
    REQUIRE_OK(creel_future_take(kept, &value, CREEL_NOWAIT));
    REQUIRE_EQ(test_owned_take(value), 9);
    creel_future_release(kept);
}

static creel_status fail_with_errno(void *result, void *ctx)
{
    (void)ctx;
    memset(result, 0xff, sizeof(int *));
    errno = ENOTTY;
    return CREEL_SYSTEM;
}

static void clear_errno(void *ctx)
{
    (void)ctx;
    errno = 0;
}

TEST(a_failed_task_gives_its_errno_and_no_result)
{
    creel_pool *pool = new_pool(1, 0);
    const creel_task task = {.run = fail_with_errno, .drop = clear_errno, .result = &test_type_owned};
    creel_future *future;
    REQUIRE_OK(creel_pool_submit(pool, &task, &future, CREEL_NOWAIT));
    REQUIRE_STATUS(creel_future_get(future, NULL, CREEL_FOREVER), CREEL_SYSTEM);
    REQUIRE_EQ(errno, ENOTTY);
    creel_future_release(future);
    creel_pool_destroy(pool);
}

TEST(a_task_is_counted_and_its_place_free_before_its_future_settles)
{
    static const creel_status outcomes[] = {CREEL_OK, CREEL_NOT_FOUND, CREEL_CANCELLED};
    creel_pool *pool = new_pool(1, 1);
    for (size_t i = 0; i < test_scale(300, 12); i++) {
        probe counts = {.status = outcomes[i % 3]};
        const creel_task task = probe_task(&counts);
        creel_future *future;
        REQUIRE_OK(creel_pool_submit(pool, &task, &future, CREEL_NOWAIT));
        REQUIRE_STATUS(end_task(future), outcomes[i % 3]);
        require_calls(&counts, 1, 1, 0);
        const creel_pool_stats stats = stats_of(pool);
        REQUIRE_EQ(stats.succeeded, (i + 3) / 3);
        REQUIRE_EQ(stats.failed, (i + 2) / 3);
        REQUIRE_EQ(stats.cancelled, (i + 1) / 3);
    }
    creel_pool_destroy(pool);
}

enum { IN_ORDER = 200 };
static int places[IN_ORDER];
static int places_taken;

static creel_status take_place(void *result, void *place)
{
    (void)result;
    *(int *)place = ++places_taken;
    return CREEL_OK;
}

TEST(tasks_start_in_order_with_or_without_futures)
{
    creel_pool *pool = new_pool(1, 0);
    probe blocker;
    block_worker(pool, &blocker);
    places_taken = 0;
    uint64_t seed = 1;
    int expected[IN_ORDER] = {0};
    creel_future *futures[IN_ORDER] = {0};
    for (size_t i = 0; i < IN_ORDER; i++) {
        const creel_task task = {.run = take_place, .ctx = &places[i]};
        REQUIRE_OK(creel_pool_submit(pool, &task, test_random(&seed, 2) ? &futures[i] : NULL, CREEL_NOWAIT));
    }
    for (int i = 0, next = 0; i < IN_ORDER; i++) {
        if (i % 3 != 0 || !creel_future_cancel(futures[i]))
            expected[i] = ++next;
        creel_future_release(futures[i]);
    }
    open_gate(&blocker);
    creel_pool_destroy(pool);
    REQUIRE(memcmp(places, expected, sizeof places) == 0);
    free_blocker(&blocker);
}

/* zstd's pool accepted more. */
TEST(a_pool_of_two_places_accepts_two_of_twenty)
{
    creel_pool *pool = new_pool(2, 2);
    probe counts[20] = {0};
    creel_event *gate = new_event();
    for (size_t i = 0; i < 20; i++) {
        counts[i].gate = gate;
        const creel_task task = probe_task(&counts[i]);
        REQUIRE_STATUS(creel_pool_submit(pool, &task, NULL, CREEL_NOWAIT), i < 2 ? CREEL_OK : CREEL_FULL);
    }
    creel_future *untouched = NULL;
    const creel_task task = probe_task(&counts[19]);
    REQUIRE_STATUS(creel_pool_submit(pool, &task, &untouched, creel_ms(1)), CREEL_FULL);
    REQUIRE(untouched == NULL);
    REQUIRE_STATUS(creel_pool_join(pool, creel_ms(1)), CREEL_TIMEOUT);
    creel_event_set(gate);
    creel_pool_destroy(pool);
    for (size_t i = 0; i < 20; i++)
        require_calls(&counts[i], i < 2, i < 2, 0);
    creel_event_destroy(gate);
}

struct submission {
    creel_pool *pool;
    creel_event *stop;
    probe counts;
};

static creel_status submit_and_wait_for_room(void *ctx)
{
    struct submission *submission = ctx;
    creel_stop_on(submission->stop);
    const creel_task task = probe_task(&submission->counts);
    creel_future *future = NULL;
    const creel_status status = creel_pool_submit(submission->pool, &task, &future, CREEL_FOREVER);
    REQUIRE((future != NULL) == (status == CREEL_OK));
    creel_future_release(future);
    return status;
}

enum { BY_ROOM, BY_CLOSE, BY_CANCEL, BY_STOP, BY_PTHREAD_CANCEL, WAYS_TO_END };

TEST_EACH(a_waiting_submit_is_ended, WAYS_TO_END)
{
    static const creel_status outcomes[] = {CREEL_OK, CREEL_CLOSED, CREEL_CLOSED, CREEL_CANCELLED};
    const size_t blocks = test_blocks_alive();
    struct submission submission = {.pool = new_pool(1, 1), .stop = new_event()};
    probe blocker;
    block_worker(submission.pool, &blocker);
    test_await_parked(1);
    test_call call;
    test_park(&call, submit_and_wait_for_room, &submission);
    if (_i == BY_ROOM)
        open_gate(&blocker);
    else if (_i == BY_CLOSE)
        REQUIRE_OK(creel_pool_close(submission.pool));
    else if (_i == BY_CANCEL)
        REQUIRE_OK(creel_pool_cancel(submission.pool));
    else if (_i == BY_STOP)
        creel_event_set(submission.stop);
    if (_i == BY_PTHREAD_CANCEL)
        test_cancel(&call);
    else
        REQUIRE_STATUS(test_finish(&call), outcomes[_i]);
    open_gate(&blocker);
    creel_pool_destroy(submission.pool);
    require_calls(&submission.counts, _i == BY_ROOM, _i == BY_ROOM, 0);
    free_blocker(&blocker);
    creel_event_destroy(submission.stop);
    REQUIRE_EQ(test_blocks_alive(), blocks);
}

static creel_status join_under_stop(void *ctx)
{
    const struct submission *submission = ctx;
    creel_stop_on(submission->stop);
    return creel_pool_join(submission->pool, CREEL_FOREVER);
}

static void wait_at_gate(creel_future *future, void *ctx)
{
    (void)future;
    const probe *counts = ctx;
    creel_event_set(counts->started);
    REQUIRE_OK(creel_event_wait(counts->gate, CREEL_FOREVER));
}

TEST(join_waits_for_done_and_can_be_stopped)
{
    struct submission submission = {.pool = new_pool(1, 0), .stop = new_event()};
    probe blocker;
    probe in_done = {.started = new_event(), .gate = new_event()};
    block_worker(submission.pool, &blocker);
    creel_future *future = start_task(submission.pool, do_nothing, NULL);
    REQUIRE_OK(creel_future_on_done(future, wait_at_gate, &in_done));
    open_gate(&blocker);
    REQUIRE_OK(creel_event_wait(in_done.started, CREEL_FOREVER));
    REQUIRE_OK(end_task(future));
    test_await_parked(1);

    test_call call;
    test_park(&call, join_under_stop, &submission);
    test_cancel(&call);
    test_park(&call, join_under_stop, &submission);
    creel_event_set(submission.stop);
    REQUIRE_STATUS(test_finish(&call), CREEL_CANCELLED);
    creel_event_clear(submission.stop);
    test_park(&call, join_under_stop, &submission);
    open_gate(&in_done);
    REQUIRE_OK(test_finish(&call));

    creel_pool_destroy(submission.pool);
    free_blocker(&blocker);
    creel_event_destroy(in_done.started);
    creel_event_destroy(in_done.gate);
    creel_event_destroy(submission.stop);
}

/* What holds in a task, a `drop` and a `done`, of a pool that is closed and full. */
static void act_as_insider(void *pool)
{
    REQUIRE_STATUS(creel_pool_join(pool, CREEL_FOREVER), CREEL_DEADLOCK);
    creel_pool_destroy(pool);
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = do_nothing}, NULL, CREEL_NOWAIT));
}

static creel_status run_as_insider(void *result, void *pool)
{
    (void)result;
    act_as_insider(pool);
    creel_pool *other = new_pool(1, 0);
    REQUIRE_OK(creel_pool_close(other));
    REQUIRE_STATUS(creel_pool_submit(other, &(creel_task){.run = do_nothing}, NULL, CREEL_NOWAIT),
                   CREEL_CLOSED);
    REQUIRE_OK(creel_pool_join(other, CREEL_FOREVER));
    creel_pool_destroy(other);
    return CREEL_OK;
}

static void done_as_insider(creel_future *future, void *pool)
{
    (void)future;
    act_as_insider(pool);
}

TEST_EACH(only_its_own_tasks_may_submit_to_a_closed_pool, 2)
{
    creel_pool *pool = new_pool(1, 2);
    probe blocker;
    block_worker(pool, &blocker);
    const creel_task task = {.run = run_as_insider, .ctx = pool, .drop = act_as_insider};
    creel_future *future;
    REQUIRE_OK(creel_pool_submit(pool, &task, &future, CREEL_NOWAIT));
    REQUIRE_OK(creel_future_on_done(future, done_as_insider, pool));
    REQUIRE(!stats_of(pool).closed);
    REQUIRE_OK(creel_pool_close(pool));
    REQUIRE(stats_of(pool).closed);
    if (_i)
        REQUIRE(creel_future_cancel(future));
    REQUIRE_STATUS(creel_pool_submit(pool, &task, NULL, CREEL_FOREVER), CREEL_CLOSED);
    open_gate(&blocker);
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    REQUIRE_EQ(stats_of(pool).submitted, _i ? 8 : 11);
    creel_future_release(future);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

TEST(cancelling_a_waiting_task_drops_it_in_the_caller)
{
    creel_pool *pool = new_pool(1, 2);
    probe blocker;
    probe counts = {0};
    block_worker(pool, &blocker);
    creel_future *future = start_probe(pool, &counts);
    REQUIRE_EQ(stats_of(pool).waiting, 1);
    REQUIRE(creel_future_cancel(future));
    REQUIRE(!creel_future_cancel(future));
    require_calls(&counts, 0, 1, 1);
    REQUIRE(pthread_equal(counts.dropper, pthread_self()));
    REQUIRE_EQ(stats_of(pool).cancelled, 1);
    REQUIRE_STATUS(end_task(future), CREEL_CANCELLED);
    REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = do_nothing}, NULL, CREEL_NOWAIT));
    open_gate(&blocker);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

static creel_status succeed_when_stopped(void *result, void *started)
{
    await_stop(result, started);
    creel_event *own = creel_stop_on(NULL);
    return creel_event_wait(own, CREEL_FOREVER);
}

static creel_status report_stop(void *result, void *ctx)
{
    (void)result, (void)ctx;
    if (creel_stop_requested())
        return CREEL_CANCELLED;
    creel_event *own = creel_stop_on(NULL);
    creel_event_set(own);
    return own ? CREEL_OK : CREEL_FAILED;
}

TEST(cancelling_a_running_task_stops_that_task_alone)
{
    creel_pool *pool = new_pool(1, 0);
    creel_event *started = new_event();
    creel_future *future = start_task(pool, succeed_when_stopped, started);
    creel_future *next = start_task(pool, report_stop, NULL);
    creel_future *last = start_task(pool, report_stop, NULL);
    REQUIRE_OK(creel_event_wait(started, CREEL_FOREVER));
    REQUIRE(!creel_future_cancel(future));
    REQUIRE_OK(end_task(future));
    REQUIRE_OK(end_task(next));
    REQUIRE_OK(end_task(last));
    creel_pool_destroy(pool);
    creel_event_destroy(started);
}

static creel_status submit_when_stopped(void *result, void *ctx)
{
    struct submission *submission = ctx;
    await_stop(result, submission->counts.started);
    return creel_pool_submit(submission->pool, &(creel_task){.run = do_nothing}, NULL, CREEL_FOREVER);
}

TEST(cancelling_a_pool_ends_every_task_and_closes_it_to_all)
{
    creel_pool *pool = new_pool(2, 0);
    probe blocker;
    block_worker(pool, &blocker);
    struct submission insider = {.pool = pool, .counts = {.started = new_event()}};
    creel_future *running = start_task(pool, submit_when_stopped, &insider);
    REQUIRE_OK(creel_event_wait(insider.counts.started, CREEL_FOREVER));
    probe plain = {0};
    probe awaited = {0};
    const creel_task task = probe_task(&plain);
    REQUIRE_OK(creel_pool_submit(pool, &task, NULL, CREEL_NOWAIT));
    creel_future *waiting = start_probe(pool, &awaited);

    REQUIRE_OK(creel_pool_cancel(pool));
    require_calls(&plain, 0, 1, 0);
    require_calls(&awaited, 0, 1, 1);
    REQUIRE_STATUS(end_task(waiting), CREEL_CANCELLED);
    REQUIRE_STATUS(end_task(running), CREEL_CLOSED);
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    REQUIRE_EQ(stats_of(pool).cancelled, 3);
    REQUIRE_OK(creel_pool_cancel(pool));
    creel_pool_destroy(pool);
    free_blocker(&blocker);
    creel_event_destroy(insider.counts.started);
}

TEST(a_pool_refuses_bad_arguments)
{
    creel_pool *pool = NULL;
    const struct {
        creel_pool_options known;
        size_t unknown;
    } later = {.unknown = 1};
    REQUIRE_STATUS(creel_pool_create(NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_create_sized(&pool, &later.known, sizeof later), CREEL_INVALID);
    creel_task task = {.run = do_nothing};
    creel_pool_stats stats;
    creel_pool_destroy(pool);
    REQUIRE_STATUS(creel_pool_submit(NULL, &task, NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_join(NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_close(NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_cancel(NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_resize(NULL, 1), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_get_stats(NULL, &stats), CREEL_INVALID);

    pool = new_pool(1, 0);
    REQUIRE_STATUS(creel_pool_get_stats(pool, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_submit(pool, NULL, NULL, CREEL_NOWAIT), CREEL_INVALID);
    const creel_task bad[] = {{.run = NULL},
                              {.run = do_nothing, .reserved = {pool, NULL}},
                              {.run = do_nothing, .reserved = {NULL, pool}},
                              {.run = do_nothing, .result = &(creel_type){.size = 0}}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        REQUIRE_STATUS(creel_pool_submit(pool, &bad[i], NULL, CREEL_NOWAIT), CREEL_INVALID);
    task.result = &(creel_type){.size = CREEL_ITEM_MAX + 1};
    REQUIRE_STATUS(creel_pool_submit(pool, &task, NULL, CREEL_NOWAIT), CREEL_TOO_BIG);
    REQUIRE_EQ(stats_of(pool).submitted, 0);
    creel_pool_destroy(pool);
}

/* A future holds a pthread mutex, so the goal of 200 bytes is met only where that has at most 40, as on
 * x86-64. Elsewhere the limit grows with it: aarch64's has 48, and a task there takes 208 bytes. */
static size_t limit_with_a_future(void)
{
    enum { GOAL = 200, SMALL_MUTEX = 40, ALIGNMENT = 16 };
    if (sizeof(pthread_mutex_t) <= SMALL_MUTEX)
        return GOAL;
    test_skip("a task with a future takes over 200 bytes, as this system's mutex is large");
    return GOAL + (sizeof(pthread_mutex_t) - SMALL_MUTEX + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* One past a power of two is the ring's worst case. Each block costs malloc a word as well. */
TEST_EACH(a_waiting_task_takes_under_200_bytes, 2)
{
    const size_t count = test_scale(1 << 17, 1 << 12) + 1;
    creel_pool *pool = new_pool(1, 0);
    probe blocker;
    block_worker(pool, &blocker);
    const size_t bytes = test_bytes_alive();
    const size_t blocks = test_blocks_alive();
    const size_t allocations = test_allocations();
    for (size_t i = 0; i < count; i++) {
        const creel_task task = {.run = do_nothing, .result = _i ? &creel_type_int64 : NULL};
        REQUIRE_OK(creel_pool_submit(pool, &task, NULL, CREEL_NOWAIT));
    }
    REQUIRE(test_bytes_alive() - bytes + (test_blocks_alive() - blocks) * sizeof(size_t) <
            (_i ? limit_with_a_future() : 50) * count);
    REQUIRE(test_allocations() - allocations <= (_i ? count : 20));
    open_gate(&blocker);
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    REQUIRE(test_bytes_alive() - bytes < 70000);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}
