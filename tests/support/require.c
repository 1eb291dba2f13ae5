#include "support/require.h"

#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 512 };

void test_equal(const char *file, int line, const char *text, int64_t actual, int64_t expected)
{
    if (actual == expected)
        return;
    char message[MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s is %" PRId64 ", not %" PRId64, text, actual, expected);
    test_fail(file, line, message);
}

void test_status(const char *file, int line, const char *text, creel_status actual, creel_status expected)
{
    if (actual == expected)
        return;
    if (!CREEL_HAS_UNIX && actual == CREEL_UNSUPPORTED && strstr(text, "_fd("))
        _Exit(TEST_SKIPPED);
    char message[MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s gave \"%s\", not \"%s\"", text, creel_strerror(actual),
             creel_strerror(expected));
    test_fail(file, line, message);
}
