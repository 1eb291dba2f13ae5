/* The public puts and gets. The commonest cases of one item are done here, and the rest by an attempt and
 * then a wait. */
#include "queue/attempt.h"
#include "queue/fifo.h"
#include "queue/storage.h"
#include "queue/wait.h"

static CREEL_INLINE creel_transfer transfer_of(const void *items, size_t count, int64_t rank,
                                               creel_timeout timeout)
{
    return (creel_transfer){
        .items = (void *)items, .count = count, .rank = rank, .is_patient = timeout.ns > 0};
}

/* Follows a first attempt, which gave `status`. */
static CREEL_INLINE creel_status wait_if_lacking(creel_queue *queue, creel_role role,
                                                 creel_transfer *transfer, creel_status status,
                                                 creel_timeout timeout)
{
    if (CREEL_LIKELY(status != CREEL_EMPTY && status != CREEL_FULL) || !transfer->is_patient)
        return status;
    size_t which;
    return creel_queue_wait((creel_queue *[]){queue}, 1, role, transfer, &which, creel_deadline(timeout));
}

static CREEL_INLINE creel_status run_transfer(creel_queue *queue, creel_role role, creel_transfer *transfer,
                                              creel_timeout timeout)
{
    const creel_status status =
        role == CREEL_GETTER ? creel_queue_try_get(queue, transfer) : creel_queue_try_put(queue, transfer);
    return wait_if_lacking(queue, role, transfer, status, timeout);
}

static CREEL_NOINLINE creel_status transfer_one(creel_queue *queue, creel_role role, void *item, int64_t rank,
                                                creel_timeout timeout)
{
    creel_transfer transfer = transfer_of(item, 1, rank, timeout);
    return run_transfer(queue, role, &transfer, timeout);
}

/* The caller has locked its own side. It does not look at the other side again before it waits: it would
 * often find one item, and the two sides would then pass a cache line to and fro for each. */
static CREEL_NOINLINE creel_status unlock_and_transfer(creel_queue *queue, creel_role role, void *item,
                                                       uint64_t seen, creel_timeout timeout)
{
    creel_transfer transfer = transfer_of(item, 1, 0, timeout);
    const creel_status status = role == CREEL_GETTER ? creel_fifo_unlock_and_get(queue, &transfer, seen)
                                                     : creel_fifo_unlock_and_put(queue, &transfer, seen);
    return wait_if_lacking(queue, role, &transfer, status, timeout);
}

/* Whether a put or get has nothing to see to but the item and the other side's waiters. */
static CREEL_INLINE bool is_ordinary_held(const creel_queue *queue, creel_role role)
{
    const creel_side *awaited = role == CREEL_GETTER ? &queue->producer : &queue->consumer;
    return !queue->closed && !queue->has_fd && !queue->weigh && !awaited->contest.favoured;
}

/* For the orders that have one mutex. */
static CREEL_NOINLINE creel_status put_one(creel_queue *queue, const void *item, int64_t rank,
                                           creel_timeout timeout)
{
    if (CREEL_LIKELY(queue->order != CREEL_DELAYED)) {
        creel_mutex *mutex = &queue->producer.mutex;
        creel_mutex_lock(mutex);
        if (CREEL_LIKELY(is_ordinary_held(queue, CREEL_PUTTER) &&
                         creel_queue_size_held(queue) < queue->capacity)) {
            if (CREEL_UNLIKELY(!creel_queue_store_held(queue, item, 1, rank))) {
                creel_mutex_unlock(mutex);
                return CREEL_NO_MEMORY;
            }
            creel_side_advance_and_unlock(queue, &queue->producer, mutex, CREEL_GETTER, 1);
            return CREEL_OK;
        }
        creel_mutex_unlock(mutex);
    }
    return transfer_one(queue, CREEL_PUTTER, (void *)item, rank, timeout);
}

static CREEL_INLINE int64_t plain_rank(const creel_queue *queue)
{
    return CREEL_UNLIKELY(queue->order == CREEL_DELAYED) ? creel_now() : 0;
}

creel_status creel_queue_put(creel_queue *queue, const void *item, creel_timeout timeout)
{
    const creel_status status = creel_check_call(queue, item);
    if (status != CREEL_OK)
        return status;
    if (CREEL_UNLIKELY(queue->order != CREEL_FIFO))
        return put_one(queue, item, plain_rank(queue), timeout);
    uint64_t seen = 0;
    creel_mutex_lock(&queue->producer.mutex);
    if (CREEL_UNLIKELY(!creel_fifo_room_locked(queue, 1, &seen)))
        return unlock_and_transfer(queue, CREEL_PUTTER, (void *)item, seen, timeout);
    creel_fifo_put_and_unlock(queue, item, 1);
    return CREEL_OK;
}

creel_status creel_queue_put_priority(creel_queue *queue, const void *item, int64_t priority,
                                      creel_timeout timeout)
{
    const creel_status status = creel_check_call(queue, item && queue && queue->order == CREEL_PRIORITY);
    return status == CREEL_OK ? put_one(queue, item, priority, timeout) : status;
}

creel_status creel_queue_put_delayed(creel_queue *queue, const void *item, creel_timeout delay,
                                     creel_timeout timeout)
{
    const creel_status status = creel_check_call(queue, item && queue && queue->order == CREEL_DELAYED);
    if (status != CREEL_OK)
        return status;
    if (!delay.absolute && delay.ns < 0)
        delay = CREEL_NOWAIT;
    return put_one(queue, item, creel_timeout_end(delay, creel_now()), timeout);
}

