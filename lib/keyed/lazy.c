#include "base/clock.h"
#include "item/mirror.h"
#include "keyed/flight.h"

#include <creel/lazy.h>
#include <errno.h>

struct lazy_load {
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
    creel_flight *running; /* the load that callers join; NULL if there is none, or it was disowned */
    creel_flights flights;
    creel_mirror mirror; /* of `value` and `mark` */
};

creel_status creel_lazy_create(creel_lazy **lazy, const creel_type *type, creel_lazy_fn load, void *ctx)
{
    const creel_status status = lazy && load ? creel_check_type(type, 1) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    if (!creel_type_is_readable(type))
        return CREEL_INVALID;
    creel_lazy *made = creel_alloc(sizeof *made + creel_mirror_room(type));
    if (!made)
        return CREEL_NO_MEMORY;
    *made = (creel_lazy){.type = *type, .function = load, .ctx = ctx};
    creel_mutex_init(&made->mutex);
    creel_mirror_init(&made->mirror, type);
    creel_flights_init(&made->flights, made, &made->type, &made->mutex);
    *lazy = made;
    return CREEL_OK;
}

void creel_lazy_destroy(creel_lazy *lazy)
{
    if (creel_check_call(lazy, true) != CREEL_OK)
        return;
    while (lazy->value)
        creel_lazy_invalidate(lazy);
    creel_flights_destroy(&lazy->flights);
    creel_mutex_destroy(&lazy->mutex);
    creel_free(lazy);
}

/* What a call leaves to do once it has unlocked. */
struct lazy_deferred {
    creel_wakeups wakeups;
    void *discarded;
};

static void unlock_lazy(creel_lazy *lazy, const struct lazy_deferred *deferred)
{
    const int error = errno;
    creel_unlock_and_wake(&lazy->mutex, &deferred->wakeups);
    if (deferred->discarded) {
        creel_item_drop(&lazy->type, deferred->discarded);
        creel_free(deferred->discarded);
    }
    errno = error;
}

static creel_status read_lazy_locked(const creel_lazy *lazy, creel_ticket *ticket)
{
    CREEL_ASSERT_HELD(&lazy->mutex);
    ticket->mark = lazy->mark;
    return creel_item_read(&lazy->type, lazy, ticket->value, lazy->value);
}

static creel_status run_lazy_loader(creel_flight *flight)
{
    const struct lazy_load *load = CREEL_CONTAINER_OF(flight, struct lazy_load, flight);
    return load->lazy->function(flight->mark, load->value, load->lazy->ctx);
}

static void lock_and_land(struct lazy_load *load, creel_status status, struct lazy_deferred *deferred)
{
    creel_mutex_lock(&load->lazy->mutex);
    creel_flight_land(&load->flight, status, load->value, &deferred->wakeups);
    if (!load->flight.is_disowned)
        load->lazy->running = NULL;
}

static void lazy_loader_cancelled(creel_flight *flight)
{
    struct lazy_load *load = CREEL_CONTAINER_OF(flight, struct lazy_load, flight);
    struct lazy_deferred deferred = {0};
    lock_and_land(load, CREEL_CANCELLED, &deferred);
    unlock_lazy(load->lazy, &deferred);
    creel_free(load->value);
}

/* Unlocks the mutex while the loader runs. */
static creel_status load_lazy_locked(creel_lazy *lazy, creel_ticket *ticket, struct lazy_deferred *deferred)
{
    CREEL_ASSERT_HELD(&lazy->mutex);
    struct lazy_load load = {.lazy = lazy, .value = creel_alloc_zeroed(lazy->type.size)};
    if (!load.value)
        return CREEL_NO_MEMORY;
    creel_flight_init(&load.flight, &lazy->flights, ticket->mark);
    lazy->running = &load.flight;
    creel_mutex_unlock(&lazy->mutex);
    const creel_status status = creel_flight_run(&load.flight, run_lazy_loader, lazy_loader_cancelled);
    lock_and_land(&load, status, deferred);

    /* The value is kept even if the caller's copy fails, so that it is not loaded twice for one mark. */
    if (status == CREEL_OK && !load.flight.is_disowned) {
        deferred->discarded = lazy->value;
        lazy->value = load.value;
        lazy->mark = ticket->mark;
        creel_mirror_close(&lazy->mirror);
        creel_mirror_open(&lazy->mirror, lazy->value, lazy->mark);
        return read_lazy_locked(lazy, ticket);
    }
    if (status == CREEL_OK)
        creel_move(ticket->value, load.value, lazy->type.size);
    creel_free(load.value);
    errno = load.flight.error;
    return status;
}

