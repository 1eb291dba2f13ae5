/* A queue has two sides. The producer side counts the items that came in, the consumer side those that went
 * out, and each publishes its count for the other.
 *
 * In a FIFO each side has its own mutex, and an ordinary put or get holds only that one (fifo.h). Everything
 * else holds the whole queue: both mutexes, the producer's first. The other orders have one mutex for both
 * sides.
 *
 * A thread sleeps under the other side's mutex, where the count that it waits on cannot move (wait.c). */
#ifndef CREEL_LIB_QUEUE_INTERNAL_H
#define CREEL_LIB_QUEUE_INTERNAL_H

#include "item/item.h"
#include "store/heap.h"
#include "store/ring.h"
#include "sync/atomic.h"
#include "sync/readyfd.h"
#include "sync/waitq.h"

#include <creel/queue.h>

typedef struct creel_side {
    _Alignas(CREEL_CACHE_LINE) creel_mutex mutex; /* guards the next three */
    uint64_t count;
    uint64_t limit;      /* FIFO: how far `count` may go before the other side's count is read again */
    creel_waitq waiters; /* for `count` to move: getters on the producer side, putters on the consumer side */
    _Alignas(CREEL_CACHE_LINE) creel_index published;
} creel_side;

struct creel_queue {
    /* Constant. */
    creel_type type;
    creel_order order;
    bool drop_oldest;

    /* Written with the whole queue held, so either mutex is enough to read them. A FIFO's `ring.head` and
     * `ring.count` are right only while it is held. */
    _Alignas(CREEL_CACHE_LINE) creel_ring ring;
    size_t skew;     /* FIFO: a side's count plus this is its position in the ring */
    size_t capacity; /* SIZE_MAX if unbounded */
    bool closed;
    bool has_fd;
    creel_heap heap;
    uint64_t discarded;
    creel_readyfd can_get, can_put;
    /* DELAYED: the one getter that sleeps only until an item is due, and when that is. */
    const creel_waiter *timekeeper;
    int64_t timekeeper_due;

    creel_side producer, consumer;

    /* Guarded by the consumer side's mutex. */
    uint64_t done;
    creel_waitq joiners;
};

/* The state of one put or get. */
typedef struct creel_transfer {
    size_t count;    /* items wanted */
    size_t moved;    /* by the last attempt */
    uint64_t seen;   /* the other side's count, when the last attempt found the queue full or empty */
    bool may_gather; /* there is room for many such calls, so a short pause will not hold up the other side */
} creel_transfer;

/* With either side held. */
static inline void creel_transfer_note(creel_transfer *transfer, const creel_queue *queue, uint64_t seen)
{
    transfer->seen = seen;
    transfer->may_gather = transfer->count < queue->capacity / 64;
}

static inline bool creel_queue_has_heap(const creel_queue *queue)
{
    return queue->order >= CREEL_PRIORITY;
}

static inline creel_mutex *creel_side_mutex(creel_queue *queue, creel_side *side)
{
    return queue->order == CREEL_FIFO ? &side->mutex : &queue->producer.mutex;
}

/* With the whole queue held. */
static inline size_t creel_queue_size_held(const creel_queue *queue)
{
    return (size_t)(queue->producer.count - queue->consumer.count);
}

/* With the whole queue held: why there is nothing to take. */
static inline creel_status creel_queue_lack_held(const creel_queue *queue)
{
    return queue->closed && creel_queue_size_held(queue) == 0 ? CREEL_CLOSED : CREEL_EMPTY;
}

/* With the consumer side held. The producer's count is read afresh: a cached one would release
 * joiners early. */
static inline uint64_t creel_queue_unfinished_locked(creel_queue *queue)
{
    return creel_index_read(&queue->producer.published) - queue->done - queue->discarded;
}

/* hold.c */

void creel_queue_hold(creel_queue *queue);
/* After no change. */
void creel_queue_release(creel_queue *queue);
/* After any change: brings counts, memory and descriptors up to date, releases the queue, and wakes whoever
 * can now go on. It touches nothing of the queue after the last unlock. */
void creel_queue_settle(creel_queue *queue);

/* One attempt at a put or get that holds the whole queue. */
creel_status creel_queue_put_whole(creel_queue *queue, const void *items, int64_t rank,
                                   creel_transfer *transfer);
creel_status creel_queue_get_whole(creel_queue *queue, void *items, creel_transfer *transfer);
/* With the whole queue held: the item that a get would take, or NULL. */
const void *creel_queue_next_held(const creel_queue *queue);

/* wait.c */

typedef enum creel_role { CREEL_GETTER, CREEL_PUTTER } creel_role;

/* With the side that the role waits on held: claims as many waiters as could go on. */
void creel_queue_claim_locked(creel_queue *queue, creel_role role, creel_wakeups *wakeups);

/* While a wake-up is in flight there is no need for another: that thread will wake as many as have work. */
static CREEL_INLINE bool creel_side_needs_waking(const creel_side *side)
{
    return CREEL_UNLIKELY(side->waiters.count > 0) && side->waiters.in_flight == 0;
}

/* Ends a put or get that concerns nobody but this side's waiters, who have the role `waiting`. */
static CREEL_INLINE void creel_side_advance_and_unlock(creel_queue *queue, creel_side *side,
                                                       creel_mutex *mutex, creel_role waiting, size_t moved)
{
    side->count += moved;
    creel_index_publish(&side->published, side->count);
    creel_wakeups wakeups = {0};
    if (creel_side_needs_waking(side))
        creel_queue_claim_locked(queue, waiting, &wakeups);
    creel_unlock_and_wake(mutex, &wakeups);
}

/* Returns CREEL_OK when another attempt is worth making. `*has_slept` is set if it slept: the caller then
 * owes creel_queue_pass_on to each queue that it does not move an item in. */
creel_status creel_queue_await(creel_queue *const *queues, size_t count, creel_role role,
                               const creel_transfer *transfer, int64_t deadline, bool *has_slept);
void creel_queue_pass_on(creel_queue *queue, creel_role role);

#endif
