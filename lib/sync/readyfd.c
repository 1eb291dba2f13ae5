/* read, write, poll and close are cancellation points, and the caller holds a mutex, so cancellation is put
 * off around them. */
#include "sync/readyfd.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#if CREEL_HAS_UNIX

#include <poll.h>

#if CREEL_HAS_EVENTFD

#include <sys/eventfd.h>

static bool open_ends(int ends[2])
{
    ends[0] = ends[1] = creel_descriptor_above_standard(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    return ends[0] >= 0;
}

#else

/* macOS has no pipe2, so a fork and exec in another thread just now would inherit the pipe. */
static bool open_ends(int ends[2])
{
    if (pipe(ends) != 0)
        return false;
    for (int i = 0; i < 2; i++) {
        ends[i] = creel_descriptor_above_standard(ends[i]);
        if (ends[i] < 0 || fcntl(ends[i], F_SETFD, FD_CLOEXEC) != 0 ||
            fcntl(ends[i], F_SETFL, O_NONBLOCK) != 0) {
            if (ends[i] >= 0)
                close(ends[i]);
            close(ends[1 - i]);
            return false;
        }
    }
    return true;
}

#endif

creel_status creel_readyfd_open(creel_readyfd *ready, int *fd)
{
    if (!ready->is_open) {
        int ends[2];
        const creel_cancel_state state = creel_cancel_defer();
        const bool is_open = open_ends(ends);
        creel_cancel_restore(state);
        if (!is_open)
            return CREEL_SYSTEM;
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

/* Each kind of timer has two functions. The second makes it readable from `due` on and not before, and says
 * whether it could. */
#if CREEL_HAS_TIMERFD

#include <sys/timerfd.h>

static int open_timer(void)
{
    return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
}

static bool set_timer(int timer, int64_t due)
{
    const struct itimerspec setting = {.it_value = creel_timespec(due)};
    return timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL) == 0;
}

#elif CREEL_HAS_KQUEUE

#include <sys/event.h>

static int open_timer(void)
{
    const int timer = kqueue();
    if (timer < 0 || fcntl(timer, F_SETFD, FD_CLOEXEC) == 0)
        return timer;
    close(timer);
    return -1;
}

/* A kqueue polls readable while it has an event that nobody has fetched. Deleting the old timer discards its
 * event. The span is rounded up, so the timer is never early. */
static bool set_timer(int timer, int64_t due)
{
    struct kevent change;
    EV_SET(&change, 0, EVFILT_TIMER, EV_DELETE, 0, 0, NULL);
    kevent(timer, &change, 1, NULL, 0, NULL);
    if (due == CREEL_NEVER)
        return true;
    const int64_t microseconds = creel_later(due - creel_now(), 0) / 1000 + 1;
    EV_SET(&change, 0, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_USECONDS, microseconds, NULL);
    return kevent(timer, &change, 1, NULL, 0, NULL) == 0;
}

#else

static int open_timer(void)
{
    errno = ENOTSUP;
    return -1;
}

static bool set_timer(int timer, int64_t due)
{
    (void)timer;
    (void)due;
    return false;
}

#endif

creel_status creel_readyfd_open_timer(creel_readyfd *ready, int *fd)
{
    if (!ready->is_open) {
        const creel_cancel_state state = creel_cancel_defer();
        const int timer = creel_descriptor_above_standard(open_timer());
        creel_cancel_restore(state);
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
        due = 1; /* all past times are alike, and 0 would disarm a timerfd */
    if (due == ready->due || !set_timer(ready->read_end, due))
        return;
    ready->due = due;
    if (is_due)
        await_firing(ready->read_end);
}

#else /* No descriptor can be opened, so there is none to update or close. */

creel_status creel_readyfd_open(creel_readyfd *ready, int *fd)
{
    (void)ready, (void)fd;
    return CREEL_UNSUPPORTED;
}

creel_status creel_readyfd_open_timer(creel_readyfd *ready, int *fd)
{
    return creel_readyfd_open(ready, fd);
}

void creel_readyfd_close(creel_readyfd *ready)
{
    (void)ready;
}

void creel_readyfd_update(creel_readyfd *ready, bool is_ready)
{
    (void)ready, (void)is_ready;
}

void creel_readyfd_update_timer(creel_readyfd *ready, int64_t due)
{
    (void)ready, (void)due;
}

#endif
