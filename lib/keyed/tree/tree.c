/* Making and emptying a tree, and changing one key. */
#include "base/sized.h"
#include "keyed/tree/internal.h"

creel_status creel_tree_create_sized(creel_tree **tree, const creel_type *type,
                                     const creel_tree_options *options, size_t options_size)
{
    creel_tree_options given;
    if (!tree || !creel_sized_read(&given, sizeof given, options, options_size) ||
        given.order < CREEL_BY_BYTES || given.order > CREEL_BY_COMPARE ||
        (given.order == CREEL_BY_COMPARE) != (given.compare != NULL))
        return CREEL_INVALID;
    const creel_status status = creel_check_type(type, 0);
    if (status != CREEL_OK)
        return status;
    creel_tree *made = creel_alloc_aligned(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    made->type = *type;
    made->options = given;
    made->capacity = CREEL_BTREE_SLOTS;
    creel_mutex_init(&made->mutex);
    creel_mutex_init(&made->bookmarks_mutex);
    creel_link_init(&made->bookmarks);
    creel_btree_init(&made->root.slots, 0, given.order);
    *tree = made;
    return CREEL_OK;
}

/* Drops and retires all that is under a node. Readers may still be in there, so it writes to no node. They
 * see the tree as it was just before the clear, which their calls overlap. */
static void dispose_under(creel_tree *tree, creel_tree_node *node) /* NOLINT(misc-no-recursion): by level */
{
    for (size_t i = 0; i < node->slots.count; i++) {
        if (node->slots.level > 0) {
            dispose_under(tree, creel_tree_child(node, i));
            creel_readers_retire(&tree->readers, creel_tree_child(node, i), sizeof *node);
        } else {
            creel_item_drop(&tree->type, creel_tree_value_at(tree, node, i));
            creel_tree_retire_keys(tree, &node->slots, i, 1);
        }
    }
}

creel_status creel_tree_clear(creel_tree *tree)
{
    const creel_status status = creel_check_call(tree, true);
    if (status != CREEL_OK)
        return status;
    creel_tree_lock(tree);
    creel_tree_node old = {.slots = tree->root.slots};
    creel_tree_begin_write(tree, &tree->root);
    creel_btree_init(&tree->root.slots, 0, tree->options.order);
    tree->size = 0;
    CREEL_FOR_EACH_LINK (link, &tree->bookmarks)
        CREEL_CONTAINER_OF(link, creel_tree_bookmark, link)->has_next = false;
    creel_tree_unlock(tree);
    dispose_under(tree, &old);
    creel_readers_collect(&tree->readers);
    return CREEL_OK;
}

size_t creel_tree_size(creel_tree *tree)
{
    if (creel_check_call(tree, true) != CREEL_OK)
        return 0;
    creel_mutex_lock(&tree->mutex);
    const size_t size = tree->size;
    creel_mutex_unlock(&tree->mutex);
    return size;
}

/* A `drop` may call the tree, so it stays whole until nothing is left. */
void creel_tree_destroy(creel_tree *tree)
{
    if (creel_check_call(tree, true) != CREEL_OK)
        return;
    while (creel_tree_size(tree) > 0)
        creel_tree_clear(tree);
    creel_tree_destroy_locks(tree);
    creel_readers_destroy(&tree->readers);
    creel_free(tree);
}

/* Does all of an insertion that can fail. */
static bool prepare_tree_entry(creel_tree *tree, const creel_btree_probe *probe, creel_tree_path *path,
                               creel_btree_entry *entry)
{
    *entry = (creel_btree_entry){.head = probe->head, .tail.bits = probe->tail, .size = probe->size};
    if (!creel_tree_make_room(tree, path))
        return false;
    if (probe->size <= CREEL_BTREE_SHORT_KEY && !creel_tree_has_large_values(tree))
        return true;
    creel_btree_key *block = entry->tail.key = creel_alloc(creel_tree_block_size(tree, probe->key.size));
    if (!block)
        return false;
    block->size = probe->key.size;
    creel_move(block->bytes, probe->key.data, block->size);
    block->bytes[block->size] = '\0';
    entry->size = CREEL_BTREE_IN_BLOCK;
    return true;
}

/* A set, add, pop or update. */
struct tree_change {
    creel_action action;
    creel_status refusal;   /* CREEL_EXISTS or CREEL_NOT_FOUND, if that ends the call */
    const void *value;      /* to store */
    void *old;              /* gets the value that is replaced or removed. NULL: that is dropped */
    creel_update_fn update; /* if there is one, it chooses the action and the value */
    void *ctx;
};

static CREEL_INLINE creel_status check_tree_change(const creel_tree *tree, creel_key key,
                                                   const struct tree_change *change)
{
    const bool lacks_value = tree && change->action == CREEL_STORE && tree->type.size > 0 && !change->value;
    return creel_tree_check_key(creel_check_call(tree, !lacks_value), tree, key);
}

static CREEL_INLINE void replace_tree_value(creel_tree *tree, creel_tree_node *leaf, void *stored,
                                            const void *value)
{
    if (creel_is_word(tree->type.size)) {
        creel_word_replace(stored, value, tree->type.size);
    } else {
        creel_tree_begin_write(tree, leaf);
        creel_move(stored, value, tree->type.size);
    }
}

/* Room for a missing key is made before `update` runs, so that storing cannot fail afterwards. Gets are kept
 * from the leaf too: `update` may change what the value points to, so no get of that key may succeed
 * meanwhile. */
static CREEL_INLINE creel_status change_tree_key(creel_tree *tree, creel_key key, struct tree_change change)
{
    creel_status status = check_tree_change(tree, key, &change);
    if (status != CREEL_OK)
        return status;
    const size_t size = tree->type.size;
    const creel_btree_probe probe = creel_btree_probe_for(key, CREEL_BEFORE_KEY, tree->options.order);
    CREEL_ITEM_BUFFER(next, size);
    CREEL_ITEM_BUFFER(discarded, size);
    creel_tree_path path;
    creel_btree_entry entry = {0};
    creel_tree_lock(tree);
    void *stored = creel_tree_seek(tree, &probe, &path);
    status = change.refusal == (stored ? CREEL_EXISTS : CREEL_NOT_FOUND) ? change.refusal : CREEL_OK;
    if (status == CREEL_OK && !stored && !prepare_tree_entry(tree, &probe, &path, &entry))
        status = CREEL_NO_MEMORY;
    creel_action action = status == CREEL_OK ? change.action : CREEL_KEEP;
    if (status == CREEL_OK && change.update) {
        creel_tree_begin_write(tree, path.nodes[0]);
        action = creel_item_update(&tree->type, tree, change.update, change.ctx, stored, next);
        change.value = next;
    }
    const bool displaces = stored && (action == CREEL_STORE || action == CREEL_REMOVE);
    if (displaces && (change.old || tree->type.drop))
        creel_move(change.old ? change.old : discarded, stored, size);
    if (action == CREEL_STORE && !stored) {
        creel_move(creel_tree_value_of(tree, entry.tail.key, &entry.value), change.value, size);
        creel_tree_insert(tree, &path, &entry);
    } else if (action == CREEL_STORE) {
        replace_tree_value(tree, path.nodes[0], stored, change.value);
    } else if (displaces) {
        creel_tree_remove(tree, &path, 1);
    }
    creel_tree_unlock(tree);
    if (displaces && !change.old)
        creel_item_drop(&tree->type, discarded);
    if (action != CREEL_STORE && entry.size == CREEL_BTREE_IN_BLOCK)
        creel_free(entry.tail.key);
    return (unsigned)action <= CREEL_REMOVE ? status : CREEL_INVALID;
}

creel_status creel_tree_set(creel_tree *tree, creel_key key, const void *value)
{
    return change_tree_key(tree, key, (struct tree_change){CREEL_STORE, .value = value});
}

creel_status creel_tree_add(creel_tree *tree, creel_key key, const void *value)
{
    return change_tree_key(tree, key, (struct tree_change){CREEL_STORE, CREEL_EXISTS, .value = value});
}

creel_status creel_tree_pop(creel_tree *tree, creel_key key, void *value)
{
    return change_tree_key(tree, key, (struct tree_change){CREEL_REMOVE, CREEL_NOT_FOUND, .old = value});
}

creel_status creel_tree_update(creel_tree *tree, creel_key key, creel_update_fn update, void *ctx)
{
    return change_tree_key(update ? tree : NULL, key, (struct tree_change){.update = update, .ctx = ctx});
}
