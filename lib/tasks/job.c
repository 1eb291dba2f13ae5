#include "tasks/job.h"

#include "base/cancel.h"
#include "sync/identity.h"
#include "sync/nest.h"

#include <errno.h>

static bool is_discarding_for(const creel_pool *pool)
{
    for (const creel_frame *frame = creel_self.discarding; frame; frame = frame->outer)
        if (frame->pool == pool)
            return true;
    return false;
}

bool creel_pool_is_inside(const creel_pool *pool)
{
    return is_discarding_for(pool) || creel_pool_is_worker(pool);
}

/* A number comes round again only after 2^32 more tasks have had subtasks. */
uint32_t creel_job_parent(void)
{
    static creel_serial parents;
    creel_frame *frame = creel_self.running;
    while (frame && frame->task == 0)
        frame->task = (uint32_t)creel_serial_draw(&parents);
    return frame ? frame->task : 0;
}

void creel_frame_enter_locked(creel_frame *frame, creel_pool *pool, creel_event *stop)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    creel_frame *outer = creel_self.running;
    CREEL_ASSERT(!outer || outer->pool == pool);
    *frame = (creel_frame){.pool = pool, .thread = creel_thread_name(), .outer = outer, .stop = stop};
    creel_link_append(&pool->frames, &frame->link);
    creel_self.running = frame;
}

void creel_frame_leave_locked(creel_frame *frame)
{
    CREEL_ASSERT_HELD(&frame->pool->mutex);
    CREEL_ASSERT(creel_self.running == frame && !frame->group);
    creel_link_remove(&frame->link);
    creel_self.running = frame->outer;
}

/* The future of the waiting task that came first, or NULL if that task is in the ring. */
static creel_future *due_future_locked(creel_pool *pool)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    if (creel_link_is_empty(&pool->jobs))
        return NULL;
    creel_job *job = CREEL_CONTAINER_OF(pool->jobs.next, creel_job, link);
    return job->turn == (uint32_t)pool->ring_started ? CREEL_CONTAINER_OF(job, creel_future, storage) : NULL;
}

static CREEL_INLINE creel_work dequeue_work_locked(creel_pool *pool)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    const creel_work work = *(const creel_work *)creel_ring_at(&pool->ring, 0);
    pool->ring.head++;
    pool->ring.count--;
    creel_ring_trim(&pool->ring);
    pool->ring_started++;
    pool->waiting--;
    return work;
}

static creel_future *first_member_locked(const creel_group *group)
{
    CREEL_ASSERT_HELD(&group->pool->mutex);
    creel_link *link = group->waiting.next;
    return link == &group->waiting
               ? NULL
               : CREEL_CONTAINER_OF(CREEL_CONTAINER_OF(link, creel_member, link), creel_future, storage);
}

static void dequeue_job_locked(creel_future *future, creel_frame *frame)
{
    creel_job *job = creel_job_of(future);
    CREEL_ASSERT_HELD(&job->pool->mutex);
    CREEL_ASSERT(job->next && job->pool->waiting > 0);
    creel_link_remove(&job->link);
    job->next = NULL;
    job->frame = frame;
    job->pool->waiting--;
    frame->group = creel_group_of(future);
    if (frame->group) {
        creel_link_remove(&((creel_member *)job)->link);
        creel_link_append(&frame->group->frames, &frame->group_link);
    }
}

/* Cancels a group for a failure. True if this did so, and then the caller discards its waiting members. Every
 * submitter looks again, as some may be waiting to submit to it. */
static bool stop_group_locked(creel_group *group, creel_outcome why, creel_wakeups *wakeups)
{
    if (!group || why.status == CREEL_OK || creel_group_is_cancelled(group))
        return false;
    CREEL_ASSERT_HELD(&group->pool->mutex);
    group->outcome = why;
    CREEL_FOR_EACH_LINK (link, &group->frames)
        creel_event_set(CREEL_CONTAINER_OF(link, creel_frame, group_link)->stop);
    creel_contest_offer(&group->pool->submitters, CREEL_ENDLESS_WORK, wakeups);
    return true;
}

