/* The public calls on a pool, apart from those that start or end its threads (workers.c). */
#include "base/clock.h"
#include "base/sized.h"
#include "item/item.h"
#include "tasks/job.h"

/* The ring's room must be reserved, unless there is a future. */
static CREEL_INLINE void enqueue_and_unlock(creel_pool *pool, const creel_task *task, creel_future *future)
{
    if (future) {
        creel_job *job = creel_job_of(future);
        job->turn = pool->ring_started + pool->ring.count;
        creel_link_append(&pool->jobs, &job->link);
    } else {
        *(creel_work *)creel_ring_at(&pool->ring, pool->ring.count++) =
            (creel_work){task->run, task->ctx, task->drop};
    }
    pool->waiting++;
    pool->unfinished++;
    creel_index_publish(&pool->published, ++pool->submitted);
    creel_wakeups wakeups = {0};
    if (CREEL_UNLIKELY(pool->idle.count > 0))
        creel_waitq_claim(&pool->idle, 1, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
}

/* One call of submit that has to wait. */
struct submitter {
    creel_waiter waiter;
    creel_pool *pool;
    creel_future *future; /* not yet given to anyone */
};

/* For a submitter that will not use the place that it may have been woken for. */
static void withdraw_and_unlock(creel_pool *pool, creel_future *future)
{
    creel_wakeups wakeups = {0};
    if (creel_pool_has_room_locked(pool))
        creel_waitq_claim(&pool->submitters, 1, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    creel_future_release(future);
}

static void submitter_cancelled(creel_waiter *waiter)
{
    const struct submitter *submitter = CREEL_CONTAINER_OF(waiter, struct submitter, waiter);
    withdraw_and_unlock(submitter->pool, submitter->future);
}

/* For a pool that is full or closed. Its own tasks never wait, as they may be what it is full of. */
static CREEL_NOINLINE creel_status await_room_locked(creel_pool *pool, creel_future *future,
                                                     creel_timeout timeout)
{
    if (creel_pool_is_inside(pool))
        return pool->is_cancelled ? CREEL_CLOSED : CREEL_OK;
    const int64_t deadline = creel_deadline(timeout);
    struct submitter submitter = {.pool = pool, .future = future};
    while (!pool->is_closed) {
        if (creel_pool_has_room_locked(pool))
            return CREEL_OK;
        const creel_status status =
            creel_waitq_wait(&pool->submitters, &pool->mutex, &submitter.waiter, deadline, submitter_cancelled);
        if (status != CREEL_OK)
            return status == CREEL_TIMEOUT ? CREEL_FULL : status;
    }
    return CREEL_CLOSED;
}

/* `made` is NULL, or a new future whose one reference passes to the pool. The caller's is stored in `future`
 * before the task can start, so the task may read it from there. */
static CREEL_INLINE creel_status submit_task(creel_pool *pool, const creel_task *task, creel_future *made,
                                             creel_future **future, creel_timeout timeout)
{
    creel_status status = CREEL_OK;
    creel_mutex_lock(&pool->mutex);
    if (CREEL_UNLIKELY(pool->is_closed || !creel_pool_has_room_locked(pool)))
        status = await_room_locked(pool, made, timeout);
    if (status == CREEL_OK && !made && !creel_ring_reserve(&pool->ring, 1))
        status = CREEL_NO_MEMORY;
    if (CREEL_UNLIKELY(status != CREEL_OK)) {
        withdraw_and_unlock(pool, made);
        return status;
    }
    if (future)
        *future = creel_future_retain(made);
    enqueue_and_unlock(pool, task, made);
    return CREEL_OK;
}

/* A result that nobody wants still needs its type kept, so that task gets a future too. */
static CREEL_NOINLINE creel_status submit_with_future(creel_pool *pool, const creel_task *task,
                                                      creel_future **future, creel_timeout timeout)
{
    const creel_status status = task->result ? creel_check_type(task->result, 1) : CREEL_OK;
    if (status != CREEL_OK)
        return status;
    creel_future *made = creel_future_new(task->result, sizeof(creel_job));
    if (!made)
        return CREEL_NO_MEMORY;
    *creel_job_of(made) = (creel_job){.pool = pool, .work = {task->run, task->ctx, task->drop}};
    return submit_task(pool, task, made, future, timeout);
}

creel_status creel_pool_submit(creel_pool *pool, const creel_task *task, creel_future **future,
                               creel_timeout timeout)
{
    if (CREEL_UNLIKELY(!pool || !task || !task->run || task->reserved[0] || task->reserved[1]))
        return CREEL_INVALID;
    if (future || task->result)
        return submit_with_future(pool, task, future, timeout);
    return submit_task(pool, task, NULL, NULL, timeout);
}

/* Joiners are released, not asked to look again, so a submit that follows at once cannot hold them. */
creel_status creel_pool_join(creel_pool *pool, creel_timeout timeout)
{
    if (!pool)
        return CREEL_INVALID;
    if (creel_pool_is_inside(pool))
        return CREEL_DEADLOCK;
    creel_status status = CREEL_OK;
    creel_waiter waiter = {0};
    creel_mutex_lock(&pool->mutex);
    if (pool->unfinished > 0)
        status = creel_waitq_wait(&pool->joiners, &pool->mutex, &waiter, creel_deadline(timeout), NULL);
    creel_mutex_unlock(&pool->mutex);
    return status;
}

creel_status creel_pool_close(creel_pool *pool)
{
    if (!pool)
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&pool->mutex);
    pool->is_closed = true;
    creel_waitq_claim_all(&pool->submitters, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    return CREEL_OK;
}

creel_status creel_pool_cancel(creel_pool *pool)
{
    if (!pool)
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&pool->mutex);
    pool->is_closed = pool->is_cancelled = true;
    creel_waitq_claim_all(&pool->submitters, &wakeups);
    creel_jobs_cancel_and_unlock(pool, &wakeups);
    return CREEL_OK;
}

creel_status creel_pool_get_stats_sized(creel_pool *pool, creel_pool_stats *stats, size_t stats_size)
{
    if (!pool || !stats)
        return CREEL_INVALID;
    creel_pool_stats ours;
    memset(&ours, 0, sizeof ours); /* the padding too, as a later release may put a field there */
    creel_mutex_lock(&pool->mutex);
    ours.submitted = pool->submitted;
    ours.succeeded = pool->succeeded;
    ours.failed = pool->failed;
    ours.cancelled = pool->cancelled;
    ours.threads = pool->threads;
    ours.waiting = pool->waiting;
    ours.running = pool->running;
    ours.closed = pool->is_closed;
    creel_mutex_unlock(&pool->mutex);
    creel_sized_write(stats, stats_size, &ours, sizeof ours);
    return CREEL_OK;
}
