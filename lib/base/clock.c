#include "base/clock.h"

int64_t creel_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * CREEL_SECOND + now.tv_nsec / CREEL_CLOCK_STEP_NS * CREEL_CLOCK_STEP_NS;
}

/* Linux has no coarse boot clock, but its coarse wall clock counts a suspend too. That clock can be set, so
 * its value is not used. It shows only that no tick has passed since this thread read the exact time. */
int64_t creel_boot_time_coarse(void)
{
#if CREEL_HAS_BOOT_CLOCK && CREEL_HAS_COARSE_CLOCK
    static CREEL_THREAD_LOCAL struct {
        struct timespec tick;
        int64_t time;
    } last_reading;
    struct timespec tick;
    clock_gettime(CLOCK_REALTIME_COARSE, &tick);
    if (CREEL_UNLIKELY(tick.tv_nsec != last_reading.tick.tv_nsec ||
                       tick.tv_sec != last_reading.tick.tv_sec)) {
        last_reading.tick = tick;
        last_reading.time = creel_boot_time();
    }
    return last_reading.time;
#else
    return creel_boot_time();
#endif
}

creel_timeout creel_on_boot_clock(creel_timeout timeout)
{
    if (!CREEL_HAS_BOOT_CLOCK || !timeout.absolute || timeout.ns == CREEL_NEVER)
        return timeout;
    const int64_t boot_time = creel_boot_time();
    return creel_until(creel_time_add(timeout.ns, boot_time - creel_now()));
}
