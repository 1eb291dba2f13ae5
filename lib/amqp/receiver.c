#include "amqp/receiver.h"

#include <inttypes.h>
#include <stdlib.h>

/* How long no message must have arrived before a consumer is replaced. */
static const int64_t consumer_quiet_time = 100 * CREEL_MILLISECOND;

static creel_amqp_receiver *receiver_of(creel_amqp_link *link)
{
    return (creel_amqp_receiver *)link;
}

static size_t prefetch_of(const creel_amqp_receiver *receiver)
{
    return receiver->link.settings->options.max_taken;
}

/* Frees every slot, which makes every receipt stale. */
static void clear_deliveries_locked(creel_amqp_receiver *receiver)
{
    receiver->free_slots = NULL;
    for (size_t i = prefetch_of(receiver); i-- > 0;) {
        free(receiver->slots[i].body);
        receiver->slots[i] = (creel_amqp_delivery){.next = receiver->free_slots};
        receiver->free_slots = &receiver->slots[i];
    }
    receiver->ready = receiver->held.next = receiver->held.previous = &receiver->held;
    receiver->held_count = receiver->taken_count = receiver->verdict_count = 0;
}

/* The thread: arriving messages, each of which is a method, a header and any number of pieces of its body */

/* A verdict keeps its message's place until it is sent, so that neither array can overflow. */
static bool has_room_for_delivery_locked(const creel_amqp_receiver *receiver)
{
    return receiver->held_count + receiver->verdict_count < prefetch_of(receiver);
}

static void hold_delivery_locked(creel_amqp_receiver *receiver, const creel_amqp_delivery *arrived)
{
    creel_amqp_delivery *delivery = receiver->free_slots;
    receiver->free_slots = delivery->next;
    *delivery = *arrived;
    delivery->next = &receiver->held;
    delivery->previous = receiver->held.previous;
    delivery->previous->next = delivery->next->previous = delivery;
    if (receiver->ready == &receiver->held)
        receiver->ready = delivery;
    receiver->held_count++;
    creel_cond_notify(receiver->link.changed, 1);
}

static bool push_surplus(creel_amqp_receiver *receiver, const creel_amqp_delivery *arrived)
{
    creel_amqp_delivery *surplus = malloc(sizeof *surplus);
    if (!surplus)
        return creel_amqp_out_of_memory(&receiver->link.connection.problem);
    *surplus = *arrived;
    if (receiver->surplus_count++ == 0)
        receiver->first_surplus = surplus;
    else
        receiver->last_surplus->next = surplus;
    receiver->last_surplus = surplus;
    receiver->surplus_grew_at = creel_now();
    return true;
}

static creel_amqp_delivery pop_surplus(creel_amqp_receiver *receiver)
{
    const creel_amqp_delivery first = *receiver->first_surplus;
    free(receiver->first_surplus);
    receiver->first_surplus = first.next;
    receiver->surplus_count--;
    return first;
}

static void hold_arrived_message(creel_amqp_receiver *receiver)
{
    creel_amqp_lock(receiver->link.lock);
    const bool has_slot = receiver->surplus_count == 0 && has_room_for_delivery_locked(receiver);
    if (has_slot)
        hold_delivery_locked(receiver, &receiver->arriving);
    creel_lock_release(receiver->link.lock);
    if (has_slot || push_surplus(receiver, &receiver->arriving))
        receiver->arriving = (creel_amqp_delivery){0};
}

/* How often a redelivered message was delivered before. Only a quorum queue has the header that says so. For
 * any other queue, all that is known is that it was at least once. */
static uint64_t count_earlier_deliveries(const amqp_basic_properties_t *properties)
{
    static const char name[] = "x-delivery-count";
    const int count = properties->_flags & AMQP_BASIC_HEADERS_FLAG ? properties->headers.num_entries : 0;
    for (int i = 0; i < count; i++) {
        const amqp_table_entry_t *field = &properties->headers.entries[i];
        if (field->key.len == sizeof name - 1 && memcmp(field->key.bytes, name, sizeof name - 1) == 0 &&
            field->value.kind == AMQP_FIELD_KIND_I64 && field->value.value.i64 > 0)
            return (uint64_t)field->value.value.i64;
    }
    return 1;
}

