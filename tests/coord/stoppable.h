/* A parked call whose thread has a stop event. */
#ifndef TESTS_COORD_STOPPABLE_H
#define TESTS_COORD_STOPPABLE_H

#include "support/items.h"

typedef struct stoppable {
    test_call call;
    creel_event *stop;
    test_call_fn run;
    void *ctx;
} stoppable;

static inline creel_status run_stoppable(void *ctx)
{
    const stoppable *waiter = ctx;
    creel_stop_on(waiter->stop);
    return waiter->run(waiter->ctx);
}

static inline void park_stoppable(stoppable *waiter, test_call_fn run, void *ctx)
{
    *waiter = (stoppable){.run = run, .ctx = ctx};
    REQUIRE_OK(creel_event_create(&waiter->stop));
    test_park(&waiter->call, run_stoppable, waiter);
}

/* The event is cleared again at once, which must end the wait all the same. */
static inline creel_status stop_and_finish(stoppable *waiter)
{
    creel_event_set(waiter->stop);
    creel_event_clear(waiter->stop);
    const creel_status status = test_finish(&waiter->call);
    creel_event_destroy(waiter->stop);
    return status;
}

#endif
