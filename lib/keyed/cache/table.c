#include "keyed/cache/table.h"

/* In a smaller table, a probe leaves an overfilled part before it is long enough to count as crowded. */
enum { LEAST_SPREAD_GROUPS = 1024 };

uint32_t creel_cache_harden(const creel_secret *secret, creel_key key, uint32_t hash)
{
    return (uint32_t)creel_hash_strong(secret, key.data, key.size) * CREEL_CACHE_ZONES +
           creel_cache_zone(hash);
}

uint64_t creel_cache_slot_hash(const void *slot, const void *ctx)
{
    (void)ctx;
    return creel_cache_table_hash(creel_cache_slot_entry(slot)->hash);
}

creel_cache_entry *creel_cache_table_search(creel_table *table, creel_key key, uint32_t hash)
{
    const creel_place place = creel_table_search(table, CREEL_CACHE_SLOT, creel_cache_table_hash(hash),
                                                 creel_cache_slot_has_key, &key);
    return place.slot ? creel_cache_slot_entry(place.slot) : NULL;
}

void creel_cache_table_fit(creel_table *table)
{
    if (table->count == 0)
        creel_table_shrink(table, CREEL_CACHE_SLOT, creel_cache_slot_hash, NULL);
    else
        creel_table_grow(table, CREEL_CACHE_SLOT, 0, creel_cache_slot_hash, NULL);
}

/* Removing entries in the order of a walk leaves the rest in one part of the table, which new keys then
 * overfill. More room cures that, where a change to SipHash would hold up the whole cache. The table then
 * keeps its size until its count has halved, so chosen keys cannot make it grow and shrink by turns. */
bool creel_cache_table_spread(creel_table *table)
{
    if (table->group_count < LEAST_SPREAD_GROUPS || table->count <= table->limit / 2)
        return false;
    table->state = CREEL_TABLE_SOUND;
    if (!creel_table_grow(table, CREEL_CACHE_SLOT, table->count, creel_cache_slot_hash, NULL))
        return false;
    table->failed_shrinks = 1;
    return table->state == CREEL_TABLE_SOUND;
}

void creel_cache_table_empty(creel_table *table)
{
    if (table->groups)
        memset(table->groups, 0, table->group_count * sizeof *table->groups);
    table->count = 0;
    table->state = CREEL_TABLE_REHASHED;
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
