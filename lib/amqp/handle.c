/* creel_amqp_open, and the table of operations that passes each call to the sender or the receiver.
 * docs/amqp.md has the design. */
#include "amqp/lookup.h"
#include "amqp/receiver.h"
#include "amqp/sender.h"
#include "base/sized.h"

#include <creel/event.h>
#include <stdlib.h>

typedef struct broker_handle {
    creel_amqp_shared shared;
    creel_amqp_sender sender;
    creel_amqp_receiver receiver;
} broker_handle;

static broker_handle *broker_handle_of(creel_mailbox *mailbox)
{
    return (broker_handle *)mailbox;
}

/* In a forked child, the locks and whatever the threads were using may have been caught in the middle of a
 * change. They are left alone there, and only what is fixed after opening is freed. */
static void destroy_broker_handle(creel_mailbox *mailbox)
{
    broker_handle *handle = broker_handle_of(mailbox);
    if (!mailbox->is_inherited) {
        creel_amqp_link_stop(&handle->sender.link);
        creel_amqp_link_stop(&handle->receiver.link);
        creel_amqp_link_finish(&handle->sender.link);
        creel_amqp_link_finish(&handle->receiver.link);
        creel_lock_destroy(handle->shared.reporter.lock);
    }
    creel_mailbox_unregister(mailbox);
    creel_amqp_receiver_free(&handle->receiver);
    creel_amqp_settings_finish(&handle->shared.settings);
    free(handle);
}

static void drop_inherited_links(creel_mailbox *mailbox)
{
    creel_amqp_link_close_descriptors(&broker_handle_of(mailbox)->sender.link);
    creel_amqp_link_close_descriptors(&broker_handle_of(mailbox)->receiver.link);
}

/* `report` may be running in the very thread that a put or get would wait for. */
static bool is_inside_report(creel_mailbox *mailbox)
{
    return creel_amqp_is_reporting(&broker_handle_of(mailbox)->shared.reporter);
}

static creel_status put_to_broker(creel_mailbox *mailbox, const creel_key *messages, size_t count,
                                  size_t *done, creel_timeout timeout)
{
    if (is_inside_report(mailbox))
        return CREEL_DEADLOCK;
    return creel_amqp_sender_put(&broker_handle_of(mailbox)->sender, messages, count, done, timeout);
}

static creel_status get_from_broker(creel_mailbox *mailbox, void *buffer, size_t buffer_size,
                                    creel_receipt *receipt, creel_timeout timeout)
{
    if (is_inside_report(mailbox))
        return CREEL_DEADLOCK;
    return creel_amqp_receiver_get(&broker_handle_of(mailbox)->receiver, buffer, buffer_size, receipt,
                                   timeout);
}

static creel_status report_done_to_broker(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    return creel_amqp_receiver_settle(&broker_handle_of(mailbox)->receiver, receipt, CREEL_AMQP_DONE,
                                      CREEL_PAST);
}

static creel_status give_back_to_broker_after(creel_mailbox *mailbox, const creel_receipt *receipt,
                                              creel_timeout delay)
{
    return creel_amqp_receiver_settle(&broker_handle_of(mailbox)->receiver, receipt, CREEL_AMQP_GIVEN_BACK,
                                      creel_deadline(delay));
}

static creel_status give_back_to_broker(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    return give_back_to_broker_after(mailbox, receipt, CREEL_NOWAIT);
}

static creel_status put_back_to_broker(creel_mailbox *mailbox, const creel_receipt *receipt)
{
    return creel_amqp_receiver_settle(&broker_handle_of(mailbox)->receiver, receipt, CREEL_AMQP_PUT_BACK,
                                      CREEL_PAST);
}

/* A put is on disk before it returns, which leaves the dones. */
static creel_status sync_with_broker(creel_mailbox *mailbox)
{
    if (is_inside_report(mailbox))
        return CREEL_DEADLOCK;
    return creel_amqp_receiver_sync(&broker_handle_of(mailbox)->receiver);
}

