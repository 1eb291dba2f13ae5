/* A session lasts from the first handle's open to the last one's destroy. The first makes the index sound and
 * marks the file as in use, and the last syncs the index and marks it clean.
 *
 * Handles learn of each other by locks on bytes of the file:
 *   - The gate is exclusive while a session begins or ends, and shared while a handle joins one. Release 1.1
 *     shares it for as long as it has the file open.
 *   - A handle's number is exclusive while it is alive, and shared while it leaves. So a handle that is alive
 *     shows that the session has begun properly, and an opener waits for one that may be about to end it.
 *   - The readers' byte is shared by handles that only read, and exclusive during a rewrite. */
#include "base/clock.h"
#include "base/random.h"
#include "mailbox/file.h"
#include "mailbox/image.h"
#include "mailbox/index.h"
#include "mailbox/label.h"
#include "mailbox/order.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

#include <errno.h>

enum { GATE_BYTE, READERS_BYTE };
enum { FIRST_GATE_NAP_NS = 100000, LAST_GATE_NAP_NS = 10000000, NUMBER_ATTEMPTS = 100 };

/* How long to wait for a lock that may be kept for good. */
#define SESSION_PATIENCE CREEL_SECOND
#define LEAVING_PATIENCE (100 * CREEL_MILLISECOND)

/* Naps for longer each time. It starts zeroed. */
struct gate_wait {
    int64_t start, nap;
};

/* Returns how long the wait has lasted. */
static int64_t nap_at_gate(struct gate_wait *wait)
{
    if (wait->nap == 0)
        *wait = (struct gate_wait){creel_now(), FIRST_GATE_NAP_NS / 2};
    wait->nap = creel_earlier(2 * wait->nap, LAST_GATE_NAP_NS);
    creel_nap(wait->nap);
    return creel_now() - wait->start;
}

static bool others_are_alive(const creel_file *file)
{
    return creel_os_would_conflict(file->presence_fd, CREEL_FILE_FIRST_HANDLE, CREEL_FILE_FIRST_HANDLE,
                                   CREEL_BYTE_SHARED);
}

static bool others_are_alive_or_leaving(const creel_file *file)
{
    return creel_os_would_conflict(file->presence_fd, CREEL_FILE_FIRST_HANDLE, CREEL_FILE_FIRST_HANDLE,
                                   CREEL_BYTE_EXCLUSIVE);
}

bool creel_file_has_writers(const creel_file *file)
{
    return creel_os_would_conflict(file->presence_fd, CREEL_FILE_FIRST_HANDLE, 3 * CREEL_FILE_FIRST_HANDLE,
                                   CREEL_BYTE_SHARED);
}

static creel_status lock_readers_byte(const creel_file *file, creel_byte_lock lock)
{
    for (struct gate_wait wait = {0};;) {
        const int error = creel_os_lock_byte(file->presence_fd, READERS_BYTE, lock);
        if (error != EAGAIN || nap_at_gate(&wait) > SESSION_PATIENCE)
            return creel_os_status(error == EAGAIN ? EBUSY : error);
    }
}

/* Whether an opener that has been kept waiting should go on. A recovery may take minutes, and does end. */
static creel_status judge_long_wait(const creel_file *file)
{
    creel_file_layout layout;
    const creel_status status = creel_label_find_layout(file->mapped_fd, false, &layout);
    if (status != CREEL_OK)
        return status;
    return creel_os_status(layout.header.version == 1 && creel_file_has_writers(file) ? EBUSY : 0);
}

static creel_status pass_gate(const creel_file *file, bool *is_alone)
{
    for (struct gate_wait wait = {0};;) {
        *is_alone = !others_are_alive(file);
        int error = creel_os_lock_byte(file->presence_fd, GATE_BYTE,
                                       *is_alone ? CREEL_BYTE_EXCLUSIVE : CREEL_BYTE_SHARED);
        if (error == 0 && (*is_alone ? !others_are_alive_or_leaving(file) : others_are_alive(file)))
            return CREEL_OK;
        if (error == 0)
            error = creel_os_lock_byte(file->presence_fd, GATE_BYTE, CREEL_BYTE_UNLOCKED);
        if (error != 0 && error != EAGAIN)
            return creel_os_status(error);
        const creel_status status = nap_at_gate(&wait) > SESSION_PATIENCE ? judge_long_wait(file) : CREEL_OK;
        if (status != CREEL_OK)
            return status;
    }
}

/* A child unmaps what the handle has, so the two must agree at every fork. */
static creel_status map_file(creel_file *file, const creel_file_layout *layout, bool is_writable)
{
    creel_mailbox_block_forks(&file->base);
    creel_os_unmap(&file->layout);
    file->layout = *layout;
    const int error = creel_os_map(file->mapped_fd, is_writable, &file->layout);
    creel_mailbox_allow_forks(&file->base);
    return creel_os_status(error);
}

