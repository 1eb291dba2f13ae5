/* A B+tree with one mutex for writers, and a version in each node for readers that take no lock (optimistic
 * lock coupling). Whenever the mutex is free:
 *
 *   - Every leaf is at level 0, and every node but the root is at least a third full.
 *   - Each slot of an inner node has the first key of its child. So every key in the tree is that of a live
 *     entry, which owns the key's block, and `compare` is never shown a key that was removed.
 *   - Every version is even, except in nodes that have left the tree.
 *
 * A writer makes a node's version odd before it changes the node's slots or narrows the keys that lead to it,
 * and leaves it odd until it unlocks. So no reader sees half of a split, or half of a drain. The root never
 * moves: the tree grows by pushing the root's slots down into a new child. */
#ifndef CREEL_LIB_KEYED_TREE_INTERNAL_H
#define CREEL_LIB_KEYED_TREE_INTERNAL_H

#include "base/link.h"
#include "item/item.h"
#include "store/btree.h"
#include "sync/readers.h"
#include "sync/version.h"

/* With nodes a third full, one more level would take more memory than 57 bits can address. */
enum { CREEL_TREE_LEVELS = 16 };
enum { CREEL_TREE_READ_LOCKS = 16 };

typedef struct creel_tree_read_lock {
    _Alignas(CREEL_CACHE_LINE) creel_mutex mutex;
} creel_tree_read_lock;

typedef struct creel_tree_node {
    struct creel_tree_node *next_changed;
    creel_version_word version;
    bool has_left; /* the tree, and is retired at the unlock */
    creel_btree_node slots;
} creel_tree_node;

struct creel_tree {
    creel_type type;
    creel_tree_options options;
    creel_readers readers;
    size_t capacity; /* of a node. Tests lower it, so that a few keys make a tall tree */

    _Alignas(CREEL_CACHE_LINE) creel_mutex mutex; /* guards the next four */
    creel_tree_read_lock *read_locks;             /* may be NULL; see lock.c */
    unsigned read_locks_taken;                    /* a bit for each that may be held */
    creel_tree_node *changed;                     /* the nodes whose versions this holder has made odd */
    size_t size;

    uint64_t changes; /* while this stays the same, a path stays valid. It is guarded as the nodes are */
    creel_link bookmarks;
    /* Walks hold this, inside their other lock, to add or remove a bookmark. A writer has kept them out. */
    creel_mutex bookmarks_mutex;

    _Alignas(CREEL_CACHE_LINE) creel_tree_node root;
};

/* The way from the root to a gap between two entries. Both arrays are indexed by level. In an inner node the
 * index is that of a child, and in the leaf it is the number of entries before the gap. */
typedef struct creel_tree_path {
    creel_tree_node *nodes[CREEL_TREE_LEVELS];
    size_t indexes[CREEL_TREE_LEVELS];
} creel_tree_path;

/* The entry that a walk will meet next, while it has let go of its lock. Whoever removes that entry moves
 * the bookmark on. So a walk needs no copy of a key, which could take an allocation. */
typedef struct creel_tree_bookmark {
    creel_link link;
    creel_btree_entry next;
    bool has_next, is_descending;
} creel_tree_bookmark;

/* Passes on the `status` of an earlier check that failed. */
static inline creel_status creel_tree_check_key(creel_status status, const creel_tree *tree, creel_key key)
{
    if (status != CREEL_OK)
        return status;
    const bool is_short = key.size < sizeof(uint64_t) && creel_order_is_integer(tree->options.order);
    return is_short ? CREEL_INVALID : creel_check_key(key);
}

/* A value that does not fit in its slot follows the key in a block. */
static CREEL_INLINE bool creel_tree_has_large_values(const creel_tree *tree)
{
    return tree->type.size > sizeof(creel_btree_word);
}

static CREEL_INLINE size_t creel_tree_value_offset(size_t key_size)
{
    const size_t alignment = _Alignof(max_align_t);
    return (sizeof(creel_btree_key) + key_size + alignment) / alignment * alignment;
}

static inline size_t creel_tree_block_size(const creel_tree *tree, size_t key_size)
{
    return creel_tree_has_large_values(tree) ? creel_tree_value_offset(key_size) + tree->type.size
                                             : sizeof(creel_btree_key) + key_size + 1;
}

static CREEL_INLINE void *creel_tree_value_of(const creel_tree *tree, creel_btree_key *block,
                                              creel_btree_word *word)
{
    return creel_tree_has_large_values(tree) ? (char *)block + creel_tree_value_offset(block->size)
                                             : (void *)word;
}

static CREEL_INLINE void *creel_tree_value_at(const creel_tree *tree, creel_tree_node *leaf, size_t index)
{
    return creel_tree_value_of(tree, leaf->slots.rest[index].tail.key, &leaf->slots.rest[index].value);
}

static CREEL_INLINE creel_tree_node *creel_tree_child(const creel_tree_node *node, size_t index)
{
    return CREEL_READ_ONCE(node->slots.rest[index].value.child);
}

/* lock.c */

/* For a reader that has had to wait for the mutex, and now holds it. Makes the reader stripes and the read
 * locks, which a tree that is not shared never needs. Without them, reads go on taking the mutex. */
void creel_tree_start_parallel_reads(creel_tree *tree);
/* Returns once no read lock is held. It needs the mutex. */
void creel_tree_await_readers(creel_tree *tree);
/* Gives the lock that it has taken: a read lock, or else the mutex. */
creel_mutex *creel_tree_lock_to_read(creel_tree *tree);
void creel_tree_destroy_locks(creel_tree *tree);

/* Locks the tree for a change. */
static CREEL_INLINE void creel_tree_lock(creel_tree *tree)
{
    creel_mutex_lock(&tree->mutex);
    if (tree->read_locks_taken)
        creel_tree_await_readers(tree);
}

/* search.c. All need the mutex or a read lock. */

/* How many of the node's keys come before a bound. */
size_t creel_tree_rank(const creel_tree *tree, creel_tree_node *node, const creel_btree_probe *bound);
/* Leads to the gap before the key, and gives its value, or NULL if it is missing. */
void *creel_tree_seek(creel_tree *tree, const creel_btree_probe *probe, creel_tree_path *path);
/* Leads from the path's node at `level` to the first or the last gap under it. */
void creel_tree_seek_end(creel_tree_path *path, size_t level, bool is_last);
/* Makes sure that the path's leaf has an entry on the given side of the gap. False at the end of the tree. */
bool creel_tree_approach(const creel_tree *tree, creel_tree_path *path, bool is_descending);
void creel_tree_set_bookmark(const creel_tree *tree, creel_tree_path *path, creel_tree_bookmark *bookmark);

/* change.c. All but the last need creel_tree_lock, and keep the path leading to the same gap. */

/* Comes before any change to a node, and keeps its version word odd until the unlock. */
void creel_tree_begin_write(creel_tree *tree, creel_tree_node *node);
/* Ends every change of this holder's. */
void creel_tree_unlock(creel_tree *tree);
/* Makes room for one entry. Without the memory, the path is lost but the entries are the same. */
bool creel_tree_make_room(creel_tree *tree, creel_tree_path *path);
void creel_tree_insert(creel_tree *tree, const creel_tree_path *path, const creel_btree_entry *entry);
/* Removes entries after the gap, and does nothing to their values. Only the root may lose all it has. */
void creel_tree_remove(creel_tree *tree, creel_tree_path *path, size_t count);
/* Retires the blocks of those entries that have one. The entries are out of reach, so it needs no mutex. */
void creel_tree_retire_keys(creel_tree *tree, const creel_btree_node *leaf, size_t first, size_t count);

#endif
