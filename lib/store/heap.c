#include "store/heap.h"

#include "base/item.h"
#include "store/growth.h"

enum { WORD_STRIDE = sizeof(creel_heap_node) + 8 };

/* What sifting needs. The common heap, of words with no callbacks, gets a copy of the code in which all of
 * this but `nodes` is constant. */
struct shape {
    unsigned char *nodes;
    size_t stride;
    int (*compare)(const void *a, const void *b, void *ctx);
    void *ctx;
    void (*moved)(const void *item, size_t index);
};

typedef struct {
    _Alignas(max_align_t) unsigned char bytes[sizeof(creel_heap_node) + CREEL_ITEM_MAX];
} node_buffer;

static bool is_plain(const creel_heap *heap)
{
    return heap->item_size <= 8 && !heap->compare && !heap->moved;
}

static CREEL_INLINE struct shape plain_shape(const creel_heap *heap)
{
    return (struct shape){.nodes = heap->nodes, .stride = WORD_STRIDE};
}

static CREEL_INLINE struct shape full_shape(const creel_heap *heap)
{
    return (struct shape){heap->nodes, creel_heap_stride(heap), heap->compare, heap->ctx, heap->moved};
}

static CREEL_INLINE creel_heap_node *node_at(struct shape shape, size_t index)
{
    return (creel_heap_node *)(void *)(shape.nodes + index * shape.stride);
}

static CREEL_INLINE bool precedes(struct shape shape, const creel_heap_node *a, const creel_heap_node *b)
{
    if (CREEL_LIKELY(a->rank != b->rank))
        return a->rank < b->rank;
    const int order = shape.compare ? shape.compare(a->item, b->item, shape.ctx) : 0;
    return order != 0 ? order < 0 : a->arrival < b->arrival;
}

static CREEL_INLINE void place(struct shape shape, size_t index, const creel_heap_node *node)
{
    memcpy(node_at(shape, index), node, shape.stride);
    if (shape.moved)
        shape.moved(node->item, index);
}

/* Places `node` at `hole` or above it, but no higher than `top`. */
static CREEL_INLINE void sift_up(struct shape shape, size_t hole, size_t top, const creel_heap_node *node)
{
    while (hole > top && precedes(shape, node, node_at(shape, (hole - 1) / 2))) {
        place(shape, hole, node_at(shape, (hole - 1) / 2));
        hole = (hole - 1) / 2;
    }
    place(shape, hole, node);
}

/* Sinks the hole to a leaf, and lets `node` rise from there. It seldom rises far, so this takes half the
 * comparisons of sinking the node, and none of them needs a branch. */
static CREEL_INLINE void refill(struct shape shape, size_t count, size_t hole, size_t top,
                                const creel_heap_node *node)
{
    for (size_t child = 2 * hole + 1; child < count; child = 2 * hole + 1) {
        if (child + 1 < count)
            child += precedes(shape, node_at(shape, child + 1), node_at(shape, child));
        place(shape, hole, node_at(shape, child));
        hole = child;
    }
    sift_up(shape, hole, top, node);
}

static bool resize(creel_heap *heap, size_t capacity)
{
    unsigned char *nodes = creel_realloc(heap->nodes, creel_size_multiply(capacity, creel_heap_stride(heap)));
    if (!nodes)
        return false;
    heap->nodes = nodes;
    heap->capacity = capacity;
    return true;
}

bool creel_heap_grow(creel_heap *heap, size_t extra)
{
    return resize(heap, creel_capacity_for(creel_size_add(heap->count, extra)));
}

static void trim(creel_heap *heap)
{
    if (CREEL_UNLIKELY(heap->count < creel_shrink_threshold(heap->capacity, creel_heap_stride(heap))))
        resize(heap, creel_shrunk_capacity(heap->count));
}

void creel_heap_push(creel_heap *heap, int64_t rank, const void *item)
{
    node_buffer buffer;
    creel_heap_node *node = (creel_heap_node *)(void *)&buffer;
    node->rank = rank;
    node->arrival = heap->arrivals++;
    creel_move(node->item, item, heap->item_size);
    const size_t hole = heap->count++;
    if (is_plain(heap))
        sift_up(plain_shape(heap), hole, 0, node);
    else
        sift_up(full_shape(heap), hole, 0, node);
}

void creel_heap_remove(creel_heap *heap, size_t index, void *item)
{
    creel_move(item, creel_heap_at(heap, index)->item, heap->item_size);
    const size_t count = --heap->count;
    if (index < count) {
        const creel_heap_node *last = creel_heap_at(heap, count);
        if (is_plain(heap))
            refill(plain_shape(heap), count, index, 0, last);
        else
            refill(full_shape(heap), count, index, 0, last);
    }
    trim(heap);
}

size_t creel_heap_filter(creel_heap *heap, creel_predicate_fn match, void *ctx, void *removed)
{
    const struct shape shape = full_shape(heap);
    size_t matches = 0;
    for (size_t i = 0; i < heap->count; i++) {
        const creel_heap_node *node = node_at(shape, i);
        if (match(node->item, ctx)) {
            if (removed)
                creel_move((unsigned char *)removed + matches * heap->item_size, node->item, heap->item_size);
            matches++;
        } else if (matches > 0) {
            place(shape, i - matches, node);
        }
    }
    if (matches == 0)
        return 0;

    heap->count -= matches;
    node_buffer held;
    for (size_t parent = heap->count / 2; parent-- > 0;) {
        memcpy(&held, node_at(shape, parent), shape.stride);
        refill(shape, heap->count, parent, parent, (const creel_heap_node *)(void *)&held);
    }
    trim(heap);
    return matches;
}

creel_heap creel_heap_take(creel_heap *heap)
{
    const creel_heap taken = *heap;
    heap->nodes = NULL;
    heap->count = heap->capacity = 0;
    return taken;
}

void creel_heap_dispose(creel_heap *heap, const creel_type *type)
{
    for (size_t i = 0; type && type->drop && i < heap->count; i++)
        creel_item_drop(type, creel_heap_at(heap, i)->item);
    creel_free(heap->nodes);
}
