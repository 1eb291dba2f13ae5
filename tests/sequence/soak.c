/* Queues, whose stats must match what their callers saw; and a list and a deque that share a set of items. */
#include "proof/soak.h"

enum { BATCH = 5, CAPACITY = 8, SHARED_ITEMS = 20 };

/* A token's address is as good as a random weight, and does not change. Each fits the least capacity that
 * a resize chooses. */
static size_t weigh_token(const void *item, void *ctx)
{
    (void)ctx;
    return (uintptr_t)(*(token *const *)item) / 16 % 3;
}

static const creel_queue_options queue_options[] = {
    {.capacity = CAPACITY},
    {.capacity = 0},
    {.capacity = CAPACITY, .drop_oldest = true},
    {.capacity = CAPACITY, .order = CREEL_LIFO},
    {.capacity = CAPACITY, .order = CREEL_PRIORITY},
    {.capacity = CAPACITY, .order = CREEL_DELAYED},
    {.capacity = CAPACITY, .weigh = weigh_token},
};
enum { QUEUES = COUNT_OF(queue_options) };

static creel_queue *queues[QUEUES];
static tally put[QUEUES], taken[QUEUES];

static void open_queues(void)
{
    for (size_t i = 0; i < QUEUES; i++)
        EXPECT_OK(creel_queue_create(&queues[i], &token_type, &queue_options[i]));
    EXPECT_OK(creel_queue_fd(queues[2], CREEL_CAN_GET, &(int){0}));
    EXPECT_OK(creel_queue_fd(queues[3], CREEL_CAN_PUT, &(int){0}));
}

/* Each token's value is the earliest time at which it may come out. */
struct offer {
    size_t which, count, done;
    token *items[BATCH];
};

/* Runs after a cancellation too, when whatever did not go in is still the caller's. */
static void settle(void *arg)
{
    const struct offer *offer = arg;
    tally_add(&put[offer->which], offer->done);
    for (size_t i = offer->done; i < offer->count; i++)
        token_retire(offer->items[i]);
}

/* Other threads may take the item at any moment, so the tag may be stale. */
static creel_status put_and_use_tag(worker *self, creel_queue *queue, token *const *item)
{
    const int64_t due = token_value(*item);
    creel_tag tag;
    const creel_status status = creel_queue_put_tagged(queue, item, due, &tag, self->timeout);
    if (status != CREEL_OK)
        return status;
    const creel_status found = choose(self, 2)
                                   ? creel_queue_move(queue, tag, due + (int64_t)choose(self, 1000))
                                   : creel_queue_withdraw(queue, tag, NULL);
    EXPECT(found == CREEL_OK || found == CREEL_NOT_FOUND);
    return CREEL_OK;
}

static creel_status put_one(worker *self, size_t which, token *const *item)
{
    if (queue_options[which].order >= CREEL_PRIORITY && choose(self, 2))
        return put_and_use_tag(self, queues[which], item);
    switch (queue_options[which].order) {
    case CREEL_PRIORITY:
        return creel_queue_put_priority(queues[which], item, (int64_t)choose(self, 4), self->timeout);
    case CREEL_DELAYED:
        return creel_queue_put_delayed(queues[which], item, creel_until(token_value(*item)), self->timeout);
    default:
        return creel_queue_put(queues[which], item, self->timeout);
    }
}

static void send(worker *self, struct offer *offer)
{
    if (offer->count == 1) {
        offer->done = served(self, put_one(self, offer->which, offer->items), CREEL_FULL);
        return;
    }
    const creel_status status =
        creel_queue_put_many(queues[offer->which], offer->items, offer->count, &offer->done, self->timeout);
    EXPECT(served(self, status, CREEL_FULL) == (offer->done == offer->count));
}

static void put_some(worker *self, size_t which)
{
    struct offer offer = {.which = which, .count = choose(self, 2) ? 1 : 1 + choose(self, BATCH)};
    const bool delayed = offer.count == 1 && queue_options[which].order == CREEL_DELAYED;
    for (size_t i = 0; i < offer.count; i++)
        offer.items[i] = token_new(delayed ? creel_now() + (int64_t)choose(self, CREEL_MILLISECOND) : 0);
    pthread_cleanup_push(settle, &offer);
    send(self, &offer);
    pthread_cleanup_pop(1);
}

static void finish(size_t which, token *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        EXPECT(token_retire(items[i]) <= creel_now());
    tally_add(&taken[which], count);
    EXPECT_OK(creel_queue_task_done(queues[which], count));
}

static void get_one(worker *self, size_t which)
{
    token *item;
    if (served(self, creel_queue_get(queues[which], &item, self->timeout), CREEL_EMPTY))
        finish(which, &item, 1);
}

static void get_many(worker *self, size_t which)
{
    token *items[BATCH];
    size_t done;
    if (served(self, creel_queue_get_many(queues[which], items, BATCH, &done, self->timeout), CREEL_EMPTY))
        finish(which, items, done);
}

