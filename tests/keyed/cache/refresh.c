/* Refreshing an entry that is stale, in its reader's thread or on a pool. */
#include "keyed/cache/fixture.h"

#include "keyed/cache/shard.h"

#include <string.h>

static void open_with_old_value(fixture *test, creel_policy policy)
{
    open_gated(test, policy, (creel_cache_options){.capacity = 1, .ttl_ns = 100, .refresh_ns = 10});
    REQUIRE_OK(put(test, "key", 5));
    set_time(test, START_TIME + 9);
    REQUIRE_EQ(get_or_load(test, "key", CREEL_NOWAIT), 5);
    set_time(test, START_TIME + 11);
    REQUIRE_EQ(get(test, "key"), 5);
}

TEST_POLICIES(cache_serves_the_old_value_while_one_caller_refreshes_it)
{
    fixture test;
    struct caller loader;
    open_with_old_value(&test, POLICY);
    start_loader(&loader, &test);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_FOREVER), 5);
    allow_loads(&test, 1);
    require_outcomes(&loader, 1, 1);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_FOREVER), 1);
    REQUIRE(removed(&test, CREEL_REPLACED) == 1 && stats_of(test.cache).loads == 1);
    REQUIRE_EQ(stats_of(test.cache).misses, 0);
    set_time(&test, START_TIME + 110);
    REQUIRE_EQ(peek(&test, "key"), 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_serves_the_old_value_after_a_failed_or_cancelled_refresh)
{
    fixture test;
    struct caller loader;
    open_with_old_value(&test, POLICY);
    start_loader(&loader, &test);
    test_cancel(&loader.call);
    test_source_set(&test.source, -CREEL_FAILED);
    allow_loads(&test, 3);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 5);
    REQUIRE_EQ(test_tally_read(&test.source.loads), 2);
    set_time(&test, START_TIME + 100);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), -CREEL_FAILED);
    fixture_close(&test);
}

TEST_POLICIES(cache_waits_for_a_refresh_once_the_old_value_has_expired)
{
    fixture test;
    struct caller callers[2];
    open_with_old_value(&test, POLICY);
    start_loader(&callers[0], &test);
    set_time(&test, START_TIME + 100);
    park_waiters(&callers[1], 1, &test);
    allow_loads(&test, 1);
    require_outcomes(callers, 2, 1);
    fixture_close(&test);
}

TEST_POLICIES(cache_pop_wins_over_a_refresh)
{
    fixture test;
    struct caller loader;
    open_with_old_value(&test, POLICY);
    start_loader(&loader, &test);
    REQUIRE_OK(creel_cache_pop(test.cache, creel_str("key"), NULL));
    allow_loads(&test, 1);
    require_outcomes(&loader, 1, 1);
    REQUIRE_EQ(peek(&test, "key"), MISS);
    fixture_close(&test);
}

TEST_POLICIES(cache_asks_a_failing_source_once_for_each_retry_time)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 2, .refresh_ns = 10, .retry_ns = 5});
    REQUIRE_OK(put(&test, "key", 5));
    test_source_set(&test.source, -CREEL_FAILED);
    set_time(&test, START_TIME + 10);
    for (int i = 0; i < 10000; i++)
        REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 5);
    REQUIRE_EQ(stats_of(test.cache).loads, 1);
    for (int64_t time = START_TIME + 10; time < START_TIME + 30; time++) {
        set_time(&test, time);
        REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 5);
        REQUIRE_EQ(stats_of(test.cache).loads, 1 + (time - START_TIME - 10) / 5);
    }
    for (int i = 0; i < 2; i++)
        REQUIRE_EQ(get_or_load(&test, "missing", CREEL_NOWAIT), -CREEL_FAILED);
    REQUIRE_EQ(stats_of(test.cache).load_failures, 6);
    fixture_close(&test);
}

