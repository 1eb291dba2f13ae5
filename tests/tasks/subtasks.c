/* Tasks that wait for other tasks. */
#include "tasks/fixture.h"

static creel_pool *pool;

struct range {
    int64_t from, to;
};

static creel_status sum_range(void *result, void *ctx);

static creel_future *start_sum(struct range *range)
{
    const creel_task task = {.run = sum_range, .ctx = range, .result = &creel_type_int64};
    creel_future *future;
    REQUIRE_OK(creel_pool_submit(pool, &task, &future, CREEL_FOREVER));
    return future;
}

static int64_t end_sum(creel_future *future)
{
    int64_t sum;
    REQUIRE_OK(creel_future_take(future, &sum, CREEL_FOREVER));
    creel_future_release(future);
    return sum;
}

static creel_status sum_range(void *result, void *ctx)
{
    const struct range *range = ctx;
    int64_t *sum = result;
    if (range->from == range->to) {
        *sum = range->from;
        return CREEL_OK;
    }
    const int64_t middle = (range->from + range->to) / 2;
    struct range halves[] = {{range->from, middle}, {middle + 1, range->to}};
    creel_future *low = start_sum(&halves[0]);
    creel_future *high = start_sum(&halves[1]);
    *sum = end_sum(low);
    *sum += end_sum(high);
    return CREEL_OK;
}

/* With one thread, this is the deadlock that Python's manual warns of. */
TEST_EACH(a_recursive_sum_finishes_with_a_capacity_of_one, 3)
{
    const int64_t last = (int64_t)test_scale(5000, 100);
    pool = new_pool((size_t)_i + 1, 1);
    REQUIRE_EQ(end_sum(start_sum(&(struct range){1, last})), last * (last + 1) / 2);
    REQUIRE_EQ(stats_of(pool).succeeded, 2 * last - 1);
    creel_pool_destroy(pool);
}

