/* Only requests for one permit wait: a larger one holds up those behind it, unlike any sequential model. */
#include "proof/explorer/model.h"

enum { ACQUIRE_ONE, TRY_TWO, RELEASE, AVAILABLE, CLOSE };

static const operation operations[] = {
    [ACQUIRE_ONE] = {"acquire 1", 6, true}, [TRY_TWO] = {"acquire 2", 2, false},
    [RELEASE] = {"release", 6, false},      [AVAILABLE] = {"available", 2, false},
    [CLOSE] = {"close", 1, false},
};

typedef struct {
    size_t permits;
    size_t max;
    bool closed;
} model;

static creel_semaphore *semaphore;

static size_t permits_of(const call *request)
{
    return request->kind == TRY_TWO || (request->kind == RELEASE && request->amount == 0) ? 2 : 1;
}

static outcome perform(const call *request)
{
    switch (request->kind) {
    case RELEASE:
        return gave(creel_semaphore_release(semaphore, permits_of(request)));
    case AVAILABLE:
        return (outcome){.count = creel_semaphore_available(semaphore)};
    case CLOSE:
        creel_semaphore_close(semaphore);
        return gave(CREEL_OK);
    default:
        return gave(creel_semaphore_acquire(semaphore, permits_of(request), request->timeout));
    }
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    const size_t permits = permits_of(request);
    switch (request->kind) {
    case RELEASE:
        if (state->max != 0 && state->permits + permits > state->max)
            return gave(CREEL_RANGE);
        state->permits += permits;
        return gave(CREEL_OK);
    case AVAILABLE:
        return (outcome){.count = state->permits};
    case CLOSE:
        state->closed = true;
        return gave(CREEL_OK);
    default:
        if (state->closed || state->permits < permits)
            return gave(state->closed ? CREEL_CLOSED : CREEL_TIMEOUT);
        state->permits -= permits;
        return gave(CREEL_OK);
    }
}

SCENARIO(history_semaphore)
{
    model state = {.permits = choose(3)};
    state.max = one_in(2) ? 0 : 2;
    REQUIRE_OK(creel_semaphore_create(&semaphore, state.permits, state.max));
    const subject tested = {operations, COUNT_OF(operations), 1, AVAILABLE, perform, predict,
                            &state,     sizeof state};
    history_begin(&tested);
    history_race();
    history_check();
    creel_semaphore_destroy(semaphore);
}
