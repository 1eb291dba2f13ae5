/* Loads may nest, so loaders may wait for each other in a cycle, across threads and containers. Each loader
 * that waits records for which thread, and refuses a wait that would close a cycle. A thread that is loading
 * nothing cannot be on a cycle, and never takes the graph's mutex. */
#include "keyed/flight.h"

#include "base/clock.h"
#include "item/item.h"
#include "sync/waitgraph.h"

#include <errno.h>

struct passenger {
    creel_waiter waiter;
    creel_link link; /* in the flight, until claimed */
    creel_flights *flights;
    creel_ticket *ticket;
    struct creel_thread *loader; /* NULL unless the waiter is itself loading */
    bool is_served;
    int error;
};

static void disembark(struct passenger *passenger)
{
    creel_link_remove(&passenger->link);
    if (passenger->loader)
        creel_waitgraph_remove(passenger->loader);
}

void creel_flights_init(creel_flights *flights, const void *owner, const creel_type *type, creel_mutex *mutex)
{
    *flights = (creel_flights){.owner = owner, .type = type, .mutex = mutex};
    creel_waitq_init(&flights->waiters);
}

void creel_flights_destroy(creel_flights *flights)
{
    creel_waitq_destroy(&flights->waiters);
}

/* Claims the first passenger, unserved so far; or NULL. */
static struct passenger *release_next(creel_flight *flight, creel_wakeups *wakeups)
{
    if (creel_link_is_empty(&flight->passengers))
        return NULL;
    struct passenger *passenger = CREEL_CONTAINER_OF(flight->passengers.next, struct passenger, link);
    disembark(passenger);
    creel_waiter_claim(&passenger->waiter, wakeups);
    return passenger;
}

void creel_flight_land(creel_flight *flight, creel_status status, const void *value, creel_wakeups *wakeups)
{
    const creel_flights *flights = flight->flights;
    struct passenger *passenger;
    while ((passenger = release_next(flight, wakeups))) {
        creel_ticket *ticket = passenger->ticket;
        if (ticket->mark > flight->mark)
            continue;
        passenger->is_served = true;
        passenger->error = flight->error;
        ticket->mark = flight->mark;
        ticket->status = status == CREEL_OK
                             ? creel_item_read(flights->type, flights->owner, ticket->value, value)
                             : status;
    }
}

struct run {
    creel_flight *flight;
    void (*abandon)(creel_flight *flight);
};

static void loader_cancelled(void *ctx)
{
    const struct run *run = ctx;
    creel_mutex *mutex = run->flight->flights->mutex;
    creel_wakeups wakeups = {0};
    creel_self.obligations--;
    creel_mutex_lock(mutex);
    while (release_next(run->flight, &wakeups))
        continue;
    run->abandon(run->flight);
    creel_unlock_and_wake(mutex, &wakeups);
}

creel_status creel_flight_run(creel_flight *flight, creel_flights *flights, int64_t mark,
                              creel_status (*load)(creel_flight *flight),
                              void (*abandon)(creel_flight *flight))
{
    *flight = (creel_flight){.flights = flights, .loader = &creel_self, .mark = mark};
    creel_link_init(&flight->passengers);
    creel_mutex_unlock(flights->mutex);

    struct run run = {flight, abandon};
    volatile creel_status status;
    creel_self.obligations++;
    pthread_cleanup_push(loader_cancelled, &run);
    status = load(flight);
    flight->error = errno;
    pthread_cleanup_pop(0);
    creel_self.obligations--;

    creel_mutex_lock(flights->mutex);
    return status;
}

static void passenger_cancelled(creel_waiter *waiter)
{
    struct passenger *passenger = CREEL_CONTAINER_OF(waiter, struct passenger, waiter);
    if (!waiter->claimed)
        disembark(passenger);
    creel_mutex_unlock(passenger->flights->mutex);
    if (passenger->is_served && passenger->ticket->status == CREEL_OK && passenger->ticket->value)
        creel_item_drop(passenger->flights->type, passenger->ticket->value);
}

bool creel_flight_await(creel_flight *flight, creel_ticket *ticket, int64_t deadline)
{
    creel_flights *flights = flight->flights;
    struct passenger passenger = {
        .flights = flights, .ticket = ticket, .loader = creel_self.obligations > 0 ? &creel_self : NULL};
    if (passenger.loader && !creel_waitgraph_add(flight->loader)) {
        ticket->status = CREEL_DEADLOCK;
        ticket->is_refused = true;
        return true;
    }
    creel_link_append(&flight->passengers, &passenger.link);
    if (creel_waitq_wait(&flights->waiters, flights->mutex, &passenger.waiter, deadline,
                         passenger_cancelled) != CREEL_OK) {
        disembark(&passenger);
        ticket->status = CREEL_TIMEOUT;
        return true;
    }
    if (passenger.is_served && ticket->status == CREEL_SYSTEM)
        errno = passenger.error;
    return passenger.is_served;
}
