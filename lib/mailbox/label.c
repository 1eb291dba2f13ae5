#include "mailbox/label.h"

#include "mailbox/checksum.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

#include <errno.h>

/* The header in the file's last sector, if that is a label of format 2. Otherwise zeros. */
static creel_file_header read_last_header(int fd, uint64_t file_size)
{
    creel_file_header header;
    const bool is_valid =
        file_size >= sizeof(creel_file_label) &&
        creel_os_read(fd, &header, sizeof header, file_size - sizeof(creel_file_label)) == 0 &&
        creel_file_header_check(&header) == CREEL_OK && header.version == CREEL_FILE_VERSION;
    return is_valid ? header : (creel_file_header){0};
}

static uint64_t blocks_in(uint64_t bytes, uint64_t version)
{
    if (version == 1)
        return bytes / CREEL_FILE_BLOCK;
    return bytes / CREEL_FILE_SECTOR * CREEL_FILE_SECTOR_BLOCKS +
           bytes % CREEL_FILE_SECTOR / sizeof(creel_file_block);
}

static creel_status fit_layout_to_file(creel_file_layout *layout, uint64_t file_size, bool is_lenient)
{
    if (file_size < layout->size) {
        if (!is_lenient || file_size < layout->blocks_at)
            return creel_file_damaged_because(ERANGE);
        const uint64_t blocks_left = blocks_in(file_size - layout->blocks_at, layout->header.version);
        if (blocks_left < layout->block_count)
            layout->block_count = (uint32_t)blocks_left;
        layout->size = file_size;
        layout->is_cut_short = true;
    }
    if (file_size > layout->size && layout->start == 0 && !layout->header.optional_features && !is_lenient)
        return creel_file_damaged();
    return layout->size <= PTRDIFF_MAX ? CREEL_OK : CREEL_TOO_BIG;
}

creel_status creel_label_find_layout(int fd, bool is_lenient, creel_file_layout *layout)
{
    creel_file_header first;
    uint64_t file_size = 0;
    int error = creel_os_read(fd, &first, sizeof first, 0);
    if (error == 0)
        error = creel_os_size(fd, &file_size);
    if (error != 0)
        return creel_os_status(error);
    const creel_file_header last = read_last_header(fd, file_size);

    const creel_status status = creel_file_header_check(&first);
    if (status == CREEL_DAMAGED && last.version != 0 && creel_file_layout_of(&last).size == file_size) {
        if (!is_lenient)
            return creel_file_damaged();
        first = last;
    } else if (status != CREEL_OK) {
        return errno == EBADMSG && file_size < sizeof first ? creel_file_damaged_because(ERANGE) : status;
    }

    *layout = creel_file_layout_of(&first);
    if (first.checksum == last.checksum && file_size >= 2 * layout->size &&
        (file_size - layout->size) % CREEL_LARGEST_PAGE == 0)
        layout->start = file_size - layout->size;
    return fit_layout_to_file(layout, file_size, is_lenient);
}

static size_t label_count(const creel_file_layout *layout)
{
    return layout->is_cut_short ? 1 : 2;
}

static creel_file_label *label_at(const creel_file_layout *layout, size_t index)
{
    return (void *)(layout->bytes + index * (layout->size - sizeof(creel_file_label)));
}

void creel_label_initialize(const creel_file_layout *layout)
{
    for (size_t i = 0; i < label_count(layout); i++) {
        creel_file_label *label = label_at(layout, i);
        label->header = layout->header;
        memset(label->filler, 0xFF, sizeof label->filler);
    }
}

static uint64_t record_checksum(const creel_file_layout *layout, const creel_file_record *record)
{
    return creel_xxh64(record, offsetof(creel_file_record, checksum)) ^ layout->header.salt;
}

/* Copies the label's newest valid record, or zeros, and returns where the other one is. */
static creel_file_record *read_label_record(const creel_file_layout *layout, creel_file_label *label,
                                            creel_file_record *newest)
{
    *newest = (creel_file_record){0};
    size_t other = 0;
    for (size_t i = 0; i < 2; i++) {
        const creel_file_record record = label->records[i];
        creel_file_fence_reads();
        if (record.checksum == record_checksum(layout, &record) && record.serial > newest->serial &&
            record.put <= record.last_id && record.last_id <= record.id_limit &&
            record.id_limit <= INT64_MAX) {
            *newest = record;
            other = 1 - i;
        }
    }
    return &label->records[other];
}

bool creel_labels_are_sound(const creel_file_layout *layout)
{
    for (size_t i = 0; i < label_count(layout); i++) {
        creel_file_label *label = label_at(layout, i);
        creel_file_record record;
        read_label_record(layout, label, &record);
        if (record.serial == 0 || creel_file_header_check(&label->header) != CREEL_OK ||
            label->header.salt != layout->header.salt)
            return false;
    }
    return !layout->is_cut_short;
}

creel_file_record creel_record_read(const creel_file_layout *layout)
{
    creel_file_record newest = {0};
    for (size_t i = 0; i < label_count(layout); i++) {
        creel_file_record record;
        read_label_record(layout, label_at(layout, i), &record);
        if (record.serial > newest.serial)
            newest = record;
    }
    return newest;
}

void creel_record_write(const creel_file_layout *layout, creel_file_record record)
{
    record.serial = creel_record_read(layout).serial + 1;
    record.checksum = record_checksum(layout, &record);
    for (size_t i = 0; i < label_count(layout); i++) {
        creel_file_record newest;
        creel_order_stores();
        *read_label_record(layout, label_at(layout, i), &newest) = record;
    }
    creel_order_stores();
}

/* The control block and the leases. Damage to the ring shows in an audit, and the order is made afresh. */
uint64_t creel_record_index_checksum(const creel_file_layout *layout)
{
    return creel_xxh64(layout->control, (size_t)layout->order_at - sizeof(creel_file_label));
}

#endif
