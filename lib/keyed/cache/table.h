/* A table whose slots point to cache entries.
 *
 * An entry keeps 32 bits of its key's quick hash. The lowest six are its zone, the next eight its mark, and
 * the highest its position. A table that has a salt (store/table.h) hashes the key again for the last two. */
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

static CREEL_INLINE creel_cache_probe creel_cache_probe_of(const creel_cache_entry *entry)
{
    return (creel_cache_probe){creel_cache_entry_key(entry), entry->hash};
}

static CREEL_INLINE unsigned creel_cache_zone(uint32_t hash)
{
    return hash % CREEL_CACHE_ZONES;
}

static CREEL_INLINE uint64_t creel_cache_unsalted_hash(uint32_t hash)
{
    return (uint64_t)hash << 32 | (uint8_t)(hash / CREEL_CACHE_ZONES);
}

CREEL_COLD uint64_t creel_cache_salted_hash(const creel_secret *secret, unsigned salt, creel_key key);

/* The key's hash in a table that has this salt. */
static CREEL_INLINE uint64_t creel_cache_table_hash(const creel_secret *secret, unsigned salt,
                                                    creel_cache_probe probe)
{
    return CREEL_LIKELY(salt == 0) ? creel_cache_unsalted_hash(probe.hash)
                                   : creel_cache_salted_hash(secret, salt, probe.key);
}

static CREEL_INLINE creel_cache_entry *creel_cache_slot_entry(const void *slot)
{
    return *(creel_cache_entry *const *)slot;
}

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

/* For a table that has a salt, this is harmless but no help. */
static CREEL_INLINE void creel_cache_table_prefetch(const creel_table *table, uint32_t hash)
{
    creel_table_prefetch((uintptr_t)table->groups, table->group_count, CREEL_CACHE_SLOT,
                         creel_cache_unsalted_hash(hash));
}

/* Out of line, so that the caller need not keep the key in memory. */
creel_cache_entry *creel_cache_table_search(creel_table *table, creel_key key, uint64_t hash);

static CREEL_INLINE creel_cache_entry *creel_cache_table_find(creel_table *table, const creel_secret *secret,
                                                              creel_cache_probe probe)
{
    const uint64_t hash = creel_cache_table_hash(secret, table->salt, probe);
    const creel_place guess = creel_table_guess(table, CREEL_CACHE_SLOT, hash);
    if (guess.slot && CREEL_LIKELY(creel_cache_slot_has_key(guess.slot, &probe.key)))
        return creel_cache_slot_entry(guess.slot);
    return guess.slot || creel_table_may_be_away(table, hash)
               ? creel_cache_table_search(table, probe.key, hash)
               : NULL;
}

/* Frees a table's block once no hit can be reading it. */
void creel_cache_table_retire(const creel_table *table, creel_cache *cache);

CREEL_COLD bool creel_cache_table_rebuild(creel_table *table, creel_cache *cache, size_t extra);

/* Makes room for `extra` more entries, and rehashes the table if it is crowded. */
static CREEL_INLINE bool creel_cache_table_reserve(creel_table *table, creel_cache *cache, size_t extra)
{
    return CREEL_LIKELY(extra <= table->limit - table->count && !creel_table_is_crowded(table)) ||
           creel_cache_table_rebuild(table, cache, extra);
}

/* There must be room. */
static CREEL_INLINE void creel_cache_table_insert(creel_table *table, const creel_secret *secret,
                                                  creel_cache_entry *entry)
{
    const uint64_t hash = creel_cache_table_hash(secret, table->salt, creel_cache_probe_of(entry));
    *(creel_cache_entry **)creel_table_insert(table, CREEL_CACHE_SLOT, hash).slot = entry;
}

static CREEL_INLINE void creel_cache_table_remove(creel_table *table, const creel_secret *secret,
                                                  const creel_cache_entry *entry)
{
    const uint64_t hash = creel_cache_table_hash(secret, table->salt, creel_cache_probe_of(entry));
    const creel_place place = creel_table_find(table, CREEL_CACHE_SLOT, hash, creel_cache_slot_is, entry);
    CREEL_ASSUME(place.slot);
    creel_table_remove(table, hash, place);
}

/* Gives back memory if the table is sparse, and all of it if it is empty. */
CREEL_COLD void creel_cache_table_shrink(creel_table *table, creel_cache *cache);

/* For after a removal. A table of two entries or more keeps room for another, which a put may have reserved.
 */
static CREEL_INLINE void creel_cache_table_trim(creel_table *table, creel_cache *cache)
{
    if (CREEL_UNLIKELY(creel_table_is_sparse(table)) && table->count >= 2)
        creel_cache_table_shrink(table, cache);
}

/* Takes up to CREEL_CACHE_BATCH entries from a scan and starts to fetch them, so that their cache misses
 * overlap. Returns how many. */
enum { CREEL_CACHE_BATCH = 32 };
size_t creel_cache_table_gather(creel_scan *scan, creel_cache_entry **entries);

#endif
