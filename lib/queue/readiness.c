#include "queue/readiness.h"

#include "queue/storage.h"

creel_status creel_queue_open_descriptor_held(creel_queue *queue, creel_readiness readiness, int *fd)
{
    creel_status status;
    if (readiness == CREEL_CAN_PUT)
        status = creel_readyfd_open(&queue->can_put, fd);
    else if (queue->order == CREEL_DELAYED)
        status = creel_readyfd_open_timer(&queue->can_get, fd);
    else
        status = creel_readyfd_open(&queue->can_get, fd);
    queue->has_fd |= status == CREEL_OK;
    return status;
}

/* While a favoured putter sleeps, all the room is being saved up for it. */
static bool has_room_for_a_newcomer(const creel_queue *queue, size_t size)
{
    const creel_contender *favoured = queue->consumer.contest.favoured;
    return creel_queue_room(queue, size) > 0 && !(favoured && favoured->is_listed);
}

void creel_queue_update_descriptors_held(creel_queue *queue)
{
    const size_t size = creel_queue_size_held(queue);
    if (queue->order != CREEL_DELAYED)
        creel_readyfd_update(&queue->can_get, size > 0 || queue->closed);
    else if (size > 0)
        creel_readyfd_update_timer(&queue->can_get, creel_queue_first_due(queue));
    else
        creel_readyfd_update_timer(&queue->can_get, queue->closed ? CREEL_PAST : CREEL_NEVER);
    creel_readyfd_update(&queue->can_put,
                         has_room_for_a_newcomer(queue, size) || queue->drop_oldest || queue->closed);
}
