/* A mutex that costs one atomic instruction: lock is an exchange, and unlock a plain release store.
 *
 * Another thread may free the mutex as soon as that store is visible, so unlock cannot look in it for
 * sleepers. They announce themselves in a static table of futex words instead, indexed by the mutex's
 * address.
 *
 * There is no fence between unlock's store and its load of that word, so it can miss a thread that is just
 * going to sleep. Every sleep therefore has a timeout. Mutual exclusion rests on the exchange alone, and
 * progress on that timeout; the wake-up only makes it prompt. */
#ifndef CREEL_LIB_SYNC_FAST_MUTEX_H
#define CREEL_LIB_SYNC_FAST_MUTEX_H

#include "sync/atomic.h"

/* 1 while it is held. */
typedef _Atomic uint32_t creel_fast_mutex;

/* Each word is 0 unless a thread has announced that it sleeps on a mutex that maps to it. */
enum { CREEL_SLEEPER_WORDS = 256 };
extern CREEL_HIDDEN _Atomic uint32_t creel_sleeper_words[CREEL_SLEEPER_WORDS];

static CREEL_INLINE _Atomic uint32_t *creel_sleeper_word(uintptr_t address)
{
    return &creel_sleeper_words[address / 64 % CREEL_SLEEPER_WORDS];
}

/* Acquire: it pairs with the store in unlock, and so orders one holder's accesses before the next one's. */
static CREEL_INLINE bool creel_fast_mutex_try_lock(creel_fast_mutex *mutex)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_exchange_explicit(mutex, 1, memory_order_acquire) == 0;
}

static inline bool creel_fast_mutex_looks_free(creel_fast_mutex *mutex)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_load_explicit(mutex, memory_order_relaxed) == 0;
}

/* For a thread that has already failed once. Reading first leaves the holder its cache line. */
static inline bool creel_fast_mutex_retry(creel_fast_mutex *mutex)
{
    return creel_fast_mutex_looks_free(mutex) && creel_fast_mutex_try_lock(mutex);
}

/* Whether a thread has gone to sleep on it since its last unlock. */
bool creel_fast_mutex_has_sleeper(const creel_fast_mutex *mutex);
/* Sleeps until it has the mutex. False at the deadline. */
bool creel_fast_mutex_sleep(creel_fast_mutex *mutex, int64_t deadline);
/* Takes only the address, because the mutex may no longer exist. It never sleeps. */
CREEL_COLD void creel_fast_mutex_wake(uintptr_t address);

static CREEL_INLINE void creel_fast_mutex_unlock(creel_fast_mutex *mutex)
{
    const uintptr_t address = (uintptr_t)mutex;
    CREEL_BEFORE_ATOMIC();
    atomic_store_explicit(mutex, 0, memory_order_release);
    /* This emits no instruction. It stops the compiler from loading earlier, and so missing more sleepers. */
    atomic_signal_fence(memory_order_seq_cst);
    CREEL_BEFORE_ATOMIC();
    if (CREEL_UNLIKELY(atomic_load_explicit(creel_sleeper_word(address), memory_order_relaxed) != 0))
        creel_fast_mutex_wake(address);
}

#endif