static CREEL_INLINE void leave_group_locked(creel_frame *frame, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&frame->pool->mutex);
    creel_group *group = frame->group;
    if (!group)
        return;
    frame->group = NULL;
    creel_link_remove(&frame->group_link);
    if (creel_group_is_idle(group)) {
        creel_hint_write(&group->was_idle, true);
        creel_waitq_claim_all(&group->waiters, wakeups);
        creel_waitq_claim_all(&group->helpers, wakeups);
    }
}

/* For a task that has just left `waiting` or `running`, and so has freed its place. */
static CREEL_INLINE void count_task_locked(creel_pool *pool, creel_status status, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    if (status == CREEL_OK)
        pool->succeeded++;
    else if (status == CREEL_CANCELLED)
        pool->cancelled++;
    else
        pool->failed++;
    /* The offer cannot be left to woken submitters if the place is reserved: they would just sleep again. */
    if (creel_contest_needs_offer(&pool->submitters) || CREEL_UNLIKELY(pool->submitters.favoured))
        creel_contest_offer(&pool->submitters, creel_pool_room_locked(pool), wakeups);
}

/* After this, and its unlock, a thread that is not a worker may not touch the pool. */
static CREEL_INLINE void finish_task_locked(creel_pool *pool, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    CREEL_ASSERT(pool->unfinished > pool->waiting + pool->running);
    if (--pool->unfinished == 0)
        creel_waitq_claim_all(&pool->joiners, wakeups);
}

static CREEL_INLINE void unlock_pool(creel_pool *pool, creel_wakeups *wakeups)
{
    creel_unlock_and_wake(&pool->mutex, wakeups);
    *wakeups = (creel_wakeups){0};
}

static CREEL_INLINE void drop_work(const creel_work *work)
{
    if (!work->drop)
        return;
    const creel_cancel_state state = creel_cancel_defer();
    work->drop(work->ctx);
    creel_cancel_restore(state);
}

/* The task may change the thread's stop event, and need not change it back. If it forks and the child
 * returns, the child's thread ends, or it would go on to run the parent's tasks a second time. */
static CREEL_INLINE creel_status call_work(const creel_work *work, creel_frame *frame, void *result)
{
    creel_flag *outer = creel_self.stop;
    creel_self.stop = &frame->stop->flag;
    frame->task = 0;
    const creel_status status = work->run(result, work->ctx);
    if (CREEL_UNLIKELY(!creel_self.running))
        pthread_exit(NULL);
    creel_self.stop = outer;
    return status;
}

/* Also gives up the pool's reference. */
static void settle_job(creel_future *future, creel_outcome outcome, const void *value)
{
    creel_mutex_lock(&future->mutex);
    creel_future_settle_and_unlock(future, outcome, value);
    creel_future_release(future);
}

/* Ends and finishes a waiting task without running it: that of `future`, or else the first in the ring.
 * `also_held` is NULL, or the future's mutex, which is unlocked too. It sends `wakeups` as it unlocks, and
 * returns with the pool locked again and new ones to send. */
static void discard_locked(creel_pool *pool, creel_future *future, creel_mutex *also_held,
                           creel_status status, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    creel_frame frame = {.pool = pool, .thread = creel_thread_name(), .outer = creel_self.discarding};
    const creel_work work = future ? creel_job_of(future)->work : dequeue_work_locked(pool);
    if (future)
        dequeue_job_locked(future, &frame);
    count_task_locked(pool, status, wakeups);
    stop_group_locked(frame.group, (creel_outcome){status, 0}, wakeups);
    if (also_held)
        creel_mutex_unlock(also_held);
    unlock_pool(pool, wakeups);

    /* Each pool is listed once, so that a long chain of cancels does not make the list slow to search. */
    if (!is_discarding_for(pool))
        creel_self.discarding = &frame;
    if (work.drop)
        creel_nest(work.drop, work.ctx);
    if (future)
        settle_job(future, (creel_outcome){status, 0}, NULL);
    creel_self.discarding = frame.outer;
    creel_mutex_lock(&pool->mutex);
    leave_group_locked(&frame, wakeups);
    finish_task_locked(pool, wakeups);
}

/* The group cannot be destroyed meanwhile: at each unlock but the last, it has the member being discarded. */
static void discard_members_and_unlock(creel_pool *pool, creel_group *group, creel_status status,
                                       creel_wakeups *wakeups)
{
    for (creel_future *future; group && (future = first_member_locked(group));)
        discard_locked(pool, future, NULL, status, wakeups);
    unlock_pool(pool, wakeups);
}

