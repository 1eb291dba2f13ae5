/* Reader stripes on real threads. The explorer and Relacy cover their interleavings. */
#include "sync/readers.h"
#include "support/harness.h"
#include "sync/futex.h"

static creel_readers readers;

/* False under a detector, where there are never any stripes. */
static bool start_stripes(void)
{
    readers = (creel_readers){.last = 0};
    creel_readers_start(&readers);
    REQUIRE_EQ(creel_readers_stripes(&readers) == NULL, creel_host.detector);
    return !creel_host.detector;
}

static void retire_new(size_t size)
{
    creel_readers_retire(&readers, creel_alloc(size), size);
}

TEST(without_stripes_readers_lock_and_blocks_are_freed_at_once)
{
    readers = (creel_readers){.last = 0};
    test_refuse_allocations(0, false);
    creel_readers_start(&readers);
    test_allow_allocations();
    REQUIRE(creel_readers_enter(&readers) == NULL);
    retire_new(64);
    REQUIRE_EQ(test_blocks_alive(), 0);
    creel_readers_destroy(&readers);
}

TEST(readers_get_different_stripes_until_none_is_free)
{
    if (!start_stripes())
        return;
    creel_reader *held[256];
    size_t count = 0;
    for (creel_reader *reader; (reader = creel_readers_enter(&readers)); held[count++] = reader) {
        for (size_t i = 0; i < count; i++)
            REQUIRE(held[i] != reader);
        creel_reader_tally(reader);
    }
    REQUIRE_EQ(count, creel_readers_last(&readers) + 1);
    REQUIRE_EQ(creel_readers_total(&readers), count);
    while (count > 0)
        creel_reader_leave(held[--count]);
    creel_readers_destroy(&readers);
}

TEST_EACH(retired_memory_stays_flat_and_collect_returns_it, 3)
{
    if (!start_stripes())
        return;
    const size_t base = test_bytes_alive(), size = (size_t[]){24, 1000, 100000}[_i];
    for (size_t i = 0; i < 5000; i++) {
        retire_new(size);
        REQUIRE(test_bytes_alive() < base + 20000);
    }
    creel_readers_collect(&readers);
    REQUIRE_EQ(test_bytes_alive(), base);
    creel_readers_destroy(&readers);
}

static atomic_bool has_left;

static creel_status retire_after_the_reader_leaves(void *is_refused)
{
    void *block = creel_alloc(1024);
    if (is_refused)
        test_refuse_allocations(0, true);
    creel_readers_retire(&readers, block, 1024);
    test_allow_allocations();
    REQUIRE(atomic_load(&has_left));
    return CREEL_OK;
}

/* The second case has no memory to list a block, and so must wait for the first. */
TEST_EACH(stalled_reader_holds_up_a_writer_only_at_the_limit, 2)
{
    if (!start_stripes())
        return;
    atomic_store(&has_left, false);
    creel_self.stripe = 0; /* as in the new thread */
    const size_t base = test_bytes_alive();
    creel_reader *reader = creel_readers_enter(&readers);
    if (_i == 0) {
        for (size_t bytes = 1024; bytes < CREEL_RETIRED_LIMIT; bytes += 1024)
            retire_new(1024);
        creel_readers_collect(&readers);
        REQUIRE(test_bytes_alive() >= base + CREEL_RETIRED_LIMIT - 1024);
    }
    test_call call;
    test_start(&call, retire_after_the_reader_leaves, _i == 0 ? NULL : &call);
    creel_nap(20 * CREEL_MILLISECOND); /* only so that a writer that does not wait is likely to be caught */
    atomic_store(&has_left, true);
    creel_reader_leave(reader);
    REQUIRE_OK(test_finish(&call));
    REQUIRE_EQ(test_bytes_alive(), base);
    creel_readers_destroy(&readers);
}