static creel_status wait_in_other_ways(void *result, void *ctx)
{
    (void)result;
    probe *counts = ctx;
    creel_future *earlier = start_probe(pool, &counts[0]);
    creel_future *child = start_probe(pool, &counts[1]);
    REQUIRE_STATUS(creel_future_wait(child, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_STATUS(creel_future_wait(child, creel_ms(1)), CREEL_TIMEOUT);
    creel_event *own = creel_stop_on(NULL);
    creel_event_set(own);
    creel_stop_on(own);
    REQUIRE_STATUS(creel_future_wait(child, creel_ms(60000)), CREEL_CANCELLED);
    require_calls(&counts[1], 0, 0, 0);
    REQUIRE_STATUS(end_task(start_probe(pool, &counts[2])), CREEL_CANCELLED);
    require_calls(&counts[2], 0, 1, 1);

    creel_stop_on(NULL);
    REQUIRE_OK(end_task(child));
    REQUIRE(creel_stop_on(NULL) == NULL);
    require_calls(&counts[1], 1, 1, 1);
    require_calls(&counts[0], 0, 0, 0);
    creel_future_release(earlier);
    return CREEL_OK;
}

TEST(only_an_endless_wait_that_is_not_stopped_runs_its_task)
{
    pool = new_pool(1, 0);
    probe counts[3] = {0};
    REQUIRE_OK(end_task(start_task(pool, wait_in_other_ways, counts)));
    creel_pool_destroy(pool);
}

static creel_status await_future(void *result, void *future)
{
    (void)result;
    return creel_future_get(*(creel_future **)future, NULL, CREEL_FOREVER);
}

TEST(a_worker_runs_no_task_of_another_pool)
{
    pool = new_pool(1, 0);
    creel_pool *other = new_pool(1, 0);
    probe blocker;
    probe counts = {0};
    block_worker(other, &blocker);
    creel_future *foreign = start_probe(other, &counts);
    creel_future *waiter = start_task(pool, await_future, &foreign);
    REQUIRE_STATUS(creel_future_wait(waiter, creel_ms(20)), CREEL_TIMEOUT);
    open_gate(&blocker);
    REQUIRE_OK(end_task(waiter));
    REQUIRE(pthread_equal(counts.dropper, blocker.dropper));
    creel_future_release(foreign);
    creel_pool_destroy(other);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

static void await_own_future(void *future)
{
    creel_future *own = *(creel_future **)future;
    REQUIRE_STATUS(creel_future_wait(own, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_STATUS(creel_future_wait(own, creel_ms(60000)), CREEL_DEADLOCK);
    REQUIRE_STATUS(creel_future_take(own, NULL, CREEL_FOREVER), CREEL_DEADLOCK);
}

static creel_status await_own_stack(void *result, void *future)
{
    (void)result;
    await_own_future(future);
    return end_task(start_task(pool, await_future, future));
}

TEST_EACH(waiting_for_a_task_on_the_same_stack_is_a_deadlock, 2)
{
    pool = new_pool(1, 0);
    probe blocker;
    block_worker(pool, &blocker);
    creel_future *future;
    const creel_task task = {.run = await_own_stack, .ctx = &future, .drop = await_own_future};
    REQUIRE_OK(creel_pool_submit(pool, &task, &future, CREEL_NOWAIT));
    if (_i)
        REQUIRE(creel_future_cancel(future));
    open_gate(&blocker);
    REQUIRE_STATUS(end_task(future), _i ? CREEL_CANCELLED : CREEL_DEADLOCK);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

/* A parent, its child and its grandchild, all on one stack. The last waits for its own stop event. */
static struct {
    creel_future *futures[3];
    int shielded; /* the generation that puts its stop event aside, or -1 */
    bool was_stopped[3];
    creel_event *started;
} family;

static creel_status run_generation(void *result, void *ctx)
{
    (void)result;
    const ptrdiff_t generation = (creel_future **)ctx - family.futures;
    creel_event *own = creel_stop_on(NULL);
    if (generation != family.shielded)
        creel_stop_on(own);
    if (generation == 2) {
        creel_event_set(family.started);
        REQUIRE_OK(creel_event_wait(own, CREEL_FOREVER));
    } else {
        creel_future **child = &family.futures[generation + 1];
        const creel_task task = {.run = run_generation, .ctx = child};
        REQUIRE_OK(creel_pool_submit(pool, &task, child, CREEL_NOWAIT));
        REQUIRE_OK(creel_future_wait(*child, CREEL_FOREVER));
        REQUIRE(creel_stop_on(NULL) == (generation == family.shielded ? NULL : own));
    }
    family.was_stopped[generation] = creel_event_is_set(own);
    return CREEL_OK;
}

TEST_EACH(a_cancel_reaches_the_tasks_inside_until_one_is_shielded, 5)
{
    enum { WHOLE_POOL = 3 };
    static const struct {
        int shielded, cancelled;
        bool was_stopped[3];
    } cases[] = {{-1, 0, {true, true, true}},
                 {-1, 1, {false, true, true}},
                 {-1, 2, {false, false, true}},
                 {0, 0, {true, false, true}},
                 {0, WHOLE_POOL, {true, true, true}}};
    pool = new_pool(1, 0);
    family.shielded = cases[_i].shielded;
    family.started = new_event();
    creel_future *parent = start_task(pool, run_generation, &family.futures[0]);
    REQUIRE_OK(creel_event_wait(family.started, CREEL_FOREVER));
    REQUIRE_EQ(stats_of(pool).running, 3);
    if (cases[_i].cancelled == WHOLE_POOL) {
        REQUIRE_OK(creel_pool_cancel(pool));
    } else {
        REQUIRE(!creel_future_cancel(cases[_i].cancelled ? family.futures[cases[_i].cancelled] : parent));
        if (family.shielded == 0)
            REQUIRE(!creel_future_cancel(family.futures[2]));
    }
    REQUIRE_OK(end_task(parent));
    creel_pool_destroy(pool);
    REQUIRE(memcmp(family.was_stopped, cases[_i].was_stopped, sizeof family.was_stopped) == 0);
    creel_future_release(family.futures[1]);
    creel_future_release(family.futures[2]);
    creel_event_destroy(family.started);
}

/* A subtask that another worker runs, and that takes its time over stopping. */
static struct {
    creel_pool *pool;
    creel_event *started, *stopped, *gate;
    creel_future *future;
    bool has_ended;
} slow;

static creel_status stop_slowly(void *result, void *ctx)
{
    (void)ctx;
    await_stop(result, slow.started);
    creel_stop_on(NULL);
    creel_event_set(slow.stopped);
    REQUIRE_OK(creel_event_wait(slow.gate, CREEL_FOREVER));
    slow.has_ended = true;
    return CREEL_FAILED;
}

static creel_status start_slow(void *result, void *ctx)
{
    (void)result, (void)ctx;
    slow.future = start_task(slow.pool, stop_slowly, NULL);
    creel_event *own = creel_stop_on(NULL);
    REQUIRE_OK(creel_event_wait(slow.started, CREEL_FOREVER));
    creel_stop_on(own);
    return CREEL_OK;
}

static creel_status start_and_await_slow(void *result, void *ctx)
{
    start_slow(result, ctx);
    REQUIRE_STATUS(await_future(result, &slow.future), CREEL_FAILED);
    REQUIRE(slow.has_ended && creel_stop_requested());
    return CREEL_CANCELLED;
}

static void open_slow(creel_pool *its_pool)
{
    slow.pool = its_pool;
    slow.started = new_event();
    slow.stopped = new_event();
    slow.gate = new_event();
    slow.has_ended = false;
}

static void close_slow(void)
{
    REQUIRE_STATUS(end_task(slow.future), CREEL_FAILED);
    creel_pool_destroy(pool);
    if (slow.pool != pool)
        creel_pool_destroy(slow.pool);
    creel_event_destroy(slow.started);
    creel_event_destroy(slow.stopped);
    creel_event_destroy(slow.gate);
}

TEST_EACH(a_stopped_parent_cancels_its_subtask_and_outlasts_it, 4)
{
    pool = new_pool(2, 0);
    open_slow(_i / 2 ? new_pool(1, 0) : pool);
    creel_future *parent = start_task(pool, start_and_await_slow, NULL);
    REQUIRE_OK(creel_event_wait(slow.started, CREEL_FOREVER));
    REQUIRE(_i % 2 ? creel_pool_cancel(pool) == CREEL_OK : !creel_future_cancel(parent));
    REQUIRE_OK(creel_event_wait(slow.stopped, CREEL_FOREVER));
    REQUIRE_STATUS(creel_future_wait(parent, CREEL_NOWAIT), CREEL_TIMEOUT);
    creel_event_set(slow.gate);
    REQUIRE_STATUS(end_task(parent), CREEL_CANCELLED);
    close_slow();
}

static creel_status await_slow_when_stopped(void *result, void *ctx)
{
    (void)ctx;
    creel_event *own = creel_stop_on(NULL);
    creel_event_set(own);
    creel_stop_on(own);
    return await_future(result, &slow.future);
}

/* It was submitted by the worker's previous task, or from outside. */
TEST_EACH(a_stopped_task_leaves_the_subtask_of_another_alone, 2)
{
    pool = new_pool(1, 0);
    open_slow(new_pool(1, 0));
    REQUIRE_OK(_i ? start_slow(NULL, NULL) : end_task(start_task(pool, start_slow, NULL)));
    creel_event_set(slow.gate);
    REQUIRE_STATUS(end_task(start_task(pool, await_slow_when_stopped, NULL)), CREEL_CANCELLED);
    REQUIRE(!creel_event_is_set(slow.stopped) && !creel_future_cancel(slow.future));
    close_slow();
}

static void await_cancelled(void *future)
{
    REQUIRE_STATUS(await_future(NULL, future), CREEL_CANCELLED);
}

TEST(a_drop_may_wait_for_a_task_that_the_same_cancel_has_yet_to_reach)
{
    pool = new_pool(1, 0);
    probe blocker;
    probe counts = {0};
    block_worker(pool, &blocker);
    creel_future *later;
    const creel_task task = {.run = do_nothing, .ctx = &later, .drop = await_cancelled};
    REQUIRE_OK(creel_pool_submit(pool, &task, NULL, CREEL_NOWAIT));
    later = start_probe(pool, &counts);
    REQUIRE_OK(creel_pool_cancel(pool));
    require_calls(&counts, 0, 1, 1);
    creel_future_release(later);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

static struct {
    size_t calls, depth, deepest;
} cancels;

static void cancel_pool(creel_future *future, void *ctx)
{
    (void)future, (void)ctx;
    cancels.calls++;
    if (++cancels.depth > cancels.deepest)
        cancels.deepest = cancels.depth;
    REQUIRE_OK(creel_pool_cancel(pool));
    cancels.depth--;
}

/* This is how a program gives up at the first failure, and to it each cancelled task is one more failure. */
TEST_EACH(a_done_that_cancels_the_pool_does_not_recurse_for_each_task, 2)
{
    enum { TASKS = 100 };
    memset(&cancels, 0, sizeof cancels);
    pool = new_pool(1, 0);
    probe blocker;
    block_worker(pool, &blocker);
    creel_future *last = NULL;
    for (size_t i = 0; i < TASKS; i++) {
        creel_future_release(last);
        last = start_task(pool, do_nothing, NULL);
        REQUIRE_OK(creel_future_on_done(last, cancel_pool, NULL));
    }
    REQUIRE(_i ? creel_future_cancel(last) : creel_pool_cancel(pool) == CREEL_OK);
    REQUIRE_EQ(cancels.calls, TASKS);
    REQUIRE_EQ(cancels.deepest, 1 + _i);
    creel_future_release(last);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}
