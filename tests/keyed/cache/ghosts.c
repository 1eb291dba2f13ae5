#include "keyed/cache/ghosts.h"
#include "support/harness.h"

TEST(ghost_is_taken_once_and_aged_by_its_own_queue)
{
    enum { ENTRIES = 20, FIRST = 0x10000101, SECOND = 0x20000303, OTHER = 0x30000505 };
    creel_ghosts ghosts = {0};
    creel_ghost ghost;
    REQUIRE(!creel_ghosts_take(&ghosts, FIRST, &ghost));
    creel_ghosts_add(&ghosts, FIRST, true, ENTRIES);
    creel_ghosts_add(&ghosts, SECOND, false, ENTRIES);
    for (int i = 0; i < 9; i++)
        creel_ghosts_add(&ghosts, OTHER, false, ENTRIES);
    REQUIRE(!creel_ghosts_take(&ghosts, FIRST + 0x100, &ghost));
    REQUIRE(creel_ghosts_take(&ghosts, FIRST, &ghost) && ghost.was_in_main && ghost.age == 1);
    REQUIRE(creel_ghosts_take(&ghosts, SECOND, &ghost) && !ghost.was_in_main && ghost.age == 10);
    REQUIRE(!creel_ghosts_take(&ghosts, SECOND, &ghost));
    creel_ghosts_trim(&ghosts, ENTRIES / 10);
    REQUIRE(!creel_ghosts_take(&ghosts, OTHER, &ghost));
}
