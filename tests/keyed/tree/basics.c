#include "keyed/tree/fixture.h"

#include <stdlib.h>

static creel_status get_owned(creel_tree *tree, creel_key key, int expected)
{
    int *item;
    const creel_status status = creel_tree_get(tree, key, &item);
    REQUIRE(status != CREEL_OK || test_owned_take(item) == expected);
    return status;
}

TEST_EACH(a_tree_owns_its_values, KEY_SIZE_COUNT)
{
    const creel_key key = SIZED_KEY(1, test_key_sizes[_i]);
    creel_tree *tree = new_tree(&test_type_owned, CREEL_BY_BYTES, SMALL_NODES);
    int *item = test_owned_new(2);
    REQUIRE_STATUS(get_owned(tree, key, 0), CREEL_NOT_FOUND);
    REQUIRE_OK(creel_tree_add(tree, key, OWNED(1)));
    REQUIRE_STATUS(creel_tree_add(tree, key, &item), CREEL_EXISTS);
    REQUIRE_OK(get_owned(tree, key, 1));
    REQUIRE_OK(creel_tree_set(tree, key, &item));
    REQUIRE_EQ(test_owned_drops(), 1);
    REQUIRE_OK(creel_tree_pop(tree, key, &item));
    REQUIRE_EQ(test_owned_take(item), 2);
    REQUIRE_STATUS(creel_tree_pop(tree, key, &item), CREEL_NOT_FOUND);
    for (int i = 0; i < 100; i++)
        REQUIRE_OK(creel_tree_set(tree, SIZED_KEY(i, key.size), OWNED(i)));
    REQUIRE_OK(creel_tree_pop(tree, key, NULL));
    REQUIRE_OK(creel_tree_remove_if(tree, RANGE(.limit = 70), always_true, NULL, NULL));
    REQUIRE(test_owned_alive() == 29 && creel_tree_size(tree) == 29);
    REQUIRE_OK(creel_tree_clear(tree));
    REQUIRE(test_owned_alive() == 0 && creel_tree_size(tree) == 0);
    REQUIRE_OK(creel_tree_set(tree, key, OWNED(3)));
    creel_tree_destroy(tree);
}

TEST(a_tree_of_empty_values_is_a_sorted_set)
{
    creel_tree *tree = new_tree(&(creel_type){0}, CREEL_BY_BYTES, SMALL_NODES);
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_tree_add(tree, creel_str("elm"), NULL));
    REQUIRE_OK(creel_tree_add(tree, creel_bytes(NULL, 0), NULL));
    REQUIRE_OK(creel_tree_add(tree, creel_str("ash"), NULL));
    REQUIRE_OK(creel_tree_set(tree, creel_str("ash"), NULL));
    REQUIRE_OK(creel_tree_get(tree, creel_str(""), NULL));
    REQUIRE_OK(creel_tree_snapshot(tree, NULL, &snapshot));
    REQUIRE_PRINTS(snapshot, "{\"\", \"ash\", \"elm\"}");
    REQUIRE_OK(creel_tree_remove_if(tree, RANGE(.low = creel_str("b")), always_true, NULL, NULL));
    REQUIRE_OK(creel_tree_drain(tree, RANGE(.low = creel_str(""), .excludes_low = true), &snapshot));
    REQUIRE_PRINTS(snapshot, "{\"ash\"}");
    creel_tree_destroy(tree);
}

static bool require_aligned(creel_key key, const void *value, void *size)
{
    (void)key;
    REQUIRE((uintptr_t)value % (*(size_t *)size > 8 ? _Alignof(max_align_t) : _Alignof(int64_t)) == 0);
    return true;
}

static const size_t value_sizes[] = {1, 4, 7, 8, 9, 16, 100, CREEL_ITEM_MAX};

