#include "proof/sweep.h"
#include "keyed/cache/split.h"

#define HOUR (3600 * CREEL_SECOND)

/* A variant is a policy and one of these. A cache that splits at once chooses its victims by a random hash,
 * so it is never full. */
enum { PLAIN, TIMED, SPLITTING, CACHE_KINDS };

static int64_t stopped_clock(void *ctx)
{
    (void)ctx;
    return 1;
}

static creel_status cache_create(subject *test)
{
    const size_t kind = test->variant / 2;
    const size_t spare = kind == SPLITTING ? 2 : test->count % 2 + !test->count;
    const creel_cache_options options = {.capacity = test->count + spare,
                                         .policy = (creel_policy)(test->variant % 2),
                                         .ttl_ns = kind != PLAIN ? HOUR : 0,
                                         .idle_ns = kind == TIMED ? HOUR : 0,
                                         .now = stopped_clock};
    creel_cache *object = NULL;
    const creel_status status = creel_cache_create(&object, &fallible_type, &options);
    if (status == CREEL_OK && kind == SPLITTING)
        creel_cache_set_split_size(object, test->variant % 2);
    test->object = object;
    return status;
}

static void cache_add(subject *test, int number)
{
    REQUIRE_OK(creel_cache_put(test->object, MIXED_KEY(number), &(int *){test_owned_new(number)}));
}

static void cache_describe(subject *test)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_cache_snapshot(test->object, &snapshot));
    note_snapshot(test, snapshot);
    note(test, (int64_t)creel_cache_size(test->object));
    int64_t left = 0;
    creel_cache_get_ttl(test->object, MIXED_KEY(0), &left);
    note(test, left);
}

static void cache_destroy(subject *test)
{
    creel_cache_destroy(test->object);
}

static void cache_forget_first(subject *test, size_t done)
{
    (void)done;
    creel_cache_pop(test->object, MIXED_KEY(0), NULL);
}

static creel_status load_new(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)load, (void)ctx;
    *(int **)value = test_owned_new(NEW);
    return CREEL_OK;
}

static creel_status cache_put_new(subject *test)
{
    return creel_cache_put(test->object, MIXED_KEY(NEW + test->count), offer(test, 1));
}

static creel_status cache_replace(subject *test)
{
    return creel_cache_put(test->object, MIXED_KEY(0), offer(test, 1));
}

static creel_status cache_replace_with_ttl(subject *test)
{
    return creel_cache_put_ttl(test->object, MIXED_KEY(0), offer(test, 1), creel_ns(HOUR / 2));
}

static creel_status cache_add_new(subject *test)
{
    return creel_cache_add(test->object, MIXED_KEY(NEW + test->count), offer(test, 1));
}

static creel_status cache_add_with_ttl(subject *test)
{
    return creel_cache_add_ttl(test->object, MIXED_KEY(0), offer(test, 1), creel_ns(HOUR / 2));
}

/* The cache drops a value that it cannot store, so the sweep must not own it. */
static creel_action store_new(const void *current, void *next, void *ctx)
{
    (void)current, (void)ctx;
    *(int **)next = test_owned_new(NEW);
    return CREEL_STORE;
}

static creel_status cache_update(subject *test)
{
    return creel_cache_update(test->object, MIXED_KEY(0), store_new, NULL);
}

static creel_status cache_update_with_ttl(subject *test)
{
    return creel_cache_update_ttl(test->object, MIXED_KEY(0), store_new, NULL, creel_ns(HOUR / 2));
}

static creel_status cache_set_ttl(subject *test)
{
    return creel_cache_set_ttl(test->object, MIXED_KEY(0), creel_ns(HOUR / 2));
}

static bool note_entry(creel_key key, const void *value, void *test)
{
    (void)key, (void)value;
    note(test, 1);
    return true;
}

static creel_status cache_for_each(subject *test)
{
    return creel_cache_for_each(test->object, note_entry, test);
}

static bool is_uncommon(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return **(int *const *)value % 8 != 0;
}

