/* A stable merge sort. qsort need not be stable, and takes no context. */
#ifndef CREEL_LIB_STORE_SORT_H
#define CREEL_LIB_STORE_SORT_H

#include <stddef.h>

/* `spare` has room for as many items as `items`. */
void creel_sort(void *items, void *spare, size_t count, size_t size,
                int (*compare)(const void *a, const void *b, void *ctx), void *ctx);

#endif
