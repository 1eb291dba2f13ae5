/* A task from its submission to its end: queued, started, counted, settled. The public calls on pools and on
 * futures both build on this.
 *
 * One mutex guards a pool. A submit takes it once, and a worker takes it once to end a task and start the
 * next, or twice if the task has a future. The order of mutexes is a future's, a pool's, a stop event's.
 *
 * A task without a future waits in a ring, and needs no allocation. A task with one is called a job, and
 * waits in a list that runs through the futures, so that it can be cancelled, or started out of turn, in
 * constant time. Each job records how many of the ring's tasks came before it, which merges the two into one
 * order. To discard a task is to end it as cancelled, with its `drop` and `done` but without running it.
 *
 * A group's tasks, its members, are all jobs. One is listed in its group as waiting, and then by its frame
 * until its `drop` and each `done` have returned. No member starts once the group is cancelled.
 *
 * A future outlives its pool, but a pool outlives its pending futures. So a thread that holds a future's
 * mutex, and finds it pending, may use the pool. */
#ifndef CREEL_LIB_TASKS_JOB_H
#define CREEL_LIB_TASKS_JOB_H

#include "coord/event_internal.h"
#include "store/ring.h"
#include "sync/contest.h"
#include "sync/spawn.h"
#include "tasks/outcome.h"

#include <creel/group.h>

typedef struct creel_work {
    creel_status (*run)(void *result, void *ctx);
    void *ctx;
    void (*drop)(void *ctx);
} creel_work;

/* A thread's record of a task that it is running or discarding. Frames nest, as a task can wait for another,
 * or cancel one. A worker uses one frame for all the tasks that it starts in turn. Only a worker runs tasks,
 * so all of a thread's running frames are of one pool. Any thread may discard any pool's tasks. */
typedef struct creel_frame {
    creel_pool *pool;
    uint64_t thread; /* see creel_thread_name */
    uint32_t task;   /* the number by which its subtasks know the running task; 0 until it has one */
    struct creel_frame *outer; /* the thread's frame of the same kind before this one */
    creel_event *stop;         /* NULL if the task is being discarded */

    /* Guarded by the pool's mutex. */
    creel_link link;       /* in the pool's `frames`, if it has a stop event */
    creel_group *group;    /* NULL unless the task is a member */
    creel_link group_link; /* in the group's `frames` */
} creel_frame;

/* In the storage of a task's future, while that is pending. The pool's mutex guards what changes. */
typedef struct creel_job {
    creel_pool *pool;
    creel_work work;
    uint32_t parent; /* the `task` of the frame that submitted it, or 0 */
    uint32_t turn;   /* the low bits of the `ring_started` at which it is due */
    union {
        creel_link link; /* in the pool's `jobs` */
        struct {
            creel_link *next; /* NULL once it has left that list, and then it has a frame */
            creel_frame *frame;
        };
    };
} creel_job;

typedef struct creel_member {
    creel_job job;
    creel_group *group;
    creel_link link; /* in the group's `waiting` */
} creel_member;

/* The pool's mutex guards what changes. */
struct creel_group {
    creel_pool *pool;
    creel_outcome outcome; /* CREEL_OK until it is cancelled, and then why */
    creel_link waiting, frames;
    creel_waitq waiters, helpers; /* for it to be idle. Helpers are workers, which will run a new member */
    creel_hint was_idle;          /* for a waiter to spin on */
};

struct creel_pool {
    creel_mutex mutex; /* guards all down to `forks` */
    size_t waiting, running;
    size_t unfinished; /* those two, and tasks whose `drop` or `done` has yet to return */
    uint64_t submitted;
    creel_ring ring;       /* of creel_work */
    uint64_t ring_started; /* how many tasks have left the ring */
    creel_link jobs;
    uint64_t succeeded, failed, cancelled;

