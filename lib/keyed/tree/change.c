/* Inserting and removing entries, and keeping the tree balanced.
 *
 * A full node shares its entries with a neighbour that has room, and splits only if neither has. That keeps
 * nodes about four fifths full, whether keys come in order or at random. */
#include "keyed/tree/internal.h"

void creel_tree_begin_write(creel_tree *tree, creel_tree_node *node)
{
    CREEL_ASSERT_HELD(&tree->mutex);
    CREEL_ASSERT(!tree->read_locks_taken);
    tree->changes++;
    if (creel_version_is_odd(&node->version))
        return;
    creel_version_begin_write(&node->version);
    node->next_changed = tree->changed;
    tree->changed = node;
}

void creel_tree_unlock(creel_tree *tree)
{
    for (creel_tree_node *node; (node = tree->changed);) {
        tree->changed = node->next_changed;
        if (node->has_left)
            creel_readers_retire(&tree->readers, node, sizeof *node);
        else
            creel_version_end_write(&node->version);
    }
    const bool has_readers = creel_readers_stripes(&tree->readers);
    creel_mutex_unlock(&tree->mutex);
    if (has_readers)
        creel_version_flush();
}

/* The path's node at `level` is the child at `index` or the next. This divides the entries of those two
 * evenly, or else gives them all to the left one. */
static void share_entries(creel_tree *tree, creel_tree_path *path, size_t level, size_t index, bool merges)
{
    creel_tree_node *parent = path->nodes[level + 1];
    creel_tree_node *left = creel_tree_child(parent, index);
    creel_tree_node *right = creel_tree_child(parent, index + 1);
    creel_tree_begin_write(tree, parent);
    creel_tree_begin_write(tree, left);
    creel_tree_begin_write(tree, right);
    const size_t total = (size_t)left->slots.count + right->slots.count;
    const size_t left_count = merges ? total : total / 2;
    const size_t position = path->indexes[level] + (path->nodes[level] == right ? left->slots.count : 0);
    creel_btree_share(&left->slots, &right->slots, left_count);
    if (merges) {
        creel_btree_erase(&parent->slots, index + 1, 1);
        right->has_left = true;
    } else {
        const creel_btree_entry first = creel_btree_at(&right->slots, 0);
        creel_btree_set_key(&parent->slots, index + 1, &first);
    }
    /* A gap between two leaves belongs to the left one, since a key for it is less than the right one's. */
    const bool is_in_right = position >= left_count + (level == 0);
    path->nodes[level] = is_in_right ? right : left;
    path->indexes[level] = is_in_right ? position - left_count : position;
    path->indexes[level + 1] = index + is_in_right;
}

/* A neighbour with little room is not worth the copying. Below the first child, the index wraps round. */
static bool share_with_neighbour(creel_tree *tree, creel_tree_path *path, size_t level, size_t index)
{
    const creel_tree_node *parent = path->nodes[level + 1];
    if (index >= parent->slots.count ||
        creel_tree_child(parent, index)->slots.count + 2U > tree->capacity - tree->capacity / 16)
        return false;
    share_entries(tree, path, level, creel_min(index, path->indexes[level + 1]), false);
    return true;
}

/* Gives the parent of the path's node a slot for `child`, under one of that node's keys. */
static void adopt_child(creel_tree *tree, const creel_tree_path *path, size_t level, size_t index,
                        creel_tree_node *child)
{
    creel_btree_entry entry = creel_btree_at(&path->nodes[level]->slots, index == 0 ? 0 : tree->capacity / 2);
    entry.value.child = child;
    creel_tree_begin_write(tree, path->nodes[level + 1]);
    creel_btree_insert(&path->nodes[level + 1]->slots, index, &entry);
}

/* The node's parent has room, or it is the root, whose slots then move down into a child first. */
static bool split_node(creel_tree *tree, creel_tree_path *path, size_t level)
{
    creel_tree_node *root = &tree->root, *right = creel_alloc_zeroed(sizeof *right);
    if (right && path->nodes[level] == root)
        path->nodes[level] = creel_alloc_zeroed(sizeof *root);
    if (!right || !path->nodes[level]) {
        creel_free(right);
        return false;
    }
    creel_btree_init(&right->slots, level, root->slots.order);
    if (level == root->slots.level) {
        CREEL_ASSERT(level + 1 < CREEL_TREE_LEVELS);
        creel_tree_begin_write(tree, root);
        path->nodes[level]->slots = root->slots;
        creel_btree_init(&root->slots, level + 1, root->slots.order);
        path->nodes[level + 1] = root;
        path->indexes[level + 1] = 0;
        adopt_child(tree, path, level, 0, path->nodes[level]);
    }
    adopt_child(tree, path, level, path->indexes[level + 1] + 1, right);
    share_entries(tree, path, level, path->indexes[level + 1], false);
    return true;
}

