/* Single-flight loads. Most scenarios run on a cache of either policy or on a lazy value, through `slot`. */
#include "keyed/cache/split.h"
#include "proof/explorer/fixtures.h"

#include <pthread.h>

enum { SLOTS = 3, REFRESH_AGE = 10 };

/* One key of the cache, or one lazy value. */
typedef struct slot {
    char key;
    creel_lazy *lazy;
    struct slot *needs; /* what its loader asks for */
    struct slot *polls; /* what its loader polls, while another thread is loading that */
    unsigned loads;
    unsigned loading;
    const void *loader;
} slot;

static struct {
    creel_cache *cache;
    slot slots[SLOTS];
    int64_t source; /* what a load reads */
    int64_t ticks;
    bool held; /* loaders wait for `let_go` */
    bool let_go;
    bool overlaps; /* invalidation allows a second load beside the first */
    unsigned failures_left;
} world;

static creel_status fetch(slot *from, int64_t *value, creel_timeout timeout);

static void end_load(void *ctx)
{
    slot *loaded = ctx;
    loaded->loading--;
}

static creel_status load(slot *loaded, item *value)
{
    REQUIRE(world.overlaps || loaded->loading == 0);
    loaded->loads++;
    loaded->loading++;
    loaded->loader = &creel_self;
    int64_t read = world.source;
    creel_status status = CREEL_OK;
    pthread_cleanup_push(end_load, loaded);
    yield();
    if (world.held)
        await_flag(&world.let_go);
    pthread_testcancel();
    if (loaded->needs != NULL)
        status = fetch(loaded->needs, &read, CREEL_FOREVER);
    if (loaded->polls != NULL && loaded->polls->loading > 0 && loaded->polls->loader != &creel_self)
        REQUIRE_STATUS(fetch(loaded->polls, &read, CREEL_NOWAIT), CREEL_TIMEOUT);
    pthread_cleanup_pop(1);

    if (creel_stop_requested())
        return one_in(2) ? CREEL_CANCELLED : CREEL_FAILED;
    if (world.failures_left > 0) {
        world.failures_left--;
        return CREEL_FAILED;
    }
    if (status == CREEL_OK)
        *value = item_new(read);
    return status;
}

static creel_status load_key(creel_key key, void *value, creel_load *settings, void *ctx)
{
    (void)key;
    (void)settings;
    return load(ctx, value);
}

static creel_status load_lazy(int64_t mark, void *value, void *ctx)
{
    (void)mark;
    return load(ctx, value);
}

static creel_key key_of(const slot *named)
{
    return creel_bytes(&named->key, 1);
}

static creel_status fetch(slot *from, int64_t *value, creel_timeout timeout)
{
    item got;
    const creel_status status = from->lazy != NULL ? creel_lazy_get(from->lazy, 0, &got, NULL, timeout)
                                                   : creel_cache_get_or_load(world.cache, key_of(from), &got,
                                                                             load_key, from, timeout);
    if (status == CREEL_OK)
        *value = item_release(got);
    return status;
}

static int64_t read_ticks(void *ctx)
{
    (void)ctx;
    return world.ticks;
}

/* Returns the first slot. */
static slot *set_up_with(bool may_be_lazy, creel_cache_options options)
{
    options.policy = one_in(2) ? CREEL_LRU : CREEL_ADAPTIVE;
    options.refresh_ns = may_be_lazy ? 0 : REFRESH_AGE;
    options.now = read_ticks;
    options.ctx = world.slots;
    world = (__typeof__(world)){.source = 1};
    REQUIRE_OK(creel_cache_create(&world.cache, item_type(), &options));
    if (one_in(2))
        creel_cache_set_split_size(world.cache, 1);
    for (size_t i = 0; i < SLOTS; i++) {
        slot *made = &world.slots[i];
        made->key = (char)('a' + i);
        if (may_be_lazy && one_in(3))
            REQUIRE_OK(creel_lazy_create(&made->lazy, item_type(), load_lazy, made));
    }
    return world.slots;
}

static slot *set_up(bool may_be_lazy, size_t capacity)
{
    return set_up_with(may_be_lazy, (creel_cache_options){.capacity = capacity});
}

static void destroy_world(void)
{
    for (size_t i = 0; i < SLOTS; i++)
        creel_lazy_destroy(world.slots[i].lazy);
    creel_cache_destroy(world.cache);
}

static void tear_down(void)
{
    join_all();
    destroy_world();
}

static void fetch_one(void *from)
{
    int64_t value = 0;
    creel_status status = one_in(4) ? fetch(from, &value, creel_ms(100 * choose(2))) : CREEL_TIMEOUT;
    if (status == CREEL_TIMEOUT)
        status = fetch(from, &value, CREEL_FOREVER);
    REQUIRE_OK(status);
    REQUIRE_EQ(value, 1);
}

