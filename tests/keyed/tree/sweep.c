#include "proof/sweep.h"
#include "keyed/tree/invariants.h"

/* In the second variant nodes are small, so one insertion can split several. */
static creel_status tree_create(subject *test)
{
    creel_tree *object = NULL;
    const creel_status status =
        creel_tree_create(&object, &fallible_type, &(creel_tree_options){.order = CREEL_BY_BYTES});
    if (status == CREEL_OK && test->variant)
        object->capacity = SMALL_NODES;
    test->object = object;
    return status;
}

static void tree_add(subject *test, int number)
{
    REQUIRE_OK(creel_tree_add(test->object, MIXED_KEY(number), OWNED(number)));
}

static void tree_describe(subject *test)
{
    creel_snapshot *snapshot;
    require_sound_tree(test->object);
    REQUIRE_OK(creel_tree_snapshot(test->object, NULL, &snapshot));
    note_snapshot(test, snapshot);
}

static void tree_destroy(subject *test)
{
    creel_tree_destroy(test->object);
}

static creel_status tree_set(subject *test)
{
    return creel_tree_set(test->object, MIXED_KEY(test->count), offer(test, 1));
}

static creel_status tree_add_new(subject *test)
{
    return creel_tree_add(test->object, SIZED_KEY(NEW, 64), offer(test, 1));
}

static creel_status tree_get(subject *test)
{
    return creel_tree_get(test->object, MIXED_KEY(0), test->received);
}

static creel_status tree_pop_all(subject *test)
{
    for (size_t i = 0; i < test->count; i++)
        REQUIRE_OK(creel_tree_pop(test->object, MIXED_KEY(i), NULL));
    return CREEL_OK;
}

static creel_status tree_update(subject *test)
{
    return creel_tree_update(test->object, MIXED_KEY(test->count / 2 * 2), store_offered, test);
}

static creel_status tree_clear(subject *test)
{
    return creel_tree_clear(test->object);
}

static creel_status tree_snapshot(subject *test)
{
    return creel_tree_snapshot(test->object, &(creel_range){.limit = BATCH}, &test->snapshot);
}

static creel_status tree_drain(subject *test)
{
    return creel_tree_drain(test->object, &(creel_range){.limit = BATCH, .descending = true},
                            &test->snapshot);
}

static bool is_not_a_tenth(creel_key key, const void *value, void *ctx)
{
    (void)value, (void)ctx;
    return test_key_number(key) % 10 != 9;
}

static creel_status tree_for_each(subject *test)
{
    return creel_tree_for_each(test->object, NULL, is_not_a_tenth, NULL);
}

static creel_status tree_remove_if(subject *test)
{
    return creel_tree_remove_if(test->object, NULL, is_not_a_tenth, NULL, NULL);
}

static const family tree = {2, tree_create, tree_add, tree_describe, tree_destroy, OWNED_BY_KEY};
static const call tree_calls[] = {
    CALL(tree_set, CAN_FAIL),          CALL(tree_add_new, CAN_FAIL), CALL(tree_get, CAN_FAIL),
    CALL(tree_pop_all, NEVER_FAILS),   CALL(tree_update, CAN_FAIL),  CALL(tree_clear, NEVER_FAILS),
    CALL(tree_snapshot, CAN_FAIL),     CALL(tree_drain, CAN_FAIL),   CALL(tree_for_each, NEVER_FAILS),
    CALL(tree_remove_if, NEVER_FAILS),
};
SWEEP(tree, tree_calls)
