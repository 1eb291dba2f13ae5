/* The parallel loop. */
#include "tasks/fixture.h"

#include <errno.h>

enum { MOST_ITEMS = 1500 };

/* The visits are plain writes, so a detector checks that the loop orders them. */
struct tour {
    creel_pool *pool;
    size_t count, grain;
    int visits[MOST_ITEMS];
};

static creel_status visit(size_t begin, size_t end, void *ctx)
{
    struct tour *tour = ctx;
    REQUIRE(begin < end && end <= tour->count);
    if (tour->grain > 0)
        REQUIRE(begin % tour->grain == 0 && (end - begin == tour->grain || end == tour->count));
    for (size_t i = begin; i < end; i++)
        tour->visits[i]++;
    return CREEL_OK;
}

static void require_covered(creel_pool *pool, size_t count, size_t grain)
{
    struct tour tour = {pool, count, grain, {0}};
    REQUIRE_OK(creel_pool_for(pool, count, grain, visit, &tour));
    for (size_t i = 0; i < count; i++)
        REQUIRE_EQ(tour.visits[i], 1);
}

TEST_EACH(a_loop_covers_each_index_once, 3)
{
    static const size_t threads[] = {1, 3, 11}, counts[] = {0, 1, 2, 9, 64, MOST_ITEMS};
    static const size_t grains[] = {0, 1, 7, SIZE_MAX};
    creel_pool *pool = new_pool(threads[_i], 0);
    for (size_t i = 0; i < COUNT_OF(counts) * COUNT_OF(grains); i++)
        require_covered(pool, counts[i % COUNT_OF(counts)], grains[i / COUNT_OF(counts)]);
    const creel_pool_stats stats = stats_of(pool);
    REQUIRE(stats.submitted > 0 && stats.succeeded == stats.submitted);
    creel_pool_destroy(pool);
}

static creel_status add_length(size_t begin, size_t end, void *total)
{
    REQUIRE(begin < end);
    atomic_fetch_add((atomic_size_t *)total, end - begin);
    return CREEL_OK;
}

TEST(a_loop_of_the_largest_count_does_not_overflow)
{
    creel_pool *pool = new_pool(3, 0);
    atomic_size_t totals[2] = {0};
    REQUIRE_OK(creel_pool_for(pool, SIZE_MAX, 0, add_length, &totals[0]));
    REQUIRE_OK(creel_pool_for(pool, SIZE_MAX, SIZE_MAX / 2, add_length, &totals[1]));
    REQUIRE(totals[0] == SIZE_MAX && totals[1] == SIZE_MAX);
    creel_pool_destroy(pool);
}

