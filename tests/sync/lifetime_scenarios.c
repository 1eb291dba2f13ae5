/* An object may be destroyed as soon as the effect of a put, task_done, set, release or close is seen, while
 * that call has yet to return. The explorer reports any later lock or write, and under AddressSanitizer any
 * read. */
#include "proof/explorer/fixtures.h"

static void put_one(void *queue)
{
    put(queue, 1);
}

static void put_two(void *queue)
{
    REQUIRE_OK(creel_queue_put_many(queue, (item[]){item_new(1), item_new(2)}, 2, NULL, CREEL_FOREVER));
}

static void finish_one(void *queue)
{
    REQUIRE_OK(creel_queue_get(queue, NULL, CREEL_FOREVER));
    REQUIRE_OK(creel_queue_task_done(queue, 1));
}

static void close_queue(void *queue)
{
    REQUIRE_OK(creel_queue_close(queue));
}

static creel_queue *new_queue_maybe_polled(void)
{
    const creel_order order = choose_order();
    creel_queue *queue = new_queue(order, choose(3));
    int fd;
    if (one_in(4))
        REQUIRE_OK(creel_queue_fd(queue, one_in(2) ? CREEL_CAN_GET : CREEL_CAN_PUT, &fd));
    return queue;
}

SCENARIO(destroy_after_put)
{
    creel_queue *queue = new_queue_maybe_polled();
    const bool batched = one_in(3);
    const unsigned putters = 1 + choose(2);
    for (unsigned i = 0; i < putters; i++)
        spawn(batched ? put_two : put_one, queue);
    for (unsigned left = putters * (batched ? 2 : 1); left > 0; left--)
        REQUIRE_OK(creel_queue_get(queue, NULL, CREEL_FOREVER));
    creel_queue_destroy(queue);
}

SCENARIO(destroy_after_join)
{
    creel_queue *queue = new_queue_maybe_polled();
    for (unsigned tasks = 1 + choose(2); tasks > 0; tasks--) {
        spawn(finish_one, queue);
        put(queue, 1);
    }
    REQUIRE_OK(creel_queue_join(queue, CREEL_FOREVER));
    creel_queue_destroy(queue);
}

SCENARIO(destroy_after_queue_close)
{
    creel_queue *queue = new_queue_maybe_polled();
    spawn(close_queue, queue);
    REQUIRE_STATUS(creel_queue_get(queue, NULL, CREEL_FOREVER), CREEL_CLOSED);
    creel_queue_destroy(queue);
}

static void set_event(void *event)
{
    creel_event_set(event);
}

SCENARIO(destroy_after_event_set)
{
    creel_event *event;
    REQUIRE_OK(creel_event_create(&event));
    spawn(set_event, event);
    int fd;
    if (one_in(4)) {
        REQUIRE_OK(creel_event_fd(event, &fd));
        await_readable(fd);
    } else {
        REQUIRE_OK(creel_event_wait(event, CREEL_FOREVER));
    }
    creel_event_destroy(event);
}

static void release_permit(void *semaphore)
{
    REQUIRE_OK(creel_semaphore_release(semaphore, 1));
}

static void close_semaphore(void *semaphore)
{
    creel_semaphore_close(semaphore);
}

SCENARIO(destroy_after_semaphore_release_or_close)
{
    creel_semaphore *semaphore;
    REQUIRE_OK(creel_semaphore_create(&semaphore, 0, 0));
    const bool closes = one_in(2);
    spawn(closes ? close_semaphore : release_permit, semaphore);
    REQUIRE_STATUS(creel_semaphore_acquire(semaphore, 1, CREEL_FOREVER), closes ? CREEL_CLOSED : CREEL_OK);
    creel_semaphore_destroy(semaphore);
}

static bool lock_was_taken;

static void take_and_release(void *lock)
{
    REQUIRE_OK(creel_lock_acquire(lock, CREEL_FOREVER));
    lock_was_taken = true;
    REQUIRE_OK(creel_lock_release(lock));
}

SCENARIO(destroy_after_lock_release)
{
    creel_lock *lock;
    REQUIRE_OK(creel_lock_create(&lock, CREEL_PLAIN));
    lock_was_taken = false;
    spawn(take_and_release, lock);
    await_flag(&lock_was_taken);
    take_and_release(lock);
    creel_lock_destroy(lock);
}

static void close_watch(void *watch)
{
    REQUIRE_OK(creel_watch_close(watch));
}

static void close_subscription(void *subscription)
{
    creel_subscription_close(subscription);
}

static void destroy_watch(void *watch)
{
    creel_watch_destroy(watch);
}

/* A subscription also outlives a watch that another thread destroys. */
SCENARIO(destroy_after_watch_close)
{
    creel_watch *watch = new_watch();
    creel_subscription *subscription;
    REQUIRE_OK(creel_watch_subscribe(watch, 0, NULL, &subscription));
    set(watch, 1);
    const bool destroyed_elsewhere = one_in(3);
    if (destroyed_elsewhere)
        spawn(destroy_watch, watch);
    else if (one_in(2))
        spawn(close_watch, watch);
    else
        spawn(close_subscription, subscription);

    REQUIRE_OK(creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_FOREVER));
    if (!destroyed_elsewhere || one_in(2))
        REQUIRE_STATUS(creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_FOREVER), CREEL_CLOSED);
    creel_subscription_destroy(subscription);
    if (!destroyed_elsewhere)
        creel_watch_destroy(watch);
}

static void release_box(void *box)
{
    REQUIRE_EQ(*(const item *)box, 1);
    creel_box_release(creel_box_retain(box));
    creel_box_release(box);
}

static void finalize_box(void *box)
{
    item_release(*(const item *)box);
}

SCENARIO(destroy_box_at_its_last_release)
{
    item *box = creel_box_new(sizeof *box, finalize_box);
    *box = item_new(1);
    for (unsigned sharers = 1 + choose(2); sharers > 0; sharers--)
        spawn(release_box, creel_box_retain(box));
    release_box(box);
}
