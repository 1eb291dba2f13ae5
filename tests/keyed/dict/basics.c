#include "support/keyed.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

static creel_dict *new_dict(const creel_type *type)
{
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, type));
    return dict;
}

static void set_owned(creel_dict *dict, creel_key key, int value)
{
    REQUIRE_OK(creel_dict_set(dict, key, &(int *){test_owned_new(value)}));
}

static int get_owned(creel_dict *dict, creel_key key)
{
    int *item;
    REQUIRE_OK(creel_dict_get(dict, key, &item));
    return test_owned_take(item);
}

/* Its context is the action to take. A store adds 1 to the old value, or to 0. */
static creel_action increment_owned(const void *current, void *next, void *ctx)
{
    const creel_action action = *(const creel_action *)ctx;
    REQUIRE(!*(int **)next);
    if (action == CREEL_STORE)
        *(int **)next = test_owned_new(current ? **(int *const *)current + 1 : 1);
    return action;
}

static creel_status update_with(creel_dict *dict, creel_key key, creel_action action)
{
    return creel_dict_update(dict, key, increment_owned, &action);
}

static bool store_nothing(const void *const *current, void *next, void *ctx)
{
    (void)current, (void)next, (void)ctx;
    return false;
}

static bool match_any(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    return true;
}

TEST_EACH(dict_moves_values_in_and_out_and_copies_to_read, KEY_SIZE_COUNT)
{
    creel_dict *dict = new_dict(&test_type_owned);
    const creel_key key = MIXED_KEY(_i);
    int *const stored = test_owned_new(1);
    int *item = NULL;
    REQUIRE_STATUS(creel_dict_get(dict, key, &item), CREEL_NOT_FOUND);
    REQUIRE_STATUS(creel_dict_pop(dict, key, &item), CREEL_NOT_FOUND);
    REQUIRE(!item);
    REQUIRE_OK(creel_dict_add(dict, key, &stored));
    REQUIRE_OK(creel_dict_get(dict, key, NULL));
    REQUIRE_OK(creel_dict_get(dict, key, &item));
    REQUIRE(item != stored);
    REQUIRE_STATUS(creel_dict_add(dict, key, &item), CREEL_EXISTS);
    REQUIRE_EQ(test_owned_take(item), 1);
    REQUIRE_OK(creel_dict_pop(dict, key, &item));
    REQUIRE(item == stored);
    REQUIRE_EQ(test_owned_take(item), 1);
    REQUIRE_EQ(test_owned_drops(), 0);
    creel_dict_destroy(dict);
}

TEST(dict_drops_what_it_discards)
{
    creel_dict *dict = new_dict(&test_type_owned);
    for (int i = 0; i < 4; i++)
        set_owned(dict, KEY(i), i);
    set_owned(dict, KEY(0), 9);
    REQUIRE_EQ(test_owned_drops(), 1);
    REQUIRE_OK(creel_dict_pop(dict, KEY(1), NULL));
    REQUIRE_EQ(test_owned_drops(), 2);
    REQUIRE_OK(creel_dict_clear(dict));
    REQUIRE_EQ(test_owned_drops(), 5);
    REQUIRE_EQ(creel_dict_size(dict), 0);
    set_owned(dict, KEY(0), 0);
    creel_dict_destroy(dict);
    REQUIRE_EQ(test_owned_drops(), 6);
}

TEST(dict_update_keeps_stores_or_removes)
{
    creel_dict *dict = new_dict(&test_type_owned);
    REQUIRE_OK(update_with(dict, KEY(0), CREEL_KEEP));
    REQUIRE_OK(update_with(dict, KEY(0), CREEL_REMOVE));
    REQUIRE_EQ(creel_dict_size(dict), 0);
    REQUIRE_OK(update_with(dict, KEY(0), CREEL_STORE));
    REQUIRE_OK(update_with(dict, KEY(0), CREEL_STORE));
    REQUIRE_OK(update_with(dict, KEY(0), CREEL_KEEP));
    REQUIRE_STATUS(update_with(dict, KEY(0), (creel_action)7), CREEL_INVALID);
    REQUIRE_EQ(get_owned(dict, KEY(0)), 2);
    REQUIRE_OK(update_with(dict, KEY(0), CREEL_REMOVE));
    REQUIRE_EQ(creel_dict_size(dict), 0);
    creel_dict_destroy(dict);
}

