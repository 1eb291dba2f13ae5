#include "support.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    dprintf(STDERR_FILENO, "%s: ", program_invocation_short_name);
    vdprintf(STDERR_FILENO, format, arguments);
    dprintf(STDERR_FILENO, "\n");
    va_end(arguments);
    _exit(EXIT_FAILURE); /* other threads may be running, so no exit handlers */
}

static void *granted(void *block)
{
    if (!block)
        fail("out of memory");
    return block;
}

void *allocate(size_t size)
{
    return granted(malloc(size));
}

void *allocate_apart(size_t size)
{
    size_t rounded = (size / CACHE_LINE + 1) * CACHE_LINE;
    return memset(granted(aligned_alloc(CACHE_LINE, rounded)), 0, rounded);
}

void *reallocate(void *block, size_t size)
{
    return granted(realloc(block, size));
}

int64_t clock_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

void sleep_until(int64_t when)
{
    struct timespec time = {.tv_sec = when / SECOND, .tv_nsec = when % SECOND};
    while (clock_now() < when)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static int ascending(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

double quantile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, ascending);
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    size_t above = smaller(below + 1, count - 1);
    return values[below] + (values[above] - values[below]) * (position - (double)below);
}
