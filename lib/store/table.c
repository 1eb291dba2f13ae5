#include "store/table.h"

#include "base/item.h"
#include "store/growth.h"

#include <stdatomic.h>

/* A container has many tables, so each keeps less than an array does. */
enum { KEEP_BUCKETS = 64, MAX_BUCKETS = 1 << 30 };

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

static void push(creel_entry **chain, creel_entry *entry)
{
    entry->next = *chain;
    *chain = entry;
}

/* Without the memory, the table only goes on with the buckets that it has. */
static void rehash(creel_table *table, size_t count)
{
    creel_entry **buckets = creel_alloc_zeroed(creel_size_multiply(count, sizeof(creel_entry *)));
    if (!buckets)
        return;
    const size_t old_count = bucket_count(table);
    for (size_t i = 0; i < old_count; i++) {
        __builtin_prefetch(table->buckets[(i + 16) & table->mask]);
        for (creel_entry *entry = table->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            push(&buckets[entry->hash & (count - 1)], entry);
        }
    }
    creel_free(table->buckets);
    table->buckets = buckets;
    table->mask = (uint32_t)(count - 1);
}

bool creel_table_reserve(creel_table *table)
{
    if (!table->buckets)
        rehash(table, CREEL_MIN_CAPACITY);
    return creel_table_has_room(table);
}

void creel_table_insert(creel_table *table, creel_entry *entry)
{
    if (CREEL_UNLIKELY(table->count > table->mask) && bucket_count(table) < MAX_BUCKETS)
        rehash(table, 2 * bucket_count(table));
    push(&table->buckets[entry->hash & table->mask], entry);
    table->count++;
}

static creel_entry **link_to(const creel_table *table, const creel_entry *entry)
{
    creel_entry **link = &table->buckets[entry->hash & table->mask];
    while (*link != entry)
        link = &(*link)->next;
    return link;
}

void creel_table_remove(creel_table *table, const creel_entry *entry)
{
    *link_to(table, entry) = entry->next;
    table->count--;
    if (CREEL_UNLIKELY(table->count < table->mask / 8) && table->mask >= KEEP_BUCKETS)
        rehash(table, creel_shrunk_capacity(table->count));
}

void creel_table_replace(creel_table *table, const creel_entry *old, creel_entry *entry)
{
    entry->next = old->next;
    *link_to(table, old) = entry;
}

creel_entry *creel_table_next(const creel_table *table, const creel_entry *entry)
{
    if (entry && entry->next)
        return entry->next;
    for (size_t i = entry ? (entry->hash & table->mask) + 1 : 0; i < bucket_count(table); i++)
        if (table->buckets[i])
            return table->buckets[i];
    return NULL;
}

creel_entry *creel_table_take(creel_table *table, creel_entry *chain)
{
    for (creel_entry *entry = creel_table_next(table, NULL), *next; entry; entry = next) {
        next = creel_table_next(table, entry);
        push(&chain, entry);
    }
    creel_free(table->buckets);
    *table = (creel_table){0};
    return chain;
}
