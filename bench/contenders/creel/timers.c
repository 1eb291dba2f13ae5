/* A delayed queue whose items are tagged. */
#include "calls.h"

static creel_tag *tags;

static void *create(size_t count, int64_t due)
{
    if (!creel.queue_move)
        return NULL;
    creel_queue_options options = {.order = CREEL_DELAYED};
    creel_queue *queue;
    CHECK(creel.queue_create_sized(&queue, creel.type_int64, &options, sizeof options) == CREEL_OK);
    tags = allocate(count * sizeof *tags);
    for (uint64_t timer = 0; timer < count; timer++)
        CHECK(creel.queue_put_tagged(queue, &timer, due, &tags[timer], CREEL_NOWAIT) == CREEL_OK);
    return queue;
}

static void move(void *queue, size_t timer, int64_t due)
{
    CHECK(creel.queue_move(queue, tags[timer], due) == CREEL_OK);
}

static size_t first(void *queue)
{
    uint64_t timer;
    CHECK(creel.queue_get(queue, &timer, CREEL_NOWAIT) == CREEL_OK);
    CHECK(creel.queue_put_tagged(queue, &timer, 1, &tags[timer], CREEL_NOWAIT) == CREEL_OK);
    return timer;
}

const struct timer_calls timer_calls = {create, move, first};
