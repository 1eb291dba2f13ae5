/* Runs real threads one at a time, and keeps the virtual clock. */
#ifndef PROOF_SCHEDULER_H
#define PROOF_SCHEDULER_H

#include "explorer.h"

#define NO_DEADLINE INT64_MAX

/* Runs `scenario` in the calling thread, then joins the threads that it left. */
void scheduler_run(void (*scenario)(void), bool trace);
/* Ends the threads that are kept between schedules. */
void scheduler_stop(void);

/* A point at which another thread may run. `what` names the step that comes next. */
void scheduler_step(const char *what);
/* The same, but the caller goes on only once ready(ctx) is true or the clock has reached `deadline`. */
void scheduler_await(const char *what, bool (*ready)(const void *ctx), const void *ctx, int64_t deadline);

/* A step at which the thread is never frozen, because it may owe a wake-up. */
void scheduler_urgent_step(const char *what);

/* A short sleep in place of a spin, so await_quiet does not take the thread for blocked. */
void scheduler_nap(int64_t ns);

/* Prints where each of the other threads stands. */
void scheduler_describe(void);

/* The running thread's number: 0 for the scenario's own. */
unsigned scheduler_self(void);
bool scheduler_cancel_requested(unsigned number);

/* The virtual time. Unlike creel_now, looking at it does not move it. */
int64_t scheduler_time(void);
void scheduler_spend(int64_t ns);

#endif
