/* Permits are handed to waiters, not left for them to take, so that a newcomer cannot overtake. */
#include "base/clock.h"
#include "base/memory.h"
#include "sync/waitq.h"

#include <creel/semaphore.h>

struct creel_semaphore {
    size_t max;
    creel_mutex mutex; /* guards all below */
    size_t available;  /* less than the first waiter wants */
    bool closed;
    creel_waitq waiters;
};

struct request {
    creel_waiter waiter;
    creel_semaphore *semaphore;
    size_t permits;
    creel_status status;
};

creel_status creel_semaphore_create(creel_semaphore **semaphore, size_t permits, size_t max)
{
    if (!semaphore || (max > 0 && permits > max))
        return CREEL_INVALID;
    creel_semaphore *made = creel_alloc(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    *made = (creel_semaphore){.max = max > 0 ? max : SIZE_MAX, .available = permits};
    creel_mutex_init(&made->mutex);
    creel_waitq_init(&made->waiters);
    *semaphore = made;
    return CREEL_OK;
}

void creel_semaphore_destroy(creel_semaphore *semaphore)
{
    if (!semaphore)
        return;
    creel_mutex_destroy(&semaphore->mutex);
    creel_waitq_destroy(&semaphore->waiters);
    creel_free(semaphore);
}

/* False if the request has to wait. */
static bool answer_locked(creel_semaphore *semaphore, struct request *request)
{
    if (semaphore->closed) {
        request->status = CREEL_CLOSED;
    } else if (request->permits <= semaphore->available) {
        semaphore->available -= request->permits;
        request->status = CREEL_OK;
    }
    return request->status != CREEL_TIMEOUT;
}

/* Follows every change, a waiter's leaving too: smaller requests may have been stuck behind it. */
static void serve_and_unlock(creel_semaphore *semaphore)
{
    creel_wakeups wakeups = {0};
    creel_waiter *first;
    while ((first = creel_waitq_first(&semaphore->waiters)) &&
           answer_locked(semaphore, CREEL_CONTAINER_OF(first, struct request, waiter)))
        creel_waiter_claim(first, &wakeups);
    creel_unlock_and_wake(&semaphore->mutex, &wakeups);
}

/* Permits that were released come back even past the maximum, rather than be lost. */
static void acquire_cancelled(creel_waiter *waiter)
{
    const struct request *request = CREEL_CONTAINER_OF(waiter, struct request, waiter);
    creel_semaphore *semaphore = request->semaphore;
    if (request->status == CREEL_OK)
        semaphore->available = creel_size_add(semaphore->available, request->permits);
    serve_and_unlock(semaphore);
}

creel_status creel_semaphore_acquire(creel_semaphore *semaphore, size_t permits, creel_timeout timeout)
{
    if (!semaphore || permits > semaphore->max)
        return CREEL_INVALID;
    struct request request = {.semaphore = semaphore, .permits = permits, .status = CREEL_TIMEOUT};
    creel_mutex_lock(&semaphore->mutex);
    const bool is_first = semaphore->waiters.count == 0 || permits == 0;
    if (!is_first || !answer_locked(semaphore, &request))
        creel_waitq_wait(&semaphore->waiters, &semaphore->mutex, &request.waiter, creel_deadline(timeout),
                         acquire_cancelled);
    serve_and_unlock(semaphore);
    return request.status;
}

creel_status creel_semaphore_release(creel_semaphore *semaphore, size_t permits)
{
    if (!semaphore)
        return CREEL_INVALID;
    creel_mutex_lock(&semaphore->mutex);
    const bool fits = permits <= semaphore->max - creel_min(semaphore->available, semaphore->max);
    if (fits)
        semaphore->available += permits;
    serve_and_unlock(semaphore);
    return fits ? CREEL_OK : CREEL_RANGE;
}

size_t creel_semaphore_available(creel_semaphore *semaphore)
{
    if (!semaphore)
        return 0;
    creel_mutex_lock(&semaphore->mutex);
    const size_t available = semaphore->available;
    creel_mutex_unlock(&semaphore->mutex);
    return available;
}

void creel_semaphore_close(creel_semaphore *semaphore)
{
    if (!semaphore)
        return;
    creel_mutex_lock(&semaphore->mutex);
    semaphore->closed = true;
    serve_and_unlock(semaphore);
}
