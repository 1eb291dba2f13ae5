/* All that the library keeps for each thread. It starts zeroed, and needs no clean-up. */
#ifndef CREEL_LIB_BASE_THREAD_H
#define CREEL_LIB_BASE_THREAD_H

#include "base/compiler.h"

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
};

extern CREEL_THREAD_LOCAL struct creel_thread creel_self;

#endif
