#include "amqp/connection.h"

#include "base/compiler.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

enum {
    OUR_CHANNEL = 1,
    /* A frame is its type (1 byte), channel (2) and payload's size (4), then the payload and an end mark. */
    FRAME_HEAD_SIZE = 7,
    FRAME_OVERHEAD = FRAME_HEAD_SIZE + 1,
    /* No method that we send is larger, nor is all that precedes a message's body. */
    METHOD_ROOM = 16384,
    INPUT_BUFFER_SIZE = 65536,
    /* An output buffer that a large message has stretched past this is freed once it is empty. */
    KEPT_OUTPUT_SIZE = 1 << 20
};

/* Output */

/* Makes room for `size` more bytes of output. */
static bool reserve_output(creel_amqp_buffer *output, size_t size)
{
    if (size <= output->capacity - output->end)
        return true;
    if (output->start > 0) {
        output->end -= output->start;
        memmove(output->bytes, output->bytes + output->start, output->end);
        output->start = 0;
        if (size <= output->capacity - output->end)
            return true;
    }
    const size_t capacity = 2 * output->end + size;
    unsigned char *bytes = realloc(output->bytes, capacity);
    if (!bytes)
        return false;
    output->bytes = bytes;
    output->capacity = capacity;
    return true;
}

static void append_number(creel_amqp_buffer *output, uint64_t number, size_t size)
{
    while (size-- > 0)
        output->bytes[output->end++] = (unsigned char)(number >> 8 * size);
}

/* Where an encoder may write, if `skip` bytes of the payload come first. */
static amqp_bytes_t payload_room(const creel_amqp_buffer *output, size_t skip)
{
    const size_t start = output->end + FRAME_HEAD_SIZE + skip;
    return (amqp_bytes_t){output->capacity - start - 1, output->bytes + start};
}

static void begin_frame(creel_amqp_buffer *output, unsigned type, unsigned channel, size_t payload_size)
{
    append_number(output, type, 1);
    append_number(output, channel, 2);
    append_number(output, payload_size, 4);
}

/* `encoded` bytes of the payload are in their place already. */
static void end_frame(creel_amqp_buffer *output, size_t encoded)
{
    output->end += encoded;
    append_number(output, AMQP_FRAME_END, 1);
}

/* Needs METHOD_ROOM. */
static void append_method(creel_amqp_connection *connection, amqp_method_number_t method, void *arguments)
{
    creel_amqp_buffer *output = &connection->output;
    const int size = amqp_encode_method(method, arguments, payload_room(output, 4));
    if (size < 0) {
        creel_amqp_refuse(&connection->problem, CREEL_INVALID, 0, "cannot encode %s: %s",
                          amqp_method_name(method), amqp_error_string2(size));
        return;
    }
    const bool is_for_connection = method >> 16 == AMQP_CONNECTION_CLASS;
    begin_frame(output, AMQP_FRAME_METHOD, is_for_connection ? 0 : OUR_CHANNEL, 4 + (size_t)size);
    append_number(output, method, 4);
    end_frame(output, (size_t)size);
}

static bool reserve_method(creel_amqp_connection *connection)
{
    return !creel_amqp_has_failed(&connection->problem) &&
           (reserve_output(&connection->output, METHOD_ROOM) ||
            creel_amqp_out_of_memory(&connection->problem));
}

void creel_amqp_send(creel_amqp_connection *connection, amqp_method_number_t method, void *arguments)
{
    if (reserve_method(connection))
        append_method(connection, method, arguments);
}

static void append_content_header(creel_amqp_buffer *output, size_t body_size)
{
    amqp_basic_properties_t properties = {._flags = AMQP_BASIC_DELIVERY_MODE_FLAG,
                                          .delivery_mode = AMQP_DELIVERY_PERSISTENT};
    const size_t size =
        (size_t)amqp_encode_properties(AMQP_BASIC_CLASS, &properties, payload_room(output, 12));
    begin_frame(output, AMQP_FRAME_HEADER, OUR_CHANNEL, 12 + size);
    append_number(output, AMQP_BASIC_CLASS, 2);
    append_number(output, 0, 2); /* the weight, which AMQP does not use */
    append_number(output, body_size, 8);
    end_frame(output, size);
}

