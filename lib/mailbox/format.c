#include "mailbox/format.h"

#include "mailbox/checksum.h"

#include <errno.h>

_Static_assert(sizeof(creel_file_header) == 128 && sizeof(creel_file_lease) == 40 &&
                   sizeof(creel_file_message) == 32 && sizeof(creel_file_ledger) == 56 &&
                   offsetof(creel_file_control, get_lock) == 384 &&
                   offsetof(creel_file_control, redo) == 456 && offsetof(creel_file_control, free) == 640 &&
                   sizeof(creel_file_control) == 1024,
               "the format is the same on every platform");

enum { DEFAULT_FILE_CAPACITY = 16 << 20, DEFAULT_FILE_LEASES = 1024, DEFAULT_MESSAGES_TO_FILL = 16 };

static uint64_t round_up_to_block(uint64_t bytes)
{
    return (bytes + CREEL_FILE_BLOCK - 1) / CREEL_FILE_BLOCK * CREEL_FILE_BLOCK;
}

static uint64_t header_checksum(const creel_file_header *header)
{
    return creel_xxh64(header, offsetof(creel_file_header, checksum));
}

static bool header_is_within_limits(const creel_file_header *header)
{
    return header->capacity - 1 < CREEL_FILE_MAX_BYTES && header->max_message - 1 < CREEL_FILE_MAX_BYTES &&
           header->max_taken - 1 < CREEL_FILE_MAX_TAKEN;
}

static bool header_fits_in_memory(const creel_file_header *header)
{
    return creel_file_layout_of(header).size <= PTRDIFF_MAX;
}

creel_status creel_file_header_make(creel_file_header *header, const creel_mailbox_options *options)
{
    /* A capacity so large that rounding overflows becomes 0, which is outside the limits too. */
    const uint64_t capacity =
        round_up_to_block(options->capacity ? options->capacity : DEFAULT_FILE_CAPACITY);
    *header = (creel_file_header){.version = CREEL_FILE_VERSION,
                                  .capacity = capacity,
                                  .max_message = options->max_message ? options->max_message
                                                                      : capacity / DEFAULT_MESSAGES_TO_FILL,
                                  .max_taken = options->max_taken ? options->max_taken : DEFAULT_FILE_LEASES};
    memcpy(header->magic, CREEL_FILE_MAGIC, sizeof header->magic);
    header->checksum = header_checksum(header);
    return header_is_within_limits(header) && header_fits_in_memory(header) ? CREEL_OK : CREEL_TOO_BIG;
}

static creel_status damaged_because(int cause)
{
    errno = cause;
    return CREEL_DAMAGED;
}

creel_status creel_file_damaged(void)
{
    return damaged_because(EBADMSG);
}

creel_status creel_file_header_check(const creel_file_header *header, uint64_t file_size)
{
    if (file_size < sizeof header->magic ||
        memcmp(header->magic, CREEL_FILE_MAGIC, sizeof header->magic) != 0)
        return damaged_because(EILSEQ);
    if (file_size < sizeof *header)
        return damaged_because(ERANGE);
    if (header->checksum != header_checksum(header) || header->version == 0)
        return creel_file_damaged();
    if (header->version > CREEL_FILE_VERSION || header->required_features != 0)
        return CREEL_UNSUPPORTED;
    if (!header_is_within_limits(header) || header->capacity % CREEL_FILE_BLOCK != 0)
        return creel_file_damaged();

    const uint64_t size = creel_file_layout_of(header).size;
    if (file_size < size)
        return damaged_because(ERANGE);
    if (file_size > size && header->optional_features == 0)
        return creel_file_damaged();
    return header_fits_in_memory(header) ? CREEL_OK : CREEL_TOO_BIG;
}

creel_file_layout creel_file_layout_of(const creel_file_header *header)
{
    creel_file_layout layout = {.capacity = header->capacity,
                                .max_message = header->max_message,
                                .lease_count = (uint32_t)header->max_taken,
                                .spare_blocks = creel_file_blocks_for(header->max_message)};
    layout.block_count = (uint32_t)(header->capacity / CREEL_FILE_BLOCK) + layout.spare_blocks;
    layout.ring_mask = UINT32_MAX >> __builtin_clz(layout.block_count - 1);

    layout.ring_at =
        round_up_to_block(sizeof(creel_file_control) + header->max_taken * sizeof *layout.leases);
    layout.links_at =
        round_up_to_block(layout.ring_at + (layout.ring_mask + UINT64_C(1)) * sizeof *layout.ring);
    layout.blocks_at =
        round_up_to_block(layout.links_at + (uint64_t)layout.block_count * sizeof *layout.links);
    layout.size = layout.blocks_at + (uint64_t)layout.block_count * CREEL_FILE_BLOCK;
    return layout;
}

void creel_file_layout_place(creel_file_layout *layout, void *mapping)
{
    unsigned char *bytes = mapping;
    layout->control = mapping;
    layout->leases = (void *)(bytes + sizeof *layout->control);
    layout->ring = (void *)(bytes + layout->ring_at);
    layout->links = (void *)(bytes + layout->links_at);
    layout->blocks = bytes + layout->blocks_at;
}

void creel_file_initialize(const creel_file_layout *layout, const creel_file_header *header)
{
    layout->control->header = *header;
    layout->control->ledger.free = layout->block_count;
    atomic_init(&layout->control->free, layout->block_count);
    for (uint32_t i = 0; i < layout->lease_count; i++)
        layout->leases[i].next = i + 1;
    for (uint32_t i = 0; i < layout->block_count; i++) {
        layout->ring[i] = i;
        layout->links[i] = i + 1;
    }
}

/* A walk over a message's body, one run of neighbouring blocks at a time. */
struct body_walk {
    uint32_t block; /* where the next run starts */
    size_t offset;  /* in that block */
    size_t left;
};

/* Returns the next run and its length, or NULL at a link that leads out of the file. */
static CREEL_INLINE unsigned char *next_body_run(const creel_file_layout *layout, struct body_walk *walk,
                                                 size_t *length)
{
    uint32_t block = walk->block;
    if (block >= layout->block_count)
        return NULL;
    unsigned char *start = layout->blocks + (size_t)block * CREEL_FILE_BLOCK + walk->offset;
    size_t run = CREEL_FILE_BLOCK - walk->offset;
    for (; run < walk->left; run += CREEL_FILE_BLOCK) {
        walk->block = layout->links[block++];
        if (walk->block != block || block == layout->block_count)
            break;
    }
    *length = creel_min(run, walk->left);
    walk->left -= *length;
    walk->offset = 0;
    return start;
}

bool creel_file_read_body(const creel_file_layout *layout, uint32_t first_block, void *body, size_t size)
{
    struct body_walk walk = {first_block, sizeof(creel_file_message), size};
    for (size_t at = 0, length; at < size; at += length) {
        const unsigned char *run = next_body_run(layout, &walk, &length);
        if (!run)
            return false;
        memcpy((unsigned char *)body + at, run, length);
    }
    const creel_file_message *message = creel_file_message_at(layout, first_block);
    return message && message->checksum == creel_xxh64(body, size);
}

void creel_file_write_body(const creel_file_layout *layout, uint32_t first_block, const void *body,
                           size_t size)
{
    struct body_walk walk = {first_block, sizeof(creel_file_message), size};
    for (size_t at = 0, length; at < size; at += length) {
        unsigned char *run = next_body_run(layout, &walk, &length);
        if (!run)
            return; /* somebody has written over the links, and the checksum will show it */
        memcpy(run, (const unsigned char *)body + at, length);
    }
}
