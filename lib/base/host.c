#include "config.h"

#include "base/host.h"

#include <sched.h>
#include <unistd.h>

#ifdef HAVE_VALGRIND_HELGRIND_H
#include <valgrind/valgrind.h>
#else
#define RUNNING_ON_VALGRIND 0
#endif

/* Defined only in a program that was built with -fsanitize=thread. */
__attribute__((weak)) void creel_tsan_probe(void *address) __asm__("__tsan_acquire");

struct creel_host creel_host = {.cpus = 1};

unsigned creel_count_cpus(void)
{
#ifdef HAVE_SCHED_GETAFFINITY
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (unsigned)online : 1;
}

/* The first priority open to us, so that in a static link this runs before the program's constructors. */
__attribute__((constructor(101))) static void learn_host(void)
{
    creel_host.cpus = creel_count_cpus();
    creel_host.tsan = creel_tsan_probe != NULL;
    creel_host.detector = RUNNING_ON_VALGRIND || creel_host.tsan;
#if defined __linux__ && !defined CREEL_DISABLE_FAST_MUTEX
    /* A detector follows the fast mutex only if it has instrumented its atomics. */
    creel_host.fast_mutex = !creel_host.detector || CREEL_TSAN_BUILD;
#endif
    creel_host.spins = creel_host.cpus > 1 && !creel_host.detector;
}
