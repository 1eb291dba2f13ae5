/* Only requests for one permit wait: a larger one holds up those behind it, unlike any sequential model. */
#include "proof/explorer/model.h"

enum { ACQUIRE_ONE, TRY_TWO, RELEASE, REDUCE, AVAILABLE, CLOSE };

static const operation operations[] = {
    [ACQUIRE_ONE] = {"acquire 1", 6, true}, [TRY_TWO] = {"acquire 2", 2, false},
    [RELEASE] = {"release", 6, false},      [AVAILABLE] = {"available", 2, false},
    [REDUCE] = {"reduce", 2, false},        [CLOSE] = {"close", 1, false},
};

typedef struct {
    int64_t permits; /* negative while some are owed */
    int64_t max;
    bool closed;
} model;

static creel_semaphore *semaphore;

static size_t permits_of(const call *request)
{
    const bool varies = request->kind == RELEASE || request->kind == REDUCE;
    return request->kind == TRY_TWO || (varies && request->amount == 0) ? 2 : 1;
}

static outcome perform(const call *request)
{
    switch (request->kind) {
    case RELEASE:
        return gave(creel_semaphore_release(semaphore, permits_of(request)));
    case REDUCE:
        return gave(creel_semaphore_reduce(semaphore, permits_of(request)));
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
    const int64_t permits = (int64_t)permits_of(request);
    switch (request->kind) {
    case RELEASE:
        if (state->max != 0 && state->permits + permits > state->max)
            return gave(CREEL_RANGE);
        state->permits += permits;
        return gave(CREEL_OK);
    case REDUCE:
        if (state->max != 0 && permits >= state->max)
            return gave(CREEL_RANGE);
        state->permits -= permits;
        state->max -= state->max != 0 ? permits : 0;
        return gave(CREEL_OK);
    case AVAILABLE:
        return (outcome){.count = state->permits > 0 ? (size_t)state->permits : 0};
    case CLOSE:
        state->closed = true;
        return gave(CREEL_OK);
    default:
        if (state->max != 0 && permits > state->max)
            return gave(CREEL_INVALID);
        if (state->closed || state->permits < permits)
            return gave(state->closed ? CREEL_CLOSED : CREEL_TIMEOUT);
        state->permits -= permits;
        return gave(CREEL_OK);
    }
}

SCENARIO(history_semaphore)
{
    model state = {.permits = choose(3)};
    state.max = one_in(2) ? 0 : 2 + choose(history_scale(2, 40));
    REQUIRE_OK(creel_semaphore_create(&semaphore, (size_t)state.permits, (size_t)state.max));
    const subject tested = {operations, COUNT_OF(operations), 1, AVAILABLE, perform, predict,
                            &state,     sizeof state};
    history_begin(&tested);
    history_race();
    history_check();
    creel_semaphore_destroy(semaphore);
}
