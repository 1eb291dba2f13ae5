/* A cache entry is one block: its extension if it needs one, its link in the eviction order, and a table
 * entry. So a cache pays for TTLs and weights only in the entries that have them. */
#ifndef CREEL_LIB_KEYED_CACHE_ENTRY_H
#define CREEL_LIB_KEYED_CACHE_ENTRY_H

#include "base/link.h"
#include "keyed/cache/old_table.h"

typedef struct creel_extension {
    _Alignas(max_align_t) int64_t expires; /* CREEL_NEVER, or it is in the expiry heap */
    int64_t stale_at;
    size_t weight;
    size_t heap_index;
} creel_extension;

typedef struct creel_cache_link {
    _Alignas(max_align_t) creel_link link;
} creel_cache_link;

static inline creel_link *creel_entry_link(const creel_entry *entry)
{
    return (creel_link *)(void *)((char *)entry - sizeof(creel_cache_link));
}

static inline creel_entry *creel_entry_at(const creel_link *link)
{
    return (creel_entry *)(void *)((char *)link + sizeof(creel_cache_link));
}

/* Only if `is_extended`. */
static inline creel_extension *creel_entry_extension(const creel_entry *entry)
{
    return (creel_extension *)(void *)creel_entry_link(entry) - 1;
}

static inline size_t creel_entry_weight(const creel_entry *entry)
{
    return entry->is_extended ? creel_entry_extension(entry)->weight : 1;
}

#endif
