/* A watch with one subscription. Most values are below 4, so that waits and comparisons often match. */
#include "proof/explorer/model.h"

enum { GET, SET, COMPARE_SET, UPDATE, WAIT_ODD, WAIT_EQUAL, NEXT, CLOSE, PUBLISH };

static const operation operations[] = {
    [GET] = {"get", 2, false},
    [SET] = {"set", 6, false},
    [COMPARE_SET] = {"compare_set", 3, false},
    [UPDATE] = {"update", 2, false},
    [WAIT_ODD] = {"wait", 2, true},
    [WAIT_EQUAL] = {"wait_equal", 2, true},
    [NEXT] = {"subscription_next", 4, true},
    [CLOSE] = {"close", 1, false},
    [PUBLISH] = {"publish", 2, false},
};

typedef struct {
    row values; /* the last one that the subscriber was told of or missed, then each one since */
    size_t capacity;
    size_t missed;
    bool closed;
} model;

static creel_watch *watch;
static creel_subscription *subscription;

static creel_status store(const call *request)
{
    const item expected = request->key;
    const item offered = item_new(request->amount);
    if (request->kind == PUBLISH)
        return item_settle(offered, creel_watch_publish(watch, &offered));
    return item_settle(offered, request->kind == SET ? creel_watch_set(watch, &offered)
                                                     : creel_watch_compare_set(watch, &expected, &offered));
}

static outcome next_change(creel_timeout timeout)
{
    item before;
    item after;
    uint64_t missed;
    const creel_status status = creel_subscription_next(subscription, &before, &after, &missed, timeout);
    if (status != CREEL_OK)
        return gave(status);
    return (outcome){.value = item_release(before) * ITEM_LIMIT + item_release(after),
                     .count = (size_t)missed};
}

static outcome perform(const call *request)
{
    item got;
    outcome result = {0};
    switch (request->kind) {
    case GET:
        return gave_item(creel_watch_get(watch, &got), &got);
    case SET:
    case PUBLISH:
    case COMPARE_SET:
        return gave(store(request));
    case UPDATE:
        result.status = creel_watch_update(watch, update_item, &result);
        return result;
    case WAIT_ODD:
        return gave_item(creel_watch_wait(watch, item_is_odd, NULL, &got, request->timeout), &got);
    case WAIT_EQUAL:
        return gave(creel_watch_wait_equal(watch, &(item){request->amount}, request->timeout));
    case NEXT:
        return next_change(request->timeout);
    default:
        return gave(creel_watch_close(watch));
    }
}

static int64_t current_value(const model *state)
{
    return state->values.values[state->values.count - 1];
}

static void change_to(model *state, int64_t value, bool even_if_equal)
{
    if (value == current_value(state) && !even_if_equal)
        return;
    row_insert(&state->values, state->values.count, value);
    if (state->capacity != 0 && state->values.count - 1 > state->capacity) {
        row_remove(&state->values, 0);
        state->missed++;
    }
}

static outcome predict_store(model *state, const call *request)
{
    const int64_t old = current_value(state);
    if (state->closed)
        return gave(CREEL_CLOSED);
    if (request->kind == UPDATE) {
        change_to(state, action_of(request) == CREEL_STORE ? request->value : old, false);
        return (outcome){.status = action_of(request) == CREEL_REMOVE ? CREEL_INVALID : CREEL_OK,
                         .value = old};
    }
    if (request->kind == COMPARE_SET && old != request->key)
        return gave(CREEL_NOT_FOUND);
    change_to(state, request->amount, request->kind == PUBLISH);
    return gave(CREEL_OK);
}

static outcome predict_next(model *state)
{
    if (state->values.count == 1)
        return gave(state->closed ? CREEL_CLOSED : CREEL_EMPTY);
    const int64_t before = row_remove(&state->values, 0);
    const outcome change = {.value = before * ITEM_LIMIT + state->values.values[0], .count = state->missed};
    state->missed = 0;
    return change;
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    const int64_t current = current_value(state);
    const outcome no_match = gave(state->closed ? CREEL_CLOSED : CREEL_TIMEOUT);
    switch (request->kind) {
    case GET:
        return gave_value(current);
    case WAIT_ODD:
        return current % 2 != 0 ? gave_value(current) : no_match;
    case WAIT_EQUAL:
        return current == request->amount ? gave(CREEL_OK) : no_match;
    case NEXT:
        return predict_next(state);
    case CLOSE:
        state->closed = true;
        return gave(CREEL_OK);
    default:
        return predict_store(state, request);
    }
}

SCENARIO(history_watch)
{
    model state = {.values = {.count = 1}, .capacity = choose(3)};
    REQUIRE_OK(creel_watch_create(&watch, item_type(), &(item){item_new(0)}));
    REQUIRE_OK(creel_watch_subscribe(watch, state.capacity, NULL, &subscription));
    const subject tested = {operations, COUNT_OF(operations), 3, GET, perform, predict, &state, sizeof state};
    history_begin(&tested);
    history_race();
    history_check();
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}
