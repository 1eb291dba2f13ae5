/* A pool's threads: starting, resizing and ending them.
 *
 * A resize has all its new threads or none. So each waits, before `on_start`, to hear whether it is wanted.
 * A worker that ends joins the one that ended before it, and destroy joins the last. So no call waits for a
 * spare worker's task, and at most one ended thread is left unjoined. */
#include "base/cancel.h"
#include "base/clock.h"
#include "base/sized.h"
#include "sync/spin.h"
#include "tasks/job.h"

#include <errno.h>

/* Twice Linux's default limit on the threads of a whole system. */
enum { MOST_WORKERS = 65536 };

enum admission { ADMISSION_PENDING, ADMISSION_GRANTED, ADMISSION_REFUSED };

struct creel_worker {
    creel_spawned thread;
    creel_pool *pool;
    struct creel_worker *next; /* started by the same call */
    enum admission admission;  /* guarded by the pool's mutex */
    creel_link link;           /* in the pool's `workers` */
    creel_frame frame;
    creel_event stop;
};

static void join_worker(struct creel_worker *worker)
{
    if (!worker)
        return;
    creel_spawn_join(&worker->thread);
    creel_free(worker);
}

static bool await_admission(struct creel_worker *worker)
{
    creel_pool *pool = worker->pool;
    creel_mutex_lock(&pool->mutex);
    while (worker->admission == ADMISSION_PENDING)
        creel_waitq_wait(&pool->staffing, &pool->mutex, &(creel_waiter){0}, CREEL_NEVER, NULL);
    const bool is_granted = worker->admission == ADMISSION_GRANTED;
    creel_mutex_unlock(&pool->mutex);
    return is_granted;
}

static size_t startable_locked(const creel_pool *pool)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    return pool->is_cancelled ? 0 : pool->waiting;
}

/* A submit may wake nobody while woken workers are on their way, so each of those wakes others for the tasks
 * beyond its own. A spare one need not: the resize that made it spare woke every worker. */
static void await_task_locked(creel_pool *pool, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    creel_contender contender = {.need = 1};
    creel_contest_wait(&pool->idle, &pool->mutex, &contender, CREEL_NEVER, NULL);
    if (startable_locked(pool) > 1 && pool->serving <= pool->threads)
        creel_contest_offer(&pool->idle, pool->waiting - 1, wakeups);
}

/* Returns once the pool has a worker to spare, having taken this one out of `serving`. */
static void serve(struct creel_worker *worker)
{
    creel_pool *pool = worker->pool;
    creel_mutex_lock(&pool->mutex);
    creel_frame_enter_locked(&worker->frame, pool, &worker->stop);
    creel_wakeups wakeups = {0};
    while (pool->serving <= pool->threads) {
        /* A pause to let tasks gather would hold up the submitter of a small pool. */
        const bool may_gather = pool->capacity >= 128;
        const uint64_t seen = creel_jobs_run_and_unlock(&worker->frame, wakeups);
        wakeups = (creel_wakeups){0};
        const bool has_moved = creel_spin_until_moved(&pool->published, seen, may_gather, CREEL_NEVER);
        creel_mutex_lock(&pool->mutex);
        if (!has_moved && startable_locked(pool) == 0 && pool->serving <= pool->threads)
            await_task_locked(pool, &wakeups);
    }
    pool->serving--;
    creel_frame_leave_locked(&worker->frame);
    creel_mutex_unlock(&pool->mutex);
}

