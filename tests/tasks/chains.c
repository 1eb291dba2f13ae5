/* Chains of tasks, callbacks, cancels and releases that are longer than any one stack can hold. */
#include "base/host.h"
#include "tasks/fixture.h"

#include <creel.h>

/* A chain takes over 12 MiB. No thread may use much more than half of the usual 8. */
enum { LINKS = 750, LINK_BYTES = 16384, MOST_BYTES = 5 << 20, WORKER_STACK = 256 << 10 };

static struct {
    creel_pool *pools[2];
    creel_future *futures[LINKS];
    void (*follow)(creel_future *next); /* how a link leads to the next */
    size_t links, threads;
} chain;

/* Each link calls this with the address of its ballast. */
static void count_link(volatile char *ballast)
{
    static _Thread_local uintptr_t first;
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    __asm__ volatile("" : : "r"(ballast) : "memory"); /* or Clang would keep only the byte that is used */
    ballast[0] = 1;
    if (first == 0) {
        first = here;
        chain.threads++;
    }
    REQUIRE(here > first || first - here < MOST_BYTES);
    chain.links++;
}

static void follow_link(void)
{
    volatile char ballast[LINK_BYTES];
    count_link(ballast);
    if (chain.links < LINKS)
        chain.follow(chain.futures[chain.links]);
    REQUIRE_EQ(chain.links, LINKS); /* each call has its whole effect before it returns */
    ballast[0] = 0;
}

static void done_link(creel_future *future, void *ctx)
{
    (void)future, (void)ctx;
    follow_link();
}

static void drop_link(void *ctx)
{
    (void)ctx;
    follow_link();
}

static void drop_value_link(void *item, void *ctx)
{
    (void)item, (void)ctx;
    follow_link();
}

static creel_status run_link(void *result, void *ctx)
{
    (void)result, (void)ctx;
    follow_link();
    return CREEL_OK;
}

static void by_set(creel_future *next)
{
    REQUIRE_OK(creel_future_set(next, "x"));
}

static void by_cancel(creel_future *next)
{
    REQUIRE(creel_future_cancel(next));
}

static void by_on_done(creel_future *next)
{
    REQUIRE_OK(creel_future_on_done(next, done_link, NULL));
}

static void by_take(creel_future *next)
{
    REQUIRE_OK(creel_future_take(next, NULL, CREEL_NOWAIT));
}

static void by_wait(creel_future *next)
{
    REQUIRE_OK(creel_future_wait(next, CREEL_FOREVER));
}

static void begin_chain(void (*follow)(creel_future *next))
{
    memset(&chain, 0, sizeof chain);
    chain.follow = follow;
}

static creel_status follow_chain(void *ctx)
{
    (void)ctx;
    chain.follow(chain.futures[0]);
    REQUIRE_EQ(chain.links, LINKS);
    REQUIRE(chain.threads > 1);
    return CREEL_OK;
}

static void release_chain(void)
{
    for (size_t i = 0; i < LINKS; i++)
        creel_future_release(chain.futures[i]);
}

TEST_EACH(a_chain_of_futures_has_a_bounded_stack, 6)
{
    static const struct {
        void (*follow)(creel_future *next);
        bool has_done, has_value, has_drop;
    } cases[] = {{by_set, true, false, false},
                 {by_cancel, true, false, false},
                 {creel_future_release, true, false, false},
                 {by_on_done, false, true, false},
                 {creel_future_release, false, true, true},
                 {by_take, false, true, true}};
    begin_chain(cases[_i].follow);
    const creel_type type = {.size = 1, .drop = cases[_i].has_drop ? drop_value_link : NULL};
    for (size_t i = 0; i < LINKS; i++) {
        REQUIRE_OK(creel_future_create(&chain.futures[i], &type));
        if (cases[_i].has_done)
            by_on_done(chain.futures[i]);
        if (cases[_i].has_value)
            by_set(chain.futures[i]);
    }
    REQUIRE_OK(test_elsewhere(follow_chain, NULL));
    if (chain.follow != creel_future_release)
        release_chain();
}

static void by_box(creel_future *next)
{
    (void)next;
    void *box = creel_box_new(1, drop_link);
    REQUIRE(box);
    creel_box_release(box);
}

TEST(a_chain_of_boxes_has_a_bounded_stack)
{
    begin_chain(by_box);
    REQUIRE_OK(test_elsewhere(follow_chain, NULL));
}

static creel_watch *watches[LINKS];

static void by_watch(creel_future *next)
{
    (void)next;
    REQUIRE_OK(creel_watch_set(watches[chain.links], "x"));
}

/* The last listener is in another thread than the first, but it is inside that one, so it does not wait. */
static void listener_link(const void *before, const void *after, void *ctx)
{
    (void)before, (void)after, (void)ctx;
    if (chain.links == LINKS - 1)
        REQUIRE_OK(creel_watch_unlisten(watches[0], listener_link, NULL));
    follow_link();
}

TEST(a_chain_of_listeners_has_a_bounded_stack)
{
    begin_chain(by_watch);
    for (size_t i = 0; i < LINKS; i++) {
        REQUIRE_OK(creel_watch_create(&watches[i], &(creel_type){.size = 1}, "o"));
        REQUIRE_OK(creel_watch_listen(watches[i], listener_link, NULL, NULL));
    }
    REQUIRE_OK(test_elsewhere(follow_chain, NULL));
    for (size_t i = 0; i < LINKS; i++)
        creel_watch_destroy(watches[i]);
}