    /* In a busy pool the rest is only read, so it starts a cache line that every core can keep. */
    _Alignas(CREEL_CACHE_LINE) size_t capacity; /* SIZE_MAX if unbounded */
    size_t threads;                             /* how many workers there should be */
    size_t serving;                             /* how many there are, less those that are on their way out */
    bool is_closed, is_cancelled;
    bool is_ending;           /* destroy is stopping the workers */
    creel_contest idle;       /* workers, for tasks */
    creel_contest submitters; /* for room */
    creel_waitq joiners;
    creel_link frames; /* all that have a stop event */

    creel_link workers;              /* those that have yet to return from `on_stop` */
    struct creel_worker *last_ended; /* the one thread that has ended and that nobody is joining */
    creel_waitq staffing; /* new workers, until a resize has them all; destroy, until none is left */

    unsigned forks; /* creel_forks at its creation. This and the next are constant */
    creel_thread_setup setup;

    /* A copy of `submitted` for idle workers to spin on, away from the mutex's cache line. */
    _Alignas(CREEL_CACHE_LINE) creel_published published;
};

static inline creel_job *creel_job_of(creel_future *future)
{
    return (void *)future->storage;
}

/* NULL unless `future` is a member's. */
static inline creel_group *creel_group_of(creel_future *future)
{
    return future && future->is_member ? ((creel_member *)creel_job_of(future))->group : NULL;
}

static inline bool creel_group_is_idle(const creel_group *group)
{
    return creel_link_is_empty(&group->waiting) && creel_link_is_empty(&group->frames);
}

static inline bool creel_group_is_cancelled(const creel_group *group)
{
    return group && group->outcome.status != CREEL_OK;
}

static inline bool creel_pool_is_worker(const creel_pool *pool)
{
    return creel_self.running && creel_self.running->pool == pool;
}

/* A forked child has the pool's memory, in whatever state it was, but none of its threads. */
static inline bool creel_pool_is_usable(const creel_pool *pool)
{
    return pool && pool->forks == creel_forks;
}

/* The pool's own tasks can fill it past its capacity. */
static inline size_t creel_pool_room_locked(const creel_pool *pool)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    return pool->capacity - creel_min(pool->capacity, pool->waiting + pool->running);
}

/* Whether the caller is in a task of this pool, or in a `drop` or `done` that the pool called. */
bool creel_pool_is_inside(const creel_pool *pool);

/* The `parent` for a job that the caller submits. */
uint32_t creel_job_parent(void);

/* Between these two the calling thread may run tasks in `frame`, under the event `stop`. */
void creel_frame_enter_locked(creel_frame *frame, creel_pool *pool, creel_event *stop);
void creel_frame_leave_locked(creel_frame *frame);

/* Runs waiting tasks in turn, until there is none, the pool is cancelled or it has a worker to spare. Then it
 * unlocks, and returns what `submitted` was. It sends `wakeups` at its first unlock. */
uint64_t creel_jobs_run_and_unlock(creel_frame *frame, creel_wakeups wakeups);
/* Marks a closed pool as cancelled, stops its running tasks and discards the others. It sends `wakeups`
 * before it calls any of the user's code. */
void creel_jobs_cancel_and_unlock(creel_pool *pool, creel_wakeups *wakeups);

/* Unless the group is cancelled already, stops its running members and discards the others. */
void creel_group_fail_and_unlock(creel_group *group, creel_outcome why);
/* Ends the waiting members as if they had run and succeeded. */
void creel_group_take_back(creel_group *group);
/* For a waiter. True if it has ended a waiting member, with the pool unlocked meanwhile. */
bool creel_group_help_locked(creel_group *group, bool may_run);

/* Both need the mutex of a task's pending future. */

/* True if the task had not started, and has now been discarded. */
bool creel_job_cancel_and_unlock(creel_future *future);
/* For a thread that is about to wait. CREEL_DEADLOCK if the task is on its stack. Otherwise it ends the task
 * itself if it should, with the future unlocked meanwhile. */
creel_status creel_job_help_locked(creel_future *future, bool waits_for_ever);

#endif
