/* The puts and gets: one attempt inline, and then a loop of waiting and trying again. */
#include "base/clock.h"
#include "queue/fifo.h"

static CREEL_INLINE creel_status try_put(creel_queue *queue, const void *items, int64_t rank,
                                         creel_transfer *transfer)
{
    if (queue->order == CREEL_FIFO)
        return creel_fifo_put(queue, items, transfer);
    return creel_queue_put_whole(queue, items, rank, transfer);
}

static CREEL_INLINE creel_status try_get(creel_queue *queue, void *items, creel_transfer *transfer)
{
    if (queue->order == CREEL_FIFO)
        return creel_fifo_get(queue, items, transfer);
    return creel_queue_get_whole(queue, items, transfer);
}

/* After an attempt that found the queue full. */
static CREEL_NOINLINE creel_status wait_and_put(creel_queue *queue, const void *items, int64_t rank,
                                                creel_transfer *transfer, int64_t deadline)
{
    creel_status status = CREEL_FULL;
    bool has_slept = false;
    while (status == CREEL_FULL && !creel_has_passed(deadline)) {
        status = creel_queue_await(&queue, 1, CREEL_PUTTER, transfer, deadline, &has_slept);
        if (status == CREEL_OK)
            status = try_put(queue, items, rank, transfer);
    }
    if (has_slept && status != CREEL_OK)
        creel_queue_pass_on(queue, CREEL_PUTTER);
    return status;
}

static CREEL_INLINE creel_status put_one(creel_queue *queue, const void *item, int64_t rank,
                                         creel_timeout timeout)
{
    creel_transfer transfer = {.count = 1};
    const creel_status status = try_put(queue, item, rank, &transfer);
    if (CREEL_LIKELY(status != CREEL_FULL))
        return status;
    return wait_and_put(queue, item, rank, &transfer, creel_deadline(timeout));
}

static CREEL_INLINE int64_t plain_rank(const creel_queue *queue)
{
    return CREEL_UNLIKELY(queue->order == CREEL_DELAYED) ? creel_now() : 0;
}

creel_status creel_queue_put(creel_queue *queue, const void *item, creel_timeout timeout)
{
    const creel_status status = creel_check_call(queue, item);
    return status == CREEL_OK ? put_one(queue, item, plain_rank(queue), timeout) : status;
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

static creel_status check_batch(const creel_queue *queue, size_t count, size_t *done, bool valid)
{
    *done = 0;
    const creel_status status = creel_check_call(queue, valid);
    return status == CREEL_OK && !creel_array_fits(count, queue->type.size) ? CREEL_TOO_BIG : status;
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
    const int64_t deadline = creel_deadline(timeout);
    const int64_t rank = plain_rank(queue);
    while (*done < count) {
        const void *rest = (const unsigned char *)items + *done * queue->type.size;
        creel_transfer transfer = {.count = count - *done};
        status = try_put(queue, rest, rank, &transfer);
        if (status == CREEL_FULL)
            status = wait_and_put(queue, rest, rank, &transfer, deadline);
        if (status != CREEL_OK)
            break;
        *done += transfer.moved;
    }
    return status;
}

/* Sets `*which` only if it takes something. */
static creel_status try_each(creel_queue *const *queues, size_t count, void *items, creel_transfer *transfer,
                             size_t *which)
{
    creel_status status = CREEL_CLOSED;
    for (size_t i = 0; i < count; i++) {
        const creel_status found = try_get(queues[i], items, transfer);
        if (found == CREEL_OK) {
            *which = i;
            return CREEL_OK;
        }
        if (found == CREEL_EMPTY)
            status = CREEL_EMPTY;
    }
    return status;
}

/* After an attempt that found nothing. */
static CREEL_NOINLINE creel_status wait_and_get(creel_queue *const *queues, size_t count, void *items,
                                                creel_transfer *transfer, size_t *which,
                                                creel_timeout timeout)
{
    const int64_t deadline = creel_deadline(timeout);
    creel_status status = CREEL_EMPTY;
    bool has_slept = false;
    size_t source = count;
    while (status == CREEL_EMPTY && !creel_has_passed(deadline)) {
        status = creel_queue_await(queues, count, CREEL_GETTER, transfer, deadline, &has_slept);
        if (status == CREEL_OK)
            status = try_each(queues, count, items, transfer, &source);
    }
    for (size_t i = 0; has_slept && i < count; i++)
        if (i != source)
            creel_queue_pass_on(queues[i], CREEL_GETTER);
    if (which && status == CREEL_OK)
        *which = source;
    return status;
}

static CREEL_INLINE creel_status get(creel_queue *queue, void *items, creel_transfer *transfer,
                                     creel_timeout timeout)
{
    const creel_status status = try_get(queue, items, transfer);
    if (CREEL_LIKELY(status != CREEL_EMPTY))
        return status;
    creel_queue *const queues[] = {queue};
    return wait_and_get(queues, 1, items, transfer, NULL, timeout);
}

static CREEL_NOINLINE creel_status get_and_drop(creel_queue *queue, creel_timeout timeout)
{
    creel_item_buffer item;
    size_t done;
    const creel_status status = creel_queue_get_many(queue, &item, 1, &done, timeout);
    if (status == CREEL_OK)
        creel_item_drop(&queue->type, &item);
    return status;
}

creel_status creel_queue_get(creel_queue *queue, void *item, creel_timeout timeout)
{
    if (CREEL_UNLIKELY(!item))
        return get_and_drop(queue, timeout);
    const creel_status status = creel_check_call(queue, true);
    creel_transfer transfer = {.count = 1};
    return status == CREEL_OK ? get(queue, item, &transfer, timeout) : status;
}

creel_status creel_queue_get_many(creel_queue *queue, void *items, size_t max, size_t *done,
                                  creel_timeout timeout)
{
    creel_status status = done ? check_batch(queue, max, done, items && max > 0) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    creel_transfer transfer = {.count = max};
    status = get(queue, items, &transfer, timeout);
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
    creel_transfer transfer = {.count = 1};
    size_t unwanted;
    status = try_each(queues, count, item, &transfer, which ? which : &unwanted);
    return status == CREEL_EMPTY ? wait_and_get(queues, count, item, &transfer, which, timeout) : status;
}
