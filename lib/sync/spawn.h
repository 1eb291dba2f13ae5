/* The one place where the library starts and joins threads, so that tests can fail or schedule them. */
#ifndef CREEL_LIB_SYNC_SPAWN_H
#define CREEL_LIB_SYNC_SPAWN_H

#include <pthread.h>
#include <stddef.h>

/* Linux allows a thread's name 15 bytes and a NUL. */
enum { CREEL_THREAD_NAME_SIZE = 16 };

/* The caller fills in all but `id`, and keeps it in place until the join. */
typedef struct creel_spawned {
    void (*run)(void *ctx);
    void *ctx;
    size_t stack_size;                 /* 0: the system's. Otherwise raised to what the system can provide */
    char name[CREEL_THREAD_NAME_SIZE]; /* empty: the name of the thread that starts it */
    pthread_t id;
} creel_spawned;

/* Gives 0 or an errno value. The thread starts with every asynchronous signal blocked. */
int creel_spawn(creel_spawned *thread);
/* Not a cancellation point. */
void creel_spawn_join(creel_spawned *thread);

#endif
