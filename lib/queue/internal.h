/* A queue has two sides. The producer side counts the items that came in, the consumer side those that went
 * out, and each publishes its count for the other.
 *
 * In a FIFO each side has its own mutex, and an ordinary put or get holds only that one (fifo.h). Everything
 * else holds the whole queue: both mutexes, the producer's first. The other orders have one mutex for both
 * sides. A function whose name ends in _held needs the whole queue, and one that ends in _locked one side.
 *
 * A thread waits in the contest of the other side, whose mutex keeps still the count that it waits on. So a
 * put finds the sleeping getters under the mutex that it already holds, and a get the sleeping putters. */
#ifndef CREEL_LIB_QUEUE_INTERNAL_H
#define CREEL_LIB_QUEUE_INTERNAL_H

#include "item/item.h"
#include "store/heap.h"
#include "store/ring.h"
#include "sync/contest.h"
#include "sync/readyfd.h"

#include <creel/queue.h>

typedef enum creel_role { CREEL_GETTER, CREEL_PUTTER } creel_role;

typedef struct creel_side {
    _Alignas(CREEL_CACHE_LINE) creel_mutex mutex; /* guards the next three */
    uint64_t count;
    uint64_t limit; /* FIFO: how far `count` may go before the other side's count is read again */
    /* Getters wait on the producer side, and putters on the consumer side. Its favoured waiter changes only
     * while the whole queue is held. */
    creel_contest contest;
    /* The other side reads this, so it shares a line only with the contest's seldom written tail. */
    _Alignas(CREEL_CACHE_LINE / 2) creel_published published;
} creel_side;

_Static_assert(offsetof(creel_side, published) >= CREEL_CACHE_LINE, "`published` is not in the mutex's line");

struct creel_queue {
    /* Constant. */
    creel_type type;
    creel_order order;
    bool drop_oldest;
    size_t (*weigh)(const void *item, void *ctx);
    void *ctx;

    /* Written with the whole queue held, so either mutex is enough to read them. A FIFO's `ring.head` and
     * `ring.count` are right only while it is held. */
    _Alignas(CREEL_CACHE_LINE) creel_ring ring;
    size_t skew;     /* FIFO: a side's count plus this is its position in the ring */
    size_t capacity; /* SIZE_MAX if unbounded */
    size_t weight;   /* of all the items, if there is a `weigh` */
    bool closed;
    bool has_fd;
    /* FIFO, by role: a waiter is favoured. A copy, to be read outside the other side's busy cache line. */
    bool is_reserving[2];
    creel_heap heap;
    uint64_t discarded;
    creel_readyfd can_get, can_put;
    /* DELAYED: the one getter that sleeps only until the first item is due, and when it will wake. */
    const creel_contender *timekeeper;
    int64_t timekeeper_due;

    creel_side producer, consumer;

    /* Guarded by the consumer side's mutex. */
    uint64_t done;
    creel_waitq joiners;
};

/* The state of one put or get. */
typedef struct creel_transfer {
    void *items;                      /* only read, in a put */
    size_t count;                     /* items wanted */
    int64_t rank;                     /* a put's priority or due time */
    creel_tag *tag;                   /* NULL, or where to name a put's one item */
    const creel_contender *contender; /* NULL until it has waited */
    uint64_t stop_generation;         /* see creel_stop_is_due. A batch passes it from step to step */
    bool is_patient;                  /* it is willing to wait, so it respects a favoured waiter */

    /* What the last attempt found. */
    bool may_gather; /* there is room for many such calls, so a short pause will not hold up the other side */
    size_t moved;
    size_t weight; /* of the item that did not fit, if the queue has a `weigh` */
    uint64_t seen; /* the other side's count, when the queue was full or empty */
} creel_transfer;

/* With either side held. */
static inline void creel_transfer_note(creel_transfer *transfer, const creel_queue *queue, uint64_t seen)
{
    transfer->seen = seen;
    transfer->may_gather = transfer->count < queue->capacity / 64;
}

static inline creel_side *creel_side_awaited(creel_queue *queue, creel_role role)
{
    return role == CREEL_GETTER ? &queue->producer : &queue->consumer;
}

static inline creel_mutex *creel_side_mutex(creel_queue *queue, creel_side *side)
{
    return queue->order == CREEL_FIFO ? &side->mutex : &queue->producer.mutex;
}

static inline size_t creel_queue_size_held(const creel_queue *queue)
{
    return (size_t)(queue->producer.count - queue->consumer.count);
}

/* How much of the capacity is left when the queue has `size` items. */
static inline size_t creel_queue_room(const creel_queue *queue, size_t size)
{
    return queue->capacity - creel_min(queue->weigh ? queue->weight : size, queue->capacity);
}

/* Why there is nothing to take. */
static inline creel_status creel_queue_lack_held(const creel_queue *queue)
{
    return queue->closed && creel_queue_size_held(queue) == 0 ? CREEL_CLOSED : CREEL_EMPTY;
}

/* With the consumer side locked. The producer's count is read afresh, because a cached one would release
 * joiners early. */
static inline uint64_t creel_queue_unfinished_locked(creel_queue *queue)
{
    CREEL_ASSERT_HELD(creel_side_mutex(queue, &queue->consumer));
    return creel_published_read(&queue->producer.published) - queue->done - queue->discarded;
}

#endif
