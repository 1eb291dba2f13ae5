/* Wrong on purpose. It is built and run as the unit tests are, so a detector that passes it is blind
 * to them. */
#include "support/harness.h"

#include <limits.h>

static void *increment(void *count)
{
    REQUIRE(count); /* an assertion must not order the threads */
    ++*(volatile int *)count;
    REQUIRE(count);
    return NULL;
}

TEST(race)
{
    int *count = test_owned_new(0);
    const pthread_t thread = test_spawn(increment, count);
    increment(count);
    test_join(thread);
    REQUIRE(test_owned_take(count) > 0);
}

TEST(use_after_free)
{
    const volatile int *box = creel_box_new(sizeof *box, NULL);
    REQUIRE(box);
    creel_box_release((void *)box);
    REQUIRE(*box != INT_MAX);
}

/* Several, because a stale pointer on the stack can keep the last one reachable. */
TEST(leak)
{
    for (int i = 0; i < 10; i++)
        REQUIRE(creel_box_new(sizeof(int), NULL));
}

TEST(overflow)
{
    volatile int count = INT_MAX;
    count++;
    REQUIRE(count != 0);
}