TEST_EACH(values_of_any_size_come_back_whole, COUNT_OF(value_sizes))
{
    size_t size = value_sizes[_i];
    creel_tree *tree = new_tree(&(creel_type){.size = size}, CREEL_BY_BYTES, SMALL_NODES);
    static unsigned char value[CREEL_ITEM_MAX], got[CREEL_ITEM_MAX + 1];
    for (int i = 0; i < 80; i++)
        REQUIRE_OK(creel_tree_set(tree, MIXED_KEY(i % 40), memset(value, i, size)));
    for (int i = 0; i < 80; i++) {
        if (i == 40)
            creel_readers_start(&tree->readers);
        REQUIRE_OK(creel_tree_get(tree, MIXED_KEY(i % 40), got));
        REQUIRE(memcmp(got, memset(value, 40 + i % 40, size), size) == 0 && got[size] == 0);
    }
    REQUIRE_OK(creel_tree_for_each(tree, NULL, require_aligned, &size));
    creel_tree_destroy(tree);
}

/* They share more than a node's heads can skip. */
TEST(keys_of_the_greatest_size_work)
{
    const size_t size = test_scale(CREEL_KEY_MAX, 10000);
    char *bytes = calloc(1, size);
    creel_tree *tree = new_tree(&creel_type_int, CREEL_BY_BYTES, SMALL_NODES);
    REQUIRE(bytes);
    for (int i = 0; i < 3; i++) {
        int value = -1;
        bytes[size - 1] = (char)(i * 2 % 3);
        REQUIRE_OK(creel_tree_add(tree, creel_bytes(bytes, size), &i));
        REQUIRE(creel_tree_get(tree, creel_bytes(bytes, size), &value) == CREEL_OK && value == i);
    }
    require_sound_tree(tree);
    creel_tree_destroy(tree);
    free(bytes);
}

static creel_action act(const void *current, void *next, void *action)
{
    if (*(creel_action *)action == CREEL_STORE)
        *(int **)next = test_owned_new(current ? **(int *const *)current + 1 : 1);
    return *(creel_action *)action;
}

TEST_EACH(a_tree_update_keeps_stores_or_removes, KEY_SIZE_COUNT)
{
    static const struct {
        creel_action action;
        int after; /* 0: missing */
    } steps[] = {{CREEL_KEEP, 0},  {CREEL_REMOVE, 0}, {(creel_action)9, 0}, {CREEL_STORE, 1},
                 {CREEL_STORE, 2}, {CREEL_KEEP, 2},   {(creel_action)9, 2}, {CREEL_REMOVE, 0}};
    const creel_key key = SIZED_KEY(1, test_key_sizes[_i]);
    creel_tree *tree = new_tree(&test_type_owned, CREEL_BY_BYTES, SMALL_NODES);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        REQUIRE_STATUS(creel_tree_update(tree, key, act, &(creel_action){steps[i].action}),
                       steps[i].action > CREEL_REMOVE ? CREEL_INVALID : CREEL_OK);
        REQUIRE_STATUS(get_owned(tree, key, steps[i].after), steps[i].after ? CREEL_OK : CREEL_NOT_FOUND);
    }
    REQUIRE_EQ(test_blocks_alive(), 1);
    creel_tree_destroy(tree);
}

TEST(move_only_values_can_be_drained_but_not_read)
{
    const creel_type type = test_type_move_only();
    creel_tree *tree = new_tree(&type, CREEL_BY_BYTES, SMALL_NODES);
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_tree_set(tree, creel_str("a"), OWNED(1)));
    REQUIRE_INVALID(get_owned(tree, creel_str("a"), 1));
    REQUIRE_OK(creel_tree_get(tree, creel_str("a"), NULL));
    REQUIRE_INVALID(creel_tree_snapshot(tree, NULL, &snapshot));
    REQUIRE_OK(creel_tree_drain(tree, NULL, &snapshot));
    REQUIRE_PRINTS(snapshot, "{\"a\": 1}");
    creel_tree_destroy(tree);
}

/* Each key is a pointer to a number. */
static int compare_pointees(creel_key a, creel_key b, void *ctx)
{
    (void)ctx;
    const int x = **(int *const *)a.data, y = **(int *const *)b.data;
    REQUIRE(x >= 0 && y >= 0);
    return x - y;
}

