#include "keyed/cache/fixture.h"
#include "keyed/cache/split.h"

TEST_POLICIES(cache_loads_a_cold_key_once_while_others_load_too)
{
    fixture test;
    struct caller callers[32];
    const size_t count = test_scale(COUNT_OF(callers), 8);
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 20});
    start_loader(&callers[0], &test);
    park_waiters(&callers[1], count - 1, &test);
    for (size_t i = 0; i < KEY_SIZE_COUNT; i++)
        REQUIRE_EQ(load_with(test.cache, MIXED_KEY(i), load_seven, NULL), 7);
    REQUIRE_EQ(peek(&test, "key"), MISS);
    REQUIRE_EQ(creel_cache_size(test.cache), KEY_SIZE_COUNT);
    allow_loads(&test, 1);
    require_outcomes(callers, count, 1);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 1);
    const creel_cache_stats stats = stats_of(test.cache);
    REQUIRE(stats.loads == 1 + KEY_SIZE_COUNT && stats.load_failures == 0);
    REQUIRE(stats.misses == count + KEY_SIZE_COUNT && stats.hits == 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_shares_a_failed_load_and_does_not_keep_it)
{
    fixture test;
    struct caller callers[8];
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1});
    test_source_set(&test.source, -CREEL_FAILED);
    start_loader(&callers[0], &test);
    park_waiters(&callers[1], 7, &test);
    allow_loads(&test, 2);
    require_outcomes(callers, 8, -CREEL_FAILED);
    REQUIRE(creel_cache_size(test.cache) == 0 && test_owned_drops() == 0);
    test_source_set(&test.source, 2);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 2);
    REQUIRE(stats_of(test.cache).loads == 2 && stats_of(test.cache).load_failures == 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_wait_for_a_load_times_out_and_the_load_goes_on)
{
    fixture test;
    struct caller loader;
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1});
    start_loader(&loader, &test);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), -CREEL_TIMEOUT);
    const int64_t start = creel_now();
    REQUIRE_EQ(get_or_load(&test, "key", creel_ms(10)), -CREEL_TIMEOUT);
    REQUIRE(creel_now() - start >= 10 * CREEL_MILLISECOND);
    allow_loads(&test, 1);
    require_outcomes(&loader, 1, 1);
    REQUIRE_EQ(peek(&test, "key"), 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_waiter_that_times_out_as_it_is_woken_gets_the_value)
{
    fixture test;
    struct caller callers[2];
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1});
    start_loader(&callers[0], &test);
    test_time_out_at_next_wake();
    park_waiters(&callers[1], 1, &test);
    allow_loads(&test, 1);
    require_outcomes(callers, 2, 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_waiters_cancelled_before_or_at_their_wake_up_leak_nothing)
{
    fixture test;
    struct caller loader, early, late, patient;
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1});
    start_loader(&loader, &test);
    park_waiters(&early, 1, &test);
    park_waiters(&late, 1, &test);
    park_waiters(&patient, 1, &test);
    test_cancel(&early.call);
    test_cancel_at_next_wake(late.call.thread);
    allow_loads(&test, 1);
    require_outcomes(&loader, 1, 1);
    require_outcomes(&patient, 1, 1);
    REQUIRE(test_join(late.call.thread) == PTHREAD_CANCELED);
    REQUIRE_EQ(test_owned_alive(), 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_waiter_takes_over_from_a_cancelled_loader)
{
    fixture test;
    struct caller loader, waiters[3];
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1});
    start_loader(&loader, &test);
    park_waiters(waiters, 3, &test);
    test_source_set(&test.source, 2);
    test_cancel(&loader.call);
    allow_loads(&test, 2);
    require_outcomes(waiters, 3, 2);
    REQUIRE_EQ(test_tally_read(&test.source.loads), 2);
    fixture_close(&test);
}

