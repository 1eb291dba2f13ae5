/* Waits with no timeout, on queues that are never closed: a lost wake-up leaves a thread blocked for good. */
#include "proof/explorer/fixtures.h"

enum { MAX_PRODUCERS = 2, MAX_CONSUMERS = 3, MAX_BATCH = 20 };

typedef struct {
    creel_queue *queue;
    bool in_order;
    item first; /* a producer's items count up from this */
    size_t count;
} share;

static creel_timeout usually_forever(void)
{
    return one_in(4) ? creel_ms(100) : CREEL_FOREVER;
}

static void produce(void *ctx)
{
    const share *own = ctx;
    item items[MAX_BATCH];
    for (size_t i = 0; i < own->count; i++)
        items[i] = item_new(own->first + (item)i);
    for (size_t sent = 0, done = 0; sent < own->count; sent += done) {
        creel_status status;
        if (one_in(2)) {
            status = creel_queue_put(own->queue, &items[sent], usually_forever());
            done = status == CREEL_OK;
        } else {
            status =
                creel_queue_put_many(own->queue, &items[sent], own->count - sent, &done, usually_forever());
            REQUIRE_EQ(status == CREEL_OK, sent + done == own->count);
        }
        REQUIRE(status == CREEL_OK || status == CREEL_FULL);
    }
}

static bool received[MAX_PRODUCERS * MAX_BATCH];

static void consume(void *ctx)
{
    const share *own = ctx;
    item last[MAX_PRODUCERS] = {-1, -1};
    for (size_t left = own->count, done = 0; left > 0; left -= done) {
        item items[MAX_PRODUCERS * MAX_BATCH];
        const size_t max = one_in(2) ? 1 : left;
        const creel_status status = creel_queue_get_many(own->queue, items, max, &done, usually_forever());
        REQUIRE_STATUS(status, done > 0 ? CREEL_OK : CREEL_EMPTY);
        for (size_t i = 0; i < done; i++) {
            const item got = item_release(items[i]);
            REQUIRE(got < (item)COUNT_OF(received) && !received[got]);
            REQUIRE(!own->in_order || got > last[got / MAX_BATCH]);
            received[got] = true;
            last[got / MAX_BATCH] = got;
        }
    }
}

static void transfer(creel_order order)
{
    const bool grows = one_in(8);
    creel_queue *queue = new_queue(order, grows ? 0 : choose(4));
    for (size_t i = 0; i < COUNT_OF(received); i++)
        received[i] = false;

    share producers[MAX_PRODUCERS];
    size_t total = 0;
    for (size_t i = 0, count = 1 + choose(MAX_PRODUCERS); i < count; i++) {
        producers[i] =
            (share){queue, .first = (item)i * MAX_BATCH, .count = 1 + choose(grows ? MAX_BATCH : 3)};
        total += producers[i].count;
        spawn(produce, &producers[i]);
    }
    share consumers[MAX_CONSUMERS];
    for (size_t i = 1 + choose(MAX_CONSUMERS); i-- > 0;) {
        consumers[i] = (share){queue, .in_order = order == CREEL_FIFO, .count = total / (i + 1)};
        total -= consumers[i].count;
        if (i > 0)
            spawn(consume, &consumers[i]);
    }
    consume(&consumers[0]);
    join_all();
    REQUIRE_EQ(creel_queue_size(queue), 0);
    creel_queue_destroy(queue);
}

SCENARIO(queue_transfer_fifo)
{
    transfer(CREEL_FIFO);
}

SCENARIO(queue_transfer_other_orders)
{
    transfer((creel_order)(CREEL_LIFO + choose(3)));
}

typedef struct {
    creel_queue *queue;
    item items[3];
    size_t done;
} batch;

static void put_batch(void *ctx)
{
    batch *own = ctx;
    const creel_status status =
        creel_queue_put_many(own->queue, own->items, COUNT_OF(own->items), &own->done, CREEL_FOREVER);
    REQUIRE_STATUS(status, own->done == COUNT_OF(own->items) ? CREEL_OK : CREEL_CLOSED);
}

/* However a batch is cut short, `done` says exactly which items went in. */
SCENARIO(queue_batch_interrupted)
{
    batch sent = {new_queue(choose_order(), 1), {item_new(0), item_new(1), item_new(2)}, 0};
    actor *producer = spawn(put_batch, &sent);
    const size_t taken = choose(3);
    for (size_t i = 0; i < taken; i++)
        REQUIRE_OK(creel_queue_get(sent.queue, NULL, CREEL_FOREVER));
    if (one_in(2))
        cancel(producer);
    else
        REQUIRE_OK(creel_queue_close(sent.queue));
    join(producer);
    REQUIRE_EQ(sent.done, taken + creel_queue_size(sent.queue));
    for (size_t i = sent.done; i < COUNT_OF(sent.items); i++)
        item_release(sent.items[i]);
    creel_queue_destroy(sent.queue);
}

static bool last_task_ran;

static void work_until_closed(void *queue)
{
    item task;
    while (creel_queue_get(queue, &task, CREEL_FOREVER) == CREEL_OK) {
        if (item_release(task) > 0)
            put(queue, task - 1);
        else
            last_task_ran = true;
        REQUIRE_OK(creel_queue_task_done(queue, 1));
    }
}

