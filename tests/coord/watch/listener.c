#include "coord/watch/listener.h"

#include "coord/watch/fixture.h"

#include <sched.h>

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

/* One of two listeners that each remove the other, or a listener and a loader that wait for each other. */
struct rival {
    struct stall stall;
    struct rival *other;
    creel_lazy *lazy;
    creel_status status;
};

static struct rival *rival_of(struct log *log)
{
    return CREEL_CONTAINER_OF(log, struct rival, stall.log);
}

static void remove_rival(struct log *log, int value)
{
    await_gate(log, value);
    rival_of(log)->status = stop_log(&rival_of(log)->other->stall.log);
}

/* Lets a parked thread go on, and returns once it waits for the running listener of `watch`. */
static void advance_to_unlisten(creel_event *gate, creel_watch *watch)
{
    creel_event_set(gate);
    for (size_t removers = 0; removers == 0; sched_yield()) {
        creel_mutex_lock(&watch->mutex);
        removers = watch->listeners.removers.count;
        creel_mutex_unlock(&watch->mutex);
    }
}

TEST(unlisten_that_would_close_a_cycle_is_deadlock_and_removes_nothing)
{
    struct rival rivals[2] = {{.other = &rivals[1]}, {.other = &rivals[0]}};
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        begin_stall(&rivals[i].stall, remove_rival);
    advance_to_unlisten(rivals[0].stall.gate, rivals[1].stall.log.watch);
    open_gate(&rivals[1].stall);
    open_gate(&rivals[0].stall);
    REQUIRE_OK(rivals[0].status);
    REQUIRE_STATUS(rivals[1].status, CREEL_DEADLOCK);
    REQUIRE_OK(stop_log(&rivals[0].stall.log));
    REQUIRE_STATUS(stop_log(&rivals[1].stall.log), CREEL_NOT_FOUND);
    for (size_t i = 0; i < COUNT_OF(rivals); i++)
        destroy_stall(&rivals[i].stall);
}

static creel_status get_lazy(void *lazy)
{
    return creel_lazy_get(lazy, 0, INT(0), NULL, CREEL_FOREVER);
}

static void await_load(struct log *log, int value)
{
    await_gate(log, value);
    rival_of(log)->status = get_lazy(rival_of(log)->lazy);
}

static creel_status remove_while_loading(int64_t mark, void *value, void *log)
{
    (void)mark;
    *(int *)value = 1;
    return stop_log(log);
}

TEST(cycle_through_an_unlisten_and_a_load_is_deadlock)
{
    struct rival listener = {0};
    REQUIRE_OK(creel_lazy_create(&listener.lazy, &creel_type_int, remove_while_loading, &listener.stall.log));
    begin_stall(&listener.stall, await_load);
    test_call loader;
    test_park(&loader, get_lazy, listener.lazy);
    open_gate(&listener.stall);
    REQUIRE_STATUS(listener.status, CREEL_DEADLOCK);
    REQUIRE_OK(test_finish(&loader));
    creel_lazy_destroy(listener.lazy);
    destroy_stall(&listener.stall);
}

static void count_call(const void *before, const void *after, void *calls)
{
    (void)before, (void)after;
    ++*(int *)calls;
}

/* The steps that it takes to find each listener, added up. */
static size_t search_steps(const struct creel_listener *node, size_t depth) /* NOLINT(misc-no-recursion) */
{
    return node ? depth + search_steps(node->children[0], depth + 1) +
                      search_steps(node->children[1], depth + 1)
                : 0;
}

TEST(finding_one_of_thousands_of_listeners_takes_a_dozen_steps)
{
    enum { MOST = 4096 };
    static int calls[MOST];
    static bool listens[MOST];
    const size_t count = test_scale(MOST, 128);
    creel_watch *watch = watch_of(0);
    uint64_t random = 1;
    for (size_t step = 0; step < 8 * count; step++) {
        const size_t i = test_random(&random, count);
        if (test_random(&random, 4) > 0) {
            REQUIRE_STATUS(creel_watch_listen(watch, count_call, &calls[i], NULL),
                           listens[i] ? CREEL_EXISTS : CREEL_OK);
            listens[i] = true;
        } else {
            REQUIRE_STATUS(creel_watch_unlisten(watch, count_call, &calls[i]),
                           listens[i] ? CREEL_OK : CREEL_NOT_FOUND);
            listens[i] = false;
        }
    }
    REQUIRE(search_steps(watch->listeners.root, 1) <= 12 * count);
    watch_set(watch, 1);
    for (size_t i = 0; i < count; i++)
        REQUIRE_EQ(calls[i], listens[i]);
    creel_watch_destroy(watch);
}
