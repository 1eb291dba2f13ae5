/* Removing and expiring entries, and ending a change. */
#include "keyed/cache/change.h"

#include "base/cancel.h"
#include "keyed/cache/load.h"
#include "keyed/cache/split.h"

static CREEL_INLINE void return_freed_room(creel_cache_change *change)
{
    if (change->freed > 0)
        creel_gauge_add(&change->cache->room, change->freed);
    change->freed = 0;
}

void creel_change_take_out(creel_cache_change *change, creel_cache_shard *shard, creel_cache_entry *entry,
                           unsigned fate)
{
    const size_t weight = creel_cache_entry_weight(&change->cache->shape, entry);
    creel_cache_order_remove(&shard->order, entry, weight);
    creel_cache_shard_detach(change->cache, shard, entry);
    creel_ghosts_trim(&shard->order.ghosts, shard->order.count + 1);
    change->freed += weight;
    if (fate == CREEL_EXPIRED)
        shard->expirations++;
    creel_change_discard(change, shard, entry, fate);
}

void creel_change_remove(creel_cache_change *change, creel_cache_shard *shard, creel_cache_entry *entry,
                         unsigned fate)
{
    creel_change_take_out(change, shard, entry, fate);
    creel_cache_table_trim(creel_cache_table_of(shard, entry->hash), change->cache);
}

size_t creel_change_expire(creel_cache_change *change, creel_cache_shard *shard, size_t most)
{
    CREEL_ASSERT_HELD(&shard->mutex);
    if (!creel_change_has_reached(change, shard->due))
        return 0;
    size_t count = 0;
    creel_cache_entry *entry = NULL;
    int64_t next;
    while ((next = creel_cache_timers_next(&shard->timers, &change->cache->shape, &entry)) <= change->now &&
           count < most) {
        creel_change_remove(change, shard, entry, CREEL_EXPIRED);
        count++;
    }
    /* The room comes first: a put that sees nothing due and then no room evicts a live entry. */
    return_freed_room(change);
    creel_cache_publish_due(change->cache, shard, next);
    return count;
}

static unsigned soonest_zone(creel_cache *cache)
{
    return (unsigned)creel_gauge_read(&cache->due_revision) % CREEL_CACHE_ZONES;
}

/* A shard's `due` may be that of an entry which has left. Visiting the shard corrects it. */
void creel_change_expire_soonest(creel_cache_change *change)
{
    creel_cache *cache = change->cache;
    size_t count = 0;
    for (unsigned visits = 0;
         count == 0 && visits < CREEL_CACHE_ZONES && (int64_t)creel_gauge_read(&cache->due) <= change->now;
         visits++) {
        creel_cache_shard *shard = creel_cache_lock_zone(cache, soonest_zone(cache));
        count = creel_change_expire(change, shard, CREEL_EXPIRIES_IN_PASSING);
        creel_cache_unlock_shard(cache, shard);
    }
}

/* With no lock held: releases a few expired entries, unless it would have to wait. A callback that looks up a
 * key must not set off more callbacks, or it could recurse once for each entry. */
static CREEL_NOINLINE void expire_in_passing(creel_cache_change *change)
{
    if (creel_self.is_disposing)
        return;
    creel_cache_shard *shard = creel_cache_shard_of(change->cache, soonest_zone(change->cache));
    if (!creel_mutex_try_lock(&shard->mutex))
        return;
    if (shard->is_closed) {
        creel_mutex_unlock(&shard->mutex);
        return;
    }
    creel_change_expire(change, shard, CREEL_EXPIRIES_IN_PASSING);
    creel_cache_unlock_shard(change->cache, shard);
}

/* Each shard is visited once, so other threads that keep storing short-lived entries cannot prolong this. */
size_t creel_change_expire_all(creel_cache_change *change)
{
    size_t total = 0;
    for (unsigned zone = 0, last = 0; zone <= last;) {
        creel_cache_shard *shard = creel_cache_lock_zone(change->cache, zone);
        const size_t count = creel_change_expire(change, shard, CREEL_EXPIRIES_PER_STEP);
        last = shard->shard_mask;
        creel_cache_unlock_shard(change->cache, shard);
        creel_step_aside();
        zone += count < CREEL_EXPIRIES_PER_STEP;
        total += count;
    }
    return total;
}

