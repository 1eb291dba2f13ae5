#include "keyed/cache/fixture.h"

#include "keyed/cache/split.h"

static int64_t read_clock(void *ctx)
{
    fixture *test = ctx;
    test_tally_add(&test->clock_reads, 1);
    return atomic_load_explicit(&test->time, memory_order_relaxed);
}

static void record_removal(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    fixture *test = ctx;
    REQUIRE_EQ(((const char *)key.data)[key.size], '\0');
    test_tally_add(&test->removed[cause], 1);
    atomic_exchange_explicit(&test->last_removed, **(int *const *)value, memory_order_relaxed);
}

void fixture_open(fixture *test, creel_policy policy, creel_cache_options options)
{
    const creel_type type = test_type_printable();
    *test = (fixture){.time = START_TIME};
    options.policy = policy;
    options.now = read_clock;
    options.on_remove = record_removal;
    options.ctx = test;
    REQUIRE_OK(creel_cache_create(&test->cache, &type, &options));
}

void fixture_close(fixture *test)
{
    creel_cache_destroy(test->cache);
    REQUIRE_EQ(test_owned_alive(), 0);
}

void set_time(fixture *test, int64_t time)
{
    atomic_exchange_explicit(&test->time, time, memory_order_relaxed);
}

size_t weigh_by_value(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return (size_t)(**(int *const *)value);
}

static creel_status free_if_refused(creel_status status, int *item)
{
    if (status != CREEL_OK)
        test_owned_take(item);
    return status;
}

creel_status put(fixture *test, const char *key, int value)
{
    int *item = test_owned_new(value);
    return free_if_refused(creel_cache_put(test->cache, creel_str(key), &item), item);
}

creel_status put_ttl(fixture *test, const char *key, int value, creel_timeout ttl)
{
    int *item = test_owned_new(value);
    return free_if_refused(creel_cache_put_ttl(test->cache, creel_str(key), &item, ttl), item);
}

int get(fixture *test, const char *key)
{
    int *item = NULL;
    return test_outcome(creel_cache_get(test->cache, creel_str(key), &item), &item);
}

int peek(fixture *test, const char *key)
{
    int *item = NULL;
    return test_outcome(creel_cache_peek(test->cache, creel_str(key), &item), &item);
}

int get_or_load(fixture *test, const char *key, creel_timeout timeout)
{
    int *item = NULL;
    return test_outcome(
        creel_cache_get_or_load(test->cache, creel_str(key), &item, load_from_source, test, timeout), &item);
}

creel_status load_from_source(creel_key key, void *value, creel_load *load, void *test)
{
    (void)load;
    REQUIRE_EQ(((const char *)key.data)[key.size], '\0');
    return test_source_load(&((fixture *)test)->source, value);
}

creel_cache_stats stats_of(creel_cache *cache)
{
    creel_cache_stats stats;
    REQUIRE_OK(creel_cache_get_stats(cache, &stats));
    return stats;
}

creel_snapshot *snapshot_of(creel_cache *cache)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_cache_snapshot(cache, &snapshot));
    return snapshot;
}

int removed(fixture *test, creel_cause cause)
{
    return test_tally_read(&test->removed[cause]);
}

static creel_status call_for_key(void *ctx)
{
    struct caller *caller = ctx;
    caller->outcome = get_or_load(caller->test, "key", caller->timeout);
    return CREEL_OK;
}

void open_gated(fixture *test, creel_policy policy, creel_cache_options options)
{
    fixture_open(test, policy, options);
    test->source.gated = true;
    test_source_set(&test->source, 1);
}

void start_loader(struct caller *caller, fixture *test)
{
    const int loads = test_tally_read(&test->source.loads);
    *caller = (struct caller){.test = test, .timeout = CREEL_NOWAIT};
    test_start(&caller->call, call_for_key, caller);
    test_tally_await(&test->source.loads, loads + 1);
}

void park_waiters(struct caller *callers, size_t count, fixture *test)
{
    for (size_t i = 0; i < count; i++) {
        callers[i] = (struct caller){.test = test, .timeout = creel_ns(3600 * CREEL_SECOND)};
        test_park(&callers[i].call, call_for_key, &callers[i]);
    }
}

void allow_loads(fixture *test, int count)
{
    test_tally_add(&test->source.allowed, count);
}

void require_outcomes(struct caller *callers, size_t count, int outcome)
{
    for (size_t i = 0; i < count; i++) {
        test_finish(&callers[i].call);
        REQUIRE_EQ(callers[i].outcome, outcome);
    }
}

creel_status load_seven(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)load, (void)ctx;
    *(int **)value = test_owned_new(7);
    return CREEL_OK;
}

int load_with(creel_cache *cache, creel_key key, creel_load_fn load, void *ctx)
{
    int *item = NULL;
    return test_outcome(creel_cache_get_or_load(cache, key, &item, load, ctx, CREEL_FOREVER), &item);
}

creel_action store_value(const void *current, void *next, void *ctx)
{
    (void)current;
    *(int **)next = test_owned_new(*(const int *)ctx);
    return CREEL_STORE;
}

creel_action remove_value(const void *current, void *next, void *ctx)
{
    (void)current, (void)next, (void)ctx;
    return CREEL_REMOVE;
}

bool is_any_entry(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    return true;
}

creel_cache *new_splitting_cache(creel_policy policy, creel_cache_options options)
{
    creel_cache *cache;
    options.policy = policy;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64, &options));
    creel_cache_set_split_size(cache, policy == CREEL_LRU ? 4 : 32);
    return cache;
}

void put_numbers(creel_cache *cache, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        REQUIRE_OK(creel_cache_put(cache, KEY(i), &(int64_t){(int64_t)i}));
}
