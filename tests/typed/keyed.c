#include "typed/items.h"

CREEL_DEFINE_DICT(point_dict, struct point);
CREEL_DEFINE_DICT_WITH(owned_dict, int *, copy_owned, drop_owned);
CREEL_DEFINE_CACHE(point_cache, struct point);
CREEL_DEFINE_CACHE_WITH(owned_cache, int *, copy_owned, drop_owned);

/* Moves the amount that `ctx` points to from the first point to the second. */
static bool transfer(const struct point *const *current, struct point *next, void *ctx)
{
    const int amount = *(const int *)ctx;
    next[0] = point(current[0]->x - amount);
    next[1] = point(current[1]->x + amount);
    return next[0].x >= 0;
}

/* Adds the point to the sum in `ctx`. */
static bool sum_and_match_odd(creel_key key, const struct point *value, void *ctx)
{
    (void)key;
    *(int *)ctx += value->x;
    return value->x % 2 != 0;
}

TEST(every_dict_call_reaches_its_own)
{
    const creel_key keys[] = {creel_str("a"), creel_str("b")};
    point_dict *dict = NULL;
    REQUIRE_OK(point_dict_create(&dict));
    REQUIRE_OK(point_dict_add(dict, keys[0], point(1)));
    REQUIRE_OK(point_dict_set(dict, keys[0], point(10)));
    REQUIRE_STATUS(point_dict_add(dict, keys[0], point(2)), CREEL_EXISTS);
    REQUIRE_OK(point_dict_update(dict, keys[1], advance, &(int){20}));
    REQUIRE_OK(point_dict_update_many(dict, keys, 2, transfer, &(int){3}));
    REQUIRE_OK(point_dict_update_many(dict, keys, 2, transfer, &(int){8}));
    REQUIRE_STATUS(point_dict_update(dict, keys[0], NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(point_dict_update_many(dict, keys, 2, NULL, NULL), CREEL_INVALID);

    struct point value;
    int sum = 0;
    size_t removed;
    REQUIRE_OK(point_dict_for_each(dict, sum_and_match_odd, &sum));
    REQUIRE_EQ(sum, 30);
    REQUIRE_OK(point_dict_get(dict, keys[0], &value));
    REQUIRE(is_point(value, 7));
    REQUIRE_OK(point_dict_pop(dict, keys[1], &value));
    REQUIRE(is_point(value, 23));

    creel_snapshot *snapshot;
    REQUIRE_OK(point_dict_snapshot(dict, &snapshot));
    creel_snapshot_destroy(snapshot);
    REQUIRE_EQ(point_dict_size(dict), 1);
    REQUIRE_OK(point_dict_drain(dict, &snapshot));
    REQUIRE(snapshot->count == 1 && is_point(point_dict_snapshot_values(snapshot)[0], 7));
    creel_snapshot_destroy(snapshot);
    REQUIRE_OK(point_dict_set(dict, keys[0], point(1)));
    REQUIRE_OK(point_dict_remove_if(dict, sum_and_match_odd, &sum, &removed));
    REQUIRE_EQ(removed, 1);
    REQUIRE_EQ(creel_dict_size(point_dict_untyped(dict)), 0);
    point_dict_destroy(dict);
}

TEST(a_dict_copies_and_drops_its_values)
{
    owned_dict *dict = NULL;
    REQUIRE_OK(owned_dict_create(&dict));
    REQUIRE_OK(owned_dict_set(dict, creel_str("a"), test_owned_new(1)));
    int *value;
    REQUIRE_OK(owned_dict_get(dict, creel_str("a"), &value));
    REQUIRE_OK(owned_dict_clear(dict));
    REQUIRE_EQ(test_owned_alive(), 1);
    REQUIRE_EQ(test_owned_take(value), 1);
    owned_dict_destroy(dict);
}

TEST(every_cache_call_reaches_its_own)
{
    point_cache *cache = NULL;
    REQUIRE_OK(point_cache_create(&cache, &(creel_cache_options){.capacity = 1}));
    REQUIRE_OK(point_cache_resize(cache, 3));
    REQUIRE_OK(point_cache_put_ttl(cache, creel_str("gone"), point(9), CREEL_NOWAIT));
    REQUIRE_STATUS(point_cache_peek(cache, creel_str("gone"), NULL), CREEL_NOT_FOUND);
    REQUIRE_OK(point_cache_put(cache, creel_str("a"), point(1)));
    REQUIRE_OK(point_cache_put(cache, creel_str("b"), point(2)));
    REQUIRE_OK(point_cache_put(cache, creel_str("c"), point(3)));

    struct point value;
    REQUIRE_OK(point_cache_get(cache, creel_str("a"), &value));
    REQUIRE(is_point(value, 1));
    REQUIRE_OK(point_cache_peek(cache, creel_str("b"), &value));
    REQUIRE(is_point(value, 2));
    REQUIRE_OK(point_cache_evict(cache, 1));
    REQUIRE_OK(point_cache_pop(cache, creel_str("c"), &value));
    REQUIRE(is_point(value, 3));

    creel_snapshot *snapshot;
    REQUIRE_OK(point_cache_snapshot(cache, &snapshot));
    REQUIRE(snapshot->count == 1 && is_point(point_cache_snapshot_values(snapshot)[0], 1));
    creel_snapshot_destroy(snapshot);
    creel_cache_stats stats;
    REQUIRE_OK(point_cache_get_stats(cache, &stats));
    REQUIRE(stats.hits == 1 && stats.capacity == 3);
    REQUIRE_OK(point_cache_clear(cache));
    REQUIRE_EQ(point_cache_size(cache), 0);
    point_cache_destroy(cache);
}

TEST(every_cache_call_that_changes_or_walks_reaches_its_own)
{
    const creel_timeout hour = creel_ns(3600 * CREEL_SECOND);
    point_cache *cache = NULL;
    int64_t left;
    size_t removed;
    int sum = 0;
    REQUIRE_OK(point_cache_create(&cache, &(creel_cache_options){.capacity = 3}));
    REQUIRE_OK(point_cache_add(cache, creel_str("a"), point(1)));
    REQUIRE_STATUS(point_cache_add(cache, creel_str("a"), point(2)), CREEL_EXISTS);
    REQUIRE_OK(point_cache_add_ttl(cache, creel_str("b"), point(3), hour));
    REQUIRE_OK(point_cache_get_ttl(cache, creel_str("b"), &left));
    REQUIRE(left <= hour.ns);
    REQUIRE_OK(point_cache_set_ttl(cache, creel_str("b"), CREEL_FOREVER));
    REQUIRE_OK(point_cache_get_ttl(cache, creel_str("b"), &left));
    REQUIRE_EQ(left, INT64_MAX);
    REQUIRE_OK(point_cache_update(cache, creel_str("a"), advance, &(int){10}));
    REQUIRE_OK(point_cache_update_ttl(cache, creel_str("gone"), advance, &(int){100}, CREEL_NOWAIT));
    REQUIRE_OK(point_cache_expire(cache, &removed));
    REQUIRE_EQ(removed, 0);
    REQUIRE_OK(point_cache_for_each(cache, sum_and_match_odd, &sum));
    REQUIRE(sum == 14 && point_cache_size(cache) == 2);
    REQUIRE_OK(point_cache_remove_if(cache, sum_and_match_odd, &sum, &removed));
    REQUIRE(sum == 28 && removed == 2);
    REQUIRE_STATUS(point_cache_update(cache, creel_str("a"), NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(point_cache_for_each(cache, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(point_cache_remove_if(cache, NULL, NULL, NULL), CREEL_INVALID);
    point_cache_destroy(cache);
}

/* Loads the key's size, and counts its calls in `ctx`. An empty key's value expires at once. */
static creel_status load_size(creel_key key, int **value, creel_load *load, void *ctx)
{
    ++*(int *)ctx;
    *value = test_owned_new((int)key.size);
    if (key.size == 0)
        load->ttl = CREEL_NOWAIT;
    return CREEL_OK;
}

TEST(a_cache_loads_copies_and_drops_its_values)
{
    owned_cache *cache = NULL;
    REQUIRE_OK(owned_cache_create(&cache, &(creel_cache_options){.capacity = 2}));
    int loads = 0;
    int *value;
    for (int i = 0; i < 4; i++) {
        const creel_key key = creel_str(i % 2 ? "" : "abc");
        REQUIRE_OK(owned_cache_get_or_load(cache, key, &value, load_size, &loads, CREEL_FOREVER));
        REQUIRE_EQ(test_owned_take(value), key.size);
    }
    REQUIRE_EQ(loads, 3);
    REQUIRE_STATUS(owned_cache_get_or_load(cache, creel_str("a"), &value, NULL, NULL, CREEL_FOREVER),
                   CREEL_INVALID);
    owned_cache_destroy(cache);
}
