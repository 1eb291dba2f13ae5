/* A lossy record of evicted keys: from which of two queues each left, and how long ago. A newer key takes an
 * older one's slot, and a wrong answer costs only hit ratio. */
#ifndef CREEL_LIB_KEYED_CACHE_GHOSTS_H
#define CREEL_LIB_KEYED_CACHE_GHOSTS_H

#include "base/compiler.h"

#include <stdbool.h>

/* A slot has 8 bits of the key's hash (0 if it is empty), then a bit for the queue, then a stamp. */
enum { CREEL_GHOST_IN_MAIN = 1 << 7, CREEL_GHOST_STAMP = CREEL_GHOST_IN_MAIN - 1 };

/* Starts zeroed. */
typedef struct creel_ghosts {
    uint16_t *slots;       /* NULL if there was no memory for them */
    uint32_t slot_count;   /* kept even then, so that the allocation is not tried again at every eviction */
    uint32_t tick_shift;   /* a stamp counts evictions in ticks of 2 to this power */
    uint32_t evictions[2]; /* from the small queue and the main one; they may wrap */
} creel_ghosts;

typedef struct creel_ghost {
    bool was_in_main;
    size_t age; /* evictions from its queue since */
} creel_ghost;

/* Forgets every key, and makes room for a cache of `entries`. */
CREEL_COLD void creel_ghosts_resize(creel_ghosts *ghosts, size_t entries);

/* The hash is mixed again, because all the keys of one shard share some of its bits. */
static CREEL_INLINE uint16_t *creel_ghosts_slot(const creel_ghosts *ghosts, uint32_t hash)
{
    return &ghosts->slots[(uint64_t)(hash * UINT32_C(0x9e3779b1)) * ghosts->slot_count >> 32];
}

static CREEL_INLINE unsigned creel_ghosts_check(uint32_t hash)
{
    const unsigned check = hash >> 8 & 0xff;
    return check + (check == 0);
}

/* `entries` is how many the cache holds. */
static CREEL_INLINE void creel_ghosts_add(creel_ghosts *ghosts, uint32_t hash, bool was_in_main,
                                          size_t entries)
{
    if (CREEL_UNLIKELY(ghosts->slot_count < entries))
        creel_ghosts_resize(ghosts, entries);
    const unsigned stamp = ghosts->evictions[was_in_main]++ >> ghosts->tick_shift & CREEL_GHOST_STAMP;
    if (ghosts->slots)
        *creel_ghosts_slot(ghosts, hash) =
            (uint16_t)(creel_ghosts_check(hash) << 8 | (was_in_main ? CREEL_GHOST_IN_MAIN : 0) | stamp);
}

/* Forgets the key, and says whether it was known. */
static CREEL_INLINE bool creel_ghosts_take(creel_ghosts *ghosts, uint32_t hash, creel_ghost *ghost)
{
    const unsigned slot = ghosts->slots ? *creel_ghosts_slot(ghosts, hash) : 0;
    if (slot >> 8 != creel_ghosts_check(hash))
        return false;
    *creel_ghosts_slot(ghosts, hash) = 0;
    const bool was_in_main = slot & CREEL_GHOST_IN_MAIN;
    const size_t ticks = ((ghosts->evictions[was_in_main] >> ghosts->tick_shift) - slot) & CREEL_GHOST_STAMP;
    *ghost = (creel_ghost){was_in_main, ticks << ghosts->tick_shift};
    return true;
}

static CREEL_INLINE void creel_ghosts_prefetch(const creel_ghosts *ghosts, uint32_t hash)
{
    if (ghosts->slots)
        __builtin_prefetch(creel_ghosts_slot(ghosts, hash), 1);
}

/* Frees a record that is far too large for `entries`, or any record if that is 0. */
static CREEL_INLINE void creel_ghosts_trim(creel_ghosts *ghosts, size_t entries)
{
    if (CREEL_UNLIKELY(ghosts->slot_count > 6 * (uint64_t)entries))
        creel_ghosts_resize(ghosts, 0);
}

#endif