static creel_status get_lazy_locked(creel_lazy *lazy, creel_ticket *ticket, creel_timeout timeout,
                                    struct lazy_deferred *deferred)
{
    CREEL_ASSERT_HELD(&lazy->mutex);
    while (!lazy->value || !creel_mark_serves(lazy->mark, ticket->mark, ticket->is_exact)) {
        if (!lazy->running)
            return load_lazy_locked(lazy, ticket, deferred);
        timeout = creel_until(creel_deadline(timeout));
        if (creel_flight_await(lazy->running, ticket, timeout.ns))
            return ticket->status;
    }
    return read_lazy_locked(lazy, ticket);
}

static CREEL_NOINLINE creel_status miss_and_unlock(creel_lazy *lazy, creel_ticket *ticket,
                                                   int64_t *value_mark, creel_timeout timeout)
{
    struct lazy_deferred deferred = {0};
    creel_status status = get_lazy_locked(lazy, ticket, timeout, &deferred);
    if (status != CREEL_OK && !ticket->is_refused && value_mark && lazy->value)
        status = read_lazy_locked(lazy, ticket);
    unlock_lazy(lazy, &deferred);
    if (status == CREEL_OK && value_mark)
        *value_mark = ticket->mark;
    return status;
}

static CREEL_INLINE creel_status lazy_hit(int64_t loaded, int64_t *value_mark)
{
    if (value_mark)
        *value_mark = loaded;
    return CREEL_OK;
}

static CREEL_NOINLINE creel_status get_any_lazy(creel_lazy *lazy, int64_t mark, void *value,
                                                int64_t *value_mark, creel_timeout timeout, bool is_exact)
{
    creel_status status = creel_check_call(lazy, value);
    if (status != CREEL_OK)
        return status;
    const creel_mirror_read read = creel_mirror_begin(&lazy->mirror);
    if (creel_mark_serves(read.stamp, mark, is_exact) && creel_mirror_finish(&lazy->mirror, read.seen, value))
        return lazy_hit(read.stamp, value_mark);

    creel_mutex_lock(&lazy->mutex);
    if (CREEL_UNLIKELY(!lazy->value || !creel_mark_serves(lazy->mark, mark, is_exact)))
        return miss_and_unlock(lazy, &(creel_ticket){.value = value, .mark = mark, .is_exact = is_exact},
                               value_mark, timeout);
    status = creel_item_read(&lazy->type, lazy, value, lazy->value);
    if (status == CREEL_OK)
        lazy_hit(lazy->mark, value_mark);
    creel_mutex_unlock(&lazy->mutex);
    return status;
}

/* A hit on a value of one word, with no stack frame. A plain type has no locked callback to guard against. */
static CREEL_INLINE creel_status get_lazy(creel_lazy *lazy, int64_t mark, void *value, int64_t *value_mark,
                                          creel_timeout timeout, bool is_exact)
{
    if (CREEL_LIKELY(lazy && value)) {
        const creel_mirror_read read = creel_mirror_begin(&lazy->mirror);
        if (CREEL_LIKELY(creel_mark_serves(read.stamp, mark, is_exact) &&
                         creel_mirror_finish_word(&lazy->mirror, read.seen, value)))
            return lazy_hit(read.stamp, value_mark);
    }
    return get_any_lazy(lazy, mark, value, value_mark, timeout, is_exact);
}

creel_status creel_lazy_get(creel_lazy *lazy, int64_t mark, void *value, int64_t *value_mark,
                            creel_timeout timeout)
{
    return get_lazy(lazy, mark, value, value_mark, timeout, false);
}

creel_status creel_lazy_get_exact(creel_lazy *lazy, int64_t stamp, void *value, int64_t *value_stamp,
                                  creel_timeout timeout)
{
    return get_lazy(lazy, stamp, value, value_stamp, timeout, true);
}

creel_status creel_lazy_invalidate(creel_lazy *lazy)
{
    const creel_status status = creel_check_call(lazy, true);
    if (status != CREEL_OK)
        return status;
    creel_mutex_lock(&lazy->mutex);
    const struct lazy_deferred deferred = {.discarded = lazy->value};
    lazy->value = NULL;
    creel_mirror_close(&lazy->mirror);
    if (lazy->running)
        lazy->running->is_disowned = true;
    lazy->running = NULL;
    unlock_lazy(lazy, &deferred);
    return CREEL_OK;
}
