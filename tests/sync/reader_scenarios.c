/* The version word and the reader stripes, alone. */
#include "proof/explorer/explorer.h"
#include "sync/readers.h"
#include "sync/version.h"

enum { LARGE_BLOCK = 20000, ROUNDS = 3 }; /* a block that large starts a grace period by itself */

static struct {
    creel_readers readers;
    creel_version_word version;
    uint64_t *block;
    uint64_t number; /* which `block` holds too */
} shared;

static void read_blocks(void *ctx)
{
    (void)ctx;
    creel_readers_start(&shared.readers);
    for (unsigned i = 0; i < ROUNDS; i++) {
        creel_reader *reader = creel_readers_enter(&shared.readers);
        REQUIRE(reader);
        const uint32_t seen = creel_version_begin_read(&shared.version);
        const uint64_t *block = shared.block, number = shared.number;
        if (creel_version_validate(&shared.version, seen) && block)
            REQUIRE_EQ(*block, number);
        creel_reader_tally(reader);
        creel_reader_leave(reader);
    }
}

SCENARIO(readers_keep_their_block_and_see_no_half_write)
{
    memset(&shared, 0, sizeof shared);
    spawn(read_blocks, NULL);
    spawn(read_blocks, NULL);
    creel_readers_start(&shared.readers);
    for (unsigned i = 0; i < ROUNDS; i++) {
        uint64_t *old = shared.block;
        creel_version_begin_write(&shared.version);
        shared.block = creel_alloc(sizeof *shared.block);
        yield();
        *shared.block = ++shared.number;
        creel_version_end_write(&shared.version);
        if (one_in(4))
            test_refuse_allocations(0, false);
        creel_readers_retire(&shared.readers, old,
                             (size_t[]){8, LARGE_BLOCK, CREEL_RETIRED_LIMIT}[choose(3)]);
        test_allow_allocations();
        if (one_in(3))
            creel_readers_collect(&shared.readers);
    }
    join_all();
    REQUIRE_EQ(creel_readers_total(&shared.readers), 2 * ROUNDS);
    creel_free(shared.block);
    creel_readers_destroy(&shared.readers);
}
