/* The public calls on a future. Those that reach into a task's pool do so through job.c. */
#include "base/cancel.h"
#include "base/clock.h"
#include "item/item.h"
#include "sync/nest.h"
#include "sync/spin.h"
#include "tasks/job.h"

#include <errno.h>

creel_status creel_future_create(creel_future **future, const creel_type *type)
{
    if (!future)
        return CREEL_INVALID;
    const creel_status status = type ? creel_check_type(type, 1) : CREEL_OK;
    if (status != CREEL_OK)
        return status;
    creel_future *made = creel_future_new(type, 0);
    if (!made)
        return CREEL_NO_MEMORY;
    *future = made;
    return CREEL_OK;
}

/* In a forked child nobody will settle a pending task's future, or unlock a mutex that was held at the fork.
 */
static CREEL_COLD bool was_settled_before_fork(creel_future *future)
{
    if (!creel_mutex_try_lock(&future->mutex))
        return false;
    const bool is_settled = future->state != CREEL_FUTURE_PENDING;
    creel_mutex_unlock(&future->mutex);
    return is_settled;
}

static CREEL_INLINE creel_status check_future_call(creel_future *future, bool valid)
{
    if (future && CREEL_UNLIKELY(future->forks != (uint16_t)creel_forks) && future->is_task)
        valid = valid && was_settled_before_fork(future);
    /* It does not step aside as creel_check_call does, because a cache cancels with a shard locked. */
    return creel_check_arguments(future, valid);
}

static creel_status settle_unless_settled(creel_future *future, bool valid, creel_outcome outcome,
                                          const void *value)
{
    const creel_status status = check_future_call(future, valid && future && !future->is_task);
    if (status != CREEL_OK)
        return status;
    creel_mutex_lock(&future->mutex);
    if (future->state != CREEL_FUTURE_PENDING) {
        creel_mutex_unlock(&future->mutex);
        return CREEL_EXISTS;
    }
    creel_future_settle_and_unlock(future, outcome, value);
    return CREEL_OK;
}

creel_status creel_future_set(creel_future *future, const void *value)
{
    const bool is_given = future && (value || future->size == 0);
    return settle_unless_settled(future, is_given, (creel_outcome){CREEL_OK, 0}, value);
}

creel_status creel_future_fail(creel_future *future, creel_status failure)
{
    return settle_unless_settled(future, failure != CREEL_OK, (creel_outcome){failure, errno}, NULL);
}

bool creel_future_cancel(creel_future *future)
{
    if (check_future_call(future, true) != CREEL_OK)
        return false;
    if (!future->is_task)
        return creel_future_fail(future, CREEL_CANCELLED) == CREEL_OK;
    creel_mutex_lock(&future->mutex);
    if (future->state == CREEL_FUTURE_PENDING)
        return creel_job_cancel_and_unlock(future);
    creel_mutex_unlock(&future->mutex);
    return false;
}

static creel_status sleep_until_settled_locked(creel_future *future, int64_t deadline)
{
    CREEL_ASSERT_HELD(&future->mutex);
    if (future->state != CREEL_FUTURE_PENDING)
        return CREEL_OK;
    return creel_waitq_wait(&future->waiters, &future->mutex, &(creel_waiter){0}, deadline, NULL);
}

/* A subtask may be using its parent's variables, so the parent's stop cancels it and the wait goes on, just
 * as if the parent were running it out of turn. */
static creel_status stop_own_subtask_locked(creel_future *future)
{
    CREEL_ASSERT_HELD(&future->mutex);
    CREEL_ASSERT(future->state == CREEL_FUTURE_PENDING);
    if (!future->is_task || !creel_self.running || creel_job_of(future)->parent != creel_job_parent())
        return CREEL_CANCELLED;
    const creel_cancel_state state = creel_cancel_defer();
    creel_job_cancel_and_unlock(future);
    creel_mutex_lock(&future->mutex);
    const creel_status status = sleep_until_settled_locked(future, CREEL_NEVER);
    creel_cancel_restore(state);
    return status;
}

