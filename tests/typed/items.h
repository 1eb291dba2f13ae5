/* Items for the typed wrappers: a struct passed by value, and the harness's counted `int *`. */
#ifndef TESTS_TYPED_ITEMS_H
#define TESTS_TYPED_ITEMS_H

#include "support/harness.h"

struct point {
    int x, y;
};

static inline struct point point(int x)
{
    return (struct point){x, -x};
}

static inline bool is_point(struct point item, int x)
{
    return item.x == x && item.y == -x;
}

/* `ctx` points to the limit. */
static inline bool is_above(const struct point *item, void *ctx)
{
    return item->x > *(const int *)ctx;
}

/* `ctx` points to the amount. */
static inline creel_action advance(const struct point *current, struct point *next, void *ctx)
{
    *next = point((current ? current->x : 0) + *(const int *)ctx);
    return CREEL_STORE;
}

static inline bool copy_owned(int **item)
{
    *item = test_owned_new(**item);
    return true;
}

static inline void drop_owned(int **item)
{
    test_owned_take(*item);
}

static inline int compare_owned(int *const *a, int *const *b)
{
    return (**a > **b) - (**a < **b);
}

#endif
