#include "support/items.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void test_same_text(const char *file, int line, const char *actual, const char *expected)
{
    if (strcmp(actual, expected) != 0)
        _ck_assert_failed(file, line, expected, "got '%s', not '%s'", actual, expected);
}

void test_prints(const char *file, int line, creel_snapshot *snapshot, const char *expected)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    REQUIRE(out);
    REQUIRE_OK(creel_snapshot_print(snapshot, out));
    REQUIRE_EQ(fclose(out), 0);
    test_same_text(file, line, text, expected);
    free(text);
    creel_snapshot_destroy(snapshot);
}

bool test_is_even(const void *item, void *ctx)
{
    (void)ctx;
    return *(const int *)item % 2 == 0;
}

bool test_always(const void *item, void *ctx)
{
    (void)item;
    (void)ctx;
    return true;
}

bool test_is_readable(int fd, int milliseconds)
{
    struct pollfd request = {.fd = fd, .events = POLLIN};
    REQUIRE(poll(&request, 1, milliseconds) >= 0);
    REQUIRE_EQ(request.revents & ~POLLIN, 0);
    return request.revents != 0;
}
