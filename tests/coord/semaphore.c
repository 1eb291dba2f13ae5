#include "coord/stoppable.h"

#include <sched.h>
#include <stdatomic.h>

static creel_semaphore *semaphore_of(size_t permits, size_t max)
{
    creel_semaphore *semaphore;
    REQUIRE_OK(creel_semaphore_create(&semaphore, permits, max));
    return semaphore;
}

static creel_status await_one(void *semaphore)
{
    return creel_semaphore_acquire(semaphore, 1, CREEL_FOREVER);
}

static creel_status await_three(void *semaphore)
{
    return creel_semaphore_acquire(semaphore, 3, CREEL_FOREVER);
}

TEST(semaphore_stays_between_zero_and_its_max)
{
    creel_semaphore *semaphore = semaphore_of(2, 3);
    REQUIRE_INVALID(creel_semaphore_acquire(semaphore, 4, CREEL_FOREVER));
    REQUIRE_STATUS(creel_semaphore_acquire(semaphore, 3, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_STATUS(creel_semaphore_release(semaphore, 2), CREEL_RANGE);
    REQUIRE_STATUS(creel_semaphore_release(semaphore, SIZE_MAX), CREEL_RANGE);
    REQUIRE_EQ(creel_semaphore_available(semaphore), 2);
    REQUIRE_OK(creel_semaphore_release(semaphore, 1));
    REQUIRE_OK(await_three(semaphore));
    REQUIRE_OK(creel_semaphore_acquire(semaphore, 0, CREEL_NOWAIT));
    REQUIRE_OK(creel_semaphore_release(semaphore, 0));
    REQUIRE_EQ(creel_semaphore_available(semaphore), 0);
    creel_semaphore_destroy(semaphore);
}

TEST(semaphore_without_a_max_does_not_overflow)
{
    creel_semaphore *semaphore = semaphore_of(1, 0);
    REQUIRE_STATUS(creel_semaphore_release(semaphore, SIZE_MAX), CREEL_RANGE);
    REQUIRE_OK(creel_semaphore_release(semaphore, SIZE_MAX - 1));
    REQUIRE_OK(creel_semaphore_acquire(semaphore, SIZE_MAX, CREEL_NOWAIT));
    REQUIRE_EQ(creel_semaphore_available(semaphore), 0);
    creel_semaphore_destroy(semaphore);
}

TEST(large_request_is_not_overtaken)
{
    creel_semaphore *semaphore = semaphore_of(2, 0);
    test_call large;
    test_call small;
    test_park(&large, await_three, semaphore);
    test_park(&small, await_one, semaphore);
    REQUIRE_STATUS(creel_semaphore_acquire(semaphore, 1, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_OK(creel_semaphore_release(semaphore, 1));
    REQUIRE_OK(test_finish(&large));
    REQUIRE_EQ(creel_semaphore_available(semaphore), 0);
    REQUIRE_OK(creel_semaphore_release(semaphore, 2));
    REQUIRE_OK(test_finish(&small));
    REQUIRE_EQ(creel_semaphore_available(semaphore), 1);
    creel_semaphore_destroy(semaphore);
}

TEST(cancelled_large_request_lets_those_behind_it_through)
{
    creel_semaphore *semaphore = semaphore_of(2, 0);
    test_call large;
    test_call small[2];
    test_park(&large, await_three, semaphore);
    test_park(&small[0], await_one, semaphore);
    test_park(&small[1], await_one, semaphore);
    test_cancel(&large);
    REQUIRE_OK(test_finish(&small[0]));
    REQUIRE_OK(test_finish(&small[1]));
    creel_semaphore_destroy(semaphore);
}

static creel_status await_three_briefly(void *semaphore)
{
    return creel_semaphore_acquire(semaphore, 3, creel_ms(30));
}

TEST(large_request_that_times_out_lets_those_behind_it_through)
{
    creel_semaphore *semaphore = semaphore_of(2, 0);
    test_call large;
    test_start(&large, await_three_briefly, semaphore);
    /* Small requests are served until the large one is in line; the next of them waits behind it. */
    const int64_t end = creel_now() + 30 * CREEL_MILLISECOND;
    while (creel_now() < end) {
        REQUIRE_OK(await_one(semaphore));
        REQUIRE_OK(creel_semaphore_release(semaphore, 1));
    }
    REQUIRE_STATUS(test_finish(&large), CREEL_TIMEOUT);
    REQUIRE_EQ(creel_semaphore_available(semaphore), 2);
    creel_semaphore_destroy(semaphore);
}

TEST(permits_of_a_cancelled_waiter_come_back)
{
    creel_semaphore *semaphore = semaphore_of(0, 3);
    test_call waiter;
    test_park(&waiter, await_three, semaphore);
    test_cancel_at_next_wake(waiter.thread);
    REQUIRE_OK(creel_semaphore_release(semaphore, 3));
    REQUIRE(test_join(waiter.thread) == PTHREAD_CANCELED);
    REQUIRE_EQ(creel_semaphore_available(semaphore), 3);
    creel_semaphore_destroy(semaphore);
}

TEST(closed_semaphore_refuses_acquires_and_takes_releases)
{
    creel_semaphore *semaphore = semaphore_of(1, 0);
    creel_semaphore_close(semaphore);
    creel_semaphore_close(semaphore);
    REQUIRE_STATUS(await_one(semaphore), CREEL_CLOSED);
    REQUIRE_OK(creel_semaphore_release(semaphore, 1));
    creel_semaphore_destroy(semaphore);
}

TEST(reduction_of_held_permits_is_taken_from_their_release)
{
    creel_semaphore *semaphore = semaphore_of(3, 3);
    REQUIRE_OK(await_three(semaphore));
    REQUIRE_OK(creel_semaphore_reduce(semaphore, 2));
    REQUIRE_STATUS(creel_semaphore_release(semaphore, 4), CREEL_RANGE);
    REQUIRE_OK(creel_semaphore_release(semaphore, 3));
    REQUIRE_EQ(creel_semaphore_available(semaphore), 1);
    REQUIRE_STATUS(creel_semaphore_release(semaphore, 1), CREEL_RANGE);
    REQUIRE_STATUS(creel_semaphore_reduce(semaphore, 1), CREEL_RANGE);
    REQUIRE_INVALID(creel_semaphore_acquire(semaphore, 2, CREEL_FOREVER));
    REQUIRE_OK(await_one(semaphore));
    creel_semaphore_destroy(semaphore);
}

TEST(semaphore_without_a_max_can_owe_all_that_it_can_count)
{
    creel_semaphore *semaphore = semaphore_of(1, 0);
    REQUIRE_OK(creel_semaphore_reduce(semaphore, SIZE_MAX));
    REQUIRE_STATUS(creel_semaphore_reduce(semaphore, 2), CREEL_RANGE);
    REQUIRE_OK(creel_semaphore_reduce(semaphore, 1));
    REQUIRE_OK(creel_semaphore_acquire(semaphore, 0, CREEL_NOWAIT));
    REQUIRE_OK(creel_semaphore_release(semaphore, SIZE_MAX));
    REQUIRE_EQ(creel_semaphore_available(semaphore), 0);
    REQUIRE_OK(creel_semaphore_release(semaphore, SIZE_MAX));
    REQUIRE_OK(creel_semaphore_acquire(semaphore, SIZE_MAX, CREEL_NOWAIT));
    creel_semaphore_destroy(semaphore);
}

static creel_status await_two(void *semaphore)
{
    return creel_semaphore_acquire(semaphore, 2, CREEL_FOREVER);
}

TEST(reduction_fails_the_waiters_that_no_longer_fit_wherever_they_are)
{
    creel_semaphore *semaphore = semaphore_of(0, 3);
    const test_call_fn requests[] = {await_one, await_three, await_two};
    test_call waiters[3];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        test_park(&waiters[i], requests[i], semaphore);
    for (size_t i = 1; i < COUNT_OF(waiters); i++) {
        REQUIRE_OK(creel_semaphore_reduce(semaphore, 1));
        REQUIRE_INVALID(test_finish(&waiters[i]));
    }
    REQUIRE_OK(creel_semaphore_release(semaphore, 3));
    REQUIRE_OK(test_finish(&waiters[0]));
    REQUIRE_EQ(creel_semaphore_available(semaphore), 0);
    creel_semaphore_destroy(semaphore);
}

TEST(stopped_large_request_lets_those_behind_it_through)
{
    creel_semaphore *semaphore = semaphore_of(2, 0);
    stoppable large;
    test_call small;
    park_stoppable(&large, await_three, semaphore);
    test_park(&small, await_one, semaphore);
    REQUIRE_STATUS(stop_and_finish(&large), CREEL_CANCELLED);
    REQUIRE_OK(test_finish(&small));
    REQUIRE_EQ(creel_semaphore_available(semaphore), 1);
    creel_semaphore_destroy(semaphore);
}

struct room {
    creel_semaphore *seats;
    atomic_int inside;
};

static void visit(size_t index, void *ctx)
{
    (void)index;
    struct room *room = ctx;
    for (size_t i = 0; i < test_scale(300, 20); i++) {
        REQUIRE_OK(await_one(room->seats));
        REQUIRE(atomic_fetch_add_explicit(&room->inside, 1, memory_order_relaxed) < 3);
        sched_yield();
        atomic_fetch_sub_explicit(&room->inside, 1, memory_order_relaxed);
        REQUIRE_OK(creel_semaphore_release(room->seats, 1));
    }
}

TEST(semaphore_of_three_never_admits_a_fourth)
{
    struct room room = {.seats = semaphore_of(3, 3)};
    test_run_threads(10, visit, &room);
    REQUIRE_EQ(creel_semaphore_available(room.seats), 3);
    creel_semaphore_destroy(room.seats);
}

TEST(bad_semaphore_arguments_are_invalid)
{
    creel_semaphore *semaphore = NULL;
    REQUIRE_INVALID(creel_semaphore_create(NULL, 1, 1));
    REQUIRE_INVALID(creel_semaphore_create(&semaphore, 2, 1));
    REQUIRE(semaphore == NULL);
    REQUIRE_INVALID(await_one(NULL));
    REQUIRE_INVALID(creel_semaphore_release(NULL, 1));
    REQUIRE_INVALID(creel_semaphore_reduce(NULL, 1));
    REQUIRE_EQ(creel_semaphore_available(NULL), 0);
    creel_semaphore_close(NULL);
    creel_semaphore_destroy(NULL);
}