static bool take_content_header(creel_amqp_receiver *receiver, const amqp_frame_t *frame)
{
    creel_amqp_problem *problem = &receiver->link.connection.problem;
    creel_amqp_delivery *arriving = &receiver->arriving;
    const uint64_t size = frame->payload.properties.body_size;
    if (arriving->tag == 0 || arriving->body || frame->payload.properties.class_id != AMQP_BASIC_CLASS)
        return creel_amqp_fail(problem, "the broker sent a message's header out of turn");
    /* A first delivery can carry a count too, which its publisher wrote or another queue left there. */
    if (arriving->deliveries > 1)
        arriving->deliveries = 1 + count_earlier_deliveries(frame->payload.properties.decoded);
    arriving->size = (size_t)size;
    arriving->body = size < PTRDIFF_MAX ? malloc(arriving->size + 1) : NULL;
    receiver->arrived_size = 0;
    return arriving->body || creel_amqp_out_of_memory(problem);
}

static bool take_body_piece(creel_amqp_receiver *receiver, amqp_bytes_t piece)
{
    creel_amqp_delivery *arriving = &receiver->arriving;
    if (!arriving->body || piece.len > arriving->size - receiver->arrived_size)
        return creel_amqp_fail(&receiver->link.connection.problem,
                               "the broker sent a message's body out of turn");
    memcpy(arriving->body + receiver->arrived_size, piece.bytes, piece.len);
    receiver->arrived_size += piece.len;
    return true;
}

static void take_receiver_method(creel_amqp_receiver *receiver, const amqp_method_t *method)
{
    creel_amqp_problem *problem = &receiver->link.connection.problem;
    if (receiver->arriving.tag != 0) {
        creel_amqp_fail(problem, "the broker broke off a message");
    } else if (method->id == AMQP_BASIC_DELIVER_METHOD) {
        const amqp_basic_deliver_t *deliver = method->decoded;
        receiver->arriving.tag = deliver->delivery_tag;
        receiver->arriving.deliveries = deliver->redelivered ? 2 : 1;
    } else if (method->id == AMQP_BASIC_CANCEL_METHOD) {
        /* The next connection finds out whether the queue is gone. */
        creel_amqp_fail(problem, "the broker stopped delivering, as the queue was deleted or moved");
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
        const bool is_taken = frame.frame_type == AMQP_FRAME_HEADER
                                  ? take_content_header(receiver, &frame)
                                  : take_body_piece(receiver, frame.payload.body_fragment);
        if (is_taken && receiver->arrived_size == receiver->arriving.size)
            hold_arrived_message(receiver);
    }
}

/* The thread: dones, give-backs and the consumer */

/* One acknowledgement can stand for every open tag up to its own. So the dones that are older than all that
 * is still held go as one, and last, when the give-backs among them are no longer open. */
static void send_verdicts_locked(creel_amqp_receiver *receiver)
{
    creel_amqp_connection *connection = &receiver->link.connection;
    const uint64_t oldest_held = receiver->held_count > 0 ? receiver->held.next->tag : UINT64_MAX;
    amqp_basic_ack_t older = {.multiple = true};
    for (size_t i = 0; i < receiver->verdict_count; i++) {
        const uint64_t tag = receiver->verdicts[i].tag;
        /* Unlike basic.nack, basic.reject counts as a delivery in every release of RabbitMQ. */
        if (!receiver->verdicts[i].is_done)
            creel_amqp_send(connection, AMQP_BASIC_REJECT_METHOD,
                            &(amqp_basic_reject_t){.delivery_tag = tag, .requeue = true});
        else if (tag > oldest_held)
            creel_amqp_send(connection, AMQP_BASIC_ACK_METHOD, &(amqp_basic_ack_t){.delivery_tag = tag});
        else if (tag > older.delivery_tag)
            older.delivery_tag = tag;
    }
    if (older.delivery_tag != 0)
        creel_amqp_send(connection, AMQP_BASIC_ACK_METHOD, &older);
    receiver->verdict_count = 0;
}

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

