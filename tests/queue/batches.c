#include "queue/fixture.h"

TEST_EACH(put_many_leaves_the_caller_what_did_not_fit, ORDERS)
{
    creel_queue *queue = queue_of_owned(_i, 2);
    int *items[] = {test_owned_new(1), test_owned_new(2), test_owned_new(3)};
    size_t done = 99;
    REQUIRE_STATUS(creel_queue_put_many(queue, items, 3, &done, creel_ms(1)), CREEL_FULL);
    REQUIRE_EQ(done, 2);
    REQUIRE_STATUS(creel_queue_put_many(queue, &items[2], 1, &done, CREEL_NOWAIT), CREEL_FULL);
    REQUIRE_EQ(done, 0);
    creel_queue_destroy(queue);
    REQUIRE_EQ(test_owned_take(items[2]), 3);
}

TEST_EACH(get_many_takes_what_is_there_without_waiting_for_more, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    queue_put_range(queue, 1, 3);
    int items[4] = {0};
    size_t done;
    REQUIRE_OK(creel_queue_get_many(queue, items, 2, &done, CREEL_FOREVER));
    REQUIRE_EQ(done, 2);
    REQUIRE_EQ(items[2], 0);
    REQUIRE_OK(creel_queue_get_many(queue, &items[2], 2, &done, CREEL_FOREVER));
    REQUIRE_EQ(done, 1);
    for (int i = 0; i < 3; i++)
        REQUIRE_EQ(items[i], _i == CREEL_LIFO ? 3 - i : i + 1);
    REQUIRE_STATUS(creel_queue_get_many(queue, items, 4, &done, CREEL_NOWAIT), CREEL_EMPTY);
    REQUIRE_EQ(done, 0);
    creel_queue_destroy(queue);
}

struct batch {
    creel_queue *queue;
    size_t done;
};

static creel_status put_five(void *ctx)
{
    struct batch *batch = ctx;
    return creel_queue_put_many(batch->queue, (int[]){1, 2, 3, 4, 5}, 5, &batch->done, CREEL_FOREVER);
}

TEST_EACH(batch_larger_than_the_capacity_goes_in_by_parts, ORDERS)
{
    struct batch batch = {.queue = queue_of_ints(_i, 1)};
    test_call putter;
    test_park(&putter, put_five, &batch);
    for (int expected = 1; expected <= 5; expected++) {
        int item;
        REQUIRE_OK(creel_queue_get(batch.queue, &item, CREEL_FOREVER));
        REQUIRE_EQ(item, expected);
    }
    REQUIRE_OK(test_finish(&putter));
    REQUIRE_EQ(batch.done, 5);
    creel_queue_destroy(batch.queue);
}

TEST_EACH(done_is_current_after_a_cancellation_or_a_close, ORDERS)
{
    struct batch batch = {.queue = queue_of_ints(_i, 3)};
    test_call putter;
    test_park(&putter, put_five, &batch);
    test_cancel(&putter);
    REQUIRE_EQ(batch.done, 3);

    queue_take(batch.queue);
    test_park(&putter, put_five, &batch);
    REQUIRE_OK(creel_queue_close(batch.queue));
    REQUIRE_STATUS(test_finish(&putter), CREEL_CLOSED);
    REQUIRE_EQ(batch.done, 1);
    REQUIRE_EQ(queue_stats(batch.queue).put, 4);
    creel_queue_destroy(batch.queue);
}

TEST_EACH(one_batch_wakes_as_many_waiters_as_it_serves, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 3);
    int items[3] = {0};
    size_t done;
    test_call waiters[3];
    for (size_t i = 0; i < 3; i++)
        test_park(&waiters[i], queue_await_item, queue);
    REQUIRE_EQ(queue_stats(queue).waiting_getters, 3);
    REQUIRE_OK(creel_queue_put_many(queue, items, 3, NULL, CREEL_NOWAIT));
    for (size_t i = 0; i < 3; i++)
        REQUIRE_OK(test_finish(&waiters[i]));

    queue_put_range(queue, 1, 3);
    for (size_t i = 0; i < 3; i++)
        test_park(&waiters[i], queue_await_room, queue);
    REQUIRE_EQ(queue_stats(queue).waiting_getters, 0);
    REQUIRE_EQ(queue_stats(queue).waiting_putters, 3);
    REQUIRE_OK(creel_queue_get_many(queue, items, 3, &done, CREEL_NOWAIT));
    for (size_t i = 0; i < 3; i++)
        REQUIRE_OK(test_finish(&waiters[i]));
    REQUIRE_EQ(queue_stats(queue).waiting_putters, 0);
    creel_queue_destroy(queue);
}
