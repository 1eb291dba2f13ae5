#include "support/clock.h"

#include <time.h>

static int64_t stopped_at;
static int wall_skew, suspended;

void test_clock_stop_at(int64_t now)
{
    stopped_at = now;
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
    return stopped_at ? stopped_at : real_now();
}

int wrapped_gettime(clockid_t clock, struct timespec *now)
{
    const int result = real_gettime(clock, now);
#ifdef CLOCK_BOOTTIME
    if (clock == CLOCK_MONOTONIC_COARSE && stopped_at)
        *now = (struct timespec){(time_t)(stopped_at / CREEL_SECOND), (long)(stopped_at % CREEL_SECOND)};
    if (clock == CLOCK_REALTIME_COARSE)
        now->tv_sec += wall_skew + suspended;
    if (clock == CLOCK_BOOTTIME)
        now->tv_sec += suspended;
#endif
    if (clock == CLOCK_REALTIME)
        now->tv_sec += wall_skew + suspended;
    return result;
}
