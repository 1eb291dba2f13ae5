#include "keyed/cache/shard.h"

void creel_cache_shard_init(creel_cache_shard *shard, unsigned index)
{
    *shard = (creel_cache_shard){.layout = CREEL_LAYOUT_CLOSED, .due = CREEL_NEVER, .index = (uint8_t)index};
    shard->tables = &shard->table;
    creel_mutex_init(&shard->mutex);
    creel_cache_order_reset(&shard->order);
    creel_cache_timers_init(&shard->timers);
    creel_link_init(&shard->load_list);
}

void creel_cache_shard_destroy(creel_cache_shard *shard)
{
    creel_table_free(&shard->table);
    creel_table_free(&shard->loading);
    if (shard->tables != &shard->table)
        creel_free(shard->tables);
    creel_cache_order_reset(&shard->order);
    creel_heap_free(&shard->timers.heap);
    creel_mutex_destroy(&shard->mutex);
}

/* Only the holder of the gate closes a shard or changes the layout. */
void creel_cache_await_layout(creel_cache *cache, creel_cache_shard *shard)
{
    creel_mutex_unlock(&shard->mutex);
    creel_mutex_lock(&cache->gate);
    creel_mutex_unlock(&cache->gate);
}

unsigned creel_cache_lock_shards(creel_cache *cache)
{
    const unsigned count = creel_cache_shard_count(cache);
    for (unsigned i = 0; i < count; i++)
        creel_mutex_lock_with(&creel_cache_shard_at(cache, i)->mutex, CREEL_POLL);
    return count;
}

void creel_cache_unlock_shards(creel_cache *cache, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        creel_mutex_unlock(&creel_cache_shard_at(cache, i)->mutex);
}

int64_t creel_cache_now_locked(const creel_cache *cache)
{
    if (!cache->options.now)
        return creel_now();
    const void *outer = creel_guard_enter(cache);
    const int64_t now = cache->options.now(cache->options.ctx);
    creel_guard_leave(outer);
    return creel_earlier(now, CREEL_NEVER - 1);
}

void creel_cache_publish_due(creel_cache *cache, creel_cache_shard *shard, int64_t due)
{
    shard->due = due;
    if (!cache->directory) {
        creel_gauge_write(&cache->due, (uint64_t)due);
        return;
    }
    int64_t *dues = cache->directory->due;
    unsigned soonest = 0;
    creel_mutex_lock(&cache->due_mutex);
    dues[shard->index] = due;
    for (unsigned i = 1; i < CREEL_CACHE_ZONES; i++)
        soonest = dues[i] < dues[soonest] ? i : soonest;
    const uint64_t revision = creel_gauge_read(&cache->due_revision);
    if ((int64_t)creel_gauge_read(&cache->due) != dues[soonest] ||
        (revision & CREEL_LAYOUT_MASK) != soonest) {
        creel_gauge_write(&cache->due, (uint64_t)dues[soonest]);
        creel_gauge_write(&cache->due_revision, (revision | CREEL_LAYOUT_MASK) + 1 + soonest);
    }
    creel_mutex_unlock(&cache->due_mutex);
}
