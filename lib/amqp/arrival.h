/* Puts a message together from its frames: a method, a header and any number of pieces of its body. */
#ifndef CREEL_LIB_AMQP_ARRIVAL_H
#define CREEL_LIB_AMQP_ARRIVAL_H

#include "amqp/inbox.h"

/* It starts zeroed, and is zeroed again between messages. */
typedef struct creel_amqp_arrival {
    uint64_t tag; /* the receiver sets these three from the method */
    bool is_redelivered, is_pushed;
    creel_amqp_message *message; /* NULL until the header has come */
    size_t filled;               /* bytes of the body so far */
} creel_amqp_arrival;

/* Takes a header or a piece of a body. Gives the message, for the caller to free, once it is whole. */
creel_amqp_message *creel_amqp_arrival_add(creel_amqp_arrival *arrival, const amqp_frame_t *frame,
                                           creel_amqp_connection *connection);

#endif
