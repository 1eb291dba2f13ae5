#include "item/dispose.h"

#include "item/item.h"

void creel_ring_dispose(const creel_ring *ring, const creel_type *type)
{
    for (size_t i = 0; type->drop && i < ring->count; i++)
        creel_item_drop(type, creel_ring_at(ring, i));
    creel_free(ring->slots);
}

void creel_heap_dispose(const creel_heap *heap, const creel_type *type)
{
    for (size_t i = 0; type->drop && i < heap->count; i++)
        creel_item_drop(type, creel_heap_at(heap, i)->item);
    creel_heap_free(heap);
}
