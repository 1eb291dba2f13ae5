#include "base/clock.h"
#include "item/item.h"
#include "keyed/flight.h"

#include <creel/lazy.h>
#include <errno.h>

struct load {
    creel_flight flight;
    creel_lazy *lazy;
    void *value;
};

struct creel_lazy {
    creel_type type;
    creel_lazy_fn function;
    void *ctx;

    creel_mutex mutex; /* guards all below */
    void *value;       /* NULL if there is none */
    int64_t mark;
    struct load *running; /* NULL too once invalidated: that load is then neither joined nor kept */
    creel_flights flights;
};

creel_status creel_lazy_create(creel_lazy **lazy, const creel_type *type, creel_lazy_fn load, void *ctx)
{
    const creel_status status = lazy && load ? creel_check_type(type, 1) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    if (!creel_type_is_readable(type))
        return CREEL_INVALID;
    creel_lazy *made = creel_alloc(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    *made = (creel_lazy){.type = *type, .function = load, .ctx = ctx};
    creel_mutex_init(&made->mutex);
    creel_flights_init(&made->flights, made, &made->type, &made->mutex);
    *lazy = made;
    return CREEL_OK;
}

void creel_lazy_destroy(creel_lazy *lazy)
{
    if (!lazy)
        return;
    while (lazy->value)
        creel_lazy_invalidate(lazy);
    creel_flights_destroy(&lazy->flights);
    creel_mutex_destroy(&lazy->mutex);
    creel_free(lazy);
}

/* What a call leaves to do once it has unlocked. */
struct aftermath {
    creel_wakeups wakeups;
    void *discarded;
};

static void unlock(creel_lazy *lazy, const struct aftermath *aftermath)
{
    const int error = errno;
    creel_unlock_and_wake(&lazy->mutex, &aftermath->wakeups);
    if (aftermath->discarded) {
        creel_item_drop(&lazy->type, aftermath->discarded);
        creel_free(aftermath->discarded);
    }
    errno = error;
}

static creel_status run_loader(creel_flight *flight)
{
    const struct load *load = CREEL_CONTAINER_OF(flight, struct load, flight);
    return load->lazy->function(flight->mark, load->value, load->lazy->ctx);
}

static void forget(creel_flight *flight)
{
    struct load *load = CREEL_CONTAINER_OF(flight, struct load, flight);
    if (load->lazy->running == load)
        load->lazy->running = NULL;
    creel_free(load->value);
}

static creel_status load_locked(creel_lazy *lazy, const creel_ticket *ticket, struct aftermath *aftermath)
{
    struct load load = {.lazy = lazy, .value = creel_alloc_zeroed(lazy->type.size)};
    if (!load.value)
        return CREEL_NO_MEMORY;
    lazy->running = &load;
    const creel_status status =
        creel_flight_run(&load.flight, &lazy->flights, ticket->mark, run_loader, forget);
    creel_flight_land(&load.flight, status, load.value, &aftermath->wakeups);
    if (status == CREEL_OK) {
        /* The caller gets a copy; or, where there can be only one, the value itself. */
        if (lazy->running == &load &&
            creel_item_read(&lazy->type, lazy, ticket->value, load.value) == CREEL_OK) {
            aftermath->discarded = lazy->value;
            lazy->value = load.value;
            lazy->mark = ticket->mark;
            load.value = NULL;
        } else {
            creel_move(ticket->value, load.value, lazy->type.size);
        }
    }
    forget(&load.flight);
    errno = load.flight.error;
    return status;
}

static creel_status read_locked(const creel_lazy *lazy, creel_ticket *ticket)
{
    ticket->mark = lazy->mark;
    return creel_item_read(&lazy->type, lazy, ticket->value, lazy->value);
}

static creel_status get_locked(creel_lazy *lazy, creel_ticket *ticket, creel_timeout timeout,
                               struct aftermath *aftermath)
{
    while (!lazy->value || lazy->mark < ticket->mark) {
        if (!lazy->running)
            return load_locked(lazy, ticket, aftermath);
        timeout = creel_until(creel_deadline(timeout));
        if (creel_flight_await(&lazy->running->flight, ticket, timeout.ns))
            return ticket->status;
    }
    return read_locked(lazy, ticket);
}

static CREEL_NOINLINE creel_status miss_and_unlock(creel_lazy *lazy, int64_t mark, void *value,
                                                   int64_t *value_mark, creel_timeout timeout)
{
    creel_ticket ticket = {.value = value, .mark = mark};
    struct aftermath aftermath = {0};
    creel_status status = get_locked(lazy, &ticket, timeout, &aftermath);
    if (status != CREEL_OK && !ticket.is_refused && value_mark && lazy->value)
        status = read_locked(lazy, &ticket);
    unlock(lazy, &aftermath);
    if (status == CREEL_OK && value_mark)
        *value_mark = ticket.mark;
    return status;
}

creel_status creel_lazy_get(creel_lazy *lazy, int64_t mark, void *value, int64_t *value_mark,
                            creel_timeout timeout)
{
    creel_status status = creel_check_call(lazy, value);
    if (status != CREEL_OK)
        return status;
    creel_mutex_lock(&lazy->mutex);
    if (CREEL_UNLIKELY(!lazy->value || lazy->mark < mark))
        return miss_and_unlock(lazy, mark, value, value_mark, timeout);
    status = creel_item_read(&lazy->type, lazy, value, lazy->value);
    if (status == CREEL_OK && value_mark)
        *value_mark = lazy->mark;
    creel_mutex_unlock(&lazy->mutex);
    return status;
}

creel_status creel_lazy_invalidate(creel_lazy *lazy)
{
    const creel_status status = creel_check_call(lazy, true);
    if (status != CREEL_OK)
        return status;
    creel_mutex_lock(&lazy->mutex);
    const struct aftermath aftermath = {.discarded = lazy->value};
    lazy->value = NULL;
    lazy->running = NULL;
    unlock(lazy, &aftermath);
    return CREEL_OK;
}
