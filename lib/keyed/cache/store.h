/* Storing an entry, and evicting others to make room for it.
 *
 * The capacity is exact, and an expired entry in any shard goes before a live one. A put usually keeps both
 * rules with only its own shard locked; creel_change_find_room says when it can. Otherwise it goes to the
 * shard that is due, or locks them all.
 *
 * One order for the whole cache would evict from all shards at the same rate. So evictions go in *rounds*. In
 * each, a shard may evict half as many entries as it has. Its puts then take from the *donors*, the shards
 * that have evicted under a quarter of theirs, and the round ends when there are none. Shards whose keys miss
 * equally often never give, and one that holds entries nobody asks for gives them up to the others. */
#ifndef CREEL_LIB_KEYED_CACHE_STORE_H
#define CREEL_LIB_KEYED_CACHE_STORE_H

#include "keyed/cache/change.h"

/* Calls `weigh`, and records the weight in the entry. */
void creel_cache_weigh(const creel_cache *cache, creel_cache_entry *entry);

/* An entry that has a bitwise copy of `value`, and is weighed; or NULL. */
static CREEL_INLINE creel_cache_entry *creel_cache_entry_new(const creel_cache *cache, creel_key key,
                                                             const void *value, creel_timeout ttl)
{
    const bool has_timer = ttl.ns != CREEL_NEVER;
    creel_cache_entry *entry = creel_cache_entry_alloc(&cache->shape, key.size, has_timer);
    if (!entry)
        return NULL;
    creel_cache_entry_init(entry, key, has_timer);
    creel_move(creel_cache_entry_value(&cache->shape, entry), value, cache->type.size);
    if (cache->shape.weight)
        creel_cache_weigh(cache, entry);
    return entry;
}

static CREEL_INLINE creel_cache_entry *creel_cache_next_victim(const creel_cache *cache,
                                                               creel_cache_shard *shard)
{
    return cache->options.policy == CREEL_LRU ? creel_cache_entry_at(shard->order.main.next)
                                              : creel_cache_order_search(&shard->order, &cache->shape);
}

/* Whether the shard has evicted less than one in `parts` of its entries in this round. */
static CREEL_INLINE bool creel_cache_has_evicted_under(const creel_cache_shard *shard, unsigned parts)
{
    return (shard->evictions - shard->round_start) * parts < shard->order.count;
}

enum { CREEL_QUOTA_PARTS = 2, CREEL_DONOR_PARTS = 4 };

typedef enum creel_room_source {
    CREEL_ROOM_IS_FREE,
    CREEL_ROOM_IS_HERE, /* the shard may evict */
    CREEL_ROOM_IS_DUE,  /* an entry may have expired */
    CREEL_ROOM_IS_ELSEWHERE,
    CREEL_ROOM_HAS_CHANGED /* ask again */
} creel_room_source;

/* The one rule for a put that holds only its own shard. `*room` is what was free. */
static CREEL_INLINE creel_room_source creel_change_find_room(creel_cache_change *change, size_t needed,
                                                             uint64_t *room)
{
    creel_cache *cache = change->cache;
    CREEL_ASSERT_HELD(&change->shard->mutex);
    const uint64_t revision = creel_gauge_read(&cache->due_revision);
    const int64_t due = (int64_t)creel_gauge_read(&cache->due);
    *room = creel_gauge_read(&cache->room);
    if (*room >= needed)
        return CREEL_ROOM_IS_FREE;
    if (creel_change_has_reached(change, due))
        return CREEL_ROOM_IS_DUE;
    /* A put lowers `due` before it takes room. So if the revision is unchanged, even after the clock was
     * read, `due` covers every entry that has taken room, and none of them has expired. */
    if (creel_gauge_read(&cache->due_revision) != revision)
        return CREEL_ROOM_HAS_CHANGED;
    return change->shard->shard_mask == 0 || creel_cache_has_evicted_under(change->shard, CREEL_QUOTA_PARTS)
               ? CREEL_ROOM_IS_HERE
               : CREEL_ROOM_IS_ELSEWHERE;
}

/* Counts and detaches a victim that has been taken out of its order. */
static CREEL_INLINE void creel_cache_detach_victim(const creel_cache *cache, creel_cache_shard *shard,
                                                   creel_cache_entry *victim)
{
    const creel_link *queue = victim->is_in_main ? &shard->order.main : &shard->order.small;
    if (cache->options.policy == CREEL_ADAPTIVE)
        creel_ghosts_add(&shard->order.ghosts, victim->hash, victim->is_in_main, shard->order.count + 1);
    shard->evictions++;
    creel_cache_shard_detach(cache, shard, victim);

    /* In a large cache each eviction would wait for memory three times. Removing this victim fetched the
     * entry behind it, so start on what that entry's eviction needs. */
    if (!creel_cache_wants_prefetch(shard) || creel_link_is_empty(queue))
        return;
    const creel_cache_entry *next = creel_cache_entry_at(queue->next);
    __builtin_prefetch(next->link.next, 1);
    creel_cache_table_prefetch(creel_cache_table_of(shard, next->hash), next->hash);
    creel_ghosts_prefetch(&shard->order.ghosts, next->hash);
}

/* A replacement takes its old entry's queue, and counts as a use. */
static CREEL_INLINE void creel_cache_enqueue(const creel_cache *cache, creel_cache_order *order,
                                             creel_cache_entry *entry, const creel_cache_entry *old,
                                             size_t weight)
{
    creel_ghost ghost;
    if (cache->options.policy == CREEL_LRU) {
        entry->is_in_main = true;
    } else if (old) {
        entry->is_in_main = old->is_in_main;
        entry->uses = old->uses;
        creel_cache_order_touch(order, CREEL_ADAPTIVE, entry);
    } else if (creel_ghosts_take(&order->ghosts, entry->hash, &ghost)) {
        creel_cache_order_readmit(order, &cache->shape, entry, ghost);
    }
    creel_cache_order_append(order, entry, weight);
}

/* A timer that outlasts the cache's own TTL would keep all the later ones out of the timer queue. */
static CREEL_INLINE bool creel_cache_may_queue(const creel_cache *cache, int64_t now, int64_t expires)
{
    return cache->options.ttl_ns == 0 || expires <= creel_time_add(now, cache->options.ttl_ns);
}

/* Puts `entry`, which is NULL if there was no memory for it, in place of the key's live entry `old`, if any.
 * After a failure `old` is gone too, and `entry` is still the caller's.
 *
 * True with the outcome in `*status`. False if it had to unlock to find room: it has then stored nothing and
 * holds the key's shard again, and the caller starts over. If the change had the gate, `old` is as it was. */
bool creel_change_store(creel_cache_change *change, creel_cache_entry *entry, creel_timeout ttl,
                        creel_cache_entry *old, creel_status *status);

/* Sets `*may_queue` if a timer that ends at `expires` may join its shard's timer queue, and reserves a place
 * in the heap if it may need one. False for lack of memory. */
bool creel_change_reserve_timer(creel_cache_change *change, int64_t expires, bool *may_queue);

/* The change holds every shard for these. Evicts one entry, which there must be. */
void creel_change_evict(creel_cache_change *change);
/* Removes expired entries and then live ones, until `change->freed` is at least `weight`. */
void creel_change_make_room(creel_cache_change *change, size_t weight);

#endif
