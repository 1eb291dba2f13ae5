#include "queue/fixture.h"

/* More queues than a waiter would keep on its stack. */
enum { MANY = 70 };

struct selection {
    creel_queue *queues[MANY];
    size_t count;
    int item;
    size_t which;
};

/* The queues take the four orders in turn. */
static struct selection selection_of(size_t count)
{
    struct selection selection = {.count = count, .item = -1, .which = SIZE_MAX};
    for (size_t i = 0; i < count; i++)
        selection.queues[i] = queue_of_ints((int)(i % ORDERS), 0);
    return selection;
}

static void destroy_selection(struct selection *selection)
{
    for (size_t i = 0; i < selection->count; i++) {
        REQUIRE_EQ(queue_stats(selection->queues[i]).waiting_getters, 0);
        creel_queue_destroy(selection->queues[i]);
    }
}

static creel_status get_any(struct selection *selection, creel_timeout timeout)
{
    return creel_queue_get_any(selection->queues, selection->count, &selection->item, &selection->which,
                               timeout);
}

static creel_status await_any(void *selection)
{
    return get_any(selection, CREEL_FOREVER);
}

TEST(get_any_prefers_earlier_queues)
{
    struct selection selection = selection_of(ORDERS);
    REQUIRE_STATUS(get_any(&selection, CREEL_NOWAIT), CREEL_EMPTY);
    REQUIRE_EQ(selection.item, -1);
    REQUIRE(selection.which == SIZE_MAX);
    for (int i = ORDERS - 1; i >= 0; i--)
        queue_put_range(selection.queues[i], 10 + i, 10 + i);
    for (int i = 0; i < ORDERS; i++) {
        REQUIRE_OK(get_any(&selection, CREEL_NOWAIT));
        REQUIRE_EQ(selection.which, i);
        REQUIRE_EQ(selection.item, 10 + i);
        REQUIRE_OK(creel_queue_task_done(selection.queues[i], 1));
    }
    destroy_selection(&selection);
}

TEST_EACH(get_any_wakes_for_a_queue_of_any_order, ORDERS)
{
    struct selection selection = selection_of(MANY);
    const size_t target = MANY - 1 - (size_t)_i;
    test_call getter;
    test_park(&getter, await_any, &selection);
    test_cancel(&getter);
    test_park(&getter, await_any, &selection);
    queue_put_range(selection.queues[target], 7, 7);
    REQUIRE_OK(test_finish(&getter));
    REQUIRE_EQ(selection.which, target);
    REQUIRE_EQ(selection.item, 7);
    destroy_selection(&selection);
}

TEST(get_any_is_closed_only_when_all_are_closed_and_drained)
{
    struct selection selection = selection_of(3);
    REQUIRE_OK(creel_queue_close(selection.queues[0]));
    REQUIRE_STATUS(get_any(&selection, creel_ms(1)), CREEL_EMPTY);
    test_call getter;
    test_park(&getter, await_any, &selection);
    REQUIRE_OK(creel_queue_close(selection.queues[1]));
    queue_put_range(selection.queues[2], 7, 8);
    REQUIRE_OK(creel_queue_close(selection.queues[2]));
    REQUIRE_OK(test_finish(&getter));
    REQUIRE_OK(get_any(&selection, CREEL_FOREVER));
    REQUIRE_EQ(selection.item, 8);
    REQUIRE_STATUS(get_any(&selection, CREEL_FOREVER), CREEL_CLOSED);
    destroy_selection(&selection);
}

TEST(get_any_wakes_when_a_delayed_item_falls_due)
{
    struct selection selection = selection_of(ORDERS);
    test_call getter;
    test_park(&getter, await_any, &selection);
    const int64_t due = creel_now() + 10 * CREEL_MILLISECOND;
    REQUIRE_OK(
        creel_queue_put_delayed(selection.queues[CREEL_DELAYED], INT(7), creel_until(due), CREEL_NOWAIT));
    REQUIRE_OK(test_finish(&getter));
    REQUIRE(creel_now() >= due);
    REQUIRE_EQ(selection.which, CREEL_DELAYED);
    destroy_selection(&selection);
}

TEST(get_any_accepts_a_queue_named_twice)
{
    creel_queue *queue = queue_of_ints(CREEL_FIFO, 0);
    struct selection selection = {.queues = {queue, queue}, .count = 2};
    test_call getter;
    test_park(&getter, await_any, &selection);
    queue_put_range(queue, 1, 2);
    REQUIRE_OK(test_finish(&getter));
    REQUIRE_YIELDS(queue, 2);
    creel_queue_destroy(queue);
}

/* The later queue wakes the selector, which will often find the earlier one filled by the time it runs. */
TEST_EACH(get_any_passes_on_a_wake_up_that_it_did_not_use, ORDERS)
{
    for (size_t round = 0; round < test_scale(10, 2); round++) {
        struct selection selection = {.queues = {queue_of_ints(_i, 0), queue_of_ints(_i, 0)}, .count = 2};
        test_call selector;
        test_call getter;
        test_park(&selector, await_any, &selection);
        test_park(&getter, queue_await_item, selection.queues[1]);
        queue_put_range(selection.queues[1], 1, 1);
        queue_put_range(selection.queues[0], 0, 0);
        REQUIRE_OK(test_finish(&selector));
        if (selection.which == 1)
            queue_put_range(selection.queues[1], 1, 1);
        REQUIRE_OK(test_finish(&getter));
        destroy_selection(&selection);
    }
}

enum { SELECTORS = 3 };

struct fan_in {
    struct selection selection;
    size_t received[SELECTORS];
};

static void feed_or_select(size_t index, void *ctx)
{
    struct fan_in *fan_in = ctx;
    struct selection own = fan_in->selection;
    if (index < ORDERS) {
        for (size_t i = 0; i < test_scale(10000, 100); i++)
            REQUIRE_OK(creel_queue_put(own.queues[index], INT((int)index), CREEL_FOREVER));
        REQUIRE_OK(creel_queue_close(own.queues[index]));
        return;
    }
    while (await_any(&own) == CREEL_OK) {
        REQUIRE_EQ(own.item, own.which);
        fan_in->received[index - ORDERS]++;
    }
}

TEST(selectors_share_every_item_of_several_queues)
{
    struct fan_in fan_in = {.selection = selection_of(ORDERS)};
    for (size_t i = 0; i < ORDERS; i++)
        REQUIRE_OK(creel_queue_resize(fan_in.selection.queues[i], 16));
    test_run_threads(ORDERS + SELECTORS, feed_or_select, &fan_in);
    REQUIRE_EQ(fan_in.received[0] + fan_in.received[1] + fan_in.received[2], ORDERS * test_scale(10000, 100));
    destroy_selection(&fan_in.selection);
}

TEST(get_any_refuses_bad_arguments_before_taking_anything)
{
    creel_queue *ints = queue_of_ints(CREEL_FIFO, 0);
    creel_queue *wider = queue_with(&creel_type_int64, (creel_queue_options){0});
    queue_put_range(ints, 1, 1);
    int64_t item;
    REQUIRE_INVALID(creel_queue_get_any((creel_queue *[]){ints, wider}, 2, &item, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_any((creel_queue *[]){ints, NULL}, 2, &item, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_any((creel_queue *[]){NULL, ints}, 2, &item, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_any(NULL, 1, &item, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_any(&ints, 0, &item, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_any(&ints, 1, NULL, NULL, CREEL_FOREVER));
    REQUIRE_YIELDS(ints, 1);
    creel_queue_destroy(ints);
    creel_queue_destroy(wider);
}
