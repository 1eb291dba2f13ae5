/* Small things that tests of the containers share. */
#ifndef TESTS_ITEMS_H
#define TESTS_ITEMS_H

#include "support/harness.h"

#define INT(value) (&(int){value})
#define OWNED(value) (&(int *){test_owned_new(value)})

#define REQUIRE_INVALID(call) REQUIRE_STATUS(call, CREEL_INVALID)

#define REQUIRE_TEXT(actual, expected) test_same_text(__FILE__, __LINE__, actual, expected)
void test_same_text(const char *file, int line, const char *actual, const char *expected);

/* Requires a snapshot to print as `expected`, and destroys it. */
#define REQUIRE_PRINTS(snapshot, expected) test_prints(__FILE__, __LINE__, snapshot, expected)
void test_prints(const char *file, int line, creel_snapshot *snapshot, const char *expected);

/* Predicates on an int. */
bool test_is_even(const void *item, void *ctx);
bool test_always(const void *item, void *ctx);

/* Whether `fd` polls readable within `milliseconds`; -1 waits for good. */
bool test_is_readable(int fd, int milliseconds);

#endif
