#include "queue/fixture.h"

creel_queue *queue_with(const creel_type *type, creel_queue_options options)
{
    creel_queue *queue;
    REQUIRE_OK(creel_queue_create(&queue, type, &options));
    return queue;
}

creel_queue *queue_of_ints(int order, size_t capacity)
{
    return queue_with(&creel_type_int,
                      (creel_queue_options){.order = (creel_order)order, .capacity = capacity});
}

creel_queue *queue_of_owned(int order, size_t capacity)
{
    return queue_with(&test_type_owned,
                      (creel_queue_options){.order = (creel_order)order, .capacity = capacity});
}

void queue_put_range(creel_queue *queue, int first, int last)
{
    for (int item = first; item <= last; item++)
        REQUIRE_OK(creel_queue_put(queue, &item, CREEL_NOWAIT));
}

int queue_take(creel_queue *queue)
{
    int item;
    REQUIRE_OK(creel_queue_get(queue, &item, CREEL_NOWAIT));
    return item;
}

creel_queue_stats queue_stats(creel_queue *queue)
{
    creel_queue_stats stats;
    REQUIRE_OK(creel_queue_get_stats(queue, &stats));
    return stats;
}

int queue_fd(creel_queue *queue, creel_readiness readiness)
{
    int fd;
    REQUIRE_OK(creel_queue_fd(queue, readiness, &fd));
    return fd;
}

void queue_yields(const char *file, int line, creel_queue *queue, const int *items, size_t count)
{
    int item;
    for (size_t i = 0; i < count; i++) {
        test_status(file, line, "a get", creel_queue_get(queue, &item, CREEL_NOWAIT), CREEL_OK);
        test_equal(file, line, "the item", item, items[i]);
    }
    test_status(file, line, "the last get", creel_queue_get(queue, &item, CREEL_NOWAIT),
                queue_stats(queue).closed ? CREEL_CLOSED : CREEL_EMPTY);
}

creel_status queue_await_item(void *queue)
{
    return creel_queue_get(queue, NULL, CREEL_FOREVER);
}

creel_status queue_await_room(void *queue)
{
    return creel_queue_put(queue, INT(0), CREEL_FOREVER);
}

creel_status queue_await_join(void *queue)
{
    return creel_queue_join(queue, CREEL_FOREVER);
}
