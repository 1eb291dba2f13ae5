/* The allocation sweep: each call is made again and again, with each allocation or `copy` failing in turn. */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include "support/keyed.h"

int mutexes_held(void);
/* test_type_owned, with a `copy` that is refused as an allocation would be. */
extern const creel_type fallible_type;

enum { BATCH = 20, NEW = 1 << 20 };

/* An object that holds `count` items, numbered from 0, and what one call on it was given and gave back. */
typedef struct subject {
    void *object;
    creel_subscription *subscription;
    size_t variant, count;
    int *offered[BATCH];
    size_t offered_count, done;
    int *received[2];
    creel_snapshot *snapshot;
    uint64_t digest;
} subject;

/* Makes items for a call. The sweep frees those that a failed call leaves with it. */
int **offer(subject *test, size_t count);
/* Adds to the digest that stands for the object's contents. */
void note(subject *test, int64_t fact);
/* Notes the snapshot's contents, and destroys it. */
void note_snapshot(subject *test, creel_snapshot *snapshot);
bool is_even(const void *item, void *ctx);
creel_action store_offered(const void *current, void *next, void *test);

typedef struct call {
    const char *name;
    creel_status (*run)(subject *test);
    /* The sweep requires that a call which CAN_FAIL is seen to. */
    enum { NEVER_FAILS, CAN_FAIL } promise;
    /* Does by other means what a failure leaves done. NULL: a failure changes nothing. */
    void (*leftover)(subject *test, size_t done);
    /* A load whose value cannot be kept still gives it to the caller, and changes nothing else. */
    void (*unkept)(subject *test);
} call;
#define CALL(function, ...)                                                                                  \
    {                                                                                                        \
        .name = #function, .run = (function), .promise = __VA_ARGS__                                         \
    }

typedef struct family {
    size_t variants;
    creel_status (*create)(subject *test);
    void (*add)(subject *test, int number);
    void (*describe)(subject *test); /* may empty the object */
    void (*destroy)(subject *test);
    /* How a snapshot's values are noted. */
    enum { OWNED_IN_ORDER, OWNED_BY_KEY, COUNTS } values;
} family;

/* Sweeps the family's create, and each of its calls, as a test each. */
#define SWEEP(family, calls)                                                                                 \
    TEST(sweep_##family##_create)                                                                            \
    {                                                                                                        \
        sweep_create(&(family));                                                                             \
    }                                                                                                        \
    TEST_EACH(sweep_##family, COUNT_OF(calls))                                                               \
    {                                                                                                        \
        sweep_call(&(family), &(calls)[_i]);                                                                 \
    }
void sweep_create(const family *kind);
void sweep_call(const family *kind, const call *tried);

#endif
