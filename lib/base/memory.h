/* Every allocation passes through here, so that tests can make one fail. */
#ifndef CREEL_LIB_BASE_MEMORY_H
#define CREEL_LIB_BASE_MEMORY_H

#include "base/compiler.h"

#include <creel/common.h>
#include <stdlib.h>

void *creel_alloc(size_t size);
void *creel_alloc_zeroed(size_t size);
/* Zeroed, and aligned to a cache line. */
void *creel_alloc_aligned(size_t size);
void *creel_realloc(void *block, size_t size);
void creel_free(void *block);

/* For a block that the user may have allocated with malloc, or may pass to free. */
#if CREEL_HAS_UNIX
#define creel_alloc_users creel_alloc
#define creel_free_users creel_free
#else
#define creel_alloc_users malloc
#define creel_free_users free
#endif

/* Sizes saturate at SIZE_MAX, which no allocation can have, so that one check covers a whole sum. */
static inline size_t creel_size_add(size_t a, size_t b)
{
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t creel_size_multiply(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* Whether an array of `count` items could exist at all. */
static inline bool creel_array_fits(size_t count, size_t size)
{
    return creel_size_multiply(count, size) <= PTRDIFF_MAX;
}

/* Declares stack space for one item of `size` bytes. It follows the real size, because callbacks can nest and
 * each level would otherwise take CREEL_ITEM_MAX. */
#define CREEL_ITEM_BUFFER(name, size) max_align_t name[(size) / sizeof(max_align_t) + 1]

/* memcpy, with no call for the commonest item sizes. The pointers may be NULL if `size` is 0. */
static CREEL_INLINE void creel_move(void *to, const void *from, size_t size)
{
    if (CREEL_LIKELY(size == 8))
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else if (size == 16)
        memcpy(to, from, 16);
    else if (size != 0)
        memcpy(to, from, size);
}

#endif
