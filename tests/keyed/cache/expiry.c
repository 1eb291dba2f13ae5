#include "keyed/cache/fixture.h"

#include <sched.h>

TEST_POLICIES(cache_entry_is_gone_at_exactly_put_plus_ttl)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 4, .ttl_ns = 10});
    REQUIRE_OK(put(&test, "a", 1));
    set_time(&test, 109);
    REQUIRE_EQ(get(&test, "a"), 1);
    set_time(&test, 110);
    REQUIRE_EQ(peek(&test, "a"), MISS);
    REQUIRE_EQ(get(&test, "a"), MISS);
    const creel_cache_stats stats = stats_of(test.cache);
    REQUIRE(stats.hits == 1 && stats.misses == 1 && stats.expirations == 1 && stats.evictions == 0);
    fixture_close(&test);
    REQUIRE_EQ(removed(&test, CREEL_EXPIRED), 1);
}

TEST_POLICIES(cache_never_expires_the_largest_ttl)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 4, .ttl_ns = INT64_MAX});
    REQUIRE_OK(put(&test, "a", 1));
    REQUIRE_OK(put_ttl(&test, "b", 2, creel_ns(INT64_MAX)));
    REQUIRE_OK(put_ttl(&test, "c", 3, CREEL_FOREVER));
    set_time(&test, INT64_MAX);
    REQUIRE(get(&test, "a") == 1 && get(&test, "b") == 2 && get(&test, "c") == 3);
    REQUIRE_EQ(creel_cache_size(test.cache), 3);
    fixture_close(&test);
}

TEST_POLICIES(cache_takes_each_entrys_ttl_from_its_last_put)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 4});
    REQUIRE_OK(put(&test, "shortened", 1));
    REQUIRE_OK(put_ttl(&test, "shortened", 2, creel_ns(5)));
    REQUIRE_OK(put_ttl(&test, "lengthened", 3, creel_ns(5)));
    REQUIRE_OK(put(&test, "lengthened", 4));
    REQUIRE_OK(put_ttl(&test, "absolute", 5, creel_until(106)));
    set_time(&test, 105);
    REQUIRE(get(&test, "shortened") == MISS && get(&test, "absolute") == 5);
    set_time(&test, 106);
    REQUIRE_PRINTS(snapshot_of(test.cache), "{\"lengthened\": 4}");
    fixture_close(&test);
}

TEST_POLICIES(cache_put_that_is_expired_at_once_replaces_but_evicts_nothing)
{
    const creel_timeout spent[] = {CREEL_NOWAIT, creel_ns(INT64_MIN), creel_until(START_TIME)};
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 1});
    for (size_t i = 0; i < COUNT_OF(spent); i++) {
        REQUIRE_OK(put(&test, "a", 1));
        REQUIRE_OK(put_ttl(&test, "b", 2, spent[i]));
        REQUIRE_PRINTS(snapshot_of(test.cache), "{\"a\": 1}");
        REQUIRE_OK(put_ttl(&test, "a", 3, spent[i]));
        REQUIRE_EQ(get(&test, "a"), MISS);
    }
    fixture_close(&test);
    REQUIRE(removed(&test, CREEL_REPLACED) == 3 && removed(&test, CREEL_EXPIRED) == 6);
}

static void observe_size(fixture *test)
{
    REQUIRE_EQ(creel_cache_size(test->cache), 1);
}

static void observe_stats(fixture *test)
{
    const creel_cache_stats stats = stats_of(test->cache);
    REQUIRE(stats.size == 1 && stats.weight == 1 && stats.expirations == 1);
}

static void observe_snapshot(fixture *test)
{
    REQUIRE_PRINTS(snapshot_of(test->cache), "{\"live\": 1}");
}

static void observe_pop(fixture *test)
{
    REQUIRE_STATUS(creel_cache_pop(test->cache, creel_str("brief"), NULL), CREEL_NOT_FOUND);
}

static void observe_replacement(fixture *test)
{
    REQUIRE_OK(put(test, "brief", 3));
}

static void observe_put(fixture *test)
{
    REQUIRE_OK(put(test, "new", 3));
}

static void observe_load(fixture *test)
{
    REQUIRE_EQ(get_or_load(test, "brief", CREEL_NOWAIT), 0);
}

static void observe_resize(fixture *test)
{
    REQUIRE_OK(creel_cache_resize(test->cache, 1));
}

static void observe_clear(fixture *test)
{
    REQUIRE_OK(creel_cache_clear(test->cache));
}

TEST_POLICIES(cache_treats_an_expired_entry_as_gone_whichever_call_comes_first)
{
    static void (*const observers[])(fixture *) = {observe_size, observe_stats,       observe_snapshot,
                                                   observe_pop,  observe_replacement, observe_put,
                                                   observe_load, observe_resize,      observe_clear};
    for (size_t i = 0; i <= COUNT_OF(observers); i++) {
        fixture test;
        fixture_open(&test, POLICY, (creel_cache_options){.capacity = 2});
        REQUIRE_OK(put(&test, "live", 1));
        REQUIRE_OK(put_ttl(&test, "brief", 2, creel_ns(1)));
        REQUIRE_EQ(get(&test, "brief"), 2);
        set_time(&test, START_TIME + 1);
        if (i < COUNT_OF(observers))
            observers[i](&test);
        fixture_close(&test);
        REQUIRE_EQ(removed(&test, CREEL_EXPIRED), 1);
        REQUIRE_EQ(removed(&test, CREEL_EVICTED) + removed(&test, CREEL_REPLACED), 0);
    }
}

TEST_POLICIES(cache_expires_by_the_monotonic_clock_by_default)
{
    const creel_cache_options options = {.capacity = 2, .policy = POLICY, .ttl_ns = CREEL_MILLISECOND};
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int, &options));
    REQUIRE_OK(creel_cache_put_ttl(cache, KEY(1), &(int){1}, creel_until(creel_now() + 3600 * CREEL_SECOND)));
    REQUIRE_OK(creel_cache_put(cache, KEY(2), &(int){2}));
    const int64_t expired = creel_now() + options.ttl_ns;
    while (creel_now() < expired)
        sched_yield();
    REQUIRE_OK(creel_cache_get(cache, KEY(1), NULL));
    REQUIRE_STATUS(creel_cache_get(cache, KEY(2), NULL), CREEL_NOT_FOUND);
    creel_cache_destroy(cache);
}

TEST_POLICIES(cache_with_no_ttl_never_reads_the_clock)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 1});
    REQUIRE_OK(put(&test, "a", 1));
    REQUIRE_OK(put(&test, "b", 2));
    REQUIRE(get(&test, "a") == MISS && get(&test, "b") == 2);
    REQUIRE_EQ(test_tally_read(&test.clock_reads), 0);
    fixture_close(&test);
}
