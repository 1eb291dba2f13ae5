/* No waiter starves. A greedy thread gives a unit back and takes it again at once, which beats any waiter
 * that first has to wake. The library may allow that for about a millisecond, and must then make it wait its
 * turn.
 *
 * The clock is patient here, since a waiter that runs late cannot be told from one that has stalled. */
#include "resource.h"

enum { MAX_WAITERS = 3, TURNS_BESIDE_A_FROZEN_WAITER = 24, GRACES_ALLOWED = 6 };

#define HOLD_NS (CREEL_MILLISECOND / 4)
/* A millisecond's worth, then the one that the waiter notices, and one that was under way. */
enum { OVERTAKES_ALLOWED = CREEL_MILLISECOND / HOLD_NS + 2 };

static const resource *contested;
static actor *waiters[MAX_WAITERS];
static unsigned waiter_count, served, turns;

static void await_turn(void *unused)
{
    (void)unused;
    REQUIRE_OK(contested->borrow(CREEL_FOREVER));
    served++;
}

static void begin(void)
{
    make_clock_patient();
    items_may_be_delayed = false;
    served = turns = 0;
    contested->create();
    waiter_count = 1 + choose(MAX_WAITERS);
    for (unsigned i = 0; i < waiter_count; i++)
        waiters[i] = spawn(await_turn, NULL);
}

static void take_another_turn(void)
{
    sleep_until(creel_now() + HOLD_NS);
    contested->supply();
    REQUIRE_OK(contested->take(one_in(2) ? CREEL_FOREVER : creel_ns(3600 * CREEL_SECOND)));
    turns++;
}

/* `waits` is how many times each waiter has to compete. */
static void count_overtakes(const resource *chosen, unsigned waits)
{
    contested = chosen;
    begin();
    while (served < waiter_count) {
        if (turns > waiter_count * waits * OVERTAKES_ALLOWED)
            fail("%u waiters were overtaken %u times, and %u of them starve", waiter_count, turns,
                 waiter_count - served);
        take_another_turn();
    }
    contested->supply();
    join_all();
    contested->destroy();
}

static void take_many_turns(void *unused)
{
    (void)unused;
    begin();
    const unsigned turn_to_freeze = choose(OVERTAKES_ALLOWED + 1);
    while (turns < TURNS_BESIDE_A_FROZEN_WAITER) {
        if (turns == turn_to_freeze)
            freeze_soon(waiters[0]);
        take_another_turn();
    }
    contested->supply();
}

/* Giving way to a waiter that has stalled may cost the others `grace` a few times, but not at every turn. A
 * waiter that is frozen outside its wait may have taken the only unit, which excuses the delay. */
static void stall_a_starving_waiter(const resource *chosen, int64_t grace)
{
    contested = chosen;
    make_clock_patient();
    actor *greedy = spawn(take_many_turns, NULL);
    sleep_until(creel_now() + TURNS_BESIDE_A_FROZEN_WAITER * HOLD_NS + GRACES_ALLOWED * grace);
    await_quiet();
    if (!has_finished(greedy) && (!is_frozen(waiters[0]) || is_frozen_in_a_wait(waiters[0])))
        fail("beside a stalled waiter, another thread has had only %u turns", turns);
    thaw(waiters[0]);
    join_all();
    contested->destroy();
}

SCENARIO(overtaken_getter)
{
    count_overtakes(&queue_items, 1);
}

SCENARIO(overtaken_getter_of_any)
{
    count_overtakes(&queue_items_by_get_any, 1);
}

SCENARIO(overtaken_putter)
{
    count_overtakes(&queue_room, 1);
}

SCENARIO(overtaken_permit_waiter)
{
    count_overtakes(&semaphore_permits, 1);
}

SCENARIO(overtaken_lock_waiter)
{
    count_overtakes(&plain_lock, 1);
}

SCENARIO(overtaken_list_caller)
{
    count_overtakes(&list_lock, 1);
}

SCENARIO(overtaken_cond_waiter)
{
    count_overtakes(&cond_lock, 2);
}

SCENARIO(overtaken_then_stalled_on_a_queue)
{
    static const resource *const sides[] = {&queue_items, &queue_items_by_get_any, &queue_room};
    stall_a_starving_waiter(sides[choose(COUNT_OF(sides))], 100 * CREEL_MILLISECOND);
}

SCENARIO(overtaken_then_stalled_on_a_lock)
{
    static const resource *const locks[] = {&plain_lock, &list_lock, &cond_lock};
    stall_a_starving_waiter(locks[choose(COUNT_OF(locks))], 10 * CREEL_MILLISECOND);
}
