#include "amqp/mock.h"

#include "amqp/rabbit.h"

#if __has_include(<rabbitmq-c/tcp_socket.h>)
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp_tcp_socket.h>
#endif

#include <sys/socket.h>
#include <unistd.h>

enum { CHANNEL = 1, MOST_CONNECTIONS = 256 };

typedef struct peer {
    pthread_t thread;
    int fd;
    amqp_connection_state_t state;
    uint64_t last_tag, put_count;
} peer;

static struct {
    mock_options options;
    struct port port;
    pthread_t listener;
    peer peers[MOST_CONNECTIONS];
    size_t peer_count;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    mock_mood mood;
    unsigned messages;
    char log[1 << 16];
} mock = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .log = "\n"};

static size_t count_lines_locked(const char *lines)
{
    const char *sought = text_of("\n%s\n", lines);
    size_t count = 0;
    for (const char *at = strstr(mock.log, sought); at; at = strstr(at + 1, sought))
        count++;
    return count;
}

size_t mock_count(const char *lines)
{
    pthread_mutex_lock(&mock.mutex);
    const size_t count = count_lines_locked(lines);
    pthread_mutex_unlock(&mock.mutex);
    return count;
}

void mock_await(const char *lines, size_t count)
{
    pthread_mutex_lock(&mock.mutex);
    while (count_lines_locked(lines) < count)
        pthread_cond_wait(&mock.changed, &mock.mutex);
    pthread_mutex_unlock(&mock.mutex);
}

void mock_set_mood(mock_mood mood)
{
    pthread_mutex_lock(&mock.mutex);
    mock.mood = mood;
    pthread_cond_broadcast(&mock.changed);
    pthread_mutex_unlock(&mock.mutex);
}

static bool has_timeout(const amqp_queue_declare_t *declare)
{
    return creel_amqp_find_field(&declare->arguments, "x-consumer-timeout") != NULL;
}

static const char *describe(const amqp_method_t *method)
{
    const amqp_basic_ack_t *ack = method->decoded;
    const amqp_basic_nack_t *nack = method->decoded;
    const amqp_basic_reject_t *reject = method->decoded;
    const amqp_queue_declare_t *declare = method->decoded;
    switch (method->id) {
    case AMQP_BASIC_ACK_METHOD:
        return text_of("ack %d", (int)ack->delivery_tag);
    case AMQP_BASIC_NACK_METHOD:
        REQUIRE(nack->requeue);
        return text_of("nack %d%s", (int)nack->delivery_tag, nack->multiple ? " multiple" : "");
    case AMQP_BASIC_REJECT_METHOD:
        REQUIRE(reject->requeue);
        return text_of("reject %d", (int)reject->delivery_tag);
    case AMQP_QUEUE_DECLARE_METHOD:
        return declare->passive ? "count" : has_timeout(declare) ? "declare with timeout" : "declare";
    case AMQP_BASIC_GET_METHOD:
        return "get";
    case AMQP_BASIC_QOS_METHOD:
        return "qos";
    default:
        return ""; /* A handle has two connections, and the other's lines would come between these. */
    }
}

/* False if the mock is to hang up. */
static bool log_method(const amqp_method_t *method)
{
    pthread_mutex_lock(&mock.mutex);
    const size_t used = strlen(mock.log);
    const char *line = describe(method);
    if (line[0])
        snprintf(mock.log + used, sizeof mock.log - used, "%s\n", line);
    pthread_cond_broadcast(&mock.changed);
    while (mock.mood == MOCK_STALLS)
        pthread_cond_wait(&mock.changed, &mock.mutex);
    const bool answers = mock.mood == MOCK_ANSWERS;
    pthread_mutex_unlock(&mock.mutex);
    return answers;
}

/* Gives how many messages there were, and takes one of them if asked to. */
static unsigned count_messages(bool takes_one)
{
    pthread_mutex_lock(&mock.mutex);
    const unsigned count = mock.messages;
    mock.messages -= takes_one && count > 0;
    pthread_mutex_unlock(&mock.mutex);
    return count;
}

/* A failure to send shows when the next frame is read. */
static void reply(const peer *client, amqp_method_number_t method, void *arguments)
{
    amqp_send_method(client->state, method >> 16 == AMQP_CONNECTION_CLASS ? 0 : CHANNEL, method, arguments);
}

static void close_channel(const peer *client, uint16_t code, const char *text)
{
    reply(client, AMQP_CHANNEL_CLOSE_METHOD,
          &(amqp_channel_close_t){.reply_code = code, .reply_text = amqp_cstring_bytes(text)});
}

static void answer_declare(const peer *client, const amqp_queue_declare_t *declare)
{
    if (declare->passive && mock.options.refuses_inspection)
        close_channel(client, AMQP_ACCESS_REFUSED, "ACCESS_REFUSED - configure access to queue refused");
    else if (has_timeout(declare) && mock.options.compares_timeouts)
        close_channel(client, AMQP_PRECONDITION_FAILED,
                      "PRECONDITION_FAILED - inequivalent arg 'x-consumer-timeout' for queue");
    else
        reply(client, AMQP_QUEUE_DECLARE_OK_METHOD,
              &(amqp_queue_declare_ok_t){.message_count = count_messages(false)});
}

