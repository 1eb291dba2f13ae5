#include "proof/sweep.h"

static creel_status watch_create(subject *test)
{
    creel_watch *object = NULL;
    const creel_status status = creel_watch_create(&object, &fallible_type, offer(test, 1));
    test->object = object;
    return status;
}

static uint64_t heard;

static void hear(const void *before, const void *after, void *ctx)
{
    (void)ctx;
    heard = heard * 31 + (uint64_t)(**(int *const *)before + **(int *const *)after);
}

/* Variants have no observers, or a listener and a subscription that is unbounded, or one that is bounded. */
static void watch_add(subject *test, int number)
{
    if (number == 0 && test->variant > 0) {
        REQUIRE_OK(creel_watch_subscribe(test->object, (test->variant - 1) * 4, NULL, &test->subscription));
        REQUIRE_OK(creel_watch_listen(test->object, hear, NULL, NULL));
    }
    REQUIRE_OK(creel_watch_set(test->object, &(int *){test_owned_new(number)}));
}

/* One last change shows who is listening and subscribed. */
static void watch_describe(subject *test)
{
    int *item;
    uint64_t missed;
    REQUIRE_OK(creel_watch_get(test->object, &item));
    note(test, test_owned_take(item));
    item = test_owned_new(-1);
    if (creel_watch_set(test->object, &item) == CREEL_CLOSED)
        note(test, test_owned_take(item));
    note(test, (int64_t)(heard >> 1));
    heard = 0;
    while (test->subscription &&
           creel_subscription_next(test->subscription, NULL, &item, &missed, CREEL_NOWAIT) == CREEL_OK) {
        note(test, test_owned_take(item));
        note(test, (int64_t)missed);
    }
}

static void watch_destroy(subject *test)
{
    creel_watch_destroy(test->object);
    creel_subscription_destroy(test->subscription);
}

static creel_action store_new(const void *current, void *next, void *ctx)
{
    (void)current, (void)ctx;
    *(int **)next = test_owned_new(NEW + 1);
    return CREEL_STORE;
}

static creel_status watch_get(subject *test)
{
    return creel_watch_get(test->object, test->received);
}

static creel_status watch_set(subject *test)
{
    return creel_watch_set(test->object, offer(test, 1));
}

static creel_status watch_compare_set(subject *test)
{
    return creel_watch_compare_set(test->object, &(int *){&(int){(int)test->count - 1}}, offer(test, 1));
}

static creel_status watch_update(subject *test)
{
    return creel_watch_update(test->object, store_new, NULL);
}

static creel_status watch_wait(subject *test)
{
    return creel_watch_wait(test->object, is_even, NULL, test->received, CREEL_NOWAIT);
}

static creel_status watch_wait_equal(subject *test)
{
    return creel_watch_wait_equal(test->object, &(int *){&(int){0}}, CREEL_NOWAIT);
}

static creel_status watch_subscribe(subject *test)
{
    return test->subscription ? CREEL_EXISTS
                              : creel_watch_subscribe(test->object, 0, test->received, &test->subscription);
}

static creel_status watch_next(subject *test)
{
    return creel_subscription_next(test->subscription, &test->received[0], &test->received[1], NULL,
                                   CREEL_NOWAIT);
}

static creel_status watch_skip_all(subject *test)
{
    while (creel_subscription_next(test->subscription, NULL, NULL, NULL, CREEL_NOWAIT) == CREEL_OK)
        note(test, 1);
    return creel_subscription_fd(test->subscription, &(int){0});
}

static creel_status watch_listen(subject *test)
{
    return creel_watch_listen(test->object, hear, test, test->received);
}

static creel_status watch_unlisten(subject *test)
{
    return creel_watch_unlisten(test->object, hear, NULL);
}

static creel_status watch_close(subject *test)
{
    creel_subscription_close(test->subscription);
    return creel_watch_close(test->object);
}

