/* How far the listeners may fall behind, and who delivers their backlog. Most tests give the watch an hour's
 * patience, so that a busy machine cannot make a listener look blocked. */
#include "coord/stoppable.h"
#include "coord/watch/state.h"
#include "support/clock.h"

#include <sched.h>

enum { SHARE = 256, SETTERS = 4 };

/* A watch that counts up from 0, and its listener. */
struct counting {
    creel_watch *watch;
    creel_event *gate; /* the listener waits for it */
    test_call deliverer;
    int heard;
    int echo_until; /* the listener makes a change for each that it hears, up to this value */
    int deepest;
    pthread_t last_thread;
};

static _Thread_local int heard_here;

static creel_action increment(const void *current, void *next, void *ctx)
{
    (void)ctx;
    *(int *)next = *(const int *)current + 1;
    return CREEL_STORE;
}

static creel_status count_up(void *ctx)
{
    const struct counting *counting = ctx;
    return creel_watch_update(counting->watch, increment, NULL);
}

static int count_of(const struct counting *counting)
{
    int count;
    REQUIRE_OK(creel_watch_get(counting->watch, &count));
    return count;
}

static void hear(const void *before, const void *after, void *ctx)
{
    struct counting *counting = ctx;
    REQUIRE_OK(creel_event_wait(counting->gate, CREEL_FOREVER));
    REQUIRE_EQ(*(const int *)before, counting->heard);
    REQUIRE_EQ(*(const int *)after, ++counting->heard);
    const int count = count_of(counting);
    if (count - counting->heard > counting->deepest)
        counting->deepest = count - counting->heard;
    if (count < counting->echo_until)
        REQUIRE_OK(count_up(counting));
    counting->last_thread = pthread_self();
    heard_here++;
}

static void begin_counting(struct counting *counting)
{
    REQUIRE_OK(creel_event_create(&counting->gate));
    REQUIRE_OK(creel_watch_create(&counting->watch, &creel_type_int, INT(0)));
    REQUIRE_OK(creel_watch_listen(counting->watch, hear, counting, NULL));
}

static void begin_counting_patiently(struct counting *counting)
{
    begin_counting(counting);
    counting->watch->delivery.patience_ns = TEST_HOUR;
}

static void end_counting(const struct counting *counting, int expected)
{
    REQUIRE_EQ(count_of(counting), expected);
    REQUIRE_EQ(counting->heard, expected);
    creel_watch_destroy(counting->watch);
    creel_event_destroy(counting->gate);
}

/* Parks one setter in the listener, and makes `count` changes in all. */
static void fill_backlog(struct counting *counting, int count)
{
    test_park(&counting->deliverer, count_up, counting);
    for (int i = 1; i < count; i++)
        REQUIRE_OK(count_up(counting));
}

static void open_gate(struct counting *counting)
{
    creel_event_set(counting->gate);
    REQUIRE_OK(test_finish(&counting->deliverer));
}

static void yield_cpu(const void *before, const void *after, void *ctx)
{
    (void)before, (void)ctx;
    if (*(const int *)after % 1024 == 1)
        sched_yield();
}

static int sets_per_setter(void)
{
    return (int)test_scale(10000, 400);
}

static void count_up_repeatedly(size_t index, void *counting)
{
    (void)index;
    for (int i = 0; i < sets_per_setter(); i++) {
        heard_here = 0;
        REQUIRE_OK(count_up(counting));
        REQUIRE(heard_here <= 2 * SHARE + SETTERS);
    }
}

TEST(racing_setters_leave_a_bounded_backlog_and_each_delivers_a_bounded_share)
{
    struct counting counting = {0};
    begin_counting_patiently(&counting);
    REQUIRE_OK(creel_watch_listen(counting.watch, yield_cpu, NULL, NULL));
    creel_event_set(counting.gate);
    test_run_threads(SETTERS, count_up_repeatedly, &counting);
    REQUIRE(counting.deepest <= SHARE + 2 * SETTERS);
    end_counting(&counting, SETTERS * sets_per_setter());
}

