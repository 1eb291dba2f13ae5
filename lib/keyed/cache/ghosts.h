/* A lossy record of evicted keys: from which of two queues each left, and how long ago. A newer key takes an
 * older one's slot, and a wrong answer costs only hit ratio. */
#ifndef CREEL_LIB_KEYED_CACHE_GHOSTS_H
#define CREEL_LIB_KEYED_CACHE_GHOSTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct creel_ghosts {
    struct creel_ghost_slot *slots;
    size_t slot_count;
    unsigned tick_shift; /* a stamp counts evictions in ticks of 2 to this power */
    size_t evictions[2]; /* from the small queue and the main one */
} creel_ghosts;

typedef struct creel_ghost {
    bool was_in_main;
    size_t age; /* evictions from its queue since */
} creel_ghost;

/* Sizes the record for a cache of `entries`. Without the memory, it remembers nothing. */
void creel_ghosts_add(creel_ghosts *ghosts, uint32_t hash, bool was_in_main, size_t entries);
/* Forgets the key, and says whether it was known. */
bool creel_ghosts_take(creel_ghosts *ghosts, uint32_t hash, creel_ghost *ghost);
/* Frees a record that is far too large for `entries`, or any record if that is 0. */
void creel_ghosts_trim(creel_ghosts *ghosts, size_t entries);

#endif
