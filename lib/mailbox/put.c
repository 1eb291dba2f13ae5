/* The putters' side. A put fills vacant blocks, which nobody reads, and commits by storing the first one's
 * tag. It then moves the put cursor past them, unlocks, and waits for a sync. */
#include "base/clock.h"
#include "mailbox/checksum.h"
#include "mailbox/file.h"
#include "mailbox/label.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

/* A batch is placed in groups of about this size, so that it never holds the lock for long. */
enum { PUT_GROUP_MESSAGES = 32, PUT_GROUP_BYTES = 16384 };

/* With the coarse clock's lag, a put that is not synced notices a new file under its name within 100 ms. */
#define NAME_CHECK_INTERVAL (50 * CREEL_MILLISECOND)

struct put_call {
    creel_file *file;
    size_t *done;
    creel_file_wait wait;
    uint64_t joins;      /* for creel_file_sync_put */
    creel_status synced; /* what that gave */
};

struct put_group {
    const creel_key *messages;
    size_t count, placed;
    uint64_t checksums[PUT_GROUP_MESSAGES]; /* worked out before locking */
    uint64_t new_id_limit;                  /* 0 unless the ids have run out */
};

/* A done makes a first block vacant before it frees it, so a head beyond the cursor is a dead putter's. */
static CREEL_COLD void finish_dead_put_locked(const creel_file_layout *layout)
{
    creel_file_control *control = layout->control;
    const uint64_t free = creel_file_word_read(&control->free);
    uint64_t position = creel_file_word_read(&control->put),
             last_id = creel_file_mark_read(&control->last_id);
    creel_file_head head;
    for (uint32_t i = 0; i < PUT_GROUP_MESSAGES && position < free &&
                         creel_block_read_head(layout, *creel_file_ring_at(layout, position), &head);
         i++) {
        last_id = head.id > last_id ? head.id : last_id;
        position += creel_file_blocks_for(head.size);
    }
    creel_file_mark_set(&control->last_id, last_id);
    creel_file_word_publish(&control->put, position);
    if (creel_record_read(layout).is_sealed)
        creel_file_word_publish(&control->sealed, CREEL_FILE_TRUE);
    creel_file_mark_set(&control->putters.needs_repair, false);
}

void creel_file_repair_puts_locked(const creel_file *file)
{
    if (CREEL_UNLIKELY(creel_file_mark_read(&file->layout.control->putters.needs_repair)))
        finish_dead_put_locked(&file->layout);
}

/* Whether less than the capacity is in use. The spare blocks then have room for any message. */
static CREEL_INLINE bool has_room_at_locked(creel_file *file, uint64_t position)
{
    const uint64_t reserved_end = position + file->layout.spare_blocks;
    if (file->known_free <= reserved_end)
        file->known_free = creel_file_word_read(&file->layout.control->free);
    return file->known_free > reserved_end;
}

static CREEL_COLD creel_status raise_id_limit_locked(const creel_file_layout *layout, struct put_group *group)
{
    creel_file_record record = creel_record_read(layout);
    const uint64_t last_id = creel_file_mark_read(&layout->control->last_id);
    if (record.serial == 0 || last_id > record.id_limit)
        return creel_file_damaged();
    group->new_id_limit = record.id_limit = last_id + CREEL_FILE_ID_RESERVE;
    creel_record_write(layout, record);
    return CREEL_FULL;
}

/* Commits as many of the group's remaining messages as there are room and ids for. */
static creel_status place_group_locked(struct put_call *call, struct put_group *group)
{
    creel_file *file = call->file;
    creel_file_control *control = file->layout.control;
    creel_file_repair_puts_locked(file);
    const uint64_t sealed = creel_file_word_read(&control->sealed);
    if (CREEL_UNLIKELY(sealed != 0))
        return sealed == CREEL_FILE_TRUE ? CREEL_CLOSED : creel_file_damaged();

    const uint64_t id_limit = creel_file_mark_read(&control->id_limit);
    uint64_t id = creel_file_mark_read(&control->last_id), position = creel_published_glance(&control->put);
    creel_status status = CREEL_FULL;
    size_t i = group->placed;
    for (; i < group->count && id < id_limit && has_room_at_locked(file, position); i++, id++) {
        const creel_file_head head = {id + 1, group->messages[i].size, group->checksums[i], 0};
        if (file->known_free - position > file->layout.block_count ||
            !creel_blocks_write(&file->layout, position, &head, group->messages[i].data)) {
            status = creel_file_damaged();
            break;
        }
        position += creel_file_blocks_for(head.size);
    }
    if (i > group->placed) {
        creel_file_mark_set(&control->last_id, id);
        creel_file_word_publish(&control->put, position);
    }
    group->placed = i;
    if (i == group->count)
        return CREEL_OK;
    return id < id_limit ? status : raise_id_limit_locked(&file->layout, group);
}

/* A consumer may see an id before its message is on disk, so the limit has to be there first. */
static CREEL_COLD creel_status confirm_id_limit(struct put_call *call, struct put_group *group)
{
    creel_file_control *control = call->file->layout.control;
    creel_status status = creel_file_sync_all(call->file);
    if (status == CREEL_OK)
        status = creel_file_acquire(call->file, &control->putters, &call->wait);
    if (status != CREEL_OK)
        return status;
    if (group->new_id_limit > creel_file_mark_read(&control->id_limit))
        creel_file_mark_set(&control->id_limit, group->new_id_limit);
    creel_file_lock_clear(&control->putters.lock);
    group->new_id_limit = 0;
    return CREEL_OK;
}

