#include "sequence/sequence.h"

#include "item/dispose.h"
#include "item/snapshot.h"

creel_sequence *creel_sequence_create(const creel_type *type, size_t max_size, creel_status *status)
{
    *status = creel_check_type(type, 1);
    if (*status != CREEL_OK)
        return NULL;
    creel_sequence *sequence = creel_alloc_aligned(sizeof *sequence);
    if (!sequence) {
        *status = CREEL_NO_MEMORY;
        return NULL;
    }
    creel_lock_init_embedded(&sequence->lock);
    sequence->ring = creel_ring_empty(type->size);
    sequence->type = *type;
    sequence->max_size = max_size > 0 ? max_size : SIZE_MAX;
    return sequence;
}

/* A `drop` may call the sequence, so it stays whole until nothing is left. */
void creel_sequence_destroy(creel_sequence *sequence)
{
    if (creel_check_call(sequence, true) != CREEL_OK)
        return;
    while (creel_sequence_size(sequence) > 0)
        creel_sequence_clear(sequence);
    creel_lock_finish(&sequence->lock);
    creel_ring_dispose(&sequence->ring, &sequence->type);
    creel_free(sequence);
}

void creel_sequence_discard_and_unlock(creel_sequence *sequence, size_t position)
{
    CREEL_ITEM_BUFFER(discarded, sequence->type.size);
    creel_ring_remove(&sequence->ring, position, discarded);
    creel_ring_trim(&sequence->ring);
    creel_lock_leave(&sequence->lock);
    creel_item_drop(&sequence->type, discarded);
}

creel_status creel_sequence_get(creel_sequence *sequence, ptrdiff_t index, void *item)
{
    creel_status status =
        creel_sequence_enter(sequence, item && sequence && creel_type_is_readable(&sequence->type));
    if (status != CREEL_OK)
        return status;
    size_t position;
    if (creel_sequence_locate(sequence, index, &position))
        status = creel_item_read(&sequence->type, sequence, item, creel_ring_at(&sequence->ring, position));
    else
        status = CREEL_RANGE;
    creel_lock_leave(&sequence->lock);
    return status;
}

creel_status creel_sequence_clear(creel_sequence *sequence)
{
    const creel_status status = creel_sequence_enter(sequence, true);
    if (status != CREEL_OK)
        return status;
    creel_ring cleared = sequence->ring;
    sequence->ring = creel_ring_empty(sequence->type.size);
    creel_lock_leave(&sequence->lock);
    creel_ring_dispose(&cleared, &sequence->type);
    return CREEL_OK;
}

size_t creel_sequence_size(creel_sequence *sequence)
{
    if (creel_sequence_enter(sequence, true) != CREEL_OK)
        return 0;
    const size_t size = sequence->ring.count;
    creel_lock_leave(&sequence->lock);
    return size;
}

creel_status creel_sequence_snapshot(creel_sequence *sequence, creel_snapshot **snapshot)
{
    creel_status status =
        creel_sequence_enter(sequence, snapshot && sequence && creel_type_is_readable(&sequence->type));
    if (status != CREEL_OK)
        return status;
    const creel_ring *ring = &sequence->ring;
    creel_snapshot *built = creel_snapshot_new(&sequence->type, ring->count);
    status = built ? CREEL_OK : CREEL_NO_MEMORY;
    for (size_t i = 0; i < ring->count && status == CREEL_OK; i++)
        status = creel_snapshot_copy_in(built, sequence, creel_bytes(NULL, 0), creel_ring_at(ring, i));
    creel_lock_leave(&sequence->lock);
    return creel_snapshot_finish(built, status, snapshot);
}
