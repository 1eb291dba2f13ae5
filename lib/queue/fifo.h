/* A FIFO's put and get under one side's mutex. Each side works up to a limit that it took from the other's
 * count, so in a busy queue the two share no cache line for hundreds of items at a time. What needs more than
 * that (growing, shrinking, discarding, descriptors) falls back on holding the whole queue. */
#ifndef CREEL_LIB_QUEUE_FIFO_H
#define CREEL_LIB_QUEUE_FIFO_H

#include "queue/internal.h"

static CREEL_INLINE creel_status creel_fifo_put(creel_queue *queue, const void *items,
                                                creel_transfer *transfer)
{
    creel_side *side = &queue->producer;
    size_t count = transfer->count;
    creel_mutex_lock(&side->mutex);
    if (CREEL_UNLIKELY(side->limit - side->count < count)) {
        creel_transfer_note(transfer, queue, creel_index_read(&queue->consumer.published));
        const size_t size = (size_t)(side->count - transfer->seen);
        const size_t most = creel_min(queue->capacity, queue->ring.capacity);
        const bool is_ordinary = !queue->closed && !queue->has_fd;
        if (!is_ordinary || size >= most) {
            const bool is_full = is_ordinary && size >= queue->capacity && !queue->drop_oldest;
            creel_mutex_unlock(&side->mutex);
            return is_full ? CREEL_FULL : creel_queue_put_whole(queue, items, 0, transfer);
        }
        side->limit = transfer->seen + most;
        count = creel_min(count, most - size);
    }
    creel_ring_write(&queue->ring, (size_t)side->count + queue->skew, items, count);
    transfer->moved = count;
    creel_side_advance_and_unlock(queue, side, &side->mutex, CREEL_GETTER, count);
    return CREEL_OK;
}

static CREEL_INLINE creel_status creel_fifo_get(creel_queue *queue, void *items, creel_transfer *transfer)
{
    creel_side *side = &queue->consumer;
    size_t count = transfer->count;
    creel_mutex_lock(&side->mutex);
    if (CREEL_UNLIKELY(side->limit - side->count < count + queue->ring.shrink_below)) {
        creel_transfer_note(transfer, queue, creel_index_read(&queue->producer.published));
        const size_t size = (size_t)(transfer->seen - side->count);
        count = creel_min(count, size);
        if (size == 0) {
            const creel_status status = queue->closed ? CREEL_CLOSED : CREEL_EMPTY;
            creel_mutex_unlock(&side->mutex);
            return status;
        }
        if (queue->has_fd || size - count < queue->ring.shrink_below) {
            creel_mutex_unlock(&side->mutex);
            return creel_queue_get_whole(queue, items, transfer);
        }
        side->limit = transfer->seen;
    }
    creel_ring_read(&queue->ring, (size_t)side->count + queue->skew, items, count);
    transfer->moved = count;
    creel_side_advance_and_unlock(queue, side, &side->mutex, CREEL_PUTTER, count);
    return CREEL_OK;
}

#endif