/* The clock will be read again, because the wait for the locks may have been long. */
void creel_change_lock_all(creel_cache_change *change)
{
    creel_cache *cache = change->cache;
    if (creel_published_read(&cache->last_shard) == 0) {
        creel_change_lock(change);
        change->locked = 1;
        if (change->shard == &cache->first)
            return;
        creel_mutex_unlock(&change->shard->mutex);
    }
    if (!change->has_gate)
        creel_mutex_lock(&cache->gate);
    change->has_gate = true;
    change->has_time = false;
    change->locked = (uint8_t)(creel_published_glance(&cache->last_shard) + 1);
    for (unsigned i = 0; i < change->locked; i++)
        creel_mutex_lock_with(&cache->shards[i].mutex, CREEL_POLL);
    change->shard = &cache->shards[change->probe.hash & (change->locked - 1U)];
}

/* The allowance doubles, so this ends even if entries expire as fast as they are released. */
void creel_change_lock_all_live(creel_cache_change *change)
{
    for (size_t allowance = CREEL_EXPIRIES_PER_STEP;; allowance = creel_size_multiply(allowance, 2)) {
        creel_change_lock_all(change);
        size_t left = allowance;
        for (unsigned i = 0; i < change->locked && left > 0; i++)
            left -= creel_change_expire(change, &change->cache->shards[i], left);
        if (left > 0)
            return;
        creel_change_unlock(change);
        creel_change_expire_all(change);
    }
}

static CREEL_INLINE void cancel_if_superseded(creel_cache_change *change)
{
    if (CREEL_UNLIKELY(change->has_superseded)) {
        change->has_superseded = false;
        creel_cache_cancel_superseded(change->cache);
    }
}

void creel_change_unlock(creel_cache_change *change)
{
    creel_cache_shard *shard = change->shard;
    return_freed_room(change);
    if (CREEL_UNLIKELY(shard->order.count >= shard->split_at))
        creel_cache_split_locked(change->cache, shard);
    if (CREEL_LIKELY(change->locked <= 1))
        creel_cache_unlock_shard(change->cache, shard);
    else
        for (unsigned i = 0; i < change->locked; i++)
            creel_cache_unlock_shard(change->cache, &change->cache->shards[i]);
    if (CREEL_UNLIKELY(change->has_gate))
        creel_mutex_unlock(&change->cache->gate);
    change->locked = 0;
    change->has_gate = false;
    cancel_if_superseded(change);
}

void creel_cache_drop(const creel_cache *cache, void *value)
{
    const bool was_disposing = creel_self.is_disposing;
    creel_self.is_disposing = true;
    creel_item_drop(&cache->type, value);
    creel_self.is_disposing = was_disposing;
}

static CREEL_NOINLINE void report_and_drop(const creel_cache *cache, creel_cache_entry *entry)
{
    void *value = creel_cache_entry_value(&cache->shape, entry);
    const bool was_disposing = creel_self.is_disposing;
    const creel_cancel_state state = creel_cancel_defer();
    creel_self.is_disposing = true;
    if (cache->options.on_remove && entry->fate <= CREEL_REMOVED)
        cache->options.on_remove(creel_cache_entry_key(entry), value, (creel_cause)entry->fate,
                                 cache->options.ctx);
    if (cache->type.drop && entry->fate != CREEL_FATE_MOVED)
        cache->type.drop(value, cache->type.ctx);
    creel_self.is_disposing = was_disposing;
    creel_cancel_restore(state);
}

void creel_cache_dispose(creel_cache *cache, creel_cache_entry *entry)
{
    if (cache->options.on_remove || cache->type.drop)
        report_and_drop(cache, entry);
    creel_readers_retire(&cache->readers, creel_cache_entry_value(&cache->shape, entry),
                         cache->shape.value[entry->has_timer] + sizeof *entry + entry->key_size);
}

void creel_change_dispose(creel_cache_change *change)
{
    if (change->deferred.wakeups.first)
        creel_wakeups_send(&change->deferred.wakeups);
    cancel_if_superseded(change); /* by an expiry since the unlock */
    for (creel_cache_entry *entry; (entry = creel_cache_chain_take(&change->deferred.leaving));)
        creel_cache_dispose(change->cache, entry);
}

void creel_change_unlock_and_dispose(creel_cache_change *change)
{
    creel_change_unlock(change);
    creel_change_dispose(change);
}

void creel_change_unlock_and_expire(creel_cache_change *change)
{
    const bool is_due = creel_change_has_reached(change, (int64_t)creel_gauge_read(&change->cache->due));
    creel_change_unlock(change);
    if (CREEL_UNLIKELY(is_due))
        expire_in_passing(change);
    creel_change_dispose(change);
}
