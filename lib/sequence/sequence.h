/* What the list and the deque share: a ring of items under a creel_lock. Each function takes a NULL sequence,
 * so that both types can pass their handle straight through. */
#ifndef CREEL_LIB_SEQUENCE_SEQUENCE_H
#define CREEL_LIB_SEQUENCE_SEQUENCE_H

#include "coord/lock_internal.h"
#include "item/item.h"
#include "store/ring.h"

typedef struct creel_sequence {
    creel_lock lock; /* guards `ring`. First, so that the re-entry guard covers the lock's calls too */
    creel_ring ring;
    _Alignas(CREEL_CACHE_LINE) creel_type type; /* read without the lock, so apart from it */
    size_t max_size;
} creel_sequence;

/* NULL with the reason in `status`. */
creel_sequence *creel_sequence_create(const creel_type *type, size_t max_size, creel_status *status);
void creel_sequence_destroy(creel_sequence *sequence);

/* Checks the call, and holds the lock if it returns CREEL_OK. */
static CREEL_INLINE creel_status creel_sequence_enter(creel_sequence *sequence, bool valid)
{
    const creel_status status = creel_check_call(sequence, valid);
    if (CREEL_LIKELY(status == CREEL_OK))
        creel_lock_enter(&sequence->lock);
    return status;
}

/* Turns a Python index into one from the front. False if there is no such item. */
static CREEL_INLINE bool creel_sequence_locate(const creel_sequence *sequence, ptrdiff_t index,
                                               size_t *position)
{
    *position = index < 0 ? sequence->ring.count + (size_t)index : (size_t)index;
    return *position < sequence->ring.count;
}

static CREEL_INLINE creel_status creel_sequence_insert_locked(creel_sequence *sequence, size_t position,
                                                              const void *item)
{
    CREEL_ASSERT(creel_lock_is_entered(&sequence->lock));
    if (!creel_ring_reserve(&sequence->ring, 1))
        return CREEL_NO_MEMORY;
    creel_ring_insert(&sequence->ring, position, item);
    return CREEL_OK;
}

/* Removes an item, unlocks, and then drops it. */
void creel_sequence_discard_and_unlock(creel_sequence *sequence, size_t position);

static CREEL_INLINE creel_status creel_sequence_pop(creel_sequence *sequence, ptrdiff_t index, void *item)
{
    creel_status status = creel_sequence_enter(sequence, true);
    if (status != CREEL_OK)
        return status;
    size_t position;
    if (!creel_sequence_locate(sequence, index, &position)) {
        status = sequence->ring.count == 0 ? CREEL_EMPTY : CREEL_RANGE;
    } else if (item) {
        creel_ring_remove(&sequence->ring, position, item);
        creel_ring_trim(&sequence->ring);
    } else {
        creel_sequence_discard_and_unlock(sequence, position);
        return CREEL_OK;
    }
    creel_lock_leave(&sequence->lock);
    return status;
}

creel_status creel_sequence_get(creel_sequence *sequence, ptrdiff_t index, void *item);
creel_status creel_sequence_clear(creel_sequence *sequence);
size_t creel_sequence_size(creel_sequence *sequence);
creel_status creel_sequence_snapshot(creel_sequence *sequence, creel_snapshot **snapshot);

#endif
