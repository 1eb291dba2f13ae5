#include "mailbox/format1.h"

#include "base/memory.h"

#if CREEL_HAS_MAILBOX_FILES

/* Offsets in the file. */
enum {
    OLD_PUT = 136,
    OLD_SETTLED = 144,
    OLD_NEXT_PUT = 152,
    OLD_COUNT = 256,
    OLD_SEALED = 264,
    OLD_ARMED = 392,
    OLD_LEDGER = 400,
    OLD_REDO = 456
};

struct old_lease {
    uint64_t owner, deliveries, id, size;
    uint32_t first_block, next;
};

struct old_head {
    uint64_t id, position, size, checksum;
};

static uint64_t old_word(const creel_file_layout *layout, uint64_t offset)
{
    return creel_file_mark_read((const void *)(layout->bytes + offset));
}

static uint32_t old_link(const creel_file_layout *layout, uint32_t block)
{
    return layout->order[block];
}

static const unsigned char *old_block(const creel_file_layout *layout, uint32_t block)
{
    return layout->bytes + layout->blocks_at + (size_t)block * CREEL_FILE_BLOCK;
}

static struct old_lease old_lease_at(const creel_format1 *old, uint32_t index)
{
    struct old_lease lease;
    memcpy(&lease, old->layout->bytes + old->layout->leases_at + index * sizeof lease, sizeof lease);
    if (index == old->changed_lease) {
        lease.owner = old->changed_owner;
        lease.deliveries = old->changed_deliveries;
    }
    return lease;
}

/* The message's position in the ring takes the place of a signature. */
bool creel_format1_read_head(const creel_file_layout *layout, uint32_t block, creel_file_head *head)
{
    if (block >= layout->block_count)
        return false;
    struct old_head old;
    memcpy(&old, old_block(layout, block), sizeof old);
    *head = (creel_file_head){old.id, old.size, old.checksum, old.position};
    return old.size <= layout->header.max_message && old.id - 1 <= old.position;
}

bool creel_format1_read_body(const creel_file_layout *layout, uint32_t first, const creel_file_head *head,
                             void *body)
{
    const size_t size = (size_t)head->size;
    uint32_t block = first;
    for (size_t at = 0, skip = sizeof *head; at < size; skip = 0, block = old_link(layout, block)) {
        if (block >= layout->block_count)
            return false;
        const size_t length = creel_min(size - at, CREEL_FILE_BLOCK - skip);
        memcpy((unsigned char *)body + at, old_block(layout, block) + skip, length);
        at += length;
    }
    return true;
}

/* A due time long past keeps the list's order. Release 1.1 let every returned message go ahead. */
void creel_format1_read_lease(const creel_format1 *old, uint32_t index, creel_file_lease *lease)
{
    const struct old_lease from = old_lease_at(old, index);
    *lease = (creel_file_lease){.owner = from.owner,
                                .deliveries = from.deliveries,
                                .id = from.id,
                                .first_block = from.first_block,
                                .goes_ahead = true,
                                .wall_due = old->places[index]};
}

static void read_old_control(creel_format1 *old)
{
    const creel_file_layout *layout = old->layout;
    const uint64_t armed = old_word(layout, OLD_ARMED), change = OLD_REDO + sizeof old->ledger;
    memcpy(&old->ledger, layout->bytes + (armed == CREEL_FILE_TRUE ? OLD_REDO : OLD_LEDGER),
           sizeof old->ledger);
    old->changed_lease = armed == CREEL_FILE_TRUE ? old_word(layout, change) : UINT64_MAX;
    old->changed_owner = old_word(layout, change + 8);
    old->changed_deliveries = old_word(layout, change + 16);
    creel_file_fence_reads();
    old->count = old_word(layout, OLD_COUNT);
    const uint64_t sealed = old_word(layout, OLD_SEALED);
    old->is_sound = (armed == 0 || old->changed_lease < layout->lease_count) &&
                    (sealed == 0 || sealed == CREEL_FILE_TRUE) &&
                    old_word(layout, OLD_SETTLED) <= old->count &&
                    old->ledger.done <= old->ledger.delivered && old->ledger.delivered <= old->count &&
                    old->count - old->ledger.done <= layout->block_count && old->count <= INT64_MAX / 2;
}

