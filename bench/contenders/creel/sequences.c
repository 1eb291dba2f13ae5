/* creel's queues, list, deque and lazy value. */
#include "calls.h"

static void *queue_create(size_t capacity, int order)
{
    creel_queue_options options = {.order = (creel_order)order, .capacity = capacity};
    creel_queue *queue;
    CHECK(creel.queue_create_sized(&queue, creel.type_int64, &options, sizeof options) == CREEL_OK);
    return queue;
}

static void queue_put(void *queue, uint64_t item)
{
    CHECK(creel.queue_put(queue, &item, CREEL_FOREVER) == CREEL_OK);
}

static void queue_put_priority(void *queue, uint64_t item)
{
    CHECK(creel.queue_put_priority(queue, &item, (int64_t)item, CREEL_FOREVER) == CREEL_OK);
}

static uint64_t queue_get(void *queue)
{
    uint64_t item;
    CHECK(creel.queue_get(queue, &item, CREEL_FOREVER) == CREEL_OK);
    return item;
}

static void queue_put_many(void *queue, const uint64_t *items, size_t count)
{
    CHECK(creel.queue_put_many(queue, items, count, NULL, CREEL_FOREVER) == CREEL_OK);
}

static size_t queue_get_many(void *queue, uint64_t *items, size_t max)
{
    size_t done;
    CHECK(creel.queue_get_many(queue, items, max, &done, CREEL_FOREVER) == CREEL_OK);
    return done;
}

static void *list_create(UNUSED size_t capacity, UNUSED int setting)
{
    creel_list *list;
    CHECK(creel.list_create(&list, creel.type_int64) == CREEL_OK);
    return list;
}

static void list_put(void *list, uint64_t item)
{
    CHECK(creel.list_append(list, &item) == CREEL_OK);
}

static uint64_t list_get(void *list)
{
    uint64_t item;
    CHECK(creel.list_pop(list, -1, &item) == CREEL_OK);
    return item;
}

static void *deque_create(UNUSED size_t capacity, UNUSED int setting)
{
    creel_deque *deque;
    CHECK(creel.deque_create(&deque, creel.type_int64, 0) == CREEL_OK);
    return deque;
}

static void deque_put(void *deque, uint64_t item)
{
    CHECK(creel.deque_push_back(deque, &item) == CREEL_OK);
}

static uint64_t deque_get(void *deque)
{
    uint64_t item;
    CHECK(creel.deque_pop_front(deque, &item) == CREEL_OK);
    return item;
}

static creel_status lazy_load(UNUSED int64_t mark, void *value, UNUSED void *ctx)
{
    *(uint64_t *)value = LAZY_VALUE;
    return CREEL_OK;
}

static void *lazy_create(UNUSED size_t capacity, UNUSED int setting)
{
    creel_lazy *lazy;
    CHECK(creel.lazy_create(&lazy, creel.type_int64, lazy_load, NULL) == CREEL_OK);
    return lazy;
}

static uint64_t lazy_get(void *lazy)
{
    uint64_t value;
    CHECK(creel.lazy_get(lazy, 1, &value, NULL, CREEL_FOREVER) == CREEL_OK);
    return value;
}

const struct sequence_calls queue_calls = {.create = queue_create,
                                           .put = queue_put,
                                           .get = queue_get,
                                           .put_many = queue_put_many,
                                           .get_many = queue_get_many};
const struct sequence_calls priority_calls = {
    .create = queue_create, .put = queue_put_priority, .get = queue_get};
const struct sequence_calls list_calls = {.create = list_create, .put = list_put, .get = list_get};
const struct sequence_calls deque_calls = {.create = deque_create, .put = deque_put, .get = deque_get};
const struct sequence_calls lazy_calls = {.create = lazy_create, .get = lazy_get};
