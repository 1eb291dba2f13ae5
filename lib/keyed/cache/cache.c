/* Making a cache, and the calls that change it. */
#include "keyed/cache/internal.h"

#include "base/sized.h"
#include "item/snapshot.h"

enum { SHARDS_PER_CPU = 32, MIN_SHARDS = 8, MIN_ENTRIES_PER_SHARD = 128, ENTRIES_PER_LRU_SHARD = 65536 };

static void entry_moved(const void *item, size_t index)
{
    creel_entry_extension(*(creel_entry *const *)item)->heap_index = index;
}

static bool are_valid(const creel_cache_options *options)
{
    return options->capacity > 0 && (options->policy == CREEL_LRU || options->policy == CREEL_ADAPTIVE) &&
           options->ttl_ns >= 0 && options->refresh_ns >= 0;
}

static size_t shard_count(const creel_cache_options *options)
{
    if (options->policy == CREEL_LRU)
        return creel_min(1 + options->capacity / ENTRIES_PER_LRU_SHARD, CREEL_MAX_SHARDS);
    size_t count = creel_spread(SHARDS_PER_CPU);
    while (count > MIN_SHARDS && count > options->capacity / MIN_ENTRIES_PER_SHARD)
        count /= 2;
    return count;
}

/* Every table gets its buckets now, because a change must know that it can insert before it locks a shard. */
static bool make_shards(creel_shards *shards, size_t count, size_t value_size)
{
    if (!creel_shards_init(shards, count, value_size))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!creel_table_reserve(&shards->array[i].table)) {
            creel_shards_destroy(shards);
            return false;
        }
    }
    return true;
}

creel_status creel_cache_create_sized(creel_cache **cache, const creel_type *type,
                                      const creel_cache_options *options, size_t options_size)
{
    creel_cache_options chosen;
    if (!cache || !creel_sized_read(&chosen, sizeof chosen, options, options_size) || !are_valid(&chosen))
        return CREEL_INVALID;
    const creel_status status = creel_check_type(type, 0);
    if (status != CREEL_OK)
        return status;
    creel_cache *made = creel_alloc_aligned(sizeof *made);
    if (!made || !make_shards(&made->shards, shard_count(&chosen), type->size)) {
        creel_free(made);
        return CREEL_NO_MEMORY;
    }
    made->type = *type;
    made->options = chosen;
    made->mutex = chosen.policy == CREEL_ADAPTIVE ? &made->adaptive_mutex : &made->shards.array[0].mutex;
    made->capacity = chosen.capacity;
    made->expiry = (creel_heap){.item_size = sizeof(creel_entry *), .moved = entry_moved};
    creel_mutex_init(&made->adaptive_mutex);
    creel_link_init(&made->lru);
    creel_adaptive_init(&made->adaptive);
    creel_flights_init(&made->flights, made, &made->type, made->mutex);
    *cache = made;
    return CREEL_OK;
}

/* on_remove and `drop` may call the cache, so it stays whole until nothing is left. */
void creel_cache_destroy(creel_cache *cache)
{
    if (!cache)
        return;
    while (cache->weight > 0)
        creel_cache_clear(cache);
    creel_cache_disown_loads(cache);
    creel_adaptive_reset(&cache->adaptive);
    creel_heap_free(&cache->expiry);
    creel_flights_destroy(&cache->flights);
    creel_mutex_destroy(&cache->adaptive_mutex);
    creel_shards_destroy(&cache->shards);
    creel_free(cache);
}

creel_status creel_cache_put_ttl(creel_cache *cache, creel_key key, const void *value, creel_timeout ttl)
{
    creel_status status =
        creel_check_keyed_call(cache, key, cache && creel_item_is_given(&cache->type, value));
    if (status != CREEL_OK)
        return status;
    const creel_probe probe = creel_shards_probe(&cache->shards, key);
    creel_entry *entry = creel_cache_entry_new(cache, &probe, value, ttl);
    creel_change change;
    creel_change_begin(&change, cache);
    creel_cache_disown_load(cache, &probe);
    status = creel_change_store(&change, &probe, entry, ttl);
    creel_change_commit(&change);
    if (status != CREEL_OK)
        creel_cache_entry_free(entry);
    return status;
}

creel_status creel_cache_put(creel_cache *cache, creel_key key, const void *value)
{
    return cache ? creel_cache_put_ttl(cache, key, value, creel_cache_default_ttl(cache)) : CREEL_INVALID;
}

creel_status creel_cache_pop(creel_cache *cache, creel_key key, void *value)
{
    const creel_status status = creel_check_keyed_call(cache, key, true);
    if (status != CREEL_OK)
        return status;
    const creel_probe probe = creel_shards_probe(&cache->shards, key);
    creel_change change;
    creel_change_begin(&change, cache);
    creel_cache_disown_load(cache, &probe);
    creel_entry *entry = creel_change_find(&change, &probe);
    const bool found = entry != NULL;
    if (found) {
        if (value)
            creel_move(value, entry->value, cache->type.size);
        creel_change_remove(&change, entry, value ? CREEL_POPPED : CREEL_POPPED_UNWANTED);
    }
    creel_change_commit(&change);
    return found ? CREEL_OK : CREEL_NOT_FOUND;
}