static void answer_get(peer *client)
{
    if (count_messages(true) == 0) {
        reply(client, AMQP_BASIC_GET_EMPTY_METHOD, &(amqp_basic_get_empty_t){0});
        return;
    }
    amqp_table_entry_t fields[] = {creel_amqp_number_field("x-acquired-count", mock.options.acquired),
                                   creel_amqp_number_field("x-delivery-count", mock.options.counted)};
    amqp_basic_properties_t properties = {
        ._flags = AMQP_BASIC_HEADERS_FLAG,
        .headers = {(mock.options.acquired > 0) + (mock.options.counted > 0), fields}};
    reply(
        client, AMQP_BASIC_GET_OK_METHOD,
        &(amqp_basic_get_ok_t){.delivery_tag = ++client->last_tag, .redelivered = mock.options.acquired > 0});
    amqp_frame_t frame = {
        .frame_type = AMQP_FRAME_HEADER,
        .channel = CHANNEL,
        .payload.properties = {.class_id = AMQP_BASIC_CLASS, .body_size = 3, .decoded = &properties}};
    amqp_send_frame(client->state, &frame);
    frame.frame_type = AMQP_FRAME_BODY;
    frame.payload.body_fragment = amqp_cstring_bytes("job");
    amqp_send_frame(client->state, &frame);
}

static void answer(peer *client, const amqp_method_t *method)
{
    static union {
        amqp_connection_open_ok_t connection;
        amqp_channel_open_ok_t channel;
    } nothing;
    switch (method->id) {
    case AMQP_CONNECTION_START_OK_METHOD:
        reply(client, AMQP_CONNECTION_TUNE_METHOD, &(amqp_connection_tune_t){0});
        break;
    case AMQP_QUEUE_DECLARE_METHOD:
        answer_declare(client, method->decoded);
        break;
    case AMQP_BASIC_GET_METHOD:
        answer_get(client);
        break;
    case AMQP_BASIC_PUBLISH_METHOD:
        if (mock.options.returns_what_is_put)
            reply(client, AMQP_BASIC_RETURN_METHOD, &(amqp_basic_return_t){.reply_code = AMQP_NO_ROUTE});
        reply(client, AMQP_BASIC_ACK_METHOD, &(amqp_basic_ack_t){.delivery_tag = ++client->put_count});
        break;
    case AMQP_CONNECTION_OPEN_METHOD:
    case AMQP_CONNECTION_CLOSE_METHOD:
    case AMQP_CHANNEL_OPEN_METHOD:
    case AMQP_CHANNEL_CLOSE_METHOD:
    case AMQP_CONFIRM_SELECT_METHOD:
    case AMQP_BASIC_QOS_METHOD:
        reply(client, method->id + 1, &nothing);
        break;
    default:
        break;
    }
}

static void *serve(void *arg)
{
    peer *client = arg;
    client->state = amqp_new_connection();
    REQUIRE(client->state);
    amqp_tcp_socket_set_sockfd(amqp_tcp_socket_new(client->state), client->fd);
    char protocol[8];
    if (recv(client->fd, protocol, sizeof protocol, MSG_WAITALL) == sizeof protocol) {
        amqp_table_entry_t version =
            creel_amqp_text_field("version", mock.options.version ? mock.options.version : "4.2.5");
        reply(client, AMQP_CONNECTION_START_METHOD,
              &(amqp_connection_start_t){.version_minor = 9,
                                         .server_properties = {1, &version},
                                         .mechanisms = amqp_cstring_bytes("PLAIN")});
        for (amqp_frame_t frame; amqp_simple_wait_frame(client->state, &frame) == AMQP_STATUS_OK;) {
            if (frame.frame_type != AMQP_FRAME_METHOD)
                continue;
            if (!log_method(&frame.payload.method))
                break;
            answer(client, &frame.payload.method);
        }
    }
    amqp_destroy_connection(client->state);
    return NULL;
}

static void *accept_peers(void *unused)
{
    for (int fd; (fd = accept(mock.port.fd, NULL, NULL)) >= 0;) {
        REQUIRE(mock.peer_count < MOST_CONNECTIONS);
        peer *client = &mock.peers[mock.peer_count++];
        client->fd = fd;
        client->thread = test_spawn(serve, client);
    }
    return unused;
}

const char *mock_start(mock_options options)
{
    static char url[64];
    mock.options = options;
    mock.messages = options.messages;
    mock.port = reserve_port();
    REQUIRE_EQ(listen(mock.port.fd, 8), 0);
    mock.listener = test_spawn(accept_peers, NULL);
    snprintf(url, sizeof url, "amqp://user:" SECRET "@127.0.0.1:%d", mock.port.number);
    return url;
}

creel_mailbox *mock_open(mock_options options, creel_amqp_options handle_options)
{
    creel_mailbox *mailbox;
    if (try_open(&mailbox, mock_start(options), handle_options) != CREEL_OK)
        test_fail(__FILE__, __LINE__, all_reports());
    return mailbox;
}

void mock_stop(void)
{
    mock_set_mood(MOCK_ANSWERS);
    REQUIRE_EQ(shutdown(mock.port.fd, SHUT_RDWR), 0);
    test_join(mock.listener);
    for (size_t i = 0; i < mock.peer_count; i++)
        test_join(mock.peers[i].thread);
    close(mock.port.fd);
}
