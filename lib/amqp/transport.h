/* A stream of bytes to the broker, with TLS or without. Only opening it waits. */
#ifndef CREEL_LIB_AMQP_TRANSPORT_H
#define CREEL_LIB_AMQP_TRANSPORT_H

#include "amqp/settings.h"
#include "amqp/waker.h"

typedef struct creel_amqp_transport {
    const creel_mailbox *mailbox;
    creel_amqp_waker *waker;
    creel_amqp_problem *problem; /* where failures go */
    int fd;                      /* -1 while closed. It changes only while forks are blocked */
    struct ssl_st *tls;
    bool read_needs_write; /* TLS has to answer the broker before it can read on */
} creel_amqp_transport;

/* Each step (the look-up, each address, the TLS handshake) may take `patience` nanoseconds. The transport
 * needs closing even after a failure. */
bool creel_amqp_transport_open(creel_amqp_transport *transport, const creel_amqp_url *url,
                               const creel_amqp_options *options, int64_t patience);
void creel_amqp_transport_close(creel_amqp_transport *transport);

/* These give the number of bytes moved. 0 means that the socket is not ready, or that there is a problem. A
 * read must have room for a whole TLS record (16 KiB), so that none waits where poll cannot see it. */
size_t creel_amqp_transport_read(creel_amqp_transport *transport, void *bytes, size_t size);
size_t creel_amqp_transport_write(creel_amqp_transport *transport, const void *bytes, size_t size);

#endif
