/* Models of a future, and of a pool's queue of tasks. */
#include "base/host.h"
#include "proof/explorer/model.h"
#include "tasks/invariants.h"

enum { SET, FAIL, CANCEL, WAIT, GET, TAKE };

static const operation future_operations[] = {
    [SET] = {"set", 4, false},   [FAIL] = {"fail", 1, false}, [CANCEL] = {"cancel", 1, false},
    [WAIT] = {"wait", 2, false}, [GET] = {"get", 4, false},   [TAKE] = {"take", 3, false},
};

/* One future for each key, as each is settled only once. */
enum { FUTURES = 100 };

typedef struct {
    creel_status status; /* of a get; CREEL_TIMEOUT while it is pending */
    uint16_t value;
} future_model;

static creel_future *futures[KEY_LIMIT];

/* Nothing can end a wait for a future that nobody settles, so these waits are timed. */
static creel_timeout bounded(const call *request)
{
    return history_scale(request->amount > 1, 0) ? creel_ms(100) : CREEL_NOWAIT;
}

static outcome perform_on_future(const call *request)
{
    creel_future *future = futures[request->key];
    item value;
    switch (request->kind) {
    case SET:
        value = item_new(request->value);
        return gave(item_settle(value, creel_future_set(future, &value)));
    case FAIL:
        return gave(creel_future_fail(future, CREEL_FAILED));
    case CANCEL:
        return gave(creel_future_cancel(future) ? CREEL_OK : CREEL_EXISTS);
    case WAIT:
        return gave(creel_future_wait(future, bounded(request)));
    case GET:
        return gave_item(creel_future_get(future, &value, bounded(request)), &value);
    default:
        return gave_item(creel_future_take(future, &value, bounded(request)), &value);
    }
}

static outcome predict_for_future(void *ctx, const call *request)
{
    static const creel_status settles_as[] = {
        [SET] = CREEL_OK, [FAIL] = CREEL_FAILED, [CANCEL] = CREEL_CANCELLED};
    future_model *state = (future_model *)ctx + request->key;
    const bool is_pending = state->status == CREEL_TIMEOUT;
    if (request->kind <= CANCEL) {
        if (is_pending)
            *state = (future_model){settles_as[request->kind], (uint16_t)request->value};
        return gave(is_pending ? CREEL_OK : CREEL_EXISTS);
    }
    if (request->kind == WAIT)
        return gave(is_pending ? CREEL_TIMEOUT : CREEL_OK);
    if (state->status != CREEL_OK)
        return gave(state->status);
    if (request->kind == TAKE)
        state->status = CREEL_EMPTY;
    return gave_value(state->value);
}

SCENARIO(history_future)
{
    const unsigned count = history_scale(1 + choose(2), FUTURES);
    future_model states[FUTURES];
    for (unsigned i = 0; i < count; i++) {
        states[i] = (future_model){.status = CREEL_TIMEOUT};
        REQUIRE_OK(creel_future_create(&futures[i], item_type()));
    }
    const subject tested = {future_operations, COUNT_OF(future_operations), count,  GET,
                            perform_on_future, predict_for_future,          states, count * sizeof *states};
    history_begin(&tested);
    history_race();
    history_check();
    for (unsigned i = 0; i < count; i++)
        creel_future_release(futures[i]);
}

/* The pool's one worker is held in on_start during the history, so no task starts. Then it runs them all. */

enum { SUBMIT, CANCEL_TASK, CLOSE, STATS, SET_CAPACITY, SUBMIT_MEMBER, CANCEL_GROUP, POLL_GROUP };

static const operation pool_operations[] = {
    [SUBMIT] = {"submit", 12, false},
    [CANCEL_TASK] = {"cancel a task", 8, false},
    [CLOSE] = {"close", 1, false},
    [STATS] = {"stats", 4, false},
    [SET_CAPACITY] = {"set_capacity", 2, false},
    [SUBMIT_MEMBER] = {"submit to the group", 6, false},
    [CANCEL_GROUP] = {"cancel the group", 1, false},
    [POLL_GROUP] = {"wait for the group", 2, false},
};

/* A task that is submitted before the history is numbered from here by its key, clear of the calls' values.
 */
enum { FIRST_KEYED = ITEM_LIMIT - KEY_LIMIT };

typedef struct {
    row waiting, members;
    size_t capacity;
    uint64_t submitted, cancelled;
    bool closed, is_group_cancelled;
} pool_model;

static creel_pool *pool;
static creel_group *group;
static row ran;
static char numbers[ITEM_LIMIT]; /* a task's ctx points to the element whose index is its number */

static creel_status note_run(void *result, void *number)
{
    (void)result;
    row_insert(&ran, ran.count, (char *)number - numbers);
    return CREEL_OK;
}

static creel_status submit_numbered(int64_t number, creel_future **future, creel_timeout timeout)
{
    return creel_pool_submit(pool, &(creel_task){.run = note_run, .ctx = &numbers[number]}, future, timeout);
}

static outcome gave_stats(uint64_t submitted, uint64_t cancelled, size_t waiting, bool closed)
{
    const uint64_t fields[] = {submitted, cancelled, waiting, closed};
    return gave_value(digest_all(fields, COUNT_OF(fields)));
}

