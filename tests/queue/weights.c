/* Queues that are bounded by weight. Each item is an int, which is its own weight. */
#include "queue/fixture.h"

#include <stdlib.h>

static size_t weigh_int(const void *item, void *ctx)
{
    REQUIRE(ctx);
    return (size_t)abs(*(const int *)item);
}

static creel_queue *weighed_queue(int order, size_t capacity, bool drop_oldest)
{
    static int context;
    return queue_with(&creel_type_int, (creel_queue_options){.order = (creel_order)order,
                                                             .capacity = capacity,
                                                             .drop_oldest = drop_oldest,
                                                             .weigh = weigh_int,
                                                             .ctx = &context});
}

static creel_status offer_now(creel_queue *queue, int item)
{
    return creel_queue_put(queue, &item, CREEL_NOWAIT);
}

struct put {
    creel_queue *queue;
    int item;
};

static creel_status put_patiently(void *ctx)
{
    const struct put *put = ctx;
    return creel_queue_put(put->queue, &put->item, CREEL_FOREVER);
}

TEST_EACH(capacity_bounds_the_total_weight, ORDERS)
{
    creel_queue *queue = weighed_queue(_i, 10, false);
    REQUIRE_OK(offer_now(queue, 4));
    REQUIRE_OK(offer_now(queue, 4));
    REQUIRE_STATUS(offer_now(queue, 4), CREEL_FULL);
    test_call third;
    test_park(&third, put_patiently, &(struct put){queue, 4});
    REQUIRE_STATUS(creel_queue_put(queue, INT(11), CREEL_FOREVER), CREEL_TOO_BIG);
    REQUIRE_EQ(queue_stats(queue).weight, 8);
    REQUIRE_EQ(queue_take(queue), 4);
    REQUIRE_OK(test_finish(&third));
    REQUIRE_OK(offer_now(queue, 0));
    REQUIRE_EQ(queue_stats(queue).weight, 9);
    REQUIRE_EQ(queue_stats(queue).size, 3);
    creel_queue_destroy(queue);
}

TEST_EACH(weight_follows_every_way_of_leaving, ORDERS)
{
    creel_queue *queue = weighed_queue(_i, 0, false);
    queue_put_range(queue, 1, 6);
    REQUIRE_OK(creel_queue_remove_if(queue, test_is_even, NULL, NULL));
    REQUIRE_EQ(queue_stats(queue).weight, 1 + 3 + 5);
    int taken[2];
    REQUIRE_OK(creel_queue_get_many(queue, taken, 2, &(size_t){0}, CREEL_NOWAIT));
    REQUIRE_EQ(queue_stats(queue).weight, 9 - taken[0] - taken[1]);
    REQUIRE_OK(creel_queue_clear(queue));
    REQUIRE_EQ(queue_stats(queue).weight, 0);
    creel_queue_destroy(queue);
}

TEST(weight_equals_size_without_weigh)
{
    creel_queue *queue = queue_of_ints(CREEL_FIFO, 0);
    queue_put_range(queue, 5, 7);
    REQUIRE_EQ(queue_stats(queue).weight, 3);
    creel_queue_destroy(queue);
}

TEST_EACH(batch_stops_at_an_item_that_is_too_heavy, 2)
{
    creel_queue *queue = weighed_queue(CREEL_FIFO, 10, _i);
    size_t done;
    REQUIRE_STATUS(creel_queue_put_many(queue, (int[]){1, 2, 11, 3}, 4, &done, CREEL_FOREVER), CREEL_TOO_BIG);
    REQUIRE_EQ(done, 2);
    REQUIRE_YIELDS(queue, 1, 2);
    creel_queue_destroy(queue);
}

TEST(drop_oldest_discards_as_many_as_it_must)
{
    creel_queue *queue = weighed_queue(CREEL_FIFO, 10, true);
    queue_put_range(queue, 1, 4);
    REQUIRE_OK(offer_now(queue, 5));
    REQUIRE_EQ(queue_stats(queue).discarded, 3);
    REQUIRE_EQ(queue_stats(queue).weight, 9);
    REQUIRE_OK(creel_queue_put_many(queue, (int[]){2, 1, 1, 6, 3}, 5, NULL, CREEL_NOWAIT));
    REQUIRE_YIELDS(queue, 1, 6, 3);
    creel_queue_destroy(queue);
}

