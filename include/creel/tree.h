/* A map in key order; with items of size 0, a sorted set. See creel_tree(3). */
#ifndef CREEL_TREE_H
#define CREEL_TREE_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_tree creel_tree;

/* There is no default, because the bytes of an integer sort wrongly. Under the two integer orders a key
 * starts with a native 64-bit integer, and any bytes after it break ties. */
typedef enum creel_key_order {
    CREEL_BY_BYTES = 1,
    CREEL_BY_INT64,
    CREEL_BY_UINT64,
    CREEL_BY_COMPARE
} creel_key_order;

typedef struct creel_tree_options {
    creel_key_order order;
    int (*compare)(creel_key a, creel_key b, void *ctx); /* for CREEL_BY_COMPARE; a locked callback */
    void *ctx;
} creel_tree_options;

/* From `low` up to but not including `high`. A bound whose `data` is NULL is no bound, so the empty key as a
 * bound is creel_str(""). A NULL range is everything. */
typedef struct creel_range {
    creel_key low, high;
    creel_key prefix; /* only keys that start with these bytes, if there are any */
    size_t limit;     /* on the entries that are met; 0: none */
    bool excludes_low, includes_high, descending;
    void *reserved[2]; /* zero */
} creel_range;

CREEL_MUST_CHECK creel_status creel_tree_create_sized(creel_tree **tree, const creel_type *type,
                                                      const creel_tree_options *options, size_t options_size);
CREEL_MUST_CHECK static inline creel_status creel_tree_create(creel_tree **tree, const creel_type *type,
                                                              const creel_tree_options *options)
{
    return creel_tree_create_sized(tree, type, options, sizeof *options);
}
void creel_tree_destroy(creel_tree *tree);

/* Copies the value. A NULL `value` only tests for the key. */
creel_status creel_tree_get(creel_tree *tree, creel_key key, void *value);
/* set replaces a value that is there; add gives CREEL_EXISTS. */
creel_status creel_tree_set(creel_tree *tree, creel_key key, const void *value);
creel_status creel_tree_add(creel_tree *tree, creel_key key, const void *value);
/* Moves the value out. A NULL `value` drops it. */
creel_status creel_tree_pop(creel_tree *tree, creel_key key, void *value);
/* Reads and changes one key as one step. */
creel_status creel_tree_update(creel_tree *tree, creel_key key, creel_update_fn update, void *ctx);

creel_status creel_tree_clear(creel_tree *tree);
size_t creel_tree_size(creel_tree *tree);

/* Each at one instant, in the range's order. snapshot copies the entries; drain moves them out. */
creel_status creel_tree_snapshot(creel_tree *tree, const creel_range *range, creel_snapshot **snapshot);
creel_status creel_tree_drain(creel_tree *tree, const creel_range *range, creel_snapshot **snapshot);

/* These go through the range in steps, while other threads go on. A key that stays is met exactly once.
 * for_each stops when `visit` gives false. `removed` is optional. */
creel_status creel_tree_for_each(creel_tree *tree, const creel_range *range, creel_entry_fn visit, void *ctx);
creel_status creel_tree_remove_if(creel_tree *tree, const creel_range *range, creel_entry_fn match, void *ctx,
                                  size_t *removed);

CREEL_END_DECLS

#endif
