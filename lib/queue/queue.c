/* Making a queue, and the calls that act on all of it. */
#include "queue/internal.h"

#include "base/sized.h"
#include "item/dispose.h"

static size_t bound(size_t capacity)
{
    return capacity > 0 ? capacity : SIZE_MAX;
}

static bool are_valid(const creel_queue_options *options)
{
    switch (options->order) {
    case CREEL_FIFO:
    case CREEL_LIFO:
        return !options->compare;
    case CREEL_PRIORITY:
    case CREEL_DELAYED:
        return !options->drop_oldest;
    }
    return false;
}

static void side_init(creel_side *side)
{
    creel_mutex_init(&side->mutex);
    creel_waitq_init(&side->waiters);
    atomic_init(&side->published, 0);
}

static void side_destroy(creel_side *side)
{
    creel_mutex_destroy(&side->mutex);
    creel_waitq_destroy(&side->waiters);
    creel_detector_forget((const void *)&side->published);
}

creel_status creel_queue_create_sized(creel_queue **queue, const creel_type *type,
                                      const creel_queue_options *options, size_t options_size)
{
    creel_queue_options chosen;
    if (!queue || !creel_sized_read(&chosen, sizeof chosen, options, options_size) || !are_valid(&chosen))
        return CREEL_INVALID;
    const creel_status status = creel_check_type(type, 1);
    if (status != CREEL_OK)
        return status;
    creel_queue *made = creel_alloc_aligned(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    made->type = *type;
    made->order = chosen.order;
    made->drop_oldest = chosen.drop_oldest;
    made->capacity = bound(chosen.capacity);
    made->ring = creel_ring_empty(type->size);
    made->heap = (creel_heap){.item_size = type->size, .compare = chosen.compare, .ctx = chosen.ctx};
    side_init(&made->producer);
    side_init(&made->consumer);
    creel_waitq_init(&made->joiners);
    *queue = made;
    return CREEL_OK;
}

/* A `drop` may call the queue, so it stays whole until nothing is left. */
void creel_queue_destroy(creel_queue *queue)
{
    if (!queue)
        return;
    do
        creel_queue_clear(queue);
    while (creel_queue_size(queue) > 0);
    side_destroy(&queue->producer);
    side_destroy(&queue->consumer);
    creel_waitq_destroy(&queue->joiners);
    creel_readyfd_close(&queue->can_get);
    creel_readyfd_close(&queue->can_put);
    creel_ring_dispose(&queue->ring, &queue->type);
    creel_heap_dispose(&queue->heap, &queue->type);
    creel_free(queue);
}

/* Checks the call, and holds the whole queue if it returns CREEL_OK. */
static creel_status enter(creel_queue *queue, bool valid)
{
    const creel_status status = creel_check_call(queue, valid);
    if (status == CREEL_OK)
        creel_queue_hold(queue);
    return status;
}

static void discard_and_settle(creel_queue *queue, size_t count)
{
    queue->consumer.count += count;
    queue->discarded += count;
    creel_queue_settle(queue);
}

creel_status creel_queue_peek(creel_queue *queue, void *item)
{
    creel_status status = enter(queue, item && queue && creel_type_is_readable(&queue->type));
    if (status != CREEL_OK)
        return status;
    const void *next = creel_queue_next_held(queue);
    status = next ? creel_item_read(&queue->type, queue, item, next) : creel_queue_lack_held(queue);
    creel_queue_release(queue);
    return status;
}

creel_status creel_queue_close(creel_queue *queue)
{
    const creel_status status = enter(queue, true);
    if (status != CREEL_OK)
        return status;
    queue->closed = true;
    creel_queue_settle(queue);
    return CREEL_OK;
}

creel_status creel_queue_clear(creel_queue *queue)
{
    const creel_status status = enter(queue, true);
    if (status != CREEL_OK)
        return status;
    creel_ring ring = queue->ring;
    creel_heap heap = creel_heap_take(&queue->heap);
    queue->ring = creel_ring_empty(queue->type.size);
    discard_and_settle(queue, creel_queue_size_held(queue));
    creel_ring_dispose(&ring, &queue->type);
    creel_heap_dispose(&heap, &queue->type);
    return CREEL_OK;
}

creel_status creel_queue_remove_if(creel_queue *queue, creel_predicate_fn match, void *ctx, size_t *removed)
{
    const creel_status status = enter(queue, match);
    if (status != CREEL_OK)
        return status;
    creel_discards discards;
    if (!creel_discards_reserve(&discards, &queue->type, creel_queue_size_held(queue))) {
        creel_queue_release(queue);
        return CREEL_NO_MEMORY;
    }
    const void *outer = creel_guard_enter(queue);
    discards.count = creel_queue_has_heap(queue)
                         ? creel_heap_filter(&queue->heap, match, ctx, discards.items)
                         : creel_ring_filter(&queue->ring, match, ctx, discards.items);
    creel_guard_leave(outer);
    discard_and_settle(queue, discards.count);
    creel_discards_drop(&discards, &queue->type, removed);
    return CREEL_OK;
}

creel_status creel_queue_resize(creel_queue *queue, size_t capacity)
{
    const creel_status status = enter(queue, true);
    if (status != CREEL_OK)
        return status;
    queue->capacity = bound(capacity);
    creel_queue_settle(queue);
    return CREEL_OK;
}

size_t creel_queue_size(creel_queue *queue)
{
    if (enter(queue, true) != CREEL_OK)
        return 0;
    const size_t size = creel_queue_size_held(queue);
    creel_queue_release(queue);
    return size;
}

creel_status creel_queue_get_stats_sized(creel_queue *queue, creel_queue_stats *stats, size_t stats_size)
{
    const creel_status status = enter(queue, stats);
    if (status != CREEL_OK)
        return status;
    creel_queue_stats now;
    memset(&now, 0, sizeof now); /* the padding too, where a later version may put a field */
    now.put = queue->producer.count;
    now.taken = queue->consumer.count - queue->discarded;
    now.discarded = queue->discarded;
    now.unfinished = creel_queue_unfinished_locked(queue);
    now.size = creel_queue_size_held(queue);
    now.capacity = queue->capacity < SIZE_MAX ? queue->capacity : 0;
    now.waiting_getters = queue->producer.waiters.count;
    now.waiting_putters = queue->consumer.waiters.count;
    now.closed = queue->closed;
    creel_queue_release(queue);
    creel_sized_write(stats, stats_size, &now, sizeof now);
    return CREEL_OK;
}

creel_status creel_queue_fd(creel_queue *queue, creel_readiness readiness, int *fd)
{
    creel_status status = enter(queue, fd && (readiness == CREEL_CAN_GET || readiness == CREEL_CAN_PUT));
    if (status != CREEL_OK)
        return status;
    if (readiness == CREEL_CAN_PUT)
        status = creel_readyfd_open(&queue->can_put, fd);
    else if (queue->order == CREEL_DELAYED)
        status = creel_readyfd_open_timer(&queue->can_get, fd);
    else
        status = creel_readyfd_open(&queue->can_get, fd);
    if (status != CREEL_OK) {
        creel_queue_release(queue);
        return status;
    }
    queue->has_fd = true;
    creel_queue_settle(queue);
    return CREEL_OK;
}
