/* A walk, while another thread makes the dict split, grow and shrink. */
#include "proof/explorer/fixtures.h"

enum { LASTING_KEYS = 12, MAX_PASSING_KEYS = 40 };

static struct {
    creel_dict *dict;
    unsigned meetings[LASTING_KEYS];
} world;

#define KEY_FOR(number) creel_bytes(&(uint64_t){number}, sizeof(uint64_t))

static void store(uint64_t number)
{
    REQUIRE_OK(creel_dict_set(world.dict, KEY_FOR(number), &(item){item_new(1)}));
}

static void come_and_go(void *ctx)
{
    (void)ctx;
    const unsigned end = LASTING_KEYS + choose(MAX_PASSING_KEYS);
    for (unsigned number = LASTING_KEYS; number < end; number++) {
        store(number);
        store(choose(LASTING_KEYS));
    }
    for (unsigned number = LASTING_KEYS; number < end; number++)
        creel_dict_pop(world.dict, KEY_FOR(number), NULL);
}

/* True for a key that comes and goes. */
static bool meet(creel_key key, const void *value, void *ctx)
{
    (void)value, (void)ctx;
    const uint64_t number = *(const uint64_t *)key.data;
    if (number < LASTING_KEYS)
        world.meetings[number]++;
    yield();
    return number >= LASTING_KEYS;
}

static bool meet_and_go_on(creel_key key, const void *value, void *ctx)
{
    meet(key, value, ctx);
    return true;
}

SCENARIO(dict_walk_meets_each_lasting_key_once)
{
    REQUIRE_OK(creel_dict_create(&world.dict, item_type()));
    for (unsigned number = 0; number < LASTING_KEYS; number++) {
        world.meetings[number] = 0;
        store(number);
    }
    spawn(come_and_go, NULL);
    dawdle();
    REQUIRE_OK(one_in(2) ? creel_dict_for_each(world.dict, meet_and_go_on, NULL)
                         : creel_dict_remove_if(world.dict, meet, NULL, NULL));
    join_all();
    for (unsigned number = 0; number < LASTING_KEYS; number++)
        REQUIRE_EQ(world.meetings[number], 1);
    REQUIRE_EQ(creel_dict_size(world.dict), LASTING_KEYS);
    creel_dict_destroy(world.dict);
}
