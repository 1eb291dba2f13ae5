/* The link that consumes. It keeps the messages that the broker has sent ahead, and checks receipts. */
#ifndef CREEL_LIB_AMQP_RECEIVER_H
#define CREEL_LIB_AMQP_RECEIVER_H

#include "amqp/link.h"

/* A message from its arrival until it is done or given back. A receipt names one by its index and serial. */
typedef struct creel_amqp_delivery {
    struct creel_amqp_delivery *next, *previous;
    uint64_t tag;        /* the broker's number for it, which rises within a channel */
    uint64_t serial;     /* not 0 while it is taken */
    uint64_t deliveries; /* as in the receipt */
    unsigned char *body; /* NULL once it is taken */
    size_t size;
} creel_amqp_delivery;

/* A done or a give-back that the broker has not been sent yet. */
typedef struct creel_amqp_verdict {
    uint64_t tag;
    bool is_done;
} creel_amqp_verdict;

typedef struct creel_amqp_receiver {
    creel_amqp_link link;

    /* The link's lock guards these. Both arrays have room for `max_taken`, as that is the prefetch. */
    creel_amqp_delivery *slots, *free_slots;
    /* Heads a circular list in the order of arrival. Gets take in that order, so those that are taken come
     * first, and `ready` is the first that is not. It is `&held` if there is none. */
    creel_amqp_delivery held, *ready;
    size_t held_count, taken_count;
    creel_amqp_verdict *verdicts;
    size_t verdict_count;
    uint64_t last_serial, done_count;
    bool is_wanted; /* there has been a get */

    /* Only the thread uses the rest. This is the message whose frames are arriving, and how much of it has.
     */
    creel_amqp_delivery arriving;
    size_t arrived_size;
    /* Messages that the broker sent beyond the prefetch wait here for a slot, in the order of arrival. */
    creel_amqp_delivery *first_surplus, *last_surplus;
    size_t surplus_count;
    int64_t surplus_grew_at;
    uint64_t consumer_count; /* gives each consumer a new tag */
    char consumer_tag[sizeof "creel-18446744073709551615"];
    bool is_consuming;
} creel_amqp_receiver;

/* The receiver starts zeroed. Stop and finish it as a link, and then free it. */
void creel_amqp_receiver_init(creel_amqp_receiver *receiver, const creel_amqp_shared *shared);
bool creel_amqp_receiver_start(creel_amqp_receiver *receiver, creel_amqp_problem *problem);
void creel_amqp_receiver_free(creel_amqp_receiver *receiver);

creel_status creel_amqp_receiver_get(creel_amqp_receiver *receiver, void *buffer, size_t buffer_size,
                                     creel_receipt *receipt, creel_timeout timeout);
/* Reports the message done, or else gives it back. */
creel_status creel_amqp_receiver_settle(creel_amqp_receiver *receiver, const creel_receipt *receipt,
                                        bool is_done);
/* Fills in `done` and `taken`. */
void creel_amqp_receiver_get_stats(creel_amqp_receiver *receiver, creel_mailbox_stats *stats);

#endif
