/* The calls that read, move or remove items without getting them. */
#include "item/discards.h"
#include "item/dispose.h"
#include "item/snapshot.h"
#include "queue/hold.h"
#include "queue/storage.h"

creel_status creel_queue_peek(creel_queue *queue, void *item)
{
    creel_status status = creel_queue_enter(queue, item && queue && creel_type_is_readable(&queue->type));
    if (status != CREEL_OK)
        return status;
    const void *next = creel_queue_next_held(queue);
    status = next ? creel_item_read(&queue->type, queue, item, next) : creel_queue_lack_held(queue);
    creel_queue_unlock(queue);
    return status;
}

static creel_status copy_ring_held(const creel_queue *queue, creel_snapshot *snapshot)
{
    const creel_ring *ring = &queue->ring;
    creel_status status = CREEL_OK;
    for (size_t i = 0; i < ring->count && status == CREEL_OK; i++) {
        const void *item = creel_ring_at(ring, queue->order == CREEL_FIFO ? i : ring->count - 1 - i);
        status = creel_snapshot_copy_in(snapshot, queue, creel_bytes(NULL, 0), item);
    }
    return status;
}

/* `copy` gets its own items, in the same places, so it is a heap too. */
static creel_status copy_heap_held(const creel_queue *queue, creel_heap *copy)
{
    const creel_heap *heap = &queue->heap;
    *copy = (creel_heap){.item_size = heap->item_size, .compare = heap->compare, .ctx = heap->ctx};
    if (!creel_heap_reserve(copy, heap->count))
        return CREEL_NO_MEMORY;
    for (; copy->count < heap->count; copy->count++) {
        const creel_heap_node *from = creel_heap_at(heap, copy->count);
        creel_heap_node *to = creel_heap_at(copy, copy->count);
        *to = (creel_heap_node){from->rank, creel_heap_arrival(heap->tags, from)};
        if (creel_item_read(&queue->type, queue, to->item, from->item) != CREEL_OK)
            return CREEL_NO_MEMORY;
    }
    return CREEL_OK;
}

/* Sorting is the slow part, so it is done on the copy, after unlocking. */
static void sort_into(const creel_queue *queue, creel_heap *copy, creel_snapshot *snapshot)
{
    CREEL_ITEM_BUFFER(item, copy->item_size);
    copy->shrink_below = 0;
    const void *outer = creel_guard_enter(queue);
    while (copy->count > 0) {
        creel_heap_remove(copy, 0, item);
        creel_snapshot_move_in(snapshot, creel_bytes(NULL, 0), item);
    }
    creel_guard_leave(outer);
}

creel_status creel_queue_snapshot(creel_queue *queue, creel_snapshot **snapshot)
{
    creel_status status = creel_queue_enter(queue, snapshot && queue && creel_type_is_readable(&queue->type));
    if (status != CREEL_OK)
        return status;
    creel_heap copy = {0};
    creel_snapshot *built = creel_snapshot_new(&queue->type, creel_queue_size_held(queue));
    if (built)
        status = creel_queue_has_heap(queue) ? copy_heap_held(queue, &copy) : copy_ring_held(queue, built);
    else
        status = CREEL_NO_MEMORY;
    creel_queue_unlock(queue);
    if (status == CREEL_OK)
        sort_into(queue, &copy, built);
    creel_heap_dispose(&copy, &queue->type);
    return creel_snapshot_finish(built, status, snapshot);
}

static void discard_and_settle(creel_queue *queue, size_t count, size_t weight)
{
    queue->consumer.count += count;
    queue->discarded += count;
    queue->weight -= weight;
    creel_queue_settle_and_unlock(queue);
}

creel_status creel_queue_clear(creel_queue *queue)
{
    const creel_status status = creel_queue_enter(queue, true);
    if (status != CREEL_OK)
        return status;
    const creel_ring ring = queue->ring;
    const creel_heap heap = creel_heap_take(&queue->heap);
    queue->ring = creel_ring_empty(queue->type.size);
    discard_and_settle(queue, creel_queue_size_held(queue), queue->weight);
    creel_ring_dispose(&ring, &queue->type);
    creel_heap_dispose(&heap, &queue->type);
    return CREEL_OK;
}

struct weighed_match {
    const creel_queue *queue;
    creel_predicate_fn match;
    void *ctx;
    size_t weight; /* of the matches so far */
};

static bool match_and_weigh(const void *item, void *ctx)
{
    struct weighed_match *call = ctx;
    const bool is_match = call->match(item, call->ctx);
    if (is_match && call->queue->weigh)
        call->weight += creel_queue_weigh_held(call->queue, item);
    return is_match;
}

creel_status creel_queue_remove_if(creel_queue *queue, creel_predicate_fn match, void *ctx, size_t *removed)
{
    const creel_status status = creel_queue_enter(queue, match);
    if (status != CREEL_OK)
        return status;
    CREEL_DISCARDS(discards, &queue->type);
    struct weighed_match call = {queue, match, ctx, 0};
    if (!(creel_queue_has_heap(queue)
              ? creel_discards_filter_heap(&discards, &queue->heap, queue, match_and_weigh, &call)
              : creel_discards_filter_ring(&discards, &queue->ring, queue, match_and_weigh, &call))) {
        creel_queue_unlock(queue);
        return CREEL_NO_MEMORY;
    }
    discard_and_settle(queue, discards.count, call.weight);
    if (removed)
        *removed = discards.count;
    creel_discards_drop(&discards);
    return CREEL_OK;
}

/* Holds the whole queue if it returns CREEL_OK. */
static CREEL_INLINE creel_status enter_at_tag(creel_queue *queue, creel_tag tag, size_t *index)
{
    const creel_status status = creel_queue_enter(queue, queue && creel_queue_has_heap(queue));
    if (status != CREEL_OK)
        return status;
    const creel_heap *heap = &queue->heap;
    if (heap->tags && heap->tags->serial == tag.reserved[0] && creel_heap_find(heap, tag.reserved[1], index))
        return CREEL_OK;
    creel_queue_unlock(queue);
    return CREEL_NOT_FOUND;
}

/* A move concerns getters and descriptors only if it changes when the first item is due. */
creel_status creel_queue_move(creel_queue *queue, creel_tag tag, int64_t rank)
{
    size_t index;
    const creel_status status = enter_at_tag(queue, tag, &index);
    if (status != CREEL_OK)
        return status;
    const int64_t first_due = creel_queue_first_due(queue);
    const void *outer = creel_guard_enter(queue);
    creel_heap_rerank(&queue->heap, index, rank);
    creel_guard_leave(outer);
    if (creel_queue_first_due(queue) != first_due)
        creel_queue_settle_and_unlock(queue);
    else
        creel_queue_unlock(queue);
    return CREEL_OK;
}

creel_status creel_queue_withdraw(creel_queue *queue, creel_tag tag, void *item)
{
    size_t index;
    const creel_status status = enter_at_tag(queue, tag, &index);
    if (status != CREEL_OK)
        return status;
    CREEL_ITEM_BUFFER(unwanted, queue->type.size);
    void *taken = item ? item : unwanted;
    const void *outer = creel_guard_enter(queue);
    creel_heap_remove(&queue->heap, index, taken);
    creel_guard_leave(outer);
    discard_and_settle(queue, 1, queue->weigh ? creel_queue_weigh_held(queue, taken) : 0);
    if (!item)
        creel_item_drop(&queue->type, unwanted);
    return CREEL_OK;
}
