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

/* The control's counts at the time of a put. */
struct put_moment {
    uint64_t joins;       /* before it wrote anything */
    uint64_t syncs_begun; /* after its commit, so these syncs may have missed it */
};

creel_status creel_file_sync_status(creel_file *file)
{
    const int error = (int)creel_gauge_read(&file->syncs.error);
    if (CREEL_LIKELY(error == 0))
        return CREEL_OK;
    errno = error;
    return CREEL_UNCONFIRMED;
}

static void sync_from(creel_file *file, uint64_t start)
{
    const int error = creel_os_sync_mapped(file->mapped_fd, &file->layout, start);
    if (error != 0) {
        creel_gauge_replace(&file->syncs.error, 0, (uint64_t)error);
        creel_file_word_publish(&file->layout.control->has_failed_sync, CREEL_FILE_TRUE);
    }
}

/* It covers whatever others have put. A sync of the whole file is not counted in this way, because the last
 * closer's must leave the control as it is on disk. */
static void sync_every_block(creel_file *file)
{
    creel_file_control *control = file->layout.control;
    const uint64_t number = creel_file_word_increment(&control->syncs_begun);
    sync_from(file, file->layout.blocks_at);
    if (creel_gauge_read(&file->syncs.error) == 0)
        creel_file_word_raise(&control->syncs_confirmed, number);
    creel_file_word_raise(&control->syncs_ended, number);
    creel_file_wake(&control->synced, CREEL_WAKE_ALL);
}

/* Whether a put's outcome is known. A handle that joined after the put began may never be told of a write
 * that failed before then, so after any join the putter trusts no sync but its own. Nor does it trust a
 * number that only damage could have given. */
static bool is_put_settled(creel_file *file, const struct put_moment *put)
{
    creel_file_control *control = file->layout.control;
    const uint64_t confirmed = creel_file_word_read(&control->syncs_confirmed);
    return creel_gauge_read(&file->syncs.error) != 0 ||
           (confirmed > put->syncs_begun && confirmed <= creel_file_word_read(&control->syncs_begun) &&
            creel_file_word_read(&control->joins) == put->joins);
}

/* Waits for a sync of this handle's that begins after the call. Without a `put`, it covers the whole file. */
static creel_status sync_in_turn(creel_file *file, const struct put_moment *put)
{
    creel_file_syncs *syncs = &file->syncs;
    const creel_cancel_state state = creel_cancel_defer();
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&syncs->mutex);
    syncs->needs_index |= !put;
    const uint64_t wanted = syncs->begun + 1;
    while (syncs->ended < wanted && syncs->ended < syncs->begun)
        creel_waitq_wait(&syncs->waiters, &syncs->mutex, &(creel_waiter){0}, CREEL_NEVER, NULL);
    if (syncs->ended < wanted && !(put && is_put_settled(file, put))) {
        const bool needs_index = syncs->needs_index;
        syncs->needs_index = false;
        syncs->begun++;
        creel_mutex_unlock(&syncs->mutex);
        if (needs_index)
            sync_from(file, 0);
        else
            sync_every_block(file);
        creel_mutex_lock(&syncs->mutex);
        syncs->ended++;
        creel_waitq_claim_all(&syncs->waiters, &wakeups);
    }
    creel_unlock_and_wake(&syncs->mutex, &wakeups);
    creel_cancel_restore(state);
    return creel_file_sync_status(file);
}

creel_status creel_file_sync_all(creel_file *file)
{
    return file->is_on_disk ? sync_in_turn(file, NULL) : CREEL_OK;
}

static bool should_await_sync(creel_file *file, const struct put_moment *put)
{
    creel_file_control *control = file->layout.control;
    const uint64_t ended = creel_file_word_read(&control->syncs_ended);
    return creel_file_word_read(&control->syncs_begun) > ended && !is_put_settled(file, put);
}

creel_status creel_file_sync_put(creel_file *file, uint64_t joins)
{
    creel_file_control *control = file->layout.control;
    const struct put_moment put = {joins, creel_file_word_read(&control->syncs_begun)};
    const int64_t deadline = creel_now() + CREEL_FILE_TICK;
    while (should_await_sync(file, &put)) {
        const uint32_t signal_value = creel_file_signal_expect(&control->synced);
        if (should_await_sync(file, &put))
            creel_futex_wait(&control->synced, signal_value, deadline, CREEL_ALL_PROCESSES);
        if (creel_has_passed(deadline))
            break;
    }
    return is_put_settled(file, &put) ? creel_file_sync_status(file) : sync_in_turn(file, &put);
}

#endif
