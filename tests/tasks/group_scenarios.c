/* Groups and loops, under every mix of failure, cancels, stop events and pthread_cancel. */
#include "base/thread.h"
#include "proof/explorer/fixtures.h"
#include "tasks/invariants.h"

enum { MOST_MEMBERS = 4, MOST_RUNS = 4 };

typedef struct member {
    creel_future *future;
    struct member *child; /* what it submits, if anything */
    bool fails, blocks, is_accepted;
    unsigned runs, drops;
} member;

static creel_pool *pool;
static creel_group *group;
static creel_event *never, *stop;
static member members[MOST_MEMBERS];
static bool is_over; /* the wait has ended, or its thread has */

static void submit_member(member *task);

static creel_status run_member(void *result, void *ctx)
{
    member *task = ctx;
    REQUIRE(!is_over && task->runs++ == 0);
    yield();
    require_sound_pool(pool);
    require_sound_group(group);
    if (task->child)
        submit_member(task->child);
    if (task->blocks)
        return creel_event_wait(never, CREEL_FOREVER);
    if (!task->fails)
        *(item *)result = item_new(1);
    return task->fails ? CREEL_FAILED : CREEL_OK;
}

static void drop_member(void *ctx)
{
    yield();
    REQUIRE(!is_over);
    ((member *)ctx)->drops++;
}

static void submit_member(member *task)
{
    const creel_task given = {run_member, task, drop_member, item_type(), {NULL}};
    const creel_status status =
        creel_group_submit(group, &given, one_in(2) ? &task->future : NULL, CREEL_NOWAIT);
    REQUIRE(status == CREEL_OK || status == CREEL_CANCELLED || status == CREEL_CLOSED);
    task->is_accepted = status == CREEL_OK;
}

static void begin(size_t threads)
{
    memset(members, 0, sizeof members);
    is_over = false;
    REQUIRE_OK(creel_event_create(&never));
    REQUIRE_OK(creel_event_create(&stop));
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = threads}));
    REQUIRE_OK(creel_group_create(&group, pool));
}

static void end(void)
{
    creel_group_destroy(group);
    creel_pool_destroy(pool);
    for (size_t i = 0; i < MOST_MEMBERS; i++)
        creel_future_release(members[i].future);
    creel_event_destroy(never);
    creel_event_destroy(stop);
}

static void require_members_ended(void *ctx)
{
    (void)ctx;
    is_over = true;
    for (const member *task = members; task < members + MOST_MEMBERS; task++) {
        REQUIRE_EQ(task->drops, task->is_accepted);
        if (task->future)
            REQUIRE_OK(creel_future_wait(task->future, CREEL_NOWAIT));
    }
}

static void require_fitting(creel_status status)
{
    bool has_failed = false, has_succeeded = true;
    for (const member *task = members; task < members + MOST_MEMBERS; task++) {
        has_failed |= task->runs > 0 && task->fails && !task->blocks;
        has_succeeded &= !task->is_accepted || (task->runs > 0 && !task->fails && !task->blocks);
    }
    REQUIRE(status == CREEL_OK       ? has_succeeded
            : status == CREEL_FAILED ? has_failed
                                     : status == CREEL_CANCELLED);
}

static void await_members(void *ctx)
{
    creel_stop_on(ctx);
    volatile creel_status status;
    pthread_cleanup_push(require_members_ended, NULL);
    status = creel_group_wait(group, CREEL_FOREVER);
    pthread_cleanup_pop(1);
    require_fitting(status);
}

static creel_status await_members_in_task(void *result, void *ctx)
{
    (void)result;
    submit_member(&members[0]);
    await_members(ctx ? ctx : creel_stop_on(NULL));
    return CREEL_OK;
}

static void choose_members(bool may_block)
{
    members[0].child = &members[1];
    members[1].child = one_in(2) ? &members[2] : NULL;
    for (size_t i = 0; i < MOST_MEMBERS; i++) {
        members[i].fails = one_in(5);
        members[i].blocks = may_block && one_in(3);
    }
}

/* Each way cancels the group, unless its wait is over. */
static void interrupt(actor *waiter)
{
    dawdle();
    const unsigned how = choose(waiter ? 4 : 3);
    if (how == 0)
        creel_group_cancel(group);
    else if (how == 1)
        REQUIRE_OK(creel_pool_cancel(pool));
    else if (how == 2)
        creel_event_set(stop);
    else
        cancel(waiter);
}

SCENARIO(group_wait_outlasts_its_tasks)
{
    const unsigned interruptions = choose(3);
    begin(1 + choose(2));
    choose_members(interruptions > 0);
    submit_member(&members[0]);
    submit_member(&members[3]);
    actor *waiter = spawn(await_members, stop);
    if (one_in(3))
        creel_future_cancel(members[3].future);
    for (unsigned i = 0; i < interruptions; i++)
        interrupt(waiter);
    join(waiter);
    end();
}

/* The waiter is a task, so it runs members itself. It has its own stop event, or the scenario's. */
SCENARIO(group_wait_in_a_worker_outlasts_its_tasks)
{
    const bool is_interrupted = one_in(2), has_own_stop = one_in(2);
    begin(1 + choose(2));
    choose_members(is_interrupted);
    creel_future *parent;
    const creel_task task = {.run = await_members_in_task, .ctx = has_own_stop ? NULL : stop};
    REQUIRE_OK(creel_pool_submit(pool, &task, &parent, CREEL_NOWAIT));
    if (is_interrupted && has_own_stop) {
        dawdle();
        creel_future_cancel(parent);
    } else if (is_interrupted) {
        interrupt(NULL);
    }
    REQUIRE_OK(creel_future_wait(parent, CREEL_FOREVER));
    creel_future_release(parent);
    end();
}