/* Each task's `drop`, or else its `done`, cancels a task of the other pool. */
TEST_EACH(a_chain_of_cancels_across_pools_has_a_bounded_stack, 2)
{
    begin_chain(by_cancel);
    probe blockers[2];
    for (size_t i = 0; i < 2; i++)
        block_worker(chain.pools[i] = new_pool(1, 0), &blockers[i]);
    for (size_t i = 0; i < LINKS; i++) {
        const creel_task task = {.run = do_nothing, .drop = _i ? NULL : drop_link};
        REQUIRE_OK(creel_pool_submit(chain.pools[i % 2], &task, &chain.futures[i], CREEL_NOWAIT));
        if (_i)
            by_on_done(chain.futures[i]);
    }
    REQUIRE_OK(test_elsewhere(follow_chain, NULL));
    release_chain();
    for (size_t i = 0; i < 2; i++) {
        open_gate(&blockers[i]);
        creel_pool_destroy(chain.pools[i]);
        free_blocker(&blockers[i]);
    }
}

static creel_status loop_link(size_t begin, size_t end, void *ctx)
{
    (void)begin, (void)end;
    return run_link(NULL, ctx);
}

static void by_loop(creel_future *next)
{
    (void)next;
    REQUIRE_OK(creel_pool_for(chain.pools[0], 1, 1, loop_link, NULL));
}

static void by_group(creel_future *next)
{
    (void)next;
    creel_group *group = new_group(chain.pools[0]);
    REQUIRE_OK(creel_group_submit(group, &(creel_task){.run = run_link}, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_group_wait(group, CREEL_FOREVER));
    creel_group_destroy(group);
}

static creel_status follow_chain_in_task(void *result, void *ctx)
{
    (void)result;
    return follow_chain(ctx);
}

TEST_EACH(a_chain_of_groups_or_loops_has_a_bounded_stack, 3)
{
    begin_chain(_i == 0 ? by_group : by_loop);
    REQUIRE_OK(
        creel_pool_create(&chain.pools[0], &(creel_pool_options){.threads = 1, .stack_size = WORKER_STACK}));
    REQUIRE_OK(_i == 2 ? test_elsewhere(follow_chain, NULL)
                       : end_task(start_task(chain.pools[0], follow_chain_in_task, NULL)));
    creel_pool_destroy(chain.pools[0]);
}

/* What the first task of a chain has, and the last one must find that it has too. */
static struct {
    creel_future *root;
    creel_lock *lock;
    creel_cache *cache;
    size_t starts, stops;
} held;

static _Thread_local bool has_started;

static void note_start(void *ctx)
{
    REQUIRE(ctx == &held);
    has_started = true;
    held.starts++;
}

static void note_stop(void *ctx)
{
    REQUIRE(ctx == &held && has_started);
    held.stops++;
}

static creel_status load_by_chain(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)value, (void)load;
    return follow_chain(ctx);
}

static creel_status get_or_load(void)
{
    return creel_cache_get_or_load(held.cache, creel_str("key"), &(int){0}, load_by_chain, NULL,
                                   CREEL_FOREVER);
}

static creel_status run_last_link(void *result, void *ctx)
{
    REQUIRE(has_started);
    REQUIRE_OK(creel_lock_release(held.lock));
    REQUIRE_STATUS(get_or_load(), CREEL_DEADLOCK);
    REQUIRE_STATUS(creel_future_wait(held.root, CREEL_FOREVER), CREEL_DEADLOCK);
    REQUIRE_STATUS(creel_pool_join(chain.pools[0], CREEL_FOREVER), CREEL_DEADLOCK);
    REQUIRE(!creel_stop_requested() && !creel_future_cancel(held.root) && creel_stop_requested());
    return run_link(result, ctx);
}

static creel_status run_root(void *result, void *ctx)
{
    (void)result, (void)ctx;
    for (size_t i = 0; i < LINKS; i++)
        chain.futures[i] = start_task(chain.pools[0], i + 1 < LINKS ? run_link : run_last_link, NULL);
    REQUIRE_OK(creel_lock_acquire(held.lock, CREEL_NOWAIT));
    return get_or_load();
}

TEST(a_chain_of_subtasks_has_a_bounded_stack_and_acts_as_one_thread)
{
    begin_chain(by_wait);
    memset(&held, 0, sizeof held);
    REQUIRE_OK(creel_lock_create(&held.lock, CREEL_PLAIN));
    REQUIRE_OK(creel_cache_create(&held.cache, &creel_type_int, &(creel_cache_options){.capacity = 1}));
    const creel_pool_options options = {
        .threads = 1, .stack_size = WORKER_STACK, .on_start = note_start, .on_stop = note_stop, .ctx = &held};
    REQUIRE_OK(creel_pool_create(&chain.pools[0], &options));
    REQUIRE_OK(creel_pool_submit(chain.pools[0], &(creel_task){.run = run_root}, &held.root, CREEL_NOWAIT));
    REQUIRE_OK(end_task(held.root));
    creel_pool_destroy(chain.pools[0]);
    REQUIRE(held.starts == chain.threads && held.stops == chain.threads);
    release_chain();
    creel_cache_destroy(held.cache);
    creel_lock_destroy(held.lock);
}

static creel_status follow_short_chain(void *ctx)
{
    enum { SHORT = 2 };
    chain.links = LINKS - SHORT;
    by_box(ctx);
    return CREEL_OK;
}

/* In a forked child under Valgrind, glibc takes the main thread's stack to be only a few pages. */
TEST(a_short_chain_stays_in_its_thread)
{
    begin_chain(by_box);
    REQUIRE_OK(creel_host.detector ? test_elsewhere(follow_short_chain, NULL) : follow_short_chain(NULL));
    REQUIRE_EQ(chain.threads, 1);
}