TEST_POLICIES(cache_takeover_passes_on_when_the_heir_is_cancelled_too)
{
    fixture test;
    struct caller loader, waiters[2];
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1});
    start_loader(&loader, &test);
    park_waiters(waiters, 2, &test);
    test_cancel_at_next_wake(waiters[0].call.thread);
    test_cancel(&loader.call);
    REQUIRE(test_join(waiters[0].call.thread) == PTHREAD_CANCELED);
    allow_loads(&test, 2);
    require_outcomes(&waiters[1], 1, 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_loads_again_after_a_lone_loader_is_cancelled)
{
    fixture test;
    struct caller loader;
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1});
    start_loader(&loader, &test);
    test_cancel(&loader.call);
    allow_loads(&test, 2);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 1);
    fixture_close(&test);
}

static void win_by_pop(fixture *test)
{
    REQUIRE_STATUS(creel_cache_pop(test->cache, creel_str("key"), NULL), CREEL_NOT_FOUND);
}

static void win_by_clear(fixture *test)
{
    REQUIRE_OK(creel_cache_clear(test->cache));
}

static void win_by_put(fixture *test)
{
    REQUIRE_OK(put(test, "key", 7));
}

static void win_by_refused_put(fixture *test)
{
    REQUIRE_STATUS(put(test, "key", 99), CREEL_TOO_BIG);
}

static void win_by_add(fixture *test)
{
    REQUIRE_OK(creel_cache_add(test->cache, creel_str("key"), OWNED(7)));
}

static void win_by_update(fixture *test)
{
    REQUIRE_OK(creel_cache_update(test->cache, creel_str("key"), store_value, INT(7)));
}

static void win_by_refused_update(fixture *test)
{
    REQUIRE_STATUS(creel_cache_update(test->cache, creel_str("key"), store_value, INT(99)), CREEL_TOO_BIG);
}

static void win_by_removing_update(fixture *test)
{
    REQUIRE_OK(creel_cache_update(test->cache, creel_str("key"), remove_value, NULL));
}

static void win_by_remove_if(fixture *test)
{
    REQUIRE_OK(creel_cache_remove_if(test->cache, is_any_entry, NULL, NULL));
}

enum { STORING_WINNERS = 3 }; /* the first in this list */
static void (*const winners[])(fixture *) = {
    win_by_put,      win_by_add,         win_by_update,         win_by_pop,
    win_by_clear,    win_by_refused_put, win_by_refused_update, win_by_removing_update,
    win_by_remove_if};

TEST_EACH(cache_does_not_store_a_load_that_was_overtaken, 2 * COUNT_OF(winners))
{
    fixture test;
    struct caller callers[2];
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 10, .weigh = weigh_by_value});
    start_loader(&callers[0], &test);
    park_waiters(&callers[1], 1, &test);
    winners[_i / 2](&test);
    allow_loads(&test, 1);
    require_outcomes(callers, 2, 1);
    REQUIRE_EQ(peek(&test, "key"), _i / 2 < STORING_WINNERS ? 7 : MISS);
    fixture_close(&test);
}

TEST_EACH(cache_lets_no_later_call_join_a_load_that_was_overtaken, 2 * COUNT_OF(winners))
{
    fixture test;
    struct caller loader;
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 10, .weigh = weigh_by_value});
    start_loader(&loader, &test);
    winners[_i / 2](&test);
    REQUIRE_EQ(load_with(test.cache, creel_str("key"), load_seven, NULL), 7);
    allow_loads(&test, 1);
    require_outcomes(&loader, 1, 1);
    REQUIRE_EQ(peek(&test, "key"), 7);
    fixture_close(&test);
}

TEST_POLICIES(cache_keeps_a_newer_load_open_when_an_overtaken_one_ends)
{
    fixture test;
    struct caller stale, fresh[2];
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1});
    start_loader(&stale, &test);
    test_source_set(&test.source, 2);
    win_by_pop(&test);
    start_loader(&fresh[0], &test);
    allow_loads(&test, 1);
    require_outcomes(&stale, 1, 1);
    park_waiters(&fresh[1], 1, &test);
    allow_loads(&test, 1);
    require_outcomes(fresh, 2, 2);
    REQUIRE(peek(&test, "key") == 2 && test_tally_read(&test.source.loads) == 2);
    fixture_close(&test);
}