/* A cancel discards tasks one at a time, so only a run alone has one, and that comes late. */
static bool really_cancels(const call *request)
{
    return request->value > history_scale(ITEM_LIMIT, 200);
}

static size_t capacity_for(const call *request)
{
    return (size_t)request->amount * (request->key + 1);
}

static outcome perform_on_pool(const call *request)
{
    const creel_task member = {.run = note_run, .ctx = &numbers[request->value]};
    creel_future *future = NULL;
    creel_pool_stats stats;
    creel_status status;
    switch (request->kind) {
    case SUBMIT:
        status = submit_numbered(request->value, request->amount % 2 ? &future : NULL, bounded(request));
        creel_future_release(future);
        return gave(status);
    case CANCEL_TASK:
        return (outcome){.count = creel_future_cancel(futures[request->key])};
    case CLOSE:
        return gave(creel_pool_close(pool));
    case SET_CAPACITY:
        return gave(creel_pool_set_capacity(pool, capacity_for(request)));
    case SUBMIT_MEMBER:
        return gave(creel_group_submit(group, &member, NULL, bounded(request)));
    case CANCEL_GROUP:
        if (really_cancels(request))
            creel_group_cancel(group);
        return gave(CREEL_OK);
    case POLL_GROUP:
        return gave(creel_group_wait(group, CREEL_NOWAIT));
    default:
        REQUIRE_OK(creel_pool_get_stats(pool, &stats));
        return gave_stats(stats.submitted, stats.cancelled, stats.waiting, stats.closed);
    }
}

static creel_status predict_submit(pool_model *state, const call *request)
{
    if (request->kind == SUBMIT_MEMBER && state->is_group_cancelled)
        return CREEL_CANCELLED;
    if (state->closed || state->waiting.count >= state->capacity)
        return state->closed ? CREEL_CLOSED : CREEL_FULL;
    row_insert(&state->waiting, state->waiting.count, request->value);
    if (request->kind == SUBMIT_MEMBER)
        row_insert(&state->members, state->members.count, request->value);
    state->submitted++;
    return CREEL_OK;
}

static outcome predict_for_pool(void *ctx, const call *request)
{
    pool_model *state = ctx;
    const size_t index = row_find(&state->waiting, FIRST_KEYED + request->key);
    switch (request->kind) {
    case SUBMIT:
    case SUBMIT_MEMBER:
        return gave(predict_submit(state, request));
    case SET_CAPACITY:
        state->capacity = capacity_for(request) > 0 ? capacity_for(request) : SIZE_MAX;
        return gave(CREEL_OK);
    case CANCEL_GROUP:
        state->is_group_cancelled |= really_cancels(request);
        for (; state->is_group_cancelled && state->members.count > 0; state->cancelled++)
            row_remove(&state->waiting, row_find(&state->waiting, row_remove(&state->members, 0)));
        return gave(CREEL_OK);
    case POLL_GROUP:
        if (state->is_group_cancelled)
            return gave(CREEL_CANCELLED);
        return gave(state->members.count > 0 ? CREEL_TIMEOUT : CREEL_OK);
    case CANCEL_TASK:
        if (index == state->waiting.count)
            return (outcome){.count = 0};
        row_remove(&state->waiting, index);
        state->cancelled++;
        return (outcome){.count = 1};
    case CLOSE:
        state->closed = true;
        return gave(CREEL_OK);
    default:
        return gave_stats(state->submitted, state->cancelled, state->waiting.count, state->closed);
    }
}

static void hold_worker(void *gate)
{
    REQUIRE_OK(creel_event_wait(gate, CREEL_FOREVER));
}

static void check_pool(void)
{
    require_sound_pool(pool);
    require_sound_group(group);
}

SCENARIO(history_pool)
{
    const bool is_alone = history_scale(false, true);
    const unsigned keys = history_scale(2, 40);
    /* A spin ends by the clock, which stands still in a run alone. */
    const bool spins = creel_host.spins;
    creel_host.spins = spins && !is_alone;

    static pool_model state;
    state = (pool_model){.capacity = keys + choose(history_scale(2, 100)), .submitted = keys};
    creel_event *gate;
    REQUIRE_OK(creel_event_create(&gate));
    const creel_pool_options options = {
        .threads = 1, .capacity = state.capacity, .on_start = hold_worker, .ctx = gate};
    REQUIRE_OK(creel_pool_create(&pool, &options));
    REQUIRE_OK(creel_group_create(&group, pool));
    for (unsigned key = 0; key < keys; key++) {
        REQUIRE_OK(submit_numbered(FIRST_KEYED + key, &futures[key], CREEL_NOWAIT));
        row_insert(&state.waiting, key, FIRST_KEYED + key);
    }
    const subject tested = {pool_operations, COUNT_OF(pool_operations), keys,   STATS,
                            perform_on_pool, predict_for_pool,          &state, sizeof state};
    history_begin(&tested);
    history_set_checker(check_pool);
    history_race();
    history_check();

    ran.count = 0;
    creel_event_set(gate);
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    creel_group_destroy(group);
    creel_pool_destroy(pool);
    if (is_alone)
        REQUIRE_EQ(row_listing(&ran).value, row_listing(&state.waiting).value);
    for (unsigned key = 0; key < keys; key++)
        creel_future_release(futures[key]);
    creel_event_destroy(gate);
    creel_host.spins = spins;
}