static creel_status cache_remove_if(subject *test)
{
    return creel_cache_remove_if(test->object, is_uncommon, NULL, NULL);
}

static creel_status cache_expire(subject *test)
{
    return creel_cache_expire(test->object, NULL);
}

static creel_status cache_get(subject *test)
{
    return creel_cache_get(test->object, MIXED_KEY(0), test->received);
}

static creel_status cache_peek(subject *test)
{
    return creel_cache_peek(test->object, MIXED_KEY(0), test->received);
}

static creel_status cache_get_or_load(subject *test)
{
    return creel_cache_get_or_load(test->object, MIXED_KEY(1), test->received, load_new, NULL, CREEL_NOWAIT);
}

static void cache_note_load(subject *test)
{
    note(test, NEW);
}

static creel_status cache_pop_all(subject *test)
{
    for (size_t i = 0; i < test->count; i++)
        REQUIRE_OK(creel_cache_pop(test->object, MIXED_KEY(i), NULL));
    return CREEL_OK;
}

static creel_status cache_evict(subject *test)
{
    return creel_cache_evict(test->object, test->count);
}

static creel_status cache_resize(subject *test)
{
    const creel_status status = creel_cache_resize(test->object, 1);
    return status == CREEL_OK && test->variant / 2 == SPLITTING ? creel_cache_evict(test->object, 1) : status;
}

static creel_status cache_clear(subject *test)
{
    return creel_cache_clear(test->object);
}

static creel_status cache_snapshot(subject *test)
{
    return creel_cache_snapshot(test->object, &test->snapshot);
}

static const family cache = {(size_t)2 * CACHE_KINDS, cache_create,  cache_add,
                             cache_describe,          cache_destroy, OWNED_BY_KEY};
static const call cache_calls[] = {
    CALL(cache_put_new, CAN_FAIL),
    CALL(cache_replace, CAN_FAIL, .leftover = cache_forget_first),
    CALL(cache_replace_with_ttl, CAN_FAIL, .leftover = cache_forget_first),
    CALL(cache_add_new, CAN_FAIL),
    CALL(cache_add_with_ttl, CAN_FAIL),
    CALL(cache_update, CAN_FAIL, .leftover = cache_forget_first),
    CALL(cache_update_with_ttl, CAN_FAIL, .leftover = cache_forget_first),
    CALL(cache_set_ttl, CAN_FAIL),
    CALL(cache_for_each, NEVER_FAILS),
    CALL(cache_remove_if, NEVER_FAILS),
    CALL(cache_expire, NEVER_FAILS),
    CALL(cache_get, CAN_FAIL),
    CALL(cache_peek, CAN_FAIL),
    CALL(cache_get_or_load, CAN_FAIL, .unkept = cache_note_load),
    CALL(cache_pop_all, NEVER_FAILS),
    CALL(cache_evict, NEVER_FAILS),
    CALL(cache_resize, NEVER_FAILS),
    CALL(cache_clear, NEVER_FAILS),
    CALL(cache_snapshot, CAN_FAIL),
};
SWEEP(cache, cache_calls)

/* A variant is one of these, with or without a pool. Every load gives the value that the key had. */
enum { SOURCE_WORKS, SOURCE_FAILS, SOURCE_IS_SLOW, SOURCE_KINDS };
enum { REFRESH_AGE = 10, RETRY_TIME = 20, LOAD_LIMIT = 100 };

static struct {
    creel_pool *pool;
    size_t kind;
    _Atomic int64_t time;
    size_t loads;
} source;

static int64_t read_source_time(void *ctx)
{
    (void)ctx;
    return source.time;
}

static creel_status load_from_source(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)load, (void)ctx;
    source.loads++;
    if (source.kind == SOURCE_FAILS)
        return CREEL_FAILED;
    if (source.kind == SOURCE_IS_SLOW)
        source.time += LOAD_LIMIT;
    *(int **)value = test_owned_new(0);
    return CREEL_OK;
}

