/* Splitting, the shards' shares, and keys that were chosen to collide. */
#include "keyed/cache/fixture.h"
#include "keyed/cache/split.h"
#include "keyed/invariants.h"

static unsigned most_shards(void)
{
    return creel_host.detector ? 16 : CREEL_CACHE_ZONES;
}

static unsigned shard_count(const creel_cache *cache)
{
    return cache->shards->shard_mask + 1U;
}

static void require_numbers(creel_cache *cache, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        int64_t value;
        REQUIRE_OK(creel_cache_get(cache, KEY(i), &value));
        REQUIRE_EQ(value, i);
    }
}

TEST(cache_that_has_split_keeps_its_shards_and_its_counts)
{
    creel_cache *cache = new_splitting_cache(CREEL_ADAPTIVE, (creel_cache_options){.capacity = 1000});
    for (uint64_t round = 1; round <= 2; round++) {
        REQUIRE_OK(creel_cache_resize(cache, 1000));
        put_numbers(cache, 0, 10);
        require_numbers(cache, 0, 10);
        put_numbers(cache, 10, 1000);
        require_numbers(cache, 10, 1000);
        REQUIRE_EQ(shard_count(cache), most_shards());
        REQUIRE_OK(creel_cache_resize(cache, 1));
        REQUIRE_EQ(shard_count(cache), most_shards());
        const creel_cache_stats stats = stats_of(cache);
        REQUIRE(stats.size == 1 && stats.hits == round * 1000 && stats.evictions == round * 999);
    }
    creel_cache_destroy(cache);
}

/* It has few shards because it was small when it split, so each of them needs more tables. */
TEST(cache_that_is_enlarged_after_its_split_gets_a_table_for_each_zone)
{
    enum { ENTRIES = 6000 };
    creel_cache *cache = new_splitting_cache(CREEL_ADAPTIVE, (creel_cache_options){.capacity = 32});
    put_numbers(cache, 0, 32);
    REQUIRE_OK(creel_cache_resize(cache, ENTRIES));
    put_numbers(cache, 0, ENTRIES);
    REQUIRE(shard_count(cache) == 8 && cache->shards[7].table_mask == CREEL_CACHE_ZONES - 1);
    require_sound_cache(cache);
    creel_snapshot *snapshot = snapshot_of(cache);
    REQUIRE_EQ(snapshot->count, ENTRIES);
    creel_snapshot_destroy(snapshot);
    size_t count;
    REQUIRE(creel_cache_remove_if(cache, is_any_entry, NULL, &count) == CREEL_OK && count == ENTRIES);
    put_numbers(cache, 0, ENTRIES);
    creel_cache_destroy(cache);
    REQUIRE_EQ(test_blocks_alive(), 0);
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
    put_numbers(cache, number, number + 4 * CAPACITY);
    const unsigned shards = shard_count(cache);
    for (unsigned i = 0; i < shards; i++)
        REQUIRE(cache->shards[i].order.count >= CAPACITY / shards / 2);
    REQUIRE_EQ(creel_cache_size(cache), CAPACITY);
    creel_cache_destroy(cache);
}

static size_t count_misses(creel_cache *cache, size_t first, size_t end)
{
    size_t misses = 0;
    for (size_t i = first; i < end; i++) {
        if (creel_cache_get(cache, KEY(i), NULL) == CREEL_NOT_FOUND) {
            REQUIRE_OK(creel_cache_put(cache, KEY(i), &(int64_t){1}));
            misses++;
        }
    }
    return misses;
}

static size_t weigh_as_numbered(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return (size_t)(*(const int64_t *)value);
}

