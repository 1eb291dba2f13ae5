#include "base/clock.h"
#include "coord/lock_internal.h"
#include "item/item.h"

struct creel_cond {
    creel_lock *lock; /* its mutex guards all below */
    creel_waitq waiters;
    uint64_t arrivals;
};

struct cond_waiter {
    creel_waiter waiter;
    creel_cond *cond;
    size_t depth;
    uint64_t arrival;
    uint64_t notified_at; /* how many had arrived by then */
};

creel_status creel_cond_create(creel_cond **cond, creel_lock *lock)
{
    if (!cond || !lock)
        return CREEL_INVALID;
    creel_cond *made = creel_alloc_zeroed(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    made->lock = lock;
    creel_waitq_init(&made->waiters);
    *cond = made;
    return CREEL_OK;
}

void creel_cond_destroy(creel_cond *cond)
{
    if (!cond)
        return;
    creel_waitq_destroy(&cond->waiters);
    creel_free(cond);
}

/* Holds the lock's mutex if it returns CREEL_OK. */
static creel_status enter_as_owner(creel_cond *cond)
{
    const creel_status status = creel_check_call(cond ? cond->lock : NULL, true);
    if (status != CREEL_OK)
        return status;
    if (!creel_lock_is_mine(cond->lock))
        return CREEL_NOT_OWNER;
    creel_mutex_lock(&cond->lock->mutex);
    return CREEL_OK;
}

/* Only a thread that was waiting at the time of the notify may have it, or its wake-up would be spurious. */
static bool notify_one_locked(creel_cond *cond, uint64_t notified_at, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&cond->lock->mutex);
    creel_waiter *first = creel_waitq_first(&cond->waiters);
    if (!first)
        return false;
    struct cond_waiter *waiter = CREEL_CONTAINER_OF(first, struct cond_waiter, waiter);
    if (waiter->arrival >= notified_at)
        return false;
    waiter->notified_at = notified_at;
    creel_waiter_claim(first, wakeups);
    return true;
}

static void take_back_and_unlock(creel_lock *lock, size_t depth)
{
    creel_lock_retake_locked(lock, depth);
    creel_mutex_unlock(&lock->mutex);
}

static void cond_wait_cancelled(creel_waiter *cancelled)
{
    const struct cond_waiter *waiter = CREEL_CONTAINER_OF(cancelled, struct cond_waiter, waiter);
    creel_wakeups wakeups = {0};
    if (cancelled->claimed && notify_one_locked(waiter->cond, waiter->notified_at, &wakeups))
        creel_wakeups_send(&wakeups);
    take_back_and_unlock(waiter->cond->lock, waiter->depth);
}

/* `stop_generation` lasts for the whole public call, so that a notify cannot hide a stop that is cleared at
 * once.
 */
static creel_status await_notification(creel_cond *cond, creel_timeout timeout, uint64_t *stop_generation)
{
    const creel_status status = enter_as_owner(cond);
    if (status != CREEL_OK)
        return status;
    creel_lock *lock = cond->lock;
    struct cond_waiter waiter = {.waiter.stop_generation = *stop_generation,
                                 .cond = cond,
                                 .depth = lock->depth,
                                 .arrival = cond->arrivals++};

    /* The next owner needs the mutex, which is unlocked only once this thread is listed, so no notify can be
     * missed. A wait that will not sleep gives way, or a thread that polls would keep the lock for ever. */
    const int64_t deadline = creel_deadline(timeout);
    creel_wakeups wakeups = {0};
    creel_lock_vacate_locked(lock, creel_has_passed(deadline), &wakeups);
    creel_wakeups_send(&wakeups);
    const creel_status outcome =
        creel_waitq_wait(&cond->waiters, &lock->mutex, &waiter.waiter, deadline, cond_wait_cancelled);
    take_back_and_unlock(lock, waiter.depth);
    *stop_generation = waiter.waiter.stop_generation;
    return outcome;
}

creel_status creel_cond_wait(creel_cond *cond, creel_timeout timeout)
{
    return await_notification(cond, timeout, &(uint64_t){0});
}

creel_status creel_cond_wait_for(creel_cond *cond, bool (*ready)(void *ctx), void *ctx, creel_timeout timeout)
{
    creel_status status = ready ? enter_as_owner(cond) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    creel_mutex_unlock(&cond->lock->mutex);
    const creel_timeout deadline = creel_until(creel_deadline(timeout));
    uint64_t stop_generation = 0;
    while (!ready(ctx)) {
        if (status != CREEL_OK)
            return status;
        status = await_notification(cond, deadline, &stop_generation);
    }
    return CREEL_OK;
}

creel_status creel_cond_notify(creel_cond *cond, size_t count)
{
    const creel_status status = enter_as_owner(cond);
    if (status != CREEL_OK)
        return status;
    creel_wakeups wakeups = {0};
    while (count > 0 && notify_one_locked(cond, cond->arrivals, &wakeups))
        count--;
    creel_unlock_and_wake(&cond->lock->mutex, &wakeups);
    return CREEL_OK;
}

creel_status creel_cond_notify_all(creel_cond *cond)
{
    return creel_cond_notify(cond, SIZE_MAX);
}
