#include "queue/fixture.h"

TEST_EACH(join_waits_for_every_task_done, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    REQUIRE_OK(creel_queue_join(queue, CREEL_NOWAIT));
    queue_put_range(queue, 1, 2);
    queue_take(queue);
    queue_take(queue);
    REQUIRE_OK(creel_queue_task_done(queue, 1));
    REQUIRE_STATUS(creel_queue_join(queue, creel_ms(_i == CREEL_FIFO ? 100 : 1)), CREEL_TIMEOUT);
    REQUIRE_EQ(queue_stats(queue).unfinished, 1);
    REQUIRE_OK(creel_queue_task_done(queue, 1));
    REQUIRE_OK(creel_queue_join(queue, CREEL_NOWAIT));
    creel_queue_destroy(queue);
}

TEST_EACH(task_done_cannot_pass_what_was_taken, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    queue_put_range(queue, 1, 3);
    REQUIRE_STATUS(creel_queue_task_done(queue, 1), CREEL_RANGE);
    queue_take(queue);
    queue_take(queue);
    REQUIRE_OK(creel_queue_task_done(queue, 0));
    REQUIRE_OK(creel_queue_task_done(queue, 1));
    REQUIRE_STATUS(creel_queue_task_done(queue, 2), CREEL_RANGE);
    REQUIRE_STATUS(creel_queue_task_done(queue, SIZE_MAX), CREEL_RANGE);
    REQUIRE_EQ(queue_stats(queue).unfinished, 2);
    creel_queue_destroy(queue);
}

TEST_EACH(join_sees_an_instant_with_nothing_unfinished, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    queue_put_range(queue, 1, 1);
    queue_take(queue);
    test_call joiners[2];
    test_park(&joiners[0], queue_await_join, queue);
    test_park(&joiners[1], queue_await_join, queue);
    REQUIRE_OK(creel_queue_task_done(queue, 1));
    queue_put_range(queue, 2, 2);
    REQUIRE_OK(test_finish(&joiners[0]));
    REQUIRE_OK(test_finish(&joiners[1]));
    creel_queue_destroy(queue);
}

static creel_status join_with_nothing_left(void *queue)
{
    const creel_status status = queue_await_join(queue);
    REQUIRE_EQ(queue_stats(queue).unfinished, 0);
    return status;
}

TEST_EACH(join_counts_work_added_by_a_worker_and_outlasts_close, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    queue_put_range(queue, 1, 1);
    queue_take(queue);
    test_call joiner;
    test_park(&joiner, join_with_nothing_left, queue);
    queue_put_range(queue, 2, 2);
    REQUIRE_OK(creel_queue_task_done(queue, 1));
    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE_STATUS(creel_queue_join(queue, creel_ms(5)), CREEL_TIMEOUT);
    queue_take(queue);
    REQUIRE_OK(creel_queue_task_done(queue, 1));
    REQUIRE_OK(test_finish(&joiner));
    creel_queue_destroy(queue);
}

TEST_EACH(discarding_the_last_items_releases_joiners, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    test_call joiner;
    queue_put_range(queue, 1, 2);
    test_park(&joiner, join_with_nothing_left, queue);
    REQUIRE_OK(creel_queue_clear(queue));
    REQUIRE_OK(test_finish(&joiner));

    queue_put_range(queue, 1, 2);
    test_park(&joiner, join_with_nothing_left, queue);
    REQUIRE_OK(creel_queue_remove_if(queue, test_is_even, NULL, NULL));
    REQUIRE_OK(creel_queue_remove_if(queue, test_always, NULL, NULL));
    REQUIRE_OK(test_finish(&joiner));
    creel_queue_destroy(queue);
}

/* The discard and the put are one step, so the count never touches zero between them. */
TEST_EACH(dropping_the_only_item_does_not_release_joiners, DROPPING_ORDERS)
{
    creel_queue *queue = queue_with(
        &creel_type_int, (creel_queue_options){.order = (creel_order)_i, .capacity = 1, .drop_oldest = true});
    queue_put_range(queue, 1, 1);
    test_call joiner;
    test_park(&joiner, join_with_nothing_left, queue);
    queue_put_range(queue, 2, 2);
    REQUIRE_STATUS(creel_queue_join(queue, creel_ms(5)), CREEL_TIMEOUT);
    REQUIRE_YIELDS(queue, 2);
    REQUIRE_OK(creel_queue_task_done(queue, 1));
    REQUIRE_OK(test_finish(&joiner));
    creel_queue_destroy(queue);
}
