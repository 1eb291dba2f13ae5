#include "base/host.h"

#include "base/cgroup.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#if CREEL_HAS_VALGRIND
#include <valgrind/valgrind.h>
#else
#define RUNNING_ON_VALGRIND 0
#endif

struct creel_host creel_host = {.cpus = 1, .quota = UINT_MAX, .root = ""};

static unsigned count_allowed_cpus(void)
{
#if CREEL_HAS_AFFINITY
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
#if CREEL_HAS_UNIX
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
#else
    const long online = pthread_num_processors_np();
#endif
    return online > 1 ? (unsigned)online : 1;
}

unsigned creel_count_cpus(void)
{
    return (unsigned)creel_min(count_allowed_cpus(), creel_host.quota);
}

unsigned creel_recount_cpus(void)
{
    return (unsigned)creel_min(count_allowed_cpus(), creel_cgroup_cpus(creel_host.root));
}

/* Under a quota of one CPU, a spin uses up the time that the awaited thread needs. */
void creel_learn_cpus(void)
{
    creel_host.quota = creel_cgroup_cpus(creel_host.root);
    creel_host.cpus = creel_count_cpus();
    creel_host.spins = creel_host.cpus > 1 && !creel_host.detector;
}

#if CREEL_HAS_WEAK_REFERENCES

__attribute__((weak, visibility("default"))) void
creel_tsan_acquire(const void *tag) __asm__("__tsan_acquire");
__attribute__((weak, visibility("default"))) void
creel_tsan_release(const void *tag) __asm__("__tsan_release");

static void find_tsan(void)
{
    creel_host.tsan_acquire = creel_tsan_acquire;
    creel_host.tsan_release = creel_tsan_release;
}

#elif CREEL_HAS_UNIX

#include <dlfcn.h>

/* ISO C has no conversion from an object pointer to a function pointer, so the bytes are copied. */
static void find_tsan(void)
{
    const void *acquire = dlsym(RTLD_DEFAULT, "__tsan_acquire");
    const void *release = dlsym(RTLD_DEFAULT, "__tsan_release");
    memcpy(&creel_host.tsan_acquire, &acquire, sizeof acquire);
    memcpy(&creel_host.tsan_release, &release, sizeof release);
}

#else

static void find_tsan(void)
{
}

#endif

/* 101 is the first priority that is not reserved, so in a static link this runs before the program's own
 * constructors. */
__attribute__((constructor(101))) static void learn_host(void)
{
    find_tsan();
    creel_host.detector = RUNNING_ON_VALGRIND || creel_host.tsan_acquire;
    /* A detector follows the fast mutex only if it has instrumented its atomics. */
    creel_host.fast_mutex = CREEL_HAS_FAST_MUTEX && (CREEL_TSAN_BUILD || !creel_host.detector);
    creel_learn_cpus();
}
