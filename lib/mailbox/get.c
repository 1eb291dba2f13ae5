/* The getters' side: get, done, the ways to give a message back, and join. */
#include "base/clock.h"
#include "mailbox/checksum.h"
#include "mailbox/file.h"
#include "mailbox/order.h"

#if CREEL_HAS_MAILBOX_FILES

/* What a getter finds. */
struct message_outlook {
    creel_status status; /* CREEL_OK if there is a message to lease */
    bool is_returned;    /* whether that is a returned one */
    int64_t rest_ends;   /* the first rest to end, or 0 */
};

static CREEL_INLINE bool is_at_lease_limit(const creel_file *file, const creel_file_ledger *ledger)
{
    return ledger->delivered - ledger->done >= file->layout.lease_count;
}

static bool is_drained_locked(creel_file *file, const creel_file_ledger *ledger)
{
    return ledger->done == ledger->delivered && !creel_file_has_queued_locked(file, ledger);
}

/* A message that comes back for the first time goes ahead. After that, returned and fresh ones take turns. */
static CREEL_INLINE struct message_outlook look_for_message_locked(creel_file *file)
{
    const creel_file_ledger *ledger = creel_file_ledger_of(&file->layout);
    const bool has_fresh = !is_at_lease_limit(file, ledger) && creel_file_has_queued_locked(file, ledger);
    struct message_outlook outlook = {.status = CREEL_OK};
    if (CREEL_UNLIKELY(ledger->returned > 0)) {
        const creel_file_lease *first = creel_order_at(&file->layout, 0, CREEL_LEASE_RETURNED);
        if (first && first->rest > 0 && creel_lease_is_resting(first, creel_now()))
            outlook.rest_ends = first->due;
        else
            outlook.is_returned = !first || first->goes_ahead || !has_fresh || !ledger->is_fresh_turn;
    }
    if (has_fresh || outlook.is_returned)
        return outlook;
    /* The seal is read before the cursor is read again, for until then a put could come between. */
    const uint64_t sealed = creel_file_word_read(&file->layout.control->sealed);
    if (sealed == 0 || !is_drained_locked(file, ledger))
        outlook.status = CREEL_EMPTY;
    else
        outlook.status = sealed == CREEL_FILE_TRUE && file->known_put == ledger->take ? CREEL_CLOSED
                                                                                      : creel_file_damaged();
    return outlook;
}

/* Only one getter sets an alarm for the end of a rest, so that a crowd does not wake for one message. If that
 * one dies or is cancelled, the tick makes up for it. */
static void set_alarm_locked(creel_file_control *control, creel_file_wait *wait, int64_t rest_ends)
{
    if (wait->alarm != 0 && control->alarm == wait->alarm)
        control->alarm = 0;
    wait->alarm = 0;
    if (rest_ends != 0 && rest_ends != control->alarm && rest_ends <= creel_deadline(wait->timeout))
        control->alarm = wait->alarm = rest_ends;
}

/* Takes the get lock, after a sweep if one is due. It reads the clock only while others hold messages. */
static CREEL_INLINE creel_status lock_after_sweep(creel_file *file, creel_file_wait *wait,
                                                  creel_file_deferred *deferred)
{
    creel_status status = creel_file_lock_getters(file, wait, deferred);
    if (status != CREEL_OK)
        return status;
    const creel_file_ledger *ledger = creel_file_ledger_of(&file->layout);
    if (ledger->delivered - ledger->done - ledger->returned == file->held ||
        !creel_file_claim_sweep_locked(file))
        return CREEL_OK;
    const uint32_t lease_bound = ledger->lease_bound;
    creel_file_unlock_getters(file, deferred);
    *deferred = (creel_file_deferred){0};
    status = creel_file_sweep(file, lease_bound, wait);
    return status == CREEL_OK ? creel_file_lock_getters(file, wait, deferred) : status;
}

