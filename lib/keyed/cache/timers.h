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

/* Adds the parts of an entry that have a deadline. A timer goes in the heap, which must then have room,
 * unless it `may_queue` and is in order. */
void creel_cache_timers_add(creel_cache_timers *timers, const creel_cache_shape *shape,
                            creel_cache_entry *entry, bool may_queue);
void creel_cache_timers_remove(creel_cache_timers *timers, const creel_cache_shape *shape,
                               creel_cache_entry *entry);
/* The same for the timer alone. */
void creel_cache_timer_start(creel_cache_timers *timers, creel_cache_timer *timer, bool may_queue);
void creel_cache_timer_stop(creel_cache_timers *timers, creel_cache_timer *timer);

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