static bool copy_unless_refused(void *item, void *ctx)
{
    return !test_refuses(sizeof(int)) && test_type_owned.copy(item, ctx);
}

static int64_t read_time(void *time)
{
    return *(const int64_t *)time;
}

static creel_status load_and_run_short(creel_key key, void *value, creel_load *load, void *granted)
{
    test_refuse_allocations(*(const size_t *)granted, false);
    return load_seven(key, value, load, NULL);
}

TEST_POLICIES(cache_never_serves_the_old_value_after_a_refresh_has_given_the_new)
{
    creel_type type = test_type_owned;
    type.copy = copy_unless_refused;
    for (size_t granted = 0; granted < 2; granted++) {
        int64_t time = 0;
        const creel_cache_options options = {
            .capacity = 1, .policy = POLICY, .refresh_ns = 1, .now = read_time, .ctx = &time};
        creel_cache *cache;
        REQUIRE_OK(creel_cache_create(&cache, &type, &options));
        REQUIRE_OK(creel_cache_put(cache, KEY(1), OWNED(5)));
        time++;
        REQUIRE_EQ(load_with(cache, KEY(1), load_and_run_short, &granted), 7);
        REQUIRE(test_allow_allocations());
        REQUIRE_STATUS(creel_cache_peek(cache, KEY(1), NULL), CREEL_NOT_FOUND);
        creel_cache_destroy(cache);
    }
}

static creel_status reload_from_source(creel_key key, void *value, creel_load *load, void *test)
{
    (void)load;
    REQUIRE_EQ(((const char *)key.data)[key.size], '\0');
    return test_source_load(&((fixture *)test)->reloads, value);
}

/* "key" is stale with the value 5. A reload gives 2 once it is allowed to, and a load gives 1 at once. */
static creel_pool *open_pooled(fixture *test, creel_policy policy, creel_pool_options pool_options,
                               creel_load_fn reload)
{
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, &pool_options));
    fixture_open(test, policy,
                 (creel_cache_options){.capacity = 100,
                                       .refresh_ns = 10,
                                       .retry_ns = 5,
                                       .load_limit_ns = 20,
                                       .pool = pool,
                                       .reload = reload});
    test->reloads.gated = true;
    test_source_set(&test->reloads, 2);
    test_source_set(&test->source, 1);
    REQUIRE_OK(put(test, "key", 5));
    set_time(test, START_TIME + 10);
    return pool;
}

static void start_reload(fixture *test)
{
    const int before = test_tally_read(&test->reloads.loads);
    REQUIRE_EQ(get_or_load(test, "key", CREEL_FOREVER), 5);
    test_tally_await(&test->reloads.loads, before + 1);
}

static void finish_reloads(fixture *test, creel_pool *pool)
{
    test_tally_add(&test->reloads.allowed, 100);
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
}

static void close_pooled(fixture *test, creel_pool *pool)
{
    fixture_close(test);
    creel_pool_destroy(pool);
}

static const creel_pool_options one_thread = {.threads = 1};

TEST_POLICIES(cache_serves_the_old_value_at_once_while_one_reload_runs_on_the_pool)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, (creel_pool_options){.threads = 2}, reload_from_source);
    start_reload(&test);
    for (int i = 0; i < 100; i++)
        REQUIRE_EQ(get_or_load(&test, "key", CREEL_FOREVER), 5);
    finish_reloads(&test, pool);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_FOREVER), 2);
    const creel_cache_stats stats = stats_of(test.cache);
    REQUIRE(stats.loads == 1 && stats.misses == 0 && test_tally_read(&test.source.loads) == 0);
    REQUIRE_EQ(removed(&test, CREEL_REPLACED), 1);
    close_pooled(&test, pool);
}

TEST_POLICIES(cache_miss_runs_its_own_loader_and_wins_over_a_refresh_on_the_pool)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, one_thread, reload_from_source);
    start_reload(&test);
    REQUIRE_OK(creel_cache_evict(test.cache, 1));
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 1);
    finish_reloads(&test, pool);
    REQUIRE_EQ(peek(&test, "key"), 1);
    close_pooled(&test, pool);
}

