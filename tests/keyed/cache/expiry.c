#include "base/system.h"
#include "keyed/cache/fixture.h"
#include "support/clock.h"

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

TEST_POLICIES(cache_expires_by_the_systems_clock_by_default)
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

TEST_POLICIES(cache_entry_lasts_while_it_is_used_but_no_longer_than_its_ttl)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 4, .ttl_ns = 100, .idle_ns = 10});
    REQUIRE_OK(put(&test, "busy", 1));
    for (int64_t age = 9; age < 100; age += 9) {
        set_time(&test, START_TIME + age);
        REQUIRE_EQ(get(&test, "busy"), 1);
    }
    set_time(&test, START_TIME + 100);
    REQUIRE_EQ(get(&test, "busy"), MISS);

    REQUIRE_OK(put(&test, "idle", 2));
    set_time(&test, START_TIME + 109);
    REQUIRE_EQ(peek(&test, "idle"), 2);
    REQUIRE_OK(creel_cache_set_ttl(test.cache, creel_str("idle"), CREEL_FOREVER));
    REQUIRE_OK(creel_cache_for_each(test.cache, is_any_entry, NULL));
    set_time(&test, START_TIME + 110);
    REQUIRE_EQ(get(&test, "idle"), MISS);
    fixture_close(&test);
    REQUIRE_EQ(removed(&test, CREEL_EXPIRED), 2);
}

/* The entries have expired, and "hot" has not. */
static void open_with_expired(fixture *test, creel_policy policy, size_t count)
{
    fixture_open(test, policy, (creel_cache_options){.capacity = 2 * count});
    REQUIRE_OK(put_ttl(test, "hot", 1, creel_ns(1000)));
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(creel_cache_put_ttl(test->cache, KEY(i), OWNED(0), creel_ns(1 + (int64_t)(i % 7))));
    set_time(test, START_TIME + 7);
}

TEST_EACH(cache_releases_expired_entries_a_few_at_a_time_under_any_traffic, 8)
{
    enum { EXPIRED = 1000 };
    fixture test;
    open_with_expired(&test, POLICY, EXPIRED);
    for (int calls = 1; calls <= EXPIRED; calls++) {
        const int before = removed(&test, CREEL_EXPIRED);
        if (_i / 2 == 0)
            REQUIRE_OK(put(&test, "hot", 1));
        else
            (_i / 2 == 1 ? peek : get)(&test, _i / 2 == 3 ? "missing" : "hot");
        REQUIRE(removed(&test, CREEL_EXPIRED) - before <= 4);
    }
    REQUIRE_EQ(removed(&test, CREEL_EXPIRED), EXPIRED);
    fixture_close(&test);
}

TEST_POLICIES(cache_expire_releases_all_that_has_expired)
{
    fixture test;
    size_t count = 0;
    open_with_expired(&test, POLICY, 1000);
    REQUIRE_OK(creel_cache_expire(test.cache, &count));
    REQUIRE(count == 1000 && removed(&test, CREEL_EXPIRED) == 1000 && test_owned_alive() == 1);
    REQUIRE_OK(creel_cache_expire(test.cache, &count));
    REQUIRE(count == 0 && peek(&test, "hot") == 1);
    fixture_close(&test);
}

struct recursion {
    creel_cache *cache;
    int64_t time;
    int depth, deepest, calls;
};

static int64_t read_recursion_time(void *ctx)
{
    return ((const struct recursion *)ctx)->time;
}

static void look_up_from_drop(void *item, void *ctx)
{
    (void)item;
    struct recursion *recursion = ctx;
    recursion->calls++;
    if (++recursion->depth > recursion->deepest)
        recursion->deepest = recursion->depth;
    creel_cache_get(recursion->cache, creel_str("missing"), NULL);
    recursion->depth--;
}

static void look_up_from_on_remove(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)key, (void)value, (void)cause;
    look_up_from_drop(NULL, ctx);
}

TEST_EACH(cache_look_up_inside_a_callback_releases_no_other_entry, 4)
{
    struct recursion recursion = {0};
    const creel_type type = {
        .size = sizeof(int64_t), .drop = _i < 2 ? look_up_from_drop : NULL, .ctx = &recursion};
    const creel_cache_options options = {.capacity = 100,
                                         .policy = POLICY,
                                         .ttl_ns = 1,
                                         .on_remove = _i < 2 ? NULL : look_up_from_on_remove,
                                         .now = read_recursion_time,
                                         .ctx = &recursion};
    REQUIRE_OK(creel_cache_create(&recursion.cache, &type, &options));
    put_numbers(recursion.cache, 0, 100);
    recursion.time++;
    creel_cache_get(recursion.cache, KEY(0), NULL);
    REQUIRE(recursion.calls > 1 && recursion.calls < 10 && recursion.deepest == 1);
    creel_cache_destroy(recursion.cache);
}