/* The queue never has more than one unit of room unless the light puts hold back. */
TEST_EACH(heavy_put_is_not_starved_by_light_ones, ORDERS)
{
    creel_queue *queue = weighed_queue(_i, 10, false);
    const int can_put = queue_fd(queue, CREEL_CAN_PUT);
    for (int i = 0; i < 10; i++)
        REQUIRE_OK(offer_now(queue, 1));
    test_call heavy;
    test_park(&heavy, put_patiently, &(struct put){queue, 6});
    for (const int64_t waited = creel_now() + CREEL_MILLISECOND; creel_now() < waited;)
        continue;
    queue_take(queue);
    REQUIRE(test_is_readable(can_put, 0));
    REQUIRE_OK(offer_now(queue, 1));
    for (int room = 1; room < 6; room++) {
        queue_take(queue);
        REQUIRE(!test_is_readable(can_put, 0));
        REQUIRE_STATUS(offer_now(queue, 1), CREEL_FULL);
        REQUIRE_STATUS(creel_queue_put(queue, INT(1), creel_ns(1000)), CREEL_FULL);
    }
    queue_take(queue);
    REQUIRE_OK(test_finish(&heavy));
    queue_take(queue);
    REQUIRE_OK(offer_now(queue, 1));
    creel_queue_destroy(queue);
}

TEST(light_put_goes_on_when_the_heavy_one_ahead_of_it_gives_up)
{
    creel_queue *queue = weighed_queue(CREEL_FIFO, 10, false);
    REQUIRE_OK(offer_now(queue, 2));
    REQUIRE_OK(offer_now(queue, 8));
    test_call heavy, light;
    test_park(&heavy, put_patiently, &(struct put){queue, 6});
    test_park(&light, put_patiently, &(struct put){queue, 1});
    queue_take(queue);
    test_cancel(&heavy);
    REQUIRE_OK(test_finish(&light));
    REQUIRE_YIELDS(queue, 8, 1);
    creel_queue_destroy(queue);
}

TEST(resize_below_a_waiting_item_fails_only_that_put)
{
    creel_queue *queue = weighed_queue(CREEL_FIFO, 10, false);
    REQUIRE_OK(offer_now(queue, 10));
    test_call light, heavy;
    test_park(&light, put_patiently, &(struct put){queue, 5});
    test_park(&heavy, put_patiently, &(struct put){queue, 6});
    REQUIRE_OK(creel_queue_resize(queue, 5));
    REQUIRE_STATUS(test_finish(&heavy), CREEL_TOO_BIG);
    REQUIRE_EQ(queue_take(queue), 10);
    REQUIRE_OK(test_finish(&light));
    REQUIRE_YIELDS(queue, 5);
    creel_queue_destroy(queue);
}

static size_t weigh_by_calling_back(const void *item, void *queue)
{
    REQUIRE_STATUS(creel_queue_put(*(creel_queue **)queue, item, CREEL_NOWAIT), CREEL_DEADLOCK);
    return 1;
}

TEST(weigh_is_a_locked_callback)
{
    creel_queue *queue =
        queue_with(&creel_type_int, (creel_queue_options){.weigh = weigh_by_calling_back, .ctx = &queue});
    queue_put_range(queue, 1, 1);
    REQUIRE_YIELDS(queue, 1);
    creel_queue_destroy(queue);
}

TEST(options_and_stats_as_short_as_those_of_1_0_leave_weights_out)
{
    const creel_queue_options options = {.capacity = 2, .weigh = weigh_int};
    creel_queue *queue;
    REQUIRE_OK(
        creel_queue_create_sized(&queue, &creel_type_int, &options, offsetof(creel_queue_options, weigh)));
    queue_put_range(queue, 8, 9);
    creel_queue_stats stats = {.weight = 77};
    REQUIRE_OK(creel_queue_get_stats_sized(queue, &stats, offsetof(creel_queue_stats, weight)));
    REQUIRE_EQ(stats.size, 2);
    REQUIRE_EQ(stats.weight, 77);
    creel_queue_destroy(queue);
}
