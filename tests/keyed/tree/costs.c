/* The tree's promises of time and memory, by counting comparisons, allocations and bytes. */
#include "keyed/tree/fixture.h"

enum key_pattern { RISING, FALLING, SCATTERED, INWARDS, OUTWARDS, INTERLEAVED, PATTERNS };

/* The key that comes at `step`, of `count` different ones. */
static int64_t key_at(enum key_pattern pattern, size_t step, size_t count)
{
    const int64_t i = (int64_t)step, n = (int64_t)count;
    uint64_t mixed = step * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    const int64_t keys[PATTERNS] = {
        i, -i, (int64_t)(mixed ^ mixed >> 32), i % 2 ? n - i : i - n, i % 2 ? i : -i, i % 100 * n + i};
    return keys[pattern];
}

/* What malloc keeps beside each block is counted too. */
static size_t bytes_in_use(void)
{
    return test_bytes_alive() + test_blocks_alive() * sizeof(size_t);
}

/* The bytes are counted at every size, since a tree's fill rises and falls as it grows. */
TEST_EACH(an_entry_takes_under_40_bytes_and_gives_them_back, PATTERNS * 2)
{
    const enum key_pattern pattern = (enum key_pattern)(_i % PATTERNS);
    const size_t count = test_scale(60000, 1500);
    creel_tree *tree = new_tree(&creel_type_int64, CREEL_BY_INT64, CREEL_BTREE_SLOTS);
    if (_i >= PATTERNS)
        creel_readers_start(&tree->readers);
    const size_t empty = bytes_in_use(), retired = _i >= PATTERNS ? 32768 : 0;
    for (size_t size = 1; size <= count; size++) {
        REQUIRE_OK(creel_tree_add(tree, NUMBER(key_at(pattern, size - 1, count)), &(int64_t){0}));
        REQUIRE(size < 1000 || bytes_in_use() - empty < (pattern <= SCATTERED ? 40 : 45) * size);
    }
    for (size_t left = count; left-- > 0;) {
        REQUIRE_OK(creel_tree_pop(tree, NUMBER(key_at(pattern, left * 7919 % count, count)), NULL));
        REQUIRE(bytes_in_use() - empty <= 85 * left + retired);
    }
    REQUIRE_OK(creel_tree_clear(tree));
    REQUIRE_EQ(bytes_in_use(), empty);
    creel_tree_destroy(tree);
}

static size_t comparisons;

static int count_comparison(creel_key a, creel_key b, void *ctx)
{
    (void)ctx;
    comparisons++;
    return (number_in(a) > number_in(b)) - (number_in(a) < number_in(b));
}

static void require_comparisons(size_t most)
{
    REQUIRE(comparisons <= most);
    comparisons = 0;
}

static creel_tree *new_counting_tree(void)
{
    return new_tree_with(&creel_type_int, (creel_tree_options){CREEL_BY_COMPARE, count_comparison, NULL},
                         CREEL_BTREE_SLOTS);
}

/* 2^14 keys need 14 comparisons. A search may waste one or two at each level. */
enum { SEARCH = 20 };

TEST_EACH(no_order_of_keys_makes_a_call_slow, PATTERNS)
{
    const size_t count = test_scale(1 << 14, 1 << 9);
    creel_tree *tree = new_counting_tree();
    for (size_t i = 0; i < 2 * count; i++) {
        const creel_key key = NUMBER(key_at((enum key_pattern)_i, i < count ? i : i - count, count));
        REQUIRE_OK(i < count ? creel_tree_add(tree, key, INT(0)) : creel_tree_pop(tree, key, NULL));
        require_comparisons(SEARCH);
    }
    /* A node is opened once for each entry that comes or goes, and three for each time that two share. */
    REQUIRE(tree->changes < 2 * count * 5 && test_allocations() < count / 12);
    creel_tree_destroy(tree);
}

TEST(one_key_cannot_make_nodes_split_and_merge_by_turns)
{
    creel_tree *tree = new_tree(&creel_type_int, CREEL_BY_INT64, CREEL_BTREE_SLOTS);
    for (size_t i = 0; i < test_scale(2000, 100); i++) {
        REQUIRE_OK(creel_tree_add(tree, NUMBER(i), INT(0)));
        const size_t before = test_allocations();
        for (int turn = 0; turn < 3; turn++) {
            REQUIRE_OK(creel_tree_pop(tree, NUMBER(i), NULL));
            REQUIRE_OK(creel_tree_add(tree, NUMBER(i), INT(0)));
        }
        REQUIRE_EQ(test_allocations(), before);
    }
    creel_tree_destroy(tree);
}

TEST_EACH(a_range_costs_one_search_and_then_follows_its_length, 6)
{
    const size_t count = test_scale(1 << 14, 1 << 10), length = (size_t[]){1, 30, count / 4}[_i / 2];
    const creel_range range = {NUMBER(count / 2), NUMBER(count / 2 + length), .descending = _i % 2};
    creel_tree *tree = new_counting_tree();
    creel_snapshot *snapshot;
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(creel_tree_add(tree, NUMBER(i), INT(0)));
    comparisons = 0;
    REQUIRE_OK(creel_tree_for_each(tree, &range, always_true, NULL));
    require_comparisons(2 * SEARCH + length / 3);
    REQUIRE_OK(creel_tree_drain(tree, &range, &snapshot));
    require_comparisons(2 * SEARCH + length / 3);
    REQUIRE_EQ(snapshot->count, length);
    creel_snapshot_destroy(snapshot);
    REQUIRE_OK(creel_tree_remove_if(tree, RANGE(.low = NUMBER(1), .limit = length), always_true, NULL, NULL));
    require_comparisons(SEARCH);
    creel_tree_destroy(tree);
}

/* If heads were equal, a search would have to follow a pointer at each step. */
TEST(heads_tell_apart_keys_with_a_long_common_prefix)
{
    creel_tree *tree = new_tree(&creel_type_int, CREEL_BY_BYTES, CREEL_BTREE_SLOTS);
    for (size_t i = 0; i < 1000; i++)
        REQUIRE_OK(creel_tree_add(tree, SIZED_KEY(i * 7919 % 1000, 100), INT(0)));
    for (const creel_tree_node *node = &tree->root; node;
         node = node->slots.level > 0 ? creel_tree_child(node, 1) : NULL)
        for (size_t i = 1; i < node->slots.count; i++)
            REQUIRE(node->slots.heads[i - 1] < node->slots.heads[i]);
    creel_tree_destroy(tree);
}
