/* Storing an entry, and evicting others to make room for it. */
#ifndef CREEL_LIB_KEYED_CACHE_STORE_H
#define CREEL_LIB_KEYED_CACHE_STORE_H

#include "keyed/cache/change.h"

static CREEL_INLINE creel_timeout creel_cache_default_ttl(const creel_cache *cache)
{
    return cache->options.ttl_ns > 0 ? creel_ns(cache->options.ttl_ns) : CREEL_FOREVER;
}

/* Calls `weigh`, and records the weight in the entry. */
void creel_cache_weigh(const creel_cache *cache, creel_cache_entry *entry);

/* An entry that has a bitwise copy of `value`, and is weighed; or NULL. */
static CREEL_INLINE creel_cache_entry *creel_cache_entry_new(const creel_cache *cache, creel_key key,
                                                             const void *value, creel_timeout ttl)
{
    creel_cache_entry *entry = creel_cache_entry_alloc(&cache->shape, key, ttl.ns != CREEL_NEVER);
    if (!entry)
        return NULL;
    creel_move(creel_cache_entry_value(&cache->shape, entry), value, cache->type.size);
    if (cache->shape.weight)
        creel_cache_weigh(cache, entry);
    return entry;
}

/* Puts `entry`, which is NULL if there was no memory for it, in place of the key's live entry `old`, if any.
 * After a failure `old` is gone too, and `entry` is still the caller's.
 *
 * True with the outcome in `*status`. False if it had to unlock to find room: it has then stored nothing and
 * holds the key's shard again, and the caller starts over. That never happens to a change that has the gate.
 */
bool creel_change_store(creel_cache_change *change, creel_cache_entry *entry, creel_timeout ttl,
                        creel_cache_entry *old, creel_status *status);

/* Whether a timer that ends at `expires` may join its shard's queue, and whether it has room if it does not.
 */
bool creel_change_reserve_timer(creel_cache_change *change, int64_t expires, bool *may_queue);

/* The change holds every shard for these. Evicts up to `count` entries. */
void creel_change_evict(creel_cache_change *change, size_t count);
/* Removes expired entries and then live ones, until `change->freed` is at least `weight`. */
void creel_change_make_room(creel_cache_change *change, size_t weight);

#endif
