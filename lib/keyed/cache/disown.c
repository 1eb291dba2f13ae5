/* Disowning loads. One on the pool is cancelled too, so that work which nobody wants neither waits in the
 * pool nor keeps a worker. A cancellation runs the task's `drop`, which locks the key's shard, so the change
 * only lists the refresh as superseded, and cancels it after its unlock. */
#include "keyed/cache/load.h"

void creel_change_disown_load(creel_cache_change *change, creel_cache_shard *shard, creel_cache_load *load)
{
    creel_cache *cache = change->cache;
    CREEL_ASSERT_HELD(&shard->mutex);
    load->flight.is_disowned = true;
    creel_cache_table_remove(&shard->loading, &cache->secret, &load->record);
    if (!load->is_on_pool || load->runner == &creel_self)
        return;
    change->has_superseded = true;
    creel_mutex_lock(&cache->loads_mutex);
    load->task.is_superseded = true;
    if (load->task.future) {
        creel_link_remove(&load->task.link);
        creel_link_append(&cache->superseded, &load->task.link);
    }
    creel_mutex_unlock(&cache->loads_mutex);
}

void creel_change_disown_waiting(creel_cache_change *change, creel_cache_shard *shard,
                                 const creel_cache_entry *entry)
{
    const creel_cache_entry *record =
        creel_cache_table_find(&shard->loading, &change->cache->secret, creel_cache_probe_of(entry));
    if (record && !creel_cache_load_of(record)->runner)
        creel_change_disown_load(change, shard, creel_cache_load_of(record));
}

void creel_change_disown_all(creel_cache_change *change, bool only_waiting)
{
    for (unsigned i = 0; i < change->locked; i++) {
        creel_cache_shard *shard = &change->cache->shards[i];
        creel_scan scan = creel_table_scan(&shard->loading, CREEL_CACHE_SLOT);
        for (creel_place place; creel_scan_next(&scan, &place);) {
            creel_cache_load *load = creel_cache_load_of(creel_cache_slot_entry(place.slot));
            if (!only_waiting || !load->runner)
                creel_change_disown_load(change, shard, load);
        }
    }
}

/* The newest go first, so that no worker that a cancellation frees starts another. */
void creel_cache_cancel_locked(creel_cache *cache, const creel_link *refreshes)
{
    CREEL_ASSERT_HELD(&cache->loads_mutex);
    while (!creel_link_is_empty(refreshes)) {
        creel_cache_load *load = CREEL_CONTAINER_OF(refreshes->previous, creel_cache_load, task.link);
        creel_link_remove(&load->task.link);
        creel_link_init(&load->task.link);
        creel_future *future = creel_future_retain(load->task.future);
        creel_mutex_unlock(&cache->loads_mutex);
        creel_future_cancel(future);
        creel_future_release(future);
        creel_mutex_lock(&cache->loads_mutex);
    }
}

void creel_cache_cancel_superseded(creel_cache *cache)
{
    creel_mutex_lock(&cache->loads_mutex);
    creel_cache_cancel_locked(cache, &cache->superseded);
    creel_mutex_unlock(&cache->loads_mutex);
}
