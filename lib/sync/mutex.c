#include "sync/mutex.h"

#include "sync/spin.h"

enum { FIRST_PAUSE_NS = 500, LAST_PAUSE_NS = 16000 };

/* With default attributes, neither glibc nor musl can fail here. */
void creel_mutex_init(creel_mutex *mutex)
{
    pthread_mutex_init(&mutex->native, NULL);
}

void creel_mutex_destroy(creel_mutex *mutex)
{
    creel_mutex_lock(mutex);
    creel_mutex_unlock(mutex);
    creel_detector_retire(mutex, sizeof *mutex);
    pthread_mutex_destroy(&mutex->native);
}

/* Staying away lets the holder make many calls with the data in its own cache. Polling would move the cache
 * lines across for each one, and blocking would cost both threads a system call. */
void creel_mutex_lock_contended(creel_mutex *mutex)
{
    for (int64_t pause = FIRST_PAUSE_NS; creel_host.spins && pause <= LAST_PAUSE_NS; pause *= 2) {
        creel_spin_pause(pause);
        if (creel_mutex_try_lock(mutex))
            return;
    }
    pthread_mutex_lock(&mutex->native);
}
