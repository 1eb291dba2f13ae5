#include "base/memory.h"

#if CREEL_HAS_UNIX

/* A saturated size stops here: sanitizers treat it as a fault in the caller, not as a failure. */
void *creel_alloc(size_t size)
{
    return size <= PTRDIFF_MAX ? malloc(size) : NULL;
}

void *creel_alloc_zeroed(size_t size)
{
    return size <= PTRDIFF_MAX ? calloc(1, size) : NULL;
}

void *creel_alloc_aligned(size_t size)
{
    void *block;
    if (size > PTRDIFF_MAX || posix_memalign(&block, CREEL_CACHE_LINE, size) != 0)
        return NULL;
    return memset(block, 0, size);
}

void *creel_realloc(void *block, size_t size)
{
    return size <= PTRDIFF_MAX ? realloc(block, size) : NULL;
}

void creel_free(void *block)
{
    free(block);
}

#else /* One function must free every block, so all are of the aligned kind. */

#include <malloc.h>

static void *clear_block(void *block, size_t size)
{
    return block ? memset(block, 0, size) : NULL;
}

void *creel_alloc(size_t size)
{
    return size <= PTRDIFF_MAX ? _aligned_malloc(size, _Alignof(max_align_t)) : NULL;
}

void *creel_alloc_zeroed(size_t size)
{
    return clear_block(creel_alloc(size), size);
}

void *creel_alloc_aligned(size_t size)
{
    return clear_block(size <= PTRDIFF_MAX ? _aligned_malloc(size, CREEL_CACHE_LINE) : NULL, size);
}

void *creel_realloc(void *block, size_t size)
{
    return size <= PTRDIFF_MAX ? _aligned_realloc(block, size, _Alignof(max_align_t)) : NULL;
}

void creel_free(void *block)
{
    _aligned_free(block);
}

#endif
