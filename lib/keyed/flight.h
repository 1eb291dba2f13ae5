/* Single flight: one thread loads a value, and the others that want it wait and share the result.
 * The owner is the cache or lazy value. Its mutex is held on entry to each call here, and on return. */
#ifndef CREEL_LIB_KEYED_FLIGHT_H
#define CREEL_LIB_KEYED_FLIGHT_H

#include "sync/waitq.h"

#include <creel/common.h>

/* What all of one owner's flights share. Waiters sleep here, so a flight may go as soon as it has landed. */
typedef struct creel_flights {
    const void *owner;
    const creel_type *type;
    creel_mutex *mutex;
    creel_waitq waiters;
} creel_flights;

typedef struct creel_flight {
    creel_flights *flights;
    struct creel_thread *loader;
    creel_link passengers;
    int64_t mark; /* it serves those who ask for this mark or less */
    int error;    /* errno as the loader left it */
} creel_flight;

/* What a waiter asks for, and what it gets. */
typedef struct creel_ticket {
    void *value;
    int64_t mark; /* becomes the flight's, if that gives a value */
    creel_status status;
    bool is_refused; /* its own wait would have closed a cycle; a loader too may fail with CREEL_DEADLOCK */
} creel_ticket;

void creel_flights_init(creel_flights *flights, const void *owner, const creel_type *type,
                        creel_mutex *mutex);
void creel_flights_destroy(creel_flights *flights);

/* Runs `load` with the mutex released. If the thread is cancelled in it, the waiters are sent to try again,
 * and `abandon` runs with the mutex held, to forget the flight. Otherwise the caller must land it. */
creel_status creel_flight_run(creel_flight *flight, creel_flights *flights, int64_t mark,
                              creel_status (*load)(creel_flight *flight),
                              void (*abandon)(creel_flight *flight));
/* Gives each waiter `status`, or its own copy of `value`. */
void creel_flight_land(creel_flight *flight, creel_status status, const void *value, creel_wakeups *wakeups);

/* True with the outcome in the ticket, CREEL_TIMEOUT and CREEL_DEADLOCK among them. False if the caller
 * should start again. A cancellation point. */
bool creel_flight_await(creel_flight *flight, creel_ticket *ticket, int64_t deadline);

#endif
