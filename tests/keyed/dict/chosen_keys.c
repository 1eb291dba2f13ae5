/* Keys made to collide, by someone who has learned the container's secret. */
#include "keyed/counter/fixture.h"
#include "keyed/dict/internal.h"

enum { COUNT = 1200, SHORT_KEY = 8, LONG_KEY = 64 };

static unsigned char buffers[COUNT][LONG_KEY];
static creel_key keys[COUNT];

/* Found by trial: all in one shard, and in one sixty-fourth of its table. */
static void choose_short_keys(const creel_map_layout *layout)
{
    uint64_t candidate = 0;
    for (size_t i = 0; i < COUNT; i++) {
        keys[i] = creel_bytes(buffers[i], SHORT_KEY);
        uint64_t hash;
        do {
            creel_store_low(buffers[i], candidate++, SHORT_KEY);
            hash = creel_map_key_of(layout, keys[i], CREEL_FLAT).hash;
        } while (hash >> 58 != 0 || creel_map_part(hash, creel_spread(CREEL_MAX_SHARDS)) != 0);
    }
}

/* All with one hash, because the first word makes a factor 0 and so hides the second. */
static void choose_long_keys(const creel_map_layout *layout)
{
    for (size_t i = 0; i < COUNT; i++) {
        keys[i] = creel_bytes(buffers[i], LONG_KEY);
        creel_store_low(buffers[i], -layout->secret.block_offsets[0].low, 8);
        creel_store_low(buffers[i] + 8, i, 8);
        REQUIRE_EQ(creel_hash(&layout->secret, buffers[i], LONG_KEY),
                   creel_hash(&layout->secret, buffers[0], LONG_KEY));
    }
}

static size_t comparisons;

static bool count_comparison(const void *slot, const void *wanted)
{
    comparisons++;
    return slot == wanted;
}

/* The keys fill one table, yet most are at home, and a search compares hardly more than one. */
static void require_short_probes(creel_shards *shards)
{
    const creel_map_layout *layout = &shards->layout;
    size_t at_home = 0;
    comparisons = 0;
    for (size_t i = 0; i < COUNT; i++) {
        const creel_map_key key = creel_map_key_of(layout, keys[i], creel_map_kind_of(layout, keys[i].size));
        creel_map *map = &creel_shards_at(shards, key.hash)->map;
        creel_table *table = &map->tables[key.kind];
        creel_map_entry entry;
        creel_map_find(map, layout, &key, &entry);
        REQUIRE(entry.value && table->count == COUNT);
        const size_t slot_size = creel_map_slot_size(layout, key.kind);
        creel_table_search(table, slot_size, entry.hash, count_comparison, entry.place.slot);
        at_home += creel_table_guess(table, slot_size, entry.hash).slot == entry.place.slot;
    }
    REQUIRE(at_home > COUNT * 2 / 3 && comparisons < COUNT * 3 / 2);
}

static bool store_numbers(const void *const *current, void *next, void *ctx)
{
    (void)current, (void)ctx;
    for (int i = 0; i < COUNT; i++)
        ((int *)next)[i] = i;
    return true;
}

TEST_EACH(dict_keeps_probes_short_for_chosen_keys, 4)
{
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, &creel_type_int));
    (_i % 2 ? choose_long_keys : choose_short_keys)(&dict->shards.layout);
    for (int i = 0; i < COUNT && _i < 2; i++)
        REQUIRE_OK(creel_dict_add(dict, keys[i], &i));
    if (_i >= 2)
        REQUIRE_OK(creel_dict_update_many(dict, keys, COUNT, store_numbers, NULL));
    REQUIRE_EQ(creel_dict_size(dict), COUNT);
    require_short_probes(&dict->shards);
    for (int i = 0, value; i < COUNT; i++)
        REQUIRE(creel_dict_pop(dict, keys[i], &value) == CREEL_OK && value == i);
    creel_dict_destroy(dict);
}

TEST_EACH(counter_keeps_probes_short_and_counts_apart_for_chosen_keys, 2)
{
    creel_counter *counter = new_counter();
    (_i ? choose_long_keys : choose_short_keys)(&counter->shards.layout);
    heat(counter, keys[0]);
    for (size_t round = 0; round < 3; round++)
        for (size_t i = 0; i < COUNT; i++)
            REQUIRE_OK(creel_counter_add(counter, keys[i], (int64_t)i + 1));
    require_short_probes(&counter->shards);
    for (size_t i = 0; i < COUNT; i++)
        REQUIRE_EQ(creel_counter_get(counter, keys[i]), 3 * (i + 1));
    creel_counter_destroy(counter);
}
