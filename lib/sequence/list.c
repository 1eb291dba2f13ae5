#include "item/discards.h"
#include "sequence/sequence.h"
#include "store/sort.h"

#include <creel/list.h>

/* A list is a sequence under another name. */
static creel_sequence *list_sequence(creel_list *list)
{
    return (creel_sequence *)list;
}

creel_status creel_list_create(creel_list **list, const creel_type *type)
{
    creel_status status = CREEL_INVALID;
    creel_sequence *made = list ? creel_sequence_create(type, 0, &status) : NULL;
    if (made)
        *list = (creel_list *)made;
    return status;
}

void creel_list_destroy(creel_list *list)
{
    creel_sequence_destroy(list_sequence(list));
}

static bool find_locked(const creel_sequence *self, const void *item, size_t *position)
{
    CREEL_ASSERT(creel_lock_is_entered(&self->lock));
    for (size_t i = 0; i < self->ring.count; i++) {
        if (creel_item_equal(&self->type, self, creel_ring_at(&self->ring, i), item)) {
            *position = i;
            return true;
        }
    }
    return false;
}

creel_status creel_list_append(creel_list *list, const void *item)
{
    creel_sequence *self = list_sequence(list);
    creel_status status = creel_sequence_enter(self, item);
    if (status != CREEL_OK)
        return status;
    status = creel_sequence_insert_locked(self, self->ring.count, item);
    creel_lock_leave(&self->lock);
    return status;
}

creel_status creel_list_append_unique(creel_list *list, const void *item)
{
    creel_sequence *self = list_sequence(list);
    creel_status status = creel_sequence_enter(self, item);
    if (status != CREEL_OK)
        return status;
    size_t position;
    status = find_locked(self, item, &position) ? CREEL_EXISTS
                                                : creel_sequence_insert_locked(self, self->ring.count, item);
    creel_lock_leave(&self->lock);
    return status;
}

creel_status creel_list_extend(creel_list *list, const void *items, size_t count)
{
    creel_sequence *self = list_sequence(list);
    creel_status status = creel_sequence_enter(self, items || count == 0);
    if (status != CREEL_OK)
        return status;
    if (!creel_array_fits(count, self->type.size))
        status = CREEL_TOO_BIG;
    else if (!creel_ring_reserve(&self->ring, count))
        status = CREEL_NO_MEMORY;
    else if (count > 0)
        creel_ring_append(&self->ring, items, count);
    creel_lock_leave(&self->lock);
    return status;
}

creel_status creel_list_insert(creel_list *list, ptrdiff_t index, const void *item)
{
    creel_sequence *self = list_sequence(list);
    creel_status status = creel_sequence_enter(self, item);
    if (status != CREEL_OK)
        return status;
    size_t position;
    if (!creel_sequence_locate(self, index, &position))
        position = index < 0 ? 0 : self->ring.count;
    status = creel_sequence_insert_locked(self, position, item);
    creel_lock_leave(&self->lock);
    return status;
}

creel_status creel_list_get(creel_list *list, ptrdiff_t index, void *item)
{
    return creel_sequence_get(list_sequence(list), index, item);
}

creel_status creel_list_set(creel_list *list, ptrdiff_t index, const void *item)
{
    creel_sequence *self = list_sequence(list);
    const creel_status status = creel_sequence_enter(self, item);
    if (status != CREEL_OK)
        return status;
    size_t position;
    if (!creel_sequence_locate(self, index, &position)) {
        creel_lock_leave(&self->lock);
        return CREEL_RANGE;
    }
    CREEL_ITEM_BUFFER(replaced, self->type.size);
    void *slot = creel_ring_at(&self->ring, position);
    creel_move(replaced, slot, self->type.size);
    creel_move(slot, item, self->type.size);
    creel_lock_leave(&self->lock);
    creel_item_drop(&self->type, replaced);
    return CREEL_OK;
}

creel_status creel_list_pop(creel_list *list, ptrdiff_t index, void *item)
{
    return creel_sequence_pop(list_sequence(list), index, item);
}

creel_status creel_list_find(creel_list *list, const void *item, size_t *index)
{
    creel_sequence *self = list_sequence(list);
    const creel_status status = creel_sequence_enter(self, item);
    if (status != CREEL_OK)
        return status;
    size_t unwanted;
    const bool found = find_locked(self, item, index ? index : &unwanted);
    creel_lock_leave(&self->lock);
    return found ? CREEL_OK : CREEL_NOT_FOUND;
}

creel_status creel_list_remove(creel_list *list, const void *item)
{
    creel_sequence *self = list_sequence(list);
    const creel_status status = creel_sequence_enter(self, item);
    if (status != CREEL_OK)
        return status;
    size_t position;
    if (!find_locked(self, item, &position)) {
        creel_lock_leave(&self->lock);
        return CREEL_NOT_FOUND;
    }
    creel_sequence_discard_and_unlock(self, position);
    return CREEL_OK;
}

creel_status creel_list_remove_if(creel_list *list, creel_predicate_fn match, void *ctx, size_t *removed)
{
    creel_sequence *self = list_sequence(list);
    const creel_status status = creel_sequence_enter(self, match);
    if (status != CREEL_OK)
        return status;
    CREEL_DISCARDS(discards, &self->type);
    const bool is_done = creel_discards_filter_ring(&discards, &self->ring, self, match, ctx);
    creel_ring_trim(&self->ring);
    creel_lock_leave(&self->lock);
    if (is_done && removed)
        *removed = discards.count;
    creel_discards_drop(&discards);
    return is_done ? CREEL_OK : CREEL_NO_MEMORY;
}

/* Once the items are out in one array, the ring's own slots can be the sort's spare. */
static creel_status sort_locked(creel_sequence *self)
{
    CREEL_ASSERT(creel_lock_is_entered(&self->lock));
    const creel_ring *ring = &self->ring;
    void *items = creel_alloc(ring->count * ring->item_size);
    if (!items)
        return CREEL_NO_MEMORY;
    creel_ring_read_many(ring, ring->head, items, ring->count);
    const void *outer = creel_guard_enter(self);
    creel_sort(items, ring->slots, ring->count, ring->item_size, self->type.compare, self->type.ctx);
    creel_guard_leave(outer);
    creel_ring_write_many(ring, ring->head, items, ring->count);
    creel_free(items);
    return CREEL_OK;
}

creel_status creel_list_sort(creel_list *list)
{
    creel_sequence *self = list_sequence(list);
    creel_status status = creel_sequence_enter(self, self && self->type.compare);
    if (status != CREEL_OK)
        return status;
    if (self->ring.count > 1)
        status = sort_locked(self);
    creel_lock_leave(&self->lock);
    return status;
}

creel_status creel_list_reverse(creel_list *list)
{
    creel_sequence *self = list_sequence(list);
    const creel_status status = creel_sequence_enter(self, true);
    if (status != CREEL_OK)
        return status;
    creel_ring_reverse(&self->ring);
    creel_lock_leave(&self->lock);
    return CREEL_OK;
}

creel_status creel_list_clear(creel_list *list)
{
    return creel_sequence_clear(list_sequence(list));
}

size_t creel_list_size(creel_list *list)
{
    return creel_sequence_size(list_sequence(list));
}

creel_status creel_list_snapshot(creel_list *list, creel_snapshot **snapshot)
{
    return creel_sequence_snapshot(list_sequence(list), snapshot);
}

creel_lock *creel_list_get_lock(creel_list *list)
{
    return list ? &list_sequence(list)->lock : NULL;
}
