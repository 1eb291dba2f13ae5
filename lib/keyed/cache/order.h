/* The order in which one shard's entries are evicted. It knows nothing of threads.
 *
 * Under CREEL_LRU every entry is in `main`, and a hit moves it to the back.
 *
 * CREEL_ADAPTIVE is S3-FIFO (Yang and others, 2023) with a small queue that adapts. A new key enters the
 * small queue, so that a scan passes without disturbing the main one. If it is hit there it moves on to the
 * main queue, where it goes round again for as long as it has uses left. An evicted key leaves a ghost. When
 * the key comes back, its ghost does two things:
 *   - If it is young, its queue was a little too short, and takes that much weight from the other, as in ARC.
 *   - It lets the key straight into the main queue, but only in place of an unused entry. So a loop that is
 *     longer than the cache keeps the part of itself that got in. */
#ifndef CREEL_LIB_KEYED_CACHE_ORDER_H
#define CREEL_LIB_KEYED_CACHE_ORDER_H

#include "keyed/cache/entry.h"
#include "keyed/cache/ghosts.h"

enum {
    CREEL_MAX_USES = 3,
    /* After this many entries have had another round, the next is evicted whatever its uses. */
    CREEL_MAX_REPRIEVES = 128
};

typedef struct creel_cache_order {
    size_t count, weight;
    creel_link main, small; /* oldest first */
    size_t small_weight;
    size_t small_bonus; /* the weight that the small queue has won beyond its tenth */
    creel_ghosts ghosts;
} creel_cache_order;

/* Forgets its entries, if it had any, and frees its ghosts. It starts zeroed. */
void creel_cache_order_reset(creel_cache_order *order);

/* Chooses the queue for an adaptive entry whose key has a ghost. */
void creel_cache_order_readmit(creel_cache_order *order, const creel_cache_shape *shape,
                               creel_cache_entry *entry, creel_ghost ghost);
/* The next adaptive entry to evict, which stays in its queue. There must be one. */
creel_cache_entry *creel_cache_order_search(creel_cache_order *order, const creel_cache_shape *shape);

/* Once an adaptive entry is hot, its hits write nothing to it. */
static CREEL_INLINE void creel_cache_order_touch(creel_cache_order *order, creel_policy policy,
                                                 creel_cache_entry *entry)
{
    if (policy == CREEL_LRU) {
        creel_link_remove(&entry->link);
        creel_link_append(&order->main, &entry->link);
    } else if (entry->uses < CREEL_MAX_USES) {
        entry->uses++;
    }
}

/* The same, for an adaptive hit that holds no lock. It changes no other bit, and the lock's holder may
 * overwrite it, which only loses one use. */
static CREEL_INLINE void creel_cache_touch_unlocked(creel_cache_entry *entry)
{
    creel_cache_entry used = {.bits = __atomic_load_n(&entry->bits, __ATOMIC_RELAXED)};
    if (CREEL_LIKELY(used.uses == CREEL_MAX_USES))
        return;
    uint32_t before = used.bits;
    used.uses++;
    __atomic_compare_exchange_n(&entry->bits, &before, used.bits, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/* Puts the entry at the back of the queue that its `is_in_main` names. */
static CREEL_INLINE void creel_cache_order_append(creel_cache_order *order, creel_cache_entry *entry,
                                                  size_t weight)
{
    order->count++;
    order->weight += weight;
    if (!entry->is_in_main)
        order->small_weight += weight;
    creel_link_append(entry->is_in_main ? &order->main : &order->small, &entry->link);
}

/* Puts an entry that was about to be evicted back at the front of its queue. */
static inline void creel_cache_order_restore(creel_cache_order *order, creel_cache_entry *entry,
                                             size_t weight)
{
    creel_cache_order_append(order, entry, weight);
    creel_link_remove(&entry->link);
    creel_link_append(entry->is_in_main ? order->main.next : order->small.next, &entry->link);
}

static CREEL_INLINE void creel_cache_order_remove(creel_cache_order *order, creel_cache_entry *entry,
                                                  size_t weight)
{
    order->count--;
    order->weight -= weight;
    if (!entry->is_in_main)
        order->small_weight -= weight;
    creel_link_remove(&entry->link);
}

#endif
