/* Stopping on a signal without cost to the message in hand. A thread of its own waits for the signals, so no
 * call is interrupted. What is here lasts as long as the process. */
#include "tool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* One request can arrive as two signals: timeout(1) signals its child and then its process group, and systemd
 * can follow SIGTERM with SIGHUP. */
static const struct timespec repeat_time = {.tv_nsec = 80 * CREEL_MILLISECOND};

static const int stop_numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
enum { STOP_COUNT = sizeof stop_numbers / sizeof *stop_numbers, SECONDS_TO_TIDY_UP = 1 };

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
    for (const int *number = stop_numbers; number < stop_numbers + STOP_COUNT; number++) {
        struct sigaction action;
        if (sigaction(*number, NULL, &action) != 0 || action.sa_handler == SIG_IGN)
            continue;
        sigaddset(&stop_signals, *number);
        if (getpid() == 1) /* for which the kernel drops a signal that has no handler */
            signal(*number, exit_as_if_killed);
    }
}

void die_if_signalled(void)
{
    if (stop_signal == 0)
        return;
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, NULL);
    raise(stop_signal);
}

static void discard_pending_stops(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int i = 0, number; i < STOP_COUNT; i++)
        if (sigismember(&pending, stop_numbers[i]) && sigismember(&stop_signals, stop_numbers[i]))
            sigwait(&stop_signals, &number);
}

static void *await_signals(void *unused)
{
    int number;
    sigwait(&stop_signals, &number);
    stop_signal = number;
    creel_event_set(stop);
    nanosleep(&repeat_time, NULL);
    discard_pending_stops();

    sigwait(&stop_signals, &number);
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
