/* Which item comes out next. */
#include "queue/fixture.h"

TEST(queue_defaults_to_an_unbounded_fifo)
{
    creel_queue *queue;
    REQUIRE_OK(creel_queue_create(&queue, &creel_type_int, NULL));
    queue_put_range(queue, 1, 4);
    REQUIRE_EQ(queue_stats(queue).capacity, 0);
    REQUIRE_YIELDS(queue, 1, 2, 3, 4);
    creel_queue_destroy(queue);
}

TEST_EACH(queue_keeps_its_order_while_it_grows_and_shrinks, ORDERS)
{
    const int count = (int)test_scale(100000, 600);
    creel_queue *queue = queue_of_ints(_i, 0);
    queue_put_range(queue, 1, 3);
    for (int i = 0; i < 3; i++)
        queue_take(queue);
    queue_put_range(queue, 1, count);
    for (int i = 1; i <= count; i++)
        REQUIRE_EQ(queue_take(queue), _i == CREEL_LIFO ? count + 1 - i : i);
    REQUIRE_EQ(creel_queue_size(queue), 0);
    creel_queue_destroy(queue);
}

TEST(equal_priorities_come_out_in_order_of_arrival)
{
    creel_queue *queue = queue_of_ints(CREEL_PRIORITY, 0);
    for (int i = 0; i < 9; i++)
        REQUIRE_OK(creel_queue_put_priority(queue, &i, i % 3, CREEL_NOWAIT));
    REQUIRE_YIELDS(queue, 0, 3, 6, 1, 4, 7, 2, 5, 8);
    creel_queue_destroy(queue);
}

TEST(priorities_span_int64_and_a_plain_put_is_zero)
{
    creel_queue *queue = queue_of_ints(CREEL_PRIORITY, 0);
    REQUIRE_OK(creel_queue_put_priority(queue, INT(5), INT64_MAX, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put_priority(queue, INT(4), 1, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put(queue, INT(3), CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put_priority(queue, INT(2), -1, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put_priority(queue, INT(1), INT64_MIN, CREEL_NOWAIT));
    REQUIRE_YIELDS(queue, 1, 2, 3, 4, 5);
    creel_queue_destroy(queue);
}

static int compare_quotients(const void *a, const void *b, void *divisor)
{
    return *(const int *)a / *(int *)divisor - *(const int *)b / *(int *)divisor;
}

TEST(compare_ranks_between_priority_and_arrival)
{
    creel_queue *queue = queue_with(
        &creel_type_int,
        (creel_queue_options){.order = CREEL_PRIORITY, .compare = compare_quotients, .ctx = INT(10)});
    REQUIRE_OK(creel_queue_put_many(queue, (int[]){25, 19, 21, 11}, 4, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put_priority(queue, INT(99), -1, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put_priority(queue, INT(0), 1, CREEL_NOWAIT));
    REQUIRE_YIELDS(queue, 99, 19, 11, 25, 21, 0);
    creel_queue_destroy(queue);
}

TEST_EACH(peek_copies_the_next_item_and_leaves_it, ORDERS)
{
    creel_queue *queue = queue_of_owned(_i, 0);
    int *item = NULL;
    REQUIRE_STATUS(creel_queue_peek(queue, &item), CREEL_EMPTY);
    REQUIRE(item == NULL);
    REQUIRE_OK(creel_queue_put(queue, OWNED(1), CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put(queue, OWNED(2), CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_peek(queue, &item));
    REQUIRE_EQ(queue_stats(queue).size, 2);
    REQUIRE_EQ(queue_stats(queue).taken, 0);
    creel_queue_destroy(queue);
    REQUIRE_EQ(test_owned_take(item), _i == CREEL_LIFO ? 2 : 1);
}