static void cancel_future(void *future)
{
    creel_future_cancel(future);
}

/* The cancel of a future is no call on the group, so it may still be under way. */
SCENARIO(group_destroyed_while_a_member_is_cancelled)
{
    begin(1);
    members[0].blocks = true;
    submit_member(&members[0]);
    const creel_task task = {run_member, &members[1], drop_member, item_type(), {NULL}};
    members[1].is_accepted = creel_group_submit(group, &task, &members[1].future, CREEL_NOWAIT) == CREEL_OK;
    submit_member(&members[2]);
    actor *canceller = spawn(cancel_future, members[1].future);
    dawdle();
    creel_group_destroy(group);
    group = NULL;
    require_members_ended(NULL);
    REQUIRE_EQ(members[1].runs + members[2].runs, 0);
    join(canceller);
    end();
}

static creel_status set_stop(void *result, void *ctx)
{
    (void)result, (void)ctx;
    creel_event_set(stop);
    return CREEL_OK;
}

static creel_status submit_and_await_helper(void *result, void *ctx)
{
    (void)result, (void)ctx;
    dawdle();
    REQUIRE_OK(creel_group_submit(group, &(creel_task){.run = set_stop}, NULL, CREEL_NOWAIT));
    return creel_event_wait(stop, CREEL_FOREVER);
}

static creel_status await_group(void *result, void *ctx)
{
    (void)result, (void)ctx;
    return creel_group_wait(group, CREEL_FOREVER);
}

/* Only the worker that waits for the group is left to run its second member. */
SCENARIO(group_wakes_a_waiting_worker_for_a_new_task)
{
    begin(2);
    REQUIRE_OK(creel_group_submit(group, &(creel_task){.run = submit_and_await_helper}, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = await_group}, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    end();
}

typedef struct {
    unsigned visits[MOST_RUNS];
    bool is_outer, has_returned;
    size_t count, failing, blocking; /* indexes; `count` or more for none */
} tour;

static creel_status run_tour(tour *own);

static creel_status visit(size_t begin, size_t end, void *ctx)
{
    tour *own = ctx;
    REQUIRE(end == begin + 1 && own->visits[begin]++ == 0);
    yield();
    creel_status status = begin == own->failing ? CREEL_FAILED : CREEL_OK;
    if (own->is_outer && begin == 0 && status == CREEL_OK)
        status = run_tour(&(tour){.count = 2, .failing = 2, .blocking = own->blocking});
    else if (begin == own->blocking)
        status = creel_event_wait(never, CREEL_FOREVER);
    REQUIRE(!own->has_returned);
    return status;
}

static creel_status run_tour(tour *own)
{
    const uintptr_t chain_start = creel_self.stack.chain_start;
    if (one_in(8)) /* as if the stack were deep, so the caller's runs go to a temporary thread */
        creel_self.stack.chain_start = (uintptr_t)__builtin_frame_address(0) + (64 << 20);
    const creel_status status = creel_pool_for(pool, own->count, 1, visit, own);
    creel_self.stack.chain_start = chain_start;
    own->has_returned = true;
    for (size_t i = 0; status == CREEL_OK && i < own->count; i++)
        REQUIRE(own->visits[i] == 1 && i != own->failing);
    return status;
}

static creel_status loop_status;

static creel_status run_tour_in_task(void *result, void *ctx)
{
    (void)result;
    creel_stop_on(stop);
    return loop_status = run_tour(ctx);
}

static void run_tour_in_thread(void *ctx)
{
    run_tour_in_task(NULL, ctx);
}

SCENARIO(loop_outlasts_its_runs)
{
    const bool is_interrupted = one_in(2);
    begin(1 + choose(3));
    tour outer = {.is_outer = one_in(2),
                  .count = 1 + choose(MOST_RUNS),
                  .failing = choose(3 * MOST_RUNS),
                  .blocking = is_interrupted ? choose(MOST_RUNS) : MOST_RUNS};
    actor *caller = one_in(2) ? spawn(run_tour_in_thread, &outer) : NULL;
    if (!caller)
        REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = run_tour_in_task, .ctx = &outer}, NULL,
                                     CREEL_NOWAIT));
    dawdle();
    if (is_interrupted && one_in(2))
        creel_event_set(stop);
    else if (is_interrupted)
        REQUIRE_OK(creel_pool_cancel(pool));
    if (caller)
        join(caller);
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    if (!is_interrupted)
        REQUIRE_STATUS(loop_status, outer.failing < outer.count ? CREEL_FAILED : CREEL_OK);
    require_sound_pool(pool);
    end();
}

static creel_status block(void *result, void *ctx)
{
    (void)result, (void)ctx;
    return creel_event_wait(stop, CREEL_FOREVER);
}

/* Workers are taken at any moment by tasks that last until the loop has returned. */
SCENARIO(loop_waits_for_no_busy_worker)
{
    begin(4);
    tour outer = {.count = MOST_RUNS, .failing = MOST_RUNS, .blocking = MOST_RUNS};
    const unsigned early = 2 + choose(3);
    for (unsigned i = 0; i < early; i++)
        REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = block}, NULL, CREEL_NOWAIT));
    actor *caller = spawn(run_tour_in_thread, &outer);
    dawdle();
    for (unsigned i = early; i < 4; i++)
        REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = block}, NULL, CREEL_NOWAIT));
    join(caller);
    REQUIRE_OK(loop_status);
    creel_event_set(stop);
    end();
}
