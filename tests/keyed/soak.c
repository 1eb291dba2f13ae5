/* A dict whose balances sum to zero, and a counter that loses no add. */
#include "proof/soak.h"

enum { KEYS = 32, KEY_STEP = 9 };

/* Keys differ in their length, which runs from nothing to past that of the longest that a stripe takes. */
static creel_key key_for(size_t number)
{
    static const char zeros[KEYS * KEY_STEP] = {0};
    return creel_bytes(zeros, number * KEY_STEP);
}

static creel_dict *dict;

static void open_dict(void)
{
    EXPECT_OK(creel_dict_create(&dict, &token_type));
}

static int64_t balance_of(const void *current)
{
    return current ? token_value(*(token *const *)current) : 0;
}

static bool transfer(const void *const *current, void *next, void *ctx)
{
    (void)ctx;
    ((token **)next)[0] = token_new(balance_of(current[0]) - 1);
    ((token **)next)[1] = token_new(balance_of(current[1]) + 1);
    return true;
}

static creel_action close_if_zero(const void *current, void *next, void *ctx)
{
    (void)next, (void)ctx;
    return balance_of(current) == 0 ? CREEL_REMOVE : CREEL_KEEP;
}

static void check_balances(creel_status (*take)(creel_dict *, creel_snapshot **))
{
    creel_snapshot *snapshot;
    int64_t sum = 0;
    EXPECT_OK(take(dict, &snapshot));
    for (size_t i = 0; i < snapshot->count; i++)
        sum += balance_of((token *const *)snapshot->values + i);
    EXPECT(sum == 0);
    creel_snapshot_destroy(snapshot);
}

static bool has_no_balance(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return balance_of(value) == 0;
}

static void step_dict(worker *self)
{
    const size_t from = choose(self, KEYS);
    const creel_key keys[] = {key_for(from), key_for((from + 1 + choose(self, KEYS - 1)) % KEYS)};
    token *item;
    EXPECT_OK(creel_dict_update_many(dict, keys, 2, transfer, NULL));
    EXPECT_OK(creel_dict_update(dict, keys[0], close_if_zero, NULL));
    if (creel_dict_get(dict, keys[1], &item) != CREEL_OK)
        item = token_new(0);
    if (token_value(item) != 0 || creel_dict_add(dict, keys[0], &item) != CREEL_OK)
        token_retire(item);
    if (choose(self, 64) == 0)
        EXPECT_OK(creel_dict_remove_if(dict, has_no_balance, NULL, NULL));
    if (choose(self, 16) == 0)
        check_balances(choose(self, 16) ? creel_dict_snapshot : creel_dict_drain);
}

static void audit_dict(void)
{
    check_balances(creel_dict_snapshot);
    creel_dict_destroy(dict);
}

AREA(dict_area, open_dict, step_dict, NULL, audit_dict)

static creel_counter *counter;
static tally added[KEYS], flushed[KEYS];

static void open_counter(void)
{
    EXPECT_OK(creel_counter_create(&counter));
}

static void flush_counter(void)
{
    creel_snapshot *snapshot;
    EXPECT_OK(creel_counter_drain(counter, &snapshot));
    for (size_t i = 0; i < snapshot->count; i++)
        tally_add(&flushed[snapshot->keys[i].size / KEY_STEP],
                  (uint64_t)((const int64_t *)snapshot->values)[i]);
    creel_snapshot_destroy(snapshot);
}

static void step_counter(worker *self)
{
    const size_t number = choose(self, 1 + choose(self, KEYS));
    const creel_key key = key_for(number);
    const size_t repeats = choose(self, 100);
    int64_t count;
    for (size_t i = 0; i < repeats; i++)
        EXPECT_OK(creel_counter_add(counter, key, 1));
    tally_add(&added[number], repeats);
    if (creel_counter_add_within(counter, key, -1, 0, INT64_MAX, &count) == CREEL_OK)
        tally_add(&flushed[number], 1);
    if (choose(self, 16) == 0 && creel_counter_pop(counter, key, &count) == CREEL_OK)
        tally_add(&flushed[number], (uint64_t)count);
    if (choose(self, 256) == 0)
        flush_counter();
    EXPECT(creel_counter_get(counter, key) >= 0);
}

static void audit_counter(void)
{
    flush_counter();
    for (size_t i = 0; i < KEYS; i++)
        EXPECT(tally_read(&flushed[i]) == tally_read(&added[i]));
    creel_counter_destroy(counter);
}

AREA(counter_area, open_counter, step_counter, NULL, audit_counter)
