/* When an array grows and shrinks. */
#ifndef CREEL_LIB_STORE_GROWTH_H
#define CREEL_LIB_STORE_GROWTH_H

#include "base/memory.h"

/* A busy queue swings between empty and full all the time, so an array this small is never shrunk. */
enum { CREEL_KEEP_BYTES = 64 * 1024 };

/* The least power of two that holds `count`, or SIZE_MAX. */
static inline size_t creel_capacity_for(size_t count)
{
    size_t capacity = 1;
    while (capacity < count)
        capacity = creel_size_multiply(capacity, 2);
    return capacity;
}

/* Shrinking at an eighth full, to at most half full, keeps growing and shrinking far apart. */
static inline size_t creel_shrink_threshold(size_t capacity, size_t item_size)
{
    return capacity * item_size > CREEL_KEEP_BYTES ? capacity / 8 : 0;
}

/* The threshold after a shrink has failed for lack of memory. Halving it means that emptying the array tries
 * again only a logarithmic number of times. */
static inline size_t creel_shrink_retry_threshold(size_t count)
{
    return count / 2;
}

static inline size_t creel_shrunk_capacity(size_t count)
{
    return creel_capacity_for(2 * count);
}

#endif
