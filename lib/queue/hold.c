#include "queue/hold.h"

#include "queue/readiness.h"
#include "queue/wake.h"

void creel_queue_settle_and_unlock(creel_queue *queue)
{
    creel_ring_trim(&queue->ring);
    if (queue->order == CREEL_FIFO) {
        queue->skew = queue->ring.head - (size_t)queue->consumer.count;
        queue->producer.limit = queue->producer.count;
        queue->consumer.limit = queue->consumer.count;
        queue->is_reserving[CREEL_GETTER] = queue->producer.contest.favoured != NULL;
        queue->is_reserving[CREEL_PUTTER] = queue->consumer.contest.favoured != NULL;
    }
    creel_publish(&queue->producer.published, queue->producer.count);
    creel_publish(&queue->consumer.published, queue->consumer.count);

    creel_wakeups wakeups = {0};
    creel_queue_offer_locked(queue, CREEL_GETTER, 0, &wakeups);
    creel_queue_offer_locked(queue, CREEL_PUTTER, 0, &wakeups);
    if (CREEL_UNLIKELY(queue->joiners.count > 0) && creel_queue_unfinished_locked(queue) == 0)
        creel_waitq_claim_all(&queue->joiners, &wakeups);
    if (CREEL_UNLIKELY(queue->has_fd))
        creel_queue_update_descriptors_held(queue);
    creel_queue_unlock(queue);
    if (wakeups.first)
        creel_wakeups_send(&wakeups);
}
