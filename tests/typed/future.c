#include "typed/items.h"

CREEL_DEFINE_FUTURE(point_future, struct point);
CREEL_DEFINE_FUTURE_WITH(owned_future, int *, copy_owned, drop_owned);

static void note_point(point_future *future, void *ctx)
{
    REQUIRE_OK(point_future_get(future, ctx, CREEL_NOWAIT));
}

TEST(every_future_call_reaches_its_own)
{
    point_future *future = NULL;
    struct point noted = {0};
    struct point value;
    REQUIRE_OK(point_future_create(&future));
    REQUIRE(point_future_retain(future) == future);
    point_future_release(future);
    REQUIRE_STATUS(point_future_on_done(future, NULL, NULL), CREEL_INVALID);
    REQUIRE_OK(point_future_on_done(future, note_point, &noted));
    REQUIRE_STATUS(point_future_wait(future, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_OK(point_future_set(future, point(3)));
    REQUIRE(is_point(noted, 3));
    REQUIRE_STATUS(point_future_fail(future, CREEL_FAILED), CREEL_EXISTS);
    REQUIRE(!point_future_cancel(future));
    REQUIRE_OK(point_future_take(future, &value, CREEL_NOWAIT));
    REQUIRE(is_point(value, 3));
    REQUIRE_STATUS(point_future_get(future, &value, CREEL_NOWAIT), CREEL_EMPTY);
    point_future_release(future);
}

TEST(a_typed_future_needs_a_type_of_its_size)
{
    point_future *future = NULL;
    REQUIRE_STATUS(point_future_create_with_type(&future, NULL), CREEL_INVALID);
    REQUIRE_STATUS(point_future_create_with_type(&future, &creel_type_int), CREEL_INVALID);
    REQUIRE_STATUS(point_future_create(NULL), CREEL_INVALID);
    REQUIRE(future == NULL);
}

static creel_status make_owned(int **result, void *ctx)
{
    *result = test_owned_new(*(const int *)ctx);
    return CREEL_OK;
}

static void negate(void *ctx)
{
    *(int *)ctx = -*(int *)ctx;
}

TEST_EACH(a_typed_task_gives_a_typed_result, 2)
{
    const size_t blocks = test_blocks_alive();
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = 1}));
    int number = 7;
    owned_future_task task = {make_owned, &number, negate, _i ? &test_type_owned : NULL};
    owned_future *future = NULL;
    REQUIRE_OK(owned_future_submit(pool, &task, &future, CREEL_FOREVER));
    int *copy;
    REQUIRE_OK(owned_future_get(future, &copy, CREEL_FOREVER));
    REQUIRE_EQ(test_owned_take(copy), 7);
    REQUIRE_EQ(number, -7);
    owned_future_release(future);

    task.drop = NULL;
    REQUIRE_OK(owned_future_submit(pool, &task, NULL, CREEL_FOREVER));
    REQUIRE_OK(creel_pool_close(pool));
    task.drop = negate;
    REQUIRE_STATUS(owned_future_submit(pool, &task, NULL, CREEL_FOREVER), CREEL_CLOSED);
    task.result = &(creel_type){.size = 1};
    REQUIRE_STATUS(owned_future_submit(pool, &task, NULL, CREEL_FOREVER), CREEL_INVALID);
    creel_pool_destroy(pool);
    REQUIRE_EQ(number, -7);
    REQUIRE_EQ(test_blocks_alive(), blocks);
}

static void await_gate(void *gate)
{
    REQUIRE_OK(creel_event_wait(gate, CREEL_FOREVER));
}

static creel_status submit_owned(void *pool)
{
    static int number = 7;
    return owned_future_submit(pool, &(owned_future_task){make_owned, &number, NULL, NULL}, NULL,
                               CREEL_FOREVER);
}

TEST(a_typed_submit_that_is_cancelled_leaks_nothing)
{
    const size_t blocks = test_blocks_alive();
    creel_event *gate;
    creel_pool *pool;
    REQUIRE_OK(creel_event_create(&gate));
    const creel_pool_options options = {.threads = 1, .capacity = 1, .on_start = await_gate, .ctx = gate};
    REQUIRE_OK(creel_pool_create(&pool, &options));
    REQUIRE_OK(submit_owned(pool));
    test_call call;
    test_park(&call, submit_owned, pool);
    test_cancel(&call);
    creel_event_set(gate);
    creel_pool_destroy(pool);
    creel_event_destroy(gate);
    REQUIRE_EQ(test_blocks_alive(), blocks);
}

CREEL_DEFINE_GROUP(owned_group, owned_future);

TEST(a_typed_group_runs_typed_tasks_and_a_refused_one_leaks_nothing)
{
    const size_t blocks = test_blocks_alive();
    creel_pool *pool;
    owned_group *group = NULL;
    owned_future *future = NULL;
    int number = 7, *made = NULL;
    const owned_future_task task = {make_owned, &number, negate, NULL};
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = 1}));
    REQUIRE_STATUS(owned_group_create(NULL, pool), CREEL_INVALID);
    REQUIRE_STATUS(owned_group_submit(NULL, &task, NULL, CREEL_FOREVER), CREEL_INVALID);
    REQUIRE_OK(owned_group_create(&group, pool));
    REQUIRE_OK(owned_group_submit(group, &task, &future, CREEL_FOREVER));
    REQUIRE_OK(owned_group_wait(group, CREEL_FOREVER));
    REQUIRE_OK(owned_future_take(future, &made, CREEL_NOWAIT));
    REQUIRE_EQ(test_owned_take(made), 7);
    owned_future_release(future);
    owned_group_cancel(group);
    REQUIRE_STATUS(owned_group_submit(group, &task, NULL, CREEL_FOREVER), CREEL_CANCELLED);
    owned_group_destroy(group);
    creel_pool_destroy(pool);
    REQUIRE_EQ(number, -7);
    REQUIRE_EQ(test_blocks_alive(), blocks);
}
