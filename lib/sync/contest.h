/* A wait queue whose waiters compete for work: getters for items, putters for room, threads for a lock.
 *
 * Work is not handed to a woken thread. It has to try for it, and a running thread may get there first, which
 * keeps a busy object from sleeping at every call. Two rules limit the harm that this can do.
 *
 * Stalls. A woken thread may be held up for long, in a signal handler or a debugger. So while work depends on
 * woken threads, one listed waiter, the standby, has an alarm set. When it rings, the contest stops counting
 * on those threads, and the standby looks for work itself. The role lapses once nobody has been woken for a
 * while. Nothing covers for a standby that stalls at the same time.
 *
 * Starvation. A waiter that has waited for a millisecond and is then overtaken becomes the favoured one. The
 * work that it needs is reserved: callers that are willing to wait leave that much. The standby's alarm also
 * ends the favour of a waiter that has not come for its work.
 *
 * The owner's mutex guards a contest and its contenders. Whenever it is unlocked:
 *   - the standby, if there is one, is listed;
 *   - the favoured contender, if there is one, belongs to a call that has not returned; and
 *   - if there are both listed waiters and work for them, some thread that will take or offer that work is
 *     awake or has an alarm set. The owner keeps this true by calling creel_contest_offer. */
#ifndef CREEL_LIB_SYNC_CONTEST_H
#define CREEL_LIB_SYNC_CONTEST_H

#include "sync/timing.h"
#include "sync/waitq.h"

/* One call's part in a contest, through all of its sleeps. Starts zeroed, but for `need`. */
typedef struct creel_contender {
    creel_waiter waiter;
    size_t need;    /* units of work, at least 1 */
    int64_t since;  /* when it first had to wait */
    unsigned epoch; /* the contest's, when it was last woken for work */
    bool is_listed;
    bool is_counted; /* in `awake`, if the epoch is still the same */
} creel_contender;

typedef struct creel_contest {
    creel_waitq waiters;
    size_t awake, awake_need; /* contenders woken for work and yet to look for it, and their total need */
    creel_contender *favoured, *standby; /* or NULL */
    int64_t alarm;                       /* the standby's */
    int64_t favour_ends;                 /* when the favoured one, if it has been woken, counts as stalled */
    int64_t patience_ns;                 /* constant: how long a woken thread has to come for its work */
    unsigned epoch;                      /* how many alarms have rung. Each one sets `awake` back to 0 */
    unsigned alarms_left;                /* before the standby's role lapses */
} creel_contest;

/* An amount of work that wakes everyone, as when the object is closed. */
#define CREEL_ENDLESS_WORK SIZE_MAX

void creel_contest_init(creel_contest *contest, int64_t patience_ns);
void creel_contest_destroy(creel_contest *contest);

/* For a call that has just made work. A busy object can skip the offer while a woken thread is on its way:
 * that thread offers the rest as it arrives, and the standby does so if it is stalled. */
static CREEL_INLINE bool creel_contest_needs_offer(const creel_contest *contest)
{
    return CREEL_UNLIKELY(contest->waiters.count > 0) && (contest->awake == 0 || !contest->standby);
}

/* Claims waiters, in order, for as much of `work` as woken threads will not do. `work` is all that there is,
 * not only what is new. Call it after making work, and after a wait that will not take its share. */
void creel_contest_offer(creel_contest *contest, size_t work, creel_wakeups *wakeups);

/* How much of `work` a caller that is willing to wait may take. `contender` is NULL if it has not waited. */
static CREEL_INLINE size_t creel_contest_unreserved(const creel_contest *contest, size_t work,
                                                    const creel_contender *contender)
{
    if (CREEL_LIKELY(!contest->favoured) || contest->favoured == contender)
        return work;
    return work - creel_min(work, contest->favoured->need);
}

/* The same for a caller that will not wait. It ignores the reservation of a single unit, but respects a
 * larger one, which such callers could otherwise keep from ever being met. */
size_t creel_contest_unreserved_now(const creel_contest *contest, size_t work);

/* The longest waiting of those listed, or NULL. */
creel_contender *creel_contest_first(const creel_contest *contest);

/* One call's wait for one unit of work. It goes inside a struct that holds whatever its functions need. */
typedef struct creel_contest_call {
    int64_t deadline;
    /* How much work there is now, reserved or not. It runs with the mutex held, and may move the deadline. */
    size_t (*look)(struct creel_contest_call *call);
    /* Runs with the mutex held if pthread_cancel ends the wait, and must offer the work and unlock. It may be
     * NULL if cancellation is put off. */
    void (*cancelled)(struct creel_contest_call *call);
    creel_contest *contest; /* these two start zeroed */
    creel_contender contender;
} creel_contest_call;

/* Waits until the call may take a unit of work. The caller holds `mutex`, and does again on return.
 *   - CREEL_OK means that `look` has just found work, and the mutex has been held since. Before the deadline
 *     that work is not reserved for another. At the deadline it may be, so that no call fails for the sake of
 *     a favoured waiter. CREEL_TIMEOUT means that there is none, and CREEL_CANCELLED that the stop event
 *     ended the wait.
 *   - The call keeps its place in line through all of its sleeps, and can become the favoured one.
 *   - However it ends, the call has left the contest and has nothing reserved. It may have been woken for
 *     work that it does not take, so the caller must offer any that is left before it unlocks. */
creel_status creel_contest_await(creel_contest *contest, creel_mutex *mutex, creel_contest_call *call);

/* One sleep of such a wait. Gives CREEL_OK when the caller should look for work again. `cancelled` must call
 * creel_contest_dequeued first. */
creel_status creel_contest_wait(creel_contest *contest, creel_mutex *mutex, creel_contender *contender,
                                int64_t deadline, creel_cancelled_fn cancelled);

/* The steps of both, for a queue, whose callers may wait in several contests with the steps of waitq.h. */

/* Another thread took the work that `contender` was due. Favours it, if it has waited long and longest. */
void creel_contest_overtaken(creel_contest *contest, creel_contender *contender);

/* Every call that has waited ends with this, whatever its outcome. True if it had been favoured, so that the
 * caller must offer what was reserved. */
static inline bool creel_contest_withdraw(creel_contest *contest, const creel_contender *contender)
{
    if (CREEL_LIKELY(!contest->favoured) || contest->favoured != contender)
        return false;
    contest->favoured = NULL;
    return true;
}

/* Gives a contender its place in the order, even if it need not sleep yet. False if it has one already. */
bool creel_contest_arrive(creel_contest *contest, creel_contender *contender);
/* Before creel_waitq_add, and after creel_waitq_leave. */
void creel_contest_enqueuing(creel_contest *contest, creel_contender *contender);
void creel_contest_dequeued(creel_contest *contest, creel_contender *contender);

/* When a listed contender has to wake, if nothing wakes it sooner. */
static inline int64_t creel_contest_alarm(const creel_contest *contest, const creel_contender *contender)
{
    return contest->standby == contender ? contest->alarm : CREEL_NEVER;
}

/* After a sleep that no claim ended. True if its alarm has rung, so that the contender must look for work. */
bool creel_contest_check_alarm(creel_contest *contest, const creel_contender *contender);
/* `keeper` is a waiter that has set its own alarm for work at `due`, such as taking a delayed item. This
 * makes sure that another waiter, if there is one, stands by for that work. With no keeper, the work is that
 * of the woken threads. `volunteer` is NULL, or a listed contender that has yet to sleep, and so needs no
 * nudge to set its alarm. */
void creel_contest_cover(creel_contest *contest, int64_t due, const creel_contender *keeper,
                         creel_contender *volunteer);

#endif