TEST_POLICIES(cache_replaces_a_reload_that_hangs)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, (creel_pool_options){.threads = 2}, reload_from_source);
    start_reload(&test);
    test_source_set(&test.reloads, 3);
    set_time(&test, START_TIME + 30);
    start_reload(&test);
    finish_reloads(&test, pool);
    REQUIRE(peek(&test, "key") == 3 && removed(&test, CREEL_REPLACED) == 1);
    close_pooled(&test, pool);
}

TEST_POLICIES(cache_skips_a_queued_refresh_that_has_been_overtaken)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, one_thread, reload_from_source);
    REQUIRE_OK(put(&test, "queued", 6));
    set_time(&test, START_TIME + 20);
    start_reload(&test);
    REQUIRE_EQ(get_or_load(&test, "queued", CREEL_NOWAIT), 6);
    REQUIRE_OK(put(&test, "queued", 7));
    finish_reloads(&test, pool);
    REQUIRE(peek(&test, "queued") == 7 && test_tally_read(&test.reloads.loads) == 1);
    close_pooled(&test, pool);
}

static size_t waiting_in(creel_pool *pool)
{
    creel_pool_stats stats;
    REQUIRE_OK(creel_pool_get_stats(pool, &stats));
    return stats.waiting;
}

static bool is_queued_key(creel_key key, const void *value, void *ctx)
{
    (void)value, (void)ctx;
    return key.size == strlen("queued");
}

enum {
    BY_PUT,
    BY_POP,
    BY_UPDATE,
    BY_REMOVE_IF,
    BY_CLEAR,
    BY_EVICT,
    BY_RESIZE,
    BY_EXPIRY,
    BY_EXPIRY_IN_PASSING,
    WAYS_TO_SUPERSEDE
};

static creel_status supersede(fixture *test, int way, int64_t time)
{
    const creel_key key = creel_str("queued");
    switch (way) {
    case BY_PUT:
        return put(test, "queued", 7);
    case BY_POP:
        return creel_cache_pop(test->cache, key, NULL);
    case BY_UPDATE:
        return creel_cache_update(test->cache, key, store_value, &(int){7});
    case BY_REMOVE_IF:
        return creel_cache_remove_if(test->cache, is_queued_key, NULL, NULL);
    case BY_CLEAR:
        return creel_cache_clear(test->cache);
    case BY_EVICT:
        return creel_cache_evict(test->cache, SIZE_MAX);
    case BY_RESIZE:
        REQUIRE_OK(creel_cache_resize(test->cache, 1));
        return put(test, "other", 7);
    case BY_EXPIRY:
        set_time(test, time + 1);
        return creel_cache_expire(test->cache, NULL);
    default:
        set_time(test, time + 1);
        return put(test, "other", 7);
    }
}

TEST_EACH(cache_takes_a_superseded_refresh_out_of_the_pools_queue, WAYS_TO_SUPERSEDE)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, CREEL_LRU, one_thread, reload_from_source);
    start_reload(&test);
    for (int64_t time = START_TIME + 20; time < START_TIME + 100; time += 20) {
        set_time(&test, time);
        REQUIRE_OK(put_ttl(&test, "queued", 6, creel_ns(11)));
        set_time(&test, time + 10);
        REQUIRE_EQ(get_or_load(&test, "queued", CREEL_NOWAIT), 6);
        REQUIRE_EQ(waiting_in(pool), 1);
        REQUIRE_OK(supersede(&test, _i, time + 10));
        REQUIRE_EQ(waiting_in(pool), 0);
    }
    finish_reloads(&test, pool);
    REQUIRE(test_tally_read(&test.reloads.loads) == 1 && stats_of(test.cache).load_failures == 0);
    close_pooled(&test, pool);
}

