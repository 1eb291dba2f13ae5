#include "keyed/cache/fixture.h"

#include <stdalign.h>
#include <string.h>

TEST(lru_evicts_the_least_recently_used)
{
    fixture test;
    fixture_open(&test, CREEL_LRU, (creel_cache_options){.capacity = 3});
    REQUIRE_OK(put(&test, "a", 1));
    REQUIRE_OK(put(&test, "b", 2));
    REQUIRE_OK(put(&test, "c", 3));
    REQUIRE_EQ(get(&test, "a"), 1);
    REQUIRE_EQ(peek(&test, "b"), 2);
    REQUIRE_OK(put(&test, "d", 4));
    REQUIRE_PRINTS(snapshot_of(test.cache), "{\"c\": 3, \"a\": 1, \"d\": 4}");
    REQUIRE_OK(put(&test, "c", 5));
    REQUIRE_OK(creel_cache_evict(test.cache, 1));
    REQUIRE_PRINTS(snapshot_of(test.cache), "{\"d\": 4, \"c\": 5}");
    fixture_close(&test);
}

TEST_POLICIES(cache_evicts_nothing_below_its_capacity)
{
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int,
                                  &(creel_cache_options){.capacity = 100, .policy = POLICY}));
    for (int i = 0; i < 1000; i++)
        if (creel_cache_get(cache, MIXED_KEY(i % 100), NULL) == CREEL_NOT_FOUND)
            REQUIRE_OK(creel_cache_put(cache, MIXED_KEY(i % 100), &i));
    REQUIRE_OK(creel_cache_peek(cache, MIXED_KEY(0), NULL));
    REQUIRE_STATUS(creel_cache_peek(cache, MIXED_KEY(100), NULL), CREEL_NOT_FOUND);
    const creel_cache_stats stats = stats_of(cache);
    REQUIRE(stats.misses == 100 && stats.hits == 900 && stats.evictions == 0);
    REQUIRE(stats.size == 100 && stats.weight == 100 && stats.capacity == 100);
    creel_cache_destroy(cache);
}

TEST(adaptive_keeps_popular_keys_through_a_scan)
{
    enum { CAPACITY = 200, POPULAR = 50, SCANNED = 1000 };
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &(creel_type){0},
                                  &(creel_cache_options){.capacity = CAPACITY, .policy = CREEL_ADAPTIVE}));
    for (size_t i = 0; i < 10 * POPULAR + SCANNED; i++) {
        const creel_key key = KEY(i < 10 * POPULAR ? i % POPULAR : i);
        if (creel_cache_get(cache, key, NULL) == CREEL_NOT_FOUND)
            REQUIRE_OK(creel_cache_put(cache, key, NULL));
    }
    size_t kept = 0;
    for (size_t i = 0; i < POPULAR; i++)
        kept += creel_cache_peek(cache, KEY(i), NULL) == CREEL_OK;
    REQUIRE(kept >= POPULAR * 9 / 10);
    creel_cache_destroy(cache);
}

static void require_hits_on_a_loop(size_t capacity)
{
    const size_t keys = capacity + capacity / 10, requests = 60 * keys;
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &(creel_type){0},
                                  &(creel_cache_options){.capacity = capacity, .policy = CREEL_ADAPTIVE}));
    for (size_t i = 0; i < requests; i++)
        if (creel_cache_get(cache, KEY(i % keys), NULL) == CREEL_NOT_FOUND)
            REQUIRE_OK(creel_cache_put(cache, KEY(i % keys), NULL));
    REQUIRE(stats_of(cache).hits >= requests / 3);
    creel_cache_destroy(cache);
}

/* About half of the requests hit. The queues' shares are tenths, and these capacities meet every rounding. */
TEST(adaptive_keeps_part_of_a_loop_that_is_longer_than_the_cache)
{
    for (size_t capacity = 240; capacity <= test_scale(270, 240); capacity++)
        require_hits_on_a_loop(capacity);
}

