/* A token bucket, kept as one moment: when it is, or will be, empty. Taking permits moves that moment on by
 * the time that they take to refill, and they may be used once it has come. Moments are exact fractions, so
 * nothing is lost to rounding. An acquire books its permits on arrival and then sleeps, so waiters are served
 * in order, and one that oversleeps delays nobody. */
#include "base/clock.h"
#include "base/memory.h"
#include "sync/waitq.h"

#include <creel/limiter.h>

/* Leaves room to add a refill time to any reading of the clock. */
#define MAX_REFILL_NS (INT64_C(1) << 62)

/* ns + part / permits nanoseconds, with part < permits. */
typedef struct {
    int64_t ns;
    uint64_t part;
} moment;

struct creel_limiter {
    uint64_t permits;
    size_t burst;
    moment interval; /* for one permit to refill */
    moment refill;   /* for the whole burst */

    creel_mutex mutex; /* guards all below */
    moment empty_at;
    bool closed;
    creel_waitq waiters;
    creel_link bookings; /* of sleeping acquires, in order */
    uint64_t serials;
    uint64_t last_final; /* the latest booking that was handed out, so that its time can no longer change */
};

struct booking {
    creel_waiter waiter;
    creel_link link; /* while `serial` is not 0 */
    creel_limiter *limiter;
    moment cost;
    int64_t arrival;
    moment before; /* the limiter's `empty_at` without this booking */
    int64_t when;
    uint64_t serial;
};

static moment add(const creel_limiter *limiter, moment a, moment b)
{
    const bool carries = a.part >= limiter->permits - b.part;
    return (moment){creel_time_add(creel_time_add(a.ns, b.ns), carries),
                    carries ? a.part - (limiter->permits - b.part) : a.part + b.part};
}

/* By doubling, which needs no wider type. */
static moment cost_of(const creel_limiter *limiter, size_t permits)
{
    moment cost = {0, 0};
    for (moment step = limiter->interval; permits > 0; permits /= 2, step = add(limiter, step, step))
        if (permits % 2)
            cost = add(limiter, cost, step);
    return cost;
}

/* `empty_at` for a bucket that is full at `now`. */
static moment full_at(const creel_limiter *limiter, int64_t now)
{
    const moment refill = limiter->refill;
    return refill.part > 0 ? (moment){now - refill.ns - 1, limiter->permits - refill.part}
                           : (moment){now - refill.ns, 0};
}

/* Works out the booking's time from the state `before`, and returns the state after it. */
static moment plan(const creel_limiter *limiter, struct booking *booking, moment before)
{
    const moment full = full_at(limiter, booking->arrival);
    const bool overflowed = before.ns < full.ns || (before.ns == full.ns && before.part < full.part);
    const moment after = add(limiter, overflowed ? full : before, booking->cost);
    booking->before = before;
    booking->when = creel_time_add(after.ns, after.part > 0);
    return after;
}

