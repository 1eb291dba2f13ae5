/* A table whose slots point to cache entries.
 *
 * An entry keeps 32 bits of its key's hash. The lowest six are its zone, the next eight its mark, and the
 * highest its position. So an entry has the same position in whichever table it is. */
#ifndef CREEL_LIB_KEYED_CACHE_TABLE_H
#define CREEL_LIB_KEYED_CACHE_TABLE_H

#include "base/hash.h"
#include "keyed/cache/entry.h"
#include "store/table.h"

enum { CREEL_CACHE_ZONES = 64, CREEL_CACHE_SLOT = sizeof(creel_cache_entry *) };

typedef struct creel_cache_probe {
    creel_key key;
    uint32_t hash;
} creel_cache_probe;

static CREEL_INLINE creel_cache_probe creel_cache_probe_for(const creel_secret *secret, creel_key key)
{
    return (creel_cache_probe){key, (uint32_t)creel_hash(secret, key.data, key.size)};
}

static CREEL_INLINE unsigned creel_cache_zone(uint32_t hash)
{
    return hash % CREEL_CACHE_ZONES;
}

/* The hash for a cache that is under attack: SipHash, but for the zone. */
CREEL_COLD uint32_t creel_cache_harden(const creel_secret *secret, creel_key key, uint32_t hash);

static CREEL_INLINE uint64_t creel_cache_table_hash(uint32_t hash)
{
    return (uint64_t)hash << 32 | (uint8_t)(hash / CREEL_CACHE_ZONES);
}

static CREEL_INLINE creel_cache_entry *creel_cache_slot_entry(const void *slot)
{
    return *(creel_cache_entry *const *)slot;
}

uint64_t creel_cache_slot_hash(const void *slot, const void *ctx);

static CREEL_INLINE bool creel_cache_slot_has_key(const void *slot, const void *ctx)
{
    const creel_cache_entry *entry = creel_cache_slot_entry(slot);
    const creel_key *key = ctx;
    return entry->key_size == key->size && creel_bytes_equal((const void *)(entry + 1), key->data, key->size);
}

static CREEL_INLINE bool creel_cache_slot_is(const void *slot, const void *entry)
{
    return creel_cache_slot_entry(slot) == entry;
}

static CREEL_INLINE void creel_cache_table_prefetch(const creel_table *table, uint32_t hash)
{
    creel_table_prefetch((uintptr_t)table->groups, table->group_count, CREEL_CACHE_SLOT,
                         creel_cache_table_hash(hash));
}

/* Out of line, so that the caller need not keep the key in memory. */
creel_cache_entry *creel_cache_table_search(creel_table *table, creel_key key, uint32_t hash);

static CREEL_INLINE creel_cache_entry *creel_cache_table_find(creel_table *table,
                                                              const creel_cache_probe *probe)
{
    const uint64_t hash = creel_cache_table_hash(probe->hash);
    const creel_key key = probe->key;
    const creel_place guess = creel_table_guess(table, CREEL_CACHE_SLOT, hash);
    if (guess.slot && CREEL_LIKELY(creel_cache_slot_has_key(guess.slot, &key)))
        return creel_cache_slot_entry(guess.slot);
    return guess.slot || creel_table_may_be_away(table, hash)
               ? creel_cache_table_search(table, key, probe->hash)
               : NULL;
}

static CREEL_INLINE creel_place creel_cache_table_locate(creel_table *table, const creel_cache_entry *entry)
{
    const creel_place place = creel_table_find(table, CREEL_CACHE_SLOT, creel_cache_table_hash(entry->hash),
                                               creel_cache_slot_is, entry);
    if (!place.slot)
        __builtin_unreachable(); /* the entry is in the table */
    return place;
}

static CREEL_INLINE bool creel_cache_table_reserve(creel_table *table, size_t extra)
{
    return creel_table_reserve(table, CREEL_CACHE_SLOT, extra, creel_cache_slot_hash, NULL);
}

/* There must be room. False if the table's probes have been far longer than chance allows. */
static CREEL_INLINE bool creel_cache_table_insert(creel_table *table, creel_cache_entry *entry)
{
    const creel_place place =
        creel_table_insert(table, CREEL_CACHE_SLOT, creel_cache_table_hash(entry->hash));
    *(creel_cache_entry **)place.slot = entry;
    return table->state != CREEL_TABLE_CROWDED;
}

static CREEL_INLINE void creel_cache_table_remove(creel_table *table, const creel_cache_entry *entry)
{
    creel_table_remove(table, creel_cache_table_hash(entry->hash), creel_cache_table_locate(table, entry));
}

/* For after a removal. A table of two entries or more keeps room for another, which a put may have reserved.
 */
static CREEL_INLINE void creel_cache_table_trim(creel_table *table)
{
    if (CREEL_UNLIKELY(creel_table_is_sparse(table)) && table->count >= 2)
        creel_table_shrink(table, CREEL_CACHE_SLOT, creel_cache_slot_hash, NULL);
}

/* Makes the table as small as its entries allow, if there is memory for that. */
void creel_cache_table_fit(creel_table *table);
/* Doubles a crowded table if it is large and over half full. True if it is then no longer crowded. */
CREEL_COLD bool creel_cache_table_spread(creel_table *table);
/* Forgets its entries, to take them again under SipHash. It keeps its room. */
void creel_cache_table_empty(creel_table *table);

/* Takes up to CREEL_CACHE_BATCH entries from a scan and starts to fetch them, so that their cache misses
 * overlap. Returns how many. */
enum { CREEL_CACHE_BATCH = 32 };
size_t creel_cache_table_gather(creel_scan *scan, creel_cache_entry **entries);

#endif
