/* Which of a queue's waiters to wake. The caller holds the side that the role waits on. */
#ifndef CREEL_LIB_QUEUE_WAKE_H
#define CREEL_LIB_QUEUE_WAKE_H

#include "queue/internal.h"

/* What there is for the role to do now: items that can be taken, or room. */
size_t creel_queue_work_locked(creel_queue *queue, creel_role role);
/* For a delayed queue whose first item is not yet due: whether no getter will wake in time for it. */
bool creel_queue_needs_timekeeper(const creel_queue *queue);
/* Claims waiters for all the work but `spoken_for`, which the caller is about to do itself if there is that
 * much. */
void creel_queue_offer_locked(creel_queue *queue, creel_role role, size_t spoken_for, creel_wakeups *wakeups);
/* Offers all the work, unlocks `mutex` and wakes. */
void creel_queue_offer_and_unlock(creel_queue *queue, creel_role role, creel_mutex *mutex);

/* Ends a put or get that concerns nobody but this side's waiters, who have the role `waiting`. */
static CREEL_INLINE void creel_side_advance_and_unlock(creel_queue *queue, creel_side *side,
                                                       creel_mutex *mutex, creel_role waiting, size_t moved)
{
    side->count += moved;
    creel_publish(&side->published, side->count);
    if (creel_contest_needs_offer(&side->contest))
        creel_queue_offer_and_unlock(queue, waiting, mutex);
    else
        creel_mutex_unlock(mutex);
}

#endif
