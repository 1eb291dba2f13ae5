/* A token bucket, kept as one moment: when it was, or will be, empty. Taking permits moves that moment on by
 * the time that they take to earn, and they may be used once it has come. Moments are exact fractions, so
 * nothing is lost to rounding.
 *
 * An acquire that has to wait makes a booking, which is in one of three states:
 *   - in line: its permits will be ready before its deadline, after those of the bookings ahead of it;
 *   - on hold: they will not, so it holds no permits, and joins the line only if that gets shorter;
 *   - answered: it has its status, and is in no list.
 *
 * Every call answers all the bookings that are due, so a waiter that oversleeps delays nobody. Each waiter
 * sleeps until the time that it was given on arrival. When the line moves up, only the first two are woken to
 * set an earlier alarm, and each of the others when it becomes one of those two. So a cancellation costs a
 * constant number of wake-ups, and the line keeps time even if one of the two is stalled. */
#include "base/clock.h"
#include "base/memory.h"
#include "coord/rate.h"
#include "sync/waitq.h"

#include <creel/limiter.h>

#define MAX_REFILL_NS (UINT64_C(1) << 62)
/* Moments count from this long before the clock's zero, so that even a full bucket's is positive. */
#define MOMENT_OF_ZERO (MAX_REFILL_NS + 1)

enum { PUNCTUAL_BOOKINGS = 2 };

struct bucket_shape {
    creel_rate rate;
    size_t burst;
    creel_fraction refill; /* the time to earn the whole burst */
};

struct creel_limiter {
    creel_mutex mutex; /* guards all below, and the bookings */
    struct bucket_shape shape;
    creel_fraction empty_at; /* counts the permits that were taken ahead of the line */
    creel_fraction line_end; /* the same, with the line and all that was reserved behind it */
    bool closed;
    creel_waitq waiters;
    creel_link line, on_hold; /* bookings, by rising serial */
    int64_t on_hold_cutoff;   /* no booking on hold can join a line that ends later than this */
    uint64_t serials;
    /* The permits of the bookings up to this serial cannot be refunded, because later ones already have
     * promised times. */
    uint64_t last_fixed;
};

struct booking {
    creel_waiter waiter;
    creel_link link;
    creel_limiter *limiter;
    size_t permits;
    int64_t deadline;
    enum { BOOKING_IN_LINE, BOOKING_ON_HOLD, BOOKING_ANSWERED } state;
    creel_status status;
    uint64_t serial;
    creel_fraction cost;         /* the time to earn its permits */
    creel_fraction spent_behind; /* the same for those spent between it and the next in line */
    int64_t when;                /* it is answered, or times out, no later than this */
    bool is_asleep;
    int64_t alarm; /* while it is asleep */
};

static struct booking *booking_at(creel_link *link)
{
    return CREEL_CONTAINER_OF(link, struct booking, link);
}

static struct booking *first_booking(const creel_link *list)
{
    return creel_link_is_empty(list) ? NULL : booking_at(list->next);
}

static creel_fraction moment_of(int64_t time)
{
    return (creel_fraction){(uint64_t)time + MOMENT_OF_ZERO, 0};
}

/* The first reading of the clock that is not before `moment`. */
static int64_t time_of(creel_fraction moment)
{
    if (moment.whole >= moment_of(CREEL_NEVER).whole)
        return CREEL_NEVER;
    return moment.whole < MOMENT_OF_ZERO ? 0 : (int64_t)(moment.whole - MOMENT_OF_ZERO) + (moment.part > 0);
}

static creel_fraction later_by(const creel_limiter *limiter, creel_fraction moment, creel_fraction time)
{
    return creel_fraction_add(moment, time, limiter->shape.rate.permits);
}

static creel_fraction earlier_by(const creel_limiter *limiter, creel_fraction moment, creel_fraction time)
{
    return creel_fraction_subtract(moment, time, limiter->shape.rate.permits);
}

/* `empty_at` for a bucket that is full at `now`. */
static creel_fraction full_at(const creel_limiter *limiter, int64_t now)
{
    return earlier_by(limiter, moment_of(now), limiter->shape.refill);
}

static bool shape_bucket(struct bucket_shape *shape, size_t permits, creel_timeout period, size_t burst)
{
    if (permits == 0 || period.absolute || period.ns <= 0)
        return false;
    shape->rate = (creel_rate){permits, (uint64_t)period.ns, creel_fraction_of((uint64_t)period.ns, permits)};
    shape->burst = burst > 0 ? burst : permits;
    shape->refill = creel_rate_time(&shape->rate, shape->burst);
    return shape->refill.whole <= MAX_REFILL_NS;
}

