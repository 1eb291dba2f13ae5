/* Making a counter, and the calls that hold all of it. */
#include "keyed/counter/internal.h"

#include "item/snapshot.h"
#include "store/heap.h"

enum { STRIPES_PER_CPU = 2, SHARDS_PER_CPU = 32 };

creel_status creel_counter_create(creel_counter **counter)
{
    if (!counter)
        return CREEL_INVALID;
    const size_t stripe_count = creel_spread(STRIPES_PER_CPU);
    creel_counter *made = creel_alloc_aligned(sizeof *made + stripe_count * sizeof *made->stripes);
    if (!made || !creel_shards_init(&made->shards, creel_spread(SHARDS_PER_CPU), sizeof(int64_t))) {
        creel_free(made);
        return CREEL_NO_MEMORY;
    }
    made->stripe_count = stripe_count;
    for (size_t i = 0; i < stripe_count; i++)
        creel_mutex_init(&made->stripes[i].mutex);
    *counter = made;
    return CREEL_OK;
}

void creel_counter_destroy(creel_counter *counter)
{
    if (!counter)
        return;
    creel_counter_clear(counter);
    for (size_t i = 0; i < counter->stripe_count; i++)
        creel_mutex_destroy(&counter->stripes[i].mutex);
    creel_shards_destroy(&counter->shards);
    creel_free(counter);
}

static creel_entry *find_held(const creel_counter *counter, const creel_probe *probe)
{
    return creel_table_find(&creel_shard_of(&counter->shards, probe->hash)->table, probe);
}

/* Checks the call. If it returns CREEL_OK it holds the whole counter, and `entry`, or NULL, has all of the
 * count. */
static creel_status enter_key(creel_counter *counter, creel_key key, bool valid, creel_probe *probe,
                              creel_entry **entry)
{
    const creel_status status = creel_check_keyed_call(counter, key, valid);
    if (status != CREEL_OK)
        return status;
    *probe = creel_shards_probe(&counter->shards, key);
    creel_counter_hold(counter);
    creel_counter_flush_key(counter, key);
    *entry = find_held(counter, probe);
    return CREEL_OK;
}

creel_status creel_counter_add_within(creel_counter *counter, creel_key key, int64_t amount, int64_t min,
                                      int64_t max, int64_t *count)
{
    creel_probe probe;
    creel_entry *entry;
    creel_status status = enter_key(counter, key, min <= max, &probe, &entry);
    if (status != CREEL_OK)
        return status;
    int64_t sum;
    if (__builtin_add_overflow(entry ? *creel_count_of(entry) : 0, amount, &sum) || sum < min || sum > max) {
        status = CREEL_RANGE;
    } else if (amount != 0) {
        if (!entry)
            entry = creel_counter_insert(counter, &probe);
        if (entry)
            creel_counter_store(counter, entry, sum);
        else
            status = CREEL_NO_MEMORY;
    }
    creel_counter_release(counter);
    if (count && status == CREEL_OK)
        *count = sum;
    return status;
}

/* Leaves the key in its slots, so that watching a hot key does not slow the adds to it. */
int64_t creel_counter_get(creel_counter *counter, creel_key key)
{
    if (creel_check_keyed_call(counter, key, true) != CREEL_OK)
        return 0;
    const creel_probe probe = creel_shards_probe(&counter->shards, key);
    creel_counter_hold(counter);
    const creel_entry *entry = find_held(counter, &probe);
    const int64_t count = entry ? *creel_count_of(entry) + creel_counter_pending(counter, key) : 0;
    creel_counter_release(counter);
    return count;
}

creel_status creel_counter_pop(creel_counter *counter, creel_key key, int64_t *count)
{
    creel_probe probe;
    creel_entry *entry;
    const creel_status status = enter_key(counter, key, true, &probe, &entry);
    if (status != CREEL_OK)
        return status;
    const bool found = entry != NULL;
    if (found) {
        if (count)
            *count = *creel_count_of(entry);
        creel_counter_store(counter, entry, 0);
        if (creel_shards_size(&counter->shards) == 0)
            creel_counter_flush(counter); /* frees the slots */
    }
    creel_counter_release(counter);
    return found ? CREEL_OK : CREEL_NOT_FOUND;
}

/* Checks the call. If it returns CREEL_OK it holds the whole counter, and the main table has every count. */
static creel_status enter_all(creel_counter *counter, bool valid)
{
    const creel_status status = creel_check_call(counter, valid);
    if (status == CREEL_OK) {
        creel_counter_hold(counter);
        creel_counter_flush(counter);
    }
    return status;
}

creel_status creel_counter_total(creel_counter *counter, int64_t *total)
{
    const creel_status status = enter_all(counter, total);
    if (status != CREEL_OK)
        return status;
    uint64_t sum[2] = {0, 0};
    for (size_t i = 0; i < counter->shards.count; i++)
        creel_sum_add(sum, counter->shards.array[i].tallies[0], counter->shards.array[i].tallies[1]);
    creel_counter_release(counter);
    if (sum[1] != (sum[0] > INT64_MAX ? UINT64_MAX : 0))
        return CREEL_RANGE;
    *total = (int64_t)sum[0];
    return CREEL_OK;
}