TEST(compare_never_sees_a_key_that_was_removed)
{
    enum { COUNT = 100 };
    int numbers[COUNT];
    creel_tree *tree = new_tree_with(
        &(creel_type){0}, (creel_tree_options){CREEL_BY_COMPARE, compare_pointees, NULL}, SMALL_NODES);
    for (int i = 0; i < COUNT; i++) {
        numbers[i] = i;
        REQUIRE_OK(creel_tree_add(tree, creel_bytes(&(int *){&numbers[i]}, sizeof(int *)), NULL));
    }
    for (int i = 0; i < COUNT; i++) {
        int *going = &numbers[i * 37 % COUNT];
        REQUIRE_OK(creel_tree_pop(tree, creel_bytes(&going, sizeof going), NULL));
        *going = -1;
    }
    creel_tree_destroy(tree);
}

static int compare_at_random(creel_key a, creel_key b, void *seed)
{
    (void)a, (void)b;
    return test_random(seed, 2) ? 1 : -1;
}

TEST(a_compare_that_contradicts_itself_loses_no_value)
{
    uint64_t seed = 1;
    creel_tree *tree = new_tree_with(
        &test_type_owned, (creel_tree_options){CREEL_BY_COMPARE, compare_at_random, &seed}, SMALL_NODES);
    for (int i = 0; i < 500; i++) {
        creel_snapshot *snapshot;
        REQUIRE_OK(creel_tree_add(tree, MIXED_KEY(i), OWNED(i)));
        REQUIRE_OK((i % 4 ? creel_tree_snapshot
                          : creel_tree_drain)(tree, RANGE(.low = KEY(0), .high = KEY(1)), &snapshot));
        creel_snapshot_destroy(snapshot);
        REQUIRE_EQ(test_owned_alive(), creel_tree_size(tree));
    }
    creel_tree_destroy(tree);
}

TEST(a_tree_needs_an_order_and_a_type)
{
    static const creel_tree_options bad[] = {{.order = (creel_key_order)0},
                                             {.order = (creel_key_order)(CREEL_BY_COMPARE + 1)},
                                             {.order = CREEL_BY_COMPARE},
                                             {.order = CREEL_BY_BYTES, .compare = compare_pointees}};
    struct {
        creel_tree_options known;
        void *newer;
    } longer = {{.order = CREEL_BY_BYTES}, &longer};
    creel_tree *tree = NULL;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        REQUIRE_INVALID(creel_tree_create(&tree, &creel_type_int, &bad[i]));
    REQUIRE_INVALID(creel_tree_create(&tree, &creel_type_int, NULL));
    REQUIRE_INVALID(creel_tree_create(&tree, NULL, &longer.known));
    REQUIRE_INVALID(creel_tree_create(NULL, &creel_type_int, &longer.known));
    REQUIRE_STATUS(creel_tree_create(&tree, &(creel_type){.size = CREEL_ITEM_MAX + 1}, &longer.known),
                   CREEL_TOO_BIG);
    REQUIRE_INVALID(creel_tree_create_sized(&tree, &creel_type_int, &longer.known, sizeof longer));
    REQUIRE(!tree);
    longer.newer = NULL;
    REQUIRE_OK(creel_tree_create_sized(&tree, &creel_type_int, &longer.known, sizeof longer));
    creel_tree_destroy(tree);
}

static void require_key_refused(creel_tree *tree, creel_key key, creel_status expected)
{
    REQUIRE_STATUS(creel_tree_get(tree, key, NULL), expected);
    REQUIRE_STATUS(creel_tree_set(tree, key, INT(0)), expected);
    REQUIRE_STATUS(creel_tree_add(tree, key, INT(0)), expected);
    REQUIRE_STATUS(creel_tree_pop(tree, key, NULL), expected);
    REQUIRE_STATUS(creel_tree_update(tree, key, act, &(creel_action){CREEL_REMOVE}), expected);
}

static void require_range_refused(creel_tree *tree, const creel_range *range, creel_status expected)
{
    creel_snapshot *snapshot = NULL;
    size_t removed = 7;
    REQUIRE_STATUS(creel_tree_snapshot(tree, range, &snapshot), expected);
    REQUIRE_STATUS(creel_tree_drain(tree, range, &snapshot), expected);
    REQUIRE_STATUS(creel_tree_for_each(tree, range, always_true, NULL), expected);
    REQUIRE_STATUS(creel_tree_remove_if(tree, range, always_true, NULL, &removed), expected);
    REQUIRE(!snapshot && removed == 7);
}