void creel_group_fail_and_unlock(creel_group *group, creel_outcome why)
{
    creel_wakeups wakeups = {0};
    const bool is_first = stop_group_locked(group, why, &wakeups);
    discard_members_and_unlock(group->pool, is_first ? group : NULL, CREEL_CANCELLED, &wakeups);
}

void creel_group_take_back(creel_group *group)
{
    creel_mutex_lock(&group->pool->mutex);
    discard_members_and_unlock(group->pool, group, CREEL_OK, &(creel_wakeups){0});
}

/* Runs a job that has been dequeued and counted as running. The caller holds no lock, and then finishes it.
 * The result is made on the stack, as the job still occupies its place in the future. */
static CREEL_NOINLINE void run_job(void *ctx)
{
    CREEL_ASSERT(creel_holds_no_mutex());
    creel_future *future = ctx;
    creel_frame *frame = creel_job_of(future)->frame;
    const creel_work *work = &creel_job_of(future)->work;
    CREEL_ITEM_BUFFER(result, future->size);
    memset(result, 0, future->size);
    creel_outcome outcome = {call_work(work, frame, future->size > 0 ? result : NULL), 0};
    if (outcome.status == CREEL_SYSTEM)
        outcome.error = errno;
    drop_work(work);

    creel_pool *pool = frame->pool;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&pool->mutex);
    pool->running--;
    count_task_locked(pool, outcome.status, &wakeups);
    const bool has_failed_group = stop_group_locked(frame->group, outcome, &wakeups);
    unlock_pool(pool, &wakeups);
    settle_job(future, outcome, result);
    if (has_failed_group) {
        creel_mutex_lock(&pool->mutex);
        discard_members_and_unlock(pool, frame->group, CREEL_CANCELLED, &wakeups);
    }
}

/* Keeps a cancel of one task from stopping the next. The event can be read without its mutex: it is set only
 * by this worker's previous task, or by a cancel, which holds the pool's mutex. */
static CREEL_INLINE void renew_stop_event_locked(creel_frame *frame)
{
    CREEL_ASSERT_HELD(&frame->pool->mutex);
    if (CREEL_UNLIKELY(frame->stop->flag.is_set))
        creel_event_clear(frame->stop);
}

uint64_t creel_jobs_run_and_unlock(creel_frame *frame, creel_wakeups wakeups)
{
    CREEL_ASSERT_HELD(&frame->pool->mutex);
    creel_pool *pool = frame->pool;
    while (pool->waiting > 0 && !pool->is_cancelled && pool->serving <= pool->threads) {
        creel_future *future = due_future_locked(pool);
        if (CREEL_UNLIKELY(creel_group_is_cancelled(creel_group_of(future)))) {
            discard_locked(pool, future, NULL, CREEL_CANCELLED, &wakeups);
            continue;
        }
        renew_stop_event_locked(frame);
        pool->running++;
        if (future) {
            dequeue_job_locked(future, frame);
            unlock_pool(pool, &wakeups);
            run_job(future);
            creel_mutex_lock(&pool->mutex);
            leave_group_locked(frame, &wakeups);
        } else {
            const creel_work work = dequeue_work_locked(pool);
            unlock_pool(pool, &wakeups);
            const creel_status status = call_work(&work, frame, NULL);
            drop_work(&work);
            creel_mutex_lock(&pool->mutex);
            pool->running--;
            count_task_locked(pool, status, &wakeups);
        }
        finish_task_locked(pool, &wakeups);
    }
    const uint64_t submitted = pool->submitted;
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    return submitted;
}

/* The loop counts as one more unfinished task, so that a destroy which has seen the last task end waits
 * for it. */
void creel_jobs_cancel_and_unlock(creel_pool *pool, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    /* The `drop` or `done` of each discarded task may cancel the pool again. It leaves the rest to the first
     * cancel, or the stack would grow with the number of tasks. */
    if (pool->is_cancelled && is_discarding_for(pool)) {
        creel_unlock_and_wake(&pool->mutex, wakeups);
        return;
    }
    pool->is_cancelled = true;
    CREEL_FOR_EACH_LINK (link, &pool->frames)
        creel_event_set(CREEL_CONTAINER_OF(link, creel_frame, link)->stop);
    pool->unfinished++;
    while (pool->waiting > 0)
        discard_locked(pool, due_future_locked(pool), NULL, CREEL_CANCELLED, wakeups);
    finish_task_locked(pool, wakeups);
    creel_unlock_and_wake(&pool->mutex, wakeups);
}