/* It splits from the top down, so that the tree is sound after each split. */
bool creel_tree_make_room(creel_tree *tree, creel_tree_path *path)
{
    size_t splits = 0;
    for (; splits <= tree->root.slots.level && path->nodes[splits]->slots.count == tree->capacity; splits++)
        if (splits < tree->root.slots.level &&
            (share_with_neighbour(tree, path, splits, path->indexes[splits + 1] - 1) ||
             share_with_neighbour(tree, path, splits, path->indexes[splits + 1] + 1)))
            break;
    while (splits > 0)
        if (!split_node(tree, path, --splits))
            return false;
    return true;
}

/* Gives a leaf's new first key to each ancestor that has the old one. */
static void pass_up_first_key(creel_tree *tree, const creel_tree_path *path, size_t index)
{
    for (size_t level = 1; level <= tree->root.slots.level; level++) {
        const creel_btree_entry first = creel_btree_at(&path->nodes[0]->slots, index);
        creel_tree_begin_write(tree, path->nodes[level]);
        creel_btree_set_key(&path->nodes[level]->slots, path->indexes[level], &first);
        if (path->indexes[level] > 0)
            break;
    }
}

void creel_tree_insert(creel_tree *tree, const creel_tree_path *path, const creel_btree_entry *entry)
{
    creel_tree_begin_write(tree, path->nodes[0]);
    creel_btree_insert(&path->nodes[0]->slots, path->indexes[0], entry);
    if (path->indexes[0] == 0)
        pass_up_first_key(tree, path, 0);
    tree->size++;
}

static void move_bookmarks_on(creel_tree *tree, const creel_tree_path *path, size_t count)
{
    const size_t first = path->indexes[0];
    CREEL_FOR_EACH_LINK (link, &tree->bookmarks) {
        creel_tree_bookmark *bookmark = CREEL_CONTAINER_OF(link, creel_tree_bookmark, link);
        for (size_t i = first; bookmark->has_next && i < first + count; i++) {
            const creel_btree_entry going = creel_btree_at(&path->nodes[0]->slots, i);
            if (creel_btree_is_same_key(&bookmark->next, &going)) {
                creel_tree_path beyond = *path;
                beyond.indexes[0] = bookmark->is_descending ? first : first + count;
                creel_tree_set_bookmark(tree, &beyond, bookmark);
            }
        }
    }
}

/* Nodes merge only if that leaves room, or a key that comes and goes could split and merge them in turn. */
static void refill_nodes(creel_tree *tree, creel_tree_path *path)
{
    creel_tree_node *root = &tree->root;
    const size_t top = root->slots.level;
    for (size_t level = 0; level < top && path->nodes[level]->slots.count * 3U < tree->capacity; level++) {
        const creel_tree_node *parent = path->nodes[level + 1];
        const size_t left = path->indexes[level + 1] - (path->indexes[level + 1] > 0);
        const creel_tree_node *a = creel_tree_child(parent, left), *b = creel_tree_child(parent, left + 1);
        share_entries(tree, path, level, left,
                      (size_t)a->slots.count + b->slots.count <= tree->capacity * 3 / 4);
    }
    if (top > 0 && root->slots.count == 1) {
        root->slots = path->nodes[top - 1]->slots;
        path->nodes[top - 1]->has_left = true;
        path->nodes[top - 1] = root;
    }
}

void creel_tree_retire_keys(creel_tree *tree, const creel_btree_node *leaf, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        creel_btree_key *block = leaf->rest[i].tail.key;
        if (leaf->sizes[i] == CREEL_BTREE_IN_BLOCK)
            creel_readers_retire(&tree->readers, block, creel_tree_block_size(tree, block->size));
    }
}

void creel_tree_remove(creel_tree *tree, creel_tree_path *path, size_t count)
{
    creel_tree_node *leaf = path->nodes[0];
    const size_t first = path->indexes[0];
    CREEL_ASSERT(count < leaf->slots.count || leaf == &tree->root);
    move_bookmarks_on(tree, path, count);
    creel_tree_begin_write(tree, leaf);
    if (first == 0)
        pass_up_first_key(tree, path, count);
    creel_tree_retire_keys(tree, &leaf->slots, first, count);
    creel_btree_erase(&leaf->slots, first, count);
    tree->size -= count;
    refill_nodes(tree, path);
}
