/* A pool's threads. */
#include "base/host.h"
#include "base/system.h"
#include "tasks/fixture.h"

#include <errno.h>
#include <signal.h>

/* Each call of on_start and on_stop adds a permit. */
struct hooks {
    creel_pool *pool;
    creel_semaphore *starts, *stops;
};

static _Thread_local enum { BEFORE_START, SERVING, AFTER_STOP } stage;

static void note_start(void *ctx)
{
    const struct hooks *hooks = ctx;
    REQUIRE_EQ(stage, BEFORE_START);
    stage = SERVING;
    REQUIRE_OK(creel_semaphore_release(hooks->starts, 1));
}

static void note_stop(void *ctx)
{
    const struct hooks *hooks = ctx;
    REQUIRE_EQ(stage, SERVING);
    REQUIRE(creel_stop_on(NULL) == NULL);
    stage = AFTER_STOP;
    REQUIRE_OK(creel_semaphore_release(hooks->stops, 1));
}

static void open_hooks(struct hooks *hooks, size_t threads)
{
    REQUIRE_OK(creel_semaphore_create(&hooks->starts, 0, 0));
    REQUIRE_OK(creel_semaphore_create(&hooks->stops, 0, 0));
    const creel_pool_options options = {
        .threads = threads, .on_start = note_start, .on_stop = note_stop, .ctx = hooks};
    REQUIRE_OK(creel_pool_create(&hooks->pool, &options));
}

static void close_hooks(struct hooks *hooks, size_t starts, size_t stops)
{
    creel_pool_destroy(hooks->pool);
    REQUIRE_EQ(creel_semaphore_available(hooks->starts), starts);
    REQUIRE_EQ(creel_semaphore_available(hooks->stops), stops);
    creel_semaphore_destroy(hooks->starts);
    creel_semaphore_destroy(hooks->stops);
}

static creel_status require_serving(void *result, void *ctx)
{
    (void)result, (void)ctx;
    return stage == SERVING ? CREEL_OK : CREEL_FAILED;
}

TEST(resizing_starts_and_ends_workers)
{
    struct hooks hooks;
    open_hooks(&hooks, 1);
    REQUIRE_OK(creel_pool_resize(hooks.pool, 3));
    probe blockers[3];
    for (size_t i = 0; i < 3; i++)
        block_worker(hooks.pool, &blockers[i]);

    /* Spare workers that are still busy serve again, and no thread is started for them. */
    REQUIRE_OK(creel_pool_resize(hooks.pool, 1));
    REQUIRE_OK(creel_pool_resize(hooks.pool, 2));
    REQUIRE_EQ(stats_of(hooks.pool).threads, 2);
    creel_future *next = start_task(hooks.pool, require_serving, NULL);
    open_gate(&blockers[0]);
    REQUIRE_OK(creel_semaphore_acquire(hooks.stops, 1, CREEL_FOREVER));
    REQUIRE_EQ(stats_of(hooks.pool).waiting, 1);
    open_gate(&blockers[1]);
    REQUIRE_OK(end_task(next));

    /* An idle worker that is spare leaves without being given a task. */
    REQUIRE_OK(creel_pool_resize(hooks.pool, 1));
    REQUIRE_OK(creel_semaphore_acquire(hooks.stops, 1, CREEL_FOREVER));
    open_gate(&blockers[2]);
    close_hooks(&hooks, 3, 1);
    for (size_t i = 0; i < 3; i++)
        free_blocker(&blockers[i]);
}

TEST(ended_workers_do_not_pile_up)
{
    struct hooks hooks;
    open_hooks(&hooks, 1);
    const size_t blocks = test_blocks_alive();
    for (size_t i = 0; i < 10; i++) {
        REQUIRE_OK(creel_pool_resize(hooks.pool, 2));
        REQUIRE_OK(creel_pool_resize(hooks.pool, 1));
        REQUIRE_OK(creel_semaphore_acquire(hooks.stops, 1, CREEL_FOREVER));
    }
    while (test_blocks_alive() > blocks + 1)
        sched_yield();
    close_hooks(&hooks, 11, 1);
}

TEST(zero_threads_means_one_for_each_cpu_of_the_moment)
{
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, NULL));
    REQUIRE_EQ(stats_of(pool).threads, creel_count_cpus());
#if CREEL_HAS_AFFINITY
    cpu_set_t before;
    cpu_set_t one;
    REQUIRE_EQ(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    REQUIRE_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    REQUIRE_OK(creel_pool_resize(pool, 0));
    REQUIRE_EQ(sched_setaffinity(0, sizeof before, &before), 0);
    REQUIRE_EQ(stats_of(pool).threads, 1);
#endif
    creel_pool_destroy(pool);
}

