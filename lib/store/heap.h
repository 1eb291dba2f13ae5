/* A heap with four children to a node. Items come out by lowest rank, then by `compare`, and then in order of
 * arrival.
 *
 * A tagged item has a slot, which stays in place while the item's node moves, and holds the node's index. The
 * node keeps the slot's number in place of its arrival, and the slot keeps that. So nodes are no larger for
 * tags, and a heap that has had no tagged item has no slots. */
#ifndef CREEL_LIB_STORE_HEAP_H
#define CREEL_LIB_STORE_HEAP_H

#include "base/memory.h"

typedef struct creel_heap_node {
    int64_t rank;
    uint64_t arrival; /* or CREEL_HEAP_TAGGED plus the number of its slot */
    unsigned char item[];
} creel_heap_node;

#define CREEL_HEAP_TAGGED (UINT64_C(1) << 63)

typedef struct creel_heap_slot {
    uint64_t arrival;
    uint32_t index;      /* of its node; in a free slot, the number of the next free one */
    uint32_t generation; /* how many items have left it */
} creel_heap_slot;

typedef struct creel_heap_tags {
    uint64_t serial;           /* 0 when the table is made. The heap's owner names it by this */
    uint32_t count, capacity;  /* slots in use, and in all */
    uint32_t first_free, made; /* the free list ends at `made`, the first slot that was never used */
    _Alignas(max_align_t) creel_heap_slot slots[];
} creel_heap_tags;

typedef struct creel_heap {
    unsigned char *nodes;
    size_t count, capacity;
    size_t shrink_below; /* the count under which a removal gives memory back */
    uint64_t arrivals;
    size_t item_size;
    int (*compare)(const void *a, const void *b, void *ctx); /* may be NULL */
    void *ctx;
    void (*moved)(const void *item, size_t index); /* may be NULL; for an owner that removes by index */
    creel_heap_tags *tags;                         /* may be NULL */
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

/* `tags` may be NULL if the node is not tagged. */
static CREEL_INLINE uint64_t creel_heap_arrival(const creel_heap_tags *tags, const creel_heap_node *node)
{
    return tags && node->arrival >= CREEL_HEAP_TAGGED ? tags->slots[(uint32_t)node->arrival].arrival
                                                      : node->arrival;
}

bool creel_heap_grow(creel_heap *heap, size_t extra);

/* Makes room for `extra` more items, or changes nothing. */
static inline bool creel_heap_reserve(creel_heap *heap, size_t extra)
{
    return CREEL_LIKELY(extra <= heap->capacity - heap->count) || creel_heap_grow(heap, extra);
}

/* Room must be reserved. */
void creel_heap_push(creel_heap *heap, int64_t rank, const void *item);
/* The same with a slot. `*handle` names the item, and no other while this `tags` lasts. False if there is no
 * memory for the slot. */
bool creel_heap_push_tagged(creel_heap *heap, int64_t rank, const void *item, uint64_t *handle);
/* Gives an item a new rank and a new arrival. The heap has `tags`. */
void creel_heap_rerank(creel_heap *heap, size_t index, int64_t rank);

/* False if the item has left. The heap has `tags`. Any `handle` is safe. */
static inline bool creel_heap_find(const creel_heap *heap, uint64_t handle, size_t *index)
{
    const uint32_t slot = (uint32_t)handle;
    if (slot >= heap->tags->made || heap->tags->slots[slot].generation != handle >> 32)
        return false;
    *index = heap->tags->slots[slot].index;
    return *index < heap->count && creel_heap_at(heap, *index)->arrival == CREEL_HEAP_TAGGED + slot;
}

/* May give memory back, but always leaves room for one push. */
void creel_heap_remove(creel_heap *heap, size_t index, void *item);
/* Removes the items that match, into `removed` unless that is NULL, and returns how many. */
size_t creel_heap_filter(creel_heap *heap, creel_predicate_fn match, void *ctx, void *removed);

/* Moves the contents to the result, and leaves `heap` empty. */
creel_heap creel_heap_take(creel_heap *heap);
/* Frees the nodes and slots, and does nothing to their items. */
void creel_heap_free(const creel_heap *heap);

#endif
