/* Waiting for the disk. Putters share syncs, in one process or in several: while one sync runs, the others
 * wait, and the next sync covers them all. No lock is held for this, so a putter whose wait lasts a whole
 * tick, because the one that syncs is stopped or dead, syncs for itself.
 *
 * Linux reports a failed write once for each open file, and then takes the pages for clean. If two threads of
 * a handle synced at once, one could take the report that the other needed. So they take turns, and a failure
 * lasts for the life of the handle. */
#include "base/cancel.h"
#include "base/clock.h"
#include "mailbox/file.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

#include <errno.h>

creel_status creel_file_sync_status(creel_file *file)
{
    const int error = (int)creel_gauge_read(&file->sync_error);
    if (CREEL_LIKELY(error == 0))
        return CREEL_OK;
    errno = error;
    return CREEL_UNCONFIRMED;
}

static void sync_from_locked(creel_file *file, uint64_t start)
{
    const creel_cancel_state state = creel_cancel_defer();
    const int error = creel_os_sync_mapped(file->mapped_fd, &file->layout, start);
    creel_cancel_restore(state);
    if (error != 0) {
        creel_gauge_replace(&file->sync_error, 0, (uint64_t)error);
        creel_file_word_publish(&file->layout.control->has_failed_sync, CREEL_FILE_TRUE);
    }
}

creel_status creel_file_sync_all(creel_file *file)
{
    if (!file->is_on_disk)
        return CREEL_OK;
    creel_mutex_lock(&file->sync_mutex);
    sync_from_locked(file, 0);
    creel_mutex_unlock(&file->sync_mutex);
    return creel_file_sync_status(file);
}

/* Whether a put's outcome is known. A handle that joined after the put began may never be told of a write
 * that failed before then, so after any join the putter trusts no sync but its own. */
static bool is_put_settled(creel_file *file, uint64_t begun, uint64_t joins)
{
    creel_file_control *control = file->layout.control;
    return creel_gauge_read(&file->sync_error) != 0 ||
           (creel_file_word_read(&control->syncs_confirmed) > begun &&
            creel_file_word_read(&control->joins) == joins);
}

static bool sync_is_running(creel_file_control *control)
{
    const uint64_t ended = creel_file_word_read(&control->syncs_ended);
    return creel_file_word_read(&control->syncs_begun) > ended;
}

/* It covers every block, and so whatever others have put. The index is left out. */
static void sync_for_everyone_locked(creel_file *file)
{
    creel_file_control *control = file->layout.control;
    const uint64_t number = creel_file_word_increment(&control->syncs_begun);
    sync_from_locked(file, file->layout.blocks_at);
    if (creel_gauge_read(&file->sync_error) == 0)
        creel_file_word_raise(&control->syncs_confirmed, number);
    creel_file_word_raise(&control->syncs_ended, number);
}

creel_status creel_file_sync_put(creel_file *file, uint64_t joins)
{
    creel_file_control *control = file->layout.control;
    /* The syncs up to this one may have begun before the caller's stores. */
    const uint64_t begun = creel_file_word_read(&control->syncs_begun);
    const int64_t deadline = creel_now() + CREEL_FILE_TICK;
    while (sync_is_running(control) && !is_put_settled(file, begun, joins)) {
        const uint32_t signal_value = creel_file_signal_expect(&control->synced);
        if (sync_is_running(control) && !is_put_settled(file, begun, joins))
            creel_futex_wait(&control->synced, signal_value, deadline, CREEL_ALL_PROCESSES);
        if (creel_has_passed(deadline))
            break;
    }
    if (!is_put_settled(file, begun, joins)) {
        creel_mutex_lock(&file->sync_mutex);
        if (!is_put_settled(file, begun, joins))
            sync_for_everyone_locked(file);
        creel_mutex_unlock(&file->sync_mutex);
        creel_file_wake(&control->synced, CREEL_WAKE_ALL);
    }
    return creel_file_sync_status(file);
}

#endif
