/* Every kind of wait, abandoned at about the moment of its wake-up.
 *
 * A quitter and one or two stayers wait. Enough is supplied for the stayers, while the quitter is cancelled,
 * is stopped or times out. If the quitter was served even so, one more is supplied. Every stayer must then
 * return, and nothing may be left over. */
#include "proof/explorer/fixtures.h"

#include <pthread.h>

typedef struct {
    creel_status (*wait)(creel_timeout timeout);
    void (*supply)(void);
    bool wakes_all; /* one supply serves every waiter, and is not used up */
} wait_kind;

static struct {
    creel_queue *queues[2];
    creel_semaphore *semaphore;
    creel_event *event;
    creel_watch *watch;
    creel_subscription *subscription;
    creel_lock *lock;
    creel_cond *cond;
    int64_t supplied;
    bool quitter_served;
    creel_event *stop; /* the quitter's */
} world;

static void stay(void *ctx)
{
    const wait_kind *kind = ctx;
    REQUIRE_OK(kind->wait(CREEL_FOREVER));
}

static void quit(void *ctx)
{
    const wait_kind *kind = ctx;
    const bool is_endless = one_in(2);
    creel_stop_on(world.stop);
    const creel_status status = kind->wait(is_endless ? CREEL_FOREVER : creel_ms(100));
    creel_stop_on(NULL);
    REQUIRE(!is_endless || status == CREEL_OK || status == CREEL_CANCELLED);
    world.quitter_served = status == CREEL_OK;
}

static void end_wait(actor *quitter)
{
    if (!world.stop || one_in(4))
        cancel(quitter);
    if (world.stop)
        creel_event_set(world.stop);
}

static void abandon(wait_kind kind)
{
    const int64_t start = creel_now();
    world.supplied = 0;
    world.quitter_served = false;
    world.stop = NULL;
    if (!one_in(3))
        REQUIRE_OK(creel_event_create(&world.stop));
    actor *quitter = spawn(quit, &kind);
    const unsigned stayers = 1 + one_in(3);
    maybe_await_quiet();
    for (unsigned i = 0; i < stayers; i++)
        spawn(stay, &kind);
    maybe_await_quiet();

    const bool ends_first = one_in(2);
    if (ends_first)
        end_wait(quitter);
    for (unsigned i = 0; i < (kind.wakes_all ? 1 : stayers); i++)
        kind.supply();
    if (!ends_first)
        end_wait(quitter);
    join(quitter);
    creel_event_destroy(world.stop);

    if (world.quitter_served && !kind.wakes_all)
        kind.supply();
    join_all();
    require_punctual(start); /* a standby's alarm would make up for a lost wake-up, but late */
    REQUIRE_EQ(kind.wait(CREEL_NOWAIT) == CREEL_OK, kind.wakes_all);
}

static void abandon_queue(wait_kind kind, size_t capacity, unsigned items)
{
    for (size_t i = 0; i < COUNT_OF(world.queues); i++)
        world.queues[i] = new_queue(choose_order(), capacity);
    for (unsigned i = 0; i < items; i++)
        put(world.queues[0], 0);
    abandon(kind);

    for (size_t i = 0; i < COUNT_OF(world.queues); i++) {
        creel_queue_stats stats;
        REQUIRE_OK(creel_queue_get_stats(world.queues[i], &stats));
        REQUIRE_EQ(stats.waiting_getters + stats.waiting_putters, 0);
        creel_queue_destroy(world.queues[i]);
    }
}

static creel_status get_item(creel_timeout timeout)
{
    return creel_queue_get(world.queues[0], NULL, timeout);
}

static void supply_item(void)
{
    put(world.queues[0], 0);
}

SCENARIO(quit_get)
{
    abandon_queue((wait_kind){get_item, supply_item, false}, 0, 0);
}

static creel_status get_any_item(creel_timeout timeout)
{
    item got;
    const creel_status status =
        creel_queue_get_any(world.queues, COUNT_OF(world.queues), &got, NULL, timeout);
    if (status == CREEL_OK)
        item_release(got);
    return status;
}

static void supply_any_item(void)
{
    put(world.queues[choose(COUNT_OF(world.queues))], 0);
}

SCENARIO(quit_get_any)
{
    abandon_queue((wait_kind){get_any_item, supply_any_item, false}, 0, 0);
}

