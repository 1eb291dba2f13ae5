#include "base/thread.h"

#include <pthread.h>
#include <sched.h>

CREEL_THREAD_LOCAL struct creel_thread creel_self;
unsigned creel_forks;

creel_thread_setup creel_thread_setup_default(void)
{
    creel_thread_setup setup = {0};
#if CREEL_HAS_UNIX
    if (creel_self.setup)
        setup.program_mask = creel_self.setup->program_mask;
    else
        pthread_sigmask(SIG_BLOCK, NULL, &setup.program_mask);
#endif
    return setup;
}

#if CREEL_HAS_UNIX

/* The child's one thread is nobody's worker. Nor can it keep its stop event, whose mutex may be held by a
 * thread that the child does not have. */
static void begin_child(void)
{
    /* Helgrind remembers the reads of the parent's other threads, and would take a plain store for a race. */
    __atomic_fetch_add(&creel_forks, 1, __ATOMIC_RELAXED);
    if (creel_self.setup)
        pthread_sigmask(SIG_SETMASK, &creel_self.setup->program_mask, NULL);
    creel_self.setup = NULL;
    creel_self.running = creel_self.discarding = NULL;
    creel_self.stop = NULL;
}

/* A child's handlers run in the order of their registration, so the program's own come after this one. The C
 * library forgets it when a plugin is unloaded. Registering fails only while memory is short. */
__attribute__((constructor(101))) static void watch_for_forks(void)
{
    while (pthread_atfork(NULL, NULL, begin_child) != 0)
        sched_yield();
}

#endif
