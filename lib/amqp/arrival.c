#include "amqp/arrival.h"

#include <stdlib.h>

/* A header's value, or 0 unless it is a positive number. */
static uint64_t read_count_header(const amqp_basic_properties_t *properties, const char *name)
{
    const amqp_field_value_t *value = properties->_flags & AMQP_BASIC_HEADERS_FLAG
                                          ? creel_amqp_find_field(&properties->headers, name)
                                          : NULL;
    return value && value->kind == AMQP_FIELD_KIND_I64 && value->value.i64 > 0 ? (uint64_t)value->value.i64
                                                                               : 0;
}

/* How many earlier deliveries count against a redelivered message. Only a quorum queue says. From RabbitMQ
 * 4.3 that may be none, and x-acquired-count then shows that the queue does count. Of any other queue, all
 * that is known is that there was at least one. */
static uint64_t count_earlier_deliveries(const amqp_basic_properties_t *properties, bool has_free_returns)
{
    const uint64_t count = read_count_header(properties, "x-delivery-count");
    return count > 0 || (has_free_returns && read_count_header(properties, "x-acquired-count") > 0) ? count
                                                                                                    : 1;
}

static bool take_content_header(creel_amqp_arrival *arrival, const amqp_frame_t *frame,
                                creel_amqp_connection *connection)
{
    if (arrival->tag == 0 || arrival->message || frame->payload.properties.class_id != AMQP_BASIC_CLASS)
        return creel_amqp_fail(&connection->problem, "the broker sent a message's header out of turn");
    const uint64_t size = frame->payload.properties.body_size;
    creel_amqp_message *message =
        size < PTRDIFF_MAX - sizeof *message ? malloc(sizeof *message + (size_t)size) : NULL;
    if (!message)
        return creel_amqp_out_of_memory(&connection->problem);
    *message = (creel_amqp_message){
        .tag = arrival->tag, .deliveries = 1, .size = (size_t)size, .is_pushed = arrival->is_pushed};
    /* A first delivery can carry a count too, which its publisher wrote or another queue left there. */
    if (arrival->is_redelivered)
        message->deliveries +=
            count_earlier_deliveries(frame->payload.properties.decoded, connection->has_free_returns);
    arrival->message = message;
    return true;
}

static bool take_body_piece(creel_amqp_arrival *arrival, amqp_bytes_t piece, creel_amqp_problem *problem)
{
    if (!arrival->message || piece.len > arrival->message->size - arrival->filled)
        return creel_amqp_fail(problem, "the broker sent a message's body out of turn");
    memcpy(arrival->message->body + arrival->filled, piece.bytes, piece.len);
    arrival->filled += piece.len;
    return true;
}

creel_amqp_message *creel_amqp_arrival_add(creel_amqp_arrival *arrival, const amqp_frame_t *frame,
                                           creel_amqp_connection *connection)
{
    const bool is_taken = frame->frame_type == AMQP_FRAME_HEADER
                              ? take_content_header(arrival, frame, connection)
                              : take_body_piece(arrival, frame->payload.body_fragment, &connection->problem);
    creel_amqp_message *message = arrival->message;
    if (!is_taken || !message || arrival->filled < message->size)
        return NULL;
    *arrival = (creel_amqp_arrival){0};
    return message;
}
