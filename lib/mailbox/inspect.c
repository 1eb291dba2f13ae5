/* The calls that look at both sides of the file at one instant. */
#include "mailbox/audit.h"
#include "mailbox/file.h"

/* It never waits for one lock while it has the other, so a stopped putter cannot hold up getters through it,
 * nor the reverse. */
static creel_status lock_both_sides(const creel_file *file, creel_file_wait *wait)
{
    creel_file_control *control = file->layout.control;
    creel_file_lock *const locks[] = {&control->put_lock, &control->get_lock};
    for (size_t first = 0;; first = 1 - first) {
        const creel_status status = creel_file_acquire(file, locks[first], wait);
        if (status != CREEL_OK || creel_file_try_lock(file, locks[1 - first]))
            return status;
        creel_file_lock_release(locks[first]);
    }
}

creel_status creel_file_get_stats(creel_mailbox *mailbox, creel_mailbox_stats *stats, size_t stats_size)
{
    (void)stats_size;
    creel_file *file = creel_file_of(mailbox);
    const creel_file_layout *layout = &file->layout;
    creel_file_control *control = layout->control;
    const creel_file_ledger *ledger = &control->ledger;

    lock_both_sides(file, NULL);
    stats->put = creel_file_settle_put_locked(file);
    stats->sealed = creel_file_word_read(&control->sealed) != 0;
    const uint64_t put_cursor = control->put;
    creel_file_lock_release(&control->put_lock);

    creel_file_deferred deferred = {0};
    creel_status status = creel_file_recover_locked(file, &deferred);
    if (status == CREEL_OK)
        status = creel_file_reclaim_locked(file, false, &deferred);
    stats->done = ledger->done;
    stats->taken = ledger->delivered - ledger->done - ledger->returned;
    stats->waiting = stats->put - stats->done - stats->taken;
    stats->used = (layout->block_count - (ledger->free - put_cursor)) * CREEL_FILE_BLOCK;
    creel_file_unlock_getters(file, &deferred);

    stats->capacity = layout->capacity;
    stats->max_message = layout->max_message;
    return status;
}

creel_status creel_file_check(creel_mailbox *mailbox, creel_timeout timeout)
{
    const creel_file *file = creel_file_of(mailbox);
    creel_file_control *control = file->layout.control;
    creel_status status = lock_both_sides(file, &(creel_file_wait){.timeout = timeout});
    if (status != CREEL_OK)
        return status;
    const creel_file_header header = control->header;
    status = creel_file_header_check(&header, file->layout.size);
    if (status == CREEL_OK)
        status = creel_file_audit(&file->layout, CREEL_AUDIT_BODIES);
    creel_file_lock_release(&control->get_lock);
    creel_file_lock_release(&control->put_lock);
    return status;
}
