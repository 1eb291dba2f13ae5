/* Groups, and a pool's capacity. */
#include "tasks/fixture.h"

#include <errno.h>

static creel_future *start_member(creel_group *group, probe *counts)
{
    const creel_task task = probe_task(counts);
    creel_future *future;
    REQUIRE_OK(creel_group_submit(group, &task, &future, CREEL_FOREVER));
    return future;
}

static void add_member(creel_group *group, probe *counts)
{
    const creel_task task = probe_task(counts);
    REQUIRE_OK(creel_group_submit(group, &task, NULL, CREEL_FOREVER));
}

/* Returns once the member is held at its gate. */
static void add_blocker(creel_group *group, probe *blocker)
{
    *blocker = (probe){.started = new_event(), .gate = new_event()};
    add_member(group, blocker);
    REQUIRE_OK(creel_event_wait(blocker->started, CREEL_FOREVER));
}

static creel_status await_group(void *group)
{
    return creel_group_wait(group, CREEL_FOREVER);
}

static creel_status submit_nothing(void *group)
{
    return creel_group_submit(group, &(creel_task){.run = do_nothing}, NULL, CREEL_FOREVER);
}

TEST(a_group_waits_for_its_own_tasks_only_and_can_be_used_again)
{
    creel_pool *pool = new_pool(2, 0);
    creel_group *group = new_group(pool);
    probe stranger;
    block_worker(pool, &stranger);
    REQUIRE_OK(creel_group_wait(group, CREEL_NOWAIT));
    for (int round = 0; round < 2; round++) {
        probe blocker, counts = {0};
        add_blocker(group, &blocker);
        creel_future *future = start_member(group, &counts);
        REQUIRE_STATUS(creel_group_wait(group, CREEL_NOWAIT), CREEL_TIMEOUT);
        REQUIRE_STATUS(creel_group_wait(group, creel_ms(1)), CREEL_TIMEOUT);
        open_gate(&blocker);
        REQUIRE_OK(await_group(group));
        REQUIRE_OK(creel_future_get(future, NULL, CREEL_NOWAIT));
        require_calls(&counts, 1, 1, 0);
        creel_future_release(future);
        free_blocker(&blocker);
    }
    creel_group_destroy(group);
    open_gate(&stranger);
    creel_pool_destroy(pool);
    free_blocker(&stranger);
}

static creel_status fail_at_gate(void *result, void *gate)
{
    (void)result;
    REQUIRE_OK(creel_event_wait(gate, CREEL_FOREVER));
    errno = EDOM;
    return CREEL_SYSTEM;
}

enum { BY_FAILURE, BY_CANCEL, BY_FUTURE, BY_POOL, BY_STOP, BY_PTHREAD_CANCEL, BY_DESTROY, ENDINGS };

static creel_status await_group_stoppably(void *group)
{
    creel_event *stop = new_event();
    creel_event_set(stop);
    creel_stop_on(stop);
    const creel_status status = await_group(group);
    REQUIRE(creel_stop_on(NULL) == stop);
    creel_event_destroy(stop);
    return status;
}

