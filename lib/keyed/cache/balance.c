/* A balance runs with the gate and every shard locked. A put asks for one when its shard has grown past
 * `most`, or has had to take room from the others; so do a clear, an evict and a smaller capacity. It
 *   - doubles or halves an adaptive cache's shards until their mean count suits `split_at`. Doubling n shards
 *     moves to shard i + n the keys of shard i whose zone has that bit, and halving moves them back;
 *   - gives a large LRU cache a table for each zone;
 *   - changes every table to SipHash, if one is under attack;
 *   - sets each shard's `fewest` and `most`, and publishes the new layout.
 *
 * It evens out no counts itself, for a key's shard is fixed by its hash. Puts do that, because a shard that
 * is down to its `fewest` evicts from fuller ones.
 *
 * Shards split and merge only while they are small, so each step moves at most some thousands of entries. */
#include "keyed/cache/balance.h"

/* ThreadSanitizer follows 64 locks held at once, and the caller may hold some of its own. */
enum { MOST_DETECTED_CACHE_SHARDS = 16 };

void creel_cache_set_split_size(creel_cache *cache, size_t entries)
{
    cache->split_at = entries;
    cache->first.most = 0;
}

/* What moves from one shard to another: the keys whose zone, under `mask`, is the index of `to`. */
struct migration {
    creel_cache *cache;
    creel_cache_shard *from, *to;
    unsigned mask;
};

static bool migrates(const struct migration *migration, const creel_link *link)
{
    return (creel_cache_zone(creel_cache_entry_at(link)->hash) & migration->mask) == migration->to->index;
}

static size_t count_migrants(const struct migration *migration, const creel_link *head)
{
    size_t count = 0;
    CREEL_FOR_EACH_LINK (link, head)
        count += migrates(migration, link);
    return count;
}

/* After this, nothing can stop the migration halfway. */
static bool reserve_migration(const struct migration *migration)
{
    const creel_cache_shard *from = migration->from;
    creel_cache_shard *to = migration->to;
    const size_t entries =
        count_migrants(migration, &from->order.small) + count_migrants(migration, &from->order.main);
    const bool has_timers = !creel_link_is_empty(&from->timers.queue) || from->timers.heap.count > 0;
    return creel_cache_table_reserve(&to->table, entries) &&
           creel_cache_table_reserve(&to->loading, count_migrants(migration, &from->load_list)) &&
           creel_heap_reserve(&to->timers.heap, has_timers ? entries : 0);
}

static void migrate_entry(const struct migration *migration, creel_cache_entry *entry)
{
    creel_cache *cache = migration->cache;
    const size_t weight = creel_cache_entry_weight(&cache->shape, entry);
    const bool was_queued = creel_cache_entry_ttl_end(&cache->shape, entry) != CREEL_NEVER &&
                            creel_cache_entry_timer(&cache->shape, entry)->link.next;
    creel_cache_order_remove(&migration->from->order, entry, weight);
    creel_cache_shard_detach(cache, migration->from, entry);
    creel_cache_order_append(&migration->to->order, entry, weight);
    creel_cache_shard_attach(cache, migration->to, entry, was_queued);
}

static void migrate_load(const struct migration *migration, creel_cache_entry *record)
{
    creel_link_remove(&record->link);
    creel_cache_table_remove(&migration->from->loading, record);
    creel_link_append(&migration->to->load_list, &record->link);
    creel_cache_table_insert(&migration->to->loading, record);
}

static void migrate_list(const struct migration *migration, creel_link *head,
                         void (*move)(const struct migration *migration, creel_cache_entry *entry))
{
    for (creel_link *link = head->next, *next; link != head; link = next) {
        next = link->next;
        if (migrates(migration, link))
            move(migration, creel_cache_entry_at(link));
    }
}

static void trim_shard(creel_cache_shard *shard)
{
    creel_ghosts_trim(&shard->order.ghosts, shard->order.count);
    if (shard->timers.heap.count == 0) {
        const creel_heap unused = creel_heap_take(&shard->timers.heap);
        creel_heap_free(&unused);
    }
}

