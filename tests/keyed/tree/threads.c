#include "keyed/tree/fixture.h"

enum { KEYS = 600, THREADS = 4 };

/* Even keys stay, and odd ones come and go. A value's two halves are equal. */
static bool require_next_lasting(creel_key key, const void *value, void *next)
{
    (void)value;
    const size_t number = test_key_number(key);
    REQUIRE(number % 2 == 1 || number == *(size_t *)next);
    *(size_t *)next += number % 2 ? 0 : 2;
    return true;
}

static size_t key_size;

static void mix_calls(size_t thread, void *tree)
{
    uint64_t seed = thread + 1;
    for (size_t i = 0; i < test_scale(40000, 300); i++) {
        const size_t number = test_random(&seed, KEYS);
        const creel_key key = SIZED_KEY(number, key_size);
        uint64_t value[2] = {i, i};
        size_t next = 0;
        if (thread % 2 == 0) {
            REQUIRE(creel_tree_get(tree, key, value) == CREEL_OK || number % 2 == 1);
            REQUIRE(value[0] == value[1]);
        } else if (i % 256 == 0) {
            REQUIRE_OK(creel_tree_for_each(tree, NULL, require_next_lasting, &next));
            REQUIRE_EQ(next, KEYS);
        } else if (number % 2 == 0 || creel_tree_pop(tree, key, NULL) != CREEL_OK) {
            REQUIRE_OK(creel_tree_set(tree, key, value));
        }
    }
}

TEST_EACH(readers_find_lasting_keys_while_nodes_split_and_merge, 2)
{
    creel_tree *tree = new_tree(&(creel_type){.size = 2 * sizeof(uint64_t)}, CREEL_BY_BYTES, SMALL_NODES);
    key_size = _i ? 40 : 8;
    creel_tree_start_parallel_reads(tree);
    for (size_t number = 0; number < KEYS; number += 2)
        REQUIRE_OK(creel_tree_set(tree, SIZED_KEY(number, key_size), (uint64_t[2]){0}));
    test_run_threads(THREADS, mix_calls, tree);
    require_sound_tree(tree);
    creel_tree_destroy(tree);
}

static creel_status get_first(void *tree)
{
    return creel_tree_get(tree, NUMBER(0), INT(0));
}

TEST(a_get_needs_no_lock_once_the_tree_has_stripes)
{
    creel_tree *tree = new_tree(&creel_type_int, CREEL_BY_INT64, CREEL_BTREE_SLOTS);
    REQUIRE_OK(creel_tree_set(tree, NUMBER(0), INT(0)));
    creel_readers_start(&tree->readers);
    if (creel_readers_stripes(&tree->readers)) {
        creel_mutex_lock(&tree->mutex);
        REQUIRE_OK(test_elsewhere(get_first, tree));
        creel_mutex_unlock(&tree->mutex);
    }
    REQUIRE(creel_readers_stripes(&tree->readers) || creel_host.detector);
    creel_tree_destroy(tree);
}

static creel_status walk_all(void *tree)
{
    return creel_tree_for_each(tree, NULL, always_true, NULL);
}

static creel_status take_snapshot(void *tree)
{
    creel_snapshot *snapshot = NULL;
    const creel_status status = creel_tree_snapshot(tree, NULL, &snapshot);
    creel_snapshot_destroy(snapshot);
    return status;
}

static bool read_elsewhere(creel_key key, const void *value, void *tree)
{
    (void)key, (void)value;
    REQUIRE_OK(test_elsewhere(walk_all, tree));
    REQUIRE_OK(test_elsewhere(take_snapshot, tree));
    REQUIRE_OK(test_elsewhere(get_first, tree));
    return false;
}

TEST(other_threads_read_a_tree_in_the_middle_of_a_walk)
{
    creel_tree *tree = new_tree(&creel_type_int, CREEL_BY_INT64, CREEL_BTREE_SLOTS);
    for (int number = 0; number < KEYS; number++)
        REQUIRE_OK(creel_tree_set(tree, NUMBER(number), INT(number)));
    creel_tree_start_parallel_reads(tree);
    REQUIRE_OK(creel_tree_for_each(tree, NULL, read_elsewhere, tree));
    require_sound_tree(tree);
    creel_tree_destroy(tree);
}

static void drop_at_a_cancellation_point(void *item, void *ctx)
{
    pthread_testcancel();
    test_type_owned.drop(item, ctx);
}

static void *call_with_cancellation_pending(void *has_finished)
{
    creel_type type = test_type_owned;
    type.drop = drop_at_a_cancellation_point;
    creel_tree *tree = new_tree(&type, CREEL_BY_INT64, SMALL_NODES);
    creel_snapshot *snapshot;
    pthread_cancel(pthread_self());
    for (int i = 0; i < 700; i++)
        REQUIRE_OK(creel_tree_set(tree, NUMBER(i % 600), OWNED(i)));
    REQUIRE_OK(creel_tree_pop(tree, NUMBER(0), NULL));
    REQUIRE_OK(creel_tree_for_each(tree, NULL, always_true, NULL));
    REQUIRE_OK(creel_tree_remove_if(tree, RANGE(.limit = 300), always_true, NULL, NULL));
    REQUIRE_OK(creel_tree_drain(tree, RANGE(.limit = 100), &snapshot));
    creel_snapshot_destroy(snapshot);
    creel_tree_destroy(tree);
    *(bool *)has_finished = true;
    pthread_testcancel();
    return NULL;
}

TEST(no_call_on_a_tree_is_a_cancellation_point)
{
    bool has_finished = false;
    REQUIRE(test_join(test_spawn(call_with_cancellation_pending, &has_finished)) == PTHREAD_CANCELED);
    REQUIRE(has_finished);
}