TEST_POLICIES(cache_gives_a_value_too_heavy_to_store_to_its_callers)
{
    fixture test;
    struct caller callers[3];
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 10, .weigh = weigh_by_value});
    REQUIRE_OK(put(&test, "other", 1));
    test_source_set(&test.source, 11);
    start_loader(&callers[0], &test);
    park_waiters(&callers[1], 2, &test);
    allow_loads(&test, 1);
    require_outcomes(callers, 3, 11);
    REQUIRE_PRINTS(snapshot_of(test.cache), "{\"other\": 1}");
    fixture_close(&test);
}

/* Exchanges the preset TTL with the one in its context. */
static creel_status load_with_ttl(creel_key key, void *value, creel_load *load, void *ctx)
{
    const creel_timeout preset = load->ttl;
    load->ttl = *(creel_timeout *)ctx;
    *(creel_timeout *)ctx = preset;
    return load_seven(key, value, load, NULL);
}

TEST_EACH(cache_loader_may_change_the_preset_ttl, 4)
{
    creel_timeout ttls[] = {CREEL_NOWAIT, creel_ns(1), creel_until(START_TIME + 2), CREEL_FOREVER};
    const bool has_ttl = _i >= 2;
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 4, .ttl_ns = has_ttl ? 50 : 0});
    for (size_t i = 0; i < COUNT_OF(ttls); i++) {
        REQUIRE_EQ(load_with(test.cache, KEY(i), load_with_ttl, &ttls[i]), 7);
        REQUIRE(ttls[i].ns == (has_ttl ? 50 : INT64_MAX) && ttls[i].absolute == !has_ttl);
    }
    for (int64_t elapsed = 0; elapsed < 3; elapsed++) {
        set_time(&test, START_TIME + elapsed);
        REQUIRE_EQ(creel_cache_size(test.cache), 3 - elapsed);
    }
    set_time(&test, 1000);
    REQUIRE_OK(creel_cache_peek(test.cache, KEY(3), NULL));
    fixture_close(&test);
}

static creel_status load_fibonacci(creel_key key, void *value, creel_load *load, void *cache)
{
    (void)load;
    const size_t n = test_key_number(key);
    *(int **)value = test_owned_new(n < 2 ? (int)n
                                          : load_with(cache, KEY(n - 1), load_fibonacci, cache) +
                                                load_with(cache, KEY(n - 2), load_fibonacci, cache));
    return CREEL_OK;
}

TEST_POLICIES(cache_loads_may_nest)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 100});
    REQUIRE_EQ(load_with(test.cache, KEY(30), load_fibonacci, test.cache), 832040);
    REQUIRE_EQ(stats_of(test.cache).loads, 31);
    fixture_close(&test);
}

/* Each key's loader asks for the next key, once every thread is inside a loader. */
struct ring {
    creel_cache *cache;
    size_t length;
    test_tally loading;
};

static creel_status load_next_in_ring(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)load;
    struct ring *ring = ctx;
    test_tally_add(&ring->loading, 1);
    test_tally_await(&ring->loading, (int)ring->length);
    return creel_cache_get_or_load(ring->cache, KEY((test_key_number(key) + 1) % ring->length), value,
                                   load_next_in_ring, ring, CREEL_FOREVER);
}

static void enter_ring(size_t index, void *ring)
{
    REQUIRE_EQ(load_with(((struct ring *)ring)->cache, KEY(index), load_next_in_ring, ring), -CREEL_DEADLOCK);
}

TEST_POLICIES(cache_reports_a_cycle_of_loads_in_one_thread_or_across_several)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 4});
    for (size_t length = 1; length <= 4; length++)
        test_run_threads(length, enter_ring, &(struct ring){.cache = test.cache, .length = length});
    REQUIRE_EQ(load_with(test.cache, KEY(0), load_seven, NULL), 7);
    fixture_close(&test);
}

static creel_action keep_value(const void *current, void *next, void *ctx)
{
    (void)current, (void)next, (void)ctx;
    return CREEL_KEEP;
}

