/* Capacity, resize, and the ways in which a queue discards. */
#include "queue/fixture.h"

TEST_EACH(capacity_is_exact, ORDERS)
{
    static const int capacities[] = {1, 3, 16, 17, 100};
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        creel_queue *queue = queue_of_ints(_i, (size_t)capacities[i]);
        queue_put_range(queue, 1, capacities[i]);
        REQUIRE_STATUS(creel_queue_put(queue, INT(0), CREEL_NOWAIT), CREEL_FULL);
        REQUIRE_EQ(queue_stats(queue).capacity, capacities[i]);
        REQUIRE_EQ(queue_stats(queue).put, capacities[i]);
        creel_queue_destroy(queue);
    }
}

TEST_EACH(largest_capacity_reserves_nothing, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, SIZE_MAX);
    queue_put_range(queue, 1, 100);
    queue_take(queue);
    REQUIRE_OK(creel_queue_resize(queue, SIZE_MAX - 1));
    queue_put_range(queue, 1, 100);
    REQUIRE_EQ(creel_queue_size(queue), 199);
    REQUIRE(queue_stats(queue).capacity == SIZE_MAX - 1);
    creel_queue_destroy(queue);
}

TEST_EACH(resizing_down_discards_nothing, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    queue_put_range(queue, 1, 4);
    REQUIRE_OK(creel_queue_resize(queue, 2));
    for (size_t size = 4; size >= 2; size--) {
        REQUIRE_EQ(creel_queue_size(queue), size);
        REQUIRE_STATUS(creel_queue_put(queue, INT(0), CREEL_NOWAIT), CREEL_FULL);
        queue_take(queue);
    }
    queue_put_range(queue, 5, 5);
    creel_queue_destroy(queue);
}

static void make_room(creel_queue *queue, int way)
{
    if (way == 0)
        REQUIRE_OK(creel_queue_resize(queue, 4));
    else if (way == 1)
        REQUIRE_OK(creel_queue_resize(queue, 0));
    else if (way == 2)
        REQUIRE_OK(creel_queue_clear(queue));
    else
        REQUIRE_OK(creel_queue_remove_if(queue, test_always, NULL, NULL));
}

TEST_EACH(every_way_of_making_room_wakes_putters, ORDERS)
{
    for (int way = 0; way < 4; way++) {
        creel_queue *queue = queue_of_ints(_i, 2);
        queue_put_range(queue, 1, 2);
        test_call putters[2];
        test_park(&putters[0], queue_await_room, queue);
        test_park(&putters[1], queue_await_room, queue);
        make_room(queue, way);
        REQUIRE_OK(test_finish(&putters[0]));
        REQUIRE_OK(test_finish(&putters[1]));
        creel_queue_destroy(queue);
    }
}

static void note_drop(void *item, void *digits)
{
    *(int *)digits = *(int *)digits * 10 + *(int *)item;
}

/* Each dropped item adds a decimal digit to the int at `digits`. */
static creel_queue *dropping_queue(int order, size_t capacity, void *digits)
{
    return queue_with(
        &(creel_type){.size = sizeof(int), .drop = note_drop, .ctx = digits},
        (creel_queue_options){.order = (creel_order)order, .capacity = capacity, .drop_oldest = true});
}

TEST_EACH(drop_oldest_keeps_the_newest, DROPPING_ORDERS * 2)
{
    const int order = _i % DROPPING_ORDERS;
    int dropped = 0;
    creel_queue *queue = dropping_queue(order, 3, &dropped);
    if (_i < DROPPING_ORDERS)
        queue_put_range(queue, 1, 5);
    else
        REQUIRE_OK(creel_queue_put_many(queue, (int[]){1, 2, 3, 4, 5}, 5, NULL, CREEL_NOWAIT));
    REQUIRE_EQ(dropped, 12);
    if (order == CREEL_FIFO)
        REQUIRE_YIELDS(queue, 3, 4, 5);
    else
        REQUIRE_YIELDS(queue, 5, 4, 3);
    REQUIRE_EQ(queue_stats(queue).unfinished, 3);
    REQUIRE_EQ(queue_stats(queue).discarded, 2);
    creel_queue_destroy(queue);
}

TEST_EACH(over_its_capacity_drop_oldest_discards_one_for_each_put, DROPPING_ORDERS)
{
    int dropped = 0;
    creel_queue *queue = dropping_queue(_i, 0, &dropped);
    queue_put_range(queue, 1, 4);
    REQUIRE_OK(creel_queue_resize(queue, 2));
    REQUIRE_EQ(dropped, 0);
    queue_put_range(queue, 5, 5);
    REQUIRE_EQ(dropped, 1);
    REQUIRE_EQ(creel_queue_size(queue), 4);
    REQUIRE(test_is_readable(queue_fd(queue, CREEL_CAN_PUT), 0));

    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE_STATUS(creel_queue_put(queue, INT(6), CREEL_NOWAIT), CREEL_CLOSED);
    REQUIRE_EQ(dropped, 1);
    creel_queue_destroy(queue);
}

TEST_EACH(remove_if_keeps_the_order_of_the_rest, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    size_t removed = 99;
    REQUIRE_OK(creel_queue_remove_if(queue, test_is_even, NULL, &removed));
    REQUIRE_EQ(removed, 0);
    queue_put_range(queue, 1, 7);
    REQUIRE_OK(creel_queue_remove_if(queue, test_is_even, NULL, &removed));
    REQUIRE_EQ(removed, 3);
    REQUIRE_EQ(queue_stats(queue).discarded, 3);
    if (_i == CREEL_LIFO)
        REQUIRE_YIELDS(queue, 7, 5, 3, 1);
    else
        REQUIRE_YIELDS(queue, 1, 3, 5, 7);
    creel_queue_destroy(queue);
}
