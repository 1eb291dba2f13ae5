/* The receiver's thread. receiver.h has the design. */
#include "amqp/receiver.h"

#include "amqp/session.h"

#include <inttypes.h>
#include <stdlib.h>

/* The pause between looks at an empty queue is a fraction of the time that it has been idle, within these. */
static const int64_t shortest_poll_pause = CREEL_MILLISECOND, longest_poll_pause = 100 * CREEL_MILLISECOND;
enum { IDLE_TIME_PER_PAUSE = 8 };
/* How long no message must have arrived before a consumer is replaced. */
static const int64_t consumer_quiet_time = 100 * CREEL_MILLISECOND;
/* A RabbitMQ channel with this many commands on their way to a quorum queue holds further ones back. */
enum { BROKER_COMMAND_WINDOW = 32 };
static const int64_t held_back_verdict_time = 500 * CREEL_MILLISECOND;

static creel_amqp_receiver *receiver_of(creel_amqp_link *link)
{
    return (creel_amqp_receiver *)link;
}

static size_t prefetch_of(const creel_amqp_receiver *receiver)
{
    return receiver->link.settings->options.prefetch;
}

void creel_amqp_receiver_notify_locked(creel_amqp_receiver *receiver)
{
    if (receiver->asker_count > 0)
        creel_cond_notify_all(receiver->link.changed);
    else if (creel_amqp_inbox_can_take(&receiver->inbox))
        creel_cond_notify(receiver->link.changed, 1); /* that get passes the wake-up on as it leaves */
}

/* Answers and messages */

static void end_request_locked(creel_amqp_receiver *receiver)
{
    receiver->request = CREEL_AMQP_NO_REQUEST;
    receiver->silent_since = CREEL_NEVER;
    receiver->dones_resolved = receiver->dones_before_request;
}

static void take_reply(creel_amqp_receiver *receiver, creel_amqp_request request, bool seems_empty)
{
    const int64_t now = creel_now();
    const int64_t pause =
        creel_later((now - receiver->last_active_at) / IDLE_TIME_PER_PAUSE, shortest_poll_pause);
    creel_amqp_lock(receiver->link.lock);
    if (request == receiver->request) {
        receiver->seems_empty = seems_empty;
        receiver->next_poll_at = seems_empty ? now + creel_earlier(pause, longest_poll_pause) : CREEL_PAST;
        /* A count is no proof, because the broker also says 0 when it cannot reach the queue. */
        if (request != CREEL_AMQP_COUNT)
            receiver->last_empty = receiver->last_request;
        end_request_locked(receiver);
        creel_amqp_receiver_notify_locked(receiver);
    }
    creel_lock_release(receiver->link.lock);
}

static void expect_more_messages_locked(creel_amqp_receiver *receiver)
{
    receiver->seems_empty = false;
    receiver->next_poll_at = CREEL_PAST;
    receiver->last_active_at = creel_now();
}

static void take_message(creel_amqp_receiver *receiver, creel_amqp_message *message)
{
    creel_amqp_lock(receiver->link.lock);
    if (!message->is_pushed) {
        end_request_locked(receiver);
        receiver->needs_answer = receiver->asker_count > 0; /* the message is for only one of them */
    }
    expect_more_messages_locked(receiver);
    creel_amqp_inbox_add(&receiver->inbox, message);
    creel_amqp_receiver_notify_locked(receiver);
    creel_lock_release(receiver->link.lock);
}

static void take_receiver_method(creel_amqp_receiver *receiver, const amqp_method_t *method)
{
    creel_amqp_problem *problem = &receiver->link.connection.problem;
    if (receiver->arrival.tag != 0) {
        creel_amqp_fail(problem, "the broker broke off a message");
    } else if (method->id == AMQP_BASIC_DELIVER_METHOD) {
        const amqp_basic_deliver_t *deliver = method->decoded;
        receiver->arrival = (creel_amqp_arrival){
            .tag = deliver->delivery_tag, .is_redelivered = deliver->redelivered, .is_pushed = true};
    } else if (method->id == AMQP_BASIC_GET_OK_METHOD) {
        const amqp_basic_get_ok_t *reply = method->decoded;
        receiver->arrival =
            (creel_amqp_arrival){.tag = reply->delivery_tag, .is_redelivered = reply->redelivered};
    } else if (method->id == AMQP_BASIC_GET_EMPTY_METHOD) {
        take_reply(receiver, CREEL_AMQP_FETCH, true);
    } else if (method->id == AMQP_QUEUE_DECLARE_OK_METHOD) {
        const amqp_queue_declare_ok_t *reply = method->decoded;
        take_reply(receiver, CREEL_AMQP_COUNT, reply->message_count == 0);
    } else if (method->id == AMQP_BASIC_QOS_OK_METHOD) {
        take_reply(receiver, CREEL_AMQP_PING, false);
    } else if (method->id == AMQP_BASIC_CANCEL_METHOD) {
        /* The next connection finds out whether the queue is gone. */
        creel_amqp_fail(problem, "the broker stopped delivering, as the queue was deleted or moved, or a "
                                 "message was held for too long");
    }
}

