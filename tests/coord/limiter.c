#include "coord/stoppable.h"
#include "support/clock.h"

#define START INT64_C(1000)

static creel_limiter *limiter_of(size_t permits, int64_t period, size_t burst)
{
    creel_limiter *limiter;
    REQUIRE_OK(creel_limiter_create(&limiter, permits, creel_ns(period), burst));
    return limiter;
}

static int64_t reserve(creel_limiter *limiter, size_t permits)
{
    int64_t when;
    REQUIRE_OK(creel_limiter_reserve(limiter, permits, &when));
    return when;
}

static size_t take_all(creel_limiter *limiter)
{
    size_t taken = 0;
    while (creel_limiter_acquire(limiter, 1, CREEL_NOWAIT) == CREEL_OK)
        taken++;
    return taken;
}

TEST(limiter_starts_full_refills_evenly_and_saves_only_its_burst)
{
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(10, 1000, 3);
    REQUIRE_EQ(take_all(limiter), 3);
    test_clock_stop_at(START + 99);
    REQUIRE_EQ(take_all(limiter), 0);
    test_clock_stop_at(START + 100);
    REQUIRE_EQ(take_all(limiter), 1);
    test_clock_stop_at(START + 350);
    REQUIRE_STATUS(creel_limiter_acquire(limiter, 3, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_EQ(take_all(limiter), 2);
    test_clock_stop_at(START + 400);
    REQUIRE_EQ(take_all(limiter), 1);
    test_clock_stop_at(START + TEST_HOUR);
    REQUIRE_EQ(take_all(limiter), 3);
    creel_limiter_destroy(limiter);
}

TEST(burst_defaults_to_one_periods_permits)
{
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(7, CREEL_SECOND, 0);
    REQUIRE_INVALID(creel_limiter_acquire(limiter, 8, CREEL_FOREVER));
    REQUIRE_INVALID(creel_limiter_reserve(limiter, 8, &(int64_t){0}));
    REQUIRE_EQ(take_all(limiter), 7);
    creel_limiter_destroy(limiter);
}

static const struct rate {
    size_t permits;
    int64_t period;
    size_t burst;
} rates[] = {
    {1, TEST_HOUR, 1},          {7, TEST_HOUR, 3},
    {3, CREEL_SECOND, 5},       {44100, CREEL_SECOND, 512},
    {9999991, CREEL_SECOND, 9}, {10000000, CREEL_SECOND, 1000},
    {3000000, CREEL_SECOND, 1}, {7, 3, 20},
};

/* The first whole nanosecond at which `count` permits have been earned. */
static int64_t time_to_earn(const struct rate *rate, int64_t count)
{
    const int64_t permits = (int64_t)rate->permits;
    return count <= 0 ? 0 : (count * rate->period + permits - 1) / permits;
}

TEST_EACH(reservations_fall_on_the_exact_nanosecond_without_drift, COUNT_OF(rates))
{
    const struct rate *rate = &rates[_i];
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(rate->permits, rate->period, rate->burst);
    uint64_t random = 1;
    int64_t taken = 0;
    for (size_t i = 0; i < test_scale(1000000, 500); i++) {
        const size_t permits = 1 + test_random(&random, rate->burst);
        taken += (int64_t)permits;
        REQUIRE_EQ(reserve(limiter, permits), START + time_to_earn(rate, taken - (int64_t)rate->burst));
    }
    creel_limiter_destroy(limiter);
}

/* A token bucket that counts in 1/period of a permit, so that it never rounds. It gives all that the bound of
 * burst + rate * time allows over every interval, and no more. */
TEST_EACH(acquires_match_an_exact_token_bucket, COUNT_OF(rates))
{
    const struct rate *rate = &rates[_i];
    int64_t now = START;
    test_clock_stop_at(now);
    creel_limiter *limiter = limiter_of(rate->permits, rate->period, rate->burst);
    const int64_t full = (int64_t)rate->burst * rate->period;
    int64_t level = full;
    uint64_t random = 2;
    for (size_t i = 0; i < test_scale(200000, 500); i++) {
        const int64_t pause =
            time_to_earn(rate, (int64_t)rate->burst) * (int64_t)test_random(&random, 1000) / 1001;
        test_clock_stop_at(now += pause);
        level += pause * (int64_t)rate->permits;
        level = level < full ? level : full;

        const size_t permits = 1 + test_random(&random, rate->burst);
        const int64_t cost = (int64_t)permits * rate->period;
        REQUIRE_STATUS(creel_limiter_acquire(limiter, permits, CREEL_NOWAIT),
                       level >= cost ? CREEL_OK : CREEL_TIMEOUT);
        level -= level >= cost ? cost : 0;
    }
    creel_limiter_destroy(limiter);
}

TEST(extreme_rates_do_not_overflow)
{
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(SIZE_MAX, TEST_HOUR, 0);
    REQUIRE_EQ(reserve(limiter, SIZE_MAX), START);
    REQUIRE_EQ(reserve(limiter, SIZE_MAX - 1), START + TEST_HOUR - (int64_t)((uint64_t)TEST_HOUR / SIZE_MAX));
    REQUIRE_EQ(reserve(limiter, 1), START + TEST_HOUR);
    creel_limiter_destroy(limiter);
}

TEST(reservation_past_the_end_of_the_clock_is_range)
{
    const int64_t age = INT64_C(1) << 61;
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(1, age, 1);
    int64_t when = 0;
    int64_t served = 0;
    creel_status status;
    while ((status = creel_limiter_reserve(limiter, 1, &when)) == CREEL_OK)
        REQUIRE_EQ(when, START + age * served++);
    REQUIRE_STATUS(status, CREEL_RANGE);
    REQUIRE(served >= 3);
    REQUIRE_EQ(when, START + age * (served - 1));
    REQUIRE_STATUS(creel_limiter_acquire(limiter, 1, CREEL_NOWAIT), CREEL_TIMEOUT);
    creel_limiter_destroy(limiter);
}

enum { STREAM_THREADS = 4, STREAM_PERMITS = 25, STREAM_BURST = 5 };

static void draw_permits(size_t index, void *limiter)
{
    (void)index;
    for (int i = 0; i < STREAM_PERMITS; i++)
        REQUIRE_OK(creel_limiter_acquire(limiter, 1, CREEL_FOREVER));
}

TEST(waiting_threads_are_never_served_early)
{
    const int64_t start = creel_now();
    creel_limiter *limiter = limiter_of(1, CREEL_MILLISECOND, STREAM_BURST);
    test_run_threads(STREAM_THREADS, draw_permits, limiter);
    REQUIRE(creel_now() - start >= (STREAM_THREADS * STREAM_PERMITS - STREAM_BURST) * CREEL_MILLISECOND);
    creel_limiter_destroy(limiter);
}

static creel_status await_one(void *limiter)
{
    return creel_limiter_acquire(limiter, 1, CREEL_FOREVER);
}

static creel_status await_three(void *limiter)
{
    return creel_limiter_acquire(limiter, 3, CREEL_FOREVER);
}

/* Holds two permits, and will not earn its third while the test runs. */
static creel_limiter *limiter_one_short(void)
{
    creel_limiter *limiter = limiter_of(1, TEST_HOUR, 3);
    REQUIRE_OK(await_one(limiter));
    return limiter;
}

TEST(large_request_holds_up_small_ones_until_it_is_cancelled)
{
    creel_limiter *limiter = limiter_one_short();
    test_call large;
    test_call small;
    test_park(&large, await_three, limiter);
    test_park(&small, await_one, limiter);
    REQUIRE_EQ(take_all(limiter), 0);
    test_cancel(&large);
    REQUIRE_OK(test_finish(&small));
    REQUIRE_EQ(take_all(limiter), 1);
    creel_limiter_destroy(limiter);
}

TEST(cancelled_waiters_leave_no_debt)
{
    creel_limiter *limiter = limiter_one_short();
    test_call waiters[3];
    for (size_t i = 0; i < 3; i++)
        test_park(&waiters[i], await_three, limiter);
    test_cancel(&waiters[1]);
    test_cancel(&waiters[0]);
    test_cancel(&waiters[2]);
    REQUIRE_EQ(take_all(limiter), 2);
    creel_limiter_destroy(limiter);
}

/* Otherwise a later caller could be given the same moment as the reservation, and exceed the burst. */
TEST(cancelled_waiter_does_not_move_the_line_past_a_reservation)
{
    creel_limiter *limiter = limiter_one_short();
    test_call waiter;
    test_park(&waiter, await_three, limiter);
    const int64_t reserved = reserve(limiter, 3);
    test_cancel(&waiter);
    REQUIRE_EQ(reserve(limiter, 1), reserved + TEST_HOUR);
    creel_limiter_destroy(limiter);
}

static creel_status await_three_for_a_minute(void *limiter)
{
    return creel_limiter_acquire(limiter, 3, creel_ms(60000));
}

TEST(request_that_cannot_be_served_in_time_holds_up_nobody)
{
    creel_limiter *limiter = limiter_one_short();
    test_call hopeless;
    test_park(&hopeless, await_three_for_a_minute, limiter);
    REQUIRE_EQ(take_all(limiter), 2);
    creel_limiter_close(limiter);
    REQUIRE_STATUS(test_finish(&hopeless), CREEL_CLOSED);
    creel_limiter_destroy(limiter);
}

TEST(stopped_waiters_permits_pass_to_those_behind_it)
{
    creel_limiter *limiter = limiter_one_short();
    stoppable large;
    test_call small;
    park_stoppable(&large, await_three, limiter);
    test_park(&small, await_one, limiter);
    REQUIRE_STATUS(stop_and_finish(&large), CREEL_CANCELLED);
    REQUIRE_OK(test_finish(&small));
    REQUIRE_EQ(take_all(limiter), 1);
    creel_limiter_destroy(limiter);
}

static creel_status await_one_for_half_an_hour(void *limiter)
{
    return creel_limiter_acquire(limiter, 1, creel_ns(TEST_HOUR / 2));
}

TEST(request_with_too_short_a_timeout_is_served_if_the_line_moves_up)
{
    creel_limiter *limiter = limiter_one_short();
    test_call large;
    stoppable hopeless;
    test_call small;
    test_park(&large, await_three, limiter);
    park_stoppable(&hopeless, await_three_for_a_minute, limiter);
    test_park(&small, await_one_for_half_an_hour, limiter);
    test_cancel(&large);
    REQUIRE_OK(test_finish(&small));
    REQUIRE_STATUS(stop_and_finish(&hopeless), CREEL_CANCELLED);
    REQUIRE_EQ(take_all(limiter), 1);
    creel_limiter_destroy(limiter);
}

/* The change of rate fails the first waiter, which lets the second be served. */
TEST(permits_come_back_from_a_waiter_that_is_cancelled_as_it_is_served)
{
    creel_limiter *limiter = limiter_one_short();
    test_call waiters[2];
    test_park(&waiters[0], await_three, limiter);
    test_park(&waiters[1], await_one, limiter);
    test_cancel_at_next_wake(waiters[1].thread);
    REQUIRE_OK(creel_limiter_set_rate(limiter, 1, creel_ns(TEST_HOUR), 2));
    REQUIRE(test_join(waiters[1].thread) == PTHREAD_CANCELED);
    REQUIRE_INVALID(test_finish(&waiters[0]));
    REQUIRE_EQ(take_all(limiter), 2);
    creel_limiter_destroy(limiter);
}

enum { MOST_WAITERS = 100 };

/* From the front, from the back and from the middle. */
TEST_EACH(cancelling_a_waiter_wakes_two_others_at_most, 3)
{
    const size_t count = test_scale(MOST_WAITERS, 12);
    creel_limiter *limiter = limiter_of(1, TEST_HOUR, 1);
    REQUIRE_OK(await_one(limiter));
    test_call waiters[MOST_WAITERS];
    for (size_t i = 0; i < count; i++)
        test_park(&waiters[i], await_one, limiter);
    const size_t before = test_wakeups();
    for (size_t i = 0; i < count; i++) {
        const size_t choices[] = {i, count - 1 - i, (count / 2 + i) % count};
        test_cancel(&waiters[choices[_i]]);
        test_await_parked(count - 1 - i);
    }
    REQUIRE(test_wakeups() - before <= 2 * count);
    REQUIRE(reserve(limiter, 1) <= creel_now() + TEST_HOUR);
    creel_limiter_destroy(limiter);
}

TEST(faster_rate_serves_the_waiters_at_once)
{
    creel_limiter *limiter = limiter_of(1, TEST_HOUR, 1);
    REQUIRE_OK(await_one(limiter));
    test_call waiters[6];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        test_park(&waiters[i], i % 2 ? await_one_for_half_an_hour : await_one, limiter);
    REQUIRE_OK(creel_limiter_set_rate(limiter, 1000, creel_ms(1000), 0));
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        REQUIRE_OK(test_finish(&waiters[i]));
    creel_limiter_destroy(limiter);
}

static creel_status await_one_for_ten_hours(void *limiter)
{
    return creel_limiter_acquire(limiter, 1, creel_ns(10 * TEST_HOUR));
}

TEST(slower_rate_counts_reservations_and_the_waiters_that_it_can_still_serve)
{
    const int64_t now = creel_now();
    test_clock_stop_at(now);
    creel_limiter *limiter = limiter_of(1, TEST_HOUR, 3);
    REQUIRE_OK(await_three(limiter));
    test_call waiters[3];
    test_park(&waiters[0], await_one, limiter);
    test_park(&waiters[1], await_three, limiter);
    REQUIRE_EQ(reserve(limiter, 2), now + 6 * TEST_HOUR);
    test_park(&waiters[2], await_one_for_ten_hours, limiter);

    REQUIRE_OK(creel_limiter_set_rate(limiter, 1, creel_ns(3 * TEST_HOUR), 2));
    REQUIRE_INVALID(test_finish(&waiters[1]));
    test_cancel(&waiters[0]); /* its permit stays spent, being ahead of the reservation */
    REQUIRE_EQ(reserve(limiter, 1), now + 3 * TEST_HOUR * (1 + 2 + 1));
    creel_limiter_close(limiter);
    REQUIRE_STATUS(test_finish(&waiters[2]), CREEL_CLOSED);
    creel_limiter_destroy(limiter);
}

TEST(new_rate_keeps_what_is_saved_up_to_the_new_burst)
{
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(1, 1000, 5);
    REQUIRE_OK(creel_limiter_set_rate(limiter, 1, creel_ns(1000), 3));
    REQUIRE_OK(creel_limiter_set_rate(limiter, 1, creel_ns(1000), 100));
    REQUIRE_EQ(take_all(limiter), 3);
    test_clock_stop_at(START + 250);
    REQUIRE_OK(creel_limiter_set_rate(limiter, 1, creel_ns(100), 1));
    REQUIRE_EQ(reserve(limiter, 1), START + 250 + 75);
    creel_limiter_destroy(limiter);
}

/* By way of a rate whose products would overflow. */
TEST_EACH(borrowed_permits_are_repaid_at_the_new_rate_exactly, COUNT_OF(rates) * COUNT_OF(rates))
{
    const struct rate *from = &rates[(size_t)_i / COUNT_OF(rates)];
    const struct rate *to = &rates[(size_t)_i % COUNT_OF(rates)];
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(from->permits, from->period, from->burst);
    for (int i = 0; i < 12; i++)
        reserve(limiter, from->burst);
    REQUIRE_OK(creel_limiter_set_rate(limiter, SIZE_MAX, creel_ns(INT64_C(1) << 40), 1));
    REQUIRE_OK(creel_limiter_set_rate(limiter, to->permits, creel_ns(to->period), to->burst));
    REQUIRE_EQ(reserve(limiter, 1), START + time_to_earn(to, 11 * (int64_t)from->burst + 1));
    creel_limiter_destroy(limiter);
}

/* A third of a permit is owed, and one nanosecond is the least that the second rate can count. */
TEST(changing_the_rate_forgives_no_part_of_a_permit)
{
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(1, 3, 1);
    reserve(limiter, 1);
    reserve(limiter, 1);
    test_clock_stop_at(START + 2);
    REQUIRE_OK(creel_limiter_set_rate(limiter, 1, creel_ns(1), 1));
    REQUIRE_EQ(reserve(limiter, 1), START + 4);
    creel_limiter_destroy(limiter);
}

TEST(debt_that_outlasts_the_clock_at_the_new_rate_is_range)
{
    test_clock_stop_at(START);
    creel_limiter *limiter = limiter_of(SIZE_MAX, 1, 0);
    for (int i = 0; i < 4; i++)
        reserve(limiter, SIZE_MAX);
    REQUIRE_OK(creel_limiter_set_rate(limiter, 1, creel_ns(TEST_HOUR), 1));
    REQUIRE_STATUS(creel_limiter_reserve(limiter, 1, &(int64_t){0}), CREEL_RANGE);
    stoppable waiter;
    park_stoppable(&waiter, await_one, limiter);
    REQUIRE_STATUS(stop_and_finish(&waiter), CREEL_CANCELLED);
    creel_limiter_destroy(limiter);
}

TEST(closed_limiter_gives_no_permits)
{
    creel_limiter *limiter = limiter_of(1, CREEL_SECOND, 0);
    creel_limiter_close(limiter);
    creel_limiter_close(limiter);
    REQUIRE_STATUS(await_one(limiter), CREEL_CLOSED);
    REQUIRE_STATUS(creel_limiter_reserve(limiter, 1, &(int64_t){0}), CREEL_CLOSED);
    REQUIRE_STATUS(creel_limiter_set_rate(limiter, 1, creel_ms(1), 0), CREEL_CLOSED);
    creel_limiter_destroy(limiter);
}

TEST(bad_limiter_arguments_are_invalid)
{
    creel_limiter *limiter = NULL;
    REQUIRE_INVALID(creel_limiter_create(NULL, 1, creel_ms(1), 0));
    REQUIRE_INVALID(creel_limiter_create(&limiter, 0, creel_ms(1), 1));
    REQUIRE_INVALID(creel_limiter_create(&limiter, 1, creel_ns(0), 0));
    REQUIRE_INVALID(creel_limiter_create(&limiter, 1, creel_ns(-1), 0));
    REQUIRE_INVALID(creel_limiter_create(&limiter, 1, creel_until(CREEL_SECOND), 0));
    REQUIRE_INVALID(creel_limiter_create(&limiter, 1, creel_ns(INT64_MAX), 0));
    REQUIRE_INVALID(creel_limiter_create(&limiter, 1, creel_ns(TEST_HOUR), SIZE_MAX));
    REQUIRE(limiter == NULL);
    REQUIRE_INVALID(await_one(NULL));
    REQUIRE_INVALID(creel_limiter_reserve(NULL, 1, &(int64_t){0}));
    creel_limiter_close(NULL);
    creel_limiter_destroy(NULL);

    limiter = limiter_one_short();
    REQUIRE_INVALID(creel_limiter_reserve(limiter, 1, NULL));
    REQUIRE_INVALID(creel_limiter_set_rate(NULL, 1, creel_ms(1), 0));
    REQUIRE_INVALID(creel_limiter_set_rate(limiter, 0, creel_ms(1), 1));
    REQUIRE_INVALID(creel_limiter_set_rate(limiter, 1, CREEL_FOREVER, 1));
    REQUIRE_OK(creel_limiter_acquire(limiter, 0, CREEL_NOWAIT));
    REQUIRE_EQ(take_all(limiter), 2);
    creel_limiter_destroy(limiter);
}

TEST(reserving_no_permits_needs_no_wait_behind_others)
{
    creel_limiter *limiter;
    int64_t when;
    REQUIRE_OK(creel_limiter_create(&limiter, 1, creel_ms(3600000), 0));
    REQUIRE_OK(creel_limiter_reserve(limiter, 1, &when));
    REQUIRE_OK(creel_limiter_reserve(limiter, 1, &when));
    REQUIRE_OK(creel_limiter_reserve(limiter, 0, &when));
    REQUIRE(when <= creel_now());
    creel_limiter_destroy(limiter);
}
