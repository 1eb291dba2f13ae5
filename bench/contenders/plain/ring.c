/* What the machine allows: a ring for one producer and one consumer, on two CPUs, that never sleeps. */
#include "calls.h"

#include <stdatomic.h>

struct end {
    _Alignas(CACHE_LINE) _Atomic size_t published;
    _Alignas(CACHE_LINE) size_t own;
    size_t other; /* as last read */
};

struct ring {
    struct end producer, consumer;
    _Alignas(CACHE_LINE) size_t capacity; /* a power of two */
    _Alignas(CACHE_LINE) uint64_t items[];
};

static void *ring_create(size_t capacity, UNUSED int setting)
{
    size_t slots = 1;
    while (slots < capacity)
        slots *= 2;
    struct ring *ring = allocate_apart(sizeof *ring + slots * sizeof *ring->items);
    ring->capacity = slots;
    return ring;
}

/* Reading the other side's index at every item would keep its line bouncing, so let some items gather. */
static void await_progress(struct end *end, struct end *other)
{
    for (volatile int delay = 0; delay < 200; delay++)
        continue;
    end->other = atomic_load_explicit(&other->published, memory_order_acquire);
}

static void advance(struct end *end)
{
    atomic_store_explicit(&end->published, ++end->own, memory_order_release);
}

static void ring_put(void *handle, uint64_t item)
{
    struct ring *ring = handle;
    while (ring->producer.own - ring->producer.other == ring->capacity)
        await_progress(&ring->producer, &ring->consumer);
    ring->items[ring->producer.own & (ring->capacity - 1)] = item;
    advance(&ring->producer);
}

static uint64_t ring_get(void *handle)
{
    struct ring *ring = handle;
    while (ring->consumer.own == ring->consumer.other)
        await_progress(&ring->consumer, &ring->producer);
    uint64_t item = ring->items[ring->consumer.own & (ring->capacity - 1)];
    advance(&ring->consumer);
    return item;
}

const struct sequence_calls ring_calls = {.create = ring_create, .put = ring_put, .get = ring_get};
