/* A stripe holds back the adds to its threads' hot keys, in a cache whose sets are two slots. Other adds go
 * on to the main table.
 *
 * A key has a slot only while its count is far from the limits of int64_t, so an add that stays in a slot
 * cannot overflow. The caller of every function here holds the stripe's mutex, and the shards have split. */
#ifndef CREEL_LIB_KEYED_COUNTER_STRIPE_H
#define CREEL_LIB_KEYED_COUNTER_STRIPE_H

#include "keyed/counter/table.h"

enum {
    CREEL_MAX_SLOTTED_KEY = 128, /* so that entries kept at 0 hold little memory */
    CREEL_MAX_SLOT_CREDIT = 15
};

typedef struct creel_stripe_slot {
    creel_words words;    /* all of a flat key, or the hash of a longer one */
    const void *long_key; /* in its node, which the slot keeps alive */
    int32_t pending;
    uint8_t size_plus_one; /* the key's; 0 while the slot is free */
    uint8_t credit;        /* earned by its key, and spent by the keys that want its place */
} creel_stripe_slot;

typedef struct creel_stripe {
    _Alignas(CREEL_CACHE_LINE) creel_mutex mutex; /* guards all below */
    creel_stripe_slot *slots;                     /* NULL until keys repeat */
    uint32_t slot_count;
    int32_t misses;  /* by repeated keys, since `slots` last changed size */
    creel_words sum; /* of the changes that its holders have made to the main table */
} creel_stripe;

static CREEL_INLINE creel_words creel_stripe_words(const creel_map_key *key)
{
    return key->kind == CREEL_FLAT ? key->words : (creel_words){key->hash, 0};
}

/* The first slot of a two-slot set. A weak hash will do, because keys that collide here only go on to the
 * main table. */
static CREEL_INLINE creel_stripe_slot *creel_stripe_set(const creel_stripe *stripe, creel_words words)
{
    const uint64_t hash =
        words.low * UINT64_C(0x9e3779b97f4a7c15) + words.high * UINT64_C(0xc13fa9a902a6328f);
    const uint64_t set = (hash >> 32) * (stripe->slot_count / 2) >> 32;
    return &stripe->slots[2 * set];
}

/* Neither this nor its caller branches on which slot of a set has the key, which could not be predicted. */
static CREEL_INLINE bool creel_slot_has(const creel_stripe_slot *slot, creel_words words, size_t size)
{
    return ((slot->words.low ^ words.low) | (slot->words.high ^ words.high) |
            (slot->size_plus_one ^ (size + 1))) == 0;
}

/* The key's slot, or NULL. It does not need a flat key's hash. */
static CREEL_INLINE creel_stripe_slot *creel_stripe_find(const creel_stripe *stripe, const creel_map_key *key)
{
    if (!stripe->slots)
        return NULL;
    const creel_words words = creel_stripe_words(key);
    const size_t size = key->bytes.size;
    creel_stripe_slot *slot = creel_stripe_set(stripe, words);
    slot += creel_slot_has(slot + 1, words, size);
    if (!creel_slot_has(slot, words, size))
        return NULL;
    return key->kind == CREEL_FLAT || creel_bytes_equal(slot->long_key, key->bytes.data, size) ? slot : NULL;
}

/* False if the add has to go to the main table. */
static CREEL_INLINE bool creel_stripe_hold_back(const creel_stripe *stripe, const creel_map_key *key,
                                                int64_t amount)
{
    creel_stripe_slot *slot = creel_stripe_find(stripe, key);
    int32_t pending;
    if (!slot || CREEL_UNLIKELY(__builtin_add_overflow(slot->pending, amount, &pending)))
        return false;
    slot->pending = pending;
    slot->credit = (uint8_t)(slot->credit + (slot->credit < CREEL_MAX_SLOT_CREDIT));
    return true;
}

/* Both add to the main table, and may give the key a slot. CREEL_RANGE means that the count is too near a
 * limit to decide without the whole counter. */
creel_status creel_stripe_add_flat(creel_stripe *stripe, creel_shards *shards, creel_words words, size_t size,
                                   int64_t amount);
creel_status creel_stripe_add_node(creel_stripe *stripe, creel_shards *shards, creel_key key, uint64_t hash,
                                   int64_t amount);

/* Moves what a slot holds back to the main table, and frees the slot. */
void creel_stripe_flush_slot(creel_stripe *stripe, creel_shards *shards, creel_stripe_slot *slot);
/* The same for every slot, whose memory it frees too. */
void creel_stripe_flush(creel_stripe *stripe, creel_shards *shards);

#endif
