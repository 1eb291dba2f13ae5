/* Sleeping on a word of memory. Neither call is a cancellation point, and neither changes errno. */
#ifndef CREEL_LIB_SYNC_FUTEX_H
#define CREEL_LIB_SYNC_FUTEX_H

#include "sync/timing.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum creel_futex_scope { CREEL_THIS_PROCESS, CREEL_ALL_PROCESSES } creel_futex_scope;

/* Sleeps while `word` holds `expected`. True if it was woken or the word differed; false at the deadline or
 * after a signal. Where the system has no futex it naps instead, so the caller always tests again. */
bool creel_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline, creel_futex_scope scope);
/* Wakes up to `count` sleepers, and says whether there were any. */
bool creel_futex_wake(_Atomic uint32_t *word, int count, creel_futex_scope scope);

/* Gives up the CPU for about `ns`. */
void creel_nap(int64_t ns);

/* Repeats a pthread initialization until it succeeds. FreeBSD's allocate, and so fail while memory is short;
 * a thread that is about to sleep has no way to report that. Those of glibc, musl and macOS cannot fail. */
#define CREEL_UNTIL_INITIALIZED(call)                                                                        \
    while ((call) != 0)                                                                                      \
    creel_nap(CREEL_POLL_NS)

#endif
