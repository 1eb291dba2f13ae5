/* The adds that hold one stripe, and how a counter comes to have more stripes. */
#include "keyed/counter/internal.h"

#include "sync/spin.h"

enum {
    STRIPES_FOR_EACH_CPU = 2,
    REPEATS_BEFORE_STRIPES = 65536, /* a stripe's slots are quicker than the table, even for one thread */
    KEYS_FOR_EACH_LOCK = 256        /* how long add_many may keep a reader waiting */
};

void creel_counter_add_stripes_locked(creel_counter *counter, size_t count)
{
    CREEL_ASSERT_HELD(&counter->first.mutex);
    if (!creel_shards_split(&counter->shards))
        return;
    for (size_t i = (size_t)creel_published_glance(&counter->last_stripe) + 1; i < count; i++) {
        if (!counter->stripes[i]) {
            counter->stripes[i] = creel_alloc_aligned(sizeof(creel_stripe));
            if (!counter->stripes[i])
                return;
            creel_mutex_init(&counter->stripes[i]->mutex);
        }
        if ((i & (i + 1)) == 0)
            creel_publish(&counter->last_stripe, i);
    }
}

/* Stripes follow the CPUs that are seen to be in use as well as those that were allowed at the start, because
 * a runtime such as OpenMP pins every thread to one. */
void creel_counter_note_cpu(creel_counter *counter, int number)
{
    const uint64_t cpu = UINT64_C(1) << (unsigned)number % 64;
    if (creel_published_glance(&counter->cpus_seen) & cpu)
        return;
    creel_mutex_lock_with(&counter->first.mutex, CREEL_POLL);
    const uint64_t seen = creel_published_glance(&counter->cpus_seen) | cpu;
    creel_publish(&counter->cpus_seen, seen);
    const size_t in_use = (size_t)__builtin_popcountll(seen);
    const size_t cpus = in_use > creel_host.cpus ? in_use : creel_host.cpus;
    creel_counter_add_stripes_locked(counter, creel_spread(STRIPES_FOR_EACH_CPU * cpus));
    creel_mutex_unlock(&counter->first.mutex);
}

static CREEL_INLINE creel_stripe *own_stripe(creel_counter *counter)
{
    return counter->stripes[creel_self.stripe & creel_published_read(&counter->last_stripe)];
}

/* A thread that meets another moves on, so threads that run together come to have different stripes. */
static CREEL_COLD creel_stripe *lock_another_stripe(creel_counter *counter)
{
    creel_counter_note_cpu(counter, creel_spin_cpu());
    creel_self.stripe++;
    creel_stripe *stripe = own_stripe(counter);
    creel_mutex_lock_with(&stripe->mutex, CREEL_POLL);
    return stripe;
}

static CREEL_INLINE creel_stripe *lock_own_stripe(creel_counter *counter)
{
    creel_stripe *stripe = own_stripe(counter);
    return CREEL_LIKELY(creel_mutex_try_lock(&stripe->mutex)) ? stripe : lock_another_stripe(counter);
}

static CREEL_INLINE creel_status add_to_sole_stripe(creel_counter *counter, const creel_map_key *key,
                                                    int64_t amount)
{
    CREEL_ASSERT_HELD(&counter->first.mutex);
    creel_shards *shards = &counter->shards;
    creel_count_access access;
    creel_count_find(&access, shards, creel_shards_at(shards, key->hash), key);
    const bool is_new = !access.entry.value;
    const int64_t before = creel_count_read(access.entry.value);
    int64_t count;
    if (CREEL_UNLIKELY(__builtin_add_overflow(before, amount, &count)))
        return CREEL_RANGE;
    if (CREEL_UNLIKELY(!creel_count_store(&access, &counter->first.sum, before, count)))
        return CREEL_NO_MEMORY;
    if (is_new)
        creel_shards_split_if_large(shards);
    else if (CREEL_UNLIKELY(++counter->repeats % REPEATS_BEFORE_STRIPES == 0))
        creel_counter_add_stripes_locked(counter, creel_spread(STRIPES_FOR_EACH_CPU * creel_host.cpus));
    return CREEL_OK;
}

static CREEL_INLINE bool has_one_stripe_locked(creel_counter *counter)
{
    CREEL_ASSERT(!creel_holds_no_mutex());
    return creel_published_glance(&counter->last_stripe) == 0;
}

static CREEL_NOINLINE creel_status add_node_locked(creel_counter *counter, creel_stripe *stripe,
                                                   creel_key bytes, int64_t amount)
{
    CREEL_ASSERT_HELD(&stripe->mutex);
    const creel_map_key key = creel_map_key_of(&counter->shards.layout, bytes, CREEL_NODE);
    if (creel_stripe_hold_back(stripe, &key, amount))
        return CREEL_OK;
    if (has_one_stripe_locked(counter))
        return add_to_sole_stripe(counter, &key, amount);
    return creel_stripe_add_node(stripe, &counter->shards, bytes, key.hash, amount);
}

/* After CREEL_RANGE the caller unlocks, and asks the whole counter. A short key is hashed only if it has to
 * go to the main table. */
static CREEL_INLINE creel_status add_key_locked(creel_counter *counter, creel_stripe *stripe, creel_key bytes,
                                                int64_t amount)
{
    CREEL_ASSERT_HELD(&stripe->mutex);
    if (CREEL_UNLIKELY(bytes.size > CREEL_PACKED_MAX))
        return add_node_locked(counter, stripe, bytes, amount);
    const creel_words words = creel_pack(bytes.data, bytes.size);
    if (creel_stripe_hold_back(stripe, &(creel_map_key){CREEL_FLAT, 0, words, bytes}, amount))
        return CREEL_OK;
    if (!has_one_stripe_locked(counter))
        return creel_stripe_add_flat(stripe, &counter->shards, words, bytes.size, amount);
    const creel_map_key key = creel_map_flat_key(&counter->shards.layout, words, bytes.size);
    return add_to_sole_stripe(counter, &key, amount);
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
    creel_stripe *stripe = lock_own_stripe(counter);
    status = add_key_locked(counter, stripe, key, amount);
    creel_mutex_unlock(&stripe->mutex);
    return CREEL_UNLIKELY(status == CREEL_RANGE) ? add_exactly(counter, key, amount) : status;
}

/* Adds from keys[*done] until `end` or a failure. */
static creel_status add_run_of_keys(creel_counter *counter, const creel_key *keys, size_t end, size_t *done)
{
    creel_status status = CREEL_OK;
    size_t i = *done;
    creel_stripe *stripe = lock_own_stripe(counter);
    while (i < end && (status = creel_check_key(keys[i])) == CREEL_OK &&
           (status = add_key_locked(counter, stripe, keys[i], 1)) == CREEL_OK)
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
        status = add_run_of_keys(counter, keys, creel_min(count, added + KEYS_FOR_EACH_LOCK), &added);
    if (done)
        *done = added;
    return status;
}
