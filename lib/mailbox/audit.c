/* A file is sound if every block is in exactly one place, every id is queued, leased or counted as done, and
 * every lease is owned or on its list. So to lose a message unnoticed, damage would have to change several
 * words in agreement.
 *
 * A change that a dead process committed is taken into account but not applied, so that a file that turns out
 * to be damaged is left as it was. */
#include "mailbox/audit.h"

#include "base/memory.h"

struct file_audit {
    const creel_file_layout *layout;
    const creel_file_redo *redo; /* NULL unless it is armed */
    creel_file_ledger ledger;
    uint64_t count, put;

    unsigned char *seen; /* a bit for each block */
    uint64_t seen_count;
    void *body; /* room for any message; NULL if bodies are not checked */
};

static bool audit_control(struct file_audit *audit)
{
    creel_file_control *control = audit->layout->control;
    const uint64_t sealed = creel_file_word_read(&control->sealed);
    const uint64_t free = creel_file_word_read(&control->free);
    audit->redo = control->armed == CREEL_FILE_TRUE ? &control->redo : NULL;
    audit->ledger = audit->redo ? audit->redo->ledger : control->ledger;
    audit->count = creel_file_word_read(&control->count);
    audit->put = control->settled == audit->count ? control->put : control->next_put;

    const creel_file_ledger *ledger = &audit->ledger;
    if (audit->redo ? audit->redo->lease >= audit->layout->lease_count || free > ledger->free
                    : control->armed != 0 || free != ledger->free)
        return false;
    return (sealed == 0 || sealed == CREEL_FILE_TRUE) && control->settled <= audit->count &&
           ledger->done <= ledger->delivered && ledger->delivered <= audit->count &&
           audit->count <= audit->put && ledger->take <= audit->put && audit->put <= ledger->free &&
           ledger->free <= INT64_MAX && ledger->free - ledger->take <= audit->layout->block_count;
}

/* False if there is no such block, or it has been seen before. That also bounds every walk. */
static bool audit_block(struct file_audit *audit, uint32_t block)
{
    const unsigned char bit = (unsigned char)(1U << block % 8);
    if (block >= audit->layout->block_count || audit->seen[block / 8] & bit)
        return false;
    audit->seen[block / 8] |= bit;
    audit->seen_count++;
    return true;
}

static bool audit_body(const struct file_audit *audit, uint32_t first_block, uint64_t size)
{
    return !audit->body || creel_file_read_body(audit->layout, first_block, audit->body, (size_t)size);
}

static bool audit_ring(struct file_audit *audit)
{
    for (uint64_t position = audit->ledger.take; position < audit->ledger.free; position++)
        if (!audit_block(audit, *creel_file_ring_at(audit->layout, position)))
            return false;
    return true;
}

static bool audit_queue(const struct file_audit *audit)
{
    const creel_file_layout *layout = audit->layout;
    uint64_t position = audit->ledger.take;
    for (uint64_t id = audit->ledger.delivered + 1; id <= audit->count; id++) {
        const creel_file_message *message = creel_file_queued(layout, position, id, audit->put);
        if (!message || !audit_body(audit, *creel_file_ring_at(layout, position), message->size))
            return false;
        const uint64_t end = position + creel_file_blocks_for(message->size);
        while (++position < end)
            if (layout->links[*creel_file_ring_at(layout, position - 1)] !=
                *creel_file_ring_at(layout, position))
                return false;
    }
    return position == audit->put;
}

static creel_file_lease audited_lease(const struct file_audit *audit, uint32_t index)
{
    creel_file_lease lease = audit->layout->leases[index];
    if (audit->redo && audit->redo->lease == index) {
        lease.owner = audit->redo->owner;
        lease.deliveries = audit->redo->deliveries;
    }
    return lease;
}

static bool audit_leased_message(struct file_audit *audit, const creel_file_lease *lease)
{
    const creel_file_message *message = creel_file_message_at(audit->layout, lease->first_block);
    if (!message || message->id != lease->id || message->size != lease->size ||
        lease->size > audit->layout->max_message || lease->id - 1 >= audit->ledger.delivered ||
        lease->deliveries - 1 >= INT64_MAX)
        return false;
    uint32_t block = lease->first_block;
    for (uint32_t left = creel_file_blocks_for(lease->size); left > 0; left--) {
        if (!audit_block(audit, block))
            return false;
        block = audit->layout->links[block];
    }
    return audit_body(audit, lease->first_block, lease->size);
}

/* Whether a list has `count` different leases of this owner, and ends at `*last` if that is given. */
static bool audit_lease_list(const struct file_audit *audit, uint32_t first, uint32_t count, uint64_t owner,
                             const uint32_t *last)
{
    if (count == 0)
        return true;
    const creel_file_lease *leases = audit->layout->leases;
    uint32_t end = first;
    for (uint32_t i = 0, index = first; i < count; i++, index = leases[index].next) {
        if (index >= audit->layout->lease_count || audited_lease(audit, index).owner != owner)
            return false;
        end = index;
    }
    /* A walk that meets any lease twice is in a cycle from then on, and so meets its last lease twice too. */
    for (uint32_t i = 1, index = first; i < count; i++, index = leases[index].next)
        if (index == end)
            return false;
    return !last || *last == end;
}

static bool audit_leases(struct file_audit *audit)
{
    uint32_t vacant = 0, returned = 0;
    for (uint32_t i = 0; i < audit->layout->lease_count; i++) {
        const creel_file_lease lease = audited_lease(audit, i);
        if (lease.owner == CREEL_LEASE_VACANT) {
            vacant++;
            continue;
        }
        if (lease.owner == CREEL_LEASE_RETURNED)
            returned++;
        else if (!creel_is_handle_number(lease.owner))
            return false;
        if (!audit_leased_message(audit, &lease))
            return false;
    }
    const creel_file_ledger *ledger = &audit->ledger;
    return ledger->delivered - ledger->done == audit->layout->lease_count - vacant &&
           ledger->returned == returned &&
           audit_lease_list(audit, ledger->first_vacant, vacant, CREEL_LEASE_VACANT, NULL) &&
           audit_lease_list(audit, ledger->first_returned, returned, CREEL_LEASE_RETURNED,
                            &ledger->last_returned);
}

creel_status creel_file_audit(const creel_file_layout *layout, creel_audit_depth depth)
{
    struct file_audit audit = {.layout = layout, .seen = creel_alloc_zeroed(layout->block_count / 8 + 1)};
    if (depth == CREEL_AUDIT_BODIES)
        audit.body = creel_alloc((size_t)layout->max_message);
    const bool has_memory = audit.seen && (audit.body || depth != CREEL_AUDIT_BODIES);
    const bool is_sound = has_memory && audit_control(&audit) && audit_ring(&audit) && audit_queue(&audit) &&
                          audit_leases(&audit) && audit.seen_count == layout->block_count;
    creel_free(audit.seen);
    creel_free(audit.body);
    if (!has_memory)
        return CREEL_NO_MEMORY;
    return is_sound ? CREEL_OK : creel_file_damaged();
}