static void migrate(const struct migration *migration)
{
    migrate_list(migration, &migration->from->order.main, migrate_entry);
    migrate_list(migration, &migration->from->order.small, migrate_entry);
    migrate_list(migration, &migration->from->load_list, migrate_load);
    creel_cache_table_fit(&migration->from->table);
    trim_shard(migration->from);
    trim_shard(migration->to);
}

/* A shard that is merged away passes on its counts, and has nothing due. */
static void retire_shard(const struct migration *migration)
{
    creel_cache_shard *from = migration->from;
    creel_cache_shard *to = migration->to;
    to->hits += from->hits;
    to->misses += from->misses;
    to->evictions += from->evictions;
    to->expirations += from->expirations;
    to->loads += from->loads;
    to->load_failures += from->load_failures;
    from->hits = from->misses = from->evictions = from->expirations = from->loads = from->load_failures = 0;
    creel_cache_publish_due(migration->cache, from, CREEL_NEVER);
}

/* Shard `low` and its partner, as the number of shards doubles or halves. */
static struct migration migration_for(creel_cache *cache, unsigned low, unsigned count, unsigned new_count)
{
    creel_cache_shard *shard = creel_cache_shard_at(cache, low);
    creel_cache_shard *partner = creel_cache_shard_at(cache, low + (unsigned)creel_min(count, new_count));
    return new_count > count ? (struct migration){cache, shard, partner, new_count - 1}
                             : (struct migration){cache, partner, shard, new_count - 1};
}

static bool change_shard_count(creel_cache *cache, unsigned count, unsigned new_count)
{
    const unsigned pairs = (unsigned)creel_min(count, new_count);
    for (unsigned low = 0; low < pairs; low++) {
        const struct migration migration = migration_for(cache, low, count, new_count);
        if (!reserve_migration(&migration))
            return false;
    }
    for (unsigned low = 0; low < pairs; low++) {
        const struct migration migration = migration_for(cache, low, count, new_count);
        migrate(&migration);
        if (new_count < count)
            retire_shard(&migration);
    }
    return true;
}

static bool make_directory(creel_cache *cache)
{
    creel_cache_directory *directory = creel_alloc_zeroed(sizeof *directory);
    if (!directory)
        return false;
    directory->shards[0] = &cache->first;
    directory->due[0] = cache->first.due;
    for (unsigned i = 1; i < CREEL_CACHE_ZONES; i++)
        directory->due[i] = CREEL_NEVER;
    cache->directory = directory;
    return true;
}

/* Makes the shards from `count` up to twice that, which come as one block, and locks them. */
static bool lock_more_shards(creel_cache *cache, unsigned count)
{
    if (!cache->directory && !make_directory(cache))
        return false;
    creel_cache_shard **shards = cache->directory->shards + count;
    if (!shards[0]) {
        creel_cache_shard *block = creel_alloc_aligned(count * sizeof *block);
        if (!block)
            return false;
        for (unsigned i = 0; i < count; i++) {
            creel_cache_shard_init(&block[i], count + i);
            shards[i] = &block[i];
        }
    }
    for (unsigned i = 0; i < count; i++)
        creel_mutex_lock(&shards[i]->mutex);
    return true;
}

/* An LRU cache's table becomes one for each zone, so that none of them takes long to grow. */
static void split_table(creel_cache_shard *shard)
{
    creel_table *tables = creel_alloc_zeroed(CREEL_CACHE_ZONES * sizeof *tables);
    if (!tables)
        return;
    CREEL_FOR_EACH_LINK (link, &shard->order.main) {
        creel_cache_entry *entry = creel_cache_entry_at(link);
        if (!creel_cache_table_reserve(&tables[creel_cache_zone(entry->hash)], 1)) {
            for (unsigned i = 0; i < CREEL_CACHE_ZONES; i++)
                creel_table_free(&tables[i]);
            creel_free(tables);
            return;
        }
        creel_cache_table_insert(&tables[creel_cache_zone(entry->hash)], entry);
    }
    creel_table_free(&shard->table);
    shard->table = (creel_table){0};
    shard->tables = tables;
    shard->table_mask = CREEL_CACHE_ZONES - 1;
}

