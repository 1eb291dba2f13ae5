#include "base/memory.h"

#include <stdlib.h>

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