/* In the second run the pool is full too. */
TEST_EACH(a_loop_finishes_while_every_worker_is_busy, 2)
{
    creel_pool *pool = new_pool(1, (size_t)_i);
    probe blocker;
    block_worker(pool, &blocker);
    require_covered(pool, 100, 1);
    REQUIRE_EQ(stats_of(pool).waiting, 0);
    open_gate(&blocker);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

static creel_status cover_in_each(size_t begin, size_t end, void *pool)
{
    for (size_t i = begin; i < end; i++)
        require_covered(pool, 10, 1);
    return CREEL_OK;
}

static creel_status nest_loops(void *result, void *pool)
{
    (void)result;
    return creel_pool_for(pool, 10, 1, cover_in_each, pool);
}

TEST_EACH(loops_nest_even_on_a_pool_of_one_thread, 2)
{
    creel_pool *pool = new_pool(1 + 2 * (size_t)_i, 1);
    REQUIRE_OK(nest_loops(NULL, pool));
    REQUIRE_OK(end_task(start_task(pool, nest_loops, pool)));
    creel_pool_destroy(pool);
}

enum { PARTIES = 5 };

static creel_status meet(size_t begin, size_t end, void *barrier)
{
    (void)begin, (void)end;
    pthread_barrier_wait(barrier);
    return CREEL_OK;
}

TEST(as_many_threads_take_part_as_the_pool_has)
{
    creel_pool *pool = new_pool(PARTIES, 0);
    pthread_barrier_t barrier;
    REQUIRE_EQ(pthread_barrier_init(&barrier, NULL, PARTIES), 0);
    REQUIRE_OK(creel_pool_for(pool, PARTIES, 1, meet, &barrier));
    pthread_barrier_destroy(&barrier);
    creel_pool_destroy(pool);
}

enum { CALLER_FAILS, HELPER_FAILS, CALLER_IS_STOPPED, POOL_IS_CANCELLED, ENDINGS };

static struct {
    creel_pool *pool;
    creel_event *stop, *blocked;
    pthread_t caller;
    int ending;
    atomic_int runs;
} pair;

static creel_status block_until_stopped(size_t begin, size_t end, void *ctx)
{
    (void)begin, (void)end, (void)ctx;
    return await_stop(NULL, pair.blocked);
}

/* One thread blocks in an inner loop, and then the other ends the outer one. */
static creel_status block_or_end(size_t begin, size_t end, void *ctx)
{
    (void)begin, (void)end, (void)ctx;
    pair.runs++;
    if ((pthread_equal(pthread_self(), pair.caller) != 0) != (pair.ending == CALLER_FAILS))
        return creel_pool_for(pair.pool, 1, 1, block_until_stopped, NULL);
    REQUIRE_OK(creel_event_wait(pair.blocked, CREEL_FOREVER));
    if (pair.ending <= HELPER_FAILS) {
        errno = EDOM;
        return CREEL_SYSTEM;
    }
    if (pair.ending == CALLER_IS_STOPPED)
        creel_event_set(pair.stop);
    else
        REQUIRE_OK(creel_pool_cancel(pair.pool));
    return await_stop(NULL, NULL);
}

TEST_EACH(a_failure_or_a_cancel_stops_the_runs_in_every_thread, ENDINGS)
{
    pair.pool = new_pool(1, 0);
    pair.stop = new_event();
    pair.blocked = new_event();
    pair.caller = pthread_self();
    pair.ending = _i;
    pair.runs = 0;
    creel_stop_on(pair.stop);
    const creel_status status = creel_pool_for(pair.pool, 100, 1, block_or_end, NULL);
    REQUIRE(_i <= HELPER_FAILS ? status == CREEL_SYSTEM && errno == EDOM : status == CREEL_CANCELLED);
    REQUIRE_EQ(pair.runs, 2);
    REQUIRE_EQ(creel_stop_requested(), _i == CALLER_IS_STOPPED);
    REQUIRE(creel_stop_on(NULL) == pair.stop);
    creel_pool_destroy(pair.pool);
    creel_event_destroy(pair.stop);
    creel_event_destroy(pair.blocked);
}

/* The caller's run ends only after the helper's has been stopped. */
static creel_status stop_and_await_helper(size_t begin, size_t end, void *helper_has_stopped)
{
    (void)begin, (void)end;
    if (!pthread_equal(pthread_self(), pair.caller)) {
        const creel_status status = await_stop(NULL, pair.blocked);
        creel_event_set(helper_has_stopped);
        return status;
    }
    REQUIRE_OK(creel_event_wait(pair.blocked, CREEL_FOREVER));
    creel_event_set(pair.stop);
    creel_event *stop = creel_stop_on(NULL);
    REQUIRE_OK(creel_event_wait(helper_has_stopped, creel_ms(20000)));
    creel_stop_on(stop);
    return CREEL_OK;
}

TEST(a_stop_reaches_the_helpers_while_the_callers_run_goes_on)
{
    creel_pool *pool = new_pool(1, 0);
    creel_event *helper_has_stopped = new_event();
    pair.stop = new_event();
    pair.blocked = new_event();
    pair.caller = pthread_self();
    creel_stop_on(pair.stop);
    REQUIRE_STATUS(creel_pool_for(pool, 100, 1, stop_and_await_helper, helper_has_stopped), CREEL_CANCELLED);
    creel_stop_on(NULL);
    creel_pool_destroy(pool);
    creel_event_destroy(helper_has_stopped);
    creel_event_destroy(pair.stop);
    creel_event_destroy(pair.blocked);
}

static creel_status cancel_own_thread(size_t begin, size_t end, void *tour)
{
    REQUIRE_EQ(pthread_cancel(pthread_self()), 0);
    pthread_testcancel();
    return visit(begin, end, tour);
}

static void *loop_and_test_cancel(void *ctx)
{
    struct tour *tour = ctx;
    REQUIRE_OK(creel_pool_for(tour->pool, tour->count, 1, cancel_own_thread, tour));
    pthread_testcancel();
    return NULL;
}

TEST(pthread_cancel_is_put_off_until_a_loop_has_ended)
{
    struct tour tour = {.pool = new_pool(1, 0), .count = 2};
    probe blocker;
    block_worker(tour.pool, &blocker);
    REQUIRE(test_join(test_spawn(loop_and_test_cancel, &tour)) == PTHREAD_CANCELED);
    REQUIRE(tour.visits[0] == 1 && tour.visits[1] == 1);
    open_gate(&blocker);
    creel_pool_destroy(tour.pool);
    free_blocker(&blocker);
}

TEST(a_refused_loop_runs_nothing)
{
    struct tour tour = {.pool = new_pool(1, 0), .count = 0}; /* so any visit fails */
    REQUIRE_STATUS(creel_pool_for(NULL, 9, 0, visit, &tour), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_for(tour.pool, 9, 0, NULL, &tour), CREEL_INVALID);
    creel_event *stop = new_event();
    creel_event_set(stop);
    creel_stop_on(stop);
    REQUIRE_STATUS(creel_pool_for(tour.pool, 9, 0, visit, &tour), CREEL_CANCELLED);
    creel_stop_on(NULL);
    REQUIRE_OK(creel_pool_close(tour.pool));
    REQUIRE_STATUS(creel_pool_for(tour.pool, 9, 0, visit, &tour), CREEL_CLOSED);
    creel_event_destroy(stop);
    creel_pool_destroy(tour.pool);
}
