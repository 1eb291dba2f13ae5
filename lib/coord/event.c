#include "base/clock.h"
#include "base/memory.h"
#include "sync/readyfd.h"
#include "sync/waitq.h"

#include <creel/event.h>

struct creel_event {
    creel_mutex mutex; /* guards all below */
    bool is_set;
    creel_waitq waiters; /* empty while set */
    creel_readyfd fd;
};

creel_status creel_event_create(creel_event **event)
{
    if (!event)
        return CREEL_INVALID;
    creel_event *made = creel_alloc_zeroed(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    creel_mutex_init(&made->mutex);
    creel_waitq_init(&made->waiters);
    *event = made;
    return CREEL_OK;
}

void creel_event_destroy(creel_event *event)
{
    if (!event)
        return;
    creel_mutex_destroy(&event->mutex);
    creel_waitq_destroy(&event->waiters);
    creel_readyfd_close(&event->fd);
    creel_free(event);
}

/* Waiters are released, not asked to look again, so a clear that follows at once cannot strand them. */
static void change(creel_event *event, bool is_set)
{
    if (!event)
        return;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&event->mutex);
    event->is_set = is_set;
    creel_readyfd_update(&event->fd, is_set);
    if (is_set)
        creel_waitq_claim_all(&event->waiters, &wakeups);
    creel_unlock_and_wake(&event->mutex, &wakeups);
}

void creel_event_set(creel_event *event)
{
    change(event, true);
}

void creel_event_clear(creel_event *event)
{
    change(event, false);
}

bool creel_event_is_set(creel_event *event)
{
    return creel_event_wait(event, CREEL_NOWAIT) == CREEL_OK;
}

creel_status creel_event_wait(creel_event *event, creel_timeout timeout)
{
    if (!event)
        return CREEL_INVALID;
    creel_waiter waiter;
    creel_mutex_lock(&event->mutex);
    const bool was_set = event->is_set || creel_waitq_wait(&event->waiters, &event->mutex, &waiter,
                                                           creel_deadline(timeout), NULL);
    creel_mutex_unlock(&event->mutex);
    return was_set ? CREEL_OK : CREEL_TIMEOUT;
}

creel_status creel_event_fd(creel_event *event, int *fd)
{
    if (!event || !fd)
        return CREEL_INVALID;
    creel_mutex_lock(&event->mutex);
    const creel_status status = creel_readyfd_open(&event->fd, fd);
    creel_readyfd_update(&event->fd, event->is_set);
    creel_mutex_unlock(&event->mutex);
    return status;
}
