#include "sync/mutex.h"

#include "sync/futex.h"
#include "sync/spin.h"

enum { LONGEST_PAUSE_NS = 32000, NAP_NS = 50000 };

static const struct {
    int64_t first_pause_ns, growth;
    int naps;
} backoffs[] = {[CREEL_PAUSE] = {500, 2, 0}, [CREEL_NAP] = {125, 4, 4}, [CREEL_POLL] = {20, 2, 0}};

void creel_mutex_init(creel_mutex *mutex)
{
    if (creel_host.fast_mutex)
        atomic_init(&mutex->fast, 0);
    else
        creel_native_mutex_init(mutex);
}

void creel_mutex_destroy(creel_mutex *mutex)
{
    creel_mutex_lock(mutex);
    creel_mutex_unlock(mutex);
    if (!creel_host.fast_mutex)
        creel_native_mutex_destroy(mutex);
}

static bool retry_lock(creel_mutex *mutex)
{
    return creel_host.fast_mutex ? creel_fast_mutex_retry(&mutex->fast) : creel_native_mutex_try_lock(mutex);
}

/* A nap frees the CPU as a sleep does, but the holder need not make a system call to end it. */
static bool back_off_and_lock(creel_mutex *mutex, creel_backoff backoff)
{
    for (int64_t pause = backoffs[backoff].first_pause_ns; pause <= LONGEST_PAUSE_NS;
         pause *= backoffs[backoff].growth) {
        creel_spin_pause(pause);
        if (retry_lock(mutex))
            return true;
    }
    for (int i = 0; i < backoffs[backoff].naps; i++) {
        creel_nap(NAP_NS);
        if (retry_lock(mutex))
            return true;
    }
    return false;
}

bool creel_mutex_lock_contended(creel_mutex *mutex, creel_backoff backoff, int64_t deadline)
{
    CREEL_ASSERT(!creel_mutex_is_held(mutex));
    const bool is_locked = (creel_host.spins && back_off_and_lock(mutex, backoff)) ||
                           (creel_host.fast_mutex ? creel_fast_mutex_sleep(&mutex->fast, deadline)
                                                  : creel_native_mutex_lock(mutex, deadline));
    if (is_locked)
        creel_held_add(mutex);
    return is_locked;
}
