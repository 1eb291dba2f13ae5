/* The public calls on an open mailbox. They check what is the same for every back end, and pass it on. */
#include "base/cancel.h"
#include "base/memory.h"
#include "base/sized.h"
#include "mailbox/operations.h"

/* A libcreel-amqp of an earlier release has a shorter table. */
#define SUPPORTS(mailbox, operation)                                                                         \
    ((mailbox)->operations->size > offsetof(creel_mailbox_operations, operation) &&                          \
     (mailbox)->operations->operation)

static bool is_own_mailbox(const creel_mailbox *mailbox)
{
    return mailbox && !mailbox->is_inherited;
}

static bool is_writable_mailbox(const creel_mailbox *mailbox)
{
    return is_own_mailbox(mailbox) && mailbox->operations->put;
}

void creel_mailbox_destroy(creel_mailbox *mailbox)
{
    if (!mailbox)
        return;
    const creel_cancel_state state = creel_cancel_defer();
    mailbox->operations->destroy(mailbox);
    creel_cancel_restore(state);
}

creel_status creel_mailbox_put(creel_mailbox *mailbox, const void *message, size_t size,
                               creel_timeout timeout)
{
    if (!is_writable_mailbox(mailbox) || (!message && size > 0))
        return CREEL_INVALID;
    const creel_key batch = {message, size};
    size_t done = 0;
    return mailbox->operations->put(mailbox, &batch, 1, &done, timeout);
}

creel_status creel_mailbox_put_many(creel_mailbox *mailbox, const creel_key *messages, size_t count,
                                    size_t *done, creel_timeout timeout)
{
    size_t unwanted;
    if (!done)
        done = &unwanted;
    *done = 0;
    if (!is_writable_mailbox(mailbox) || (!messages && count > 0))
        return CREEL_INVALID;
    if (!creel_array_fits(count, sizeof *messages))
        return CREEL_TOO_BIG;

    size_t valid = 0;
    while (valid < count && (messages[valid].data || messages[valid].size == 0))
        valid++;
    const creel_status status = mailbox->operations->put(mailbox, messages, valid, done, timeout);
    return status == CREEL_OK && valid < count ? CREEL_INVALID : status;
}

creel_status creel_mailbox_get(creel_mailbox *mailbox, void *buffer, size_t buffer_size,
                               creel_receipt *receipt, creel_timeout timeout)
{
    if (!receipt)
        return CREEL_INVALID;
    creel_receipt got = {0}; /* a call that is cancelled leaves the caller's untouched */
    creel_status status = CREEL_INVALID;
    if (is_writable_mailbox(mailbox) && (buffer || buffer_size == 0))
        status = mailbox->operations->get(mailbox, buffer, buffer_size, &got, timeout);
    *receipt = got;
    return status;
}

creel_status creel_mailbox_done(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    if (!is_writable_mailbox(mailbox) || !receipt)
        return CREEL_INVALID;
    return mailbox->operations->done(mailbox, receipt);
}

creel_status creel_mailbox_give_back(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    if (!is_writable_mailbox(mailbox) || !receipt)
        return CREEL_INVALID;
    return mailbox->operations->give_back(mailbox, receipt);
}

creel_status creel_mailbox_give_back_after(creel_mailbox *mailbox, const creel_receipt *receipt,
                                           creel_timeout delay)
{
    if (!is_writable_mailbox(mailbox) || !receipt || delay.ns == CREEL_FOREVER.ns)
        return CREEL_INVALID;
    if (!SUPPORTS(mailbox, give_back_after))
        return CREEL_UNSUPPORTED;
    return mailbox->operations->give_back_after(mailbox, receipt, delay);
}

creel_status creel_mailbox_put_back(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    if (!is_writable_mailbox(mailbox) || !receipt)
        return CREEL_INVALID;
    return SUPPORTS(mailbox, put_back) ? mailbox->operations->put_back(mailbox, receipt) : CREEL_UNSUPPORTED;
}

creel_status creel_mailbox_sync(creel_mailbox *mailbox)
{
    if (!is_writable_mailbox(mailbox))
        return CREEL_INVALID;
    return SUPPORTS(mailbox, sync) ? mailbox->operations->sync(mailbox) : CREEL_UNSUPPORTED;
}

creel_status creel_mailbox_for_each(creel_mailbox *mailbox,
                                    bool (*visit)(const creel_message *message, void *ctx), void *ctx)
{
    if (!is_own_mailbox(mailbox) || !visit)
        return CREEL_INVALID;
    return SUPPORTS(mailbox, for_each) ? mailbox->operations->for_each(mailbox, visit, ctx)
                                       : CREEL_UNSUPPORTED;
}

creel_status creel_mailbox_join(creel_mailbox *mailbox, creel_timeout timeout)
{
    if (!is_writable_mailbox(mailbox))
        return CREEL_INVALID;
    return mailbox->operations->join ? mailbox->operations->join(mailbox, timeout) : CREEL_UNSUPPORTED;
}

creel_status creel_mailbox_seal(creel_mailbox *mailbox)
{
    if (!is_writable_mailbox(mailbox))
        return CREEL_INVALID;
    return mailbox->operations->seal ? mailbox->operations->seal(mailbox) : CREEL_UNSUPPORTED;
}

creel_status creel_mailbox_check(creel_mailbox *mailbox, creel_timeout timeout)
{
    if (!is_own_mailbox(mailbox))
        return CREEL_INVALID;
    return mailbox->operations->check ? mailbox->operations->check(mailbox, timeout) : CREEL_UNSUPPORTED;
}

creel_status creel_mailbox_get_stats_sized(creel_mailbox *mailbox, creel_mailbox_stats *stats,
                                           size_t stats_size)
{
    if (!is_own_mailbox(mailbox) || !stats)
        return CREEL_INVALID;
    creel_mailbox_stats ours;
    memset(&ours, 0, sizeof ours);
    const creel_status status = mailbox->operations->get_stats(mailbox, &ours, sizeof ours);
    if (status == CREEL_OK)
        creel_sized_write(stats, stats_size, &ours, sizeof ours);
    return status;
}
