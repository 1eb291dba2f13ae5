/* The putters' side. A put fills vacant blocks, which nobody reads, and commits by storing the new count. */
#include "mailbox/checksum.h"
#include "mailbox/file.h"

/* A batch is committed in groups of about this size, so that it never holds the lock for long. */
enum { PUT_GROUP_MESSAGES = 32, PUT_GROUP_BYTES = 16384 };

struct put_group {
    const creel_key *messages;
    size_t count, placed;
    uint64_t checksums[PUT_GROUP_MESSAGES]; /* worked out before locking */
};

/* `settled` is the evidence that the count was stored. Without it, a count that damage had lowered would look
 * like a put that never committed, and its message would be lost in silence. */
static CREEL_INLINE void settle_put(creel_file_control *control, uint64_t count)
{
    creel_order_stores();
    control->put = control->next_put;
    creel_file_mark_set(&control->settled, count);
}

uint64_t creel_file_settle_put_locked(const creel_file *file)
{
    creel_file_control *control = file->layout.control;
    const uint64_t count = creel_file_word_read(&control->count);
    if (CREEL_UNLIKELY(control->settled < count))
        settle_put(control, count);
    return count;
}

/* Whether less than the capacity is in use. The spare blocks then have room for any message. */
static CREEL_INLINE bool has_room_at_locked(creel_file *file, uint64_t position)
{
    const uint64_t reserved_end = position + file->layout.spare_blocks;
    if (file->known_free <= reserved_end)
        file->known_free = creel_file_word_read(&file->layout.control->free);
    return file->known_free > reserved_end;
}

/* False if the ring names a block that the file does not have. */
static CREEL_INLINE bool write_message_locked(const creel_file_layout *layout, const creel_file_message *head,
                                              const void *body)
{
    const uint32_t first = *creel_file_ring_at(layout, head->position);
    creel_file_message *message = creel_file_message_at(layout, first);
    if (!message)
        return false;
    const uint32_t blocks = creel_file_blocks_for(head->size);
    for (uint32_t i = 1, block = first; i < blocks; i++) {
        const uint32_t next = *creel_file_ring_at(layout, head->position + i);
        if (next >= layout->block_count)
            return false;
        if (layout->links[block] != next) /* most are right already, and so stay in every core's cache */
            layout->links[block] = next;
        block = next;
    }
    *message = *head;
    creel_file_write_body(layout, first, body, (size_t)head->size);
    return true;
}

/* Commits as many of the group's remaining messages as there is room for. */
static creel_status place_group_locked(creel_file *file, struct put_group *group)
{
    creel_file_control *control = file->layout.control;
    const uint64_t count = creel_file_settle_put_locked(file);
    const uint64_t sealed = creel_file_word_read(&control->sealed);
    if (CREEL_UNLIKELY(sealed != 0 || control->settled != count))
        return sealed == CREEL_FILE_TRUE ? CREEL_CLOSED : creel_file_damaged();

    uint64_t id = count, position = control->put;
    size_t i = group->placed;
    for (; i < group->count && has_room_at_locked(file, position); i++) {
        const creel_file_message head = {++id, position, group->messages[i].size, group->checksums[i]};
        if (file->known_free - position > file->layout.block_count ||
            !write_message_locked(&file->layout, &head, group->messages[i].data))
            return creel_file_damaged();
        position += creel_file_blocks_for(head.size);
    }
    if (id != count) {
        control->next_put = position;
        creel_file_word_publish(&control->count, id);
        settle_put(control, id);
    }
    group->placed = i;
    return i == group->count ? CREEL_OK : CREEL_FULL;
}

static creel_status place_group(creel_file *file, struct put_group *group, size_t *done,
                                creel_file_wait *wait)
{
    creel_file_control *control = file->layout.control;
    for (;;) {
        creel_status status = creel_file_acquire(file, &control->put_lock, wait);
        if (status != CREEL_OK)
            return status;
        const size_t before = group->placed;
        status = place_group_locked(file, group);
        const bool wakes_putter = wait->has_slept && status != CREEL_FULL &&
                                  (status != CREEL_OK || has_room_at_locked(file, control->put));
        const uint64_t seen = file->known_free;
        creel_file_lock_release(&control->put_lock);

        *done += group->placed - before;
        creel_file_wake(&control->items, (int)(group->placed - before));
        creel_file_wake(&control->room, wakes_putter);
        wait->has_slept = false;
        if (group->placed > before)
            wait->is_expected = false;
        if (status != CREEL_FULL)
            return status;
        status = creel_file_pause(wait, &control->room, &control->free, seen, CREEL_FULL);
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
}

creel_status creel_file_put(creel_mailbox *mailbox, const creel_key *messages, size_t count, size_t *done,
                            creel_timeout timeout)
{
    creel_file *file = creel_file_of(mailbox);
    creel_file_wait wait = {.timeout = timeout};
    for (;;) {
        struct put_group group;
        form_group(&group, messages, count, file->layout.max_message);
        if (group.count == 0 && count > 0)
            return CREEL_TOO_BIG;
        const creel_status status = place_group(file, &group, done, &wait);
        if (status != CREEL_OK || group.count == count)
            return status;
        messages += group.count;
        count -= group.count;
    }
}

creel_status creel_file_seal(creel_mailbox *mailbox)
{
    const creel_file *file = creel_file_of(mailbox);
    creel_file_control *control = file->layout.control;
    creel_file_acquire(file, &control->put_lock, NULL);
    creel_file_word_publish(&control->sealed, CREEL_FILE_TRUE);
    creel_file_lock_release(&control->put_lock);
    creel_file_wake(&control->items, CREEL_WAKE_ALL);
    creel_file_wake(&control->room, CREEL_WAKE_ALL);
    return CREEL_OK;
}
