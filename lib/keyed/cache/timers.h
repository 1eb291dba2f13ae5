/* The order in which one shard's entries expire. It knows nothing of threads.
 *
 * Entries that share a TTL expire in the order that they were stored, so most need only a queue, in constant
 * time. The others go in a heap. Idle entries expire in the order that they were last used. */
#ifndef CREEL_LIB_KEYED_CACHE_TIMERS_H
#define CREEL_LIB_KEYED_CACHE_TIMERS_H

#include "keyed/cache/entry.h"
#include "store/heap.h"

typedef struct creel_cache_timers {
    creel_link queue; /* of creel_cache_timer, soonest first */
    creel_link idle;  /* of creel_cache_idle, soonest first */
    creel_heap heap;  /* of pointers to creel_cache_timer */
} creel_cache_timers;

void creel_cache_timers_init(creel_cache_timers *timers);

/* Whether a timer that ends at `expires` can join the queue. */
static CREEL_INLINE bool creel_cache_timers_is_in_order(const creel_cache_timers *timers, int64_t expires)
{
    return creel_link_is_empty(&timers->queue) ||
           CREEL_CONTAINER_OF(timers->queue.previous, creel_cache_timer, link)->expires <= expires;
}

/* Into the heap, which has room, and out of it. */
void creel_cache_timers_push(creel_cache_timers *timers, creel_cache_timer *timer);
void creel_cache_timers_pull(creel_cache_timers *timers, const creel_cache_timer *timer);

/* A timer goes in the heap unless it `may_queue` and is in order. */
static CREEL_INLINE void creel_cache_timer_start(creel_cache_timers *timers, creel_cache_timer *timer,
                                                 bool may_queue)
{
    if (timer->expires == CREEL_NEVER)
        return;
    if (may_queue && creel_cache_timers_is_in_order(timers, timer->expires))
        creel_link_append(&timers->queue, &timer->link);
    else
        creel_cache_timers_push(timers, timer);
}

static CREEL_INLINE void creel_cache_timer_stop(creel_cache_timers *timers, creel_cache_timer *timer)
{
    if (timer->expires == CREEL_NEVER)
        return;
    if (timer->link.next)
        creel_link_remove(&timer->link);
    else
        creel_cache_timers_pull(timers, timer);
}

void creel_cache_timers_add_idle(creel_cache_timers *timers, creel_cache_idle *idle);

/* `expires` is no earlier than any other entry's. */
static CREEL_INLINE void creel_cache_timers_touch(creel_cache_timers *timers, creel_cache_idle *idle,
                                                  int64_t expires)
{
    idle->expires = expires;
    creel_link_remove(&idle->link);
    creel_link_append(&timers->idle, &idle->link);
}

/* The soonest deadline, with its entry in `*entry`; or CREEL_NEVER. */
int64_t creel_cache_timers_next(const creel_cache_timers *timers, const creel_cache_shape *shape,
                                creel_cache_entry **entry);

#endif
