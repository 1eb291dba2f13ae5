/* Making a counter, and the calls that hold all of it. */
#include "keyed/counter/internal.h"

#include "keyed/counter/ranking.h"

/* most_common chooses under the lock if it wants at most one key in this many. Copying them all is quicker
 * for more. */
enum { CHOOSE_ONE_IN = 256 };

creel_status creel_counter_create(creel_counter **counter)
{
    if (!counter)
        return CREEL_INVALID;
    creel_counter *made = creel_alloc_aligned(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    creel_shards_init(&made->shards, CREEL_COUNT_BYTES, false);
    creel_mutex_init(&made->first.mutex);
    made->stripes[0] = &made->first;
    *counter = made;
    return CREEL_OK;
}

void creel_counter_destroy(creel_counter *counter)
{
    if (!counter)
        return;
    for (size_t i = 0; i < CREEL_MAX_SHARDS && counter->stripes[i]; i++) {
        creel_mutex_destroy(&counter->stripes[i]->mutex);
        creel_free(counter->stripes[i]->slots);
        if (i > 0)
            creel_free(counter->stripes[i]);
    }
    creel_shards_destroy(&counter->shards);
    creel_detector_forget((const void *)&counter->last_stripe);
    creel_detector_forget((const void *)&counter->cpus_seen);
    creel_free(counter);
}

/* The caller holds the first stripe. */
static size_t stripe_count_locked(creel_counter *counter)
{
    CREEL_ASSERT_HELD(&counter->first.mutex);
    return (size_t)creel_published_glance(&counter->last_stripe) + 1;
}

/* Returns the number of stripes. */
static size_t hold_counter(creel_counter *counter)
{
    creel_mutex_lock_with(&counter->first.mutex, CREEL_POLL);
    const size_t count = stripe_count_locked(counter);
    for (size_t i = 1; i < count; i++)
        creel_mutex_lock_with(&counter->stripes[i]->mutex, CREEL_POLL);
    return count;
}

static void unlock_counter(void *ctx)
{
    creel_counter *counter = ctx;
    for (size_t i = stripe_count_locked(counter); i-- > 0;)
        creel_mutex_unlock(&counter->stripes[i]->mutex);
}

static void flush_stripes_locked(creel_counter *counter)
{
    for (size_t i = stripe_count_locked(counter); i-- > 0;)
        creel_stripe_flush(counter->stripes[i], &counter->shards);
}

/* Afterwards the main table has every count, and none of them is 0. */
static void hold_and_flush(void *counter)
{
    hold_counter(counter);
    flush_stripes_locked(counter);
}

static creel_map_key counter_key_of(const creel_counter *counter, creel_key key)
{
    const creel_map_layout *layout = &counter->shards.layout;
    return creel_map_key_of(layout, key, creel_map_kind_of(layout, key.size));
}

static creel_count_access find_count_locked(creel_counter *counter, const creel_map_key *key)
{
    CREEL_ASSERT_HELD(&counter->first.mutex);
    creel_count_access access;
    creel_count_find(&access, &counter->shards, creel_shards_at(&counter->shards, key->hash), key);
    return access;
}

/* Holds the whole counter, and moves all of the key's count to its entry. */
static creel_count_access hold_and_flush_key(creel_counter *counter, const creel_map_key *key)
{
    for (size_t i = hold_counter(counter); i-- > 0;) {
        creel_stripe_slot *slot = creel_stripe_find(counter->stripes[i], key);
        if (slot)
            creel_stripe_flush_slot(counter->stripes[i], &counter->shards, slot);
    }
    return find_count_locked(counter, key);
}

static bool store_count_locked(creel_counter *counter, creel_count_access *access, int64_t count)
{
    CREEL_ASSERT_HELD(&counter->first.mutex);
    return creel_count_store(access, &counter->first.sum, creel_count_read(access->entry.value), count);
}

creel_status creel_counter_add_within(creel_counter *counter, creel_key key, int64_t amount, int64_t min,
                                      int64_t max, int64_t *count)
{
    creel_status status = creel_check_keyed_call(counter, key, min <= max);
    if (status != CREEL_OK)
        return status;
    const creel_map_key wanted = counter_key_of(counter, key);
    creel_count_access access = hold_and_flush_key(counter, &wanted);
    int64_t sum;
    if (__builtin_add_overflow(creel_count_read(access.entry.value), amount, &sum) || sum < min || sum > max)
        status = CREEL_RANGE;
    else if (amount != 0 && !store_count_locked(counter, &access, sum))
        status = CREEL_NO_MEMORY;
    creel_shards_split_if_large(&counter->shards);
    unlock_counter(counter);
    if (count && status == CREEL_OK)
        *count = sum;
    return status;
}

/* Leaves the key in its slots, so that watching a hot key does not slow the adds to it. */
int64_t creel_counter_get(creel_counter *counter, creel_key key)
{
    if (creel_check_keyed_call(counter, key, true) != CREEL_OK)
        return 0;
    const creel_map_key wanted = counter_key_of(counter, key);
    const size_t stripe_count = hold_counter(counter);
    int64_t count = creel_count_read(find_count_locked(counter, &wanted).entry.value);
    for (size_t i = 0; i < stripe_count; i++) {
        const creel_stripe_slot *slot = creel_stripe_find(counter->stripes[i], &wanted);
        count += slot ? slot->pending : 0;
    }
    unlock_counter(counter);
    return count;
}

creel_status creel_counter_pop(creel_counter *counter, creel_key key, int64_t *count)
{
    const creel_status status = creel_check_keyed_call(counter, key, true);
    if (status != CREEL_OK)
        return status;
    const creel_map_key wanted = counter_key_of(counter, key);
    creel_count_access access = hold_and_flush_key(counter, &wanted);
    const bool is_found = access.entry.value != NULL;
    if (is_found) {
        if (count)
            *count = creel_count_read(access.entry.value);
        store_count_locked(counter, &access, 0);
        if (creel_map_size(&access.shard->map) == 0 && creel_shards_measure(&counter->shards).count == 0)
            flush_stripes_locked(counter); /* frees their slots */
    }
    unlock_counter(counter);
    return is_found ? CREEL_OK : CREEL_NOT_FOUND;
}

creel_status creel_counter_total(creel_counter *counter, int64_t *total)
{
    const creel_status status = creel_check_call(counter, total);
    if (status != CREEL_OK)
        return status;
    hold_and_flush(counter);
    creel_words sum = {0, 0};
    for (size_t i = stripe_count_locked(counter); i-- > 0;)
        creel_sum_add(&sum, counter->stripes[i]->sum.low, counter->stripes[i]->sum.high);
    unlock_counter(counter);
    if (sum.high != (sum.low > INT64_MAX ? UINT64_MAX : 0))
        return CREEL_RANGE;
    *total = (int64_t)sum.low;
    return CREEL_OK;
}

size_t creel_counter_size(creel_counter *counter)
{
    if (creel_check_call(counter, true) != CREEL_OK)
        return 0;
    hold_and_flush(counter);
    const size_t size = creel_shards_measure(&counter->shards).count;
    unlock_counter(counter);
    return size;
}

static void empty_counter_and_unlock(creel_counter *counter)
{
    for (size_t i = stripe_count_locked(counter); i-- > 0;)
        counter->stripes[i]->sum = (creel_words){0, 0};
    creel_contents contents;
    creel_shards_take(&counter->shards, &contents);
    unlock_counter(counter);
    creel_contents_free(&contents, &counter->shards.layout, NULL);
}

creel_status creel_counter_clear(creel_counter *counter)
{
    const creel_status status = creel_check_call(counter, true);
    if (status != CREEL_OK)
        return status;
    hold_and_flush(counter);
    empty_counter_and_unlock(counter);
    return CREEL_OK;
}

/* The entries that a report needs, and perhaps more, in no order; or NULL. */
static creel_snapshot *copy_counts_locked(creel_counter *counter, size_t limit)
{
    CREEL_ASSERT_HELD(&counter->first.mutex);
    creel_shards *shards = &counter->shards;
    if (limit > 0 && limit <= creel_shards_measure(shards).count / CHOOSE_ONE_IN)
        return creel_ranking_choose(shards, limit);
    creel_snapshot *built =
        creel_shards_new_snapshot(shards, &creel_type_int64, unlock_counter, hold_and_flush, counter);
    const size_t count = creel_shards_count(shards);
    for (size_t i = 0; built && i < count; i++)
        creel_fill_snapshot(&shards->array[i].map, &shards->layout, NULL, built);
    return built;
}

/* It has the memory to sort before it empties the counter, so that a failure loses nothing. */
static creel_status report_counts(creel_counter *counter, size_t limit, bool empties,
                                  creel_snapshot **snapshot)
{
    const creel_status status = creel_check_call(counter, snapshot);
    if (status != CREEL_OK)
        return status;
    hold_and_flush(counter);
    creel_snapshot *built = copy_counts_locked(counter, limit);
    void *space = built ? creel_ranking_new_space(built->count) : NULL;
    if (space && empties)
        empty_counter_and_unlock(counter);
    else
        unlock_counter(counter);
    if (!space)
        return creel_snapshot_finish(built, CREEL_NO_MEMORY, snapshot);
    creel_ranking_sort(built, space);
    creel_free(space);
    if (limit > 0 && limit < built->count)
        built = creel_ranking_cut(built, limit);
    return creel_snapshot_finish(built, built ? CREEL_OK : CREEL_NO_MEMORY, snapshot);
}

creel_status creel_counter_most_common(creel_counter *counter, size_t limit, creel_snapshot **snapshot)
{
    return report_counts(counter, limit, false, snapshot);
}

creel_status creel_counter_drain(creel_counter *counter, creel_snapshot **snapshot)
{
    return report_counts(counter, 0, true, snapshot);
}
