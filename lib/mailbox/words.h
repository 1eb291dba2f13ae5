/* The atomic words of a mailbox file, each with the reason that its ordering is enough. As in sync/atomic.h,
 * stores are exchanges under a detector. */
#ifndef CREEL_LIB_MAILBOX_WORDS_H
#define CREEL_LIB_MAILBOX_WORDS_H

#include "sync/atomic.h"

/* Keeps the stores before it ahead of the stores after it, as seen by whoever outlives this process. Only the
 * compiler needs telling: the kernel completes a process's stores before it releases that process's locks. */
static CREEL_INLINE void creel_order_stores(void)
{
    atomic_signal_fence(memory_order_seq_cst);
}

/* These two order a writer's accesses and a reader's, where the reader takes no lock and checks afterwards
 * that nothing has changed. It reads through a mapping of its own, so a detector has nothing to follow. */
static CREEL_INLINE void creel_file_fence_writes(void)
{
#if !CREEL_TSAN_BUILD /* which refuses fences */
    atomic_thread_fence(memory_order_release);
#endif
}

static CREEL_INLINE void creel_file_fence_reads(void)
{
#if !CREEL_TSAN_BUILD
    atomic_thread_fence(memory_order_acquire);
#endif
}

/* A word that recovery decides by, or that is read without its lock. Its lock orders it, so it is relaxed. A
 * 32-bit machine would store a plain word in two halves, and the process might die between them. */
typedef creel_owner creel_file_mark;

static CREEL_INLINE uint64_t creel_file_mark_read(const creel_file_mark *mark)
{
    return creel_owner_read(mark);
}

static CREEL_INLINE void creel_file_mark_set(creel_file_mark *mark, uint64_t value)
{
    creel_order_stores();
    creel_owner_write(mark, value);
    creel_order_stores();
}

/* A block's tag is read without a lock only through another mapping, so a detector needs no exchange. */
static CREEL_INLINE void creel_file_tag_set(creel_file_mark *tag, uint64_t value)
{
    creel_order_stores();
    atomic_store_explicit(tag, value, memory_order_relaxed);
    creel_order_stores();
}

/* A lock holds 0, or the number of the handle that has it. Acquire and release hand over what it guards. */
typedef _Atomic uint64_t creel_file_lock;

static CREEL_INLINE uint64_t creel_file_lock_owner(creel_file_lock *lock)
{
    return creel_published_glance(lock);
}

/* Takes the lock if it holds `from`, which is 0 or a dead handle's number. */
static CREEL_INLINE bool creel_file_lock_take(creel_file_lock *lock, uint64_t from, uint64_t number)
{
    CREEL_BEFORE_ATOMIC();
    if (!atomic_compare_exchange_strong_explicit(lock, &from, number, memory_order_acquire,
                                                 memory_order_relaxed))
        return false;
    if (CREEL_UNLIKELY(creel_host.detector))
        creel_detector_acquire_atomic((const void *)lock);
    return true;
}

static CREEL_INLINE void creel_file_lock_clear(creel_file_lock *lock)
{
    creel_publish(lock, 0);
}

/* A word that is written under one lock, and read under the other. The writer stores it and then reads a
 * signal, while a waiter sets that signal and then reads this word. All four accesses are sequentially
 * consistent, so at least one of the two sees the other's store, and no wake-up is lost. */
typedef _Atomic uint64_t creel_file_word;

static CREEL_INLINE void creel_file_word_publish(creel_file_word *word, uint64_t value)
{
    CREEL_BEFORE_ATOMIC();
    if (CREEL_UNLIKELY(creel_host.detector))
        creel_detector_release_atomic((const void *)word);
    atomic_exchange(word, value);
}

static CREEL_INLINE uint64_t creel_file_word_read(creel_file_word *word)
{
    CREEL_BEFORE_ATOMIC();
    const uint64_t value = atomic_load(word);
    if (CREEL_UNLIKELY(creel_host.detector))
        creel_detector_acquire_atomic((const void *)word);
    return value;
}

/* Returns the new value. It and the next are for words that no lock guards. */
static inline uint64_t creel_file_word_increment(creel_file_word *word)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_fetch_add(word, 1) + 1;
}

static inline void creel_file_word_raise(creel_file_word *word, uint64_t value)
{
    CREEL_BEFORE_ATOMIC();
    uint64_t old = atomic_load(word);
    while (old < value && !atomic_compare_exchange_weak(word, &old, value))
        continue;
}

/* A futex word, which is odd while a waiter may be asleep on it. It guards no memory. */
typedef _Atomic uint32_t creel_file_signal;

/* Returns the value to sleep on. */
static inline uint32_t creel_file_signal_expect(creel_file_signal *signal)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_fetch_or(signal, 1) | 1;
}

/* True if the caller must wake a sleeper. Adding 1 also stops a waiter that is about to sleep. If the
 * exchange fails, another waker has come between, and whoever that one wakes will see this caller's store
 * too. */
static CREEL_INLINE bool creel_file_signal_claim(creel_file_signal *signal)
{
    CREEL_BEFORE_ATOMIC();
    uint32_t value = atomic_load(signal);
    return CREEL_UNLIKELY(value & 1) && atomic_compare_exchange_strong(signal, &value, value + 1);
}

#endif
