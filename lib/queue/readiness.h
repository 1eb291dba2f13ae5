/* A queue's two descriptors. */
#ifndef CREEL_LIB_QUEUE_READINESS_H
#define CREEL_LIB_QUEUE_READINESS_H

#include "queue/internal.h"

/* The caller then settles the queue, which makes the descriptor ready if it should be. */
creel_status creel_queue_open_descriptor_held(creel_queue *queue, creel_readiness readiness, int *fd);
void creel_queue_update_descriptors_held(creel_queue *queue);

#endif
