#include "queue/fixture.h"
#include "support/keyed.h"

static void require_queue_prints(creel_queue *queue, const char *expected)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_queue_snapshot(queue, &snapshot));
    REQUIRE_PRINTS(snapshot, expected);
}

TEST_EACH(snapshot_is_in_the_order_that_items_come_out, ORDERS)
{
    const creel_type type = test_type_printable();
    creel_queue *queue = queue_with(&type, (creel_queue_options){.order = (creel_order)_i});
    require_queue_prints(queue, "[]");
    for (int i = 1; i <= 4; i++)
        REQUIRE_OK(creel_queue_put(queue, OWNED(i), CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_get(queue, NULL, CREEL_NOWAIT));
    require_queue_prints(queue, _i == CREEL_LIFO ? "[3, 2, 1]" : "[2, 3, 4]");
    REQUIRE_EQ(creel_queue_size(queue), 3);
    creel_queue_destroy(queue);
}

TEST(snapshot_orders_by_priority_then_compare)
{
    creel_queue *queue = queue_with(
        &creel_type_int, (creel_queue_options){.order = CREEL_PRIORITY, .compare = creel_type_int.compare});
    for (int i = 9; i >= 1; i--)
        REQUIRE_OK(creel_queue_put_priority(queue, &i, i % 3, CREEL_NOWAIT));
    require_queue_prints(queue, "[3, 6, 9, 1, 4, 7, 2, 5, 8]");
    REQUIRE_YIELDS(queue, 3, 6, 9, 1, 4, 7, 2, 5, 8);
    creel_queue_destroy(queue);
}

TEST(snapshot_has_the_items_that_are_not_yet_due)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    REQUIRE_OK(creel_queue_put_delayed(queue, INT(3), CREEL_FOREVER, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put_delayed(queue, INT(2), creel_ns(TEST_HOUR), CREEL_NOWAIT));
    queue_put_range(queue, 1, 1);
    require_queue_prints(queue, "[1, 2, 3]");
    creel_queue_destroy(queue);
}

TEST(snapshot_needs_an_output_and_a_type_that_can_be_copied)
{
    const creel_type type = test_type_move_only();
    creel_queue *queue = queue_with(&type, (creel_queue_options){0});
    REQUIRE_INVALID(creel_queue_snapshot(queue, &(creel_snapshot *){NULL}));
    REQUIRE_INVALID(creel_queue_snapshot(queue, NULL));
    REQUIRE_INVALID(creel_queue_snapshot(NULL, &(creel_snapshot *){NULL}));
    creel_queue_destroy(queue);
}
