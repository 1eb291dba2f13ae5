#include "coord/watch/fixture.h"

/* A listener's record: each change adds its new value as a decimal digit. */
struct log {
    creel_watch *watch;
    int digits;
    pthread_t thread;
    void (*react)(struct log *log, int value);
    void *ctx;
};

static void record(const void *before, const void *after, void *ctx)
{
    struct log *log = ctx;
    if (log->react)
        log->react(log, value_of(after));
    REQUIRE_EQ(value_of(before), log->digits % 10);
    log->digits = log->digits * 10 + value_of(after);
    log->thread = pthread_self();
}

static void start_log(struct log *log)
{
    int *current;
    REQUIRE_OK(creel_watch_listen(log->watch, record, log, &current));
    log->digits = test_owned_take(current);
}

static creel_status stop_log(void *ctx)
{
    struct log *log = ctx;
    return creel_watch_unlisten(log->watch, record, log);
}

TEST(listeners_hear_each_change_in_the_setters_thread)
{
    creel_watch *watch = watch_of(1);
    struct log logs[] = {{.watch = watch}, {.watch = watch}};
    start_log(&logs[0]);
    REQUIRE_STATUS(creel_watch_listen(watch, record, &logs[0], NULL), CREEL_EXISTS);
    REQUIRE_STATUS(stop_log(&logs[1]), CREEL_NOT_FOUND);
    watch_set(watch, 2);
    start_log(&logs[1]);
    watch_set(watch, 3);
    watch_set(watch, 3);
    REQUIRE_OK(stop_log(&logs[0]));
    REQUIRE_STATUS(stop_log(&logs[0]), CREEL_NOT_FOUND);
    watch_set(watch, 4);
    REQUIRE_EQ(logs[0].digits, 123);
    REQUIRE_EQ(logs[1].digits, 234);
    REQUIRE(pthread_equal(logs[1].thread, pthread_self()));

    REQUIRE_OK(creel_watch_close(watch));
    REQUIRE_STATUS(creel_watch_listen(watch, record, &logs[0], NULL), CREEL_CLOSED);
    creel_watch_destroy(watch);
}

static void count_on_to_four(struct log *log, int value)
{
    if (value < 4)
        watch_set(log->watch, value + 1);
}

TEST(set_from_a_listener_is_delivered_after_the_current_change)
{
    creel_watch *watch = watch_of(0);
    struct log logs[] = {{.watch = watch, .react = count_on_to_four}, {.watch = watch}};
    start_log(&logs[0]);
    start_log(&logs[1]);
    watch_set(watch, 1);
    REQUIRE_EQ(logs[0].digits, 1234);
    REQUIRE_EQ(logs[1].digits, 1234);
    creel_watch_destroy(watch);
}

static void set_then_add_listener(struct log *log, int value)
{
    if (value != 1)
        return;
    watch_set(log->watch, 2);
    start_log(log->ctx);
    watch_set(log->watch, 3);
    REQUIRE_OK(creel_watch_close(log->watch));
}

TEST(late_listener_hears_only_what_follows_its_current_value)
{
    creel_watch *watch = watch_of(0);
    struct log late = {.watch = watch};
    struct log early = {.watch = watch, .react = set_then_add_listener, .ctx = &late};
    start_log(&early);
    watch_set(watch, 1);
    REQUIRE_EQ(early.digits, 123);
    REQUIRE_EQ(late.digits, 23);
    creel_watch_destroy(watch);
}

static void remove_self_and_neighbour(struct log *log, int value)
{
    watch_set(log->watch, value + 1);
    REQUIRE_OK(stop_log(log));
    REQUIRE_OK(stop_log(log->ctx));
}

