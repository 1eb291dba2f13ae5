#include "store/ring.h"

#include "store/growth.h"

/* How many slots there are from a position to the end of the array. */
static size_t run_from(const creel_ring *ring, size_t position)
{
    return ring->capacity - (position & (ring->capacity - 1));
}

/* How many there are from the start of the array to just before a position. */
static size_t run_before(const creel_ring *ring, size_t position)
{
    return ((position - 1) & (ring->capacity - 1)) + 1;
}

static void adopt(creel_ring *ring, unsigned char *slots, size_t capacity, size_t head)
{
    ring->slots = slots;
    ring->capacity = capacity;
    ring->shrink_below = creel_shrink_threshold(capacity, ring->item_size);
    ring->head = head;
}

/* realloc can remap a large array, so only the part that had wrapped round is copied. */
bool creel_ring_grow(creel_ring *ring, size_t extra)
{
    const size_t capacity = creel_capacity_for(creel_size_add(ring->count, extra));
    unsigned char *slots = creel_realloc(ring->slots, creel_size_multiply(capacity, ring->item_size));
    if (!slots)
        return false;
    const size_t head = ring->count > 0 ? ring->head & (ring->capacity - 1) : 0;
    if (head + ring->count > ring->capacity)
        memcpy(slots + ring->capacity * ring->item_size, slots,
               (head + ring->count - ring->capacity) * ring->item_size);
    adopt(ring, slots, capacity, head);
    return true;
}

void creel_ring_shrink(creel_ring *ring)
{
    const size_t capacity = creel_shrunk_capacity(ring->count);
    unsigned char *slots = creel_alloc(capacity * ring->item_size);
    if (!slots) {
        ring->shrink_below = creel_shrink_retry_threshold(ring->count);
        return;
    }
    if (ring->count > 0)
        creel_ring_read_many(ring, ring->head, slots, ring->count);
    creel_free(ring->slots);
    adopt(ring, slots, capacity, 0);
}

void creel_ring_write_many(const creel_ring *ring, size_t position, const void *items, size_t count)
{
    const size_t first = creel_min(count, run_from(ring, position)) * ring->item_size;
    const size_t rest = count * ring->item_size - first;
    memcpy(creel_ring_slot(ring, position), items, first);
    if (rest > 0)
        memcpy(ring->slots, (const unsigned char *)items + first, rest);
}

void creel_ring_read_many(const creel_ring *ring, size_t position, void *items, size_t count)
{
    const size_t first = creel_min(count, run_from(ring, position)) * ring->item_size;
    const size_t rest = count * ring->item_size - first;
    memcpy(items, creel_ring_slot(ring, position), first);
    if (rest > 0)
        memcpy((unsigned char *)items + first, ring->slots, rest);
}

/* In runs that wrap at neither end, starting from the side that overwrites nothing still to be moved. */
void creel_ring_shift(const creel_ring *ring, size_t to, size_t from, size_t count)
{
    const bool moves_up = to > from;
    to += ring->head;
    from += ring->head;
    while (count > 0) {
        size_t run;
        if (moves_up) {
            run = creel_min(count, creel_min(run_before(ring, to + count), run_before(ring, from + count)));
            count -= run;
            memmove(creel_ring_slot(ring, to + count), creel_ring_slot(ring, from + count),
                    run * ring->item_size);
        } else {
            run = creel_min(count, creel_min(run_from(ring, to), run_from(ring, from)));
            count -= run;
            memmove(creel_ring_slot(ring, to), creel_ring_slot(ring, from), run * ring->item_size);
            to += run;
            from += run;
        }
    }
}

size_t creel_ring_filter(creel_ring *ring, creel_predicate_fn match, void *ctx, void *removed)
{
    size_t matches = 0;
    for (size_t i = 0; i < ring->count; i++) {
        const void *item = creel_ring_at(ring, i);
        if (match(item, ctx)) {
            if (removed)
                creel_move((unsigned char *)removed + matches * ring->item_size, item, ring->item_size);
            matches++;
        } else if (matches > 0) {
            creel_move(creel_ring_at(ring, i - matches), item, ring->item_size);
        }
    }
    ring->count -= matches;
    return matches;
}

void creel_ring_reverse(creel_ring *ring)
{
    CREEL_ITEM_BUFFER(held, ring->item_size);
    for (size_t i = 0; i < ring->count / 2; i++) {
        void *low = creel_ring_at(ring, i);
        void *high = creel_ring_at(ring, ring->count - 1 - i);
        creel_move(held, low, ring->item_size);
        creel_move(low, high, ring->item_size);
        creel_move(high, held, ring->item_size);
    }
}

/* Whichever way round is shorter. */
void creel_ring_rotate(creel_ring *ring, size_t steps)
{
    CREEL_ITEM_BUFFER(held, ring->item_size);
    const bool rightwards = steps <= ring->count / 2;
    const size_t last = ring->count - 1;
    for (size_t left = rightwards ? steps : ring->count - steps; left > 0; left--) {
        creel_ring_remove(ring, rightwards ? last : 0, held);
        creel_ring_insert(ring, rightwards ? 0 : last, held);
    }
}
