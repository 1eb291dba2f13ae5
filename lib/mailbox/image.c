/* A migration or a resize rewrites the file in place, so that it keeps its owner, permissions and links, and
 * needs no right to its folder. Each of these steps is synced before the next:
 *
 *   1. The header is marked CREEL_FILE_MAY_BE_LONGER.
 *   2. The new image is written beyond the end of the old one, and of where it will be itself.
 *   3. The new image's first sector is copied over the file's. That one write commits: from then on
 *      the file's first and last sectors have the same header, so the image at the end is the mailbox.
 *   4. The rest of the image is copied to the front.
 *   5. The file is cut to its new length. The opener syncs that before it changes anything. */
#include "mailbox/image.h"

#include "mailbox/blocks.h"
#include "mailbox/label.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

/* Returns how many blocks it used. */
static uint32_t copy_surveyed(const creel_file_layout *layout, const creel_survey *from, uint64_t *saved)
{
    for (uint32_t block = 0; block < layout->block_count; block++)
        layout->ring[block] = block;
    uint32_t next_block = 0, next_lease = 0;
    *saved = 0;
    for (size_t i = 0; i < from->count; i++) {
        creel_file_head head;
        creel_file_lease lease;
        creel_survey_lease(from, &from->entries[i], &lease);
        if (!creel_survey_read(from, &from->entries[i], &head) ||
            creel_file_blocks_for(head.size) > layout->block_count - next_block)
            continue;
        creel_blocks_write(layout, next_block, &head, from->body);
        if (creel_file_mark_read(&lease.owner) != CREEL_LEASE_VACANT && next_lease < layout->lease_count) {
            lease.first_block = next_block;
            memcpy(&layout->leases[next_lease++], &lease, sizeof lease);
        }
        next_block += creel_file_blocks_for(head.size);
        ++*saved;
    }
    return next_block;
}

creel_status creel_image_write(int fd, uint64_t start, const creel_file_header *header,
                               const creel_survey *from, uint64_t *saved)
{
    creel_file_layout layout = creel_file_layout_of(header);
    layout.start = start;
    int error = creel_os_reserve(fd, start + layout.size);
    if (error == 0)
        error = creel_os_map(fd, true, &layout);
    if (error != 0)
        return creel_os_status(error);

    /* Every block gets a tag, so that a sector of zeros is always damage. Besides, a file system syncs a page
     * more quickly once it has been written. */
    for (uint32_t block = from ? copy_surveyed(&layout, from, saved) : 0; block < layout.block_count; block++)
        creel_block_vacate(&layout, block);
    creel_file_record record = from ? from->record : (creel_file_record){0};
    record.is_clean = false;
    creel_label_initialize(&layout);
    creel_record_write(&layout, record);
    creel_os_unmap(&layout);
    return creel_os_status(creel_os_sync(fd));
}

creel_status creel_image_header(creel_file_header *header, const creel_survey *from,
                                const creel_mailbox_options *options)
{
    const creel_file_header *old = &from->layout->header;
    const creel_mailbox_options sizes = {
        .capacity = options->capacity ? options->capacity : (size_t)old->capacity,
        .max_taken = options->max_taken ? options->max_taken : (size_t)old->max_taken,
        .max_message = options->max_message ? options->max_message : (size_t)old->max_message};
    const creel_status status = creel_file_header_make(header, &sizes);
    if (status != CREEL_OK || from->largest > header->max_message)
        return CREEL_TOO_BIG;

    uint64_t leased = 0;
    for (size_t i = 0; i < from->count; i++)
        leased += from->entries[i].lease != CREEL_NO_LEASE;
    /* A full mailbox is over its capacity by up to one message, and may stay so unless that is lowered. */
    const uint64_t room = header->capacity < old->capacity ? header->capacity / CREEL_FILE_BLOCK
                                                           : creel_file_layout_of(header).block_count;
    const bool is_resized = options->capacity || options->max_taken || options->max_message;
    return is_resized && (from->blocks_used > room || leased > header->max_taken) ? CREEL_FULL : CREEL_OK;
}

static int write_and_sync(int fd, const void *bytes, size_t size, uint64_t offset)
{
    const int error = creel_os_write(fd, bytes, size, offset);
    return error != 0 ? error : creel_os_sync(fd);
}

creel_status creel_image_rewrite(int fd, const creel_survey *from, const creel_mailbox_options *options)
{
    creel_file_header old = from->layout->header, header;
    creel_status status = creel_image_header(&header, from, options);
    if (status != CREEL_OK)
        return status;
    const uint64_t size = creel_file_layout_of(&header).size;
    const uint64_t start =
        creel_round_up(size > from->layout->size ? size : from->layout->size, CREEL_LARGEST_PAGE);

    old.optional_features |= CREEL_FILE_MAY_BE_LONGER;
    creel_file_header_sign(&old);
    uint64_t saved = 0;
    status = creel_os_status(write_and_sync(fd, &old, sizeof old, 0));
    if (status == CREEL_OK)
        status = creel_os_status(creel_os_truncate(fd, from->layout->size));
    if (status == CREEL_OK)
        status = creel_image_write(fd, start, &header, from, &saved);
    if (status != CREEL_OK || saved != from->count)
        return status != CREEL_OK ? status : creel_file_damaged();

    creel_file_label label;
    const int error = creel_os_read(fd, &label, sizeof label, start);
    return creel_os_status(error != 0 ? error : creel_os_write(fd, &label, sizeof label, 0));
}

/* The commit is synced here, because whoever wrote it may have died before it could. */
static int move_image_to_front(int fd, creel_file_layout *layout)
{
    const size_t skipped = sizeof(creel_file_label);
    int error = creel_os_sync(fd);
    if (error == 0)
        error = creel_os_map(fd, false, layout);
    if (error == 0)
        error = write_and_sync(fd, layout->bytes + skipped, (size_t)layout->size - skipped, skipped);
    creel_os_unmap(layout);
    layout->start = 0;
    return error;
}

creel_status creel_image_settle(int fd, creel_file_layout *layout)
{
    const creel_status status = creel_label_find_layout(fd, false, layout);
    if (status != CREEL_OK)
        return status;
    const bool has_excess = layout->start > 0 || layout->header.optional_features == CREEL_FILE_MAY_BE_LONGER;
    uint64_t file_size = 0;
    int error = layout->start > 0 ? move_image_to_front(fd, layout) : 0;
    if (error == 0)
        error = creel_os_size(fd, &file_size);
    if (error == 0 && has_excess && file_size > layout->size)
        error = creel_os_truncate(fd, layout->size);
    return creel_os_status(error);
}

#endif
