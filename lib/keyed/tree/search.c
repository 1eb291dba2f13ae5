/* Finding and getting a key, with a lock or without one, and moving from leaf to leaf. */
#include "keyed/tree/internal.h"

/* Without a lock, a node may change at any moment, so a search validates what it has read before it
 * follows a pointer. If that fails it may give any rank, as its caller validates too. */
struct tree_search {
    const creel_tree *tree;
    const creel_btree_probe *probe;
    bool is_unlocked;
    creel_tree_node *node;
    uint32_t seen; /* the node's version */
    bool is_found;
    size_t rank; /* how many of the node's keys are less than the probe */
};

static CREEL_INLINE bool is_node_whole(const struct tree_search *search)
{
    return !search->is_unlocked || creel_version_validate(&search->node->version, search->seen);
}

/* Under a built-in order, the slot's head is known to equal the probe's. */
static CREEL_INLINE int compare_with_slot(const struct tree_search *search, size_t index)
{
    const creel_btree_probe *probe = search->probe;
    const creel_btree_entry entry = creel_btree_at(&search->node->slots, index);
    if (probe->order != CREEL_BY_COMPARE && entry.size != CREEL_BTREE_IN_BLOCK)
        return probe->tail == entry.tail.bits ? probe->size - entry.size
                                              : (probe->tail > entry.tail.bits) * 2 - 1;
    if (!is_node_whole(search))
        return 0;
    creel_btree_buffer buffer;
    const creel_key key = creel_btree_key_of(&entry, probe->order, &buffer);
    if (probe->order != CREEL_BY_COMPARE)
        return creel_btree_compare(probe, key);
    const void *outer = creel_guard_enter(search->tree);
    const int order = search->tree->options.compare(probe->key, key, search->tree->options.ctx);
    creel_guard_leave(outer);
    return order;
}

/* Bisects the slots whose heads tie with the probe's. It takes the probe to have the prefix that the heads
 * skip, which needs checking only if the key is not found. */
static CREEL_NOINLINE bool search_by_keys(const struct tree_search *search, size_t *rank)
{
    const creel_btree_node *slots = &search->node->slots;
    const creel_btree_probe *probe = search->probe;
    const size_t count = CREEL_READ_ONCE(slots->count), skip = CREEL_READ_ONCE(slots->skip);
    size_t low = 0, high = count;
    if (probe->order != CREEL_BY_COMPARE) {
        const uint64_t head = creel_btree_head(probe->key, skip, probe->side, probe->order);
        for (high = low = creel_btree_rank(slots, head); high < count && slots->heads[high] == head;)
            high++;
    }
    while (low < high) {
        *rank = (low + high) / 2;
        const int order = compare_with_slot(search, *rank);
        if (order == 0)
            return true;
        low = order > 0 ? *rank + 1 : low;
        high = order < 0 ? *rank : high;
    }
    const creel_btree_key *first = CREEL_READ_ONCE(slots->rest[0].tail.key);
    const int order =
        skip > 0 && is_node_whole(search) ? creel_btree_compare(probe, creel_bytes(first->bytes, skip)) : 0;
    *rank = order < -1 ? 0 : order > 1 ? count : low;
    return false;
}

/* The slow path is given copies, so that the search can stay in registers. */
static CREEL_INLINE void search_node(struct tree_search *search)
{
    const creel_btree_node *slots = &search->node->slots;
    const creel_btree_probe *probe = search->probe;
    if (CREEL_LIKELY(slots->skip == 0 && probe->order != CREEL_BY_COMPARE)) {
        const size_t rank = search->rank = creel_btree_rank(slots, probe->head);
        search->is_found = rank < CREEL_READ_ONCE(slots->count) && slots->heads[rank] == probe->head;
        if (!search->is_found ||
            (slots->sizes[rank] == probe->size && slots->rest[rank].tail.bits == probe->tail))
            return;
    }
    struct tree_search copy = *search;
    search->is_found = search_by_keys(&copy, &copy.rank);
    search->rank = copy.rank;
}

size_t creel_tree_rank(const creel_tree *tree, creel_tree_node *node, const creel_btree_probe *bound)
{
    struct tree_search search = {tree, bound, .node = node};
    search_node(&search);
    return search.rank + (search.is_found && bound->side == CREEL_AFTER_KEY);
}

/* A leaf is seldom in the cache. This fetches its values along with its heads, and not after them. */
static CREEL_INLINE void prefetch_leaf(const creel_tree_node *leaf)
{
#pragma GCC unroll 16
    for (size_t offset = 0; offset < sizeof *leaf; offset += CREEL_CACHE_LINE / 2)
        __builtin_prefetch((const unsigned char *)leaf + offset);
}

/* From the root to a leaf. Without a lock, a parent is validated before its child is read at all, and
 * again once the child's version is known. The second time shows that the key still led to that child. */
