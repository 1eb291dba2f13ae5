/* Linux reports a failed write once for each open file, and then takes the pages for clean. If two threads of
 * a handle synced at once, one could take the report that the other needed. So they take turns, each sync
 * covers all the threads that waited for it, and a failure lasts for the life of the handle. */
#include "base/cancel.h"
#include "mailbox/file.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

#include <errno.h>

creel_status creel_file_sync_status(creel_file *file)
{
    const int error = (int)creel_gauge_read(&file->syncs.error);
    if (CREEL_LIKELY(error == 0))
        return CREEL_OK;
    errno = error;
    return CREEL_UNCONFIRMED;
}

/* It unlocks the mutex. */
static void run_next_sync_locked(creel_file *file)
{
    creel_file_syncs *syncs = &file->syncs;
    const uint64_t start = syncs->start, end = syncs->end;
    syncs->end = 0;
    syncs->begun++;
    creel_mutex_unlock(&syncs->mutex);

    const int error = creel_os_sync_mapped(&file->layout, start, end);
    if (error != 0) {
        creel_gauge_replace(&syncs->error, 0, (uint64_t)error);
        creel_file_word_publish(&file->layout.control->has_failed_sync, CREEL_FILE_TRUE);
    }

    creel_mutex_lock(&syncs->mutex);
    syncs->ended++;
    creel_wakeups wakeups = {0};
    creel_waitq_claim_all(&syncs->waiters, &wakeups);
    creel_unlock_and_wake(&syncs->mutex, &wakeups);
}

static creel_status sync_file_bytes(creel_file *file, uint64_t start, uint64_t end)
{
    if (!file->is_on_disk)
        return CREEL_OK;
    creel_file_syncs *syncs = &file->syncs;
    const creel_cancel_state state = creel_cancel_defer();
    creel_mutex_lock(&syncs->mutex);
    syncs->start = syncs->end == 0 || start < syncs->start ? start : syncs->start;
    syncs->end = end > syncs->end ? end : syncs->end;

    /* One that is running now may have begun before the caller's stores. */
    const uint64_t wanted = syncs->begun + 1;
    while (syncs->ended < wanted && syncs->ended < syncs->begun)
        creel_waitq_wait(&syncs->waiters, &syncs->mutex, &(creel_waiter){0}, CREEL_NEVER, NULL);
    if (syncs->ended < wanted)
        run_next_sync_locked(file);
    else
        creel_mutex_unlock(&syncs->mutex);
    creel_cancel_restore(state);
    return creel_file_sync_status(file);
}

creel_status creel_file_sync_blocks(creel_file *file, creel_block_span span)
{
    return sync_file_bytes(file, creel_file_sector_of(&file->layout, span.low),
                           creel_file_sector_of(&file->layout, span.high) + CREEL_FILE_SECTOR);
}

creel_status creel_file_sync_all(creel_file *file)
{
    return sync_file_bytes(file, 0, file->layout.size);
}

#endif
