#include "support/items.h"

struct monitor {
    creel_lock *lock; /* guards all below */
    creel_cond *cond;
    size_t count;
    size_t goal;
};

static struct monitor monitor_of(creel_lock_kind kind)
{
    struct monitor monitor = {0};
    REQUIRE_OK(creel_lock_create(&monitor.lock, kind));
    REQUIRE_OK(creel_cond_create(&monitor.cond, monitor.lock));
    return monitor;
}

static void destroy_monitor(const struct monitor *monitor)
{
    REQUIRE(!creel_lock_is_locked(monitor->lock));
    creel_cond_destroy(monitor->cond);
    creel_lock_destroy(monitor->lock);
}

static void enter(const struct monitor *monitor)
{
    REQUIRE_OK(creel_lock_acquire(monitor->lock, CREEL_FOREVER));
}

static void leave(const struct monitor *monitor)
{
    REQUIRE_OK(creel_lock_release(monitor->lock));
}

static void notify(const struct monitor *monitor, size_t count)
{
    enter(monitor);
    REQUIRE_OK(creel_cond_notify(monitor->cond, count));
    leave(monitor);
}

static bool is_at_goal(void *ctx)
{
    const struct monitor *monitor = ctx;
    REQUIRE(creel_lock_is_locked(monitor->lock));
    return monitor->count >= monitor->goal;
}

static creel_status use_without_the_lock(void *ctx)
{
    struct monitor *monitor = ctx;
    REQUIRE_STATUS(creel_cond_wait(monitor->cond, CREEL_FOREVER), CREEL_NOT_OWNER);
    REQUIRE_STATUS(creel_cond_wait_for(monitor->cond, is_at_goal, monitor, CREEL_FOREVER), CREEL_NOT_OWNER);
    REQUIRE_STATUS(creel_cond_notify(monitor->cond, 1), CREEL_NOT_OWNER);
    return creel_cond_notify_all(monitor->cond);
}

TEST(cond_needs_its_lock)
{
    struct monitor monitor = monitor_of(CREEL_PLAIN);
    REQUIRE_STATUS(use_without_the_lock(&monitor), CREEL_NOT_OWNER);
    enter(&monitor);
    REQUIRE_STATUS(test_elsewhere(use_without_the_lock, &monitor), CREEL_NOT_OWNER);
    leave(&monitor);
    destroy_monitor(&monitor);
}

static void leave_twice(void *monitor)
{
    leave(monitor);
    leave(monitor);
}

static creel_status wait_two_deep(void *ctx)
{
    struct monitor *monitor = ctx;
    enter(monitor);
    enter(monitor);
    pthread_cleanup_push(leave_twice, monitor);
    REQUIRE_STATUS(creel_cond_wait(monitor->cond, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_OK(creel_cond_wait(monitor->cond, CREEL_FOREVER));
    monitor->count++;
    pthread_cleanup_pop(1);
    return CREEL_OK;
}

TEST(wait_releases_every_depth_and_restores_it_on_any_return)
{
    struct monitor monitor = monitor_of(CREEL_RECURSIVE);
    test_call waiter;
    test_park(&waiter, wait_two_deep, &monitor);
    notify(&monitor, 1);
    REQUIRE_OK(test_finish(&waiter));
    test_park(&waiter, wait_two_deep, &monitor);
    test_cancel(&waiter);
    REQUIRE_EQ(monitor.count, 1);
    destroy_monitor(&monitor);
}

TEST(notify_wakes_as_many_as_asked_and_is_not_saved_up)
{
    struct monitor monitor = monitor_of(CREEL_RECURSIVE);
    notify(&monitor, SIZE_MAX);
    test_call waiters[5];
    for (size_t i = 0; i < 5; i++)
        test_park(&waiters[i], wait_two_deep, &monitor);
    notify(&monitor, 0);
    notify(&monitor, 2);
    REQUIRE_OK(test_finish(&waiters[0]));
    REQUIRE_OK(test_finish(&waiters[1]));
    test_await_parked(3);

    enter(&monitor);
    REQUIRE_EQ(monitor.count, 2);
    REQUIRE_OK(creel_cond_notify_all(monitor.cond));
    leave(&monitor);
    for (size_t i = 2; i < 5; i++)
        REQUIRE_OK(test_finish(&waiters[i]));
    destroy_monitor(&monitor);
}

static creel_status count_silently(void *ctx)
{
    struct monitor *monitor = ctx;
    enter(monitor);
    monitor->count++;
    leave(monitor);
    return CREEL_OK;
}

TEST(wait_for_tests_before_waiting_and_after_timing_out)
{
    struct monitor monitor = monitor_of(CREEL_PLAIN);
    enter(&monitor);
    REQUIRE_OK(creel_cond_wait_for(monitor.cond, is_at_goal, &monitor, CREEL_FOREVER));
    monitor.goal = 1;
    test_call counter;
    test_park(&counter, count_silently, &monitor);
    while (creel_cond_wait_for(monitor.cond, is_at_goal, &monitor, creel_ms(5)) == CREEL_TIMEOUT)
        REQUIRE_EQ(monitor.count, 0);
    REQUIRE_EQ(monitor.count, 1);
    leave(&monitor);
    REQUIRE_OK(test_finish(&counter));
    destroy_monitor(&monitor);
}

enum { PLAYERS = 3 };

struct player {
    struct monitor *monitor;
    size_t seat;
};

static bool is_my_turn(void *ctx)
{
    const struct player *player = ctx;
    return player->monitor->count % PLAYERS == player->seat;
}

static void take_turns(size_t seat, void *ctx)
{
    struct monitor *monitor = ctx;
    for (size_t round = 0; round < test_scale(1000, 30); round++) {
        enter(monitor);
        REQUIRE_OK(
            creel_cond_wait_for(monitor->cond, is_my_turn, &(struct player){monitor, seat}, CREEL_FOREVER));
        REQUIRE_EQ(monitor->count++, round * PLAYERS + seat);
        REQUIRE_OK(creel_cond_notify_all(monitor->cond));
        leave(monitor);
    }
}

TEST(threads_take_strict_turns_with_wait_for)
{
    struct monitor monitor = monitor_of(CREEL_PLAIN);
    test_run_threads(PLAYERS, take_turns, &monitor);
    destroy_monitor(&monitor);
}

TEST(bad_cond_arguments_are_invalid)
{
    struct monitor monitor = monitor_of(CREEL_PLAIN);
    REQUIRE_INVALID(creel_cond_create(NULL, monitor.lock));
    REQUIRE_INVALID(creel_cond_create(&monitor.cond, NULL));
    REQUIRE_INVALID(creel_cond_wait(NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_cond_wait_for(NULL, is_at_goal, &monitor, CREEL_FOREVER));
    REQUIRE_INVALID(creel_cond_wait_for(monitor.cond, NULL, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_cond_notify(NULL, 1));
    REQUIRE_INVALID(creel_cond_notify_all(NULL));
    creel_cond_destroy(NULL);
    destroy_monitor(&monitor);
}
