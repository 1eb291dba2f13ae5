/* The link that gets messages from the broker, and tells it what became of them.
 *
 * The broker counts a delivery against every message that it has sent, tried or not. So the thread fetches a
 * message only while a get waits for one. It does not use a consumer for that, because a message that is on
 * its way when a consumer is cancelled loses a delivery too. Only `prefetch` starts a consumer.
 *
 * The thread has at most one request unanswered, and numbers them from 1. The broker answers in order, so an
 * answer also shows that it has had every verdict that was sent before the request.
 */
#ifndef CREEL_LIB_AMQP_RECEIVER_H
#define CREEL_LIB_AMQP_RECEIVER_H

#include "amqp/arrival.h"
#include "amqp/link.h"

typedef enum creel_amqp_request {
    CREEL_AMQP_NO_REQUEST,
    CREEL_AMQP_FETCH, /* basic.get: one message, or word that there is none */
    CREEL_AMQP_COUNT, /* a passive declare. Unlike a fetch, it is not written to a quorum queue's log */
    CREEL_AMQP_PING   /* basic.qos, which changes nothing, for the sake of its reply */
} creel_amqp_request;

typedef struct creel_amqp_receiver {
    creel_amqp_link link;

    /* The link's lock guards these. */
    creel_amqp_inbox inbox;
    bool is_wanted;             /* there has been a get */
    bool can_put_back;          /* on this connection */
    size_t getter_count;        /* gets that are waiting */
    size_t asker_count;         /* gets and syncs that wait for an answer, and so are all woken by each one */
    creel_amqp_request request; /* the one that is unanswered */
    uint64_t last_request;
    bool needs_answer;    /* an asker needs a fetch or a ping that has not been sent yet */
    uint64_t last_empty;  /* the last fetch or ping that found nothing for a get */
    int64_t silent_since; /* since when an answer or a connection has been awaited, or CREEL_NEVER */
    int64_t next_poll_at;
    /* Of the inbox's `done_count`, how many the broker has had, or were on a connection that was lost. */
    uint64_t dones_resolved;
    uint64_t loss_count;          /* connections that were lost with dones in doubt */
    uint64_t reported_loss_count; /* those that a sync has told of */

    /* Only the thread uses the rest. */
    creel_amqp_arrival arrival;
    uint64_t dones_before_request;
    size_t verdicts_since_fetch;
    bool seems_empty;        /* so a count comes before the next fetch */
    int64_t last_active_at;  /* when a message last came, or went back */
    uint64_t consumer_count; /* gives each consumer a new tag */
    char consumer_tag[sizeof "creel-18446744073709551615"];
    bool is_consuming;
} creel_amqp_receiver;

/* The receiver starts zeroed. Stop and finish it as a link, and then free it. */
void creel_amqp_receiver_init(creel_amqp_receiver *receiver, const creel_amqp_shared *shared);
bool creel_amqp_receiver_start(creel_amqp_receiver *receiver, creel_amqp_problem *problem);
void creel_amqp_receiver_free(creel_amqp_receiver *receiver);
/* Wakes the callers that have something to look at. */
void creel_amqp_receiver_notify_locked(creel_amqp_receiver *receiver);

/* The callers' side, in get.c. */
creel_status creel_amqp_receiver_get(creel_amqp_receiver *receiver, void *buffer, size_t buffer_size,
                                     creel_receipt *receipt, creel_timeout timeout);
/* The verdict is sent at `due`, which may be CREEL_PAST. */
creel_status creel_amqp_receiver_settle(creel_amqp_receiver *receiver, const creel_receipt *receipt,
                                        creel_amqp_verdict verdict, int64_t due);
creel_status creel_amqp_receiver_sync(creel_amqp_receiver *receiver);
/* Fills in `done` and `taken`. */
void creel_amqp_receiver_get_stats(creel_amqp_receiver *receiver, creel_mailbox_stats *stats);

#endif
