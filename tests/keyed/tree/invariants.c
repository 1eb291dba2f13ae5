#include "keyed/tree/invariants.h"

#include "support/require.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int tree_order_of(const creel_tree_options *options, creel_key a, creel_key b)
{
    if (options->order == CREEL_BY_COMPARE)
        return options->compare(a, b, options->ctx);
    if (options->order != CREEL_BY_BYTES) {
        uint64_t x, y;
        memcpy(&x, a.data, sizeof x);
        memcpy(&y, b.data, sizeof y);
        if (x != y)
            return options->order == CREEL_BY_INT64 ? ORDER((int64_t)x, (int64_t)y) : ORDER(x, y);
    }
    const int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order != 0 ? order : ORDER(a.size, b.size);
}

static void require_sound_slots(const creel_tree *tree, const creel_btree_node *slots)
{
    const creel_key_order order = tree->options.order;
    creel_btree_buffer buffers[2];
    creel_key previous = {"", 0};
    for (size_t i = 0; i < slots->count; i++) {
        const creel_btree_entry entry = creel_btree_at(slots, i);
        const creel_key key = creel_btree_key_of(&entry, order, &buffers[i % 2]);
        const bool is_in_block = entry.size == CREEL_BTREE_IN_BLOCK;
        REQUIRE(is_in_block == (key.size > CREEL_BTREE_SHORT_KEY || creel_tree_has_large_values(tree)));
        REQUIRE(slots->skip == 0 || (is_in_block && key.size >= slots->skip));
        REQUIRE(entry.head == creel_btree_head(key, slots->skip, CREEL_BEFORE_KEY, order));
        REQUIRE(i == 0 || memcmp(previous.data, key.data, slots->skip) == 0);
        REQUIRE(i == 0 || tree_order_of(&tree->options, previous, key) < 0);
        previous = key;
    }
    for (size_t i = slots->count; i < CREEL_BTREE_SLOTS; i++)
        REQUIRE(slots->heads[i] == UINT64_MAX);
}

/* Gives the number of entries under the node. `last` is the entry before them, if `has_last`. */
/* NOLINTNEXTLINE(misc-no-recursion): one call for each level */
static size_t require_sound_node(const creel_tree *tree, const creel_tree_node *node, creel_btree_entry *last,
                                 bool has_last)
{
    const creel_btree_node *slots = &node->slots;
    REQUIRE(!creel_version_is_odd(&node->version) && !node->has_left && slots->count <= tree->capacity);
    REQUIRE(node == &tree->root ? slots->level == 0 || slots->count >= 2
                                : slots->count * 3U >= tree->capacity);
    require_sound_slots(tree, slots);
    if (slots->level == 0 && slots->count > 0) {
        const creel_btree_entry first = creel_btree_at(slots, 0);
        creel_btree_buffer a, b;
        REQUIRE(!has_last || tree_order_of(&tree->options, creel_btree_key_of(last, tree->options.order, &a),
                                           creel_btree_key_of(&first, tree->options.order, &b)) < 0);
        *last = creel_btree_at(slots, slots->count - 1U);
        return slots->count;
    }
    size_t size = 0;
    for (size_t i = 0; i < slots->count; i++) {
        const creel_tree_node *child = creel_tree_child(node, i);
        const creel_btree_entry own = creel_btree_at(slots, i), first = creel_btree_at(&child->slots, 0);
        REQUIRE(child->slots.level + 1 == slots->level && creel_btree_is_same_key(&own, &first));
        size += require_sound_node(tree, child, last, has_last || i > 0);
    }
    return size;
}

void require_sound_tree(const creel_tree *tree)
{
    creel_btree_entry last = {0};
    REQUIRE(!tree->changed && creel_link_is_empty(&tree->bookmarks));
    REQUIRE_EQ(require_sound_node(tree, &tree->root, &last, false), tree->size);
}
