/* The one place where the library starts and joins threads, so that tests can fail or schedule them. */
#ifndef CREEL_LIB_SYNC_SPAWN_H
#define CREEL_LIB_SYNC_SPAWN_H

#include "base/thread.h"

#include <pthread.h>

/* The caller fills in all but `id`, and keeps it in place until the join. */
typedef struct creel_spawned {
    void (*run)(void *ctx);
    void *ctx;
    creel_thread_setup setup;
    pthread_t id;
} creel_spawned;

/* Gives 0 or an errno value. The thread blocks the signals that base/signals.h says. */
int creel_spawn(creel_spawned *thread);
/* Not a cancellation point. */
void creel_spawn_join(creel_spawned *thread);

#endif
