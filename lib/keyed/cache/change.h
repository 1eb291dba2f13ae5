/* A change is one call's work on a cache, from its first lock to its last drop. It holds the shard of one
 * key, and widens to every shard when that is not enough. */
#ifndef CREEL_LIB_KEYED_CACHE_CHANGE_H
#define CREEL_LIB_KEYED_CACHE_CHANGE_H

#include "keyed/cache/shard.h"

enum {
    /* Entries that a call on one key releases in passing: more than one, so that they go faster than puts
     * can add others. */
    CREEL_EXPIRIES_IN_PASSING = 4,
    /* Entries that a call on the whole cache releases before it lets other threads in. */
    CREEL_EXPIRIES_PER_STEP = 256
};

typedef struct creel_cache_change {
    creel_cache *cache;
    creel_cache_probe probe;
    creel_cache_shard *shard; /* the key's */
    size_t freed;             /* weight that has left, and is not yet in the cache's `room` */
    int64_t now;
    uint8_t locked;   /* how many shards it holds, if it holds them all; otherwise 0 */
    uint8_t restarts; /* times that it has unlocked to look for room */
    bool has_time, has_gate;
    bool has_superseded; /* a refresh on the pool, which the unlock will cancel */
    struct {
        creel_wakeups wakeups;
        creel_cache_chain leaving;
    } deferred;
} creel_cache_change;

/* Locks nothing yet. */
static CREEL_INLINE void creel_change_init(creel_cache_change *change, creel_cache *cache)
{
    change->cache = cache;
    change->probe.hash = 0;
    change->freed = 0;
    change->locked = change->restarts = 0;
    change->has_time = change->has_gate = change->has_superseded = false;
    change->deferred.wakeups = (creel_wakeups){0};
    change->deferred.leaving.first = NULL;
}

/* Locks the shard of the change's key. */
static CREEL_INLINE void creel_change_lock(creel_cache_change *change)
{
    change->shard = creel_cache_lock_zone(change->cache, change->probe.hash);
    change->has_time = false;
}

static CREEL_INLINE void creel_change_begin(creel_cache_change *change, creel_cache *cache,
                                            creel_cache_probe probe)
{
    creel_change_init(change, cache);
    change->probe = probe;
    creel_change_lock(change);
}

/* Locks every shard. If there are several it first takes the gate, unless it has that. */
void creel_change_lock_all(creel_cache_change *change);
/* The same, and no entry has then expired. It releases those in steps, letting other threads in between. */
void creel_change_lock_all_live(creel_cache_change *change);
/* Checks a public call. If that gives CREEL_OK, it begins a change with creel_change_lock_all_live. */
static inline creel_status creel_change_begin_on_whole(creel_cache_change *change, creel_cache *cache,
                                                       bool valid)
{
    const creel_status status = creel_check_call(cache, valid);
    if (status == CREEL_OK) {
        creel_change_init(change, cache);
        creel_change_lock_all_live(change);
    }
    return status;
}

/* Unlocks everything, and leaves the deferred work for creel_change_dispose. */
void creel_change_unlock(creel_cache_change *change);
/* With no lock held: wakes waiters, and reports and drops what has left. */
void creel_change_dispose(creel_cache_change *change);
/* Does both. */
void creel_change_unlock_and_dispose(creel_cache_change *change);
/* The same, and releases a few expired entries in between. */
void creel_change_unlock_and_expire(creel_cache_change *change);

/* The clock is read at most once while a change keeps its locks. */
static CREEL_INLINE int64_t creel_change_now(creel_cache_change *change)
{
    if (!change->has_time)
        change->now = creel_cache_now_locked(change->cache);
    change->has_time = true;
    return change->now;
}

static CREEL_INLINE bool creel_change_has_reached(creel_cache_change *change, int64_t deadline)
{
    return deadline != CREEL_NEVER && creel_change_now(change) >= deadline;
}

/* Disowns a refresh that has yet to start, because the entry that it was for is leaving. */
CREEL_COLD void creel_change_disown_waiting(creel_cache_change *change, creel_cache_shard *shard,
                                            const creel_cache_entry *entry);

/* Completes the removal of an entry that has been taken out of its order and detached. Its weight is the
 * caller's to account for. */
static CREEL_INLINE void creel_change_discard(creel_cache_change *change, creel_cache_shard *shard,
                                              creel_cache_entry *entry, unsigned fate)
{
    if (CREEL_UNLIKELY(shard->loading.count > 0))
        creel_change_disown_waiting(change, shard, entry);
    entry->fate = fate & 7;
    creel_cache_chain_append(&change->deferred.leaving, entry);
}

/* Removes an entry from a shard that the change holds. take_out leaves the size of its table alone. */
void creel_change_take_out(creel_cache_change *change, creel_cache_shard *shard, creel_cache_entry *entry,
                           unsigned fate);
void creel_change_remove(creel_cache_change *change, creel_cache_shard *shard, creel_cache_entry *entry,
                         unsigned fate);

/* The live entry of the change's key, or NULL. An expired one leaves. */
static CREEL_INLINE creel_cache_entry *creel_change_find(creel_cache_change *change)
{
    creel_cache_shard *shard = change->shard;
    CREEL_ASSERT_HELD(&shard->mutex);
    creel_cache_entry *entry = creel_cache_table_find(creel_cache_table_of(shard, change->probe.hash),
                                                      &change->cache->secret, change->probe);
    if (!entry || !creel_change_has_reached(change, creel_cache_entry_deadline(&change->cache->shape, entry)))
        return entry;
    creel_change_remove(change, shard, entry, CREEL_EXPIRED);
    return NULL;
}

/* Removes up to `most` expired entries from a shard that the change holds, and returns how many. */
size_t creel_change_expire(creel_cache_change *change, creel_cache_shard *shard, size_t most);
/* With no lock held: releases a few entries that expired by `change->now`, from the shard that is due first.
 */
void creel_change_expire_soonest(creel_cache_change *change);
/* With no lock held: releases every entry that expired by `change->now`, in steps, and returns how many. */
size_t creel_change_expire_all(creel_cache_change *change);

/* Reports an entry that has left to on_remove, drops its value as its fate says, and frees it. */
void creel_cache_dispose(creel_cache *cache, creel_cache_entry *entry);
/* Drops a value that the cache did not store. */
void creel_cache_drop(const creel_cache *cache, void *value);

#endif
