/* creel is always called through a table of pointers, which holds either the functions that this program is
 * linked with or those of a yardstick. So both are called in the same way, at the cost of a call with
 * -fno-plt. */
#ifndef BENCH_CREEL_CALLS_H
#define BENCH_CREEL_CALLS_H

#include "contender.h"

#include <creel.h>

/* clang-format off */
#define EACH_SYMBOL(X) \
    X(version) X(type_int64) X(snapshot_destroy) X(lazy_create) X(lazy_get) \
    X(queue_create_sized) X(queue_put) X(queue_put_priority) X(queue_put_many) X(queue_get) X(queue_get_many) \
    X(queue_size) X(queue_clear) X(queue_remove_if) X(queue_resize) \
    X(list_create) X(list_append) X(list_pop) X(list_size) X(list_clear) X(list_snapshot) X(list_remove_if) \
    X(list_sort) X(list_reverse) X(list_find) X(list_remove) X(list_append_unique) X(list_insert) \
    X(deque_create) X(deque_push_back) X(deque_pop_front) X(deque_size) X(deque_clear) X(deque_snapshot) \
    X(deque_rotate) \
    X(dict_create) X(dict_set) X(dict_get) X(dict_pop) X(dict_size) X(dict_clear) X(dict_snapshot) \
    X(dict_drain) \
    X(counter_create) X(counter_add) X(counter_get) X(counter_total) X(counter_size) X(counter_clear) \
    X(counter_most_common) X(counter_drain) \
    X(cache_create_sized) X(cache_put) X(cache_get) X(cache_size) X(cache_clear) X(cache_snapshot) \
    X(cache_resize) X(cache_evict) X(cache_get_stats_sized)

/* A yardstick may lack these, which are then NULL. */
#define EACH_NEW_SYMBOL(X) \
    X(tree_create_sized) X(tree_set) X(tree_get) X(tree_pop) X(tree_size) X(tree_for_each) \
    X(queue_snapshot) X(dict_for_each) X(dict_remove_if) X(cache_for_each) X(cache_remove_if) X(cache_expire) \
    X(pool_create_sized) X(pool_submit) X(future_take) X(future_release) \
    X(pool_for) X(dict_get_many) X(queue_put_tagged) X(queue_move)
/* clang-format on */

#define AS_POINTER(name) __typeof__(creel_##name) *(name);
extern struct library {
    EACH_SYMBOL(AS_POINTER)
    EACH_NEW_SYMBOL(AS_POINTER)
} creel;

/* A cache's setting. TEST_CLOCK gives it a TTL on a clock that stands still until pass_the_ttl. */
enum cache_feature { ADAPTIVE = 1, TTL = 2, IDLE = 4, WEIGHTS = 8, TEST_CLOCK = 16 };
void pass_the_ttl(void);

extern const struct sequence_calls queue_calls, priority_calls, list_calls, deque_calls, lazy_calls;
extern const struct keyed_calls counter_calls, dict_calls, cache_calls;
extern const struct keyed_calls tree_calls;
uint64_t tree_sum_range(void *tree, struct key low, size_t limit);
uint64_t dict_sum_many(void *dict, const struct key *keys, size_t count);
extern const struct timer_calls timer_calls;
extern const struct pool_calls pool_calls;
extern const struct loop_calls loop_calls;
extern const struct whole_calls whole_calls;

#endif
