#include "store/heap.h"

#include "base/assert.h"
#include "store/growth.h"

enum { CHILDREN = 4, WORD_STRIDE = sizeof(creel_heap_node) + 8 };

/* A slot keeps its number and its node's index in 32 bits. */
#define MOST_WITH_TAGS (UINT32_C(1) << 31)

/* What the sifting functions need to know of a heap. They are inlined for each of several shapes, so that
 * none pays for a field that is constant in it. The plain shape has items of up to 8 bytes and no callbacks.
 */
struct shape {
    unsigned char *nodes;
    size_t stride;
    int (*compare)(const void *a, const void *b, void *ctx);
    void *ctx;
    void (*moved)(const void *item, size_t index);
    creel_heap_tags *tags;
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
    return (struct shape){heap->nodes, creel_heap_stride(heap), heap->compare, heap->ctx, heap->moved, NULL};
}

static CREEL_INLINE struct shape with_tags(struct shape shape, const creel_heap *heap)
{
    shape.tags = heap->tags;
    return shape;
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
    return order != 0 ? order < 0 : creel_heap_arrival(shape.tags, a) < creel_heap_arrival(shape.tags, b);
}

static CREEL_INLINE void place(struct shape shape, size_t index, const creel_heap_node *node)
{
    memcpy(node_at(shape, index), node, shape.stride);
    if (shape.moved)
        shape.moved(node->item, index);
    if (shape.tags && node->arrival >= CREEL_HEAP_TAGGED)
        shape.tags->slots[(uint32_t)node->arrival].index = (uint32_t)index;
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
    const size_t capacity = creel_capacity_for(creel_size_add(heap->count, extra));
    return (!heap->tags || capacity <= MOST_WITH_TAGS) && resize_heap(heap, capacity);
}

static CREEL_INLINE void trim(creel_heap *heap)
{
    if (CREEL_UNLIKELY(heap->count < heap->shrink_below) &&
        !resize_heap(heap, creel_shrunk_capacity(heap->count)))
        heap->shrink_below = creel_shrink_retry_threshold(heap->count);
}

static bool reserve_slot(creel_heap *heap)
{
    creel_heap_tags *tags = heap->tags;
    if (tags && tags->first_free < tags->capacity)
        return true;
    const size_t capacity = tags ? creel_size_multiply(tags->capacity, 2) : CHILDREN;
    if (capacity > MOST_WITH_TAGS || heap->capacity > MOST_WITH_TAGS)
        return false;
    tags =
        creel_realloc(tags, creel_size_add(sizeof *tags, creel_size_multiply(capacity, sizeof *tags->slots)));
    if (!tags)
        return false;
    if (!heap->tags)
        *tags = (creel_heap_tags){0};
    tags->capacity = (uint32_t)capacity;
    heap->tags = tags;
    return true;
}

/* A slot whose generation has come round is never used again, or a stale handle would match it. */
static void release_slot(creel_heap_tags *tags, const creel_heap_node *node)
{
    if (node->arrival < CREEL_HEAP_TAGGED)
        return;
    creel_heap_slot *slot = &tags->slots[(uint32_t)node->arrival];
    tags->count--;
    if (++slot->generation == 0)
        return;
    slot->index = tags->first_free;
    tags->first_free = (uint32_t)node->arrival;
}

/* Slots cannot move, so a large table is given back only when all are free. */
static void trim_tags(creel_heap *heap)
{
    if (heap->tags && heap->tags->count == 0 &&
        heap->tags->capacity > CREEL_KEEP_BYTES / sizeof(creel_heap_slot)) {
        creel_free(heap->tags);
        heap->tags = NULL;
    }
}

static CREEL_INLINE void push_shaped(struct shape shape, creel_heap *heap, int64_t rank, uint64_t arrival,
                                     const void *item)
{
    CREEL_ITEM_BUFFER(buffer, shape.stride);
    creel_heap_node *node = (creel_heap_node *)(void *)buffer;
    *node = (creel_heap_node){.rank = rank, .arrival = arrival};
    creel_move(node->item, item, heap->item_size);
    place(shape, sift_up(shape, heap->count++, 0, node), node);
}

static CREEL_NOINLINE void push_full(creel_heap *heap, int64_t rank, const void *item)
{
    push_shaped(full_shape(heap), heap, rank, heap->arrivals++, item);
}