static void get_any(worker *self, size_t first)
{
    token *item;
    size_t which;
    if (served(self, creel_queue_get_any(queues + first, QUEUES - first, &item, &which, self->timeout),
               CREEL_EMPTY))
        finish(first + which, &item, 1);
}

static bool match_by_chance(const void *item, void *self)
{
    (void)item;
    return choose(self, 2);
}

static void manage(worker *self, size_t which)
{
    creel_queue *queue = queues[which];
    token *item;
    switch (choose(self, 8)) {
    case 0:
        EXPECT_OK(creel_queue_clear(queue));
        break;
    case 1:
        EXPECT_OK(creel_queue_remove_if(queue, match_by_chance, self, NULL));
        break;
    case 2:
        EXPECT_OK(creel_queue_resize(queue, queue_options[which].capacity * (1 + choose(self, 4)) / 4));
        break;
    case 3:
        served(self, creel_queue_join(queue, self->timeout), CREEL_TIMEOUT);
        break;
    default:
        if (creel_queue_peek(queue, &item) == CREEL_OK)
            token_retire(item);
    }
}

static void step_queues(worker *self)
{
    static void (*const calls[])(worker *, size_t) = {put_some, put_some, put_some, put_some,
                                                      get_one,  get_many, get_any,  manage};
    const size_t which = choose(self, QUEUES);
    calls[choose(self, COUNT_OF(calls))](self, which);
}

/* Clearing lets joiners go. */
static void stop_queues(void)
{
    for (size_t i = 0; i < QUEUES; i++) {
        EXPECT_OK(creel_queue_close(queues[i]));
        EXPECT_OK(creel_queue_clear(queues[i]));
    }
}

static void audit_queues(void)
{
    for (size_t i = 0; i < QUEUES; i++) {
        creel_queue_stats stats;
        EXPECT_OK(creel_queue_get_stats(queues[i], &stats));
        EXPECT(stats.put == tally_read(&put[i]) && stats.taken == tally_read(&taken[i]));
        EXPECT(stats.put == stats.taken + stats.discarded && stats.unfinished == 0);
        EXPECT(stats.size == 0 && stats.waiting_getters == 0 && stats.waiting_putters == 0);
        creel_queue_destroy(queues[i]);
    }
}

AREA(queue_area, open_queues, step_queues, stop_queues, audit_queues)

static creel_list *list;
static creel_deque *deque;

static void open_sequences(void)
{
    EXPECT_OK(creel_list_create(&list, &token_type));
    EXPECT_OK(creel_deque_create(&deque, &token_type, 0));
    for (int64_t i = 0; i < SHARED_ITEMS; i++)
        EXPECT_OK(creel_list_append(list, &(token *){token_new(i)}));
}

static void move_one(worker *self)
{
    creel_lock *locks[2];
    const size_t direction = choose(self, 2);
    locks[direction] = creel_list_get_lock(list);
    locks[!direction] = creel_deque_get_lock(deque);
    if (!served(self, creel_lock_acquire_all(locks, 2, self->timeout), CREEL_TIMEOUT))
        return;
    token *item;
    EXPECT(creel_list_size(list) + creel_deque_size(deque) == SHARED_ITEMS);
    if (direction && creel_list_pop(list, -1, &item) == CREEL_OK)
        EXPECT_OK(creel_deque_push_front(deque, &item));
    if (!direction && creel_deque_pop_back(deque, &item) == CREEL_OK)
        EXPECT_OK(creel_list_insert(list, (ptrdiff_t)choose(self, SHARED_ITEMS), &item));
    EXPECT_OK(creel_lock_release_all(locks, 2));
}

static void step_sequences(worker *self)
{
    token *item;
    switch (choose(self, 6)) {
    case 0:
        EXPECT_OK(choose(self, 2) ? creel_list_sort(list) : creel_list_reverse(list));
        break;
    case 1:
        EXPECT_OK(creel_deque_rotate(deque, 3));
        break;
    case 2:
        if (creel_list_get(list, 0, &item) == CREEL_OK)
            EXPECT(token_retire(item) < SHARED_ITEMS);
        break;
    default:
        move_one(self);
    }
}

static void audit_sequences(void)
{
    token *item;
    while (creel_deque_pop_front(deque, &item) == CREEL_OK)
        EXPECT_OK(creel_list_append(list, &item));
    EXPECT_OK(creel_list_sort(list));
    for (int64_t i = 0; i < SHARED_ITEMS; i++) {
        EXPECT_OK(creel_list_pop(list, 0, &item));
        EXPECT(token_retire(item) == i);
    }
    EXPECT(creel_list_size(list) == 0);
    creel_list_destroy(list);
    creel_deque_destroy(deque);
}

AREA(sequence_area, open_sequences, step_sequences, NULL, audit_sequences)
