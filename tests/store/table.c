/* The table against a model, with hashes that the test chooses. This is a program of its own, without Check,
 * so that it also runs where the NEON and portable searches are compiled. */
#include "store/table.h"

#include "base/host.h"
#include "support/allocator.h"
#include "support/require.h"

#include <stdlib.h>

enum { KEYS = 3000, WIDE_SLOT = 24 };

void test_fail(const char *file, int line, const char *message)
{
    fprintf(stderr, "FAIL: %s:%d: %s\n", file, line, message);
    exit(EXIT_FAILURE);
}

static size_t scaled(size_t count)
{
    return creel_host.detector ? count / 20 : count;
}

/* SplitMix64's output function. */
static uint64_t scramble(uint64_t number)
{
    number = (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
    number = (number ^ number >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    number = (number ^ number >> 27) * UINT64_C(0x94d049bb133111eb);
    return number ^ number >> 31;
}

static size_t random_below(size_t bound)
{
    static uint64_t draws = UINT64_C(1) << 40;
    return (size_t)(scramble(draws++) % bound);
}

/* Each slot starts with its key, which is a number. */
typedef struct subject {
    creel_table table;
    size_t slot_size;
    uint64_t kept_bits, set_bits; /* which make hashes worse */
} subject;

static uint64_t hash_of_key(const subject *test, uint64_t key)
{
    return (scramble(key) & test->kept_bits) | test->set_bits;
}

static uint64_t hash_of_slot(const void *slot, const void *test)
{
    return hash_of_key(test, creel_load64(slot));
}

static bool slot_has_key(const void *slot, const void *key)
{
    return creel_load64(slot) == *(const uint64_t *)key;
}

static creel_place find(subject *test, uint64_t key)
{
    return creel_table_find(&test->table, test->slot_size, hash_of_key(test, key), slot_has_key, &key);
}

static void free_if_moved(const subject *test, const creel_table *before)
{
    if (test->table.groups != before->groups)
        creel_table_free(before);
}

static void trim(subject *test)
{
    const creel_table before = test->table;
    creel_table_trim(&test->table, test->slot_size, hash_of_slot, test);
    free_if_moved(test, &before);
}

static void insert(subject *test, uint64_t key)
{
    const creel_table before = test->table;
    REQUIRE(creel_table_reserve(&test->table, test->slot_size, 1, hash_of_slot, test));
    free_if_moved(test, &before);
    const creel_marks *foreseen = creel_table_vacant_group(&test->table, hash_of_key(test, key));
    const creel_place place = creel_table_insert(&test->table, test->slot_size, hash_of_key(test, key));
    REQUIRE(creel_table_group_of(&test->table, place.mark) == foreseen);
    unsigned char *slot = place.slot;
    for (size_t offset = 0; offset < test->slot_size; offset += 8)
        creel_store_low(slot + offset, key, 8);
}

static void remove_and_trim(subject *test, uint64_t key)
{
    const creel_place place = find(test, key);
    REQUIRE(place.slot && creel_load64((unsigned char *)place.slot + test->slot_size - 8) == key);
    creel_table_remove(&test->table, hash_of_key(test, key), place);
    trim(test);
}

static subject filled(size_t count)
{
    subject test = {.slot_size = 8, .kept_bits = UINT64_MAX};
    for (size_t key = 0; key < count; key++)
        insert(&test, key);
    return test;
}

/* Summed over the entries. */
static size_t groups_passed(const creel_table *table)
{
    size_t sum = 0;
    for (size_t i = 0; i < table->group_count; i++)
        for (unsigned mark = 1; mark < 256; mark += 100)
            sum += creel_marks_overflows(&table->groups[i], (uint8_t)mark);
    return sum;
}

static void search_finds_just_the_slots_with_a_mark(void)
{
    static const uint8_t marks[] = {0, 1, 2, 0x7f, 0x80, 0x81, 0xfe, 0xff};
    for (size_t round = 0; round < scaled(20000); round++) {
        const uint8_t wanted = marks[random_below(COUNT_OF(marks))];
        creel_marks group = {.overflows = (uint16_t)(wanted * 0x101)};
        creel_lanes expected = 0;
        size_t first = SIZE_MAX, last = 0;
        for (size_t lane = 0; lane < CREEL_GROUP_SLOTS; lane++) {
            group.marks[lane] = marks[random_below(COUNT_OF(marks))];
            if (group.marks[lane] == wanted) {
                expected |= UINT64_C(1) << lane * CREEL_LANE_BITS;
                first = creel_min(first, lane);
                last = lane;
            }
        }
        REQUIRE_EQ(creel_marks_match(&group, wanted), expected);
        REQUIRE(!expected || (creel_first_lane(expected) == first && creel_last_lane(expected) == last));
    }
}

typedef struct model {
    bool is_present[KEYS];
    bool has_stayed[KEYS]; /* since the walk began */
    bool was_met[KEYS];
    creel_cursor cursor;
} model;

static void require_scan_agrees(const subject *test, const model *state)
{
    bool is_seen[KEYS] = {false};
    creel_scan scan = creel_table_scan(&test->table, test->slot_size);
    size_t count = 0;
    for (creel_place place; creel_scan_next(&scan, &place); count++)
        is_seen[creel_load64(place.slot)] = true;
    REQUIRE(count == test->table.count && memcmp(is_seen, state->is_present, sizeof is_seen) == 0);
}

static void walk_one_step(const subject *test, model *state)
{
    creel_step step = creel_table_step(&test->table, test->slot_size, &state->cursor);
    for (creel_place place; creel_scan_next(&step.scan, &place);) {
        if (creel_step_covers(&step, hash_of_slot(place.slot, test))) {
            REQUIRE(!state->was_met[creel_load64(place.slot)]);
            state->was_met[creel_load64(place.slot)] = true;
        }
    }
    REQUIRE(step.end > step.begin && step.end <= CREEL_WALK_END);
    state->cursor.position %= CREEL_WALK_END;
    for (size_t key = 0; key < KEYS && state->cursor.position == 0; key++) {
        REQUIRE(state->was_met[key] || !state->has_stayed[key]);
        state->was_met[key] = false;
        state->has_stayed[key] = state->is_present[key];
    }
}

/* The table fills and empties by turns, with a walk always under way. */
static void agrees_with_a_model(subject test, size_t keys)
{
    model state = {0};
    for (size_t step = 0; step < scaled(30 * keys); step++) {
        const size_t key = random_below(keys);
        const size_t fullness = step / scaled(5 * keys) % 2 == 0 ? 19 : 1;
        const bool should_be_present = random_below(20) < fullness;
        REQUIRE_EQ(find(&test, key).slot != NULL, state.is_present[key]);
        if (should_be_present && !state.is_present[key])
            insert(&test, key);
        if (!should_be_present && state.is_present[key])
            remove_and_trim(&test, key);
        state.is_present[key] = should_be_present;
        state.has_stayed[key] = state.has_stayed[key] && should_be_present;
        if (random_below(keys / 10) == 0) {
            walk_one_step(&test, &state);
            require_scan_agrees(&test, &state);
        }
    }
    creel_table_free(&test.table);
}

static void agrees_with_a_model_under_any_hash(void)
{
    for (size_t keys = 20; keys < 100; keys += 10)
        agrees_with_a_model((subject){.slot_size = WIDE_SLOT, .kept_bits = UINT64_MAX}, keys);
    agrees_with_a_model((subject){.slot_size = 8, .kept_bits = UINT64_MAX}, KEYS);
    agrees_with_a_model((subject){.slot_size = 40, .kept_bits = UINT64_C(0xf800000000000083)}, KEYS);
    agrees_with_a_model((subject){.slot_size = WIDE_SLOT, .set_bits = UINT64_MAX}, 300);
    agrees_with_a_model((subject){.slot_size = WIDE_SLOT}, 60);
}

/* At the greatest load that a table allows, where churn is hardest on it. */
static void churn_leaves_probes_and_memory_flat(void)
{
    enum { COUNT = 256 * CREEL_GROUP_LOAD };
    static uint64_t keys[COUNT];
    subject test = filled(COUNT);
    for (size_t i = 0; i < COUNT; i++)
        keys[i] = i;
    const size_t allocations = test_allocations();
    for (size_t step = 0; step < scaled((size_t)200 * COUNT); step++) {
        uint64_t *key = &keys[random_below(COUNT)];
        remove_and_trim(&test, *key);
        insert(&test, *key = COUNT + step);
        if (step % COUNT == 0)
            REQUIRE(groups_passed(&test.table) < COUNT * 2 / 3);
    }
    REQUIRE(test_allocations() == allocations && !creel_table_is_crowded(&test.table));
    for (size_t i = 0; i < COUNT; i++)
        creel_table_remove(&test.table, hash_of_key(&test, keys[i]), find(&test, keys[i]));
    REQUIRE_EQ(groups_passed(&test.table), 0);
    trim(&test);
    REQUIRE_EQ(test_blocks_alive(), 0);
}

static void failed_shrink_is_seldom_tried_again(void)
{
    subject test = filled(KEYS);
    const size_t refusals = test_refusals();
    test_refuse_allocations(0, true);
    REQUIRE(!creel_table_reserve(&test.table, test.slot_size, KEYS, hash_of_slot, &test));
    for (size_t key = 0; key < KEYS; key++)
        remove_and_trim(&test, key);
    test_allow_allocations();
    REQUIRE(test_refusals() - refusals > 2 && test_refusals() - refusals < 16);
    REQUIRE(!creel_table_reserve(&test.table, test.slot_size, SIZE_MAX, hash_of_slot, &test));
    REQUIRE_EQ(test_blocks_alive(), 0);
}

/* Users take keys out of a container, or put them back, in the order in which it listed them. */
static void own_order_does_not_crowd_it(void)
{
    enum { COUNT = 20000 };
    static uint64_t walked[COUNT], scanned[COUNT];
    subject test = filled(COUNT);
    size_t count = 0;
    creel_place place;
    for (creel_cursor cursor = {0}; cursor.position != CREEL_WALK_END;)
        for (creel_step step = creel_table_step(&test.table, 8, &cursor);
             creel_scan_next(&step.scan, &place);)
            if (creel_step_covers(&step, hash_of_slot(place.slot, &test)))
                walked[count++] = creel_load64(place.slot);
    REQUIRE_EQ(count, COUNT);
    for (creel_scan scan = creel_table_scan(&test.table, 8); creel_scan_next(&scan, &place);)
        scanned[COUNT - count--] = creel_load64(place.slot);
    for (size_t i = 0; i < COUNT; i++)
        remove_and_trim(&test, walked[i]);
    for (size_t i = 0; i < COUNT; i++)
        insert(&test, scanned[i]);
    REQUIRE(!creel_table_is_crowded(&test.table));
    creel_table_free(&test.table);
}

static void equal_hashes_are_noticed_and_a_rehash_mends_them(void)
{
    subject test = {.slot_size = 8};
    size_t count = 0;
    for (; !find(&test, count).slot && !creel_table_is_crowded(&test.table); count++) {
        REQUIRE(count < 40);
        insert(&test, count);
    }
    test_refuse_allocations(0, false);
    REQUIRE(!creel_table_rehash(&test.table, 8, hash_of_slot, &test) && test_allow_allocations());
    REQUIRE(!creel_table_is_crowded(&test.table) && !find(&test, count).slot);
    REQUIRE(creel_table_is_crowded(&test.table));

    test.kept_bits = UINT64_MAX;
    const creel_table before = test.table;
    REQUIRE(creel_table_rehash(&test.table, 8, hash_of_slot, &test));
    creel_table_free(&before);
    REQUIRE(groups_passed(&test.table) < count / 4);
    REQUIRE(test.table.salt == 1 && !creel_table_is_crowded(&test.table));
    test.table.salt = UINT16_MAX;
    REQUIRE_EQ(creel_table_next_salt(&test.table), 1);
    for (size_t key = 0; key < count; key++)
        remove_and_trim(&test, key);
    const creel_table taken = creel_table_take(&test.table);
    REQUIRE_EQ(test.table.salt, 0);
    creel_table_free(&taken);
}

int main(void)
{
    search_finds_just_the_slots_with_a_mark();
    agrees_with_a_model_under_any_hash();
    churn_leaves_probes_and_memory_flat();
    failed_shrink_is_seldom_tried_again();
    own_order_does_not_crowd_it();
    equal_hashes_are_noticed_and_a_rehash_mends_them();
    REQUIRE_EQ(test_blocks_alive(), 0);
    puts("table: the " CREEL_GROUP_SEARCH " search agrees with the model");
    return EXIT_SUCCESS;
}
