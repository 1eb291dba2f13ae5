#include "amqp/sender.h"

#include "amqp/session.h"

#include <creel/event.h>
#include <errno.h>
#include <stdlib.h>

enum {
    /* No more messages are encoded while this many bytes wait for the socket. */
    UNWRITTEN_LIMIT = 128 * 1024,
    /* No RabbitMQ takes a larger message, and none is likely to refuse one of the smaller size. */
    LARGEST_BROKER_MESSAGE = 512 * 1024 * 1024,
    SURELY_SMALL_MESSAGE = 4096
};

static const int64_t full_queue_pause = 50 * CREEL_MILLISECOND;
/* A put that has found the queue full makes no offer this close to its deadline. The answer might come too
 * late, and turn a plain CREEL_FULL into CREEL_UNCONFIRMED. */
static const int64_t last_offer_margin = 250 * CREEL_MILLISECOND;
/* A channel that has had nothing but refusals for this long is replaced. */
static const int64_t useless_channel_time = CREEL_SECOND;
/* How long get_stats waits for a fresh length. */
static const int64_t length_wait = 500 * CREEL_MILLISECOND;

static creel_amqp_sender *sender_of(creel_amqp_link *link)
{
    return (creel_amqp_sender *)link;
}

static creel_amqp_in_flight *in_flight_at(creel_amqp_sender *sender, uint64_t tag)
{
    return &sender->window[tag % CREEL_AMQP_WINDOW];
}

/* The thread: sending */

static bool may_send_locked(const creel_amqp_sender *sender, size_t size)
{
    const uint64_t in_flight = sender->next_tag - sender->oldest_tag;
    if (in_flight == 0)
        return true;
    /* The broker refuses a message, for its size or for lack of permission, by closing the channel. That
     * would leave earlier ones in doubt, so a message that may be refused waits until they are answered. */
    const bool may_be_refused =
        !sender->channel_has_confirmed || (size > SURELY_SMALL_MESSAGE && size > sender->largest_confirmed);
    return in_flight < CREEL_AMQP_WINDOW && !may_be_refused && !sender->is_full;
}

static bool has_time_to_send_locked(const creel_amqp_sender *sender, const creel_amqp_batch *batch,
                                    int64_t now)
{
    const bool may_be_turned_down = batch->found_queue_full && sender->is_full;
    return now + (may_be_turned_down ? last_offer_margin : 0) < batch->deadline;
}

static void send_messages_locked(creel_amqp_sender *sender, int64_t now)
{
    creel_amqp_connection *connection = &sender->link.connection;
    while (sender->batches && creel_amqp_unwritten(connection) < UNWRITTEN_LIMIT) {
        creel_amqp_batch *batch = sender->batches;
        if (!creel_amqp_batch_seek(batch) || !has_time_to_send_locked(sender, batch, now)) {
            creel_amqp_batch_delist(batch, &sender->batches);
            continue;
        }
        const creel_key message = batch->messages[batch->cursor];
        if (message.size > sender->size_limit) {
            creel_amqp_batch_refuse_size(batch, batch->cursor, sender->size_limit);
        } else if (!may_send_locked(sender, message.size)) {
            return;
        } else if (!creel_amqp_publish(connection, sender->link.settings->queue, message)) {
            creel_amqp_batch_fail_at(batch, batch->cursor, (creel_amqp_refusal){CREEL_NO_MEMORY, 0});
        } else {
            *in_flight_at(sender, sender->next_tag++) =
                (creel_amqp_in_flight){.batch = batch, .index = batch->cursor, .size = message.size};
            creel_amqp_batch_sent(batch);
            sender->batches = batch->next;
        }
    }
}

static int64_t send_for_sender(creel_amqp_link *link)
{
    creel_amqp_sender *sender = sender_of(link);
    /* Nothing is sent to a broker that has stopped reading, so that a put that times out is not in doubt. */
    if (sender->is_blocked || creel_amqp_has_failed(&link->connection.problem))
        return CREEL_NEVER;
    const int64_t now = creel_now();
    creel_amqp_lock(link->lock);
    if (!sender->is_length_secret && sender->questions_wanted > sender->questions_asked &&
        sender->questions_asked == sender->questions_answered) {
        sender->questions_asked++;
        creel_amqp_ask_about_queue(&link->connection, link->settings->queue);
    }
    const int64_t paused_until = sender->is_full ? sender->next_offer_at : 0;
    if (now >= paused_until)
        send_messages_locked(sender, now);
    creel_lock_release(link->lock);
    return now < paused_until ? paused_until : CREEL_NEVER;
}

/* The thread: answers */