TEST_POLICIES(cache_stores_a_load_past_calls_that_changed_nothing)
{
    fixture test;
    struct caller loader;
    int *heavy = test_owned_new(99);
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 10, .weigh = weigh_by_value});
    start_loader(&loader, &test);
    REQUIRE_STATUS(creel_cache_add(test.cache, creel_str("key"), &heavy), CREEL_TOO_BIG);
    REQUIRE_OK(creel_cache_update(test.cache, creel_str("key"), keep_value, NULL));
    REQUIRE_OK(creel_cache_evict(test.cache, SIZE_MAX));
    allow_loads(&test, 1);
    require_outcomes(&loader, 1, 1);
    REQUIRE_EQ(peek(&test, "key"), 1);
    test_owned_take(heavy);
    fixture_close(&test);
}

TEST_POLICIES(cache_starts_a_second_load_when_the_first_is_overdue)
{
    fixture test;
    struct caller hung[2];
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1, .load_limit_ns = 10});
    start_loader(&hung[0], &test);
    set_time(&test, START_TIME + 9);
    park_waiters(&hung[1], 1, &test);
    set_time(&test, START_TIME + 10);
    REQUIRE_EQ(load_with(test.cache, creel_str("key"), load_seven, NULL), 7);
    allow_loads(&test, 1);
    require_outcomes(hung, 2, 1);
    REQUIRE(peek(&test, "key") == 7 && stats_of(test.cache).loads == 2);
    fixture_close(&test);
}

TEST_EACH(cache_does_not_store_an_overdue_load_that_nobody_replaced, 4)
{
    const bool is_overdue = _i >= 2;
    fixture test;
    struct caller loader;
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 1, .load_limit_ns = 10});
    start_loader(&loader, &test);
    set_time(&test, START_TIME + 9 + is_overdue);
    allow_loads(&test, 1);
    require_outcomes(&loader, 1, 1);
    REQUIRE_EQ(peek(&test, "key"), is_overdue ? MISS : 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_keeps_track_of_loads_while_it_splits)
{
    for (int round = 0; round < 8; round++) { /* in one of 16 the key stays in the first shard */
        fixture test;
        struct caller callers[3];
        int *item = NULL;
        open_gated(&test, POLICY, (creel_cache_options){.capacity = 1000});
        creel_cache_set_split_size(test.cache, 1);
        start_loader(&callers[0], &test);
        park_waiters(&callers[1], 1, &test);
        for (int i = 0; i < 100; i++)
            REQUIRE_OK(creel_cache_put(test.cache, KEY(i), OWNED(i)));
        REQUIRE_EQ(test_outcome(creel_cache_get_or_load(test.cache, creel_str("key"), &item, load_seven, NULL,
                                                        CREEL_NOWAIT),
                                &item),
                   -CREEL_TIMEOUT);
        park_waiters(&callers[2], 1, &test);
        REQUIRE_OK(creel_cache_evict(test.cache, round % 2 ? 100 : 0));
        win_by_pop(&test);
        allow_loads(&test, 1);
        require_outcomes(callers, 3, 1);
        REQUIRE_EQ(peek(&test, "key"), MISS);
        fixture_close(&test);
    }
}

static void count_drop(void *item, void *drops)
{
    (void)item;
    ++*(int *)drops;
}

static bool copy_nothing(void *item, void *ctx)
{
    (void)item, (void)ctx;
    return true;
}

static creel_status pop_own_key(creel_key key, void *value, creel_load *load, void *cache)
{
    (void)value, (void)load;
    creel_cache_pop(cache, key, NULL);
    return CREEL_OK;
}

TEST_POLICIES(cache_drops_an_empty_value_that_is_neither_stored_nor_returned)
{
    int drops = 0;
    const creel_type type = {.copy = copy_nothing, .drop = count_drop, .ctx = &drops};
    creel_cache *set;
    REQUIRE_OK(creel_cache_create(&set, &type, &(creel_cache_options){.capacity = 1, .policy = POLICY}));
    REQUIRE_OK(creel_cache_get_or_load(set, KEY(1), NULL, pop_own_key, set, CREEL_NOWAIT));
    REQUIRE_EQ(drops, 1);
    creel_cache_destroy(set);
    REQUIRE_EQ(drops, 1);
}
