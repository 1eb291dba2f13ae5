/* Gets that take no lock, and walks, while another thread makes nodes split and merge. */
#include "keyed/tree/invariants.h"
#include "proof/explorer/fixtures.h"

enum { KEYS = 24, LASTING_EVERY = 4, LARGE_WORDS = 40 };

static struct {
    creel_tree *tree;
    size_t key_size;
    unsigned meetings[KEYS];
    int last_met;
    bool is_descending, is_updating;
    unsigned visitors;
} world;

static creel_key key_for(unsigned number)
{
    static unsigned char keys[KEYS][24];
    keys[number][sizeof *keys - 1] = (unsigned char)number;
    return creel_bytes(keys[number] + sizeof *keys - world.key_size, world.key_size);
}

/* A value starts with its key's number. */
static void store(unsigned number)
{
    REQUIRE_OK(creel_tree_set(world.tree, key_for(number), (uint64_t[LARGE_WORDS]){number}));
}

static void open_tree(const creel_type *type, bool is_full)
{
    REQUIRE_OK(creel_tree_create(&world.tree, type, &(creel_tree_options){.order = CREEL_BY_BYTES}));
    world.tree->capacity = SMALL_NODES;
    world.key_size = one_in(2) ? 1 : 24;
    creel_tree_start_parallel_reads(world.tree);
    for (unsigned number = 0; number < KEYS; number++)
        if (is_full || number % LASTING_EVERY == 0 || one_in(2))
            store(number);
}

static void open_plain_tree(bool is_full)
{
    open_tree(&(creel_type){.size = (one_in(2) ? 1 : 2) * sizeof(uint64_t)}, is_full);
}

static void close_tree(void)
{
    join_all();
    require_sound_tree(world.tree);
    creel_tree_destroy(world.tree);
}

static void come_and_go(void *ctx)
{
    (void)ctx;
    for (unsigned i = 0, number = choose(KEYS); i < 8; i++, number = (number + 1) % KEYS)
        if (number % LASTING_EVERY == 0 || creel_tree_pop(world.tree, key_for(number), NULL) != CREEL_OK)
            store(number);
    creel_readers_collect(&world.tree->readers);
}

static bool is_there(unsigned number)
{
    uint64_t value[2] = {number};
    const creel_status status = creel_tree_get(world.tree, key_for(number), value);
    REQUIRE_EQ(value[0], number);
    return status == CREEL_OK;
}

SCENARIO(tree_get_finds_lasting_keys_while_nodes_split_and_merge)
{
    open_plain_tree(one_in(3));
    spawn(come_and_go, NULL);
    for (unsigned i = 0; i < 8; i++) {
        const unsigned number = one_in(4) ? choose(KEYS) : choose(KEYS / LASTING_EVERY) * LASTING_EVERY;
        REQUIRE(is_there(number) || number % LASTING_EVERY != 0);
    }
    close_tree();
}

static void empty_tree(void *ctx)
{
    (void)ctx;
    creel_snapshot *snapshot = NULL;
    REQUIRE_OK(one_in(3) ? creel_tree_clear(world.tree)
                         : creel_tree_drain(world.tree, &(creel_range){.descending = one_in(2)}, &snapshot));
    creel_snapshot_destroy(snapshot);
}

SCENARIO(tree_get_never_sees_half_of_a_drain_or_clear)
{
    open_plain_tree(true);
    spawn(empty_tree, NULL);
    dawdle();
    bool has_gone = false;
    for (unsigned i = 0; i < 6; i++) {
        const bool is_missing = !is_there(choose(KEYS));
        REQUIRE(is_missing || !has_gone);
        has_gone = is_missing;
    }
    close_tree();
}

static creel_action take_a_while(const void *current, void *next, void *ctx)
{
    (void)current, (void)next, (void)ctx;
    world.is_updating = true;
    dawdle();
    world.is_updating = false;
    return CREEL_KEEP;
}

static void update_slowly(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_tree_update(world.tree, key_for(0), take_a_while, NULL));
}

