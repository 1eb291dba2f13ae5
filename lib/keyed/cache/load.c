/* One rule governs loads: once an invalidation has returned, nothing that was read before it is stored. A
 * load is recorded before its function runs, each invalidation disowns the loads that it concerns, and a
 * value is stored only under the same lock that finds its load not disowned. */
#include "keyed/cache/load.h"

#include <errno.h>

creel_cache_load *creel_change_add_load(creel_cache_change *change, creel_load_fn function, void *ctx,
                                        bool is_refresh)
{
    creel_cache *cache = change->cache;
    creel_cache_shard *shard = change->shard;
    const size_t key_end = sizeof(creel_cache_load) + change->probe.key.size + 1;
    const size_t value_at = (key_end / _Alignof(max_align_t) + 1) * _Alignof(max_align_t);
    creel_cache_load *load = creel_cache_table_reserve(&shard->loading, cache, 1)
                                 ? creel_alloc(value_at + cache->type.size)
                                 : NULL;
    if (!load)
        return NULL;
    *load = (creel_cache_load){.cache = cache,
                               .function = function,
                               .ctx = ctx,
                               .settings.ttl = cache->ttl,
                               .value = (char *)load + value_at,
                               .is_refresh = is_refresh,
                               .overdue_at = CREEL_NEVER};
    creel_flight_init(&load->flight, &cache->flights, 0);
    creel_cache_entry_init(&load->record, change->probe.key, false);
    load->record.hash = change->probe.hash;
    load->probe = creel_cache_probe_of(&load->record);
    creel_cache_table_insert(&shard->loading, &cache->secret, &load->record);
    return load;
}

void creel_change_start_load(creel_cache_change *change, creel_cache_load *load)
{
    const int64_t limit = change->cache->options.load_limit_ns;
    change->shard->loads++;
    load->runner = &creel_self;
    if (limit > 0)
        load->overdue_at = creel_time_add(creel_change_now(change), limit);
}

creel_status creel_cache_call_loader(creel_flight *flight)
{
    creel_cache_load *load = CREEL_CONTAINER_OF(flight, creel_cache_load, flight);
    memset(load->value, 0, load->cache->type.size);
    return load->function(load->probe.key, load->value, &load->settings, load->ctx);
}

/* The waiters copy the value under the shard's lock too, so no other thread can have dropped it. */
static void end_load_locked(creel_cache_change *change, creel_cache_load *load, creel_status status)
{
    CREEL_ASSERT_HELD(&change->shard->mutex);
    if (!load->flight.is_disowned)
        creel_change_disown_load(change, change->shard, load);
    if (creel_table_is_sparse(&change->shard->loading))
        creel_cache_table_shrink(&change->shard->loading, change->cache);
    if (!load->has_waiters)
        return;
    creel_mutex_lock(&change->cache->loads_mutex);
    creel_flight_land(&load->flight, status, load->value, &change->deferred.wakeups);
    creel_mutex_unlock(&change->cache->loads_mutex);
}

/* Returns the key's entry, if a refresh has failed and there still is one. Unless the load was disowned, that
 * is the entry that it was to refresh. */
static const creel_cache_entry *put_off_refresh(creel_cache_change *change, const creel_cache_load *load)
{
    const creel_cache *cache = change->cache;
    const creel_cache_entry *old = load->is_refresh ? creel_change_find(change) : NULL;
    if (old && !load->flight.is_disowned && cache->options.retry_ns > 0) {
        creel_cache_begin_write(change->shard);
        *creel_cache_entry_stale_at(&cache->shape, old) =
            creel_time_add(creel_change_now(change), cache->options.retry_ns);
    }
    return old;
}

static creel_status land_failure(creel_cache_load *load, creel_status status, void *value)
{
    creel_cache *cache = load->cache;
    creel_cache_change change;
    creel_change_begin(&change, cache, load->probe);
    change.shard->load_failures++;
    const creel_cache_entry *old = put_off_refresh(&change, load);
    end_load_locked(&change, load, status);
    if (old && !load->is_on_pool)
        status = creel_item_read(&cache->type, cache, value, creel_cache_entry_value(&cache->shape, old));
    creel_change_unlock_and_expire(&change);
    errno = load->flight.error;
    return status;
}

/* The cache gets the loaded value and the caller a copy. Where there can be only one, the caller gets it. */
static void land_value(creel_cache_load *load, void *value)
{
    creel_cache *cache = load->cache;
    load->settings.ttl = creel_cache_own_ttl(cache, load->settings.ttl);
    creel_cache_entry *entry = creel_cache_entry_new(cache, load->probe.key, load->value, load->settings.ttl);
    creel_status stored = CREEL_FAILED;
    bool has_copy = false;
    creel_cache_change change;
    creel_change_begin(&change, cache, load->probe);
    while (!load->flight.is_disowned && !creel_change_has_reached(&change, load->overdue_at)) {
        creel_cache_entry *old = creel_change_find(&change);
        has_copy = has_copy || creel_item_read(&cache->type, cache, value, load->value) == CREEL_OK;
        /* Without a copy the store fails, and removes the entry that the caller is about to see outdated. */
        if (creel_change_store(&change, has_copy ? entry : NULL, load->settings.ttl, old, &stored))
            break;
        stored = CREEL_FAILED;
    }
    end_load_locked(&change, load, CREEL_OK);
    creel_change_unlock_and_expire(&change);

    if (stored == CREEL_OK)
        return;
    creel_cache_entry_free(&cache->shape, entry);
    if (value && !has_copy)
        creel_move(value, load->value, cache->type.size);
    else
        creel_cache_drop(cache, load->value);
}

creel_status creel_cache_land(creel_cache_load *load, creel_status status, void *value)
{
    if (status != CREEL_OK)
        return land_failure(load, status, value);
    land_value(load, value);
    return CREEL_OK;
}

void creel_cache_abandon(creel_cache_load *load)
{
    creel_cache_change change;
    creel_change_begin(&change, load->cache, load->probe);
    load->runner = &creel_self;
    if (load->is_on_pool && !load->flight.is_disowned) {
        change.shard->loads++;
        change.shard->load_failures++;
    }
    put_off_refresh(&change, load);
    end_load_locked(&change, load, CREEL_CANCELLED);
    creel_change_unlock_and_dispose(&change);
}
