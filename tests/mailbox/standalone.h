/* For the mailbox's test programs that run without Check. Each includes this once. */
#ifndef TESTS_MAILBOX_STANDALONE_H
#define TESTS_MAILBOX_STANDALONE_H

#include "support/require.h"

#include <stdlib.h>

/* What the program is trying, for the report of a failure. */
static char trial[200];

void test_fail(const char *file, int line, const char *message) /* NOLINT(misc-definitions-in-headers) */
{
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, trial, message);
    abort();
}

/* The program's one optional argument. */
static inline uint64_t count_argument(int argc, char **argv, uint64_t usual)
{
    return argc > 1 ? strtoull(argv[1], NULL, 10) : usual;
}

#endif
