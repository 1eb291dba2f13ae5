/* Making, cancelling and awaiting a group. Its tasks are submitted in pool.c, and ended in job.c. */
#include "base/cancel.h"
#include "sync/identity.h"
#include "sync/spin.h"
#include "tasks/job.h"

#include <errno.h>

creel_status creel_group_create(creel_group **group, creel_pool *pool)
{
    if (!group || !creel_pool_is_usable(pool))
        return CREEL_INVALID;
    creel_group *made = creel_alloc_zeroed(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    made->pool = pool;
    creel_link_init(&made->waiting);
    creel_link_init(&made->frames);
    creel_waitq_init(&made->waiters);
    creel_waitq_init(&made->helpers);
    *group = made;
    return CREEL_OK;
}

void creel_group_cancel(creel_group *group)
{
    if (!group || !creel_pool_is_usable(group->pool))
        return;
    creel_mutex_lock(&group->pool->mutex);
    creel_group_fail_and_unlock(group, (creel_outcome){CREEL_CANCELLED, 0});
}

struct group_waiter {
    creel_waiter waiter;
    creel_group *group;
};

/* CREEL_OK once the group is idle. Otherwise CREEL_DEADLOCK if one of its tasks is on this thread's stack,
 * CREEL_TIMEOUT, or CREEL_CANCELLED for the stop event. */
static creel_status await_idle_locked(creel_group *group, int64_t deadline, creel_cancelled_fn cancelled)
{
    creel_mutex *mutex = &group->pool->mutex;
    CREEL_ASSERT_HELD(mutex);
    CREEL_FOR_EACH_LINK (link, &group->frames)
        if (CREEL_CONTAINER_OF(link, creel_frame, group_link)->thread == creel_thread_name())
            return CREEL_DEADLOCK;
    const bool may_run = deadline == CREEL_NEVER && creel_pool_is_worker(group->pool);
    struct group_waiter own = {.group = group};
    for (bool may_spin = creel_host.spins; !creel_group_is_idle(group);) {
        if (creel_has_passed(deadline))
            return CREEL_TIMEOUT;
        if (creel_stop_is_due(&own.waiter.stop_generation))
            return CREEL_CANCELLED;
        if (creel_group_help_locked(group, may_run))
            continue;
        if (may_spin) {
            creel_hint_write(&group->was_idle, false);
            creel_mutex_unlock(mutex);
            creel_spin_until_raised(&group->was_idle, deadline);
            creel_mutex_lock(mutex);
            may_spin = false;
        } else {
            creel_waitq_wait(may_run ? &group->helpers : &group->waiters, mutex, &own.waiter, deadline,
                             cancelled);
        }
    }
    return CREEL_OK;
}

/* Neither the stop event nor pthread_cancel ends this wait, as the tasks may use the caller's variables. */
static creel_status cancel_and_await_locked(creel_group *group, int64_t deadline)
{
    const creel_cancel_state state = creel_cancel_defer();
    creel_group_fail_and_unlock(group, (creel_outcome){CREEL_CANCELLED, 0});
    creel_mutex_lock(&group->pool->mutex);
    const creel_status status = await_idle_locked(group, deadline, NULL);
    creel_cancel_restore(state);
    return status;
}

static void group_waiter_cancelled(creel_waiter *waiter)
{
    creel_group *group = CREEL_CONTAINER_OF(waiter, struct group_waiter, waiter)->group;
    cancel_and_await_locked(group, CREEL_NEVER);
    creel_mutex_unlock(&group->pool->mutex);
}

creel_status creel_group_wait(creel_group *group, creel_timeout timeout)
{
    if (!group || !creel_pool_is_usable(group->pool))
        return CREEL_INVALID;
    const int64_t deadline = creel_deadline(timeout);
    creel_mutex_lock(&group->pool->mutex);
    creel_status status = await_idle_locked(group, deadline, group_waiter_cancelled);
    if (status == CREEL_CANCELLED)
        status = cancel_and_await_locked(group, deadline);
    const creel_outcome outcome = status == CREEL_OK ? group->outcome : (creel_outcome){status, 0};
    creel_mutex_unlock(&group->pool->mutex);
    if (outcome.status == CREEL_SYSTEM)
        errno = outcome.error;
    return outcome.status;
}

/* In a forked child the tasks are the parent's, and are left alone. */
void creel_group_destroy(creel_group *group)
{
    if (group && creel_pool_is_usable(group->pool)) {
        creel_mutex_lock(&group->pool->mutex);
        creel_status status = await_idle_locked(group, CREEL_PAST, NULL);
        if (status == CREEL_TIMEOUT)
            status = cancel_and_await_locked(group, CREEL_NEVER);
        creel_mutex_unlock(&group->pool->mutex);
        if (status == CREEL_DEADLOCK)
            return;
        creel_waitq_destroy(&group->waiters);
        creel_waitq_destroy(&group->helpers);
    }
    creel_free(group);
}
