/* What dicts and counters cost in memory and stack, and what they do while other threads are held up. */
#include "keyed/counter/fixture.h"
#include "keyed/dict/internal.h"
#include "store/sort.h"
#include "support/wrap.h"

static creel_dict *new_dict(size_t value_size)
{
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, &(creel_type){.size = value_size}));
    return dict;
}

TEST(dict_or_counter_of_one_entry_is_small_on_any_number_of_cpus)
{
    const unsigned cpus = creel_host.cpus;
    creel_host.cpus = 256;
    creel_dict *dict = new_dict(sizeof(int));
    REQUIRE_OK(creel_dict_set(dict, KEY(0), &(int){1}));
    REQUIRE(test_bytes_alive() < 1024);
    creel_dict_destroy(dict);
    creel_counter *counter = new_counter();
    for (size_t i = 0; i < ADDS_TO_HEAT; i++)
        REQUIRE_OK(creel_counter_add(counter, KEY(0), 1));
    REQUIRE(test_bytes_alive() < 1800);
    creel_counter_destroy(counter);
    creel_host.cpus = cpus;
}

/* Release 1.0 took a block of the value, the key and 16 bytes, to which malloc adds 8 before it rounds up to
 * 16; and 64 bytes of table for 3 to 6 entries. This allows it its average there, and its 8 KB of shards. */
static void require_no_larger_than_a_chained_table(size_t value_size, size_t key_size)
{
    static const char value[64];
    const size_t entry_bytes = (24 + value_size + key_size + 15) / 16 * 16 + 16;
    creel_dict *dict = new_dict(value_size);
    for (size_t count = 1; count <= test_scale(7000, 1000); count++) {
        REQUIRE_OK(creel_dict_add(dict, SIZED_KEY(count, key_size), value));
        REQUIRE(test_bytes_alive() + 8 * test_blocks_alive() <= count * entry_bytes + 12288);
    }
    creel_dict_destroy(dict);
}

TEST(dict_entries_are_no_larger_than_chained_ones)
{
    static const size_t value_sizes[] = {0, 4, 8, 16, 24}, key_sizes[] = {4, 8, 16, 17, 32};
    for (size_t v = 0; v < COUNT_OF(value_sizes); v++)
        for (size_t k = 0; k < COUNT_OF(key_sizes); k++)
            require_no_larger_than_a_chained_table(value_sizes[v], key_sizes[k]);
}

TEST(dict_churn_with_short_keys_allocates_next_to_nothing)
{
    const size_t count = test_scale(20000, 2000);
    creel_dict *dict = new_dict(sizeof count);
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(creel_dict_add(dict, KEY(i), &i));
    const size_t allocations = test_allocations(), bytes = test_bytes_alive();
    for (size_t i = 0; i < 10 * count; i++) {
        REQUIRE_OK(creel_dict_pop(dict, KEY(i), NULL));
        REQUIRE_OK(creel_dict_add(dict, KEY(i + count), &i));
    }
    REQUIRE(test_allocations() - allocations < 200 && test_bytes_alive() < bytes * 8 / 5);
    creel_dict_destroy(dict);
}

TEST(dict_seldom_retries_a_split_or_a_shrink_that_failed)
{
    creel_dict *dict = new_dict(0);
    for (size_t i = 0; i < CREEL_SPLIT_SIZE; i++)
        REQUIRE_OK(creel_dict_add(dict, KEY(i), NULL));
    test_refuse_allocations(0, true);
    for (size_t i = 0; i < CREEL_SPLIT_SIZE; i++)
        REQUIRE_OK(creel_dict_get(dict, KEY(i), NULL));
    for (size_t i = 0; i < CREEL_SPLIT_SIZE; i++)
        REQUIRE_OK(creel_dict_pop(dict, KEY(i), NULL));
    REQUIRE(test_allow_allocations() && test_refusals() < 16);
    creel_dict_destroy(dict);
}

TEST(counter_seldom_retries_for_slots_that_it_could_not_get)
{
    creel_counter *counter = new_counter();
    force_stripes(counter);
    REQUIRE_OK(creel_counter_add(counter, KEY(0), 1));
    test_refuse_allocations(0, true);
    for (size_t i = 0; i < 5000; i++)
        REQUIRE_OK(creel_counter_add(counter, KEY(0), 1));
    REQUIRE(test_allow_allocations() && test_refusals() == 1);
    creel_counter_destroy(counter);
}

TEST(counter_has_stripes_for_the_cpus_that_it_sees_in_use)
{
    const unsigned cpus = creel_host.cpus;
    creel_host.cpus = 1;
    creel_counter *counter = new_counter();
    for (int cpu = 0; cpu < 5; cpu++) {
        creel_counter_note_cpu(counter, 3 * cpu);
        creel_counter_note_cpu(counter, 0);
        REQUIRE_EQ(creel_published_read(&counter->last_stripe) + 1, creel_spread(2 * ((size_t)cpu + 1)));
    }
    creel_counter_destroy(counter);
    creel_host.cpus = cpus;
}

