#include "keyed/cache/timers.h"

static creel_cache_timer *timer_in_heap(const void *item)
{
    return *(creel_cache_timer *const *)item;
}

static void timer_moved(const void *item, size_t index)
{
    timer_in_heap(item)->heap.index = index;
}

void creel_cache_timers_init(creel_cache_timers *timers)
{
    creel_link_init(&timers->queue);
    creel_link_init(&timers->idle);
    timers->heap = (creel_heap){.item_size = sizeof(creel_cache_timer *), .moved = timer_moved};
}

void creel_cache_timers_push(creel_cache_timers *timers, creel_cache_timer *timer)
{
    timer->heap.null = NULL;
    creel_heap_push(&timers->heap, timer->expires, (const void *)&timer);
}

void creel_cache_timers_pull(creel_cache_timers *timers, const creel_cache_timer *timer)
{
    creel_cache_timer *same;
    creel_heap_remove(&timers->heap, timer->heap.index, (void *)&same);
}

static creel_cache_idle *idle_at(const creel_link *link)
{
    return CREEL_CONTAINER_OF(link, creel_cache_idle, link);
}

/* A new entry belongs at the back. Only one that a split moves, while shards are small, goes further. */
void creel_cache_timers_add_idle(creel_cache_timers *timers, creel_cache_idle *idle)
{
    creel_link *successor = &timers->idle;
    while (successor->previous != &timers->idle && idle_at(successor->previous)->expires > idle->expires)
        successor = successor->previous;
    creel_link_append(successor, &idle->link);
}

struct soonest {
    int64_t deadline;
    creel_cache_entry **entry;
};

static void consider_deadline(struct soonest *soonest, int64_t deadline, void *part, uint32_t bytes_before)
{
    if (deadline < soonest->deadline) {
        soonest->deadline = deadline;
        *soonest->entry = (creel_cache_entry *)(void *)((char *)part + bytes_before);
    }
}

int64_t creel_cache_timers_next(const creel_cache_timers *timers, const creel_cache_shape *shape,
                                creel_cache_entry **entry)
{
    struct soonest soonest = {CREEL_NEVER, entry};
    if (!creel_link_is_empty(&timers->queue)) {
        creel_cache_timer *timer = CREEL_CONTAINER_OF(timers->queue.next, creel_cache_timer, link);
        consider_deadline(&soonest, timer->expires, timer, shape->timer);
    }
    if (timers->heap.count > 0) {
        const creel_heap_node *node = creel_heap_at(&timers->heap, 0);
        consider_deadline(&soonest, node->rank, timer_in_heap(node->item), shape->timer);
    }
    if (!creel_link_is_empty(&timers->idle)) {
        creel_cache_idle *idle = idle_at(timers->idle.next);
        consider_deadline(&soonest, idle->expires, idle, shape->idle);
    }
    return soonest.deadline;
}
