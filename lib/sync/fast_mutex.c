/* Sleeping on a fast mutex, and waking its sleepers. A sleeper word guards no memory, and a wrong value in it
 * costs only time. */
#include "sync/fast_mutex.h"

#include "base/clock.h"
#include "sync/aside.h"
#include "sync/futex.h"

#include <limits.h>

/* A word holds some bits of the mutex's address, so that unlocking another mutex that maps to the same word
 * makes no system call; and these flags. */
enum {
    HAS_SLEEPER = 1,
    HAS_STARVING = 2, /* a sleeper has waited a while, been woken, and lost the mutex to another thread */
    HAS_OTHER_MUTEXES = 4, /* sleepers on several mutexes share the word */
    SLEEPER_FLAGS = 7
};

_Alignas(CREEL_CACHE_LINE) _Atomic uint32_t creel_sleeper_words[CREEL_SLEEPER_WORDS];
/* For each word, how many threads are in creel_fast_mutex_sleep. */
static _Atomic uint32_t sleeper_counts[CREEL_SLEEPER_WORDS];

static uint32_t address_bits(uintptr_t address)
{
    return (uint32_t)address * (SLEEPER_FLAGS + 1);
}

static bool concerns(uint32_t word, uintptr_t address)
{
    return (word & HAS_OTHER_MUTEXES) || (word & ~(uint32_t)SLEEPER_FLAGS) == address_bits(address);
}

/* Adds the mutex and `flags` to its word, and returns the word's new value. The update is sequentially
 * consistent so that the caller's next attempt at the mutex cannot move ahead of it. */
static uint32_t announce(uintptr_t address, uint32_t flags)
{
    _Atomic uint32_t *word = creel_sleeper_word(address);
    for (uint32_t old = 0;;) {
        uint32_t next = (old != 0 ? old : address_bits(address)) | flags;
        if (!concerns(next, address))
            next |= HAS_OTHER_MUTEXES;
        CREEL_BEFORE_ATOMIC();
        if (atomic_compare_exchange_strong(word, &old, next))
            return next;
    }
}

bool creel_fast_mutex_has_sleeper(const creel_fast_mutex *mutex)
{
    const uintptr_t address = (uintptr_t)mutex;
    CREEL_BEFORE_ATOMIC();
    const uint32_t word = atomic_load_explicit(creel_sleeper_word(address), memory_order_relaxed);
    return word != 0 && concerns(word, address);
}

/* The timeout makes up for a wake-up that was missed, or that went to a thread that has stalled. Any one
 * sleeper can do that for all, so each sleeps longer the more there are. */
static bool sleep_among(creel_fast_mutex *mutex, int64_t deadline, _Atomic uint32_t *sleepers)
{
    const uintptr_t address = (uintptr_t)mutex;
    const int64_t start = creel_now();
    int64_t length = CREEL_MUTEX_FIRST_SLEEP_NS;
    for (uint32_t flags = HAS_SLEEPER;;) {
        const uint32_t announced = announce(address, flags);
        if (creel_fast_mutex_try_lock(mutex))
            return true;
        const int64_t now = creel_now();
        if (now >= deadline)
            return false;
        const int64_t alarm = now + length * atomic_load_explicit(sleepers, memory_order_relaxed);
        if (!creel_futex_wait(creel_sleeper_word(address), announced, creel_earlier(deadline, alarm),
                              CREEL_THIS_PROCESS)) {
            length = creel_earlier(2 * length, CREEL_MUTEX_LONGEST_SLEEP_NS);
        } else if (creel_fast_mutex_try_lock(mutex)) {
            /* The waker cleared the word and woke only this thread, so announce any that still sleep. */
            announce(address, HAS_SLEEPER);
            return true;
        } else if (creel_now() - start >= CREEL_FAVOUR_AFTER_NS) {
            flags |= HAS_STARVING;
        }
    }
}

bool creel_fast_mutex_sleep(creel_fast_mutex *mutex, int64_t deadline)
{
    _Atomic uint32_t *sleepers = &sleeper_counts[creel_sleeper_word((uintptr_t)mutex) - creel_sleeper_words];
    atomic_fetch_add_explicit(sleepers, 1, memory_order_relaxed);
    const bool is_locked = sleep_among(mutex, deadline, sleepers);
    atomic_fetch_sub_explicit(sleepers, 1, memory_order_relaxed);
    return is_locked;
}

void creel_fast_mutex_wake(uintptr_t address)
{
    _Atomic uint32_t *word = creel_sleeper_word(address);
    CREEL_BEFORE_ATOMIC();
    if (!concerns(atomic_load_explicit(word, memory_order_relaxed), address))
        return;
    CREEL_BEFORE_ATOMIC();
    const uint32_t old = atomic_exchange_explicit(word, 0, memory_order_relaxed);
    if (old == 0)
        return;
    /* A single wake-up on a shared word might go to another mutex's sleeper, so all are woken. */
    const bool is_shared = (old & ~(uint32_t)(HAS_SLEEPER | HAS_STARVING)) != address_bits(address);
    if (creel_futex_wake(word, is_shared ? INT_MAX : 1, CREEL_THIS_PROCESS) && (old & HAS_STARVING))
        creel_owe_turn();
}
