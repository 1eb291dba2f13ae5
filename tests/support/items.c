#include "support/items.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if CREEL_HAS_UNIX
#include <poll.h>
#endif

void test_same_text(const char *file, int line, const char *actual, const char *expected)
{
    if (strcmp(actual, expected) == 0)
        return;
    char message[1024];
    snprintf(message, sizeof message, "got '%s', not '%s'", actual, expected);
    test_fail(file, line, message);
}

void test_prints(const char *file, int line, creel_snapshot *snapshot, const char *expected)
{
    int state; /* files, unlike the print itself, are cancellation points */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    char *text = calloc(strlen(expected) + 2, 1); /* a byte more, to show a text that is too long */
    FILE *out = tmpfile();
    REQUIRE(text && out);
    pthread_setcancelstate(state, &state);
    REQUIRE_OK(creel_snapshot_print(snapshot, out));
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    REQUIRE(fseek(out, 0, SEEK_SET) == 0 && fread(text, 1, strlen(expected) + 1, out) > 0);
    REQUIRE_EQ(fclose(out), 0);
    pthread_setcancelstate(state, &state);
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
#if CREEL_HAS_UNIX
    struct pollfd request = {.fd = fd, .events = POLLIN};
    REQUIRE(poll(&request, 1, milliseconds) >= 0);
    REQUIRE_EQ(request.revents & ~POLLIN, 0);
    return request.revents != 0;
#else
    (void)fd, (void)milliseconds;
    abort();
#endif
}