TEST_POLICIES(cache_reports_the_cause_of_each_removal)
{
    fixture test;
    int *item = NULL;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 1});
    REQUIRE_OK(put(&test, "a", 1));
    REQUIRE_OK(put(&test, "a", 2));
    REQUIRE(removed(&test, CREEL_REPLACED) == 1 && test_tally_read(&test.last_removed) == 1);
    REQUIRE_OK(put(&test, "b", 3));
    REQUIRE(removed(&test, CREEL_EVICTED) == 1 && test_tally_read(&test.last_removed) == 2);
    REQUIRE_EQ(test_outcome(creel_cache_pop(test.cache, creel_str("b"), &item), &item), 3);
    REQUIRE_STATUS(creel_cache_pop(test.cache, creel_str("b"), &item), CREEL_NOT_FOUND);
    REQUIRE_OK(put(&test, "c", 4));
    REQUIRE_OK(creel_cache_pop(test.cache, creel_str("c"), NULL));
    REQUIRE_EQ(removed(&test, CREEL_REMOVED), 0);
    REQUIRE_OK(put(&test, "d", 5));
    REQUIRE_OK(creel_cache_clear(test.cache));
    REQUIRE_EQ(removed(&test, CREEL_REMOVED), 1);
    REQUIRE_OK(put(&test, "e", 6));
    fixture_close(&test);
    REQUIRE_EQ(removed(&test, CREEL_REMOVED), 2);
    REQUIRE_EQ(test_owned_drops(), 5);
}

TEST_POLICIES(cache_evict_and_resize_remove_just_enough)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = SIZE_MAX});
    for (int i = 0; i < 20; i++)
        REQUIRE_OK(put(&test, (char[]){(char)('a' + i), '\0'}, i));
    REQUIRE_OK(creel_cache_evict(test.cache, 0));
    REQUIRE_OK(creel_cache_evict(test.cache, 3));
    REQUIRE_EQ(creel_cache_size(test.cache), 17);
    REQUIRE_OK(creel_cache_resize(test.cache, 5));
    REQUIRE(creel_cache_size(test.cache) == 5 && stats_of(test.cache).capacity == 5);
    REQUIRE_OK(creel_cache_resize(test.cache, 6));
    REQUIRE_OK(put(&test, "new", 0));
    REQUIRE_EQ(removed(&test, CREEL_EVICTED), 15);
    REQUIRE_OK(creel_cache_evict(test.cache, SIZE_MAX));
    REQUIRE_EQ(stats_of(test.cache).evictions, 21);
    REQUIRE_PRINTS(snapshot_of(test.cache), "{}");
    fixture_close(&test);
}

TEST_POLICIES(cache_weighs_a_replacement_without_its_old_entry)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 10, .weigh = weigh_by_value});
    REQUIRE_OK(put(&test, "a", 3));
    REQUIRE_OK(put(&test, "b", 3));
    REQUIRE_OK(put(&test, "b", 7));
    REQUIRE_STATUS(put(&test, "c", 11), CREEL_TOO_BIG);
    REQUIRE(peek(&test, "a") == 3 && peek(&test, "b") == 7 && stats_of(test.cache).weight == 10);
    REQUIRE_STATUS(put(&test, "b", 11), CREEL_TOO_BIG);
    REQUIRE(peek(&test, "b") == MISS && removed(&test, CREEL_REMOVED) == 1);
    REQUIRE_OK(put(&test, "free", 0));
    REQUIRE_EQ(stats_of(test.cache).weight, 4);
    REQUIRE_OK(put(&test, "a", 10));
    REQUIRE_PRINTS(snapshot_of(test.cache), "{\"a\": 10}");
    fixture_close(&test);
}

static size_t weigh_as_stated(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return *(const size_t *)value;
}

