/* What the library learns about its process, once, as it is loaded. */
#ifndef CREEL_LIB_BASE_HOST_H
#define CREEL_LIB_BASE_HOST_H

#include "base/compiler.h"

#include <stdbool.h>

struct creel_host {
    unsigned cpus;   /* that the process may use, before any thread pins itself, and at most `quota` */
    unsigned quota;  /* the cgroup's, in CPUs */
    bool detector;   /* Valgrind or ThreadSanitizer is watching */
    bool fast_mutex; /* see sync/mutex.h */
    bool spins;      /* another CPU can end a spin, and no detector serializes the threads */

    const char *root; /* where /proc and /sys are found: "", except in tests */

    /* ThreadSanitizer's annotations; NULL in a program that was built without it. */
    void (*tsan_acquire)(const void *tag);
    void (*tsan_release)(const void *tag);
};

extern CREEL_HIDDEN struct creel_host creel_host;

/* How many CPUs the calling thread may use now, within the quota that the library was loaded under. */
unsigned creel_count_cpus(void);
/* The same within the present quota, which takes several files to find. */
unsigned creel_recount_cpus(void);
/* Sets `quota`, `cpus` and `spins`. Only the library's constructor and tests call it. */
void creel_learn_cpus(void);

#endif
