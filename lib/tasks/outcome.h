/* A future's state, and how it is settled. Nothing here knows about pools.
 *
 * A future is pending, and then is settled once: it holds a value, or a failure. A value may then be taken.
 * A waiting task is to take under 200 bytes on x86-64, so the future keeps only the parts of the type that it
 * uses, and one area holds in turn the task and its outcome. */
#ifndef CREEL_LIB_TASKS_OUTCOME_H
#define CREEL_LIB_TASKS_OUTCOME_H

#include "sync/atomic.h"
#include "sync/waitq.h"

#include <creel/future.h>

enum creel_future_state {
    CREEL_FUTURE_PENDING,
    CREEL_FUTURE_VALUE,
    CREEL_FUTURE_TAKEN,
    CREEL_FUTURE_FAILURE
};

typedef struct creel_done_call {
    union {
        struct creel_done_call *next; /* while it is listed */
        creel_future *future;         /* as it is made */
    };
    void (*done)(creel_future *future, void *ctx);
    void *ctx;
} creel_done_call;

typedef struct creel_outcome {
    creel_status status;
    int error; /* errno, for CREEL_SYSTEM */
} creel_outcome;

struct creel_future {
    creel_refcount references;

    /* Constant. */
    bool (*copy)(void *item, void *ctx);
    void (*drop)(void *item, void *ctx);
    void *type_ctx;
    uint16_t size;           /* 0 if it has no value */
    uint16_t forks;          /* the low bits of creel_forks at its creation */
    bool is_task, is_member; /* the second: of a group */

    creel_hint has_settled; /* for a waiter to spin on */

    uint8_t state;     /* guarded by the mutex too; it is here to fill a gap */
    creel_mutex mutex; /* guards all below. It comes before a pool's */
    creel_waitq waiters;
    creel_done_call *done_calls; /* the latest first; NULL once it is settled */
    /* A task's creel_job while it is pending, and then the value or a creel_outcome. */
    _Alignas(max_align_t) unsigned char storage[];
};

/* A pending future with one reference, or NULL. `type` is NULL or valid. `job_size` is 0 unless the future is
 * a task's. */
creel_future *creel_future_new(const creel_type *type, size_t job_size);

static inline creel_type creel_future_type(const creel_future *future)
{
    return (creel_type){
        .size = future->size, .copy = future->copy, .drop = future->drop, .ctx = future->type_ctx};
}

/* Both can lead to the same for another future, so they are for creel_nest. The first is given a
 * creel_done_call, and the second a future whose value the caller has to itself. */
void creel_future_call_done(void *call);
void creel_future_drop_value(void *future);

/* Settles a pending future, unlocks it, wakes its waiters and calls each `done`. Only an outcome of CREEL_OK
 * reads `value`, and moves it in. */
void creel_future_settle_and_unlock(creel_future *future, creel_outcome outcome, const void *value);

#endif
