#include "store/table.h"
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
