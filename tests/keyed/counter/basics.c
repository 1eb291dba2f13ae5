#include "keyed/counter/fixture.h"

/* A test's variant says whether its key is hot, and how long it is. */
enum { HOT = 1, VARIANTS = 6 };
static const size_t variant_key_sizes[] = {8, 40, KEY_SIZE_LONGEST};
#define VARIANT_KEY(variant) SIZED_KEY(0, variant_key_sizes[(variant) / 2])

static void add_as(int variant, creel_counter *counter, creel_key key, int64_t amount)
{
    if (variant & HOT)
        heat(counter, key);
    REQUIRE_OK(creel_counter_add(counter, key, amount));
}

static creel_snapshot *most_common(creel_counter *counter, size_t limit)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_counter_most_common(counter, limit, &snapshot));
    return snapshot;
}

TEST_EACH(counter_forgets_a_key_that_returns_to_zero, VARIANTS)
{
    creel_counter *counter = new_counter();
    const creel_key key = VARIANT_KEY(_i);
    add_as(_i, counter, key, 0);
    REQUIRE_EQ(creel_counter_size(counter), 0);
    add_as(_i, counter, key, -3);
    REQUIRE_EQ(creel_counter_get(counter, key), -3);
    REQUIRE_EQ(creel_counter_size(counter), 1);
    add_as(_i, counter, key, 3);
    REQUIRE_STATUS(creel_counter_pop(counter, key, NULL), CREEL_NOT_FOUND);
    REQUIRE_EQ(creel_counter_get(counter, key), 0);
    REQUIRE_EQ(creel_counter_size(counter), 0);
    add_as(_i, counter, key, 0);
    REQUIRE_PRINTS(most_common(counter, 0), "{}");
    creel_counter_destroy(counter);
}

TEST_EACH(counter_starts_again_after_pop_clear_and_drain, VARIANTS)
{
    creel_counter *counter = new_counter();
    const creel_key key = VARIANT_KEY(_i);
    creel_snapshot *snapshot;
    int64_t count;
    add_as(_i, counter, key, 5);
    REQUIRE_OK(creel_counter_pop(counter, key, &count));
    REQUIRE_EQ(count, 5);
    add_as(_i, counter, key, 6);
    REQUIRE_OK(creel_counter_clear(counter));
    add_as(_i, counter, key, 7);
    REQUIRE_OK(creel_counter_drain(counter, &snapshot));
    REQUIRE(snapshot->count == 1 && snapshot->keys[0].size == key.size);
    REQUIRE_EQ(((const char *)snapshot->keys[0].data)[key.size], '\0');
    REQUIRE_EQ(*(const int64_t *)snapshot->values, 7);
    add_as(_i, counter, key, 8);
    REQUIRE_EQ(total_of(counter), 8);
    creel_counter_destroy(counter);
    creel_snapshot_destroy(snapshot);
}

static void require_exact_limit(int variant, int64_t limit, int64_t step)
{
    creel_counter *counter = new_counter();
    const creel_key key = VARIANT_KEY(variant);
    add_as(variant, counter, key, step);
    REQUIRE_STATUS(creel_counter_add(counter, key, limit), CREEL_RANGE);
    add_as(variant, counter, key, limit - step * (ADDS_TO_HEAT + 1));
    for (size_t i = 0; i < ADDS_TO_HEAT; i++)
        REQUIRE_OK(creel_counter_add(counter, key, step));
    for (size_t i = 0; i < ADDS_TO_HEAT; i++)
        REQUIRE_STATUS(creel_counter_add(counter, key, step), CREEL_RANGE);
    REQUIRE_STATUS(creel_counter_add_within(counter, key, step, INT64_MIN, INT64_MAX, NULL), CREEL_RANGE);
    REQUIRE_EQ(creel_counter_get(counter, key), limit);
    creel_counter_destroy(counter);
}

TEST_EACH(counter_reaches_each_limit_and_goes_no_further, VARIANTS)
{
    require_exact_limit(_i, INT64_MAX, 1);
    require_exact_limit(_i, INT64_MIN, -1);
}

