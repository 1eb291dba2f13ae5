/* The life of a lease: vacant, then owned by a handle, then vacant again when its message is done. In between
 * it may be returned, and owned again, any number of times.
 *
 * Each step changes the ledger and one lease together. It writes their new values to the redo record, commits
 * by arming that, applies it, and disarms it. The record holds values and not differences, so applying it
 * again does no harm, however many processes die in the attempt. Any other store here comes before the
 * commit, and is to a field that nobody reads until then.
 *
 * The ledger is the getters' counters and list heads. format.h describes it, and the ring of block numbers.
 */
#include "mailbox/file.h"

static CREEL_INLINE void apply_redo(const creel_file_layout *layout, const creel_file_redo *redo)
{
    creel_file_control *control = layout->control;
    layout->leases[redo->lease].owner = redo->owner;
    layout->leases[redo->lease].deliveries = redo->deliveries;
    control->ledger = redo->ledger;
    /* This hands a done message's blocks to the putters. After a give back the value is unchanged, but the
     * store shows a race detector that this handle has finished reading blocks that another may free. */
    if (!creel_is_handle_number(redo->owner))
        creel_file_word_publish(&control->free, redo->ledger.free);
    creel_file_mark_set(&control->armed, 0);
}

static CREEL_INLINE void commit_redo(const creel_file_layout *layout, const creel_file_redo *redo)
{
    layout->control->redo = *redo;
    creel_file_mark_set(&layout->control->armed, CREEL_FILE_TRUE);
    apply_redo(layout, redo);
}

static CREEL_COLD creel_status replay_redo(const creel_file_layout *layout, creel_file_deferred *deferred)
{
    const creel_file_redo redo = layout->control->redo;
    if (layout->control->armed != CREEL_FILE_TRUE || redo.lease >= layout->lease_count)
        return creel_file_damaged();
    apply_redo(layout, &redo);
    *deferred = (creel_file_deferred){CREEL_WAKE_ALL, CREEL_WAKE_ALL, CREEL_WAKE_ALL};
    return CREEL_OK;
}

creel_status creel_file_recover_locked(const creel_file *file, creel_file_deferred *deferred)
{
    return CREEL_LIKELY(file->layout.control->armed == 0) ? CREEL_OK : replay_redo(&file->layout, deferred);
}

creel_status creel_file_lock_getters(const creel_file *file, creel_file_wait *wait,
                                     creel_file_deferred *deferred)
{
    creel_file_lock *lock = &file->layout.control->get_lock;
    creel_status status = creel_file_acquire(file, lock, wait);
    if (status != CREEL_OK)
        return status;
    status = creel_file_recover_locked(file, deferred);
    if (status != CREEL_OK)
        creel_file_lock_release(lock);
    return status;
}

bool creel_file_has_queued_locked(creel_file *file)
{
    creel_file_control *control = file->layout.control;
    if (file->known_count <= control->ledger.delivered)
        file->known_count = creel_file_word_read(&control->count);
    return file->known_count > control->ledger.delivered;
}

/* NULL unless there is such a lease, with that owner. */
static CREEL_INLINE creel_file_lease *lease_owned_by(const creel_file_layout *layout, uint32_t index,
                                                     uint64_t owner)
{
    return index < layout->lease_count && layout->leases[index].owner == owner ? &layout->leases[index]
                                                                               : NULL;
}

static CREEL_INLINE void grant_lease(creel_file *file, const creel_file_redo *redo, creel_receipt *receipt,
                                     uint32_t *first_block)
{
    const creel_file_lease *lease = &file->layout.leases[redo->lease];
    commit_redo(&file->layout, redo);
    file->held++;
    receipt->id = lease->id;
    receipt->deliveries = redo->deliveries;
    receipt->reserved[0] = redo->lease;
    receipt->reserved[1] = file->number;
    *first_block = lease->first_block;
}