/* Checks the call. If it returns CREEL_OK, a change has begun, and every expired entry is leaving. */
static creel_status enter(creel_cache *cache, bool valid, creel_change *change)
{
    const creel_status status = creel_check_call(cache, valid);
    if (status == CREEL_OK) {
        creel_change_begin(change, cache);
        creel_change_expire(change, SIZE_MAX);
    }
    return status;
}

static void remove_victims(creel_change *change, size_t count, creel_cause cause)
{
    for (; count > 0 && change->cache->weight > 0; count--)
        creel_change_remove(change, creel_change_victim(change), (int)cause);
}

creel_status creel_cache_evict(creel_cache *cache, size_t count)
{
    creel_change change;
    const creel_status status = enter(cache, true, &change);
    if (status != CREEL_OK)
        return status;
    remove_victims(&change, count, CREEL_EVICTED);
    creel_change_commit(&change);
    return CREEL_OK;
}

creel_status creel_cache_resize(creel_cache *cache, size_t capacity)
{
    creel_change change;
    const creel_status status = enter(cache, capacity > 0, &change);
    if (status != CREEL_OK)
        return status;
    cache->capacity = capacity;
    creel_change_make_room(&change, 0);
    creel_change_commit(&change);
    return CREEL_OK;
}

creel_status creel_cache_clear(creel_cache *cache)
{
    creel_change change;
    const creel_status status = enter(cache, true, &change);
    if (status != CREEL_OK)
        return status;
    creel_cache_disown_loads(cache);
    remove_victims(&change, SIZE_MAX, CREEL_REMOVED);
    creel_adaptive_reset(&cache->adaptive);
    creel_heap expiry = creel_heap_take(&cache->expiry);
    creel_change_commit(&change);
    creel_heap_free(&expiry);
    return CREEL_OK;
}

static size_t size_locked(creel_change *change)
{
    creel_change_apply(change);
    return creel_shards_size(&change->cache->shards);
}

size_t creel_cache_size(creel_cache *cache)
{
    creel_change change;
    if (enter(cache, true, &change) != CREEL_OK)
        return 0;
    const size_t size = size_locked(&change);
    creel_change_commit(&change);
    return size;
}

static creel_status copy_locked(const creel_cache *cache, creel_snapshot *snapshot)
{
    if (cache->options.policy == CREEL_ADAPTIVE)
        return creel_shards_copy(&cache->shards, cache, snapshot);
    creel_status status = CREEL_OK;
    for (const creel_link *link = cache->lru.next; link != &cache->lru && status == CREEL_OK;
         link = link->next) {
        const creel_entry *entry = creel_entry_at(link);
        status =
            creel_snapshot_copy_in(snapshot, cache, creel_entry_key(entry, cache->type.size), entry->value);
    }
    return status;
}

creel_status creel_cache_snapshot(creel_cache *cache, creel_snapshot **snapshot)
{
    creel_change change;
    creel_status status = enter(cache, snapshot && cache && creel_type_is_readable(&cache->type), &change);
    if (status != CREEL_OK)
        return status;
    creel_change_apply(&change);
    creel_snapshot *built = creel_shards_new_snapshot(&cache->shards, &cache->type);
    status = built ? copy_locked(cache, built) : CREEL_NO_MEMORY;
    creel_change_commit(&change);
    return creel_snapshot_finish(built, status, snapshot);
}

/* Look-ups are held off while the clock is read, or a miss could be counted with the entry that it found
 * expired. */
creel_status creel_cache_get_stats_sized(creel_cache *cache, creel_cache_stats *stats, size_t stats_size)
{
    const creel_status status = creel_check_call(cache, stats);
    if (status != CREEL_OK)
        return status;
    creel_change change;
    creel_change_begin(&change, cache);
    const creel_shard_set shards = creel_cache_unheld(cache, creel_shards_all(&cache->shards));
    creel_shards_lock(&cache->shards, shards);
    creel_change_expire(&change, SIZE_MAX);
    creel_cache_stats now;
    memset(&now, 0, sizeof now); /* the padding too, where a later version may put a field */
    now.loads = cache->loads;
    now.load_failures = cache->load_failures;
    now.evictions = cache->evictions;
    now.expirations = cache->expirations;
    now.weight = cache->weight;
    now.capacity = cache->capacity;
    for (size_t i = 0; i < cache->shards.count; i++) {
        now.hits += cache->shards.array[i].tallies[CREEL_HITS];
        now.misses += cache->shards.array[i].tallies[CREEL_MISSES];
    }
    creel_shards_unlock(&cache->shards, shards);
    now.size = size_locked(&change);
    creel_change_commit(&change);
    creel_sized_write(stats, stats_size, &now, sizeof now);
    return CREEL_OK;
}
