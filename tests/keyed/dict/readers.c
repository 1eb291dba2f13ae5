/* get_many, and gets that take no lock. */
#include "keyed/dict/readers.h"
#include "support/keyed.h"
#include "support/stores.h"

#include <sched.h>

enum { LARGEST_VALUE = 200, MANY = 100 };
static const size_t value_sizes[] = {0, 1, 4, 8, 12, 16, LARGEST_VALUE};

static struct {
    creel_dict *dict;
    size_t size;
    atomic_bool is_over;
} world;

static void open_world(size_t value_size)
{
    world.size = value_size;
    atomic_store(&world.is_over, false);
    REQUIRE_OK(creel_dict_create(&world.dict, &(creel_type){.size = value_size}));
}

/* Every byte of a value is the same. */
static void store(creel_key key, size_t byte)
{
    unsigned char value[LARGEST_VALUE];
    REQUIRE_OK(creel_dict_set(world.dict, key, memset(value, (int)byte, sizeof value)));
}

/* The even keys below MANY are there, with their numbers as values. */
static void get_all_in_both_ways(void *ctx)
{
    (void)ctx;
    unsigned char buffers[MANY][KEY_SIZE_LONGEST], values[MANY * LARGEST_VALUE], value[LARGEST_VALUE];
    creel_key keys[MANY];
    bool found[MANY], tested[MANY];
    for (size_t i = 0; i < MANY; i++)
        keys[i] = test_key(buffers[i], i, test_key_sizes[i / 2 % KEY_SIZE_COUNT]);
    memset(values, UINT8_MAX, sizeof values);
    REQUIRE_OK(creel_dict_get_many(world.dict, keys, MANY, values, found));
    REQUIRE_OK(creel_dict_get_many(world.dict, keys, MANY, NULL, tested));
    for (size_t i = 0; i < MANY; i++) {
        memset(value, UINT8_MAX, sizeof value);
        REQUIRE_STATUS(creel_dict_get(world.dict, keys[i], value), i % 2 ? CREEL_NOT_FOUND : CREEL_OK);
        REQUIRE(found[i] == (i % 2 == 0) && tested[i] == found[i]);
        for (size_t k = 0; k < world.size; k++)
            REQUIRE(value[k] == (found[i] ? i : UINT8_MAX) && values[i * world.size + k] == value[k]);
    }
}

static void store_even_keys(void)
{
    for (size_t i = 0; i < MANY; i += 2)
        store(SIZED_KEY(i, test_key_sizes[i / 2 % KEY_SIZE_COUNT]), i);
}

TEST_EACH(dict_get_many_agrees_with_get, COUNT_OF(value_sizes))
{
    open_world(value_sizes[_i]);
    store_even_keys();
    get_all_in_both_ways(NULL);
    REQUIRE(creel_shards_split(&world.dict->shards));
    get_all_in_both_ways(NULL);
    creel_dict_destroy(world.dict);
}

static bool copy_unless_refused(void *item, void *ctx)
{
    return !test_refuses(1) && test_type_owned.copy(item, ctx);
}

TEST(dict_get_many_that_fails_leaves_the_caller_no_copy)
{
    enum { COUNT = 40 };
    creel_type type = test_type_owned;
    type.copy = copy_unless_refused;
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, &type));
    REQUIRE_OK(creel_dict_set(dict, creel_str("a"), OWNED(1)));
    creel_key keys[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        keys[i] = creel_str(i % 2 ? "a" : "b");
    int *values[COUNT] = {0};
    bool found[COUNT];
    for (size_t granted = 0; granted < COUNT / 2; granted++) {
        test_refuse_allocations(granted, false);
        REQUIRE_STATUS(creel_dict_get_many(dict, keys, COUNT, (void *)values, found), CREEL_NO_MEMORY);
        REQUIRE(test_allow_allocations() && test_owned_alive() == 1 && !memchr(found, true, sizeof found));
    }
    REQUIRE_OK(creel_dict_get_many(dict, keys, 2, (void *)values, found));
    REQUIRE(!found[0] && !values[0] && found[1] && test_owned_take(values[1]) == 1);
    creel_dict_destroy(dict);
}

TEST(dict_get_many_refuses_bad_arguments_before_it_reads)
{
    const creel_type type = test_type_move_only();
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, &type));
    creel_key keys[] = {creel_str("a"), creel_str("b")};
    bool found[] = {true, true};
    REQUIRE_STATUS(creel_dict_get_many(NULL, keys, 2, NULL, found), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_get_many(dict, NULL, 2, NULL, found), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_get_many(dict, keys, 2, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_get_many(dict, keys, 2, (void *)(int *[2]){0}, found), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_get_many(dict, keys, SIZE_MAX, NULL, found), CREEL_TOO_BIG);
    REQUIRE_OK(creel_dict_get_many(dict, NULL, 0, NULL, NULL));
    for (size_t i = 0; i < BAD_KEY_COUNT; i++) {
        keys[1] = test_bad_keys[i].key;
        REQUIRE_STATUS(creel_dict_get_many(dict, keys, 2, NULL, found), test_bad_keys[i].status);
    }
    REQUIRE(found[0] && found[1]);
    creel_dict_destroy(dict);
}

