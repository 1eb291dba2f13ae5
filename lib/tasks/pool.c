/* The public calls on a pool, apart from those that start or end its threads (workers.c) and the loop
 * (loop.c); and submitting to a group. */
#include "base/clock.h"
#include "base/sized.h"
#include "item/item.h"
#include "tasks/job.h"

/* `made` is NULL, or a new future whose one reference passes to the pool. The caller's reference is stored in
 * `future` before the task can start, so the task may read it from there. */
static CREEL_INLINE creel_status enqueue_task_locked(creel_pool *pool, const creel_task *task,
                                                     creel_future *made, creel_future **future,
                                                     creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    if (made) {
        creel_job *job = creel_job_of(made);
        job->turn = (uint32_t)(pool->ring_started + pool->ring.count);
        creel_link_append(&pool->jobs, &job->link);
        if (made->is_member) {
            creel_link_append(&creel_group_of(made)->waiting, &((creel_member *)job)->link);
            creel_waitq_claim(&creel_group_of(made)->helpers, 1, wakeups);
        }
        if (future)
            *future = creel_future_retain(made);
    } else if (creel_ring_reserve(&pool->ring, 1)) {
        creel_work *work = creel_ring_at(&pool->ring, pool->ring.count++);
        *work = (creel_work){task->run, task->ctx, task->drop};
    } else {
        return CREEL_NO_MEMORY;
    }
    pool->waiting++;
    pool->unfinished++;
    creel_publish(&pool->published, ++pool->submitted);
    if (creel_contest_needs_offer(&pool->idle))
        creel_contest_offer(&pool->idle, pool->waiting, wakeups);
    return CREEL_OK;
}

/* A call of submit that may have to wait. */
struct submitter {
    creel_contest_call call;
    creel_pool *pool;
    creel_future *made;
};

/* Passes on any room that this call was woken for, or that was reserved for it, and that it has left. */
static void end_submit_and_unlock(const struct submitter *submitter, creel_status status,
                                  creel_wakeups *wakeups)
{
    creel_pool *pool = submitter->pool;
    creel_contest_offer(&pool->submitters, creel_pool_room_locked(pool), wakeups);
    creel_unlock_and_wake(&pool->mutex, wakeups);
    if (status != CREEL_OK)
        creel_future_release(submitter->made);
}

static void submitter_cancelled(creel_contest_call *call)
{
    end_submit_and_unlock(CREEL_CONTAINER_OF(call, struct submitter, call), CREEL_CANCELLED,
                          &(creel_wakeups){0});
}

static CREEL_INLINE bool is_refused(const creel_pool *pool, creel_future *made)
{
    return pool->is_closed || creel_group_is_cancelled(creel_group_of(made));
}

static size_t look_for_place(creel_contest_call *call)
{
    const struct submitter *submitter = CREEL_CONTAINER_OF(call, struct submitter, call);
    return is_refused(submitter->pool, submitter->made) ? CREEL_ENDLESS_WORK
                                                        : creel_pool_room_locked(submitter->pool);
}

/* The pool's own tasks never wait, as they may be what it is full of. */
static creel_status await_place_locked(struct submitter *submitter, creel_timeout timeout)
{
    creel_pool *pool = submitter->pool;
    CREEL_ASSERT_HELD(&pool->mutex);
    if (creel_pool_is_inside(pool))
        return pool->is_cancelled ? CREEL_CLOSED : CREEL_OK;
    submitter->call.deadline = creel_deadline(timeout);
    const creel_status status = creel_contest_await(&pool->submitters, &pool->mutex, &submitter->call);
    if (status == CREEL_TIMEOUT)
        return CREEL_FULL;
    return status == CREEL_OK && pool->is_closed ? CREEL_CLOSED : status;
}

static CREEL_NOINLINE creel_status wait_submit_and_unlock(creel_pool *pool, const creel_task *task,
                                                          creel_future *made, creel_future **future,
                                                          creel_timeout timeout)
{
    struct submitter submitter = {{.look = look_for_place, .cancelled = submitter_cancelled}, pool, made};
    creel_wakeups wakeups = {0};
    creel_status status = await_place_locked(&submitter, timeout);
    if (creel_group_is_cancelled(creel_group_of(made)))
        status = CREEL_CANCELLED;
    if (status == CREEL_OK)
        status = enqueue_task_locked(pool, task, made, future, &wakeups);
    end_submit_and_unlock(&submitter, status, &wakeups);
    return status;
}