bool creel_format1_has_changed(const creel_format1 *old)
{
    creel_format1 now = {.layout = old->layout};
    read_old_control(&now);
    return now.count != old->count || memcmp(&now.ledger, &old->ledger, sizeof now.ledger) != 0;
}

typedef bool (*old_found_fn)(uint32_t block, const creel_file_head *head, void *ctx);

static bool walk_old_queue(creel_format1 *old, old_found_fn found, void *ctx)
{
    const creel_file_layout *layout = old->layout;
    const uint64_t end =
        old_word(layout, old_word(layout, OLD_SETTLED) == old->count ? OLD_PUT : OLD_NEXT_PUT);
    uint64_t position = old->ledger.take;
    for (uint64_t id = old->ledger.delivered + 1; old->is_sound && id <= old->count; id++) {
        const uint32_t block = *creel_file_ring_at(layout, position);
        creel_file_head head;
        if (!creel_format1_read_head(layout, block, &head) || head.id != id || head.signature != position) {
            old->is_sound = false;
            break;
        }
        if (!found(block, &head, ctx))
            return false;
        position += creel_file_blocks_for(head.size);
    }
    old->is_sound = old->is_sound && position == end;
    return true;
}

static bool walk_old_leases(creel_format1 *old, old_found_fn found, void *ctx)
{
    const creel_file_layout *layout = old->layout;
    uint64_t in_use = 0;
    for (uint32_t i = 0; i < layout->lease_count; i++) {
        const struct old_lease lease = old_lease_at(old, i);
        creel_file_head head;
        if (lease.owner == CREEL_LEASE_VACANT)
            continue;
        in_use++;
        if (!creel_format1_read_head(layout, lease.first_block, &head) || head.id != lease.id ||
            lease.id > old->ledger.delivered || lease.deliveries - 1 >= INT64_MAX - 1)
            old->is_sound = false;
        else if (!found(lease.first_block, &head, ctx))
            return false;
    }
    old->is_sound = old->is_sound && in_use == old->ledger.delivered - old->ledger.done;

    uint32_t index = old->ledger.first_returned;
    for (uint32_t place = 1;
         place <= old->ledger.returned && index < layout->lease_count && !old->places[index];
         place++, index = old_lease_at(old, index).next)
        old->places[index] = place;
    return true;
}

bool creel_format1_walk(creel_format1 *old, const creel_file_layout *layout, creel_file_record *record,
                        old_found_fn found, void *ctx)
{
    *old = (creel_format1){.layout = layout,
                           .places = creel_alloc_zeroed(layout->lease_count * sizeof *old->places)};
    read_old_control(old);
    const uint64_t count = old->is_sound ? old->count : 0;
    *record = (creel_file_record){.last_id = count,
                                  .put = count,
                                  .id_limit = count,
                                  .is_sealed = old_word(layout, OLD_SEALED) == CREEL_FILE_TRUE,
                                  .unfinished = old->is_sound ? count - old->ledger.done : 0};
    /* The queue comes first, because a message that a live process takes meanwhile moves to a lease. */
    if (!old->places || !walk_old_queue(old, found, ctx) || !walk_old_leases(old, found, ctx))
        return false;
    for (uint32_t block = 0; !old->is_sound && block < layout->block_count; block++) {
        creel_file_head head;
        if (creel_format1_read_head(layout, block, &head) &&
            (head.id > old->ledger.delivered || old->ledger.delivered > old->count) &&
            !found(block, &head, ctx))
            return false;
    }
    return true;
}

void creel_format1_free(creel_format1 *old)
{
    creel_free(old->places);
}

#endif
