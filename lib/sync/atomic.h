/* The atomics that containers use, each with the reason that its ordering is enough.
 *
 * Valgrind takes an atomic store for a plain write, but a read-modify-write for a read. So under a detector
 * stores are exchanges, and no memory has to be hidden from it. */
#ifndef CREEL_LIB_SYNC_ATOMIC_H
#define CREEL_LIB_SYNC_ATOMIC_H

#include "sync/detector.h"

#include <stdatomic.h>

/* The schedule explorer's build switches threads here. */
#ifndef CREEL_BEFORE_ATOMIC
#define CREEL_BEFORE_ATOMIC() (void)0
#endif

/* ThreadSanitizer does not follow fences, and GCC warns of them. They serve only reads that take no lock,
 * which do not run under a detector. */
#if CREEL_TSAN_BUILD
#define CREEL_FENCE(order) atomic_signal_fence(order)
#else
#define CREEL_FENCE(order) atomic_thread_fence(order)
#endif

/* A full fence that directly follows a read-modify-write. On x86 that instruction has already been one. */
#if (defined __x86_64__ || defined __i386__) && !defined CREEL_PORTABLE_FENCES
#define CREEL_FENCE_AFTER_UPDATE() atomic_signal_fence(memory_order_seq_cst)
#else
#define CREEL_FENCE_AFTER_UPDATE() CREEL_FENCE(memory_order_seq_cst)
#endif

/* A count that publishes memory, and whose writers share a mutex. Release and acquire hand over what it
 * counts: a new array of shards, a queue's items to a getter, or its vacant slots to a putter. No wake-up
 * depends on it, for a thread decides to sleep only under the writers' mutex. So no store needs ordering
 * before a later load, and there is no fence. */
typedef _Atomic uint64_t creel_published;

static CREEL_INLINE void creel_publish(creel_published *index, uint64_t value)
{
    CREEL_BEFORE_ATOMIC();
    if (CREEL_UNLIKELY(creel_host.detector)) {
        creel_detector_release_atomic((const void *)index);
        atomic_exchange_explicit(index, value, memory_order_release);
    } else {
        atomic_store_explicit(index, value, memory_order_release);
    }
}

static CREEL_INLINE uint64_t creel_published_read(creel_published *index)
{
    CREEL_BEFORE_ATOMIC();
    const uint64_t value = atomic_load_explicit(index, memory_order_acquire);
    if (CREEL_UNLIKELY(creel_host.detector))
        creel_detector_acquire_atomic((const void *)index);
    return value;
}

/* Relaxed: for deciding only when to look properly. */
static CREEL_INLINE uint64_t creel_published_glance(creel_published *index)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_load_explicit(index, memory_order_relaxed);
}

typedef atomic_size_t creel_refcount;

/* Relaxed: the caller already holds a reference, so the count cannot reach 0 meanwhile. */
static inline void creel_refcount_retain(creel_refcount *count)
{
    CREEL_BEFORE_ATOMIC();
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* True for the last reference. Each holder releases its uses of the block, and the last acquires them all. */
static inline bool creel_refcount_release(creel_refcount *count)
{
    CREEL_BEFORE_ATOMIC();
    if (creel_host.detector)
        creel_detector_release_atomic((const void *)count);
    if (atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) != 1)
        return false;
    if (creel_host.detector) {
        creel_detector_acquire_atomic((const void *)count);
        creel_detector_forget((const void *)count);
    }
    return true;
}

/* The name of the thread that owns a lock, written under the lock's mutex. Relaxed: without that mutex a
 * thread only asks whether it is itself the owner, and no other thread can change that answer. */
typedef _Atomic uint64_t creel_owner;

static CREEL_INLINE uint64_t creel_owner_read(const creel_owner *owner)
{
    return atomic_load_explicit(owner, memory_order_relaxed);
}

static inline void creel_owner_write(creel_owner *owner, uint64_t name)
{
    if (CREEL_UNLIKELY(creel_host.detector))
        atomic_exchange_explicit(owner, name, memory_order_relaxed);
    else
        atomic_store_explicit(owner, name, memory_order_relaxed);
}

/* Relaxed: each number need only differ from the others, so the order of the draws does not matter. */
typedef _Atomic uint64_t creel_serial;

/* Never 0. */
static inline uint64_t creel_serial_draw(creel_serial *serial)
{
    return atomic_fetch_add_explicit(serial, 1, memory_order_relaxed) + 1;
}

/* A hint guards no other memory, and any value in it is safe. So it is relaxed, and an update may be lost. */
typedef _Atomic uint8_t creel_hint;

static CREEL_INLINE uint8_t creel_hint_read(creel_hint *hint)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_load_explicit(hint, memory_order_relaxed);
}

static CREEL_INLINE void creel_hint_write(creel_hint *hint, uint8_t value)
{
    CREEL_BEFORE_ATOMIC();
    if (CREEL_UNLIKELY(creel_host.detector))
        atomic_exchange_explicit(hint, value, memory_order_relaxed);
    else
        atomic_store_explicit(hint, value, memory_order_relaxed);
}

/* A gauge guards no other memory, but the order of accesses to different gauges matters, so each access is
 * sequentially consistent. Reading one is still a plain load on x86. */
typedef _Atomic uint64_t creel_gauge;

static CREEL_INLINE uint64_t creel_gauge_read(creel_gauge *gauge)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_load(gauge);
}

static inline void creel_gauge_write(creel_gauge *gauge, uint64_t value)
{
    CREEL_BEFORE_ATOMIC();
    atomic_exchange(gauge, value);
}

static inline void creel_gauge_add(creel_gauge *gauge, uint64_t amount)
{
    CREEL_BEFORE_ATOMIC();
    atomic_fetch_add(gauge, amount);
}

/* False, and nothing changes, unless it holds `expected`. */
static inline bool creel_gauge_replace(creel_gauge *gauge, uint64_t expected, uint64_t value)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_compare_exchange_strong(gauge, &expected, value);
}

#endif
