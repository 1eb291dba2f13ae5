/* The mutex that ships, alone, with a switch before each of its atomics and a stand-in only for the futex.
 * The other scenarios can then use a simpler stand-in for the whole mutex. */
#include "item/item.h" /* first, because the fixtures name a type `item` */

#include "proof/explorer/fixtures.h"
#include "proof/explorer/futex.h"

#include "base/memory.h"
#include "sync/mutex.h"
#include "sync/timing.h"

enum { MAX_THREADS = 4, MUTEXES = 2, OVERTAKES_ALLOWED = 8 };

typedef struct guarded {
    creel_mutex mutex;
    bool is_held;
    unsigned users;
} guarded;

/* Mutexes this far apart share a sleeper word. */
enum { SHARING_DISTANCE = 64 * CREEL_SLEEPER_WORDS };
static unsigned char *block;
static guarded *objects[MUTEXES];

static void begin(void)
{
    creel_host.fast_mutex = true;
    block = creel_alloc_aligned(SHARING_DISTANCE + sizeof(guarded));
    for (size_t i = 0; i < MUTEXES; i++) {
        objects[i] = (void *)(block + i * SHARING_DISTANCE);
        creel_mutex_init(&objects[i]->mutex);
    }
    REQUIRE(creel_sleeper_word((uintptr_t)objects[0]) == creel_sleeper_word((uintptr_t)objects[1]));
}

static void end(void)
{
    join_all();
    for (size_t i = 0; i < MUTEXES; i++)
        creel_mutex_destroy(&objects[i]->mutex);
    creel_free(block);
}

static void enter(guarded *object)
{
    if (object->is_held)
        fail("two threads hold one mutex");
    object->is_held = true;
}

static void lock(guarded *object)
{
    if (one_in(2) || !creel_mutex_try_lock(&object->mutex))
        creel_mutex_lock_with(&object->mutex, (creel_backoff)choose(CREEL_POLL + 1));
    enter(object);
}

static void unlock(guarded *object)
{
    object->is_held = false;
    creel_mutex_unlock(&object->mutex);
}

static void use_a_few_times(void *unused)
{
    (void)unused;
    for (unsigned uses = 1 + choose(3); uses > 0; uses--) {
        guarded *object = objects[one_in(4)];
        lock(object);
        dawdle();
        unlock(object);
    }
}

static actor *spawn_users(void)
{
    for (unsigned others = choose(MAX_THREADS - 1); others > 0; others--)
        spawn(use_a_few_times, NULL);
    return spawn(use_a_few_times, NULL);
}

SCENARIO(mutex_excludes_though_wake_ups_are_missed)
{
    begin();
    futex_allow_missed_wake_ups();
    spawn_users();
    use_a_few_times(NULL);
    end();
}

/* The timeout is only for the wake-up that the CPU hides. The protocol itself must lose none. */
SCENARIO(mutex_wakes_every_sleeper_unless_the_cpu_hides_it)
{
    begin();
    make_clock_patient();
    creel_host.spins = false;
    spawn_users();
    use_a_few_times(NULL);
    end();
    REQUIRE_EQ(futex_timeouts(), 0);
}

static void lock_once(void *taken_at)
{
    lock(objects[0]);
    *(int64_t *)taken_at = creel_now();
    unlock(objects[0]);
}

SCENARIO(mutex_is_taken_soon_after_a_missed_wake_up)
{
    begin();
    make_clock_patient();
    futex_allow_missed_wake_ups();
    lock(objects[0]);
    int64_t taken_at = 0;
    actor *sleeper = spawn(lock_once, &taken_at);
    sleep_until(creel_now() + choose(400) * CREEL_MILLISECOND);
    unlock(objects[0]);
    const int64_t released_at = creel_now();
    join(sleeper);
    REQUIRE(taken_at <= released_at + CREEL_MUTEX_LONGEST_SLEEP_NS + CREEL_MILLISECOND);
    end();
}

static void lock_the_other(void *unused)
{
    (void)unused;
    lock(objects[1]);
    unlock(objects[1]);
}

SCENARIO(mutex_wakes_its_own_sleeper_on_a_shared_word)
{
    begin();
    make_clock_patient();
    lock(objects[0]);
    lock(objects[1]);
    int64_t taken_at = 0;
    spawn(lock_the_other, NULL);
    spawn(lock_once, &taken_at);
    await_quiet();
    unlock(objects[0]);
    await_quiet();
    REQUIRE(taken_at != 0);
    unlock(objects[1]);
    end();
}

