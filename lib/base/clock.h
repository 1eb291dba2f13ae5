/* Instants on creel_now's clock, and on the one for ages. All arithmetic saturates. */
#ifndef CREEL_LIB_BASE_CLOCK_H
#define CREEL_LIB_BASE_CLOCK_H

#include "base/compiler.h"

#include <creel/common.h>
#include <time.h>

#define CREEL_NEVER INT64_MAX
/* A deadline that is known to have passed, without reading the clock. */
#define CREEL_PAST INT64_C(0)

static inline int64_t creel_time_add(int64_t time, int64_t span)
{
    int64_t sum;
    if (__builtin_add_overflow(time, span, &sum))
        return span > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}

static inline int64_t creel_later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t creel_earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Linux's coarse clock is a few times cheaper to read than creel_now, and trails it by one timer tick, at
 * most 10 ms. This bound also leaves room for a tick that is very late. */
#define CREEL_COARSE_LAG CREEL_SECOND

static inline int64_t creel_read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * CREEL_SECOND + now.tv_nsec;
}

/* Never ahead of creel_now, and less than CREEL_COARSE_LAG behind it. */
static inline int64_t creel_now_coarse(void)
{
#if CREEL_HAS_COARSE_CLOCK
    return creel_read_clock(CLOCK_MONOTONIC_COARSE);
#else
    return creel_now();
#endif
}

/* The clock for the ages of data. Unlike creel_now on Linux, it runs on while the machine is suspended. */
static inline int64_t creel_boot_time(void)
{
#if CREEL_HAS_BOOT_CLOCK
    return creel_read_clock(CLOCK_BOOTTIME);
#else
    return creel_now();
#endif
}

/* Never ahead of creel_boot_time, and less than CREEL_COARSE_LAG behind it. */
int64_t creel_boot_time_coarse(void);
/* Moves a deadline from creel_now's clock to that one. It may come a moment early, but never late. */
creel_timeout creel_on_boot_clock(creel_timeout timeout);

/* Where `timeout` ends if it starts at `now`. */
static inline int64_t creel_timeout_end(creel_timeout timeout, int64_t now)
{
    if (timeout.absolute || timeout.ns == CREEL_NEVER)
        return timeout.ns;
    return creel_time_add(now, timeout.ns);
}

/* Reads the clock only for a relative timeout that allows a wait. */
static inline int64_t creel_deadline(creel_timeout timeout)
{
    if (timeout.ns <= 0)
        return CREEL_PAST;
    return timeout.absolute ? timeout.ns : creel_time_add(creel_now(), timeout.ns);
}

static inline bool creel_has_passed(int64_t deadline)
{
    return deadline <= CREEL_PAST || (deadline != CREEL_NEVER && creel_now() >= deadline);
}

/* The seconds stop where a 32-bit time_t does, 68 years after boot. */
static inline struct timespec creel_timespec(int64_t time)
{
    return (struct timespec){.tv_sec = (time_t)creel_earlier(time / CREEL_SECOND, INT32_MAX),
                             .tv_nsec = (long)(time % CREEL_SECOND)};
}

#endif
