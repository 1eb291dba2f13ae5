/* A pthread mutex that backs off before it blocks. */
#ifndef CREEL_LIB_SYNC_MUTEX_H
#define CREEL_LIB_SYNC_MUTEX_H

#include "base/compiler.h"

#include <pthread.h>
#include <stdbool.h>

typedef struct creel_mutex {
    pthread_mutex_t native;
} creel_mutex;

/* clang-format off */
#define CREEL_MUTEX_INITIALIZER {.native = PTHREAD_MUTEX_INITIALIZER}
/* clang-format on */

void creel_mutex_init(creel_mutex *mutex);
/* Waits for a call that has had its effect, but has yet to unlock. */
void creel_mutex_destroy(creel_mutex *mutex);

/* How to wait for a mutex that is held, before blocking. */
typedef enum creel_backoff {
    /* Staying away lets the holder make many calls with the data in its own cache, where polling would move
     * the cache lines across for each one. */
    CREEL_PAUSE,
    /* Stays away for longer. Not for a queue, whose other side would run dry and sleep too. */
    CREEL_NAP,
    /* For one mutex of many: its holder is about to move on, and the threads do most of their work apart. */
    CREEL_POLL
} creel_backoff;

CREEL_COLD void creel_mutex_lock_contended(creel_mutex *mutex, creel_backoff backoff);

static CREEL_INLINE bool creel_mutex_try_lock(creel_mutex *mutex)
{
    return pthread_mutex_trylock(&mutex->native) == 0;
}

static CREEL_INLINE void creel_mutex_lock_with(creel_mutex *mutex, creel_backoff backoff)
{
    if (CREEL_UNLIKELY(!creel_mutex_try_lock(mutex)))
        creel_mutex_lock_contended(mutex, backoff);
}

static CREEL_INLINE void creel_mutex_lock(creel_mutex *mutex)
{
    creel_mutex_lock_with(mutex, CREEL_PAUSE);
}

static CREEL_INLINE void creel_mutex_unlock(creel_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->native);
}

#endif
