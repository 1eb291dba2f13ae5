/* A version word (a sequence lock's count), by which a reader copies data without writing anything.
 *
 * Writers share a mutex. One makes the word odd, changes the data, and makes the word even. A reader notes
 * the word, copies the data to its own stack, and keeps the copy only if the word was even and is unchanged.
 * Until then the copy may be torn, so the reader must not follow a pointer in it, index by it or hand it to
 * the user. A reader that fails takes the mutex, and so never spins on a stalled writer.
 *
 * The two fences are Boehm's ("Can seqlocks get along with programming language memory models?", 2012): if a
 * reader saw any store of a writer's, it also sees the odd word that came before. A race detector would still
 * report the copy, so under one every read takes the mutex.
 *
 * A reader is misled only if it stalls for an exact multiple of 2^31 writes under one word. */
#ifndef CREEL_LIB_SYNC_VERSION_H
#define CREEL_LIB_SYNC_VERSION_H

#include "base/assert.h"
#include "base/memory.h"
#include "sync/atomic.h"

typedef _Atomic uint32_t creel_version_word;

/* Only a holder of the writers' mutex gets an answer that lasts. */
static CREEL_INLINE bool creel_version_is_odd(const creel_version_word *version)
{
    return atomic_load_explicit(version, memory_order_relaxed) & 1;
}

static CREEL_INLINE void creel_version_begin_write(creel_version_word *version)
{
    CREEL_ASSERT(!creel_version_is_odd(version));
    CREEL_BEFORE_ATOMIC();
    const uint32_t odd = atomic_load_explicit(version, memory_order_relaxed) + 1;
    atomic_store_explicit(version, odd, memory_order_relaxed);
    CREEL_FENCE(memory_order_release);
    CREEL_BEFORE_ATOMIC();
}

static CREEL_INLINE void creel_version_end_write(creel_version_word *version)
{
    CREEL_ASSERT(creel_version_is_odd(version));
    CREEL_BEFORE_ATOMIC();
    const uint32_t even = atomic_load_explicit(version, memory_order_relaxed) + 1;
    atomic_store_explicit(version, even, memory_order_release);
}

/* A writer calls this before it returns, if there may be readers. Its stores could otherwise stay in its
 * core's buffer, and a read that began later would miss them. */
static CREEL_INLINE void creel_version_flush(void)
{
    CREEL_FENCE(memory_order_seq_cst);
}

/* An odd word gives a number that it will not hold again, so one comparison makes both tests. */
static CREEL_INLINE uint32_t creel_version_begin_read(const creel_version_word *version)
{
    CREEL_BEFORE_ATOMIC();
    const uint32_t seen = atomic_load_explicit(version, memory_order_acquire);
    CREEL_BEFORE_ATOMIC();
    return seen & ~UINT32_C(1);
}

/* Whether all that was read since begin_read is whole. A reader may ask several times as it goes. */
static CREEL_INLINE bool creel_version_validate(const creel_version_word *version, uint32_t seen)
{
    CREEL_FENCE(memory_order_acquire);
    CREEL_BEFORE_ATOMIC();
    const bool is_whole = atomic_load_explicit(version, memory_order_relaxed) == seen;
    CREEL_BEFORE_ATOMIC();
    return is_whole;
}

/* Reads a pointer or a number that a writer may be changing. The compiler could repeat a plain read after the
 * validation. */
#define CREEL_READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)

/* Writes one that may be read even under a detector, to which it must be an exchange (sync/atomic.h). */
#define CREEL_WRITE_ONCE(place, value)                                                                       \
    (CREEL_BEFORE_ATOMIC(), (void)__atomic_exchange_n(&(place), value, __ATOMIC_RELAXED))

/* A value of one word cannot be torn, so a writer may replace it and leave the version's cache line alone.
 * For the next two functions, such a value is aligned to its size. */
static CREEL_INLINE bool creel_is_word(size_t size)
{
    return size == sizeof(uintptr_t) || size == sizeof(uint32_t);
}

/* Release: with the fence in validate, it hands over whatever the value points to. */
static CREEL_INLINE void creel_word_replace(void *stored, const void *value, size_t size)
{
    uintptr_t word;
    uint32_t half;
    CREEL_BEFORE_ATOMIC();
    if (size == sizeof word) {
        memcpy(&word, value, sizeof word);
        __atomic_store_n((uintptr_t *)stored, word, __ATOMIC_RELEASE);
    } else {
        memcpy(&half, value, sizeof half);
        __atomic_store_n((uint32_t *)stored, half, __ATOMIC_RELEASE);
    }
}

/* A reader's copy of a value of any size. */
static CREEL_INLINE void creel_version_copy(void *copy, const void *stored, size_t size)
{
    CREEL_BEFORE_ATOMIC();
    if (CREEL_LIKELY(size == sizeof(uintptr_t))) {
        const uintptr_t word = CREEL_READ_ONCE(*(const uintptr_t *)stored);
        memcpy(copy, &word, sizeof word);
    } else if (size == sizeof(uint32_t)) {
        const uint32_t half = CREEL_READ_ONCE(*(const uint32_t *)stored);
        memcpy(copy, &half, sizeof half);
    } else {
        creel_move(copy, stored, size);
    }
}

#endif
