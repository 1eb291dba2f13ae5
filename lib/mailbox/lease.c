/* The life of a lease: vacant, then owned by a handle, then vacant again when its message is done. In between
 * it may be returned, and owned again, any number of times.
 *
 * Each step changes the ledger and one lease together. It writes the next ledger, which names the lease's new
 * state, commits by raising the version, and then applies that state. The ledger holds values and not
 * differences, so applying it again does no harm, however many processes die in the attempt. Any other store
 * to a lease comes before the commit, and is to a field that means nothing until then. */
#include "base/assert.h"
#include "base/clock.h"
#include "mailbox/file.h"
#include "mailbox/order.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

enum { RECEIPT_TICKET_SHIFT = 32 };

static CREEL_INLINE void apply_lease_change(const creel_file_layout *layout, const creel_file_ledger *ledger)
{
    creel_file_control *control = layout->control;
    creel_file_lease *lease = &layout->leases[ledger->lease];
    const uint64_t owner = ledger->owner;
    /* Once the cursor is published, the first block may be a new message's. */
    if (owner == CREEL_LEASE_VACANT && creel_published_glance(&control->free) != ledger->free &&
        lease->first_block < layout->block_count)
        creel_block_vacate(layout, lease->first_block);
    lease->deliveries = ledger->deliveries;
    creel_file_mark_set(&lease->owner, owner);
    /* This hands a done message's blocks to the putters. After a give back the value is unchanged, but the
     * store shows a race detector that this handle has finished reading blocks that another may free. */
    if (owner <= CREEL_LEASE_RETURNED)
        creel_file_word_publish(&control->free, ledger->free);
}

/* Returns the next ledger: a copy of the present one, but for this change to a lease. */
static CREEL_INLINE creel_file_ledger *
begin_lease_change(const creel_file *file, const creel_file_lease *lease, uint64_t owner, uint64_t deliveries)
{
    creel_file_control *control = file->layout.control;
    CREEL_ASSERT(creel_file_lock_owner(&control->getters.lock) == file->number);
    const uint64_t present = creel_file_mark_read(&control->version) & 1;
    creel_file_ledger *next = &control->ledgers[!present];
    creel_file_fence_writes();
    *next = control->ledgers[present];
    next->lease = (uint32_t)(lease - file->layout.leases);
    next->owner = owner;
    next->deliveries = deliveries;
    return next;
}

static CREEL_INLINE void commit_lease_change(const creel_file_layout *layout, const creel_file_ledger *next)
{
    creel_file_fence_writes();
    creel_file_mark_set(&layout->control->version, creel_file_mark_read(&layout->control->version) + 1);
    apply_lease_change(layout, next);
}

void creel_file_repair_gets_locked(const creel_file *file, creel_file_deferred *deferred)
{
    const creel_file_layout *layout = &file->layout;
    if (!creel_file_mark_read(&layout->control->getters.needs_repair))
        return;
    const creel_file_ledger ledger = *creel_file_ledger_of(layout);
    if (ledger.lease < layout->lease_count)
        apply_lease_change(layout, &ledger);
    creel_order_rebuild(layout);
    creel_file_mark_set(&layout->control->getters.needs_repair, false);
    *deferred = (creel_file_deferred){CREEL_WAKE_ALL, CREEL_WAKE_ALL, CREEL_WAKE_ALL};
}

/* Returns the next ledger, for the caller to finish and commit. */
static CREEL_INLINE creel_file_ledger *begin_delivery(creel_file *file, creel_file_lease *lease,
                                                      uint64_t deliveries, creel_receipt *receipt)
{
    creel_file_ledger *next = begin_lease_change(file, lease, file->number, deliveries);
    lease->ticket = (uint32_t)creel_file_mark_read(&file->layout.control->version);
    lease->holder = file->process;
    file->held++;
    receipt->id = lease->id;
    receipt->deliveries = deliveries;
    receipt->reserved[0] = (uint64_t)lease->ticket << RECEIPT_TICKET_SHIFT | next->lease;
    receipt->reserved[1] = file->number;
    return next;
}

creel_file_lease *creel_file_lease_of_locked(const creel_file *file, const creel_receipt *receipt)
{
    const uint32_t index = (uint32_t)receipt->reserved[0];
    creel_file_lease *lease = index < file->layout.lease_count ? &file->layout.leases[index] : NULL;
    const bool is_ours = lease && creel_file_mark_read(&lease->owner) == file->number &&
                         lease->ticket == receipt->reserved[0] >> RECEIPT_TICKET_SHIFT &&
                         lease->id == receipt->id && lease->deliveries == receipt->deliveries;
    return is_ours ? lease : NULL;
}

creel_status creel_file_lease_queued_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                            creel_file_delivery *delivery)
{
    const creel_file_layout *layout = &file->layout;
    const creel_file_ledger *ledger = creel_file_ledger_of(layout);
    creel_file_lease *lease = creel_order_at(layout, ledger->delivered - ledger->done, CREEL_LEASE_VACANT);
    delivery->first_block = *creel_file_ring_at(layout, ledger->take);
    const creel_file_head *head = &delivery->head;
    if (!lease || !creel_block_read_head(layout, delivery->first_block, &delivery->head) ||
        head->id <= ledger->last_id || creel_file_blocks_for(head->size) > file->known_put - ledger->take)
        return creel_file_damaged();
    receipt->size = head->size;
    if (receipt->size > max_size)
        return CREEL_TOO_BIG;

    lease->id = head->id;
    lease->first_block = delivery->first_block;
    lease->goes_ahead = true;
    creel_file_ledger *next = begin_delivery(file, lease, 1, receipt);
    next->take += creel_file_blocks_for(head->size);
    next->delivered++;
    next->last_id = head->id;
    next->is_fresh_turn = false;
    if (next->lease >= next->lease_bound)
        next->lease_bound = next->lease + 1;
    commit_lease_change(layout, next);
    return CREEL_OK;
}

