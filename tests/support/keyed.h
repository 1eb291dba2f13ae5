/* What the tests of keyed containers share: keys, signals between threads, loaders and snapshots. */
#ifndef TESTS_KEYED_H
#define TESTS_KEYED_H

#include "support/items.h"

#include <stdatomic.h>

/* Sizes on both sides of each border at which keys are stored differently. */
enum { KEY_SIZE_COUNT = 8, KEY_SIZE_LONGEST = 300 };
extern const size_t test_key_sizes[KEY_SIZE_COUNT];

/* A key that ends in `number`, and sorts by it among keys of one size. It lasts until its block ends. */
#define SIZED_KEY(number, size) test_key((unsigned char[KEY_SIZE_LONGEST]){0}, (size_t)(number), size)
#define KEY(number) SIZED_KEY(number, 16)
#define MIXED_KEY(number) SIZED_KEY(number, test_key_sizes[(size_t)(number) % KEY_SIZE_COUNT])
creel_key test_key(unsigned char *buffer, size_t number, size_t size);
size_t test_key_number(creel_key key);

/* Keys that every call must refuse without reading them. */
enum { BAD_KEY_COUNT = 4 };
extern const struct test_bad_key {
    creel_key key;
    creel_status status;
} test_bad_keys[BAD_KEY_COUNT];

/* A count that orders threads in time, but not in a detector's eyes. Awaiting is a cancellation point. */
typedef atomic_int test_tally;
int test_tally_add(test_tally *tally, int amount);
int test_tally_read(test_tally *tally);
void test_tally_await(test_tally *tally, int at_least);

/* What loaders read. A load reads the value, waits if gated until its turn is allowed, and then gives an
 * item of test_type_owned, or fails if the value is a negated status. */
typedef struct test_source {
    bool gated;
    test_tally value, loads, allowed;
} test_source;
creel_status test_source_load(test_source *source, void *value);
void test_source_set(test_source *source, int value);

/* Takes the owned item that a call handed out and gives its value, or else the negated status. */
int test_outcome(creel_status status, int *const *item);

/* test_type_owned, printing the value pointed to; and the same without `copy`. */
creel_type test_type_printable(void);
creel_type test_type_move_only(void);

/* False where a detector has replaced malloc, and test_heap_bytes sees nothing. */
bool test_heap_is_visible(void);

#endif
