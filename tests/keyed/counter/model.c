/* Seeded calls on a counter and on a plain array must agree, far from the limits of int64_t and at them. */
#include "keyed/counter/fixture.h"

enum { KEYS = 12 };

struct model {
    creel_counter *counter;
    uint64_t seed;
    int64_t counts[KEYS];
};

/* Powers of two, give or take a little, find the borders between the counter's fast and exact paths. */
static int64_t choose_amount(struct model *model)
{
    const int64_t magnitude =
        (INT64_MAX >> test_random(&model->seed, 63)) - (int64_t)test_random(&model->seed, 99);
    return test_random(&model->seed, 2) ? magnitude : -magnitude - 1;
}

static creel_status model_add(struct model *model, size_t number, int64_t amount, int64_t min, int64_t max)
{
    int64_t sum;
    if (__builtin_add_overflow(model->counts[number], amount, &sum) || sum < min || sum > max)
        return CREEL_RANGE;
    model->counts[number] = sum;
    return CREEL_OK;
}

static void add_to_both(struct model *model, size_t number, int64_t amount)
{
    REQUIRE_STATUS(creel_counter_add(model->counter, MIXED_KEY(number), amount),
                   model_add(model, number, amount, INT64_MIN, INT64_MAX));
}

static void step_add(struct model *model, size_t number)
{
    add_to_both(model, number, choose_amount(model));
}

static void step_add_repeatedly(struct model *model, size_t number)
{
    const int64_t amount =
        test_random(&model->seed, 2) ? choose_amount(model) : (int64_t)test_random(&model->seed, 5) - 2;
    for (size_t i = test_random(&model->seed, ADDS_TO_HEAT); i > 0; i--)
        add_to_both(model, number, amount);
}

static void step_near_a_limit(struct model *model, size_t number)
{
    const int64_t gap = (int64_t)test_random(&model->seed, ADDS_TO_HEAT);
    const int64_t count = model->counts[number];
    add_to_both(model, number, count >= 0 ? INT64_MAX - count - gap : INT64_MIN - count + gap);
}

static void step_back_to_zero(struct model *model, size_t number)
{
    add_to_both(model, number, -(model->counts[number] / 2));
    add_to_both(model, number, -model->counts[number]);
}

static void step_add_within(struct model *model, size_t number)
{
    const int64_t amount = choose_amount(model);
    const int64_t bound = choose_amount(model);
    const int64_t min = bound < 0 ? bound : INT64_MIN;
    const int64_t max = bound < 0 ? INT64_MAX : bound;
    const creel_status status = model_add(model, number, amount, min, max);
    int64_t count = 0;
    REQUIRE_STATUS(creel_counter_add_within(model->counter, MIXED_KEY(number), amount, min, max, &count),
                   status);
    REQUIRE_EQ(count, status == CREEL_OK ? model->counts[number] : 0);
}

static void step_get(struct model *model, size_t number)
{
    REQUIRE_EQ(creel_counter_get(model->counter, MIXED_KEY(number)), model->counts[number]);
}

static void step_pop(struct model *model, size_t number)
{
    int64_t count = 0;
    REQUIRE_STATUS(creel_counter_pop(model->counter, MIXED_KEY(number), &count),
                   model->counts[number] ? CREEL_OK : CREEL_NOT_FOUND);
    REQUIRE_EQ(count, model->counts[number]);
    model->counts[number] = 0;
}

static void require_size_and_total(const struct model *model)
{
    int64_t sum = 0, total = 0;
    int wraps = 0;
    size_t size = 0;
    for (size_t i = 0; i < KEYS; i++) {
        size += model->counts[i] != 0;
        if (__builtin_add_overflow(sum, model->counts[i], &sum))
            wraps += model->counts[i] > 0 ? 1 : -1;
    }
    REQUIRE_STATUS(creel_counter_total(model->counter, &total), wraps ? CREEL_RANGE : CREEL_OK);
    REQUIRE_EQ(total, wraps ? 0 : sum);
    REQUIRE_EQ(creel_counter_size(model->counter), size);
}

static void step_whole(struct model *model, bool drain)
{
    creel_snapshot *snapshot;
    require_size_and_total(model);
    const size_t size = creel_counter_size(model->counter);
    REQUIRE_OK(drain ? creel_counter_drain(model->counter, &snapshot)
                     : creel_counter_most_common(model->counter, 0, &snapshot));
    REQUIRE_EQ(snapshot->count, size);
    const int64_t *counts = snapshot->values;
    for (size_t i = 0; i < size; i++) {
        int64_t *expected = &model->counts[test_key_number(snapshot->keys[i])];
        REQUIRE_EQ(counts[i], *expected);
        REQUIRE(i == 0 || counts[i - 1] >= counts[i]);
        if (drain)
            *expected = 0;
    }
    creel_snapshot_destroy(snapshot);
}

TEST_EACH(counter_agrees_with_a_model, 3)
{
    static void (*const steps[])(struct model *, size_t) = {step_add,
                                                            step_add_repeatedly,
                                                            step_add_repeatedly,
                                                            step_near_a_limit,
                                                            step_add_within,
                                                            step_back_to_zero,
                                                            step_get,
                                                            step_pop};
    struct model model = {.counter = new_counter(), .seed = (uint64_t)_i};
    for (size_t i = 1; i <= test_scale(30000, 300); i++) {
        const size_t number = test_random(&model.seed, KEYS);
        steps[test_random(&model.seed, COUNT_OF(steps))](&model, number);
        if (i % 50 == 0)
            step_whole(&model, i % 150 == 0);
    }
    creel_counter_destroy(model.counter);
}
