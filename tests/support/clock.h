/* Clocks that a test can set. They are faked at link time, inside the test's own process. */
#ifndef TESTS_CLOCK_H
#define TESTS_CLOCK_H

#include <creel.h>

#define TEST_HOUR (3600 * CREEL_SECOND)

/* Stops creel_now at `now`, which is positive. For one thread that never waits: the kernel's clock
 * runs on. */
void test_clock_stop_at(int64_t now);
/* Makes CLOCK_REALTIME read `seconds` away from the true time. */
void test_clock_skew_wall(int seconds);
/* Moves on the clocks that count the time for which a machine is suspended. */
void test_clock_suspend(int seconds);

#endif
