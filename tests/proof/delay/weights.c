/* Fairness in a queue with weights, where a heavy put needs room that light puts would never leave. */
#include "proof/explorer/fixtures.h"

enum { CAPACITY = 4, OVERTAKES_ALLOWED = 8 };

#define TURN_NS (CREEL_MILLISECOND / 4)

static creel_queue *queue;

static size_t weigh_by_value(const void *weighed, void *ctx)
{
    (void)ctx;
    return (size_t) * (const int64_t *)weighed;
}

static creel_status put_weight(int64_t weight, creel_timeout timeout)
{
    return creel_queue_put(queue, &weight, timeout);
}

static void put_heavy(void *unused)
{
    (void)unused;
    const creel_status status = put_weight(CAPACITY, CREEL_FOREVER);
    REQUIRE(status == CREEL_OK || status == CREEL_CLOSED);
}

static void begin(void)
{
    make_clock_patient();
    const creel_queue_options options = {
        .order = choose_order(), .capacity = CAPACITY, .weigh = weigh_by_value};
    REQUIRE_OK(creel_queue_create(&queue, &creel_type_int64, &options));
    REQUIRE_OK(put_weight(1, CREEL_NOWAIT));
}

static void end(void)
{
    REQUIRE_OK(creel_queue_close(queue));
    join_all();
    creel_queue_destroy(queue);
}

/* Each light item goes in before another comes out, so the queue is never empty. False if the put is refused.
 */
static bool pass_light_item(void)
{
    sleep_until(creel_now() + TURN_NS);
    const creel_status status = put_weight(1, CREEL_NOWAIT);
    REQUIRE(status == CREEL_OK || status == CREEL_FULL);
    REQUIRE_OK(creel_queue_get(queue, NULL, CREEL_NOWAIT));
    return status == CREEL_OK;
}

static void overtake_until_refused(void)
{
    for (unsigned overtakes = 0; pass_light_item(); overtakes++) {
        if (overtakes > OVERTAKES_ALLOWED)
            fail("light puts overtook a heavy one %u times", overtakes);
    }
}

SCENARIO(overtaken_heavy_putter)
{
    begin();
    actor *heavy = spawn(put_heavy, NULL);
    overtake_until_refused();
    await_quiet();
    REQUIRE(has_finished(heavy));
    end();
}

static void put_light(void *unused)
{
    (void)unused;
    const creel_status status = put_weight(1, CREEL_FOREVER);
    REQUIRE(status == CREEL_OK || status == CREEL_CLOSED);
}

/* The room that is kept for it is given up in the end, whether or not the light puts are willing to wait. */
SCENARIO(stalled_heavy_putter)
{
    begin();
    actor *heavy = spawn(put_heavy, NULL);
    await_quiet();
    freeze_soon(heavy);
    overtake_until_refused();
    await_quiet();
    if (is_frozen(heavy) && creel_queue_size(queue) == 0) {
        if (one_in(2)) {
            actor *light = spawn(put_light, NULL);
            await_settled();
            REQUIRE(has_finished(light));
        } else {
            sleep_until(creel_now() + CREEL_SECOND);
            REQUIRE_OK(put_weight(1, CREEL_NOWAIT));
        }
    }
    thaw(heavy);
    end();
}
