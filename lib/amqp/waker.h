/* How a connection's thread sleeps, and how other threads wake it: it polls a pipe beside its socket. */
#ifndef CREEL_LIB_AMQP_WAKER_H
#define CREEL_LIB_AMQP_WAKER_H

#include "amqp/problem.h"
#include "base/clock.h"

#include <stdatomic.h>

typedef struct creel_amqp_waker {
    int pipe[2];            /* -1 while closed */
    atomic_bool is_pending; /* a byte is in the pipe or on its way, so another is not needed */
    atomic_bool is_closing; /* the handle is being destroyed */
} creel_amqp_waker;

/* Call these two with forks blocked. Opening gives 0 or an errno, and needs closing even after a failure.
 * Closing is async-signal-safe. */
int creel_amqp_waker_open(creel_amqp_waker *waker);
void creel_amqp_waker_close(creel_amqp_waker *waker);

/* Ends the thread's sleep, or else its next one. Neither is a cancellation point. */
void creel_amqp_wake(creel_amqp_waker *waker);
void creel_amqp_wake_to_close(creel_amqp_waker *waker);
bool creel_amqp_is_closing(creel_amqp_waker *waker);

/* Sleeps until `fd`, which may be -1, has one of poll's `events`, and returns those that it has. Returns 0 at
 * the deadline, or when woken. */
int creel_amqp_poll(creel_amqp_waker *waker, int fd, int events, int64_t deadline);
/* The same, but only closing wakes it. False at the deadline, or when closing. */
bool creel_amqp_await(creel_amqp_waker *waker, int fd, int events, int64_t deadline);

#endif
