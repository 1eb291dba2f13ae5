#include "keyed/cache/split.h"

enum {
    FEWEST_CACHE_SHARDS = 8,
    /* ThreadSanitizer follows 64 locks held at once, and the caller may hold some of its own. */
    MOST_DETECTED_CACHE_SHARDS = 16,
    TABLE_SPLIT_FACTOR = 16
};

void creel_cache_set_split_size(creel_cache *cache, size_t entries)
{
    cache->split_at = entries;
    cache->first.split_at = entries * (cache->options.policy == CREEL_LRU ? TABLE_SPLIT_FACTOR : 1);
}

static bool split_table(creel_cache *cache, creel_cache_shard *shard)
{
    creel_table *tables = creel_alloc_zeroed(CREEL_CACHE_ZONES * sizeof *tables);
    if (!tables)
        return false;
    creel_scan scan = creel_table_scan(&shard->table, CREEL_CACHE_SLOT);
    for (creel_place place; creel_scan_next(&scan, &place);) {
        creel_cache_entry *entry = creel_cache_slot_entry(place.slot);
        creel_table *table = &tables[creel_cache_zone(entry->hash)];
        if (!creel_cache_table_reserve(table, cache, 1)) {
            for (unsigned i = 0; i < CREEL_CACHE_ZONES; i++)
                creel_table_free(&tables[i]);
            creel_free(tables);
            return false;
        }
        creel_cache_table_insert(table, &cache->secret, entry);
    }
    creel_cache_table_retire(&shard->table, cache);
    shard->table = (creel_table){0};
    shard->tables = tables;
    shard->table_mask = CREEL_CACHE_ZONES - 1;
    return true;
}

/* Judges how many entries the cache will hold by the mean weight of those that it has. */
static unsigned choose_shard_count(const creel_cache *cache)
{
    const size_t entries = cache->capacity / (cache->first.order.weight / cache->first.order.count);
    const size_t least = (cache->split_at + FEWEST_CACHE_SHARDS - 1) / FEWEST_CACHE_SHARDS;
    const unsigned most = creel_host.detector ? MOST_DETECTED_CACHE_SHARDS : CREEL_CACHE_ZONES;
    unsigned count = 2;
    while (count < most && entries / count / 2 >= least)
        count *= 2;
    return count;
}

static void count_by_shard(const creel_table *table, unsigned mask, uint32_t *counts)
{
    creel_scan scan = creel_table_scan(table, CREEL_CACHE_SLOT);
    for (creel_place place; creel_scan_next(&scan, &place);)
        counts[creel_cache_slot_entry(place.slot)->hash & mask]++;
}

/* New shards with room for all that the first has, followed by space for their `dues`; or NULL. */
static creel_cache_shard *make_shards(creel_cache *cache, unsigned count)
{
    const creel_cache_shard *first = &cache->first;
    uint32_t entries[CREEL_CACHE_ZONES] = {0}, loads[CREEL_CACHE_ZONES] = {0};
    count_by_shard(&first->table, count - 1, entries);
    count_by_shard(&first->loading, count - 1, loads);
    const bool has_timers = !creel_link_is_empty(&first->timers.queue) || first->timers.heap.count > 0;

    creel_cache_shard *shards =
        creel_alloc_aligned(count * sizeof *shards + CREEL_CACHE_ZONES * sizeof *cache->dues);
    for (unsigned i = 0; shards && i < count; i++) {
        creel_cache_shard_init(&shards[i], i, count);
        shards[i].split_at = count < CREEL_CACHE_ZONES ? cache->split_at * TABLE_SPLIT_FACTOR : SIZE_MAX;
        if (!creel_cache_table_reserve(&shards[i].table, cache, entries[i]) ||
            !creel_cache_table_reserve(&shards[i].loading, cache, loads[i]) ||
            !creel_heap_reserve(&shards[i].timers.heap, has_timers ? entries[i] : 0)) {
            for (unsigned made = 0; made <= i; made++)
                creel_cache_shard_destroy(cache, &shards[made]);
            creel_free(shards);
            return NULL;
        }
    }
    return shards;
}

static void move_entries(creel_cache *cache, const creel_link *queue, unsigned mask)
{
    while (!creel_link_is_empty(queue)) {
        creel_cache_entry *entry = creel_cache_entry_at(queue->next);
        creel_cache_shard *shard = &cache->shards[entry->hash & mask];
        const size_t weight = creel_cache_entry_weight(&cache->shape, entry);
        const bool was_queued = creel_cache_entry_ttl_end(&cache->shape, entry) != CREEL_NEVER &&
                                creel_cache_entry_timer(&cache->shape, entry)->link.next;
        creel_cache_order_remove(&cache->first.order, entry, weight);
        creel_cache_shard_detach(cache, &cache->first, entry);
        creel_cache_order_append(&shard->order, entry, weight);
        creel_cache_shard_attach(cache, shard, entry, was_queued);
    }
}

/* The new shards need no locks, because no other thread can find them until `last_shard` is published. */
static bool split_shard(creel_cache *cache)
{
    creel_cache_shard *first = &cache->first;
    const unsigned count = choose_shard_count(cache);
    creel_cache_shard *shards = make_shards(cache, count);
    if (!shards)
        return false;
    cache->shards = shards;
    cache->dues = (int64_t *)(void *)(shards + count);
    for (unsigned i = 0; i < count; i++)
        cache->dues[i] = CREEL_NEVER;
    creel_cache_publish_due(cache, shards, CREEL_NEVER);
    move_entries(cache, &first->order.main, count - 1);
    move_entries(cache, &first->order.small, count - 1);
    creel_scan scan = creel_table_scan(&first->loading, CREEL_CACHE_SLOT);
    for (creel_place place; creel_scan_next(&scan, &place);) {
        creel_cache_entry *record = creel_cache_slot_entry(place.slot);
        creel_cache_table_insert(&shards[record->hash % count].loading, &cache->secret, record);
    }
    for (unsigned i = 0; i < count; i++)
        creel_cache_table_reserve(&shards[i].table, cache, 0); /* in case it is crowded */
    creel_cache_shard_free_storage(cache, first);
    first->is_closed = true;
    creel_publish(&cache->last_shard, count - 1);
    return true;
}

void creel_cache_split_locked(creel_cache *cache, creel_cache_shard *shard)
{
    CREEL_ASSERT_HELD(&shard->mutex);
    creel_cache_begin_write(shard);
    const bool splits_shard = shard == &cache->first && cache->options.policy == CREEL_ADAPTIVE;
    const bool has_split = splits_shard ? split_shard(cache) : split_table(cache, shard);
    shard->split_at = has_split ? SIZE_MAX : shard->order.count + shard->order.count / 4 + 1;
}