creel_status creel_file_lease_queued_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                            uint32_t *first_block)
{
    const creel_file_layout *layout = &file->layout;
    const creel_file_ledger *ledger = &layout->control->ledger;
    const creel_file_message *message =
        creel_file_queued(layout, ledger->take, ledger->delivered + 1, ledger->free);
    creel_file_lease *lease = lease_owned_by(layout, ledger->first_vacant, CREEL_LEASE_VACANT);
    if (!message || !lease)
        return creel_file_damaged();
    receipt->size = message->size;
    if (receipt->size > max_size)
        return CREEL_TOO_BIG;

    lease->id = message->id;
    lease->size = receipt->size;
    lease->first_block = *creel_file_ring_at(layout, ledger->take);
    creel_file_redo redo = {*ledger, ledger->first_vacant, file->number, 1};
    redo.ledger.take += creel_file_blocks_for(receipt->size);
    redo.ledger.delivered++;
    redo.ledger.first_vacant = lease->next;
    grant_lease(file, &redo, receipt, first_block);
    return CREEL_OK;
}

creel_status creel_file_lease_returned_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                              uint32_t *first_block)
{
    const creel_file_ledger *ledger = &file->layout.control->ledger;
    const creel_file_lease *lease =
        lease_owned_by(&file->layout, ledger->first_returned, CREEL_LEASE_RETURNED);
    if (!lease || lease->size > file->layout.max_message)
        return creel_file_damaged();
    receipt->size = lease->size;
    if (receipt->size > max_size)
        return CREEL_TOO_BIG;

    creel_file_redo redo = {*ledger, ledger->first_returned, file->number, lease->deliveries + 1};
    redo.ledger.returned--;
    redo.ledger.first_returned = lease->next;
    grant_lease(file, &redo, receipt, first_block);
    return CREEL_OK;
}

/* Writes a chain's block numbers to the ring, beyond the free cursor. */
static CREEL_INLINE bool append_chain_to_ring(const creel_file_layout *layout, uint32_t block, uint32_t count)
{
    const creel_file_ledger *ledger = &layout->control->ledger;
    const uint64_t start = ledger->free;
    if (start + count - ledger->take > layout->block_count)
        return false;
    for (uint32_t i = 0;; block = layout->links[block]) {
        if (block >= layout->block_count)
            return false;
        *creel_file_ring_at(layout, start + i) = block;
        if (++i == count)
            return true;
    }
}

creel_status creel_file_finish_lease_locked(creel_file *file, uint32_t index, creel_file_deferred *deferred)
{
    const creel_file_layout *layout = &file->layout;
    creel_file_control *control = layout->control;
    creel_file_lease *lease = &layout->leases[index];
    /* Putters last read these places in the ring before they committed, and some getter has seen that commit.
     * If that getter was in another process, a race detector did not see the ordering, so it is told here. */
    if (CREEL_UNLIKELY(creel_host.detector))
        creel_detector_acquire((const void *)&control->count);
    const uint32_t blocks = creel_file_blocks_for(lease->size);
    if (lease->size > layout->max_message || !append_chain_to_ring(layout, lease->first_block, blocks))
        return creel_file_damaged();

    const uint64_t in_use = control->ledger.delivered - control->ledger.done;
    const bool drains = in_use == 1 && !creel_file_has_queued_locked(file);
    lease->next = control->ledger.first_vacant;
    creel_file_redo redo = {control->ledger, index, CREEL_LEASE_VACANT, 0};
    redo.ledger.free += blocks;
    redo.ledger.done++;
    redo.ledger.drains += drains;
    redo.ledger.first_vacant = index;
    commit_redo(layout, &redo);
    file->held--;

    deferred->putters |= 1;
    if (in_use == layout->lease_count)
        deferred->getters |= 1;
    if (drains) {
        deferred->joiners = CREEL_WAKE_ALL;
        if (creel_file_word_read(&control->sealed) != 0)
            deferred->getters = CREEL_WAKE_ALL;
    }
    return CREEL_OK;
}

creel_status creel_file_return_lease_locked(creel_file *file, uint32_t index, creel_file_deferred *deferred)
{
    const creel_file_layout *layout = &file->layout;
    const creel_file_lease *lease = &layout->leases[index];
    creel_file_redo redo = {layout->control->ledger, index, CREEL_LEASE_RETURNED, lease->deliveries};
    if (redo.ledger.returned == 0) {
        redo.ledger.first_returned = index;
    } else {
        creel_file_lease *last = lease_owned_by(layout, redo.ledger.last_returned, CREEL_LEASE_RETURNED);
        if (!last)
            return creel_file_damaged();
        last->next = index;
    }
    redo.ledger.last_returned = index;
    redo.ledger.returned++;
    if (lease->owner == file->number)
        file->held--;
    commit_redo(layout, &redo);
    deferred->getters |= 1;
    return CREEL_OK;
}
