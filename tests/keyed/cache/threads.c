#include "keyed/cache/fixture.h"
#include "keyed/cache/split.h"

enum { THREADS = 6, KEYS = 64, CAPACITY = 24, STEADY_KEYS = 1000 };

static creel_status load_key_number(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)load, (void)ctx;
    *(int **)value = test_owned_new((int)test_key_number(key));
    return CREEL_OK;
}

static void call_on_whole(fixture *test, size_t choice)
{
    if (choice == 0)
        REQUIRE_OK(creel_cache_clear(test->cache));
    else if (choice == 1)
        REQUIRE_OK(creel_cache_evict(test->cache, 2));
    else if (choice == 2)
        creel_snapshot_destroy(snapshot_of(test->cache));
    else if (choice < CAPACITY)
        REQUIRE_OK(creel_cache_resize(test->cache, choice));
    else
        atomic_fetch_add_explicit(&test->time, 3, memory_order_relaxed);
    const creel_cache_stats stats = stats_of(test->cache);
    REQUIRE(stats.size <= stats.capacity);
}

static void call_on_key(creel_cache *cache, size_t choice, int number)
{
    const creel_key key = MIXED_KEY(number);
    int *item = NULL;
    if (choice == 0)
        REQUIRE_OK(creel_cache_put(cache, key, &(int *){test_owned_new(number)}));
    else if (choice == 1)
        REQUIRE_OK(creel_cache_put_ttl(cache, key, &(int *){test_owned_new(number)}, creel_ns(number)));
    else if (choice == 2)
        REQUIRE_OK(creel_cache_get_or_load(cache, key, &item, load_key_number, NULL, CREEL_FOREVER));
    else if (choice == 4)
        REQUIRE_OK(creel_cache_update(cache, key, store_value, &number));
    else if (choice == 5)
        creel_cache_set_ttl(cache, key, creel_ns(number));
    else if ((choice == 3 ? creel_cache_pop : creel_cache_get)(cache, key, &item) != CREEL_OK)
        REQUIRE(!item);
    if (item)
        REQUIRE_EQ(test_owned_take(item), number);
}

static void call_at_random(size_t index, void *ctx)
{
    fixture *test = ctx;
    uint64_t seed = index;
    for (size_t i = 0; i < test_scale(10000, 400); i++) {
        const size_t number = test_random(&seed, KEYS);
        if (i % 16 == 0)
            call_on_whole(test, number);
        else
            call_on_key(test->cache, test_random(&seed, 9), (int)number);
    }
}

TEST_EACH(cache_stays_within_capacity_and_gives_each_key_its_own_value, 4)
{
    const int64_t span = _i < 2 ? 0 : 10;
    fixture test;
    fixture_open(&test, POLICY,
                 (creel_cache_options){.capacity = CAPACITY, .refresh_ns = span, .idle_ns = 3 * span});
    creel_cache_set_split_size(test.cache, 2);
    test_run_threads(THREADS, call_at_random, &test);
    fixture_close(&test);
}

static void put_distinct_keys(size_t index, void *cache)
{
    for (size_t i = 0; i < test_scale(20000, 300); i++) {
        REQUIRE_OK(creel_cache_put(cache, KEY(i * THREADS + index), NULL));
        REQUIRE(i < CAPACITY || creel_cache_size(cache) == CAPACITY);
        creel_cache_get(cache, KEY(i * THREADS), NULL);
    }
}

static void require_exactly_full(creel_policy policy, size_t split_size)
{
    const size_t calls = THREADS * test_scale(20000, 300);
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &(creel_type){0},
                                  &(creel_cache_options){.capacity = CAPACITY, .policy = policy}));
    creel_cache_set_split_size(cache, split_size);
    test_run_threads(THREADS, put_distinct_keys, cache);
    const creel_cache_stats stats = stats_of(cache);
    REQUIRE_EQ(stats.evictions, calls - CAPACITY);
    REQUIRE_EQ(stats.hits + stats.misses, calls);
    creel_cache_destroy(cache);
}

TEST_POLICIES(cache_stays_exactly_full_and_counts_every_call)
{
    require_exactly_full(POLICY, CREEL_CACHE_SPLIT_AT);
}

TEST(cache_of_many_shards_stays_exactly_full_and_counts_every_call)
{
    require_exactly_full(CREEL_ADAPTIVE, 2);
}

static void replace_or_read(size_t index, void *ctx)
{
    int last = 0;
    for (int i = 1; i <= (int)test_scale(50000, 300); i++) {
        if (index == 0)
            REQUIRE_OK(put(ctx, "key", i));
        const int value = get(ctx, "key");
        REQUIRE(value >= last);
        last = value;
    }
}

TEST_POLICIES(cache_never_misses_a_key_while_it_is_replaced)
{
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = 1});
    REQUIRE_OK(put(&test, "key", 0));
    test_run_threads(3, replace_or_read, &test);
    fixture_close(&test);
}

struct churn {
    creel_cache *cache;
    creel_policy policy;
};

static void require_steady_keys(const struct churn *churn)
{
    creel_snapshot *snapshot = snapshot_of(churn->cache);
    bool seen[STEADY_KEYS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        const size_t number = test_key_number(snapshot->keys[i]);
        if (number >= STEADY_KEYS)
            continue;
        REQUIRE(!seen[number] && (churn->policy != CREEL_LRU || number == i));
        seen[number] = true;
        count++;
    }
    REQUIRE_EQ(count, STEADY_KEYS);
    creel_snapshot_destroy(snapshot);
}

static void churn_or_snapshot(size_t index, void *ctx)
{
    const struct churn *churn = ctx;
    for (size_t round = 0; round < test_scale(100, 3); round++) {
        for (size_t i = STEADY_KEYS; i < STEADY_KEYS + 500 && index == 0; i++)
            REQUIRE_OK(round % 2 ? creel_cache_pop(churn->cache, KEY(i), NULL)
                                 : creel_cache_put(churn->cache, KEY(i), NULL));
        require_steady_keys(churn);
    }
}

TEST_POLICIES(cache_snapshot_holds_each_steady_key_once_while_others_come_and_go)
{
    struct churn churn = {.policy = POLICY};
    REQUIRE_OK(creel_cache_create(&churn.cache, &(creel_type){0},
                                  &(creel_cache_options){.capacity = 2000, .policy = POLICY}));
    for (size_t i = 0; i < STEADY_KEYS; i++)
        REQUIRE_OK(creel_cache_put(churn.cache, KEY(i), NULL));
    test_run_threads(2, churn_or_snapshot, &churn);
    creel_cache_destroy(churn.cache);
}
