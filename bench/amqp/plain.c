/* rabbitmq-c alone, as fast as one thread can drive it, with the same guarantees: persistent and mandatory
 * messages, confirms, and an ack only after a message is handled. It does not reconnect. */
#include "amqp/rabbit.h"
#include "client.h"
#include "support.h"

#if __has_include(<rabbitmq-c/tcp_socket.h>)
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp_tcp_socket.h>
#endif

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>

enum { CHANNEL = 1, WINDOW = 1024 }; /* as many unconfirmed messages as creel allows itself */

static void check_reply(amqp_rpc_reply_t reply)
{
    CHECK(reply.reply_type == AMQP_RESPONSE_NORMAL);
}

static amqp_connection_state_t connect_plainly(const char *url)
{
    char text[1024];
    struct amqp_connection_info info;
    snprintf(text, sizeof text, "%s", url);
    CHECK(amqp_parse_url(text, &info) == AMQP_STATUS_OK && !info.ssl);
    amqp_connection_state_t connection = amqp_new_connection();
    CHECK(connection &&
          amqp_socket_open(amqp_tcp_socket_new(connection), info.host, info.port) == AMQP_STATUS_OK);
    check_reply(amqp_login(connection, info.vhost, 0, AMQP_DEFAULT_FRAME_SIZE, 10, AMQP_SASL_METHOD_PLAIN,
                           info.user, info.password));
    CHECK(amqp_channel_open(connection, CHANNEL));
    return connection;
}

static void disconnect(amqp_connection_state_t connection)
{
    check_reply(amqp_channel_close(connection, CHANNEL, AMQP_REPLY_SUCCESS));
    check_reply(amqp_connection_close(connection, AMQP_REPLY_SUCCESS));
    amqp_destroy_connection(connection);
}

/* While the socket is corked, small messages share packets. */
static void cork(amqp_connection_state_t connection, int is_on)
{
    CHECK(setsockopt(amqp_get_sockfd(connection), IPPROTO_TCP, TCP_CORK, &is_on, sizeof is_on) == 0);
}

/* Reads the confirms that have come, or waits for one. Returns how many from the start are now confirmed. */
static size_t read_confirms(amqp_connection_state_t connection, bool *is_confirmed, size_t confirmed,
                            size_t sent)
{
    do {
        amqp_frame_t frame;
        amqp_maybe_release_buffers(connection);
        CHECK(amqp_simple_wait_frame(connection, &frame) == AMQP_STATUS_OK);
        CHECK(frame.frame_type == AMQP_FRAME_METHOD && frame.payload.method.id == AMQP_BASIC_ACK_METHOD);
        const amqp_basic_ack_t *ack = frame.payload.method.decoded;
        for (size_t i = ack->multiple ? confirmed : (size_t)ack->delivery_tag - 1; i < ack->delivery_tag; i++)
            is_confirmed[i] = true;
        while (confirmed < sent && is_confirmed[confirmed])
            confirmed++;
    } while (confirmed < sent && amqp_data_in_buffer(connection));
    return confirmed;
}

int64_t plain_put(const broker_round *round)
{
    const amqp_basic_properties_t properties = {._flags = AMQP_BASIC_DELIVERY_MODE_FLAG,
                                                .delivery_mode = AMQP_DELIVERY_PERSISTENT};
    amqp_connection_state_t connection = connect_plainly(round->url);
    CHECK(amqp_confirm_select(connection, CHANNEL));
    bool *is_confirmed = allocate_apart(round->count);
    const int64_t start = clock_now();
    for (size_t sent = 0, confirmed = 0; confirmed < round->count;) {
        cork(connection, true);
        for (; sent < smaller(round->count, confirmed + WINDOW); sent++) {
            const amqp_bytes_t body = {round->messages[sent].size, (void *)round->messages[sent].data};
            CHECK(amqp_basic_publish(connection, CHANNEL, amqp_empty_bytes, amqp_cstring_bytes(round->queue),
                                     true, false, &properties, body) == AMQP_STATUS_OK);
        }
        cork(connection, false);
        confirmed = read_confirms(connection, is_confirmed, confirmed, sent);
    }
    const int64_t elapsed = clock_now() - start;
    free(is_confirmed);
    disconnect(connection);
    return elapsed;
}

static void fetch_each(amqp_connection_state_t connection, const broker_round *round)
{
    for (size_t i = 0; i < round->count; i++) {
        amqp_maybe_release_buffers(connection);
        const amqp_rpc_reply_t reply =
            amqp_basic_get(connection, CHANNEL, amqp_cstring_bytes(round->queue), false);
        check_reply(reply);
        CHECK(reply.reply.id == AMQP_BASIC_GET_OK_METHOD);
        const uint64_t tag = ((const amqp_basic_get_ok_t *)reply.reply.decoded)->delivery_tag;
        amqp_message_t message;
        check_reply(amqp_read_message(connection, CHANNEL, &message, 0));
        check_message(round, "the plain client", i, message.body.bytes, message.body.len);
        CHECK(amqp_basic_ack(connection, CHANNEL, tag, false) == AMQP_STATUS_OK);
        amqp_destroy_message(&message);
    }
}

static void consume_all(amqp_connection_state_t connection, const broker_round *round)
{
    CHECK(amqp_basic_qos(connection, CHANNEL, 0, (uint16_t)round->prefetch, false));
    const amqp_bytes_t consumer = amqp_cstring_bytes("plain");
    CHECK(amqp_basic_consume(connection, CHANNEL, amqp_cstring_bytes(round->queue), consumer, false, false,
                             false, amqp_empty_table));
    for (size_t i = 0; i < round->count; i++) {
        amqp_envelope_t envelope;
        amqp_maybe_release_buffers(connection);
        check_reply(amqp_consume_message(connection, &envelope, NULL, 0));
        check_message(round, "the plain client", i, envelope.message.body.bytes, envelope.message.body.len);
        /* One ack covers all that came in one read. */
        if (!amqp_data_in_buffer(connection) || i + 1 == round->count)
            CHECK(amqp_basic_ack(connection, CHANNEL, envelope.delivery_tag, true) == AMQP_STATUS_OK);
        amqp_destroy_envelope(&envelope);
    }
    /* Without this, a busy broker drops the last acks at the close, and delivers those messages again. */
    CHECK(amqp_basic_cancel(connection, CHANNEL, consumer));
}

int64_t plain_get(const broker_round *round)
{
    const int64_t start = clock_now();
    amqp_connection_state_t connection = connect_plainly(round->url);
    (round->prefetch > 0 ? consume_all : fetch_each)(connection, round);
    disconnect(connection);
    return clock_now() - start;
}