static CREEL_NOINLINE creel_status await_pending_locked(creel_future *future, creel_timeout timeout)
{
    CREEL_ASSERT_HELD(&future->mutex);
    const int64_t deadline = creel_deadline(timeout);
    if (creel_has_passed(deadline))
        return CREEL_TIMEOUT;
    if (future->is_task && creel_job_help_locked(future, deadline == CREEL_NEVER) == CREEL_DEADLOCK)
        return CREEL_DEADLOCK;
    if (future->state == CREEL_FUTURE_PENDING && creel_host.spins) {
        creel_mutex_unlock(&future->mutex);
        creel_spin_until_raised(&future->has_settled, deadline);
        creel_mutex_lock(&future->mutex);
    }
    const creel_status status = sleep_until_settled_locked(future, deadline);
    return status == CREEL_CANCELLED && deadline == CREEL_NEVER ? stop_own_subtask_locked(future) : status;
}

static creel_status await_settled_locked(creel_future *future, creel_timeout timeout)
{
    CREEL_ASSERT_HELD(&future->mutex);
    return future->state == CREEL_FUTURE_PENDING ? await_pending_locked(future, timeout) : CREEL_OK;
}

creel_status creel_future_wait(creel_future *future, creel_timeout timeout)
{
    creel_status status = check_future_call(future, true);
    if (status != CREEL_OK)
        return status;
    creel_mutex_lock(&future->mutex);
    status = await_settled_locked(future, timeout);
    creel_mutex_unlock(&future->mutex);
    return status;
}

/* CREEL_OK once there is a value in `storage`. */
static creel_status await_value_locked(creel_future *future, creel_timeout timeout)
{
    CREEL_ASSERT_HELD(&future->mutex);
    const creel_status status = await_settled_locked(future, timeout);
    if (status != CREEL_OK || future->state == CREEL_FUTURE_VALUE)
        return status;
    if (future->state == CREEL_FUTURE_TAKEN)
        return CREEL_EMPTY;
    creel_outcome failure;
    memcpy(&failure, future->storage, sizeof failure);
    if (failure.status == CREEL_SYSTEM)
        errno = failure.error;
    return failure.status;
}

creel_status creel_future_get(creel_future *future, void *value, creel_timeout timeout)
{
    creel_status status = check_future_call(future, true);
    if (status != CREEL_OK)
        return status;
    const creel_type type = creel_future_type(future);
    if (value && !creel_type_is_readable(&type))
        return CREEL_INVALID;
    creel_mutex_lock(&future->mutex);
    status = await_value_locked(future, timeout);
    if (status == CREEL_OK)
        status = creel_item_read(&type, future, value, future->storage);
    creel_mutex_unlock(&future->mutex);
    return status;
}

/* Once the value is marked as taken, no other call touches it. */
creel_status creel_future_take(creel_future *future, void *value, creel_timeout timeout)
{
    creel_status status = check_future_call(future, true);
    if (status != CREEL_OK)
        return status;
    creel_mutex_lock(&future->mutex);
    status = await_value_locked(future, timeout);
    if (status == CREEL_OK)
        future->state = CREEL_FUTURE_TAKEN;
    creel_mutex_unlock(&future->mutex);
    if (status != CREEL_OK)
        return status;
    if (value)
        creel_move(value, future->storage, future->size);
    else if (future->drop)
        creel_nest(creel_future_drop_value, future);
    return CREEL_OK;
}

creel_status creel_future_on_done(creel_future *future, void (*done)(creel_future *future, void *ctx),
                                  void *ctx)
{
    const creel_status status = check_future_call(future, done);
    if (status != CREEL_OK)
        return status;
    creel_mutex_lock(&future->mutex);
    if (future->state == CREEL_FUTURE_PENDING) {
        creel_done_call *call = creel_alloc(sizeof *call);
        if (call) {
            *call = (creel_done_call){.next = future->done_calls, .done = done, .ctx = ctx};
            future->done_calls = call;
        }
        creel_mutex_unlock(&future->mutex);
        return call ? CREEL_OK : CREEL_NO_MEMORY;
    }
    creel_mutex_unlock(&future->mutex);
    creel_nest(creel_future_call_done, &(creel_done_call){.future = future, .done = done, .ctx = ctx});
    return CREEL_OK;
}
