#include "keyed/cache/old_table.h"

#include "item/item.h"

#include <stdatomic.h>

/* A container has many tables, so each keeps less than an array does. */
enum { KEEP_BUCKETS = 8 };
/* Entries for each bucket, on average, at which the table doubles. */
enum { MAX_LOAD = 6 };
enum { LAST_SLOT = CREEL_BUCKET_SLOTS - 1 };

unsigned char *creel_entry_init(creel_entry *entry, const creel_probe *probe)
{
    entry->next = NULL;
    entry->hash = probe->hash;
    entry->short_size = (uint8_t)creel_min(probe->key.size, CREEL_LONG_KEY);
    entry->tag = 0;
    entry->is_extended = false;
    atomic_init(&entry->uses, 0);
    unsigned char *bytes = entry->value + probe->value_size;
    if (entry->short_size == CREEL_LONG_KEY) {
        const uint32_t size = (uint32_t)probe->key.size;
        memcpy(bytes, &size, sizeof size);
        bytes += sizeof size;
    }
    creel_move(bytes, probe->key.data, probe->key.size);
    return bytes + probe->key.size;
}

creel_entry *creel_entry_new(const creel_probe *probe)
{
    creel_entry *entry = creel_alloc(creel_entry_size(probe));
    if (entry)
        creel_entry_init(entry, probe);
    return entry;
}

void creel_entries_dispose(creel_entry *chain, const creel_type *type)
{
    for (creel_entry *next; chain; chain = next) {
        next = chain->next;
        if (type)
            creel_item_drop(type, chain->value);
        creel_free(chain);
    }
}

static size_t bucket_count(const creel_table *table)
{
    return table->buckets ? (size_t)table->mask + 1 : 0;
}

static creel_bucket *bucket_of(const creel_table *table, const creel_entry *entry)
{
    return &table->buckets[entry->hash & table->mask];
}

static void push(creel_entry **chain, creel_entry *entry)
{
    entry->next = *chain;
    *chain = entry;
}

creel_entry *creel_bucket_find_overflow(const creel_bucket *bucket, creel_probe probe)
{
    creel_entry *entry = bucket->slots[LAST_SLOT]->next;
    while (entry && !(entry->hash == probe.hash && creel_entry_matches(entry, &probe)))
        entry = entry->next;
    return entry;
}

/* Only the last slot's entry has a `next`, and only while the bucket is full. */
static CREEL_INLINE void place(creel_bucket *bucket, creel_entry *entry)
{
    const uint64_t free_slots = creel_bucket_search(bucket, 0);
    if (CREEL_LIKELY(free_slots)) {
        const size_t slot = creel_first_slot(free_slots);
        entry->next = NULL;
        bucket->marks[slot] = creel_mark_of(entry->hash);
        bucket->slots[slot] = entry;
    } else {
        push(&bucket->slots[LAST_SLOT]->next, entry);
        bucket->overflows = true;
    }
}

/* CREEL_BUCKET_SLOTS for an entry that overflowed. */
static CREEL_INLINE size_t slot_of(const creel_bucket *bucket, const creel_entry *entry)
{
    for (uint64_t found = creel_bucket_search(bucket, creel_mark_of(entry->hash)); found; found &= found - 1)
        if (bucket->slots[creel_first_slot(found)] == entry)
            return creel_first_slot(found);
    return CREEL_BUCKET_SLOTS;
}

/* Takes the chain off and places it again, which also moves an entry into a slot that has come free. */
static CREEL_NOINLINE void unplace_overflowing(creel_bucket *bucket, const creel_entry *entry, size_t slot)
{
    creel_entry *chain = bucket->slots[LAST_SLOT]->next;
    bucket->slots[LAST_SLOT]->next = NULL;
    bucket->overflows = false;
    if (slot < CREEL_BUCKET_SLOTS)
        bucket->marks[slot] = 0;
    for (creel_entry *next; chain; chain = next) {
        next = chain->next;
        if (chain != entry)
            place(bucket, chain);
    }
}

static CREEL_INLINE void unplace(creel_bucket *bucket, const creel_entry *entry)
{
    const size_t slot = slot_of(bucket, entry);
    if (CREEL_LIKELY(slot < CREEL_BUCKET_SLOTS && !bucket->overflows))
        bucket->marks[slot] = 0;
    else
        unplace_overflowing(bucket, entry, slot);
}

/* Links a bucket's entries in front of `chain`. Asks for those of a later bucket meanwhile, as each is likely
 * to be a cache miss. */
static creel_entry *gather(const creel_table *table, size_t index, creel_entry *chain)
{
    const creel_bucket *bucket = &table->buckets[index];
    for (size_t slot = 0; slot < CREEL_BUCKET_SLOTS; slot++) {
        __builtin_prefetch(table->buckets[(index + 4) & table->mask].slots[slot]);
        for (creel_entry *entry = bucket->marks[slot] ? bucket->slots[slot] : NULL, *next; entry;
             entry = next) {
            next = entry->next;
            push(&chain, entry);
        }
    }
    return chain;
}

/* Without the memory, the table only goes on with the buckets that it has. */
static CREEL_NOINLINE void rehash(creel_table *table, size_t count)
{
    creel_bucket *buckets = creel_alloc_aligned(creel_size_multiply(count, sizeof *buckets));
    if (!buckets)
        return;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (creel_entry *entry = gather(table, i, NULL), *next; entry; entry = next) {
            next = entry->next;
            place(&buckets[entry->hash & (count - 1)], entry);
        }
    }
    creel_free(table->buckets);
    table->buckets = buckets;
    table->mask = count - 1;
}

bool creel_table_reserve(creel_table *table)
{
    if (!table->buckets)
        rehash(table, 1);
    return creel_table_has_room(table);
}

void creel_table_insert(creel_table *table, creel_entry *entry)
{
    if (CREEL_UNLIKELY(table->count / MAX_LOAD > table->mask))
        rehash(table, 2 * bucket_count(table));
    place(bucket_of(table, entry), entry);
    table->count++;
}

/* Shrinks at an eighth of the greatest load, to half of it. */
void creel_table_remove(creel_table *table, const creel_entry *entry)
{
    unplace(bucket_of(table, entry), entry);
    table->count--;
    if (CREEL_UNLIKELY(table->count < table->mask / 8 * MAX_LOAD) && table->mask >= KEEP_BUCKETS)
        rehash(table, bucket_count(table) / 4);
}

void creel_table_replace(creel_table *table, const creel_entry *old, creel_entry *entry)
{
    unplace(bucket_of(table, old), old);
    place(bucket_of(table, old), entry);
}

creel_entry *creel_table_next(const creel_table *table, const creel_entry *entry)
{
    if (entry && entry->next)
        return entry->next;
    size_t index = entry ? entry->hash & table->mask : 0;
    size_t slot = entry ? slot_of(&table->buckets[index], entry) + 1 : 0;
    for (; index < bucket_count(table); index++, slot = 0)
        for (; slot < CREEL_BUCKET_SLOTS; slot++)
            if (table->buckets[index].marks[slot])
                return table->buckets[index].slots[slot];
    return NULL;
}

creel_entry *creel_table_take(creel_table *table, creel_entry *chain)
{
    for (size_t i = 0; i < bucket_count(table); i++)
        chain = gather(table, i, chain);
    creel_free(table->buckets);
    *table = (creel_table){0};
    return chain;
}