/* Only a task without a future can fail to be queued, so there is then nothing to release. */
static CREEL_INLINE creel_status submit_task(creel_pool *pool, const creel_task *task, creel_future *made,
                                             creel_future **future, creel_timeout timeout)
{
    creel_mutex_lock(&pool->mutex);
    const size_t room = creel_contest_unreserved(&pool->submitters, creel_pool_room_locked(pool), NULL);
    if (CREEL_UNLIKELY(room == 0 || is_refused(pool, made)))
        return wait_submit_and_unlock(pool, task, made, future, timeout);
    creel_wakeups wakeups = {0};
    const creel_status status = enqueue_task_locked(pool, task, made, future, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    return status;
}

/* A result that nobody wants still needs its type kept, so that task gets a future too. */
static CREEL_NOINLINE creel_status submit_with_future(creel_pool *pool, creel_group *group,
                                                      const creel_task *task, creel_future **future,
                                                      creel_timeout timeout)
{
    const creel_status status = task->result ? creel_check_type(task->result, 1) : CREEL_OK;
    if (status != CREEL_OK)
        return status;
    creel_future *made = creel_future_new(task->result, group ? sizeof(creel_member) : sizeof(creel_job));
    if (!made)
        return CREEL_NO_MEMORY;
    *creel_job_of(made) =
        (creel_job){.pool = pool, .work = {task->run, task->ctx, task->drop}, .parent = creel_job_parent()};
    made->is_member = group;
    if (group)
        ((creel_member *)creel_job_of(made))->group = group;
    return submit_task(pool, task, made, future, timeout);
}

static CREEL_INLINE creel_status submit_to(creel_pool *pool, creel_group *group, const creel_task *task,
                                           creel_future **future, creel_timeout timeout)
{
    if (CREEL_UNLIKELY(!creel_pool_is_usable(pool) || !task || !task->run || task->reserved[0] ||
                       task->reserved[1]))
        return CREEL_INVALID;
    if (group || future || task->result)
        return submit_with_future(pool, group, task, future, timeout);
    return submit_task(pool, task, NULL, NULL, timeout);
}

creel_status creel_pool_submit(creel_pool *pool, const creel_task *task, creel_future **future,
                               creel_timeout timeout)
{
    return submit_to(pool, NULL, task, future, timeout);
}

creel_status creel_group_submit(creel_group *group, const creel_task *task, creel_future **future,
                                creel_timeout timeout)
{
    return group ? submit_to(group->pool, group, task, future, timeout) : CREEL_INVALID;
}

static creel_status submit_box(creel_pool *pool, creel_group *group, const creel_task *task,
                               creel_future **future, creel_timeout timeout)
{
    creel_status status;
    pthread_cleanup_push(creel_box_release, task->ctx);
    status = group ? creel_group_submit(group, task, future, timeout)
                   : creel_pool_submit(pool, task, future, timeout);
    pthread_cleanup_pop(status != CREEL_OK);
    return status;
}

creel_status creel_pool_submit_boxed(creel_pool *pool, const creel_task *task, creel_future **future,
                                     creel_timeout timeout)
{
    return task ? submit_box(pool, NULL, task, future, timeout) : CREEL_INVALID;
}

creel_status creel_group_submit_boxed(creel_group *group, const creel_task *task, creel_future **future,
                                      creel_timeout timeout)
{
    return task ? submit_box(NULL, group, task, future, timeout) : CREEL_INVALID;
}

creel_status creel_pool_set_capacity(creel_pool *pool, size_t capacity)
{
    if (!creel_pool_is_usable(pool))
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&pool->mutex);
    pool->capacity = capacity > 0 ? capacity : SIZE_MAX;
    creel_contest_offer(&pool->submitters, creel_pool_room_locked(pool), &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    return CREEL_OK;
}

/* A woken joiner does not look at the pool again, so a submit that follows at once cannot hold it back. */
creel_status creel_pool_join(creel_pool *pool, creel_timeout timeout)
{
    if (!creel_pool_is_usable(pool))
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

static void lock_and_close(creel_pool *pool, creel_wakeups *wakeups)
{
    creel_mutex_lock(&pool->mutex);
    pool->is_closed = true;
    creel_contest_offer(&pool->submitters, CREEL_ENDLESS_WORK, wakeups);
}

creel_status creel_pool_close(creel_pool *pool)
{
    if (!creel_pool_is_usable(pool))
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    lock_and_close(pool, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    return CREEL_OK;
}

creel_status creel_pool_cancel(creel_pool *pool)
{
    if (!creel_pool_is_usable(pool))
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    lock_and_close(pool, &wakeups);
    creel_jobs_cancel_and_unlock(pool, &wakeups);
    return CREEL_OK;
}

creel_status creel_pool_get_stats_sized(creel_pool *pool, creel_pool_stats *stats, size_t stats_size)
{
    if (!creel_pool_is_usable(pool) || !stats)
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