TEST_POLICIES(cache_weights_do_not_overflow)
{
    const creel_cache_options options = {.capacity = SIZE_MAX, .policy = POLICY, .weigh = weigh_as_stated};
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &(creel_type){.size = sizeof(size_t)}, &options));
    for (size_t i = 0; i < 20; i++) {
        const size_t weight = i % 2 ? SIZE_MAX : SIZE_MAX / 2 + 1;
        REQUIRE_OK(creel_cache_put(cache, KEY(i % 3), &weight));
        REQUIRE(stats_of(cache).size == 1 && stats_of(cache).weight == weight);
    }
    creel_cache_destroy(cache);
}

static void count_finalized(void *box)
{
    test_tally_add(*(test_tally **)box, 1);
}

TEST_POLICIES(cache_hands_out_boxes_that_outlive_their_eviction)
{
    test_tally finalized = 0;
    creel_cache *cache;
    test_tally **read, **box = creel_box_new(sizeof *box, count_finalized);
    *box = &finalized;
    REQUIRE_OK(
        creel_cache_create(&cache, &creel_type_box, &(creel_cache_options){.capacity = 1, .policy = POLICY}));
    REQUIRE_OK(creel_cache_put(cache, KEY(1), &box));
    REQUIRE_OK(creel_cache_get(cache, KEY(1), &read));
    REQUIRE_OK(creel_cache_put(cache, KEY(2), &(void *){creel_box_new(1, NULL)}));
    REQUIRE_STATUS(creel_cache_get(cache, KEY(1), NULL), CREEL_NOT_FOUND);
    REQUIRE_EQ(test_tally_read(*read), 0);
    creel_box_release(read);
    REQUIRE_EQ(test_tally_read(&finalized), 1);
    creel_cache_destroy(cache);
}

static void require_whole_and_aligned(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)cause, (void)ctx;
    const unsigned char *bytes = value;
    REQUIRE_EQ((uintptr_t)value % alignof(max_align_t), 0);
    REQUIRE_EQ((uintptr_t)key.data % 8, 0);
    REQUIRE_EQ(key.size, test_key_sizes[test_key_number(key) % KEY_SIZE_COUNT]);
    REQUIRE(bytes[0] == test_key_number(key) && bytes[CREEL_ITEM_MAX - 1] == bytes[0]);
}

TEST_EACH(cache_keeps_the_largest_values_whole_beside_keys_of_any_size, 4)
{
    const creel_cache_options options = {.capacity = 3,
                                         .policy = POLICY,
                                         .ttl_ns = _i < 2 ? 0 : 3600 * CREEL_SECOND,
                                         .on_remove = require_whole_and_aligned};
    creel_cache *cache;
    alignas(max_align_t) unsigned char value[CREEL_ITEM_MAX];
    REQUIRE_OK(creel_cache_create(&cache, &(creel_type){.size = sizeof value}, &options));
    for (int i = 0; i < 40; i++) {
        memset(value, i, sizeof value);
        REQUIRE_OK(creel_cache_put(cache, MIXED_KEY(i), value));
        memset(value, -1, sizeof value);
        REQUIRE_OK(creel_cache_get(cache, MIXED_KEY(i), value));
        REQUIRE(value[0] == i && value[CREEL_ITEM_MAX - 1] == i);
    }
    creel_cache_destroy(cache);
}

static creel_status load_membership(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)value, (void)load, (void)ctx;
    return CREEL_OK;
}

TEST_POLICIES(cache_of_empty_values_is_a_set)
{
    creel_cache *set;
    REQUIRE_OK(
        creel_cache_create(&set, &(creel_type){0}, &(creel_cache_options){.capacity = 1, .policy = POLICY}));
    REQUIRE_OK(creel_cache_put(set, creel_bytes(NULL, 0), NULL));
    REQUIRE_PRINTS(snapshot_of(set), "{\"\"}");
    REQUIRE_OK(creel_cache_get_or_load(set, creel_str("a"), NULL, load_membership, NULL, CREEL_NOWAIT));
    REQUIRE_PRINTS(snapshot_of(set), "{\"a\"}");
    creel_cache_destroy(set);
}

