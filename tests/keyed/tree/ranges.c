/* The tree beside a sorted array, on keys that sit at the borders between the ways of storing them. */
#include "keyed/tree/fixture.h"

#include <stdlib.h>

enum { MOST_KEYS = 3000, LONGEST_KEY = 48, ORDERS = 4 };

/* The model: keys in order, of which some are in the tree. A key's value is its index, twice if it is large.
 */
static struct {
    creel_tree *tree;
    creel_tree_options options;
    unsigned char bytes[MOST_KEYS][LONGEST_KEY];
    creel_key keys[MOST_KEYS];
    bool is_present[MOST_KEYS];
    size_t count;
} model;

static int longest_first(creel_key a, creel_key b, void *ctx)
{
    (void)ctx;
    return a.size != b.size ? (a.size < b.size ? 1 : -1) : memcmp(b.data, a.data, a.size);
}

static int order_keys(const void *a, const void *b)
{
    return tree_order_of(&model.options, *(const creel_key *)a, *(const creel_key *)b);
}

/* A key is a run of one byte, and then a few bytes that pad, carry or flip a sign. So many keys are prefixes
 * of others, and many share a long one. */
static creel_key invent_key(unsigned char *bytes, uint64_t *seed)
{
    static const unsigned char alphabet[] = {0, 0xff, 'k', 1, 0x7f, 0x80};
    static const size_t runs[] = {0, 6, 7, 14, 15, 16, 23, 40};
    const size_t run = runs[test_random(seed, COUNT_OF(runs))];
    size_t size = run + test_random(seed, 5);
    if (creel_order_is_integer(model.options.order) && size < sizeof(int64_t))
        size = sizeof(int64_t);
    memset(bytes, alphabet[test_random(seed, 3)], run);
    for (size_t i = run; i < size; i++)
        bytes[i] = alphabet[test_random(seed, COUNT_OF(alphabet))];
    return creel_bytes(bytes, size);
}

static void open_model(int variant, size_t tries, size_t capacity)
{
    const creel_key_order order = (creel_key_order)(CREEL_BY_BYTES + variant % ORDERS);
    uint64_t seed = (uint64_t)variant + 1;
    model.options = (creel_tree_options){order, order == CREEL_BY_COMPARE ? longest_first : NULL, NULL};
    model.tree = new_tree_with(&(creel_type){.size = (size_t)(variant / ORDERS % 2 + 1) * sizeof(size_t)},
                               model.options, capacity);
    for (size_t i = 0; i < tries; i++)
        model.keys[i] = invent_key(model.bytes[i], &seed);
    qsort(model.keys, tries, sizeof *model.keys, order_keys);
    model.count = 0;
    for (size_t i = 0; i < tries; i++)
        if (i == 0 || order_keys(&model.keys[model.count - 1], &model.keys[i]) != 0)
            model.keys[model.count++] = model.keys[i];
    memset(model.is_present, 0, sizeof model.is_present);
}

static void add_key(size_t index)
{
    REQUIRE_STATUS(creel_tree_add(model.tree, model.keys[index], (size_t[]){index, index}),
                   model.is_present[index] ? CREEL_EXISTS : CREEL_OK);
    model.is_present[index] = true;
}

static bool is_in_range(const creel_range *range, creel_key key)
{
    const int above = range->low.data ? tree_order_of(&model.options, key, range->low) : 1;
    const int below = range->high.data ? tree_order_of(&model.options, range->high, key) : 1;
    const size_t prefix = range->prefix.size;
    return (above > 0 || (above == 0 && !range->excludes_low)) &&
           (below > 0 || (below == 0 && range->includes_high)) &&
           (prefix == 0 || (key.size >= prefix && memcmp(key.data, range->prefix.data, prefix) == 0));
}

struct listing {
    size_t indexes[MOST_KEYS];
    size_t count, met;
};

static void list_range(const creel_range *range, struct listing *listing)
{
    listing->count = 0;
    for (size_t i = 0; i < model.count && (range->limit == 0 || listing->count < range->limit); i++) {
        const size_t index = range->descending ? model.count - 1 - i : i;
        if (model.is_present[index] && is_in_range(range, model.keys[index]))
            listing->indexes[listing->count++] = index;
    }
}

static bool meet_next(creel_key key, const void *value, void *ctx)
{
    struct listing *listing = ctx;
    REQUIRE(listing->met < listing->count);
    const size_t index = listing->indexes[listing->met++];
    REQUIRE(memcmp(value, (size_t[]){index, index}, model.tree->type.size) == 0);
    REQUIRE(key.size == model.keys[index].size && memcmp(key.data, model.keys[index].data, key.size) == 0);
    REQUIRE((uintptr_t)key.data % 8 == 0 && ((const char *)key.data)[key.size] == '\0');
    return true;
}

static bool match_two_in_three(creel_key key, const void *value, void *ctx)
{
    return meet_next(key, value, ctx) && *(const size_t *)value % 3 != 0;
}

enum range_call { SNAPSHOT, FOR_EACH, DRAIN, REMOVE_IF, RANGE_CALLS };

