/* A creel_lock is an owner's name under a mutex. A list or deque embeds one, and a call on it holds only the
 * mutex, once no other thread owns the lock: one mutex operation, whether or not anyone uses the lock. */
#ifndef CREEL_LIB_COORD_LOCK_INTERNAL_H
#define CREEL_LIB_COORD_LOCK_INTERNAL_H

#include "base/thread.h"
#include "sync/waitq.h"

#include <creel/lock.h>

struct creel_lock {
    creel_mutex mutex; /* guards the next three */
    uint64_t owner;    /* a thread's name, or 0 */
    size_t depth;
    creel_waitq waiters;
    size_t mentions;                /* the owner's scratch space in release_all */
    bool is_recursive, is_embedded; /* constant */
};

void creel_lock_init_embedded(creel_lock *lock);
void creel_lock_finish(creel_lock *lock);

static inline bool creel_lock_is_mine_locked(const creel_lock *lock)
{
    return lock->owner && lock->owner == creel_self.name;
}

/* Waits until nobody owns it; false at the deadline. Not a cancellation point. */
bool creel_lock_await_locked(creel_lock *lock, int64_t deadline);
/* Leaves it with no owner, and claims a waiter to take it. */
void creel_lock_vacate_locked(creel_lock *lock, creel_wakeups *wakeups);

CREEL_COLD void creel_lock_await_entry_locked(creel_lock *lock);

/* Brackets one call on the container that embeds the lock. */
static CREEL_INLINE void creel_lock_enter(creel_lock *lock)
{
    creel_mutex_lock_with(&lock->mutex, CREEL_NAP);
    if (CREEL_UNLIKELY(lock->owner) && lock->owner != creel_self.name)
        creel_lock_await_entry_locked(lock);
}

static CREEL_INLINE void creel_lock_leave(creel_lock *lock)
{
    creel_mutex_unlock(&lock->mutex);
}

#endif