static void release_unless_stored(void *offered)
{
    item_release(*(const item *)offered);
}

static creel_status put_item(creel_timeout timeout)
{
    item offered = item_new(0);
    creel_status status;
    pthread_cleanup_push(release_unless_stored, &offered);
    status = creel_queue_put(world.queues[0], &offered, timeout);
    pthread_cleanup_pop(status != CREEL_OK);
    return status;
}

static void supply_room(void)
{
    REQUIRE_OK(get_item(CREEL_FOREVER));
}

SCENARIO(quit_put)
{
    const unsigned capacity = 1 + choose(2);
    abandon_queue((wait_kind){put_item, supply_room, false}, capacity, capacity);
}

static creel_status join_queue(creel_timeout timeout)
{
    return creel_queue_join(world.queues[0], timeout);
}

static void finish_task(void)
{
    supply_room();
    REQUIRE_OK(creel_queue_task_done(world.queues[0], 1));
}

SCENARIO(quit_join)
{
    abandon_queue((wait_kind){join_queue, finish_task, true}, 0, 1);
}

static creel_status acquire_permit(creel_timeout timeout)
{
    return creel_semaphore_acquire(world.semaphore, 1, timeout);
}

static void supply_permit(void)
{
    REQUIRE_OK(creel_semaphore_release(world.semaphore, 1));
}

SCENARIO(quit_semaphore)
{
    REQUIRE_OK(creel_semaphore_create(&world.semaphore, 0, 0));
    abandon((wait_kind){acquire_permit, supply_permit, false});
    creel_semaphore_destroy(world.semaphore);
}

static creel_status await_event(creel_timeout timeout)
{
    return creel_event_wait(world.event, timeout);
}

static void set_event(void)
{
    creel_event_set(world.event);
}

SCENARIO(quit_event)
{
    REQUIRE_OK(creel_event_create(&world.event));
    abandon((wait_kind){await_event, set_event, true});
    creel_event_destroy(world.event);
}

static creel_status await_odd_value(creel_timeout timeout)
{
    item got;
    const creel_status status = creel_watch_wait(world.watch, item_is_odd, NULL, &got, timeout);
    if (status == CREEL_OK)
        REQUIRE_EQ(item_release(got), 1);
    return status;
}

static void supply_change(void)
{
    set(world.watch, ++world.supplied);
}

SCENARIO(quit_watch)
{
    world.watch = new_watch();
    abandon((wait_kind){await_odd_value, supply_change, true});
    creel_watch_destroy(world.watch);
}

static creel_status next_change(creel_timeout timeout)
{
    return creel_subscription_next(world.subscription, NULL, NULL, NULL, timeout);
}

SCENARIO(quit_subscription)
{
    world.watch = new_watch();
    REQUIRE_OK(creel_watch_subscribe(world.watch, 0, NULL, &world.subscription));
    abandon((wait_kind){next_change, supply_change, false});
    creel_watch_destroy(world.watch);
    creel_subscription_destroy(world.subscription);
}

static bool has_token(void *ctx)
{
    (void)ctx;
    return world.supplied > 0;
}

/* Fails unless the wait gave the lock back, as it must even to a cancelled thread. */
static void release_lock(void *lock)
{
    REQUIRE_OK(creel_lock_release(lock));
}

static creel_status take_token(creel_timeout timeout)
{
    creel_status status;
    REQUIRE_OK(creel_lock_acquire(world.lock, CREEL_FOREVER));
    pthread_cleanup_push(release_lock, world.lock);
    status = creel_cond_wait_for(world.cond, has_token, NULL, timeout);
    world.supplied -= status == CREEL_OK;
    pthread_cleanup_pop(1);
    return status;
}

static void supply_token(void)
{
    REQUIRE_OK(creel_lock_acquire(world.lock, CREEL_FOREVER));
    world.supplied++;
    REQUIRE_OK(creel_cond_notify(world.cond, 1));
    release_lock(world.lock);
}

SCENARIO(quit_cond)
{
    REQUIRE_OK(creel_lock_create(&world.lock, one_in(2) ? CREEL_PLAIN : CREEL_RECURSIVE));
    REQUIRE_OK(creel_cond_create(&world.cond, world.lock));
    abandon((wait_kind){take_token, supply_token, false});
    creel_cond_destroy(world.cond);
    creel_lock_destroy(world.lock);
}
