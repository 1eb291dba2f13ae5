/* A semaphore where it can time out on the monotonic clock: Helgrind misreports the timeouts and
 * cancellations of a condition variable. */
#include "sync/parker.h"

#include "base/clock.h"
#include "base/host.h"

#include <errno.h>

#ifdef HAVE_SEM_CLOCKWAIT

void creel_parker_init(creel_parker *parker)
{
    sem_init(&parker->posts, 0, 0);
}

void creel_parker_destroy(creel_parker *parker)
{
    sem_destroy(&parker->posts);
}

void creel_parker_post(creel_parker *parker)
{
    sem_post(&parker->posts);
}

bool creel_parker_wait(creel_parker *parker, int64_t deadline)
{
    /* sem_wait saves arming a timer, but DRD loses track of a thread that is cancelled in it. */
    const bool is_timed = deadline != CREEL_NEVER || creel_host.detector;
    const struct timespec until = creel_timespec(deadline);
    sem_t *posts = &parker->posts;
    while ((is_timed ? sem_clockwait(posts, CLOCK_MONOTONIC, &until) : sem_wait(posts)) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

#else

void creel_parker_init(creel_parker *parker)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&parker->posted, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&parker->mutex, NULL);
    parker->posts = 0;
}

void creel_parker_destroy(creel_parker *parker)
{
    pthread_cond_destroy(&parker->posted);
    pthread_mutex_destroy(&parker->mutex);
}

/* Signals under the mutex, for the sleeper may destroy the parker as soon as it sees the post. */
void creel_parker_post(creel_parker *parker)
{
    pthread_mutex_lock(&parker->mutex);
    parker->posts++;
    pthread_cond_signal(&parker->posted);
    pthread_mutex_unlock(&parker->mutex);
}

static void unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

static bool wait_locked(creel_parker *parker, int64_t deadline)
{
    const struct timespec until = creel_timespec(deadline);
    while (parker->posts == 0)
        if (pthread_cond_timedwait(&parker->posted, &parker->mutex, &until) == ETIMEDOUT)
            return false;
    parker->posts--;
    return true;
}

bool creel_parker_wait(creel_parker *parker, int64_t deadline)
{
    volatile bool posted;
    pthread_mutex_lock(&parker->mutex);
    pthread_cleanup_push(unlock, &parker->mutex);
    posted = wait_locked(parker, deadline);
    pthread_cleanup_pop(1);
    return posted;
}

#endif
