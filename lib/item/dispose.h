/* Dropping the items of a store that has been taken out of its container. The caller holds no lock. */
#ifndef CREEL_LIB_ITEM_DISPOSE_H
#define CREEL_LIB_ITEM_DISPOSE_H

#include "store/heap.h"
#include "store/ring.h"

/* Both drop every item, and free the array. */
void creel_ring_dispose(const creel_ring *ring, const creel_type *type);
void creel_heap_dispose(const creel_heap *heap, const creel_type *type);

#endif