static creel_status refreshing_create(subject *test)
{
    source.pool = NULL;
    source.kind = test->variant / 2;
    if (test->variant % 2)
        REQUIRE_OK(creel_pool_create(&source.pool, &(creel_pool_options){.threads = 1}));
    const creel_cache_options options = {.capacity = test->count + 1,
                                         .policy = (creel_policy)(test->count % 2),
                                         .refresh_ns = REFRESH_AGE,
                                         .retry_ns = RETRY_TIME,
                                         .load_limit_ns = LOAD_LIMIT,
                                         .pool = source.pool,
                                         .reload = source.pool ? load_from_source : NULL,
                                         .now = read_source_time};
    creel_cache *object = NULL;
    const creel_status status = creel_cache_create(&object, &fallible_type, &options);
    test->object = object;
    return status;
}

static creel_status read_after(subject *test, int64_t delay, int **item)
{
    source.time += delay;
    const creel_status status =
        creel_cache_get_or_load(test->object, MIXED_KEY(0), item, load_from_source, NULL, CREEL_NOWAIT);
    if (source.pool)
        REQUIRE_OK(creel_pool_join(source.pool, CREEL_FOREVER));
    return status;
}

/* Whatever failed, it has left no record of a load that would keep the next one from running. */
static void refreshing_describe(subject *test)
{
    const size_t before = source.loads;
    int *item = NULL;
    source.kind = SOURCE_WORKS;
    note(test, test_outcome(read_after(test, RETRY_TIME, &item), &item));
    REQUIRE_EQ(source.loads, before + 1);
    cache_describe(test);
}

static void refreshing_destroy(subject *test)
{
    creel_cache_destroy(test->object);
    creel_pool_destroy(source.pool);
}

static creel_status cache_refresh(subject *test)
{
    return read_after(test, REFRESH_AGE, test->received);
}

static const family refreshing = {(size_t)2 * SOURCE_KINDS, refreshing_create,  cache_add,
                                  refreshing_describe,      refreshing_destroy, OWNED_BY_KEY};

TEST(sweep_cache_refresh)
{
    sweep_call(&refreshing, &(call)CALL(cache_refresh, CAN_FAIL));
}

static size_t loads;
static bool has_loaded; /* in the last lazy_get */

/* Mark -1 never loads, so asking for it shows what is held. */
static creel_status load_mark(int64_t mark, void *value, void *ctx)
{
    (void)ctx;
    if (mark < 0)
        return CREEL_FAILED;
    *(int **)value = test_owned_new((int)mark);
    loads++;
    return CREEL_OK;
}

static creel_status lazy_create(subject *test)
{
    creel_lazy *object = NULL;
    const creel_status status = creel_lazy_create(&object, &fallible_type, load_mark, NULL);
    test->object = object;
    return status;
}

static void lazy_add(subject *test, int number)
{
    int *item;
    REQUIRE_OK(creel_lazy_get(test->object, number, &item, NULL, CREEL_NOWAIT));
    test_owned_take(item);
}

static void lazy_describe(subject *test)
{
    int *item = NULL;
    note(test, test_outcome(creel_lazy_get(test->object, -1, &item, NULL, CREEL_NOWAIT), &item));
}

static void lazy_destroy(subject *test)
{
    creel_lazy_destroy(test->object);
}

static creel_status lazy_get(subject *test)
{
    const size_t before = loads;
    const creel_status status = creel_lazy_get(test->object, 1, test->received, NULL, CREEL_NOWAIT);
    has_loaded = loads > before;
    return status;
}

/* A value that was loaded is kept, even if its caller's copy fails. */
static void lazy_keep_load(subject *test, size_t done)
{
    (void)done;
    if (has_loaded)
        lazy_add(test, 1);
}

static creel_status lazy_invalidate(subject *test)
{
    return creel_lazy_invalidate(test->object);
}

static const family lazy = {1, lazy_create, lazy_add, lazy_describe, lazy_destroy, OWNED_IN_ORDER};
static const call lazy_calls[] = {
    CALL(lazy_get, CAN_FAIL, .leftover = lazy_keep_load),
    CALL(lazy_invalidate, NEVER_FAILS),
};
SWEEP(lazy, lazy_calls)