creel_status creel_queue_put_tagged(creel_queue *queue, const void *item, int64_t rank, creel_tag *tag,
                                    creel_timeout timeout)
{
    const creel_status status = creel_check_call(queue, item && tag && queue && creel_queue_has_heap(queue));
    if (status != CREEL_OK)
        return status;
    creel_transfer transfer = transfer_of(item, 1, rank, timeout);
    transfer.tag = tag;
    return run_transfer(queue, CREEL_PUTTER, &transfer, timeout);
}

static creel_status check_batch(const creel_queue *queue, size_t count, size_t *done, bool valid)
{
    *done = 0;
    const creel_status status = creel_check_call(queue, valid);
    return status == CREEL_OK && !creel_array_fits(count, queue->type.size) ? CREEL_TOO_BIG : status;
}

static creel_status put_nothing(creel_queue *queue)
{
    creel_mutex_lock(&queue->producer.mutex);
    const bool is_closed = queue->closed;
    creel_mutex_unlock(&queue->producer.mutex);
    return is_closed ? CREEL_CLOSED : CREEL_OK;
}

creel_status creel_queue_put_many(creel_queue *queue, const void *items, size_t count, size_t *done,
                                  creel_timeout timeout)
{
    size_t unwanted;
    if (!done)
        done = &unwanted;
    creel_status status = check_batch(queue, count, done, items || count == 0);
    if (status != CREEL_OK)
        return status;
    if (count == 0)
        return put_nothing(queue);
    const creel_timeout deadline = creel_until(creel_deadline(timeout));
    const int64_t rank = plain_rank(queue);
    uint64_t stop_generation = 0;
    while (*done < count && status == CREEL_OK) {
        creel_transfer transfer = transfer_of((const unsigned char *)items + *done * queue->type.size,
                                              count - *done, rank, deadline);
        transfer.stop_generation = stop_generation;
        status = run_transfer(queue, CREEL_PUTTER, &transfer, deadline);
        stop_generation = transfer.stop_generation;
        *done += transfer.moved;
    }
    return status;
}

/* For the orders that have one mutex. */
static CREEL_NOINLINE creel_status get_one(creel_queue *queue, void *item, creel_timeout timeout)
{
    if (CREEL_LIKELY(queue->order != CREEL_DELAYED)) {
        creel_mutex *mutex = &queue->producer.mutex;
        creel_mutex_lock(mutex);
        if (CREEL_LIKELY(is_ordinary_held(queue, CREEL_GETTER) &&
                         creel_queue_take_held(queue, item, 1) > 0)) {
            creel_side_advance_and_unlock(queue, &queue->consumer, mutex, CREEL_PUTTER, 1);
            return CREEL_OK;
        }
        creel_mutex_unlock(mutex);
    }
    return transfer_one(queue, CREEL_GETTER, item, 0, timeout);
}

static CREEL_NOINLINE creel_status get_and_drop(creel_queue *queue, creel_timeout timeout)
{
    CREEL_ITEM_BUFFER(item, queue->type.size);
    const creel_status status = transfer_one(queue, CREEL_GETTER, item, 0, timeout);
    if (status == CREEL_OK)
        creel_item_drop(&queue->type, item);
    return status;
}

creel_status creel_queue_get(creel_queue *queue, void *item, creel_timeout timeout)
{
    const creel_status status = creel_check_call(queue, true);
    if (status != CREEL_OK)
        return status;
    if (CREEL_UNLIKELY(!item))
        return get_and_drop(queue, timeout);
    if (CREEL_UNLIKELY(queue->order != CREEL_FIFO))
        return get_one(queue, item, timeout);
    uint64_t seen = 0;
    creel_mutex_lock(&queue->consumer.mutex);
    if (CREEL_UNLIKELY(!creel_fifo_items_locked(queue, 1, &seen)))
        return unlock_and_transfer(queue, CREEL_GETTER, item, seen, timeout);
    creel_fifo_get_and_unlock(queue, item, 1);
    return CREEL_OK;
}

creel_status creel_queue_get_many(creel_queue *queue, void *items, size_t max, size_t *done,
                                  creel_timeout timeout)
{
    creel_status status = done ? check_batch(queue, max, done, items && max > 0) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    creel_transfer transfer = transfer_of(items, max, 0, timeout);
    status = run_transfer(queue, CREEL_GETTER, &transfer, timeout);
    *done = transfer.moved;
    return status;
}

creel_status creel_queue_get_any(creel_queue *const *queues, size_t count, void *item, size_t *which,
                                 creel_timeout timeout)
{
    if (!queues || count == 0 || !item)
        return CREEL_INVALID;
    creel_status status = creel_array_fits(count, sizeof(creel_queue *)) ? CREEL_OK : CREEL_TOO_BIG;
    for (size_t i = 0; i < count && status == CREEL_OK; i++)
        status = creel_check_call(queues[i], queues[i] && queues[i]->type.size == queues[0]->type.size);
    if (status != CREEL_OK)
        return status;
    size_t unwanted;
    if (!which)
        which = &unwanted;
    creel_transfer transfer = transfer_of(item, 1, 0, timeout);
    status = creel_queue_try_each(queues, count, &transfer, which);
    if (status != CREEL_EMPTY || !transfer.is_patient)
        return status;
    return creel_queue_wait(queues, count, CREEL_GETTER, &transfer, which, creel_deadline(timeout));
}
