/* An index is sound if every block is in exactly one place, every message that was put is queued, leased or
 * counted as done, and each chain is where the index says. So to lose a message unnoticed, damage would have
 * to change several words in agreement. */
#include "mailbox/index.h"

#include "base/memory.h"
#include "mailbox/blocks.h"
#include "mailbox/label.h"
#include "mailbox/order.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

/* The blocks that have been accounted for. */
struct block_census {
    const creel_file_layout *layout;
    unsigned char *bits;
    uint64_t count;
};

static struct block_census start_census(const creel_file_layout *layout)
{
    return (struct block_census){.layout = layout, .bits = creel_alloc_zeroed(layout->block_count / 8 + 1)};
}

/* False if there is no such block, or it has been counted before. That also bounds every walk. */
static bool count_block(struct block_census *census, uint32_t block)
{
    const unsigned char bit = (unsigned char)(1U << block % 8);
    if (block >= census->layout->block_count || census->bits[block / 8] & bit)
        return false;
    census->bits[block / 8] |= bit;
    census->count++;
    return true;
}

/* Counts a message's blocks. Given a `position`, they must be in the ring there, and it moves past them. */
static bool count_message(struct block_census *census, uint32_t block, creel_file_head *head,
                          uint64_t *position)
{
    if (!creel_block_read_head(census->layout, block, head))
        return false;
    for (uint32_t left = creel_file_blocks_for(head->size);;) {
        if (!count_block(census, block) ||
            (position && *creel_file_ring_at(census->layout, (*position)++) != block))
            return false;
        if (--left == 0)
            return true;
        block = creel_block_after(census->layout, block, head);
    }
}

static bool audit_ring(struct block_census *census, const creel_file_ledger *ledger)
{
    const creel_file_layout *layout = census->layout;
    creel_file_control *control = layout->control;
    const uint64_t put = creel_file_word_read(&control->put),
                   last_id = creel_file_mark_read(&control->last_id);
    if (ledger->take > put || put > ledger->free || ledger->free > INT64_MAX ||
        ledger->free != creel_file_word_read(&control->free))
        return false;
    uint64_t position = ledger->take, queued = 0;
    for (uint64_t id = ledger->last_id; position < put; queued++) {
        creel_file_head head;
        if (!count_message(census, *creel_file_ring_at(layout, position), &head, &position) ||
            head.id <= id || head.id > last_id)
            return false;
        id = head.id;
    }
    if (position != put || ledger->delivered + queued != last_id - control->skipped_ids)
        return false;
    while (position < ledger->free)
        if (!count_block(census, *creel_file_ring_at(layout, position++)))
            return false;
    return true;
}

static bool audit_leases(struct block_census *census, const creel_file_ledger *ledger)
{
    const creel_file_layout *layout = census->layout;
    uint32_t in_use = 0, returned = 0;
    for (uint32_t i = 0; i < layout->lease_count; i++) {
        const creel_file_lease *lease = &layout->leases[i];
        const uint64_t owner = creel_file_mark_read(&lease->owner);
        if (owner == CREEL_LEASE_VACANT)
            continue;
        creel_file_head head;
        if (!count_message(census, lease->first_block, &head, NULL) || head.id != lease->id ||
            i >= ledger->lease_bound || lease->deliveries >= INT64_MAX)
            return false;
        in_use++;
        returned += owner == CREEL_LEASE_RETURNED;
    }
    return ledger->done <= ledger->delivered && in_use == ledger->delivered - ledger->done &&
           returned == ledger->returned;
}

static bool audit_order(const creel_file_layout *layout, const creel_file_ledger *ledger)
{
    for (uint32_t place = 0; place < layout->lease_count; place++) {
        const bool is_heap = place < ledger->returned, is_stack = place >= ledger->delivered - ledger->done;
        if ((is_heap || is_stack) &&
            !creel_order_at(layout, place, is_heap ? CREEL_LEASE_RETURNED : CREEL_LEASE_VACANT))
            return false;
    }
    return true;
}

