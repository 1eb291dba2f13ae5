/* Keys that come and go in the order of a walk must not make probes long. This counts the groups that entries
 * have passed. Even a full table has under one for each entry. */
#include "keyed/counter/internal.h"
#include "keyed/dict/internal.h"
#include "keyed/invariants.h"
#include "support/keyed.h"

#include <stdlib.h>

enum { FLAT_DICT, NODE_DICT, LRU_CACHE, ADAPTIVE_CACHE, KINDS };
/* A table is rehashed once its entries have passed CREEL_CROWDED_STRAIN groups more than this many each. */
enum { MOST_PASSED_BY_EACH = 4 };

/* It has one of the two. */
struct container {
    creel_dict *dict;
    creel_cache *cache;
    size_t key_size;
};

static struct container new_container(int kind)
{
    struct container made = {.key_size = kind == NODE_DICT ? 24 : 8};
    const creel_cache_options options = {.capacity = 1 << 20,
                                         .policy = kind == LRU_CACHE ? CREEL_LRU : CREEL_ADAPTIVE};
    REQUIRE_OK(kind < LRU_CACHE ? creel_dict_create(&made.dict, &creel_type_int)
                                : creel_cache_create(&made.cache, &creel_type_int, &options));
    return made;
}

static void destroy_container(struct container *container)
{
    creel_dict_destroy(container->dict);
    creel_cache_destroy(container->cache);
}

static void add_number(const struct container *container, size_t number)
{
    const creel_key key = SIZED_KEY(number, container->key_size);
    REQUIRE_OK(container->dict ? creel_dict_add(container->dict, key, &(int){0})
                               : creel_cache_add(container->cache, key, &(int){0}));
}

static void remove_matches(const struct container *container, creel_entry_fn match, void *ctx)
{
    REQUIRE_OK(container->dict ? creel_dict_remove_if(container->dict, match, ctx, NULL)
                               : creel_cache_remove_if(container->cache, match, ctx, NULL));
}

static void require_short_probes(const struct container *container, size_t entries)
{
    const size_t passed = container->dict ? require_sound_shards(&container->dict->shards)
                                          : require_sound_cache(container->cache);
    REQUIRE(passed <= MOST_PASSED_BY_EACH * entries + CREEL_CROWDED_STRAIN);
}

struct surplus {
    size_t left, met;
};

static bool is_surplus(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value;
    struct surplus *surplus = ctx;
    return surplus->met++ < surplus->left;
}

/* With the smaller size there is one small table, where no probe is ever very long. */
TEST_EACH(probes_stay_short_when_each_walk_removes_the_first_keys_that_it_meets, 2 * KINDS)
{
    const size_t kept = _i < KINDS ? 700 : test_scale(4000, 900);
    struct container container = new_container(_i % KINDS);
    size_t added = 0;
    for (size_t round = 0; round < test_scale(40, 4); round++) {
        while (added < (round + 2) * kept)
            add_number(&container, added++);
        require_short_probes(&container, 2 * kept);
        struct surplus surplus = {.left = kept};
        remove_matches(&container, is_surplus, &surplus);
        REQUIRE_EQ(surplus.met, 2 * kept);
        require_short_probes(&container, kept);
    }
    destroy_container(&container);
}

TEST_EACH(memory_returns_when_only_the_last_keys_of_a_walk_stay, KINDS)
{
    const size_t count = test_scale(20000, 1400), kept = count / 100;
    struct container container = new_container(_i);
    for (size_t i = 0; i < count; i++)
        add_number(&container, i);
    const size_t full = test_bytes_alive();
    remove_matches(&container, is_surplus, &(struct surplus){.left = count - kept});
    REQUIRE(test_bytes_alive() < full / 15 + 4096);
    require_short_probes(&container, kept);
    destroy_container(&container);
}

struct listing {
    size_t *numbers, count;
};

static bool list_number(creel_key key, const void *value, void *ctx)
{
    (void)value;
    struct listing *listing = ctx;
    listing->numbers[listing->count++] = test_key_number(key);
    return true;
}

/* Each round takes every key out, and puts them into the same container and another in the order of the walk.
 */
TEST_EACH(probes_stay_short_when_keys_are_added_in_a_walks_order, KINDS)
{
    const size_t count = test_scale(20000, 1400);
    struct listing listing = {.numbers = malloc(count * sizeof *listing.numbers)};
    REQUIRE(listing.numbers);
    struct container container = new_container(_i);
    for (size_t i = 0; i < count; i++)
        add_number(&container, i);
    for (int round = 0; round < 3; round++) {
        struct container other = new_container(_i);
        listing.count = 0;
        remove_matches(&container, list_number, &listing);
        REQUIRE_EQ(listing.count, count);
        for (size_t i = 1; i <= count; i++) {
            add_number(&container, listing.numbers[i - 1]);
            add_number(&other, listing.numbers[i - 1]);
            if (4 * i % count == 0) {
                require_short_probes(&container, i);
                require_short_probes(&other, i);
            }
        }
        destroy_container(&other);
    }
    destroy_container(&container);
    free(listing.numbers);
}

/* A counter has no walk, and sorts what it reports. So this takes the order from its table. */
TEST(counter_probes_stay_short_when_keys_are_removed_in_its_tables_order)
{
    enum { KEPT = 700 };
    creel_counter *counter;
    REQUIRE_OK(creel_counter_create(&counter));
    for (size_t round = 0, added = 0; round < test_scale(40, 4); round++) {
        for (; added < (round + 2) * KEPT; added++)
            REQUIRE_OK(creel_counter_add(counter, KEY(added), 1));
        REQUIRE(require_sound_shards(&counter->shards) <= (size_t)MOST_PASSED_BY_EACH * 2 * KEPT);
        const creel_map_layout *layout = &counter->shards.layout;
        const creel_table *table = &counter->shards.first.map.tables[CREEL_FLAT];
        size_t numbers[KEPT], count = 0;
        for (size_t group = 0; count < KEPT; group++) {
            for (size_t lane = 0; lane < CREEL_GROUP_SLOTS && count < KEPT; lane++) {
                const creel_place place = creel_table_at(table, layout->flat_size, group, lane);
                creel_key_buffer buffer;
                if (*place.mark)
                    numbers[count++] =
                        test_key_number(creel_map_key_at(layout, place, CREEL_FLAT, buffer.bytes));
            }
        }
        for (size_t i = 0; i < KEPT; i++)
            REQUIRE_OK(creel_counter_pop(counter, KEY(numbers[i]), NULL));
    }
    creel_counter_destroy(counter);
}
