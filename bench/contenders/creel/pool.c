/* creel's pool and futures. */
#include "calls.h"

static creel_future *futures[MAX_FUTURES];

static void *pool_create(size_t workers, UNUSED int setting)
{
    creel_pool_options options = {.threads = workers};
    creel_pool *pool = NULL;
    if (creel.pool_create_sized)
        CHECK(creel.pool_create_sized(&pool, &options, sizeof options) == CREEL_OK);
    return pool;
}

static creel_status run(void *result, void *item)
{
    uint64_t value = pool_task((uintptr_t)item);
    if (result)
        *(uint64_t *)result = value;
    return CREEL_OK;
}

static void pool_submit(void *pool, uint64_t item)
{
    creel_task task = {.run = run, .ctx = as_pointer(item)};
    CHECK(creel.pool_submit(pool, &task, NULL, CREEL_FOREVER) == CREEL_OK);
}

static void pool_start(void *pool, size_t slot, uint64_t item)
{
    creel_task task = {.run = run, .ctx = as_pointer(item), .result = creel.type_int64};
    CHECK(creel.pool_submit(pool, &task, &futures[slot], CREEL_FOREVER) == CREEL_OK);
}

static uint64_t pool_finish(UNUSED void *pool, size_t slot)
{
    uint64_t value;
    CHECK(creel.future_take(futures[slot], &value, CREEL_FOREVER) == CREEL_OK);
    creel.future_release(futures[slot]);
    return value;
}

const struct pool_calls pool_calls = {pool_create, pool_submit, pool_start, pool_finish};

static void *loop_create(size_t threads, int setting)
{
    return creel.pool_for ? pool_create(threads, setting) : NULL;
}

static creel_status run_items(size_t begin, size_t end, void *ctx)
{
    const struct loop loop = *(const struct loop *)ctx;
    for (size_t i = begin; i < end; i++)
        loop_item(&loop, i);
    return CREEL_OK;
}

static void loop_run(void *pool, const struct loop *loop)
{
    CHECK(creel.pool_for(pool, loop->count, 0, run_items, (void *)loop) == CREEL_OK);
}

const struct loop_calls loop_calls = {loop_create, loop_run};