TEST_EACH(counter_add_within_changes_nothing_outside_its_bounds, VARIANTS)
{
    creel_counter *counter = new_counter();
    const creel_key key = VARIANT_KEY(_i);
    int64_t count = -1;
    REQUIRE_STATUS(creel_counter_add_within(counter, key, 4, 0, 3, &count), CREEL_RANGE);
    REQUIRE_EQ(creel_counter_size(counter), 0);
    add_as(_i, counter, key, 2);
    REQUIRE_STATUS(creel_counter_add_within(counter, key, 2, 0, 3, &count), CREEL_RANGE);
    REQUIRE_STATUS(creel_counter_add_within(counter, key, -3, 0, 3, &count), CREEL_RANGE);
    REQUIRE_STATUS(creel_counter_add_within(counter, key, 0, 3, 2, &count), CREEL_INVALID);
    REQUIRE_EQ(count, -1);
    REQUIRE_OK(creel_counter_add_within(counter, key, 1, 3, 3, &count));
    REQUIRE_EQ(count, 3);
    REQUIRE_OK(creel_counter_add_within(counter, key, -3, 0, 3, NULL));
    REQUIRE_EQ(creel_counter_size(counter), 0);
    creel_counter_destroy(counter);
}

TEST(counter_total_is_out_of_range_only_when_the_whole_sum_is)
{
    creel_counter *counter = new_counter();
    int64_t total = 0;
    for (size_t i = 0; i < 20; i++)
        REQUIRE_OK(creel_counter_add(counter, KEY(i), INT64_MAX));
    REQUIRE_STATUS(creel_counter_total(counter, &total), CREEL_RANGE);
    for (size_t i = 20; i < 40; i++)
        REQUIRE_OK(creel_counter_add(counter, KEY(i), INT64_MIN));
    REQUIRE_EQ(total_of(counter), -20);
    REQUIRE_OK(creel_counter_add(counter, KEY(40), INT64_MIN + 20));
    REQUIRE_EQ(total_of(counter), INT64_MIN);
    REQUIRE_OK(creel_counter_add(counter, KEY(41), -1));
    REQUIRE_STATUS(creel_counter_total(counter, &total), CREEL_RANGE);
    REQUIRE_EQ(total, 0);
    creel_counter_destroy(counter);
}

TEST_EACH(counter_ranks_by_count_then_by_key_bytes, 2)
{
    static const char *const tied[] = {"b", "\xff", "ab", "", "a"};
    static const char all[] = "{\"z\": 9, \"\": 2, \"a\": 2, \"ab\": 2, \"b\": 2, \"\\xff\": 2, \"c\": -1}";
    creel_counter *counter = new_counter();
    creel_snapshot *snapshot;
    add_as(_i, counter, creel_str("c"), -1);
    for (size_t i = 0; i < COUNT_OF(tied); i++)
        add_as(_i, counter, creel_str(tied[i]), 2);
    add_as(_i, counter, creel_str("z"), 9);
    REQUIRE_PRINTS(most_common(counter, 1), "{\"z\": 9}");
    REQUIRE_PRINTS(most_common(counter, 3), "{\"z\": 9, \"\": 2, \"a\": 2}");
    REQUIRE_PRINTS(most_common(counter, 0), all);
    REQUIRE_PRINTS(most_common(counter, SIZE_MAX), all);
    REQUIRE_OK(creel_counter_drain(counter, &snapshot));
    REQUIRE_PRINTS(snapshot, all);
    creel_counter_destroy(counter);
}

TEST_EACH(counter_keeps_apart_hot_keys_that_differ_only_in_length, 2)
{
    static const char zeros[KEY_SIZE_LONGEST] = {0};
    const size_t count = test_scale(KEY_SIZE_LONGEST, 40);
    creel_counter *counter = new_counter();
    add_as(_i, counter, creel_bytes(NULL, 0), 1);
    for (size_t size = 1; size < count; size++)
        add_as(_i, counter, creel_bytes(zeros, size), (int64_t)size + 1);
    for (size_t size = 0; size < count; size++)
        REQUIRE_EQ(creel_counter_get(counter, creel_bytes(zeros, size)), size + 1);
    creel_counter_destroy(counter);
}