static void resolve_tag_locked(creel_amqp_sender *sender, uint64_t tag, creel_amqp_outcome outcome)
{
    creel_amqp_in_flight *sent = in_flight_at(sender, tag);
    if (sent->batch) {
        creel_amqp_batch_resolve(sent->batch, sent->index, outcome);
        if (outcome != CREEL_AMQP_CONFIRMED)
            creel_amqp_batch_enlist(sent->batch, &sender->batches);
    }
    sent->batch = NULL;
    sent->is_answered = true;
}

static void note_confirm_locked(creel_amqp_sender *sender, uint64_t tag)
{
    const size_t size = in_flight_at(sender, tag)->size;
    if (size > sender->largest_confirmed)
        sender->largest_confirmed = size;
    if (tag > sender->last_refused_tag)
        sender->is_full = false;
    sender->channel_has_confirmed = true;
    sender->confirmed_count++;
    resolve_tag_locked(sender, tag, CREEL_AMQP_CONFIRMED);
}

static void note_full_queue_locked(creel_amqp_sender *sender, uint64_t tag)
{
    creel_amqp_batch *batch = in_flight_at(sender, tag)->batch;
    if (batch)
        batch->found_queue_full = true;
    sender->is_full = true;
    sender->last_refused_tag = tag;
    sender->next_offer_at = creel_now() + full_queue_pause;
    resolve_tag_locked(sender, tag, CREEL_AMQP_TURNED_DOWN);
}

/* An answer is for one tag, or for every unanswered one up to it. Answers may come in any order. */
static void take_answer(creel_amqp_sender *sender, uint64_t last_tag, bool is_multiple,
                        void (*note_locked)(creel_amqp_sender *sender, uint64_t tag))
{
    creel_amqp_lock(sender->link.lock);
    for (uint64_t tag = is_multiple ? sender->oldest_tag : last_tag;
         tag >= sender->oldest_tag && tag <= last_tag && tag < sender->next_tag; tag++)
        if (!in_flight_at(sender, tag)->is_answered)
            note_locked(sender, tag);
    while (sender->oldest_tag < sender->next_tag && in_flight_at(sender, sender->oldest_tag)->is_answered)
        sender->oldest_tag++;
    creel_lock_release(sender->link.lock);
}

static void take_length(creel_amqp_sender *sender, uint32_t length)
{
    creel_amqp_lock(sender->link.lock);
    sender->length = length;
    sender->is_length_secret = !sender->link.connection.may_inspect;
    sender->questions_answered = sender->questions_asked;
    creel_cond_notify_all(sender->link.changed);
    creel_lock_release(sender->link.lock);
}

static void take_sender_method(creel_amqp_sender *sender, const amqp_method_t *method)
{
    if (method->id == AMQP_BASIC_ACK_METHOD) {
        const amqp_basic_ack_t *ack = method->decoded;
        take_answer(sender, ack->delivery_tag, ack->multiple, note_confirm_locked);
    } else if (method->id == AMQP_BASIC_NACK_METHOD) {
        const amqp_basic_nack_t *nack = method->decoded;
        take_answer(sender, nack->delivery_tag, nack->multiple, note_full_queue_locked);
    } else if (method->id == AMQP_QUEUE_DECLARE_OK_METHOD) {
        take_length(sender, ((const amqp_queue_declare_ok_t *)method->decoded)->message_count);
    } else if (method->id == AMQP_BASIC_RETURN_METHOD) {
        /* The broker goes on to confirm a message that it could not route, so nothing more may be read. The
         * next connection finds out whether the queue is still gone, if this user may ask. */
        creel_amqp_connection *connection = &sender->link.connection;
        creel_amqp_refuse(&connection->problem, connection->may_inspect ? CREEL_OK : CREEL_NOT_FOUND, 0,
                          "a message came back, as the queue is gone");
    }
}

/* The thread: channels that begin and end */

/* Arranges for the unanswered messages to be sent again. The broker has thrown away those from
 * `first_discarded` on, and may have taken the others. */
static void forget_channel_locked(creel_amqp_sender *sender, uint64_t first_discarded)
{
    for (uint64_t tag = sender->oldest_tag; tag < sender->next_tag; tag++)
        resolve_tag_locked(sender, tag,
                           tag < first_discarded ? CREEL_AMQP_UNANSWERED : CREEL_AMQP_TURNED_DOWN);
    sender->oldest_tag = sender->next_tag = 1;
    sender->last_refused_tag = 0;
    sender->channel_has_confirmed = false;
    sender->questions_asked = sender->questions_answered;
}

static bool ask_for_confirms(creel_amqp_sender *sender)
{
    sender->channel_opened_at = creel_now();
    return creel_amqp_call(&sender->link.connection, AMQP_CONFIRM_SELECT_METHOD, &(amqp_confirm_select_t){0});
}

/* The broker has closed the channel with "message size N is larger than [configured] max size LIMIT". Only
 * that message is at fault, so the others go on, on a new channel. */
