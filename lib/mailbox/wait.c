/* Waiting for a lock in the file, and for what other processes do. A waiter leaves nothing in the file that
 * would have to be cleaned up after its death, so nobody queues for a lock: contenders poll it. */
#include "base/clock.h"
#include "mailbox/file.h"
#include "mailbox/os.h"
#include "sync/spin.h"
#include "sync/waitq.h"

#if CREEL_HAS_MAILBOX_FILES

enum {
    FILE_FIRST_SPIN_NS = 250,
    FILE_LAST_SPIN_NS = 4000,
    FILE_FIRST_NAP_NS = 50000,
    FILE_LAST_NAP_NS = 10000000
};

/* A lock that is held for less than this is only being passed through, and fails nobody's timeout. */
#define FILE_LOCK_GRACE (100 * CREEL_MILLISECOND)

bool creel_file_is_alive(const creel_file *file, uint64_t number)
{
    return number >= CREEL_FILE_FIRST_HANDLE && number < 4 * CREEL_FILE_FIRST_HANDLE &&
           (number == file->number || creel_os_would_conflict(file->mapped_fd, number, 1, CREEL_BYTE_SHARED));
}

bool creel_file_holder_is_alive(const creel_file *file, creel_file_probes *probes, uint64_t number)
{
    const uint64_t dead = ~number;
    uint64_t *answer = NULL;
    for (size_t i = 0; i < 4 && (!answer || *answer != 0); i++) {
        answer = &probes->answers[(number + i) % CREEL_FILE_ANSWERS];
        if (*answer == number || *answer == dead)
            return *answer == number;
    }
    probes->count++;
    *answer = creel_file_is_alive(file, number) ? number : dead;
    return *answer == number;
}

static int64_t file_wait_deadline(creel_file_wait *wait)
{
    wait->timeout = creel_until(creel_deadline(wait->timeout));
    return wait->timeout.ns;
}

/* Acts on pthread_cancel, and says whether the stop event ends the wait. */
static bool file_wait_is_stopped(creel_file_wait *wait)
{
    pthread_testcancel();
    return creel_stop_is_due(&wait->stop_generation);
}

bool creel_file_try_lock(const creel_file *file, creel_file_side *side)
{
    /* Staying away for longer each time lets the holder make many calls from its own cache. */
    uint64_t owner;
    for (int64_t ns = FILE_FIRST_SPIN_NS;; ns *= 2) {
        owner = creel_file_lock_owner(&side->lock);
        if (owner == 0 && creel_file_lock_take(&side->lock, 0, file->number))
            return true;
        if (!creel_host.spins || ns > FILE_LAST_SPIN_NS)
            break;
        creel_spin_pause(ns);
    }
    /* No number is used twice, so an owner that is found dead cannot have the lock again by now. */
    if (creel_file_is_alive(file, owner) || !creel_file_lock_take(&side->lock, owner, file->number))
        return false;
    if (owner != 0)
        creel_file_mark_set(&side->needs_repair, true);
    return true;
}

creel_status creel_file_lock_contended(const creel_file *file, creel_file_side *side, creel_file_wait *wait)
{
    if (creel_file_try_lock(file, side))
        return CREEL_OK;
    const int64_t start = creel_now();
    const int64_t deadline = wait ? file_wait_deadline(wait) : CREEL_NEVER;
    if (wait)
        creel_stop_is_due(
            &wait->stop_generation); /* from here on, even a set that is cleared at once counts */

    for (int64_t nap = FILE_FIRST_NAP_NS;; nap = creel_earlier(2 * nap, FILE_LAST_NAP_NS)) {
        creel_nap(nap);
        /* The clock is read first, so that a waiter that was itself stopped meanwhile tries once more. */
        const int64_t now = creel_now();
        if (creel_file_try_lock(file, side))
            return CREEL_OK;
        if (now >= deadline && now - start >= FILE_LOCK_GRACE)
            return CREEL_TIMEOUT;
        /* A call that has not had to sleep is not stopped by a holder that is only passing through. */
        if (wait && now < deadline && (wait->has_slept || now - start >= CREEL_FILE_TICK) &&
            file_wait_is_stopped(wait))
            return CREEL_CANCELLED;
    }
}

creel_status creel_file_pause(creel_file_wait *wait, creel_file_signal *signal, creel_file_word *progress,
                              uint64_t seen, creel_status ran_out)
{
    const int64_t deadline = file_wait_deadline(wait);
    if (creel_has_passed(deadline))
        return ran_out;
    if (wait->is_expected) {
        if (file_wait_is_stopped(wait))
            return CREEL_CANCELLED;
        const int64_t end = wait->alarm != 0 ? creel_earlier(deadline, wait->alarm) : deadline;
        creel_futex_wait(signal, wait->signal_value, creel_earlier(end, creel_now() + CREEL_FILE_TICK),
                         CREEL_ALL_PROCESSES);
        wait->has_slept = true;
    } else if (progress && creel_spin_until_moved(progress, seen, true, deadline)) {
        return CREEL_OK;
    }
    wait->signal_value = creel_file_signal_expect(signal);
    wait->is_expected = true;
    return CREEL_OK;
}

/* It never waits for one lock while it has the other, so a stopped putter cannot hold up getters through it,
 * nor the reverse. */
creel_status creel_file_lock_both(const creel_file *file, creel_file_wait *wait)
{
    creel_file_side *const sides[] = {&file->layout.control->putters, &file->layout.control->getters};
    for (size_t first = 0;; first = 1 - first) {
        const creel_status status = creel_file_acquire(file, sides[first], wait);
        if (status != CREEL_OK || creel_file_try_lock(file, sides[1 - first]))
            return status;
        creel_file_lock_clear(&sides[first]->lock);
    }
}

#endif
