#include "support/clock.h"

#include "base/host.h"

#include <stdatomic.h>
#include <time.h>

/* A pool's idle worker may read it. Relaxed, and written by an exchange, so that it orders nothing for a
 * detector. */
static _Atomic int64_t stopped_at;
static int wall_skew, suspended;

/* A pause before retrying a mutex is timed by this clock, and would never end. Under a detector there are no
 * pauses, so nothing is written there. */
void test_clock_stop_at(int64_t now)
{
    if (creel_host.spins)
        creel_host.spins = false;
    atomic_exchange_explicit(&stopped_at, now, memory_order_relaxed);
}

void test_clock_skew_wall(int seconds)
{
    wall_skew = seconds;
}

void test_clock_suspend(int seconds)
{
    suspended += seconds;
}

int64_t real_now(void) __asm__("__real_creel_now");
int64_t wrapped_now(void) __asm__("__wrap_creel_now");
int real_gettime(clockid_t clock, struct timespec *now) __asm__("__real_clock_gettime");
int wrapped_gettime(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");

int64_t wrapped_now(void)
{
    const int64_t stop = atomic_load_explicit(&stopped_at, memory_order_relaxed);
    return stop ? stop : real_now();
}

int wrapped_gettime(clockid_t clock, struct timespec *now)
{
    const int result = real_gettime(clock, now);
#ifdef CLOCK_BOOTTIME
    const int64_t stop = atomic_load_explicit(&stopped_at, memory_order_relaxed);
    if (clock == CLOCK_MONOTONIC_COARSE && stop)
        *now = (struct timespec){(time_t)(stop / CREEL_SECOND), (long)(stop % CREEL_SECOND)};
    if (clock == CLOCK_REALTIME_COARSE)
        now->tv_sec += wall_skew + suspended;
    if (clock == CLOCK_BOOTTIME)
        now->tv_sec += suspended;
#endif
    if (clock == CLOCK_REALTIME)
        now->tv_sec += wall_skew + suspended;
    return result;
}
