/* Seeded random calls on a list or a deque and on a plain array, which must agree after each one.
 * Items own memory, so the count of those alive shows that each is dropped exactly once. */
#include "support/items.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_SIZE = 300, MAX_BATCH = 20, VALUES = 200 };

struct model {
    creel_list *list;
    creel_deque *deque;
    size_t max_size;
    int items[MAX_SIZE + MAX_BATCH];
    size_t size;
    uint64_t random;
};
typedef void (*step_fn)(struct model *model);

static size_t draw(struct model *model, size_t bound)
{
    return test_random(&model->random, bound);
}

static int draw_value(struct model *model)
{
    return (int)draw(model, VALUES);
}

/* Now and then past either end. */
static ptrdiff_t draw_index(struct model *model)
{
    return (ptrdiff_t)draw(model, 2 * model->size + 5) - (ptrdiff_t)model->size - 2;
}

static creel_status model_locate(const struct model *model, ptrdiff_t index, size_t *position)
{
    *position = (size_t)index + (index < 0 ? model->size : 0);
    return *position < model->size ? CREEL_OK : CREEL_RANGE;
}

static creel_status model_find(const struct model *model, int value, size_t *position)
{
    for (*position = 0; *position < model->size; ++*position)
        if (model->items[*position] == value)
            return CREEL_OK;
    return CREEL_NOT_FOUND;
}

static void model_insert(struct model *model, size_t position, int value)
{
    memmove(&model->items[position + 1], &model->items[position], (model->size++ - position) * sizeof(int));
    model->items[position] = value;
}

static int model_remove(struct model *model, size_t position)
{
    const int value = model->items[position];
    memmove(&model->items[position], &model->items[position + 1], (--model->size - position) * sizeof(int));
    return value;
}

static void step_get(struct model *model)
{
    const ptrdiff_t index = draw_index(model);
    size_t position;
    int *item = NULL;
    REQUIRE_STATUS(model->list ? creel_list_get(model->list, index, &item)
                               : creel_deque_get(model->deque, index, &item),
                   model_locate(model, index, &position));
    if (item)
        REQUIRE_EQ(test_owned_take(item), model->items[position]);
}

static void step_append(struct model *model)
{
    const int value = draw_value(model);
    REQUIRE_OK(creel_list_append(model->list, OWNED(value)));
    model_insert(model, model->size, value);
}

static void step_append_unique(struct model *model)
{
    const int value = draw_value(model);
    int *item = test_owned_new(value);
    size_t position;
    const bool exists = model_find(model, value, &position) == CREEL_OK;
    REQUIRE_STATUS(creel_list_append_unique(model->list, &item), exists ? CREEL_EXISTS : CREEL_OK);
    if (exists)
        test_owned_take(item);
    else
        model_insert(model, model->size, value);
}

static void step_extend(struct model *model)
{
    int *items[MAX_BATCH] = {0};
    const size_t count = draw(model, MAX_BATCH);
    for (size_t i = 0; i < count; i++) {
        items[i] = test_owned_new(draw_value(model));
        model_insert(model, model->size, *items[i]);
    }
    REQUIRE_OK(creel_list_extend(model->list, items, count));
}

static void step_insert(struct model *model)
{
    const int value = draw_value(model);
    const ptrdiff_t index = draw_index(model);
    REQUIRE_OK(creel_list_insert(model->list, index, OWNED(value)));
    size_t position;
    if (model_locate(model, index, &position) != CREEL_OK)
        position = index < 0 ? 0 : model->size;
    model_insert(model, position, value);
}

static void step_set(struct model *model)
{
    const int value = draw_value(model);
    const ptrdiff_t index = draw_index(model);
    int *item = test_owned_new(value);
    size_t position;
    const creel_status expected = model_locate(model, index, &position);
    REQUIRE_STATUS(creel_list_set(model->list, index, &item), expected);
    if (expected == CREEL_OK)
        model->items[position] = value;
    else
        test_owned_take(item);
}

static void step_pop(struct model *model)
{
    const ptrdiff_t index = draw_index(model);
    size_t position;
    const creel_status located = model_locate(model, index, &position);
    int *item = NULL;
    REQUIRE_STATUS(creel_list_pop(model->list, index, &item), model->size ? located : CREEL_EMPTY);
    if (item)
        REQUIRE_EQ(test_owned_take(item), model_remove(model, position));
}

static void step_find_and_remove(struct model *model)
{
    int *wanted = INT(draw_value(model));
    size_t position;
    size_t index = SIZE_MAX;
    const creel_status expected = model_find(model, *wanted, &position);
    REQUIRE_STATUS(creel_list_find(model->list, &wanted, &index), expected);
    REQUIRE_EQ(index, expected == CREEL_OK ? position : SIZE_MAX);
    REQUIRE_STATUS(creel_list_remove(model->list, &wanted), expected);
    if (expected == CREEL_OK)
        model_remove(model, position);
}

