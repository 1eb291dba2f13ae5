/* What a scenario sees of the explorer.
 *
 * A scenario is a small concurrent program that is run many times, each time under the schedule that one
 * seed gives. Only one thread runs at a time, so a scenario's own variables need no locks. After each run
 * the explorer itself checks that nothing leaked, no lock is held and no freed memory was written. */
#ifndef PROOF_EXPLORER_H
#define PROOF_EXPLORER_H

#include "support/allocator.h"
#include "support/require.h"

#include <pthread.h>

#define SCENARIO(name)                                                                                       \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void name##_register(void)                                           \
    {                                                                                                        \
        scenario_register(#name, name);                                                                      \
    }                                                                                                        \
    static void name(void)
void scenario_register(const char *name, void (*run)(void));

/* Ends the process, saying why and how to replay this schedule. */
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);

/* Choices follow from the seed. `choose` gives 0 to count - 1. */
unsigned choose(unsigned count);
bool one_in(unsigned count);

/* Threads, besides the scenario's own. Any that it has not joined are joined when it returns. */
typedef struct actor actor;
actor *spawn(void (*run)(void *ctx), void *ctx);
/* True if the thread was cancelled before `run` returned. */
bool join(actor *other);
void join_all(void);
/* A real pthread_cancel. */
void cancel(actor *other);

/* The library's own calls of pthread_create start actors too. After `granted` more, they fail with EAGAIN. */
void refuse_threads(unsigned granted);
void allow_threads(void);
actor *actor_of(pthread_t thread);

/* Stalls a thread, as a signal handler or a debugger would, at one of its next few steps at which it holds no
 * mutex. A waker that has yet to post to the waiters that it claimed counts as holding one. The thread may
 * finish first. It stays frozen until thaw, or the end of the scenario. */
void freeze_soon(actor *other);
void thaw(actor *other);
bool is_frozen(const actor *other);
/* Whether it was frozen inside a wait: about to sleep, asleep, or woken and yet to look at what it awaits. */
bool is_frozen_in_a_wait(const actor *other);
bool has_finished(const actor *other);

/* Lets the scheduler switch threads here. */
void yield(void);
/* Blocks until `flag` is set. */
void await_flag(const bool *flag);
/* Blocks until every other thread is blocked or finished. */
void await_quiet(void);
/* The same, but also lets timers of up to half a second run out, many times over. When it returns, the other
 * threads have done all that they can without help. */
void await_settled(void);
/* Blocks until creel_now() reaches `when`. */
void sleep_until(int64_t when);

/* A patient clock jumps only when every thread is blocked, so under it a late return is the library's doing.
 * Otherwise a deadline may pass at any step. */
bool clock_is_patient(void);
/* For a scenario in which a thread that is merely slow would look stalled. */
void make_clock_patient(void);
/* More than reading the clock can add up to in one schedule, and less than any timeout that scenarios use. */
#define CLOCK_SLACK (50 * CREEL_MILLISECOND)
/* Under a patient clock, requires that it is now `when`. Under any, that it is no earlier. */
void require_punctual(int64_t when);

bool is_readable(int fd);
/* Blocks until `fd` polls readable, as an event loop would. */
void await_readable(int fd);

#endif
