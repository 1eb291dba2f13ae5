/* Blocking queues: FIFO, LIFO, priority and delayed. See creel_queue(3). */
#ifndef CREEL_QUEUE_H
#define CREEL_QUEUE_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_queue creel_queue;

typedef enum creel_order { CREEL_FIFO, CREEL_LIFO, CREEL_PRIORITY, CREEL_DELAYED } creel_order;

typedef struct creel_queue_options {
    creel_order order;
    size_t capacity;  /* items, or their total weight; 0: unbounded */
    bool drop_oldest; /* a put to a full FIFO or LIFO discards instead of waiting */
    int (*compare)(const void *a, const void *b, void *ctx); /* orders equal priorities or due times */
    void *ctx;
    size_t (*weigh)(const void *item, void *ctx); /* the same each time for an item; 0 counts as 1 */
} creel_queue_options;

typedef struct creel_queue_stats {
    uint64_t put, taken, discarded, unfinished;
    size_t size, capacity, waiting_getters, waiting_putters;
    bool closed;
    size_t weight;
} creel_queue_stats;

CREEL_MUST_CHECK creel_status creel_queue_create_sized(creel_queue **queue, const creel_type *type,
                                                       const creel_queue_options *options,
                                                       size_t options_size);
/* NULL options make an unbounded FIFO. */
CREEL_MUST_CHECK static inline creel_status creel_queue_create(creel_queue **queue, const creel_type *type,
                                                               const creel_queue_options *options)
{
    return creel_queue_create_sized(queue, type, options, sizeof *options);
}
void creel_queue_destroy(creel_queue *queue);

/* Moves the item in, waiting for room. */
creel_status creel_queue_put(creel_queue *queue, const void *item, creel_timeout timeout);
/* The lowest priority comes out first. A plain put has priority 0. */
creel_status creel_queue_put_priority(creel_queue *queue, const void *item, int64_t priority,
                                      creel_timeout timeout);
/* The item comes out no sooner than `delay` from the start of this call. A plain put is due now. */
creel_status creel_queue_put_delayed(creel_queue *queue, const void *item, creel_timeout delay,
                                     creel_timeout timeout);
/* The first *done items went in, and the rest are still the caller's. */
creel_status creel_queue_put_many(creel_queue *queue, const void *items, size_t count, size_t *done,
                                  creel_timeout timeout);

/* Names one item while it is in its queue. It is a plain value, and never comes to name another. Zeros name
 * none. */
typedef struct creel_tag {
    uint64_t reserved[2];
} creel_tag;

/* `rank` is the priority, or for a delayed queue the due time on creel_now's clock. */
creel_status creel_queue_put_tagged(creel_queue *queue, const void *item, int64_t rank, creel_tag *tag,
                                    creel_timeout timeout);
/* Both give CREEL_NOT_FOUND once the item has left. A moved item goes behind its new equals. A withdrawn one
 * goes to `item`, or is dropped if that is NULL, and counts as discarded. */
creel_status creel_queue_move(creel_queue *queue, creel_tag tag, int64_t rank);
creel_status creel_queue_withdraw(creel_queue *queue, creel_tag tag, void *item);

/* Moves the next item out, waiting for one. A NULL `item` drops it. */
creel_status creel_queue_get(creel_queue *queue, void *item, creel_timeout timeout);
/* Waits for one item, then takes up to `max`. */
creel_status creel_queue_get_many(creel_queue *queue, void *items, size_t max, size_t *done,
                                  creel_timeout timeout);
/* Takes from the first queue that has an item. CREEL_CLOSED once all are closed and drained. */
creel_status creel_queue_get_any(creel_queue *const *queues, size_t count, void *item, size_t *which,
                                 creel_timeout timeout);
/* Copies the next item. */
creel_status creel_queue_peek(creel_queue *queue, void *item);

/* join waits until every item that was put has been discarded, or taken and reported done. */
creel_status creel_queue_task_done(creel_queue *queue, size_t count);
creel_status creel_queue_join(creel_queue *queue, creel_timeout timeout);

/* From now on puts give CREEL_CLOSED, and so do gets once the queue is drained. */
creel_status creel_queue_close(creel_queue *queue);
creel_status creel_queue_clear(creel_queue *queue);
creel_status creel_queue_remove_if(creel_queue *queue, creel_predicate_fn match, void *ctx, size_t *removed);
/* Discards nothing, even if the queue holds more than `capacity`. */
creel_status creel_queue_resize(creel_queue *queue, size_t capacity);

size_t creel_queue_size(creel_queue *queue);
/* In the order that they would come out, with those that are not yet due. */
creel_status creel_queue_snapshot(creel_queue *queue, creel_snapshot **snapshot);
creel_status creel_queue_get_stats_sized(creel_queue *queue, creel_queue_stats *stats, size_t stats_size);
static inline creel_status creel_queue_get_stats(creel_queue *queue, creel_queue_stats *stats)
{
    return creel_queue_get_stats_sized(queue, stats, sizeof *stats);
}

/* A descriptor that polls readable while a get, or a put, would not wait. Never read or close it. */
typedef enum creel_readiness { CREEL_CAN_GET, CREEL_CAN_PUT } creel_readiness;
creel_status creel_queue_fd(creel_queue *queue, creel_readiness readiness, int *fd);

CREEL_END_DECLS

#endif
