/* apr_queue_t allocates its whole capacity at once, and has no batch calls. It gives APR_EINTR to a waiter
 * that was overtaken, which must then try again. */
#include "contender.h"

#if __has_include(<apr_queue.h>)
#include <apr_general.h>
#include <apr_queue.h>
#include <apu_version.h>

static void *create(size_t capacity, UNUSED int setting)
{
    apr_pool_t *pool;
    apr_queue_t *queue;
    CHECK(apr_initialize() == APR_SUCCESS);
    CHECK(apr_pool_create(&pool, NULL) == APR_SUCCESS);
    CHECK(apr_queue_create(&queue, (unsigned)capacity, pool) == APR_SUCCESS);
    return queue;
}

static void put(void *queue, uint64_t item)
{
    apr_status_t status;
    while ((status = apr_queue_push(queue, as_pointer(item))) != APR_SUCCESS)
        CHECK(status == APR_EINTR);
}

static uint64_t get(void *queue)
{
    void *item;
    apr_status_t status;
    while ((status = apr_queue_pop(queue, &item)) != APR_SUCCESS)
        CHECK(status == APR_EINTR);
    return (uintptr_t)item;
}

static void put_many(void *queue, const uint64_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(queue, items[i]);
}

static size_t get_many(void *queue, uint64_t *items, size_t max)
{
    size_t count = 0;
    items[count++] = get(queue);
    for (void *item; count < max && apr_queue_trypop(queue, &item) == APR_SUCCESS;)
        items[count++] = (uintptr_t)item;
    return count;
}

static const struct sequence_calls calls = {
    .create = create, .put = put, .get = get, .put_many = put_many, .get_many = get_many};

int main(void)
{
    static const struct contender contenders[] = {{"apr", FIFO, .sequence = &calls}, {0}};
    return serve(contenders, APU_VERSION_STRING);
}
#endif
