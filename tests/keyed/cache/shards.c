/* Splitting and merging, balance between shards, and keys that were chosen to collide. */
#include "keyed/cache/balance.h"
#include "keyed/cache/fixture.h"

static unsigned most_shards(void)
{
    return creel_host.detector ? 16 : CREEL_CACHE_ZONES;
}

static void require_numbers(creel_cache *cache, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        int64_t value;
        REQUIRE_OK(creel_cache_get(cache, KEY(i), &value));
        REQUIRE_EQ(value, i);
    }
}

TEST(cache_splits_as_it_grows_and_merges_as_it_shrinks)
{
    creel_cache *cache = new_splitting_cache(CREEL_ADAPTIVE, (creel_cache_options){.capacity = 1000});
    for (uint64_t round = 1; round <= 2; round++) {
        REQUIRE_OK(creel_cache_resize(cache, 1000));
        put_numbers(cache, 0, 1000);
        require_numbers(cache, 0, 1000);
        REQUIRE_EQ(creel_cache_shard_count(cache), most_shards());
        REQUIRE_OK(creel_cache_resize(cache, 1));
        REQUIRE_EQ(creel_cache_shard_count(cache), 1);
        const creel_cache_stats stats = stats_of(cache);
        REQUIRE(stats.size == 1 && stats.hits == round * 1000 && stats.evictions == round * 999);
    }
    creel_cache_destroy(cache);
}

/* Each allocation of a growing cache fails in turn, and the puts that need none of their own go on. */
TEST_POLICIES(cache_that_cannot_split_keeps_every_entry)
{
    const creel_cache_options options = {.capacity = 100, .ttl_ns = 3600 * CREEL_SECOND};
    for (size_t granted = 0; granted < 250; granted += test_scale(1, 7)) {
        creel_cache *cache = new_splitting_cache(POLICY, options);
        test_refuse_allocations(granted, false);
        for (size_t i = 0; i < 100; i++)
            while (creel_cache_put(cache, KEY(i), &(int64_t){(int64_t)i}) != CREEL_OK)
                continue;
        test_allow_allocations();
        require_numbers(cache, 0, 100);
        creel_cache_destroy(cache);
    }
}

/* The next number from `*number` on whose key has none of the bits of `mask` in its hash. */
static size_t next_with_hash(const creel_cache *cache, size_t *number, uint32_t mask)
{
    while ((creel_cache_probe_for(&cache->secret, KEY(*number)).hash & mask) != 0)
        ++*number;
    return (*number)++;
}

TEST(cache_shard_that_was_filled_alone_gives_way_to_the_others)
{
    enum { CAPACITY = 2048 };
    creel_cache *cache = new_splitting_cache(CREEL_ADAPTIVE, (creel_cache_options){.capacity = CAPACITY});
    size_t number = 0;
    for (size_t i = 0; i < CAPACITY; i++)
        REQUIRE_OK(creel_cache_put(cache, KEY(next_with_hash(cache, &number, 15)), &(int64_t){0}));
    put_numbers(cache, number, number + 2 * CAPACITY);
    const unsigned shards = creel_cache_shard_count(cache);
    for (unsigned i = 0; i < shards; i++)
        REQUIRE(creel_cache_shard_at(cache, i)->order.count >= CAPACITY / shards * 3 / 4);
    REQUIRE_EQ(creel_cache_size(cache), CAPACITY);
    creel_cache_destroy(cache);
}

/* While a put reads this clock, another thread gives `key` a TTL, and that TTL passes. */
struct interrupted_clock {
    creel_cache *cache;
    size_t key;
    int64_t time;
    bool is_armed;
};

static creel_status shorten_life(void *ctx)
{
    const struct interrupted_clock *clock = ctx;
    return creel_cache_set_ttl(clock->cache, KEY(clock->key), creel_ns(5));
}

static int64_t read_interrupted_clock(void *ctx)
{
    struct interrupted_clock *clock = ctx;
    if (clock->is_armed) {
        clock->is_armed = false;
        REQUIRE_OK(test_elsewhere(shorten_life, clock));
        clock->time += 10;
    }
    return clock->time;
}

