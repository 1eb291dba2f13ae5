/* creel_mutex as a pthread mutex, which race detectors understand. */
#include "sync/futex.h"
#include "sync/mutex.h"

void creel_native_mutex_init(creel_mutex *mutex)
{
    CREEL_UNTIL_INITIALIZED(pthread_mutex_init(&mutex->native, NULL));
}

void creel_native_mutex_destroy(creel_mutex *mutex)
{
    creel_detector_retire(mutex, sizeof *mutex);
    pthread_mutex_destroy(&mutex->native);
}

bool creel_native_mutex_try_lock(creel_mutex *mutex)
{
    return pthread_mutex_trylock(&mutex->native) == 0;
}

/* A deadline is met by polling, because pthread_mutex_timedlock follows the wall clock. */
bool creel_native_mutex_lock(creel_mutex *mutex, int64_t deadline)
{
    if (deadline == CREEL_NEVER)
        return pthread_mutex_lock(&mutex->native) == 0;
    while (!creel_native_mutex_try_lock(mutex)) {
        const int64_t left = deadline - creel_now();
        if (left <= 0)
            return false;
        creel_nap(creel_earlier(left, CREEL_POLL_NS));
    }
    return true;
}

void creel_native_mutex_unlock(creel_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->native);
}