/* To the cache, this is what a fork looks like. */
TEST(cache_refreshes_in_the_caller_if_its_pool_is_the_parents)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, CREEL_LRU, one_thread, reload_from_source);
    start_reload(&test);
    test.cache->forks--;
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 1);
    test.cache->forks++;
    finish_reloads(&test, pool);
    REQUIRE_EQ(peek(&test, "key"), 1);
    close_pooled(&test, pool);
}

/* The second key's refresh finds the pool full, or is cancelled in its queue. */
TEST_EACH(cache_counts_a_refresh_that_the_pool_did_not_run_as_failed, 4)
{
    const bool is_full = _i < 2;
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, (creel_pool_options){.threads = 1, .capacity = is_full},
                                   reload_from_source);
    REQUIRE_OK(put(&test, "other", 6));
    set_time(&test, START_TIME + 20);
    start_reload(&test);
    REQUIRE_EQ(get_or_load(&test, "other", CREEL_NOWAIT), 6);
    if (!is_full)
        REQUIRE_OK(creel_pool_cancel(pool));
    for (int64_t elapsed = 0; elapsed <= 5; elapsed++) {
        set_time(&test, START_TIME + 20 + elapsed);
        REQUIRE_EQ(get_or_load(&test, "other", CREEL_NOWAIT), 6);
        REQUIRE_EQ(stats_of(test.cache).load_failures, 1 + elapsed / 5);
    }
    REQUIRE_EQ(stats_of(test.cache).loads, 3);
    finish_reloads(&test, pool);
    close_pooled(&test, pool);
}

TEST_POLICIES(cache_puts_off_the_next_reload_after_one_fails)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, one_thread, reload_from_source);
    test_source_set(&test.reloads, -CREEL_FAILED);
    for (int i = 0; i < 100; i++) {
        set_time(&test, START_TIME + 10 + i / 10);
        REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 5);
        finish_reloads(&test, pool);
    }
    REQUIRE_EQ(test_tally_read(&test.reloads.loads), 2);
    close_pooled(&test, pool);
}

static creel_status find_it_gone(creel_key key, void *value, creel_load *load, void *test)
{
    (void)value, (void)load;
    REQUIRE_OK(creel_cache_pop(((fixture *)test)->cache, key, NULL));
    REQUIRE(!creel_stop_requested());
    return CREEL_NOT_FOUND;
}

TEST_POLICIES(cache_misses_after_a_reload_has_popped_its_own_key)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, one_thread, find_it_gone);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 5);
    finish_reloads(&test, pool);
    REQUIRE_EQ(get(&test, "key"), MISS);
    REQUIRE_OK(put(&test, "key", 6));
    close_pooled(&test, pool);
}

/* Waits until it is stopped, and then asks for a key that is stale too. */
static creel_status reload_until_stopped(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)value, (void)load;
    fixture *test = ctx;
    creel_event *never;
    REQUIRE_OK(creel_event_create(&never));
    test_tally_add(&test->reloads.loads, 1);
    const creel_status status = creel_event_wait(never, CREEL_FOREVER);
    creel_event_destroy(never);
    REQUIRE_EQ(get_or_load(test, "late", CREEL_NOWAIT), 7);
    test_tally_add(&test->reloads.allowed, 1);
    return status;
}

TEST_POLICIES(cache_destroy_cancels_its_refreshes_and_waits_for_them)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, one_thread, reload_until_stopped);
    REQUIRE_OK(put(&test, "queued", 6));
    REQUIRE_OK(put(&test, "late", 7));
    set_time(&test, START_TIME + 20);
    start_reload(&test);
    REQUIRE_EQ(get_or_load(&test, "queued", CREEL_NOWAIT), 6);
    fixture_close(&test);
    REQUIRE(test_tally_read(&test.reloads.loads) == 1 && test_tally_read(&test.reloads.allowed) == 1);
    creel_pool_destroy(pool);
}