/* The new keys fall into the shards in other numbers than the old ones did. */
TEST_EACH(cache_comes_to_hold_a_new_set_of_keys_that_fits, 2)
{
    const size_t capacity = test_scale(4000, 1600), keys = capacity - capacity / 50;
    const creel_cache_options options = {
        .capacity = capacity, .policy = CREEL_ADAPTIVE, .weigh = _i ? weigh_as_numbered : NULL};
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64, &options));
    for (int pass = 0; pass < 4; pass++)
        count_misses(cache, 0, capacity);
    REQUIRE(shard_count(cache) > 1);
    for (int pass = 0; count_misses(cache, capacity, capacity + keys) > 0; pass++)
        REQUIRE(pass < 200);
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
    REQUIRE(shard_count(cache) > 1);

    clock.is_armed = true;
    const size_t newcomer = next_with_hash(cache, &number, CREEL_CACHE_ZONES - 1);
    REQUIRE_OK(creel_cache_put_ttl(cache, KEY(newcomer), &(int64_t){0}, creel_ns(100)));
    const creel_cache_stats stats = stats_of(cache);
    REQUIRE(stats.expirations == 1 && stats.evictions == 0);
    creel_cache_destroy(cache);
}

/* Time passes after each reading, as it would while a put waits for locks. */
static int64_t read_and_advance(void *ctx)
{
    int64_t *times = ctx;
    const int64_t now = times[0];
    times[0] = times[1];
    return now;
}

static creel_action store_heavy(const void *current, void *next, void *weight)
{
    (void)current;
    *(int64_t *)next = *(const int64_t *)weight;
    return CREEL_STORE;
}

TEST_EACH(cache_reads_the_clock_again_once_it_has_locked_every_shard, 2)
{
    enum { CAPACITY = 400 };
    int64_t times[2] = {0, 0}, weight = CAPACITY / 4;
    creel_cache *cache = new_splitting_cache(CREEL_ADAPTIVE, (creel_cache_options){.capacity = CAPACITY,
                                                                                   .weigh = weigh_as_numbered,
                                                                                   .now = read_and_advance,
                                                                                   .ctx = times});
    for (size_t i = 0; i < CAPACITY; i++)
        REQUIRE_OK(creel_cache_put_ttl(cache, KEY(i), &(int64_t){1},
                                       i < CAPACITY / 2 ? CREEL_FOREVER : creel_ns(10)));
    times[1] = 10;
    REQUIRE_OK(_i ? creel_cache_update(cache, KEY(CAPACITY), store_heavy, &weight)
                  : creel_cache_put(cache, KEY(CAPACITY), &weight));
    REQUIRE_EQ(stats_of(cache).evictions, 0);
    creel_cache_destroy(cache);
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

/* Puts keys whose positions are all in the first 64th of the only table, until that is rehashed. */
static void flood(creel_cache *cache, size_t number)
{
    for (size_t puts = 0; cache->first.table.salt == 0; puts++) {
        REQUIRE(puts < 1000);
        REQUIRE_OK(creel_cache_put(cache, KEY(next_with_hash(cache, &number, 0xfc000000)), &(int64_t){-1}));
    }
}

struct flooded_walk {
    creel_cache *cache;
    unsigned char meetings[2000];
    bool has_flooded;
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
    struct flooded_walk *walk = ctx;
    if (!walk->has_flooded)
        flood(walk->cache, 10000);
    walk->has_flooded = true;
}

TEST_POLICIES(cache_changes_to_siphash_under_attack_even_during_a_walk)
{
    struct flooded_walk walk = {0};
    const size_t count = COUNT_OF(walk.meetings);
    const creel_cache_options options = {
        .capacity = 10000, .policy = POLICY, .on_remove = flood_from_on_remove, .ctx = &walk};
    REQUIRE_OK(creel_cache_create(&walk.cache, &creel_type_int64, &options));
    creel_cache_set_split_size(walk.cache, 10000);
    put_numbers(walk.cache, 0, count);
    REQUIRE_EQ(walk.cache->first.table.salt, 0);
    REQUIRE_OK(creel_cache_remove_if(walk.cache, count_and_match_one, &walk, NULL));
    REQUIRE_EQ(walk.cache->first.table.salt, 1);
    for (size_t i = 0; i < count; i++)
        REQUIRE(walk.meetings[i] == 1 &&
                (creel_cache_peek(walk.cache, KEY(i), NULL) == CREEL_OK) == (i % 100 != 0));
    REQUIRE(require_sound_cache(walk.cache) < count);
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