/* Needs the mutexes of both the future and the pool. */
static void cancel_waiting_job_and_unlock(creel_pool *pool, creel_future *future)
{
    creel_group *group = creel_group_is_cancelled(creel_group_of(future)) ? NULL : creel_group_of(future);
    creel_wakeups wakeups = {0};
    discard_locked(pool, future, &future->mutex, CREEL_CANCELLED, &wakeups);
    discard_members_and_unlock(pool, group, CREEL_CANCELLED, &wakeups);
}

/* A task keeps its frame until its future is settled, and that needs the mutex which the caller holds. So the
 * stop cannot reach a worker's next task. A task that is being discarded has no event to set. */
bool creel_job_cancel_and_unlock(creel_future *future)
{
    CREEL_ASSERT_HELD(&future->mutex);
    creel_job *job = creel_job_of(future);
    creel_pool *pool = job->pool;
    creel_mutex_lock(&pool->mutex);
    if (job->next) {
        cancel_waiting_job_and_unlock(pool, future);
        return true;
    }
    creel_event_set(job->frame->stop);
    creel_mutex_unlock(&pool->mutex);
    creel_mutex_unlock(&future->mutex);
    return false;
}

/* The task is stopped with its waiter. A stop event that the waiter chose itself reaches only a member. */
static CREEL_NOINLINE void run_out_of_turn_and_unlock(creel_pool *pool, creel_future *future,
                                                      creel_mutex *also_held)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    creel_event stop;
    creel_frame frame;
    creel_event_init(&stop);
    if (future->is_member ||
        (creel_self.stop && !CREEL_CONTAINER_OF(creel_self.stop, creel_event, flag)->is_users))
        creel_event_follow_stop(&stop);
    creel_frame_enter_locked(&frame, pool, &stop);
    dequeue_job_locked(future, &frame);
    pool->running++;
    creel_mutex_unlock(&pool->mutex);
    if (also_held)
        creel_mutex_unlock(also_held);

    creel_nest(run_job, future);

    creel_wakeups wakeups = {0};
    creel_mutex_lock(&pool->mutex);
    leave_group_locked(&frame, &wakeups);
    creel_frame_leave_locked(&frame);
    finish_task_locked(pool, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    creel_event_finish(&stop);
}

/* In a cancelled pool or group, the waiter discards the task itself. The thread that would otherwise do so
 * may be this very one, which has called the waiting `drop` or `done` from the cancel. */
creel_status creel_job_help_locked(creel_future *future, bool waits_for_ever)
{
    CREEL_ASSERT_HELD(&future->mutex);
    creel_job *job = creel_job_of(future);
    creel_pool *pool = job->pool;
    if (!creel_pool_is_inside(pool))
        return CREEL_OK;
    creel_mutex_lock(&pool->mutex);
    const bool is_waiting = job->next;
    if (is_waiting && (pool->is_cancelled || creel_group_is_cancelled(creel_group_of(future)))) {
        cancel_waiting_job_and_unlock(pool, future);
    } else if (is_waiting && waits_for_ever && creel_pool_is_worker(pool) && !creel_stop_requested()) {
        run_out_of_turn_and_unlock(pool, future, &future->mutex);
    } else {
        const bool is_own = !is_waiting && job->frame->thread == creel_thread_name();
        creel_mutex_unlock(&pool->mutex);
        return is_own ? CREEL_DEADLOCK : CREEL_OK;
    }
    creel_mutex_lock(&future->mutex);
    return CREEL_OK;
}

bool creel_group_help_locked(creel_group *group, bool may_run)
{
    creel_pool *pool = group->pool;
    creel_future *future = first_member_locked(group);
    if (future && (pool->is_cancelled || creel_group_is_cancelled(group)))
        discard_members_and_unlock(pool, group, CREEL_CANCELLED, &(creel_wakeups){0});
    else if (future && may_run)
        run_out_of_turn_and_unlock(pool, future, NULL);
    else
        return false;
    creel_mutex_lock(&pool->mutex);
    return true;
}