static void try_range(enum range_call call, const creel_range *range, struct listing *listing)
{
    size_t removed = 0, expected = 0;
    creel_snapshot *snapshot = NULL;
    listing->met = 0;
    REQUIRE_OK(call == SNAPSHOT ? creel_tree_snapshot(model.tree, range, &snapshot)
               : call == DRAIN  ? creel_tree_drain(model.tree, range, &snapshot)
               : call == FOR_EACH
                   ? creel_tree_for_each(model.tree, range, meet_next, listing)
                   : creel_tree_remove_if(model.tree, range, match_two_in_three, listing, &removed));
    for (size_t i = 0; snapshot && i < snapshot->count; i++)
        meet_next(snapshot->keys[i], (const char *)snapshot->values + i * model.tree->type.size, listing);
    creel_snapshot_destroy(snapshot);
    REQUIRE_EQ(listing->met, listing->count);
    for (size_t i = 0; call >= DRAIN && i < listing->count; i++) {
        model.is_present[listing->indexes[i]] = call == REMOVE_IF && listing->indexes[i] % 3 == 0;
        expected += call == REMOVE_IF && listing->indexes[i] % 3 != 0;
    }
    REQUIRE_EQ(removed, expected);
}

/* Prefixes of 7, 8, 15 or more bytes, where the order allows them. 0 gives none. */
static creel_key some_prefix(size_t choice)
{
    static const size_t sizes[] = {1, 8, 15, 17, LONGEST_KEY};
    if (choice == 0 || model.options.order == CREEL_BY_COMPARE)
        return creel_bytes(NULL, 0);
    const creel_key key = model.keys[choice * 13 % model.count];
    const size_t size = creel_min(key.size, sizes[choice % COUNT_OF(sizes)]);
    return creel_bytes(key.data, creel_order_is_integer(model.options.order) && size < 8 ? 8 : size);
}

/* Takes the next digit of a number in which each digit has its own base. */
static size_t digit(size_t *number, size_t base)
{
    const size_t taken = *number % base;
    *number /= base;
    return taken;
}

enum { BOUNDS = 8, LIMITS = 3, PREFIXES = 6, COMBINATIONS = BOUNDS * BOUNDS * 8 * LIMITS * PREFIXES };

/* The bounds run from the first key to the last, and some are in the tree. */
static creel_key some_bound(size_t choice)
{
    return choice == 0 ? creel_bytes(NULL, 0) : model.keys[(choice - 1) * (model.count - 1) / (BOUNDS - 2)];
}

TEST_EACH(every_combination_of_bounds_agrees_with_a_sorted_array, ORDERS)
{
    static struct listing listing;
    open_model(_i, 48, SMALL_NODES);
    for (size_t i = 0; i < model.count; i++)
        if (i % 4 != 2)
            add_key(i);
    for (size_t combination = 0; combination < COMBINATIONS; combination += test_scale(1, 101)) {
        size_t rest = combination;
        creel_range range = {.low = some_bound(digit(&rest, BOUNDS))};
        range.high = some_bound(digit(&rest, BOUNDS));
        range.excludes_low = digit(&rest, 2);
        range.includes_high = digit(&rest, 2);
        range.descending = digit(&rest, 2);
        range.limit = (size_t[LIMITS]){0, 1, 7}[digit(&rest, LIMITS)];
        range.prefix = some_prefix(rest);
        list_range(&range, &listing);
        for (enum range_call call = SNAPSHOT; call < RANGE_CALLS; call++) {
            try_range(call, &range, &listing);
            for (size_t i = 0; call >= DRAIN && i < listing.count; i++)
                add_key(listing.indexes[i]);
        }
    }
    require_sound_tree(model.tree);
    creel_tree_destroy(model.tree);
}

static void try_random_range(uint64_t *seed)
{
    static struct listing listing;
    const enum range_call call = (enum range_call)test_random(seed, RANGE_CALLS);
    creel_range range = {.low = model.keys[test_random(seed, model.count)]};
    range.high = test_random(seed, 2) ? model.keys[test_random(seed, model.count)] : creel_bytes(NULL, 0);
    range.excludes_low = test_random(seed, 2);
    range.includes_high = test_random(seed, 2);
    range.descending = test_random(seed, 2);
    range.limit = test_random(seed, 8) ? test_random(seed, 70) : 0;
    range.prefix = some_prefix(test_random(seed, 3) ? 0 : test_random(seed, model.count));
    list_range(&range, &listing);
    try_range(call, &range, &listing);
}

/* For each order, with small and large values, and small and real nodes. Half way, gets stop locking. */
TEST_EACH(a_tree_that_grows_and_shrinks_agrees_with_a_sorted_array, ORDERS * 4)
{
    const size_t calls = test_scale(24000, 1200);
    uint64_t seed = 7;
    open_model(_i, test_scale(MOST_KEYS, 200), _i < ORDERS * 2 ? SMALL_NODES : CREEL_BTREE_SLOTS);
    for (size_t i = 0; i < calls; i++) {
        const size_t index = test_random(&seed, model.count);
        const creel_status expected = model.is_present[index] ? CREEL_OK : CREEL_NOT_FOUND;
        size_t value[2] = {index, index};
        if (i == calls / 2 && model.options.order != CREEL_BY_COMPARE)
            creel_readers_start(&model.tree->readers);
        REQUIRE_STATUS(creel_tree_get(model.tree, model.keys[index], value), expected);
        if (test_random(&seed, 8) < (i * 4 / calls % 2 ? 1U : 7U)) {
            add_key(index);
        } else {
            REQUIRE_STATUS(creel_tree_pop(model.tree, model.keys[index], value), expected);
            model.is_present[index] = false;
        }
        REQUIRE(value[0] == index && value[1] == index);
        if (i % 100 == 0) {
            try_random_range(&seed);
            require_sound_tree(model.tree);
        }
    }
    creel_tree_destroy(model.tree);
}