static void recover_from_large_message(creel_amqp_sender *sender)
{
    creel_amqp_connection *connection = &sender->link.connection;
    const unsigned long long limit = strtoull(strrchr(connection->problem.text, ' '), NULL, 10);
    creel_amqp_lock(sender->link.lock);
    uint64_t refused = sender->oldest_tag;
    while (refused < sender->next_tag && in_flight_at(sender, refused)->size <= limit)
        refused++;
    const bool is_understood = limit > 0 && refused < sender->next_tag;
    if (is_understood) {
        sender->size_limit = (size_t)limit;
        forget_channel_locked(sender, refused);
    }
    creel_lock_release(sender->link.lock);
    if (is_understood && creel_amqp_reopen_channel(connection))
        ask_for_confirms(sender);
}

/* A channel that is opened just after the queue's leader has died can go on looking for the queue on the dead
 * node, and turn down every message. That cannot be told from a full queue, but a new channel mends it. */
static void replace_useless_channel(creel_amqp_sender *sender)
{
    creel_amqp_connection *connection = &sender->link.connection;
    const bool has_only_refusals = sender->last_refused_tag != 0 && !sender->channel_has_confirmed &&
                                   sender->oldest_tag == sender->next_tag;
    if (!has_only_refusals || connection->blocked_by[0] != '\0' ||
        creel_now() - sender->channel_opened_at < useless_channel_time)
        return;
    creel_amqp_lock(sender->link.lock);
    forget_channel_locked(sender, sender->next_tag);
    creel_lock_release(sender->link.lock);
    if (creel_amqp_close_channel(connection) && creel_amqp_open_channel(connection))
        ask_for_confirms(sender);
}

static void note_blocking(creel_amqp_sender *sender)
{
    const char *reason = sender->link.connection.blocked_by;
    const bool is_blocked = reason[0] != '\0';
    if (is_blocked == sender->is_blocked)
        return;
    creel_amqp_link_report(
        &sender->link, is_blocked ? "the broker holds up puts, as " : "the broker takes puts again", reason);
    creel_amqp_lock(sender->link.lock);
    sender->is_blocked = is_blocked;
    creel_cond_notify_all(sender->link.changed);
    creel_lock_release(sender->link.lock);
}

static void receive_for_sender(creel_amqp_link *link)
{
    amqp_frame_t frame;
    while (creel_amqp_next_frame(&link->connection, &frame))
        if (frame.frame_type == AMQP_FRAME_METHOD)
            take_sender_method(sender_of(link), &frame.payload.method);
    if (link->connection.problem.refusal.status == CREEL_TOO_BIG)
        recover_from_large_message(sender_of(link));
    replace_useless_channel(sender_of(link));
    note_blocking(sender_of(link));
}

/* The queues are declared only once, so that a queue that somebody deletes stays deleted. */
static bool begin_sending(creel_amqp_link *link)
{
    creel_amqp_sender *sender = sender_of(link);
    creel_amqp_connection *connection = &link->connection;
    if (!sender->has_declared && !link->settings->options.must_exist &&
        !creel_amqp_declare_queues(connection, link->settings))
        return false;
    sender->has_declared = true;
    uint32_t length;
    if (!creel_amqp_inspect_queue(connection, link->settings->queue, &length))
        return false;
    take_length(sender, length);
    return ask_for_confirms(sender);
}

static void forget_sending_locked(creel_amqp_link *link)
{
    creel_amqp_sender *sender = sender_of(link);
    /* The broker discards a message that it refuses permission for, and all later ones. So the last one sent
     * is certainly not in, unless what was refused was a question about the queue's length. */
    const bool was_denied = link->connection.problem.reply_code == AMQP_ACCESS_REFUSED &&
                            sender->questions_asked == sender->questions_answered;
    forget_channel_locked(sender, sender->next_tag - was_denied);
    sender->size_limit = LARGEST_BROKER_MESSAGE; /* the next node may have another limit */
    sender->largest_confirmed = 0;
    sender->is_blocked = sender->is_full = false;
}

static void refuse_puts_locked(creel_amqp_link *link)
{
    creel_amqp_sender *sender = sender_of(link);
    while (sender->batches) {
        creel_amqp_batch_fail_at(sender->batches, sender->batches->confirmed, link->refusal);
        creel_amqp_batch_delist(sender->batches, &sender->batches);
    }
}

void creel_amqp_sender_init(creel_amqp_sender *sender, const creel_amqp_shared *shared)
{
    static const creel_amqp_role role = {.name = "sender",
                                         .begin = begin_sending,
                                         .send = send_for_sender,
                                         .receive = receive_for_sender,
                                         .forget_locked = forget_sending_locked,
                                         .refuse_locked = refuse_puts_locked};
    creel_amqp_link_init(&sender->link, &role, shared);
    sender->oldest_tag = sender->next_tag = 1;
    sender->size_limit = LARGEST_BROKER_MESSAGE;
}

