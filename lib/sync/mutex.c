#include "sync/mutex.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "sync/spin.h"

enum { LONGEST_PAUSE_NS = 32000, NAP_NS = 50000 };

static const struct {
    int64_t first_pause_ns, growth;
    int naps;
} backoffs[] = {[CREEL_PAUSE] = {500, 2, 0}, [CREEL_NAP] = {125, 4, 4}, [CREEL_POLL] = {20, 2, 0}};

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

static void nap(void)
{
    const creel_cancel_state state = creel_cancel_defer();
    const struct timespec length = creel_timespec(NAP_NS);
    clock_nanosleep(CLOCK_MONOTONIC, 0, &length, NULL);
    creel_cancel_restore(state);
}

/* A nap frees the CPU as blocking does, but the holder need not make a system call to end it. */
static bool back_off_and_lock(creel_mutex *mutex, creel_backoff backoff)
{
    for (int64_t pause = backoffs[backoff].first_pause_ns; pause <= LONGEST_PAUSE_NS;
         pause *= backoffs[backoff].growth) {
        creel_spin_pause(pause);
        if (creel_mutex_try_lock(mutex))
            return true;
    }
    for (int i = 0; i < backoffs[backoff].naps; i++) {
        nap();
        if (creel_mutex_try_lock(mutex))
            return true;
    }
    return false;
}

void creel_mutex_lock_contended(creel_mutex *mutex, creel_backoff backoff)
{
    if (!creel_host.spins || !back_off_and_lock(mutex, backoff))
        pthread_mutex_lock(&mutex->native);
}
