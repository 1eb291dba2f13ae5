/* What a C programmer would write instead: an array that doubles, one mutex, and condition variables where
 * a call may wait. Unlike creel's, these have one item type, no timeouts and no close, never shrink, and keep
 * no order among equal priorities. */
#include "calls.h"

#include <pthread.h>

struct ring {
    pthread_mutex_t mutex; /* guards all below */
    uint64_t *items;
    size_t slots; /* a power of two */
    size_t first, count, capacity;
    bool newest_first;
    pthread_cond_t not_empty, not_full;
};

static void *ring_create(size_t capacity, int newest_first)
{
    struct ring *ring = allocate_apart(sizeof *ring);
    *ring = (struct ring){.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .items = allocate(sizeof *ring->items),
                          .slots = 1,
                          .capacity = capacity ? capacity : SIZE_MAX,
                          .newest_first = newest_first,
                          .not_empty = PTHREAD_COND_INITIALIZER,
                          .not_full = PTHREAD_COND_INITIALIZER};
    return ring;
}

static void ring_grow(struct ring *ring)
{
    ring->items = reallocate(ring->items, 2 * ring->slots * sizeof *ring->items);
    memcpy(ring->items + ring->slots, ring->items, ring->first * sizeof *ring->items);
    ring->slots *= 2;
}

static inline void ring_push(struct ring *ring, uint64_t item)
{
    if (ring->count == ring->slots)
        ring_grow(ring);
    ring->items[(ring->first + ring->count++) & (ring->slots - 1)] = item;
}

static inline uint64_t ring_pop(struct ring *ring)
{
    ring->count--;
    if (ring->newest_first)
        return ring->items[ring->count];
    uint64_t item = ring->items[ring->first];
    ring->first = (ring->first + 1) & (ring->slots - 1);
    return item;
}

static void list_put(void *handle, uint64_t item)
{
    struct ring *ring = handle;
    pthread_mutex_lock(&ring->mutex);
    ring_push(ring, item);
    pthread_mutex_unlock(&ring->mutex);
}

static uint64_t list_get(void *handle)
{
    struct ring *ring = handle;
    pthread_mutex_lock(&ring->mutex);
    CHECK(ring->count > 0);
    uint64_t item = ring_pop(ring);
    pthread_mutex_unlock(&ring->mutex);
    return item;
}

/* Called after unlocking, so that the woken thread does not run into the mutex. */
static inline void wake(pthread_cond_t *waiters, size_t moved)
{
    if (moved == 1)
        pthread_cond_signal(waiters);
    else
        pthread_cond_broadcast(waiters);
}

static inline size_t queue_put_some(struct ring *ring, const uint64_t *items, size_t max)
{
    pthread_mutex_lock(&ring->mutex);
    while (ring->count == ring->capacity)
        pthread_cond_wait(&ring->not_full, &ring->mutex);
    size_t count = max == 1 ? 1 : smaller(max, ring->capacity - ring->count);
    for (size_t i = 0; i < count; i++)
        ring_push(ring, items[i]);
    pthread_mutex_unlock(&ring->mutex);
    wake(&ring->not_empty, count);
    return count;
}

static inline size_t queue_get_many(void *handle, uint64_t *items, size_t max)
{
    struct ring *ring = handle;
    pthread_mutex_lock(&ring->mutex);
    while (ring->count == 0)
        pthread_cond_wait(&ring->not_empty, &ring->mutex);
    size_t count = max == 1 ? 1 : smaller(max, ring->count);
    for (size_t i = 0; i < count; i++)
        items[i] = ring_pop(ring);
    pthread_mutex_unlock(&ring->mutex);
    wake(&ring->not_full, count);
    return count;
}

static void queue_put_many(void *ring, const uint64_t *items, size_t count)
{
    for (size_t done = 0; done < count;)
        done += queue_put_some(ring, items + done, count - done);
}

/* Flattened, these two compile to what one would write for a single item. */
__attribute__((flatten)) static void queue_put(void *ring, uint64_t item)
{
    queue_put_some(ring, &item, 1);
}

__attribute__((flatten)) static uint64_t queue_get(void *ring)
{
    uint64_t item;
    queue_get_many(ring, &item, 1);
    return item;
}

struct ranked {
    uint64_t priority, item;
};

struct heap {
    pthread_mutex_t mutex; /* guards all below */
    struct ranked *entries;
    size_t slots, count;
    pthread_cond_t not_empty;
};

static void *heap_create(UNUSED size_t capacity, UNUSED int setting)
{
    struct heap *heap = allocate_apart(sizeof *heap);
    *heap = (struct heap){.mutex = PTHREAD_MUTEX_INITIALIZER, .not_empty = PTHREAD_COND_INITIALIZER};
    return heap;
}

static void heap_put(void *handle, uint64_t item)
{
    struct heap *heap = handle;
    pthread_mutex_lock(&heap->mutex);
    if (heap->count == heap->slots) {
        heap->slots = larger(2 * heap->slots, 1);
        heap->entries = reallocate(heap->entries, heap->slots * sizeof *heap->entries);
    }
    size_t hole = heap->count++;
    for (; hole > 0 && item < heap->entries[(hole - 1) / 2].priority; hole = (hole - 1) / 2)
        heap->entries[hole] = heap->entries[(hole - 1) / 2];
    heap->entries[hole] = (struct ranked){item, item};
    pthread_mutex_unlock(&heap->mutex);
    pthread_cond_signal(&heap->not_empty);
}

static uint64_t heap_get(void *handle)
{
    struct heap *heap = handle;
    pthread_mutex_lock(&heap->mutex);
    while (heap->count == 0)
        pthread_cond_wait(&heap->not_empty, &heap->mutex);
    struct ranked *entries = heap->entries;
    uint64_t item = entries[0].item;
    size_t count = --heap->count;
    size_t hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        child += entries[child + 1].priority < entries[child].priority;
        if (entries[count].priority <= entries[child].priority)
            break;
        entries[hole] = entries[child];
    }
    entries[hole] = entries[count];
    pthread_mutex_unlock(&heap->mutex);
    return item;
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static uint64_t once_value;

static void load_once(void)
{
    once_value = LAZY_VALUE;
}

static void *once_create(UNUSED size_t capacity, UNUSED int setting)
{
    return &once;
}

static uint64_t once_get(void *control)
{
    pthread_once(control, load_once);
    return once_value;
}

const struct sequence_calls queue_calls = {.create = ring_create,
                                           .put = queue_put,
                                           .get = queue_get,
                                           .put_many = queue_put_many,
                                           .get_many = queue_get_many};
const struct sequence_calls heap_calls = {.create = heap_create, .put = heap_put, .get = heap_get};
const struct sequence_calls list_calls = {.create = ring_create, .put = list_put, .get = list_get};
const struct sequence_calls once_calls = {.create = once_create, .get = once_get};
