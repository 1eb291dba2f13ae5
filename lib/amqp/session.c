#include "amqp/session.h"

#include <errno.h>
#include <stdlib.h>

#define COUNT_OF_FIELDS(fields) ((int)(sizeof(fields) / sizeof *(fields)))

/* Declaring a quorum queue holds an election, and waits for the disks of several nodes. */
static const int64_t channel_setup_time = 30 * CREEL_SECOND;
/* How long a message of one of our queues may be held. Heartbeats already find a consumer that has died. */
static const int64_t consumer_timeout_ms = INT64_C(7) * 24 * 60 * 60 * 1000;

static bool is_rabbitmq_4_3_or_later(const amqp_table_t *properties)
{
    const amqp_field_value_t *field = creel_amqp_find_field(properties, "version");
    if (!field || field->kind != AMQP_FIELD_KIND_UTF8)
        return false;
    char version[32], *end;
    snprintf(version, sizeof version, "%.*s", (int)field->value.bytes.len,
             (const char *)field->value.bytes.bytes);
    const unsigned long major = strtoul(version, &end, 10);
    return major > 4 || (major == 4 && *end == '.' && strtoul(end + 1, NULL, 10) >= 3);
}

static bool offers_plain_login(amqp_bytes_t mechanisms)
{
    char list[512];
    snprintf(list, sizeof list, " %.*s ", (int)mechanisms.len, (const char *)mechanisms.bytes);
    return strstr(list, " PLAIN ") != NULL;
}

static void send_credentials(creel_amqp_connection *connection, const creel_amqp_url *url, const char *name)
{
    /* Without these, the broker says nothing when it refuses a login, stops reading or deletes the queue. */
    amqp_table_entry_t capabilities[] = {creel_amqp_true_field("authentication_failure_close"),
                                         creel_amqp_true_field("connection.blocked"),
                                         creel_amqp_true_field("consumer_cancel_notify")};
    amqp_table_entry_t properties[] = {
        creel_amqp_text_field("product", "creel"),
        creel_amqp_text_field("version", CREEL_VERSION),
        creel_amqp_text_field("connection_name", name),
        {amqp_cstring_bytes("capabilities"),
         {AMQP_FIELD_KIND_TABLE, {.table = {COUNT_OF_FIELDS(capabilities), capabilities}}}}};

    const size_t size = 1 + strlen(url->user) + 1 + strlen(url->password);
    char *response = malloc(size + 1);
    if (!response) {
        creel_amqp_out_of_memory(&connection->problem);
        return;
    }
    snprintf(response, size + 1, "%c%s%c%s", '\0', url->user, '\0', url->password);
    amqp_connection_start_ok_t start = {.client_properties = {COUNT_OF_FIELDS(properties), properties},
                                        .mechanism = amqp_cstring_bytes("PLAIN"),
                                        .response = {size, response},
                                        .locale = amqp_cstring_bytes("en_US")};
    creel_amqp_send(connection, AMQP_CONNECTION_START_OK_METHOD, &start);
    free(response);
}

/* The broker's limit on frames binds us, but its heartbeat is only a suggestion. */
static bool agree_on_limits(creel_amqp_connection *connection, unsigned heartbeat_s)
{
    const amqp_connection_tune_t *offer = creel_amqp_expect(connection, AMQP_CONNECTION_TUNE_METHOD);
    if (!offer)
        return false;
    amqp_connection_tune_ok_t tune = {
        .channel_max = 1, .frame_max = AMQP_DEFAULT_FRAME_SIZE, .heartbeat = (uint16_t)heartbeat_s};
    if (offer->frame_max >= AMQP_FRAME_MIN_SIZE && offer->frame_max < tune.frame_max)
        tune.frame_max = offer->frame_max;
    /* RabbitMQ does not split the frame that has a message's headers, so the decoder gets our own limit. */
    if (amqp_tune_connection(connection->decoder, 1, AMQP_DEFAULT_FRAME_SIZE, 0) != AMQP_STATUS_OK)
        return creel_amqp_out_of_memory(&connection->problem);
    connection->frame_max = tune.frame_max;
    connection->heartbeat = heartbeat_s * CREEL_SECOND;
    creel_amqp_send(connection, AMQP_CONNECTION_TUNE_OK_METHOD, &tune);
    return true;
}

bool creel_amqp_log_in(creel_amqp_connection *connection, const creel_amqp_url *url, unsigned heartbeat_s,
                       const char *name)
{
    const amqp_connection_start_t *start = creel_amqp_expect(connection, AMQP_CONNECTION_START_METHOD);
    if (!start)
        return false;
    if (!offers_plain_login(start->mechanisms))
        return creel_amqp_refuse(&connection->problem, CREEL_SYSTEM, EACCES,
                                 "the broker does not accept logins with a password (SASL PLAIN)");
    connection->has_free_returns = is_rabbitmq_4_3_or_later(&start->server_properties);
    send_credentials(connection, url, name);
    amqp_connection_open_t open = {.virtual_host = amqp_cstring_bytes(url->vhost)};
    return agree_on_limits(connection, heartbeat_s) &&
           creel_amqp_call(connection, AMQP_CONNECTION_OPEN_METHOD, &open);
}

bool creel_amqp_open_channel(creel_amqp_connection *connection)
{
    connection->deadline = creel_now() + channel_setup_time;
    return creel_amqp_call(connection, AMQP_CHANNEL_OPEN_METHOD, &(amqp_channel_open_t){0});
}

