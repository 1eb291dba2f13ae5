/* put and add. Most puts bring a new key to a full cache of equal weights, where one entry simply takes
 * another's place. That has a short path here, and everything else goes through store.c. */
#include "keyed/cache/load.h"

/* `shard` is the key's if the caller has locked it, and otherwise NULL. */
static CREEL_NOINLINE creel_status put_as_change(creel_cache *cache, creel_cache_shard *shard,
                                                 const creel_cache_probe *probe, const void *value,
                                                 const creel_timeout *ttl, bool may_replace)
{
    creel_cache_entry *entry = creel_cache_entry_new(cache, probe->key, value, *ttl);
    creel_cache_change change;
    creel_change_init(&change, cache);
    change.probe = *probe;
    change.shard = shard ? shard : creel_cache_lock_zone(cache, probe->hash);
    creel_status status;
    for (;;) {
        creel_cache_entry *old = creel_change_find(&change);
        status = CREEL_EXISTS;
        if ((old && !may_replace) || creel_change_store(&change, entry, *ttl, old, &status))
            break;
    }
    if (may_replace || status == CREEL_OK)
        creel_change_disown(&change);
    creel_change_unlock_and_expire(&change);
    if (status != CREEL_OK)
        creel_cache_entry_free(&cache->shape, entry);
    return status;
}

/* Whether the shard may evict for a new key, with nothing else to do. If so,
 * `*expires` is when `ttl` ends, and such a timer can join the queue. */
static CREEL_INLINE bool may_take_victims_place(creel_cache *cache, creel_cache_shard *shard,
                                                const creel_cache_probe *probe, creel_timeout ttl,
                                                int64_t *expires)
{
    creel_table *table = creel_cache_table_of(shard, probe->hash);
    if (creel_gauge_read(&cache->room) > 0 || shard->loading.count > 0 ||
        creel_cache_table_find(table, &cache->secret, *probe) || creel_table_is_crowded(table) ||
        (shard->table_mask > 0 && table->count == table->limit))
        return false;
    creel_cache_change change = {.cache = cache, .shard = shard};
    *expires = CREEL_NEVER;
    if (ttl.ns != CREEL_NEVER) {
        *expires = creel_timeout_end(ttl, creel_change_now(&change));
        if (change.now >= *expires || !creel_cache_may_queue(cache, change.now, *expires) ||
            !creel_cache_timers_is_in_order(&shard->timers, *expires))
            return false;
    }
    uint64_t room;
    return creel_change_find_room(&change, 1, &room) == CREEL_ROOM_IS_HERE;
}

/* Evicts an entry for the new one, and unlocks. False, with the lock still held, for lack of memory. */
static CREEL_INLINE bool take_victims_place(creel_cache *cache, creel_cache_shard *shard,
                                            const creel_cache_probe *probe, const void *value,
                                            int64_t expires)
{
    const creel_cache_shape *shape = &cache->shape;
    const bool has_timer = expires != CREEL_NEVER;
    creel_cache_entry *victim = creel_cache_next_victim(cache, shard);
    const bool reuses_block = victim->key_size / 8 == probe->key.size / 8 && victim->has_timer == has_timer &&
                              !cache->options.on_remove && !cache->type.drop;
    creel_cache_entry *entry =
        reuses_block ? victim : creel_cache_entry_alloc(shape, probe->key.size, has_timer);
    if (!entry)
        return false;

    creel_cache_order_remove(&shard->order, victim, 1);
    creel_cache_detach_victim(cache, shard, victim);

    creel_cache_entry_init(entry, probe->key, has_timer);
    entry->hash = probe->hash;
    creel_move(creel_cache_entry_part(entry, shape->value[has_timer]), value, cache->type.size);
    if (has_timer)
        creel_cache_entry_timer(shape, entry)->expires = expires;
    creel_cache_shard_attach(cache, shard, entry, true);
    creel_cache_enqueue(cache, &shard->order, entry, NULL, 1);
    creel_cache_unlock_shard(cache, shard);

    if (!reuses_block) {
        victim->fate = CREEL_EVICTED;
        creel_cache_dispose(cache, victim);
    }
    return true;
}

static creel_status put_or_add(creel_cache *cache, creel_key key, const void *value, const creel_timeout *ttl,
                               bool may_replace)
{
    const creel_status status =
        creel_check_keyed_call(cache, key, cache && creel_item_is_given(&cache->type, value));
    if (status != CREEL_OK)
        return status;
    const creel_cache_probe probe = creel_cache_probe_for(&cache->secret, key);
    creel_cache_shard *shard = NULL;
    if ((cache->shape.weight | cache->shape.stale_at | cache->shape.idle) == 0) {
        int64_t expires;
        shard = creel_cache_lock_zone(cache, probe.hash);
        if (may_take_victims_place(cache, shard, &probe, *ttl, &expires) &&
            take_victims_place(cache, shard, &probe, value, expires))
            return CREEL_OK;
    }
    const creel_cache_probe copy = probe; /* so that the path above can keep its own in registers */
    return put_as_change(cache, shard, &copy, value, ttl, may_replace);
}

creel_status creel_cache_put(creel_cache *cache, creel_key key, const void *value)
{
    return cache ? put_or_add(cache, key, value, &cache->ttl, true) : CREEL_INVALID;
}

creel_status creel_cache_put_ttl(creel_cache *cache, creel_key key, const void *value, creel_timeout ttl)
{
    if (cache)
        ttl = creel_cache_own_ttl(cache, ttl);
    return put_or_add(cache, key, value, &ttl, true);
}

creel_status creel_cache_add(creel_cache *cache, creel_key key, const void *value)
{
    return cache ? put_or_add(cache, key, value, &cache->ttl, false) : CREEL_INVALID;
}

creel_status creel_cache_add_ttl(creel_cache *cache, creel_key key, const void *value, creel_timeout ttl)
{
    if (cache)
        ttl = creel_cache_own_ttl(cache, ttl);
    return put_or_add(cache, key, value, &ttl, false);
}
