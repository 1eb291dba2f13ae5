/* Producers and consumers at full speed. Items are heap pointers, so a detector sees any missing ordering. */
#include "queue/fixture.h"

#include <stdlib.h>
#include <time.h>

enum { MAX_THREADS = 8, MAX_BATCH = 7 };

struct shape {
    size_t producers, consumers, capacity, batch;
    size_t items, detector_items; /* for each producer */
};

struct flow {
    struct shape shape;
    creel_order order;
    creel_queue *queue;
    size_t items;
    unsigned char *arrivals; /* how often each item came out */
};

static void produce(size_t index, void *ctx)
{
    const struct flow *flow = ctx;
    for (size_t sent = 0; sent < flow->items;) {
        int *items[MAX_BATCH];
        size_t count = 0;
        while (count < flow->shape.batch && sent < flow->items)
            items[count++] = test_owned_new((int)(index * flow->items + sent++));
        REQUIRE_OK(count == 1 ? creel_queue_put(flow->queue, items, CREEL_FOREVER)
                              : creel_queue_put_many(flow->queue, items, count, NULL, CREEL_FOREVER));
    }
}

static creel_status get_batch(const struct flow *flow, int **items, size_t *count)
{
    *count = 1;
    return flow->shape.batch == 1
               ? creel_queue_get(flow->queue, items, CREEL_FOREVER)
               : creel_queue_get_many(flow->queue, items, flow->shape.batch, count, CREEL_FOREVER);
}

static creel_status consume(void *ctx)
{
    const struct flow *flow = ctx;
    size_t next_from[MAX_THREADS] = {0};
    int *items[MAX_BATCH];
    size_t count;
    creel_status status;
    while ((status = get_batch(flow, items, &count)) == CREEL_OK) {
        for (size_t i = 0; i < count; i++) {
            const size_t value = (size_t)test_owned_take(items[i]);
            REQUIRE(flow->order == CREEL_LIFO || value >= next_from[value / flow->items]);
            next_from[value / flow->items] = value + 1;
            flow->arrivals[value]++;
        }
        REQUIRE_OK(creel_queue_task_done(flow->queue, count));
    }
    return status;
}

static const struct shape shapes[] = {
    {.producers = 2, .consumers = 3, .capacity = 10, .batch = 1, .items = 5, .detector_items = 5},
    {.producers = 1, .consumers = 1, .capacity = 0, .batch = 1, .items = 100000, .detector_items = 500},
    {.producers = 3, .consumers = 3, .capacity = 1, .batch = 1, .items = 500, .detector_items = 30},
    {.producers = 8, .consumers = 8, .capacity = 64, .batch = 1, .items = 5000, .detector_items = 30},
    {.producers = 4,
     .consumers = 2,
     .capacity = 20,
     .batch = MAX_BATCH,
     .items = 5000,
     .detector_items = 100},
};

TEST_EACH(each_item_arrives_once_and_in_its_producers_order, ORDERS *COUNT_OF(shapes))
{
    struct flow flow = {.shape = shapes[_i / ORDERS], .order = (creel_order)(_i % ORDERS)};
    flow.queue = queue_of_owned((int)flow.order, flow.shape.capacity);
    flow.items = test_scale(flow.shape.items, flow.shape.detector_items);
    const size_t total = flow.shape.producers * flow.items;
    flow.arrivals = calloc(total, 1);
    REQUIRE(flow.arrivals);

    test_call consumers[MAX_THREADS];
    for (size_t i = 0; i < flow.shape.consumers; i++)
        test_start(&consumers[i], consume, &flow);
    test_run_threads(flow.shape.producers, produce, &flow);
    REQUIRE_OK(creel_queue_join(flow.queue, CREEL_FOREVER));
    for (size_t i = 0; i < total; i++)
        REQUIRE_EQ(flow.arrivals[i], 1);

    REQUIRE_OK(creel_queue_close(flow.queue));
    for (size_t i = 0; i < flow.shape.consumers; i++)
        REQUIRE_STATUS(test_finish(&consumers[i]), CREEL_CLOSED);
    free(flow.arrivals);
    creel_queue_destroy(flow.queue);
}

