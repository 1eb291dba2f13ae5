#include "proof/sweep.h"
#include "keyed/counter/stripes.h"
#include "keyed/dict/internal.h"

/* Keys for a batch: every other one is new. */
static const creel_key *batch_keys(void)
{
    static unsigned char buffers[BATCH][KEY_SIZE_LONGEST];
    static creel_key keys[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        keys[i] = test_key(buffers[i], i % 2 ? NEW + i : i, test_key_sizes[i % KEY_SIZE_COUNT]);
    return keys;
}

static creel_status dict_create(subject *test)
{
    creel_dict *object = NULL;
    const creel_status status = creel_dict_create(&object, &fallible_type);
    test->object = object;
    return status;
}

/* In the second variant, the dict has split. */
static void dict_add(subject *test, int number)
{
    if (test->variant)
        REQUIRE(creel_shards_split(&((creel_dict *)test->object)->shards));
    REQUIRE_OK(creel_dict_add(test->object, MIXED_KEY(number), &(int *){test_owned_new(number)}));
}

static void dict_describe(subject *test)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_dict_snapshot(test->object, &snapshot));
    note_snapshot(test, snapshot);
}

static void dict_destroy(subject *test)
{
    creel_dict_destroy(test->object);
}

static bool store_batch(const void *const *current, void *next, void *test)
{
    (void)current;
    memcpy(next, offer(test, BATCH), BATCH * sizeof(int *));
    return true;
}

static creel_status dict_set(subject *test)
{
    return creel_dict_set(test->object, MIXED_KEY(1), offer(test, 1));
}

static creel_status dict_add_new(subject *test)
{
    return creel_dict_add(test->object, MIXED_KEY(NEW + test->count), offer(test, 1));
}

static creel_status dict_get(subject *test)
{
    return creel_dict_get(test->object, MIXED_KEY(0), test->received);
}

static creel_status dict_pop_all(subject *test)
{
    for (size_t i = 0; i < test->count; i++)
        REQUIRE_OK(creel_dict_pop(test->object, MIXED_KEY(i), NULL));
    return CREEL_OK;
}

static creel_status dict_update(subject *test)
{
    return creel_dict_update(test->object, MIXED_KEY(test->count / 2 * 2), store_offered, test);
}

static creel_status dict_update_many(subject *test)
{
    return creel_dict_update_many(test->object, batch_keys(), BATCH, store_batch, test);
}

static creel_status dict_clear(subject *test)
{
    return creel_dict_clear(test->object);
}

static creel_status dict_snapshot(subject *test)
{
    return creel_dict_snapshot(test->object, &test->snapshot);
}

static creel_status dict_drain(subject *test)
{
    return creel_dict_drain(test->object, &test->snapshot);
}

static bool has_even_number(creel_key key, const void *value, void *ctx)
{
    (void)value, (void)ctx;
    return test_key_number(key) % 2 == 0;
}

static creel_status dict_for_each(subject *test)
{
    return creel_dict_for_each(test->object, has_even_number, NULL);
}

static creel_status dict_remove_if(subject *test)
{
    return creel_dict_remove_if(test->object, has_even_number, NULL, NULL);
}

static creel_status dict_split(subject *test)
{
    creel_shards_split(&((creel_dict *)test->object)->shards);
    return CREEL_OK;
}

static const family dict = {2, dict_create, dict_add, dict_describe, dict_destroy, OWNED_BY_KEY};
static const call dict_calls[] = {
    CALL(dict_set, CAN_FAIL),         CALL(dict_add_new, CAN_FAIL),      CALL(dict_get, CAN_FAIL),
    CALL(dict_pop_all, NEVER_FAILS),  CALL(dict_update, CAN_FAIL),       CALL(dict_update_many, CAN_FAIL),
    CALL(dict_clear, NEVER_FAILS),    CALL(dict_snapshot, CAN_FAIL),     CALL(dict_drain, CAN_FAIL),
    CALL(dict_for_each, NEVER_FAILS), CALL(dict_remove_if, NEVER_FAILS), CALL(dict_split, NEVER_FAILS),
};
SWEEP(dict, dict_calls)

/* With plain values, short keys are kept in the table itself. */
static creel_status plain_dict_create(subject *test)
{
    creel_dict *object = NULL;
    const creel_status status = creel_dict_create(&object, &creel_type_int64);
    test->object = object;
    return status;
}

static void plain_dict_add(subject *test, int number)
{
    REQUIRE_OK(creel_dict_add(test->object, MIXED_KEY(number), &(int64_t){number + 1}));
}

/* A sum, because the order of the entries may differ. */
static bool add_to_sum(creel_key key, const void *value, void *sum)
{
    *(int64_t *)sum += (int64_t)(test_key_number(key) + 1) * *(const int64_t *)value;
    return true;
}