TEST(threads_that_cannot_start_change_nothing)
{
    creel_pool *pool = NULL;
    const creel_pool_options impossible[] = {{.threads = SIZE_MAX}, {.threads = 1, .stack_size = SIZE_MAX}};
    for (size_t i = 0; i < COUNT_OF(impossible); i++) {
        REQUIRE_STATUS(creel_pool_create(&pool, &impossible[i]), CREEL_SYSTEM);
        REQUIRE_EQ(errno, EAGAIN);
        REQUIRE(pool == NULL);
    }
    struct hooks hooks;
    open_hooks(&hooks, 2);
    REQUIRE_STATUS(creel_pool_resize(hooks.pool, SIZE_MAX), CREEL_SYSTEM);
    REQUIRE_EQ(stats_of(hooks.pool).threads, 2);
    close_hooks(&hooks, 2, 2);
}

static void start_as_outsider(void *ctx)
{
    creel_pool *pool = *(creel_pool **)ctx;
    creel_future_release(start_task(pool, do_nothing, NULL));
    REQUIRE_STATUS(creel_pool_submit(pool, &(creel_task){.run = do_nothing}, NULL, CREEL_NOWAIT), CREEL_FULL);
    REQUIRE_OK(creel_pool_close(pool));
}

static void stop_as_outsider(void *ctx)
{
    creel_pool *pool = *(creel_pool **)ctx;
    REQUIRE_STATUS(creel_pool_submit(pool, &(creel_task){.run = do_nothing}, NULL, CREEL_NOWAIT),
                   CREEL_CLOSED);
    REQUIRE_STATUS(creel_pool_resize(pool, 2), CREEL_CLOSED);
    REQUIRE_EQ(stats_of(pool).succeeded, 1);
}

TEST(on_start_and_on_stop_are_outsiders)
{
    creel_pool *pool;
    const creel_pool_options options = {.threads = 1,
                                        .capacity = 1,
                                        .on_start = start_as_outsider,
                                        .on_stop = stop_as_outsider,
                                        .ctx = &pool};
    REQUIRE_OK(creel_pool_create(&pool, &options));
    while (!stats_of(pool).closed)
        sched_yield();
    creel_pool_destroy(pool);
}

#if CREEL_HAS_UNIX
static bool is_blocked(int number)
{
    sigset_t mask;
    REQUIRE_EQ(pthread_sigmask(SIG_BLOCK, NULL, &mask), 0);
    return sigismember(&mask, number) == 1;
}
#endif

enum { BIG_STACK = 32 << 20 };

static creel_status inspect_thread(void *result, void *expected_name)
{
    (void)result;
#if CREEL_HAS_UNIX
    REQUIRE(is_blocked(SIGINT) && is_blocked(SIGTERM) && is_blocked(SIGCHLD) && is_blocked(SIGPIPE));
    REQUIRE(!is_blocked(SIGSEGV) && !is_blocked(SIGBUS) && !is_blocked(SIGFPE) && !is_blocked(SIGILL));
#endif
    char name[64];
    REQUIRE_EQ(pthread_getname_np(pthread_self(), name, sizeof name), 0);
    REQUIRE(strcmp(name, expected_name) == 0);
#ifdef __linux__
    pthread_attr_t attributes;
    size_t size;
    REQUIRE_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    REQUIRE_EQ(pthread_attr_getstacksize(&attributes, &size), 0);
    pthread_attr_destroy(&attributes);
    REQUIRE(size >= BIG_STACK);
#endif
    return CREEL_OK;
}

TEST_EACH(a_worker_has_its_name_stack_and_signal_mask, 3)
{
    static char names[][2][32] = {{"short", "short"},
                                  {"a name that is far too long", "a name that is "},
                                  {"fourteen bytes\xc3\xa9", "fourteen bytes"}};
    const creel_pool_options options = {.threads = 1, .stack_size = BIG_STACK + 1, .name = names[_i][0]};
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, &options));
#if CREEL_HAS_UNIX
    REQUIRE(!is_blocked(SIGINT));
#endif
    REQUIRE_OK(end_task(start_task(pool, inspect_thread, names[_i][1])));
    creel_pool_destroy(pool);
}

TEST(a_stack_that_is_too_small_is_raised)
{
    creel_pool *pool;
    REQUIRE_OK(creel_pool_create(&pool, &(creel_pool_options){.threads = 1, .stack_size = 1}));
    REQUIRE_OK(end_task(start_task(pool, do_nothing, NULL)));
    creel_pool_destroy(pool);
}

static creel_status count_down(void *result, void *ctx)
{
    (void)result;
    const struct hooks *hooks = ctx;
    if (stats_of(hooks->pool).submitted == 20)
        return creel_pool_resize(hooks->pool, 2);
    return creel_pool_submit(hooks->pool, &(creel_task){.run = count_down, .ctx = ctx}, NULL, CREEL_NOWAIT);
}

TEST(destroy_waits_for_tasks_that_go_on_calling_the_pool_even_when_stopped)
{
    struct hooks hooks;
    open_hooks(&hooks, 1);
    creel_event *stop = new_event();
    creel_event_set(stop);
    creel_stop_on(stop);
    creel_future_release(start_task(hooks.pool, count_down, &hooks));
    close_hooks(&hooks, 2, 2);
    REQUIRE(creel_stop_on(NULL) == stop);
    creel_event_destroy(stop);
}
