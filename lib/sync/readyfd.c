/* read, write, poll and close are cancellation points, and the caller holds a mutex: hence the deferrals. */
#include "config.h"

#include "sync/readyfd.h"

#include "base/cancel.h"
#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#ifdef HAVE_SYS_EVENTFD_H
#include <sys/eventfd.h>
#endif
#ifdef HAVE_SYS_TIMERFD_H
#include <sys/timerfd.h>
#endif

creel_status creel_readyfd_open(creel_readyfd *ready, int *fd)
{
    if (!ready->is_open) {
        int ends[2];
#ifdef HAVE_SYS_EVENTFD_H
        ends[0] = ends[1] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (ends[0] < 0)
            return CREEL_SYSTEM;
#else
        if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
            return CREEL_SYSTEM;
#endif
        *ready = (creel_readyfd){.is_open = true, .read_end = ends[0], .write_end = ends[1]};
    }
    *fd = ready->read_end;
    return CREEL_OK;
}

void creel_readyfd_close(creel_readyfd *ready)
{
    if (!ready->is_open)
        return;
    const creel_cancel_state state = creel_cancel_defer();
    close(ready->read_end);
    if (ready->write_end != ready->read_end)
        close(ready->write_end);
    creel_cancel_restore(state);
}

/* At most one token is ever waiting, so neither call can block or fall short. */
void creel_readyfd_update(creel_readyfd *ready, bool is_ready)
{
    if (!ready->is_open || ready->is_ready == is_ready)
        return;
    ready->is_ready = is_ready;
    uint64_t token = 1;
    const creel_cancel_state state = creel_cancel_defer();
    const ssize_t moved = is_ready ? write(ready->write_end, &token, sizeof token)
                                   : read(ready->read_end, &token, sizeof token);
    (void)moved;
    creel_cancel_restore(state);
}

#ifdef HAVE_SYS_TIMERFD_H

creel_status creel_readyfd_open_timer(creel_readyfd *ready, int *fd)
{
    if (!ready->is_open) {
        const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        if (timer < 0)
            return CREEL_SYSTEM;
        *ready = (creel_readyfd){.is_open = true, .read_end = timer, .write_end = timer, .due = CREEL_NEVER};
    }
    *fd = ready->read_end;
    return CREEL_OK;
}

/* Even a timer set in the past fires by interrupt, a moment after the call that sets it. */
static void await_firing(int timer)
{
    struct pollfd watched = {.fd = timer, .events = POLLIN};
    const creel_cancel_state state = creel_cancel_defer();
    while (poll(&watched, 1, -1) < 0 && errno == EINTR)
        continue;
    creel_cancel_restore(state);
}

void creel_readyfd_update_timer(creel_readyfd *ready, int64_t due)
{
    if (!ready->is_open)
        return;
    const bool is_due = creel_has_passed(due);
    if (is_due)
        due = 1; /* all past times are alike, and 0 would disarm it */
    if (due == ready->due)
        return;
    ready->due = due;
    const struct itimerspec setting = {.it_value = creel_timespec(due)};
    timerfd_settime(ready->read_end, TFD_TIMER_ABSTIME, &setting, NULL);
    if (is_due)
        await_firing(ready->read_end);
}

#else

creel_status creel_readyfd_open_timer(creel_readyfd *ready, int *fd)
{
    (void)ready;
    (void)fd;
    errno = ENOTSUP;
    return CREEL_SYSTEM;
}

void creel_readyfd_update_timer(creel_readyfd *ready, int64_t due)
{
    (void)ready;
    (void)due;
}

#endif