bool creel_amqp_publish(creel_amqp_connection *connection, const char *queue, creel_key message)
{
    creel_amqp_buffer *output = &connection->output;
    const size_t piece_max = connection->frame_max - FRAME_OVERHEAD;
    if (!reserve_output(output, METHOD_ROOM + message.size + message.size / piece_max * FRAME_OVERHEAD))
        return false;

    amqp_basic_publish_t publish = {.routing_key = amqp_cstring_bytes(queue), .mandatory = true};
    append_method(connection, AMQP_BASIC_PUBLISH_METHOD, &publish);
    append_content_header(output, message.size);
    for (size_t offset = 0; offset < message.size; offset += piece_max) {
        const size_t size = creel_min(message.size - offset, piece_max);
        begin_frame(output, AMQP_FRAME_BODY, OUR_CHANNEL, size);
        memcpy(output->bytes + output->end, (const unsigned char *)message.data + offset, size);
        end_frame(output, size);
    }
    return true;
}

static void write_output(creel_amqp_connection *connection, int64_t now)
{
    creel_amqp_buffer *output = &connection->output;
    while (output->start < output->end) {
        const size_t written = creel_amqp_transport_write(
            &connection->transport, output->bytes + output->start, output->end - output->start);
        if (written == 0)
            return;
        output->start += written;
        connection->last_write = now;
    }
    output->start = output->end = 0;
    if (output->capacity > KEPT_OUTPUT_SIZE) {
        free(output->bytes);
        *output = (creel_amqp_buffer){0};
    }
}

/* Waiting */

static void read_input(creel_amqp_connection *connection, int64_t now)
{
    creel_amqp_buffer *input = &connection->input;
    input->start = 0;
    input->end = creel_amqp_transport_read(&connection->transport, input->bytes, input->capacity);
    if (input->end > 0)
        connection->last_read = now;
}

/* Queues a heartbeat if one is due, and returns when this must be called again. */
static int64_t send_heartbeat(creel_amqp_connection *connection)
{
    if (creel_amqp_unwritten(connection) > 0)
        return CREEL_NEVER;
    const int64_t due = connection->last_write + connection->heartbeat / 2;
    if (creel_now() < due)
        return due;
    if (reserve_method(connection)) {
        begin_frame(&connection->output, AMQP_FRAME_HEARTBEAT, 0, 0);
        end_frame(&connection->output, 0);
    }
    return CREEL_NEVER;
}

bool creel_amqp_exchange(creel_amqp_connection *connection, int64_t until)
{
    creel_amqp_transport *transport = &connection->transport;
    const int64_t silence_limit = 2 * connection->heartbeat;
    if (connection->heartbeat > 0)
        until = creel_earlier(
            until, creel_earlier(send_heartbeat(connection), connection->last_read + silence_limit));
    if (creel_amqp_has_failed(&connection->problem))
        return false;
    if (connection->input.start < connection->input.end)
        return true;

    /* The clock is read before the socket, so that time in which this process was stopped is not taken for
     * the broker's silence. */
    const int64_t before = creel_now();
    const bool must_write = creel_amqp_unwritten(connection) > 0 || transport->read_needs_write;
    const int events =
        creel_amqp_poll(transport->waker, transport->fd, POLLIN | (must_write ? POLLOUT : 0), until);
    const int64_t now = creel_now();

    /* A broker that is closing says why. So what has been read is decoded before a write can fail. */
    const bool can_read = (events & ~POLLOUT) || transport->read_needs_write;
    if (can_read)
        read_input(connection, now);
    if ((events & POLLOUT) && !(events & (POLLERR | POLLHUP)))
        write_output(connection, now);
    if (connection->heartbeat > 0 && before >= connection->last_read + silence_limit)
        creel_amqp_fail(&connection->problem, "the broker has been silent for %d s",
                        (int)(silence_limit / CREEL_SECOND));
    return !creel_amqp_has_failed(&connection->problem);
}

