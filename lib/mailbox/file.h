/* A handle on a mailbox file, and what the calls on it share. docs/mailbox.md has the design.
 *
 * The process may be killed between any two instructions, with or without a lock. So each change to the file
 * is prepared where nobody looks, and then committed by one store, and whoever takes a lock from a dead
 * handle first finishes what that had committed. */
#ifndef CREEL_LIB_MAILBOX_FILE_H
#define CREEL_LIB_MAILBOX_FILE_H

#include "mailbox/blocks.h"
#include "mailbox/path.h"
#include "mailbox/registry.h"
#include "sync/futex.h"
#include "sync/waitq.h"

#include <limits.h>

/* The syncs of one handle, which run one at a time. */
typedef struct creel_file_syncs {
    creel_mutex mutex;   /* guards the next four */
    creel_waitq waiters; /* for the one that is running to end */
    uint64_t begun, ended;
    bool needs_index;  /* the next must cover the whole file */
    creel_gauge error; /* the errno of the first to fail */
} creel_file_syncs;

typedef struct creel_file {
    creel_mailbox base;
    creel_file_layout layout;
    uint64_t number; /* names this handle in locks and leases. 0 if it only reads */
    /* The handle is alive for as long as `presence_fd` locks the byte at offset `number`. That description is
     * never mapped, so that closing it is enough to release the lock. */
    int mapped_fd, presence_fd;
    uint32_t process;
    bool is_on_disk, syncs_puts;
    creel_path path;
    creel_gauge next_name_check; /* on the coarse clock */

    /* Guarded by the file's put lock. */
    _Alignas(CREEL_CACHE_LINE) uint64_t known_free; /* the free cursor is at least this */

    /* Guarded by the file's get lock. */
    _Alignas(CREEL_CACHE_LINE) uint64_t known_put; /* the put cursor is at least this */
    uint64_t held;                                 /* leases that this handle owns */
    int64_t next_sweep;                            /* on the coarse clock */

    _Alignas(CREEL_CACHE_LINE) creel_file_syncs syncs;
} creel_file;

static inline creel_file *creel_file_of(creel_mailbox *mailbox)
{
    return CREEL_CONTAINER_OF(mailbox, creel_file, base);
}

/* wait.c: liveness, locks, sleeps and wake-ups. */

/* No sleep lasts longer, for a waker may die before it wakes anyone. */
#define CREEL_FILE_TICK (50 * CREEL_MILLISECOND)

/* The waiting that one call does. It starts zeroed, but for `timeout`. */
typedef struct creel_file_wait {
    creel_timeout timeout; /* becomes absolute once the call has to wait */
    int64_t alarm;         /* when to look again without being woken, or 0 */
    uint64_t stop_generation;
    uint32_t signal_value;
    bool is_expected; /* wakers know of this waiter, so its next pause is a sleep on `signal_value` */
    bool has_slept;   /* it may have used up a wake-up, and has yet to pass that on */
} creel_file_wait;

enum { CREEL_FILE_ANSWERS = 512 };

/* Asking about a holder is a system call, and one may have many leases. This starts zeroed. */
typedef struct creel_file_probes {
    uint64_t answers[CREEL_FILE_ANSWERS]; /* a live handle's number, or the complement of a dead one's */
    uint32_t count;                       /* of system calls */
} creel_file_probes;

bool creel_file_is_alive(const creel_file *file, uint64_t number);
bool creel_file_holder_is_alive(const creel_file *file, creel_file_probes *probes, uint64_t number);

/* Takes a lock that is free or abandoned, or soon becomes so. */
bool creel_file_try_lock(const creel_file *file, creel_file_side *side);
CREEL_COLD creel_status creel_file_lock_contended(const creel_file *file, creel_file_side *side,
                                                  creel_file_wait *wait);

/* Gives CREEL_OK, CREEL_TIMEOUT or CREEL_CANCELLED. If `wait` is NULL, nothing ends the wait. */
static CREEL_INLINE creel_status creel_file_acquire(const creel_file *file, creel_file_side *side,
                                                    creel_file_wait *wait)
{
    if (CREEL_LIKELY(creel_file_lock_take(&side->lock, 0, file->number)))
        return CREEL_OK;
    return creel_file_lock_contended(file, side, wait);
}

creel_status creel_file_lock_both(const creel_file *file, creel_file_wait *wait);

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

/* sync.c. Each gives CREEL_OK, or CREEL_UNCONFIRMED if this or any earlier sync of the handle failed. None is
 * a cancellation point. */

/* `joins` is the control's, from before the put wrote anything. */
creel_status creel_file_sync_put(creel_file *file, uint64_t joins);
creel_status creel_file_sync_all(creel_file *file);
/* Only looks for an earlier failure. */
creel_status creel_file_sync_status(creel_file *file);

/* put.c */

/* The first step after taking the put lock. */
void creel_file_repair_puts_locked(const creel_file *file);
creel_status creel_file_put(creel_mailbox *mailbox, const creel_key *messages, size_t count, size_t *done,
                            creel_timeout timeout);
creel_status creel_file_seal(creel_mailbox *mailbox);
creel_status creel_file_sync(creel_mailbox *mailbox);

/* lease.c: changes to the ledger and the leases. */

/* How many waiters of each kind to wake after unlocking. Starts zeroed. */
typedef struct creel_file_deferred {
    int getters, putters, joiners;
} creel_file_deferred;

