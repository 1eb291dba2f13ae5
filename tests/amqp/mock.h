/* A stand-in for a broker with one queue, on loopback. It plays releases of RabbitMQ that are not at hand,
 * and holds back answers so that a test can act at an exact moment. A test has at most one. */
#ifndef TESTS_AMQP_MOCK_H
#define TESTS_AMQP_MOCK_H

#include "amqp/fixture.h"

typedef struct mock_options {
    const char *version;       /* NULL: 4.2.5 */
    unsigned messages;         /* how many it hands out. Each says "job" */
    int64_t acquired, counted; /* their x-acquired-count and x-delivery-count, where not 0 */
    bool refuses_inspection;   /* as 4.2.6 does, to a user with no permission on the queue */
    bool compares_timeouts;    /* its queues exist, and have no x-consumer-timeout */
    bool returns_what_is_put;  /* as if the queue were gone */
} mock_options;

/* Gives the URL. */
const char *mock_start(mock_options options);
/* Call it once every handle is destroyed. */
void mock_stop(void);
/* Starts the mock, and opens a handle on it. */
creel_mailbox *mock_open(mock_options options, creel_amqp_options handle_options);

/* The mock logs each method about getting, as a line such as "get", "ack 1" or "nack 0 multiple". */
size_t mock_count(const char *lines);
void mock_await(const char *lines, size_t count);

typedef enum mock_mood {
    MOCK_ANSWERS,
    MOCK_STALLS,  /* it logs a connection's next method, and deals with it once its mood changes */
    MOCK_HANGS_UP /* on each connection that sends a method */
} mock_mood;
void mock_set_mood(mock_mood mood);

#endif
