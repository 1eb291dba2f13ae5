/* A look-up holds its key's shard. A change holds the policy's mutex, which keeps the capacity exact, and
 * decides everything under it; it then locks the shards that it touches, all at once, and only links and
 * unlinks there. So either lock is enough to read a table. An LRU cache has one lock for all of this,
 * its first shard's; it has more shards only so that no one table takes long to grow.
 *
 * An entry is
 *   - live: in a table, in the eviction order, and in the expiry heap if it has a TTL. Its value is constant.
 *   - expired: the same, but its time has come. Look-ups miss it, and it goes before any live entry.
 *   - leaving: on one change's list, with its fate in `tag`. It is reported and dropped after the unlock. */
#ifndef CREEL_LIB_KEYED_CACHE_INTERNAL_H
#define CREEL_LIB_KEYED_CACHE_INTERNAL_H

#include "base/clock.h"
#include "item/item.h"
#include "keyed/cache/adaptive.h"
#include "keyed/flight.h"
#include "keyed/cache/old_shards.h"
#include "store/heap.h"

#include <creel/cache.h>

enum { CREEL_HITS, CREEL_MISSES }; /* a shard's tallies */

/* Fates besides the causes that on_remove is told of. */
enum { CREEL_POPPED = CREEL_REMOVED + 1, CREEL_POPPED_UNWANTED };

struct creel_cache {
    /* Constant. */
    creel_type type;
    creel_cache_options options;
    creel_shards shards;
    creel_mutex *mutex; /* the policy's */

    _Alignas(CREEL_CACHE_LINE) creel_mutex adaptive_mutex;
    /* Guarded by `mutex`. */
    size_t weight, capacity;
    uint64_t evictions;
    creel_link lru; /* oldest first */
    creel_adaptive adaptive;
    creel_table loading; /* running loads that may still be joined, by key */
    creel_heap expiry;
    creel_flights flights;
    uint64_t loads, load_failures, expirations;
};

/* One call's change, from locking the policy to the last drop. */
typedef struct creel_change {
    creel_cache *cache;
    creel_link leaving;
    creel_entry *arriving;
    creel_entry *stillborn; /* expired before it was stored */
    creel_shard_set shards; /* whose tables are behind; 0 once applied */
    bool has_time;
    int64_t now;
    creel_wakeups wakeups;
} creel_change;

/* Under any of the cache's locks. */
int64_t creel_cache_now_locked(const creel_cache *cache);

static inline creel_timeout creel_cache_default_ttl(const creel_cache *cache)
{
    return cache->options.ttl_ns > 0 ? creel_ns(cache->options.ttl_ns) : CREEL_FOREVER;
}

static CREEL_INLINE creel_backoff creel_cache_backoff(const creel_cache *cache)
{
    return cache->options.policy == CREEL_ADAPTIVE ? CREEL_POLL : CREEL_NAP;
}

/* Which of `shards` a holder of the policy's mutex has yet to lock. */
static inline creel_shard_set creel_cache_unheld(const creel_cache *cache, creel_shard_set shards)
{
    return cache->options.policy == CREEL_ADAPTIVE ? shards : 0;
}

static CREEL_INLINE void creel_cache_touch_locked(creel_cache *cache, creel_entry *entry)
{
    if (cache->options.policy == CREEL_ADAPTIVE) {
        creel_adaptive_touch(entry);
    } else {
        creel_link_remove(creel_entry_link(entry));
        creel_link_append(&cache->lru, creel_entry_link(entry));
    }
}

/* change.c */

/* With no lock held: an entry that has a bitwise copy of `value`, and is weighed; or NULL. */
creel_entry *creel_cache_entry_new(const creel_cache *cache, const creel_probe *probe, const void *value,
                                   creel_timeout ttl);
/* Frees it without dropping its value. */
void creel_cache_entry_free(creel_entry *entry);

void creel_change_init(creel_change *change, creel_cache *cache);
/* Locks the policy first. */
void creel_change_begin(creel_change *change, creel_cache *cache);
/* Brings the tables up to date. Nothing may arrive or leave afterwards. */
void creel_change_apply(creel_change *change);
/* Applies it, unlocks, wakes, and disposes of what left. */
void creel_change_commit(creel_change *change);

/* The clock is read at most once for a change. */
int64_t creel_change_now(creel_change *change);
/* The key's live entry, or NULL. An expired one leaves. At most once for a change, before any
 * other removal. */
creel_entry *creel_change_find(creel_change *change, const creel_probe *probe);
void creel_change_remove(creel_change *change, creel_entry *entry, int fate);
/* Removes up to `most` expired entries, and returns how many. */
size_t creel_change_expire(creel_change *change, size_t most);
/* The next live entry to go. There is at least one. */
creel_entry *creel_change_victim(creel_change *change);
/* Evicts until `extra` more weight, at most the capacity, fits. */
void creel_change_make_room(creel_change *change, size_t extra);
/* Replaces the key's entry with `entry`, which is NULL if there was no memory for it. After a failure the old
 * entry is gone too, and the new one is still the caller's. */
creel_status creel_change_store(creel_change *change, const creel_probe *probe, creel_entry *entry,
                                creel_timeout ttl);

/* lookup.c */

/* For get_or_load: a hit on an entry that is due for refresh counts, but gives CREEL_NOT_FOUND. */
creel_status creel_cache_get_fresh(creel_cache *cache, const creel_probe *probe, void *value);

/* load.c. With the policy locked: the key's running load, or every one, will not be joined or stored. */

void creel_cache_disown_load(creel_cache *cache, const creel_probe *probe);
void creel_cache_disown_loads(creel_cache *cache);

#endif
