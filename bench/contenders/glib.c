/* GLib. GAsyncQueue has no capacity, so its producers never wait. GArray, GQueue and GTree are under a
 * GMutex. */
#include "contender.h"

#if __has_include(<glib.h>)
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

/* GLib's pool has no futures, so its users make their own. */
struct future {
    GMutex mutex; /* guards `value`, which is 0 until it is set */
    GCond was_set;
    uint64_t item, value;
};

struct pools {
    GThreadPool *without_futures, *with_futures;
    struct future futures[MAX_FUTURES];
};

static void run_item(void *item, UNUSED void *ctx)
{
    pool_task((uintptr_t)item);
}

static void run_future(void *task, UNUSED void *ctx)
{
    struct future *future = task;
    uint64_t value = pool_task(future->item);
    g_mutex_lock(&future->mutex);
    future->value = value;
    g_mutex_unlock(&future->mutex);
    g_cond_signal(&future->was_set);
}

/* An exclusive pool starts its threads at once, and keeps them. A row uses only one of the two pools. */
static void *pool_create(size_t workers, UNUSED int setting)
{
    struct pools *pools = allocate_apart(sizeof *pools);
    pools->without_futures = g_thread_pool_new(run_item, NULL, (int)workers, TRUE, NULL);
    pools->with_futures = g_thread_pool_new(run_future, NULL, (int)workers, TRUE, NULL);
    CHECK(pools->without_futures && pools->with_futures);
    for (size_t i = 0; i < MAX_FUTURES; i++) {
        g_mutex_init(&pools->futures[i].mutex);
        g_cond_init(&pools->futures[i].was_set);
    }
    return pools;
}

static void pool_submit(void *pools, uint64_t item)
{
    CHECK(g_thread_pool_push(((struct pools *)pools)->without_futures, as_pointer(item), NULL));
}

static void pool_start(void *handle, size_t slot, uint64_t item)
{
    struct pools *pools = handle;
    pools->futures[slot].item = item;
    CHECK(g_thread_pool_push(pools->with_futures, &pools->futures[slot], NULL));
}

static uint64_t pool_finish(void *pools, size_t slot)
{
    struct future *future = &((struct pools *)pools)->futures[slot];
    g_mutex_lock(&future->mutex);
    while (future->value == 0)
        g_cond_wait(&future->was_set, &future->mutex);
    uint64_t value = future->value;
    future->value = 0;
    g_mutex_unlock(&future->mutex);
    return value;
}

/* An integer key is kept in the pointer itself. A text key is a struct key with its bytes after it. */
struct guarded_tree {
    GMutex mutex;
    GTree *tree;
    bool has_text;
};

static int compare_integers(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int compare_texts(const void *a, const void *b)
{
    const struct key *x = a;
    const struct key *y = b;
    int order = memcmp(x->data, y->data, smaller(x->size, y->size));
    return order != 0 ? order : (x->size > y->size) - (x->size < y->size);
}

static void *tree_create(UNUSED size_t size, int has_text)
{
    struct guarded_tree *guarded = allocate_apart(sizeof *guarded);
    g_mutex_init(&guarded->mutex);
    guarded->tree = g_tree_new(has_text ? compare_texts : compare_integers);
    guarded->has_text = has_text;
    return guarded;
}

static void *lock_tree_for(struct guarded_tree *guarded, struct key *key)
{
    void *sought = guarded->has_text ? key : as_pointer(*(const uint64_t *)key->data);
    g_mutex_lock(&guarded->mutex);
    return sought;
}

/* Replacing a value takes one search and no copy. If a text key was new, a copy then takes its place. */
static void tree_put(void *handle, struct key key, uint64_t value)
{
    struct guarded_tree *guarded = handle;
    void *sought = lock_tree_for(guarded, &key);
    int before = g_tree_nnodes(guarded->tree);
    g_tree_insert(guarded->tree, sought, as_pointer(value));
    if (guarded->has_text && g_tree_nnodes(guarded->tree) > before) {
        struct key *copy = allocate(sizeof *copy + key.size);
        *copy = (struct key){memcpy(copy + 1, key.data, key.size), key.size};
        g_tree_replace(guarded->tree, copy, as_pointer(value));
    }
    g_mutex_unlock(&guarded->mutex);
}

static bool tree_get(void *handle, struct key key, uint64_t *value)
{
    struct guarded_tree *guarded = handle;
    *value = (uintptr_t)g_tree_lookup(guarded->tree, lock_tree_for(guarded, &key));
    g_mutex_unlock(&guarded->mutex);
    return *value != 0;
}

static bool tree_remove(void *handle, struct key key)
{
    struct guarded_tree *guarded = handle;
    bool was_there = g_tree_remove(guarded->tree, lock_tree_for(guarded, &key));
    g_mutex_unlock(&guarded->mutex);
    return was_there;
}

static uint64_t tree_total(void *handle)
{
    return (uint64_t)g_tree_nnodes(((struct guarded_tree *)handle)->tree);
}

static uint64_t tree_sum_range(void *handle, struct key low, size_t limit)
{
    struct guarded_tree *guarded = handle;
    uint64_t sum = 0;
    GTreeNode *node = g_tree_lower_bound(guarded->tree, lock_tree_for(guarded, &low));
    for (; node && limit > 0; node = g_tree_node_next(node), limit--)
        sum += (uintptr_t)g_tree_node_value(node);
    g_mutex_unlock(&guarded->mutex);
    return sum;
}

static const struct keyed_calls tree_calls = {
    .create = tree_create, .put = tree_put, .get = tree_get, .remove = tree_remove, .total = tree_total};
static const struct pool_calls pool_calls = {pool_create, pool_submit, pool_start, pool_finish};
static const struct sequence_calls async_calls = {.create = async_create,
                                                  .put = async_put,
                                                  .get = async_get,
                                                  .put_many = async_put_many,
                                                  .get_many = async_get_many};
static const struct sequence_calls array_calls = {
    .create = guarded_create, .put = array_put, .get = array_get};
static const struct sequence_calls queue_calls = {
    .create = guarded_create, .put = queue_put, .get = queue_get};

int main(void)
{
    static const struct contender contenders[] = {
        {"glib", FIFO, .sequence = &async_calls},
        {"glib", LIST, .sequence = &array_calls},
        {"glib", DEQUE, .sequence = &queue_calls},
        {"glib", TREE, .keyed = &tree_calls, .sum_range = tree_sum_range},
        {"glib", TEXT_TREE, true, .keyed = &tree_calls},
        {"glib", POOL, .pool = &pool_calls},
        {0},
    };
    return serve(contenders, VERSION_OF(GLIB_MAJOR_VERSION, GLIB_MINOR_VERSION, GLIB_MICRO_VERSION));
}
#endif
