/* Reader stripes, which keep a container's memory from being freed under a reader that holds no lock.
 *
 * For the length of one read, a thread claims a stripe: a count on a cache line of its own, which is odd
 * while it is claimed. A writer first makes a block unreachable and then *retires* it. The block is freed
 * after a grace period, in which every stripe has been seen idle or has moved on. Any thread may claim any
 * stripe, so threads need not register, and nothing is left to clean up when one ends.
 *
 * A full fence follows the claim, and another comes before the writer looks at the stripes. So either the
 * writer sees the claim, or the reader sees that the block is unreachable.
 *
 * A reader must not lock, wait or call the user while it has a stripe. A writer can therefore wait for
 * readers with any mutex held. It does so for more than a moment only once CREEL_RETIRED_LIMIT bytes wait in
 * its stripe, or if it has no memory to list a block. */
#ifndef CREEL_LIB_SYNC_READERS_H
#define CREEL_LIB_SYNC_READERS_H

#include "base/memory.h"
#include "base/thread.h"
#include "sync/mutex.h"

enum { CREEL_RETIRED_LIMIT = 4 << 20 }; /* promised, creel(7) */

/* Blocks that wait to be freed. They are kept by stripe only so that writers seldom share a list. */
typedef struct creel_retired {
    creel_mutex mutex; /* guards all below. No other is taken under it */
    void **blocks;     /* the first `count` await a grace period. The others are NULL, or have had theirs */
    size_t count, capacity;
    size_t bytes; /* of the first `count` */
} creel_retired;

typedef struct creel_reader {
    _Alignas(
        CREEL_CACHE_LINE) _Atomic uint32_t claims; /* twice the reads that have ended, plus 1 during one */
    _Atomic uint64_t tally;                        /* written only under a claim */
    _Alignas(CREEL_CACHE_LINE) creel_retired retired;
} creel_reader;

/* Starts zeroed, with no stripes. Keep it on a cache line that is seldom written. */
typedef struct creel_readers {
    _Atomic(creel_reader *) stripes;
    _Atomic unsigned last; /* the last stripe's number, which is set once, before `stripes` */
} creel_readers;

/* Makes the stripes, unless they exist. It does nothing under a race detector or without the memory, and then
 * reads go on locking.
 *
 * A writer that has not seen the stripes frees memory at once. So the container keeps readers out of each
 * part, by an odd version word, until a thread that holds that part's mutex has seen them. Every later holder
 * then sees them too. */
CREEL_COLD void creel_readers_start(creel_readers *readers);
/* Frees the stripes and all that was retired. */
void creel_readers_destroy(creel_readers *readers);

static CREEL_INLINE creel_reader *creel_readers_stripes(const creel_readers *readers)
{
    return atomic_load_explicit(&readers->stripes, memory_order_acquire);
}

static CREEL_INLINE unsigned creel_readers_last(const creel_readers *readers)
{
    return atomic_load_explicit(&readers->last, memory_order_relaxed);
}

static CREEL_INLINE bool creel_reader_try_claim(creel_reader *reader)
{
    CREEL_BEFORE_ATOMIC();
    /* The fence also acquires the last holder's tally. */
    if (atomic_fetch_or_explicit(&reader->claims, 1, memory_order_relaxed) & 1)
        return false;
    CREEL_FENCE_AFTER_UPDATE();
    return true;
}

/* For a thread whose usual stripe is taken. It keeps the one that it finds, so threads soon stop meeting. */
CREEL_COLD creel_reader *creel_readers_enter_another(creel_readers *readers);

/* The stripe that the thread tries first. There must be stripes. */
static CREEL_INLINE creel_reader *creel_readers_usual(const creel_readers *readers)
{
    creel_reader *stripes = creel_readers_stripes(readers);
    return &stripes[creel_self.stripe & creel_readers_last(readers)];
}

/* NULL if there are no stripes, or none is free. The caller then takes the lock. */
static CREEL_INLINE creel_reader *creel_readers_enter(creel_readers *readers)
{
    if (!creel_readers_stripes(readers))
        return NULL;
    creel_reader *usual = creel_readers_usual(readers);
    return CREEL_LIKELY(creel_reader_try_claim(usual)) ? usual : creel_readers_enter_another(readers);
}

/* Release: the reader's loads come before the free of a writer that sees this. */
static CREEL_INLINE void creel_reader_leave(creel_reader *reader)
{
    CREEL_BEFORE_ATOMIC();
    const uint32_t claims = atomic_load_explicit(&reader->claims, memory_order_relaxed);
    atomic_store_explicit(&reader->claims, claims + 1, memory_order_release);
}

/* Counts something, such as a cache's hit, before the reader leaves. */
static CREEL_INLINE void creel_reader_tally(creel_reader *reader)
{
    const uint64_t before = atomic_load_explicit(&reader->tally, memory_order_relaxed);
    atomic_store_explicit(&reader->tally, before + 1, memory_order_relaxed);
}

/* The sum of the tallies, with every read that ended before this call. */
uint64_t creel_readers_total(const creel_readers *readers);

void creel_readers_defer_free(creel_readers *readers, void *block, size_t size);

/* Frees a block of about `size` bytes, which a reader that enters from now on cannot reach. It cannot fail.
 */
static CREEL_INLINE void creel_readers_retire(creel_readers *readers, void *block, size_t size)
{
    if (creel_readers_stripes(readers))
        creel_readers_defer_free(readers, block, size);
    else
        creel_free(block);
}

/* For the end of a clear: frees all that was retired, unless a reader has stalled. */
void creel_readers_collect(creel_readers *readers);

#endif
