/* What a C programmer would write instead: an array that doubles, one mutex, and condition variables where
 * a call may wait. Unlike creel's, these have one item type, no timeouts and no close, never shrink, and keep
 * no order among equal priorities. */
#include "contender.h"

#include <pthread.h>

struct ring {
    pthread_mutex_t mutex; /* guards all below */
    uint64_t *items;
    size_t slots; /* a power of two */
    size_t first, count, capacity, unfinished;
    bool newest_first;
    pthread_cond_t not_empty, not_full, all_done;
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
                          .not_full = PTHREAD_COND_INITIALIZER,
                          .all_done = PTHREAD_COND_INITIALIZER};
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
    ring->unfinished += count;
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

static uint64_t queue_get_task(void *handle)
{
    struct ring *ring = handle;
    uint64_t item = queue_get(ring);
    pthread_mutex_lock(&ring->mutex);
    bool was_last = --ring->unfinished == 0;
    pthread_mutex_unlock(&ring->mutex);
    if (was_last)
        pthread_cond_broadcast(&ring->all_done);
    return item;
}

static void queue_join(void *handle)
{
    struct ring *ring = handle;
    pthread_mutex_lock(&ring->mutex);
    while (ring->unfinished > 0)
        pthread_cond_wait(&ring->all_done, &ring->mutex);
    pthread_mutex_unlock(&ring->mutex);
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

struct lazy {
    pthread_mutex_t mutex; /* guards the value, and is held while it loads */
    uint64_t value;
};

static void *lazy_create(UNUSED size_t capacity, UNUSED int setting)
{
    struct lazy *lazy = allocate_apart(sizeof *lazy);
    *lazy = (struct lazy){.mutex = PTHREAD_MUTEX_INITIALIZER};
    return lazy;
}

static uint64_t lazy_get(void *handle)
{
    struct lazy *lazy = handle;
    pthread_mutex_lock(&lazy->mutex);
    if (lazy->value == 0)
        lazy->value = LAZY_VALUE;
    uint64_t value = lazy->value;
    pthread_mutex_unlock(&lazy->mutex);
    return value;
}

static const struct sequence_calls queue_calls = {.create = ring_create,
                                                  .put = queue_put,
                                                  .get = queue_get,
                                                  .put_many = queue_put_many,
                                                  .get_many = queue_get_many};
static const struct sequence_calls task_calls = {
    .create = ring_create, .put = queue_put, .get = queue_get_task, .join = queue_join};
static const struct sequence_calls heap_calls = {.create = heap_create, .put = heap_put, .get = heap_get};
static const struct sequence_calls list_calls = {.create = ring_create, .put = list_put, .get = list_get};
static const struct sequence_calls lazy_calls = {.create = lazy_create, .get = lazy_get};

enum { OLDEST_FIRST, NEWEST_FIRST };

const struct contender plain_sequences[] = {
    {"plain", FIFO, OLDEST_FIRST, .sequence = &queue_calls},
    {"plain", TASKS, OLDEST_FIRST, .sequence = &task_calls},
    {"plain", LIFO, NEWEST_FIRST, .sequence = &queue_calls},
    {"plain", PRIORITY, .sequence = &heap_calls},
    {"plain", LIST, NEWEST_FIRST, .sequence = &list_calls},
    {"plain", DEQUE, OLDEST_FIRST, .sequence = &list_calls},
    {"plain", LAZY, .sequence = &lazy_calls},
    {0},
};
