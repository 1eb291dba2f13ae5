/* Seeded calls on a dict and on a plain array must agree, and leave alive exactly the values held. */
#include "support/keyed.h"

enum { KEYS = 96, BATCH = 3, MISSING = 0 };

struct model {
    creel_dict *dict;
    uint64_t seed;
    int values[KEYS];
    int last_value;
    size_t number; /* of the key that this step works on */
};

static creel_status found(const struct model *model)
{
    return model->values[model->number] == MISSING ? CREEL_NOT_FOUND : CREEL_OK;
}

static int *new_value(struct model *model, size_t number)
{
    model->values[number] = ++model->last_value;
    return test_owned_new(model->last_value);
}

static int value_of(const void *item)
{
    return item ? **(int *const *)item : MISSING;
}

static void step_get(struct model *model)
{
    int *item = NULL;
    REQUIRE_STATUS(creel_dict_get(model->dict, MIXED_KEY(model->number), &item), found(model));
    REQUIRE_EQ(item ? test_owned_take(item) : MISSING, model->values[model->number]);
}

static void step_set(struct model *model)
{
    int *item = new_value(model, model->number);
    REQUIRE_OK(creel_dict_set(model->dict, MIXED_KEY(model->number), &item));
}

static void step_add(struct model *model)
{
    const bool exists = found(model) == CREEL_OK;
    int *item = exists ? NULL : new_value(model, model->number);
    REQUIRE_STATUS(creel_dict_add(model->dict, MIXED_KEY(model->number), &item),
                   exists ? CREEL_EXISTS : CREEL_OK);
}

static void step_pop(struct model *model)
{
    int *item = NULL;
    REQUIRE_STATUS(creel_dict_pop(model->dict, MIXED_KEY(model->number), &item), found(model));
    REQUIRE_EQ(item ? test_owned_take(item) : MISSING, model->values[model->number]);
    model->values[model->number] = MISSING;
}

static creel_action update_one(const void *current, void *next, void *ctx)
{
    struct model *model = ctx;
    const creel_action action = (creel_action)test_random(&model->seed, 3);
    REQUIRE_EQ(value_of(current), model->values[model->number]);
    if (action == CREEL_STORE)
        *(int **)next = new_value(model, model->number);
    if (action == CREEL_REMOVE)
        model->values[model->number] = MISSING;
    return action;
}

static void step_update(struct model *model)
{
    REQUIRE_OK(creel_dict_update(model->dict, MIXED_KEY(model->number), update_one, model));
}

static bool update_batch(const void *const *current, void *next, void *ctx)
{
    struct model *model = ctx;
    const bool store = test_random(&model->seed, 2);
    for (size_t i = 0; i < BATCH; i++) {
        const size_t number = (model->number + i) % KEYS;
        REQUIRE_EQ(value_of(current[i]), model->values[number]);
        REQUIRE(!((int **)next)[i]);
        if (store)
            ((int **)next)[i] = new_value(model, number);
    }
    return store;
}

static void step_update_many(struct model *model)
{
    const creel_key keys[BATCH] = {MIXED_KEY(model->number), MIXED_KEY((model->number + 1) % KEYS),
                                   MIXED_KEY((model->number + 2) % KEYS)};
    REQUIRE_OK(creel_dict_update_many(model->dict, keys, BATCH, update_batch, model));
}

static size_t model_size(const struct model *model)
{
    size_t size = 0;
    for (size_t i = 0; i < KEYS; i++)
        size += model->values[i] != MISSING;
    return size;
}

static void require_contents(const struct model *model, creel_snapshot *snapshot)
{
    bool seen[KEYS] = {0};
    REQUIRE_EQ(snapshot->count, model_size(model));
    for (size_t i = 0; i < snapshot->count; i++) {
        const size_t number = test_key_number(snapshot->keys[i]);
        REQUIRE(number < KEYS && !seen[number]);
        REQUIRE_EQ(value_of((int *const *)snapshot->values + i), model->values[number]);
        seen[number] = true;
    }
    creel_snapshot_destroy(snapshot);
}

static void step_whole(struct model *model)
{
    const size_t choice = test_random(&model->seed, 4);
    creel_snapshot *snapshot;
    REQUIRE_OK((choice == 0 ? creel_dict_drain : creel_dict_snapshot)(model->dict, &snapshot));
    require_contents(model, snapshot);
    if (choice == 1)
        REQUIRE_OK(creel_dict_clear(model->dict));
    for (size_t i = 0; i < KEYS && choice <= 1; i++)
        model->values[i] = MISSING;
}

TEST_EACH(dict_agrees_with_a_model, 3)
{
    static void (*const steps[])(struct model *) = {step_get, step_set,    step_add,
                                                    step_pop, step_update, step_update_many};
    struct model model = {.seed = (uint64_t)_i};
    REQUIRE_OK(creel_dict_create(&model.dict, &test_type_owned));
    for (size_t i = 1; i <= test_scale(50000, 1000); i++) {
        model.number = test_random(&model.seed, KEYS);
        steps[test_random(&model.seed, COUNT_OF(steps))](&model);
        if (i % 128 == 0)
            step_whole(&model);
        REQUIRE_EQ(creel_dict_size(model.dict), model_size(&model));
        REQUIRE_EQ(test_owned_alive(), model_size(&model));
    }
    creel_dict_destroy(model.dict);
}