TEST(cache_put_sees_what_expired_in_another_shard_while_it_read_the_clock)
{
    enum { CAPACITY = 64 };
    struct interrupted_clock clock = {.time = START_TIME};
    creel_cache *cache = clock.cache = new_splitting_cache(
        CREEL_ADAPTIVE,
        (creel_cache_options){.capacity = CAPACITY, .now = read_interrupted_clock, .ctx = &clock});
    /* The first shard gets half of the keys, so that it may evict. The key that expires is in the second. */
    size_t number = 0;
    while (creel_cache_zone(creel_cache_probe_for(&cache->secret, KEY(number)).hash) != 1)
        number++;
    clock.key = number++;
    put_numbers(cache, clock.key, number);
    while (creel_cache_size(cache) < CAPACITY) {
        const uint32_t mask = creel_cache_size(cache) % 2 ? CREEL_CACHE_ZONES - 1 : 0;
        REQUIRE_OK(creel_cache_put(cache, KEY(next_with_hash(cache, &number, mask)), &(int64_t){0}));
    }
    REQUIRE(creel_cache_shard_count(cache) > 1);

    clock.is_armed = true;
    const size_t newcomer = next_with_hash(cache, &number, CREEL_CACHE_ZONES - 1);
    REQUIRE_OK(creel_cache_put_ttl(cache, KEY(newcomer), &(int64_t){0}, creel_ns(100)));
    const creel_cache_stats stats = stats_of(cache);
    REQUIRE(stats.expirations == 1 && stats.evictions == 0);
    creel_cache_destroy(cache);
}

static size_t weigh_as_numbered(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return (size_t)(*(const int64_t *)value);
}

TEST(cache_put_takes_room_from_every_shard_if_it_must)
{
    creel_cache *cache = new_splitting_cache(
        CREEL_ADAPTIVE, (creel_cache_options){.capacity = 5050, .weigh = weigh_as_numbered});
    put_numbers(cache, 1, 101);
    for (size_t i = 0; i < 200; i++) {
        REQUIRE_OK(creel_cache_put(cache, KEY(i % 150), &(int64_t){(int64_t)(i * 37 % 100)}));
        REQUIRE(stats_of(cache).weight <= 5050);
    }
    put_numbers(cache, 5050, 5051);
    REQUIRE(creel_cache_size(cache) == 1 && stats_of(cache).weight == 5050);
    creel_cache_destroy(cache);
}

static int64_t read_time(void *time)
{
    return *(const int64_t *)time;
}

TEST(cache_put_evicts_nothing_while_any_shard_has_an_expired_entry)
{
    int64_t time = 0;
    creel_cache *cache = new_splitting_cache(
        CREEL_ADAPTIVE, (creel_cache_options){.capacity = 400, .now = read_time, .ctx = &time});
    put_numbers(cache, 0, 300);
    for (int64_t i = 1; i <= 100; i++)
        REQUIRE_OK(creel_cache_put_ttl(cache, KEY(1000 + i), &i, creel_ns(i)));
    for (time = 1; time <= 100; time++)
        put_numbers(cache, (size_t)time + 299, (size_t)time + 300);
    require_numbers(cache, 0, 400);
    creel_cache_destroy(cache);
}

TEST(cache_put_passes_over_a_bounded_number_of_entries)
{
    enum { ENTRIES = 2000 };
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64,
                                  &(creel_cache_options){.capacity = ENTRIES, .policy = CREEL_ADAPTIVE}));
    creel_cache_set_split_size(cache, SIZE_MAX / CREEL_CACHE_ZONES);
    put_numbers(cache, 0, ENTRIES);
    require_numbers(cache, 0, ENTRIES);
    put_numbers(cache, ENTRIES, ENTRIES + 1);
    REQUIRE_EQ(ENTRIES - cache->first.order.small_weight, CREEL_MAX_REPRIEVES);
    creel_cache_destroy(cache);
}

/* Puts keys whose positions are all in the first 64th of a table. */
static void flood(creel_cache *cache, size_t number)
{
    size_t puts = 0;
    for (; !(cache->first.layout & CREEL_LAYOUT_HARDENED); puts++)
        REQUIRE_OK(creel_cache_put(cache, KEY(next_with_hash(cache, &number, 0xfc000000)), &(int64_t){-1}));
    REQUIRE(puts < 4000);
}

struct flooded_walk {
    creel_cache *cache;
    unsigned char meetings[2000];
};

static bool count_and_match_one(creel_key key, const void *value, void *ctx)
{
    (void)key;
    struct flooded_walk *walk = ctx;
    const int64_t number = *(const int64_t *)value;
    return number >= 0 && walk->meetings[number]++ == 0 && number % 100 == 0;
}

static void flood_from_on_remove(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)key, (void)value, (void)cause;
    flood(((struct flooded_walk *)ctx)->cache, 10000);
}

