/* The calls that hold only one shard. */
#include "keyed/cache/internal.h"

enum purpose { PEEK, GET, GET_FRESH };

static CREEL_COLD void remove_if_expired(creel_cache *cache, const creel_probe *probe)
{
    creel_change change;
    creel_change_begin(&change, cache);
    creel_change_find(&change, probe);
    creel_change_commit(&change);
}

enum age { FRESH, STALE, EXPIRED };

static enum age age_locked(const creel_cache *cache, const creel_extension *extension)
{
    if (extension->expires == CREEL_NEVER && extension->stale_at == CREEL_NEVER)
        return FRESH;
    const int64_t now = creel_cache_now_locked(cache);
    if (now >= extension->expires)
        return EXPIRED;
    return now >= extension->stale_at ? STALE : FRESH;
}

static CREEL_INLINE creel_status look_up(creel_cache *cache, const creel_probe *probe, void *value,
                                         enum purpose purpose)
{
    creel_shard *shard = creel_shard_of(&cache->shards, probe->hash);
    creel_shard *guard = cache->options.policy == CREEL_ADAPTIVE ? shard : cache->shards.array;
    creel_mutex_lock_with(&guard->mutex, creel_cache_backoff(cache));
    creel_entry *entry = creel_table_find(&shard->table, probe);
    const enum age age =
        entry && entry->is_extended ? age_locked(cache, creel_entry_extension(entry)) : FRESH;
    const bool is_hit = entry && age != EXPIRED;
    creel_status status = CREEL_NOT_FOUND;
    if (is_hit && (purpose != GET_FRESH || age == FRESH))
        status = creel_item_read(&cache->type, cache, value, entry->value);
    if (purpose != PEEK && status != CREEL_NO_MEMORY) {
        guard->tallies[is_hit ? CREEL_HITS : CREEL_MISSES]++;
        if (is_hit)
            creel_cache_touch_locked(cache, entry);
    }
    creel_mutex_unlock(&guard->mutex);
    if (purpose == GET && age == EXPIRED)
        remove_if_expired(cache, probe);
    return status;
}

static CREEL_INLINE creel_status check_and_look_up(creel_cache *cache, creel_key key, void *value,
                                                   enum purpose purpose)
{
    const creel_status status =
        creel_check_keyed_call(cache, key, cache && (!value || creel_type_is_readable(&cache->type)));
    if (status != CREEL_OK)
        return status;
    const creel_probe probe = creel_shards_probe(&cache->shards, key);
    return look_up(cache, &probe, value, purpose);
}

creel_status creel_cache_get(creel_cache *cache, creel_key key, void *value)
{
    return check_and_look_up(cache, key, value, GET);
}

creel_status creel_cache_peek(creel_cache *cache, creel_key key, void *value)
{
    return check_and_look_up(cache, key, value, PEEK);
}

creel_status creel_cache_get_fresh(creel_cache *cache, const creel_probe *probe, void *value)
{
    return look_up(cache, probe, value, GET_FRESH);
}
