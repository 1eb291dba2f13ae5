/* A pool in a forked child, and the signal masks of workers and of their children. */
#include "tasks/fixture.h"
#include "tasks/job.h"

#if CREEL_HAS_UNIX

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child that simply ended would be charged by a leak detector with all that the parent's threads hold. */
static void end_child(void)
{
    execlp("true", "true", (char *)NULL);
    _exit(EXIT_FAILURE);
}

static void await_child(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    REQUIRE_EQ(status, 0);
}

static void never_done(creel_future *future, void *ctx)
{
    (void)future, (void)ctx;
    REQUIRE(false);
}

static void require_refused(creel_pool *pool, creel_future *pending)
{
    creel_pool_stats stats;
    REQUIRE_STATUS(creel_pool_submit(pool, &(creel_task){.run = do_nothing}, NULL, CREEL_NOWAIT),
                   CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_join(pool, CREEL_FOREVER), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_resize(pool, 2), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_get_stats(pool, &stats), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_set_capacity(pool, 2), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_close(pool), CREEL_INVALID);
    REQUIRE_STATUS(creel_pool_cancel(pool), CREEL_INVALID);
    creel_pool_destroy(pool);
    REQUIRE_STATUS(creel_future_wait(pending, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_get(pending, NULL, CREEL_FOREVER), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_take(pending, NULL, CREEL_FOREVER), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_on_done(pending, never_done, NULL), CREEL_INVALID);
    REQUIRE(!creel_future_cancel(pending));
    creel_future_release(pending);
}

/* In the second run, the pool's mutex is held at the fork. A detector would report that it is freed so. */
TEST_EACH(an_inherited_pool_is_refused_and_can_be_destroyed, 2)
{
    if (_i && !test_scale(true, false))
        return;
    creel_pool *pool = new_pool(1, 0);
    creel_future *settled = start_task(pool, do_nothing, NULL);
    probe blocker;
    probe counts = {0};
    block_worker(pool, &blocker);
    creel_future *pending = start_probe(pool, &counts);
    const size_t blocks = test_blocks_alive();
    if (_i)
        creel_mutex_lock(&pool->mutex);
    const pid_t child = fork();
    if (child == 0) {
        require_refused(pool, pending);
        require_calls(&counts, 0, 0, 0);
        REQUIRE_EQ(blocks - test_blocks_alive(), _i ? 1 : 3); /* the pool, and then its worker and ring */
        REQUIRE_OK(end_task(settled));
        end_child();
    }
    if (_i)
        creel_mutex_unlock(&pool->mutex);
    await_child(child);
    open_gate(&blocker);
    REQUIRE_OK(end_task(settled));
    REQUIRE_OK(end_task(pending));
    creel_pool_destroy(pool);
    free_blocker(&blocker);
}

static creel_status exit_with_failure(void *result, void *parent)
{
    (void)result;
    if (getpid() != *(const pid_t *)parent)
        _exit(EXIT_FAILURE);
    return CREEL_OK;
}

static creel_status fork_and_return(void *result, void *pool)
{
    (void)result;
    pid_t parent = getpid();
    creel_future *subtask = start_task(pool, exit_with_failure, &parent);
    const pid_t child = fork();
    if (child == 0) {
        REQUIRE(creel_stop_on(NULL) == NULL);
        require_refused(pool, subtask);
        REQUIRE_EQ(atexit(end_child), 0);
        return CREEL_OK;
    }
    await_child(child);
    return end_task(subtask);
}

TEST(the_child_of_a_task_is_no_worker_and_ends_if_it_returns)
{
    creel_pool *pool = new_pool(1, 0);
    REQUIRE_OK(end_task(start_task(pool, fork_and_return, pool)));
    creel_pool_destroy(pool);
}

static creel_status fork_in_first_run(size_t begin, size_t end, void *ctx)
{
    (void)end;
    creel_group *group = ctx;
    static pid_t parent;
    if (begin > 0)
        return exit_with_failure(NULL, &parent);
    parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
        REQUIRE_STATUS(creel_group_submit(group, &(creel_task){.run = do_nothing}, NULL, CREEL_NOWAIT),
                       CREEL_INVALID);
        REQUIRE_STATUS(creel_group_wait(group, CREEL_FOREVER), CREEL_INVALID);
        creel_group_cancel(group);
        creel_group_destroy(group);
        REQUIRE_EQ(atexit(end_child), 0);
    } else {
        await_child(child);
    }
    return CREEL_OK;
}

static creel_status loop_beside_a_group(void *result, void *pool)
{
    (void)result;
    creel_group *group = new_group(pool);
    pid_t parent = getpid();
    REQUIRE_OK(creel_group_submit(group, &(creel_task){.run = exit_with_failure, .ctx = &parent}, NULL,
                                  CREEL_NOWAIT));
    REQUIRE_OK(creel_pool_for(pool, 2, 1, fork_in_first_run, group));
    const creel_status status = creel_group_wait(group, CREEL_FOREVER);
    creel_group_destroy(group);
    return status;
}

TEST(a_child_is_refused_an_inherited_group_and_does_not_go_on_with_a_loop)
{
    creel_pool *pool = new_pool(1, 0);
    REQUIRE_OK(end_task(start_task(pool, loop_beside_a_group, pool)));
    creel_pool_destroy(pool);
}

static bool blocks_signal(int number)
{
    sigset_t mask;
    REQUIRE_EQ(pthread_sigmask(SIG_BLOCK, NULL, &mask), 0);
    return sigismember(&mask, number) == 1;
}

/* The program blocks SIGUSR1 and SIGVTALRM. */
static creel_status inspect_masks(void *result, void *ctx)
{
    (void)result, (void)ctx;
    REQUIRE(blocks_signal(SIGTERM) && blocks_signal(SIGVTALRM) && !blocks_signal(SIGPROF));
    const pid_t child = fork();
    if (child == 0) {
        REQUIRE(!blocks_signal(SIGTERM) && !blocks_signal(SIGPIPE) && blocks_signal(SIGUSR1));
        end_child();
    }
    await_child(child);
    return CREEL_OK;
}

static creel_status inspect_masks_in_own_pool(void *result, void *ctx)
{
    (void)result, (void)ctx;
    creel_pool *pool = new_pool(1, 0);
    const creel_status status = end_task(start_task(pool, inspect_masks, NULL));
    creel_pool_destroy(pool);
    return status;
}

TEST_EACH(profilers_reach_a_task_and_its_child_has_the_creators_mask, 2)
{
    sigset_t mask, before;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigaddset(&mask, SIGVTALRM);
    REQUIRE_EQ(pthread_sigmask(SIG_SETMASK, &mask, &before), 0);
    creel_pool *pool = new_pool(1, 0);
    REQUIRE_EQ(pthread_sigmask(SIG_SETMASK, &before, NULL), 0);
    REQUIRE_OK(end_task(start_task(pool, _i ? inspect_masks_in_own_pool : inspect_masks, NULL)));
    creel_pool_destroy(pool);
}

#endif
