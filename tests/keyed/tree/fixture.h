/* What the tree's unit tests share. */
#ifndef TESTS_TREE_FIXTURE_H
#define TESTS_TREE_FIXTURE_H

#include "keyed/tree/invariants.h"
#include "support/keyed.h"

#define NUMBER(number) creel_bytes(&(int64_t){(int64_t)(number)}, sizeof(int64_t))
#define RANGE(...) (&(creel_range){__VA_ARGS__})

static inline creel_tree *new_tree_with(const creel_type *type, creel_tree_options options, size_t capacity)
{
    creel_tree *tree;
    REQUIRE_OK(creel_tree_create(&tree, type, &options));
    tree->capacity = capacity;
    return tree;
}

static inline creel_tree *new_tree(const creel_type *type, creel_key_order order, size_t capacity)
{
    return new_tree_with(type, (creel_tree_options){.order = order}, capacity);
}

static inline int64_t number_in(creel_key key)
{
    return *(const int64_t *)key.data;
}

static inline bool always_true(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    return true;
}

#endif
