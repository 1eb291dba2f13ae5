#include "keyed/counter/stripe.h"

enum { MIN_STRIPE_SLOTS = 32, MAX_STRIPE_SLOTS = 32768, FAILED_GROWTH_DELAY = 65536 };

/* All the stripes together hold back less than 2^38 for a key, so counts within this cannot overflow. */
#define SAFE_COUNT (INT64_C(1) << 62)

void creel_stripe_flush_slot(creel_stripe *stripe, creel_shards *shards, creel_stripe_slot *slot)
{
    CREEL_ASSERT_HELD(&stripe->mutex);
    if (slot->size_plus_one == 0)
        return;
    const size_t size = slot->size_plus_one - 1U;
    const creel_map_key key = slot->long_key
                                  ? creel_map_node_key(creel_bytes(slot->long_key, size), slot->words.low)
                                  : creel_map_flat_key(&shards->layout, slot->words, size);
    creel_count_access access;
    creel_count_find(&access, shards, creel_shards_lock_key(shards, &key), &key);
    CREEL_ASSUME(access.entry.value); /* the slot has kept it there */
    const int64_t before = creel_count_read(access.entry.value);
    --*creel_count_pins(access.entry.value);
    creel_count_store(&access, &stripe->sum, before, before + slot->pending);
    creel_mutex_unlock(&access.shard->mutex);
    *slot = (creel_stripe_slot){0};
}

void creel_stripe_flush(creel_stripe *stripe, creel_shards *shards)
{
    CREEL_ASSERT_HELD(&stripe->mutex);
    for (size_t i = 0; i < stripe->slot_count; i++)
        creel_stripe_flush_slot(stripe, shards, &stripe->slots[i]);
    creel_free(stripe->slots);
    stripe->slots = NULL;
    stripe->slot_count = 0;
    stripe->misses = 0;
}

/* Twice the slots, if there is memory. Each set becomes two, so its keys still fit. */
static CREEL_COLD void grow_stripe(creel_stripe *stripe)
{
    creel_stripe_slot *old = stripe->slots;
    const uint32_t old_count = stripe->slot_count;
    const uint32_t count = old ? 2 * old_count : MIN_STRIPE_SLOTS;
    creel_stripe_slot *slots = creel_alloc_aligned(count * sizeof *slots);
    stripe->misses = slots ? 0 : -FAILED_GROWTH_DELAY;
    if (!slots)
        return;
    stripe->slots = slots;
    stripe->slot_count = count;
    for (size_t i = 0; old && i < old_count; i++) {
        creel_stripe_slot *set = creel_stripe_set(stripe, old[i].words);
        if (old[i].size_plus_one != 0)
            set[set[0].size_plus_one != 0] = old[i];
    }
    creel_free(old);
}

/* The slot that a repeated key should move into now, or NULL. Slots grow only in step with the adds that
 * missed them, which pays for flushing them, and only up to about twice the number of keys. */
static creel_stripe_slot *offer_slot(creel_stripe *stripe, creel_words words, size_t size,
                                     size_t key_estimate)
{
    if (stripe->slot_count < creel_min(MAX_STRIPE_SLOTS, key_estimate) &&
        ++stripe->misses > (int32_t)stripe->slot_count + MIN_STRIPE_SLOTS)
        grow_stripe(stripe);
    if (!stripe->slots)
        return NULL;
    creel_stripe_slot *set = creel_stripe_set(stripe, words);
    /* This key, with an amount too large to hold back, or another with its hash. A second would not be found.
     */
    if (creel_slot_has(&set[0], words, size) || creel_slot_has(&set[1], words, size))
        return NULL;
    creel_stripe_slot *slot = &set[set[1].credit < set[0].credit];
    if (slot->credit == 0)
        return slot;
    slot->credit--;
    return NULL;
}

static CREEL_INLINE creel_status add_to_shard(creel_stripe *stripe, creel_shards *shards,
                                              const creel_map_key *key, int64_t amount)
{
    creel_count_access access;
    creel_count_find(&access, shards, creel_shards_lock_key(shards, key), key);
    void *value = access.entry.value;
    const int64_t before = creel_count_read(value);
    const size_t size = key->bytes.size;
    int64_t count;
    const bool is_safe =
        !__builtin_add_overflow(before, amount, &count) && count > -SAFE_COUNT && count < SAFE_COUNT;
    creel_stripe_slot evicted = {0};
    if (is_safe && value && amount > 0 && count != 0 && size <= CREEL_MAX_SLOTTED_KEY) {
        const creel_words words = creel_stripe_words(key);
        creel_stripe_slot *slot =
            offer_slot(stripe, words, size, creel_map_size(&access.shard->map) * creel_shards_count(shards));
        if (slot) {
            evicted = *slot;
            *slot = (creel_stripe_slot){.words = words, .size_plus_one = (uint8_t)(size + 1), .credit = 1};
            if (key->kind == CREEL_NODE)
                slot->long_key = creel_node_key(&shards->layout, value).data;
            ++*creel_count_pins(value);
        }
    }
    const bool is_stored = is_safe && creel_count_store(&access, &stripe->sum, before, count);
    creel_mutex_unlock(&access.shard->mutex);
    if (evicted.size_plus_one != 0)
        creel_stripe_flush_slot(stripe, shards, &evicted);
    if (!is_safe)
        return CREEL_RANGE;
    return is_stored ? CREEL_OK : CREEL_NO_MEMORY;
}

creel_status creel_stripe_add_flat(creel_stripe *stripe, creel_shards *shards, creel_words words, size_t size,
                                   int64_t amount)
{
    const creel_map_key key = creel_map_flat_key(&shards->layout, words, size);
    return add_to_shard(stripe, shards, &key, amount);
}

creel_status creel_stripe_add_node(creel_stripe *stripe, creel_shards *shards, creel_key key, uint64_t hash,
                                   int64_t amount)
{
    const creel_map_key node_key = creel_map_node_key(key, hash);
    return add_to_shard(stripe, shards, &node_key, amount);
}
