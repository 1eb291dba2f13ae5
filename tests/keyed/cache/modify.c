/* add, update, set_ttl and get_ttl. history.c checks them at length against a model. */
#include "keyed/cache/fixture.h"

static int64_t ttl_left(fixture *test, const char *key)
{
    int64_t left;
    const creel_status status = creel_cache_get_ttl(test->cache, creel_str(key), &left);
    return status == CREEL_OK ? left : -(int64_t)status;
}

TEST_POLICIES(cache_add_gives_exists_before_any_other_failure)
{
    fixture test;
    int *heavy = test_owned_new(99);
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 10, .weigh = weigh_by_value});
    REQUIRE_OK(creel_cache_add_ttl(test.cache, creel_str("a"), OWNED(1), creel_ns(5)));
    REQUIRE_STATUS(creel_cache_add(test.cache, creel_str("a"), &heavy), CREEL_EXISTS);
    test_refuse_allocations(0, true);
    REQUIRE_STATUS(creel_cache_add(test.cache, creel_str("a"), &heavy), CREEL_EXISTS);
    test_allow_allocations();
    REQUIRE_EQ(peek(&test, "a"), 1);
    set_time(&test, START_TIME + 5);
    REQUIRE_STATUS(creel_cache_add(test.cache, creel_str("a"), &heavy), CREEL_TOO_BIG);
    REQUIRE_OK(creel_cache_add(test.cache, creel_str("a"), OWNED(2)));
    REQUIRE(peek(&test, "a") == 2 && removed(&test, CREEL_EXPIRED) == 1);
    test_owned_take(heavy);
    fixture_close(&test);
}

TEST_POLICIES(cache_update_keeps_the_expiry_time_and_restarts_the_other_times)
{
    const creel_key key = creel_str("a");
    fixture test;
    fixture_open(&test, POLICY,
                 (creel_cache_options){.capacity = 1, .ttl_ns = 100, .idle_ns = 10, .refresh_ns = 10});
    REQUIRE_OK(creel_cache_update(test.cache, key, store_value, INT(1)));
    set_time(&test, START_TIME + 9);
    REQUIRE_OK(creel_cache_update(test.cache, key, store_value, INT(2)));
    REQUIRE(ttl_left(&test, "a") == 91 && removed(&test, CREEL_REPLACED) == 1);
    REQUIRE(stats_of(test.cache).hits == 0 && stats_of(test.cache).misses == 0);
    set_time(&test, START_TIME + 18);
    REQUIRE_EQ(get_or_load(&test, "a", CREEL_NOWAIT), 2);
    REQUIRE_OK(creel_cache_update_ttl(test.cache, key, store_value, INT(3), creel_ns(500)));
    REQUIRE_EQ(ttl_left(&test, "a"), 500);
    REQUIRE_OK(creel_cache_update(test.cache, key, remove_value, NULL));
    REQUIRE(ttl_left(&test, "a") == MISS && removed(&test, CREEL_REMOVED) == 1);
    fixture_close(&test);
}

static creel_action answer_nonsense(const void *current, void *next, void *ctx)
{
    (void)current, (void)next, (void)ctx;
    return (creel_action)7;
}

TEST_POLICIES(cache_update_that_cannot_be_stored_drops_both_values)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 10, .weigh = weigh_by_value});
    REQUIRE_OK(put(&test, "a", 1));
    REQUIRE_INVALID(creel_cache_update(test.cache, creel_str("a"), answer_nonsense, NULL));
    REQUIRE_EQ(peek(&test, "a"), 1);
    REQUIRE_STATUS(creel_cache_update(test.cache, creel_str("a"), store_value, INT(11)), CREEL_TOO_BIG);
    REQUIRE(test_owned_alive() == 0 && test_owned_drops() == 2 && removed(&test, CREEL_REMOVED) == 1);
    fixture_close(&test);
}

enum { ADDERS = 4 };

static creel_action add_one(const void *current, void *next, void *ctx)
{
    (void)ctx;
    *(int64_t *)next = current ? *(const int64_t *)current + 1 : 1;
    return CREEL_STORE;
}

static void add_many_times(size_t index, void *cache)
{
    (void)index;
    for (size_t i = 0; i < test_scale(50000, 200); i++)
        REQUIRE_OK(creel_cache_update(cache, creel_str("sum"), add_one, NULL));
}

TEST_POLICIES(cache_update_loses_no_addition)
{
    creel_cache *cache = new_splitting_cache(POLICY, (creel_cache_options){.capacity = 200});
    int64_t sum;
    put_numbers(cache, 0, 100);
    test_run_threads(ADDERS, add_many_times, cache);
    REQUIRE_OK(creel_cache_get(cache, creel_str("sum"), &sum));
    REQUIRE_EQ(sum, ADDERS * test_scale(50000, 200));
    creel_cache_destroy(cache);
}

TEST(cache_set_ttl_changes_nothing_but_the_ttl)
{
    const creel_key key = creel_str("b");
    fixture test;
    fixture_open(&test, CREEL_LRU, (creel_cache_options){.capacity = 6, .weigh = weigh_by_value});
    REQUIRE(put(&test, "a", 1) == CREEL_OK && put(&test, "b", 2) == CREEL_OK &&
            put(&test, "c", 3) == CREEL_OK);
    REQUIRE_OK(creel_cache_set_ttl(test.cache, key, CREEL_FOREVER));
    REQUIRE_EQ(ttl_left(&test, "b"), INT64_MAX);
    REQUIRE_OK(creel_cache_set_ttl(test.cache, key, creel_until(START_TIME + 7)));
    REQUIRE_EQ(ttl_left(&test, "b"), 7);
    REQUIRE_OK(creel_cache_set_ttl(test.cache, key, CREEL_FOREVER));
    set_time(&test, START_TIME + 7);
    REQUIRE_PRINTS(snapshot_of(test.cache), "{\"a\": 1, \"b\": 2, \"c\": 3}");
    REQUIRE(stats_of(test.cache).weight == 6 && test_owned_alive() == 3);
    REQUIRE_OK(creel_cache_set_ttl(test.cache, key, CREEL_NOWAIT));
    REQUIRE_STATUS(creel_cache_set_ttl(test.cache, key, CREEL_FOREVER), CREEL_NOT_FOUND);
    REQUIRE_EQ(removed(&test, CREEL_EXPIRED), 1);
    fixture_close(&test);
}

TEST(cache_get_ttl_does_not_overflow_on_a_clock_below_zero)
{
    fixture test;
    fixture_open(&test, CREEL_LRU, (creel_cache_options){.capacity = 1});
    set_time(&test, -5);
    REQUIRE_OK(put_ttl(&test, "a", 1, creel_until(INT64_MAX - 1)));
    REQUIRE_EQ(ttl_left(&test, "a"), INT64_MAX);
    fixture_close(&test);
}
