/* Making a cache, and the calls on the whole of it. */
#include "base/random.h"
#include "base/sized.h"
#include "keyed/cache/load.h"
#include "keyed/cache/split.h"

static bool are_cache_options_valid(const creel_cache_options *options)
{
    return options->capacity > 0 && (options->policy == CREEL_LRU || options->policy == CREEL_ADAPTIVE) &&
           options->ttl_ns >= 0 && options->refresh_ns >= 0 && options->idle_ns >= 0 &&
           options->retry_ns >= 0 && options->load_limit_ns >= 0 && !options->pool == !options->reload;
}

creel_status creel_cache_create_sized(creel_cache **cache, const creel_type *type,
                                      const creel_cache_options *options, size_t options_size)
{
    creel_cache_options chosen;
    if (!cache || !creel_sized_read(&chosen, sizeof chosen, options, options_size) ||
        !are_cache_options_valid(&chosen))
        return CREEL_INVALID;
    const creel_status status = creel_check_type(type, 0);
    if (status != CREEL_OK)
        return status;
    creel_cache *made = creel_alloc_aligned(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    made->type = *type;
    made->shape = creel_cache_shape_for(&chosen, type->size);
    creel_random_bytes(&made->secret, sizeof made->secret);
    made->options = chosen;
    made->ttl = chosen.ttl_ns > 0 ? creel_ns(chosen.ttl_ns) : CREEL_FOREVER;
    made->forks = creel_forks;
    made->shards = &made->first;
    made->capacity = chosen.capacity;
    atomic_init(&made->due, CREEL_NEVER);
    atomic_init(&made->room, chosen.capacity);
    creel_mutex_init(&made->gate);
    creel_mutex_init(&made->due_mutex);
    creel_mutex_init(&made->loads_mutex);
    creel_flights_init(&made->flights, made, &made->type, &made->loads_mutex);
    creel_link_init(&made->refreshes);
    creel_link_init(&made->superseded);
    creel_waitq_init(&made->destroyer);
    creel_cache_shard_init(&made->first, 0, 1);
    creel_cache_set_split_size(made, CREEL_CACHE_SPLIT_AT);
    *cache = made;
    return CREEL_OK;
}

/* Moves the members of `list` to the end of `head`, and leaves `list` unusable. */
static void splice_queue(creel_link *head, const creel_link *list)
{
    if (creel_link_is_empty(list))
        return;
    list->next->previous = head->previous;
    head->previous->next = list->next;
    list->previous->next = head;
    head->previous = list->previous;
}

/* What a clear takes from the shards, to be freed after the unlock. */
struct cleared_storage {
    creel_table tables[CREEL_CACHE_ZONES];
    void *heaps[CREEL_CACHE_ZONES];
    unsigned table_count;
};

static void empty_shard(creel_cache_change *change, creel_cache_shard *shard, creel_link *entries,
                        struct cleared_storage *storage)
{
    creel_cache_begin_write(shard);
    change->freed += shard->order.weight;
    splice_queue(entries, &shard->order.small);
    splice_queue(entries, &shard->order.main);
    creel_cache_order_reset(&shard->order);
    for (unsigned i = shard->index & shard->table_mask; i <= shard->table_mask; i += shard->shard_mask + 1U)
        storage->tables[storage->table_count++] = creel_table_take(&shard->tables[i]);
    storage->heaps[shard->index] = shard->timers.heap.nodes;
    creel_cache_timers_init(&shard->timers);
    shard->key_room = 0;
    if (shard->due != CREEL_NEVER)
        creel_cache_publish_due(change->cache, shard, CREEL_NEVER);
}

/* Moves every entry to the list `entries`, in time that does not depend on their number, and unlocks. */
static CREEL_NOINLINE void empty_shards_and_unlock(creel_cache_change *change, creel_link *entries)
{
    struct cleared_storage storage = {.table_count = 0};
    const unsigned shards = change->locked;
    for (unsigned i = 0; i < shards; i++)
        empty_shard(change, &change->cache->shards[i], entries, &storage);
    creel_change_unlock(change);
    for (unsigned i = 0; i < storage.table_count; i++)
        creel_cache_table_retire(&storage.tables[i], change->cache);
    for (unsigned i = 0; i < shards; i++)
        creel_free(storage.heaps[i]);
}

/* Ends a change that holds every shard by removing every entry. True if anything left during the change. */
static bool remove_all_and_unlock(creel_cache_change *change, creel_cause cause)
{
    creel_link entries;
    creel_link_init(&entries);
    empty_shards_and_unlock(change, &entries);
    const bool had_entries = change->deferred.leaving.first || !creel_link_is_empty(&entries);
    creel_change_dispose(change);
    for (creel_link *link = entries.next, *next; link != &entries; link = next) {
        next = link->next;
        creel_cache_entry_at(link)->fate = cause & 7;
        creel_cache_dispose(change->cache, creel_cache_entry_at(link));
    }
    creel_readers_collect(&change->cache->readers);
    return had_entries;
}

creel_status creel_cache_clear(creel_cache *cache)
{
    creel_cache_change change;
    const creel_status status = creel_change_begin_on_whole(&change, cache, true);
    if (status != CREEL_OK)
        return status;
    creel_change_disown_all(&change, false);
    remove_all_and_unlock(&change, CREEL_REMOVED);
    return CREEL_OK;
}

void creel_cache_destroy(creel_cache *cache)
{
    if (creel_check_call(cache, true) != CREEL_OK)
        return;
    if (creel_cache_has_pool(cache))
        creel_cache_end_refreshes(cache);
    /* on_remove and `drop` may call the cache, so it stays whole until nothing is left. */
    creel_cache_change change;
    do
        creel_change_begin_on_whole(&change, cache, true);
    while (remove_all_and_unlock(&change, CREEL_REMOVED));

    if (cache->shards != &cache->first) {
        for (unsigned i = 0; i <= cache->shards->shard_mask; i++)
            creel_cache_shard_destroy(cache, &cache->shards[i]);
        creel_free(cache->shards);
    }
    creel_cache_shard_destroy(cache, &cache->first);
    creel_readers_destroy(&cache->readers);
    creel_waitq_destroy(&cache->destroyer);
    creel_flights_destroy(&cache->flights);
    creel_mutex_destroy(&cache->loads_mutex);
    creel_mutex_destroy(&cache->due_mutex);
    creel_mutex_destroy(&cache->gate);
    creel_detector_forget((const void *)&cache->last_shard);
    creel_free(cache);
}

/* The first shard keeps the counts that it had when it was split. */
static creel_cache_stats sum_shards(const creel_cache_change *change)
{
    creel_cache_stats sum;
    memset(&sum, 0, sizeof sum); /* the padding too, where a later version may put a field */
    sum.capacity = change->cache->capacity;
    sum.hits = creel_readers_total(&change->cache->readers);
    const unsigned count = change->locked > 1 ? change->locked + 1U : 1;
    for (unsigned i = 0; i < count; i++) {
        const creel_cache_shard *shard =
            i < change->locked ? &change->cache->shards[i] : &change->cache->first;
        sum.hits += shard->hits;
        sum.misses += shard->misses;
        sum.loads += shard->loads;
        sum.load_failures += shard->load_failures;
        sum.evictions += shard->evictions;
        sum.expirations += shard->expirations;
        sum.size += shard->order.count;
        sum.weight += shard->order.weight;
    }
    return sum;
}

creel_status creel_cache_get_stats_sized(creel_cache *cache, creel_cache_stats *stats, size_t stats_size)
{
    creel_cache_change change;
    const creel_status status = creel_change_begin_on_whole(&change, cache, stats);
    if (status != CREEL_OK)
        return status;
    const creel_cache_stats sum = sum_shards(&change);
    creel_change_unlock_and_dispose(&change);
    creel_sized_write(stats, stats_size, &sum, sizeof sum);
    return CREEL_OK;
}

size_t creel_cache_size(creel_cache *cache)
{
    creel_cache_stats stats;
    return creel_cache_get_stats_sized(cache, &stats, sizeof stats) == CREEL_OK ? stats.size : 0;
}

creel_status creel_cache_evict(creel_cache *cache, size_t count)
{
    creel_cache_change change;
    const creel_status status = creel_change_begin_on_whole(&change, cache, true);
    if (status != CREEL_OK)
        return status;
    const size_t size = sum_shards(&change).size;
    if (count < size) {
        while (count-- > 0)
            creel_change_evict(&change);
        creel_change_unlock_and_dispose(&change);
    } else {
        change.shard->evictions += size;
        creel_change_disown_all(&change, true);
        remove_all_and_unlock(&change, CREEL_EVICTED);
    }
    return CREEL_OK;
}

/* Room that a smaller capacity takes away is made as for an entry of that weight. */
creel_status creel_cache_resize(creel_cache *cache, size_t capacity)
{
    creel_cache_change change;
    const creel_status status = creel_change_begin_on_whole(&change, cache, capacity > 0);
    if (status != CREEL_OK)
        return status;
    if (capacity < cache->capacity)
        creel_change_make_room(&change, cache->capacity - capacity);
    change.freed += capacity - cache->capacity;
    cache->capacity = capacity;
    creel_change_unlock_and_dispose(&change);
    return CREEL_OK;
}

creel_status creel_cache_expire(creel_cache *cache, size_t *removed)
{
    const creel_status status = creel_check_call(cache, true);
    if (status != CREEL_OK)
        return status;
    creel_cache_change change;
    creel_change_init(&change, cache);
    creel_change_lock(&change);
    const bool is_due = creel_change_has_reached(&change, (int64_t)creel_gauge_read(&cache->due));
    creel_change_unlock(&change);
    const size_t count = is_due ? creel_change_expire_all(&change) : 0;
    creel_change_dispose(&change);
    if (removed)
        *removed = count;
    return CREEL_OK;
}
