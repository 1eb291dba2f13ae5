/* All that the library keeps for each thread. It starts zeroed, and needs no clean-up. */
#ifndef CREEL_LIB_BASE_THREAD_H
#define CREEL_LIB_BASE_THREAD_H

#include "base/compiler.h"

#include <signal.h>
#include <stdbool.h>

/* Linux allows a thread's name 15 bytes and a NUL. */
enum { CREEL_THREAD_NAME_SIZE = 16 };

/* How the library starts a thread. A temporary thread (sync/nest.h) copies that of the one it stands in for.
 */
typedef struct creel_thread_setup {
    size_t stack_size;                 /* 0: the system's. Otherwise raised to what the system can provide */
    char name[CREEL_THREAD_NAME_SIZE]; /* empty: the name of the thread that starts it */
#if CREEL_HAS_UNIX
    sigset_t program_mask; /* the signal mask for a child that it forks */
#endif
    void (*on_start)(void *ctx); /* a pool's hooks, or NULL */
    void (*on_stop)(void *ctx);
    void *ctx;
} creel_thread_setup;

/* Zeroed but for `program_mask`: the caller's own mask, or the one in its setup if it has one. */
creel_thread_setup creel_thread_setup_default(void);

struct creel_thread {
    struct creel_flag *stop; /* the stop event's flag; NULL if there is none, or while it is put off */
    const void *guarded;     /* the container whose locked callback is running; or see sync/aside.c */
    uint64_t name;           /* 0 until sync/identity.h chooses it */
    bool is_disposing;       /* a cache's on_remove or `drop` is running */
    unsigned stripe;         /* which of a container's stripes to try first */

    struct creel_spin_history {
        int32_t debt_ns;
        uint16_t skips;   /* waits left before the next spin */
        uint16_t penalty; /* what `skips` was last set to, less what good spins have forgiven */
        bool woke_another_cpu;
        bool is_streaming; /* the last spin found several items at once */
    } spin;
    int64_t aside_until; /* when the turn that it owes lapses; see sync/aside.h */

    size_t obligations;             /* loaders and listeners running in this thread, one inside another */
    struct creel_thread *waits_for; /* guarded by the mutex in sync/waitgraph.c */

    struct creel_stack {
        uintptr_t chain_start; /* the address of the outermost creel_nest, or 0 */
        void *end;             /* the rest belongs to base/stack.c */
        size_t size;
        bool was_sought;
    } stack;

    const creel_thread_setup *setup;          /* NULL unless the library started this thread */
    struct creel_frame *running, *discarding; /* the innermost of each kind; see tasks/job.h */
};

extern CREEL_THREAD_LOCAL struct creel_thread creel_self;

/* How many forks lie between the process that loaded the library and this one. An object that records it can
 * tell that it has been inherited. It changes only inside fork, while the child has one thread. */
extern CREEL_HIDDEN unsigned creel_forks;

#endif