/* RabbitMQ 3.10 adds one to a consumer's prefetch whenever a give-back moves a message to the dead-letter
 * queue. So once the surplus is as large as the prefetch, the consumer is cancelled, and a new one starts
 * when a slot is free. That keeps receipts good. The two overlap by less than the prefetch, so this does not
 * repeat by itself. */
static int64_t send_for_receiver(creel_amqp_link *link)
{
    creel_amqp_receiver *receiver = receiver_of(link);
    if (receiver->is_consuming && receiver->surplus_count >= prefetch_of(receiver)) {
        /* A message that is on its way at the cancel loses a delivery. Each verdict would bring another, so
         * they are held back until the broker has fallen quiet. */
        const int64_t quiet_at = receiver->surplus_grew_at + consumer_quiet_time;
        if (creel_now() < quiet_at)
            return quiet_at;
        cancel_consumer(receiver, false);
    }
    creel_amqp_lock(link->lock);
    send_verdicts_locked(receiver);
    while (receiver->surplus_count > 0 && has_room_for_delivery_locked(receiver)) {
        const creel_amqp_delivery surplus = pop_surplus(receiver);
        hold_delivery_locked(receiver, &surplus);
    }
    const bool has_room = has_room_for_delivery_locked(receiver);
    creel_lock_release(link->lock);
    if (!receiver->is_consuming && has_room)
        start_consumer(receiver);
    return CREEL_NEVER;
}

/* The thread: connections that begin and end */

static bool is_receiver_needed(creel_amqp_link *link)
{
    creel_amqp_lock(link->lock);
    const bool is_wanted = receiver_of(link)->is_wanted;
    creel_lock_release(link->lock);
    return is_wanted;
}

static bool begin_receiving(creel_amqp_link *link)
{
    amqp_basic_qos_t qos = {.prefetch_count = (uint16_t)prefetch_of(receiver_of(link))};
    if (!creel_amqp_call(&link->connection, AMQP_BASIC_QOS_METHOD, &qos))
        return false;
    start_consumer(receiver_of(link));
    return creel_amqp_expect(&link->connection, AMQP_BASIC_CONSUME_OK_METHOD) != NULL;
}

/* The broker's channel can hold dones back from a busy queue, and drops them if it is closed. Cancelling goes
 * through the queue's log, which gives them the time to get there. */
static void finish_receiving(creel_amqp_link *link)
{
    creel_amqp_lock(link->lock);
    send_verdicts_locked(receiver_of(link));
    creel_lock_release(link->lock);
    cancel_consumer(receiver_of(link), true);
    creel_amqp_expect(&link->connection, AMQP_BASIC_CANCEL_OK_METHOD);
}

static void forget_receiving_locked(creel_amqp_link *link)
{
    creel_amqp_receiver *receiver = receiver_of(link);
    clear_deliveries_locked(receiver);
    while (receiver->surplus_count > 0)
        free(pop_surplus(receiver).body);
    free(receiver->arriving.body);
    receiver->arriving = (creel_amqp_delivery){0};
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
    /* Each handle counts its serials from far away from any other's, so that it knows a foreign receipt. */
    const uint64_t seed = (uint64_t)creel_now() + (uintptr_t)receiver;
    receiver->last_serial = seed * UINT64_C(0x9e3779b97f4a7c15) >> 1;
}

bool creel_amqp_receiver_start(creel_amqp_receiver *receiver, creel_amqp_problem *problem)
{
    receiver->slots = calloc(prefetch_of(receiver), sizeof *receiver->slots);
    receiver->verdicts = calloc(prefetch_of(receiver), sizeof *receiver->verdicts);
    if (!receiver->slots || !receiver->verdicts)
        return creel_amqp_out_of_memory(problem);
    clear_deliveries_locked(receiver); /* no other thread can see it yet */
    return creel_amqp_link_start(&receiver->link, problem);
}

