/* The link that publishes, and matches the broker's confirms to the puts that wait for them. */
#ifndef CREEL_LIB_AMQP_SENDER_H
#define CREEL_LIB_AMQP_SENDER_H

#include "amqp/batch.h"
#include "amqp/link.h"

/* The most messages that are sent and not yet answered. */
enum { CREEL_AMQP_WINDOW = 1024 };

typedef struct creel_amqp_in_flight {
    creel_amqp_batch *batch; /* NULL once it is answered, or its caller has given up */
    size_t index, size;
    bool is_answered;
} creel_amqp_in_flight;

typedef struct creel_amqp_sender {
    creel_amqp_link link;

    /* The link's lock guards these. */
    creel_amqp_batch *batches; /* they take turns, one message each */
    /* The broker numbers a channel's messages with tags, from 1. Those from `oldest_tag` to before `next_tag`
     * are in the window, each at its tag modulo the window's size. */
    creel_amqp_in_flight window[CREEL_AMQP_WINDOW];
    uint64_t oldest_tag, next_tag;
    uint64_t confirmed_count;
    size_t size_limit; /* the broker's, once it has named it. Until then, the most that any broker allows */
    /* While the queue is full, one message at a time is offered, with pauses. */
    bool is_full;
    uint64_t last_refused_tag;
    int64_t next_offer_at;
    /* The queue's length, which get_stats asks for. At most one question is unanswered at a time. */
    uint64_t length, questions_wanted, questions_asked, questions_answered;
    bool is_length_secret; /* this user may not ask */
    bool is_blocked;

    /* Only the thread uses these. */
    bool has_declared;
    bool channel_has_confirmed;
    int64_t channel_opened_at;
    size_t largest_confirmed;
} creel_amqp_sender;

/* The sender starts zeroed. Start, stop and finish it as a link. */
void creel_amqp_sender_init(creel_amqp_sender *sender, const creel_amqp_shared *shared);

creel_status creel_amqp_sender_put(creel_amqp_sender *sender, const creel_key *messages, size_t count,
                                   size_t *done, creel_timeout timeout);
/* Fills in `put` and `waiting`. */
creel_status creel_amqp_sender_get_stats(creel_amqp_sender *sender, creel_mailbox_stats *stats);

#endif