/* Each hold of the whole cache reads the clock once, so the readings show where it let go. */
TEST_POLICIES(cache_get_stats_lets_others_in_while_it_releases_many_entries)
{
    fixture test;
    open_with_expired(&test, POLICY, 2000);
    const int before = test_tally_read(&test.clock_reads);
    REQUIRE(stats_of(test.cache).expirations == 2000 && removed(&test, CREEL_EXPIRED) == 2000);
    REQUIRE_EQ(test_tally_read(&test.clock_reads) - before, 2);
    fixture_close(&test);
}

/* With no `now`, hits on the lasting key go by the coarse clock, which must still notice the others. */
TEST_POLICIES(cache_hits_release_expired_entries_by_the_systems_clock)
{
    creel_cache *cache;
    const creel_cache_options options = {.capacity = 20, .policy = POLICY, .ttl_ns = 3600 * CREEL_SECOND};
    REQUIRE_OK(creel_cache_create(&cache, &test_type_owned, &options));
    REQUIRE_OK(creel_cache_put(cache, KEY(0), OWNED(0)));
    for (int i = 1; i < 20; i++)
        REQUIRE_OK(creel_cache_put_ttl(cache, KEY(i), OWNED(i), creel_ms(5)));
    while (test_owned_alive() > 1) {
        REQUIRE_OK(creel_cache_get(cache, KEY(0), NULL));
        sched_yield();
    }
    creel_cache_destroy(cache);
}

/* Setting the wall clock back by as much must not hide the suspend. */
TEST_EACH(cache_counts_a_suspend_in_every_age, 4)
{
    if (!CREEL_HAS_BOOT_CLOCK) {
        test_skip("this build has no clock that counts a suspend");
        return;
    }
    const int64_t hours = 2 * TEST_HOUR;
    const creel_cache_options options = {.capacity = 2,
                                         .ttl_ns = _i < 2 ? hours : 0,
                                         .idle_ns = _i == 2 ? hours : 0,
                                         .refresh_ns = _i == 3 ? hours : 0};
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &test_type_owned, &options));
    REQUIRE_OK(creel_cache_put(cache, KEY(1), OWNED(5)));
    test_clock_suspend(3600);
    REQUIRE_EQ(load_with(cache, KEY(1), load_seven, NULL), 5);
    test_clock_suspend(7200);
    test_clock_skew_wall(_i == 1 ? -10000 : 0);
    REQUIRE_EQ(load_with(cache, KEY(1), load_seven, NULL), 7);
    test_clock_skew_wall(0);
    creel_cache_destroy(cache);
}

static creel_status load_until(creel_key key, void *value, creel_load *load, void *deadline)
{
    load->ttl = *(const creel_timeout *)deadline;
    return load_seven(key, value, load, NULL);
}

TEST(cache_takes_a_deadline_to_be_on_creel_nows_clock_after_a_suspend)
{
    enum { WAYS = 5 };
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &test_type_owned, &(creel_cache_options){.capacity = WAYS}));
    test_clock_suspend(36000);
    creel_timeout deadline = creel_until(creel_now() + 2 * TEST_HOUR);
    REQUIRE_OK(creel_cache_put_ttl(cache, KEY(0), OWNED(0), deadline));
    REQUIRE_OK(creel_cache_add_ttl(cache, KEY(1), OWNED(1), deadline));
    REQUIRE_OK(creel_cache_update_ttl(cache, KEY(2), store_value, &(int){2}, deadline));
    REQUIRE_OK(creel_cache_put(cache, KEY(3), OWNED(3)));
    REQUIRE_OK(creel_cache_set_ttl(cache, KEY(3), deadline));
    REQUIRE_EQ(load_with(cache, KEY(4), load_until, &deadline), 7);
    REQUIRE_OK(creel_cache_update(cache, KEY(0), store_value, &(int){0})); /* which keeps the deadline */
    for (size_t i = 0; i < WAYS; i++) {
        int64_t left;
        REQUIRE_OK(creel_cache_get_ttl(cache, KEY(i), &left));
        REQUIRE(left > TEST_HOUR && left <= 2 * TEST_HOUR);
    }
    creel_cache_destroy(cache);
}
