#include "support/items.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

void test_prints(const char *file, int line, creel_snapshot *snapshot, const char *text)
{
    char printed[256] = "";
    FILE *out = fmemopen(printed, sizeof printed, "w");
    REQUIRE(out);
    REQUIRE_OK(creel_snapshot_print(snapshot, out));
    REQUIRE_EQ(fclose(out), 0);
    creel_snapshot_destroy(snapshot);
    if (strcmp(printed, text) != 0)
        test_fail(file, line, printed);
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
