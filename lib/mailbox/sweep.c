/* A sweep asks the kernel about each handle that holds a message, and returns the leases of the dead.
 *
 * Each question walks the kernel's list of the file's locks, so among a thousand holders a sweep takes
 * milliseconds. It therefore holds no lock while it asks, and the handles share one schedule: after any of
 * them has swept, none does for about thirty times as long as that took. */
#include "base/clock.h"
#include "mailbox/file.h"

#if CREEL_HAS_MAILBOX_FILES

/* With the tick and the coarse clock's lag, a dead handle's messages come back within 80 ms. */
#define SWEEP_INTERVAL (20 * CREEL_MILLISECOND)

/* The pause is worked out from counts, because the clock would also count the time spent waiting for a CPU.
 * It is about 20 ms for 100 holders, and 400 ms for 1000. */
enum { PAUSE_NS_FOR_A_LEASE = 100, PAUSE_NS_FOR_A_PROBE = 200000, PAUSE_NS_FOR_A_LOCK_WALKED = 200 };

bool creel_file_claim_sweep_locked(creel_file *file)
{
    creel_file_control *control = file->layout.control;
    const int64_t now = creel_now_coarse();
    if (CREEL_LIKELY(now < file->next_sweep))
        return false;
    /* A start that is in the future was read from another clock, and so counts as long ago. */
    if ((uint64_t)now - (uint64_t)control->sweep_began < creel_file_mark_read(&control->sweep_pause))
        return false;
    control->sweep_began = now;
    file->next_sweep = now + SWEEP_INTERVAL;
    return true;
}

creel_status creel_file_return_all(creel_file *file, uint64_t owner, creel_file_rest rest,
                                   creel_file_wait *wait)
{
    const creel_file_layout *layout = &file->layout;
    creel_file_deferred deferred = {0};
    creel_status status = creel_file_lock_getters(file, wait, &deferred);
    if (status != CREEL_OK)
        return status;
    const size_t bound = creel_min(creel_file_ledger_of(layout)->lease_bound, layout->lease_count);
    for (size_t i = 0; i < bound && status == CREEL_OK; i++)
        if (creel_file_mark_read(&layout->leases[i].owner) == owner)
            status = creel_file_return_lease_locked(file, &layout->leases[i], rest, true, &deferred);
    creel_file_unlock_getters(file, &deferred);
    return status;
}

creel_status creel_file_sweep(creel_file *file, uint32_t lease_bound, creel_file_wait *wait)
{
    const creel_file_layout *layout = &file->layout;
    /* With one time for all, the oldest message comes back first. */
    const creel_file_rest rest = creel_file_rest_for(CREEL_NOWAIT);
    creel_file_probes probes = {0};
    creel_status status = CREEL_OK;
    const size_t bound = creel_min(lease_bound, layout->lease_count);
    for (size_t i = 0; i < bound && status == CREEL_OK; i++) {
        const uint64_t owner = creel_file_mark_read(&layout->leases[i].owner);
        if (owner > CREEL_LEASE_RETURNED && !creel_file_holder_is_alive(file, &probes, owner))
            status = creel_file_return_all(file, owner, rest, wait);
    }
    const uint64_t count = probes.count;
    creel_file_mark_set(&layout->control->sweep_pause,
                        bound * (uint64_t)PAUSE_NS_FOR_A_LEASE +
                            count * (PAUSE_NS_FOR_A_PROBE + count * PAUSE_NS_FOR_A_LOCK_WALKED));
    return status;
}

#endif
