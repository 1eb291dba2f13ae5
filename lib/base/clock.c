#include "base/clock.h"

int64_t creel_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * CREEL_SECOND + now.tv_nsec / CREEL_CLOCK_STEP_NS * CREEL_CLOCK_STEP_NS;
}
