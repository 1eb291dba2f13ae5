#include "queue/fixture.h"

#include <errno.h>

static void put_after(creel_queue *queue, int item, creel_timeout delay)
{
    REQUIRE_OK(creel_queue_put_delayed(queue, &item, delay, CREEL_NOWAIT));
}

TEST(delayed_item_is_due_at_its_exact_time)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 1);
    test_clock_stop_at(100);
    put_after(queue, 7, creel_ns(10));
    test_clock_stop_at(109);
    REQUIRE_STATUS(creel_queue_get(queue, NULL, CREEL_NOWAIT), CREEL_EMPTY);
    REQUIRE_STATUS(creel_queue_peek(queue, INT(0)), CREEL_EMPTY);
    REQUIRE_STATUS(creel_queue_put(queue, INT(8), CREEL_NOWAIT), CREEL_FULL);
    REQUIRE_EQ(creel_queue_size(queue), 1);
    REQUIRE_EQ(queue_stats(queue).unfinished, 1);
    test_clock_stop_at(110);
    REQUIRE_YIELDS(queue, 7);
    creel_queue_destroy(queue);
}

TEST(delayed_items_come_out_by_due_time_then_arrival)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    test_clock_stop_at(100);
    put_after(queue, 5, creel_ns(30));
    put_after(queue, 3, creel_until(120));
    put_after(queue, 4, creel_ns(20));
    queue_put_range(queue, 2, 2);
    put_after(queue, 1, creel_until(50));
    test_clock_stop_at(130);
    REQUIRE_YIELDS(queue, 1, 2, 3, 4, 5);
    creel_queue_destroy(queue);
}

TEST(extreme_delays_saturate)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    put_after(queue, 1, creel_ns(INT64_MAX));
    put_after(queue, 2, creel_ms(INT64_MAX));
    put_after(queue, 3, CREEL_FOREVER);
    put_after(queue, 4, creel_ns(INT64_MIN));
    REQUIRE_YIELDS(queue, 4);
    REQUIRE_STATUS(creel_queue_get(queue, NULL, creel_ms(1)), CREEL_EMPTY);
    REQUIRE(!HAS_TIMERFD || !test_is_readable(queue_fd(queue, CREEL_CAN_GET), 0));
    creel_queue_destroy(queue);
}

TEST(close_keeps_due_times)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    test_clock_stop_at(100);
    put_after(queue, 7, creel_ns(10));
    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE_STATUS(creel_queue_put_delayed(queue, INT(8), CREEL_NOWAIT, CREEL_NOWAIT), CREEL_CLOSED);
    REQUIRE_STATUS(creel_queue_get(queue, NULL, CREEL_NOWAIT), CREEL_EMPTY);
    REQUIRE_STATUS(creel_queue_get_any(&queue, 1, INT(0), NULL, CREEL_NOWAIT), CREEL_EMPTY);
    test_clock_stop_at(110);
    REQUIRE_YIELDS(queue, 7);
    creel_queue_destroy(queue);
}

TEST(sooner_item_shortens_a_wait_for_a_later_one)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    put_after(queue, 1, creel_ns(TEST_HOUR));
    test_call getter;
    test_park(&getter, queue_await_item, queue);
    const int64_t due = creel_now() + 10 * CREEL_MILLISECOND;
    put_after(queue, 2, creel_until(due));
    REQUIRE_OK(test_finish(&getter));
    REQUIRE(creel_now() >= due);
    REQUIRE_EQ(creel_queue_size(queue), 1);
    creel_queue_destroy(queue);
}

enum { GETTERS = 3 };

static void park_getters(test_call getters[GETTERS], creel_queue *queue)
{
    for (size_t i = 0; i < GETTERS; i++)
        test_park(&getters[i], queue_await_item, queue);
}

/* Whichever getter keeps the time must hand that duty on when it leaves. */
TEST_EACH(every_getter_is_served_as_items_fall_due, 2)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    test_call getters[GETTERS];
    park_getters(getters, queue);
    const int64_t due = creel_now() + 10 * CREEL_MILLISECOND;
    for (int i = 0; i < GETTERS; i++)
        put_after(queue, i, creel_until(due + 5 * CREEL_MILLISECOND * i * _i));
    for (size_t i = 0; i < GETTERS; i++)
        REQUIRE_OK(test_finish(&getters[i]));
    creel_queue_destroy(queue);
}

static creel_status get_briefly(void *queue)
{
    return creel_queue_get(queue, NULL, creel_ms(20));
}

TEST(getter_that_gives_up_does_not_strand_the_next)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    test_call brief;
    test_call patient;
    test_start(&brief, get_briefly, queue);
    test_start(&patient, queue_await_item, queue);
    put_after(queue, 1, creel_ms(40));
    if (test_finish(&brief) == CREEL_OK)
        queue_put_range(queue, 2, 2);
    REQUIRE_OK(test_finish(&patient));
    creel_queue_destroy(queue);
}

TEST(taking_the_last_item_of_a_closed_queue_releases_the_other_getters)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    test_call getters[GETTERS];
    park_getters(getters, queue);
    put_after(queue, 1, creel_ms(30));
    REQUIRE_OK(creel_queue_close(queue));
    size_t closed = 0;
    for (size_t i = 0; i < GETTERS; i++)
        closed += test_finish(&getters[i]) == CREEL_CLOSED;
    REQUIRE_EQ(closed, GETTERS - 1);
    creel_queue_destroy(queue);
}

TEST_EACH(discarding_the_last_item_of_a_closed_queue_releases_its_getters, 2)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    put_after(queue, 1, creel_ns(TEST_HOUR));
    REQUIRE_OK(creel_queue_close(queue));
    test_call getters[GETTERS];
    park_getters(getters, queue);
    REQUIRE_OK(_i ? creel_queue_clear(queue) : creel_queue_remove_if(queue, test_always, NULL, NULL));
    for (size_t i = 0; i < GETTERS; i++)
        REQUIRE_STATUS(test_finish(&getters[i]), CREEL_CLOSED);
    creel_queue_destroy(queue);
}

TEST_EACH(without_timerfd_the_descriptor_is_not_supported, !HAS_TIMERFD)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    REQUIRE_STATUS(creel_queue_fd(queue, CREEL_CAN_GET, INT(0)), CREEL_SYSTEM);
    REQUIRE_EQ(errno, ENOTSUP);
    creel_queue_destroy(queue);
}

TEST_EACH(descriptor_turns_readable_when_an_item_falls_due, HAS_TIMERFD)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    put_after(queue, 2, creel_ns(TEST_HOUR));
    const int fd = queue_fd(queue, CREEL_CAN_GET);
    REQUIRE(!test_is_readable(fd, 0));

    const int64_t due = creel_now() + 10 * CREEL_MILLISECOND;
    put_after(queue, 1, creel_until(due));
    REQUIRE(test_is_readable(fd, -1));
    REQUIRE(creel_now() >= due);
    REQUIRE_YIELDS(queue, 1);
    REQUIRE(!test_is_readable(fd, 0));

    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE(!test_is_readable(fd, 0));
    REQUIRE_OK(creel_queue_clear(queue));
    REQUIRE(test_is_readable(fd, -1));
    creel_queue_destroy(queue);
}
