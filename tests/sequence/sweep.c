#include "proof/sweep.h"

/* New items are heavy, so that one displaces more than can be set aside on the stack. */
static size_t weigh_by_age(const void *item, void *ctx)
{
    (void)ctx;
    return **(int *const *)item >= NEW ? 90 : 1;
}

static const creel_queue_options queue_options[] = {
    {.order = CREEL_FIFO, .capacity = 100, .drop_oldest = true, .weigh = weigh_by_age},
    {.order = CREEL_FIFO},
    {.order = CREEL_LIFO},
    {.order = CREEL_PRIORITY},
    {.order = CREEL_DELAYED},
    {.order = CREEL_FIFO, .capacity = 8, .drop_oldest = true},
    {.order = CREEL_LIFO, .capacity = 8, .drop_oldest = true},
};

static creel_status queue_create(subject *test)
{
    creel_queue *object = NULL;
    const creel_status status = creel_queue_create(&object, &fallible_type, &queue_options[test->variant]);
    test->object = object;
    return status;
}

static void queue_add(subject *test, int number)
{
    REQUIRE_OK(creel_queue_put(test->object, &(int *){test_owned_new(number)}, CREEL_NOWAIT));
}

static void queue_describe(subject *test)
{
    creel_queue_stats stats;
    int *item;
    REQUIRE_OK(creel_queue_get_stats(test->object, &stats));
    note(test, (int64_t)stats.put);
    note(test, (int64_t)stats.unfinished);
    note(test, (int64_t)(stats.waiting_getters + stats.waiting_putters));
    while (creel_queue_get(test->object, &item, CREEL_NOWAIT) == CREEL_OK)
        note(test, test_owned_take(item));
}

static void queue_destroy(subject *test)
{
    creel_queue_destroy(test->object);
}

static void queue_put_first(subject *test, size_t done)
{
    for (size_t i = 0; i < done; i++)
        queue_add(test, NEW + (int)i);
}

static creel_status queue_put(subject *test)
{
    return creel_queue_put(test->object, offer(test, 1), CREEL_NOWAIT);
}

static creel_status queue_put_priority(subject *test)
{
    return creel_queue_put_priority(test->object, offer(test, 1), -1, CREEL_NOWAIT);
}

static creel_status queue_put_delayed(subject *test)
{
    return creel_queue_put_delayed(test->object, offer(test, 1), creel_until(1), CREEL_NOWAIT);
}

static creel_status queue_put_tagged(subject *test)
{
    creel_tag tag = {{0}};
    const creel_status status = creel_queue_put_tagged(test->object, offer(test, 1), 1, &tag, CREEL_NOWAIT);
    REQUIRE_EQ(creel_queue_move(test->object, tag, -1) == CREEL_OK, status == CREEL_OK);
    return status;
}

static creel_status queue_put_many(subject *test)
{
    return creel_queue_put_many(test->object, offer(test, BATCH), BATCH, &test->done, CREEL_NOWAIT);
}

static creel_status queue_peek(subject *test)
{
    return creel_queue_peek(test->object, test->received);
}

static creel_status queue_get_all(subject *test)
{
    while (creel_queue_size(test->object) > 0)
        REQUIRE_OK(creel_queue_get(test->object, NULL, CREEL_NOWAIT));
    return creel_queue_task_done(test->object, 1);
}

static creel_status queue_get_many(subject *test)
{
    return creel_queue_get_many(test->object, test->received, 2, &test->done, CREEL_NOWAIT);
}

static creel_status queue_get_any(subject *test)
{
    creel_queue *queues[BATCH * 10];
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        queues[i] = test->object;
    return creel_queue_get_any(queues, COUNT_OF(queues), test->received, NULL, creel_ms(1));
}

static creel_status queue_remove_if(subject *test)
{
    return creel_queue_remove_if(test->object, is_even, NULL, NULL);
}

static creel_status queue_snapshot(subject *test)
{
    return creel_queue_snapshot(test->object, &test->snapshot);
}

static creel_status queue_resize(subject *test)
{
    return creel_queue_resize(test->object, test->count / 2);
}

static creel_status queue_fd(subject *test)
{
    return creel_queue_fd(test->object, CREEL_CAN_PUT, &(int){0});
}

static creel_status queue_close_and_clear(subject *test)
{
    REQUIRE_OK(creel_queue_close(test->object));
    return creel_queue_clear(test->object);
}

static const family queue = {COUNT_OF(queue_options), queue_create,  queue_add,
                             queue_describe,          queue_destroy, OWNED_IN_ORDER};
static const call queue_calls[] = {
    CALL(queue_put, CAN_FAIL),
    CALL(queue_put_priority, CAN_FAIL),
    CALL(queue_put_delayed, CAN_FAIL),
    CALL(queue_put_tagged, CAN_FAIL),
    CALL(queue_put_many, CAN_FAIL, .leftover = queue_put_first),
    CALL(queue_peek, CAN_FAIL),
    CALL(queue_get_all, NEVER_FAILS),
    CALL(queue_get_many, NEVER_FAILS),
    CALL(queue_get_any, CAN_FAIL),
    CALL(queue_remove_if, CAN_FAIL),
    CALL(queue_resize, NEVER_FAILS),
    CALL(queue_snapshot, CAN_FAIL),
    CALL(queue_fd, NEVER_FAILS),
    CALL(queue_close_and_clear, NEVER_FAILS),
};
SWEEP(queue, queue_calls)

