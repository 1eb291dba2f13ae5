/* Hits that take no lock, against every call that writes. The cache is small, so it evicts, reuses blocks,
 * moves its tables and splits under the readers. */
#include "keyed/cache/readers.h"
#include "keyed/invariants.h"
#include "proof/explorer/fixtures.h"

enum { KEYS = 16, GETS = 8, WRITES = 5 };

/* The numbers that are stored only rise. */
typedef struct {
    uint64_t key, number, number_again;
} stamped;

static struct {
    creel_cache *cache;
    uint64_t keys[KEYS];
    uint64_t last;        /* the last number that a store was given */
    uint64_t least[KEYS]; /* no get that starts now may see a lower one */
    uint64_t hits, updates;
    bool is_updating; /* the first key's update function is running */
} world;

static creel_key key_at(unsigned index)
{
    return creel_bytes(&world.keys[index], sizeof world.keys[index]);
}

static stamped next_value(unsigned key)
{
    world.last++;
    return (stamped){key, world.last, world.last};
}

static void store(unsigned key)
{
    const stamped value = next_value(key);
    REQUIRE_OK(creel_cache_put(world.cache, key_at(key), &value));
    world.least[key] = value.number;
}

static void read_keys(void *ctx)
{
    (void)ctx;
    for (unsigned i = 0; i < GETS; i++) {
        const unsigned key = one_in(2) ? 0 : choose(KEYS);
        const uint64_t least = world.least[key], running_update = world.is_updating ? world.updates : 0;
        stamped value = {0};
        if (creel_cache_get(world.cache, key_at(key), &value) != CREEL_OK) {
            REQUIRE_EQ(value.number, 0);
            continue;
        }
        world.hits++;
        REQUIRE(value.key == key && value.number == value.number_again && value.number >= least);
        REQUIRE(key != 0 || !world.is_updating || running_update != world.updates);
    }
}

static creel_action dawdle_and_keep(const void *current, void *next, void *ctx)
{
    (void)current, (void)next, (void)ctx;
    world.updates++;
    world.is_updating = true;
    dawdle();
    world.is_updating = false;
    return CREEL_KEEP;
}

static bool match_all(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    return true;
}

static void remove_all(void)
{
    const unsigned way = choose(3);
    REQUIRE_OK(way == 0   ? creel_cache_clear(world.cache)
               : way == 1 ? creel_cache_evict(world.cache, KEYS)
                          : creel_cache_remove_if(world.cache, match_all, NULL, NULL));
    for (unsigned key = 0; key < KEYS; key++)
        world.least[key] = world.last + 1;
}

static void write_keys(void)
{
    unsigned key = one_in(2) ? 0 : choose(KEYS);
    switch (choose(7)) {
    case 0:
        for (; key < KEYS; key++)
            store(key);
        break;
    case 1:
        if (one_in(2))
            creel_cache_pop(world.cache, key_at(key), NULL);
        else
            creel_cache_set_ttl(world.cache, key_at(key), CREEL_NOWAIT);
        world.least[key] = world.last + 1;
        break;
    case 2:
        creel_cache_set_ttl(world.cache, key_at(key), creel_ms(3600000)); /* may move it to a larger block */
        break;
    case 3:
        REQUIRE_OK(creel_cache_update(world.cache, key_at(0), dawdle_and_keep, NULL));
        break;
    case 4:
        remove_all();
        break;
    case 5:
        REQUIRE_OK(creel_cache_resize(world.cache, 1 + choose(KEYS)));
        break;
    default:
        store(key);
    }
}

SCENARIO(unlocked_cache_hits_see_each_call_as_one_step)
{
    const creel_cache_options options = {.policy = CREEL_ADAPTIVE,
                                         .capacity = 1 + choose(KEYS),
                                         .ttl_ns = one_in(3) ? 3600 * CREEL_SECOND : 0};
    world = (__typeof__(world)){0};
    for (unsigned key = 0; key < KEYS; key++)
        world.keys[key] = key;
    REQUIRE_OK(creel_cache_create(&world.cache, &(creel_type){.size = sizeof(stamped)}, &options));
    if (one_in(2))
        creel_cache_set_split_size(world.cache, 1 + choose(KEYS));
    for (unsigned key = 1 + choose(KEYS); key-- > 0;)
        store(key);
    force_cache_readers(world.cache);

    spawn(read_keys, NULL);
    spawn(read_keys, NULL);
    for (unsigned i = 1 + choose(WRITES); i > 0; i--) {
        write_keys();
        if (one_in(2))
            creel_readers_collect(&world.cache->readers); /* frees as early as it may */
    }
    join_all();
    creel_cache_stats stats;
    REQUIRE_OK(creel_cache_get_stats(world.cache, &stats));
    REQUIRE(stats.hits == world.hits && stats.hits + stats.misses == (uint64_t)2 * GETS);
    require_sound_cache(world.cache);
    creel_cache_destroy(world.cache);
}
