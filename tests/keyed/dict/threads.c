#include "support/keyed.h"

enum { THREADS = 6, ACCOUNTS = 12, BALANCE = 100, STEADY_KEYS = 1000 };

struct shared {
    creel_dict *dict;
    test_tally tally;
};

static creel_action increment(const void *current, void *next, void *ctx)
{
    (void)ctx;
    *(int *)next = current ? *(const int *)current + 1 : 1;
    return CREEL_STORE;
}

static int sum_and_destroy(creel_snapshot *snapshot)
{
    int sum = 0;
    for (size_t i = 0; i < snapshot->count; i++)
        sum += ((const int *)snapshot->values)[i];
    creel_snapshot_destroy(snapshot);
    return sum;
}

static void drain_into_tally(struct shared *shared)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_dict_drain(shared->dict, &snapshot));
    test_tally_add(&shared->tally, sum_and_destroy(snapshot));
}

static void increment_and_drain(size_t index, void *ctx)
{
    struct shared *shared = ctx;
    for (size_t i = 0; i < test_scale(20000, 200); i++) {
        REQUIRE_OK(creel_dict_update(shared->dict, MIXED_KEY(i % ACCOUNTS), increment, NULL));
        if (i % 97 == index)
            drain_into_tally(shared);
    }
}

TEST(dict_loses_no_update_to_a_drain)
{
    struct shared shared = {0};
    REQUIRE_OK(creel_dict_create(&shared.dict, &creel_type_int));
    test_run_threads(THREADS, increment_and_drain, &shared);
    drain_into_tally(&shared);
    REQUIRE_EQ(test_tally_read(&shared.tally), THREADS * test_scale(20000, 200));
    creel_dict_destroy(shared.dict);
}

static bool transfer_one(const void *const *current, void *next, void *ctx)
{
    (void)ctx;
    int *balances = next;
    balances[0] = *(const int *)current[0] - 1;
    balances[1] = *(const int *)current[1] + 1;
    return balances[0] >= 0;
}

static void transfer_and_audit(size_t index, void *dict)
{
    uint64_t seed = index;
    for (size_t i = 0; i < test_scale(20000, 200); i++) {
        const size_t from = test_random(&seed, ACCOUNTS);
        const size_t to = (from + 1 + test_random(&seed, ACCOUNTS - 1)) % ACCOUNTS;
        REQUIRE_OK(creel_dict_update_many(dict, (creel_key[]){KEY(from), KEY(to)}, 2, transfer_one, NULL));
        if (i % 16 == 0) {
            creel_snapshot *snapshot;
            REQUIRE_OK(creel_dict_snapshot(dict, &snapshot));
            REQUIRE_EQ(sum_and_destroy(snapshot), ACCOUNTS * BALANCE);
        }
    }
}

TEST(dict_transfers_in_all_directions_keep_the_sum)
{
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, &creel_type_int));
    for (size_t i = 0; i < ACCOUNTS; i++)
        REQUIRE_OK(creel_dict_set(dict, KEY(i), &(int){BALANCE}));
    test_run_threads(THREADS, transfer_and_audit, dict);
    creel_dict_destroy(dict);
}

static void add_and_read_all(size_t index, void *ctx)
{
    (void)index;
    struct shared *shared = ctx;
    for (int i = 0; i < 200; i++) {
        int *item = test_owned_new(i);
        if (creel_dict_add(shared->dict, KEY(i), &item) == CREEL_OK)
            test_tally_add(&shared->tally, 1);
        else
            REQUIRE_OK(creel_dict_set(shared->dict, KEY(i), &item));
        REQUIRE_OK(creel_dict_get(shared->dict, KEY(i), &item));
        REQUIRE_EQ(test_owned_take(item), i);
    }
}

TEST(dict_add_has_one_winner_for_each_key)
{
    struct shared shared = {0};
    REQUIRE_OK(creel_dict_create(&shared.dict, &test_type_owned));
    test_run_threads(THREADS, add_and_read_all, &shared);
    REQUIRE_EQ(test_tally_read(&shared.tally), 200);
    creel_dict_destroy(shared.dict);
}

static void churn_or_snapshot(size_t index, void *dict)
{
    for (size_t round = 0; round < test_scale(100, 3); round++) {
        if (index == 0) {
            for (size_t i = STEADY_KEYS; i < STEADY_KEYS + 500; i++)
                REQUIRE_OK(round % 2 ? creel_dict_pop(dict, KEY(i), NULL)
                                     : creel_dict_add(dict, KEY(i), &(int){0}));
        } else {
            creel_snapshot *snapshot;
            REQUIRE_OK(creel_dict_snapshot(dict, &snapshot));
            REQUIRE_EQ(sum_and_destroy(snapshot), STEADY_KEYS * (STEADY_KEYS + 1) / 2);
        }
    }
}

TEST(dict_snapshot_holds_each_steady_key_once_while_others_come_and_go)
{
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, &creel_type_int));
    for (int i = 0; i < STEADY_KEYS; i++)
        REQUIRE_OK(creel_dict_set(dict, KEY(i), &(int){i + 1}));
    test_run_threads(2, churn_or_snapshot, dict);
    creel_dict_destroy(dict);
}