static creel_status settle_and_map(creel_file *file)
{
    creel_file_layout layout;
    creel_status status = creel_image_settle(file->mapped_fd, &layout);
    if (status == CREEL_OK)
        status = creel_os_status(creel_os_reserve(file->mapped_fd, layout.size));
    return status == CREEL_OK ? map_file(file, &layout, true) : status;
}

/* Reads the record of a file of format 2, and refuses damage that a recovery would not mend. */
static creel_status read_sound_record(const creel_file_layout *layout, creel_file_record *record)
{
    *record = creel_record_read(layout);
    if (record->is_clean)
        return creel_file_audit(layout, record);
    return creel_labels_are_sound(layout) ? CREEL_OK : creel_file_damaged();
}

/* Like a survey, but what it could not explain goes into the record, or else makes it fail. */
static creel_status survey_to_keep(creel_survey *survey, const creel_file_layout *layout)
{
    const creel_status status = creel_survey_take(survey, layout, false);
    if (status != CREEL_OK || !creel_survey_found_damage(survey))
        return status;
    if (layout->header.version == 1 || survey->record.is_clean)
        return creel_file_damaged();
    survey->record.unexplained += survey->lost + survey->damaged_blocks;
    return CREEL_OK;
}

static creel_status rewrite_file(creel_file *file, const creel_mailbox_options *sizes)
{
    creel_status status = CREEL_OK;
    if (file->layout.header.version != 1)
        status = read_sound_record(&file->layout, &(creel_file_record){0});
    if (status == CREEL_OK)
        status = lock_readers_byte(file, CREEL_BYTE_EXCLUSIVE);
    if (status != CREEL_OK)
        return status;
    creel_survey survey;
    status = survey_to_keep(&survey, &file->layout);
    if (status == CREEL_OK)
        status = creel_image_rewrite(file->mapped_fd, &survey, sizes ? sizes : &(creel_mailbox_options){0});
    const int error = errno;
    creel_survey_free(&survey);
    const creel_status settled = settle_and_map(file);
    if (status == CREEL_OK)
        return settled;
    errno = error;
    return status;
}

/* The whole file and its name are synced too, for it may have just been made, copied or moved here. */
static creel_status mark_in_use(const creel_file *file, creel_file_record *record)
{
    record->is_clean = false;
    record->id_limit = record->last_id + CREEL_FILE_ID_RESERVE;
    creel_record_write(&file->layout, *record);
    if (!file->is_on_disk)
        return CREEL_OK;
    const int error = creel_os_sync(file->mapped_fd);
    return creel_os_status(error != 0 ? error : creel_path_sync(&file->path, file->mapped_fd));
}

/* After a sync has failed, Linux takes the pages that it could not write for clean, and no sync would try
 * them again. A recovery is about to trust them, so it writes them anew. */
static creel_status rewrite_after_failed_sync(const creel_file *file)
{
    const creel_file_layout *layout = &file->layout;
    if (!file->is_on_disk || creel_file_word_read(&layout->control->has_failed_sync) == 0)
        return CREEL_OK;
    unsigned char page[4096];
    int error = 0;
    for (uint64_t at = 0; at < layout->size && error == 0; at += sizeof page) {
        const size_t size = creel_min(sizeof page, (size_t)(layout->size - at));
        error = creel_os_write(file->mapped_fd, memcpy(page, layout->bytes + at, size), size, at);
    }
    return creel_os_status(error);
}

/* An old index is as sound as a new one, so only the record can say whether to trust it. */
static creel_status begin_session(const creel_file *file)
{
    const creel_file_layout *layout = &file->layout;
    creel_file_record record;
    creel_status status = read_sound_record(layout, &record);
    const bool recovers = status == CREEL_OK && !record.is_clean;
    creel_survey survey = {0};
    if (recovers) {
        status = survey_to_keep(&survey, layout);
        record = survey.record;
    }
    if (status == CREEL_OK && recovers)
        status = rewrite_after_failed_sync(file);
    if (status == CREEL_OK)
        status = mark_in_use(file, &record);
    if (status == CREEL_OK && recovers)
        status = creel_file_rebuild(layout, &survey);
    creel_survey_free(&survey);
    if (status != CREEL_OK)
        return status;

    creel_file_control *control = layout->control;
    creel_file_mark_set(&control->last_id, record.last_id);
    creel_file_mark_set(&control->id_limit, record.id_limit);
    creel_file_mark_set(&control->sweep_pause, 0);
    creel_file_word_publish(&control->sealed, record.is_sealed ? CREEL_FILE_TRUE : 0);
    control->skipped_ids = record.last_id - record.put;
    creel_order_restart(layout);
    return CREEL_OK;
}

