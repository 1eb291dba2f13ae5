/* task_done and join, which need only the consumer side. */
#include "base/clock.h"
#include "queue/internal.h"

creel_status creel_queue_task_done(creel_queue *queue, size_t count)
{
    creel_status status = creel_check_call(queue, true);
    if (status != CREEL_OK)
        return status;
    creel_mutex *mutex = creel_side_mutex(queue, &queue->consumer);
    creel_wakeups wakeups = {0};
    creel_mutex_lock(mutex);
    const uint64_t in_hand = queue->consumer.count - queue->discarded - queue->done;
    if (count > in_hand) {
        status = CREEL_RANGE;
    } else {
        queue->done += count;
        /* The first two tests spare a busy queue the read of the producer's cache line. */
        if (queue->joiners.count > 0 && count == in_hand && creel_queue_unfinished_locked(queue) == 0)
            creel_waitq_claim_all(&queue->joiners, &wakeups);
    }
    creel_unlock_and_wake(mutex, &wakeups);
    return status;
}

/* Joiners are let through, not asked to look again, so a put that follows at once cannot hold them. */
creel_status creel_queue_join(creel_queue *queue, creel_timeout timeout)
{
    creel_status status = creel_check_call(queue, true);
    if (status != CREEL_OK)
        return status;
    creel_mutex *mutex = creel_side_mutex(queue, &queue->consumer);
    creel_waiter waiter = {0};
    creel_mutex_lock(mutex);
    if (creel_queue_unfinished_locked(queue) > 0)
        status = creel_waitq_wait(&queue->joiners, mutex, &waiter, creel_deadline(timeout), NULL);
    creel_mutex_unlock(mutex);
    return status;
}
