/* An AMQP connection with one channel, used by one thread.
 *
 * rabbitmq-c encodes and decodes the frames, but does not touch the socket. Its own calls cannot be
 * interrupted, and its writes can block for ever on a frozen broker. Here frames are queued in a buffer, and
 * one function, creel_amqp_exchange, waits for the socket and keeps up the heartbeats.
 *
 * A failure is recorded in `problem`, and later calls then do nothing. So a caller can queue several frames,
 * and check once.
 */
#ifndef CREEL_LIB_AMQP_CONNECTION_H
#define CREEL_LIB_AMQP_CONNECTION_H

#include "amqp/transport.h"

/* The bytes from `start` to `end` are still to be written, or decoded. */
typedef struct creel_amqp_buffer {
    unsigned char *bytes;
    size_t start, end, capacity;
} creel_amqp_buffer;

typedef struct creel_amqp_connection {
    creel_amqp_transport transport;
    creel_amqp_problem problem;
    amqp_connection_state_t decoder;
    creel_amqp_buffer input, output;
    size_t frame_max;
    int64_t heartbeat; /* in nanoseconds. It is 0 until the login has agreed on one */
    int64_t last_read, last_write;
    int64_t deadline;      /* for the replies that creel_amqp_call and creel_amqp_expect wait for */
    bool is_leaving;       /* those two go on waiting although the handle is closing */
    bool has_free_returns; /* the broker counts no delivery for a basic.nack */
    bool may_inspect;      /* the broker lets this user ask about the queue */
    /* While the broker is short of memory or disk and reads nothing, its reason. Otherwise it is empty. */
    char blocked_by[CREEL_AMQP_NAME_MAX + 1];
} creel_amqp_connection;

void creel_amqp_connection_init(creel_amqp_connection *connection, const creel_mailbox *mailbox,
                                creel_amqp_waker *waker);
/* Connects, and names the protocol. The connection needs closing even after a failure. */
bool creel_amqp_connection_open(creel_amqp_connection *connection, const creel_amqp_url *url,
                                const creel_amqp_options *options, int64_t patience);
/* Drops the socket at once, with whatever has not been written. `problem` stays until the next open. */
void creel_amqp_connection_close(creel_amqp_connection *connection);

/* Queues a method, for the connection or the channel as its number says. */
void creel_amqp_send(creel_amqp_connection *connection, amqp_method_number_t method, void *arguments);
/* Queues a persistent, mandatory message. False means no memory: nothing is queued, and it is no problem. */
bool creel_amqp_publish(creel_amqp_connection *connection, const char *queue, creel_key message);

static inline size_t creel_amqp_unwritten(const creel_amqp_connection *connection)
{
    return connection->output.end - connection->output.start;
}

/* Sleeps until the socket is ready, the thread is woken or it is `until`. Then it reads and writes what it
 * can. False if there is a problem. */
bool creel_amqp_exchange(creel_amqp_connection *connection, int64_t until);
/* The next frame that has been read. False if there is none, or a problem. Heartbeats, blocking and closing
 * are dealt with here. The frame's contents last until the next call. */
bool creel_amqp_next_frame(creel_amqp_connection *connection, amqp_frame_t *frame);

/* Waits for the method `reply`, passing over other frames. Gives its arguments, or NULL and a problem. */
const void *creel_amqp_expect(creel_amqp_connection *connection, amqp_method_number_t reply);
/* Sends a method, and waits for its reply, which in AMQP has the next number. */
const void *creel_amqp_call(creel_amqp_connection *connection, amqp_method_number_t method, void *arguments);

#endif