static bool audit_against_record(const creel_file_layout *layout, const creel_file_record *record)
{
    creel_file_control *control = layout->control;
    const uint64_t last_id = creel_file_mark_read(&control->last_id);
    if (record->is_clean &&
        (record->index_checksum != creel_record_index_checksum(layout) || last_id != record->last_id))
        return false;
    return creel_labels_are_sound(layout) && last_id <= record->id_limit &&
           control->skipped_ids == record->last_id - record->put &&
           creel_file_word_read(&control->sealed) == (record->is_sealed ? CREEL_FILE_TRUE : 0);
}

creel_status creel_file_audit(const creel_file_layout *layout, const creel_file_record *record)
{
    struct block_census census = start_census(layout);
    if (!census.bits)
        return CREEL_NO_MEMORY;
    const creel_file_ledger ledger = *creel_file_ledger_of(layout);
    /* It reads no vacant block, so a file that is nearly empty is left to be read page by page. */
    const uint64_t queued = creel_file_word_read(&layout->control->put) - ledger.take;
    creel_os_read_ahead(layout, queued > layout->block_count / 32 ? layout->size : layout->blocks_at);
    const bool is_sound = audit_against_record(layout, record) && audit_ring(&census, &ledger) &&
                          audit_leases(&census, &ledger) && census.count == layout->block_count &&
                          (record->is_clean || audit_order(layout, &ledger));
    creel_free(census.bits);
    return is_sound ? CREEL_OK : creel_file_damaged();
}

/* Queues the messages that have no lease, and then the vacant blocks. */
static bool rebuild_ring(struct block_census *census, const creel_survey *survey, creel_file_ledger *ledger)
{
    const creel_file_layout *layout = census->layout;
    uint64_t position = 0;
    for (size_t i = 0; i < survey->count; i++) {
        const creel_survey_entry *entry = &survey->entries[i];
        creel_file_head head;
        if (!count_message(census, entry->first_block, &head, NULL))
            return false;
        if (entry->lease != CREEL_NO_LEASE) {
            ledger->delivered++;
        } else {
            creel_blocks_to_ring(layout, entry->first_block, &head, position);
            position += creel_file_blocks_for(head.size);
        }
    }
    atomic_init(&layout->control->put, position);
    for (uint32_t block = 0; block < layout->block_count; block++) {
        if (!count_block(census, block))
            continue;
        const creel_block_kind kind = creel_block_kind_of(layout, block);
        if (kind == CREEL_BLOCK_FIRST || kind == CREEL_BLOCK_DAMAGED)
            creel_block_vacate(layout, block);
        *creel_file_ring_at(layout, position++) = block;
    }
    ledger->free = position;
    return true;
}

/* The record has the totals by now, and it erases only what the survey rejected. So a death or a cut in the
 * middle of it loses nothing. */
creel_status creel_file_rebuild(const creel_file_layout *layout, const creel_survey *survey)
{
    struct block_census census = start_census(layout);
    if (!census.bits)
        return CREEL_NO_MEMORY;
    memset(layout->control, 0, sizeof *layout->control);
    creel_file_ledger *ledger = creel_file_ledger_of(layout);
    ledger->delivered = ledger->done = survey->record.put - survey->count;
    const bool is_sound = rebuild_ring(&census, survey, ledger);
    creel_free(census.bits);
    atomic_init(&layout->control->free, ledger->free);

    for (uint32_t i = 0; i < layout->lease_count; i++) {
        creel_file_lease *lease = &layout->leases[i];
        if (creel_file_mark_read(&lease->owner) == CREEL_LEASE_VACANT)
            continue;
        const creel_survey_entry *entry = creel_survey_find(survey, lease->id);
        if (!entry || entry->lease != i)
            creel_file_mark_set(&lease->owner, CREEL_LEASE_VACANT);
    }
    return is_sound ? CREEL_OK : creel_file_damaged();
}

#endif
