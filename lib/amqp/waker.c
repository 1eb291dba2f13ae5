#include "amqp/waker.h"

#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

int creel_amqp_waker_open(creel_amqp_waker *waker)
{
    if (pipe2(waker->pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        return errno;
    for (size_t i = 0; i < 2; i++) {
        waker->pipe[i] = creel_descriptor_above_standard(waker->pipe[i]);
        if (waker->pipe[i] < 0)
            return errno;
    }
    return 0;
}

void creel_amqp_waker_close(creel_amqp_waker *waker)
{
    for (size_t i = 0; i < 2; i++) {
        if (waker->pipe[i] >= 0)
            close(waker->pipe[i]);
        waker->pipe[i] = -1;
    }
}

/* The sleeper clears `is_pending` before it looks for work. So a caller that finds it set has left its work
 * in time to be seen. */
void creel_amqp_wake(creel_amqp_waker *waker)
{
    if (atomic_exchange(&waker->is_pending, true))
        return;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    const ssize_t written = write(waker->pipe[1], "", 1); /* the pipe is empty, so this cannot fail */
    (void)written;
    pthread_setcancelstate(cancel_state, &cancel_state);
}

void creel_amqp_wake_to_close(creel_amqp_waker *waker)
{
    atomic_exchange(&waker->is_closing, true);
    creel_amqp_wake(waker);
}

bool creel_amqp_is_closing(creel_amqp_waker *waker)
{
    return atomic_load(&waker->is_closing);
}

/* Rounds up, so that a sleep does not end just short of its deadline and spin. */
static int poll_milliseconds_until(int64_t deadline)
{
    const int64_t now = creel_now();
    if (deadline <= now)
        return 0;
    const int64_t left = (deadline - now) / CREEL_MILLISECOND + 1;
    return left < INT_MAX ? (int)left : INT_MAX;
}

int creel_amqp_poll(creel_amqp_waker *waker, int fd, int events, int64_t deadline)
{
    struct pollfd polled[] = {{.fd = fd, .events = (short)events}, {.fd = waker->pipe[0], .events = POLLIN}};
    if (poll(polled, 2, poll_milliseconds_until(deadline)) <= 0)
        return 0;
    char byte;
    if (polled[1].revents && read(waker->pipe[0], &byte, 1) == 1)
        atomic_exchange(&waker->is_pending, false);
    return polled[0].revents;
}

bool creel_amqp_await(creel_amqp_waker *waker, int fd, int events, int64_t deadline)
{
    while (!creel_amqp_is_closing(waker) && creel_now() < deadline)
        if (creel_amqp_poll(waker, fd, events, deadline))
            return true;
    return false;
}