static creel_status enter_alone(creel_file *file, const creel_mailbox_options *sizes)
{
    creel_file_layout layout;
    creel_status status = creel_label_find_layout(file->mapped_fd, false, &layout);
    /* A reader may have mapped the image that is about to be moved. */
    if (status == CREEL_OK && layout.start > 0)
        status = lock_readers_byte(file, CREEL_BYTE_EXCLUSIVE);
    if (status == CREEL_OK)
        status = settle_and_map(file);
    if (status == CREEL_OK && (sizes || file->layout.header.version == 1))
        status = rewrite_file(file, sizes);
    if (status == CREEL_OK)
        status = lock_readers_byte(file, CREEL_BYTE_UNLOCKED);
    return status == CREEL_OK ? begin_session(file) : status;
}

static creel_status join_session(creel_file *file)
{
    creel_file_layout layout;
    creel_status status = creel_label_find_layout(file->mapped_fd, false, &layout);
    if (status == CREEL_OK)
        status = layout.header.version == 1 || layout.start > 0 ? creel_file_damaged()
                                                                : map_file(file, &layout, true);
    if (status == CREEL_OK)
        creel_file_word_increment(&file->layout.control->joins);
    return status;
}

static int choose_handle_number(creel_file *file)
{
    uint64_t random;
    creel_random_bytes(&random, sizeof random);
    int error = EAGAIN;
    for (unsigned attempt = 0; attempt < NUMBER_ATTEMPTS && error == EAGAIN; attempt++) {
        file->number = CREEL_FILE_FIRST_HANDLE + (random + attempt) % CREEL_FILE_FIRST_HANDLE;
        error = creel_os_lock_byte(file->presence_fd, file->number, CREEL_BYTE_EXCLUSIVE);
    }
    return error;
}

creel_status creel_file_enter(creel_file *file, const creel_mailbox_options *sizes)
{
    bool is_alone;
    creel_status status = pass_gate(file, &is_alone);
    if (status == CREEL_OK && is_alone)
        status = enter_alone(file, sizes);
    else if (status == CREEL_OK)
        status = sizes ? creel_os_status(EBUSY) : join_session(file);
    if (status == CREEL_OK)
        status = creel_os_status(choose_handle_number(file));
    if (status != CREEL_OK)
        return status;
    return creel_os_status(creel_os_lock_byte(file->presence_fd, GATE_BYTE, CREEL_BYTE_UNLOCKED));
}

creel_status creel_file_enter_to_read(creel_file *file, bool is_lenient)
{
    creel_file_layout layout;
    creel_status status = lock_readers_byte(file, CREEL_BYTE_SHARED);
    if (status == CREEL_OK)
        status = creel_label_find_layout(file->mapped_fd, is_lenient, &layout);
    return status == CREEL_OK ? map_file(file, &layout, false) : status;
}

/* Nobody else is alive, and nobody can enter. */
static void end_session(creel_file *file)
{
    const creel_file_layout *layout = &file->layout;
    creel_file_control *control = layout->control;
    if (creel_record_read(layout).is_clean || creel_file_word_read(&control->has_failed_sync) != 0 ||
        creel_file_lock_both(file, &(creel_file_wait){.timeout = CREEL_NOWAIT}) != CREEL_OK)
        return;
    creel_file_repair_puts_locked(file);
    creel_file_repair_gets_locked(file, &(creel_file_deferred){0});
    creel_file_lock_clear(&control->putters.lock);
    creel_file_lock_clear(&control->getters.lock);

    creel_file_record record = creel_record_read(layout);
    const uint64_t last_id = creel_file_mark_read(&control->last_id);
    if (record.serial == 0 || last_id < record.last_id || last_id > record.id_limit ||
        creel_file_sync_all(file) != CREEL_OK)
        return;
    record.put += last_id - record.last_id;
    record.last_id = record.id_limit = last_id;
    record.is_clean = true;
    record.unfinished = record.put - creel_file_ledger_of(layout)->done;
    record.index_checksum = creel_record_index_checksum(layout);
    creel_record_write(layout, record);
    creel_file_sync_all(file);
}

/* If anything here fails, the next opener recovers as it would after a death. */
void creel_file_leave(creel_file *file)
{
    if (file->held > 0)
        creel_file_return_all(file, file->number, creel_file_rest_for(CREEL_NOWAIT),
                              &(creel_file_wait){.timeout = CREEL_NOWAIT});
    if (creel_os_lock_byte(file->presence_fd, file->number, CREEL_BYTE_SHARED) != 0)
        return;
    for (struct gate_wait wait = {0}; !others_are_alive(file);) {
        if (creel_os_lock_byte(file->presence_fd, GATE_BYTE, CREEL_BYTE_EXCLUSIVE) == 0) {
            if (!others_are_alive(file))
                end_session(file);
            return;
        }
        if (nap_at_gate(&wait) > LEAVING_PATIENCE)
            return;
    }
}

#endif
