/* One round of the broker's benchmark, as either client runs it. */
#ifndef BENCH_AMQP_CLIENT_H
#define BENCH_AMQP_CLIENT_H

#include <creel/common.h>

typedef struct broker_round {
    const char *url, *queue;
    const creel_key *messages; /* each starts with its index, as a uint64_t */
    size_t count;
    size_t prefetch; /* 0: each message is fetched when it is wanted, as creel does by default */
} broker_round;

/* Each gives the nanoseconds that it took. Putting is timed from the first message to the last confirm.
 * Getting is timed from connecting to the end of an orderly close, by which time the broker has every ack. */
int64_t plain_put(const broker_round *round);
int64_t plain_get(const broker_round *round);

/* Ends the run unless this is the message at `index`. */
void check_message(const broker_round *round, const char *client, size_t index, const void *bytes,
                   size_t size);

#endif
