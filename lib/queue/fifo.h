/* A FIFO's put and get under one side's mutex. Each side works up to a limit that it took from the other's
 * count, so in a busy queue the two share no cache line for hundreds of items at a time. What needs more than
 * that (growing, shrinking, discarding, weights, descriptors) is left to a call that holds the whole queue.
 */
#ifndef CREEL_LIB_QUEUE_FIFO_H
#define CREEL_LIB_QUEUE_FIFO_H

#include "queue/wake.h"

static CREEL_INLINE bool creel_fifo_has_plain_sides(const creel_queue *queue)
{
    return !queue->has_fd && !queue->weigh;
}

/* How many of `wanted` items the producer side can put by itself. If that is 0, `*seen` is the other side's
 * count. One slot is left for a favoured putter. */
static CREEL_INLINE size_t creel_fifo_room_locked(creel_queue *queue, size_t wanted, uint64_t *seen)
{
    CREEL_ASSERT_HELD(&queue->producer.mutex);
    creel_side *side = &queue->producer;
    if (CREEL_LIKELY(side->limit - side->count >= wanted))
        return wanted;
    *seen = creel_published_read(&queue->consumer.published);
    const size_t size = (size_t)(side->count - *seen);
    const size_t most = creel_min(queue->capacity - queue->is_reserving[CREEL_PUTTER], queue->ring.capacity);
    if (size >= most || queue->closed || !creel_fifo_has_plain_sides(queue))
        return 0;
    side->limit = *seen + most;
    return creel_min(wanted, most - size);
}

/* The same for the consumer side. One item is left for a favoured getter. */
static CREEL_INLINE size_t creel_fifo_items_locked(creel_queue *queue, size_t wanted, uint64_t *seen)
{
    CREEL_ASSERT_HELD(&queue->consumer.mutex);
    creel_side *side = &queue->consumer;
    if (CREEL_LIKELY(side->limit - side->count >= wanted + queue->ring.shrink_below))
        return wanted;
    *seen = creel_published_read(&queue->producer.published);
    const size_t size = (size_t)(*seen - side->count);
    const size_t reserved = queue->is_reserving[CREEL_GETTER];
    if (size <= reserved || !creel_fifo_has_plain_sides(queue) || (reserved && wanted > 1))
        return 0;
    const size_t count = creel_min(wanted, size);
    if (size - count < queue->ring.shrink_below)
        return 0;
    side->limit = *seen - reserved;
    return count;
}

static CREEL_INLINE void creel_fifo_put_and_unlock(creel_queue *queue, const void *items, size_t count)
{
    creel_side *side = &queue->producer;
    creel_ring_write(&queue->ring, (size_t)side->count + queue->skew, items, count);
    creel_side_advance_and_unlock(queue, side, &side->mutex, CREEL_GETTER, count);
}

static CREEL_INLINE void creel_fifo_get_and_unlock(creel_queue *queue, void *items, size_t count)
{
    creel_side *side = &queue->consumer;
    creel_ring_read(&queue->ring, (size_t)side->count + queue->skew, items, count);
    creel_side_advance_and_unlock(queue, side, &side->mutex, CREEL_PUTTER, count);
}

#endif