static bool send_channel_close(creel_amqp_connection *connection)
{
    return creel_amqp_call(connection, AMQP_CHANNEL_CLOSE_METHOD,
                           &(amqp_channel_close_t){.reply_code = AMQP_REPLY_SUCCESS});
}

bool creel_amqp_close_channel(creel_amqp_connection *connection)
{
    connection->deadline = creel_now() + channel_setup_time;
    return send_channel_close(connection);
}

bool creel_amqp_reopen_channel(creel_amqp_connection *connection)
{
    connection->problem = (creel_amqp_problem){0};
    creel_amqp_send(connection, AMQP_CHANNEL_CLOSE_OK_METHOD, &(amqp_channel_close_ok_t){0});
    return creel_amqp_open_channel(connection);
}

/* The first of the arguments is x-consumer-timeout. */
static bool declare_durable_queue(creel_amqp_connection *connection, const char *name, amqp_table_t arguments)
{
    amqp_queue_declare_t declare = {
        .queue = amqp_cstring_bytes(name), .durable = true, .arguments = arguments};
    if (creel_amqp_call(connection, AMQP_QUEUE_DECLARE_METHOD, &declare))
        return true;
    /* A queue that was made without a timeout will do. Not every release of RabbitMQ compares them. */
    creel_amqp_problem *problem = &connection->problem;
    if (strstr(problem->text, "inequivalent arg 'x-consumer-timeout'")) {
        declare.arguments = (amqp_table_t){arguments.num_entries - 1, arguments.entries + 1};
        if (creel_amqp_reopen_channel(connection) &&
            creel_amqp_call(connection, AMQP_QUEUE_DECLARE_METHOD, &declare))
            return true;
    }
    /* Elsewhere this code can mean a passing fault. Here it is the name or the settings that are refused. */
    if (problem->reply_code == AMQP_PRECONDITION_FAILED && problem->refusal.status == CREEL_OK)
        problem->refusal.status = CREEL_INVALID;
    return false;
}

bool creel_amqp_declare_queues(creel_amqp_connection *connection, const creel_amqp_settings *settings)
{
    const uint64_t capacity = settings->options.capacity;
    amqp_table_entry_t fields[] = {
        creel_amqp_number_field("x-consumer-timeout", consumer_timeout_ms),
        creel_amqp_text_field("x-queue-type", "quorum"),
        creel_amqp_text_field("x-overflow", "reject-publish"),
        /* The broker's limit counts a message's returns, which are one fewer than its deliveries. */
        creel_amqp_number_field("x-delivery-limit", settings->options.max_deliveries - 1),
        creel_amqp_text_field("x-dead-letter-exchange", ""),
        creel_amqp_text_field("x-dead-letter-routing-key", settings->dead_queue),
        creel_amqp_text_field("x-dead-letter-strategy", "at-least-once"),
        /* This one is last, to be left off if there is no capacity. */
        creel_amqp_number_field("x-max-length-bytes", capacity < INT64_MAX ? (int64_t)capacity : INT64_MAX)};
    /* By default, RabbitMQ 4 would discard a dead letter that has been looked at 20 times. */
    amqp_table_entry_t dead_fields[] = {creel_amqp_number_field("x-consumer-timeout", consumer_timeout_ms),
                                        creel_amqp_text_field("x-queue-type", "quorum"),
                                        creel_amqp_number_field("x-delivery-limit", INT32_MAX)};

    /* The main queue is first, so that nothing is made if it exists with other settings. RabbitMQ also writes
     * a new queue's name down late, or when it makes the next. So in this order a kill loses no put. */
    const amqp_table_t arguments = {COUNT_OF_FIELDS(fields) - (capacity == 0), fields};
    const amqp_table_t dead_arguments = {COUNT_OF_FIELDS(dead_fields), dead_fields};
    return declare_durable_queue(connection, settings->queue, arguments) &&
           declare_durable_queue(connection, settings->dead_queue, dead_arguments);
}

void creel_amqp_ask_about_queue(creel_amqp_connection *connection, const char *queue)
{
    amqp_queue_declare_t declare = {.queue = amqp_cstring_bytes(queue), .passive = true};
    creel_amqp_send(connection, AMQP_QUEUE_DECLARE_METHOD, &declare);
}

/* From RabbitMQ 4.2.6 the question needs a permission on the queue, which publishing to it does not. */
bool creel_amqp_inspect_queue(creel_amqp_connection *connection, const char *queue, uint32_t *length)
{
    creel_amqp_ask_about_queue(connection, queue);
    const amqp_queue_declare_ok_t *reply = creel_amqp_expect(connection, AMQP_QUEUE_DECLARE_OK_METHOD);
    connection->may_inspect = reply != NULL;
    *length = reply ? reply->message_count : 0;
    return reply ||
           (connection->problem.reply_code == AMQP_ACCESS_REFUSED && creel_amqp_reopen_channel(connection));
}

/* The broker answers the channel's close only after it has dealt with all that was sent on the channel. */
void creel_amqp_log_out(creel_amqp_connection *connection)
{
    send_channel_close(connection);
    creel_amqp_call(connection, AMQP_CONNECTION_CLOSE_METHOD,
                    &(amqp_connection_close_t){.reply_code = AMQP_REPLY_SUCCESS});
}
