/* Loads may nest, so loaders may wait for each other in a cycle, across threads and containers. A loader that
 * is about to sleep adds an edge to the wait-for graph, which refuses one that would close a cycle. */
#include "keyed/flight.h"

#include "base/clock.h"
#include "item/item.h"
#include "sync/waitgraph.h"

#include <errno.h>

struct flight_waiter {
    creel_waiter waiter;
    creel_link link; /* in the flight, until claimed */
    creel_flights *flights;
    creel_ticket *ticket;
    void *copy;                  /* holds the value until the wait returns; NULL if none is wanted */
    struct creel_thread *thread; /* NULL unless it has an edge in the graph */
    bool is_served;
    int error;
};

static void leave_flight(struct flight_waiter *waiting)
{
    creel_link_remove(&waiting->link);
    if (waiting->thread)
        creel_waitgraph_remove(waiting->thread);
}

void creel_flights_init(creel_flights *flights, const void *owner, const creel_type *type, creel_mutex *mutex)
{
    *flights = (creel_flights){.owner = owner, .type = type, .mutex = mutex};
    creel_waitq_init(&flights->sleepers);
}

void creel_flights_destroy(creel_flights *flights)
{
    creel_waitq_destroy(&flights->sleepers);
}

void creel_flight_init(creel_flight *flight, creel_flights *flights, int64_t mark)
{
    *flight = (creel_flight){.flights = flights, .loader = &creel_self, .mark = mark};
    creel_link_init(&flight->waiters);
}

struct flight_run {
    creel_flight *flight;
    void (*cancelled)(creel_flight *flight);
};

static void flight_loader_cancelled(void *ctx)
{
    const struct flight_run *run = ctx;
    creel_self.obligations--;
    run->flight->is_abandoned = true;
    run->cancelled(run->flight);
}

creel_status creel_flight_run(creel_flight *flight, creel_status (*load)(creel_flight *flight),
                              void (*cancelled)(creel_flight *flight))
{
    struct flight_run run = {flight, cancelled};
    volatile creel_status status;
    creel_self.obligations++;
    pthread_cleanup_push(flight_loader_cancelled, &run);
    status = load(flight);
    flight->error = errno;
    pthread_cleanup_pop(0);
    creel_self.obligations--;

    /* A failure under a set stop event says nothing about the source, so it is not shared. */
    uint64_t stop_generation = 0;
    flight->is_abandoned =
        status == CREEL_CANCELLED || (status != CREEL_OK && creel_stop_is_due(&stop_generation));
    return status;
}

void creel_flight_land(creel_flight *flight, creel_status status, const void *value, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(flight->flights->mutex);
    const creel_flights *flights = flight->flights;
    while (!creel_link_is_empty(&flight->waiters)) {
        struct flight_waiter *waiting = CREEL_CONTAINER_OF(flight->waiters.next, struct flight_waiter, link);
        creel_ticket *ticket = waiting->ticket;
        leave_flight(waiting);
        creel_waiter_claim(&waiting->waiter, wakeups);
        if (flight->is_abandoned || !creel_mark_serves(flight->mark, ticket->mark, ticket->is_exact))
            continue;
        waiting->is_served = true;
        waiting->error = flight->error;
        ticket->mark = flight->mark;
        ticket->status = status == CREEL_OK
                             ? creel_item_read(flights->type, flights->owner, waiting->copy, value)
                             : status;
    }
}

static bool has_flight_value(const struct flight_waiter *waiting)
{
    return waiting->is_served && waiting->ticket->status == CREEL_OK && waiting->copy;
}

static void flight_waiter_cancelled(creel_waiter *waiter)
{
    struct flight_waiter *waiting = CREEL_CONTAINER_OF(waiter, struct flight_waiter, waiter);
    if (!waiter->claimed)
        leave_flight(waiting);
    creel_mutex_unlock(waiting->flights->mutex);
    if (has_flight_value(waiting))
        creel_item_drop(waiting->flights->type, waiting->copy);
}

/* CREEL_OK if the caller is to sleep. Only then does it get an edge, because a poll is part of no cycle. */
static creel_status prepare_flight_wait(const creel_flight *flight, struct flight_waiter *waiting,
                                        int64_t deadline)
{
    if (flight->loader == &creel_self)
        return CREEL_DEADLOCK;
    if (creel_has_passed(deadline))
        return CREEL_TIMEOUT;
    if (creel_stop_is_due(&waiting->waiter.stop_generation))
        return CREEL_CANCELLED;
    if (creel_self.obligations == 0)
        return CREEL_OK;
    waiting->thread = &creel_self;
    return creel_waitgraph_add(flight->loader) ? CREEL_OK : CREEL_DEADLOCK;
}

bool creel_flight_await(creel_flight *flight, creel_ticket *ticket, int64_t deadline)
{
    CREEL_ASSERT_HELD(flight->flights->mutex);
    creel_flights *flights = flight->flights;
    CREEL_ITEM_BUFFER(copy, flights->type->size);
    struct flight_waiter waiting = {.waiter.stop_generation = ticket->stop_generation,
                                    .flights = flights,
                                    .ticket = ticket,
                                    .copy = ticket->value ? copy : NULL};
    creel_status status = prepare_flight_wait(flight, &waiting, deadline);
    if (status == CREEL_OK) {
        creel_link_append(&flight->waiters, &waiting.link);
        status = creel_waitq_wait(&flights->sleepers, flights->mutex, &waiting.waiter, deadline,
                                  flight_waiter_cancelled);
        if (status != CREEL_OK)
            leave_flight(&waiting);
    }
    ticket->stop_generation = waiting.waiter.stop_generation;
    if (status != CREEL_OK) {
        ticket->status = status;
        ticket->is_refused = status != CREEL_TIMEOUT;
        return true;
    }
    if (has_flight_value(&waiting))
        creel_move(ticket->value, copy, flights->type->size);
    if (waiting.is_served && ticket->status == CREEL_SYSTEM)
        errno = waiting.error;
    return waiting.is_served;
}
