/* Opens a mailbox on a RabbitMQ broker. See creel_amqp(3). Link with -lcreel-amqp. */
#ifndef CREEL_AMQP_H
#define CREEL_AMQP_H

#include <creel/mailbox.h>

CREEL_BEGIN_DECLS

typedef struct creel_amqp_options {
    size_t max_taken;        /* taken or resting in this handle; gets wait at the limit. 0: 16 */
    size_t capacity;         /* in bytes, for a new queue. The broker may overshoot it. 0: unbounded */
    unsigned max_deliveries; /* for a new queue; a message then moves to the queue NAME.dead. 0: 20 */
    unsigned heartbeat_s;    /* a broker that is silent for twice this long is given up. 0: 10 */
    bool must_exist;         /* use the queue as it is, and declare nothing */
    /* PEM files, for amqps URLs only. NULL: the system's CAs, and no client certificate. */
    const char *ca_file, *cert_file, *key_file;
    /* Is told why a call failed, and that a connection was lost or regained. It must not call the handle. */
    void (*report)(const char *problem, void *ctx);
    void *ctx;
    size_t prefetch; /* messages fetched before any get asks for them, within max_taken. 0: none */
} creel_amqp_options;

/* `urls` has one or more amqp:// or amqps:// URLs, with spaces between. It tries them until the timeout. */
CREEL_MUST_CHECK creel_status creel_amqp_open_sized(creel_mailbox **mailbox, const char *urls,
                                                    const char *queue, const creel_amqp_options *options,
                                                    size_t options_size, creel_timeout timeout);
CREEL_MUST_CHECK static inline creel_status creel_amqp_open(creel_mailbox **mailbox, const char *urls,
                                                            const char *queue,
                                                            const creel_amqp_options *options,
                                                            creel_timeout timeout)
{
    return creel_amqp_open_sized(mailbox, urls, queue, options, sizeof *options, timeout);
}

CREEL_END_DECLS

#endif
