#include "base/clock.h"
#include "base/memory.h"
#include "store/growth.h"
#include "support/harness.h"

TEST(times_saturate)
{
    REQUIRE_EQ(creel_time_add(INT64_MAX - 1, 2), INT64_MAX);
    REQUIRE_EQ(creel_time_add(INT64_MIN + 1, -2), INT64_MIN);
    REQUIRE_EQ(creel_deadline(creel_ns(INT64_MAX - 1)), CREEL_NEVER);
    REQUIRE_EQ(creel_timeout_end(creel_ns(INT64_MAX), -5), CREEL_NEVER);
    REQUIRE_EQ(creel_timespec(CREEL_NEVER).tv_sec, INT32_MAX);
    REQUIRE(creel_has_passed(creel_deadline(creel_ns(INT64_MIN))) && !creel_has_passed(CREEL_NEVER));
}

TEST(sizes_saturate_at_one_that_no_allocation_can_have)
{
    REQUIRE(creel_size_add(SIZE_MAX - 1, 2) == SIZE_MAX);
    REQUIRE(creel_size_multiply(SIZE_MAX / 2 + 1, 2) == SIZE_MAX);
    REQUIRE(creel_capacity_for(SIZE_MAX / 2 + 2) == SIZE_MAX);
    REQUIRE(!creel_alloc_aligned(SIZE_MAX));
    REQUIRE(!creel_alloc(SIZE_MAX) && !creel_alloc_zeroed(SIZE_MAX) && !creel_realloc(NULL, SIZE_MAX));
}
