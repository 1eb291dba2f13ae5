/* Adding, and the stripes that take most adds. */
#include "keyed/counter/internal.h"

enum {
    MAX_SLOTTED_KEY = 128, /* so that pinned entries hold little memory */
    MIN_SLOTS = 32,
    MAX_SLOTS = 32768,
    MAX_CREDIT = 15,
    KEYS_PER_LOCK = 256 /* how long add_many may keep a reader waiting */
};

/* All the stripes together hold back less than 2^38 for a key, so counts within this cannot overflow. */
#define SAFE_COUNT (INT64_C(1) << 62)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

creel_hint creel_stripes_chosen;

static CREEL_INLINE creel_summary summarize(creel_key key)
{
    const unsigned char *bytes = key.data;
    if (key.size <= 8)
        return (creel_summary){creel_load_short(bytes, key.size), 0};
    creel_summary summary = {creel_load64(bytes), creel_load64(bytes + key.size - 8)};
    for (size_t i = 8; i + 8 < key.size; i += 8)
        summary.first = (summary.first ^ summary.first >> 32) * GOLDEN_RATIO + creel_load64(bytes + i);
    return summary;
}

/* A cheap hash is safe here: keys that collide only take the path through SipHash and the main table. */
static CREEL_INLINE creel_slot *slot_for(const creel_stripe *stripe, creel_summary summary)
{
    const uint64_t mixed = summary.first + summary.last * GOLDEN_RATIO;
    const uint64_t hash = (mixed ^ mixed >> 29) * GOLDEN_RATIO;
    return &stripe->slots[(hash >> 32) * stripe->slot_count >> 32];
}

static CREEL_INLINE creel_slot *find_slot(const creel_stripe *stripe, creel_key key)
{
    if (CREEL_UNLIKELY(!stripe->slots || key.size > MAX_SLOTTED_KEY))
        return NULL;
    const creel_summary summary = summarize(key);
    creel_slot *slot = slot_for(stripe, summary);
    if (slot->summary.first != summary.first || slot->summary.last != summary.last ||
        slot->size_plus_one != key.size + 1)
        return NULL;
    if (key.size > CREEL_SLOT_KEY_BYTES &&
        memcmp(creel_entry_key(slot->entry, sizeof(int64_t)).data, key.data, key.size) != 0)
        return NULL;
    return slot;
}

static void empty_slot(const creel_counter *counter, creel_slot *slot)
{
    creel_entry *entry = slot->entry;
    if (!entry)
        return;
    creel_shard *shard = creel_shard_lock(&counter->shards, entry->hash);
    entry->tag--;
    creel_counter_store(counter, entry, *creel_count_of(entry) + slot->pending);
    creel_mutex_unlock(&shard->mutex);
    *slot = (creel_slot){0};
}

/* Twice the slots, if there is memory. A key's new slot is one of the two that its old one splits into. */
static void grow(creel_stripe *stripe)
{
    const creel_stripe old = {.slots = stripe->slots, .slot_count = stripe->slot_count};
    const uint32_t count = old.slots ? 2 * old.slot_count : MIN_SLOTS;
    creel_slot *slots = creel_alloc_aligned(count * sizeof *slots);
    stripe->misses = 0;
    if (!slots)
        return;
    stripe->slots = slots;
    stripe->slot_count = count;
    for (size_t i = 0; old.slots && i < old.slot_count; i++)
        if (old.slots[i].entry)
            *slot_for(stripe, old.slots[i].summary) = old.slots[i];
    creel_free(old.slots);
}

/* The slot that a repeated key should move into now, or NULL. Slots grow only in step with the adds that
 * missed them, which pays for flushing them, and only up to about twice the number of keys. */
static creel_slot *offer_slot(creel_stripe *stripe, creel_key key, size_t key_estimate)
{
    if (stripe->slot_count < creel_min(MAX_SLOTS, key_estimate) &&
        ++stripe->misses > stripe->slot_count + MIN_SLOTS)
        grow(stripe);
    if (!stripe->slots)
        return NULL;
    creel_slot *slot = slot_for(stripe, summarize(key));
    if (slot->credit == 0)
        return slot;
    slot->credit--;
    return NULL;
}

static bool is_safe(int64_t count)
{
    return count > -SAFE_COUNT && count < SAFE_COUNT;
}

/* CREEL_RANGE if the count is too near a limit to decide without the whole counter. */
static CREEL_NOINLINE creel_status add_to_shard(const creel_counter *counter, creel_stripe *stripe,
                                                creel_key key, int64_t amount)
{
    const creel_probe probe = creel_shards_probe(&counter->shards, key);
    creel_slot evicted = {0};
    creel_status status = CREEL_OK;
    creel_shard *shard = creel_shard_lock(&counter->shards, probe.hash);
    creel_entry *entry = creel_table_find(&shard->table, &probe);
    int64_t count;
    if (__builtin_add_overflow(entry ? *creel_count_of(entry) : 0, amount, &count) || !is_safe(count)) {
        status = CREEL_RANGE;
    } else if (!entry) {
        entry = creel_counter_insert(counter, &probe);
        status = entry ? CREEL_OK : CREEL_NO_MEMORY;
    } else if (amount > 0 && count != 0 && key.size <= MAX_SLOTTED_KEY) {
        creel_slot *slot = offer_slot(stripe, key, shard->table.count * counter->shards.count);
        if (slot) {
            evicted = *slot;
            *slot = (creel_slot){
                .summary = summarize(key), .entry = entry, .size_plus_one = (uint8_t)(key.size + 1)};
            entry->tag++;
        }
    }
    if (status == CREEL_OK)
        creel_counter_store(counter, entry, count);
    creel_mutex_unlock(&shard->mutex);
    empty_slot(counter, &evicted);
    return status;
}

