/* A thread that has seen a call's effect may destroy the object before that call returns. A touch after the
 * effect is a use of freed memory, which is the detectors' to find. */
#include "queue/fixture.h"

#include <sched.h>

static size_t rounds(void)
{
    return test_scale(200, 4);
}

/* Odd rounds spin on the object, so as to pounce on the effect; even ones sleep until they are woken. */
static creel_timeout patience(size_t round)
{
    return round % 2 ? CREEL_NOWAIT : CREEL_FOREVER;
}

static bool is_pending(creel_status status, creel_status awaited)
{
    REQUIRE(status == awaited || status == CREEL_EMPTY || status == CREEL_TIMEOUT);
    return status != awaited;
}

static creel_status do_one_task(void *queue)
{
    REQUIRE_OK(queue_await_item(queue));
    return creel_queue_task_done(queue, 1);
}

static creel_status close_queue(void *queue)
{
    return creel_queue_close(queue);
}

static creel_status join(creel_queue *queue, creel_timeout timeout)
{
    return creel_queue_join(queue, timeout);
}

static creel_status get(creel_queue *queue, creel_timeout timeout)
{
    return creel_queue_get(queue, NULL, timeout);
}

static const struct {
    int items;
    test_call_fn cause;
    creel_status (*observe)(creel_queue *queue, creel_timeout timeout);
    creel_status effect;
} queue_cases[] = {
    {1, do_one_task, join, CREEL_OK},
    {0, queue_await_room, get, CREEL_OK},
    {0, close_queue, get, CREEL_CLOSED},
};

TEST_EACH(queue_may_be_destroyed_once_a_task_done_put_or_close_is_seen, ORDERS)
{
    for (size_t round = 0; round < rounds() * COUNT_OF(queue_cases); round++) {
        const size_t which = round % COUNT_OF(queue_cases);
        creel_queue *queue = queue_of_ints(_i, 0);
        if (round % 4 >= 2)
            queue_fd(queue, _i != CREEL_DELAYED || HAS_TIMERFD ? CREEL_CAN_GET : CREEL_CAN_PUT);
        queue_put_range(queue, 1, queue_cases[which].items);
        test_call other;
        test_start(&other, queue_cases[which].cause, queue);
        while (is_pending(queue_cases[which].observe(queue, patience(round)), queue_cases[which].effect))
            sched_yield();
        creel_queue_destroy(queue);
        REQUIRE_OK(test_finish(&other));
    }
}

static creel_status set_event(void *event)
{
    creel_event_set(event);
    return CREEL_OK;
}

TEST(event_may_be_destroyed_once_a_set_is_seen)
{
    for (size_t round = 0; round < rounds(); round++) {
        creel_event *event;
        REQUIRE_OK(creel_event_create(&event));
        REQUIRE_OK(creel_event_fd(event, INT(0)));
        test_call setter;
        test_start(&setter, set_event, event);
        while (is_pending(creel_event_wait(event, patience(round)), CREEL_OK))
            sched_yield();
        creel_event_destroy(event);
        REQUIRE_OK(test_finish(&setter));
    }
}

static creel_status release_permit(void *semaphore)
{
    return creel_semaphore_release(semaphore, 1);
}

static creel_status close_semaphore(void *semaphore)
{
    creel_semaphore_close(semaphore);
    return CREEL_OK;
}

TEST_EACH(semaphore_may_be_destroyed_once_a_release_or_close_is_seen, 2)
{
    for (size_t round = 0; round < rounds(); round++) {
        creel_semaphore *semaphore;
        REQUIRE_OK(creel_semaphore_create(&semaphore, 0, 0));
        test_call other;
        test_start(&other, _i ? close_semaphore : release_permit, semaphore);
        while (
            is_pending(creel_semaphore_acquire(semaphore, 1, patience(round)), _i ? CREEL_CLOSED : CREEL_OK))
            sched_yield();
        creel_semaphore_destroy(semaphore);
        REQUIRE_OK(test_finish(&other));
    }
}

struct handover {
    creel_lock *lock;
    creel_event *held;
};

static creel_status hold_and_release(void *ctx)
{
    const struct handover *handover = ctx;
    REQUIRE_OK(creel_lock_acquire(handover->lock, CREEL_NOWAIT));
    creel_event_set(handover->held);
    sched_yield();
    return creel_lock_release(handover->lock);
}

TEST(lock_may_be_destroyed_once_a_release_is_seen)
{
    for (size_t round = 0; round < rounds(); round++) {
        struct handover handover;
        REQUIRE_OK(creel_lock_create(&handover.lock, CREEL_PLAIN));
        REQUIRE_OK(creel_event_create(&handover.held));
        test_call holder;
        test_start(&holder, hold_and_release, &handover);
        REQUIRE_OK(creel_event_wait(handover.held, CREEL_FOREVER));
        while (is_pending(creel_lock_acquire(handover.lock, patience(round)), CREEL_OK))
            sched_yield();
        REQUIRE_OK(creel_lock_release(handover.lock));
        creel_lock_destroy(handover.lock);
        creel_event_destroy(handover.held);
        REQUIRE_OK(test_finish(&holder));
    }
}

static creel_status close_limiter(void *limiter)
{
    creel_limiter_close(limiter);
    return CREEL_OK;
}

TEST(limiter_may_be_destroyed_once_a_close_is_seen)
{
    for (size_t round = 0; round < rounds(); round++) {
        creel_limiter *limiter;
        REQUIRE_OK(creel_limiter_create(&limiter, 1, creel_ns(TEST_HOUR), 0));
        REQUIRE_OK(creel_limiter_acquire(limiter, 1, CREEL_NOWAIT));
        test_call closer;
        test_start(&closer, close_limiter, limiter);
        while (is_pending(creel_limiter_acquire(limiter, 1, patience(round)), CREEL_CLOSED))
            sched_yield();
        creel_limiter_destroy(limiter);
        REQUIRE_OK(test_finish(&closer));
    }
}

static creel_status close_watch(void *watch)
{
    return creel_watch_close(watch);
}

TEST(watch_and_subscription_may_be_destroyed_once_a_close_is_seen)
{
    for (size_t round = 0; round < rounds(); round++) {
        creel_watch *watch;
        creel_subscription *subscription;
        REQUIRE_OK(creel_watch_create(&watch, &creel_type_int, INT(0)));
        REQUIRE_OK(creel_watch_subscribe(watch, 0, NULL, &subscription));
        test_call closer;
        test_start(&closer, close_watch, watch);
        while (is_pending(creel_subscription_next(subscription, NULL, NULL, NULL, patience(round)),
                          CREEL_CLOSED))
            sched_yield();
        creel_subscription_destroy(subscription);
        creel_watch_destroy(watch);
        REQUIRE_OK(test_finish(&closer));
    }
}