static void plain_dict_describe(subject *test)
{
    int64_t sum = 0;
    REQUIRE_OK(creel_dict_for_each(test->object, add_to_sum, &sum));
    note(test, sum);
    note(test, (int64_t)creel_dict_size(test->object));
}

static creel_status plain_dict_add_new(subject *test)
{
    return creel_dict_add(test->object, KEY(NEW), &(int64_t){1});
}

static bool store_ones(const void *const *current, void *next, void *ctx)
{
    (void)current, (void)ctx;
    for (size_t i = 0; i < BATCH; i++)
        ((int64_t *)next)[i] = 1;
    return true;
}

static creel_status plain_dict_update_many(subject *test)
{
    return creel_dict_update_many(test->object, batch_keys(), BATCH, store_ones, NULL);
}

static const family plain_dict = {1,     plain_dict_create, plain_dict_add, plain_dict_describe, dict_destroy,
                                  COUNTS};
static const call plain_dict_calls[] = {
    CALL(plain_dict_add_new, CAN_FAIL), CALL(plain_dict_update_many, CAN_FAIL),
    CALL(dict_pop_all, NEVER_FAILS),    CALL(dict_remove_if, NEVER_FAILS),
    CALL(dict_split, NEVER_FAILS),
};
SWEEP(plain_dict, plain_dict_calls)

static creel_status counter_create(subject *test)
{
    creel_counter *object = NULL;
    const creel_status status = creel_counter_create(&object);
    test->object = object;
    return status;
}

enum { ADDS_TO_HEAT = 100 };

/* In the second variant, the first keys are hot. */
static void counter_add(subject *test, int number)
{
    if (test->variant)
        force_stripes(test->object);
    const size_t adds = test->variant && number < 3 ? ADDS_TO_HEAT : 1;
    for (size_t i = 0; i < adds; i++)
        REQUIRE_OK(creel_counter_add(test->object, MIXED_KEY(number), 1 + number % 3));
}

static void counter_describe(subject *test)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_counter_most_common(test->object, 0, &snapshot));
    note_snapshot(test, snapshot);
    note(test, (int64_t)creel_counter_size(test->object));
}

static void counter_destroy(subject *test)
{
    creel_counter_destroy(test->object);
}

static void counter_add_first(subject *test, size_t done)
{
    REQUIRE_OK(creel_counter_add_many(test->object, batch_keys(), done, NULL));
}

static creel_status counter_add_new(subject *test)
{
    return creel_counter_add(test->object, MIXED_KEY(NEW + test->count), 1);
}

static creel_status counter_add_until_hot(subject *test)
{
    for (size_t i = 0; i < ADDS_TO_HEAT && test->count > 0; i++)
        REQUIRE_OK(creel_counter_add(test->object, MIXED_KEY(0), 1));
    return CREEL_OK;
}

static creel_status counter_add_many(subject *test)
{
    return creel_counter_add_many(test->object, batch_keys(), BATCH, &test->done);
}

static creel_status counter_add_within(subject *test)
{
    return creel_counter_add_within(test->object, MIXED_KEY(1), 1, 0, INT64_MAX, NULL);
}

static creel_status counter_read(subject *test)
{
    note(test, creel_counter_get(test->object, MIXED_KEY(0)));
    return creel_counter_total(test->object, &(int64_t){0});
}

static creel_status counter_pop_all(subject *test)
{
    for (size_t i = 0; i < test->count; i++)
        REQUIRE_OK(creel_counter_pop(test->object, MIXED_KEY(i), NULL));
    return CREEL_OK;
}

static creel_status counter_clear(subject *test)
{
    return creel_counter_clear(test->object);
}

static creel_status counter_most_common(subject *test)
{
    return creel_counter_most_common(test->object, 3, &test->snapshot);
}

static creel_status counter_drain(subject *test)
{
    return creel_counter_drain(test->object, &test->snapshot);
}

static creel_status counter_add_stripes(subject *test)
{
    force_stripes(test->object);
    return counter_add_until_hot(test);
}

static const family counter = {2, counter_create, counter_add, counter_describe, counter_destroy, COUNTS};
static const call counter_calls[] = {
    CALL(counter_add_new, CAN_FAIL),        CALL(counter_add_until_hot, NEVER_FAILS),
    CALL(counter_add_stripes, NEVER_FAILS), CALL(counter_add_many, CAN_FAIL, .leftover = counter_add_first),
    CALL(counter_add_within, CAN_FAIL),     CALL(counter_read, NEVER_FAILS),
    CALL(counter_pop_all, NEVER_FAILS),     CALL(counter_clear, NEVER_FAILS),
    CALL(counter_most_common, CAN_FAIL),    CALL(counter_drain, CAN_FAIL),
};
SWEEP(counter, counter_calls)