/* Callers */

typedef struct broker_put {
    creel_amqp_sender *sender;
    creel_amqp_batch *batch;
    size_t *done;
} broker_put;

/* Withdraws the batch, unlocks, and frees the batch. It is also the cleanup handler of a cancelled put. */
static void end_broker_put(void *arg)
{
    const broker_put *put = arg;
    creel_amqp_sender *sender = put->sender;
    *put->done = put->batch->confirmed;
    creel_amqp_batch_delist(put->batch, &sender->batches);
    if (creel_amqp_batch_is_in_doubt(put->batch))
        for (uint64_t tag = sender->oldest_tag; tag < sender->next_tag; tag++)
            if (in_flight_at(sender, tag)->batch == put->batch)
                in_flight_at(sender, tag)->batch = NULL;
    creel_lock_release(sender->link.lock);
    creel_amqp_batch_free(put->batch);
}

/* Gives the status of the wait. */
static creel_status await_confirms_locked(broker_put *put)
{
    creel_amqp_sender *sender = put->sender;
    creel_amqp_batch *batch = put->batch;
    for (size_t i = 0; i < batch->end; i++)
        if (batch->messages[i].size > sender->size_limit)
            creel_amqp_batch_refuse_size(batch, i, sender->size_limit);
    if (sender->link.refusal.status != CREEL_OK)
        creel_amqp_batch_fail_at(batch, 0, sender->link.refusal);
    if (creel_amqp_batch_is_finished(batch))
        return CREEL_OK;
    if (creel_now() >= batch->deadline)
        return CREEL_TIMEOUT;
    if (creel_stop_requested())
        return CREEL_CANCELLED;

    creel_amqp_batch_enlist(batch, &sender->batches);
    creel_amqp_wake(&sender->link.waker);
    volatile creel_status status;
    pthread_cleanup_push(end_broker_put, put);
    status = creel_cond_wait_for(batch->finished, creel_amqp_batch_is_finished, batch,
                                 creel_until(batch->deadline));
    pthread_cleanup_pop(false);
    return status == CREEL_TIMEOUT && sender->is_full && !sender->is_blocked ? CREEL_FULL : status;
}

creel_status creel_amqp_sender_put(creel_amqp_sender *sender, const creel_key *messages, size_t count,
                                   size_t *done, creel_timeout timeout)
{
    creel_amqp_batch *batch =
        creel_amqp_batch_new(messages, count, creel_deadline(timeout), sender->link.lock);
    if (!batch)
        return CREEL_NO_MEMORY;
    broker_put put = {sender, batch, done};
    creel_amqp_lock(sender->link.lock);
    const creel_status waited = await_confirms_locked(&put);
    creel_amqp_refusal outcome =
        creel_amqp_batch_is_finished(batch) ? batch->failure : (creel_amqp_refusal){waited, 0};
    /* Nothing is in a queue that is gone, so that leaves no doubt. */
    if (outcome.status != CREEL_NOT_FOUND && creel_amqp_batch_is_in_doubt(batch))
        outcome.status = CREEL_UNCONFIRMED;
    const bool met_limit =
        batch->size_limit > 0 && batch->failure.status == CREEL_TOO_BIG && batch->confirmed == batch->end;
    const size_t limit = batch->size_limit;
    end_broker_put(&put);

    if (met_limit)
        creel_amqp_report(sender->link.reporter,
                          "a message of %zu bytes is larger than the broker's limit of %zu",
                          messages[*done].size, limit);
    return creel_amqp_status_of(outcome);
}

creel_status creel_amqp_sender_get_stats(creel_amqp_sender *sender, creel_mailbox_stats *stats)
{
    creel_amqp_link *link = &sender->link;
    const creel_timeout timeout = creel_until(creel_now() + length_wait);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    creel_amqp_lock(link->lock);
    /* A question that has been asked already may have been answered before this call began. */
    const uint64_t question = sender->questions_wanted = sender->questions_asked + 1;
    creel_amqp_wake(&link->waker);
    while (link->is_connected && !sender->is_blocked && !sender->is_length_secret &&
           sender->questions_answered < question && creel_cond_wait(link->changed, timeout) == CREEL_OK)
        continue;
    stats->put = sender->confirmed_count;
    stats->waiting = sender->length;
    const bool is_length_secret = sender->is_length_secret;
    creel_lock_release(link->lock);
    pthread_setcancelstate(cancel_state, &cancel_state);
    if (!is_length_secret)
        return CREEL_OK;
    creel_amqp_report(link->reporter, "this user has no permission to ask for the queue's length");
    return creel_amqp_status_of((creel_amqp_refusal){CREEL_SYSTEM, EACCES});
}
