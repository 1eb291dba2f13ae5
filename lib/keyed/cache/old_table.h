/* A hash table whose buckets are cache lines, where pointers have 64 bits. Its owner allocates the entries
 * and hashes the keys.
 *
 * A bucket has seven slots, each with a byte of its entry's hash, so a search seldom touches any entry but
 * the one that it wants. What does not fit in a full bucket is chained to the entry in its last slot.
 *
 * An entry is one block: the header, the value, the key's size if the header cannot hold it, and the key.
 * Entries never move, and linking one cannot fail once the table has buckets. */
#ifndef CREEL_LIB_STORE_TABLE_OLD_H
#define CREEL_LIB_STORE_TABLE_OLD_H

/* Keeps these symbols apart from those of the flat table, until the cache has moved to it. */
#define creel_entry_init creel_old_entry_init
#define creel_entry_new creel_old_entry_new
#define creel_entries_dispose creel_old_entries_dispose
#define creel_bucket_find_overflow creel_old_bucket_find_overflow
#define creel_table_reserve creel_old_table_reserve
#define creel_table_insert creel_old_table_insert
#define creel_table_remove creel_old_table_remove
#define creel_table_replace creel_old_table_replace
#define creel_table_next creel_old_table_next
#define creel_table_take creel_old_table_take

#include "base/bytes.h"

#include <creel/common.h>

enum { CREEL_LONG_KEY = UINT8_MAX, CREEL_BUCKET_SLOTS = 7 };

typedef struct creel_entry {
    struct creel_entry *next;
    uint32_t hash;
    uint8_t short_size; /* the key's, or CREEL_LONG_KEY */
    /* Three spare bytes for the owner, which start at 0. */
    uint8_t tag;
    bool is_extended;
    _Atomic uint8_t uses;
    _Alignas(max_align_t) unsigned char value[];
} creel_entry;

typedef struct creel_bucket {
    uint8_t marks[CREEL_BUCKET_SLOTS]; /* 0 for a free slot */
    bool overflows;
    creel_entry *slots[CREEL_BUCKET_SLOTS];
} creel_bucket;

/* Starts zeroed. */
typedef struct creel_table {
    size_t count;
    creel_bucket *buckets;
    size_t mask;
} creel_table;

/* A key with its hash, and where the table's entries keep their keys. */
typedef struct creel_probe {
    creel_key key;
    uint32_t hash;
    uint32_t value_size;
} creel_probe;

static inline size_t creel_entry_size(const creel_probe *probe)
{
    const size_t long_size = probe->key.size >= CREEL_LONG_KEY ? sizeof(uint32_t) : 0;
    return sizeof(creel_entry) + probe->value_size + long_size + probe->key.size;
}

/* Fills in all but the value, and returns the byte after the key. */
unsigned char *creel_entry_init(creel_entry *entry, const creel_probe *probe);
/* The same in a new block, or NULL. */
creel_entry *creel_entry_new(const creel_probe *probe);
/* Frees a chain of such blocks, dropping each value unless `type` is NULL. */
void creel_entries_dispose(creel_entry *chain, const creel_type *type);

static CREEL_INLINE creel_key creel_entry_key(const creel_entry *entry, size_t value_size)
{
    const unsigned char *bytes = entry->value + value_size;
    if (CREEL_LIKELY(entry->short_size != CREEL_LONG_KEY))
        return creel_bytes(bytes, entry->short_size);
    uint32_t size;
    memcpy(&size, bytes, sizeof size);
    return creel_bytes(bytes + sizeof size, size);
}

static CREEL_INLINE bool creel_entry_matches(const creel_entry *entry, const creel_probe *probe)
{
    const creel_key key = creel_entry_key(entry, probe->value_size);
    return key.size == probe->key.size && creel_bytes_equal(key.data, probe->key.data, key.size);
}

/* Never 0. It mixes the whole hash, whose low bits chose the bucket and whose high bits may have chosen a
 * shard. */
static CREEL_INLINE uint8_t creel_mark_of(uint32_t hash)
{
    return (uint8_t)(hash * UINT32_C(0x9e3779b1) >> 24 | 0x80);
}

/* Compares all the marks at once. A slot that has `mark` sets the top bit of its byte in the result. */
static CREEL_INLINE uint64_t creel_bucket_search(const creel_bucket *bucket, uint8_t mark)
{
    const uint64_t ones = UINT64_C(0x01010101010101);
    const uint64_t differences = creel_load64((const unsigned char *)bucket) ^ ones * mark;
    return ~(((differences & ones * 0x7f) + ones * 0x7f) | differences) & ones * 0x80;
}

static CREEL_INLINE size_t creel_first_slot(uint64_t found)
{
    return (unsigned)__builtin_ctzll(found) / 8;
}

creel_entry *creel_bucket_find_overflow(const creel_bucket *bucket, creel_probe probe);

static CREEL_INLINE creel_entry *creel_table_find(const creel_table *table, const creel_probe *probe)
{
    if (CREEL_UNLIKELY(!table->buckets))
        return NULL;
    const creel_bucket *bucket = &table->buckets[probe->hash & table->mask];
    for (uint64_t found = creel_bucket_search(bucket, creel_mark_of(probe->hash)); found;
         found &= found - 1) {
        creel_entry *entry = bucket->slots[creel_first_slot(found)];
        if (CREEL_LIKELY(creel_entry_matches(entry, probe)))
            return entry;
    }
    return CREEL_UNLIKELY(bucket->overflows) ? creel_bucket_find_overflow(bucket, *probe) : NULL;
}

static inline bool creel_table_has_room(const creel_table *table)
{
    return table->buckets && table->count < INT32_MAX;
}

/* Gives it buckets if it has none, and says whether it has room. Removals do not undo it. */
bool creel_table_reserve(creel_table *table);
/* The key must be absent. */
void creel_table_insert(creel_table *table, creel_entry *entry);
void creel_table_remove(creel_table *table, const creel_entry *entry);
/* Puts `entry`, which has the same key, in the place of `old`. */
void creel_table_replace(creel_table *table, const creel_entry *old, creel_entry *entry);

/* The entry after `entry`, the first for NULL, and NULL after the last. */
creel_entry *creel_table_next(const creel_table *table, const creel_entry *entry);

/* Empties the table and frees its buckets. Returns its entries, linked by `next`, in front of `chain`. */
creel_entry *creel_table_take(creel_table *table, creel_entry *chain);

#endif
