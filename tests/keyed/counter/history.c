#include "keyed/counter/stripes.h"
#include "keyed/invariants.h"
#include "proof/explorer/model.h"

enum { ADD, ADD_WITHIN, ADD_HUGE, GET, TOTAL, POP, CLEAR, SIZE, MOST_COMMON, DRAIN };

static const operation operations[] = {
    [ADD] = {"add", 12, false},
    [ADD_WITHIN] = {"add_within", 2, false},
    [ADD_HUGE] = {"add a huge amount", 1, false},
    [GET] = {"get", 3, false},
    [TOTAL] = {"total", 2, false},
    [POP] = {"pop", 2, false},
    [CLEAR] = {"clear", 1, false},
    [SIZE] = {"size", 1, false},
    [MOST_COMMON] = {"most_common", 1, false},
    [DRAIN] = {"drain", 1, false},
};

enum { RACED_KEYS = 3, BOUND = 2, WARMING_ADDS = 40 };

typedef struct {
    int64_t counts[KEY_LIMIT];
} model;

static creel_counter *counter;

static void check_invariants(void)
{
    require_sound_shards(&counter->shards);
}

static int64_t amount_of(const call *request)
{
    static const int64_t amounts[] = {1, 1, -1, 2};
    if (request->kind != ADD_HUGE)
        return amounts[request->amount];
    /* Near each border between a slot, the main table and the whole counter. */
    static const int64_t borders[] = {INT64_MAX, INT64_MAX, INT64_MAX / 2, INT32_MAX};
    const int64_t amount = borders[request->amount] - request->value % 3;
    return request->value % 4 == 0 ? -amount : amount;
}

static outcome perform(const call *request)
{
    const creel_key key = key_of(request->key);
    creel_snapshot *snapshot;
    outcome result = {0};
    switch (request->kind) {
    case ADD:
    case ADD_HUGE:
        return gave(creel_counter_add(counter, key, amount_of(request)));
    case ADD_WITHIN:
        result.status = creel_counter_add_within(counter, key, amount_of(request), 0, BOUND, &result.value);
        return result;
    case GET:
        return gave_value(creel_counter_get(counter, key));
    case TOTAL:
        result.status = creel_counter_total(counter, &result.value);
        return result;
    case POP:
        result.status = creel_counter_pop(counter, key, &result.value);
        return result;
    case CLEAR:
        return gave(creel_counter_clear(counter));
    case SIZE:
        return (outcome){.count = creel_counter_size(counter)};
    case MOST_COMMON:
        return gave_snapshot(creel_counter_most_common(counter, request->amount, &snapshot), &snapshot, true);
    default:
        return gave_snapshot(creel_counter_drain(counter, &snapshot), &snapshot, true);
    }
}

static outcome predict_add(int64_t *count, const call *request)
{
    int64_t sum;
    if (__builtin_add_overflow(*count, amount_of(request), &sum))
        return gave(CREEL_RANGE);
    if (request->kind == ADD_WITHIN && (sum < 0 || sum > BOUND))
        return gave(CREEL_RANGE);
    *count = sum;
    return gave_value(request->kind == ADD_WITHIN ? sum : 0);
}

static outcome predict_total(const model *state)
{
    int64_t total = 0;
    int wraps = 0;
    for (unsigned key = 0; key < KEY_LIMIT; key++) {
        if (__builtin_add_overflow(total, state->counts[key], &total))
            wraps += state->counts[key] > 0 ? 1 : -1;
    }
    return wraps == 0 ? gave_value(total) : gave(CREEL_RANGE);
}

static outcome predict_ranking(model remaining, size_t limit)
{
    outcome listing = {0};
    while (limit == 0 || listing.count < limit) {
        unsigned best = 0;
        for (unsigned key = 1; key < KEY_LIMIT; key++) {
            const int64_t count = remaining.counts[key];
            if (count != 0 && (remaining.counts[best] == 0 || count > remaining.counts[best]))
                best = key;
        }
        if (remaining.counts[best] == 0)
            break;
        list_entry(&listing, true, best, remaining.counts[best]);
        remaining.counts[best] = 0;
    }
    return listing;
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    int64_t *count = &state->counts[request->key];
    outcome result = {0};
    switch (request->kind) {
    case GET:
        return gave_value(*count);
    case TOTAL:
        return predict_total(state);
    case POP:
        result = *count != 0 ? gave_value(*count) : gave(CREEL_NOT_FOUND);
        *count = 0;
        return result;
    case CLEAR:
        *state = (model){0};
        return result;
    case SIZE:
        return (outcome){.count = predict_ranking(*state, 0).count};
    case MOST_COMMON:
        return predict_ranking(*state, request->amount);
    case DRAIN:
        result = predict_ranking(*state, 0);
        *state = (model){0};
        return result;
    default:
        return predict_add(count, request);
    }
}

/* A stripe holds adds back only once it has seen many. These come to nothing, so the model need not know. */
static void warm_stripes(unsigned keys)
{
    force_stripes(counter);
    for (creel_self.stripe = choose(3); creel_self.stripe > 0; creel_self.stripe--) {
        const creel_key key = key_of(choose(keys));
        for (unsigned i = 0; i < WARMING_ADDS; i++)
            REQUIRE_OK(creel_counter_add(counter, key, 1));
        REQUIRE_OK(creel_counter_add(counter, key, -WARMING_ADDS));
    }
}

SCENARIO(history_counter)
{
    const unsigned keys = history_scale(RACED_KEYS, one_in(2) ? RACED_KEYS : 40);
    REQUIRE_OK(creel_counter_create(&counter));
    if (!one_in(4))
        warm_stripes(keys);
    model state = {0};
    const subject tested = {operations, COUNT_OF(operations), keys, DRAIN, perform, predict,
                            &state,     sizeof state};
    history_begin(&tested);
    history_set_checker(check_invariants);
    history_fill(ADD, choose_fill());
    history_race();
    history_check();
    creel_counter_destroy(counter);
}