/* A sealed file is deleted on purpose, and its putters get CREEL_CLOSED. */
static CREEL_COLD creel_status check_file_name(creel_file *file, bool needs_name)
{
    const int error = creel_path_check(&file->path, file->mapped_fd, needs_name);
    return creel_os_status(creel_file_word_read(&file->layout.control->sealed) == 0 ? error : 0);
}

/* Whether anyone could still find what is put. */
static CREEL_INLINE creel_status check_before_put(creel_file *file)
{
    creel_status status = file->is_on_disk ? creel_file_sync_status(file) : CREEL_OK;
    if (status != CREEL_OK || file->syncs_puts)
        return status != CREEL_OK ? status : check_file_name(file, true);
    const int64_t now = creel_now_coarse();
    if (CREEL_LIKELY(now < (int64_t)creel_gauge_read(&file->next_name_check)))
        return CREEL_OK;
    status = check_file_name(file, false);
    if (status == CREEL_OK)
        creel_gauge_write(&file->next_name_check, (uint64_t)(now + NAME_CHECK_INTERVAL));
    return status;
}

static creel_status place_group(struct put_call *call, struct put_group *group)
{
    creel_file *file = call->file;
    creel_file_control *control = file->layout.control;
    creel_file_wait *wait = &call->wait;
    for (;;) {
        creel_status status = check_before_put(file);
        if (status == CREEL_OK)
            status = creel_file_acquire(file, &control->putters, wait);
        if (status != CREEL_OK)
            return status;
        const size_t before = group->placed;
        status = place_group_locked(call, group);
        const bool wakes_putter =
            wait->has_slept && status != CREEL_FULL &&
            (status != CREEL_OK || has_room_at_locked(file, creel_published_glance(&control->put)));
        const uint64_t seen = file->known_free;
        creel_file_lock_clear(&control->putters.lock);

        *call->done += group->placed - before;
        creel_file_wake(&control->items, (int)(group->placed - before));
        creel_file_wake(&control->room, wakes_putter);
        wait->has_slept = wait->has_slept && group->new_id_limit != 0;
        if (group->placed > before)
            wait->is_expected = false;
        if (status != CREEL_FULL)
            return status;
        status = group->new_id_limit != 0
                     ? confirm_id_limit(call, group)
                     : creel_file_pause(wait, &control->room, &control->free, seen, CREEL_FULL);
        if (status != CREEL_OK)
            return status;
    }
}

/* Takes messages from the front of a batch, up to the first that is too large. */
static void form_group(struct put_group *group, const creel_key *messages, size_t count, uint64_t max_message)
{
    size_t i = 0;
    for (size_t bytes = 0; i < creel_min(count, PUT_GROUP_MESSAGES) && bytes < PUT_GROUP_BYTES; i++) {
        if (messages[i].size > max_message)
            break;
        group->checksums[i] = creel_xxh64(messages[i].data, messages[i].size);
        bytes += messages[i].size;
    }
    group->messages = messages;
    group->count = i;
    group->placed = 0;
    group->new_id_limit = 0;
}

static creel_status place_batch(struct put_call *call, const creel_key *messages, size_t count)
{
    for (;;) {
        struct put_group group;
        form_group(&group, messages, count, call->file->layout.header.max_message);
        if (group.count == 0 && count > 0)
            return CREEL_TOO_BIG;
        const creel_status status = place_group(call, &group);
        if (status != CREEL_OK || group.count == count)
            return status;
        messages += group.count;
        count -= group.count;
    }
}

/* It runs for a batch that is cancelled too, so that `done` counts only messages that are on disk. */
static void sync_placed_messages(void *ctx)
{
    struct put_call *call = ctx;
    call->synced = *call->done > 0 ? creel_file_sync_put(call->file, call->joins) : CREEL_OK;
    if (call->synced != CREEL_OK)
        *call->done = 0;
}

static CREEL_NOINLINE creel_status place_and_sync(struct put_call *call, const creel_key *messages,
                                                  size_t count)
{
    call->joins = creel_file_word_read(&call->file->layout.control->joins);
    volatile creel_status status;
    pthread_cleanup_push(sync_placed_messages, call);
    status = place_batch(call, messages, count);
    pthread_cleanup_pop(true);
    return call->synced != CREEL_OK ? call->synced : status;
}

creel_status creel_file_put(creel_mailbox *mailbox, const creel_key *messages, size_t count, size_t *done,
                            creel_timeout timeout)
{
    struct put_call call = {.file = creel_file_of(mailbox), .wait.timeout = timeout};
    call.done = done;
    return (call.file->syncs_puts ? place_and_sync : place_batch)(&call, messages, count);
}

creel_status creel_file_seal(creel_mailbox *mailbox)
{
    creel_file *file = creel_file_of(mailbox);
    creel_file_control *control = file->layout.control;
    creel_file_acquire(file, &control->putters, NULL);
    creel_file_repair_puts_locked(file);
    creel_file_record record = creel_record_read(&file->layout);
    if (record.serial != 0) {
        record.is_sealed = true;
        creel_record_write(&file->layout, record);
        creel_file_word_publish(&control->sealed, CREEL_FILE_TRUE);
    }
    creel_file_lock_clear(&control->putters.lock);
    creel_file_wake(&control->items, CREEL_WAKE_ALL);
    creel_file_wake(&control->room, CREEL_WAKE_ALL);
    return record.serial != 0 ? creel_file_sync_all(file) : creel_file_damaged();
}

creel_status creel_file_sync(creel_mailbox *mailbox)
{
    creel_file *file = creel_file_of(mailbox);
    const creel_status status = creel_file_sync_all(file);
    return status != CREEL_OK ? status : check_file_name(file, file->is_on_disk);
}

#endif
