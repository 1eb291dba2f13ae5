/* The stop event against a close, and against a wake-up that leaves the call with more to wait for. */
#include "proof/explorer/fixtures.h"

static struct {
    creel_event *stop;
    creel_queue *queues[2];
    creel_semaphore *semaphore;
    creel_lock *lock;
    creel_cond *cond;
    creel_status (*wait)(void);
    bool is_closing;
} stopping;

static void wait_until_stopped_or_closed(void *stop)
{
    creel_stop_on(stop);
    const creel_status status = stopping.wait();
    REQUIRE((status == CREEL_CLOSED && stopping.is_closing) || (status == CREEL_CANCELLED && stop));
}

static void set_stop(void *unused)
{
    (void)unused;
    creel_event_set(stopping.stop);
    if (one_in(2))
        creel_event_clear(stopping.stop);
}

/* Every waiter returns, and one that has no stop event sees the close. */
static void race_stop_and_close(creel_status (*wait)(void), void (*close)(void))
{
    stopping.wait = wait;
    stopping.is_closing = false;
    REQUIRE_OK(creel_event_create(&stopping.stop));
    for (unsigned i = 0, waiters = 1 + choose(3); i < waiters; i++)
        spawn(wait_until_stopped_or_closed, i > 0 && one_in(2) ? NULL : stopping.stop);
    maybe_await_quiet();
    spawn(set_stop, NULL);
    dawdle();
    stopping.is_closing = true;
    close();
    join_all();
    creel_event_destroy(stopping.stop);
}

static creel_status get_from_first(void)
{
    return creel_queue_get(stopping.queues[0], NULL, CREEL_FOREVER);
}

static creel_status get_from_any(void)
{
    return creel_queue_get_any(stopping.queues, COUNT_OF(stopping.queues), &(int64_t){0}, NULL,
                               CREEL_FOREVER);
}

static creel_status put_into_first(void)
{
    return creel_queue_put(stopping.queues[0], &(int64_t){1}, CREEL_FOREVER);
}

static void create_queues_of_one(void)
{
    for (size_t i = 0; i < COUNT_OF(stopping.queues); i++) {
        const creel_queue_options options = {.order = choose_order(), .capacity = 1};
        REQUIRE_OK(creel_queue_create(&stopping.queues[i], &creel_type_int64, &options));
    }
}

static void close_both_queues(void)
{
    for (size_t i = 0; i < COUNT_OF(stopping.queues); i++)
        REQUIRE_OK(creel_queue_close(stopping.queues[i]));
}

static void destroy_both_queues(size_t items_left)
{
    REQUIRE_EQ(creel_queue_size(stopping.queues[0]), items_left);
    for (size_t i = 0; i < COUNT_OF(stopping.queues); i++) {
        creel_queue_stats stats;
        REQUIRE_OK(creel_queue_get_stats(stopping.queues[i], &stats));
        REQUIRE_EQ(stats.waiting_getters + stats.waiting_putters, 0);
        creel_queue_destroy(stopping.queues[i]);
    }
}

SCENARIO(stop_races_close_for_getters)
{
    create_queues_of_one();
    race_stop_and_close(one_in(2) ? get_from_first : get_from_any, close_both_queues);
    destroy_both_queues(0);
}

SCENARIO(stop_races_close_for_putters)
{
    create_queues_of_one();
    REQUIRE_OK(put_into_first());
    race_stop_and_close(put_into_first, close_both_queues);
    destroy_both_queues(1);
}

static creel_status acquire_two_permits(void)
{
    return creel_semaphore_acquire(stopping.semaphore, 2, CREEL_FOREVER);
}

static void close_the_semaphore(void)
{
    creel_semaphore_close(stopping.semaphore);
}

SCENARIO(stop_races_close_for_permit_waiters)
{
    REQUIRE_OK(creel_semaphore_create(&stopping.semaphore, 1, 0));
    race_stop_and_close(acquire_two_permits, close_the_semaphore);
    REQUIRE_EQ(creel_semaphore_available(stopping.semaphore), 1);
    creel_semaphore_destroy(stopping.semaphore);
}

/* The event is set and cleared while the call sleeps. `wake` then comes before the call has noticed, and
 * gives it only part of what it waits for. The call must not go back to sleep. */
static void stop_briefly_and_wake(creel_status (*wait)(void), void (*wake)(void))
{
    stopping.wait = wait;
    stopping.is_closing = false;
    REQUIRE_OK(creel_event_create(&stopping.stop));
    spawn(wait_until_stopped_or_closed, stopping.stop);
    await_quiet();
    creel_event_set(stopping.stop);
    creel_event_clear(stopping.stop);
    wake();
    join_all();
    creel_event_destroy(stopping.stop);
}

static creel_status put_three(void)
{
    return creel_queue_put_many(stopping.queues[0], (int64_t[]){1, 2, 3}, 3, NULL, CREEL_FOREVER);
}

static void make_room_for_one(void)
{
    REQUIRE_OK(get_from_first());
}

SCENARIO(brief_stop_ends_a_batch)
{
    create_queues_of_one();
    stop_briefly_and_wake(put_three, make_room_for_one);
    REQUIRE_OK(creel_queue_clear(stopping.queues[0]));
    destroy_both_queues(0);
}

static bool is_never_ready(void *unused)
{
    (void)unused;
    return false;
}

static creel_status wait_for_the_impossible(void)
{
    REQUIRE_OK(creel_lock_acquire(stopping.lock, CREEL_FOREVER));
    const creel_status status = creel_cond_wait_for(stopping.cond, is_never_ready, NULL, CREEL_FOREVER);
    REQUIRE_OK(creel_lock_release(stopping.lock));
    return status;
}

static void notify_in_vain(void)
{
    REQUIRE_OK(creel_lock_acquire(stopping.lock, CREEL_FOREVER));
    REQUIRE_OK(creel_cond_notify_all(stopping.cond));
    REQUIRE_OK(creel_lock_release(stopping.lock));
}

SCENARIO(brief_stop_ends_a_wait_for_a_condition)
{
    REQUIRE_OK(creel_lock_create(&stopping.lock, CREEL_PLAIN));
    REQUIRE_OK(creel_cond_create(&stopping.cond, stopping.lock));
    stop_briefly_and_wake(wait_for_the_impossible, notify_in_vain);
    creel_cond_destroy(stopping.cond);
    creel_lock_destroy(stopping.lock);
}