static bool is_in_decade(const void *item, void *decade)
{
    return **(int *const *)item / 10 == *(int *)decade;
}

static void step_remove_if(struct model *model)
{
    int decade = draw_value(model) / 10;
    const size_t before = model->size;
    for (size_t i = before; i-- > 0;)
        if (model->items[i] / 10 == decade)
            model_remove(model, i);
    size_t removed;
    REQUIRE_OK(creel_list_remove_if(model->list, is_in_decade, &decade, &removed));
    REQUIRE_EQ(removed, before - model->size);
}

static void step_sort(struct model *model)
{
    REQUIRE_OK(creel_list_sort(model->list));
    qsort_r(model->items, model->size, sizeof(int), creel_type_int.compare, NULL);
}

static void step_reverse(struct model *model)
{
    REQUIRE_OK(creel_list_reverse(model->list));
    for (size_t i = 0; i < model->size; i++)
        model_insert(model, 0, model_remove(model, i));
}

static void step_push(struct model *model)
{
    const int value = draw_value(model);
    const bool front = draw(model, 2);
    REQUIRE_OK((front ? creel_deque_push_front : creel_deque_push_back)(model->deque, OWNED(value)));
    model_insert(model, front ? 0 : model->size, value);
    if (model->max_size && model->size > model->max_size)
        model_remove(model, front ? model->size - 1 : 0);
}

static void step_pop_end(struct model *model)
{
    const bool front = draw(model, 2);
    int *item = NULL;
    REQUIRE_STATUS((front ? creel_deque_pop_front : creel_deque_pop_back)(model->deque, &item),
                   model->size ? CREEL_OK : CREEL_EMPTY);
    if (item)
        REQUIRE_EQ(test_owned_take(item), model_remove(model, front ? 0 : model->size - 1));
}

static void step_rotate(struct model *model)
{
    const ptrdiff_t steps = draw_index(model);
    REQUIRE_OK(creel_deque_rotate(model->deque, steps));
    for (ptrdiff_t i = 0; i < steps && model->size > 0; i++)
        model_insert(model, 0, model_remove(model, model->size - 1));
    for (ptrdiff_t i = 0; i > steps && model->size > 0; i--) {
        const int first = model_remove(model, 0);
        model_insert(model, model->size, first);
    }
}

static void step_clear(struct model *model)
{
    REQUIRE_OK(model->list ? creel_list_clear(model->list) : creel_deque_clear(model->deque));
    model->size = 0;
}

static void compare_contents(const struct model *model)
{
    REQUIRE_EQ(test_owned_alive(), model->size);
    REQUIRE_EQ(model->list ? creel_list_size(model->list) : creel_deque_size(model->deque), model->size);
    creel_snapshot *snapshot;
    REQUIRE_OK(model->list ? creel_list_snapshot(model->list, &snapshot)
                           : creel_deque_snapshot(model->deque, &snapshot));
    REQUIRE_EQ(snapshot->count, model->size);
    for (size_t i = 0; i < model->size; i++)
        REQUIRE_EQ(*((int *const *)snapshot->values)[i], model->items[i]);
    creel_snapshot_destroy(snapshot);
}

static void run(struct model *model, const step_fn *steps, size_t count)
{
    for (size_t i = 0; i < test_scale(8000, 200); i++) {
        if (model->size >= MAX_SIZE || draw(model, 300) == 0)
            step_clear(model);
        else
            steps[draw(model, count)](model);
        compare_contents(model);
    }
}

TEST_EACH(list_agrees_with_its_model, 3)
{
    static const step_fn steps[] = {
        step_get, step_append, step_append_unique,   step_extend,    step_insert, step_set,
        step_pop, step_pop,    step_find_and_remove, step_remove_if, step_sort,   step_reverse};
    struct model model = {.random = (uint64_t)_i};
    REQUIRE_OK(creel_list_create(&model.list, &test_type_owned));
    run(&model, steps, COUNT_OF(steps));
    creel_list_destroy(model.list);
}

static const size_t max_sizes[] = {0, 1, 7, 16};

TEST_EACH(deque_agrees_with_its_model, COUNT_OF(max_sizes))
{
    static const step_fn steps[] = {step_get, step_push, step_push, step_pop_end, step_rotate};
    struct model model = {.max_size = max_sizes[_i], .random = (uint64_t)_i};
    REQUIRE_OK(creel_deque_create(&model.deque, &test_type_owned, model.max_size));
    run(&model, steps, COUNT_OF(steps));
    creel_deque_destroy(model.deque);
}
