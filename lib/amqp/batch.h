/* One put's messages, and how far each has got. The sender's lock guards all of it.
 *
 * The messages stay in the caller's memory, and are copied only as the socket takes them. So a broker that is
 * away costs no memory, and a caller that gives up has only to withdraw its batch.
 */
#ifndef CREEL_LIB_AMQP_BATCH_H
#define CREEL_LIB_AMQP_BATCH_H

#include "amqp/problem.h"

typedef struct creel_amqp_batch {
    /* A circular list has the batches that may have something to send. Both are NULL outside it. */
    struct creel_amqp_batch *next, *previous;
    const creel_key *messages;
    size_t count;
    int64_t deadline;
    creel_cond *finished;

    /* The batch is finished when `confirmed` reaches `end`. */
    size_t confirmed;           /* all the messages before this one are in */
    size_t cursor;              /* no message before this one is waiting to be sent */
    size_t end;                 /* `count`, or the message at which `failure` stopped the batch */
    creel_amqp_refusal failure; /* CREEL_OK if there is none */
    size_t size_limit;          /* the limit that was broken, for CREEL_TOO_BIG */
    bool found_queue_full;
    unsigned char states[];
} creel_amqp_batch;

/* What became of a message that was sent. */
typedef enum creel_amqp_outcome {
    CREEL_AMQP_CONFIRMED,
    CREEL_AMQP_TURNED_DOWN, /* it is not in, and is to be sent again */
    CREEL_AMQP_UNANSWERED   /* it may be in, and is to be sent again */
} creel_amqp_outcome;

/* NULL if there is no memory. These two need no lock. */
creel_amqp_batch *creel_amqp_batch_new(const creel_key *messages, size_t count, int64_t deadline,
                                       creel_lock *lock);
void creel_amqp_batch_free(creel_amqp_batch *batch);

/* Adds the batch at the end of the list that starts at `*first`, unless it is there. */
void creel_amqp_batch_enlist(creel_amqp_batch *batch, creel_amqp_batch **first);
/* Takes it out, if it is there. */
void creel_amqp_batch_delist(creel_amqp_batch *batch, creel_amqp_batch **first);

/* Moves `cursor` to the next message that is to be sent. False if there is none. */
bool creel_amqp_batch_seek(creel_amqp_batch *batch);
/* Notes that the message at `cursor` has been sent. */
void creel_amqp_batch_sent(creel_amqp_batch *batch);
/* These three wake the caller if they finish the batch. */
void creel_amqp_batch_resolve(creel_amqp_batch *batch, size_t index, creel_amqp_outcome outcome);
void creel_amqp_batch_fail_at(creel_amqp_batch *batch, size_t index, creel_amqp_refusal failure);
void creel_amqp_batch_refuse_size(creel_amqp_batch *batch, size_t index, size_t limit);

bool creel_amqp_batch_is_finished(void *batch);
/* Whether any message from `confirmed` on may be in the queue. */
bool creel_amqp_batch_is_in_doubt(const creel_amqp_batch *batch);

#endif
