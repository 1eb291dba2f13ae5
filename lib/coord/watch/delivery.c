/* One setter at a time, the deliverer, calls the listeners. Other setters add their changes to its backlog.
 *
 * A setter is held back, after its change has taken effect, if the backlog is deeper than an allowance or the
 * deliverer has already delivered that many. Each delivery lets one such setter go, and a deliverer that has
 * done its share leaves the rest to that setter. If the setter is slow to wake, any other takes the role.
 *
 * A held setter may have a lock that a listener needs, and nothing tells that from a listener that is slow.
 * So it waits only while listeners keep returning. When none does, that is a stall: every setter goes on, the
 * allowance grows fourfold, and the time that counts as a stall doubles. A slow listener soon stops looking
 * stalled, which bounds its backlog, and a blocked one delays n sets for a time of the order of sqrt(n).
 *
 * These waits end by themselves, so they are no edges in the wait-for graph. */
#include "coord/watch/delivery.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "coord/watch/listener.h"
#include "sync/identity.h"
#include "sync/timing.h"

enum { DELIVERY_SHARE = 256 };

struct held_setter {
    creel_waiter waiter;
    uint64_t serial; /* of its own change */
    /* The first change whose delivery begins after the setter's wait does. Once that has been heard, the
     * listeners have been seen to run without any lock that the setter holds, so it is fit to call them. */
    uint64_t witness;
};

void creel_delivery_init(creel_delivery *delivery)
{
    *delivery = (creel_delivery){.share = DELIVERY_SHARE, .patience_ns = CREEL_DELIVERY_PATIENCE_NS};
    creel_waitq_init(&delivery->setters);
}

void creel_delivery_destroy(creel_delivery *delivery)
{
    creel_waitq_destroy(&delivery->setters);
}

/* Each stall needs the last allowance to be used up, so the shift cannot overflow. */
static uint64_t backlog_allowance(const creel_delivery *delivery)
{
    return delivery->share << (2 * delivery->stalls);
}

static bool backlog_is_deep(const creel_watch *watch)
{
    return watch->current->serial - watch->delivery.heard->serial > backlog_allowance(&watch->delivery);
}

static uint64_t delivered_in_turn(const creel_delivery *delivery)
{
    return delivery->heard->serial - delivery->turn_start;
}

/* Follows each delivery. A setter goes once its own change has been heard, however deep the backlog, because
 * listeners that set their own watch may keep it deep for ever. */
static bool wake_setter_locked(creel_watch *watch, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    if (watch->delivery.setters.count == 0)
        return false;
    creel_waiter *first = creel_waitq_first(&watch->delivery.setters);
    const struct held_setter *setter = CREEL_CONTAINER_OF(first, struct held_setter, waiter);
    const uint64_t heard = watch->delivery.heard->serial;
    if (heard < setter->serial && (heard < setter->witness || backlog_is_deep(watch)))
        return false;
    creel_waiter_claim(first, wakeups);
    return true;
}

static void end_backlog_locked(creel_delivery *delivery, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&CREEL_CONTAINER_OF(delivery, creel_watch, delivery)->mutex);
    creel_revision_release_locked(delivery->heard, deferred);
    delivery->heard = NULL;
    if (delivery->stalls > 0 && creel_now() - delivery->last_stall >= CREEL_STALLS_KEPT_NS)
        delivery->stalls = 0;
}

/* Delivers until the backlog is empty, or a setter has been woken to take over. */
static void deliver_backlog_locked(creel_watch *watch, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    creel_delivery *delivery = &watch->delivery;
    delivery->deliverer = creel_thread_name();
    delivery->turn_start = delivery->heard->serial;
    for (;;) {
        creel_revision *before = delivery->heard;
        creel_listeners_call_locked(watch, before, &deferred->wakeups);
        delivery->heard = before->next;
        creel_revision_release_locked(before, deferred);
        const bool has_successor = wake_setter_locked(watch, &deferred->wakeups);
        if (delivery->heard == watch->current) {
            end_backlog_locked(delivery, deferred);
            break;
        }
        if (has_successor && delivered_in_turn(delivery) >= delivery->share)
            break;
        creel_watch_flush_locked(watch, deferred); /* so that old values do not pile up */
    }
    delivery->deliverer = 0;
}

/* Rises whenever a listener returns, or a change that nobody listens for is passed over. */
static uint64_t delivery_progress(const creel_watch *watch)
{
    return watch->listeners.calls + watch->delivery.heard->serial;
}

/* Each sleep is twice as long as the last, so that a crowd of setters does not keep waking to look. */
static void hold_setter_locked(creel_watch *watch, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    creel_delivery *delivery = &watch->delivery;
    struct held_setter setter = {.serial = watch->current->serial, .witness = delivery->heard->serial + 2};
    /* Unlocking to send these would let a later setter into the queue first. */
    creel_wakeups_send(wakeups);
    *wakeups = (creel_wakeups){0};
    int64_t span = delivery->patience_ns << delivery->stalls;
    uint64_t progress;
    do {
        progress = delivery_progress(watch);
        const creel_status woken = creel_waitq_wait(&delivery->setters, &watch->mutex, &setter.waiter,
                                                    creel_time_add(creel_now(), span), NULL);
        if (woken == CREEL_OK || !delivery->deliverer)
            return;
        span = creel_time_add(span, span);
    } while (delivery_progress(watch) != progress);
    delivery->stalls++;
    delivery->last_stall = creel_now();
    creel_waitq_claim_all(&delivery->setters, wakeups);
}

static bool must_hold_setter(const creel_watch *watch)
{
    const creel_delivery *delivery = &watch->delivery;
    return delivery->deliverer && delivery->deliverer != creel_thread_name() &&
           (backlog_is_deep(watch) || delivered_in_turn(delivery) >= backlog_allowance(delivery));
}

void creel_delivery_add_locked(creel_watch *watch, creel_revision *before, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    creel_delivery *delivery = &watch->delivery;
    if (!delivery->heard && !creel_link_is_empty(&watch->listeners.all))
        delivery->heard = before;
    else
        creel_revision_release_locked(before, deferred);
    if (!delivery->heard)
        return;
    watch->current->references++;

    const creel_cancel_state state = creel_cancel_defer();
    if (must_hold_setter(watch))
        hold_setter_locked(watch, &deferred->wakeups);
    if (delivery->heard && !delivery->deliverer)
        deliver_backlog_locked(watch, deferred);
    creel_cancel_restore(state);
}
