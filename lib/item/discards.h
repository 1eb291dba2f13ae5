/* Holds the items that a call takes out of a container, until it has unlocked and can drop them. */
#ifndef CREEL_LIB_ITEM_DISCARDS_H
#define CREEL_LIB_ITEM_DISCARDS_H

#include "store/heap.h"
#include "store/ring.h"

typedef struct creel_discards {
    const creel_type *type;
    void *local; /* on the caller's stack */
    void *items; /* `local`, a block of their own, or NULL if they need no dropping */
    size_t count;
} creel_discards;

/* How many items fit on the stack. It is at least one, so discarding a single item cannot fail. */
static inline size_t creel_discards_local_count(const creel_type *type)
{
    return type->size > 0 && type->size < 256 ? 256 / type->size : 1;
}

/* Declares `name`, empty. */
#define CREEL_DISCARDS(name, item_type)                                                                      \
    CREEL_ITEM_BUFFER(name##_local, creel_discards_local_count(item_type) * (item_type)->size);              \
    creel_discards name = {.type = (item_type), .local = name##_local}

/* Makes room for `count` items, which the caller then moves to `items` unless that is NULL. */
bool creel_discards_reserve(creel_discards *discards, size_t count);

/* Both move out the items that match, testing each once as a locked callback of `container`. The memory that
 * they need follows the matches. Without it they return false, and the store is unchanged. */
bool creel_discards_filter_ring(creel_discards *discards, creel_ring *ring, const void *container,
                                creel_predicate_fn match, void *ctx);
bool creel_discards_filter_heap(creel_discards *discards, creel_heap *heap, const void *container,
                                creel_predicate_fn match, void *ctx);

/* With no lock held. */
void creel_discards_drop(const creel_discards *discards);

#endif
