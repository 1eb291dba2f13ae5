/* Caches and a lazy value, with loaders that stall, fail and nest. */
#include "proof/soak.h"
#include "keyed/cache/split.h"

#include <time.h>

enum { KEYS = 32, KEY_STEP = 9, CAPACITY = 24 };

/* Keys differ in their length, which runs from nothing to past that of the longest compact key. */
static creel_key key_for(size_t number)
{
    static const char zeros[KEYS * KEY_STEP] = {0};
    return creel_bytes(zeros, number * KEY_STEP);
}

/* The loading thread's own state: a lazy value's loader has no context for each call. */
static _Thread_local worker *loading_worker;

/* The sleep gathers waiters, and is where loaders get cancelled. */
static creel_status load_slowly(int64_t result, void *value)
{
    if (choose(loading_worker, 2))
        nanosleep(&(struct timespec){.tv_nsec = CREEL_MILLISECOND / 10}, NULL);
    if (choose(loading_worker, 8) == 0)
        return CREEL_FAILED;
    *(token **)value = token_new(result);
    return CREEL_OK;
}

static creel_cache *caches[2];

static size_t weigh(creel_key key, const void *value, void *ctx)
{
    (void)value, (void)ctx;
    return key.size % 4;
}

static void check_removed(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)cause, (void)ctx;
    EXPECT(token_value(*(token *const *)value) == (int64_t)key.size);
}

static creel_pool *pool;

static creel_status reload_key(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)load, (void)ctx;
    if (key.size % 5 == 0)
        return CREEL_FAILED;
    *(token **)value = token_new((int64_t)key.size);
    return CREEL_OK;
}

static void open_caches(void)
{
    EXPECT_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = 2, .capacity = 4}));
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const creel_cache_options options = {.capacity = CAPACITY,
                                             .policy = (creel_policy)i,
                                             .ttl_ns = 4 * CREEL_MILLISECOND,
                                             .refresh_ns = CREEL_MILLISECOND,
                                             .idle_ns = 2 * CREEL_MILLISECOND,
                                             .retry_ns = CREEL_MILLISECOND / 4,
                                             .load_limit_ns = CREEL_MILLISECOND,
                                             .pool = i == CREEL_ADAPTIVE ? pool : NULL,
                                             .reload = i == CREEL_ADAPTIVE ? reload_key : NULL,
                                             .weigh = weigh,
                                             .on_remove = check_removed};
        EXPECT_OK(creel_cache_create(&caches[i], &token_type, &options));
        creel_cache_set_split_size(caches[i], 2);
    }
}

static void load_any_key(worker *self, bool nested);

static creel_status load_key(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)load, (void)ctx;
    if (choose(loading_worker, 4) == 0)
        load_any_key(loading_worker, true);
    return load_slowly((int64_t)key.size, value);
}

/* Nested loads choose their keys freely, so some of them close a cycle. */
static void load_any_key(worker *self, bool nested)
{
    const creel_key key = key_for(choose(self, 1 + choose(self, KEYS)));
    token *item;
    loading_worker = self;
    const creel_status status =
        creel_cache_get_or_load(caches[choose(self, 2)], key, &item, load_key, NULL, self->timeout);
    if (status == CREEL_DEADLOCK)
        EXPECT(nested);
    else if (status != CREEL_FAILED && served(self, status, CREEL_TIMEOUT))
        EXPECT(token_retire(item) == (int64_t)key.size);
}

static bool has_odd_size(creel_key key, const void *value, void *ctx)
{
    check_removed(key, value, CREEL_REMOVED, ctx);
    return key.size % 2;
}

static creel_action store_size(const void *current, void *next, void *key)
{
    (void)current;
    *(token **)next = token_new((int64_t)((const creel_key *)key)->size);
    return CREEL_STORE;
}

static void manage_cache(worker *self, creel_cache *cache)
{
    creel_cache_stats stats;
    if (choose(self, 16) == 0)
        EXPECT_OK(creel_cache_clear(cache));
    else if (choose(self, 4) == 0)
        EXPECT_OK(choose(self, 2) ? creel_cache_remove_if(cache, has_odd_size, NULL, NULL)
                                  : creel_cache_expire(cache, NULL));
    else
        EXPECT_OK(choose(self, 2) ? creel_cache_evict(cache, 1)
                                  : creel_cache_resize(cache, CAPACITY - choose(self, CAPACITY / 2)));
    EXPECT_OK(creel_cache_get_stats(cache, &stats));
    EXPECT(stats.size <= stats.weight && stats.weight <= stats.capacity);
}

static void step_caches(worker *self)
{
    creel_cache *cache = caches[choose(self, 2)];
    creel_key key = key_for(choose(self, KEYS));
    const size_t choice = choose(self, 12);
    token *item;
    if (choice < 4)
        load_any_key(self, false);
    else if (choice < 6)
        EXPECT_OK(creel_cache_put_ttl(cache, key, &(token *){token_new((int64_t)key.size)}, self->timeout));
    else if (choice == 6)
        manage_cache(self, cache);
    else if (choice == 10)
        EXPECT_OK(creel_cache_update(cache, key, store_size, &key));
    else if (choice == 11)
        creel_cache_set_ttl(cache, key, self->timeout);
    else if ((choice == 7 ? creel_cache_pop : creel_cache_get)(cache, key, &item) == CREEL_OK)
        EXPECT(token_retire(item) == (int64_t)key.size);
}

static void audit_caches(void)
{
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        creel_cache_stats stats;
        EXPECT_OK(creel_cache_clear(caches[i]));
        EXPECT_OK(creel_cache_get_stats(caches[i], &stats));
        EXPECT(stats.size == 0 && stats.weight == 0);
        creel_cache_destroy(caches[i]);
    }
    creel_pool_destroy(pool);
}

AREA(cache_area, open_caches, step_caches, NULL, audit_caches)

static creel_lazy *lazy;

static creel_status load_mark(int64_t mark, void *value, void *ctx)
{
    (void)ctx;
    return load_slowly(mark, value);
}

static void open_lazy(void)
{
    EXPECT_OK(creel_lazy_create(&lazy, &token_type, load_mark, NULL));
}

static void step_lazy(worker *self)
{
    const int64_t mark = creel_now() / CREEL_MILLISECOND;
    int64_t value_mark;
    int64_t *takes_older = choose(self, 2) ? &value_mark : NULL;
    token *item;
    loading_worker = self;
    const creel_status status = creel_lazy_get(lazy, mark, &item, takes_older, self->timeout);
    if (status != CREEL_FAILED && served(self, status, CREEL_TIMEOUT)) {
        const int64_t value = token_retire(item);
        EXPECT(takes_older ? value == value_mark : value >= mark);
    }
    if (choose(self, 32) == 0)
        EXPECT_OK(creel_lazy_invalidate(lazy));
}

static void audit_lazy(void)
{
    creel_lazy_destroy(lazy);
}

AREA(lazy_area, open_lazy, step_lazy, NULL, audit_lazy)
