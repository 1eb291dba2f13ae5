/* A binary heap under a mutex, in which each timer knows its index. */
#include "calls.h"

#include <pthread.h>

struct timers {
    pthread_mutex_t mutex;
    size_t count;
    struct node {
        int64_t due;
        size_t timer;
    } * heap;
    size_t *indexes;
};

static void place(struct timers *timers, size_t index, struct node node)
{
    timers->heap[index] = node;
    timers->indexes[node.timer] = index;
}

static void *create(size_t count, int64_t due)
{
    struct timers *timers = allocate(sizeof *timers);
    *timers = (struct timers){PTHREAD_MUTEX_INITIALIZER, count, allocate(count * sizeof *timers->heap),
                              allocate(count * sizeof *timers->indexes)};
    for (size_t i = 0; i < count; i++)
        place(timers, i, (struct node){due, i});
    return timers;
}

static void move(void *handle, size_t timer, int64_t due)
{
    struct timers *timers = handle;
    const struct node *heap = timers->heap;
    pthread_mutex_lock(&timers->mutex);
    size_t index = timers->indexes[timer];
    for (; index > 0 && due < heap[(index - 1) / 2].due; index = (index - 1) / 2)
        place(timers, index, heap[(index - 1) / 2]);
    for (size_t child; (child = 2 * index + 1) < timers->count; index = child) {
        child += child + 1 < timers->count && heap[child + 1].due < heap[child].due;
        if (heap[child].due >= due)
            break;
        place(timers, index, heap[child]);
    }
    place(timers, index, (struct node){due, timer});
    pthread_mutex_unlock(&timers->mutex);
}

static size_t first(void *timers)
{
    return ((struct timers *)timers)->heap[0].timer;
}

const struct timer_calls timer_calls = {create, move, first};
