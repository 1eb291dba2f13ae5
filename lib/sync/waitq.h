/* The wait queue: the only code that sleeps, times out or is cancelled in a wait.
 *
 * A waiter lives on its thread's stack, and the owner's mutex guards it and the queue. It is either
 *   - listed: in the queue; or
 *   - claimed: a waker has taken it out, and will post once, after unlocking.
 *
 * A claimed waiter may not return before it has consumed that post, even if it has timed out or been
 * cancelled meanwhile. A waker touches nothing but waiters after its unlock, so the owner may be destroyed
 * once they have returned. */
#ifndef CREEL_LIB_SYNC_WAITQ_H
#define CREEL_LIB_SYNC_WAITQ_H

#include "base/link.h"
#include "sync/mutex.h"
#include "sync/parker.h"

typedef struct creel_waitq {
    size_t count;     /* listed */
    size_t in_flight; /* claimed, and yet to take the mutex again */
    creel_link waiters;
} creel_waitq;

/* One thread's sleep, in one queue or in several. */
typedef struct creel_sleeper {
    creel_parker parker;
    const void *tag; /* for detectors; a stack address would crash DRD */
    int cpu;
    size_t claims, consumed; /* the sleeping thread's own */
} creel_sleeper;

typedef struct creel_waiter {
    creel_link link;
    creel_waitq *queue;
    creel_sleeper *sleeper;
    struct creel_waiter *next_wakeup;
    bool claimed;
} creel_waiter;

/* Claimed waiters, to be woken after unlocking. Starts zeroed. */
typedef struct creel_wakeups {
    creel_waiter *first, *last;
} creel_wakeups;

void creel_waitq_init(creel_waitq *queue);
void creel_waitq_destroy(creel_waitq *queue);

/* The longest waiting, and the one after a listed waiter; or NULL. */
creel_waiter *creel_waitq_first(const creel_waitq *queue);
creel_waiter *creel_waitq_next(const creel_waiter *waiter);

void creel_waiter_claim(creel_waiter *waiter, creel_wakeups *wakeups);
/* Claims up to `count`, the longest waiting first. */
void creel_waitq_claim(creel_waitq *queue, size_t count, creel_wakeups *wakeups);

static inline void creel_waitq_claim_all(creel_waitq *queue, creel_wakeups *wakeups)
{
    if (queue->count > 0)
        creel_waitq_claim(queue, SIZE_MAX, wakeups);
}

void creel_wakeups_send(const creel_wakeups *wakeups);

static CREEL_INLINE void creel_unlock_and_wake(creel_mutex *mutex, const creel_wakeups *wakeups)
{
    creel_mutex_unlock(mutex);
    if (wakeups->first)
        creel_wakeups_send(wakeups);
}

/* Runs in a cancelled thread, once its waiter has left the queue. It holds the mutex, and must pass on what
 * the waiter was given and unlock. */
typedef void (*creel_cancelled_fn)(creel_waiter *waiter);

/* Sleeps with `mutex` released, and returns holding it: true if claimed, false at the deadline.
 * A cancellation point. `cancelled` may be NULL where a claim hands over nothing. */
bool creel_waitq_wait(creel_waitq *queue, creel_mutex *mutex, creel_waiter *waiter, int64_t deadline,
                      creel_cancelled_fn cancelled);

/* The same in steps, for a wait in several queues: init, add to each, sleep, leave each, finish. Add and
 * leave need that queue's mutex, and the others need none held. `cancelled` must leave and finish. */
void creel_sleeper_init(creel_sleeper *sleeper, const creel_waitq *any_queue);
void creel_waitq_add(creel_waitq *queue, creel_waiter *waiter, creel_sleeper *sleeper);
void creel_sleeper_sleep(creel_sleeper *sleeper, int64_t deadline, void (*cancelled)(void *ctx), void *ctx);
void creel_waitq_leave(creel_waiter *waiter);
void creel_sleeper_finish(creel_sleeper *sleeper);

#endif
