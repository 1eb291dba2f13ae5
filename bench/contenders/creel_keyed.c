/* creel's counter, dict and caches, through the public interface. */
#include "contender.h"

static void *counter_create(UNUSED size_t capacity, UNUSED int setting)
{
    creel_counter *counter;
    CHECK(creel_counter_create(&counter) == CREEL_OK);
    return counter;
}

static void counter_add(void *counter, creel_key key, uint64_t amount)
{
    CHECK(creel_counter_add(counter, key, (int64_t)amount) == CREEL_OK);
}

static bool counter_get(void *counter, creel_key key, uint64_t *count)
{
    *count = (uint64_t)creel_counter_get(counter, key);
    return *count != 0;
}

static uint64_t counter_total(void *counter)
{
    int64_t total;
    CHECK(creel_counter_total(counter, &total) == CREEL_OK);
    return (uint64_t)total;
}

static void *dict_create(UNUSED size_t capacity, UNUSED int setting)
{
    creel_dict *dict;
    CHECK(creel_dict_create(&dict, &creel_type_int64) == CREEL_OK);
    return dict;
}

static void dict_put(void *dict, creel_key key, uint64_t value)
{
    CHECK(creel_dict_set(dict, key, &value) == CREEL_OK);
}

static bool dict_get(void *dict, creel_key key, uint64_t *value)
{
    return creel_dict_get(dict, key, value) == CREEL_OK;
}

static uint64_t dict_total(void *dict)
{
    return creel_dict_size(dict);
}

enum cache_feature { ADAPTIVE = 1, TTL = 2, WEIGHTS = 4, EXPIRING = 8 };

/* An EXPIRING cache is for one thread. Its clock ticks at each put, so that each put expires one entry. */
static int64_t ticks;
/* How the caller of get_or_load learns that it missed. */
static _Thread_local bool has_loaded;

static int64_t read_ticks(UNUSED void *ctx)
{
    return ticks;
}

static size_t weigh_key(creel_key key, UNUSED const void *value, UNUSED void *ctx)
{
    return key.size;
}

static void *cache_create(size_t capacity, int features)
{
    creel_cache_options options = {.capacity = capacity};
    if (features & ADAPTIVE)
        options.policy = CREEL_ADAPTIVE;
    if (features & TTL)
        options.ttl_ns = 3600 * CREEL_SECOND;
    if (features & WEIGHTS) {
        options.weigh = weigh_key;
        options.capacity *= sizeof(struct fixed_key);
    }
    if (features & EXPIRING) {
        options.now = read_ticks;
        options.ttl_ns = (int64_t)capacity;
        options.capacity *= 2; /* so that nothing is evicted */
    }
    creel_cache *cache;
    CHECK(creel_cache_create(&cache, &creel_type_int64, &options) == CREEL_OK);
    return cache;
}

static void cache_put(void *cache, creel_key key, uint64_t value)
{
    CHECK(creel_cache_put(cache, key, &value) == CREEL_OK);
}

static void cache_tick_and_put(void *cache, creel_key key, uint64_t value)
{
    ticks++;
    cache_put(cache, key, value);
}

static bool cache_get(void *cache, creel_key key, uint64_t *value)
{
    return creel_cache_get(cache, key, value) == CREEL_OK;
}

static creel_status load_id(creel_key key, void *value, UNUSED creel_load *load, UNUSED void *ctx)
{
    *(uint64_t *)value = fixed_key_of(key).id;
    has_loaded = true;
    return CREEL_OK;
}

static bool cache_get_or_load(void *cache, creel_key key, uint64_t *value)
{
    has_loaded = false;
    CHECK(creel_cache_get_or_load(cache, key, value, load_id, NULL, CREEL_FOREVER) == CREEL_OK);
    return !has_loaded;
}

static void cache_put_nothing(UNUSED void *cache, UNUSED creel_key key, UNUSED uint64_t value)
{
    /* The get that missed has stored the value already. */
}

static uint64_t cache_total(void *cache)
{
    return creel_cache_size(cache);
}

static const struct keyed_calls counter_calls = {counter_create, counter_add, counter_get, counter_total};
static const struct keyed_calls dict_calls = {dict_create, dict_put, dict_get, dict_total};
static const struct keyed_calls cache_calls = {cache_create, cache_put, cache_get, cache_total};
static const struct keyed_calls expiring_calls = {cache_create, cache_tick_and_put, cache_get, cache_total};
static const struct keyed_calls loading_calls = {cache_create, cache_put_nothing, cache_get_or_load,
                                                 cache_total};

const struct contender creel_keyed[] = {
    {"creel", COUNTER, .keyed = &counter_calls},
    {"creel", DICT, .keyed = &dict_calls},
    {"creel-lru", CACHE, .keyed = &cache_calls},
    {"creel-lru-ttl", CACHE, TTL, .keyed = &cache_calls},
    {"creel-lru-weights", CACHE, WEIGHTS, .keyed = &cache_calls},
    {"creel-lru-loading", CACHE, .keyed = &loading_calls},
    {"creel-lru-everything", CACHE, TTL | WEIGHTS, .keyed = &loading_calls},
    {"creel-lru-expiring", CACHE, EXPIRING, .keyed = &expiring_calls},
    {"creel-adaptive", CACHE, ADAPTIVE, .keyed = &cache_calls},
    {"creel-adaptive-expiring", CACHE, ADAPTIVE | EXPIRING, .keyed = &expiring_calls},
    {0},
};