SCENARIO(load_runs_once)
{
    slot *cold = set_up(true, SLOTS);
    spawn(fetch_one, cold);
    spawn(fetch_one, &cold[choose(2)]);
    fetch_one(cold);
    join_all();
    REQUIRE_EQ(cold->loads, 1);
    tear_down();
}

/* Waiters get the value even if it is evicted before they wake. */
SCENARIO(load_races_eviction)
{
    slot *slots = set_up(true, 1);
    for (unsigned i = 0; i < 3; i++)
        spawn(fetch_one, &slots[choose(2)]);
    REQUIRE_OK(creel_cache_evict(world.cache, 1));
    join_all();
    REQUIRE(creel_cache_size(world.cache) <= 1);
    tear_down();
}

static void fetch_failure(void *from)
{
    int64_t value;
    REQUIRE_STATUS(fetch(from, &value, CREEL_FOREVER), CREEL_FAILED);
}

SCENARIO(load_failure_is_shared_and_not_kept)
{
    slot *cold = set_up(true, SLOTS);
    world.held = true;
    world.failures_left = 1;
    for (unsigned callers = 1 + choose(3); callers > 0; callers--)
        spawn(fetch_failure, cold);
    await_quiet();
    world.let_go = true;
    join_all();
    fetch_one(cold);
    REQUIRE_EQ(cold->loads, 2);
    tear_down();
}

/* The cancelled may be loading, waiting, or about to take over. */
SCENARIO(load_is_taken_over)
{
    slot *cold = set_up(true, SLOTS);
    world.held = one_in(2);
    actor *callers[3];
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        callers[i] = spawn(fetch_one, cold);
    maybe_await_quiet();
    const unsigned cancellations = one_in(2) ? 1 : 2;
    for (unsigned i = 0; i < cancellations; i++) {
        cancel(callers[i]);
        world.let_go = world.let_go || one_in(2);
    }
    world.let_go = true;
    join_all();
    fetch_one(cold);
    REQUIRE(cold->loads <= 1 + cancellations);
    tear_down();
}

static void fetch_until_stopped(void *stop)
{
    int64_t value = 1;
    creel_stop_on(stop);
    const creel_status status = fetch(world.slots, &value, CREEL_FOREVER);
    REQUIRE(status == CREEL_OK ? value == 1 : creel_stop_requested());
    creel_stop_on(NULL);
}

/* The stopped thread may be loading or waiting. The others get the value either way. */
SCENARIO(load_is_taken_over_from_a_stopped_thread)
{
    slot *cold = set_up(true, SLOTS);
    creel_event *stop;
    REQUIRE_OK(creel_event_create(&stop));
    world.held = true;
    spawn(fetch_until_stopped, stop);
    spawn(fetch_one, cold);
    spawn(fetch_one, cold);
    maybe_await_quiet();
    creel_event_set(stop);
    world.let_go = true;
    join_all();
    REQUIRE(cold->loads <= 2);
    creel_event_destroy(stop);
    tear_down();
}

/* A waiter that stalls, even as it is told to take over, holds up no other. */
SCENARIO(load_is_not_held_up_by_a_stalled_waiter)
{
    slot *cold = set_up(true, SLOTS);
    make_clock_patient();
    world.held = true;
    actor *loader = spawn(fetch_one, cold);
    await_settled();
    actor *stalled = spawn(fetch_one, cold);
    actor *other = spawn(fetch_one, cold);
    await_settled();
    freeze_soon(stalled);
    if (one_in(2))
        cancel(loader);
    world.let_go = true;
    await_settled();
    REQUIRE(has_finished(other) || !is_frozen_in_a_wait(stalled));
    thaw(stalled);
    tear_down();
}

static creel_action store_or_remove(const void *current, void *next, void *ctx)
{
    (void)current, (void)ctx;
    if (one_in(2))
        return CREEL_REMOVE;
    *(item *)next = item_new(world.source);
    return CREEL_STORE;
}

static bool has_key_of(creel_key key, const void *value, void *stale)
{
    (void)value;
    return *(const char *)key.data == ((const slot *)stale)->key;
}

static void invalidate(slot *stale)
{
    const creel_key key = key_of(stale);
    const unsigned way = choose(6);
    const item fresh = stale->lazy == NULL && way < 2 ? item_new(world.source) : 0;
    if (stale->lazy != NULL)
        REQUIRE_OK(creel_lazy_invalidate(stale->lazy));
    else if (way == 0 && creel_cache_add(world.cache, key, &fresh) == CREEL_OK)
        return;
    else if (way < 2)
        REQUIRE_OK(creel_cache_put(world.cache, key, &fresh));
    else if (way == 2)
        REQUIRE_OK(creel_cache_clear(world.cache));
    else if (way == 3)
        REQUIRE_OK(creel_cache_update(world.cache, key, store_or_remove, NULL));
    else if (way == 4)
        REQUIRE_OK(creel_cache_remove_if(world.cache, has_key_of, stale, NULL));
    else
        creel_cache_pop(world.cache, key, NULL);
}