static CREEL_NOINLINE void push_among_tags(creel_heap *heap, int64_t rank, uint64_t arrival, const void *item)
{
    push_shaped(with_tags(full_shape(heap), heap), heap, rank, arrival, item);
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
    if (CREEL_UNLIKELY(heap->tags))
        push_among_tags(heap, rank, heap->arrivals++, item);
    else if (is_plain(heap))
        push_plain(heap, rank, item);
    else
        push_full(heap, rank, item);
}

bool creel_heap_push_tagged(creel_heap *heap, int64_t rank, const void *item, uint64_t *handle)
{
    if (!reserve_slot(heap))
        return false;
    creel_heap_tags *tags = heap->tags;
    const uint32_t number = tags->first_free;
    creel_heap_slot *slot = &tags->slots[number];
    if (number == tags->made)
        *slot = (creel_heap_slot){.index = ++tags->made};
    tags->first_free = slot->index;
    tags->count++;
    slot->arrival = heap->arrivals++;
    *handle = (uint64_t)slot->generation << 32 | number;
    push_among_tags(heap, rank, CREEL_HEAP_TAGGED + number, item);
    return true;
}

/* `node` is space for a copy. With the same rank it can only sink, as its arrival is the latest. */
static CREEL_INLINE void rerank_shaped(struct shape shape, creel_heap *heap, size_t index, int64_t rank,
                                       creel_heap_node *node)
{
    memcpy(node, node_at(shape, index), shape.stride);
    CREEL_ASSUME(shape.tags && node->arrival >= CREEL_HEAP_TAGGED);
    shape.tags->slots[(uint32_t)node->arrival].arrival = heap->arrivals++;
    const bool rises = rank < node->rank;
    node->rank = rank;
    if (rises)
        place(shape, sift_up(shape, index, 0, node), node);
    else
        refill(shape, heap->count, index, index, node);
}

static CREEL_NOINLINE void rerank_full(creel_heap *heap, size_t index, int64_t rank)
{
    CREEL_ITEM_BUFFER(node, creel_heap_stride(heap));
    rerank_shaped(with_tags(full_shape(heap), heap), heap, index, rank, (void *)node);
}

void creel_heap_rerank(creel_heap *heap, size_t index, int64_t rank)
{
    CREEL_ITEM_BUFFER(node, WORD_STRIDE);
    if (is_plain(heap))
        rerank_shaped(with_tags(plain_shape(heap), heap), heap, index, rank, (void *)node);
    else
        rerank_full(heap, index, rank);
}

static CREEL_INLINE void remove_shaped(struct shape shape, creel_heap *heap, size_t index, void *item)
{
    creel_move(item, node_at(shape, index)->item, heap->item_size);
    const size_t count = --heap->count;
    if (index < count)
        refill(shape, count, index, 0, node_at(shape, count));
    trim(heap);
}

static CREEL_NOINLINE void remove_full(creel_heap *heap, size_t index, void *item)
{
    remove_shaped(full_shape(heap), heap, index, item);
}

static CREEL_NOINLINE void remove_among_tags(creel_heap *heap, size_t index, void *item)
{
    release_slot(heap->tags, creel_heap_at(heap, index));
    remove_shaped(with_tags(full_shape(heap), heap), heap, index, item);
    trim_tags(heap);
}

void creel_heap_remove(creel_heap *heap, size_t index, void *item)
{
    if (CREEL_UNLIKELY(heap->tags))
        remove_among_tags(heap, index, item);
    else if (is_plain(heap))
        remove_shaped(plain_shape(heap), heap, index, item);
    else
        remove_full(heap, index, item);
}

size_t creel_heap_filter(creel_heap *heap, creel_predicate_fn match, void *ctx, void *removed)
{
    const struct shape shape = with_tags(full_shape(heap), heap);
    size_t matches = 0;
    for (size_t i = 0; i < heap->count; i++) {
        const creel_heap_node *node = node_at(shape, i);
        if (match(node->item, ctx)) {
            if (removed)
                creel_move((unsigned char *)removed + matches * heap->item_size, node->item, heap->item_size);
            if (shape.tags)
                release_slot(shape.tags, node);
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
        refill(shape, heap->count, parent, parent, (const creel_heap_node *)(void *)held);
    }
    trim(heap);
    trim_tags(heap);
    return matches;
}

creel_heap creel_heap_take(creel_heap *heap)
{
    const creel_heap taken = *heap;
    heap->nodes = NULL;
    heap->tags = NULL;
    heap->count = heap->capacity = heap->shrink_below = 0;
    return taken;
}

void creel_heap_free(const creel_heap *heap)
{
    creel_free(heap->nodes);
    creel_free(heap->tags);
}
