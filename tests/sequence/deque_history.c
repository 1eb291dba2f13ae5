#include "proof/explorer/model.h"

enum { PUSH_BACK, PUSH_FRONT, POP_BACK, POP_FRONT, GET, ROTATE, CLEAR, SIZE, SNAPSHOT };

static const operation operations[] = {
    [PUSH_BACK] = {"push_back", 3, false},
    [PUSH_FRONT] = {"push_front", 3, false},
    [POP_BACK] = {"pop_back", 3, false},
    [POP_FRONT] = {"pop_front", 3, false},
    [GET] = {"get", 2, false},
    [ROTATE] = {"rotate", 2, false},
    [CLEAR] = {"clear", 1, false},
    [SIZE] = {"size", 1, false},
    [SNAPSHOT] = {"snapshot", 1, false},
};

static creel_deque *deque;
static size_t max_size;
static unsigned offsets; /* how many are in use, half of them negative */

static ptrdiff_t offset_of(const call *request)
{
    return (ptrdiff_t)request->key - (ptrdiff_t)offsets / 2;
}

static outcome perform(const call *request)
{
    item got;
    creel_snapshot *snapshot;
    switch (request->kind) {
    case PUSH_BACK:
        return gave(creel_deque_push_back(deque, &(item){item_new(request->value)}));
    case PUSH_FRONT:
        return gave(creel_deque_push_front(deque, &(item){item_new(request->value)}));
    case POP_BACK:
        return gave_item(creel_deque_pop_back(deque, &got), &got);
    case POP_FRONT:
        return gave_item(creel_deque_pop_front(deque, &got), &got);
    case GET:
        return gave_item(creel_deque_get(deque, offset_of(request), &got), &got);
    case ROTATE:
        return gave(creel_deque_rotate(deque, offset_of(request)));
    case CLEAR:
        return gave(creel_deque_clear(deque));
    case SIZE:
        return gave_value((int64_t)creel_deque_size(deque));
    default:
        return gave_snapshot(creel_deque_snapshot(deque, &snapshot), &snapshot, true);
    }
}

static void push(row *items, bool at_back, int64_t value)
{
    if (max_size != 0 && items->count == max_size)
        row_remove(items, at_back ? 0 : items->count - 1);
    row_insert(items, at_back ? items->count : 0, value);
}

static int64_t pop(row *items, bool at_back)
{
    return row_remove(items, at_back ? items->count - 1 : 0);
}

static void rotate(row *items, ptrdiff_t steps)
{
    const bool rightwards = steps > 0;
    for (ptrdiff_t left = rightwards ? steps : -steps; left > 0 && items->count > 0; left--)
        push(items, !rightwards, pop(items, rightwards));
}

static outcome predict(void *ctx, const call *request)
{
    row *items = ctx;
    const size_t index = (size_t)row_index(items, offset_of(request));
    switch (request->kind) {
    case PUSH_BACK:
    case PUSH_FRONT:
        push(items, request->kind == PUSH_BACK, request->value);
        return gave(CREEL_OK);
    case POP_BACK:
    case POP_FRONT:
        return items->count == 0 ? gave(CREEL_EMPTY) : gave_value(pop(items, request->kind == POP_BACK));
    case GET:
        return index < items->count ? gave_value(items->values[index]) : gave(CREEL_RANGE);
    case ROTATE:
        rotate(items, offset_of(request));
        return gave(CREEL_OK);
    case CLEAR:
        items->count = 0;
        return gave(CREEL_OK);
    case SIZE:
        return gave_value((int64_t)items->count);
    default:
        return row_listing(items);
    }
}

static void require_same_size(const void *model)
{
    const row *items = model;
    REQUIRE_EQ(creel_deque_size(deque), items->count);
    require_items_alive(items->count);
}

SCENARIO(history_deque)
{
    const unsigned fill = choose_fill();
    max_size = one_in(2) ? 0 : fill + choose(3);
    REQUIRE_OK(creel_deque_create(&deque, item_type(), max_size));
    offsets = history_scale(4, 4U << choose(6));
    row items = {0};
    const subject tested = {operations, COUNT_OF(operations), offsets, SNAPSHOT, perform, predict,
                            &items,     sizeof items};
    history_begin(&tested);
    history_set_invariant(require_same_size);
    history_fill(one_in(2) ? PUSH_BACK : PUSH_FRONT, fill);
    history_race();
    history_check();
    creel_deque_destroy(deque);
}