/* One member runs and two wait. Another worker is held too, by a task that is no member unless it fails. */
TEST_EACH(each_way_of_cancelling_a_group_ends_all_its_tasks, ENDINGS)
{
    creel_pool *pool = new_pool(2, 0);
    creel_group *group = new_group(pool);
    creel_event *gate = new_event();
    probe blocker, first = {0}, second = {0}, stranger = {0};
    add_blocker(group, &blocker);
    if (_i == BY_FAILURE)
        REQUIRE_OK(
            creel_group_submit(group, &(creel_task){.run = fail_at_gate, .ctx = gate}, NULL, CREEL_NOWAIT));
    else
        block_worker(pool, &stranger);
    creel_future *future = start_member(group, &first);
    add_member(group, &second);
    test_call waiter;
    if (_i == BY_FAILURE) {
        creel_event_set(gate);
        REQUIRE_STATUS(await_group(group), CREEL_SYSTEM);
        REQUIRE_EQ(errno, EDOM);
    } else if (_i == BY_STOP) {
        REQUIRE_STATUS(await_group_stoppably(group), CREEL_CANCELLED);
    } else if (_i == BY_PTHREAD_CANCEL) {
        test_park(&waiter, await_group, group);
        test_cancel(&waiter);
    } else if (_i != BY_DESTROY) {
        if (_i == BY_CANCEL)
            creel_group_cancel(group);
        else
            REQUIRE(_i == BY_POOL ? creel_pool_cancel(pool) == CREEL_OK : creel_future_cancel(future));
        require_calls(&second, 0, 1, 0);
        REQUIRE_STATUS(await_group(group), CREEL_CANCELLED);
    }
    if (_i != BY_DESTROY) {
        require_calls(&blocker, 1, 1, 0);
        REQUIRE_STATUS(submit_nothing(group), CREEL_CANCELLED);
        REQUIRE_STATUS(creel_group_wait(group, CREEL_NOWAIT),
                       _i == BY_FAILURE ? CREEL_SYSTEM : CREEL_CANCELLED);
    }
    creel_group_destroy(group);
    free_blocker(&blocker);
    require_calls(&first, 0, 1, 0);
    require_calls(&second, 0, 1, 0);
    REQUIRE_STATUS(end_task(future), CREEL_CANCELLED);
    if (_i != BY_POOL) /* which has stopped it, but a wait on an open gate would succeed all the same */
        open_gate(&stranger);
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    REQUIRE_EQ(stats_of(pool).succeeded, _i != BY_FAILURE && _i != BY_POOL);
    creel_pool_destroy(pool);
    if (_i != BY_FAILURE)
        free_blocker(&stranger);
    creel_event_destroy(gate);
}

static creel_status ignore_stop(void *result, void *ctx)
{
    (void)result;
    const probe *blocker = ctx;
    creel_stop_on(NULL);
    creel_event_set(blocker->started);
    return creel_event_wait(blocker->gate, CREEL_FOREVER);
}

