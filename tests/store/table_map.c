/* The map on two tables. A test crowds a table by saying that it is; tests/keyed/dict/chosen_keys.c uses real
 * keys. */
#include "store/map.h"

#include "base/random.h"
#include "support/keyed.h"

enum { KEYS = 4000, PARTS = 4 };

/* A value is its key's number. */
static const size_t value_sizes[] = {4, 9, 16, 17};

typedef struct subject {
    creel_map_layout layout;
    creel_map map;
    bool is_present[KEYS], has_stayed[KEYS], was_met[KEYS];
} subject;

static void init_subject(subject *test, size_t value_size)
{
    memset(test, 0, sizeof *test);
    creel_map_layout_init(&test->layout, value_size, false);
    creel_random_bytes(&test->layout.secret, sizeof test->layout.secret);
}

static size_t size_of_key(size_t number)
{
    return 3 + number % 28;
}

/* The key borrows `buffer`. */
static creel_map_key key_numbered(const subject *test, size_t number, unsigned char *buffer)
{
    const creel_key bytes = test_key(buffer, number, size_of_key(number));
    return creel_map_key_of(&test->layout, bytes, creel_map_kind_of(&test->layout, bytes.size));
}

static void set_presence(subject *test, creel_map *map, size_t number, bool is_present)
{
    unsigned char buffer[32];
    const creel_map_key key = key_numbered(test, number, buffer);
    creel_map_entry entry;
    creel_map_find(map, &test->layout, &key, &entry);
    REQUIRE_EQ(entry.value != NULL, test->is_present[number]);
    REQUIRE(!entry.value || creel_load32(entry.value) == number);
    if (is_present && !entry.value) {
        REQUIRE(creel_map_insert(map, &test->layout, &key, &entry));
        memset(entry.value, 0xff, test->layout.value_size);
        creel_store_low(entry.value, number, 4);
    } else if (!is_present && entry.value) {
        creel_map_remove(map, &test->layout, &key, &entry);
        if (key.kind == CREEL_NODE)
            creel_free(entry.value);
    }
    test->is_present[number] = is_present;
    test->has_stayed[number] = test->has_stayed[number] && is_present;
}

static void crowd(creel_map *map)
{
    for (size_t kind = 0; kind < CREEL_MAP_KINDS; kind++)
        map->tables[kind].strain = CREEL_CROWDED_STRAIN;
}

static creel_verdict meet_and_remove_some(creel_key key, const void *value, void *ctx)
{
    subject *test = ctx;
    const size_t number = test_key_number(key);
    unsigned char expected[32] = {0};
    test_key(expected, number, size_of_key(number));
    REQUIRE((uintptr_t)key.data % 8 == 0 && key.size == size_of_key(number));
    REQUIRE(memcmp(key.data, expected, key.size + 1) == 0 && creel_load32(value) == number);
    REQUIRE(test->is_present[number] && !(test->was_met[number] && test->has_stayed[number]));
    test->was_met[number] = true;
    test->is_present[number] = number % 5 != 0;
    return test->is_present[number] ? CREEL_WALK_ON : CREEL_WALK_REMOVE;
}

/* Between steps, three quarters of the keys come or go. From `crowded_step` on, the tables keep changing
 * hash. */
static void walk_while_it_changes(size_t value_size, size_t crowded_step)
{
    static subject test;
    init_subject(&test, value_size);
    for (size_t number = 0; number < KEYS; number++) {
        set_presence(&test, &test.map, number, true);
        test.has_stayed[number] = true;
    }
    creel_map_walk walk = {0};
    for (size_t step = 0; walk.kind < CREEL_MAP_KINDS; step++) {
        if (step >= crowded_step)
            crowd(&test.map);
        for (size_t number = KEYS / 4; number < KEYS; number++)
            set_presence(&test, &test.map, number, step % 3 != 2);
        REQUIRE(creel_map_step(&test.map, &test.layout, &walk, meet_and_remove_some, &test));
        for (void *node; (node = creel_node_list_pop(&walk.removed, &test.layout)); creel_free(node))
            REQUIRE_EQ(creel_load32(node) % 5, 0);
    }
    for (size_t number = 0; number < KEYS; number++) {
        REQUIRE(test.was_met[number] || number >= KEYS / 4);
        set_presence(&test, &test.map, number, false);
    }
    REQUIRE(creel_map_size(&test.map) == 0 && test.map.key_room == 0);
    creel_map_free(&test.map, &test.layout, NULL);
}

TEST_EACH(map_walk_meets_each_lasting_key_once_through_resizes_and_a_rehash, COUNT_OF(value_sizes))
{
    for (size_t crowded_step = 0; crowded_step < test_scale(12, 3); crowded_step++)
        walk_while_it_changes(value_sizes[_i], crowded_step);
    REQUIRE_EQ(test_blocks_alive(), 0);
}

TEST_EACH(map_split_moves_every_entry_or_none, 2)
{
    enum { COUNT = 300 };
    static subject test;
    init_subject(&test, 8);
    for (size_t number = 0; number < COUNT; number++) {
        if (_i && number == COUNT / 2)
            crowd(&test.map);
        set_presence(&test, &test.map, number, true);
    }
    creel_map parts[PARTS] = {0};
    const size_t blocks = test_blocks_alive();
    for (size_t granted = 0;; granted++) {
        test_refuse_allocations(granted, false);
        const bool has_split = creel_map_split(
            &test.map, &test.layout, (creel_map *[]){&parts[0], &parts[1], &parts[2], &parts[3]}, PARTS);
        REQUIRE_EQ(test_allow_allocations(), !has_split);
        if (has_split)
            break;
        REQUIRE(creel_map_size(&test.map) == COUNT && test_blocks_alive() == blocks);
    }
    for (size_t i = 0; i < PARTS; i++)
        REQUIRE_EQ(parts[i].tables[CREEL_NODE].salt, _i);
    for (size_t number = 0; number < COUNT; number++) {
        unsigned char buffer[32];
        set_presence(&test, &parts[creel_map_part(key_numbered(&test, number, buffer).hash, PARTS)], number,
                     false);
    }
    for (size_t i = 0; i < PARTS; i++) {
        REQUIRE_EQ(parts[i].key_room, 0);
        creel_map_free(&parts[i], &test.layout, NULL);
    }
    REQUIRE_EQ(test_blocks_alive(), 0);
}
