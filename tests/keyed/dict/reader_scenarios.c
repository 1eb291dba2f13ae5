/* Gets that take no lock, against every call that writes. All keys but one share a shard, so that its tables
 * grow, shrink and are rehashed under the readers. */
#include "keyed/dict/readers.h"
#include "proof/explorer/fixtures.h"

enum { FIRST, SECOND, PASSING, KEYS = PASSING + 14, LONG_KEY = 24, ROUNDS = 4 };

typedef struct {
    uint64_t words[3];
} key_or_value;

/* A value is a number in each of its words. The numbers of FIRST and SECOND only rise, and both rise in one
 * step. A passing key's number is its own. */
static struct {
    creel_dict *dict;
    size_t value_size;
    key_or_value spellings[KEYS];
    creel_key keys[KEYS];
    uint64_t stored, seen; /* the highest number that a call which has returned stored or saw */
    bool may_be_cleared, was_cleared;
    bool is_updating; /* FIRST's update function is running */
    unsigned updates;
} world;

static creel_shard *shard_of(creel_key key)
{
    const creel_map_layout *layout = &world.dict->shards.layout;
    return creel_shards_at(&world.dict->shards,
                           creel_map_key_of(layout, key, creel_map_kind_of(layout, key.size)).hash);
}

static key_or_value value_for(uint64_t number)
{
    return (key_or_value){{number, number, number}};
}

static void store(unsigned key, uint64_t number)
{
    const key_or_value value = value_for(number);
    REQUIRE_OK(creel_dict_set(world.dict, world.keys[key], &value));
}

static void begin_world(void)
{
    world = (__typeof__(world)){.value_size = (size_t[]){8, 8, 16, 24}[choose(4)], .stored = 1};
    REQUIRE_OK(creel_dict_create(&world.dict, &(creel_type){.size = world.value_size}));
    force_readers(world.dict);
    const size_t size = one_in(2) ? sizeof(uint64_t) : LONG_KEY;
    uint64_t candidate = 0;
    for (unsigned i = 0; i < KEYS; i++) {
        world.keys[i] = creel_bytes(&world.spellings[i], size);
        do
            world.spellings[i] = value_for(++candidate);
        while (i >= PASSING && shard_of(world.keys[i]) != shard_of(world.keys[FIRST]));
    }
    store(FIRST, 1);
    store(SECOND, 1);
    for (unsigned i = PASSING + choose(KEYS - PASSING); i-- > PASSING;)
        store(i, i);
    force_readers(world.dict);
}

/* The first key may need the lock, after the second one's slot has been found. */
static bool get_after_another(unsigned key, key_or_value *value)
{
    const creel_key keys[2] = {world.keys[choose(KEYS)], world.keys[key]};
    unsigned char values[2 * sizeof *value] = {0};
    bool found[2];
    REQUIRE_OK(creel_dict_get_many(world.dict, keys, 2, values, found));
    memcpy(value, values + world.value_size, world.value_size);
    return found[1];
}

/* 0 if the key is missing. */
static uint64_t get(unsigned key)
{
    key_or_value value = {0};
    bool is_found;
    if (one_in(3))
        is_found = get_after_another(key, &value);
    else
        is_found = creel_dict_get(world.dict, world.keys[key], &value) == CREEL_OK;
    for (size_t i = 0; i < COUNT_OF(value.words); i++)
        REQUIRE_EQ(value.words[i], is_found && 8 * i < world.value_size ? value.words[0] : 0);
    REQUIRE(is_found == (value.words[0] != 0));
    return value.words[0];
}

static void read_keys(void *ctx)
{
    (void)ctx;
    for (unsigned i = 0; i < 2 * ROUNDS; i++) {
        const unsigned key = one_in(3) ? PASSING + choose(KEYS - PASSING) : choose(PASSING);
        const uint64_t least = world.stored > world.seen ? world.stored : world.seen;
        const bool was_cleared = world.was_cleared;
        const unsigned running_update = world.is_updating ? world.updates : 0;
        const uint64_t number = get(key);
        REQUIRE(key != FIRST || !world.is_updating || running_update != world.updates);
        REQUIRE(number == 0 || !was_cleared);
        if (key >= PASSING) {
            REQUIRE(number == 0 || number == key);
        } else if (number == 0) {
            REQUIRE(world.may_be_cleared);
            world.was_cleared = true;
        } else {
            REQUIRE(number >= least && number <= world.stored + 1);
            world.seen = number > world.seen ? number : world.seen;
        }
    }
}

