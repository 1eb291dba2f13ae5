/* Getting a turn at a lock that a long call, or a thread that polls, would otherwise keep. */
#include "support/keyed.h"

/* A list whose sort stays inside `compare` until it is allowed to go on. */
static struct {
    creel_list *list;
    creel_lock *lock;
    test_tally inside, allowed, is_owned, may_sort;
} slow;

static int compare_slowly(const void *a, const void *b, void *ctx)
{
    test_tally_add(&slow.inside, 1);
    test_tally_await(&slow.allowed, 1);
    return creel_type_int.compare(a, b, ctx);
}

static void make_slow_list(void)
{
    REQUIRE_OK(creel_list_create(&slow.list, &(creel_type){.size = sizeof(int), .compare = compare_slowly}));
    REQUIRE_OK(creel_list_extend(slow.list, (int[]){2, 1}, 2));
    slow.lock = creel_list_get_lock(slow.list);
}

static creel_status sort_slowly(void *owns)
{
    if (owns)
        REQUIRE_OK(creel_lock_acquire(slow.lock, CREEL_FOREVER));
    test_tally_add(&slow.is_owned, 1);
    test_tally_await(&slow.may_sort, 1);
    REQUIRE_OK(creel_list_sort(slow.list));
    return owns ? creel_lock_release(slow.lock) : CREEL_OK;
}

static void finish_sort(test_call *sorter)
{
    test_tally_add(&slow.allowed, 1);
    REQUIRE_OK(test_finish(sorter));
    REQUIRE(!creel_lock_is_locked(slow.lock));
    creel_list_destroy(slow.list);
}

TEST_EACH(lock_times_out_behind_a_long_call_on_its_list, 2)
{
    make_slow_list();
    test_call sorter;
    test_tally_add(&slow.may_sort, 1);
    test_start(&sorter, sort_slowly, _i ? &sorter : NULL);
    test_tally_await(&slow.inside, 1);
    const int64_t start = creel_now();
    REQUIRE_STATUS(creel_lock_acquire(slow.lock, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE(creel_now() - start >= 20 * CREEL_MILLISECOND);
    REQUIRE_STATUS(creel_lock_acquire_all(&slow.lock, 1, creel_ms(1)), CREEL_TIMEOUT);
    finish_sort(&sorter);
}

static creel_status acquire_until_the_sort_starts(void *ctx)
{
    (void)ctx;
    creel_status status;
    do
        status = creel_lock_acquire(slow.lock, creel_ms(50));
    while (status == CREEL_TIMEOUT && test_tally_read(&slow.inside) == 0);
    return status;
}

/* The sort is not allowed to end until the waiter has returned. */
TEST(lock_times_out_when_a_long_call_starts_during_the_wait)
{
    make_slow_list();
    test_call sorter, waiter;
    test_start(&sorter, sort_slowly, &sorter);
    test_tally_await(&slow.is_owned, 1);
    test_park(&waiter, acquire_until_the_sort_starts, NULL);
    test_tally_add(&slow.may_sort, 1);
    REQUIRE_STATUS(test_finish(&waiter), CREEL_TIMEOUT);
    finish_sort(&sorter);
}

static struct {
    creel_lock *lock;
    bool has_had_turn; /* guarded by `lock` */
} polled;

static creel_status take_a_turn(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_lock_acquire(polled.lock, CREEL_FOREVER));
    polled.has_had_turn = true;
    return creel_lock_release(polled.lock);
}

/* The first poll gives the turn, unless the machine holds the waiter up for so long that it counts as
 * stalled. */
TEST(cond_wait_that_does_not_sleep_gives_a_waiter_its_turn)
{
    creel_cond *cond;
    REQUIRE_OK(creel_lock_create(&polled.lock, CREEL_PLAIN));
    REQUIRE_OK(creel_cond_create(&cond, polled.lock));
    REQUIRE_OK(creel_lock_acquire(polled.lock, CREEL_FOREVER));
    test_call waiter;
    test_park(&waiter, take_a_turn, NULL);
    const int64_t start = creel_now();
    REQUIRE_STATUS(creel_cond_wait(cond, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE(polled.has_had_turn || creel_now() - start >= 10 * CREEL_MILLISECOND);
    while (!polled.has_had_turn)
        REQUIRE_STATUS(creel_cond_wait(cond, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_OK(creel_lock_release(polled.lock));
    REQUIRE_OK(test_finish(&waiter));
    creel_cond_destroy(cond);
    creel_lock_destroy(polled.lock);
}
