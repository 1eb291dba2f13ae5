/* The waiting part of a put or get. */
#ifndef CREEL_LIB_QUEUE_WAIT_H
#define CREEL_LIB_QUEUE_WAIT_H

#include "queue/internal.h"

/* One attempt at each queue in turn, for a get. Sets `*which` only if it takes something. */
creel_status creel_queue_try_each(creel_queue *const *queues, size_t count, creel_transfer *transfer,
                                  size_t *which);

/* For a patient transfer that has found each queue full, or empty: waits and tries again, until it has a
 * result or the wait ends. A put has one queue. A cancellation point. */
creel_status creel_queue_wait(creel_queue *const *queues, size_t count, creel_role role,
                              creel_transfer *transfer, size_t *which, int64_t deadline);

#endif
