/* Every kind of wait against timeouts, close, signals and pthread_cancel. */
#include "sync/wait_kinds.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

static creel_status wait_longest(void *ctx)
{
    struct scene *scene = ctx;
    return scene->kind->wait(scene, creel_ns(INT64_MAX));
}

static creel_status wait_a_minute(void *ctx)
{
    struct scene *scene = ctx;
    return scene->kind->wait(scene, creel_ms(60000));
}

static void require_timeout_not_before(struct scene *scene, creel_timeout timeout)
{
    const int64_t earliest = timeout.absolute || timeout.ns < 0 ? timeout.ns : creel_now() + timeout.ns;
    REQUIRE_STATUS(scene->kind->wait(scene, timeout), scene->kind->target->timed_out);
    REQUIRE(creel_now() >= earliest);
}

static creel_status time_out_in_every_way(void *scene)
{
    require_timeout_not_before(scene, CREEL_NOWAIT);
    require_timeout_not_before(scene, creel_ns(INT64_MIN));
    require_timeout_not_before(scene, creel_until(INT64_MIN));
    require_timeout_not_before(scene, creel_until(creel_now()));
    test_clock_skew_wall(3600);
    require_timeout_not_before(scene, creel_ms(3));
    test_clock_skew_wall(-3600);
    require_timeout_not_before(scene, creel_until(creel_now() + 3 * CREEL_MILLISECOND));
    return CREEL_OK;
}

static void time_out_whatever_the_wall_clock_says(struct scene *scene)
{
    REQUIRE_OK(test_elsewhere(time_out_in_every_way, scene));
    test_call waiter;
    test_park(&waiter, wait_longest, scene);
    require_one_wake_serves(scene, &waiter);
}

static void time_out_at_the_moment_of_waking(struct scene *scene)
{
    test_time_out_at_next_wake();
    test_call waiter;
    test_park(&waiter, wait_a_minute, scene);
    require_one_wake_serves(scene, &waiter);
}

static void close_on_several_waiters(struct scene *scene)
{
    test_call waiters[3];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        test_park(&waiters[i], i == 1 ? wait_a_minute : wait_forever, scene);
    scene->kind->target->close(scene);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        REQUIRE_STATUS(test_finish(&waiters[i]), CREEL_CLOSED);
    REQUIRE_STATUS(wait_forever(scene), CREEL_CLOSED);
}

static void cancel_while_parked(struct scene *scene)
{
    test_call waiters[2];
    test_park(&waiters[0], wait_forever, scene);
    test_park(&waiters[1], wait_forever, scene);
    if (scene->kind->target->defers_cancellation) {
        REQUIRE_EQ(pthread_cancel(waiters[0].thread), 0);
        require_one_wake_serves(scene, &waiters[0]);
        REQUIRE_OK(test_finish(&waiters[1]));
        return;
    }
    test_cancel(&waiters[0]);
    require_one_wake_serves(scene, &waiters[1]);
}

static void cancel_at_the_moment_of_waking(struct scene *scene, size_t victim)
{
    test_call waiters[2];
    test_park(&waiters[0], wait_forever, scene);
    test_park(&waiters[1], wait_forever, scene);
    test_cancel_at_next_wake(waiters[victim].thread);
    require_one_wake_serves(scene, &waiters[1 - victim]);
    REQUIRE(test_join(waiters[victim].thread) == PTHREAD_CANCELED);
}

static void cancel_the_first_as_it_wakes(struct scene *scene)
{
    cancel_at_the_moment_of_waking(scene, 0);
}

static void cancel_the_second_as_it_wakes(struct scene *scene)
{
    cancel_at_the_moment_of_waking(scene, 1);
}

#if CREEL_HAS_UNIX
static atomic_int signals_handled;

static void count_signal(int signal_number)
{
    (void)signal_number;
    atomic_fetch_add_explicit(&signals_handled, 1, memory_order_relaxed);
}

static void pester(const test_call *waiter)
{
    REQUIRE_EQ(pthread_kill(waiter->thread, SIGUSR1), 0);
    nanosleep(&(struct timespec){.tv_nsec = CREEL_MILLISECOND}, NULL);
}

static creel_status wait_out_twenty_milliseconds(void *ctx)
{
    struct scene *scene = ctx;
    require_timeout_not_before(scene, creel_ms(20));
    return creel_queue_close(scene->other_queue);
}

/* Signals come more often than the timeout, so a wait that started over after each would never end. */
static void interrupt_with_signals(struct scene *scene)
{
    REQUIRE_EQ(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL), 0);
    test_call waiter;
    test_start(&waiter, wait_out_twenty_milliseconds, scene);
    while (!queue_stats(scene->other_queue).closed)
        pester(&waiter);
    REQUIRE_OK(test_finish(&waiter));

    test_park(&waiter, wait_forever, scene);
    /* The handler has to run while the thread waits, which ThreadSanitizer allows in only some sleeps. */
    const int handled = atomic_load_explicit(&signals_handled, memory_order_relaxed);
    while (atomic_load_explicit(&signals_handled, memory_order_relaxed) < handled + 3)
        pester(&waiter);
    require_one_wake_serves(scene, &waiter);
}
#endif

TEST_EACH(wait_ends_by_its_timeout_or_by_close_but_not_by_a_signal, WAIT_KINDS)
{
    play(time_out_whatever_the_wall_clock_says, &wait_kinds[_i]);
#if CREEL_HAS_UNIX
    play(interrupt_with_signals, &wait_kinds[_i]);
#endif
    if (wait_kinds[_i].target->wake)
        play(time_out_at_the_moment_of_waking, &wait_kinds[_i]);
    if (wait_kinds[_i].target->close)
        play(close_on_several_waiters, &wait_kinds[_i]);
}

TEST_EACH(cancelled_waiter_takes_nothing_from_another, WAIT_KINDS)
{
    play(cancel_while_parked, &wait_kinds[_i]);
    if (wait_kinds[_i].target->defers_cancellation)
        return;
    play(cancel_the_first_as_it_wakes, &wait_kinds[_i]);
    play(cancel_the_second_as_it_wakes, &wait_kinds[_i]);
}