/* The first one waits until it is stopped. */
static creel_status reload_after_a_hang(creel_key key, void *value, creel_load *load, void *ctx)
{
    fixture *test = ctx;
    const bool hangs = test_tally_read(&test->reloads.loads) == 0;
    test_tally_add(&test->reloads.loads, 1);
    if (!hangs)
        return load_seven(key, value, load, NULL);
    creel_event *never;
    REQUIRE_OK(creel_event_create(&never));
    const creel_status status = creel_event_wait(never, CREEL_FOREVER);
    creel_event_destroy(never);
    return status;
}

TEST_POLICIES(cache_stops_an_overdue_reload_to_free_its_worker)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, one_thread, reload_after_a_hang);
    start_reload(&test);
    set_time(&test, START_TIME + 30);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 5);
    finish_reloads(&test, pool);
    REQUIRE(peek(&test, "key") == 7 && stats_of(test.cache).load_failures == 1);
    close_pooled(&test, pool);
}

TEST_POLICIES(cache_stops_a_reload_that_has_lost_to_a_put)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, one_thread, reload_after_a_hang);
    start_reload(&test);
    REQUIRE_OK(put(&test, "key", 6));
    finish_reloads(&test, pool);
    REQUIRE_EQ(peek(&test, "key"), 6);
    close_pooled(&test, pool);
}

TEST(cache_refreshes_by_the_systems_clock_by_default)
{
    for (int is_soon = 0; is_soon < 2; is_soon++) {
        const creel_cache_options options = {.capacity = 1, .refresh_ns = is_soon ? 1 : 3600 * CREEL_SECOND};
        creel_cache *cache;
        REQUIRE_OK(creel_cache_create(&cache, &test_type_owned, &options));
        REQUIRE_OK(creel_cache_put(cache, KEY(1), OWNED(5)));
        for (const int64_t stored = creel_now(); creel_now() == stored;)
            continue;
        REQUIRE_EQ(load_with(cache, KEY(1), load_seven, NULL), is_soon ? 7 : 5);
        creel_cache_destroy(cache);
    }
}

/* Each allocation of the reader fails in turn, with the refresh in its own thread or on the pool. */
TEST_EACH(cache_serves_the_old_value_when_there_is_no_memory_to_start_a_refresh, 4)
{
    const bool is_pooled = _i >= 2;
    for (size_t granted = 0; granted < (is_pooled ? 3 : 2); granted++) {
        fixture test;
        creel_pool *pool = is_pooled ? open_pooled(&test, POLICY, one_thread, reload_from_source) : NULL;
        if (!is_pooled)
            open_with_old_value(&test, POLICY);
        test_refuse_allocations(granted, true);
        REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 5);
        REQUIRE(test_allow_allocations());

        set_time(&test, START_TIME + 15);
        allow_loads(&test, 1);
        REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), is_pooled ? 5 : 1);
        if (is_pooled)
            finish_reloads(&test, pool);
        REQUIRE_EQ(peek(&test, "key"), is_pooled ? 2 : 1);
        close_pooled(&test, pool);
        REQUIRE_EQ(test_blocks_alive(), 0);
    }
}

static creel_status reload_and_run_short(creel_key key, void *value, creel_load *load, void *test)
{
    const creel_status status = load_seven(key, value, load, test);
    test_refuse_allocations(0, false);
    return status;
}

TEST_POLICIES(cache_removes_the_old_value_when_there_is_no_memory_to_store_a_reload)
{
    fixture test;
    creel_pool *pool = open_pooled(&test, POLICY, one_thread, reload_and_run_short);
    REQUIRE_EQ(get_or_load(&test, "key", CREEL_NOWAIT), 5);
    finish_reloads(&test, pool);
    REQUIRE(peek(&test, "key") == MISS && removed(&test, CREEL_REMOVED) == 1);
    close_pooled(&test, pool);
}
