/* Spinning for a mutex pays only while its holder is running, and the holder may instead be preempted, share
 * the spinner's CPU, or be in a long call. So a thread spins only briefly unless it sees the holder at work.
 */
#include "sync/mutex.h"

#include "sync/spin.h"
#include "sync/timing.h"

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

static bool pause_and_retry(creel_mutex *mutex, int64_t ns)
{
    creel_spin_pause(ns);
    return creel_host.fast_mutex ? creel_fast_mutex_retry(&mutex->fast) : creel_native_mutex_try_lock(mutex);
}

/* Watches the mutex, and takes it if it stays free. A holder that locks it again at once is fastest if left
 * alone, with the data in its own cache, so it is given up to so many `pauses`. They grow, because one
 * glimpse may mislead. False if the mutex is not seen free. */
static bool watch_and_lock(creel_fast_mutex *mutex, int pauses)
{
    int64_t pause = CREEL_MUTEX_LONG_PAUSE_NS / 16;
    for (int looks = 0, free_looks = 0; looks < CREEL_MUTEX_LOOKS; looks++) {
        const bool is_free = creel_fast_mutex_looks_free(mutex);
        const bool is_idle = is_free && (++free_looks == CREEL_MUTEX_IDLE_LOOKS || pauses == 0);
        if (is_idle && creel_fast_mutex_try_lock(mutex))
            return true;
        if (free_looks > 0 && (is_idle || !is_free) && pauses > 0) {
            creel_spin_pause(pause);
            pause = creel_earlier(2 * pause, CREEL_MUTEX_LONG_PAUSE_NS);
            pauses--;
            looks = free_looks = 0;
        } else {
            creel_spin_pause(CREEL_MUTEX_POLL_NS);
        }
    }
    return false;
}

static bool spin_and_lock(creel_mutex *mutex, creel_backoff backoff)
{
    if (!creel_host.spins || (creel_host.fast_mutex && creel_fast_mutex_has_sleeper(&mutex->fast)))
        return false;
    const bool polls = backoff == CREEL_POLL;
    int64_t pause = polls ? CREEL_MUTEX_POLL_NS : CREEL_MUTEX_FIRST_PAUSE_NS;
    for (; pause < CREEL_MUTEX_LONG_PAUSE_NS; pause *= polls ? 2 : 8)
        if (pause_and_retry(mutex, pause))
            return true;
    return creel_host.fast_mutex && watch_and_lock(&mutex->fast, polls ? 0 : CREEL_MUTEX_LONG_PAUSES);
}

bool creel_mutex_lock_contended(creel_mutex *mutex, creel_backoff backoff, int64_t deadline)
{
    CREEL_ASSERT(!creel_mutex_is_held(mutex));
    const bool is_locked = spin_and_lock(mutex, backoff) ||
                           (creel_host.fast_mutex ? creel_fast_mutex_sleep(&mutex->fast, deadline)
                                                  : creel_native_mutex_lock(mutex, deadline));
    if (is_locked)
        creel_held_add(mutex);
    return is_locked;
}
