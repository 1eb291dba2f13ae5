/* All that the library keeps for each thread. It starts zeroed, and needs no clean-up. */
#ifndef CREEL_LIB_BASE_THREAD_H
#define CREEL_LIB_BASE_THREAD_H

#include "base/compiler.h"

#include <signal.h>
#include <stdbool.h>

struct creel_thread {
    struct creel_flag *stop; /* the stop event's flag; NULL if there is none, or while it is put off */
    const void *guarded;     /* the container whose locked callback is running */
    uint64_t name;           /* 0 until sync/identity.h chooses it */
    bool is_disposing;       /* a cache's on_remove or `drop` is running */
    unsigned stripe;         /* which of a counter's stripes to try first */

    struct creel_spin_history {
        int32_t debt_ns;
        uint16_t skips;   /* waits left before the next spin */
        uint16_t penalty; /* what `skips` was last set to, less what good spins have forgiven */
        bool woke_another_cpu;
        bool is_streaming; /* the last spin found several items at once */
    } spin;

    size_t obligations;             /* loaders and listeners running in this thread, one inside another */
    struct creel_thread *waits_for; /* guarded by the mutex in sync/waitgraph.c */

    /* Both are NULL unless the library started this thread. A child that it forks is given that mask. */
    const struct creel_spawned *spawned;
    const sigset_t *program_mask;

    struct creel_frame *running, *discarding; /* the innermost of each kind; see tasks/job.h */
};

extern CREEL_THREAD_LOCAL struct creel_thread creel_self;

/* How many forks lie between the process that loaded the library and this one. An object that records it can
 * tell that it has been inherited. It changes only inside fork, while the child has one thread. */
extern __attribute__((visibility("hidden"))) unsigned creel_forks;

#endif