static creel_status get_broker_stats(creel_mailbox *mailbox, creel_mailbox_stats *stats, size_t stats_size)
{
    (void)stats_size;
    if (is_inside_report(mailbox))
        return CREEL_DEADLOCK;
    creel_amqp_receiver_get_stats(&broker_handle_of(mailbox)->receiver, stats);
    return creel_amqp_sender_get_stats(&broker_handle_of(mailbox)->sender, stats);
}

/* It has no join or seal, as AMQP cannot tell the truth about either. */
static const creel_mailbox_operations broker_operations = {.size = sizeof broker_operations,
                                                           .destroy = destroy_broker_handle,
                                                           .drop_inherited = drop_inherited_links,
                                                           .put = put_to_broker,
                                                           .get = get_from_broker,
                                                           .done = report_done_to_broker,
                                                           .give_back = give_back_to_broker,
                                                           .get_stats = get_broker_stats,
                                                           .give_back_after = give_back_to_broker_after,
                                                           .put_back = put_back_to_broker,
                                                           .sync = sync_with_broker};

/* A handle that can report and be destroyed, or NULL if there is no memory. */
static broker_handle *new_broker_handle(const creel_amqp_options *options)
{
    broker_handle *handle = calloc(1, sizeof *handle);
    if (!handle)
        return NULL;
    creel_amqp_shared *shared = &handle->shared;
    shared->reporter = (creel_amqp_reporter){.report = options->report, .ctx = options->ctx};
    creel_amqp_sender_init(&handle->sender, shared);
    creel_amqp_receiver_init(&handle->receiver, shared);
    if (creel_lock_create(&shared->reporter.lock, CREEL_PLAIN) == CREEL_OK &&
        creel_mailbox_register(&shared->mailbox, &broker_operations))
        return handle;
    creel_lock_destroy(shared->reporter.lock);
    free(handle);
    return NULL;
}

static void discard_broker_handle(void *handle)
{
    creel_mailbox_destroy(&((broker_handle *)handle)->shared.mailbox);
}

static creel_amqp_refusal await_broker(broker_handle *handle, int64_t deadline)
{
    volatile creel_amqp_refusal outcome;
    pthread_cleanup_push(discard_broker_handle, handle);
    outcome = creel_amqp_link_await_connection(&handle->sender.link, deadline);
    pthread_cleanup_pop(false);
    return outcome;
}

static creel_amqp_refusal connect_broker_handle(broker_handle *handle, int64_t deadline)
{
    const creel_amqp_reporter *reporter = &handle->shared.reporter;
    creel_amqp_refusal outcome = {CREEL_TIMEOUT, 0};
    if (creel_now() < deadline) {
        if (creel_stop_requested())
            return (creel_amqp_refusal){CREEL_CANCELLED, 0};
        creel_amqp_prepare_lookups(&handle->shared.settings);
        creel_amqp_problem problem = {0};
        if (!creel_amqp_receiver_start(&handle->receiver, &problem) ||
            !creel_amqp_link_start(&handle->sender.link, &problem)) {
            creel_amqp_report(reporter, "%s", problem.text);
            return problem.refusal;
        }
        outcome = await_broker(handle, deadline);
    }
    if (outcome.status == CREEL_TIMEOUT)
        creel_amqp_report(reporter, "no broker was ready within the timeout");
    return outcome;
}

creel_status creel_amqp_open_sized(creel_mailbox **mailbox, const char *urls, const char *queue,
                                   const creel_amqp_options *options, size_t options_size,
                                   creel_timeout timeout)
{
    const int64_t deadline = creel_deadline(timeout);
    creel_amqp_options ours;
    if (!mailbox || !urls || !queue || !creel_sized_read(&ours, sizeof ours, options, options_size))
        return CREEL_INVALID;
    broker_handle *handle = new_broker_handle(&ours);
    if (!handle)
        return CREEL_NO_MEMORY;

    creel_amqp_problem problem = {0};
    if (creel_amqp_settings_init(&handle->shared.settings, urls, queue, &ours, &problem))
        problem.refusal = connect_broker_handle(handle, deadline);
    else
        creel_amqp_report(&handle->shared.reporter, "%s", problem.text);

    if (problem.refusal.status == CREEL_OK)
        *mailbox = &handle->shared.mailbox;
    else
        discard_broker_handle(handle);
    return creel_amqp_status_of(problem.refusal);
}
