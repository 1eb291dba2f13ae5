#include "keyed/cache/old_table.h"
#include "base/memory.h"
#include "support/harness.h"

enum { KEYS = 600 };

/* Keys of one hash, which SipHash never lets the containers' own tests meet. Each is a prefix of the next. */
TEST(table_tells_apart_keys_with_equal_hashes)
{
    static const unsigned char zeros[KEYS];
    creel_table table = {0};
    creel_entry *entries[KEYS];
    for (size_t size = 0; size < KEYS; size++) {
        const creel_probe probe = {creel_bytes(zeros, size), .hash = UINT32_MAX};
        REQUIRE(!creel_table_find(&table, &probe) && creel_table_reserve(&table));
        entries[size] = creel_entry_new(&probe);
        REQUIRE(entries[size]);
        creel_table_insert(&table, entries[size]);
    }
    REQUIRE(!creel_table_find(&table, &(creel_probe){creel_str("x"), .hash = UINT32_MAX}));
    for (size_t size = 0; size < KEYS; size++) {
        const creel_probe probe = {creel_bytes(zeros, size), .hash = UINT32_MAX};
        REQUIRE(creel_table_find(&table, &probe) == entries[size]);
        creel_table_remove(&table, entries[size]);
        REQUIRE(!creel_table_find(&table, &probe));
        entries[size]->next = NULL;
        creel_entries_dispose(entries[size], NULL);
    }
    REQUIRE(table.mask < KEYS / 4 && creel_table_has_room(&table));
    REQUIRE(!creel_table_take(&table, NULL));
}

enum { MODEL_KEYS = 200 };

static void require_walk_visits(const creel_table *table, creel_entry *const *entries)
{
    bool is_seen[MODEL_KEYS] = {false};
    for (creel_entry *entry = NULL; (entry = creel_table_next(table, entry));) {
        const size_t number = creel_entry_key(entry, 0).size;
        REQUIRE(entries[number] == entry && !is_seen[number]);
        is_seen[number] = true;
    }
    for (size_t number = 0; number < MODEL_KEYS; number++)
        REQUIRE_EQ(is_seen[number], entries[number] != NULL);
}

/* Few hashes, so that buckets keep passing between having a free slot, being full and overflowing. */
TEST(table_agrees_with_a_model_while_buckets_overflow)
{
    static const unsigned char zeros[MODEL_KEYS];
    creel_table table = {0};
    creel_entry *entries[MODEL_KEYS] = {NULL};
    uint64_t seed = 1;
    for (size_t step = 0; step < test_scale(8000, 2000); step++) {
        const size_t number = test_random(&seed, MODEL_KEYS);
        const creel_probe probe = {creel_bytes(zeros, number), .hash = (uint32_t)(number % 19)};
        creel_entry *old = entries[number];
        REQUIRE(creel_table_find(&table, &probe) == old && creel_table_reserve(&table));
        const bool is_filling = step / 1000 % 2 == 0;
        creel_entry *entry = is_filling ? creel_entry_new(&probe) : NULL;
        if (old && entry)
            creel_table_replace(&table, old, entry);
        else if (old)
            creel_table_remove(&table, old);
        else if (entry)
            creel_table_insert(&table, entry);
        creel_free(old);
        entries[number] = entry;
        require_walk_visits(&table, entries);
    }
    creel_entries_dispose(creel_table_take(&table, NULL), NULL);
}