TEST_EACH(counter_takes_amounts_too_large_to_hold_back, VARIANTS)
{
    creel_counter *counter = new_counter();
    const creel_key key = VARIANT_KEY(_i);
    add_as(_i, counter, key, 1);
    for (int64_t i = 1; i <= ADDS_TO_HEAT; i++) {
        REQUIRE_OK(creel_counter_add(counter, key, INT32_MAX / 3));
        REQUIRE_EQ(creel_counter_get(counter, key), 1 + i * (INT32_MAX / 3));
    }
    REQUIRE_EQ(total_of(counter), 1 + (int64_t)ADDS_TO_HEAT * (INT32_MAX / 3));
    creel_counter_destroy(counter);
}

/* A few keys are chosen under the lock, and many are cut from a sorted copy. */
TEST(counter_gives_the_same_first_keys_for_any_limit)
{
    const size_t keys = test_scale(20000, 2000);
    creel_counter *counter = new_counter();
    for (size_t i = 0; i < keys; i++)
        REQUIRE_OK(
            creel_counter_add(counter, SIZED_KEY(i, 3 + i % 20), i % 997 == 0 ? 9 : 1 + (int64_t)(i % 2)));
    creel_snapshot *all = most_common(counter, 0);
    const int64_t *counts = all->values;
    REQUIRE_EQ(all->count, keys);
    for (size_t i = 1; i < keys; i++) {
        const creel_key a = all->keys[i - 1], b = all->keys[i];
        REQUIRE(counts[i - 1] > counts[i] ||
                (counts[i - 1] == counts[i] && memcmp(a.data, b.data, creel_min(a.size, b.size)) <= 0));
    }
    for (size_t limit = 1; limit < keys; limit *= 7) {
        creel_snapshot *first = most_common(counter, limit);
        REQUIRE(first->count == limit && memcmp(first->values, counts, limit * sizeof *counts) == 0);
        for (size_t i = 0; i < limit; i++) {
            REQUIRE_EQ(test_key_number(first->keys[i]), test_key_number(all->keys[i]));
            REQUIRE((uintptr_t)first->keys[i].data % 8 == 0 &&
                    !((const char *)first->keys[i].data)[first->keys[i].size]);
        }
        creel_snapshot_destroy(first);
    }
    creel_snapshot_destroy(all);
    for (size_t granted = 0; granted < 3; granted++) {
        test_refuse_allocations(granted, false);
        REQUIRE_STATUS(creel_counter_most_common(counter, 1, &all), CREEL_NO_MEMORY);
        test_allow_allocations();
    }
    creel_counter_destroy(counter);
}

TEST(counter_holds_more_hot_keys_than_a_stripe_does)
{
    const size_t keys = test_scale(50000, 100);
    creel_counter *counter = new_counter();
    for (size_t i = 0; i < keys; i++)
        add_as(HOT, counter, SIZED_KEY(i, 8), (int64_t)(i % 3));
    for (size_t i = 0; i < keys; i++)
        REQUIRE_EQ(creel_counter_get(counter, SIZED_KEY(i, 8)), i % 3);
    REQUIRE_EQ(creel_counter_size(counter), keys * 2 / 3);
    creel_counter_destroy(counter);
}

TEST(counter_add_many_stops_at_the_first_failure)
{
    enum { COUNT = 300, STOP = 250 };
    creel_counter *counter = new_counter();
    creel_key keys[COUNT];
    size_t done = 9;
    for (size_t i = 0; i < COUNT; i++)
        keys[i] = creel_str("a");
    REQUIRE_OK(creel_counter_add_many(counter, NULL, 0, &done));
    REQUIRE_EQ(done, 0);
    REQUIRE_OK(creel_counter_add_many(counter, keys, COUNT, &done));
    REQUIRE_EQ(done, COUNT);
    keys[STOP] = creel_str("full");
    REQUIRE_OK(creel_counter_add(counter, keys[STOP], INT64_MAX));
    REQUIRE_STATUS(creel_counter_add_many(counter, keys, COUNT, &done), CREEL_RANGE);
    REQUIRE_EQ(done, STOP);
    for (size_t i = 0; i < BAD_KEY_COUNT; i++) {
        keys[STOP] = test_bad_keys[i].key;
        REQUIRE_STATUS(creel_counter_add_many(counter, keys, COUNT, &done), test_bad_keys[i].status);
        REQUIRE_EQ(done, STOP);
    }
    REQUIRE_EQ(creel_counter_get(counter, keys[0]), COUNT + STOP + BAD_KEY_COUNT * STOP);
    creel_counter_destroy(counter);
}

