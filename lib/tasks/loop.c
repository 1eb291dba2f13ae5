/* The parallel loop. The caller and some helpers, which are the tasks of a group, draw runs until none is
 * left. The runs are dealt into shares, and each thread begins with its own. So threads seldom contend for a
 * counter, and in a loop that is repeated they find the same data in their caches. */
#include "base/cancel.h"
#include "sync/identity.h"
#include "sync/nest.h"
#include "tasks/job.h"

#include <errno.h>

/* More runs even out uneven items, and each costs two atomic operations. */
enum { MOST_SHARES = 8, RUNS_PER_THREAD = 64 };

struct loop {
    creel_status (*body)(size_t begin, size_t end, void *ctx);
    void *ctx;
    size_t count, grain, threads;
    creel_group *group;
    creel_event *stop; /* every thread's, during its runs. It follows the caller's own */
    creel_serial arrivals;
    struct {
        _Alignas(CREEL_CACHE_LINE) creel_serial drawn;
    } shares[MOST_SHARES];
};

static creel_status draw_runs(struct loop *loop, size_t place)
{
    const size_t shares = creel_min(loop->threads, MOST_SHARES);
    const uint64_t runs = (loop->count - 1) / loop->grain + 1, each = (runs - 1) / shares + 1;
    const unsigned forks = creel_forks;
    for (size_t i = place; i < place + shares; i++) {
        const uint64_t first = i % shares * each;
        for (uint64_t run;
             (run = creel_serial_draw(&loop->shares[i % shares].drawn) - 1) < each && first + run < runs;) {
            const size_t begin = (size_t)(first + run) * loop->grain,
                         end = begin + creel_min(loop->grain, loop->count - begin);
            const creel_status status =
                creel_stop_requested() ? CREEL_CANCELLED : loop->body(begin, end, loop->ctx);
            if (CREEL_UNLIKELY(forks != creel_forks))
                pthread_exit(NULL); /* as the child of a task does, if it returns */
            if (status != CREEL_OK)
                return status;
        }
    }
    return CREEL_OK;
}

/* Each thread asks for two more, so a loop on a busy pool queues few tasks. A helper that is refused only
 * leaves more for the others. One that is still waiting when the runs are gone is taken back. */
static creel_status take_part(void *result, void *ctx)
{
    (void)result;
    struct loop *loop = ctx;
    const size_t place = (size_t)creel_serial_draw(&loop->arrivals) - 1;
    for (size_t helper = 2 * place + 1; helper < creel_min(2 * place + 3, loop->threads); helper++)
        creel_group_submit(loop->group, &(creel_task){.run = take_part, .ctx = loop}, NULL, CREEL_NOWAIT);
    creel_event *outer = creel_stop_on(loop->stop);
    const creel_status status = draw_runs(loop, place);
    const creel_outcome outcome = {status, errno};
    creel_stop_on(outer);
    if (status != CREEL_OK) {
        /* The failure comes first, or the runs that it stops could be taken for its cause. */
        creel_mutex_lock(&loop->group->pool->mutex);
        creel_group_fail_and_unlock(loop->group, outcome);
        creel_event_set(loop->stop);
    } else if (2 * place + 1 < loop->threads) {
        creel_group_take_back(loop->group);
    }
    return status;
}

static void take_callers_part(void *loop)
{
    take_part(NULL, loop);
}

/* The loop is listed as a running task is, so that a cancel of the pool stops its runs too. */
static creel_status run_loop_and_unlock(struct loop *loop, creel_pool *pool)
{
    creel_frame frame = {.pool = pool, .thread = creel_thread_name(), .stop = loop->stop};
    creel_link_append(&pool->frames, &frame.link);
    creel_mutex_unlock(&pool->mutex);
    creel_nest(take_callers_part, loop);
    const creel_status status = creel_group_wait(loop->group, CREEL_FOREVER);
    creel_mutex_lock(&pool->mutex);
    creel_link_remove(&frame.link);
    creel_mutex_unlock(&pool->mutex);
    return status;
}

creel_status creel_pool_for(creel_pool *pool, size_t count, size_t grain,
                            creel_status (*body)(size_t begin, size_t end, void *ctx), void *ctx)
{
    creel_event stop;
    struct loop loop = {.body = body, .ctx = ctx, .count = count, .stop = &stop};
    creel_status status = body ? creel_group_create(&loop.group, pool) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    creel_event_init(&stop);
    creel_event_follow_stop(&stop);
    const creel_cancel_state state = creel_cancel_defer();
    creel_stop_on(&stop);
    creel_mutex_lock(&pool->mutex);
    if (pool->is_cancelled || (pool->is_closed && !creel_pool_is_inside(pool)))
        status = CREEL_CLOSED;
    if (status == CREEL_OK && count > 0) {
        const size_t threads = pool->threads + (pool->threads == 1 && !creel_pool_is_worker(pool));
        loop.grain = grain > 0 ? grain : count / (RUNS_PER_THREAD * threads) + 1;
        loop.threads = creel_min(threads, (count - 1) / loop.grain + 1);
        status = run_loop_and_unlock(&loop, pool);
    } else {
        creel_mutex_unlock(&pool->mutex);
    }
    const int error = errno;
    creel_cancel_restore(state);
    creel_event_finish(&stop);
    creel_group_destroy(loop.group);
    errno = error;
    return status;
}
