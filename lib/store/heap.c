#include "store/heap.h"

#include "store/growth.h"

enum { CHILDREN = 4, WORD_STRIDE = sizeof(creel_heap_node) + 8 };

/* What the sifting functions need to know of a heap. They are inlined twice: once for any heap, and once for
 * the common one, with items of up to 8 bytes and no callbacks, where every field but `nodes` is a constant.
 */
struct shape {
    unsigned char *nodes;
    size_t stride;
    int (*compare)(const void *a, const void *b, void *ctx);
    void *ctx;
    void (*moved)(const void *item, size_t index);
};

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

/* Moves `hole` up to where `node` belongs, but no higher than `top`. */
static CREEL_INLINE size_t sift_up(struct shape shape, size_t hole, size_t top, const creel_heap_node *node)
{
    while (hole > top && precedes(shape, node, node_at(shape, (hole - 1) / CHILDREN))) {
        place(shape, hole, node_at(shape, (hole - 1) / CHILDREN));
        hole = (hole - 1) / CHILDREN;
    }
    return hole;
}

/* The first to come out of the children that start at `first`. Distinct ranks decide it by conditional moves.
 * With `&&` in the test for ties, GCC would make the last of those a branch that cannot be predicted. */
static CREEL_INLINE size_t best_child(struct shape shape, size_t first, size_t count)
{
    if (CREEL_LIKELY(first + CHILDREN <= count)) {
        const int64_t a = node_at(shape, first)->rank;
        const int64_t b = node_at(shape, first + 1)->rank;
        const int64_t c = node_at(shape, first + 2)->rank;
        const int64_t d = node_at(shape, first + 3)->rank;
        const int64_t left = b < a ? b : a;
        const int64_t right = d < c ? d : c;
        const size_t left_child = b < a ? first + 1 : first;
        const size_t right_child = d < c ? first + 3 : first + 2;
        const size_t best = right < left ? right_child : left_child;
        if (CREEL_LIKELY((a != b) & (c != d) & (left != right)))
            return best;
    }
    size_t best = first;
    for (size_t child = first + 1; child < creel_min(first + CHILDREN, count); child++)
        best = precedes(shape, node_at(shape, child), node_at(shape, best)) ? child : best;
    return best;
}

/* Sinks the hole to a leaf, and lets `node` rise from there. It seldom rises far, so this takes fewer
 * comparisons than sinking the node. */
static CREEL_INLINE void refill(struct shape shape, size_t count, size_t hole, size_t top,
                                const creel_heap_node *node)
{
    while (CHILDREN * hole + 1 < count) {
        const size_t child = best_child(shape, CHILDREN * hole + 1, count);
        place(shape, hole, node_at(shape, child));
        hole = child;
    }
    place(shape, sift_up(shape, hole, top, node), node);
}

static bool resize_heap(creel_heap *heap, size_t capacity)
{
    unsigned char *nodes = creel_realloc(heap->nodes, creel_size_multiply(capacity, creel_heap_stride(heap)));
    if (!nodes)
        return false;
    heap->nodes = nodes;
    heap->capacity = capacity;
    heap->shrink_below = creel_shrink_threshold(capacity, creel_heap_stride(heap));
    return true;
}

bool creel_heap_grow(creel_heap *heap, size_t extra)
{
    return resize_heap(heap, creel_capacity_for(creel_size_add(heap->count, extra)));
}

static CREEL_INLINE void trim(creel_heap *heap)
{
    if (CREEL_UNLIKELY(heap->count < heap->shrink_below) &&
        !resize_heap(heap, creel_shrunk_capacity(heap->count)))
        heap->shrink_below = creel_shrink_retry_threshold(heap->count);
}

static CREEL_NOINLINE void push_full(creel_heap *heap, int64_t rank, const void *item)
{
    const struct shape shape = full_shape(heap);
    CREEL_ITEM_BUFFER(buffer, shape.stride);
    creel_heap_node *node = (creel_heap_node *)(void *)buffer;
    *node = (creel_heap_node){.rank = rank, .arrival = heap->arrivals++};
    creel_move(node->item, item, heap->item_size);
    place(shape, sift_up(shape, heap->count++, 0, node), node);
}

/* Fills the node in where it lands: reading it straight back from a buffer would stall on those stores. */
static void push_plain(creel_heap *heap, int64_t rank, const void *item)
{
    const struct shape shape = plain_shape(heap);
    const creel_heap_node header = {.rank = rank, .arrival = heap->arrivals++};
    creel_heap_node *node = node_at(shape, sift_up(shape, heap->count++, 0, &header));
    *node = header;
    creel_move(node->item, item, heap->item_size);
}

void creel_heap_push(creel_heap *heap, int64_t rank, const void *item)
{
    if (is_plain(heap))
        push_plain(heap, rank, item);
    else
        push_full(heap, rank, item);
}

static CREEL_NOINLINE void refill_full(const creel_heap *heap, size_t hole, size_t top,
                                       const creel_heap_node *node)
{
    refill(full_shape(heap), heap->count, hole, top, node);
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
            refill_full(heap, index, 0, last);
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
    CREEL_ITEM_BUFFER(held, shape.stride);
    for (size_t parent = (heap->count + CHILDREN - 2) / CHILDREN; parent-- > 0;) {
        memcpy(held, node_at(shape, parent), shape.stride);
        refill_full(heap, parent, parent, (const creel_heap_node *)(void *)held);
    }
    trim(heap);
    return matches;
}

creel_heap creel_heap_take(creel_heap *heap)
{
    const creel_heap taken = *heap;
    heap->nodes = NULL;
    heap->count = heap->capacity = heap->shrink_below = 0;
    return taken;
}

void creel_heap_free(const creel_heap *heap)
{
    creel_free(heap->nodes);
}
