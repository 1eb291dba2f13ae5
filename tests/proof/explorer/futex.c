#include "futex.h"

#include "choice.h"
#include "scheduler.h"
#include "support/wrap.h"
#include "sync/fast_mutex.h"
#include "sync/futex.h"

#include <string.h>

REPLACES(creel_futex_wait, futex_wait);
REPLACES(creel_futex_wake, futex_wake);
REPLACES(creel_nap, virtual_nap);
WRAPS(creel_fast_mutex_wake, wake_unless_missed, real_wake);

static const _Atomic uint32_t *slept_on[MAX_ACTORS]; /* NULL unless the thread is asleep */
static bool may_miss;
static unsigned timeouts, naps[MAX_ACTORS];

void futex_begin(void)
{
    may_miss = false;
    timeouts = 0;
    memset(naps, 0, sizeof naps);
    /* A sleeper that leaves may leave its word set, which would change the next schedule's steps. */
    for (size_t i = 0; i < CREEL_SLEEPER_WORDS; i++)
        atomic_store_explicit(&creel_sleeper_words[i], 0, memory_order_relaxed);
}

void futex_allow_missed_wake_ups(void)
{
    may_miss = true;
}

unsigned futex_timeouts(void)
{
    return timeouts;
}

unsigned futex_own_naps(void)
{
    return naps[scheduler_self()];
}

static bool was_woken(const void *word)
{
    return *(const _Atomic uint32_t *const *)word == NULL;
}

bool futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline, creel_futex_scope scope)
{
    (void)scope;
    const unsigned self = scheduler_self();
    scheduler_step("sleep on a futex");
    if (atomic_load(word) != expected)
        return true;
    if (may_miss && one_in(16))
        return false;
    slept_on[self] = word;
    scheduler_await("wake from a futex", was_woken, (const void *)&slept_on[self], deadline);
    const bool is_woken = slept_on[self] == NULL;
    slept_on[self] = NULL;
    timeouts += !is_woken;
    return is_woken;
}

/* The kernel does not promise which sleepers it wakes. */
bool futex_wake(_Atomic uint32_t *word, int count, creel_futex_scope scope)
{
    (void)scope;
    scheduler_step("wake a futex");
    int woken = 0;
    const unsigned first = choose(MAX_ACTORS);
    for (unsigned i = 0; i < MAX_ACTORS && woken < count; i++) {
        const unsigned thread = (first + i) % MAX_ACTORS;
        if (slept_on[thread] == word) {
            slept_on[thread] = NULL;
            woken++;
        }
    }
    return woken > 0;
}

void virtual_nap(int64_t ns)
{
    naps[scheduler_self()]++;
    scheduler_nap(ns);
}

/* Skipping the call is the same as having loaded 0 from the sleeper word. */
void wake_unless_missed(uintptr_t address)
{
    if (!may_miss || one_in(2))
        real_wake(address);
}
