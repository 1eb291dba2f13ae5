/* Hits that take no lock. */
#include "keyed/cache/readers.h"
#include "keyed/cache/fixture.h"
#include "support/stores.h"

#include <sched.h>

static struct {
    creel_cache *cache;
    size_t count;
} world;

static void open_world(creel_cache_options options, size_t count)
{
    options.policy = CREEL_ADAPTIVE;
    REQUIRE_OK(creel_cache_create(&world.cache, &creel_type_int64, &options));
    world.count = count;
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(creel_cache_put(world.cache, MIXED_KEY(i), &(int64_t){(int64_t)i}));
}

static creel_status fail_to_load(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)value, (void)load, (void)ctx;
    return CREEL_FAILED;
}

static void hit_in_every_way(void *ctx)
{
    (void)ctx;
    for (size_t i = 0; i < world.count; i++) {
        int64_t got, peeked, loaded;
        REQUIRE_OK(creel_cache_get(world.cache, MIXED_KEY(i), &got));
        REQUIRE_OK(creel_cache_get(world.cache, MIXED_KEY(i), NULL));
        REQUIRE_OK(creel_cache_peek(world.cache, MIXED_KEY(i), &peeked));
        REQUIRE_OK(
            creel_cache_get_or_load(world.cache, MIXED_KEY(i), &loaded, fail_to_load, NULL, CREEL_NOWAIT));
        REQUIRE(got == (int64_t)i && peeked == got && loaded == got);
    }
}

/* With one shard and with many, and with a TTL and without. Before there are stripes the same hits lock,
 * which shows that a store would be noticed. */
TEST_EACH(cache_hits_store_only_to_their_stripe_and_are_counted, 4)
{
    if (!test_watch_stores())
        return;
    const int64_t hour = _i / 2 ? 3600 * CREEL_SECOND : 0;
    open_world((creel_cache_options){.capacity = 5000, .ttl_ns = hour, .refresh_ns = hour},
               _i % 2 ? 3000 : 50);
    hit_in_every_way(NULL); /* after which each entry has all the uses that it can count */
    REQUIRE(!test_stores_only_to_a_stripe(NULL, hit_in_every_way, NULL));
    force_cache_readers(world.cache);
    REQUIRE(test_stores_only_to_a_stripe(&world.cache->readers, hit_in_every_way, NULL));
    const uint64_t hits = stats_of(world.cache).hits;
    hit_in_every_way(NULL);
    REQUIRE_EQ(stats_of(world.cache).hits, hits + 3 * world.count);
    creel_cache_destroy(world.cache);
}

TEST(cache_hit_without_a_lock_heeds_the_ttl_and_the_refresh_time)
{
    open_world((creel_cache_options){.capacity = 9, .refresh_ns = CREEL_MILLISECOND}, 2);
    REQUIRE_OK(creel_cache_set_ttl(world.cache, MIXED_KEY(0), creel_ms(1)));
    force_cache_readers(world.cache);
    nanosleep(&(struct timespec){.tv_nsec = 2 * CREEL_MILLISECOND}, NULL);
    REQUIRE_STATUS(creel_cache_get(world.cache, MIXED_KEY(0), NULL), CREEL_NOT_FOUND);
    int64_t value;
    REQUIRE_OK(creel_cache_get_or_load(world.cache, MIXED_KEY(1), &value, fail_to_load, NULL, CREEL_NOWAIT));
    REQUIRE_EQ(stats_of(world.cache).load_failures, 1);
    creel_cache_destroy(world.cache);
}

TEST(cache_hits_without_a_lock_keep_a_key_through_a_scan)
{
    open_world((creel_cache_options){.capacity = 100}, 100);
    force_cache_readers(world.cache);
    for (size_t i = 100; i < 1000; i++) {
        REQUIRE_OK(creel_cache_get(world.cache, MIXED_KEY(0), NULL));
        REQUIRE_OK(creel_cache_put(world.cache, MIXED_KEY(i), &(int64_t){0}));
    }
    creel_cache_destroy(world.cache);
}

static creel_status get_first_key(void *ctx)
{
    (void)ctx;
    return creel_cache_get(world.cache, MIXED_KEY(0), NULL);
}

static creel_action start_a_get(const void *current, void *next, void *call)
{
    (void)current, (void)next;
    test_start(call, get_first_key, NULL);
    while (!creel_readers_stripes(&world.cache->readers))
        sched_yield();
    return CREEL_REMOVE;
}

TEST(cache_starts_its_stripes_when_a_get_meets_another_thread)
{
    if (creel_host.detector)
        return;
    open_world((creel_cache_options){.capacity = 9}, 1);
    REQUIRE_OK(get_first_key(NULL));
    REQUIRE(!creel_readers_stripes(&world.cache->readers));
    test_call call;
    REQUIRE_OK(creel_cache_update(world.cache, MIXED_KEY(0), start_a_get, &call));
    REQUIRE_STATUS(test_finish(&call), CREEL_NOT_FOUND);
    creel_cache_destroy(world.cache);
}

TEST(cache_with_readers_keeps_its_memory_flat_and_gives_it_back)
{
    const size_t count = test_scale(10000, 2000);
    open_world((creel_cache_options){.capacity = count}, count);
    force_cache_readers(world.cache);
    const size_t full = test_bytes_alive();
    for (size_t i = count; i < test_scale(10, 3) * count; i++) {
        REQUIRE_OK(creel_cache_put(world.cache, SIZED_KEY(i, test_key_sizes[i / 3 % KEY_SIZE_COUNT]),
                                   &(int64_t){0}));
        REQUIRE(test_bytes_alive() < full + full / 2);
    }
    REQUIRE_OK(creel_cache_clear(world.cache));
    REQUIRE(test_bytes_alive() < full / 10);
    creel_cache_destroy(world.cache);
}
