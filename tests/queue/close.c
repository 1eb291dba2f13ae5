#include "queue/fixture.h"

TEST_EACH(closed_queue_refuses_puts_and_drains, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 1);
    queue_put_range(queue, 7, 7);
    REQUIRE(!queue_stats(queue).closed);
    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE(queue_stats(queue).closed);
    REQUIRE_STATUS(creel_queue_put(queue, INT(8), CREEL_FOREVER), CREEL_CLOSED);
    REQUIRE_OK(creel_queue_peek(queue, INT(0)));
    REQUIRE_YIELDS(queue, 7);

    int item = 99;
    size_t done = 99;
    REQUIRE_STATUS(creel_queue_put(queue, &item, CREEL_FOREVER), CREEL_CLOSED);
    REQUIRE_STATUS(creel_queue_get(queue, &item, CREEL_FOREVER), CREEL_CLOSED);
    REQUIRE_STATUS(creel_queue_peek(queue, &item), CREEL_CLOSED);
    REQUIRE_STATUS(creel_queue_get_many(queue, &item, 1, &done, CREEL_FOREVER), CREEL_CLOSED);
    REQUIRE_EQ(item, 99);
    REQUIRE_EQ(done, 0);
    creel_queue_destroy(queue);
}

TEST_EACH(close_then_clear_still_waits_for_items_already_taken, ORDERS)
{
    creel_queue *queue = queue_of_owned(_i, 0);
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(creel_queue_put(queue, OWNED(i), CREEL_NOWAIT));
    int *item;
    REQUIRE_OK(creel_queue_get(queue, &item, CREEL_NOWAIT));
    test_owned_take(item);
    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE_OK(creel_queue_clear(queue));
    REQUIRE_EQ(creel_queue_size(queue), 0);
    REQUIRE_EQ(test_owned_drops(), 2);
    REQUIRE_EQ(queue_stats(queue).unfinished, 1);

    test_call joiner;
    test_park(&joiner, queue_await_join, queue);
    REQUIRE_OK(creel_queue_task_done(queue, 1));
    REQUIRE_OK(test_finish(&joiner));
    REQUIRE_STATUS(creel_queue_task_done(queue, 1), CREEL_RANGE);
    creel_queue_destroy(queue);
}

struct race {
    creel_queue *queue;
    size_t counts[4];
};

/* Threads 0 and 1 put, and 2 and 3 get. A getter closes the queue in mid-flow. */
static void race_with_close(size_t index, void *ctx)
{
    struct race *race = ctx;
    creel_status status;
    while ((status = index < 2 ? queue_await_room(race->queue) : queue_await_item(race->queue)) == CREEL_OK)
        if (++race->counts[index] == 10 && index >= 2)
            REQUIRE_OK(creel_queue_close(race->queue));
    REQUIRE_STATUS(status, CREEL_CLOSED);
}

TEST_EACH(every_put_that_beat_the_close_is_delivered, ORDERS)
{
    for (size_t round = 0; round < test_scale(50, 2); round++) {
        struct race race = {.queue = queue_of_ints(_i, 8)};
        test_run_threads(4, race_with_close, &race);
        REQUIRE_EQ(race.counts[2] + race.counts[3], race.counts[0] + race.counts[1]);
        creel_queue_destroy(race.queue);
    }
}

TEST_EACH(empty_batch_fails_on_a_closed_queue, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    REQUIRE_OK(creel_queue_put_many(queue, NULL, 0, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE_STATUS(creel_queue_put_many(queue, NULL, 0, NULL, CREEL_NOWAIT), CREEL_CLOSED);
    creel_queue_destroy(queue);
}
