#ifndef TESTS_TREE_INVARIANTS_H
#define TESTS_TREE_INVARIANTS_H

#include "keyed/tree/internal.h"

/* The fewest slots that a node can work with. Eight keys then make a tree of two levels, and twenty of three.
 */
enum { SMALL_NODES = 4 };

/* The order of two keys, worked out with none of the library's code. */
int tree_order_of(const creel_tree_options *options, creel_key a, creel_key b);

/* Checks all that keyed/tree/internal.h and store/btree.h state, while no call is under way. */
void require_sound_tree(const creel_tree *tree);

#endif