static creel_status list_create(subject *test)
{
    creel_list *object = NULL;
    const creel_status status = creel_list_create(&object, &fallible_type);
    test->object = object;
    return status;
}

static void list_add(subject *test, int number)
{
    REQUIRE_OK(creel_list_insert(test->object, number / 2, &(int *){test_owned_new(number)}));
}

static void list_describe(subject *test)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_list_snapshot(test->object, &snapshot));
    note_snapshot(test, snapshot);
    REQUIRE(!creel_lock_is_locked(creel_list_get_lock(test->object)));
}

static void list_destroy(subject *test)
{
    creel_list_destroy(test->object);
}

static creel_status list_append(subject *test)
{
    return creel_list_append(test->object, offer(test, 1));
}

static creel_status list_append_unique(subject *test)
{
    return creel_list_append_unique(test->object, offer(test, 1));
}

static creel_status list_extend(subject *test)
{
    return creel_list_extend(test->object, offer(test, BATCH), BATCH);
}

static creel_status list_insert(subject *test)
{
    return creel_list_insert(test->object, 1, offer(test, 1));
}

static creel_status list_get(subject *test)
{
    return creel_list_get(test->object, -1, test->received);
}

static creel_status list_set(subject *test)
{
    return creel_list_set(test->object, -1, offer(test, 1));
}

static creel_status list_pop_all(subject *test)
{
    for (size_t i = 0; i < test->count; i++)
        REQUIRE_OK(creel_list_pop(test->object, -1, NULL));
    return CREEL_OK;
}

static creel_status list_remove(subject *test)
{
    return creel_list_remove(test->object, &(int *){&(int){0}});
}

static creel_status list_remove_if(subject *test)
{
    return creel_list_remove_if(test->object, is_even, NULL, NULL);
}

static creel_status list_sort(subject *test)
{
    return creel_list_sort(test->object);
}

static creel_status list_reverse(subject *test)
{
    return creel_list_reverse(test->object);
}

static creel_status list_clear(subject *test)
{
    return creel_list_clear(test->object);
}

static creel_status list_snapshot(subject *test)
{
    return creel_list_snapshot(test->object, &test->snapshot);
}

static const family list = {1, list_create, list_add, list_describe, list_destroy, OWNED_IN_ORDER};
static const call list_calls[] = {
    CALL(list_append, CAN_FAIL),     CALL(list_append_unique, CAN_FAIL), CALL(list_extend, CAN_FAIL),
    CALL(list_insert, CAN_FAIL),     CALL(list_get, CAN_FAIL),           CALL(list_set, NEVER_FAILS),
    CALL(list_pop_all, NEVER_FAILS), CALL(list_remove, NEVER_FAILS),     CALL(list_remove_if, CAN_FAIL),
    CALL(list_sort, CAN_FAIL),       CALL(list_reverse, NEVER_FAILS),    CALL(list_clear, NEVER_FAILS),
    CALL(list_snapshot, CAN_FAIL),
};
SWEEP(list, list_calls)

static creel_status deque_create(subject *test)
{
    creel_deque *object = NULL;
    const creel_status status = creel_deque_create(&object, &fallible_type, test->variant * 8);
    test->object = object;
    return status;
}

static void deque_add(subject *test, int number)
{
    REQUIRE_OK(creel_deque_push_front(test->object, &(int *){test_owned_new(number)}));
}

static void deque_describe(subject *test)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_deque_snapshot(test->object, &snapshot));
    note_snapshot(test, snapshot);
    REQUIRE(!creel_lock_is_locked(creel_deque_get_lock(test->object)));
}

static void deque_destroy(subject *test)
{
    creel_deque_destroy(test->object);
}

static creel_status deque_push_back(subject *test)
{
    return creel_deque_push_back(test->object, offer(test, 1));
}

static creel_status deque_push_front(subject *test)
{
    return creel_deque_push_front(test->object, offer(test, 1));
}

static creel_status deque_pop_back(subject *test)
{
    return creel_deque_pop_back(test->object, test->received);
}

static creel_status deque_pop_all(subject *test)
{
    while (creel_deque_size(test->object) > 0)
        REQUIRE_OK(creel_deque_pop_front(test->object, NULL));
    return CREEL_OK;
}

static creel_status deque_get(subject *test)
{
    return creel_deque_get(test->object, 0, test->received);
}

static creel_status deque_rotate(subject *test)
{
    return creel_deque_rotate(test->object, 3);
}

static creel_status deque_clear(subject *test)
{
    return creel_deque_clear(test->object);
}

static creel_status deque_snapshot(subject *test)
{
    return creel_deque_snapshot(test->object, &test->snapshot);
}

static const family deque = {2, deque_create, deque_add, deque_describe, deque_destroy, OWNED_IN_ORDER};
static const call deque_calls[] = {
    CALL(deque_push_back, CAN_FAIL),  CALL(deque_push_front, CAN_FAIL), CALL(deque_pop_back, NEVER_FAILS),
    CALL(deque_pop_all, NEVER_FAILS), CALL(deque_get, CAN_FAIL),        CALL(deque_rotate, NEVER_FAILS),
    CALL(deque_clear, NEVER_FAILS),   CALL(deque_snapshot, CAN_FAIL),
};
SWEEP(deque, deque_calls)
