/* The listeners' backlog, with a share of two changes so that short schedules reach its limits. */
#include "coord/watch/state.h"
#include "proof/explorer/fixtures.h"

enum { SHARE = 2, SETTERS = 3, SETS_EACH = 5 };

static struct {
    creel_watch *watch;
    creel_lock *lock; /* the listener takes it, if there is one */
    int made, heard;
    bool echoes; /* the listener makes a change for each that it hears */
    bool has_started;
    bool is_bounded;
    int in_a_row; /* changes that the last listener's thread has delivered in one set */
    pthread_t deliverer;
} world;

static creel_action increment(const void *current, void *next, void *ctx)
{
    (void)ctx;
    world.made = *(int *)next = *(const int *)current + 1;
    return CREEL_STORE;
}

static void count_up(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_watch_update(world.watch, increment, NULL));
}

static void hear(const void *before, const void *after, void *ctx)
{
    (void)before, (void)ctx;
    world.has_started = true;
    if (world.lock) {
        REQUIRE_OK(creel_lock_acquire(world.lock, CREEL_FOREVER));
        REQUIRE_OK(creel_lock_release(world.lock));
    }
    dawdle();
    REQUIRE_EQ(*(const int *)after, ++world.heard);
    world.in_a_row = pthread_equal(world.deliverer, pthread_self()) ? world.in_a_row + 1 : 1;
    world.deliverer = pthread_self();
    if (world.is_bounded) {
        REQUIRE(world.made - world.heard <= SHARE + SETTERS);
        REQUIRE(world.in_a_row <= 2 * SHARE + SETTERS);
    }
    if (world.echoes)
        count_up(NULL);
}

static void begin_counting(void)
{
    world = (__typeof__(world)){.deliverer = pthread_self()};
    REQUIRE_OK(creel_watch_create(&world.watch, &creel_type_int, &(int){0}));
    world.watch->delivery.share = SHARE;
    REQUIRE_OK(creel_watch_listen(world.watch, hear, NULL, NULL));
}

static void end_counting(void)
{
    join_all();
    REQUIRE_EQ(world.heard, world.made);
    creel_watch_destroy(world.watch);
    creel_lock_destroy(world.lock);
}

static void count_up_repeatedly(void *ctx)
{
    for (int i = 0; i < SETS_EACH; i++) {
        count_up(ctx);
        if (pthread_equal(world.deliverer, pthread_self()))
            world.in_a_row = 0;
    }
}

/* Under an impatient clock listeners look blocked at any step, so there only the chain is checked. */
SCENARIO(watch_backlog_is_bounded_and_loses_nothing)
{
    begin_counting();
    world.is_bounded = clock_is_patient();
    for (int i = 0; i < SETTERS; i++)
        spawn(count_up_repeatedly, NULL);
    end_counting();
}

SCENARIO(watch_setter_may_hold_a_lock_that_the_listener_needs)
{
    begin_counting();
    REQUIRE_OK(creel_lock_create(&world.lock, CREEL_PLAIN));
    REQUIRE_OK(creel_lock_acquire(world.lock, CREEL_FOREVER));
    spawn(count_up, NULL);
    await_flag(&world.has_started);
    spawn(count_up_repeatedly, NULL);
    count_up_repeatedly(NULL);
    REQUIRE_OK(creel_lock_release(world.lock));
    end_counting();
}

static void pace_echoes(const void *before, const void *after, void *ctx)
{
    (void)before, (void)after, (void)ctx;
    sleep_until(creel_now() + CREEL_MILLISECOND);
    world.echoes = world.heard < 40;
}

/* The listener keeps its own backlog from ever emptying. The first setter is relieved all the same. */
SCENARIO(watch_endless_listener_does_not_keep_its_first_setter)
{
    make_clock_patient();
    begin_counting();
    world.echoes = true;
    REQUIRE_OK(creel_watch_listen(world.watch, pace_echoes, NULL, NULL));
    actor *first = spawn(count_up, NULL);
    sleep_until(creel_now() + (SHARE + 1 + choose(3)) * CREEL_MILLISECOND);
    spawn(count_up, NULL);
    join(first);
    REQUIRE(world.echoes);
    end_counting();
}

/* Whether the stalled setter is delivering, held back or about to take over, the others return. */
SCENARIO(watch_stalled_setter_holds_up_no_other)
{
    begin_counting();
    actor *setters[SETTERS];
    for (int i = 0; i < SETTERS; i++)
        setters[i] = spawn(count_up_repeatedly, NULL);
    for (unsigned pauses = choose(6); pauses > 0; pauses--)
        dawdle();
    freeze_soon(setters[0]);
    for (int i = 1; i < SETTERS; i++)
        join(setters[i]);
    thaw(setters[0]);
    end_counting();
}
