/* Races over a place in a pool that is reserved for a submitter that has been overtaken. */
#include "proof/explorer/fixtures.h"

enum { SUBMITTERS = 3 };

static creel_pool *pool;
static creel_event *gate;

static creel_status await_gate(void *result, void *ctx)
{
    (void)result, (void)ctx;
    return creel_event_wait(gate, CREEL_FOREVER);
}

static const creel_task gated = {.run = await_gate};

static void submit_gated(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_pool_submit(pool, &gated, NULL, CREEL_FOREVER));
}

/* NULL if the pool is full. */
static creel_future *take_place(void)
{
    creel_future *future = NULL;
    const creel_status status = creel_pool_submit(pool, &gated, &future, CREEL_NOWAIT);
    REQUIRE(status == CREEL_OK || status == CREEL_FULL);
    return future;
}

static void free_place(creel_future **future)
{
    REQUIRE(!*future || creel_future_cancel(*future));
    creel_future_release(*future);
    *future = NULL;
}

/* Submitters are woken, are slow to look, and have their places taken. So one becomes favoured while others
 * are still on their way. One more place is then freed, and no task ends to free another. */
SCENARIO(pool_reserved_place_is_not_left_empty)
{
    make_clock_patient();
    const size_t count = 2 + choose(SUBMITTERS - 1);
    REQUIRE_OK(creel_event_create(&gate));
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = 1, .capacity = 1 + count}));
    submit_gated(NULL);
    creel_future *places[SUBMITTERS] = {0};
    actor *submitters[SUBMITTERS] = {0};
    for (size_t i = 0; i < count; i++)
        places[i] = take_place();
    for (size_t i = 0; i < count; i++) {
        submitters[i] = spawn(submit_gated, NULL);
        await_quiet();
    }
    sleep_until(creel_now() + 5 * CREEL_MILLISECOND);

    actor *prompt = submitters[choose(2)];
    for (unsigned rounds = 1 + choose(2); rounds > 0; rounds--) {
        for (size_t i = 0; i < count; i++)
            if (!is_frozen(submitters[i]))
                freeze_soon(submitters[i]);
        for (size_t i = 0; i < count; i++)
            free_place(&places[i]);
        for (size_t i = 0; i < count; i++)
            places[i] = take_place();
        thaw(prompt);
        /* Given time, the pool stops counting on a frozen submitter, and wakes another in the next round. */
        if (rounds > 1 && one_in(2))
            await_settled();
        else
            await_quiet();
    }
    free_place(&places[0]);
    for (size_t i = 0; i < count; i++)
        thaw(submitters[i]);

    await_settled();
    creel_pool_stats stats;
    REQUIRE_OK(creel_pool_get_stats(pool, &stats));
    for (size_t i = 0; i < count; i++)
        REQUIRE(has_finished(submitters[i]) || stats.waiting == count);
    creel_event_set(gate);
    for (size_t i = 0; i < count; i++)
        join(submitters[i]);
    creel_pool_destroy(pool);
    for (size_t i = 0; i < count; i++)
        creel_future_release(places[i]);
    creel_event_destroy(gate);
}
