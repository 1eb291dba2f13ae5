/* What the tests of watches share. Values are ints that own memory, so a test fails if one is not dropped. */
#ifndef TESTS_WATCH_FIXTURE_H
#define TESTS_WATCH_FIXTURE_H

#include "coord/stoppable.h"

/* A value that the watch only compares with, and so does not take. */
#define BORROWED(value) (&(int *){INT(value)})

static inline int value_of(const void *item)
{
    return **(int *const *)item;
}

static inline creel_watch *watch_of(int initial)
{
    creel_watch *watch;
    REQUIRE_OK(creel_watch_create(&watch, &test_type_owned, OWNED(initial)));
    return watch;
}

static inline void watch_set(creel_watch *watch, int value)
{
    REQUIRE_OK(creel_watch_set(watch, OWNED(value)));
}

static inline int watch_get(creel_watch *watch)
{
    int *value;
    REQUIRE_OK(creel_watch_get(watch, &value));
    return test_owned_take(value);
}

static inline creel_subscription *watch_subscribe(creel_watch *watch, size_t capacity)
{
    creel_subscription *subscription;
    REQUIRE_OK(creel_watch_subscribe(watch, capacity, NULL, &subscription));
    return subscription;
}

#endif
