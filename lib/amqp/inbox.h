/* The messages that a handle holds, from their arrival until the broker is sent a verdict on each. The broker
 * keeps every one of them meanwhile, so none is lost with the process. The receiver's lock guards all of it.
 *
 *   ready     it has arrived, and no get has taken it
 *   taken     a receipt names its slot. From here on it has a slot, and its body is gone
 *   resting   it was given back with a delay, which has not passed
 *   settled   its verdict is waiting to be sent
 *
 * There are `max_taken` slots, so a get waits while none is free.
 */
#ifndef CREEL_LIB_AMQP_INBOX_H
#define CREEL_LIB_AMQP_INBOX_H

#include "amqp/connection.h"
#include "base/link.h"

typedef struct creel_amqp_message {
    creel_link link;     /* in `ready` */
    uint64_t tag;        /* the broker's number for it, which rises within a channel */
    uint64_t deliveries; /* as in the receipt */
    size_t size;
    bool is_pushed; /* it was sent ahead to the consumer, and not fetched for a get */
    unsigned char body[];
} creel_amqp_message;

typedef enum creel_amqp_verdict {
    CREEL_AMQP_DONE,
    CREEL_AMQP_GIVEN_BACK,
    CREEL_AMQP_PUT_BACK
} creel_amqp_verdict;

typedef struct creel_amqp_slot {
    creel_link link;      /* in `free`, `resting` or `settled`; in none while it is taken */
    creel_link open_link; /* in `open`, while it is taken or resting */
    uint64_t tag;
    uint64_t serial; /* not 0 while it is taken */
    int64_t due;     /* when its rest ends */
    creel_amqp_verdict verdict;
    bool is_pushed;
} creel_amqp_slot;

typedef struct creel_amqp_inbox {
    creel_amqp_slot *slots;
    size_t slot_count;
    creel_link ready;   /* by tag */
    creel_link open;    /* by tag. All of these are before every ready one */
    creel_link resting; /* by due time */
    creel_link free, settled;
    size_t held_count, pushed_count; /* in any of the four states */
    size_t taken_count;
    uint64_t last_serial, done_count;
} creel_amqp_inbox;

/* The inbox starts zeroed, and `slots` is the caller's to free. False means no memory. */
bool creel_amqp_inbox_init(creel_amqp_inbox *inbox, size_t slot_count);
/* Forgets every message, which makes every receipt stale. */
void creel_amqp_inbox_clear(creel_amqp_inbox *inbox);
void creel_amqp_inbox_add(creel_amqp_inbox *inbox, creel_amqp_message *message);

static inline bool creel_amqp_inbox_can_take(const creel_amqp_inbox *inbox)
{
    return !creel_link_is_empty(&inbox->ready) && !creel_link_is_empty(&inbox->free);
}

/* Gives the first ready message, for the caller to free. If that needs more `room`, it only sets the size. */
creel_amqp_message *creel_amqp_inbox_take(creel_amqp_inbox *inbox, size_t room, creel_receipt *receipt);
/* The slot that the receipt names, or NULL if it is stale or foreign. */
creel_amqp_slot *creel_amqp_inbox_find(const creel_amqp_inbox *inbox, const creel_receipt *receipt);
/* Ends the receipt. The message rests until `due`, unless that is CREEL_PAST. */
void creel_amqp_inbox_settle(creel_amqp_inbox *inbox, creel_amqp_slot *slot, creel_amqp_verdict verdict,
                             int64_t due);
/* Settles the messages whose rest is over at `now`, and returns when the next one's is. */
int64_t creel_amqp_inbox_end_rests(creel_amqp_inbox *inbox, int64_t now);
/* Gives back all that is taken or resting. */
void creel_amqp_inbox_give_up(creel_amqp_inbox *inbox);
/* Queues the verdicts on the connection, frees their slots, and returns how many there were. */
size_t creel_amqp_inbox_send_verdicts(creel_amqp_inbox *inbox, creel_amqp_connection *connection);

#endif
