/* The CREEL_ADAPTIVE eviction order. A hit needs only the entry's shard; all else needs the policy's mutex.
 * It uses an entry's link, `tag` and `uses`. */
#ifndef CREEL_LIB_KEYED_CACHE_ADAPTIVE_H
#define CREEL_LIB_KEYED_CACHE_ADAPTIVE_H

#include "keyed/cache/entry.h"
#include "keyed/cache/ghosts.h"
#include "sync/atomic.h"

enum { CREEL_MAX_USES = 3 };

typedef struct creel_adaptive {
    creel_link small, main; /* oldest first */
    size_t count;
    size_t small_weight;
    size_t small_bonus; /* the weight that the small queue has won beyond its tenth */
    creel_ghosts ghosts;
} creel_adaptive;

/* Once an entry is hot, its hits write nothing. */
static inline void creel_adaptive_touch(creel_entry *entry)
{
    const uint8_t uses = creel_hint_read(&entry->uses);
    if (uses < CREEL_MAX_USES)
        creel_hint_write(&entry->uses, (uint8_t)(uses + 1));
}

void creel_adaptive_init(creel_adaptive *order);
/* Frees its memory of past keys. It holds no entries. */
void creel_adaptive_reset(creel_adaptive *order);

/* A new entry has `tag` 0. One that replaces another has that one's `tag` and `uses`. */
void creel_adaptive_admit(creel_adaptive *order, creel_entry *entry, size_t capacity);
void creel_adaptive_remove(creel_adaptive *order, creel_entry *entry);
/* The next entry to evict, which the caller then removes. There is at least one. */
creel_entry *creel_adaptive_victim(creel_adaptive *order, size_t capacity);

#endif