TEST(dict_update_many_refuses_bad_batches)
{
    creel_dict *dict = new_dict(&creel_type_int);
    const creel_key keys[] = {KEY(1), KEY(2), KEY(1)};
    REQUIRE_OK(creel_dict_update_many(dict, NULL, 0, store_nothing, NULL));
    REQUIRE_STATUS(creel_dict_update_many(dict, NULL, 1, store_nothing, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_update_many(dict, keys, 2, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_update_many(dict, keys, 3, store_nothing, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_update_many(dict, keys, SIZE_MAX / 2, store_nothing, NULL), CREEL_TOO_BIG);
    REQUIRE_EQ(creel_dict_size(dict), 0);
    REQUIRE_OK(creel_dict_set(dict, keys[0], &(int){1}));
    REQUIRE_STATUS(creel_dict_update_many(dict, keys, 3, store_nothing, NULL), CREEL_INVALID);
    REQUIRE_EQ(creel_dict_size(dict), 1);
    creel_dict_destroy(dict);
}

enum { LARGE_BATCH = 500 };

static bool number_all(const void *const *current, void *next, void *ctx)
{
    (void)ctx;
    for (size_t i = 0; i < LARGE_BATCH; i++) {
        REQUIRE_EQ(current[i] != NULL, i % 2 == 0);
        ((int **)next)[i] = test_owned_new((int)i);
    }
    return true;
}

TEST(dict_update_many_takes_more_keys_than_there_are_shards)
{
    static unsigned char buffers[LARGE_BATCH][8];
    static creel_key keys[LARGE_BATCH];
    creel_dict *dict = new_dict(&test_type_owned);
    for (size_t i = 0; i < LARGE_BATCH; i++) {
        keys[i] = test_key(buffers[i], i, sizeof buffers[i]);
        if (i % 2 == 0)
            set_owned(dict, keys[i], -1);
    }
    REQUIRE_OK(creel_dict_update_many(dict, keys, LARGE_BATCH, number_all, NULL));
    REQUIRE_EQ(test_owned_drops(), LARGE_BATCH / 2);
    for (size_t i = 0; i < LARGE_BATCH; i++)
        REQUIRE_EQ(get_owned(dict, keys[i]), i);
    creel_dict_destroy(dict);
}

TEST(dict_keys_are_any_bytes)
{
    creel_dict *dict = new_dict(&creel_type_int);
    static const char zeros[KEY_SIZE_LONGEST] = {0};
    for (int size = 0; size < KEY_SIZE_LONGEST; size++)
        REQUIRE_OK(creel_dict_add(dict, creel_bytes(zeros, (size_t)size), &size));
    REQUIRE_STATUS(creel_dict_add(dict, creel_bytes(NULL, 0), &(int){0}), CREEL_EXISTS);
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_dict_drain(dict, &snapshot));
    REQUIRE_EQ(snapshot->count, KEY_SIZE_LONGEST);
    for (size_t i = 0; i < snapshot->count; i++) {
        REQUIRE_EQ(snapshot->keys[i].size, ((const int *)snapshot->values)[i]);
        REQUIRE_EQ((uintptr_t)snapshot->keys[i].data % 8, 0);
        REQUIRE_EQ(memcmp(snapshot->keys[i].data, zeros, snapshot->keys[i].size + 1), 0);
    }
    creel_snapshot_destroy(snapshot);
    REQUIRE_OK(creel_dict_snapshot(dict, &snapshot));
    REQUIRE_PRINTS(snapshot, "{}");
    creel_dict_destroy(dict);
}

TEST(dict_takes_a_key_and_a_value_at_their_limits)
{
    creel_dict *dict = new_dict(&(creel_type){.size = CREEL_ITEM_MAX});
    const size_t key_size = test_scale(CREEL_KEY_MAX, 70000);
    unsigned char *bytes = malloc(key_size);
    unsigned char value[CREEL_ITEM_MAX];
    REQUIRE(bytes);
    const creel_key key = test_key(bytes, 1, key_size);
    REQUIRE_OK(creel_dict_set(dict, key, bytes));
    REQUIRE_STATUS(creel_dict_get(dict, test_key(bytes, 2, key_size), value), CREEL_NOT_FOUND);
    REQUIRE_OK(creel_dict_pop(dict, test_key(bytes, 1, key_size), value));
    REQUIRE_EQ(memcmp(value, bytes, sizeof value), 0);
    free(bytes);
    creel_dict_destroy(dict);
}

TEST(dict_finds_keys_that_differ_only_in_high_bytes_or_after_a_long_prefix)
{
    enum { COUNT = 1000, OVERHEAD = 100 };
    const size_t before = test_heap_bytes();
    creel_dict *dict = new_dict(&creel_type_int);
    for (int i = 0; i < COUNT; i++) {
        REQUIRE_OK(creel_dict_add(dict, creel_bytes(&(uint64_t){(uint64_t)i << 48}, 8), &i));
        REQUIRE_OK(creel_dict_add(dict, SIZED_KEY(i, KEY_SIZE_LONGEST), &i));
    }
    for (int i = 0; i < COUNT; i++) {
        int high, prefixed;
        REQUIRE_OK(creel_dict_get(dict, creel_bytes(&(uint64_t){(uint64_t)i << 48}, 8), &high));
        REQUIRE_OK(creel_dict_get(dict, SIZED_KEY(i, KEY_SIZE_LONGEST), &prefixed));
        REQUIRE(high == i && prefixed == i);
    }
    REQUIRE(test_heap_bytes() <= before + (size_t)COUNT * (KEY_SIZE_LONGEST + 2 * OVERHEAD));
    creel_dict_destroy(dict);
}

/* A struct with a flexible array member may have any size from its alignment up. */
static creel_action require_aligned(const void *current, void *next, void *ctx)
{
    size_t alignment = alignof(max_align_t);
    while (alignment > *(const size_t *)ctx)
        alignment /= 2;
    REQUIRE_EQ((uintptr_t)current % alignment, 0);
    REQUIRE_EQ((uintptr_t)next % alignof(max_align_t), 0);
    return CREEL_STORE;
}

TEST(dict_aligns_the_values_it_shows)
{
    for (size_t size = 1; size <= 48; size++) {
        creel_dict *dict = new_dict(&(creel_type){.size = size});
        for (size_t i = 0; i < (size_t)8 * KEY_SIZE_COUNT; i++)
            REQUIRE_OK(creel_dict_update(dict, MIXED_KEY(i / 2), require_aligned, &size));
        creel_dict_destroy(dict);
    }
}

/* The first is the second as a table packs it. */
TEST(dict_tells_a_full_key_from_a_short_one_with_the_same_words)
{
    const creel_key keys[] = {creel_bytes("a\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0", 16), creel_str("a")};
    creel_dict *dict = new_dict(&creel_type_int);
    for (int i = 0; i < 2; i++)
        REQUIRE_OK(creel_dict_add(dict, keys[i], &i));
    for (int i = 0, value; i < 2; i++)
        REQUIRE(creel_dict_pop(dict, keys[i], &value) == CREEL_OK && value == i);
    creel_dict_destroy(dict);
}

TEST(dict_of_empty_values_is_a_set)
{
    creel_dict *set = new_dict(&(creel_type){0});
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_dict_add(set, creel_str("a"), NULL));
    REQUIRE_STATUS(creel_dict_add(set, creel_str("a"), NULL), CREEL_EXISTS);
    REQUIRE_OK(creel_dict_set(set, creel_str("a"), NULL));
    REQUIRE_OK(creel_dict_set(set, creel_str("b"), NULL));
    REQUIRE_OK(creel_dict_pop(set, creel_str("b"), NULL));
    REQUIRE_OK(creel_dict_drain(set, &snapshot));
    REQUIRE_PRINTS(snapshot, "{\"a\"}");
    creel_dict_destroy(set);
}

TEST(dict_moves_but_does_not_read_values_with_no_copy)
{
    const creel_type type = test_type_move_only();
    creel_dict *dict = new_dict(&type);
    creel_snapshot *snapshot;
    int *item;
    set_owned(dict, creel_str("a"), 1);
    REQUIRE_STATUS(creel_dict_get(dict, creel_str("a"), &item), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_snapshot(dict, &snapshot), CREEL_INVALID);
    REQUIRE_OK(creel_dict_get(dict, creel_str("a"), NULL));
    REQUIRE_OK(creel_dict_drain(dict, &snapshot));
    creel_dict_destroy(dict);
    REQUIRE_EQ(test_owned_drops(), 0);
    REQUIRE_PRINTS(snapshot, "{\"a\": 1}");
}

static void require_keyed_calls_give(creel_dict *dict, creel_key key, creel_status status)
{
    int *item = NULL;
    REQUIRE_STATUS(creel_dict_get(dict, key, &item), status);
    REQUIRE_STATUS(creel_dict_set(dict, key, &item), status);
    REQUIRE_STATUS(creel_dict_add(dict, key, &item), status);
    REQUIRE_STATUS(creel_dict_pop(dict, key, &item), status);
    REQUIRE_STATUS(update_with(dict, key, CREEL_STORE), status);
    REQUIRE_STATUS(creel_dict_update_many(dict, (creel_key[]){KEY(9), key}, 2, store_nothing, NULL), status);
}

static void require_all_calls_give(creel_dict *dict, creel_status status)
{
    creel_snapshot *snapshot;
    require_keyed_calls_give(dict, KEY(0), status);
    require_keyed_calls_give(dict, KEY(1), status);
    REQUIRE_STATUS(creel_dict_clear(dict), status);
    REQUIRE_STATUS(creel_dict_snapshot(dict, &snapshot), status);
    REQUIRE_STATUS(creel_dict_drain(dict, &snapshot), status);
    REQUIRE_STATUS(creel_dict_for_each(dict, match_any, NULL), status);
    REQUIRE_STATUS(creel_dict_remove_if(dict, match_any, NULL, NULL), status);
    REQUIRE_EQ(creel_dict_size(dict), 0);
    creel_dict_destroy(dict); /* does nothing, both for NULL and from a locked callback */
}

TEST(dict_refuses_bad_arguments)
{
    creel_dict *dict = new_dict(&test_type_owned);
    set_owned(dict, KEY(0), 1);
    for (size_t i = 0; i < BAD_KEY_COUNT; i++)
        require_keyed_calls_give(dict, test_bad_keys[i].key, test_bad_keys[i].status);
    require_keyed_calls_give(dict, creel_str(NULL), CREEL_INVALID);
    require_all_calls_give(NULL, CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_create(NULL, &creel_type_int), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_set(dict, KEY(0), NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_add(dict, KEY(1), NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_update(dict, KEY(0), NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_snapshot(dict, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_drain(dict, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_for_each(dict, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_dict_remove_if(dict, NULL, NULL, NULL), CREEL_INVALID);
    REQUIRE_EQ(creel_dict_size(dict), 1);
    REQUIRE_EQ(get_owned(dict, KEY(0)), 1);
    creel_dict_destroy(dict);
    creel_dict_destroy(NULL);
}

struct reentry {
    creel_dict *dict;
    int calls;
};

static bool reenter_from_copy(void *item, void *ctx)
{
    (void)item;
    struct reentry *reentry = ctx;
    require_all_calls_give(reentry->dict, CREEL_DEADLOCK);
    reentry->calls++;
    return true;
}

static creel_action reenter_from_update(const void *current, void *next, void *ctx)
{
    (void)current;
    reenter_from_copy(next, ctx);
    return CREEL_KEEP;
}

static bool reenter_from_update_many(const void *const *current, void *next, void *ctx)
{
    return reenter_from_update(current[0], next, ctx) == CREEL_STORE;
}

static bool reenter_from_walk(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value;
    return !reenter_from_copy(NULL, ctx);
}

TEST(dict_refuses_calls_from_its_locked_callbacks)
{
    struct reentry reentry = {0};
    reentry.dict = new_dict(&(creel_type){.size = sizeof(int *), .copy = reenter_from_copy, .ctx = &reentry});
    const creel_key key = KEY(0);
    creel_snapshot *snapshot;
    int *item = NULL;
    REQUIRE_OK(creel_dict_set(reentry.dict, key, &item));
    REQUIRE_OK(creel_dict_get(reentry.dict, key, &item));
    REQUIRE_OK(creel_dict_snapshot(reentry.dict, &snapshot));
    REQUIRE_OK(creel_dict_update(reentry.dict, key, reenter_from_update, &reentry));
    REQUIRE_OK(creel_dict_update_many(reentry.dict, &key, 1, reenter_from_update_many, &reentry));
    REQUIRE_OK(creel_dict_for_each(reentry.dict, reenter_from_walk, &reentry));
    REQUIRE_OK(creel_dict_remove_if(reentry.dict, reenter_from_walk, &reentry, NULL));
    REQUIRE_EQ(reentry.calls, 6);
    REQUIRE_EQ(creel_dict_size(reentry.dict), 1);
    creel_snapshot_destroy(snapshot);
    creel_dict_destroy(reentry.dict);
}

static void reenter_from_drop(void *item, void *ctx)
{
    struct reentry *reentry = ctx;
    pthread_testcancel();
    test_owned_take(*(int **)item);
    REQUIRE_STATUS(creel_dict_pop(reentry->dict, KEY(1), NULL), CREEL_NOT_FOUND);
    REQUIRE(creel_dict_size(reentry->dict) <= 1);
    reentry->calls++;
}

static bool store_zero(const void *const *current, void *next, void *ctx)
{
    (void)current, (void)ctx;
    *(int **)next = test_owned_new(0);
    return true;
}

static void *discard_in_every_way_while_cancelled(void *dict)
{
    const creel_key key = creel_str("a");
    REQUIRE_EQ(pthread_cancel(pthread_self()), 0);
    set_owned(dict, key, 1);
    set_owned(dict, key, 2);
    REQUIRE_OK(update_with(dict, key, CREEL_STORE));
    REQUIRE_OK(creel_dict_update_many(dict, &key, 1, store_zero, NULL));
    REQUIRE_OK(update_with(dict, key, CREEL_REMOVE));
    set_owned(dict, key, 3);
    REQUIRE_OK(creel_dict_pop(dict, key, NULL));
    set_owned(dict, key, 4);
    REQUIRE_OK(creel_dict_clear(dict));
    set_owned(dict, key, 5);
    REQUIRE_OK(creel_dict_remove_if(dict, match_any, NULL, NULL));
    pthread_testcancel();
    return NULL;
}

TEST(dict_drops_with_no_lock_held_and_cancellation_deferred)
{
    struct reentry reentry = {0};
    reentry.dict = new_dict(&(creel_type){.size = sizeof(int *), .drop = reenter_from_drop, .ctx = &reentry});
    REQUIRE(test_join(test_spawn(discard_in_every_way_while_cancelled, reentry.dict)) == PTHREAD_CANCELED);
    REQUIRE_EQ(reentry.calls, 7);
    creel_dict_destroy(reentry.dict);
}

TEST(dict_gives_memory_back_as_it_empties)
{
    const size_t count = test_scale(100000, 1000);
    creel_dict *dict = new_dict(&creel_type_int);
    const size_t before = test_heap_bytes();
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(creel_dict_set(dict, KEY(i), &(int){0}));
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(creel_dict_pop(dict, KEY(i), NULL));
    REQUIRE(test_heap_bytes() <= before + 65536);
    creel_dict_destroy(dict);
}
