/* Making a queue, and the calls that change or report its state. */
#include "base/sized.h"
#include "item/dispose.h"
#include "queue/hold.h"
#include "queue/readiness.h"

#include <errno.h>

static size_t capacity_bound(size_t capacity)
{
    return capacity > 0 ? capacity : SIZE_MAX;
}

static bool are_valid_queue_options(const creel_queue_options *options)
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
    creel_contest_init(&side->contest, CREEL_QUEUE_PATIENCE_NS);
    atomic_init(&side->published, 0);
}

static void side_destroy(creel_side *side)
{
    creel_mutex_destroy(&side->mutex);
    creel_contest_destroy(&side->contest);
    creel_detector_forget((const void *)&side->published);
}

creel_status creel_queue_create_sized(creel_queue **queue, const creel_type *type,
                                      const creel_queue_options *options, size_t options_size)
{
    creel_queue_options chosen;
    if (!queue || !creel_sized_read(&chosen, sizeof chosen, options, options_size) ||
        !are_valid_queue_options(&chosen))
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
    made->weigh = chosen.weigh;
    made->ctx = chosen.ctx;
    made->capacity = capacity_bound(chosen.capacity);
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
    if (creel_check_call(queue, true) != CREEL_OK)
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

creel_status creel_queue_close(creel_queue *queue)
{
    const creel_status status = creel_queue_enter(queue, true);
    if (status != CREEL_OK)
        return status;
    queue->closed = true;
    creel_queue_settle_and_unlock(queue);
    return CREEL_OK;
}

creel_status creel_queue_resize(creel_queue *queue, size_t capacity)
{
    const creel_status status = creel_queue_enter(queue, true);
    if (status != CREEL_OK)
        return status;
    if (queue->weigh && capacity_bound(capacity) < queue->capacity) {
        /* Some waiting items may now be too heavy ever to fit, so every putter looks again. */
        creel_wakeups wakeups = {0};
        creel_contest_offer(&queue->consumer.contest, CREEL_ENDLESS_WORK, &wakeups);
        creel_wakeups_send(&wakeups);
    }
    queue->capacity = capacity_bound(capacity);
    creel_queue_settle_and_unlock(queue);
    return CREEL_OK;
}

size_t creel_queue_size(creel_queue *queue)
{
    if (creel_queue_enter(queue, true) != CREEL_OK)
        return 0;
    const size_t size = creel_queue_size_held(queue);
    creel_queue_unlock(queue);
    return size;
}

creel_status creel_queue_get_stats_sized(creel_queue *queue, creel_queue_stats *stats, size_t stats_size)
{
    const creel_status status = creel_queue_enter(queue, stats);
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
    now.waiting_getters = queue->producer.contest.waiters.count;
    now.waiting_putters = queue->consumer.contest.waiters.count;
    now.closed = queue->closed;
    now.weight = queue->weigh ? queue->weight : now.size;
    creel_queue_unlock(queue);
    creel_sized_write(stats, stats_size, &now, sizeof now);
    return CREEL_OK;
}

creel_status creel_queue_fd(creel_queue *queue, creel_readiness readiness, int *fd)
{
    creel_status status =
        creel_queue_enter(queue, fd && (readiness == CREEL_CAN_GET || readiness == CREEL_CAN_PUT));
    if (status != CREEL_OK)
        return status;
    status = creel_queue_open_descriptor_held(queue, readiness, fd);
    const int error = errno;
    creel_queue_settle_and_unlock(queue);
    errno = error;
    return status;
}