/* The pause is the workload: it makes items arrive just as gets run out of time. */
static creel_status trickle(void *queue)
{
    for (int i = 1; i <= (int)test_scale(1000, 100); i++) {
        nanosleep(&(struct timespec){.tv_nsec = CREEL_MILLISECOND}, NULL);
        queue_put_range(queue, i, i);
    }
    return creel_queue_close(queue);
}

static void sum_a_trickle(size_t order, void *unused)
{
    (void)unused;
    creel_queue *queue = queue_of_ints((int)order, 0);
    test_call producer;
    test_start(&producer, trickle, queue);
    size_t count = 0;
    int sum = 0;
    int item;
    for (creel_status status; (status = creel_queue_get(queue, &item, creel_ms(1))) != CREEL_CLOSED;) {
        if (status == CREEL_EMPTY)
            continue;
        count++;
        sum += item;
    }
    REQUIRE_OK(test_finish(&producer));
    REQUIRE_EQ(count, test_scale(1000, 100));
    REQUIRE_EQ(sum, test_scale(500500, 5050));
    creel_queue_destroy(queue);
}

TEST(gets_that_keep_timing_out_lose_nothing)
{
    test_run_threads(ORDERS, sum_a_trickle, NULL);
}

static bool is_odd_owned(const void *item, void *ctx)
{
    return !test_is_even(*(int *const *)item, ctx);
}

static void meddle(creel_queue *queue, uint64_t *random)
{
    int *item = test_owned_new((int)test_random(random, 100));
    if (creel_queue_put(queue, &item, CREEL_NOWAIT) != CREEL_OK)
        test_owned_take(item);
    const size_t choice = test_random(random, 16);
    if (choice == 0)
        REQUIRE_OK(creel_queue_clear(queue));
    else if (choice == 1)
        REQUIRE_OK(creel_queue_remove_if(queue, is_odd_owned, NULL, NULL));
    else if (choice == 2)
        REQUIRE_OK(creel_queue_resize(queue, test_random(random, 8)));
    else if (choice < 6 && creel_queue_peek(queue, &item) == CREEL_OK)
        test_owned_take(item);
    else if (creel_queue_get(queue, NULL, CREEL_NOWAIT) == CREEL_OK)
        REQUIRE_OK(creel_queue_task_done(queue, 1));
}

static void meddle_and_audit(size_t index, void *queue)
{
    uint64_t random = index;
    for (size_t i = 0; i < test_scale(10000, 100); i++) {
        meddle(queue, &random);
        const creel_queue_stats stats = queue_stats(queue);
        REQUIRE_EQ(stats.put, stats.taken + stats.discarded + stats.size);
    }
}

TEST_EACH(counts_balance_at_every_instant_of_mixed_calls, ORDERS + DROPPING_ORDERS)
{
    creel_queue *queue =
        queue_with(&test_type_owned,
                   (creel_queue_options){.order = (creel_order)(_i % ORDERS), .drop_oldest = _i >= ORDERS});
    test_run_threads(4, meddle_and_audit, queue);
    REQUIRE_EQ(queue_stats(queue).unfinished, creel_queue_size(queue));
    REQUIRE_EQ(test_owned_alive(), creel_queue_size(queue));
    creel_queue_destroy(queue);
}

/* A wait that went by the wall clock would end at once, or an hour late. */
TEST_EACH(get_ignores_a_wall_clock_that_is_an_hour_out, 2)
{
    test_clock_skew_wall(_i ? 3600 : -3600);
    struct timespec wall;
    REQUIRE_EQ(clock_gettime(CLOCK_REALTIME, &wall), 0);
    REQUIRE(llabs(wall.tv_sec - time(NULL)) > 3000);
    creel_queue *queue = queue_of_ints(CREEL_FIFO, 0);
    const int64_t start = creel_now();
    REQUIRE_STATUS(creel_queue_get(queue, NULL, creel_ms(200)), CREEL_EMPTY);
    REQUIRE(creel_now() - start >= 200 * CREEL_MILLISECOND);
    creel_queue_destroy(queue);
}