creel_status creel_limiter_create(creel_limiter **limiter, size_t permits, creel_timeout period, size_t burst)
{
    struct bucket_shape shape;
    if (!limiter || !shape_bucket(&shape, permits, period, burst))
        return CREEL_INVALID;
    creel_limiter *made = creel_alloc(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    *made = (creel_limiter){.shape = shape};
    made->empty_at = made->line_end = full_at(made, creel_now());
    creel_mutex_init(&made->mutex);
    creel_waitq_init(&made->waiters);
    creel_link_init(&made->line);
    creel_link_init(&made->on_hold);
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

static void wake_booking_locked(struct booking *booking, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&booking->limiter->mutex);
    if (booking->is_asleep && !booking->waiter.claimed)
        creel_waiter_claim(&booking->waiter, wakeups);
}

static void answer_booking_locked(struct booking *booking, creel_status status, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&booking->limiter->mutex);
    creel_link_remove(&booking->link);
    booking->state = BOOKING_ANSWERED;
    booking->status = status;
    wake_booking_locked(booking, wakeups);
}

/* Grants the bookings that are due, and brings forward the alarms of the first that are not. */
static void serve_line_locked(creel_limiter *limiter, int64_t now, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    creel_fraction moment = limiter->empty_at;
    creel_link *link = limiter->line.next;
    for (int waiting = 0; link != &limiter->line && waiting < PUNCTUAL_BOOKINGS;) {
        struct booking *booking = booking_at(link);
        link = link->next;
        moment = later_by(limiter, moment, booking->cost);
        booking->when = time_of(moment);
        moment = later_by(limiter, moment, booking->spent_behind);
        if (booking->when <= now) {
            limiter->empty_at = moment;
            if (limiter->last_fixed < booking->serial)
                limiter->last_fixed = booking->serial - 1;
            answer_booking_locked(booking, CREEL_OK, wakeups);
        } else {
            waiting++;
            if (booking->when < booking->alarm)
                wake_booking_locked(booking, wakeups);
        }
    }
}

/* A bucket can overflow only with nobody in line, because no booking is for more than the burst. */
static inline void catch_up_locked(creel_limiter *limiter, int64_t now, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    if (!creel_link_is_empty(&limiter->line))
        serve_line_locked(limiter, now, wakeups);
    const creel_fraction full = full_at(limiter, now);
    if (creel_fraction_is_less(limiter->empty_at, full))
        limiter->empty_at = limiter->line_end = full;
}

/* Where to count permits that are spent just ahead of `link`, which is in the line or is its end. */
static creel_fraction *spent_before(creel_limiter *limiter, const creel_link *link)
{
    return link->previous == &limiter->line ? &limiter->empty_at : &booking_at(link->previous)->spent_behind;
}

/* Takes permits for good, behind everyone in line. */
static void spend_locked(creel_limiter *limiter, creel_fraction cost)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    creel_fraction *spent = spent_before(limiter, &limiter->line);
    *spent = later_by(limiter, *spent, cost);
    limiter->line_end = later_by(limiter, limiter->line_end, cost);
    limiter->last_fixed = limiter->serials;
}

/* Moves a booking from those on hold to the end of the line, if that meets its deadline. */
static bool join_line_locked(creel_limiter *limiter, struct booking *booking)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    const creel_fraction end = later_by(limiter, limiter->line_end, booking->cost);
    const int64_t ready = time_of(end);
    if (ready > booking->deadline || ready == CREEL_NEVER)
        return false;
    booking->state = BOOKING_IN_LINE;
    booking->when = ready;
    booking->serial = ++limiter->serials;
    limiter->line_end = end;
    creel_link_remove(&booking->link);
    creel_link_append(&limiter->line, &booking->link);
    return true;
}

/* The latest end of the line that would meet the booking's deadline. */
static int64_t cutoff_of(const creel_limiter *limiter, const struct booking *booking)
{
    return time_of(earlier_by(limiter, moment_of(booking->deadline), booking->cost));
}

/* Puts a booking that is in no list last in line, or else last on hold. */
static void book_locked(creel_limiter *limiter, struct booking *booking)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    booking->state = BOOKING_ON_HOLD;
    booking->when = booking->deadline;
    booking->serial = ++limiter->serials;
    booking->cost = creel_rate_time(&limiter->shape.rate, booking->permits);
    booking->spent_behind = (creel_fraction){0, 0};
    creel_link_append(&limiter->on_hold, &booking->link);
    if (!join_line_locked(limiter, booking))
        limiter->on_hold_cutoff = creel_later(limiter->on_hold_cutoff, cutoff_of(limiter, booking));
}

