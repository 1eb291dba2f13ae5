/* A heap with four children to a node. Items come out by lowest rank, then by `compare`, and then in order of
 * arrival. */
#ifndef CREEL_LIB_STORE_HEAP_H
#define CREEL_LIB_STORE_HEAP_H

#include "base/memory.h"

typedef struct creel_heap_node {
    int64_t rank;
    uint64_t arrival;
    unsigned char item[];
} creel_heap_node;

typedef struct creel_heap {
    unsigned char *nodes;
    size_t count, capacity;
    size_t shrink_below; /* the count under which a removal gives memory back */
    uint64_t arrivals;
    size_t item_size;
    int (*compare)(const void *a, const void *b, void *ctx); /* may be NULL */
    void *ctx;
    void (*moved)(const void *item, size_t index); /* may be NULL; for an owner that removes by index */
} creel_heap;

/* A multiple of 16 whenever the item's size is, so each item keeps its alignment. */
static inline size_t creel_heap_stride(const creel_heap *heap)
{
    return sizeof(creel_heap_node) + (heap->item_size + 7) / 8 * 8;
}

/* Index 0 is the first to come out. */
static inline creel_heap_node *creel_heap_at(const creel_heap *heap, size_t index)
{
    return (creel_heap_node *)(void *)(heap->nodes + index * creel_heap_stride(heap));
}

bool creel_heap_grow(creel_heap *heap, size_t extra);

/* Makes room for `extra` more items, or changes nothing. */
static inline bool creel_heap_reserve(creel_heap *heap, size_t extra)
{
    return CREEL_LIKELY(extra <= heap->capacity - heap->count) || creel_heap_grow(heap, extra);
}

/* Room must be reserved. */
void creel_heap_push(creel_heap *heap, int64_t rank, const void *item);
/* May give memory back, but always leaves room for one push. */
void creel_heap_remove(creel_heap *heap, size_t index, void *item);
/* Removes the items that match, into `removed` unless that is NULL, and returns how many. */
size_t creel_heap_filter(creel_heap *heap, creel_predicate_fn match, void *ctx, void *removed);

/* Moves the contents to the result, and leaves `heap` empty. */
creel_heap creel_heap_take(creel_heap *heap);
/* Frees the nodes, and does nothing to their items. */
void creel_heap_free(const creel_heap *heap);

#endif