/* Input */

/* RabbitMQ uses some reply codes both for what may pass and for what will not. Its words tell which. */
static void note_close(creel_amqp_connection *connection, int code, amqp_bytes_t words)
{
    static const char needs_consumer[] = "this kind of queue needs a prefetch as large as max_taken, as ";
    static const struct {
        int code;
        const char *words;
        creel_amqp_refusal refusal;
        const char *meaning; /* goes before the broker's words */
    } replies[] = {
        {AMQP_ACCESS_REFUSED, "", {CREEL_SYSTEM, EACCES}, ""},
        {AMQP_NOT_ALLOWED, ") is reached", {CREEL_OK, 0}, ""}, /* a limit on connections */
        {AMQP_NOT_ALLOWED, "", {CREEL_SYSTEM, EACCES}, ""},
        {AMQP_NOT_FOUND, "NOT_FOUND - no queue", {CREEL_NOT_FOUND, 0}, ""},
        {AMQP_NOT_IMPLEMENTED, "basic.get", {CREEL_UNSUPPORTED, 0}, needs_consumer},
        {AMQP_RESOURCE_LOCKED, "obtain access to locked", {CREEL_UNSUPPORTED, 0}, needs_consumer},
        {AMQP_RESOURCE_LOCKED, "", {CREEL_EXISTS, 0}, ""},
        {AMQP_PRECONDITION_FAILED, "FAILED - inequivalent arg", {CREEL_EXISTS, 0}, ""},
        {AMQP_PRECONDITION_FAILED, "FAILED - message size", {CREEL_TOO_BIG, 0}, ""},
        {AMQP_PRECONDITION_FAILED,
         "FAILED - delivery acknowledgement",
         {CREEL_OK, 0},
         "a message was held for longer than consumer_timeout, and "},
        {0, "", {CREEL_OK, 0}, ""}, /* any other */
    };
    char text[CREEL_AMQP_NAME_MAX + 1];
    snprintf(text, sizeof text, "%.*s", (int)words.len, (const char *)words.bytes);
    size_t i = 0;
    while (replies[i].code != 0 && (replies[i].code != code || !strstr(text, replies[i].words)))
        i++;
    creel_amqp_refuse(&connection->problem, replies[i].refusal.status, replies[i].refusal.error,
                      "%sthe broker says: %s", replies[i].meaning, text);
    connection->problem.reply_code = code;
}

/* False if the method is for the caller. */
static bool handle_connection_method(creel_amqp_connection *connection, const amqp_method_t *method)
{
    switch (method->id) {
    case AMQP_CONNECTION_CLOSE_METHOD: {
        const amqp_connection_close_t *close = method->decoded;
        note_close(connection, close->reply_code, close->reply_text);
        return true;
    }
    case AMQP_CHANNEL_CLOSE_METHOD: {
        const amqp_channel_close_t *close = method->decoded;
        note_close(connection, close->reply_code, close->reply_text);
        return true;
    }
    case AMQP_CONNECTION_BLOCKED_METHOD: {
        const amqp_bytes_t reason = ((const amqp_connection_blocked_t *)method->decoded)->reason;
        snprintf(connection->blocked_by, sizeof connection->blocked_by, "it is %.*s", (int)reason.len,
                 (const char *)reason.bytes);
        return true;
    }
    case AMQP_CONNECTION_UNBLOCKED_METHOD:
        connection->blocked_by[0] = '\0';
        return true;
    default:
        return false;
    }
}

