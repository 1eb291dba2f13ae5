/* The getters' side: get, done, give back and join. */
#include "base/clock.h"
#include "mailbox/file.h"

/* With the tick and the coarse clock's lag, a dead handle's messages come back within 80 ms. */
#define RECLAIM_INTERVAL (20 * CREEL_MILLISECOND)

/* Reads the clock only while other handles have messages. */
static CREEL_INLINE creel_status reclaim_if_due_locked(creel_file *file, creel_file_deferred *deferred)
{
    const creel_file_ledger *ledger = &file->layout.control->ledger;
    if (ledger->delivered - ledger->done - ledger->returned == file->held)
        return CREEL_OK;
    const int64_t now = creel_now_coarse();
    if (CREEL_LIKELY(now < file->next_reclaim))
        return CREEL_OK;
    file->next_reclaim = now + RECLAIM_INTERVAL;
    return creel_file_reclaim_locked(file, false, deferred);
}

static CREEL_INLINE bool is_at_lease_limit_locked(const creel_file *file)
{
    const creel_file_ledger *ledger = &file->layout.control->ledger;
    return ledger->delivered - ledger->done >= file->layout.lease_count;
}

static bool is_drained_locked(creel_file *file)
{
    const creel_file_ledger *ledger = &file->layout.control->ledger;
    return ledger->done == ledger->delivered && !creel_file_has_queued_locked(file);
}

/* CREEL_OK if there is a message to lease. */
static CREEL_INLINE creel_status look_for_message_locked(creel_file *file)
{
    creel_file_control *control = file->layout.control;
    if (control->ledger.returned > 0 ||
        (!is_at_lease_limit_locked(file) && creel_file_has_queued_locked(file)))
        return CREEL_OK;
    /* The seal is read before the count is read again, for until then a put could come between. */
    const uint64_t sealed = creel_file_word_read(&control->sealed);
    if (sealed == 0 || !is_drained_locked(file))
        return CREEL_EMPTY;
    const bool is_sound = sealed == CREEL_FILE_TRUE && file->known_count == control->ledger.done;
    return is_sound ? CREEL_CLOSED : creel_file_damaged();
}

static CREEL_INLINE creel_status lease_next_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                                   uint32_t *first_block, creel_file_deferred *deferred)
{
    creel_status status = reclaim_if_due_locked(file, deferred);
    if (status == CREEL_OK)
        status = look_for_message_locked(file);
    if (status != CREEL_OK)
        return status;
    if (file->layout.control->ledger.returned > 0)
        return creel_file_lease_returned_locked(file, max_size, receipt, first_block);
    return creel_file_lease_queued_locked(file, max_size, receipt, first_block);
}

static creel_status lease_next(creel_file *file, size_t max_size, creel_receipt *receipt,
                               uint32_t *first_block, creel_timeout timeout)
{
    creel_file_control *control = file->layout.control;
    creel_file_wait wait = {.timeout = timeout};
    for (;;) {
        creel_file_deferred deferred = {0};
        creel_status status = creel_file_lock_getters(file, &wait, &deferred);
        if (status != CREEL_OK)
            return status;
        status = lease_next_locked(file, max_size, receipt, first_block, &deferred);
        if (status != CREEL_EMPTY) {
            if (wait.has_slept && look_for_message_locked(file) != CREEL_EMPTY)
                deferred.getters |= 1;
            creel_file_unlock_getters(file, &deferred);
            return status;
        }

        const bool awaits_done = is_at_lease_limit_locked(file);
        const uint64_t seen = awaits_done ? control->ledger.free : control->ledger.delivered;
        creel_file_unlock_getters(file, &deferred);
        status = creel_file_pause(&wait, &control->items, awaits_done ? &control->free : &control->count,
                                  seen, CREEL_EMPTY);
        if (status != CREEL_OK)
            return status;
    }
}

creel_status creel_file_get(creel_mailbox *mailbox, void *buffer, size_t buffer_size, creel_receipt *receipt,
                            creel_timeout timeout)
{
    creel_file *file = creel_file_of(mailbox);
    uint32_t first_block = 0;
    const creel_status status = lease_next(file, buffer_size, receipt, &first_block, timeout);
    /* The lease keeps the blocks from being reused, so the copy needs no lock. */
    if (status != CREEL_OK || creel_file_read_body(&file->layout, first_block, buffer, (size_t)receipt->size))
        return status;
    if (receipt->size > 0)
        memset(buffer, 0, (size_t)receipt->size);
    return creel_file_damaged();
}

static CREEL_INLINE creel_status end_delivery(creel_file *file, const creel_receipt *receipt, bool is_done)
{
    if (receipt->reserved[1] != file->number || receipt->reserved[0] >= file->layout.lease_count)
        return CREEL_NOT_OWNER;
    const uint32_t index = (uint32_t)receipt->reserved[0];
    creel_file_deferred deferred = {0};
    creel_status status = creel_file_lock_getters(file, NULL, &deferred);
    if (status != CREEL_OK)
        return status;
    const creel_file_lease *lease = &file->layout.leases[index];
    if (lease->owner != file->number || lease->id != receipt->id || lease->deliveries != receipt->deliveries)
        status = CREEL_NOT_OWNER;
    else if (is_done)
        status = creel_file_finish_lease_locked(file, index, &deferred);
    else
        status = creel_file_return_lease_locked(file, index, &deferred);
    creel_file_unlock_getters(file, &deferred);
    return status;
}

creel_status creel_file_done(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    return end_delivery(creel_file_of(mailbox), receipt, true);
}

creel_status creel_file_give_back(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    return end_delivery(creel_file_of(mailbox), receipt, false);
}

creel_status creel_file_join(creel_mailbox *mailbox, creel_timeout timeout)
{
    creel_file *file = creel_file_of(mailbox);
    creel_file_control *control = file->layout.control;
    creel_file_wait wait = {.timeout = timeout};
    uint64_t drains = 0;
    for (bool is_first = true;; is_first = false) {
        creel_file_deferred deferred = {0};
        creel_status status = creel_file_lock_getters(file, &wait, &deferred);
        if (status != CREEL_OK)
            return status;
        if (is_first)
            drains = control->ledger.drains;
        /* The count of drains shows a moment with nothing left to do, even if a put has followed. */
        const bool is_over = is_drained_locked(file) || control->ledger.drains != drains;
        creel_file_unlock_getters(file, &deferred);
        if (is_over)
            return CREEL_OK;
        status = creel_file_pause(&wait, &control->idle, NULL, 0, CREEL_TIMEOUT);
        if (status != CREEL_OK)
            return status;
    }
}