static CREEL_INLINE void creel_file_unlock_getters(const creel_file *file,
                                                   const creel_file_deferred *deferred)
{
    creel_file_control *control = file->layout.control;
    creel_file_lock_clear(&control->getters.lock);
    creel_file_wake(&control->items, deferred->getters);
    creel_file_wake(&control->room, deferred->putters);
    creel_file_wake(&control->idle, deferred->joiners);
}

/* The first step after taking the get lock. */
void creel_file_repair_gets_locked(const creel_file *file, creel_file_deferred *deferred);

static CREEL_INLINE creel_status creel_file_lock_getters(const creel_file *file, creel_file_wait *wait,
                                                         creel_file_deferred *deferred)
{
    creel_file_side *side = &file->layout.control->getters;
    const creel_status status = creel_file_acquire(file, side, wait);
    if (status == CREEL_OK && CREEL_UNLIKELY(creel_file_mark_read(&side->needs_repair)))
        creel_file_repair_gets_locked(file, deferred);
    return status;
}

/* Whether any message has yet to be delivered for the first time. */
static CREEL_INLINE bool creel_file_has_queued_locked(creel_file *file, const creel_file_ledger *ledger)
{
    if (file->known_put <= ledger->take)
        file->known_put = creel_file_word_read(&file->layout.control->put);
    return file->known_put > ledger->take;
}

/* What a get has taken, and needs in order to copy it. */
typedef struct creel_file_delivery {
    creel_file_head head;
    uint32_t first_block;
} creel_file_delivery;

/* When a message may be delivered again. */
typedef struct creel_file_rest {
    int64_t now, wall_now, length;
} creel_file_rest;

creel_file_rest creel_file_rest_for(creel_timeout delay);

/* Each leases a message to this handle. With CREEL_TOO_BIG, it sets only the receipt's size. The caller has
 * seen that there is such a message. */
creel_status creel_file_lease_queued_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                            creel_file_delivery *delivery);
creel_status creel_file_lease_returned_locked(creel_file *file, size_t max_size, creel_receipt *receipt,
                                              creel_file_delivery *delivery);
/* The lease that a receipt stands for, or NULL if that delivery is over or is another handle's. */
creel_file_lease *creel_file_lease_of_locked(const creel_file *file, const creel_receipt *receipt);
creel_status creel_file_finish_lease_locked(creel_file *file, creel_file_lease *lease,
                                            creel_file_deferred *deferred);
creel_status creel_file_return_lease_locked(creel_file *file, creel_file_lease *lease, creel_file_rest rest,
                                            bool was_tried, creel_file_deferred *deferred);

/* sweep.c: bringing back the messages of dead handles. */

/* If it says so, the caller must unlock and sweep. */
bool creel_file_claim_sweep_locked(creel_file *file);
/* For a caller that holds no lock. `lease_bound` is the ledger's. */
creel_status creel_file_sweep(creel_file *file, uint32_t lease_bound, creel_file_wait *wait);
/* Returns every lease of one handle, which is dead or is this one. */
creel_status creel_file_return_all(creel_file *file, uint64_t owner, creel_file_rest rest,
                                   creel_file_wait *wait);

/* get.c */

creel_status creel_file_get(creel_mailbox *mailbox, void *buffer, size_t buffer_size, creel_receipt *receipt,
                            creel_timeout timeout);
creel_status creel_file_done(creel_mailbox *mailbox, const creel_receipt *receipt);
creel_status creel_file_give_back(creel_mailbox *mailbox, const creel_receipt *receipt);
creel_status creel_file_give_back_after(creel_mailbox *mailbox, const creel_receipt *receipt,
                                        creel_timeout delay);
creel_status creel_file_put_back(creel_mailbox *mailbox, const creel_receipt *receipt);
creel_status creel_file_join(creel_mailbox *mailbox, creel_timeout timeout);

/* inspect.c */

creel_status creel_file_get_stats(creel_mailbox *mailbox, creel_mailbox_stats *stats, size_t stats_size);
creel_status creel_file_check(creel_mailbox *mailbox, creel_timeout timeout);
creel_status creel_file_for_each(creel_mailbox *mailbox,
                                 bool (*visit)(const creel_message *message, void *ctx), void *ctx);

/* session.c: what the first handle to open the file does, and the last to close it. */

/* Maps the file and joins its users. With `sizes`, it must be the only one, and resizes the file first. */
creel_status creel_file_enter(creel_file *file, const creel_mailbox_options *sizes);
/* Maps the file for reading. `is_lenient` is as for creel_label_find_layout. */
creel_status creel_file_enter_to_read(creel_file *file, bool is_lenient);
void creel_file_leave(creel_file *file);
/* Whether another handle that can write, of release 1.1 or later, has the file open. */
bool creel_file_has_writers(const creel_file *file);

/* open.c */

/* Makes a handle with its descriptors, which has not entered yet. The caller has deferred cancellation, and
 * must close it even after a failure. */
creel_status creel_file_open(creel_file **opened, const char *path, const creel_mailbox_options *options);
/* creel_file_enter, after which every call is allowed. */
creel_status creel_file_start(creel_file *file, const creel_mailbox_options *sizes);
/* It does nothing for NULL, and leaves errno alone. */
void creel_file_close(creel_file *file);

#endif