static void receive_for_receiver(creel_amqp_link *link)
{
    creel_amqp_receiver *receiver = receiver_of(link);
    amqp_frame_t frame;
    while (creel_amqp_next_frame(&link->connection, &frame)) {
        if (frame.frame_type == AMQP_FRAME_METHOD) {
            take_receiver_method(receiver, &frame.payload.method);
            continue;
        }
        creel_amqp_message *message = creel_amqp_arrival_add(&receiver->arrival, &frame, &link->connection);
        if (message)
            take_message(receiver, message);
    }
}

/* Requests */

static void send_prefetch(creel_amqp_receiver *receiver)
{
    creel_amqp_send(&receiver->link.connection, AMQP_BASIC_QOS_METHOD,
                    &(amqp_basic_qos_t){.prefetch_count = (uint16_t)prefetch_of(receiver)});
}

static void send_request_locked(creel_amqp_receiver *receiver, creel_amqp_request request, int64_t now)
{
    creel_amqp_connection *connection = &receiver->link.connection;
    const char *queue = receiver->link.settings->queue;
    if (request == CREEL_AMQP_FETCH) {
        creel_amqp_send(connection, AMQP_BASIC_GET_METHOD,
                        &(amqp_basic_get_t){.queue = amqp_cstring_bytes(queue)});
        receiver->verdicts_since_fetch = 0;
    } else if (request == CREEL_AMQP_COUNT) {
        creel_amqp_ask_about_queue(connection, queue);
    } else {
        send_prefetch(receiver);
    }
    receiver->request = request;
    receiver->last_request++;
    receiver->needs_answer = false;
    receiver->silent_since = now;
    receiver->dones_before_request = receiver->inbox.done_count;
}

/* Sends the request that the callers need, if any. Returns when to look again. */
static int64_t ask_broker_locked(creel_amqp_receiver *receiver, int64_t now)
{
    const creel_amqp_inbox *inbox = &receiver->inbox;
    const bool has_getter = receiver->getter_count > 0;
    /* A get that is about to take a message wakes this thread as it leaves. */
    if (receiver->request != CREEL_AMQP_NO_REQUEST || (has_getter && creel_amqp_inbox_can_take(inbox)))
        return CREEL_NEVER;
    /* A consumer that has its whole prefetch out gets no more, though the handle may have room. */
    const bool may_fetch =
        has_getter && inbox->held_count < inbox->slot_count && inbox->pushed_count >= prefetch_of(receiver);
    if (receiver->needs_answer) {
        send_request_locked(receiver, may_fetch ? CREEL_AMQP_FETCH : CREEL_AMQP_PING, now);
    } else if (may_fetch) {
        if (now < receiver->next_poll_at)
            return receiver->next_poll_at;
        const bool counts_first = receiver->seems_empty && receiver->link.connection.may_inspect;
        send_request_locked(receiver, counts_first ? CREEL_AMQP_COUNT : CREEL_AMQP_FETCH, now);
    }
    return CREEL_NEVER;
}

/* Verdicts and the consumer */

/* The tag is new each time, because a queue remembers a cancelled consumer until its messages are settled. */
static void start_consumer(creel_amqp_receiver *receiver)
{
    snprintf(receiver->consumer_tag, sizeof receiver->consumer_tag, "creel-%" PRIu64,
             ++receiver->consumer_count);
    amqp_basic_consume_t consume = {.queue = amqp_cstring_bytes(receiver->link.settings->queue),
                                    .consumer_tag = amqp_cstring_bytes(receiver->consumer_tag)};
    creel_amqp_send(&receiver->link.connection, AMQP_BASIC_CONSUME_METHOD, &consume);
    receiver->is_consuming = true;
}

static void cancel_consumer(creel_amqp_receiver *receiver, bool wants_reply)
{
    amqp_basic_cancel_t cancel = {.consumer_tag = amqp_cstring_bytes(receiver->consumer_tag),
                                  .nowait = !wants_reply};
    creel_amqp_send(&receiver->link.connection, AMQP_BASIC_CANCEL_METHOD, &cancel);
    receiver->is_consuming = false;
}

static void send_verdicts_locked(creel_amqp_receiver *receiver)
{
    const size_t count = creel_amqp_inbox_send_verdicts(&receiver->inbox, &receiver->link.connection);
    if (count == 0)
        return;
    receiver->verdicts_since_fetch += count;
    expect_more_messages_locked(receiver);
    creel_amqp_receiver_notify_locked(receiver);
}

/* RabbitMQ 3.10 adds one to a consumer's prefetch whenever a give-back moves a message to the dead-letter
 * queue. So a consumer that has twice its prefetch out is cancelled, and a new one starts when there is room.
 * That keeps receipts good. The two overlap by less than the prefetch, so this does not repeat by itself. */
