/* creel's tree. Its setting is the order of its keys. */
#include "calls.h"

static void *tree_create(UNUSED size_t size, int order)
{
    const creel_tree_options options = {.order = (creel_key_order)order};
    creel_tree *tree = NULL;
    if (creel.tree_create_sized)
        CHECK(creel.tree_create_sized(&tree, creel.type_int64, &options, sizeof options) == CREEL_OK);
    return tree;
}

static void tree_put(void *tree, struct key key, uint64_t value)
{
    CHECK(creel.tree_set(tree, creel_bytes(key.data, key.size), &value) == CREEL_OK);
}

static bool tree_get(void *tree, struct key key, uint64_t *value)
{
    return creel.tree_get(tree, creel_bytes(key.data, key.size), value) == CREEL_OK;
}

static bool tree_remove(void *tree, struct key key)
{
    return creel.tree_pop(tree, creel_bytes(key.data, key.size), NULL) == CREEL_OK;
}

static uint64_t tree_total(void *tree)
{
    return creel.tree_size(tree);
}

static bool add_value(UNUSED creel_key key, const void *value, void *sum)
{
    *(uint64_t *)sum += *(const uint64_t *)value;
    return true;
}

uint64_t tree_sum_range(void *tree, struct key low, size_t limit)
{
    const creel_range range = {.low = creel_bytes(low.data, low.size), .limit = limit};
    uint64_t sum = 0;
    CHECK(creel.tree_for_each(tree, &range, add_value, &sum) == CREEL_OK);
    return sum;
}

const struct keyed_calls tree_calls = {
    .create = tree_create, .put = tree_put, .get = tree_get, .remove = tree_remove, .total = tree_total};
