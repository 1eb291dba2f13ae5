/* Locks, alone, several at once, inside lists, and under a condition. */
#include "proof/explorer/fixtures.h"

enum { LOCKS = 3 };

static struct {
    creel_lock *locks[LOCKS];
    bool inside[LOCKS];
    creel_list *lists[2];
    creel_cond *cond;
    unsigned woken;
} world;

static void occupy(size_t first, size_t second)
{
    REQUIRE(!world.inside[first] && !world.inside[second]);
    world.inside[first] = world.inside[second] = true;
    REQUIRE(creel_lock_is_locked(world.locks[first]));
    yield();
    world.inside[first] = world.inside[second] = false;
}

/* The two may be the same lock. A failure must leave neither held, or the others would block for good. */
static void take_locks(void *ctx)
{
    const unsigned choices = *(const unsigned *)ctx;
    for (unsigned rounds = 1 + choose(2); rounds > 0; rounds--) {
        const size_t first = choose(choices);
        const size_t second = choose(choices);
        creel_lock *const pair[] = {world.locks[first], world.locks[second]};
        const bool times_out = one_in(3);
        const creel_timeout timeout = times_out ? creel_ms(100 * choose(2)) : CREEL_FOREVER;
        const creel_status status = first == second && one_in(2) ? creel_lock_acquire(pair[0], timeout)
                                                                 : creel_lock_acquire_all(pair, 2, timeout);
        if (times_out && status == CREEL_TIMEOUT)
            continue;
        REQUIRE_OK(status);
        occupy(first, second);
        REQUIRE_OK(creel_lock_release_all(pair, 2));
    }
}

static void contend_for(unsigned count)
{
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(creel_lock_create(&world.locks[i], one_in(2) ? CREEL_PLAIN : CREEL_RECURSIVE));
    actor *cancelled = spawn(take_locks, &count);
    spawn(take_locks, &count);
    if (one_in(8))
        cancel(cancelled);
    take_locks(&count);
    REQUIRE(!join(cancelled)); /* taking a lock is no cancellation point */
    join_all();
    for (size_t i = 0; i < count; i++) {
        REQUIRE(!creel_lock_is_locked(world.locks[i]));
        creel_lock_destroy(world.locks[i]);
    }
}

SCENARIO(lock_excludes)
{
    contend_for(1);
}

SCENARIO(lock_acquire_all_in_any_order)
{
    contend_for(LOCKS);
}

static void move_item(void *from)
{
    creel_list *to = world.lists[from == world.lists[0]];
    creel_lock *const pair[] = {creel_list_get_lock(from), creel_list_get_lock(to)};
    item moved;
    REQUIRE_OK(creel_lock_acquire_all(pair, 2, CREEL_FOREVER));
    REQUIRE_EQ(creel_list_size(from) + creel_list_size(to), 2);
    REQUIRE_OK(creel_list_pop(from, 0, &moved));
    REQUIRE_OK(creel_list_append(to, &moved));
    /* Plain calls wait for the holder, so they never see this one. */
    REQUIRE_OK(creel_list_append(to, &(item){item_new(1)}));
    REQUIRE_OK(creel_list_pop(to, -1, &moved));
    REQUIRE_OK(creel_lock_release_all(pair, 2));
    item_release(moved);
}

SCENARIO(lock_of_a_list_holds_back_plain_calls)
{
    for (size_t i = 0; i < 2; i++) {
        REQUIRE_OK(creel_list_create(&world.lists[i], item_type()));
        REQUIRE_OK(creel_list_append(world.lists[i], &(item){item_new(0)}));
    }
    for (size_t i = 0; i < 2; i++)
        spawn(move_item, world.lists[i]);
    for (size_t i = 0; i < 4; i++)
        REQUIRE_STATUS(creel_list_find(world.lists[i % 2], &(item){1}, NULL), CREEL_NOT_FOUND);
    join_all();
    for (size_t i = 0; i < 2; i++)
        creel_list_destroy(world.lists[i]);
}

static void wait_at_depth(void *lock)
{
    const unsigned depth = 1 + choose(2);
    for (unsigned i = 0; i < depth; i++)
        REQUIRE_OK(creel_lock_acquire(lock, CREEL_FOREVER));
    REQUIRE_OK(creel_cond_wait(world.cond, CREEL_FOREVER));
    world.woken++;
    occupy(0, 0);
    for (unsigned i = 0; i < depth; i++)
        REQUIRE_OK(creel_lock_release(lock));
    REQUIRE_STATUS(creel_lock_release(lock), CREEL_NOT_OWNER);
}

static void notify_and_settle(creel_lock *lock, size_t count)
{
    REQUIRE_OK(creel_lock_acquire(lock, CREEL_FOREVER));
    REQUIRE_OK(count == SIZE_MAX ? creel_cond_notify_all(world.cond) : creel_cond_notify(world.cond, count));
    occupy(0, 0);
    REQUIRE_OK(creel_lock_release(lock));
    await_quiet();
}

SCENARIO(cond_wakes_as_many_as_asked)
{
    enum { WAITERS = 3 };
    REQUIRE_OK(creel_lock_create(&world.locks[0], CREEL_RECURSIVE));
    creel_lock *lock = world.locks[0];
    REQUIRE_OK(creel_cond_create(&world.cond, lock));
    world.woken = 0;
    for (unsigned i = 0; i < WAITERS; i++)
        spawn(wait_at_depth, lock);
    await_quiet();

    const unsigned count = choose(WAITERS);
    notify_and_settle(lock, count);
    REQUIRE_EQ(world.woken, count);
    notify_and_settle(lock, SIZE_MAX);
    join_all();
    creel_cond_destroy(world.cond);
    creel_lock_destroy(lock);
}
