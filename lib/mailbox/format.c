#include "mailbox/format.h"

#include "base/random.h"
#include "mailbox/checksum.h"

#if CREEL_HAS_MAILBOX_FILES

#include <errno.h>

_Static_assert(sizeof(creel_file_header) == 128 && sizeof(creel_file_label) == CREEL_FILE_SECTOR &&
                   sizeof(creel_file_head) == 32 && sizeof(creel_file_block) == 136 &&
                   sizeof(creel_file_lease) == 64 && sizeof(creel_file_ledger) == 80 &&
                   offsetof(creel_file_control, alarm) == 440 && sizeof(creel_file_control) == 768,
               "the format is the same on every platform");

enum { DEFAULT_FILE_CAPACITY = 16 << 20, DEFAULT_FILE_LEASES = 1024, DEFAULT_MESSAGES_TO_FILL = 16 };
enum { FORMAT_1_LEASES_AT = 1024, FORMAT_1_LEASE = 40 };

static uint64_t header_checksum(const creel_file_header *header)
{
    return creel_xxh64(header, offsetof(creel_file_header, checksum));
}

void creel_file_header_sign(creel_file_header *header)
{
    header->checksum = header_checksum(header);
}

static bool header_is_within_limits(const creel_file_header *header)
{
    return header->capacity - 1 < CREEL_FILE_MAX_BYTES && header->max_message - 1 < CREEL_FILE_MAX_BYTES &&
           header->max_taken - 1 < CREEL_FILE_MAX_TAKEN;
}

creel_status creel_file_header_make(creel_file_header *header, const creel_mailbox_options *options)
{
    /* A capacity so large that rounding overflows becomes 0, which is outside the limits too. */
    const uint64_t capacity =
        creel_round_up(options->capacity ? options->capacity : DEFAULT_FILE_CAPACITY, CREEL_FILE_BLOCK);
    *header = (creel_file_header){.version = CREEL_FILE_VERSION,
                                  .capacity = capacity,
                                  .max_message = options->max_message ? options->max_message
                                                                      : capacity / DEFAULT_MESSAGES_TO_FILL,
                                  .max_taken = options->max_taken ? options->max_taken : DEFAULT_FILE_LEASES};
    memcpy(header->magic, CREEL_FILE_MAGIC, sizeof header->magic);
    creel_random_bytes(&header->salt, sizeof header->salt);
    creel_file_header_sign(header);
    const bool fits = header_is_within_limits(header) && creel_file_layout_of(header).size <= PTRDIFF_MAX;
    return fits ? CREEL_OK : CREEL_TOO_BIG;
}

creel_status creel_file_damaged_because(int cause)
{
    errno = cause;
    return CREEL_DAMAGED;
}

creel_status creel_file_damaged(void)
{
    return creel_file_damaged_because(EBADMSG);
}

creel_status creel_file_header_check(const creel_file_header *header)
{
    if (memcmp(header->magic, CREEL_FILE_MAGIC, sizeof header->magic) != 0)
        return creel_file_damaged_because(EILSEQ);
    if (header->checksum != header_checksum(header) || header->version == 0)
        return creel_file_damaged();
    if (header->version > CREEL_FILE_VERSION || header->required_features != 0) {
        errno = EPROTONOSUPPORT;
        return CREEL_UNSUPPORTED;
    }
    const bool is_sound = header_is_within_limits(header) && header->capacity % CREEL_FILE_BLOCK == 0;
    return is_sound ? CREEL_OK : creel_file_damaged();
}

static uint64_t end_of_part(uint64_t start, uint64_t count, uint64_t size)
{
    return creel_round_up(start + count * size, CREEL_FILE_BLOCK);
}

creel_file_layout creel_file_layout_of(const creel_file_header *header)
{
    creel_file_layout layout = {.header = *header,
                                .lease_count = (uint32_t)header->max_taken,
                                .spare_blocks = creel_file_blocks_for(header->max_message)};
    layout.block_count = (uint32_t)(header->capacity / CREEL_FILE_BLOCK) + layout.spare_blocks;
    layout.ring_mask = UINT32_MAX >> __builtin_clz(layout.block_count - 1);
    const uint64_t ring_count = layout.ring_mask + UINT64_C(1);

    if (header->version == 1) {
        layout.leases_at = FORMAT_1_LEASES_AT;
        layout.ring_at = end_of_part(layout.leases_at, layout.lease_count, FORMAT_1_LEASE);
        layout.order_at = end_of_part(layout.ring_at, ring_count, sizeof(uint32_t));
        layout.blocks_at = end_of_part(layout.order_at, layout.block_count, sizeof(uint32_t));
        layout.size = end_of_part(layout.blocks_at, layout.block_count, CREEL_FILE_BLOCK);
        return layout;
    }
    layout.leases_at = sizeof(creel_file_label) + sizeof(creel_file_control);
    layout.order_at = end_of_part(layout.leases_at, layout.lease_count, sizeof *layout.leases);
    layout.ring_at = end_of_part(layout.order_at, layout.lease_count, sizeof *layout.order);
    layout.blocks_at =
        creel_round_up(end_of_part(layout.ring_at, ring_count, sizeof *layout.ring), CREEL_FILE_SECTOR);
    layout.size =
        creel_file_sector_of(&layout, layout.block_count - 1) + CREEL_FILE_SECTOR + sizeof(creel_file_label);
    return layout;
}

void creel_file_layout_place(creel_file_layout *layout, void *mapping)
{
    unsigned char *bytes = layout->bytes = mapping;
    layout->control = (void *)(bytes + sizeof(creel_file_label));
    layout->leases = (void *)(bytes + layout->leases_at);
    layout->order = (void *)(bytes + layout->order_at);
    layout->ring = (void *)(bytes + layout->ring_at);
    layout->sectors = (void *)(bytes + layout->blocks_at);
}

#endif
