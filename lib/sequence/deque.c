#include "sequence/sequence.h"

#include <creel/deque.h>

enum end { FRONT, BACK };

/* A deque is a sequence under another name. */
static creel_sequence *deque_sequence(creel_deque *deque)
{
    return (creel_sequence *)deque;
}

creel_status creel_deque_create(creel_deque **deque, const creel_type *type, size_t max_size)
{
    creel_status status = CREEL_INVALID;
    creel_sequence *made = deque ? creel_sequence_create(type, max_size, &status) : NULL;
    if (made)
        *deque = (creel_deque *)made;
    return status;
}

void creel_deque_destroy(creel_deque *deque)
{
    creel_sequence_destroy(deque_sequence(deque));
}

static CREEL_NOINLINE void displace_and_unlock(creel_sequence *self, enum end end, const void *item)
{
    CREEL_ITEM_BUFFER(displaced, self->type.size);
    const size_t last = self->ring.count - 1;
    creel_ring_remove(&self->ring, end == BACK ? 0 : last, displaced);
    creel_ring_insert(&self->ring, end == BACK ? last : 0, item);
    creel_lock_leave(&self->lock);
    creel_item_drop(&self->type, displaced);
}

static CREEL_INLINE creel_status push(creel_sequence *self, enum end end, const void *item)
{
    creel_status status = creel_sequence_enter(self, item);
    if (status != CREEL_OK)
        return status;
    if (self->ring.count == self->max_size) {
        displace_and_unlock(self, end, item);
        return CREEL_OK;
    }
    status = creel_sequence_insert_locked(self, end == BACK ? self->ring.count : 0, item);
    creel_lock_leave(&self->lock);
    return status;
}

creel_status creel_deque_push_back(creel_deque *deque, const void *item)
{
    return push(deque_sequence(deque), BACK, item);
}

creel_status creel_deque_push_front(creel_deque *deque, const void *item)
{
    return push(deque_sequence(deque), FRONT, item);
}

creel_status creel_deque_pop_back(creel_deque *deque, void *item)
{
    return creel_sequence_pop(deque_sequence(deque), -1, item);
}

creel_status creel_deque_pop_front(creel_deque *deque, void *item)
{
    return creel_sequence_pop(deque_sequence(deque), 0, item);
}

creel_status creel_deque_get(creel_deque *deque, ptrdiff_t index, void *item)
{
    return creel_sequence_get(deque_sequence(deque), index, item);
}

creel_status creel_deque_rotate(creel_deque *deque, ptrdiff_t steps)
{
    creel_sequence *self = deque_sequence(deque);
    const creel_status status = creel_sequence_enter(self, true);
    if (status != CREEL_OK)
        return status;
    const ptrdiff_t count = (ptrdiff_t)self->ring.count;
    if (count > 1) {
        steps %= count;
        creel_ring_rotate(&self->ring, (size_t)(steps < 0 ? steps + count : steps));
    }
    creel_lock_leave(&self->lock);
    return CREEL_OK;
}

creel_status creel_deque_clear(creel_deque *deque)
{
    return creel_sequence_clear(deque_sequence(deque));
}

size_t creel_deque_size(creel_deque *deque)
{
    return creel_sequence_size(deque_sequence(deque));
}

creel_status creel_deque_snapshot(creel_deque *deque, creel_snapshot **snapshot)
{
    return creel_sequence_snapshot(deque_sequence(deque), snapshot);
}

creel_lock *creel_deque_get_lock(creel_deque *deque)
{
    return deque ? &deque_sequence(deque)->lock : NULL;
}
