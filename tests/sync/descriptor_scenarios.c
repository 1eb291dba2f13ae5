/* Event loops that sleep in poll and call only with CREEL_NOWAIT. Lost readiness blocks one for good. */
#include "proof/explorer/fixtures.h"

enum { ITEMS = 3 };

static int descriptor_of(creel_queue *queue, creel_readiness readiness)
{
    int fd;
    REQUIRE_OK(creel_queue_fd(queue, readiness, &fd));
    return fd;
}

static void put_when_ready(void *queue)
{
    const int fd = descriptor_of(queue, CREEL_CAN_PUT);
    for (int i = 0; i < ITEMS; i++) {
        await_readable(fd);
        /* Nobody else puts, so the room cannot have gone. */
        REQUIRE_OK(creel_queue_put(queue, &(item){item_new(i)}, CREEL_NOWAIT));
    }
}

static void put_blocking(void *queue)
{
    for (int i = 0; i < ITEMS; i++)
        put(queue, i);
}

/* The descriptors are made while the other side is already at work. */
SCENARIO(descriptors_of_a_queue)
{
    const size_t capacity = choose(3);
    creel_queue *queue = new_queue(one_in(2) ? CREEL_FIFO : CREEL_PRIORITY, capacity);
    spawn(one_in(2) ? put_when_ready : put_blocking, queue);
    const int fd = descriptor_of(queue, CREEL_CAN_GET);
    for (int i = 0; i < ITEMS; i++) {
        await_readable(fd);
        REQUIRE_OK(creel_queue_get(queue, NULL, CREEL_NOWAIT));
    }
    join_all();
    REQUIRE(!is_readable(fd));
    creel_queue_destroy(queue);
}

static void use_without_waiting(void *queue)
{
    REQUIRE_OK(creel_queue_put(queue, &(item){item_new(0)}, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_get(queue, NULL, CREEL_NOWAIT));
    creel_queue_destroy(queue);
}

/* Reading, writing and closing a descriptor are cancellation points, which the library must mask. */
SCENARIO(descriptors_are_no_cancellation_points)
{
    creel_queue *queue = new_queue(choose_order(), 1);
    descriptor_of(queue, one_in(2) ? CREEL_CAN_GET : CREEL_CAN_PUT);
    actor *user = spawn(use_without_waiting, queue);
    cancel(user);
    REQUIRE(!join(user));
}

static void change_then_close(void *watch)
{
    for (int value = 1; value <= ITEMS; value++)
        set(watch, value);
    REQUIRE_OK(creel_watch_close(watch));
}

SCENARIO(descriptor_of_a_subscription)
{
    creel_watch *watch = new_watch();
    creel_subscription *subscription;
    REQUIRE_OK(creel_watch_subscribe(watch, 0, NULL, &subscription));
    spawn(change_then_close, watch);
    int fd;
    REQUIRE_OK(creel_subscription_fd(subscription, &fd));
    for (int i = 0; i <= ITEMS; i++) {
        await_readable(fd);
        REQUIRE_STATUS(creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_NOWAIT),
                       i < ITEMS ? CREEL_OK : CREEL_CLOSED);
    }
    join_all();
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}
