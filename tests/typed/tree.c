#include "typed/items.h"

CREEL_DEFINE_TREE(point_tree, struct point);
CREEL_DEFINE_TREE_WITH(owned_tree, int *, copy_owned, drop_owned);

static const creel_tree_options by_bytes = {.order = CREEL_BY_BYTES};

static bool add_to_sum(creel_key key, const struct point *value, void *sum)
{
    (void)key;
    *(int *)sum += value->x;
    return true;
}

TEST(every_tree_call_reaches_its_own)
{
    const creel_range from_b = {.low = creel_str("b")}, last = {.limit = 1, .descending = true};
    point_tree *tree = NULL;
    REQUIRE_STATUS(point_tree_create(&tree, NULL), CREEL_INVALID);
    REQUIRE_STATUS(point_tree_create_with_type(&tree, &creel_type_int, &by_bytes), CREEL_INVALID);
    REQUIRE_OK(point_tree_create(&tree, &by_bytes));
    REQUIRE_OK(point_tree_add(tree, creel_str("a"), point(1)));
    REQUIRE_OK(point_tree_set(tree, creel_str("a"), point(2)));
    REQUIRE_STATUS(point_tree_add(tree, creel_str("a"), point(3)), CREEL_EXISTS);
    REQUIRE_OK(point_tree_update(tree, creel_str("b"), advance, &(int){20}));
    REQUIRE_OK(point_tree_set(tree, creel_str("c"), point(300)));

    struct point value;
    int sum = 0;
    size_t removed;
    creel_snapshot *snapshot;
    REQUIRE_OK(point_tree_for_each(tree, &from_b, add_to_sum, &sum));
    REQUIRE_EQ(sum, 320);
    REQUIRE_STATUS(point_tree_for_each(tree, NULL, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(point_tree_remove_if(tree, NULL, NULL, NULL, NULL), CREEL_INVALID);
    REQUIRE_OK(point_tree_snapshot(tree, &from_b, &snapshot));
    REQUIRE(snapshot->count == 2 && point_tree_size(tree) == 3);
    creel_snapshot_destroy(snapshot);
    REQUIRE_OK(point_tree_drain(tree, &last, &snapshot));
    REQUIRE(snapshot->count == 1 && is_point(point_tree_snapshot_values(snapshot)[0], 300));
    creel_snapshot_destroy(snapshot);
    REQUIRE(point_tree_remove_if(tree, &from_b, add_to_sum, &sum, &removed) == CREEL_OK && removed == 1);
    REQUIRE(point_tree_get(tree, creel_str("a"), &value) == CREEL_OK && is_point(value, 2));
    REQUIRE_OK(point_tree_pop(tree, creel_str("a"), &value));
    REQUIRE_EQ(creel_tree_size(point_tree_untyped(tree)), 0);
    point_tree_destroy(tree);
}

TEST(a_typed_tree_copies_and_drops)
{
    owned_tree *tree = NULL;
    int *copy;
    REQUIRE_OK(owned_tree_create(&tree, &by_bytes));
    REQUIRE_OK(owned_tree_set(tree, creel_str("a"), test_owned_new(1)));
    REQUIRE_OK(owned_tree_get(tree, creel_str("a"), &copy));
    REQUIRE_OK(owned_tree_clear(tree));
    REQUIRE(test_owned_alive() == 1 && test_owned_take(copy) == 1);
    owned_tree_destroy(tree);
}