/* An update function may be changing what the value points to. */
SCENARIO(tree_get_waits_for_an_update_of_its_key)
{
    const bool has_stripes = one_in(2);
    REQUIRE_OK(
        creel_tree_create(&world.tree, &creel_type_int64, &(creel_tree_options){.order = CREEL_BY_BYTES}));
    world.key_size = 1;
    store(0);
    if (has_stripes)
        creel_readers_start(&world.tree->readers);
    spawn(update_slowly, NULL);
    dawdle();
    const bool overlaps = world.is_updating;
    REQUIRE(is_there(0) && !(overlaps && world.is_updating));
    close_tree();
}

static bool visit_slowly(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    world.visitors++;
    dawdle();
    world.visitors--;
    return false;
}

static void visit_first_key(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_tree_for_each(world.tree, NULL, visit_slowly, NULL));
}

/* Whoever takes a value out may free what it points to. */
SCENARIO(tree_removal_waits_for_every_walk_that_has_the_value)
{
    open_plain_tree(true);
    world.visitors = 0;
    spawn(visit_first_key, NULL);
    spawn(visit_first_key, NULL);
    dawdle();
    empty_tree(NULL);
    REQUIRE_EQ(world.visitors, 0);
    close_tree();
}

static void drop_nothing(void *value, void *ctx)
{
    (void)value, (void)ctx;
    yield();
}

static bool meet_in_order(creel_key key, const void *value, void *ctx)
{
    (void)ctx;
    const int number = ((const unsigned char *)key.data)[key.size - 1];
    REQUIRE_EQ(*(const uint64_t *)value, number);
    REQUIRE(world.is_descending ? number < world.last_met : number > world.last_met);
    world.last_met = number;
    world.meetings[number]++;
    return number % LASTING_EVERY != 0;
}

/* The values are so large that the walk unlocks after each one that it removes. */
SCENARIO(tree_walk_meets_each_lasting_key_once)
{
    open_tree(&(creel_type){.size = LARGE_WORDS * sizeof(uint64_t), .drop = drop_nothing}, one_in(2));
    memset(world.meetings, 0, sizeof world.meetings);
    world.is_descending = one_in(2);
    world.last_met = world.is_descending ? KEYS : -1;
    spawn(come_and_go, NULL);
    REQUIRE_OK(creel_tree_remove_if(world.tree, &(creel_range){.descending = world.is_descending},
                                    meet_in_order, NULL, NULL));
    for (unsigned number = 0; number < KEYS; number += LASTING_EVERY)
        REQUIRE_EQ(world.meetings[number], 1);
    close_tree();
}

static void get_first_key(void *ctx)
{
    (void)ctx;
    REQUIRE_STATUS(creel_tree_get(world.tree, key_for(0), NULL), CREEL_NOT_FOUND);
}

static int compare_nothing(creel_key a, creel_key b, void *ctx)
{
    (void)a, (void)b, (void)ctx;
    return 0;
}

SCENARIO(tree_reads_run_in_parallel_once_one_has_waited_unless_they_call_back)
{
    const creel_tree_options options = one_in(3)
                                           ? (creel_tree_options){CREEL_BY_COMPARE, compare_nothing, NULL}
                                           : (creel_tree_options){.order = CREEL_BY_BYTES};
    REQUIRE_OK(creel_tree_create(&world.tree, item_type(), &options));
    world.key_size = 1;
    get_first_key(NULL);
    visit_first_key(NULL);
    REQUIRE(!creel_readers_stripes(&world.tree->readers) && !world.tree->read_locks);
    creel_mutex_lock(&world.tree->mutex);
    spawn(one_in(2) ? get_first_key : visit_first_key, NULL);
    await_quiet();
    creel_mutex_unlock(&world.tree->mutex);
    join_all();
    const bool is_plain = !item_type()->copy && !options.compare;
    REQUIRE_EQ(creel_readers_stripes(&world.tree->readers) != NULL, is_plain);
    REQUIRE_EQ(world.tree->read_locks != NULL, is_plain);
    close_tree();
}
