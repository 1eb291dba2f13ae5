/* One stalled thread that holds no lock delays only itself. Each schedule freezes a waiter or a supplier,
 * lets the others do all that they can, and fails if one of them still waits for something that is there. */
#include "resource.h"

#include "proof/explorer/fixtures.h"

enum { MAX_WAITERS = 4 };

static const resource *contested;
static creel_event *stop;

static struct waiter {
    actor *thread;
    creel_timeout timeout;
    bool obeys_stop;
} waiters[MAX_WAITERS];
static size_t waiter_count;

/* Some waiters give up early, and so must pass on any duty that they had, such as watching the frozen one. */
static void await_unit(void *ctx)
{
    const struct waiter *self = ctx;
    creel_stop_on(self->obeys_stop ? stop : NULL);
    const bool keeps_it = contested->close && !one_in(4);
    const creel_status status = (keeps_it ? contested->take : contested->borrow)(self->timeout);
    const bool may_time_out = self->timeout.ns != CREEL_FOREVER.ns;
    const bool ran_out = status == CREEL_TIMEOUT || status == CREEL_EMPTY || status == CREEL_FULL;
    const bool was_stopped = status == CREEL_CANCELLED && self->obeys_stop;
    if (status != CREEL_CLOSED && !was_stopped && !(ran_out && may_time_out))
        REQUIRE_OK(status);
}

static void add_waiter(void)
{
    struct waiter *added = &waiters[waiter_count++];
    added->timeout = one_in(4) ? creel_ns(CREEL_MILLISECOND << choose(8)) : CREEL_FOREVER;
    added->obeys_stop = contested->close && one_in(4);
    added->thread = spawn(await_unit, added);
}

static void add_waiters(size_t up_to)
{
    while (waiter_count < up_to) {
        add_waiter();
        maybe_await_quiet();
    }
}

static void supply_units(void *unused)
{
    (void)unused;
    for (unsigned units = 1 + choose(3); units > 0; units--)
        contested->supply();
}

static size_t count_waiting(void)
{
    size_t count = 0;
    for (size_t i = 0; i < waiter_count; i++)
        count += !has_finished(waiters[i].thread) && !is_frozen(waiters[i].thread);
    return count;
}

static void require_nothing_left_idle(const actor *frozen)
{
    await_settled();
    const size_t waiting = count_waiting();
    if (waiting > 0 && contested->is_available(frozen))
        fail("a stalled thread holds up %zu others, though what they wait for is there", waiting);
}

static void begin(const resource *chosen)
{
    contested = chosen;
    items_may_be_delayed = true;
    waiter_count = 0;
    REQUIRE_OK(creel_event_create(&stop));
    contested->create();
    add_waiters(1 + choose(MAX_WAITERS));
}

static void end(actor *frozen)
{
    thaw(frozen);
    join_all();
    contested->destroy();
    creel_event_destroy(stop);
}

static void make_some_give_up(void)
{
    dawdle();
    if (one_in(4))
        creel_event_set(stop);
    if (one_in(4))
        cancel(waiters[choose((unsigned)waiter_count)].thread);
}

static void stall_a_taker_or_supplier(const resource *chosen)
{
    begin(chosen);
    actor *supplier = spawn(supply_units, NULL);
    actor *frozen = one_in(5) ? supplier : waiters[choose((unsigned)waiter_count)].thread;
    freeze_soon(frozen);
    maybe_await_quiet();
    add_waiters(1 + choose(MAX_WAITERS));
    make_some_give_up();
    require_nothing_left_idle(frozen);

    if (one_in(2)) {
        supply_units(NULL);
        require_nothing_left_idle(frozen);
    }
    contested->close();
    await_settled();
    if (count_waiting() > 0)
        fail("a stalled thread keeps others waiting after a close");
    end(frozen);
}

static void stall_a_locker(const resource *chosen)
{
    begin(chosen);
    actor *frozen = waiters[choose((unsigned)waiter_count)].thread;
    freeze_soon(frozen);
    dawdle();
    contested->supply();
    maybe_await_quiet();
    add_waiters(1 + choose(MAX_WAITERS));
    require_nothing_left_idle(frozen);
    end(frozen);
}

SCENARIO(stalled_getter)
{
    stall_a_taker_or_supplier(&queue_items);
}

SCENARIO(stalled_getter_of_any)
{
    stall_a_taker_or_supplier(&queue_items_by_get_any);
}

SCENARIO(stalled_putter)
{
    stall_a_taker_or_supplier(&queue_room);
}

SCENARIO(stalled_permit_waiter)
{
    stall_a_taker_or_supplier(&semaphore_permits);
}

SCENARIO(stalled_event_waiter)
{
    stall_a_taker_or_supplier(&event_flag);
}

SCENARIO(stalled_lock_waiter)
{
    stall_a_locker(&plain_lock);
}

SCENARIO(stalled_list_caller)
{
    stall_a_locker(&list_lock);
}

SCENARIO(stalled_cond_waiter)
{
    stall_a_locker(&cond_lock);
}
