/* Worker threads that run tasks. See creel_pool(3). */
#ifndef CREEL_POOL_H
#define CREEL_POOL_H

#include <creel/future.h>

CREEL_BEGIN_DECLS

typedef struct creel_pool creel_pool;

typedef struct creel_pool_options {
    size_t threads;              /* 0: one for each CPU that the caller may use, within its quota */
    size_t capacity;             /* tasks waiting and running together; 0: unbounded */
    size_t stack_size;           /* 0: the system's */
    const char *name;            /* for the threads, as debuggers show them; copied, and cut to fit */
    void (*on_start)(void *ctx); /* in each worker, before its first task */
    void (*on_stop)(void *ctx);  /* and after its last */
    void *ctx;
} creel_pool_options;

typedef struct creel_task {
    /* `result` is zeroed, or NULL if the task has none. CREEL_OK moves it to the future. */
    creel_status (*run)(void *result, void *ctx);
    void *ctx;
    void (*drop)(void *ctx);  /* optional; called once, after `run` or instead of it */
    const creel_type *result; /* NULL: none. Copied */
    void *reserved[2];        /* zero */
} creel_task;

typedef struct creel_pool_stats {
    uint64_t submitted, succeeded, failed, cancelled;
    size_t threads, waiting, running;
    bool closed;
} creel_pool_stats;

CREEL_MUST_CHECK creel_status creel_pool_create_sized(creel_pool **pool, const creel_pool_options *options,
                                                      size_t options_size);
/* NULL options make an unbounded pool with a thread for each CPU. */
CREEL_MUST_CHECK static inline creel_status creel_pool_create(creel_pool **pool,
                                                              const creel_pool_options *options)
{
    return creel_pool_create_sized(pool, options, sizeof *options);
}
/* Closes it, waits for every task, and joins the threads. */
void creel_pool_destroy(creel_pool *pool);

/* Waits for room. After a failure, `drop` is not called. `future` is optional; the caller releases it. */
creel_status creel_pool_submit(creel_pool *pool, const creel_task *task, creel_future **future,
                               creel_timeout timeout);
/* The same for a task whose `ctx` is a box. If the task is not accepted, even because the thread is
 * cancelled, one reference to the box is released. */
creel_status creel_pool_submit_boxed(creel_pool *pool, const creel_task *task, creel_future **future,
                                     creel_timeout timeout);
/* Waits until no task waits or runs, and each `drop` and `done` has returned. */
creel_status creel_pool_join(creel_pool *pool, creel_timeout timeout);
/* From now on only the pool's own tasks may submit. */
creel_status creel_pool_close(creel_pool *pool);
/* Cancels every task. From now on nobody may submit. */
creel_status creel_pool_cancel(creel_pool *pool);
/* 0 is as in the options. Spare workers finish the tasks that they are running. */
creel_status creel_pool_resize(creel_pool *pool, size_t threads);
/* 0 is no limit. Nothing is discarded. */
creel_status creel_pool_set_capacity(creel_pool *pool, size_t capacity);

/* Calls `body` on runs that cover [0, count) once, in the caller and in free workers, and returns the first
 * failure once every run has ended. A `grain` of 0 lets the library choose. See creel_pool_for(3). */
creel_status creel_pool_for(creel_pool *pool, size_t count, size_t grain,
                            creel_status (*body)(size_t begin, size_t end, void *ctx), void *ctx);

creel_status creel_pool_get_stats_sized(creel_pool *pool, creel_pool_stats *stats, size_t stats_size);
static inline creel_status creel_pool_get_stats(creel_pool *pool, creel_pool_stats *stats)
{
    return creel_pool_get_stats_sized(pool, stats, sizeof *stats);
}

CREEL_END_DECLS

#endif