static CREEL_INLINE bool read_leased_head(const creel_file_layout *layout, const creel_file_lease *lease,
                                          creel_file_delivery *delivery)
{
    delivery->first_block = lease->first_block;
    return creel_block_read_head(layout, delivery->first_block, &delivery->head) &&
           delivery->head.id == lease->id;
}

creel_status creel_file_lease_returned_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                              creel_file_delivery *delivery)
{
    const creel_file_layout *layout = &file->layout;
    const uint32_t returned = creel_file_ledger_of(layout)->returned;
    creel_file_lease *lease = creel_order_at(layout, 0, CREEL_LEASE_RETURNED);
    if (!lease || returned - 1 >= layout->lease_count || !read_leased_head(layout, lease, delivery))
        return creel_file_damaged();
    receipt->size = delivery->head.size;
    if (receipt->size > max_size)
        return CREEL_TOO_BIG;

    creel_order_pop(layout, returned);
    creel_file_ledger *next = begin_delivery(file, lease, lease->deliveries + 1, receipt);
    next->returned--;
    next->is_fresh_turn |= !lease->goes_ahead;
    commit_lease_change(layout, next);
    lease->goes_ahead = false;
    return CREEL_OK;
}

/* Writes a message's blocks to the ring beyond the free cursor. Returns how many, or 0 after damage. */
static CREEL_INLINE uint32_t free_blocks_of(const creel_file_layout *layout, const creel_file_ledger *ledger,
                                            const creel_file_lease *lease)
{
    const uint64_t in_ring = ledger->free - ledger->take;
    creel_file_delivery message;
    if (in_ring >= layout->block_count)
        return 0;
    if (creel_block_is_whole_message(layout, lease->first_block, lease->id)) {
        *creel_file_ring_at(layout, ledger->free) = lease->first_block;
        return 1;
    }
    if (!read_leased_head(layout, lease, &message))
        return 0;
    const uint32_t count = creel_file_blocks_for(message.head.size);
    return count <= layout->block_count - in_ring &&
                   creel_blocks_to_ring(layout, message.first_block, &message.head, ledger->free)
               ? count
               : 0;
}

creel_status creel_file_finish_lease_locked(creel_file *file, creel_file_lease *lease,
                                            creel_file_deferred *deferred)
{
    const creel_file_layout *layout = &file->layout;
    creel_file_control *control = layout->control;
    const creel_file_ledger *ledger = creel_file_ledger_of(layout);
    /* Putters last read these places in the ring before they committed, and some getter has seen that commit.
     * If that getter was in another process, a race detector did not see the ordering, so it is told here. */
    if (CREEL_UNLIKELY(creel_host.detector))
        creel_detector_acquire((const void *)&control->put);
    const uint64_t in_use = ledger->delivered - ledger->done;
    const uint32_t blocks = in_use - 1 < layout->lease_count ? free_blocks_of(layout, ledger, lease) : 0;
    if (blocks == 0)
        return creel_file_damaged();

    const bool drains = in_use == 1 && !creel_file_has_queued_locked(file, ledger);
    creel_file_ledger *next = begin_lease_change(file, lease, CREEL_LEASE_VACANT, 0);
    next->free += blocks;
    next->done++;
    next->drains += drains;
    layout->order[in_use - 1] = next->lease;
    commit_lease_change(layout, next);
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

creel_status creel_file_return_lease_locked(creel_file *file, creel_file_lease *lease, creel_file_rest rest,
                                            bool was_tried, creel_file_deferred *deferred)
{
    const creel_file_layout *layout = &file->layout;
    const uint32_t returned = creel_file_ledger_of(layout)->returned;
    if (returned >= layout->lease_count)
        return creel_file_damaged();
    file->held -= creel_file_mark_read(&lease->owner) == file->number;
    lease->rest = rest.length;
    lease->goes_ahead = lease->goes_ahead && rest.length == 0;
    /* Fresh messages that are put back keep the order of their ids. */
    const bool keeps_place = lease->goes_ahead && !was_tried;
    lease->due = keeps_place ? 0 : creel_time_add(rest.now, rest.length);
    lease->wall_due = keeps_place ? 0 : creel_time_add(rest.wall_now, rest.length);

    creel_file_ledger *next =
        begin_lease_change(file, lease, CREEL_LEASE_RETURNED, lease->deliveries - !was_tried);
    next->returned++;
    creel_order_push(layout, returned, next->lease);
    commit_lease_change(layout, next);
    deferred->getters |= 1;
    return CREEL_OK;
}

creel_file_rest creel_file_rest_for(creel_timeout delay)
{
    const int64_t now = creel_now(), due = creel_timeout_end(delay, now);
    return (creel_file_rest){
        .now = now, .wall_now = creel_os_wall_clock(), .length = due > now ? due - now : 0};
}

#endif
