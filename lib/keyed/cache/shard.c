#include "keyed/cache/shard.h"

void creel_cache_shard_init(creel_cache_shard *shard, unsigned index, unsigned count)
{
    *shard = (creel_cache_shard){
        .index = (uint8_t)index, .shard_mask = (uint8_t)(count - 1), .version = 1, .due = CREEL_NEVER};
    shard->tables = &shard->table;
    creel_mutex_init(&shard->mutex);
    creel_cache_order_reset(&shard->order);
    creel_cache_timers_init(&shard->timers);
}

void creel_cache_shard_free_storage(creel_cache *cache, creel_cache_shard *shard)
{
    creel_cache_table_retire(&shard->table, cache);
    creel_table_free(&shard->loading);
    shard->table = shard->loading = (creel_table){0};
    creel_cache_order_reset(&shard->order);
    creel_heap_free(&shard->timers.heap);
    creel_cache_timers_init(&shard->timers);
}

void creel_cache_shard_destroy(creel_cache *cache, creel_cache_shard *shard)
{
    creel_cache_shard_free_storage(cache, shard);
    if (shard->tables != &shard->table)
        creel_free(shard->tables);
    creel_mutex_destroy(&shard->mutex);
}

void creel_cache_lock_contended(creel_cache *cache, creel_cache_shard *shard, bool only_reads)
{
    if (only_reads && cache->options.policy == CREEL_ADAPTIVE && creel_type_is_plain(&cache->type) &&
        !cache->shape.idle)
        creel_readers_start(&cache->readers);
    creel_mutex_lock_contended(&shard->mutex, shard == &cache->first ? CREEL_PAUSE : CREEL_POLL, CREEL_NEVER);
}

void creel_cache_unlock_closed(creel_cache *cache, creel_cache_shard *shard)
{
    creel_mutex_unlock(&shard->mutex);
    creel_mutex_lock(&cache->gate);
    creel_mutex_unlock(&cache->gate);
}

int64_t creel_cache_now_locked(const creel_cache *cache)
{
    CREEL_ASSERT(!creel_holds_no_mutex());
    if (!cache->options.now)
        return creel_boot_time();
    const void *outer = creel_guard_enter(cache);
    const int64_t now = cache->options.now(cache->options.ctx);
    creel_guard_leave(outer);
    return creel_earlier(now, CREEL_NEVER - 1);
}

void creel_cache_publish_due(creel_cache *cache, creel_cache_shard *shard, int64_t due)
{
    shard->due = due;
    if (!cache->dues) {
        creel_gauge_write(&cache->due, (uint64_t)due);
        return;
    }
    int64_t *dues = cache->dues;
    unsigned soonest = 0;
    creel_mutex_lock(&cache->due_mutex);
    dues[shard->index] = due;
    for (unsigned i = 1; i <= shard->shard_mask; i++)
        soonest = dues[i] < dues[soonest] ? i : soonest;
    const uint64_t revision = creel_gauge_read(&cache->due_revision);
    if ((int64_t)creel_gauge_read(&cache->due) != dues[soonest] || revision % CREEL_CACHE_ZONES != soonest) {
        creel_gauge_write(&cache->due, (uint64_t)dues[soonest]);
        creel_gauge_write(&cache->due_revision, (revision | (CREEL_CACHE_ZONES - 1)) + 1 + soonest);
    }
    creel_mutex_unlock(&cache->due_mutex);
}
