/* A creel_lock is an owner's name under a mutex. A list or deque embeds one. A call on that container waits
 * until no other thread owns the lock, and then holds only the mutex. So it costs one mutex operation,
 * whether or not anyone uses the lock.
 *
 * A waiter needs the mutex to leave the queue when its time runs out, and a call such as a sort may be long.
 * So while an acquire with a timeout is waiting, a call on the container borrows the lock instead: it becomes
 * the owner for its duration, and unlocks the mutex. */
#ifndef CREEL_LIB_COORD_LOCK_INTERNAL_H
#define CREEL_LIB_COORD_LOCK_INTERNAL_H

#include "base/thread.h"
#include "sync/contest.h"

#include <creel/lock.h>

struct creel_lock {
    creel_mutex mutex; /* guards all but the last three */
    creel_owner owner; /* a thread's name, or 0 */
    unsigned timed_waiters;
    bool is_borrowed; /* only the borrower writes this, so it may read it without the mutex */
    size_t depth;     /* acquires by the owner; a borrowing does not count */
    creel_contest contest;
    size_t mentions;                /* the owner's scratch space in release_all */
    bool is_recursive, is_embedded; /* constant */
};

void creel_lock_init_embedded(creel_lock *lock);
void creel_lock_finish(creel_lock *lock);

static inline bool creel_lock_is_mine(const creel_lock *lock)
{
    return creel_self.name && creel_owner_read(&lock->owner) == creel_self.name;
}

/* For a cond wait. The first leaves the lock with no owner and claims a waiter to take it. If `gives_way`,
 * the lock is also reserved for that waiter. The second waits without limit, and is not a cancellation point.
 */
void creel_lock_vacate_locked(creel_lock *lock, bool gives_way, creel_wakeups *wakeups);
void creel_lock_retake_locked(creel_lock *lock, size_t depth);

CREEL_COLD void creel_lock_enter_contended(creel_lock *lock);
CREEL_COLD void creel_lock_end_borrowing(creel_lock *lock);

/* These two bracket one call on the container that embeds the lock. */
static CREEL_INLINE void creel_lock_enter(creel_lock *lock)
{
    creel_mutex_lock(&lock->mutex);
    if (CREEL_UNLIKELY(creel_owner_read(&lock->owner) | lock->timed_waiters))
        creel_lock_enter_contended(lock);
}

static CREEL_INLINE void creel_lock_leave(creel_lock *lock)
{
    if (CREEL_UNLIKELY(lock->is_borrowed))
        creel_lock_end_borrowing(lock);
    else
        creel_mutex_unlock(&lock->mutex);
}

/* Whether the caller is between those two. It is a macro because only assertions may use it. */
#define creel_lock_is_entered(lock)                                                                          \
    (creel_mutex_is_held(&(lock)->mutex) || (creel_lock_is_mine(lock) && (lock)->is_borrowed))

#endif
