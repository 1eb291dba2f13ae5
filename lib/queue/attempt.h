/* One attempt at a put or get, which does not wait. */
#ifndef CREEL_LIB_QUEUE_ATTEMPT_H
#define CREEL_LIB_QUEUE_ATTEMPT_H

#include "queue/internal.h"

/* Both move at least one item if they give CREEL_OK, and then touch nothing of the queue after unlocking,
 * unless they discard. */
creel_status creel_queue_try_put(creel_queue *queue, creel_transfer *transfer);
creel_status creel_queue_try_get(creel_queue *queue, creel_transfer *transfer);

#endif
