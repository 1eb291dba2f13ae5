#include "support/holder.h"

creel_status holder_create(test_holder *holder, int kind, const creel_type *type)
{
    *holder = (test_holder){0};
    if (kind == HOLDER_LIST)
        return creel_list_create(&holder->list, type);
    if (kind == HOLDER_DEQUE)
        return creel_deque_create(&holder->deque, type, 0);
    return creel_queue_create(&holder->queue, type, &(creel_queue_options){.order = (creel_order)kind});
}

void holder_destroy(const test_holder *holder)
{
    creel_queue_destroy(holder->queue);
    creel_list_destroy(holder->list);
    creel_deque_destroy(holder->deque);
}

creel_status holder_put(const test_holder *holder, const void *item)
{
    if (holder->queue)
        return creel_queue_put(holder->queue, item, CREEL_FOREVER);
    return holder->list ? creel_list_append(holder->list, item) : creel_deque_push_back(holder->deque, item);
}

creel_status holder_take(const test_holder *holder, void *item)
{
    if (holder->queue)
        return creel_queue_get(holder->queue, item, CREEL_NOWAIT);
    return holder->list ? creel_list_pop(holder->list, -1, item) : creel_deque_pop_front(holder->deque, item);
}

creel_status holder_read(const test_holder *holder, void *item)
{
    if (holder->queue)
        return creel_queue_peek(holder->queue, item);
    return holder->list ? creel_list_get(holder->list, -1, item) : creel_deque_get(holder->deque, 0, item);
}

creel_status holder_clear(const test_holder *holder)
{
    if (holder->queue)
        return creel_queue_clear(holder->queue);
    return holder->list ? creel_list_clear(holder->list) : creel_deque_clear(holder->deque);
}

size_t holder_size(const test_holder *holder)
{
    return creel_queue_size(holder->queue) + creel_list_size(holder->list) + creel_deque_size(holder->deque);
}