size_t creel_counter_size(creel_counter *counter)
{
    if (enter_all(counter, true) != CREEL_OK)
        return 0;
    const size_t size = creel_shards_size(&counter->shards);
    creel_counter_release(counter);
    return size;
}

static creel_entry *take_held(const creel_counter *counter)
{
    for (size_t i = 0; i < counter->shards.count; i++)
        memset(counter->shards.array[i].tallies, 0, sizeof counter->shards.array[i].tallies);
    return creel_shards_take(&counter->shards);
}

creel_status creel_counter_clear(creel_counter *counter)
{
    const creel_status status = enter_all(counter, true);
    if (status != CREEL_OK)
        return status;
    creel_entry *entries = take_held(counter);
    creel_counter_release(counter);
    creel_entries_dispose(entries, NULL);
    return CREEL_OK;
}

static creel_key key_of(const creel_entry *entry)
{
    return creel_entry_key(entry, sizeof(int64_t));
}

static int later_key_first(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    const creel_key x = key_of(*(const creel_entry *const *)a);
    const creel_key y = key_of(*(const creel_entry *const *)b);
    const int order = memcmp(y.data, x.data, creel_min(x.size, y.size));
    return order != 0 ? order : (y.size > x.size) - (y.size < x.size);
}

/* Picks the most common entries with a heap that has the least common of them on top. */
struct ranking {
    size_t limit;
    creel_heap heap;
    const creel_entry **order;
};

static bool ranking_init(struct ranking *ranking, size_t limit)
{
    *ranking = (struct ranking){.limit = limit,
                                .heap = {.item_size = sizeof(creel_entry *), .compare = later_key_first}};
    ranking->order = creel_alloc((limit + 1) * sizeof(creel_entry *));
    return ranking->order && creel_heap_reserve(&ranking->heap, limit + 1);
}

static void ranking_offer(struct ranking *ranking, const creel_entry *entry)
{
    creel_heap *heap = &ranking->heap;
    if (heap->count == ranking->limit && *creel_count_of(entry) < creel_heap_at(heap, 0)->rank)
        return;
    creel_heap_push(heap, *creel_count_of(entry), (const void *)&entry);
    if (heap->count > ranking->limit)
        creel_heap_remove(heap, 0, (void *)&entry);
}

/* Fills `order`, and returns the size of its keys. */
static size_t ranking_sort(struct ranking *ranking)
{
    size_t key_bytes = 0;
    for (size_t i = ranking->limit; i-- > 0;) {
        creel_heap_remove(&ranking->heap, 0, (void *)&ranking->order[i]);
        key_bytes += key_of(ranking->order[i]).size;
    }
    return key_bytes;
}

/* `built` is NULL after any failure. */
static creel_status ranking_finish(struct ranking *ranking, creel_snapshot *built, creel_snapshot **snapshot)
{
    for (size_t i = 0; built && i < ranking->limit; i++)
        creel_snapshot_move_in(built, key_of(ranking->order[i]), ranking->order[i]->value);
    creel_heap_free(&ranking->heap);
    creel_free((void *)ranking->order);
    return creel_snapshot_finish(built, built ? CREEL_OK : CREEL_NO_MEMORY, snapshot);
}

creel_status creel_counter_most_common(creel_counter *counter, size_t limit, creel_snapshot **snapshot)
{
    creel_status status = enter_all(counter, snapshot);
    if (status != CREEL_OK)
        return status;
    const size_t size = creel_shards_size(&counter->shards);
    struct ranking ranking;
    creel_snapshot *built = NULL;
    if (ranking_init(&ranking, limit > 0 ? creel_min(limit, size) : size)) {
        CREEL_FOR_EACH_ENTRY (entry, &counter->shards)
            ranking_offer(&ranking, entry);
        built = creel_snapshot_new_keyed(&creel_type_int64, ranking.limit, ranking_sort(&ranking));
    }
    status = ranking_finish(&ranking, built, snapshot);
    creel_counter_release(counter);
    return status;
}

/* Allocates first, so that nothing can fail once the entries are out, and sorts while the adds go on. */
creel_status creel_counter_drain(creel_counter *counter, creel_snapshot **snapshot)
{
    creel_status status = enter_all(counter, snapshot);
    if (status != CREEL_OK)
        return status;
    struct ranking ranking;
    const bool has_room = ranking_init(&ranking, creel_shards_size(&counter->shards));
    creel_snapshot *built = has_room ? creel_shards_new_snapshot(&counter->shards, &creel_type_int64) : NULL;
    creel_entry *entries = built ? take_held(counter) : NULL;
    creel_counter_release(counter);

    for (const creel_entry *entry = entries; entry; entry = entry->next)
        ranking_offer(&ranking, entry);
    if (built)
        ranking_sort(&ranking);
    status = ranking_finish(&ranking, built, snapshot);
    creel_entries_dispose(entries, NULL);
    return status;
}
