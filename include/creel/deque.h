/* A double-ended queue that never waits for an item. See creel_deque(3). */
#ifndef CREEL_DEQUE_H
#define CREEL_DEQUE_H

#include <creel/lock.h>

CREEL_BEGIN_DECLS

typedef struct creel_deque creel_deque;

/* A push onto a deque of `max_size` items discards one from the other end. 0: unbounded. */
CREEL_MUST_CHECK creel_status creel_deque_create(creel_deque **deque, const creel_type *type,
                                                 size_t max_size);
void creel_deque_destroy(creel_deque *deque);

creel_status creel_deque_push_back(creel_deque *deque, const void *item);
creel_status creel_deque_push_front(creel_deque *deque, const void *item);
/* A NULL `item` drops it. */
creel_status creel_deque_pop_back(creel_deque *deque, void *item);
creel_status creel_deque_pop_front(creel_deque *deque, void *item);
/* Copies an item; -1 is the last. */
creel_status creel_deque_get(creel_deque *deque, ptrdiff_t index, void *item);

/* Each positive step moves the last item to the front. */
creel_status creel_deque_rotate(creel_deque *deque, ptrdiff_t steps);
creel_status creel_deque_clear(creel_deque *deque);
size_t creel_deque_size(creel_deque *deque);
creel_status creel_deque_snapshot(creel_deque *deque, creel_snapshot **snapshot);

/* The deque's own recursive lock. Hold it to make several calls one step. */
creel_lock *creel_deque_get_lock(creel_deque *deque);

CREEL_END_DECLS

#endif
