/* Objects that several scenarios set up in the same way. */
#ifndef PROOF_FIXTURES_H
#define PROOF_FIXTURES_H

#include "explorer.h"
#include "items.h"

/* FIFO half of the time, as it has code of its own. */
static inline creel_order choose_order(void)
{
    return one_in(2) ? CREEL_FIFO : (creel_order)(CREEL_LIFO + choose(3));
}

static inline creel_queue *new_queue(creel_order order, size_t capacity)
{
    const creel_queue_options options = {.order = order, .capacity = capacity};
    creel_queue *queue;
    REQUIRE_OK(creel_queue_create(&queue, item_type(), &options));
    return queue;
}

static inline void put(creel_queue *queue, int64_t value)
{
    REQUIRE_OK(creel_queue_put(queue, &(item){item_new(value)}, CREEL_FOREVER));
}

/* Its value is 0. */
static inline creel_watch *new_watch(void)
{
    creel_watch *watch;
    REQUIRE_OK(creel_watch_create(&watch, item_type(), &(item){item_new(0)}));
    return watch;
}

static inline void set(creel_watch *watch, int64_t value)
{
    REQUIRE_OK(creel_watch_set(watch, &(item){item_new(value)}));
}

/* Half of the time, lets the other threads get as far as their waits. */
static inline void maybe_await_quiet(void)
{
    if (one_in(2))
        await_quiet();
}

/* Gives the other threads a few chances to get ahead. */
static inline void dawdle(void)
{
    for (unsigned pauses = choose(12); pauses > 0; pauses--)
        yield();
}

#endif
