/* What the library learns about its process, once, as it is loaded. */
#ifndef CREEL_LIB_BASE_HOST_H
#define CREEL_LIB_BASE_HOST_H

#include "base/compiler.h"

#include <stdbool.h>

struct creel_host {
    unsigned cpus;   /* that the process may use, before any thread pins itself */
    bool detector;   /* Valgrind or ThreadSanitizer is watching */
    bool fast_mutex; /* see sync/mutex.h */
    bool spins;      /* another CPU can end a spin, and no detector serializes the threads */

    /* ThreadSanitizer's annotations; NULL in a program that was built without it. */
    void (*tsan_acquire)(const void *tag);
    void (*tsan_release)(const void *tag);
};

extern __attribute__((visibility("hidden"))) struct creel_host creel_host;

/* How many CPUs the calling thread may use now. A cgroup's quota is not counted. */
unsigned creel_count_cpus(void);

#endif
