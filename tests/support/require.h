/* Assertions, for the unit tests and the explorer alike. A passing ck_assert takes a global mutex, which
 * would hide races from a detector, so these do nothing but compare unless they fail. */
#ifndef TESTS_REQUIRE_H
#define TESTS_REQUIRE_H

#include <creel.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Where there are no descriptors, a test that asks for one ends with this exit status. */
enum { TEST_SKIPPED = 77 };

#define REQUIRE(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, #condition))
#define REQUIRE_EQ(actual, expected)                                                                         \
    test_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define REQUIRE_STATUS(call, expected) test_status(__FILE__, __LINE__, #call, call, expected)
#define REQUIRE_OK(call) REQUIRE_STATUS(call, CREEL_OK)

/* The harness and the explorer each define this one. */
_Noreturn void test_fail(const char *file, int line, const char *message);
void test_equal(const char *file, int line, const char *text, int64_t actual, int64_t expected);
void test_status(const char *file, int line, const char *text, creel_status actual, creel_status expected);

#endif