/* Gives permits back to those behind, and lets in from those on hold whoever the shorter line now suits. */
static void refund_locked(creel_limiter *limiter, creel_fraction cost)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    limiter->line_end = earlier_by(limiter, limiter->line_end, cost);
    int64_t cutoff = 0;
    for (creel_link *link = limiter->on_hold.next, *next; link != &limiter->on_hold; link = next) {
        if (time_of(limiter->line_end) > limiter->on_hold_cutoff)
            return;
        next = link->next;
        if (!join_line_locked(limiter, booking_at(link)))
            cutoff = creel_later(cutoff, cutoff_of(limiter, booking_at(link)));
    }
    limiter->on_hold_cutoff = cutoff;
}

/* Undoes a booking whose caller gives up. The limiter has caught up with `now`. */
static void withdraw_locked(struct booking *booking, int64_t now, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&booking->limiter->mutex);
    creel_limiter *limiter = booking->limiter;
    const bool is_fixed = booking->serial <= limiter->last_fixed;
    if (booking->state != BOOKING_ANSWERED)
        creel_link_remove(&booking->link);

    if (booking->state == BOOKING_IN_LINE && is_fixed) {
        creel_fraction *spent = spent_before(limiter, &booking->link);
        *spent = later_by(limiter, *spent, later_by(limiter, booking->cost, booking->spent_behind));
    } else if (booking->state == BOOKING_IN_LINE) {
        refund_locked(limiter, booking->cost);
    } else if (booking->state == BOOKING_ANSWERED && booking->status == CREEL_OK && !is_fixed) {
        const creel_fraction room = earlier_by(limiter, limiter->empty_at, full_at(limiter, now));
        const creel_fraction returned = creel_fraction_is_less(room, booking->cost) ? room : booking->cost;
        limiter->empty_at = earlier_by(limiter, limiter->empty_at, returned);
        refund_locked(limiter, returned);
    }
    catch_up_locked(limiter, now, wakeups);
}

static void booking_cancelled(creel_waiter *waiter)
{
    struct booking *booking = CREEL_CONTAINER_OF(waiter, struct booking, waiter);
    creel_wakeups wakeups = {0};
    const int64_t now = creel_now();
    booking->is_asleep = false;
    catch_up_locked(booking->limiter, now, &wakeups);
    withdraw_locked(booking, now, &wakeups);
    creel_unlock_and_wake(&booking->limiter->mutex, &wakeups);
}

/* Sleeps once, and says whether the stop event ended that. If there are wake-ups to send, it only sends them,
 * because the booking may change while the limiter is unlocked. */
static bool sleep_on_booking_locked(struct booking *booking, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&booking->limiter->mutex);
    creel_limiter *limiter = booking->limiter;
    if (wakeups->first) {
        creel_unlock_and_wake(&limiter->mutex, wakeups);
        *wakeups = (creel_wakeups){0};
        creel_mutex_lock(&limiter->mutex);
        return false;
    }
    /* The lists keep the order, so the wait queue need not search for the waiter's old place. */
    booking->waiter = (creel_waiter){.stop_generation = booking->waiter.stop_generation};
    booking->alarm = booking->when;
    booking->is_asleep = true;
    const creel_status woken = creel_waitq_wait(&limiter->waiters, &limiter->mutex, &booking->waiter,
                                                booking->alarm, booking_cancelled);
    booking->is_asleep = false;
    return woken == CREEL_CANCELLED;
}

static CREEL_NOINLINE creel_status await_permits_locked(creel_limiter *limiter, size_t permits,
                                                        int64_t deadline, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    struct booking booking = {.limiter = limiter, .permits = permits, .deadline = deadline};
    book_locked(limiter, &booking);
    for (;;) {
        const bool is_stopped = sleep_on_booking_locked(&booking, wakeups);
        const int64_t now = creel_now();
        catch_up_locked(limiter, now, wakeups);
        if (booking.state == BOOKING_ANSWERED)
            return booking.status;
        if (is_stopped || now >= deadline) {
            withdraw_locked(&booking, now, wakeups);
            return is_stopped ? CREEL_CANCELLED : CREEL_TIMEOUT;
        }
    }
}

static creel_status check_request_locked(const creel_limiter *limiter, size_t permits)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    if (permits > limiter->shape.burst)
        return CREEL_INVALID;
    return limiter->closed ? CREEL_CLOSED : CREEL_OK;
}

/* Takes the permits if they will be ready by `latest`. Either way, returns when that is. */
static CREEL_INLINE int64_t spend_by_locked(creel_limiter *limiter, size_t permits, int64_t latest)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    const creel_fraction cost = creel_rate_time(&limiter->shape.rate, permits);
    const int64_t ready = time_of(later_by(limiter, limiter->line_end, cost));
    if (ready <= latest)
        spend_locked(limiter, cost);
    return ready;
}