static bool raise_both(const void *const *current, void *next, void *ctx)
{
    (void)current;
    yield();
    for (size_t i = 0; i < 3; i++) {
        const key_or_value value = value_for(i < PASSING ? world.stored + 1 : *(const unsigned *)ctx);
        memcpy((char *)next + i * world.value_size, &value, world.value_size);
    }
    return true;
}

static creel_action dawdle_and_keep(const void *current, void *next, void *ctx)
{
    (void)current, (void)next;
    world.updates++;
    world.is_updating = *(const unsigned *)ctx == FIRST;
    dawdle();
    world.is_updating = false;
    return CREEL_KEEP;
}

static bool is_passing(creel_key key, const void *value, void *ctx)
{
    (void)value, (void)ctx;
    return memcmp(key.data, &world.spellings[FIRST], key.size) != 0 &&
           memcmp(key.data, &world.spellings[SECOND], key.size) != 0;
}

static bool go_on(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    return true;
}

static void crowd_the_shard(void)
{
    creel_shard *shard = shard_of(world.keys[FIRST]);
    creel_shard_lock(shard);
    shard->map.tables[creel_map_kind_of(&world.dict->shards.layout, world.keys[FIRST].size)].strain =
        CREEL_CROWDED_STRAIN;
    creel_mutex_unlock(&shard->mutex);
}

static void write_keys(void)
{
    unsigned key = PASSING + choose(KEYS - PASSING);
    switch (choose(7)) {
    case 0:
        for (; key < KEYS; key++)
            store(key, key);
        break;
    case 1:
        for (unsigned i = one_in(2) ? PASSING : key; i < KEYS; i++)
            creel_dict_pop(world.dict, world.keys[i], NULL);
        break;
    case 2:
        REQUIRE_OK(creel_dict_update_many(
            world.dict, (creel_key[]){world.keys[FIRST], world.keys[SECOND], world.keys[key]}, 3, raise_both,
            &key));
        world.stored++;
        break;
    case 3:
        key = one_in(2) ? FIRST : key;
        REQUIRE_OK(creel_dict_update(world.dict, world.keys[key], dawdle_and_keep, &key));
        break;
    case 4:
        REQUIRE_OK(creel_dict_remove_if(world.dict, is_passing, NULL, NULL));
        break;
    case 5:
        crowd_the_shard();
        REQUIRE_OK(one_in(2) ? creel_dict_for_each(world.dict, go_on, NULL) : CREEL_OK);
        break;
    default:
        store(FIRST, world.stored);
    }
}

SCENARIO(unlocked_dict_gets_see_each_call_as_one_step)
{
    begin_world();
    spawn(read_keys, NULL);
    spawn(read_keys, NULL);
    for (unsigned i = choose(ROUNDS); i > 0; i--) {
        write_keys();
        if (one_in(2))
            creel_readers_collect(&world.dict->shards.readers); /* frees as early as it may */
    }
    world.may_be_cleared = true;
    creel_snapshot *drained = NULL;
    REQUIRE_OK(one_in(2) ? creel_dict_clear(world.dict) : creel_dict_drain(world.dict, &drained));
    world.was_cleared = true;
    creel_snapshot_destroy(drained);
    join_all();
    creel_dict_destroy(world.dict);
}

static void change_second_and_then_first(void *ctx)
{
    (void)ctx;
    if (one_in(2)) {
        creel_shard *shard = shard_of(world.keys[SECOND]);
        creel_shard_lock(shard);
        creel_shard_close(shard);
        creel_mutex_unlock(&shard->mutex);
    }
    if (one_in(3))
        REQUIRE_OK(creel_dict_clear(world.dict));
    else
        REQUIRE_OK(creel_dict_pop(world.dict, world.keys[SECOND], NULL));
    store(FIRST, 2);
}

/* The second key's slot is found before the first key is read, and keeps its bytes when it is given up. */
SCENARIO(unlocked_dict_get_many_reads_its_keys_in_order)
{
    begin_world();
    spawn(change_second_and_then_first, NULL);
    dawdle();
    uint64_t values[2 * sizeof(key_or_value) / sizeof(uint64_t)] = {0};
    bool found[2];
    REQUIRE_OK(creel_dict_get_many(world.dict, world.keys, 2, values, found));
    REQUIRE(values[0] != 2 || values[world.value_size / sizeof *values] != 1);
    join_all();
    creel_dict_destroy(world.dict);
}