TEST_POLICIES(cache_moves_but_does_not_read_values_with_no_copy)
{
    const creel_type type = test_type_move_only();
    fixture test = {0};
    creel_snapshot *snapshot;
    int *item = NULL;
    REQUIRE_OK(
        creel_cache_create(&test.cache, &type, &(creel_cache_options){.capacity = 1, .policy = POLICY}));
    REQUIRE_OK(put(&test, "a", 1));
    REQUIRE_EQ(get(&test, "a"), -CREEL_INVALID);
    REQUIRE_EQ(peek(&test, "a"), -CREEL_INVALID);
    REQUIRE_EQ(get_or_load(&test, "b", CREEL_NOWAIT), -CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_snapshot(test.cache, &snapshot), CREEL_INVALID);
    REQUIRE_OK(creel_cache_get(test.cache, creel_str("a"), NULL));
    REQUIRE_EQ(test_outcome(creel_cache_pop(test.cache, creel_str("a"), &item), &item), 1);
    fixture_close(&test);
}

TEST(cache_refuses_bad_options)
{
    static const creel_cache_options bad[] = {
        {.capacity = 0},
        {.capacity = 1, .policy = (creel_policy)2},
        {.capacity = 1, .policy = (creel_policy)-1},
        {.capacity = 1, .ttl_ns = -1},
        {.capacity = 1, .refresh_ns = -1},
        {.capacity = 1, .idle_ns = -1},
        {.capacity = 1, .retry_ns = -1},
        {.capacity = 1, .load_limit_ns = -1},
        {.capacity = 1, .pool = (creel_pool *)bad},
        {.capacity = 1, .reload = load_membership},
    };
    creel_cache *cache = NULL;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        REQUIRE_STATUS(creel_cache_create(&cache, &creel_type_int, &bad[i]), CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_create(&cache, &creel_type_int, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_create(NULL, &creel_type_int, &(creel_cache_options){.capacity = 1}),
                   CREEL_INVALID);
    REQUIRE(!cache);
    creel_cache_destroy(NULL);
}

/* What follows 1.0's fields is not the caller's, and must not be read. */
TEST(cache_takes_the_shorter_options_of_the_first_release)
{
    creel_cache_options options;
    memset(&options, -1, sizeof options);
    const size_t size = offsetof(creel_cache_options, ctx) + sizeof options.ctx;
    memset(&options, 0, size);
    options.capacity = 1;
    creel_cache *cache;
    int64_t left;
    REQUIRE_OK(creel_cache_create_sized(&cache, &test_type_owned, &options, size));
    REQUIRE_EQ(load_with(cache, KEY(1), load_seven, NULL), 7);
    REQUIRE_OK(creel_cache_get_ttl(cache, KEY(1), &left));
    REQUIRE_EQ(left, INT64_MAX);
    creel_cache_destroy(cache);
}

static void require_keyed_calls_give(creel_cache *cache, creel_key key, creel_status status)
{
    int *item = NULL;
    REQUIRE_STATUS(creel_cache_get(cache, key, &item), status);
    REQUIRE_STATUS(creel_cache_peek(cache, key, &item), status);
    REQUIRE_STATUS(creel_cache_put(cache, key, &item), status);
    REQUIRE_STATUS(creel_cache_put_ttl(cache, key, &item, CREEL_FOREVER), status);
    REQUIRE_STATUS(creel_cache_add(cache, key, &item), status);
    REQUIRE_STATUS(creel_cache_add_ttl(cache, key, &item, CREEL_FOREVER), status);
    REQUIRE_STATUS(creel_cache_update(cache, key, remove_value, NULL), status);
    REQUIRE_STATUS(creel_cache_update_ttl(cache, key, remove_value, NULL, CREEL_FOREVER), status);
    REQUIRE_STATUS(creel_cache_set_ttl(cache, key, CREEL_NOWAIT), status);
    REQUIRE_STATUS(creel_cache_get_ttl(cache, key, &(int64_t){0}), status);
    REQUIRE_STATUS(creel_cache_pop(cache, key, &item), status);
    REQUIRE_STATUS(creel_cache_get_or_load(cache, key, &item, load_membership, NULL, CREEL_FOREVER), status);
}

static void require_all_calls_give(creel_cache *cache, creel_status status)
{
    creel_snapshot *snapshot;
    require_keyed_calls_give(cache, creel_str("a"), status);
    require_keyed_calls_give(cache, creel_str("missing"), status);
    REQUIRE_STATUS(creel_cache_evict(cache, 1), status);
    REQUIRE_STATUS(creel_cache_resize(cache, 1), status);
    REQUIRE_STATUS(creel_cache_clear(cache), status);
    REQUIRE_STATUS(creel_cache_snapshot(cache, &snapshot), status);
    REQUIRE_STATUS(creel_cache_get_stats(cache, &(creel_cache_stats){0}), status);
    REQUIRE_STATUS(creel_cache_for_each(cache, is_any_entry, NULL), status);
    REQUIRE_STATUS(creel_cache_remove_if(cache, is_any_entry, NULL, NULL), status);
    REQUIRE_STATUS(creel_cache_expire(cache, NULL), status);
    REQUIRE_EQ(creel_cache_size(cache), 0);
    creel_cache_destroy(cache); /* which does nothing either */
}

TEST_POLICIES(cache_refuses_bad_arguments)
{
    const creel_key key = creel_str("a");
    fixture test;
    int *item;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 1});
    REQUIRE_OK(put(&test, "a", 1));
    for (size_t i = 0; i < BAD_KEY_COUNT; i++)
        require_keyed_calls_give(test.cache, test_bad_keys[i].key, test_bad_keys[i].status);
    require_all_calls_give(NULL, CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_put(test.cache, key, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_put_ttl(test.cache, key, NULL, CREEL_FOREVER), CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_get_or_load(test.cache, key, NULL, load_membership, NULL, CREEL_NOWAIT),
                   CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_get_or_load(test.cache, key, &item, NULL, NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_INVALID(creel_cache_add(test.cache, key, NULL));
    REQUIRE_INVALID(creel_cache_update(test.cache, key, NULL, NULL));
    REQUIRE_INVALID(creel_cache_get_ttl(test.cache, key, NULL));
    REQUIRE_INVALID(creel_cache_for_each(test.cache, NULL, NULL));
    REQUIRE_INVALID(creel_cache_remove_if(test.cache, NULL, NULL, NULL));
    REQUIRE_STATUS(creel_cache_resize(test.cache, 0), CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_snapshot(test.cache, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_cache_get_stats(test.cache, NULL), CREEL_INVALID);
    REQUIRE_PRINTS(snapshot_of(test.cache), "{\"a\": 1}");
    REQUIRE(stats_of(test.cache).hits == 0 && stats_of(test.cache).misses == 0);
    fixture_close(&test);
}

struct reentry {
    creel_cache *cache; /* NULL while it is being created or destroyed */
    int copies, clock_reads, removals, weighings, drops;
};

static bool reenter_from_copy(void *item, void *ctx)
{
    (void)item;
    struct reentry *reentry = ctx;
    require_all_calls_give(reentry->cache, CREEL_DEADLOCK);
    reentry->copies++;
    return true;
}

static int64_t reenter_from_clock(void *ctx)
{
    struct reentry *reentry = ctx;
    if (reentry->cache)
        require_all_calls_give(reentry->cache, CREEL_DEADLOCK);
    return ++reentry->clock_reads;
}

static creel_action reenter_from_update(const void *current, void *next, void *cache)
{
    (void)current, (void)next;
    require_all_calls_give(cache, CREEL_DEADLOCK);
    return CREEL_KEEP;
}

static bool reenter_from_visit(creel_key key, const void *value, void *cache)
{
    (void)key;
    return reenter_from_update(value, NULL, cache) != CREEL_KEEP;
}

TEST_POLICIES(cache_refuses_calls_from_its_locked_callbacks)
{
    struct reentry reentry = {0};
    const creel_type type = {.size = sizeof(int *), .copy = reenter_from_copy, .ctx = &reentry};
    const creel_cache_options options = {
        .capacity = 2, .policy = POLICY, .ttl_ns = 1000, .now = reenter_from_clock, .ctx = &reentry};
    creel_cache *cache;
    int *item = NULL;
    REQUIRE_OK(creel_cache_create(&cache, &type, &options));
    reentry.cache = cache;
    REQUIRE_OK(creel_cache_put(cache, creel_str("a"), &item));
    REQUIRE_OK(creel_cache_get(cache, creel_str("a"), &item));
    REQUIRE_OK(creel_cache_peek(cache, creel_str("a"), &item));
    creel_snapshot_destroy(snapshot_of(cache));
    REQUIRE_OK(creel_cache_get_or_load(cache, creel_str("b"), &item, load_membership, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_cache_update(cache, creel_str("a"), reenter_from_update, cache));
    REQUIRE_OK(creel_cache_for_each(cache, reenter_from_visit, cache));
    REQUIRE_OK(creel_cache_remove_if(cache, reenter_from_visit, cache, NULL));
    REQUIRE(reentry.copies >= 4 && reentry.clock_reads > 0);
    reentry.cache = NULL;
    creel_cache_destroy(cache);
}

static void reenter_from_on_remove(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)value;
    struct reentry *reentry = ctx;
    if (cause != CREEL_EVICTED)
        return;
    pthread_testcancel();
    REQUIRE_TEXT(key.data, "a");
    REQUIRE_EQ(creel_cache_size(reentry->cache), 2);
    REQUIRE_STATUS(creel_cache_get(reentry->cache, key, NULL), CREEL_NOT_FOUND);
    REQUIRE_EQ(reentry->drops, 0);
    reentry->removals++;
}

static size_t reenter_from_weigh(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value;
    struct reentry *reentry = ctx;
    pthread_testcancel();
    REQUIRE_EQ(creel_cache_size(reentry->cache), reentry->weighings++);
    return 1;
}

static void reenter_from_drop(void *item, void *ctx)
{
    (void)item;
    struct reentry *reentry = ctx;
    pthread_testcancel();
    if (reentry->cache)
        REQUIRE_OK(creel_cache_evict(reentry->cache, 0));
    reentry->drops++;
}

static void *overfill_while_cancelled(void *cache)
{
    REQUIRE_EQ(pthread_cancel(pthread_self()), 0);
    for (const char *name = "abc"; *name; name++)
        REQUIRE_OK(creel_cache_put(cache, creel_bytes(name, 1), name));
    pthread_testcancel();
    return NULL;
}

TEST_POLICIES(cache_calls_back_with_no_lock_held_and_cancellation_deferred)
{
    struct reentry reentry = {0};
    const creel_type type = {.size = 1, .drop = reenter_from_drop, .ctx = &reentry};
    const creel_cache_options options = {.capacity = 2,
                                         .policy = POLICY,
                                         .weigh = reenter_from_weigh,
                                         .on_remove = reenter_from_on_remove,
                                         .ctx = &reentry};
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &type, &options));
    reentry.cache = cache;
    REQUIRE(test_join(test_spawn(overfill_while_cancelled, cache)) == PTHREAD_CANCELED);
    REQUIRE(reentry.weighings == 3 && reentry.removals == 1 && reentry.drops == 1);
    reentry.cache = NULL;
    creel_cache_destroy(cache);
}
