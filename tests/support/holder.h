/* A queue of each order, a list or a deque behind one interface, for the rules that they share. */
#ifndef TESTS_HOLDER_H
#define TESTS_HOLDER_H

#include <creel.h>

/* The kinds below these are the orders of queue. */
enum { HOLDER_LIST = CREEL_DELAYED + 1, HOLDER_DEQUE, HOLDER_KINDS };

/* One member is set. */
typedef struct test_holder {
    creel_queue *queue;
    creel_list *list;
    creel_deque *deque;
} test_holder;

creel_status holder_create(test_holder *holder, int kind, const creel_type *type);
void holder_destroy(const test_holder *holder);
creel_status holder_put(const test_holder *holder, const void *item);
creel_status holder_take(const test_holder *holder, void *item);
/* Copies the item that holder_take would move out. */
creel_status holder_read(const test_holder *holder, void *item);
creel_status holder_clear(const test_holder *holder);
size_t holder_size(const test_holder *holder);

#endif
