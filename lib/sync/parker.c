/* A POSIX semaphore is preferred, because Helgrind misreports the timeouts and cancellations of a condition
 * variable. A condition variable is used where a semaphore cannot time out on the monotonic clock, and under
 * ThreadSanitizer, which holds back signal handlers during sem_clockwait and loses track of a thread that is
 * cancelled in sem_wait. */
#include "sync/parker.h"

#include "base/clock.h"
#include "base/host.h"
#include "sync/futex.h"

#include <errno.h>

/* Windows counts a wait's milliseconds in 32 bits. */
#define LONGEST_COND_WAIT (86400 * CREEL_SECOND)

static void cond_parker_init(struct creel_cond_parker *parker)
{
    pthread_condattr_t attributes;
    CREEL_UNTIL_INITIALIZED(pthread_condattr_init(&attributes));
#if CREEL_HAS_CONDATTR_SETCLOCK
    parker->clock =
        pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
#endif
    CREEL_UNTIL_INITIALIZED(pthread_cond_init(&parker->posted, &attributes));
    pthread_condattr_destroy(&attributes);
    CREEL_UNTIL_INITIALIZED(pthread_mutex_init(&parker->mutex, NULL));
    parker->posts = 0;
}

static void cond_parker_destroy(struct creel_cond_parker *parker)
{
    pthread_cond_destroy(&parker->posted);
    pthread_mutex_destroy(&parker->mutex);
}

/* Signals under the mutex, because the sleeper may destroy the parker as soon as it sees the post. */
static void cond_parker_post(struct creel_cond_parker *parker)
{
    pthread_mutex_lock(&parker->mutex);
    parker->posts++;
    pthread_cond_signal(&parker->posted);
    pthread_mutex_unlock(&parker->mutex);
}

static void cond_parker_unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

/* False once the deadline has passed. */
static bool cond_parker_sleep(struct creel_cond_parker *parker, int64_t deadline)
{
    const int64_t left = creel_later(creel_earlier(deadline - creel_now(), LONGEST_COND_WAIT), 1);
#if CREEL_HAS_CONDATTR_SETCLOCK
    const struct timespec until = creel_timespec(creel_read_clock(parker->clock) + left);
    pthread_cond_timedwait(&parker->posted, &parker->mutex, &until);
#else
    const struct timespec length = creel_timespec(left);
    pthread_cond_timedwait_relative_np(&parker->posted, &parker->mutex, &length);
#endif
    return !creel_has_passed(deadline);
}

static bool cond_parker_wait_locked(struct creel_cond_parker *parker, int64_t deadline)
{
    while (parker->posts == 0)
        if (!cond_parker_sleep(parker, deadline))
            return false;
    parker->posts--;
    return true;
}

static bool cond_parker_wait(struct creel_cond_parker *parker, int64_t deadline)
{
    volatile bool posted;
    pthread_mutex_lock(&parker->mutex);
    pthread_cleanup_push(cond_parker_unlock, &parker->mutex);
    posted = cond_parker_wait_locked(parker, deadline);
    pthread_cleanup_pop(1);
    return posted;
}

#if CREEL_HAS_SEM_CLOCKWAIT

static bool semaphore_parker_wait(sem_t *posts, int64_t deadline)
{
    /* sem_wait saves arming a timer, but DRD loses track of a thread that is cancelled in it. */
    const bool is_timed = deadline != CREEL_NEVER || creel_host.detector;
    const struct timespec until = creel_timespec(deadline);
    while ((is_timed ? sem_clockwait(posts, CLOCK_MONOTONIC, &until) : sem_wait(posts)) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

#define PARK_WITH(on_semaphore, on_cond) (creel_host.tsan_acquire ? (on_cond) : (on_semaphore))
#else
#define PARK_WITH(on_semaphore, on_cond) (on_cond)
#endif

void creel_parker_init(creel_parker *parker)
{
    PARK_WITH((void)sem_init(&parker->semaphore, 0, 0), cond_parker_init(&parker->cond));
}

void creel_parker_destroy(creel_parker *parker)
{
    PARK_WITH((void)sem_destroy(&parker->semaphore), cond_parker_destroy(&parker->cond));
}

void creel_parker_post(creel_parker *parker)
{
    PARK_WITH((void)sem_post(&parker->semaphore), cond_parker_post(&parker->cond));
}

bool creel_parker_wait(creel_parker *parker, int64_t deadline)
{
    return PARK_WITH(semaphore_parker_wait(&parker->semaphore, deadline),
                     cond_parker_wait(&parker->cond, deadline));
}
