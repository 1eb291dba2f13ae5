/* creel's counter, dict and caches. */
#include "calls.h"

#include <stdatomic.h>

#define HOUR (3600 * SECOND)

static inline creel_key as_key(struct key key)
{
    return creel_bytes(key.data, key.size);
}

static void *counter_create(UNUSED size_t size, UNUSED int setting)
{
    creel_counter *counter;
    CHECK(creel.counter_create(&counter) == CREEL_OK);
    return counter;
}

static void counter_add(void *counter, struct key key, uint64_t amount)
{
    CHECK(creel.counter_add(counter, as_key(key), (int64_t)amount) == CREEL_OK);
}

static bool counter_get(void *counter, struct key key, uint64_t *count)
{
    *count = (uint64_t)creel.counter_get(counter, as_key(key));
    return *count != 0;
}

static uint64_t counter_total(void *counter)
{
    int64_t total;
    CHECK(creel.counter_total(counter, &total) == CREEL_OK);
    return (uint64_t)total;
}

static void *dict_create(UNUSED size_t size, UNUSED int setting)
{
    creel_dict *dict;
    CHECK(creel.dict_create(&dict, creel.type_int64) == CREEL_OK);
    return dict;
}

static void dict_put(void *dict, struct key key, uint64_t value)
{
    CHECK(creel.dict_set(dict, as_key(key), &value) == CREEL_OK);
}

static bool dict_get(void *dict, struct key key, uint64_t *value)
{
    return creel.dict_get(dict, as_key(key), value) == CREEL_OK;
}

/* A release without get_many makes single gets. */
uint64_t dict_sum_many(void *dict, const struct key *keys, size_t count)
{
    creel_key wanted[MAX_BATCH];
    uint64_t values[MAX_BATCH] = {0};
    bool found[MAX_BATCH];
    for (size_t i = 0; i < count; i++)
        wanted[i] = as_key(keys[i]);
    if (creel.dict_get_many && count > 0)
        CHECK(creel.dict_get_many(dict, wanted, count, values, found) == CREEL_OK);
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (!creel.dict_get_many)
            dict_get(dict, keys[i], &values[i]);
        sum += values[i];
    }
    return sum;
}

static bool dict_remove(void *dict, struct key key)
{
    return creel.dict_pop(dict, as_key(key), NULL) == CREEL_OK;
}

static uint64_t dict_total(void *dict)
{
    return creel.dict_size(dict);
}

static _Atomic int64_t test_time;

void pass_the_ttl(void)
{
    test_time += 2 * HOUR;
}

static int64_t read_test_clock(UNUSED void *ctx)
{
    return test_time;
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
    if (features & (TTL | TEST_CLOCK))
        options.ttl_ns = HOUR;
    if (features & TEST_CLOCK)
        options.now = read_test_clock;
    if (features & IDLE)
        options.idle_ns = HOUR;
    if (features & WEIGHTS) {
        options.weigh = weigh_key;
        options.capacity *= sizeof(struct fixed_key);
    }
    creel_cache *cache;
    creel_status status = creel.cache_create_sized(&cache, creel.type_int64, &options, sizeof options);
    if (status == CREEL_INVALID && (features & IDLE))
        return NULL; /* a release from before idle expiry */
    CHECK(status == CREEL_OK);
    return cache;
}

static void cache_put(void *cache, struct key key, uint64_t value)
{
    CHECK(creel.cache_put(cache, as_key(key), &value) == CREEL_OK);
}

static bool cache_get(void *cache, struct key key, uint64_t *value)
{
    return creel.cache_get(cache, as_key(key), value) == CREEL_OK;
}

static uint64_t cache_total(void *cache)
{
    return creel.cache_size(cache);
}

const struct keyed_calls counter_calls = {counter_create, counter_add, counter_get, NULL, counter_total};
const struct keyed_calls dict_calls = {dict_create, dict_put, dict_get, dict_remove, dict_total};
const struct keyed_calls cache_calls = {cache_create, cache_put, cache_get, NULL, cache_total};