TEST(a_stopped_wait_goes_on_until_its_timeout)
{
    creel_pool *pool = new_pool(1, 0);
    creel_group *group = new_group(pool);
    probe blocker = {.started = new_event(), .gate = new_event()};
    REQUIRE_OK(
        creel_group_submit(group, &(creel_task){.run = ignore_stop, .ctx = &blocker}, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_event_wait(blocker.started, CREEL_FOREVER));
    creel_stop_on(blocker.started);
    REQUIRE_STATUS(creel_group_wait(group, creel_ms(5)), CREEL_TIMEOUT);
    creel_stop_on(NULL);
    test_call waiter;
    test_park(&waiter, await_group_stoppably, group);
    open_gate(&blocker);
    REQUIRE_STATUS(test_finish(&waiter), CREEL_CANCELLED);
    creel_group_destroy(group);
    creel_pool_destroy(pool);
    creel_event_destroy(blocker.started);
    creel_event_destroy(blocker.gate);
}

TEST(a_cancel_ends_a_wait_to_submit_to_that_group_only)
{
    creel_pool *pool = new_pool(1, 1);
    creel_group *group = new_group(pool), *other = new_group(pool);
    probe blocker;
    block_worker(pool, &blocker);
    test_call patient, refused;
    test_park(&patient, submit_nothing, other);
    test_park(&refused, submit_nothing, group);
    creel_group_cancel(group);
    REQUIRE_STATUS(test_finish(&refused), CREEL_CANCELLED);
    open_gate(&blocker);
    REQUIRE_OK(test_finish(&patient));
    REQUIRE_OK(await_group(other));
    creel_group_destroy(group);
    creel_group_destroy(other);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

static creel_status misuse_own_group(void *result, void *group)
{
    (void)result;
    REQUIRE_STATUS(await_group(group), CREEL_DEADLOCK);
    creel_group_destroy(group);
    return submit_nothing(group);
}

static void await_own_group(void *group)
{
    REQUIRE_STATUS(await_group(group), CREEL_DEADLOCK);
}

static creel_status run_own_group(void *result, void *pool)
{
    (void)result;
    creel_group *group = new_group(pool);
    const creel_task task = {.run = misuse_own_group, .ctx = group, .drop = await_own_group};
    REQUIRE_OK(creel_group_submit(group, &task, NULL, CREEL_NOWAIT));
    REQUIRE_STATUS(creel_group_wait(group, creel_ms(1)), CREEL_TIMEOUT);
    const creel_status status = await_group(group);
    creel_group_destroy(group);
    return status;
}

TEST(a_worker_runs_the_group_it_waits_for_and_a_member_cannot_wait_for_its_own)
{
    creel_pool *pool = new_pool(1, 1);
    REQUIRE_OK(end_task(start_task(pool, run_own_group, pool)));
    REQUIRE_EQ(stats_of(pool).succeeded, 3);
    creel_pool_destroy(pool);
}

static void destroy_group(void *group)
{
    creel_group_destroy(group);
}

TEST(a_drop_in_a_cancelled_pool_can_destroy_a_group_whose_tasks_are_behind_it)
{
    creel_pool *pool = new_pool(1, 0);
    creel_group *group = new_group(pool);
    probe blocker, counts = {0};
    block_worker(pool, &blocker);
    const creel_task task = {.run = do_nothing, .ctx = group, .drop = destroy_group};
    REQUIRE_OK(creel_pool_submit(pool, &task, NULL, CREEL_NOWAIT));
    add_member(group, &counts);
    REQUIRE_OK(creel_pool_cancel(pool));
    require_calls(&counts, 0, 1, 0);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

TEST(a_refused_submit_to_a_group_changes_nothing)
{
    creel_pool *pool = new_pool(1, 1);
    creel_group *group = NULL;
    REQUIRE_STATUS(creel_group_create(&group, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_group_create(NULL, pool), CREEL_INVALID);
    REQUIRE_STATUS(submit_nothing(group), CREEL_INVALID);
    REQUIRE_STATUS(await_group(group), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_set_capacity(NULL, 1), CREEL_INVALID);
    creel_group_cancel(group);
    creel_group_destroy(group);

    group = new_group(pool);
    probe blocker, counts = {0};
    const creel_task task = probe_task(&counts);
    creel_future *future = NULL;
    block_worker(pool, &blocker);
    REQUIRE_STATUS(creel_group_submit(group, NULL, &future, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_group_submit_boxed(group, NULL, &future, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_group_submit(group, &(creel_task){0}, &future, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_group_submit(group, &task, &future, creel_ms(1)), CREEL_FULL);
    REQUIRE_OK(creel_pool_close(pool));
    REQUIRE_STATUS(creel_group_submit(group, &task, &future, CREEL_FOREVER), CREEL_CLOSED);
    REQUIRE(future == NULL);
    require_calls(&counts, 0, 0, 0);
    REQUIRE_OK(creel_group_wait(group, CREEL_NOWAIT));
    creel_group_destroy(group);
    open_gate(&blocker);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

TEST_EACH(a_new_capacity_admits_waiting_submitters_and_discards_nothing, 2)
{
    creel_pool *pool = new_pool(1, 1);
    creel_group *group = new_group(pool);
    probe blocker;
    block_worker(pool, &blocker);
    test_call submitters[2];
    for (size_t i = 0; i < 2; i++)
        test_park(&submitters[i], submit_nothing, group);
    REQUIRE_OK(creel_pool_set_capacity(pool, _i ? 3 : 0));
    for (size_t i = 0; i < 2; i++)
        REQUIRE_OK(test_finish(&submitters[i]));
    REQUIRE_OK(creel_pool_set_capacity(pool, 2));
    REQUIRE_STATUS(creel_pool_submit(pool, &(creel_task){.run = do_nothing}, NULL, CREEL_NOWAIT), CREEL_FULL);
    open_gate(&blocker);
    REQUIRE_OK(await_group(group));
    REQUIRE_EQ(stats_of(pool).succeeded, 3);
    creel_group_destroy(group);
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}
