/* A counter holds a key's adds back only once it has several stripes and the key has been added to many
 * times, so each rule is tried both cold and hot. */
#ifndef TESTS_COUNTER_FIXTURE_H
#define TESTS_COUNTER_FIXTURE_H

#include "keyed/counter/stripes.h"
#include "support/keyed.h"

enum { ADDS_TO_HEAT = 200 };

static inline creel_counter *new_counter(void)
{
    creel_counter *counter;
    REQUIRE_OK(creel_counter_create(&counter));
    return counter;
}

/* Leaves the count as it was, which must not be within ADDS_TO_HEAT of a limit. */
static inline void heat(creel_counter *counter, creel_key key)
{
    force_stripes(counter);
    for (size_t i = 0; i < ADDS_TO_HEAT; i++)
        REQUIRE_OK(creel_counter_add(counter, key, 1));
    REQUIRE_OK(creel_counter_add(counter, key, -ADDS_TO_HEAT));
}

static inline int64_t total_of(creel_counter *counter)
{
    int64_t total;
    REQUIRE_OK(creel_counter_total(counter, &total));
    return total;
}

#endif