/* Each task adds the next before it is done, so join may return only after the last. */
SCENARIO(queue_join_with_tasks_that_add_tasks)
{
    creel_queue *queue = new_queue(choose_order(), 0);
    last_task_ran = false;
    put(queue, 1 + choose(2));
    for (unsigned workers = 1 + choose(2); workers > 0; workers--)
        spawn(work_until_closed, queue);
    REQUIRE_OK(creel_queue_join(queue, CREEL_FOREVER));
    REQUIRE(last_task_ran);
    REQUIRE_OK(creel_queue_close(queue));
    join_all();
    creel_queue_destroy(queue);
}

typedef struct {
    creel_queue *queues[2];
    size_t which;
    creel_status status;
} selection;

static void get_from_either(void *ctx)
{
    selection *own = ctx;
    item got;
    own->status = creel_queue_get_any(own->queues, 2, &got, &own->which, CREEL_FOREVER);
    if (own->status == CREEL_OK)
        REQUIRE_EQ(item_release(got), own->which);
}

static void get_one(void *queue)
{
    REQUIRE_OK(creel_queue_get(queue, NULL, CREEL_FOREVER));
}

static selection new_selection(void)
{
    selection made = {0};
    for (size_t i = 0; i < COUNT_OF(made.queues); i++)
        made.queues[i] = new_queue(choose_order(), 0);
    return made;
}

/* A get_any that one queue woke, and that took from the other, must wake the first queue's own getter. */
SCENARIO(get_any_passes_on_a_wake_up)
{
    selection any = new_selection();
    const size_t shared = choose(2);
    actor *selector = spawn(get_from_either, &any);
    spawn(get_one, any.queues[shared]);
    maybe_await_quiet();
    put(any.queues[shared], (item)shared);
    put(any.queues[1 - shared], (item)(1 - shared));
    join(selector);
    REQUIRE_OK(any.status);
    if (any.which == shared)
        put(any.queues[shared], (item)shared);
    join_all();
    creel_queue_destroy(any.queues[0]);
    creel_queue_destroy(any.queues[1]);
}

SCENARIO(get_any_ends_once_all_are_closed_and_drained)
{
    selection first = new_selection();
    selection second = first;
    spawn(get_from_either, &first);
    spawn(get_from_either, &second);
    const size_t last = choose(2);
    REQUIRE_OK(creel_queue_close(first.queues[1 - last]));
    put(first.queues[last], (item)last);
    REQUIRE_OK(creel_queue_close(first.queues[last]));
    join_all();
    REQUIRE_STATUS(first.status == CREEL_OK ? second.status : first.status, CREEL_CLOSED);
    REQUIRE(first.status == CREEL_OK || second.status == CREEL_OK);
    creel_queue_destroy(first.queues[0]);
    creel_queue_destroy(first.queues[1]);
}

/* Each item is the second at which it is due. */
static void put_due(creel_queue *queue, item second)
{
    REQUIRE_OK(creel_queue_put_delayed(queue, &second, creel_until(second * CREEL_SECOND), CREEL_FOREVER));
}

static creel_status get_when_due(creel_queue *queue, item *second, creel_timeout timeout)
{
    const creel_status status = one_in(3) ? creel_queue_get_any(&queue, 1, second, NULL, timeout)
                                          : creel_queue_get(queue, second, timeout);
    if (status == CREEL_OK)
        require_punctual(*second * CREEL_SECOND);
    return status;
}

static void get_punctually(void *queue)
{
    item second;
    REQUIRE_OK(get_when_due(queue, &second, CREEL_FOREVER));
    item_release(second);
}

static void get_and_put_back(void *queue)
{
    item second;
    if (get_when_due(queue, &second, usually_forever()) == CREEL_OK)
        put_due(queue, second);
}

/* Whichever getter watches the clock hands that job on when it takes an item, times out or is cancelled. */
SCENARIO(delayed_getters_hand_over)
{
    creel_queue *queue = new_queue(CREEL_DELAYED, 0);
    actor *quitter = one_in(2) ? spawn(get_and_put_back, queue) : NULL;
    const unsigned getters = 1 + choose(3);
    for (unsigned i = 0; i < getters; i++)
        spawn(get_punctually, queue);
    for (unsigned i = 0; i < getters; i++) {
        maybe_await_quiet();
        put_due(queue, item_new(2 + choose(3)));
    }
    if (quitter != NULL)
        cancel(quitter);
    join_all();
    creel_queue_destroy(queue);
}

static int64_t timer_due;

static void await_timer(void *queue)
{
    item got;
    const creel_status status = creel_queue_get(queue, &got, CREEL_FOREVER);
    if (status == CREEL_CLOSED)
        return;
    REQUIRE_OK(status);
    REQUIRE_EQ(item_release(got), 1);
    require_punctual(timer_due);
    REQUIRE_OK(creel_queue_clear(queue));
}

/* A timer is moved sooner or later, in front of another that is never due, while getters go to sleep. */
SCENARIO(queue_moved_timer_is_punctual)
{
    creel_queue *queue = new_queue(CREEL_DELAYED, 0);
    creel_tag tag;
    const int64_t start = creel_now();
    make_clock_patient();
    REQUIRE_OK(creel_queue_put_delayed(queue, &(item){item_new(2)}, CREEL_FOREVER, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put_tagged(queue, &(item){item_new(1)}, INT64_MAX, &tag, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_close(queue));
    for (unsigned getters = 1 + choose(2); getters > 0; getters--)
        spawn(await_timer, queue);
    for (unsigned moves = 1 + choose(3); moves > 0; moves--) {
        dawdle();
        timer_due = start + (1 + choose(3)) * 100 * CREEL_SECOND;
        REQUIRE_OK(creel_queue_move(queue, tag, timer_due));
    }
    join_all();
    creel_queue_destroy(queue);
}
