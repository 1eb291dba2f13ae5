/* Runs the registered tests, each in a process of its own: through Check, or by itself where there is no
 * fork. */
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TESTS = 1024 };

static test_entry registered[MAX_TESTS];
static size_t registered_count;

void test_register(test_entry test)
{
    if (registered_count == MAX_TESTS)
        abort();
    registered[registered_count++] = test;
}

static void require_nothing_alive(void)
{
    REQUIRE_EQ(test_owned_alive(), 0);
}

#if CREEL_HAS_UNIX

#include <check.h>

enum { TIMEOUT_SECONDS = 120 };

void test_fail(const char *file, int line, const char *message)
{
    _ck_assert_failed(file, line, message, NULL);
    abort();
}

void test_skip(const char *reason)
{
    printf("SKIP: %s: %s\n", tcase_name(), reason);
    fflush(stdout);
}

/* One case for each test, so that CK_RUN_CASE can name it. */
int main(int argc, char **argv)
{
    static TTest tests[MAX_TESTS];
    Suite *suite = suite_create(argc > 0 ? argv[0] : "tests");
    for (size_t i = 0; i < registered_count; i++) {
        const test_entry *test = &registered[i];
        tests[i] = (TTest){test->name, test->run, test->file, test->line};
        TCase *tcase = tcase_create(test->name);
        tcase_set_timeout(tcase, TIMEOUT_SECONDS);
        tcase_add_checked_fixture(tcase, NULL, require_nothing_alive);
        tcase_add_loop_test(tcase, &tests[i], 0, test->count);
        suite_add_tcase(suite, tcase);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

#else

#include <process.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 60 };

void test_fail(const char *file, int line, const char *message)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, message);
    _exit(EXIT_FAILURE);
}

void test_skip(const char *reason)
{
    (void)reason;
    _exit(TEST_SKIPPED);
}

static void *end_a_hung_test(void *unused)
{
    sleep(TIMEOUT_SECONDS);
    REQUIRE(!"the test's time is up");
    return unused;
}

static void run_in_this_process(const test_entry *test, int index)
{
    test_spawn(end_a_hung_test, NULL);
    test->run(index);
    require_nothing_alive();
    _exit(EXIT_SUCCESS);
}

/* usage: unit [TEST INDEX] */
int main(int argc, char **argv)
{
    unsigned passed = 0, skipped = 0, failed = 0;
    for (const test_entry *test = registered; test < registered + registered_count; test++) {
        if (argc == 3 && strcmp(argv[1], test->name) == 0)
            run_in_this_process(test, atoi(argv[2]));
        for (int i = 0; argc == 1 && i < test->count; i++) {
            char index[16];
            snprintf(index, sizeof index, "%d", i);
            const intptr_t status = _spawnl(_P_WAIT, _pgmptr, "unit", test->name, index, NULL);
            ++*(status == EXIT_SUCCESS ? &passed : status == TEST_SKIPPED ? &skipped : &failed);
            if (status != EXIT_SUCCESS && status != TEST_SKIPPED)
                fprintf(stderr, "FAIL: %s %d\n", test->name, i);
        }
    }
    printf("%s: %u passed, %u failed, %u need what Windows lacks\n", argv[0], passed, failed, skipped);
    return passed > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