static bool fail_to_decode(creel_amqp_connection *connection, int result)
{
    if (result == AMQP_STATUS_NO_MEMORY)
        return creel_amqp_out_of_memory(&connection->problem);
    if (connection->heartbeat == 0)
        return creel_amqp_refuse(&connection->problem, CREEL_SYSTEM, EPROTO,
                                 "this port does not speak AMQP 0-9-1");
    return creel_amqp_fail(&connection->problem, "cannot decode what the broker sent: %s",
                           amqp_error_string2(result));
}

bool creel_amqp_next_frame(creel_amqp_connection *connection, amqp_frame_t *frame)
{
    creel_amqp_buffer *input = &connection->input;
    while (input->start < input->end && !creel_amqp_has_failed(&connection->problem)) {
        amqp_maybe_release_buffers(connection->decoder);
        const amqp_bytes_t unread = {input->end - input->start, input->bytes + input->start};
        const int result = amqp_handle_input(connection->decoder, unread, frame);
        if (result < 0)
            return fail_to_decode(connection, result);
        input->start += (size_t)result;
        switch (frame->frame_type) {
        case 0: /* the frame is not complete yet */
        case AMQP_FRAME_HEARTBEAT:
            break;
        case AMQP_FRAME_METHOD:
            if (!handle_connection_method(connection, &frame->payload.method))
                return true;
            break;
        case AMQP_FRAME_HEADER:
        case AMQP_FRAME_BODY:
            return true;
        default:
            return fail_to_decode(connection, AMQP_STATUS_INCOMPATIBLE_AMQP_VERSION);
        }
    }
    return false;
}

const void *creel_amqp_expect(creel_amqp_connection *connection, amqp_method_number_t reply)
{
    do {
        amqp_frame_t frame;
        while (creel_amqp_next_frame(connection, &frame))
            if (frame.frame_type == AMQP_FRAME_METHOD && frame.payload.method.id == reply)
                return frame.payload.method.decoded;
        if (creel_now() >= connection->deadline ||
            (creel_amqp_is_closing(connection->transport.waker) && !connection->is_leaving))
            creel_amqp_fail(&connection->problem, "the broker does not answer");
    } while (creel_amqp_exchange(connection, connection->deadline));
    return NULL;
}

const void *creel_amqp_call(creel_amqp_connection *connection, amqp_method_number_t method, void *arguments)
{
    creel_amqp_send(connection, method, arguments);
    return creel_amqp_expect(connection, method + 1);
}

/* Opening and closing */

void creel_amqp_connection_init(creel_amqp_connection *connection, const creel_mailbox *mailbox,
                                creel_amqp_waker *waker)
{
    *connection = (creel_amqp_connection){
        .transport = {.mailbox = mailbox, .waker = waker, .problem = &connection->problem, .fd = -1}};
}

bool creel_amqp_connection_open(creel_amqp_connection *connection, const creel_amqp_url *url,
                                const creel_amqp_options *options, int64_t patience)
{
    static const unsigned char protocol[] = {'A', 'M', 'Q', 'P', 0, 0, 9, 1};
    connection->problem = (creel_amqp_problem){0};
    if (!creel_amqp_transport_open(&connection->transport, url, options, patience))
        return false;
    connection->decoder = amqp_new_connection();
    connection->input =
        (creel_amqp_buffer){.bytes = malloc(INPUT_BUFFER_SIZE), .capacity = INPUT_BUFFER_SIZE};
    if (!connection->decoder || !connection->input.bytes ||
        !reserve_output(&connection->output, sizeof protocol))
        return creel_amqp_out_of_memory(&connection->problem);
    memcpy(connection->output.bytes, protocol, sizeof protocol);
    connection->output.end = sizeof protocol;
    return true;
}

void creel_amqp_connection_close(creel_amqp_connection *connection)
{
    creel_amqp_transport_close(&connection->transport);
    amqp_destroy_connection(connection->decoder);
    free(connection->input.bytes);
    free(connection->output.bytes);
    connection->decoder = NULL;
    connection->input = connection->output = (creel_amqp_buffer){0};
    connection->heartbeat = 0;
    connection->blocked_by[0] = '\0';
}