creel_status creel_limiter_create(creel_limiter **limiter, size_t permits, creel_timeout period, size_t burst)
{
    if (!limiter || permits == 0 || period.absolute || period.ns <= 0)
        return CREEL_INVALID;
    creel_limiter settings = {.permits = permits, .burst = burst > 0 ? burst : permits};
    settings.interval = (moment){(int64_t)((uint64_t)period.ns / permits), (uint64_t)period.ns % permits};
    settings.refill = cost_of(&settings, settings.burst);
    if (settings.refill.ns > MAX_REFILL_NS)
        return CREEL_INVALID;
    settings.empty_at = full_at(&settings, creel_now());

    creel_limiter *made = creel_alloc(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    *made = settings;
    creel_mutex_init(&made->mutex);
    creel_waitq_init(&made->waiters);
    creel_link_init(&made->bookings);
    *limiter = made;
    return CREEL_OK;
}

void creel_limiter_destroy(creel_limiter *limiter)
{
    if (!limiter)
        return;
    creel_mutex_destroy(&limiter->mutex);
    creel_waitq_destroy(&limiter->waiters);
    creel_free(limiter);
}

/* Books only permits that will be ready by `latest`, so a request that is bound to fail holds up nobody. */
static bool book_locked(creel_limiter *limiter, struct booking *booking, int64_t now, int64_t latest)
{
    booking->arrival = now;
    const moment after = plan(limiter, booking, limiter->empty_at);
    if (booking->when == CREEL_NEVER || (booking->when > now && booking->when > latest))
        return false;
    limiter->empty_at = after;
    booking->serial = ++limiter->serials;
    creel_link_append(&limiter->bookings, &booking->link);
    return true;
}

static void hand_out_locked(creel_limiter *limiter, struct booking *booking)
{
    creel_link_remove(&booking->link);
    if (booking->serial > limiter->last_final)
        limiter->last_final = booking->serial;
}

/* Plans the later bookings again as if this one had never been made. If one of them has been handed out, the
 * permits stay spent: giving them to someone else could exceed the rate around that one's time. */
static void acquire_cancelled(creel_waiter *waiter)
{
    struct booking *booking = CREEL_CONTAINER_OF(waiter, struct booking, waiter);
    creel_limiter *limiter = booking->limiter;
    creel_wakeups wakeups = {0};
    if (booking->serial > limiter->last_final) {
        limiter->empty_at = booking->before;
        for (creel_link *later = booking->link.next; later != &limiter->bookings; later = later->next)
            limiter->empty_at =
                plan(limiter, CREEL_CONTAINER_OF(later, struct booking, link), limiter->empty_at);
        creel_waitq_claim_all(&limiter->waiters, &wakeups);
    }
    if (booking->serial > 0)
        creel_link_remove(&booking->link);
    creel_unlock_and_wake(&limiter->mutex, &wakeups);
}

static creel_status acquire_locked(creel_limiter *limiter, struct booking *booking, int64_t deadline)
{
    while (!limiter->closed) {
        const int64_t now = creel_now();
        const bool is_booked = booking->serial > 0 || book_locked(limiter, booking, now, deadline);
        const int64_t until = is_booked ? booking->when : deadline;
        if (now >= until)
            return is_booked ? CREEL_OK : CREEL_TIMEOUT;
        creel_waitq_wait(&limiter->waiters, &limiter->mutex, &booking->waiter, until, acquire_cancelled);
    }
    return CREEL_CLOSED;
}

creel_status creel_limiter_acquire(creel_limiter *limiter, size_t permits, creel_timeout timeout)
{
    if (!limiter || permits > limiter->burst)
        return CREEL_INVALID;
    struct booking booking = {.limiter = limiter, .cost = cost_of(limiter, permits)};
    const int64_t deadline = creel_deadline(timeout);
    creel_mutex_lock(&limiter->mutex);
    const creel_status status =
        permits > 0 || limiter->closed ? acquire_locked(limiter, &booking, deadline) : CREEL_OK;
    if (booking.serial > 0)
        hand_out_locked(limiter, &booking);
    creel_mutex_unlock(&limiter->mutex);
    return status;
}

creel_status creel_limiter_reserve(creel_limiter *limiter, size_t permits, int64_t *when)
{
    if (!limiter || !when || permits > limiter->burst)
        return CREEL_INVALID;
    struct booking booking = {.limiter = limiter, .cost = cost_of(limiter, permits)};
    creel_status status = CREEL_OK;
    creel_mutex_lock(&limiter->mutex);
    if (limiter->closed) {
        status = CREEL_CLOSED;
    } else if (permits == 0) {
        *when = creel_now();
    } else if (book_locked(limiter, &booking, creel_now(), CREEL_NEVER)) {
        hand_out_locked(limiter, &booking);
        *when = booking.when > booking.arrival ? booking.when : booking.arrival;
    } else {
        status = CREEL_RANGE;
    }
    creel_mutex_unlock(&limiter->mutex);
    return status;
}

void creel_limiter_close(creel_limiter *limiter)
{
    if (!limiter)
        return;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&limiter->mutex);
    limiter->closed = true;
    creel_waitq_claim_all(&limiter->waiters, &wakeups);
    creel_unlock_and_wake(&limiter->mutex, &wakeups);
}
