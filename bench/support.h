/* Failure, memory and clocks, for every part of the benchmark. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define CACHE_LINE 64
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

/* A wrong result ends the run: no figure is better than a false one. */
#define CHECK(condition) ((condition) ? (void)0 : fail("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

void *allocate(size_t size);
/* Zeroed, and sharing no cache line with another block. */
void *allocate_apart(size_t size);
void *reallocate(void *block, size_t size);

/* Nanoseconds on the monotonic clock. */
int64_t clock_now(void);
void sleep_until(int64_t when);
/* Sorts `values`, and interpolates between the two nearest to `fraction` of the way through. */
double quantile(double *values, size_t count, double fraction);

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* The next state of Knuth's MMIX generator. Its high bits are the good ones. */
static inline uint64_t next_random(uint64_t state)
{
    return state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

#ifdef __cplusplus
}
#endif
#endif