void creel_amqp_receiver_free(creel_amqp_receiver *receiver)
{
    free(receiver->slots);
    free(receiver->verdicts);
}

/* Callers */

static bool has_message_or_refusal(void *link)
{
    const creel_amqp_receiver *receiver = link;
    return receiver->ready != &receiver->held || receiver->link.refusal.status != CREEL_OK;
}

/* Gives the body of the first message that is ready, for the caller to free, or NULL if it does not fit. */
static unsigned char *take_delivery_locked(creel_amqp_receiver *receiver, size_t room, creel_receipt *receipt)
{
    creel_amqp_delivery *delivery = receiver->ready;
    receipt->size = delivery->size;
    if (delivery->size > room) {
        creel_cond_notify(receiver->link.changed, 1); /* the wake-up that this get used goes to the next */
        return NULL;
    }
    receiver->ready = delivery->next;
    receiver->taken_count++;
    receipt->deliveries = delivery->deliveries;
    receipt->reserved[0] = (uint64_t)(delivery - receiver->slots);
    receipt->reserved[1] = delivery->serial = ++receiver->last_serial;
    unsigned char *body = delivery->body;
    delivery->body = NULL;
    return body;
}

creel_status creel_amqp_receiver_get(creel_amqp_receiver *receiver, void *buffer, size_t buffer_size,
                                     creel_receipt *receipt, creel_timeout timeout)
{
    creel_amqp_link *link = &receiver->link;
    const int64_t deadline = creel_deadline(timeout);
    creel_amqp_lock(link->lock);
    if (!receiver->is_wanted) {
        receiver->is_wanted = true;
        creel_amqp_wake(&link->waker);
    }
    const creel_status waited = creel_amqp_link_wait_locked(link, has_message_or_refusal, deadline);
    creel_amqp_refusal outcome = link->refusal;
    unsigned char *body = NULL;
    if (receiver->ready != &receiver->held) {
        body = take_delivery_locked(receiver, buffer_size, receipt);
        outcome.status = body ? CREEL_OK : CREEL_TOO_BIG;
    } else if (outcome.status == CREEL_OK) {
        outcome.status = waited == CREEL_TIMEOUT ? CREEL_EMPTY : waited;
    }
    creel_lock_release(link->lock);

    if (body && receipt->size > 0)
        memcpy(buffer, body, (size_t)receipt->size);
    free(body);
    return creel_amqp_status_of(outcome);
}

/* Receipts are checked here, because the broker would answer a bad one by closing the channel. */
creel_status creel_amqp_receiver_settle(creel_amqp_receiver *receiver, const creel_receipt *receipt,
                                        bool is_done)
{
    const uint64_t index = receipt->reserved[0], serial = receipt->reserved[1];
    if (index >= prefetch_of(receiver) || serial == 0)
        return CREEL_NOT_OWNER;
    creel_amqp_delivery *delivery = &receiver->slots[index];
    creel_amqp_lock(receiver->link.lock);
    const bool is_taken = delivery->serial == serial;
    if (is_taken) {
        receiver->verdicts[receiver->verdict_count++] = (creel_amqp_verdict){delivery->tag, is_done};
        delivery->previous->next = delivery->next;
        delivery->next->previous = delivery->previous;
        *delivery = (creel_amqp_delivery){.next = receiver->free_slots};
        receiver->free_slots = delivery;
        receiver->held_count--;
        receiver->taken_count--;
        receiver->done_count += is_done;
    }
    creel_lock_release(receiver->link.lock);
    if (!is_taken)
        return CREEL_NOT_OWNER;
    creel_amqp_wake(&receiver->link.waker);
    return CREEL_OK;
}

void creel_amqp_receiver_get_stats(creel_amqp_receiver *receiver, creel_mailbox_stats *stats)
{
    creel_amqp_lock(receiver->link.lock);
    stats->done = receiver->done_count;
    stats->taken = receiver->taken_count;
    creel_lock_release(receiver->link.lock);
}
