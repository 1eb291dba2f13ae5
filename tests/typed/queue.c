#include "support/items.h"
#include "typed/items.h"

#include <stdlib.h>
#include <string.h>

CREEL_DEFINE_QUEUE(point_queue, struct point);
CREEL_DEFINE_QUEUE(text_queue, char *);
CREEL_DEFINE_QUEUE_WITH(owned_queue, int *, copy_owned, drop_owned, compare_owned);
CREEL_DEFINE_QUEUE_WITH(unique_queue, int *, NULL, drop_owned, NULL);

static point_queue *make_queue(creel_order order, size_t capacity)
{
    point_queue *queue = NULL;
    REQUIRE_OK(point_queue_create(&queue, &(creel_queue_options){.order = order, .capacity = capacity}));
    return queue;
}

static void require_next(point_queue *queue, int x)
{
    struct point item;
    REQUIRE_OK(point_queue_get(queue, &item, CREEL_NOWAIT));
    REQUIRE(is_point(item, x));
}

TEST(a_task_goes_in_by_value_and_is_joined)
{
    point_queue *queue = make_queue(CREEL_FIFO, 1);
    REQUIRE_OK(point_queue_put(queue, point(1), CREEL_NOWAIT));
    REQUIRE_STATUS(point_queue_put(queue, point(2), CREEL_NOWAIT), CREEL_FULL);
    struct point item;
    REQUIRE_OK(point_queue_peek(queue, &item));
    REQUIRE(is_point(item, 1));
    require_next(queue, 1);
    REQUIRE_STATUS(point_queue_join(queue, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_OK(point_queue_task_done(queue, 1));
    REQUIRE_OK(point_queue_join(queue, CREEL_NOWAIT));
    REQUIRE_OK(point_queue_close(queue));
    REQUIRE_STATUS(creel_queue_get(point_queue_untyped(queue), &item, CREEL_NOWAIT), CREEL_CLOSED);
    point_queue_destroy(queue);
}

TEST(batches_filters_and_stats)
{
    point_queue *queue = make_queue(CREEL_FIFO, 1);
    REQUIRE_OK(point_queue_resize(queue, 4));
    struct point items[] = {point(1), point(9), point(2), point(3), point(4)};
    size_t count;
    REQUIRE_STATUS(point_queue_put_many(queue, items, 5, &count, CREEL_NOWAIT), CREEL_FULL);
    REQUIRE_EQ(count, 4);
    REQUIRE_STATUS(point_queue_remove_if(queue, NULL, NULL, NULL), CREEL_INVALID);
    REQUIRE_OK(point_queue_remove_if(queue, is_above, &(int){5}, &count));
    REQUIRE_EQ(count, 1);
    REQUIRE_OK(point_queue_get_many(queue, items, 2, &count, CREEL_NOWAIT));
    REQUIRE(count == 2 && is_point(items[0], 1) && is_point(items[1], 2));
    REQUIRE_EQ(point_queue_size(queue), 1);
    REQUIRE_OK(point_queue_clear(queue));
    creel_queue_stats stats;
    REQUIRE_OK(point_queue_get_stats(queue, &stats));
    REQUIRE(stats.put == 4 && stats.taken == 2 && stats.discarded == 2);
    point_queue_destroy(queue);
}

TEST(priorities_delays_and_several_queues)
{
    point_queue *queues[] = {make_queue(CREEL_DELAYED, 0), make_queue(CREEL_PRIORITY, 0)};
    REQUIRE_OK(point_queue_put_delayed(queues[0], point(1), creel_ms(3600000), CREEL_NOWAIT));
    REQUIRE_OK(point_queue_put_priority(queues[1], point(2), 5, CREEL_NOWAIT));
    REQUIRE_OK(point_queue_put_priority(queues[1], point(3), 4, CREEL_NOWAIT));
    struct point item;
    size_t which;
    REQUIRE_OK(point_queue_get_any(queues, 2, &item, &which, CREEL_NOWAIT));
    REQUIRE(which == 1 && is_point(item, 3));

    int fd;
    REQUIRE_OK(point_queue_fd(queues[1], CREEL_CAN_GET, &fd));
    REQUIRE(test_is_readable(fd, 0));
    require_next(queues[1], 2);
    REQUIRE(!test_is_readable(fd, 0));
    point_queue_destroy(queues[0]);
    point_queue_destroy(queues[1]);
}

static int descending(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    return compare_owned(b, a);
}

TEST_EACH(compare_orders_only_a_priority_queue_without_its_own, 3)
{
    static const creel_queue_options options[] = {
        {.order = CREEL_PRIORITY}, {.order = CREEL_FIFO}, {.order = CREEL_PRIORITY, .compare = descending}};
    owned_queue *queue = NULL;
    REQUIRE_OK(owned_queue_create(&queue, &options[_i]));
    REQUIRE_OK(owned_queue_put(queue, test_owned_new(1), CREEL_NOWAIT));
    REQUIRE_OK(owned_queue_put(queue, test_owned_new(2), CREEL_NOWAIT));
    REQUIRE_OK(owned_queue_put(queue, test_owned_new(0), CREEL_NOWAIT));
    int *first;
    REQUIRE_OK(owned_queue_peek(queue, &first));
    REQUIRE_EQ(test_owned_alive(), 4);
    REQUIRE_EQ(test_owned_take(first), _i);
    owned_queue_destroy(queue);
}

TEST(compare_orders_equal_due_times)
{
    owned_queue *queue = NULL;
    REQUIRE_OK(owned_queue_create(&queue, &(creel_queue_options){.order = CREEL_DELAYED}));
    REQUIRE_OK(owned_queue_put_delayed(queue, test_owned_new(2), creel_until(1), CREEL_NOWAIT));
    REQUIRE_OK(owned_queue_put_delayed(queue, test_owned_new(1), creel_until(1), CREEL_NOWAIT));
    int *first;
    REQUIRE_OK(owned_queue_get(queue, &first, CREEL_NOWAIT));
    REQUIRE_EQ(test_owned_take(first), 1);
    owned_queue_destroy(queue);
}

TEST(an_item_with_no_copy_can_only_move)
{
    unique_queue *queue = NULL;
    REQUIRE_OK(unique_queue_create(&queue, NULL));
    REQUIRE_OK(unique_queue_put(queue, test_owned_new(1), CREEL_NOWAIT));
    int *item;
    REQUIRE_STATUS(unique_queue_peek(queue, &item), CREEL_INVALID);
    REQUIRE_OK(unique_queue_get(queue, NULL, CREEL_NOWAIT));
    REQUIRE_EQ(test_owned_alive(), 0);
    unique_queue_destroy(queue);
}

TEST(a_built_in_type_serves_if_its_size_is_right)
{
    text_queue *queue = NULL;
    REQUIRE_STATUS(text_queue_create_with_type(&queue, &(creel_type){.size = 1}, NULL), CREEL_INVALID);
    REQUIRE_STATUS(text_queue_create_with_type(&queue, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(text_queue_create(NULL, NULL), CREEL_INVALID);
    REQUIRE(queue == NULL);

    REQUIRE_OK(text_queue_create_with_type(&queue, &creel_type_string, NULL));
    char *original = strdup("thread");
    REQUIRE_OK(text_queue_put(queue, original, CREEL_NOWAIT));
    char *copy;
    REQUIRE_OK(text_queue_peek(queue, &copy));
    REQUIRE(copy != original && strcmp(copy, "thread") == 0);
    free(copy);
    creel_snapshot *snapshot;
    REQUIRE_OK(text_queue_snapshot(queue, &snapshot));
    REQUIRE(strcmp(text_queue_snapshot_values(snapshot)[0], "thread") == 0);
    creel_snapshot_destroy(snapshot);

    text_queue *const before = queue;
    const creel_queue_options impossible = {.order = CREEL_PRIORITY, .drop_oldest = true};
    REQUIRE_STATUS(text_queue_create(&queue, &impossible), CREEL_INVALID);
    REQUIRE(queue == before);
    text_queue_destroy(queue);
}
