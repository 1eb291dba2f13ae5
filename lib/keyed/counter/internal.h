/* A count is its entry in the main table, plus what the stripes hold back for it.
 *
 * Every add holds one stripe, which is nearly always its own thread's. The stripe has a direct-mapped
 * table of hot keys, whose adds stay there; other adds go on to the key's shard. So holding every stripe is
 * enough to have the whole counter, and that is how reads are exact.
 *
 * A slot pins its key's entry, so emptying a slot never allocates. A key has a slot only while its count is
 * far from the limits of int64_t, so an add that stays in a slot cannot overflow. */
#ifndef CREEL_LIB_KEYED_COUNTER_INTERNAL_H
#define CREEL_LIB_KEYED_COUNTER_INTERNAL_H

#include "item/item.h"
#include "keyed/cache/old_shards.h"
#include "sync/atomic.h"

#include <creel/counter.h>

enum { CREEL_SLOT_KEY_BYTES = 16 };

/* With its size, all of a key of up to CREEL_SLOT_KEY_BYTES, and a digest of a longer one. */
typedef struct creel_summary {
    uint64_t first, last;
} creel_summary;

typedef struct creel_slot {
    creel_summary summary;
    creel_entry *entry; /* NULL while the slot is free. Its `tag` counts the slots that pin it */
    int32_t pending;
    uint8_t size_plus_one; /* the key's; 0 while the slot is free */
    uint8_t credit;        /* earned by its key, and spent by the keys that want its place */
} creel_slot;

typedef struct creel_stripe {
    _Alignas(CREEL_CACHE_LINE) creel_mutex mutex; /* guards all below */
    creel_slot *slots;                            /* NULL until keys repeat */
    uint32_t slot_count;
    uint32_t misses; /* by repeated keys, since `slots` last changed size */
} creel_stripe;

struct creel_counter {
    creel_shards shards; /* values are int64_t, and each shard's tallies are their 128-bit sum */
    size_t stripe_count;
    creel_stripe stripes[];
};

static inline int64_t *creel_count_of(const creel_entry *entry)
{
    return (int64_t *)(void *)entry->value;
}

/* main.c. The caller holds the key's shard, or the whole counter. */

/* For a missing key: an entry at 0, which the caller must store to; or NULL. */
creel_entry *creel_counter_insert(const creel_counter *counter, const creel_probe *probe);
/* Frees the entry if that leaves it at 0 and unpinned. */
void creel_counter_store(const creel_counter *counter, creel_entry *entry, int64_t count);
void creel_sum_add(uint64_t sum[2], uint64_t low, uint64_t high);

/* stripe.c */

/* How many threads have chosen a first stripe, in any counter. */
extern creel_hint creel_stripes_chosen;

void creel_counter_hold(creel_counter *counter);
void creel_counter_release(creel_counter *counter);
/* With the whole counter held: what the stripes hold back for one key. */
int64_t creel_counter_pending(const creel_counter *counter, creel_key key);
/* With the whole counter held: empties the key's slots, or all of them, into the main table. */
void creel_counter_flush_key(creel_counter *counter, creel_key key);
void creel_counter_flush(creel_counter *counter);

#endif