static int64_t oldest_allowed;

static void fetch_fresh(void *from)
{
    for (unsigned rounds = 1 + choose(2); rounds > 0; rounds--) {
        const int64_t at_least = oldest_allowed;
        int64_t value = 0;
        REQUIRE_OK(fetch(from, &value, CREEL_FOREVER));
        REQUIRE(value >= at_least);
    }
}

/* No call that starts after an invalidation sees what was read before it, even by a refresh. */
SCENARIO(load_loses_to_invalidation)
{
    const bool refreshes = one_in(4);
    slot *changing = set_up(!refreshes, SLOTS);
    world.overlaps = true;
    oldest_allowed = 1;
    if (refreshes) {
        fetch_one(changing);
        world.ticks += 2 * REFRESH_AGE;
    }
    actor *first = spawn(fetch_fresh, changing);
    spawn(fetch_fresh, changing);
    for (unsigned changes = 1 + choose(2); changes > 0; changes--) {
        dawdle();
        world.source++;
        invalidate(changing);
        oldest_allowed = world.source;
    }
    if (one_in(4))
        cancel(first);
    join_all();
    fetch_fresh(changing);
    tear_down();
}

/* The same for refreshes on a pool, and for loads that others replace as overdue. The cache may be destroyed
 * while a refresh is queued or running. */
SCENARIO(load_on_a_pool_loses_to_invalidation)
{
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = 1, .capacity = choose(3)}));
    slot *changing = set_up_with(false, (creel_cache_options){.capacity = SLOTS,
                                                              .retry_ns = choose(2),
                                                              .load_limit_ns = choose(2),
                                                              .pool = pool,
                                                              .reload = load_key});
    world.overlaps = true;
    oldest_allowed = 1;
    fetch_one(changing);
    actor *other = spawn(fetch_fresh, changing);
    for (unsigned changes = 1 + choose(2); changes > 0; changes--) {
        world.ticks += REFRESH_AGE;
        fetch_fresh(changing);
        dawdle();
        world.source++;
        invalidate(changing);
        oldest_allowed = world.source;
    }
    join(other);
    if (one_in(2))
        REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    fetch_fresh(changing);
    destroy_world();
    creel_pool_destroy(pool);
}

static void fetch_at_once(void *from)
{
    int64_t value = 0;
    REQUIRE_OK(fetch(from, &value, CREEL_FOREVER));
    REQUIRE(value == 1 || world.let_go);
}

/* One caller reloads a stale entry. The rest return while it is held up, and a failure harms nobody. */
SCENARIO(load_refresh_serves_the_old_value)
{
    slot *stale = set_up(false, SLOTS);
    fetch_one(stale);
    world.ticks += 2 * REFRESH_AGE;
    world.source = 2;
    world.held = true;
    const bool fails = one_in(3);
    world.failures_left = fails;
    spawn(fetch_at_once, stale);
    spawn(fetch_at_once, stale);
    await_quiet();
    fetch_one(stale);
    REQUIRE_EQ(stale->loads, 2);
    world.let_go = true;
    join_all();

    item kept;
    REQUIRE_OK(creel_cache_peek(world.cache, key_of(stale), &kept));
    REQUIRE_EQ(item_release(kept), fails ? 1 : 2);
    tear_down();
}

static void fetch_deadlock(void *from)
{
    int64_t value;
    REQUIRE_STATUS(fetch(from, &value, CREEL_FOREVER), CREEL_DEADLOCK);
}

/* A ring of loads is always DEADLOCK, and a chain never is. */
SCENARIO(load_cycles)
{
    slot *slots = set_up(true, SLOTS);
    const unsigned length = 1 + choose(SLOTS);
    const bool ring = one_in(2);
    for (unsigned i = 1; i < length; i++)
        slots[i - 1].needs = &slots[i];
    slots[length - 1].needs = ring ? slots : NULL;
    for (unsigned i = 0; i < SLOTS; i++)
        spawn(ring ? fetch_deadlock : fetch_one, &slots[i < length ? i : choose(length)]);
    tear_down();
}

/* The second slot's loader waits for the first, whose loader only polls the second. */
SCENARIO(load_poll_is_no_part_of_a_cycle)
{
    slot *slots = set_up(true, SLOTS);
    slots[0].polls = &slots[1];
    slots[1].needs = &slots[0];
    spawn(fetch_one, &slots[0]);
    fetch_one(&slots[1]);
    tear_down();
}
