/* Two trees: one of tokens, which must each be retired once, and one of plain values, whose gets take no
 * lock. */
#include "proof/soak.h"

enum { KEYS = 2048, LASTING_EVERY = 8 };

static creel_tree *tokens, *numbers;

/* A key is its number, and then enough zeros to put some keys in blocks. */
struct tree_key {
    uint64_t words[4];
};
#define KEY_FOR(number) creel_bytes(&(struct tree_key){{(number)}}, 8 + (size_t)((number) % 3) * 12)

static void open_trees(void)
{
    const creel_tree_options options = {.order = CREEL_BY_UINT64};
    EXPECT_OK(creel_tree_create(&tokens, &token_type, &options));
    EXPECT_OK(creel_tree_create(&numbers, &creel_type_int64, &options));
    for (uint64_t number = 0; number < KEYS; number += LASTING_EVERY)
        EXPECT_OK(creel_tree_add(numbers, KEY_FOR(number), &number));
}

/* Counts the lasting keys, and is true for the others. */
static bool is_passing(creel_key key, const void *value, void *lasting)
{
    const uint64_t number = *(const uint64_t *)key.data;
    EXPECT(*(const uint64_t *)value == number);
    if (number % LASTING_EVERY == 0)
        EXPECT(number == (*(uint64_t *)lasting)++ * LASTING_EVERY);
    return number % LASTING_EVERY != 0;
}

static void step_numbers(worker *self)
{
    const uint64_t number = choose(self, KEYS);
    uint64_t value = number, lasting = 0;
    EXPECT(creel_tree_get(numbers, KEY_FOR(number), &value) == CREEL_OK || number % LASTING_EVERY != 0);
    EXPECT(value == number);
    if (choose(self, 4) == 0)
        EXPECT_OK(creel_tree_set(numbers, KEY_FOR(number), &number));
    if (choose(self, 4096) == 0) {
        EXPECT_OK(creel_tree_remove_if(numbers, NULL, is_passing, &lasting, NULL));
        EXPECT(lasting == KEYS / LASTING_EVERY);
    }
}

static void step_trees(worker *self)
{
    for (int i = 0; i < 8; i++)
        step_numbers(self);
    const uint64_t number = choose(self, KEYS);
    token *item = token_new((int64_t)number);
    EXPECT_OK(creel_tree_set(tokens, KEY_FOR(number), &item));
    if ((choose(self, 4) ? creel_tree_get : creel_tree_pop)(tokens, KEY_FOR(number), &item) == CREEL_OK)
        EXPECT(token_retire(item) == (int64_t)number);
    if (choose(self, 64) == 0) {
        creel_snapshot *snapshot;
        EXPECT_OK(creel_tree_drain(tokens, &(creel_range){.low = KEY_FOR(number), .limit = 50}, &snapshot));
        creel_snapshot_destroy(snapshot);
    }
}

static void audit_trees(void)
{
    creel_tree_destroy(tokens);
    creel_tree_destroy(numbers);
}

AREA(tree_area, open_trees, step_trees, NULL, audit_trees)
