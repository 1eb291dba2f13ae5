#include "queue/attempt.h"

#include "item/discards.h"
#include "queue/fifo.h"
#include "queue/hold.h"
#include "queue/storage.h"

/* How much of `work` the transfer may take, after what is reserved for a favoured waiter. */
static CREEL_INLINE size_t share_of(const creel_contest *contest, size_t work, const creel_transfer *transfer)
{
    if (CREEL_LIKELY(!contest->favoured) || contest->favoured == transfer->contender)
        return work;
    return transfer->is_patient ? creel_contest_unreserved(contest, work, NULL)
                                : creel_contest_unreserved_now(contest, work);
}

/* Ends a transfer that has moved items. Descriptors, a FIFO's limits, a delayed queue's timekeeper and the
 * end of a reservation need all of settling. */
static CREEL_INLINE creel_status advance_and_unlock(creel_queue *queue, creel_role role,
                                                    creel_transfer *transfer, size_t moved)
{
    const creel_role other = role == CREEL_GETTER ? CREEL_PUTTER : CREEL_GETTER;
    creel_side *side = creel_side_awaited(queue, other);
    const bool was_favoured =
        creel_contest_withdraw(&creel_side_awaited(queue, role)->contest, transfer->contender);
    transfer->moved = moved;
    if (CREEL_LIKELY(!was_favoured && !queue->has_fd &&
                     (queue->order == CREEL_LIFO || queue->order == CREEL_PRIORITY))) {
        creel_side_advance_and_unlock(queue, side, &queue->producer.mutex, other, moved);
    } else {
        side->count += moved;
        creel_queue_settle_and_unlock(queue);
    }
    return CREEL_OK;
}

static creel_status refuse_and_unlock(creel_queue *queue, creel_status status)
{
    creel_queue_unlock(queue);
    return status;
}

/* A tag is the serial of the heap's table of slots, which no other table ever has, and a handle in it. It is
 * written before the item can be taken, so it may be in memory that the getter frees. */
static CREEL_NOINLINE bool store_tagged_held(creel_queue *queue, const creel_transfer *transfer)
{
    static creel_serial tables;
    creel_heap *heap = &queue->heap;
    uint64_t handle;
    const void *outer = creel_guard_enter(queue);
    const bool is_stored =
        creel_heap_reserve(heap, 1) && creel_heap_push_tagged(heap, transfer->rank, transfer->items, &handle);
    creel_guard_leave(outer);
    if (!is_stored)
        return false;
    if (heap->tags->serial == 0)
        heap->tags->serial = creel_serial_draw(&tables);
    *transfer->tag = (creel_tag){{heap->tags->serial, handle}};
    return true;
}

static CREEL_INLINE bool store_transfer_held(creel_queue *queue, const creel_transfer *transfer, size_t count)
{
    return CREEL_UNLIKELY(transfer->tag)
               ? store_tagged_held(queue, transfer)
               : creel_queue_store_held(queue, transfer->items, count, transfer->rank);
}

/* How many of the transfer's items, up to `max`, weigh at most `room` together. `*total` is their weight. */
static size_t count_fitting(const creel_queue *queue, creel_transfer *transfer, size_t max, size_t room,
                            size_t *total)
{
    size_t count = 0;
    for (*total = 0; count < max; count++) {
        transfer->weight =
            creel_queue_weigh_held(queue, (const unsigned char *)transfer->items + count * queue->type.size);
        if (transfer->weight > room - *total)
            break;
        *total += transfer->weight;
    }
    return count;
}

/* Puts into a full drop_oldest queue. Without weights it discards one item for each that it puts, even if the
 * queue is over its capacity, and takes no more at once than it can set aside without allocating. */
static CREEL_NOINLINE creel_status displace_oldest_and_unlock(creel_queue *queue, creel_transfer *transfer)
{
    creel_ring *ring = &queue->ring;
    const size_t max = queue->type.drop ? creel_min(transfer->count, creel_discards_local_count(&queue->type))
                                        : transfer->count;
    size_t added;
    const size_t count = count_fitting(queue, transfer, max, queue->capacity, &added);
    const size_t excess = queue->weigh ? queue->weight - (queue->capacity - added) : added;
    size_t oldest = 0;
    size_t freed = 0;
    while (freed < excess)
        freed += creel_queue_weigh_held(queue, creel_ring_at(ring, oldest++));

    CREEL_DISCARDS(discards, &queue->type);
    if (!creel_ring_reserve(ring, count - creel_min(count, oldest)) ||
        !creel_discards_reserve(&discards, oldest))
        return refuse_and_unlock(queue, CREEL_NO_MEMORY);
    if (discards.items)
        creel_ring_read(ring, ring->head, discards.items, oldest);
    ring->head += oldest;
    ring->count -= oldest;
    creel_ring_append(ring, transfer->items, count);
    queue->weight += added - freed;
    queue->consumer.count += oldest;
    queue->discarded += oldest;
    queue->producer.count += count;
    transfer->moved = count;
    creel_queue_settle_and_unlock(queue);
    creel_discards_drop(&discards);
    return CREEL_OK;
}

static creel_status lack_room_and_unlock(creel_queue *queue, creel_transfer *transfer)
{
    if (queue->drop_oldest)
        return displace_oldest_and_unlock(queue, transfer);
    creel_transfer_note(transfer, queue, queue->consumer.count);
    return refuse_and_unlock(queue, CREEL_FULL);
}

/* A heavy putter is not woken until its item fits, so it cannot see that it is being overtaken. The put that
 * overtakes it has to say so. */
