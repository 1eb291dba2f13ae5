/* The items of a queue, in its ring or its heap. The caller holds the whole queue, and keeps the counts. */
#ifndef CREEL_LIB_QUEUE_STORAGE_H
#define CREEL_LIB_QUEUE_STORAGE_H

#include "queue/internal.h"

static inline bool creel_queue_has_heap(const creel_queue *queue)
{
    return queue->order >= CREEL_PRIORITY;
}

/* For a delayed queue that is not empty. */
static inline int64_t creel_queue_first_due(const creel_queue *queue)
{
    return creel_heap_at(&queue->heap, 0)->rank;
}

static inline bool creel_queue_has_due_item(const creel_queue *queue, int64_t now)
{
    return queue->heap.count > 0 && creel_queue_first_due(queue) <= now;
}

/* The highest rank that may come out. In a priority queue that is any. */
static inline int64_t creel_queue_due_rank(const creel_queue *queue)
{
    return queue->order == CREEL_DELAYED ? creel_now() : INT64_MAX;
}

/* The item that a get would take, or NULL. */
static inline const void *creel_queue_next_held(const creel_queue *queue)
{
    if (creel_queue_has_heap(queue))
        return creel_queue_has_due_item(queue, creel_queue_due_rank(queue))
                   ? creel_heap_at(&queue->heap, 0)->item
                   : NULL;
    if (queue->ring.count == 0)
        return NULL;
    return creel_ring_at(&queue->ring, queue->order == CREEL_FIFO ? 0 : queue->ring.count - 1);
}

static inline size_t creel_queue_weigh_held(const creel_queue *queue, const void *item)
{
    if (!queue->weigh)
        return 1;
    const void *outer = creel_guard_enter(queue);
    const size_t weight = queue->weigh(item, queue->ctx);
    creel_guard_leave(outer);
    return weight > 0 ? weight : 1;
}

/* Stores all of the items, or none if there is no memory. */
static CREEL_INLINE bool creel_queue_store_held(creel_queue *queue, const unsigned char *items, size_t count,
                                                int64_t rank)
{
    if (!creel_queue_has_heap(queue)) {
        if (!creel_ring_reserve(&queue->ring, count))
            return false;
        creel_ring_append(&queue->ring, items, count);
        return true;
    }
    if (!creel_heap_reserve(&queue->heap, count))
        return false;
    const void *outer = creel_guard_enter(queue);
    for (size_t i = 0; i < count; i++)
        creel_heap_push(&queue->heap, rank, items + i * queue->type.size);
    creel_guard_leave(outer);
    return true;
}

static CREEL_INLINE size_t creel_queue_take_from_heap(creel_queue *queue, unsigned char *items, size_t max)
{
    const int64_t now = creel_queue_due_rank(queue);
    const void *outer = creel_guard_enter(queue);
    size_t count = 0;
    for (; count < max && creel_queue_has_due_item(queue, now); count++)
        creel_heap_remove(&queue->heap, 0, items + count * queue->type.size);
    creel_guard_leave(outer);
    return count;
}

static CREEL_INLINE size_t creel_queue_take_from_ring(creel_queue *queue, unsigned char *items, size_t max)
{
    creel_ring *ring = &queue->ring;
    const size_t count = creel_min(max, ring->count);
    if (queue->order == CREEL_LIFO) {
        for (size_t i = 0; i < count; i++)
            creel_ring_read(ring, ring->head + ring->count - 1 - i, items + i * ring->item_size, 1);
    } else if (count > 0) {
        creel_ring_read(ring, ring->head, items, count);
        ring->head += count;
    }
    ring->count -= count;
    if (count > 0)
        creel_ring_trim(ring);
    return count;
}

/* Moves out up to `max` items, and returns how many. */
static CREEL_INLINE size_t creel_queue_take_held(creel_queue *queue, void *items, size_t max)
{
    return creel_queue_has_heap(queue) ? creel_queue_take_from_heap(queue, items, max)
                                       : creel_queue_take_from_ring(queue, items, max);
}

#endif
