/* Stalls that need too exact an order of events for the random ones in tests/proof/delay to meet often. */
#include "proof/explorer/fixtures.h"

static creel_queue *stalling;

struct timed_call {
    int64_t item; /* its own weight; 0 for a get */
    creel_timeout timeout;
};

static creel_status make_timed_call(struct timed_call call)
{
    return call.item > 0 ? creel_queue_put(stalling, &call.item, call.timeout)
                         : creel_queue_get(stalling, NULL, call.timeout);
}

static void run_timed_call(void *call)
{
    const creel_status status = make_timed_call(*(const struct timed_call *)call);
    REQUIRE(status == CREEL_OK || status == CREEL_EMPTY || status == CREEL_FULL || status == CREEL_CLOSED);
}

static actor *start_waiting(struct timed_call *call)
{
    actor *waiter = spawn(run_timed_call, call);
    await_quiet();
    return waiter;
}

static void close_and_destroy(void)
{
    REQUIRE_OK(creel_queue_close(stalling));
    join_all();
    creel_queue_destroy(stalling);
}

/* Two waiters are woken and stall, a running thread does their work, and the standby times out. New work must
 * not be left to those two with nobody standing by. */
SCENARIO(stalled_pair_outlasts_the_standby)
{
    make_clock_patient();
    const bool are_putters = one_in(2);
    const creel_queue_options options = {.order = choose_order(), .capacity = 2};
    REQUIRE_OK(creel_queue_create(&stalling, &creel_type_int64, &options));
    const struct timed_call supply = {!are_putters, CREEL_NOWAIT}, take = {are_putters, CREEL_NOWAIT};
    for (int i = 0; are_putters && i < 2; i++)
        REQUIRE_OK(make_timed_call(take));

    struct timed_call patient = {are_putters, CREEL_FOREVER}, hasty = {are_putters, creel_ms(50)};
    actor *pair[2];
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        pair[i] = start_waiting(&patient);
    actor *third = start_waiting(&patient);
    actor *standby = start_waiting(&hasty);
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        freeze_soon(pair[i]);
        REQUIRE_OK(make_timed_call(supply));
    }
    while (make_timed_call(take) == CREEL_OK)
        continue;
    await_quiet();
    /* One of the pair that got back into the line may be the next standby, and nothing covers for that. */
    creel_queue_stats stats;
    REQUIRE_OK(creel_queue_get_stats(stalling, &stats));
    const bool is_pair_out = !has_finished(standby) && stats.waiting_getters + stats.waiting_putters == 2;
    sleep_until(creel_now() + 60 * CREEL_MILLISECOND);
    REQUIRE_OK(make_timed_call(supply));
    await_settled();
    const bool is_work_left = creel_queue_size(stalling) != (are_putters ? 2U : 0U);
    if (is_pair_out && is_work_left && !has_finished(third))
        fail("two stalled threads hold up a third, though what it waits for is there");
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        thaw(pair[i]);
    close_and_destroy();
}

static size_t weigh_as_itself(const void *weighed, void *ctx)
{
    (void)ctx;
    return (size_t) * (const int64_t *)weighed;
}

/* A heavy put times out and leaves the line, and stalls before it has returned. */
SCENARIO(stalled_heavy_putter_that_has_given_up)
{
    make_clock_patient();
    const creel_queue_options options = {.order = choose_order(), .capacity = 4, .weigh = weigh_as_itself};
    REQUIRE_OK(creel_queue_create(&stalling, &creel_type_int64, &options));
    for (int i = 0; i < 4; i++)
        REQUIRE_OK(make_timed_call((struct timed_call){1, CREEL_NOWAIT}));
    struct timed_call heavy_call = {4, creel_ms(50)}, light_call = {1, CREEL_FOREVER};
    actor *heavy = start_waiting(&heavy_call);
    actor *light = start_waiting(&light_call);
    REQUIRE_OK(make_timed_call((struct timed_call){0, CREEL_NOWAIT}));
    freeze_soon(heavy);
    await_settled();
    if (!has_finished(light) && !is_frozen_in_a_wait(heavy))
        fail("a put that has given up holds up one that fits");
    thaw(heavy);
    close_and_destroy();
}
