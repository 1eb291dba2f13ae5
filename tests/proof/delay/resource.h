/* The things that threads compete for, behind one interface, so that each rule about delay is tried on all of
 * them. Each schedule chooses among a resource's variants, such as the four orders of a queue. */
#ifndef PROOF_RESOURCE_H
#define PROOF_RESOURCE_H

#include "proof/explorer/explorer.h"

typedef struct resource {
    /* Makes it with no unit available. If it is a lock, the caller holds it. */
    void (*create)(void);
    void (*destroy)(void);
    /* Waits for one unit: an item, a free slot, a permit or the lock. */
    creel_status (*take)(creel_timeout timeout);
    /* Makes one unit available, without waiting. */
    void (*supply)(void);
    /* Waits as `take` does, perhaps through another call, and gives back whatever it took. */
    creel_status (*borrow)(creel_timeout timeout);
    /* Whether a waiter could go on now, if `frozen` kept nothing but what it has really taken. */
    bool (*is_available)(const actor *frozen);
    /* Ends every wait, present and future. NULL for a lock. */
    void (*close)(void);
} resource;

/* Whether a delayed queue is sometimes supplied with an item that is not yet due. */
extern bool items_may_be_delayed;

extern const resource queue_items, queue_items_by_get_any, queue_room, semaphore_permits, event_flag;
extern const resource plain_lock, list_lock, cond_lock;

#endif