/* Each value is a dict, whose drop discards its only value in the way that `ctx` says. */
static uintptr_t deepest_frame;

static bool match_any(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    return true;
}

static creel_action remove_value(const void *current, void *next, void *ctx)
{
    (void)current, (void)next, (void)ctx;
    return CREEL_REMOVE;
}

static void drop_inner_dict(void *item, void *ctx)
{
    creel_dict *inner = *(creel_dict **)item;
    const int way = *(const int *)ctx;
    deepest_frame = creel_min(deepest_frame, (uintptr_t)__builtin_frame_address(0));
    if (inner && way == 0)
        REQUIRE_OK(creel_dict_set(inner, creel_str("a"), &(creel_dict *){NULL}));
    if (inner && way == 1)
        REQUIRE_OK(creel_dict_update(inner, creel_str("a"), remove_value, NULL));
    if (inner && way == 2)
        REQUIRE_OK(creel_dict_remove_if(inner, match_any, NULL, NULL));
    creel_dict_destroy(inner);
}

TEST_EACH(dicts_nested_in_drops_take_little_stack, 4)
{
    enum { DEPTH = 30, BYTES_FOR_EACH = 3000 }; /* which leaves room for a sanitizer's padding */
    const creel_type type = {.size = sizeof(creel_dict *), .drop = drop_inner_dict, .ctx = &_i};
    creel_dict *outer = NULL;
    for (size_t i = 0; i < DEPTH; i++) {
        creel_dict *inner = outer;
        REQUIRE_OK(creel_dict_create(&outer, &type));
        REQUIRE_OK(creel_dict_set(outer, creel_str("a"), (void *)&inner));
    }
    deepest_frame = UINTPTR_MAX;
    creel_dict_destroy(outer);
    REQUIRE((uintptr_t)__builtin_frame_address(0) - deepest_frame < (size_t)DEPTH * BYTES_FOR_EACH);
    REQUIRE_EQ(test_blocks_alive(), 0);
}

/* The slow parts of a report are wrapped. They check that this mutex is free, and then add keys. */
static struct {
    creel_mutex *mutex;
    creel_counter *counter;
    size_t slow_parts, keys, keys_to_add;
} reporting;

static void note_slow_part(void)
{
    if (!reporting.mutex)
        return;
    REQUIRE(creel_mutex_try_lock(reporting.mutex));
    creel_mutex_unlock(reporting.mutex);
    reporting.slow_parts++;
    for (; reporting.keys_to_add > 0; reporting.keys_to_add--)
        REQUIRE_OK(creel_counter_add(reporting.counter, KEY(reporting.keys++), 1));
}

WRAPS(creel_sort, watched_sort, real_sort);
void watched_sort(void *items, void *spare, size_t count, size_t size,
                  int (*compare)(const void *a, const void *b, void *ctx), void *ctx)
{
    note_slow_part();
    real_sort(items, spare, count, size, compare, ctx);
}

WRAPS(creel_snapshot_touch_pages, watched_touch, real_touch);
void watched_touch(creel_snapshot *snapshot)
{
    note_slow_part();
    real_touch(snapshot);
}

enum { LARGE = 17000 };

/* In the last two, more keys arrive than the snapshot was first made for. */
TEST_EACH(counter_report_takes_its_page_faults_and_sorts_unlocked, 4)
{
    creel_counter *counter = new_counter();
    for (reporting.keys = 0; reporting.keys < LARGE; reporting.keys++)
        REQUIRE_OK(creel_counter_add(counter, KEY(reporting.keys), 1));
    reporting.counter = counter;
    reporting.mutex = &counter->first.mutex;
    reporting.slow_parts = 0;
    reporting.keys_to_add = _i < 2 ? 10 : LARGE / 8;
    creel_snapshot *snapshot;
    REQUIRE_OK(_i % 2 ? creel_counter_drain(counter, &snapshot)
                      : creel_counter_most_common(counter, 0, &snapshot));
    reporting.mutex = NULL;
    REQUIRE(reporting.slow_parts == 2 && snapshot->count == reporting.keys);
    creel_snapshot_destroy(snapshot);
    creel_counter_destroy(counter);
}

TEST(dict_snapshot_takes_its_page_faults_unlocked)
{
    creel_dict *dict = new_dict(0);
    for (size_t i = 0; i < LARGE; i++)
        REQUIRE_OK(creel_dict_add(dict, KEY(i), NULL));
    creel_snapshot *snapshot;
    test_refuse_allocations(0, true);
    REQUIRE_STATUS(creel_dict_snapshot(dict, &snapshot), CREEL_NO_MEMORY);
    test_allow_allocations();
    reporting.mutex = &dict->shards.array[0].mutex;
    reporting.slow_parts = 0;
    REQUIRE_OK(creel_dict_snapshot(dict, &snapshot));
    reporting.mutex = NULL;
    REQUIRE(reporting.slow_parts == 1 && snapshot->count == LARGE);
    creel_snapshot_destroy(snapshot);
    creel_dict_destroy(dict);
}
