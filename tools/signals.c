/* Stopping on a signal without cost to the message in hand. A thread of its own waits for the signals, so no
 * call is interrupted. What is here lasts as long as the process. */
#include "tool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* One request can arrive as two signals: timeout(1) signals its child and then its process group, and systemd
 * can follow SIGTERM with SIGHUP. */
#define ECHO_TIME (80 * CREEL_MILLISECOND)

enum { SECONDS_TO_TIDY_UP = 1, SIGNALLED = 128 };

static sigset_t stop_signals, mask_at_start;
static creel_event *stop;
static int stop_fd = -1;
static atomic_int stop_signal;
static atomic_bool is_urgent;

static void exit_as_if_killed(int number)
{
    _exit(SIGNALLED + number);
}

void take_default_signals(void)
{
    sigemptyset(&stop_signals);
    const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        sigaddset(&stop_signals, numbers[i]);
        if (getpid() == 1) /* for which the kernel drops a signal that has no handler */
            signal(numbers[i], exit_as_if_killed);
    }
}

void die_if_signalled(void)
{
    if (stop_signal == 0)
        return;
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, NULL);
    raise(stop_signal);
}

static void *await_signals(void *unused)
{
    int number;
    sigwait(&stop_signals, &number);
    const int64_t first = creel_now();
    stop_signal = number;
    creel_event_set(stop);
    do
        sigwait(&stop_signals, &number);
    while (creel_now() - first < ECHO_TIME);

    stop_signal = number;
    is_urgent = true;
    kill(getpid(), SIGCHLD);
    sleep(SECONDS_TO_TIDY_UP); /* the main thread ends the process sooner, unless it is stuck */
    die_if_signalled();
    return unused;
}

exit_status stop_on_signals(void)
{
    /* With these two blocked, a write that fails gives an error, and the message in hand can be put back. */
    sigset_t blocked = stop_signals;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &blocked, &mask_at_start);
    pthread_t thread;
    if (creel_event_create(&stop) != CREEL_OK || creel_event_fd(stop, &stop_fd) != CREEL_OK ||
        pthread_create(&thread, NULL, await_signals, NULL) != 0)
        return complain(EXIT_SYSTEM, "cannot start: out of memory, descriptors or threads");
    pthread_detach(thread);
    creel_stop_on(stop);
    return EXIT_OK;
}

bool is_stop_urgent(void)
{
    return is_urgent;
}

bool await_stop(creel_timeout timeout)
{
    return creel_event_wait(stop, timeout) != CREEL_TIMEOUT;
}

int stop_descriptor(void)
{
    return stop_fd;
}

void await_child_signal(void)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    int number;
    sigwait(&child, &number);
}

void restore_signal_mask(void)
{
    sigprocmask(SIG_SETMASK, &mask_at_start, NULL);
}
