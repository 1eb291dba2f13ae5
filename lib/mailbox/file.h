/* A handle on a mailbox file, and what the files of that back end share. docs/mailbox.md has the design.
 *
 * The process may be killed between any two instructions, with or without a lock. So each change to the file
 * is prepared where nobody looks, and then committed by one store, and whoever takes a lock first finishes
 * what its last holder had committed. */
#ifndef CREEL_LIB_MAILBOX_FILE_H
#define CREEL_LIB_MAILBOX_FILE_H

#include "mailbox/format.h"
#include "mailbox/registry.h"
#include "sync/futex.h"

#include <limits.h>

typedef struct creel_file {
    creel_mailbox base;
    creel_file_layout layout;
    uint64_t number; /* names this handle in locks and leases */
    /* The handle is alive for as long as `presence_fd` locks the byte at offset `number`. That description is
     * never mapped, so that closing it is enough to release the lock. */
    int mapped_fd, presence_fd;

    /* Guarded by the file's put lock. */
    _Alignas(CREEL_CACHE_LINE) uint64_t known_free; /* the free cursor is at least this */

    /* Guarded by the file's get lock. */
    _Alignas(CREEL_CACHE_LINE) uint64_t known_count; /* at least this many have been put */
    uint64_t held;                                   /* leases that this handle owns */
    int64_t next_reclaim;                            /* when to look for dead owners, on the coarse clock */
} creel_file;

static inline creel_file *creel_file_of(creel_mailbox *mailbox)
{
    return CREEL_CONTAINER_OF(mailbox, creel_file, base);
}

/* wait.c: locks, sleeps and wake-ups. */

/* No sleep lasts longer, for a waker may die before it wakes anyone. */
#define CREEL_FILE_TICK (50 * CREEL_MILLISECOND)

/* The waiting that one call does. It starts zeroed, but for `timeout`. */
typedef struct creel_file_wait {
    creel_timeout timeout; /* becomes absolute once the call has to wait */
    uint64_t stop_mark;
    uint32_t signal_value;
    bool is_expected; /* wakers know of this waiter, so its next pause is a sleep on `signal_value` */
    bool has_slept;   /* it may have used up a wake-up, and has yet to pass that on */
} creel_file_wait;

bool creel_file_is_alive(const creel_file *file, uint64_t number);

/* Takes a lock that is free or abandoned, or soon becomes so. */
bool creel_file_try_lock(const creel_file *file, creel_file_lock *lock);
CREEL_COLD creel_status creel_file_lock_contended(const creel_file *file, creel_file_lock *lock,
                                                  creel_file_wait *wait);

/* Gives CREEL_OK, CREEL_TIMEOUT or CREEL_CANCELLED. If `wait` is NULL, nothing ends the wait. */
static CREEL_INLINE creel_status creel_file_acquire(const creel_file *file, creel_file_lock *lock,
                                                    creel_file_wait *wait)
{
    if (CREEL_LIKELY(creel_file_lock_take(lock, 0, file->number)))
        return CREEL_OK;
    return creel_file_lock_contended(file, lock, wait);
}

/* For a call that has found that it cannot go on, and holds no lock. CREEL_OK means that it should look
 * again; the others are `ran_out` and CREEL_CANCELLED. It first spins for `progress`, if any, to move on from
 * `seen`. A cancellation point. */
creel_status creel_file_pause(creel_file_wait *wait, creel_file_signal *signal, creel_file_word *progress,
                              uint64_t seen, creel_status ran_out);

enum { CREEL_WAKE_ALL = INT_MAX };

/* A waker clears the signal although others may still sleep. So a waiter that has slept sets it again before
 * it looks, and wakes the next one if it leaves anything for that one to do. */
static CREEL_INLINE void creel_file_wake(creel_file_signal *signal, int count)
{
    if (count > 0 && creel_file_signal_claim(signal))
        creel_futex_wake(signal, count, CREEL_ALL_PROCESSES);
}

/* put.c */

/* Finishes a put that a dead holder of the put lock had committed. Returns the count of messages. */
uint64_t creel_file_settle_put_locked(const creel_file *file);
creel_status creel_file_put(creel_mailbox *mailbox, const creel_key *messages, size_t count, size_t *done,
                            creel_timeout timeout);
creel_status creel_file_seal(creel_mailbox *mailbox);

/* lease.c: changes to the ledger and the leases. */

/* How many waiters of each kind to wake after unlocking. Starts zeroed. */
typedef struct creel_file_deferred {
    int getters, putters, joiners;
} creel_file_deferred;

static CREEL_INLINE void creel_file_unlock_getters(const creel_file *file,
                                                   const creel_file_deferred *deferred)
{
    creel_file_control *control = file->layout.control;
    creel_file_lock_release(&control->get_lock);
    creel_file_wake(&control->items, deferred->getters);
    creel_file_wake(&control->room, deferred->putters);
    creel_file_wake(&control->idle, deferred->joiners);
}

/* The first step after taking the get lock. It finishes a change that a dead holder had committed. */
creel_status creel_file_recover_locked(const creel_file *file, creel_file_deferred *deferred);
/* Takes the get lock and recovers. After a failure the lock is not held. */
creel_status creel_file_lock_getters(const creel_file *file, creel_file_wait *wait,
                                     creel_file_deferred *deferred);
/* Whether any message has yet to be delivered for the first time. */
bool creel_file_has_queued_locked(creel_file *file);

/* Each leases a message to this handle, and fills in `receipt` and `first_block`. With CREEL_TOO_BIG, it sets
 * only the receipt's size. The caller has seen that there is such a message. */
creel_status creel_file_lease_queued_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                            uint32_t *first_block);
creel_status creel_file_lease_returned_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                              uint32_t *first_block);
creel_status creel_file_finish_lease_locked(creel_file *file, uint32_t index, creel_file_deferred *deferred);
creel_status creel_file_return_lease_locked(creel_file *file, uint32_t index, creel_file_deferred *deferred);

/* reclaim.c */

/* Returns the leases of dead handles, and with `is_leaving` this handle's too, oldest message first. */
creel_status creel_file_reclaim_locked(creel_file *file, bool is_leaving, creel_file_deferred *deferred);

/* get.c */

creel_status creel_file_get(creel_mailbox *mailbox, void *buffer, size_t buffer_size, creel_receipt *receipt,
                            creel_timeout timeout);
creel_status creel_file_done(creel_mailbox *mailbox, const creel_receipt *receipt);
creel_status creel_file_give_back(creel_mailbox *mailbox, const creel_receipt *receipt);
creel_status creel_file_join(creel_mailbox *mailbox, creel_timeout timeout);

/* inspect.c */

creel_status creel_file_get_stats(creel_mailbox *mailbox, creel_mailbox_stats *stats, size_t stats_size);
creel_status creel_file_check(creel_mailbox *mailbox, creel_timeout timeout);

#endif
