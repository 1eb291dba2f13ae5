/* Only one thread runs at a time, so a mutex is just its holder's number and a parker just a count. Each
 * stand-in is a point at which the scheduler may switch threads, and fails on a use that POSIX leaves
 * undefined. */
#include "seams.h"

#include "base/random.h"
#include "base/thread.h"
#include "before_atomic.h"
#include "choice.h"
#include "futex.h"
#include "scheduler.h"
#include "sync/mutex.h"
#include "sync/parker.h"

#include <sched.h>

enum {
    FREE = 0, /* as CREEL_MUTEX_INITIALIZER leaves it; a held mutex has its holder's number plus one */
    DESTROYED = MAX_ACTORS + 1,
    CLOCK_TICK_NS = 700, /* what reading the clock takes, so that a spin ends after a few looks */
};

static struct {
    const creel_parker *parker; /* NULL unless the thread is about to sleep, asleep or just woken */
    unsigned posts;
    bool may_be_cancelled;
    unsigned mutexes_held;
} threads[MAX_ACTORS];

static unsigned live_mutexes;

REPLACES(creel_native_mutex_init, mutex_init);
REPLACES(creel_native_mutex_destroy, mutex_destroy);
REPLACES(creel_native_mutex_try_lock, mutex_try_lock);
REPLACES(creel_native_mutex_lock, mutex_lock);
REPLACES(creel_native_mutex_unlock, mutex_unlock);
REPLACES(creel_parker_init, parker_init);
REPLACES(creel_parker_destroy, parker_destroy);
REPLACES(creel_parker_post, parker_post);
REPLACES(creel_parker_wait, parker_wait);
REPLACES(creel_now, virtual_now);
REPLACES(creel_random_bytes, seeded_bytes);
REPLACES(sched_getcpu, virtual_cpu);

static unsigned char *state_of(creel_mutex *mutex)
{
    return (unsigned char *)mutex;
}

/* The heap's poison counts as destroyed. */
static unsigned holder_of(creel_mutex *mutex)
{
    if (*state_of(mutex) >= DESTROYED)
        fail("used a mutex that is destroyed, freed or was never made");
    return *state_of(mutex);
}

static bool is_not_held(const void *mutex)
{
    const unsigned char state = *(const unsigned char *)mutex;
    return state == FREE || state >= DESTROYED;
}

static bool try_to_take(creel_mutex *mutex)
{
    if (holder_of(mutex) != FREE)
        return false;
    *state_of(mutex) = (unsigned char)(scheduler_self() + 1);
    threads[scheduler_self()].mutexes_held++;
    return true;
}

void mutex_init(creel_mutex *mutex)
{
    *state_of(mutex) = FREE;
    live_mutexes++;
}

void mutex_destroy(creel_mutex *mutex)
{
    if (holder_of(mutex) != FREE)
        fail("destroyed a mutex that is held");
    *state_of(mutex) = DESTROYED;
    live_mutexes--;
}

bool mutex_lock(creel_mutex *mutex, int64_t deadline)
{
    scheduler_await("lock", is_not_held, mutex, deadline);
    return try_to_take(mutex);
}

bool mutex_try_lock(creel_mutex *mutex)
{
    scheduler_step("try to lock");
    return try_to_take(mutex);
}

/* A switch before lets others find it held. One after exposes what the caller still touches. */
void mutex_unlock(creel_mutex *mutex)
{
    scheduler_step("unlock");
    if (holder_of(mutex) != scheduler_self() + 1)
        fail("unlocked a mutex that this thread does not hold");
    *state_of(mutex) = FREE;
    threads[scheduler_self()].mutexes_held--;
    scheduler_urgent_step("go on, unlocked");
}

static unsigned owner_of(const creel_parker *parker)
{
    for (unsigned i = 0; i < MAX_ACTORS; i++) {
        if (threads[i].parker == parker)
            return i;
    }
    fail("used a parker after its wait had ended");
}

void parker_init(creel_parker *parker)
{
    REQUIRE(threads[scheduler_self()].parker == NULL);
    threads[scheduler_self()].parker = parker;
}

void parker_destroy(creel_parker *parker)
{
    const unsigned owner = owner_of(parker);
    if (threads[owner].posts > 0)
        fail("a wait ended without consuming its wake-up");
    threads[owner].parker = NULL;
}

void parker_post(creel_parker *parker)
{
    scheduler_urgent_step("post");
    threads[owner_of(parker)].posts++;
    scheduler_urgent_step("go on, having posted");
}

static bool is_cancelled(unsigned number)
{
    return threads[number].may_be_cancelled && scheduler_cancel_requested(number);
}

static bool can_wake(const void *ctx)
{
    const unsigned number = *(const unsigned *)ctx;
    return threads[number].posts > 0 || is_cancelled(number);
}

/* When a post and a cancellation have both arrived, either may be the one that woke the thread. */
bool parker_wait(creel_parker *parker, int64_t deadline)
{
    const unsigned self = owner_of(parker);
    seams_require_unlocked("a thread went to sleep");
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_setcancelstate(state, NULL);
    threads[self].may_be_cancelled = state == PTHREAD_CANCEL_ENABLE;

    scheduler_await("wake", can_wake, &self, deadline);
    if (is_cancelled(self) && (threads[self].posts == 0 || one_in(2)))
        pthread_testcancel();
    if (threads[self].posts == 0)
        return false;
    threads[self].posts--;
    return true;
}

int64_t virtual_now(void)
{
    scheduler_spend(CLOCK_TICK_NS);
    return scheduler_time();
}

void seeded_bytes(void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)bytes)[i] = (unsigned char)choice_bits();
}

int virtual_cpu(void)
{
    return (int)(scheduler_self() % creel_host.cpus);
}

void seams_before_atomic(void)
{
    scheduler_step("atomic");
}

/* One CPU makes for few shards, so that keys meet in them. */
void seams_begin(void)
{
    creel_host.cpus = one_in(4) ? 2 : 1;
    creel_host.spins = one_in(4);
    creel_host.fast_mutex = false; /* which sends every lock to the stand-ins above */
    futex_begin();
}

void seams_end(void)
{
    if (live_mutexes != 0)
        fail("a mutex was never destroyed");
    for (unsigned i = 0; i < MAX_ACTORS; i++) {
        if (threads[i].parker != NULL)
            fail("a parker was never destroyed");
    }
}

void seams_reset_thread(void)
{
    creel_self = (struct creel_thread){0};
    test_allow_allocations();
}

bool seams_holds_mutex(unsigned thread)
{
    return threads[thread].mutexes_held > 0;
}

bool seams_is_waiting(unsigned thread)
{
    return threads[thread].parker != NULL;
}

void seams_require_unlocked(const char *event)
{
    if (seams_holds_mutex(scheduler_self()))
        fail("%s with a mutex held", event);
}
