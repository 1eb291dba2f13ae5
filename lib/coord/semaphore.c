/* Permits are handed to waiters, not left for them to take, so that a newcomer cannot overtake. */
#include "base/clock.h"
#include "base/memory.h"
#include "sync/waitq.h"

#include <creel/semaphore.h>

struct creel_semaphore {
    bool has_max;
    creel_mutex mutex; /* guards all below */
    size_t max;        /* SIZE_MAX if it has none */
    size_t available;  /* less than the first waiter wants, and 0 while any are owed */
    size_t owed;       /* taken away by a reduction, and yet to be released */
    size_t most_asked; /* no waiter wants more than this */
    bool closed;
    creel_waitq waiters;
};

struct permit_request {
    creel_waiter waiter;
    creel_semaphore *semaphore;
    size_t permits;
    creel_status status; /* CREEL_TIMEOUT until it is answered */
};

static struct permit_request *permit_request_of(creel_waiter *waiter)
{
    return CREEL_CONTAINER_OF(waiter, struct permit_request, waiter);
}

creel_status creel_semaphore_create(creel_semaphore **semaphore, size_t permits, size_t max)
{
    if (!semaphore || (max > 0 && permits > max))
        return CREEL_INVALID;
    creel_semaphore *made = creel_alloc(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    *made = (creel_semaphore){.has_max = max > 0, .max = max > 0 ? max : SIZE_MAX, .available = permits};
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
static bool answer_request_locked(creel_semaphore *semaphore, struct permit_request *request)
{
    CREEL_ASSERT_HELD(&semaphore->mutex);
    if (semaphore->closed) {
        request->status = CREEL_CLOSED;
    } else if (request->permits <= semaphore->available) {
        semaphore->available -= request->permits;
        request->status = CREEL_OK;
    }
    return request->status != CREEL_TIMEOUT;
}

/* Follows every change, a waiter's leaving too: smaller requests may have been stuck behind it. */
static void serve_requests_and_unlock(creel_semaphore *semaphore, creel_wakeups *wakeups)
{
    while (semaphore->waiters.count > 0) {
        creel_waiter *first = creel_waitq_first(&semaphore->waiters);
        if (!answer_request_locked(semaphore, permit_request_of(first)))
            break;
        creel_waiter_claim(first, wakeups);
    }
    creel_unlock_and_wake(&semaphore->mutex, wakeups);
}

static void add_permits_locked(creel_semaphore *semaphore, size_t permits)
{
    CREEL_ASSERT_HELD(&semaphore->mutex);
    const size_t repaid = creel_min(permits, semaphore->owed);
    semaphore->owed -= repaid;
    semaphore->available = creel_size_add(semaphore->available, permits - repaid);
}

/* Permits that were released come back even past the maximum, rather than be lost. */
static void permit_request_cancelled(creel_waiter *waiter)
{
    const struct permit_request *request = permit_request_of(waiter);
    if (request->status == CREEL_OK)
        add_permits_locked(request->semaphore, request->permits);
    serve_requests_and_unlock(request->semaphore, &(creel_wakeups){0});
}

static creel_status acquire_permits_locked(creel_semaphore *semaphore, size_t permits, creel_timeout timeout)
{
    CREEL_ASSERT_HELD(&semaphore->mutex);
    if (permits > semaphore->max)
        return CREEL_INVALID;
    struct permit_request request = {.semaphore = semaphore, .permits = permits, .status = CREEL_TIMEOUT};
    const bool is_first = semaphore->waiters.count == 0 || permits == 0;
    if (is_first && answer_request_locked(semaphore, &request))
        return request.status;
    if (permits > semaphore->most_asked)
        semaphore->most_asked = permits;
    const creel_status woken = creel_waitq_wait(&semaphore->waiters, &semaphore->mutex, &request.waiter,
                                                creel_deadline(timeout), permit_request_cancelled);
    return woken == CREEL_OK ? request.status : woken;
}

creel_status creel_semaphore_acquire(creel_semaphore *semaphore, size_t permits, creel_timeout timeout)
{
    if (!semaphore)
        return CREEL_INVALID;
    creel_mutex_lock(&semaphore->mutex);
    const creel_status status = acquire_permits_locked(semaphore, permits, timeout);
    serve_requests_and_unlock(semaphore, &(creel_wakeups){0});
    return status;
}

creel_status creel_semaphore_release(creel_semaphore *semaphore, size_t permits)
{
    if (!semaphore)
        return CREEL_INVALID;
    creel_mutex_lock(&semaphore->mutex);
    const size_t room = semaphore->max - creel_min(semaphore->available, semaphore->max);
    const bool fits = permits <= creel_size_add(room, semaphore->owed);
    if (fits)
        add_permits_locked(semaphore, permits);
    serve_requests_and_unlock(semaphore, &(creel_wakeups){0});
    return fits ? CREEL_OK : CREEL_RANGE;
}

/* Fails the waiters that could never be served under the new maximum. */
static void lower_max_locked(creel_semaphore *semaphore, size_t max, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&semaphore->mutex);
    semaphore->max = max;
    if (semaphore->most_asked <= max)
        return;
    semaphore->most_asked = 0;
    for (creel_waiter *waiter = creel_waitq_first(&semaphore->waiters), *next; waiter; waiter = next) {
        next = creel_waitq_next(waiter);
        struct permit_request *request = permit_request_of(waiter);
        if (request->permits > max) {
            request->status = CREEL_INVALID;
            creel_waiter_claim(waiter, wakeups);
        } else if (request->permits > semaphore->most_asked) {
            semaphore->most_asked = request->permits;
        }
    }
}

creel_status creel_semaphore_reduce(creel_semaphore *semaphore, size_t permits)
{
    if (!semaphore)
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&semaphore->mutex);
    const size_t taken = creel_min(permits, semaphore->available);
    const bool fits =
        (!semaphore->has_max || permits < semaphore->max) && permits - taken <= SIZE_MAX - semaphore->owed;
    if (fits) {
        semaphore->available -= taken;
        semaphore->owed += permits - taken;
        if (semaphore->has_max)
            lower_max_locked(semaphore, semaphore->max - permits, &wakeups);
    }
    serve_requests_and_unlock(semaphore, &wakeups);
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
    serve_requests_and_unlock(semaphore, &(creel_wakeups){0});
}
