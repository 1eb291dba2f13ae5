/* A bounded pool that is resized while its tasks are submitted, awaited and cancelled; and another, for
 * groups and loops. */
#include "proof/soak.h"

static creel_pool *pool;
static creel_event *never;
static tally accepted, dropped, dones_added, dones_called;

enum { QUICK, PARENT, SLEEPER, KINDS };

static void open_pool(void)
{
    EXPECT_OK(creel_event_create(&never));
    EXPECT_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = 2, .capacity = 4}));
}

static creel_status run_task(void *result, void *ctx);

static void drop_task(void *ctx)
{
    token_retire(ctx);
    tally_add(&dropped, 1);
}

/* A task's ctx is a token that holds its kind. It is the caller's until the submit succeeds. */
static creel_status submit(token *kind, creel_future **future, creel_timeout timeout)
{
    const creel_task task = {run_task, kind, drop_task, future ? &token_type : NULL, {NULL}};
    const creel_status status = creel_pool_submit(pool, &task, future, timeout);
    if (status == CREEL_OK)
        tally_add(&accepted, 1);
    return status;
}

static creel_status take_from_child(void *result)
{
    token *kind = token_new(QUICK);
    creel_future *child;
    creel_status status = submit(kind, &child, CREEL_FOREVER);
    if (status != CREEL_OK) {
        EXPECT(status == CREEL_CLOSED);
        token_retire(kind);
        return CREEL_CANCELLED;
    }
    status = creel_future_take(child, result, CREEL_FOREVER);
    creel_future_release(child);
    return status;
}

static creel_status run_task(void *result, void *ctx)
{
    if (token_value(ctx) == PARENT)
        return take_from_child(result);
    if (token_value(ctx) == SLEEPER && creel_event_wait(never, creel_ns(100000)) == CREEL_CANCELLED)
        return CREEL_CANCELLED;
    if (result)
        *(token **)result = token_new(KINDS);
    return CREEL_OK;
}

static void count_done(creel_future *future, void *ctx)
{
    (void)ctx;
    EXPECT_OK(creel_future_wait(future, CREEL_NOWAIT));
    tally_add(&dones_called, 1);
}

/* What a step owns, and so must give up even if its thread is cancelled. */
struct holdings {
    token *kind;
    creel_future *future;
};

static void give_up(void *ctx)
{
    const struct holdings *held = ctx;
    if (held->kind)
        token_retire(held->kind);
    creel_future_release(held->future);
}

static void use_future(worker *self, creel_future *future)
{
    if (choose(self, 2)) {
        EXPECT_OK(creel_future_on_done(future, count_done, NULL));
        tally_add(&dones_added, 1);
    }
    if (choose(self, 4) == 0)
        creel_future_cancel(future);
    if (!served(self, creel_future_wait(future, self->timeout), CREEL_TIMEOUT))
        return;
    token *result;
    const creel_status status =
        (choose(self, 2) ? creel_future_get : creel_future_take)(future, &result, CREEL_NOWAIT);
    EXPECT(status == CREEL_OK ? token_retire(result) == KINDS : status == CREEL_CANCELLED);
}

static void submit_and_use(worker *self, struct holdings *held)
{
    if (!served(self, submit(held->kind, choose(self, 3) ? &held->future : NULL, self->timeout), CREEL_FULL))
        return;
    held->kind = NULL;
    if (held->future)
        use_future(self, held->future);
}

static void step_pool(worker *self)
{
    const size_t choice = choose(self, 256);
    if (choice == 0) {
        EXPECT_OK(creel_pool_resize(pool, 1 + choose(self, 4)));
    } else if (choice < 8) {
        served(self, creel_pool_join(pool, self->timeout), CREEL_TIMEOUT);
    } else {
        struct holdings held = {.kind = token_new((int64_t)choose(self, KINDS))};
        pthread_cleanup_push(give_up, &held);
        submit_and_use(self, &held);
        pthread_cleanup_pop(1);
    }
}

static void stop_pool(void)
{
    EXPECT_OK(creel_pool_cancel(pool));
}

static void audit_pool(void)
{
    creel_pool_stats stats;
    EXPECT_OK(creel_pool_join(pool, CREEL_FOREVER));
    EXPECT_OK(creel_pool_get_stats(pool, &stats));
    EXPECT(stats.submitted == tally_read(&accepted) && stats.submitted == tally_read(&dropped));
    EXPECT(stats.submitted == stats.succeeded + stats.cancelled);
    EXPECT(tally_read(&dones_added) == tally_read(&dones_called));
    creel_pool_destroy(pool);
    creel_event_destroy(never);
}

AREA(pool_area, open_pool, step_pool, stop_pool, audit_pool)

static creel_pool *shared;

static void open_shared(void)
{
    EXPECT_OK(creel_pool_create(&shared, &(creel_pool_options){.threads = 3, .capacity = 8}));
}

/* It is on its step's stack, so a task that outlived the step would damage a later one. */
struct batch {
    creel_group *group;
    tally accepted, dropped, visits;
    size_t failing;
};

enum { LOOP_COUNT = 16 };

static creel_status visit_some(size_t begin, size_t end, void *ctx)
{
    struct batch *batch = ctx;
    tally_add(&batch->visits, end - begin);
    return begin <= batch->failing && batch->failing < end ? CREEL_FAILED : CREEL_OK;
}

static creel_status run_loop(void *result, void *batch)
{
    (void)result;
    return creel_pool_for(shared, LOOP_COUNT, 0, visit_some, batch);
}

static void drop_member(void *batch)
{
    tally_add(&((struct batch *)batch)->dropped, 1);
}

static void end_batch(void *ctx)
{
    struct batch *batch = ctx;
    creel_group_destroy(batch->group);
    EXPECT(tally_read(&batch->accepted) == tally_read(&batch->dropped));
}

static void run_batch(worker *self, struct batch *batch)
{
    const creel_task task = {.run = run_loop, .ctx = batch, .drop = drop_member};
    for (size_t i = choose(self, 4); i > 0; i--)
        tally_add(&batch->accepted, creel_group_submit(batch->group, &task, NULL, self->timeout) == CREEL_OK);
    if (choose(self, 8) == 0)
        creel_group_cancel(batch->group);
    const creel_status status = creel_group_wait(batch->group, self->timeout);
    EXPECT(status == CREEL_TIMEOUT || tally_read(&batch->accepted) == tally_read(&batch->dropped));
    EXPECT(status != CREEL_OK || tally_read(&batch->visits) == LOOP_COUNT * tally_read(&batch->accepted));
    EXPECT(status != CREEL_FAILED || batch->failing < LOOP_COUNT);
}

static void step_groups(worker *self)
{
    struct batch batch = {.failing = choose(self, (size_t)4 * LOOP_COUNT)};
    if (choose(self, 64) == 0)
        EXPECT_OK(creel_pool_set_capacity(shared, choose(self, 12)));
    EXPECT_OK(creel_group_create(&batch.group, shared));
    pthread_cleanup_push(end_batch, &batch);
    run_batch(self, &batch);
    pthread_cleanup_pop(1);
}

static void audit_shared(void)
{
    creel_pool_destroy(shared);
}

AREA(group_area, open_shared, step_groups, NULL, audit_shared)