static void require_all_refused(creel_tree *tree, creel_status expected)
{
    require_key_refused(tree, NUMBER(1), expected);
    require_range_refused(tree, NULL, expected);
    REQUIRE_STATUS(creel_tree_clear(tree), expected);
    REQUIRE_EQ(creel_tree_size(tree), 0);
    creel_tree_destroy(tree);
}

TEST(a_tree_refuses_bad_arguments)
{
    creel_tree *tree = new_tree(&creel_type_int, CREEL_BY_UINT64, SMALL_NODES);
    REQUIRE_OK(creel_tree_set(tree, NUMBER(1), INT(1)));
    for (size_t i = 0; i <= BAD_KEY_COUNT; i++) {
        const struct test_bad_key bad =
            i < BAD_KEY_COUNT ? test_bad_keys[i] : (struct test_bad_key){creel_str("7 bytes"), CREEL_INVALID};
        require_key_refused(tree, bad.key, bad.status);
        require_range_refused(tree, RANGE(.low = bad.key), bad.status);
        require_range_refused(tree, RANGE(.high = bad.key), bad.status);
        require_range_refused(tree, RANGE(.prefix = bad.key), bad.status);
    }
    require_range_refused(tree, RANGE(.reserved = {tree, NULL}), CREEL_INVALID);
    require_range_refused(tree, RANGE(.reserved = {NULL, tree}), CREEL_INVALID);
    require_all_refused(NULL, CREEL_INVALID);
    REQUIRE_INVALID(creel_tree_set(tree, NUMBER(1), NULL));
    REQUIRE_INVALID(creel_tree_update(tree, NUMBER(1), NULL, NULL));
    REQUIRE_INVALID(creel_tree_snapshot(tree, NULL, NULL));
    REQUIRE_INVALID(creel_tree_drain(tree, NULL, NULL));
    REQUIRE_INVALID(creel_tree_for_each(tree, NULL, NULL, NULL));
    REQUIRE_INVALID(creel_tree_remove_if(tree, NULL, NULL, NULL, NULL));
    REQUIRE_EQ(creel_tree_size(tree), 1);
    creel_tree_destroy(tree);

    tree = new_tree_with(&creel_type_int, (creel_tree_options){CREEL_BY_COMPARE, compare_pointees, NULL},
                         SMALL_NODES);
    require_range_refused(tree, RANGE(.prefix = creel_str("a")), CREEL_INVALID);
    creel_tree_destroy(tree);
}

/* The callbacks' rules. */

static creel_tree *called;
static unsigned callbacks_seen;

static bool call_back_in(unsigned callback)
{
    require_all_refused(called, CREEL_DEADLOCK);
    callbacks_seen |= 1U << callback;
    return true;
}

static int reenter_from_compare(creel_key a, creel_key b, void *ctx)
{
    (void)ctx;
    call_back_in(0);
    return (int)(number_in(a) - number_in(b));
}

static bool reenter_from_copy(void *item, void *ctx)
{
    (void)item, (void)ctx;
    return call_back_in(1);
}

static creel_action reenter_from_update(const void *current, void *next, void *ctx)
{
    (void)current, (void)next, (void)ctx;
    call_back_in(2);
    return CREEL_KEEP;
}

static bool reenter_from_walk(creel_key key, const void *value, void *callback)
{
    (void)key, (void)value;
    return call_back_in(*(unsigned *)callback);
}

TEST(a_locked_callback_cannot_call_its_tree)
{
    called = new_tree_with(&(creel_type){.size = sizeof(int), .copy = reenter_from_copy},
                           (creel_tree_options){CREEL_BY_COMPARE, reenter_from_compare, NULL}, SMALL_NODES);
    REQUIRE_OK(creel_tree_set(called, NUMBER(1), INT(1)));
    REQUIRE_OK(creel_tree_get(called, NUMBER(1), INT(0)));
    REQUIRE_OK(creel_tree_update(called, NUMBER(1), reenter_from_update, NULL));
    REQUIRE_OK(creel_tree_for_each(called, NULL, reenter_from_walk, &(unsigned){3}));
    REQUIRE_OK(creel_tree_remove_if(called, NULL, reenter_from_walk, &(unsigned){4}, NULL));
    REQUIRE_EQ(callbacks_seen, 0x1f);
    creel_tree_destroy(called);
}

