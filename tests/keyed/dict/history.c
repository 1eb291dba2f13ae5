#include "keyed/dict/readers.h"
#include "keyed/invariants.h"
#include "proof/explorer/model.h"

enum { GET, SET, ADD, POP, UPDATE, UPDATE_MANY, FOR_EACH, REMOVE_IF, CLEAR, SIZE, SNAPSHOT, DRAIN };

static const operation operations[] = {
    [GET] = {"get", 5, false},           [SET] = {"set", 4, false},
    [ADD] = {"add", 3, false},           [POP] = {"pop", 3, false},
    [UPDATE] = {"update", 3, false},     [UPDATE_MANY] = {"update_many", 3, false},
    [CLEAR] = {"clear", 1, false},       [SIZE] = {"size", 2, false},
    [SNAPSHOT] = {"snapshot", 1, false}, [DRAIN] = {"drain", 1, false},
    [FOR_EACH] = {"for_each", 1, false}, [REMOVE_IF] = {"remove_if", 1, false},
};

enum { RACED_KEYS = 3 };

typedef struct {
    int64_t values[KEY_LIMIT]; /* 0: missing */
} model;

static creel_dict *dict;

static void check_invariants(void)
{
    require_sound_shards(&dict->shards);
}

static unsigned key_count;

static unsigned second_key(const call *request)
{
    return (request->key + 1 + request->amount % 2) % key_count;
}

static bool stores_both(const call *request)
{
    return request->value % 4 != 0;
}

static bool update_both(const void *const *current, void *next, void *ctx)
{
    const call *request = history_current_call();
    outcome *result = ctx;
    item *stored = next;
    yield();
    for (size_t i = 0; i < 2; i++) {
        result->value = digest(result->value, current[i] != NULL ? *(const item *)current[i] : 0);
        if (stores_both(request))
            stored[i] = item_new(request->value);
    }
    return stores_both(request);
}

/* A walk is one step for any one key, so here it looks for only one. */
static bool note_if_wanted(creel_key key, const void *value, void *ctx)
{
    const call *request = history_current_call();
    outcome *result = ctx;
    const bool is_wanted = key_number(key) == request->key;
    if (is_wanted)
        result->value = digest(result->value, *(const item *)value);
    return is_wanted || request->kind == FOR_EACH;
}

static creel_status store(const call *request)
{
    const item offered = item_new(request->value);
    const creel_key key = key_of(request->key);
    return item_settle(offered, request->kind == SET ? creel_dict_set(dict, key, &offered)
                                                     : creel_dict_add(dict, key, &offered));
}

static outcome perform(const call *request)
{
    const creel_key keys[] = {key_of(request->key), key_of(second_key(request))};
    item got;
    creel_snapshot *snapshot;
    outcome result = {0};
    switch (request->kind) {
    case GET:
        return gave_item(creel_dict_get(dict, keys[0], &got), &got);
    case SET:
    case ADD:
        return gave(store(request));
    case POP:
        return gave_item(creel_dict_pop(dict, keys[0], &got), &got);
    case UPDATE:
        result.status = creel_dict_update(dict, keys[0], update_item, &result);
        return result;
    case UPDATE_MANY:
        result.status = creel_dict_update_many(dict, keys, COUNT_OF(keys), update_both, &result);
        return result;
    case FOR_EACH:
        result.status = creel_dict_for_each(dict, note_if_wanted, &result);
        return result;
    case REMOVE_IF:
        result.status = creel_dict_remove_if(dict, note_if_wanted, &result, &result.count);
        return result;
    case CLEAR:
        return gave(creel_dict_clear(dict));
    case SIZE:
        return (outcome){.count = creel_dict_size(dict)};
    case SNAPSHOT:
        return gave_snapshot(creel_dict_snapshot(dict, &snapshot), &snapshot, false);
    default:
        return gave_snapshot(creel_dict_drain(dict, &snapshot), &snapshot, false);
    }
}

static outcome predict_whole(model *state, unsigned kind)
{
    outcome listing = {0};
    for (unsigned key = 0; key < KEY_LIMIT; key++) {
        if (state->values[key] != 0)
            list_entry(&listing, false, key, state->values[key]);
    }
    if (kind == CLEAR || kind == DRAIN)
        *state = (model){0};
    if (kind == SIZE)
        listing.value = 0;
    return kind == CLEAR ? gave(CREEL_OK) : listing;
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    int64_t *slot = &state->values[request->key];
    int64_t *second_slot = &state->values[second_key(request)];
    const int64_t old = *slot;
    const int64_t second_old = *second_slot;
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
    case UPDATE_MANY:
        if (stores_both(request))
            *slot = *second_slot = request->value;
        return gave_value(digest(digest(0, old), second_old));
    case FOR_EACH:
        return gave_value(old != 0 ? digest(0, old) : 0);
    case REMOVE_IF:
        *slot = 0;
        return (outcome){.value = old != 0 ? digest(0, old) : 0, .count = old != 0};
    default:
        return predict_whole(state, request->kind);
    }
}

static void require_size_and_items(const void *ctx)
{
    const model *state = ctx;
    size_t count = 0;
    for (unsigned key = 0; key < KEY_LIMIT; key++)
        count += state->values[key] != 0;
    REQUIRE_EQ(creel_shards_measure(&dict->shards).count, count);
    require_items_alive(count);
}

SCENARIO(history_dict)
{
    key_count = history_scale(RACED_KEYS, 200);
    REQUIRE_OK(creel_dict_create(&dict, item_type()));
    if (one_in(3))
        REQUIRE(creel_shards_split(&dict->shards));
    model state = {0};
    const subject tested = {operations, COUNT_OF(operations), key_count, DRAIN, perform, predict,
                            &state,     sizeof state};
    history_begin(&tested);
    history_set_checker(check_invariants);
    history_set_invariant(require_size_and_items);
    history_fill(SET, choose_fill());
    if (one_in(2))
        force_readers(dict);
    history_race();
    history_check();
    creel_dict_destroy(dict);
}
