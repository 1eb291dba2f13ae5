/* The signal mask of the threads that creel's libraries start. */
#ifndef CREEL_LIB_BASE_SIGNALS_H
#define CREEL_LIB_BASE_SIGNALS_H

#include "base/system.h"

#include <pthread.h>
#include <signal.h>

#if CREEL_HAS_UNIX
/* Starts a thread that leaves the program's signals to the program's threads. It inherits the mask, so there
 * is no moment at which it could take one. Two kinds stay unblocked:
 *   - those that report a fault, as POSIX leaves a blocked one undefined, and Linux skips its handler;
 *   - those by which profilers sample the running thread, unless `program_mask` blocks them. If that is NULL,
 *     the caller's mask stands for it.
 * Gives 0 or an errno value. */
static inline int creel_create_masked_thread(pthread_t *id, const pthread_attr_t *attributes,
                                             void *(*run)(void *ctx), void *ctx, const sigset_t *program_mask)
{
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    static const int samples[] = {SIGPROF, SIGVTALRM};
    sigset_t blocked, before;
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++)
        if (!sigismember(program_mask ? program_mask : &before, samples[i]))
            sigdelset(&blocked, samples[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    const int error = pthread_create(id, attributes, run, ctx);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
#endif

#endif
