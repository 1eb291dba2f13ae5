/* A limiter's calls that do not wait, against a bucket that counts eighths of a permit. The rates are whole
 * eighths a second, so the few nanoseconds that pass during a race change no result. */
#include "proof/explorer/model.h"

enum { ACQUIRE, RESERVE, SET_RATE, CLOSE };
enum { EIGHTHS = 8, TICKS_A_SECOND = 4 };

static const operation operations[] = {
    [ACQUIRE] = {"acquire", 8, false},
    [RESERVE] = {"reserve", 3, false},
    [SET_RATE] = {"set_rate", 4, false},
    [CLOSE] = {"close", 1, false},
};

typedef struct {
    int64_t level; /* negative while reservations are being repaid */
    int64_t rate, burst;
    int64_t second; /* when `level` was last brought up to date */
    bool closed;
} model;

static creel_limiter *limiter;
static int64_t start;

static int64_t rate_of(const call *request)
{
    return INT64_C(1) << request->key;
}

/* The same rate can be spelt in many ways. */
static creel_status set_rate(const call *request)
{
    return creel_limiter_set_rate(limiter, (size_t)(rate_of(request) * request->value),
                                  creel_ns(EIGHTHS * CREEL_SECOND * request->value), 1 + request->amount);
}

static outcome perform(const call *request)
{
    const int64_t tick = CREEL_SECOND / TICKS_A_SECOND;
    int64_t when;
    creel_status status;
    switch (request->kind) {
    case ACQUIRE:
        return gave(creel_limiter_acquire(limiter, request->amount, CREEL_NOWAIT));
    case RESERVE:
        status = creel_limiter_reserve(limiter, request->amount, &when);
        return status == CREEL_OK ? gave_value((when - start + tick / 2) / tick) : gave(status);
    case SET_RATE:
        return gave(set_rate(request));
    default:
        creel_limiter_close(limiter);
        return gave(CREEL_OK);
    }
}

static void add_to_level(model *state, int64_t eighths)
{
    state->level += eighths;
    if (state->level > state->burst * EIGHTHS)
        state->level = state->burst * EIGHTHS;
}

static outcome predict_request(model *state, const call *request)
{
    const int64_t cost = (int64_t)request->amount * EIGHTHS;
    const int64_t missing = cost > 0 && cost > state->level ? cost - state->level : 0;
    if (request->amount > state->burst)
        return gave(CREEL_INVALID);
    if (state->closed)
        return gave(CREEL_CLOSED);
    if (request->kind == ACQUIRE && missing > 0)
        return gave(CREEL_TIMEOUT);
    state->level -= cost;
    if (request->kind == ACQUIRE)
        return gave(CREEL_OK);
    return gave_value(state->second * TICKS_A_SECOND + missing * TICKS_A_SECOND / state->rate);
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    const int64_t second = (request->earliest - start) / CREEL_SECOND;
    add_to_level(state, (second - state->second) * state->rate);
    state->second = second;
    switch (request->kind) {
    case SET_RATE:
        if (state->closed)
            return gave(CREEL_CLOSED);
        state->rate = rate_of(request);
        state->burst = 1 + request->amount;
        add_to_level(state, 0);
        return gave(CREEL_OK);
    case CLOSE:
        state->closed = true;
        return gave(CREEL_OK);
    default:
        return predict_request(state, request);
    }
}

SCENARIO(history_limiter)
{
    model state = {.level = INT64_C(3) * EIGHTHS, .rate = 1, .burst = 3};
    start = creel_now();
    REQUIRE_OK(creel_limiter_create(&limiter, 1, creel_ns(EIGHTHS * CREEL_SECOND), 3));
    /* A long run would soon close it, and test nothing more. */
    const unsigned operation_count = history_scale(COUNT_OF(operations), CLOSE);
    const subject tested = {operations, operation_count, 3, RESERVE, perform, predict, &state, sizeof state};
    history_begin(&tested);
    history_race();
    history_check();
    creel_limiter_destroy(limiter);
}
