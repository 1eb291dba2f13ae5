/* Single flight: one thread loads a value, and the others that want it wait and share the result.
 *
 * The owner is a cache or a lazy value, and keeps its running flights where later callers can find them. To
 * invalidate one, it forgets the flight and sets `is_disowned`. The flight then still serves the threads that
 * are waiting for it, but nobody joins it and its value is not stored. */
#ifndef CREEL_LIB_KEYED_FLIGHT_H
#define CREEL_LIB_KEYED_FLIGHT_H

#include "sync/waitq.h"

#include <creel/common.h>

/* What all of one owner's flights share. Waiters sleep here, so a flight may be freed once it has landed. */
typedef struct creel_flights {
    const void *owner;
    const creel_type *type;
    creel_mutex *mutex; /* guards `sleepers`, and each flight's `waiters` */
    creel_waitq sleepers;
} creel_flights;

typedef struct creel_flight {
    creel_flights *flights;
    struct creel_thread *loader;
    creel_link waiters;
    int64_t mark;      /* see creel_mark_serves */
    int error;         /* errno as the loader left it */
    bool is_abandoned; /* the loader was stopped or cancelled, so a waiter must take over */
    bool is_disowned;  /* guarded by the lock under which the owner stores values */
} creel_flight;

/* What a waiter asks for, and what it gets. It starts zeroed, but for the first three fields. */
typedef struct creel_ticket {
    void *value;
    int64_t mark;  /* becomes the flight's, if that gives a value */
    bool is_exact; /* a later mark will not do */
    creel_status status;
    bool is_refused;          /* the wait itself was stopped or would have closed a cycle: no loader failed */
    uint64_t stop_generation; /* kept from one wait to the next; see creel_stop_is_due */
} creel_ticket;

static inline bool creel_mark_serves(int64_t loaded, int64_t wanted, bool is_exact)
{
    return is_exact ? loaded == wanted : loaded >= wanted;
}

void creel_flights_init(creel_flights *flights, const void *owner, const creel_type *type,
                        creel_mutex *mutex);
void creel_flights_destroy(creel_flights *flights);

/* The calling thread will be its loader. */
void creel_flight_init(creel_flight *flight, creel_flights *flights, int64_t mark);
/* Runs `load`, with no lock held. The caller then lands the flight. If pthread_cancel ends the thread
 * instead, `cancelled` runs, also with no lock held, and must land it. */
creel_status creel_flight_run(creel_flight *flight, creel_status (*load)(creel_flight *flight),
                              void (*cancelled)(creel_flight *flight));
/* With the mutex held: gives each waiter `status` or its own copy of `value`, or tells it to start again. */
void creel_flight_land(creel_flight *flight, creel_status status, const void *value, creel_wakeups *wakeups);

/* With the mutex held: waits, and returns true with the outcome in the ticket, or false if the caller should
 * start again. It is a cancellation point, and writes the ticket's value only if it returns. */
bool creel_flight_await(creel_flight *flight, creel_ticket *ticket, int64_t deadline);

#endif