TEST(listener_may_remove_itself_and_others)
{
    creel_watch *watch = watch_of(0);
    struct log logs[] = {{.watch = watch, .react = remove_self_and_neighbour, .ctx = &logs[1]},
                         {.watch = watch},
                         {.watch = watch}};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        start_log(&logs[i]);
    watch_set(watch, 1);
    REQUIRE_EQ(logs[0].digits, 1);
    REQUIRE_EQ(logs[1].digits, 0);
    REQUIRE_EQ(logs[2].digits, 12);
    creel_watch_destroy(watch);
}

static void await_gate(struct log *log, int value)
{
    (void)value;
    REQUIRE_OK(creel_event_wait(log->ctx, CREEL_FOREVER));
}

static creel_status set_to_one(void *watch)
{
    return creel_watch_set(watch, OWNED(1));
}

/* A setter, parked inside the listener until the gate opens. */
struct stall {
    struct log log;
    creel_event *gate;
    test_call setter;
};

static void begin_stall(struct stall *stall, void (*react)(struct log *log, int value))
{
    REQUIRE_OK(creel_event_create(&stall->gate));
    stall->log = (struct log){.watch = watch_of(0), .react = react, .ctx = stall->gate};
    start_log(&stall->log);
    test_park(&stall->setter, set_to_one, stall->log.watch);
}

static void open_gate(struct stall *stall)
{
    creel_event_set(stall->gate);
    REQUIRE_OK(test_finish(&stall->setter));
}

static void destroy_stall(const struct stall *stall)
{
    creel_event_destroy(stall->gate);
    creel_watch_destroy(stall->log.watch);
}

TEST(set_during_a_delivery_leaves_its_change_to_the_delivering_thread)
{
    struct stall stall;
    begin_stall(&stall, await_gate);
    watch_set(stall.log.watch, 2);
    watch_set(stall.log.watch, 3);
    REQUIRE_EQ(watch_get(stall.log.watch), 3);
    open_gate(&stall);
    REQUIRE_EQ(stall.log.digits, 123);
    REQUIRE(!pthread_equal(stall.log.thread, pthread_self()));
    destroy_stall(&stall);
}

static creel_status stop_log_and_read_it(void *ctx)
{
    const creel_status status = stop_log(ctx);
    REQUIRE_EQ(((const struct log *)ctx)->digits, 1);
    return status;
}

TEST(unlisten_waits_for_a_running_listener_and_neither_can_be_cancelled)
{
    struct stall stall;
    begin_stall(&stall, await_gate);
    watch_set(stall.log.watch, 2);
    test_call remover;
    test_park(&remover, stop_log_and_read_it, &stall.log);
    REQUIRE_EQ(pthread_cancel(remover.thread), 0);
    REQUIRE_EQ(pthread_cancel(stall.setter.thread), 0);
    open_gate(&stall);
    REQUIRE_OK(test_finish(&remover));
    REQUIRE_EQ(stall.log.digits, 1);
    destroy_stall(&stall);
}

static void remove_self_and_await_gate(struct log *log, int value)
{
    REQUIRE_OK(stop_log(log));
    await_gate(log, value);
}

static void register_afresh_and_await_gate(struct log *log, int value)
{
    REQUIRE_OK(stop_log(log));
    REQUIRE_OK(creel_watch_listen(log->watch, record, log, NULL));
    await_gate(log, value);
}

TEST_EACH(unlisten_waits_for_a_running_listener_that_was_already_removed, 3)
{
    void (*const reactions[])(struct log *, int) = {await_gate, remove_self_and_await_gate,
                                                    register_afresh_and_await_gate};
    struct stall stall;
    begin_stall(&stall, reactions[_i]);
    test_call removers[2];
    for (size_t i = 0; i < COUNT_OF(removers); i++)
        test_park(&removers[i], stop_log_and_read_it, &stall.log);
    open_gate(&stall);
    REQUIRE_STATUS(test_finish(&removers[0]),
                   reactions[_i] == remove_self_and_await_gate ? CREEL_NOT_FOUND : CREEL_OK);
    REQUIRE_STATUS(test_finish(&removers[1]), CREEL_NOT_FOUND);
    destroy_stall(&stall);
}