static CREEL_NOINLINE creel_status put_weighed_and_unlock(creel_queue *queue, creel_transfer *transfer,
                                                          size_t room)
{
    size_t added;
    const size_t count = count_fitting(queue, transfer, transfer->count, room, &added);
    if (count == 0)
        return transfer->weight > queue->capacity ? refuse_and_unlock(queue, CREEL_TOO_BIG)
                                                  : lack_room_and_unlock(queue, transfer);
    if (!store_transfer_held(queue, transfer, count))
        return refuse_and_unlock(queue, CREEL_NO_MEMORY);
    queue->weight += added;
    creel_contender *first = creel_contest_first(&queue->consumer.contest);
    if (first && (!transfer->contender || transfer->contender->waiter.ticket > first->waiter.ticket))
        creel_contest_overtaken(&queue->consumer.contest, first);
    return advance_and_unlock(queue, CREEL_PUTTER, transfer, count);
}

static creel_status put_holding_all(creel_queue *queue, creel_transfer *transfer)
{
    creel_queue_hold(queue);
    if (CREEL_UNLIKELY(queue->closed))
        return refuse_and_unlock(queue, CREEL_CLOSED);
    const size_t room =
        share_of(&queue->consumer.contest, creel_queue_room(queue, creel_queue_size_held(queue)), transfer);
    if (CREEL_UNLIKELY(queue->weigh))
        return put_weighed_and_unlock(queue, transfer, room);
    if (CREEL_UNLIKELY(room == 0))
        return lack_room_and_unlock(queue, transfer);
    const size_t count = creel_min(transfer->count, room);
    if (!store_transfer_held(queue, transfer, count))
        return refuse_and_unlock(queue, CREEL_NO_MEMORY);
    return advance_and_unlock(queue, CREEL_PUTTER, transfer, count);
}

/* How many items a get may take while a getter is favoured. A delayed queue cannot count its due items, so it
 * reserves them all. */
static CREEL_COLD size_t items_beside_reservation(creel_queue *queue, const creel_transfer *transfer)
{
    const size_t work = creel_queue_work_locked(queue, CREEL_GETTER);
    const size_t share = share_of(&queue->producer.contest, work, transfer);
    return share == work ? transfer->count : creel_min(share, transfer->count);
}

static creel_status get_holding_all(creel_queue *queue, creel_transfer *transfer)
{
    creel_queue_hold(queue);
    const size_t max = CREEL_UNLIKELY(queue->producer.contest.favoured)
                           ? items_beside_reservation(queue, transfer)
                           : transfer->count;
    const size_t count = creel_queue_take_held(queue, transfer->items, max);
    if (CREEL_UNLIKELY(count == 0)) {
        creel_transfer_note(transfer, queue, queue->producer.count);
        return refuse_and_unlock(queue, creel_queue_lack_held(queue));
    }
    for (size_t i = 0; CREEL_UNLIKELY(queue->weigh) && i < count; i++)
        queue->weight -=
            creel_queue_weigh_held(queue, (const unsigned char *)transfer->items + i * queue->type.size);
    return advance_and_unlock(queue, CREEL_GETTER, transfer, count);
}

/* A caller that has waited may be the favoured one, and only the whole queue can end its reservation. */
static CREEL_INLINE bool may_be_favoured(const creel_queue *queue, creel_role role,
                                         const creel_transfer *transfer)
{
    return transfer->contender && queue->is_reserving[role];
}

creel_status creel_fifo_unlock_and_put(creel_queue *queue, creel_transfer *transfer, uint64_t seen)
{
    creel_transfer_note(transfer, queue, seen);
    const bool is_full = queue->producer.count - seen >= queue->capacity && !queue->closed &&
                         !queue->drop_oldest && !queue->weigh;
    creel_mutex_unlock(&queue->producer.mutex);
    return is_full ? CREEL_FULL : put_holding_all(queue, transfer);
}

creel_status creel_fifo_unlock_and_get(creel_queue *queue, creel_transfer *transfer, uint64_t seen)
{
    creel_transfer_note(transfer, queue, seen);
    const bool is_empty = seen == queue->consumer.count && !queue->closed;
    creel_mutex_unlock(&queue->consumer.mutex);
    return is_empty ? CREEL_EMPTY : get_holding_all(queue, transfer);
}

creel_status creel_queue_try_put(creel_queue *queue, creel_transfer *transfer)
{
    if (queue->order == CREEL_FIFO) {
        creel_mutex_lock(&queue->producer.mutex);
        if (!may_be_favoured(queue, CREEL_PUTTER, transfer)) {
            uint64_t seen = 0;
            transfer->moved = creel_fifo_room_locked(queue, transfer->count, &seen);
            if (transfer->moved == 0)
                return creel_fifo_unlock_and_put(queue, transfer, seen);
            creel_fifo_put_and_unlock(queue, transfer->items, transfer->moved);
            return CREEL_OK;
        }
        creel_mutex_unlock(&queue->producer.mutex);
    }
    return put_holding_all(queue, transfer);
}

creel_status creel_queue_try_get(creel_queue *queue, creel_transfer *transfer)
{
    if (queue->order == CREEL_FIFO) {
        creel_mutex_lock(&queue->consumer.mutex);
        if (!may_be_favoured(queue, CREEL_GETTER, transfer)) {
            uint64_t seen = 0;
            transfer->moved = creel_fifo_items_locked(queue, transfer->count, &seen);
            if (transfer->moved == 0)
                return creel_fifo_unlock_and_get(queue, transfer, seen);
            creel_fifo_get_and_unlock(queue, transfer->items, transfer->moved);
            return CREEL_OK;
        }
        creel_mutex_unlock(&queue->consumer.mutex);
    }
    return get_holding_all(queue, transfer);
}
