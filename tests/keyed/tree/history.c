#include "keyed/tree/invariants.h"
#include "proof/explorer/model.h"

enum { GET, SET, ADD, POP, UPDATE, FOR_EACH, REMOVE_IF, CLEAR, SIZE, SNAPSHOT, DRAIN, INSPECT };

static const operation operations[] = {
    [GET] = {"get", 12, false},
    [SET] = {"set", 5, false},
    [ADD] = {"add", 4, false},
    [POP] = {"pop", 5, false},
    [UPDATE] = {"update", 3, false},
    [FOR_EACH] = {"for_each", 1, false},
    [REMOVE_IF] = {"remove_if", 1, false},
    [CLEAR] = {"clear", 1, false},
    [SIZE] = {"size", 1, false},
    [SNAPSHOT] = {"snapshot", 1, false},
    [DRAIN] = {"drain", 2, false},
    [INSPECT] = {"inspect", 0, false},
};

/* Keys sort by their numbers. */
typedef struct {
    int64_t values[KEY_LIMIT]; /* 0: missing */
} model;

static creel_tree *tree;

/* A range starts or ends at the call's key, and the call's value chooses the rest. */
enum { SPAN = 6 };

static unsigned last_key(const call *request)
{
    return request->key + SPAN < KEY_LIMIT ? request->key + SPAN : KEY_LIMIT - 1;
}

/* A walk is one step for any one key, so here its range has only one. */
static creel_range range_of(const call *request)
{
    const creel_key key = key_of(request->key);
    if (request->kind == INSPECT)
        return (creel_range){.limit = 0};
    if (request->kind == FOR_EACH || request->kind == REMOVE_IF)
        return (creel_range){key, key, .includes_high = true, .descending = request->value & 1};
    return (creel_range){key,
                         key_of(last_key(request)),
                         .limit = request->amount,
                         .descending = request->value & 1,
                         .excludes_low = request->value & 2,
                         .includes_high = request->value & 4};
}

static bool note_entry(creel_key key, const void *value, void *result)
{
    yield();
    list_entry(result, true, key_number(key), *(const item *)value);
    return true;
}

static creel_status store(const call *request)
{
    const item offered = item_new(request->value);
    return item_settle(offered, (request->kind == SET ? creel_tree_set : creel_tree_add)(
                                    tree, key_of(request->key), &offered));
}

static outcome perform(const call *request)
{
    const creel_key key = key_of(request->key);
    const creel_range range = range_of(request);
    item got;
    creel_snapshot *snapshot;
    outcome result = {0};
    switch (request->kind) {
    case GET:
        return gave_item(creel_tree_get(tree, key, &got), &got);
    case SET:
    case ADD:
        return gave(store(request));
    case POP:
        return gave_item(creel_tree_pop(tree, key, &got), &got);
    case UPDATE:
        result.status = creel_tree_update(tree, key, update_item, &result);
        return result;
    case FOR_EACH:
        result.status = creel_tree_for_each(tree, &range, note_entry, &result);
        return result;
    case REMOVE_IF:
        result.status = creel_tree_remove_if(tree, &range, note_entry, &result, NULL);
        return result;
    case CLEAR:
        return gave(creel_tree_clear(tree));
    case SIZE:
        return (outcome){.count = creel_tree_size(tree)};
    case DRAIN:
        return gave_snapshot(creel_tree_drain(tree, &range, &snapshot), &snapshot, true);
    default:
        return gave_snapshot(creel_tree_snapshot(tree, &range, &snapshot), &snapshot, true);
    }
}

static outcome predict_range(model *state, const call *request)
{
    const creel_range range = range_of(request);
    const unsigned first = range.low.data ? key_number(range.low) + range.excludes_low : 0;
    const unsigned end = range.high.data ? key_number(range.high) + range.includes_high : KEY_LIMIT;
    outcome listing = {0};
    for (unsigned i = first; i < end && (range.limit == 0 || listing.count < range.limit); i++) {
        const unsigned key = range.descending ? end - 1 - (i - first) : i;
        if (state->values[key] != 0)
            list_entry(&listing, true, key, state->values[key]);
        if (request->kind == DRAIN || request->kind == REMOVE_IF)
            state->values[key] = 0;
    }
    return listing;
}

static size_t size_of(const model *state)
{
    size_t size = 0;
    for (unsigned key = 0; key < KEY_LIMIT; key++)
        size += state->values[key] != 0;
    return size;
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    int64_t *slot = &state->values[request->key];
    const int64_t old = *slot;
    switch (request->kind) {
    case GET:
    case POP:
        *slot = request->kind == GET ? old : 0;
        return old != 0 ? gave_value(old) : gave(CREEL_NOT_FOUND);
    case SET:
    case ADD:
        if (request->kind == ADD && old != 0)
            return gave(CREEL_EXISTS);
        *slot = request->value;
        return gave(CREEL_OK);
    case UPDATE:
        if (action_of(request) != CREEL_KEEP)
            *slot = action_of(request) == CREEL_STORE ? request->value : 0;
        return gave_value(old);
    case CLEAR:
        *state = (model){0};
        return gave(CREEL_OK);
    case SIZE:
        return (outcome){.count = size_of(state)};
    default:
        return predict_range(state, request);
    }
}

static void require_items(const void *state)
{
    require_items_alive(size_of(state));
}

static void check_tree(void)
{
    require_sound_tree(tree);
}

/* Nodes are small, and some keys are missing, so most races split or merge one. */
SCENARIO(history_tree)
{
    const unsigned keys = history_scale(2 + choose(8), 120);
    REQUIRE_OK(creel_tree_create(&tree, item_type(), &(creel_tree_options){.order = CREEL_BY_BYTES}));
    tree->capacity = SMALL_NODES;
    if (!one_in(4))
        creel_tree_start_parallel_reads(tree);
    model state = {0};
    const subject tested = {operations, COUNT_OF(operations), keys, INSPECT, perform, predict,
                            &state,     sizeof state};
    history_begin(&tested);
    history_set_invariant(require_items);
    history_set_checker(check_tree);
    for (unsigned left = choose(history_scale(20, 100)); left > 0; left--)
        history_prepare(SET, choose(2 * keys));
    history_race();
    history_check();
    creel_tree_destroy(tree);
}