static void worker_main(void *ctx)
{
    struct creel_worker *worker = ctx;
    creel_pool *pool = worker->pool;
    if (!await_admission(worker))
        return;
    if (pool->setup.on_start)
        pool->setup.on_start(pool->setup.ctx);
    creel_stop_on(NULL); /* in case `on_start` chose one, which would end the waits for tasks */
    creel_event_init(&worker->stop);
    serve(worker);
    creel_event_finish(&worker->stop);
    if (pool->setup.on_stop)
        pool->setup.on_stop(pool->setup.ctx);

    creel_wakeups wakeups = {0};
    creel_mutex_lock(&pool->mutex);
    struct creel_worker *previous = pool->last_ended;
    pool->last_ended = worker;
    creel_link_remove(&worker->link);
    if (creel_link_is_empty(&pool->workers))
        creel_waitq_claim_all(&pool->staffing, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    join_worker(previous);
}

/* The threads that one call has started. */
struct recruits {
    struct creel_worker *first;
    size_t count;
};

static creel_status recruit_worker(creel_pool *pool, struct recruits *recruits)
{
    struct creel_worker *worker = creel_alloc_aligned(sizeof *worker);
    if (!worker)
        return CREEL_NO_MEMORY;
    worker->thread = (creel_spawned){.run = worker_main, .ctx = worker, .setup = pool->setup};
    worker->pool = pool;
    worker->next = recruits->first;
    const int error = creel_spawn(&worker->thread);
    if (error != 0) {
        creel_free(worker);
        errno = error;
        return CREEL_SYSTEM;
    }
    recruits->first = worker;
    recruits->count++;
    return CREEL_OK;
}

/* Starts threads until they and those serving make `threads`. It unlocks meanwhile, so it counts afresh after
 * each. */
static creel_status recruit_locked(creel_pool *pool, size_t threads, struct recruits *recruits)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    if (threads > MOST_WORKERS) {
        errno = EAGAIN;
        return CREEL_SYSTEM;
    }
    creel_status status = CREEL_OK;
    while (status == CREEL_OK && !pool->is_ending && pool->serving + recruits->count < threads) {
        creel_mutex_unlock(&pool->mutex);
        status = recruit_worker(pool, recruits);
        creel_mutex_lock(&pool->mutex);
    }
    return pool->is_ending ? CREEL_CLOSED : status;
}

static void tell_recruits_locked(creel_pool *pool, const struct recruits *recruits, enum admission admission,
                                 creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&pool->mutex);
    for (struct creel_worker *worker = recruits->first; worker; worker = worker->next)
        worker->admission = admission;
    if (recruits->first)
        creel_waitq_claim_all(&pool->staffing, wakeups);
}