/* Before there are stripes the same reads lock, which shows that a store would be noticed. */
TEST_EACH(dict_gets_store_only_to_their_stripe, COUNT_OF(value_sizes))
{
    if (!test_watch_stores())
        return;
    open_world(value_sizes[_i]);
    creel_shards *shards = &world.dict->shards;
    store_even_keys();
    for (size_t i = MANY; i < 4000; i++)
        store(MIXED_KEY(i), 0);
    REQUIRE(!test_stores_only_to_a_stripe(NULL, get_all_in_both_ways, NULL));
    creel_readers_start(&shards->readers);
    get_all_in_both_ways(NULL); /* opens the shards */
    REQUIRE(test_stores_only_to_a_stripe(&shards->readers, get_all_in_both_ways, NULL));

    for (size_t i = 0; i < creel_shards_count(shards) * CREEL_MAP_KINDS; i++) {
        creel_table *table = &shards->array[i / CREEL_MAP_KINDS].map.tables[i % CREEL_MAP_KINDS];
        table->strain = table->groups ? CREEL_CROWDED_STRAIN : 0;
    }
    for (size_t i = 4000; i < 6000; i++)
        store(MIXED_KEY(i), 0);
    REQUIRE(shards->array->map.tables[CREEL_NODE].salt != 0);
    get_all_in_both_ways(NULL);
    REQUIRE(test_stores_only_to_a_stripe(&shards->readers, get_all_in_both_ways, NULL));
    creel_dict_destroy(world.dict);
}

static creel_status get_first_key(void *ctx)
{
    (void)ctx;
    int64_t value = 0;
    const creel_status status = creel_dict_get(world.dict, KEY(0), &value);
    return status == CREEL_OK && value != 7 ? CREEL_FAILED : status;
}

static creel_action start_a_get_and_store(const void *current, void *next, void *call)
{
    (void)current;
    test_start(call, get_first_key, NULL);
    while (!creel_readers_stripes(&world.dict->shards.readers))
        sched_yield();
    *(int64_t *)next = 7;
    return CREEL_STORE;
}

TEST(dict_starts_its_stripes_when_a_get_meets_another_thread)
{
    if (creel_host.detector)
        return;
    open_world(sizeof(int64_t));
    REQUIRE(creel_shards_split(&world.dict->shards));
    REQUIRE_STATUS(get_first_key(NULL), CREEL_NOT_FOUND);
    REQUIRE(!creel_readers_stripes(&world.dict->shards.readers));
    test_call call;
    REQUIRE_OK(creel_dict_update(world.dict, KEY(0), start_a_get_and_store, &call));
    REQUIRE_OK(test_finish(&call));
    creel_dict_destroy(world.dict);
}

static bool match_all(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    return true;
}

TEST(dict_with_readers_keeps_its_memory_flat_and_gives_it_back)
{
    const size_t count = test_scale(10000, 500);
    open_world(8);
    force_readers(world.dict);
    const size_t empty = test_bytes_alive();
    for (size_t i = 0; i < count; i++)
        store(MIXED_KEY(i), 0);
    const size_t full = test_bytes_alive();
    for (size_t i = 0; i < 10 * count; i++) {
        REQUIRE_OK(creel_dict_pop(world.dict, MIXED_KEY(i), NULL));
        store(MIXED_KEY(i + count), 0);
        REQUIRE_OK(creel_dict_get(world.dict, MIXED_KEY(i + count), NULL));
        REQUIRE(test_bytes_alive() < full + full / 4 + 20000);
    }
    REQUIRE_OK(creel_dict_remove_if(world.dict, match_all, NULL, NULL));
    REQUIRE(test_bytes_alive() < empty + 24000);
    store_even_keys();
    REQUIRE_OK(creel_dict_clear(world.dict));
    REQUIRE_EQ(test_bytes_alive(), empty);
    creel_dict_destroy(world.dict);
}

enum { LASTING = 4 };

/* The first thread rewrites the lasting keys, while others come and go. The rest read. */
static void write_or_read(size_t index, void *ctx)
{
    (void)ctx;
    for (size_t i = 0; index == 0 && i < test_scale(60000, 600); i++) {
        store(SIZED_KEY(i % LASTING, 15 + i % LASTING), i % 251);
        const size_t passing = LASTING + i % 3000;
        if (i / 3000 % 2 == 0)
            store(MIXED_KEY(passing), 0);
        else
            REQUIRE_OK(creel_dict_pop(world.dict, MIXED_KEY(passing), NULL));
    }
    if (index == 0)
        atomic_exchange(&world.is_over, true);
    for (size_t i = 0; !atomic_load(&world.is_over) && i < test_scale(SIZE_MAX, 600); i++) {
        unsigned char value[LARGEST_VALUE];
        REQUIRE_OK(creel_dict_get(world.dict, SIZED_KEY(i % LASTING, 15 + i % LASTING), value));
        REQUIRE(memcmp(value, value + 1, world.size - 1) == 0);
    }
}

TEST_EACH(dict_gets_see_whole_values_while_another_thread_writes, 3)
{
    open_world((size_t[]){8, 12, LARGEST_VALUE}[_i]);
    for (size_t i = 0; i < LASTING; i++)
        store(SIZED_KEY(i, 15 + i), 0);
    force_readers(world.dict);
    test_run_threads(3, write_or_read, NULL);
    creel_dict_destroy(world.dict);
}
