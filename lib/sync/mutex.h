/* A pthread mutex that backs off before it blocks. */
#ifndef CREEL_LIB_SYNC_MUTEX_H
#define CREEL_LIB_SYNC_MUTEX_H

#include "base/compiler.h"

#include <pthread.h>
#include <stdbool.h>

typedef struct creel_mutex {
    pthread_mutex_t native;
} creel_mutex;

void creel_mutex_init(creel_mutex *mutex);
/* Waits for a call that has had its effect, but has yet to unlock. */
void creel_mutex_destroy(creel_mutex *mutex);
CREEL_COLD void creel_mutex_lock_contended(creel_mutex *mutex);

static CREEL_INLINE bool creel_mutex_try_lock(creel_mutex *mutex)
{
    return pthread_mutex_trylock(&mutex->native) == 0;
}

static CREEL_INLINE void creel_mutex_lock(creel_mutex *mutex)
{
    if (CREEL_UNLIKELY(!creel_mutex_try_lock(mutex)))
        creel_mutex_lock_contended(mutex);
}

static CREEL_INLINE void creel_mutex_unlock(creel_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->native);
}

#endif
