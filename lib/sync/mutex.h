/* The library's only lock. It has two implementations, and a process uses one of them throughout:
 *   - the fast mutex (fast_mutex.h), whose lock is one exchange and whose unlock is one store; or
 *   - a pthread mutex (native_mutex.c), under a race detector, where there is no futex, and when the library
 *     is configured with --disable-fast-mutex.
 * Either way a thread that finds it held backs off before it sleeps. No call here changes errno. */
#ifndef CREEL_LIB_SYNC_MUTEX_H
#define CREEL_LIB_SYNC_MUTEX_H

#include "base/clock.h"
#include "sync/fast_mutex.h"
#include "sync/held.h"

#include <pthread.h>

typedef union creel_mutex {
    pthread_mutex_t native;
    creel_fast_mutex fast;
} creel_mutex;

/* On Linux this is all zeros, which is an unlocked fast mutex too. */
/* clang-format off */
#define CREEL_MUTEX_INITIALIZER {.native = PTHREAD_MUTEX_INITIALIZER}
/* clang-format on */

void creel_mutex_init(creel_mutex *mutex);
/* Waits for a call that has had its effect, but has yet to unlock. */
void creel_mutex_destroy(creel_mutex *mutex);

/* How to wait for a mutex that is held, before sleeping. */
typedef enum creel_backoff {
    /* Retries after growing pauses. The holder can then make many calls with the data in its own cache, where
     * polling would move the cache lines across for each one. */
    CREEL_PAUSE,
    /* Retries soon. For one mutex of many, whose holder is about to move on to another. */
    CREEL_POLL
} creel_backoff;

/* For a mutex that was just found held. False at the deadline. */
CREEL_COLD bool creel_mutex_lock_contended(creel_mutex *mutex, creel_backoff backoff, int64_t deadline);

/* The pthread implementation. Tests that count or schedule locks select it, and replace these functions. */
void creel_native_mutex_init(creel_mutex *mutex);
void creel_native_mutex_destroy(creel_mutex *mutex);
bool creel_native_mutex_try_lock(creel_mutex *mutex);
bool creel_native_mutex_lock(creel_mutex *mutex, int64_t deadline);
void creel_native_mutex_unlock(creel_mutex *mutex);

static CREEL_INLINE bool creel_mutex_try_lock(creel_mutex *mutex)
{
    const bool is_locked = CREEL_LIKELY(creel_host.fast_mutex) ? creel_fast_mutex_try_lock(&mutex->fast)
                                                               : creel_native_mutex_try_lock(mutex);
    if (is_locked)
        creel_held_add(mutex);
    return is_locked;
}

static CREEL_INLINE void creel_mutex_lock_with(creel_mutex *mutex, creel_backoff backoff)
{
    if (CREEL_UNLIKELY(!creel_mutex_try_lock(mutex)))
        creel_mutex_lock_contended(mutex, backoff, CREEL_NEVER);
}

static CREEL_INLINE void creel_mutex_lock(creel_mutex *mutex)
{
    creel_mutex_lock_with(mutex, CREEL_PAUSE);
}

static CREEL_INLINE void creel_mutex_unlock(creel_mutex *mutex)
{
    creel_held_remove(mutex);
    if (CREEL_LIKELY(creel_host.fast_mutex))
        creel_fast_mutex_unlock(&mutex->fast);
    else
        creel_native_mutex_unlock(mutex);
}

#endif
