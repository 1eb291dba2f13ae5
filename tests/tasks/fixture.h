/* What the unit tests of futures and pools share. */
#ifndef TESTS_TASKS_FIXTURE_H
#define TESTS_TASKS_FIXTURE_H

#include "support/harness.h"

#include <creel/group.h>
#include <stdatomic.h>

creel_pool *new_pool(size_t threads, size_t capacity);
creel_pool_stats stats_of(creel_pool *pool);
creel_group *new_group(creel_pool *pool);
creel_event *new_event(void);

/* Submits a task with no result, and returns its future. */
creel_future *start_task(creel_pool *pool, creel_status (*run)(void *result, void *ctx), void *ctx);
/* Waits for the future, releases it, and returns what a get gave. */
creel_status end_task(creel_future *future);
creel_status do_nothing(void *result, void *ctx);
/* Waits until the task's stop event is set, and returns CREEL_CANCELLED. `ctx` is NULL, or an event that it
 * sets first. */
creel_status await_stop(void *result, void *ctx);

/* A task that counts its calls. With a gate, it says that it has started and waits there. */
typedef struct probe {
    creel_event *started, *gate;
    creel_status status; /* what it returns, unless it is stopped at the gate */
    atomic_int runs, drops, dones;
    pthread_t dropper;
} probe;
creel_task probe_task(probe *counts);
/* Submits it, with a `done` that counts too. */
creel_future *start_probe(creel_pool *pool, probe *counts);
void require_calls(probe *counts, int runs, int drops, int dones);

/* Returns once a worker is held in a task, which lasts until its gate is opened. */
void block_worker(creel_pool *pool, probe *blocker);
void open_gate(probe *blocker);
/* Once the task has ended. */
void free_blocker(probe *blocker);

#endif