static creel_status lease_next(creel_file *file, size_t max_size, creel_receipt *receipt,
                               creel_file_delivery *delivery, creel_timeout timeout)
{
    creel_file_control *control = file->layout.control;
    creel_file_wait wait = {.timeout = timeout};
    for (;;) {
        creel_file_deferred deferred = {0};
        creel_status status = lock_after_sweep(file, &wait, &deferred);
        if (status != CREEL_OK)
            return status;
        const struct message_outlook outlook = look_for_message_locked(file);
        status = outlook.status;
        if (status == CREEL_OK)
            status = outlook.is_returned ? creel_file_lease_returned_locked(file, max_size, receipt, delivery)
                                         : creel_file_lease_queued_locked(file, max_size, receipt, delivery);
        if (status != CREEL_EMPTY) {
            /* It may have used up a wake-up, or been the one with the alarm. */
            if (wait.has_slept || wait.alarm != 0) {
                set_alarm_locked(control, &wait, 0);
                const struct message_outlook left = look_for_message_locked(file);
                deferred.getters |=
                    left.status != CREEL_EMPTY || (left.rest_ends && left.rest_ends != control->alarm);
            }
            creel_file_unlock_getters(file, &deferred);
            return status;
        }

        set_alarm_locked(control, &wait, outlook.rest_ends);
        const creel_file_ledger *ledger = creel_file_ledger_of(&file->layout);
        const bool awaits_done = is_at_lease_limit(file, ledger);
        const uint64_t seen = awaits_done ? ledger->free : ledger->take;
        creel_file_unlock_getters(file, &deferred);
        status = creel_file_pause(&wait, &control->items, awaits_done ? &control->free : &control->put, seen,
                                  CREEL_EMPTY);
        if (status != CREEL_OK)
            return status;
    }
}

creel_status creel_file_get(creel_mailbox *mailbox, void *buffer, size_t buffer_size, creel_receipt *receipt,
                            creel_timeout timeout)
{
    creel_file *file = creel_file_of(mailbox);
    creel_file_delivery delivery = {0};
    const creel_status status = lease_next(file, buffer_size, receipt, &delivery, timeout);
    if (status != CREEL_OK)
        return status;
    /* The lease keeps the blocks from being reused, so the copy needs no lock. */
    const size_t size = (size_t)delivery.head.size;
    if (creel_blocks_read(&file->layout, delivery.first_block, &delivery.head, buffer) &&
        creel_xxh64(buffer, size) == delivery.head.checksum)
        return CREEL_OK;
    if (size > 0)
        memset(buffer, 0, size);
    return creel_file_damaged();
}

/* The message is done unless there is a `rest`. */
static CREEL_INLINE creel_status end_delivery(creel_mailbox *mailbox, const creel_receipt *receipt,
                                              const creel_file_rest *rest, bool was_tried)
{
    creel_file *file = creel_file_of(mailbox);
    if (receipt->reserved[1] != file->number)
        return CREEL_NOT_OWNER;
    creel_file_deferred deferred = {0};
    creel_file_lock_getters(file, NULL, &deferred);
    creel_file_lease *lease = creel_file_lease_of_locked(file, receipt);
    creel_status status = CREEL_NOT_OWNER;
    if (lease)
        status = rest ? creel_file_return_lease_locked(file, lease, *rest, was_tried, &deferred)
                      : creel_file_finish_lease_locked(file, lease, &deferred);
    creel_file_unlock_getters(file, &deferred);
    return status;
}

creel_status creel_file_done(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    return end_delivery(mailbox, receipt, NULL, true);
}

static creel_status return_delivery(creel_mailbox *mailbox, const creel_receipt *receipt, creel_timeout delay,
                                    bool was_tried)
{
    const creel_file_rest rest = creel_file_rest_for(delay);
    return end_delivery(mailbox, receipt, &rest, was_tried);
}

creel_status creel_file_give_back(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    return return_delivery(mailbox, receipt, CREEL_NOWAIT, true);
}

creel_status creel_file_give_back_after(creel_mailbox *mailbox, const creel_receipt *receipt,
                                        creel_timeout delay)
{
    return return_delivery(mailbox, receipt, delay, true);
}

creel_status creel_file_put_back(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    return return_delivery(mailbox, receipt, CREEL_NOWAIT, false);
}

creel_status creel_file_join(creel_mailbox *mailbox, creel_timeout timeout)
{
    creel_file *file = creel_file_of(mailbox);
    creel_file_wait wait = {.timeout = timeout};
    uint64_t drains = 0;
    for (bool is_first = true;; is_first = false) {
        creel_file_deferred deferred = {0};
        creel_status status = creel_file_lock_getters(file, &wait, &deferred);
        if (status != CREEL_OK)
            return status;
        const creel_file_ledger *ledger = creel_file_ledger_of(&file->layout);
        if (is_first)
            drains = ledger->drains;
        /* The count of drains shows a moment with nothing left to do, even if a put has followed. */
        const bool is_over = is_drained_locked(file, ledger) || ledger->drains != drains;
        creel_file_unlock_getters(file, &deferred);
        if (is_over)
            return CREEL_OK;
        status = creel_file_pause(&wait, &file->layout.control->idle, NULL, 0, CREEL_TIMEOUT);
        if (status != CREEL_OK)
            return status;
    }
}

#endif
