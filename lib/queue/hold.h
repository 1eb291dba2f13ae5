/* Holding the whole queue. */
#ifndef CREEL_LIB_QUEUE_HOLD_H
#define CREEL_LIB_QUEUE_HOLD_H

#include "queue/internal.h"

static CREEL_INLINE void creel_queue_hold(creel_queue *queue)
{
    creel_mutex_lock(&queue->producer.mutex);
    if (queue->order != CREEL_FIFO)
        return;
    creel_mutex_lock(&queue->consumer.mutex);
    queue->ring.head = (size_t)queue->consumer.count + queue->skew;
    queue->ring.count = creel_queue_size_held(queue);
}

/* Checks a public call, and holds the whole queue if it returns CREEL_OK. */
static inline creel_status creel_queue_enter(creel_queue *queue, bool valid)
{
    const creel_status status = creel_check_call(queue, valid);
    if (status == CREEL_OK)
        creel_queue_hold(queue);
    return status;
}

/* For a call that has changed nothing. */
static CREEL_INLINE void creel_queue_unlock(creel_queue *queue)
{
    if (queue->order == CREEL_FIFO)
        creel_mutex_unlock(&queue->consumer.mutex);
    creel_mutex_unlock(&queue->producer.mutex);
}

/* For a call that has changed anything: brings counts, memory and descriptors up to date, unlocks the queue,
 * and wakes whoever can now go on. It touches nothing of the queue after the last unlock. */
void creel_queue_settle_and_unlock(creel_queue *queue);

#endif