/* Any worker may turn out to be spare, so all the idle ones look. None sleeps while one is spare. */
static void staff_and_unlock(creel_pool *pool, size_t threads, const struct recruits *recruits)
{
    creel_wakeups wakeups = {0};
    tell_recruits_locked(pool, recruits, ADMISSION_GRANTED, &wakeups);
    pool->threads = threads;
    pool->serving += recruits->count;
    for (struct creel_worker *worker = recruits->first; worker; worker = worker->next)
        creel_link_append(&pool->workers, &worker->link);
    if (pool->serving > threads)
        creel_contest_offer(&pool->idle, CREEL_ENDLESS_WORK, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
}

static void dismiss_and_unlock(creel_pool *pool, const struct recruits *recruits)
{
    const int error = errno;
    creel_wakeups wakeups = {0};
    tell_recruits_locked(pool, recruits, ADMISSION_REFUSED, &wakeups);
    creel_unlock_and_wake(&pool->mutex, &wakeups);
    for (struct creel_worker *worker = recruits->first, *next; worker; worker = next) {
        next = worker->next;
        join_worker(worker);
    }
    errno = error;
}

/* `published` is NULL, or where to store the pool once nothing can fail, but before `on_start` can look. */
static creel_status set_thread_count(creel_pool *pool, size_t threads, creel_pool **published)
{
    if (threads == 0)
        threads = creel_recount_cpus();
    struct recruits recruits = {0};
    const creel_cancel_state state = creel_cancel_defer();
    creel_mutex_lock(&pool->mutex);
    const creel_status status = recruit_locked(pool, threads, &recruits);
    if (status == CREEL_OK) {
        if (published)
            *published = pool;
        staff_and_unlock(pool, threads, &recruits);
    } else {
        dismiss_and_unlock(pool, &recruits);
    }
    creel_cancel_restore(state);
    return status;
}

creel_status creel_pool_resize(creel_pool *pool, size_t threads)
{
    return creel_pool_is_usable(pool) ? set_thread_count(pool, threads, NULL) : CREEL_INVALID;
}

static void free_pool(creel_pool *pool)
{
    creel_mutex_destroy(&pool->mutex);
    creel_contest_destroy(&pool->idle);
    creel_contest_destroy(&pool->submitters);
    creel_waitq_destroy(&pool->joiners);
    creel_waitq_destroy(&pool->staffing);
    creel_detector_forget((const void *)&pool->published);
    creel_free(pool->ring.slots);
    creel_free(pool);
}

/* Cuts between the characters of UTF-8, not through one. */
static void copy_thread_name(char to[CREEL_THREAD_NAME_SIZE], const char *name)
{
    size_t length = strnlen(name, CREEL_THREAD_NAME_SIZE - 1);
    while (length > 0 && ((unsigned char)name[length] & 0xC0) == 0x80)
        length--;
    memcpy(to, name, length);
}

creel_status creel_pool_create_sized(creel_pool **pool, const creel_pool_options *options,
                                     size_t options_size)
{
    creel_pool_options ours;
    if (!pool || !creel_sized_read(&ours, sizeof ours, options, options_size))
        return CREEL_INVALID;
    creel_pool *made = creel_alloc_aligned(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    made->forks = creel_forks;
    made->setup = creel_thread_setup_default();
    made->setup.stack_size = ours.stack_size;
    made->setup.on_start = ours.on_start;
    made->setup.on_stop = ours.on_stop;
    made->setup.ctx = ours.ctx;
    if (ours.name)
        copy_thread_name(made->setup.name, ours.name);
    made->capacity = ours.capacity > 0 ? ours.capacity : SIZE_MAX;
    made->ring = creel_ring_empty(sizeof(creel_work));
    creel_mutex_init(&made->mutex);
    creel_link_init(&made->jobs);
    creel_link_init(&made->frames);
    creel_link_init(&made->workers);
    creel_contest_init(&made->idle, CREEL_PATIENCE_NS);
    creel_contest_init(&made->submitters, CREEL_PATIENCE_NS);
    creel_waitq_init(&made->joiners);
    creel_waitq_init(&made->staffing);

    const creel_status status = set_thread_count(made, ours.threads, pool);
    if (status != CREEL_OK) {
        const int error = errno;
        free_pool(made);
        errno = error;
    }
    return status;
}

/* The tasks are the parent's, and are not dropped. If the mutex was held at the fork, the lists may be half
 * changed, so what they hold is left. */
static void free_inherited_pool(creel_pool *pool)
{
    if (creel_mutex_try_lock(&pool->mutex)) {
        for (creel_link *link = pool->workers.next, *next; link != &pool->workers; link = next) {
            next = link->next;
            creel_free(CREEL_CONTAINER_OF(link, struct creel_worker, link));
        }
        creel_free(pool->last_ended);
        creel_free(pool->ring.slots);
        creel_mutex_unlock(&pool->mutex);
    }
    creel_free(pool);
}

/* Once a closed pool has no unfinished task, there is nobody left who may submit one. */
void creel_pool_destroy(creel_pool *pool)
{
    if (!pool || creel_pool_is_inside(pool))
        return;
    if (!creel_pool_is_usable(pool)) {
        free_inherited_pool(pool);
        return;
    }
    const creel_cancel_state state = creel_cancel_defer();
    creel_pool_close(pool);
    creel_pool_join(pool, CREEL_FOREVER);

    creel_mutex_lock(&pool->mutex);
    pool->is_ending = true;
    staff_and_unlock(pool, 0, &(struct recruits){0});

    creel_mutex_lock(&pool->mutex);
    while (!creel_link_is_empty(&pool->workers))
        creel_waitq_wait(&pool->staffing, &pool->mutex, &(creel_waiter){0}, CREEL_NEVER, NULL);
    struct creel_worker *last = pool->last_ended;
    creel_mutex_unlock(&pool->mutex);
    join_worker(last);
    CREEL_ASSERT(pool->unfinished == 0 && pool->serving == 0 && creel_link_is_empty(&pool->frames));
    free_pool(pool);
    creel_cancel_restore(state);
}