creel_status creel_limiter_acquire(creel_limiter *limiter, size_t permits, creel_timeout timeout)
{
    if (!limiter)
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&limiter->mutex);
    creel_status status = check_request_locked(limiter, permits);
    if (status == CREEL_OK && permits > 0) {
        const int64_t now = creel_now();
        catch_up_locked(limiter, now, &wakeups);
        if (spend_by_locked(limiter, permits, now) > now) {
            const int64_t deadline = creel_timeout_end(timeout, now);
            status =
                deadline > now ? await_permits_locked(limiter, permits, deadline, &wakeups) : CREEL_TIMEOUT;
        }
    }
    creel_unlock_and_wake(&limiter->mutex, &wakeups);
    return status;
}

creel_status creel_limiter_reserve(creel_limiter *limiter, size_t permits, int64_t *when)
{
    if (!limiter || !when)
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&limiter->mutex);
    creel_status status = check_request_locked(limiter, permits);
    if (status == CREEL_OK) {
        const int64_t now = creel_now();
        catch_up_locked(limiter, now, &wakeups);
        const int64_t ready = permits > 0 ? spend_by_locked(limiter, permits, CREEL_NEVER - 1) : now;
        if (ready == CREEL_NEVER)
            status = CREEL_RANGE;
        else
            *when = ready > now ? ready : now;
    }
    creel_unlock_and_wake(&limiter->mutex, &wakeups);
    return status;
}

/* Keeps the permits that are saved up or owed at `now`. Rounding never adds to them. */
static void reshape_locked(creel_limiter *limiter, const struct bucket_shape *shape, int64_t now)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    const creel_fraction present = moment_of(now);
    const bool owes = creel_fraction_is_less(present, limiter->empty_at);
    const creel_fraction balance = creel_rate_convert(&limiter->shape.rate, &shape->rate,
                                                      owes ? earlier_by(limiter, limiter->empty_at, present)
                                                           : earlier_by(limiter, present, limiter->empty_at),
                                                      owes);
    limiter->shape = *shape;
    if (owes)
        limiter->empty_at = later_by(limiter, present, balance);
    else if (creel_fraction_is_less(balance, shape->refill))
        limiter->empty_at = earlier_by(limiter, present, balance);
    else
        limiter->empty_at = full_at(limiter, now);
    limiter->line_end = limiter->empty_at;
    limiter->last_fixed = limiter->serials;
}

static struct booking *oldest_booking(const creel_link *line, const creel_link *on_hold)
{
    struct booking *a = first_booking(line);
    struct booking *b = first_booking(on_hold);
    return !a || (b && b->serial < a->serial) ? b : a;
}

/* Moves all of `list` to `taken`, which need not be initialized. */
static void take_bookings(creel_link *list, creel_link *taken)
{
    creel_link_append(list, taken);
    creel_link_remove(list);
    creel_link_init(list);
}

/* Books every waiter again after a change from the rate `old`, with the reservations in their places. */
static void rebook_locked(creel_limiter *limiter, const creel_rate *old, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&limiter->mutex);
    creel_link line;
    creel_link on_hold;
    take_bookings(&limiter->line, &line);
    take_bookings(&limiter->on_hold, &on_hold);
    limiter->on_hold_cutoff = 0;
    for (struct booking *booking; (booking = oldest_booking(&line, &on_hold));) {
        const creel_fraction spent = booking->spent_behind;
        if (booking->permits > limiter->shape.burst) {
            answer_booking_locked(booking, CREEL_INVALID, wakeups);
        } else {
            creel_link_remove(&booking->link);
            book_locked(limiter, booking);
        }
        if (spent.whole > 0 || spent.part > 0)
            spend_locked(limiter, creel_rate_convert(old, &limiter->shape.rate, spent, true));
    }
}

creel_status creel_limiter_set_rate(creel_limiter *limiter, size_t permits, creel_timeout period,
                                    size_t burst)
{
    struct bucket_shape shape;
    if (!limiter || !shape_bucket(&shape, permits, period, burst))
        return CREEL_INVALID;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&limiter->mutex);
    const creel_status status = limiter->closed ? CREEL_CLOSED : CREEL_OK;
    if (status == CREEL_OK) {
        const creel_rate old = limiter->shape.rate;
        const int64_t now = creel_now();
        catch_up_locked(limiter, now, &wakeups);
        reshape_locked(limiter, &shape, now);
        rebook_locked(limiter, &old, &wakeups);
        catch_up_locked(limiter, now, &wakeups);
    }
    creel_unlock_and_wake(&limiter->mutex, &wakeups);
    return status;
}

void creel_limiter_close(creel_limiter *limiter)
{
    if (!limiter)
        return;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&limiter->mutex);
    limiter->closed = true;
    for (struct booking *booking; (booking = oldest_booking(&limiter->line, &limiter->on_hold));)
        answer_booking_locked(booking, CREEL_CLOSED, &wakeups);
    creel_unlock_and_wake(&limiter->mutex, &wakeups);
}
