#ifndef BENCH_PLAIN_CALLS_H
#define BENCH_PLAIN_CALLS_H

#include "contender.h"

enum { OLDEST_FIRST, NEWEST_FIRST };

extern const struct sequence_calls queue_calls, heap_calls, list_calls, once_calls, ring_calls;
extern const struct keyed_calls counter_calls, dict_calls, cache_calls;
extern const struct timer_calls timer_calls;

#endif