static void require_keyed_calls_give(creel_counter *counter, creel_key key, creel_status status)
{
    size_t done = 9;
    REQUIRE_STATUS(creel_counter_add(counter, key, 1), status);
    REQUIRE_STATUS(creel_counter_add_many(counter, &key, 1, &done), status);
    REQUIRE_EQ(done, 0);
    REQUIRE_STATUS(creel_counter_add_within(counter, key, 1, 0, 1, NULL), status);
    REQUIRE_STATUS(creel_counter_pop(counter, key, NULL), status);
    REQUIRE_EQ(creel_counter_get(counter, key), 0);
}

TEST(counter_refuses_bad_arguments)
{
    creel_counter *counter = new_counter();
    const creel_key key = creel_str("a");
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_counter_add(counter, key, 1));
    for (size_t i = 0; i < BAD_KEY_COUNT; i++)
        require_keyed_calls_give(counter, test_bad_keys[i].key, test_bad_keys[i].status);
    require_keyed_calls_give(NULL, key, CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_create(NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_add_many(counter, NULL, 1, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_add_many(counter, &key, SIZE_MAX / 2, NULL), CREEL_TOO_BIG);
    REQUIRE_STATUS(creel_counter_total(counter, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_total(NULL, &(int64_t){0}), CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_most_common(counter, 0, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_most_common(NULL, 0, &snapshot), CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_drain(counter, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_drain(NULL, &snapshot), CREEL_INVALID);
    REQUIRE_STATUS(creel_counter_clear(NULL), CREEL_INVALID);
    REQUIRE_EQ(creel_counter_size(NULL), 0);
    REQUIRE_PRINTS(most_common(counter, 0), "{\"a\": 1}");
    creel_counter_destroy(counter);
    creel_counter_destroy(NULL);
}

static void empty_by_drain(creel_counter *counter, size_t keys)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_counter_drain(counter, &snapshot));
    REQUIRE_EQ(snapshot->count, keys);
    creel_snapshot_destroy(snapshot);
}

static void empty_by_clear(creel_counter *counter, size_t keys)
{
    REQUIRE_EQ(creel_counter_size(counter), keys);
    REQUIRE_OK(creel_counter_clear(counter));
}

static void empty_by_pop(creel_counter *counter, size_t keys)
{
    for (size_t i = 0; i < keys; i++)
        REQUIRE_OK(creel_counter_pop(counter, KEY(i), NULL));
}

static void empty_by_subtracting(creel_counter *counter, size_t keys)
{
    for (size_t i = 0; i < keys; i++)
        REQUIRE_OK(creel_counter_add(counter, KEY(i), -1));
}

TEST_EACH(counter_gives_memory_back_however_it_is_emptied, 4)
{
    static void (*const empty[])(creel_counter *, size_t) = {empty_by_drain, empty_by_clear, empty_by_pop,
                                                             empty_by_subtracting};
    const size_t keys = test_scale(200000, 500);
    creel_counter *counter = new_counter();
    const size_t before = test_heap_bytes();
    for (size_t i = 0; i < keys; i++)
        add_as(i % 100 == 0 ? HOT : 0, counter, KEY(i), 1);
    const size_t full = test_heap_bytes() - before;
    empty[_i](counter, keys);
    REQUIRE(test_heap_bytes() <= before + full / 25);
    REQUIRE_EQ(creel_counter_size(counter), 0);
    creel_counter_destroy(counter);
}