static size_t drops;

/* Dropping a value above 0 stores the next lower one. */
static void count_down(void *item, void *ctx)
{
    (void)ctx;
    drops++;
    if (*(int *)item > 0)
        REQUIRE_OK(creel_tree_set(called, NUMBER(-(int64_t)drops), INT(*(int *)item - 1)));
}

TEST(a_drop_may_call_its_tree_even_during_destroy)
{
    called = new_tree(&(creel_type){.size = sizeof(int), .drop = count_down}, CREEL_BY_INT64, SMALL_NODES);
    for (int i = 0; i < 20; i++)
        REQUIRE_OK(creel_tree_set(called, NUMBER(i % 19), INT(3)));
    REQUIRE_OK(creel_tree_pop(called, NUMBER(1), NULL));
    REQUIRE_OK(creel_tree_remove_if(called, RANGE(.low = NUMBER(9)), always_true, NULL, NULL));
    REQUIRE_OK(creel_tree_clear(called));
    creel_tree_destroy(called);
    REQUIRE_EQ(drops, 20 * 4);
}

/* Values this large end a step of remove_if at each removal, so `drop` runs while the walk is paused. */
struct large {
    int64_t takes_with_it; /* the key to pop when this is dropped; 0: none; -1: all */
    char padding[300];
};

static void pop_another(void *item, void *ctx)
{
    (void)ctx;
    const int64_t other = ((struct large *)item)->takes_with_it;
    if (other < 0)
        REQUIRE_OK(creel_tree_clear(called));
    else if (other > 0)
        REQUIRE_OK(creel_tree_pop(called, NUMBER(other), NULL));
}

static bool sum_keys(creel_key key, const void *value, void *sum)
{
    (void)value;
    *(int64_t *)sum += number_in(key);
    return true;
}

/* Every other entry takes the next with it, which is the one that the walk was to meet. */
TEST_EACH(a_walk_goes_on_when_its_next_key_is_removed, 4)
{
    const bool descending = _i % 2, clears = _i / 2;
    int64_t sum = 0, expected = 0;
    called = new_tree(&(creel_type){.size = sizeof(struct large), .drop = pop_another}, CREEL_BY_INT64,
                      SMALL_NODES);
    for (int64_t step = 0; step < 40; step++) {
        const int64_t key = descending ? 40 - step : 1 + step, next = descending ? key - 1 : key + 1;
        const int64_t victim = clears ? -(step == 20) : step % 2 ? 0 : next;
        REQUIRE_OK(creel_tree_set(called, NUMBER(key), &(struct large){.takes_with_it = victim}));
        expected += (clears ? step <= 20 : step % 2 == 0) ? key : 0;
    }
    REQUIRE_OK(creel_tree_remove_if(called, RANGE(.descending = descending), sum_keys, &sum, NULL));
    REQUIRE(sum == expected && creel_tree_size(called) == 0);
    creel_tree_destroy(called);
}

static bool stop_at_300(creel_key key, const void *value, void *met)
{
    (void)value;
    REQUIRE_EQ(number_in(key), (*(int64_t *)met)++);
    return number_in(key) < 300;
}

TEST(a_tree_walk_stops_when_told)
{
    creel_tree *tree = new_tree(&(creel_type){0}, CREEL_BY_INT64, CREEL_BTREE_SLOTS);
    int64_t met = 0;
    for (int i = 0; i < 400; i++)
        REQUIRE_OK(creel_tree_add(tree, NUMBER(i), NULL));
    REQUIRE_OK(creel_tree_for_each(tree, NULL, stop_at_300, &met));
    REQUIRE_EQ(met, 301);
    creel_tree_destroy(tree);
}