static CREEL_INLINE bool descend_tree(struct tree_search *search, creel_tree_path *path)
{
    for (size_t level = CREEL_READ_ONCE(search->node->slots.level);; level--) {
        search_node(search);
        /* A key that is less than all belongs under the first child. */
        path->indexes[level] = search->rank - (level > 0 && !search->is_found && search->rank > 0);
        path->nodes[level] = search->node;
        if (level == 0)
            return true;
        creel_tree_node *child = creel_tree_child(search->node, path->indexes[level]);
        if (!is_node_whole(search))
            return false;
        if (level == 1)
            prefetch_leaf(child);
        const uint32_t seen = search->is_unlocked ? creel_version_begin_read(&child->version) : 0;
        if (!is_node_whole(search))
            return false;
        search->node = child;
        search->seen = seen;
    }
}

void *creel_tree_seek(creel_tree *tree, const creel_btree_probe *probe, creel_tree_path *path)
{
    CREEL_ASSERT(!creel_holds_no_mutex());
    struct tree_search search = {tree, probe, .node = &tree->root};
    descend_tree(&search, path);
    return search.is_found ? creel_tree_value_at(tree, search.node, search.rank) : NULL;
}

static CREEL_NOINLINE creel_status lock_tree_and_get(creel_tree *tree, const creel_btree_probe *probe,
                                                     void *value)
{
    if (!creel_mutex_try_lock(&tree->mutex)) {
        creel_mutex_lock(&tree->mutex);
        creel_tree_start_parallel_reads(tree);
    }
    creel_tree_path path;
    const void *stored = creel_tree_seek(tree, probe, &path);
    const creel_status status = stored ? creel_item_read(&tree->type, tree, value, stored) : CREEL_NOT_FOUND;
    creel_mutex_unlock(&tree->mutex);
    return status;
}

creel_status creel_tree_get(creel_tree *tree, creel_key key, void *value)
{
    const bool is_valid = tree && (creel_type_is_readable(&tree->type) || !value);
    const creel_status status = creel_tree_check_key(creel_check_call(tree, is_valid), tree, key);
    if (status != CREEL_OK)
        return status;
    const creel_btree_probe probe = creel_btree_probe_for(key, CREEL_BEFORE_KEY, tree->options.order);
    creel_reader *reader = creel_readers_enter(&tree->readers);
    if (!reader)
        return lock_tree_and_get(tree, &probe, value);
    struct tree_search search = {tree, &probe, true, &tree->root,
                                 .seen = creel_version_begin_read(&tree->root.version)};
    CREEL_ITEM_BUFFER(copy, tree->type.size);
    creel_tree_path path;
    bool is_whole = descend_tree(&search, &path);
    if (is_whole && search.is_found) {
        struct creel_btree_rest *rest = &search.node->slots.rest[search.rank];
        creel_btree_key *block = CREEL_READ_ONCE(rest->tail.key);
        is_whole = !creel_tree_has_large_values(tree) || is_node_whole(&search);
        if (is_whole)
            creel_version_copy(copy, creel_tree_value_of(tree, block, &rest->value), tree->type.size);
    }
    is_whole = is_whole && is_node_whole(&search);
    creel_reader_leave(reader);
    if (!is_whole)
        return lock_tree_and_get(tree, &probe, value);
    return search.is_found ? creel_item_read(&tree->type, tree, value, copy) : CREEL_NOT_FOUND;
}

void creel_tree_seek_end(creel_tree_path *path, size_t level, bool is_last)
{
    for (; level > 0; level--) {
        path->indexes[level] = is_last ? path->nodes[level]->slots.count - 1U : 0;
        path->nodes[level - 1] = creel_tree_child(path->nodes[level], path->indexes[level]);
    }
    prefetch_leaf(path->nodes[0]);
    path->indexes[0] = is_last ? path->nodes[0]->slots.count : 0;
}

bool creel_tree_approach(const creel_tree *tree, creel_tree_path *path, bool is_descending)
{
    size_t level = 0;
    while (path->indexes[level] + (level > 0 && !is_descending) ==
           (is_descending ? 0 : path->nodes[level]->slots.count))
        if (level++ == tree->root.slots.level)
            return false;
    if (level > 0) {
        const size_t index = is_descending ? --path->indexes[level] : ++path->indexes[level];
        path->nodes[level - 1] = creel_tree_child(path->nodes[level], index);
        creel_tree_seek_end(path, level - 1, is_descending);
    }
    return true;
}

void creel_tree_set_bookmark(const creel_tree *tree, creel_tree_path *path, creel_tree_bookmark *bookmark)
{
    bookmark->has_next = creel_tree_approach(tree, path, bookmark->is_descending);
    if (bookmark->has_next)
        bookmark->next = creel_btree_at(&path->nodes[0]->slots, path->indexes[0] - bookmark->is_descending);
}