static int64_t send_for_receiver_locked(creel_amqp_receiver *receiver, int64_t now)
{
    creel_amqp_inbox *inbox = &receiver->inbox;
    if (receiver->is_consuming && inbox->pushed_count >= 2 * prefetch_of(receiver)) {
        /* A message that is on its way at the cancel loses a delivery. Each verdict would bring another, so
         * they are held back until the broker has fallen quiet. */
        const int64_t quiet_at = receiver->last_active_at + consumer_quiet_time;
        if (now < quiet_at)
            return quiet_at;
        cancel_consumer(receiver, false);
    }
    const int64_t next_due = creel_amqp_inbox_end_rests(inbox, now);
    send_verdicts_locked(receiver);
    if (!receiver->is_consuming && inbox->pushed_count < prefetch_of(receiver))
        start_consumer(receiver);
    return creel_earlier(next_due, ask_broker_locked(receiver, now));
}

static int64_t send_for_receiver(creel_amqp_link *link)
{
    creel_amqp_lock(link->lock);
    const int64_t until = send_for_receiver_locked(receiver_of(link), creel_now());
    creel_lock_release(link->lock);
    return until;
}

/* Connections that begin and end */

static bool is_receiver_needed(creel_amqp_link *link)
{
    creel_amqp_lock(link->lock);
    const bool is_wanted = receiver_of(link)->is_wanted;
    creel_lock_release(link->lock);
    return is_wanted;
}

static bool begin_receiving(creel_amqp_link *link)
{
    creel_amqp_receiver *receiver = receiver_of(link);
    creel_amqp_connection *connection = &link->connection;
    uint32_t length;
    if (!creel_amqp_inspect_queue(connection, link->settings->queue, &length))
        return false;
    if (prefetch_of(receiver) > 0) {
        send_prefetch(receiver);
        if (!creel_amqp_expect(connection, AMQP_BASIC_QOS_OK_METHOD))
            return false;
        start_consumer(receiver);
        if (!creel_amqp_expect(connection, AMQP_BASIC_CONSUME_OK_METHOD))
            return false;
    }
    creel_amqp_lock(link->lock);
    receiver->can_put_back = connection->has_free_returns;
    receiver->silent_since = CREEL_NEVER;
    expect_more_messages_locked(receiver);
    creel_lock_release(link->lock);
    return true;
}

/* The broker's channel drops the verdicts that it is holding back when it is closed. Cancelling a consumer
 * goes through the queue's log, which gives them the time to get there. With no consumer, only a fetch would
 * do that, so the thread waits instead. */
static void finish_receiving(creel_amqp_link *link)
{
    creel_amqp_receiver *receiver = receiver_of(link);
    creel_amqp_connection *connection = &link->connection;
    creel_amqp_lock(link->lock);
    if (connection->has_free_returns)
        creel_amqp_inbox_give_up(&receiver->inbox);
    send_verdicts_locked(receiver);
    creel_lock_release(link->lock);
    if (receiver->is_consuming) {
        cancel_consumer(receiver, true);
        creel_amqp_expect(connection, AMQP_BASIC_CANCEL_OK_METHOD);
    } else if (receiver->verdicts_since_fetch >= BROKER_COMMAND_WINDOW) {
        const int64_t until = creel_now() + held_back_verdict_time;
        amqp_frame_t frame;
        while (creel_now() < until && creel_amqp_exchange(connection, until))
            while (creel_amqp_next_frame(connection, &frame))
                continue;
    }
    /* Tag 0 stands for all that is still open, which now is only what no get has taken. */
    if (connection->has_free_returns)
        creel_amqp_send(connection, AMQP_BASIC_NACK_METHOD,
                        &(amqp_basic_nack_t){.multiple = true, .requeue = true});
}

static void forget_receiving_locked(creel_amqp_link *link)
{
    creel_amqp_receiver *receiver = receiver_of(link);
    creel_amqp_inbox_clear(&receiver->inbox);
    free(receiver->arrival.message);
    receiver->arrival = (creel_amqp_arrival){0};
    receiver->loss_count += receiver->dones_resolved < receiver->inbox.done_count;
    receiver->dones_resolved = receiver->dones_before_request = receiver->inbox.done_count;
    receiver->needs_answer = receiver->asker_count > 0; /* in case their request was lost */
    receiver->request = CREEL_AMQP_NO_REQUEST;
    receiver->silent_since = creel_earlier(receiver->silent_since, creel_now());
    receiver->verdicts_since_fetch = 0;
    receiver->is_consuming = false;
}

void creel_amqp_receiver_init(creel_amqp_receiver *receiver, const creel_amqp_shared *shared)
{
    static const creel_amqp_role role = {.name = "receiver",
                                         .is_needed = is_receiver_needed,
                                         .begin = begin_receiving,
                                         .send = send_for_receiver,
                                         .receive = receive_for_receiver,
                                         .finish = finish_receiving,
                                         .forget_locked = forget_receiving_locked};
    creel_amqp_link_init(&receiver->link, &role, shared);
}

bool creel_amqp_receiver_start(creel_amqp_receiver *receiver, creel_amqp_problem *problem)
{
    if (!creel_amqp_inbox_init(&receiver->inbox, receiver->link.settings->options.max_taken))
        return creel_amqp_out_of_memory(problem);
    return creel_amqp_link_start(&receiver->link, problem);
}

void creel_amqp_receiver_free(creel_amqp_receiver *receiver)
{
    free(receiver->inbox.slots);
}
