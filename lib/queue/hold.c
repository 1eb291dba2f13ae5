/* Holding the whole queue, and the puts and gets that do so. */
#include "base/clock.h"
#include "queue/internal.h"

static CREEL_INLINE void hold(creel_queue *queue)
{
    creel_mutex_lock(&queue->producer.mutex);
    if (queue->order != CREEL_FIFO)
        return;
    creel_mutex_lock(&queue->consumer.mutex);
    queue->ring.head = (size_t)queue->consumer.count + queue->skew;
    queue->ring.count = creel_queue_size_held(queue);
}

static CREEL_INLINE void release(creel_queue *queue)
{
    if (queue->order == CREEL_FIFO)
        creel_mutex_unlock(&queue->consumer.mutex);
    creel_mutex_unlock(&queue->producer.mutex);
}

static CREEL_NOINLINE void update_descriptors(creel_queue *queue)
{
    const size_t size = creel_queue_size_held(queue);
    if (queue->order != CREEL_DELAYED)
        creel_readyfd_update(&queue->can_get, size > 0 || queue->closed);
    else if (size > 0)
        creel_readyfd_update_timer(&queue->can_get, creel_heap_at(&queue->heap, 0)->rank);
    else
        creel_readyfd_update_timer(&queue->can_get, queue->closed ? CREEL_PAST : CREEL_NEVER);
    creel_readyfd_update(&queue->can_put, size < queue->capacity || queue->drop_oldest || queue->closed);
}

void creel_queue_settle(creel_queue *queue)
{
    creel_ring_trim(&queue->ring);
    if (queue->order == CREEL_FIFO) {
        queue->skew = queue->ring.head - (size_t)queue->consumer.count;
        queue->producer.limit = queue->producer.count;
        queue->consumer.limit = queue->consumer.count;
    }
    creel_index_publish(&queue->producer.published, queue->producer.count);
    creel_index_publish(&queue->consumer.published, queue->consumer.count);
    if (CREEL_UNLIKELY(queue->has_fd))
        update_descriptors(queue);

    creel_wakeups wakeups = {0};
    if (creel_side_needs_waking(&queue->producer))
        creel_queue_claim_locked(queue, CREEL_GETTER, &wakeups);
    if (creel_side_needs_waking(&queue->consumer))
        creel_queue_claim_locked(queue, CREEL_PUTTER, &wakeups);
    if (CREEL_UNLIKELY(queue->joiners.count > 0) && creel_queue_unfinished_locked(queue) == 0)
        creel_waitq_claim_all(&queue->joiners, &wakeups);
    release(queue);
    if (wakeups.first)
        creel_wakeups_send(&wakeups);
}

void creel_queue_hold(creel_queue *queue)
{
    hold(queue);
}

void creel_queue_release(creel_queue *queue)
{
    release(queue);
}

/* Descriptors, a FIFO's limits and a delayed queue's timekeeper need all of settling. */
static CREEL_INLINE void advance_and_release(creel_queue *queue, creel_side *side, creel_role waiting,
                                             size_t moved)
{
    if (CREEL_LIKELY(!queue->has_fd && (queue->order == CREEL_LIFO || queue->order == CREEL_PRIORITY))) {
        creel_side_advance_and_unlock(queue, side, &queue->producer.mutex, waiting, moved);
    } else {
        side->count += moved;
        creel_queue_settle(queue);
    }
}

static CREEL_INLINE bool store(creel_queue *queue, const unsigned char *items, size_t count, int64_t rank)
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

static CREEL_NOINLINE void displace_oldest_and_settle(creel_queue *queue, const void *item)
{
    creel_item_buffer oldest;
    creel_ring_remove(&queue->ring, 0, &oldest);
    creel_ring_append(&queue->ring, item, 1);
    queue->producer.count++;
    queue->consumer.count++;
    queue->discarded++;
    creel_queue_settle(queue);
    creel_item_drop(&queue->type, &oldest);
}

creel_status creel_queue_put_whole(creel_queue *queue, const void *items, int64_t rank,
                                   creel_transfer *transfer)
{
    hold(queue);
    const size_t size = creel_queue_size_held(queue);
    creel_status status;
    if (CREEL_UNLIKELY(queue->closed)) {
        status = CREEL_CLOSED;
    } else if (CREEL_LIKELY(size < queue->capacity)) {
        const size_t count = creel_min(transfer->count, queue->capacity - size);
        if (store(queue, items, count, rank)) {
            transfer->moved = count;
            advance_and_release(queue, &queue->producer, CREEL_GETTER, count);
            return CREEL_OK;
        }
        status = CREEL_NO_MEMORY;
    } else if (queue->drop_oldest) {
        transfer->moved = 1;
        displace_oldest_and_settle(queue, items);
        return CREEL_OK;
    } else {
        status = CREEL_FULL;
        creel_transfer_note(transfer, queue, queue->consumer.count);
    }
    release(queue);
    return status;
}

static bool has_due_item(const creel_queue *queue, int64_t now)
{
    return queue->heap.count > 0 && creel_heap_at(&queue->heap, 0)->rank <= now;
}

/* Every priority is due. */
static int64_t due_rank(const creel_queue *queue)
{
    return queue->order == CREEL_DELAYED ? creel_now() : INT64_MAX;
}

const void *creel_queue_next_held(const creel_queue *queue)
{
    if (creel_queue_has_heap(queue))
        return has_due_item(queue, due_rank(queue)) ? creel_heap_at(&queue->heap, 0)->item : NULL;
    if (queue->ring.count == 0)
        return NULL;
    return creel_ring_at(&queue->ring, queue->order == CREEL_FIFO ? 0 : queue->ring.count - 1);
}

static CREEL_INLINE size_t take_from_heap(creel_queue *queue, unsigned char *items, size_t max)
{
    const int64_t now = due_rank(queue);
    const void *outer = creel_guard_enter(queue);
    size_t count = 0;
    for (; count < max && has_due_item(queue, now); count++)
        creel_heap_remove(&queue->heap, 0, items + count * queue->type.size);
    creel_guard_leave(outer);
    return count;
}

static CREEL_INLINE size_t take_from_ring(creel_queue *queue, unsigned char *items, size_t max)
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

creel_status creel_queue_get_whole(creel_queue *queue, void *items, creel_transfer *transfer)
{
    hold(queue);
    transfer->moved = creel_queue_has_heap(queue) ? take_from_heap(queue, items, transfer->count)
                                                  : take_from_ring(queue, items, transfer->count);
    if (CREEL_LIKELY(transfer->moved > 0)) {
        advance_and_release(queue, &queue->consumer, CREEL_PUTTER, transfer->moved);
        return CREEL_OK;
    }
    const creel_status status = creel_queue_lack_held(queue);
    creel_transfer_note(transfer, queue, queue->producer.count);
    release(queue);
    return status;
}