static void harden_list(const creel_cache *cache, const creel_link *head, creel_table *tables, unsigned mask)
{
    CREEL_FOR_EACH_LINK (link, head) {
        creel_cache_entry *entry = creel_cache_entry_at(link);
        entry->hash = creel_cache_harden(&cache->secret, creel_cache_entry_key(entry), entry->hash);
        creel_cache_table_insert(&tables[creel_cache_zone(entry->hash) & mask], entry);
    }
}

/* Keys keep their zones, so each table is refilled with its own entries and needs no more memory. */
static void harden_shard(const creel_cache *cache, creel_cache_shard *shard)
{
    for (unsigned i = 0; i <= shard->table_mask; i++)
        creel_cache_table_empty(&shard->tables[i]);
    creel_cache_table_empty(&shard->loading);
    harden_list(cache, &shard->order.main, shard->tables, shard->table_mask);
    harden_list(cache, &shard->order.small, shard->tables, shard->table_mask);
    harden_list(cache, &shard->load_list, &shard->loading, 0);
}

/* Returns the new number of shards, and raises `*locked` for those that it adds. */
static unsigned fit_shards(creel_cache *cache, size_t entries, unsigned *locked)
{
    const unsigned most = creel_host.detector ? MOST_DETECTED_CACHE_SHARDS : CREEL_CACHE_ZONES;
    unsigned count = *locked;
    while (count < most && entries >= cache->split_at * count && lock_more_shards(cache, count)) {
        *locked = 2 * count;
        if (!change_shard_count(cache, count, 2 * count))
            return count;
        count *= 2;
    }
    while (count > 1 && entries < cache->split_at * count / 4 && change_shard_count(cache, count, count / 2))
        count /= 2;
    return count;
}

/* Keys spread evenly, so equal counts give each shard about the entries that one shared order would keep.
 * `most` is well above any shard's count, so that a cache that grows comes back here only now and then. */
static void set_bounds(creel_cache_shard *shard, size_t mean)
{
    const size_t larger = shard->order.count > mean ? shard->order.count : mean;
    shard->fewest = mean - (mean + 7) / 8;
    shard->most = larger + larger / 4;
}

unsigned creel_cache_balance(creel_cache *cache, bool is_flooded)
{
    unsigned locked = creel_cache_shard_count(cache);
    size_t entries = 0;
    for (unsigned i = 0; i < locked; i++)
        entries += creel_cache_shard_at(cache, i)->order.count;

    uint32_t hardened = (uint32_t)creel_index_glance(&cache->layout) & CREEL_LAYOUT_HARDENED;
    if (is_flooded && !hardened) {
        hardened = CREEL_LAYOUT_HARDENED;
        for (unsigned i = 0; i < locked; i++)
            harden_shard(cache, creel_cache_shard_at(cache, i));
    }

    unsigned count = 1;
    if (cache->options.policy == CREEL_ADAPTIVE)
        count = fit_shards(cache, entries, &locked);
    else if (cache->first.table_mask == 0 && entries / CREEL_CACHE_ZONES >= cache->split_at)
        split_table(&cache->first);

    const uint32_t layout = hardened | (count - 1);
    for (unsigned i = 0; i < locked; i++) {
        creel_cache_shard *shard = creel_cache_shard_at(cache, i);
        shard->layout = i < count ? layout : CREEL_LAYOUT_CLOSED;
        set_bounds(shard, entries / count);
    }
    if (layout != creel_index_glance(&cache->layout))
        creel_index_publish(&cache->layout, layout);
    return locked;
}
