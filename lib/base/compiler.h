/* Hints that keep the fast paths short. */
#ifndef CREEL_LIB_BASE_COMPILER_H
#define CREEL_LIB_BASE_COMPILER_H

#include "base/system.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __OPTIMIZE__
#define CREEL_INLINE inline __attribute__((always_inline))
#else
#define CREEL_INLINE inline /* forced into an unoptimized caller, each copy would take stack of its own */
#endif
#define CREEL_NOINLINE __attribute__((noinline))
/* For a function that is seldom called. With the `cold` attribute, GCC 12 takes the fast mutex for cold too.
 */
#define CREEL_COLD __attribute__((noinline))
#define CREEL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CREEL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Two lines of 64 bytes: x86 prefetches them in pairs, and some Arm cores have lines of 128. */
#define CREEL_CACHE_LINE 128

/* Whether ThreadSanitizer instruments the library itself. GCC defines the macro, and Clang has the feature.
 */
#if defined __SANITIZE_THREAD__
#define CREEL_TSAN_BUILD 1
#elif defined __has_feature
#define CREEL_TSAN_BUILD __has_feature(thread_sanitizer)
#else
#define CREEL_TSAN_BUILD 0
#endif

#define CREEL_CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline size_t creel_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

#endif
