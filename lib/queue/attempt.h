/* One attempt at a put or get, which does not wait. */
#ifndef CREEL_LIB_QUEUE_ATTEMPT_H
#define CREEL_LIB_QUEUE_ATTEMPT_H

#include "queue/internal.h"

/* Both move at least one item if they give CREEL_OK, and then touch nothing of the queue after unlocking,
 * unless they discard. */
creel_status creel_queue_try_put(creel_queue *queue, creel_transfer *transfer);
creel_status creel_queue_try_get(creel_queue *queue, creel_transfer *transfer);

/* The rest of such an attempt, for a FIFO whose own side is locked and has found that it cannot do it alone.
 * `seen` is the other side's count. */
creel_status creel_fifo_unlock_and_put(creel_queue *queue, creel_transfer *transfer, uint64_t seen);
creel_status creel_fifo_unlock_and_get(creel_queue *queue, creel_transfer *transfer, uint64_t seen);

#endif
