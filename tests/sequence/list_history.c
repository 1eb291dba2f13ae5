#include "proof/explorer/model.h"

#include <stdlib.h>

enum {
    APPEND,
    APPEND_UNIQUE,
    EXTEND,
    INSERT,
    GET,
    SET,
    POP,
    FIND,
    REMOVE,
    REMOVE_IF,
    SORT,
    REVERSE,
    CLEAR,
    SIZE,
    SNAPSHOT
};

static const operation operations[] = {
    [APPEND] = {"append", 4, false},     [APPEND_UNIQUE] = {"append_unique", 3, false},
    [EXTEND] = {"extend", 1, false},     [INSERT] = {"insert", 2, false},
    [GET] = {"get", 2, false},           [SET] = {"set", 2, false},
    [POP] = {"pop", 4, false},           [FIND] = {"find", 1, false},
    [REMOVE] = {"remove", 2, false},     [REMOVE_IF] = {"remove_if", 1, false},
    [SORT] = {"sort", 1, false},         [REVERSE] = {"reverse", 1, false},
    [CLEAR] = {"clear", 1, false},       [SIZE] = {"size", 1, false},
    [SNAPSHOT] = {"snapshot", 1, false},
};

enum { MAX_BATCH = 20 };

static creel_list *list;
static unsigned indexes; /* how many are in use, half of them negative */

static ptrdiff_t index_of(const call *request)
{
    return (ptrdiff_t)request->key - (ptrdiff_t)indexes / 2;
}

/* A batch is the call's value, followed by copies of `amount`. Few are long, so that rows fit. */
static size_t batch_size(const call *request)
{
    return request->value % 32 == 0 ? MAX_BATCH : 2;
}

static creel_status extend(item first, const call *request)
{
    item batch[MAX_BATCH] = {first};
    for (size_t i = 1; i < batch_size(request); i++)
        batch[i] = item_new(request->amount);
    return creel_list_extend(list, batch, batch_size(request));
}

/* Calls that search use the few values that `amount` has, so that they find each other's items. */
static creel_status store(const call *request)
{
    const item offered = item_new(request->kind == APPEND_UNIQUE ? request->amount : request->value);
    switch (request->kind) {
    case APPEND:
        return item_settle(offered, creel_list_append(list, &offered));
    case APPEND_UNIQUE:
        return item_settle(offered, creel_list_append_unique(list, &offered));
    case EXTEND:
        return extend(offered, request);
    case INSERT:
        return creel_list_insert(list, index_of(request), &offered);
    default:
        return item_settle(offered, creel_list_set(list, index_of(request), &offered));
    }
}

static outcome perform(const call *request)
{
    const item sought = request->amount;
    item got;
    creel_snapshot *snapshot;
    outcome result = {0};
    switch (request->kind) {
    case GET:
        return gave_item(creel_list_get(list, index_of(request), &got), &got);
    case POP:
        return gave_item(creel_list_pop(list, index_of(request), &got), &got);
    case FIND:
        result.status = creel_list_find(list, &sought, &result.count);
        return result;
    case REMOVE:
        return gave(creel_list_remove(list, &sought));
    case REMOVE_IF:
        result.status = creel_list_remove_if(list, item_is_odd, NULL, &result.count);
        return result;
    case SORT:
        return gave(creel_list_sort(list));
    case REVERSE:
        return gave(creel_list_reverse(list));
    case CLEAR:
        return gave(creel_list_clear(list));
    case SIZE:
        return gave_value((int64_t)creel_list_size(list));
    case SNAPSHOT:
        return gave_snapshot(creel_list_snapshot(list, &snapshot), &snapshot, true);
    default:
        return gave(store(request));
    }
}

static outcome predict_indexed(row *items, const call *request)
{
    const ptrdiff_t index = row_index(items, index_of(request));
    const ptrdiff_t count = (ptrdiff_t)items->count;
    if (request->kind == INSERT) {
        const ptrdiff_t at_most_count = index < count ? index : count;
        row_insert(items, index < 0 ? 0 : (size_t)at_most_count, request->value);
        return gave(CREEL_OK);
    }
    if (request->kind == POP && count == 0)
        return gave(CREEL_EMPTY);
    if (index < 0 || index >= count)
        return gave(CREEL_RANGE);
    if (request->kind == SET) {
        items->values[index] = (uint16_t)request->value;
        return gave(CREEL_OK);
    }
    return gave_value(request->kind == GET ? items->values[index] : row_remove(items, (size_t)index));
}

static outcome predict_search(row *items, const call *request)
{
    const size_t index = row_find(items, request->amount);
    if (request->kind == APPEND_UNIQUE) {
        if (index < items->count)
            return gave(CREEL_EXISTS);
        row_insert(items, index, request->amount);
        return gave(CREEL_OK);
    }
    if (index == items->count)
        return gave(CREEL_NOT_FOUND);
    if (request->kind == FIND)
        return (outcome){.count = index};
    row_remove(items, index);
    return gave(CREEL_OK);
}

static int compare_values(const void *left, const void *right)
{
    return *(const uint16_t *)left - *(const uint16_t *)right;
}

static outcome predict(void *ctx, const call *request)
{
    row *items = ctx;
    switch (request->kind) {
    case APPEND:
        row_insert(items, items->count, request->value);
        break;
    case EXTEND:
        row_insert(items, items->count, request->value);
        for (size_t i = 1; i < batch_size(request); i++)
            row_insert(items, items->count, request->amount);
        break;
    case APPEND_UNIQUE:
    case FIND:
    case REMOVE:
        return predict_search(items, request);
    case REMOVE_IF:
        return (outcome){.count = row_remove_odd(items)};
    case SORT:
        qsort(items->values, items->count, sizeof *items->values, compare_values);
        break;
    case REVERSE:
        for (size_t i = 0; i < items->count; i++)
            row_insert(items, 0, row_remove(items, i));
        break;
    case CLEAR:
        items->count = 0;
        break;
    case SIZE:
        return gave_value((int64_t)items->count);
    case SNAPSHOT:
        return row_listing(items);
    default:
        return predict_indexed(items, request);
    }
    return gave(CREEL_OK);
}

static void require_same_size(const void *model)
{
    const row *items = model;
    REQUIRE_EQ(creel_list_size(list), items->count);
    require_items_alive(items->count);
}

SCENARIO(history_list)
{
    REQUIRE_OK(creel_list_create(&list, item_type()));
    indexes = history_scale(5, 5U << choose(6));
    row items = {0};
    const subject tested = {operations, COUNT_OF(operations), indexes, SNAPSHOT, perform, predict,
                            &items,     sizeof items};
    history_begin(&tested);
    history_set_invariant(require_same_size);
    history_fill(APPEND, choose_fill());
    history_race();
    history_check();
    creel_list_destroy(list);
}