static void lock_with_a_deadline(void *unused)
{
    (void)unused;
    const int64_t deadline = creel_now() + choose(200) * CREEL_MILLISECOND;
    creel_mutex *mutex = &objects[0]->mutex;
    if (creel_mutex_try_lock(mutex) || creel_mutex_lock_contended(mutex, CREEL_PAUSE, deadline)) {
        enter(objects[0]);
        unlock(objects[0]);
    } else {
        REQUIRE(creel_now() >= deadline);
    }
    REQUIRE(!clock_is_patient() || creel_now() <= deadline + CREEL_MILLISECOND);
}

SCENARIO(mutex_gives_up_at_its_deadline)
{
    begin();
    lock(objects[0]);
    spawn(lock_with_a_deadline, NULL);
    spawn_users();
    sleep_until(creel_now() + choose(200) * CREEL_MILLISECOND);
    unlock(objects[0]);
    end();
}

static void use_and_perhaps_free(void *ctx)
{
    guarded *object = ctx;
    lock(object);
    const bool is_last = --object->users == 0;
    unlock(object);
    if (is_last) {
        creel_mutex_destroy(&object->mutex);
        creel_free(object);
    }
}

/* An earlier user may still be inside its unlock. */
SCENARIO(mutex_may_be_freed_by_its_last_user)
{
    creel_host.fast_mutex = true;
    futex_allow_missed_wake_ups();
    guarded *object = creel_alloc_zeroed(sizeof *object);
    creel_mutex_init(&object->mutex);
    object->users = 2 + choose(MAX_THREADS - 1);
    for (unsigned i = object->users; i > 0; i--)
        spawn(use_and_perhaps_free, object);
}

SCENARIO(mutex_is_not_kept_for_a_stalled_sleeper)
{
    begin();
    lock(objects[0]);
    int64_t taken_at[2] = {0};
    actor *frozen = spawn(lock_once, &taken_at[0]);
    actor *other = spawn(lock_once, &taken_at[1]);
    sleep_until(creel_now() + choose(4) * CREEL_MILLISECOND);
    freeze_soon(frozen);
    unlock(objects[0]);
    await_settled();
    REQUIRE(has_finished(other) || (is_frozen(frozen) && atomic_load(&objects[0]->mutex.fast) != 0));
    thaw(frozen);
    end();
}

/* As in overtakes.c, a millisecond allows four turns. */
SCENARIO(mutex_lets_a_starving_sleeper_in)
{
    begin();
    make_clock_patient();
    lock(objects[0]);
    int64_t taken_at = 0;
    spawn(lock_once, &taken_at);
    unsigned overtakes = 0;
    while (taken_at == 0) {
        if (overtakes++ > OVERTAKES_ALLOWED)
            fail("a sleeper was overtaken %u times", overtakes);
        sleep_until(creel_now() + CREEL_MILLISECOND / 4);
        const unsigned naps = futex_own_naps();
        unlock(objects[0]);
        REQUIRE_EQ(futex_own_naps(), naps);
        REQUIRE_OK(creel_check_call(objects[0], true));
        lock(objects[0]);
    }
    unlock(objects[0]);
    end();
}

/* As when a call on a whole dict unlocks its shards, and finds a starving sleeper at each. */
SCENARIO(mutex_holder_steps_aside_once_for_many_sleepers)
{
    make_clock_patient();
    for (unsigned sleepers = 1 + choose(3); sleepers > 0; sleepers--)
        creel_owe_turn();
    REQUIRE_EQ(futex_own_naps(), 0);
    creel_step_aside();
    creel_step_aside();
    REQUIRE_EQ(futex_own_naps(), 1);
}

SCENARIO(mutex_sleepers_together_wake_no_more_often_than_one)
{
    enum { PERIODS = 40, SHORT_SLEEPS = 6 };
    begin();
    make_clock_patient();
    creel_host.spins = false;
    lock(objects[0]);
    int64_t taken_at[MAX_THREADS];
    for (size_t i = 0; i < MAX_THREADS; i++)
        spawn(lock_once, &taken_at[i]);
    sleep_until(creel_now() + PERIODS * CREEL_MUTEX_LONGEST_SLEEP_NS);
    REQUIRE(futex_timeouts() <= PERIODS + MAX_THREADS * SHORT_SLEEPS);
    unlock(objects[0]);
    end();
}
