/* creel's queues, list, deque and lazy value, through the public interface. */
#include "contender.h"

static void *queue_create(size_t capacity, int order)
{
    creel_queue_options options = {.order = (creel_order)order, .capacity = capacity};
    creel_queue *queue;
    CHECK(creel_queue_create(&queue, &creel_type_int64, &options) == CREEL_OK);
    return queue;
}

static void *queue_create_with_descriptor(size_t capacity, int order)
{
    creel_queue *queue = queue_create(capacity, order);
    int fd;
    CHECK(creel_queue_fd(queue, CREEL_CAN_GET, &fd) == CREEL_OK);
    return queue;
}

static void queue_put(void *queue, uint64_t item)
{
    CHECK(creel_queue_put(queue, &item, CREEL_FOREVER) == CREEL_OK);
}

static void queue_put_priority(void *queue, uint64_t item)
{
    CHECK(creel_queue_put_priority(queue, &item, (int64_t)item, CREEL_FOREVER) == CREEL_OK);
}

static uint64_t queue_get(void *queue)
{
    uint64_t item;
    CHECK(creel_queue_get(queue, &item, CREEL_FOREVER) == CREEL_OK);
    return item;
}

static uint64_t queue_get_task(void *queue)
{
    uint64_t item = queue_get(queue);
    CHECK(creel_queue_task_done(queue, 1) == CREEL_OK);
    return item;
}

static void queue_put_many(void *queue, const uint64_t *items, size_t count)
{
    CHECK(creel_queue_put_many(queue, items, count, NULL, CREEL_FOREVER) == CREEL_OK);
}

static size_t queue_get_many(void *queue, uint64_t *items, size_t max)
{
    size_t done;
    CHECK(creel_queue_get_many(queue, items, max, &done, CREEL_FOREVER) == CREEL_OK);
    return done;
}

static void queue_join(void *queue)
{
    CHECK(creel_queue_join(queue, CREEL_FOREVER) == CREEL_OK);
}

static void *list_create(UNUSED size_t capacity, UNUSED int setting)
{
    creel_list *list;
    CHECK(creel_list_create(&list, &creel_type_int64) == CREEL_OK);
    return list;
}

static void list_put(void *list, uint64_t item)
{
    CHECK(creel_list_append(list, &item) == CREEL_OK);
}

static uint64_t list_get(void *list)
{
    uint64_t item;
    CHECK(creel_list_pop(list, -1, &item) == CREEL_OK);
    return item;
}

static void *deque_create(UNUSED size_t capacity, UNUSED int setting)
{
    creel_deque *deque;
    CHECK(creel_deque_create(&deque, &creel_type_int64, 0) == CREEL_OK);
    return deque;
}

static void deque_put(void *deque, uint64_t item)
{
    CHECK(creel_deque_push_back(deque, &item) == CREEL_OK);
}

static uint64_t deque_get(void *deque)
{
    uint64_t item;
    CHECK(creel_deque_pop_front(deque, &item) == CREEL_OK);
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
    CHECK(creel_lazy_create(&lazy, &creel_type_int64, lazy_load, NULL) == CREEL_OK);
    return lazy;
}

static uint64_t lazy_get(void *lazy)
{
    uint64_t value;
    CHECK(creel_lazy_get(lazy, 1, &value, NULL, CREEL_FOREVER) == CREEL_OK);
    return value;
}

static const struct sequence_calls queue_calls = {.create = queue_create,
                                                  .put = queue_put,
                                                  .get = queue_get,
                                                  .put_many = queue_put_many,
                                                  .get_many = queue_get_many};
static const struct sequence_calls descriptor_calls = {
    .create = queue_create_with_descriptor, .put = queue_put, .get = queue_get};
static const struct sequence_calls task_calls = {
    .create = queue_create, .put = queue_put, .get = queue_get_task, .join = queue_join};
static const struct sequence_calls priority_calls = {
    .create = queue_create, .put = queue_put_priority, .get = queue_get};
static const struct sequence_calls list_calls = {.create = list_create, .put = list_put, .get = list_get};
static const struct sequence_calls deque_calls = {.create = deque_create, .put = deque_put, .get = deque_get};
static const struct sequence_calls lazy_calls = {.create = lazy_create, .get = lazy_get};

const struct contender creel_sequences[] = {
    {"creel", FIFO, CREEL_FIFO, .sequence = &queue_calls},
    {"creel-descriptor", FIFO, CREEL_FIFO, .sequence = &descriptor_calls},
    {"creel", TASKS, CREEL_FIFO, .sequence = &task_calls},
    {"creel", LIFO, CREEL_LIFO, .sequence = &queue_calls},
    {"creel", PRIORITY, CREEL_PRIORITY, .sequence = &priority_calls},
    {"creel", LIST, .sequence = &list_calls},
    {"creel", DEQUE, .sequence = &deque_calls},
    {"creel", LAZY, .sequence = &lazy_calls},
    {0},
};
