#include "sync/futex.h"

#include "base/cancel.h"
#include "base/clock.h"

#include <errno.h>

void creel_nap(int64_t ns)
{
    const int error = errno;
    const creel_cancel_state state = creel_cancel_defer();
    const struct timespec length = creel_timespec(ns);
    nanosleep(&length, NULL);
    creel_cancel_restore(state);
    errno = error;
}

#if CREEL_HAS_FUTEX

#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/futex.h>, which a musl compiler may not have. */
enum { FUTEX_OP_WAIT = 0, FUTEX_OP_WAKE = 1, FUTEX_OP_PRIVATE = 128 };

/* Returns the call's result, or its errno negated. SYS_futex takes two longs even where time_t is wider. */
static long call_futex(_Atomic uint32_t *word, int operation, uint32_t value, const long *timeout,
                       creel_futex_scope scope)
{
    const int error = errno;
    long result = syscall(SYS_futex, word, operation | (scope == CREEL_THIS_PROCESS ? FUTEX_OP_PRIVATE : 0),
                          value, timeout);
    if (result < 0)
        result = -errno;
    errno = error;
    return result;
}

bool creel_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline, creel_futex_scope scope)
{
    const int64_t left = deadline - creel_now();
    if (left <= 0)
        return false;
    const struct timespec span = creel_timespec(left);
    const long timeout[] = {(long)span.tv_sec, span.tv_nsec};
    const long result = call_futex(word, FUTEX_OP_WAIT, expected, timeout, scope);
    return result == 0 || result == -EAGAIN;
}

bool creel_futex_wake(_Atomic uint32_t *word, int count, creel_futex_scope scope)
{
    return call_futex(word, FUTEX_OP_WAKE, (uint32_t)count, NULL, scope) > 0;
}

#else

#include <stdatomic.h>

bool creel_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline, creel_futex_scope scope)
{
    (void)scope;
    const int64_t left = deadline - creel_now();
    if (left > 0 && atomic_load_explicit(word, memory_order_relaxed) == expected)
        creel_nap(creel_earlier(left, CREEL_POLL_NS));
    return atomic_load_explicit(word, memory_order_relaxed) != expected;
}

bool creel_futex_wake(_Atomic uint32_t *word, int count, creel_futex_scope scope)
{
    (void)word;
    (void)count;
    (void)scope;
    return false;
}

#endif
