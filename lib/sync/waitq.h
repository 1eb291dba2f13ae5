/* The wait queue: outside the mailbox, the only code that sleeps, times out, is stopped or is cancelled.
 *
 * A waiter lives on its thread's stack. The mutex of the object that owns the queue guards both. A waiter is
 * either
 *   - listed: it is in the queue; or
 *   - claimed: a waker has taken it out, and will post to its thread once, after unlocking.
 *
 * A claimed waiter may not return before it has consumed that post, even if its wait has ended in another
 * way meanwhile. A waker touches nothing but waiters after its unlock, so the object may be destroyed once
 * they have returned. */
#ifndef CREEL_LIB_SYNC_WAITQ_H
#define CREEL_LIB_SYNC_WAITQ_H

#include "base/link.h"
#include "sync/mutex.h"
#include "sync/parker.h"

#include <creel/common.h>

typedef struct creel_waitq {
    size_t count;     /* listed */
    size_t in_flight; /* claimed, and yet to take the mutex again */
    creel_link waiters;
    uint64_t tickets;
} creel_waitq;

/* Starts zeroed. A call that sleeps several times uses the same one, and so keeps its place in the queue. */
typedef struct creel_waiter {
    creel_link link;
    creel_waitq *queue;
    struct creel_sleeper *sleeper;
    struct creel_waiter *next_wakeup;
    uint64_t ticket;          /* its order of first arrival, from 1 */
    uint64_t stop_generation; /* see creel_stop_is_due */
    size_t nudges;            /* since it was added */
    bool claimed;
} creel_waiter;

/* One sleep of one thread, in one queue or in several. */
typedef struct creel_sleeper {
    creel_parker parker;
    const void *tag; /* for race detectors */
    int cpu;
    /* The posts owed to it by the queues that it has left, and those that it has taken. Only its own thread
     * uses these. */
    size_t claims, consumed;
    creel_waiter stop_waiter; /* in the stop event's queue, if the thread has one */
} creel_sleeper;

/* Claimed waiters, to be woken after unlocking. Starts zeroed. */
typedef struct creel_wakeups {
    creel_waiter *first, *last;
} creel_wakeups;

/* The core of an event, which every wait has to know because it may be the thread's stop event. */
typedef struct creel_flag {
    creel_mutex mutex; /* guards all below */
    bool is_set;
    uint64_t sets;       /* how many times it has been set */
    creel_waitq waiters; /* empty while it is set */
} creel_flag;

void creel_waitq_init(creel_waitq *queue);
void creel_waitq_destroy(creel_waitq *queue);

/* Fixes a waiter's place in the order. Adding a waiter does this, if it has no ticket yet. */
static inline void creel_waitq_draw_ticket(creel_waitq *queue, creel_waiter *waiter)
{
    waiter->ticket = ++queue->tickets;
}

/* The longest waiting, and the one after a listed waiter; or NULL. */
creel_waiter *creel_waitq_first(const creel_waitq *queue);
creel_waiter *creel_waitq_next(const creel_waiter *waiter);

void creel_waiter_claim(creel_waiter *waiter, creel_wakeups *wakeups);
/* Ends a listed waiter's sleep and leaves it listed, so that its thread can set a new alarm. This posts at
 * once, under the mutex, so it is for rare events. */
void creel_waiter_nudge(creel_waiter *waiter);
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

/* Runs in a thread that pthread_cancel is ending, once its waiter has left the queue. It holds the mutex, and
 * must pass on what the waiter was given and unlock. */
typedef void (*creel_cancelled_fn)(creel_waiter *waiter);

/* Sleeps with `mutex` unlocked, and returns holding it. Gives CREEL_OK if the waiter was claimed, and
 * otherwise CREEL_CANCELLED for the stop event, or CREEL_TIMEOUT for the deadline or a nudge. A cancellation
 * point. `cancelled` may be NULL where a claim hands over nothing. */
creel_status creel_waitq_wait(creel_waitq *queue, creel_mutex *mutex, creel_waiter *waiter, int64_t deadline,
                              creel_cancelled_fn cancelled);

/* The same in steps, for a wait in several queues: init, add to each, sleep, leave each, finish. Add and
 * leave need that queue's mutex, and the others need none held. */
void creel_sleeper_init(creel_sleeper *sleeper);
void creel_waitq_add(creel_waitq *queue, creel_waiter *waiter, creel_sleeper *sleeper);
/* True if the stop event ended it. `cancelled` must leave and finish. */
bool creel_sleeper_sleep(creel_sleeper *sleeper, int64_t deadline, uint64_t *stop_generation,
                         void (*cancelled)(void *ctx), void *ctx);
void creel_waitq_leave(creel_waiter *waiter);
void creel_sleeper_finish(creel_sleeper *sleeper);

/* Whether the thread's stop event is set, or has been since the first call with this `generation`, which
 * starts at 0. So a wait that is made of several sleeps cannot miss a set that is cleared at once. */
bool creel_stop_is_due(uint64_t *generation);

#endif
