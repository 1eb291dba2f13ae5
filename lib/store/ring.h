/* A deque's storage: a circular array that doubles as it fills and shrinks as it drains. */
#ifndef CREEL_LIB_STORE_RING_H
#define CREEL_LIB_STORE_RING_H

#include "base/memory.h"

typedef struct creel_ring {
    unsigned char *slots;
    size_t item_size;
    size_t capacity;     /* 0 or a power of two */
    size_t shrink_below; /* the count under which creel_ring_trim has work to do */
    size_t head;         /* the first item's position. Positions wrap, and are reduced only to find a slot */
    size_t count;
} creel_ring;

static inline creel_ring creel_ring_empty(size_t item_size)
{
    return (creel_ring){.item_size = item_size};
}

static CREEL_INLINE void *creel_ring_slot(const creel_ring *ring, size_t position)
{
    return ring->slots + (position & (ring->capacity - 1)) * ring->item_size;
}

static CREEL_INLINE void *creel_ring_at(const creel_ring *ring, size_t index)
{
    return creel_ring_slot(ring, ring->head + index);
}

bool creel_ring_grow(creel_ring *ring, size_t extra);
void creel_ring_shrink(creel_ring *ring);

/* Makes room for `extra` more items, or changes nothing. */
static inline bool creel_ring_reserve(creel_ring *ring, size_t extra)
{
    return CREEL_LIKELY(extra <= ring->capacity - ring->count) || creel_ring_grow(ring, extra);
}

/* Gives back spare memory, if it can. */
static inline void creel_ring_trim(creel_ring *ring)
{
    if (CREEL_UNLIKELY(ring->count < ring->shrink_below))
        creel_ring_shrink(ring);
}

/* These copy at least one item to or from a position, and leave `head` and `count` to the caller. */
void creel_ring_write_many(const creel_ring *ring, size_t position, const void *items, size_t count);
void creel_ring_read_many(const creel_ring *ring, size_t position, void *items, size_t count);

static CREEL_INLINE void creel_ring_write(const creel_ring *ring, size_t position, const void *items,
                                          size_t count)
{
    if (count == 1)
        creel_move(creel_ring_slot(ring, position), items, ring->item_size);
    else
        creel_ring_write_many(ring, position, items, count);
}

static CREEL_INLINE void creel_ring_read(const creel_ring *ring, size_t position, void *items, size_t count)
{
    if (count == 1)
        creel_move(items, creel_ring_slot(ring, position), ring->item_size);
    else
        creel_ring_read_many(ring, position, items, count);
}

/* Room must be reserved. */
static CREEL_INLINE void creel_ring_append(creel_ring *ring, const void *items, size_t count)
{
    creel_ring_write(ring, ring->head + ring->count, items, count);
    ring->count += count;
}

/* Moves `count` items from index `from` to index `to`. The ranges may overlap. */
void creel_ring_shift(const creel_ring *ring, size_t to, size_t from, size_t count);

/* Both move whichever side is shorter, so they cost nothing at the ends. Room must be reserved. */
static CREEL_INLINE void creel_ring_insert(creel_ring *ring, size_t index, const void *item)
{
    const size_t after = ring->count - index;
    if (index < after) {
        ring->head--;
        if (index > 0)
            creel_ring_shift(ring, 0, 1, index);
    } else if (after > 0) {
        creel_ring_shift(ring, index + 1, index, after);
    }
    ring->count++;
    creel_ring_write(ring, ring->head + index, item, 1);
}

static CREEL_INLINE void creel_ring_remove(creel_ring *ring, size_t index, void *item)
{
    creel_ring_read(ring, ring->head + index, item, 1);
    const size_t after = --ring->count - index;
    if (index < after) {
        if (index > 0)
            creel_ring_shift(ring, 1, 0, index);
        ring->head++;
    } else if (after > 0) {
        creel_ring_shift(ring, index, index + 1, after);
    }
}

/* Removes the items that match, into `removed` unless that is NULL, and returns how many. */
size_t creel_ring_filter(creel_ring *ring, creel_predicate_fn match, void *ctx, void *removed);
void creel_ring_reverse(creel_ring *ring);
/* Moves the last `steps` items, fewer than `count`, to the front. */
void creel_ring_rotate(creel_ring *ring, size_t steps);

#endif
