#include "keyed/cache/table.h"

#include "keyed/cache/shard.h"

uint64_t creel_cache_salted_hash(const creel_secret *secret, unsigned salt, creel_key key)
{
    return creel_hash_strong(secret, salt, key.data, key.size);
}

creel_cache_entry *creel_cache_table_search(creel_table *table, creel_key key, uint64_t hash)
{
    const creel_place place =
        creel_table_search(table, CREEL_CACHE_SLOT, hash, creel_cache_slot_has_key, &key);
    return place.slot ? creel_cache_slot_entry(place.slot) : NULL;
}

struct cache_hasher {
    const creel_secret *secret;
    unsigned salt;
};

static uint64_t hash_cache_slot(const void *slot, const void *ctx)
{
    const struct cache_hasher *hasher = ctx;
    return creel_cache_table_hash(hasher->secret, hasher->salt,
                                  creel_cache_probe_of(creel_cache_slot_entry(slot)));
}

void creel_cache_table_retire(const creel_table *table, creel_cache *cache)
{
    if (table->groups)
        creel_readers_retire(&cache->readers, table->groups, creel_table_bytes(table, CREEL_CACHE_SLOT));
}

static void retire_if_moved(const creel_table *table, const creel_table *before, creel_cache *cache)
{
    if (table->groups != before->groups)
        creel_cache_table_retire(before, cache);
}

bool creel_cache_table_rebuild(creel_table *table, creel_cache *cache, size_t extra)
{
    creel_table before = *table;
    if (creel_table_is_crowded(table))
        creel_table_rehash(table, CREEL_CACHE_SLOT, hash_cache_slot,
                           &(struct cache_hasher){&cache->secret, creel_table_next_salt(table)});
    retire_if_moved(table, &before, cache);
    before = *table;
    const bool has_room = creel_table_reserve(table, CREEL_CACHE_SLOT, extra, hash_cache_slot,
                                              &(struct cache_hasher){&cache->secret, table->salt});
    retire_if_moved(table, &before, cache);
    return has_room;
}

void creel_cache_table_shrink(creel_table *table, creel_cache *cache)
{
    const creel_table before = *table;
    creel_table_trim(table, CREEL_CACHE_SLOT, hash_cache_slot,
                     &(struct cache_hasher){&cache->secret, table->salt});
    retire_if_moved(table, &before, cache);
    creel_cache_table_rebuild(table, cache, 0);
}

size_t creel_cache_table_gather(creel_scan *scan, creel_cache_entry **entries)
{
    size_t count = 0;
    for (creel_place place; count < CREEL_CACHE_BATCH && creel_scan_next(scan, &place); count++) {
        entries[count] = creel_cache_slot_entry(place.slot);
        __builtin_prefetch(entries[count]);
        __builtin_prefetch(entries[count] + 1);
    }
    return count;
}