TEST_POLICIES(cache_changes_to_siphash_under_attack_even_during_a_walk)
{
    struct flooded_walk walk = {0};
    const size_t count = COUNT_OF(walk.meetings);
    const creel_cache_options options = {
        .capacity = 10000, .policy = POLICY, .on_remove = flood_from_on_remove, .ctx = &walk};
    REQUIRE_OK(creel_cache_create(&walk.cache, &creel_type_int64, &options));
    creel_cache_set_split_size(walk.cache, 1500);
    put_numbers(walk.cache, 0, count);
    creel_cache_set_split_size(walk.cache, 3000); /* so that the flood meets just two shards */
    REQUIRE(!(walk.cache->first.layout & CREEL_LAYOUT_HARDENED));
    REQUIRE_OK(creel_cache_remove_if(walk.cache, count_and_match_one, &walk, NULL));
    REQUIRE(walk.cache->first.layout & CREEL_LAYOUT_HARDENED);
    for (size_t i = 0; i < count; i++)
        REQUIRE(walk.meetings[i] == 1 &&
                (creel_cache_peek(walk.cache, KEY(i), NULL) == CREEL_OK) == (i % 100 != 0));

    size_t crowded = 0;
    CREEL_FOR_EACH_LINK (link,
                         POLICY == CREEL_LRU ? &walk.cache->first.order.main : &walk.cache->first.order.small)
        crowded += (creel_cache_entry_at(link)->hash & 0xfc000000) == 0;
    REQUIRE(crowded < walk.cache->first.order.count / 16);
    creel_cache_destroy(walk.cache);
}

/* A large cache's snapshot is allocated before the lock, and an LRU's is put in order from many points at
 * once. Each of those allocations may fail. */
TEST_POLICIES(cache_snapshot_of_many_tables_is_whole_and_in_order)
{
    enum { ENTRIES = 5000, STRIDE = 7 };
    creel_cache *cache = new_splitting_cache(POLICY, (creel_cache_options){.capacity = ENTRIES});
    put_numbers(cache, 0, ENTRIES);
    for (size_t i = 0; i < ENTRIES; i++)
        REQUIRE_OK(creel_cache_get(cache, KEY(i * STRIDE % ENTRIES), NULL));
    for (size_t granted = 0; granted < 3; granted++) {
        test_refuse_allocations(granted, false);
        creel_snapshot *snapshot = snapshot_of(cache);
        test_allow_allocations();
        const int64_t *values = snapshot->values;
        int64_t sum = 0;
        for (size_t i = 0; i < snapshot->count; i++) {
            REQUIRE_EQ(test_key_number(snapshot->keys[i]), values[i]);
            REQUIRE(POLICY != CREEL_LRU || (size_t)values[i] == i * STRIDE % ENTRIES);
            sum += values[i];
        }
        REQUIRE(snapshot->count == ENTRIES && sum == ENTRIES * (ENTRIES - 1) / 2);
        creel_snapshot_destroy(snapshot);
    }
    creel_cache_destroy(cache);
}

static bool is_among_the_first(creel_key key, const void *value, void *count)
{
    (void)key, (void)value;
    return (*(int64_t *)count)-- > 0;
}

/* What is left lies in one half of the table, and new keys then overfill that half. */
TEST(cache_does_not_take_removals_in_a_walks_order_for_an_attack)
{
    enum { ENTRIES = 96000 };
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64, &(creel_cache_options){.capacity = ENTRIES}));
    creel_cache_set_split_size(cache, SIZE_MAX / CREEL_CACHE_ZONES);
    const size_t entries = test_scale(ENTRIES, 1000);
    put_numbers(cache, 0, entries);
    REQUIRE_OK(creel_cache_remove_if(cache, is_among_the_first, &(int64_t){(int64_t)entries / 2}, NULL));
    put_numbers(cache, entries, entries + entries / 2);
    REQUIRE(!(cache->first.layout & CREEL_LAYOUT_HARDENED));

    /* A table that stays crowded is doubled at most once more. */
    for (size_t i = 2 * entries; i < 2 * entries + 2; i++) {
        if (cache->first.table.state == CREEL_TABLE_SOUND)
            cache->first.table.state = CREEL_TABLE_CROWDED;
        put_numbers(cache, i, i + 1);
    }
    REQUIRE(cache->first.layout & CREEL_LAYOUT_HARDENED);
    require_numbers(cache, entries, entries + entries / 2);
    creel_cache_destroy(cache);
}

/* The loader's store asks for a balance, which has to wait for the gate. */
TEST_POLICIES(cache_wakes_a_loads_waiters_before_it_waits_to_balance)
{
    fixture test;
    struct caller loader, waiter;
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 10});
    creel_cache_set_split_size(test.cache, 1);
    start_loader(&loader, &test);
    park_waiters(&waiter, 1, &test);
    creel_mutex_lock(&test.cache->gate);
    allow_loads(&test, 1);
    require_outcomes(&waiter, 1, 1);
    creel_mutex_unlock(&test.cache->gate);
    require_outcomes(&loader, 1, 1);
    fixture_close(&test);
}
