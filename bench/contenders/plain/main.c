/* What a C programmer would write with pthreads alone. */
#include "calls.h"

static const struct contender contenders[] = {
    {"plain", FIFO, OLDEST_FIRST, .sequence = &queue_calls},
    {"plain", LIFO, NEWEST_FIRST, .sequence = &queue_calls},
    {"plain", PRIORITY, .sequence = &heap_calls},
    {"plain", LIST, NEWEST_FIRST, .sequence = &list_calls},
    {"plain", DEQUE, OLDEST_FIRST, .sequence = &list_calls},
    {"plain", COUNTER, .keyed = &counter_calls},
    {"plain", DICT, .keyed = &dict_calls},
    {"plain", TEXT_DICT, .keyed = &dict_calls},
    {"plain", LRU_CACHE, .keyed = &cache_calls},
    {"plain", ADAPTIVE_CACHE, .keyed = &cache_calls},
    {"plain", TIMERS, .timers = &timer_calls},
    {"plain-once", LAZY, .sequence = &once_calls},
    {"plain-ring", FIFO, .sequence = &ring_calls},
    {0},
};

int main(void)
{
    return serve(contenders, "");
}