static CREEL_INLINE creel_status add_locked(const creel_counter *counter, creel_stripe *stripe, creel_key key,
                                            int64_t amount)
{
    creel_slot *slot = find_slot(stripe, key);
    int32_t pending;
    if (!slot || __builtin_add_overflow(slot->pending, amount, &pending))
        return add_to_shard(counter, stripe, key, amount);
    slot->pending = pending;
    slot->credit = (uint8_t)(slot->credit + (slot->credit < MAX_CREDIT));
    return CREEL_OK;
}

/* A thread that meets another moves on, so threads that run together come to have different stripes. */
static CREEL_COLD creel_stripe *lock_another_stripe(creel_counter *counter)
{
    creel_self.stripe =
        creel_self.stripe > 0 ? creel_self.stripe + 1 : creel_hint_increment(&creel_stripes_chosen) + 1U;
    creel_stripe *stripe = &counter->stripes[creel_self.stripe & (counter->stripe_count - 1)];
    creel_mutex_lock_with(&stripe->mutex, CREEL_POLL);
    return stripe;
}

static CREEL_INLINE creel_stripe *lock_stripe(creel_counter *counter)
{
    creel_stripe *stripe = &counter->stripes[creel_self.stripe & (counter->stripe_count - 1)];
    if (CREEL_LIKELY(creel_self.stripe > 0 && creel_mutex_try_lock(&stripe->mutex)))
        return stripe;
    return lock_another_stripe(counter);
}

static creel_status add_exactly(creel_counter *counter, creel_key key, int64_t amount)
{
    return creel_counter_add_within(counter, key, amount, INT64_MIN, INT64_MAX, NULL);
}

creel_status creel_counter_add(creel_counter *counter, creel_key key, int64_t amount)
{
    creel_status status = creel_check_keyed_call(counter, key, true);
    if (status != CREEL_OK || amount == 0)
        return status;
    creel_stripe *stripe = lock_stripe(counter);
    status = add_locked(counter, stripe, key, amount);
    creel_mutex_unlock(&stripe->mutex);
    return CREEL_UNLIKELY(status == CREEL_RANGE) ? add_exactly(counter, key, amount) : status;
}

/* Adds from keys[*done] until `end` or a failure. */
static creel_status add_run(creel_counter *counter, const creel_key *keys, size_t end, size_t *done)
{
    creel_status status = CREEL_OK;
    size_t i = *done;
    creel_stripe *stripe = lock_stripe(counter);
    while (i < end && (status = creel_check_key(keys[i])) == CREEL_OK &&
           (status = add_locked(counter, stripe, keys[i], 1)) == CREEL_OK)
        i++;
    creel_mutex_unlock(&stripe->mutex);
    if (status == CREEL_RANGE && (status = add_exactly(counter, keys[i], 1)) == CREEL_OK)
        i++;
    *done = i;
    return status;
}

creel_status creel_counter_add_many(creel_counter *counter, const creel_key *keys, size_t count, size_t *done)
{
    size_t added = 0;
    creel_status status = creel_check_call(counter, keys || count == 0);
    if (status == CREEL_OK && !creel_array_fits(count, sizeof *keys))
        status = CREEL_TOO_BIG;
    while (status == CREEL_OK && added < count)
        status = add_run(counter, keys, creel_min(count, added + KEYS_PER_LOCK), &added);
    if (done)
        *done = added;
    return status;
}

void creel_counter_hold(creel_counter *counter)
{
    for (size_t i = 0; i < counter->stripe_count; i++)
        creel_mutex_lock_with(&counter->stripes[i].mutex, CREEL_POLL);
}

void creel_counter_release(creel_counter *counter)
{
    for (size_t i = 0; i < counter->stripe_count; i++)
        creel_mutex_unlock(&counter->stripes[i].mutex);
}

int64_t creel_counter_pending(const creel_counter *counter, creel_key key)
{
    int64_t pending = 0;
    for (size_t i = 0; i < counter->stripe_count; i++) {
        const creel_slot *slot = find_slot(&counter->stripes[i], key);
        pending += slot ? slot->pending : 0;
    }
    return pending;
}

void creel_counter_flush_key(creel_counter *counter, creel_key key)
{
    for (size_t i = 0; i < counter->stripe_count; i++) {
        creel_slot *slot = find_slot(&counter->stripes[i], key);
        if (slot)
            empty_slot(counter, slot);
    }
}

void creel_counter_flush(creel_counter *counter)
{
    for (size_t i = 0; i < counter->stripe_count; i++) {
        creel_stripe *stripe = &counter->stripes[i];
        for (size_t j = 0; j < stripe->slot_count; j++)
            empty_slot(counter, &stripe->slots[j]);
        creel_free(stripe->slots);
        stripe->slots = NULL;
        stripe->slot_count = stripe->misses = 0;
    }
}
