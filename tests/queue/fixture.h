/* What the tests of queues share. Unless a function takes a type, items are ints. */
#ifndef TESTS_QUEUE_FIXTURE_H
#define TESTS_QUEUE_FIXTURE_H

#include "config.h"

#include "base/system.h"
#include "support/clock.h"
#include "support/items.h"

enum { ORDERS = CREEL_DELAYED + 1, DROPPING_ORDERS = CREEL_LIFO + 1 };

/* Whether a delayed queue can have a CAN_GET descriptor. */
#define HAS_TIMERFD (CREEL_HAS_TIMERFD || CREEL_HAS_KQUEUE)

creel_queue *queue_with(const creel_type *type, creel_queue_options options);
creel_queue *queue_of_ints(int order, size_t capacity);
creel_queue *queue_of_owned(int order, size_t capacity);

/* None of these waits, and each must succeed. */
void queue_put_range(creel_queue *queue, int first, int last);
int queue_take(creel_queue *queue);
creel_queue_stats queue_stats(creel_queue *queue);
int queue_fd(creel_queue *queue, creel_readiness readiness);

/* Requires exactly these items, in this order, to be all that can be taken. */
#define REQUIRE_YIELDS(queue, ...)                                                                           \
    queue_yields(__FILE__, __LINE__, queue, (const int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__})))
void queue_yields(const char *file, int line, creel_queue *queue, const int *items, size_t count);

/* Calls for test_park, which wait for as long as it takes. */
creel_status queue_await_item(void *queue);
creel_status queue_await_room(void *queue);
creel_status queue_await_join(void *queue);

#endif
