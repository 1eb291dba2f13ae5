/* GAsyncQueue has no capacity, so its producers never wait. GArray and GQueue are under a GMutex. */
#include "contender.h"

#include <glib.h>

static void *async_create(UNUSED size_t capacity, UNUSED int setting)
{
    return g_async_queue_new();
}

static void async_put(void *queue, uint64_t item)
{
    g_async_queue_push(queue, as_pointer(item));
}

static uint64_t async_get(void *queue)
{
    return (uintptr_t)g_async_queue_pop(queue);
}

static void async_put_many(void *queue, const uint64_t *items, size_t count)
{
    g_async_queue_lock(queue);
    for (size_t i = 0; i < count; i++)
        g_async_queue_push_unlocked(queue, as_pointer(items[i]));
    g_async_queue_unlock(queue);
}

static size_t async_get_many(void *queue, uint64_t *items, size_t max)
{
    size_t count = 0;
    g_async_queue_lock(queue);
    for (void *item = g_async_queue_pop_unlocked(queue); item;) {
        items[count++] = (uintptr_t)item;
        item = count < max ? g_async_queue_try_pop_unlocked(queue) : NULL;
    }
    g_async_queue_unlock(queue);
    return count;
}

struct guarded {
    GMutex mutex;
    GArray *array;
    GQueue queue;
};

static void *guarded_create(UNUSED size_t capacity, UNUSED int setting)
{
    struct guarded *guarded = allocate_apart(sizeof *guarded);
    g_mutex_init(&guarded->mutex);
    guarded->array = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_queue_init(&guarded->queue);
    return guarded;
}

static void array_put(void *handle, uint64_t item)
{
    struct guarded *guarded = handle;
    g_mutex_lock(&guarded->mutex);
    g_array_append_val(guarded->array, item);
    g_mutex_unlock(&guarded->mutex);
}

static uint64_t array_get(void *handle)
{
    struct guarded *guarded = handle;
    g_mutex_lock(&guarded->mutex);
    guint last = guarded->array->len - 1;
    uint64_t item = g_array_index(guarded->array, uint64_t, last);
    g_array_remove_index_fast(guarded->array, last);
    g_mutex_unlock(&guarded->mutex);
    return item;
}

static void queue_put(void *handle, uint64_t item)
{
    struct guarded *guarded = handle;
    g_mutex_lock(&guarded->mutex);
    g_queue_push_tail(&guarded->queue, as_pointer(item));
    g_mutex_unlock(&guarded->mutex);
}

static uint64_t queue_get(void *handle)
{
    struct guarded *guarded = handle;
    g_mutex_lock(&guarded->mutex);
    void *item = g_queue_pop_head(&guarded->queue);
    g_mutex_unlock(&guarded->mutex);
    return (uintptr_t)item;
}

static const struct sequence_calls async_calls = {.create = async_create,
                                                  .put = async_put,
                                                  .get = async_get,
                                                  .put_many = async_put_many,
                                                  .get_many = async_get_many};
static const struct sequence_calls array_calls = {
    .create = guarded_create, .put = array_put, .get = array_get};
static const struct sequence_calls queue_calls = {
    .create = guarded_create, .put = queue_put, .get = queue_get};

const struct contender glib_sequences[] = {
    {"glib", FIFO, .sequence = &async_calls},
    {"garray", LIST, .sequence = &array_calls},
    {"gqueue", DEQUE, .sequence = &queue_calls},
    {0},
};