TEST(set_behind_a_deep_backlog_takes_effect_and_then_waits_through_any_cancellation)
{
    struct counting counting = {0};
    begin_counting_patiently(&counting);
    fill_backlog(&counting, SHARE);
    stoppable held;
    park_stoppable(&held, count_up, &counting);
    REQUIRE_EQ(count_of(&counting), SHARE + 1);
    const size_t wakeups = test_wakeups();
    creel_event_set(held.stop);
    REQUIRE_EQ(test_wakeups(), wakeups);
    REQUIRE_EQ(pthread_cancel(held.call.thread), 0);
    open_gate(&counting);
    REQUIRE_OK(stop_and_finish(&held));
    end_counting(&counting, SHARE + 1);
}

/* This thread stands for a setter that holds a lock which the listener needs. */
TEST(sets_go_on_past_a_blocked_listener_after_few_waits)
{
    struct counting counting = {0};
    begin_counting(&counting);
    const int count = 4 * SHARE + 2;
    fill_backlog(&counting, count);
    creel_delivery *delivery = &counting.watch->delivery;
    REQUIRE_EQ(delivery->stalls, 2);

    /* The raised limits outlast the backlog, but not by more than a second. */
    delivery->last_stall += TEST_HOUR;
    open_gate(&counting);
    REQUIRE_EQ(delivery->stalls, 2);
    delivery->last_stall -= TEST_HOUR + CREEL_SECOND;
    REQUIRE_OK(count_up(&counting));
    REQUIRE_EQ(delivery->stalls, 0);
    end_counting(&counting, count + 1);
}

static void flood(const void *before, const void *after, void *counting)
{
    (void)after;
    for (int i = 0; *(const int *)before == 0 && i < 2 * SHARE; i++)
        REQUIRE_OK(count_up(counting));
}

TEST(listeners_own_sets_never_wait)
{
    struct counting counting = {0};
    begin_counting_patiently(&counting);
    REQUIRE_OK(creel_watch_listen(counting.watch, flood, &counting, NULL));
    creel_event_set(counting.gate);
    REQUIRE_OK(count_up(&counting));
    end_counting(&counting, 1 + 2 * SHARE);
}

/* The listener's own changes keep the backlog deep, so the held setter goes once its change is heard. */
TEST(deliverer_that_has_done_its_share_leaves_the_rest_to_a_waiting_setter)
{
    struct counting counting = {.echo_until = 4 * SHARE};
    begin_counting_patiently(&counting);
    fill_backlog(&counting, SHARE);
    test_call held;
    test_park(&held, count_up, &counting);
    open_gate(&counting);
    REQUIRE_OK(test_finish(&held));
    REQUIRE(pthread_equal(counting.last_thread, held.thread));
    end_counting(&counting, 4 * SHARE);
}

static creel_status destroy_watch(void *ctx)
{
    const struct counting *counting = ctx;
    REQUIRE_OK(creel_watch_wait_equal(counting->watch, INT(1), CREEL_NOWAIT));
    creel_watch_destroy(counting->watch);
    return counting->heard == 1 ? CREEL_OK : CREEL_FAILED;
}

static void hear_slowly(const void *before, const void *after, void *ctx)
{
    (void)before, (void)after;
    struct counting *counting = ctx;
    REQUIRE_OK(creel_event_wait(counting->gate, CREEL_FOREVER));
    counting->heard++;
}

static void drop_zero_slowly(void *item, void *counting)
{
    if (*(const int *)item == 0)
        hear_slowly(NULL, NULL, counting);
}

TEST_EACH(destroy_waits_for_the_listener_or_drop_of_a_set_that_was_seen, 2)
{
    struct counting counting = {0};
    const creel_type type = {.size = sizeof(int), .drop = _i ? drop_zero_slowly : NULL, .ctx = &counting};
    REQUIRE_OK(creel_event_create(&counting.gate));
    REQUIRE_OK(creel_watch_create(&counting.watch, &type, INT(0)));
    if (!type.drop)
        REQUIRE_OK(creel_watch_listen(counting.watch, hear_slowly, &counting, NULL));
    fill_backlog(&counting, 1);
    test_call destroyer;
    test_park(&destroyer, destroy_watch, &counting);
    open_gate(&counting);
    REQUIRE_OK(test_finish(&destroyer));
    creel_event_destroy(counting.gate);
}