static const family watch = {3, watch_create, watch_add, watch_describe, watch_destroy, OWNED_IN_ORDER};
static const call watch_calls[] = {
    CALL(watch_get, CAN_FAIL),       CALL(watch_set, CAN_FAIL),         CALL(watch_compare_set, CAN_FAIL),
    CALL(watch_update, CAN_FAIL),    CALL(watch_wait, CAN_FAIL),        CALL(watch_wait_equal, NEVER_FAILS),
    CALL(watch_subscribe, CAN_FAIL), CALL(watch_next, CAN_FAIL),        CALL(watch_skip_all, NEVER_FAILS),
    CALL(watch_listen, CAN_FAIL),    CALL(watch_unlisten, NEVER_FAILS), CALL(watch_close, NEVER_FAILS),
};
SWEEP(watch, watch_calls)

TEST(sweep_objects_that_allocate_only_when_created)
{
    creel_lock *lock = NULL;
    creel_cond *cond = NULL;
    creel_semaphore *semaphore = NULL;
    creel_event *event = NULL;
    creel_limiter *limiter = NULL;
    test_refuse_allocations(0, true);
    REQUIRE_STATUS(creel_lock_create(&lock, CREEL_PLAIN), CREEL_NO_MEMORY);
    REQUIRE_STATUS(creel_semaphore_create(&semaphore, 1, 1), CREEL_NO_MEMORY);
    REQUIRE_STATUS(creel_event_create(&event), CREEL_NO_MEMORY);
    REQUIRE_STATUS(creel_limiter_create(&limiter, 1, creel_ms(3600000), 0), CREEL_NO_MEMORY);
    REQUIRE(!creel_box_new(1, NULL) && !lock && !semaphore && !event && !limiter);
    test_refuse_allocations(1, true);
    REQUIRE_OK(creel_lock_create(&lock, CREEL_PLAIN));
    REQUIRE_STATUS(creel_cond_create(&cond, lock), CREEL_NO_MEMORY);
    REQUIRE(!cond);

    test_refuse_allocations(4, true);
    REQUIRE_OK(creel_cond_create(&cond, lock));
    REQUIRE_OK(creel_semaphore_create(&semaphore, 0, 2));
    REQUIRE_OK(creel_event_create(&event));
    REQUIRE_OK(creel_limiter_create(&limiter, 1, creel_ms(3600000), 0));
    creel_lock *locks[BATCH * 10];
    for (size_t i = 0; i < COUNT_OF(locks); i++)
        locks[i] = lock;
    REQUIRE_STATUS(creel_lock_acquire_all(locks, COUNT_OF(locks), CREEL_NOWAIT), CREEL_NO_MEMORY);
    REQUIRE(test_allow_allocations() && !creel_lock_is_locked(lock));
    test_refuse_allocations(0, true);
    REQUIRE_OK(creel_lock_acquire_all(locks, 16, CREEL_NOWAIT));
    REQUIRE_STATUS(creel_cond_wait(cond, creel_ms(1)), CREEL_TIMEOUT);
    REQUIRE_OK(creel_lock_release_all(locks, COUNT_OF(locks)));
    REQUIRE_STATUS(creel_semaphore_acquire(semaphore, 1, creel_ms(1)), CREEL_TIMEOUT);
    REQUIRE_OK(creel_semaphore_release(semaphore, 1));
    REQUIRE_OK(creel_semaphore_reduce(semaphore, 1));
    REQUIRE_OK(creel_event_fd(event, &(int){0}));
    REQUIRE_STATUS(creel_event_wait(event, creel_ms(1)), CREEL_TIMEOUT);
    REQUIRE_OK(creel_limiter_reserve(limiter, 1, &(int64_t){0}));
    REQUIRE_OK(creel_limiter_set_rate(limiter, 2, creel_ms(3600000), 0));
    REQUIRE_STATUS(creel_limiter_acquire(limiter, 1, creel_ms(1)), CREEL_TIMEOUT);
    creel_limiter_destroy(limiter);
    creel_event_destroy(event);
    creel_semaphore_destroy(semaphore);
    creel_cond_destroy(cond);
    creel_lock_destroy(lock);
    REQUIRE(!test_allow_allocations() && test_blocks_alive() == 0 && mutexes_held() == 0);
}
