#include "keyed/counter/fixture.h"

enum { THREADS = 5, ROUNDS = 1000 };

struct shared {
    creel_counter *counter;
    size_t adds;
    test_tally tally;
};

static void add_to_one_key(size_t index, void *ctx)
{
    (void)index;
    const struct shared *shared = ctx;
    for (size_t i = 0; i < shared->adds; i++)
        REQUIRE_OK(creel_counter_add(shared->counter, creel_str("a"), 1));
}

static void require_exact_count(size_t threads, size_t adds)
{
    struct shared shared = {.counter = new_counter(), .adds = adds};
    test_run_threads(threads, add_to_one_key, &shared);
    REQUIRE_EQ(creel_counter_get(shared.counter, creel_str("a")), threads * adds);
    creel_counter_destroy(shared.counter);
}

TEST(counter_is_exact_when_ten_threads_add_many_times)
{
    require_exact_count(10, test_scale(100000, 500));
}

TEST(counter_is_exact_when_many_threads_add_once)
{
    require_exact_count(test_scale(1000, 20), 1);
}

static void add_in_proportion(size_t index, void *counter)
{
    (void)index;
    const creel_key keys[] = {creel_str("a"), creel_str("b"), creel_str("a"), creel_str("c")};
    for (size_t i = 0; i < ROUNDS; i++) {
        REQUIRE_OK(creel_counter_add_many(counter, keys, COUNT_OF(keys), NULL));
        REQUIRE_OK(creel_counter_add(counter, creel_str("d"), 3));
    }
}

TEST(counter_keeps_proportions)
{
    creel_counter *counter = new_counter();
    creel_snapshot *snapshot;
    test_run_threads(THREADS, add_in_proportion, counter);
    REQUIRE_EQ(total_of(counter), 35000);
    REQUIRE_OK(creel_counter_drain(counter, &snapshot));
    REQUIRE_PRINTS(snapshot, "{\"d\": 15000, \"a\": 10000, \"b\": 5000, \"c\": 5000}");
    creel_counter_destroy(counter);
}

static void flush_into_tally(struct shared *shared, creel_key key)
{
    creel_snapshot *snapshot;
    int64_t count = 0;
    if (creel_counter_pop(shared->counter, key, &count) != CREEL_OK)
        REQUIRE_EQ(count, 0);
    REQUIRE_OK(creel_counter_drain(shared->counter, &snapshot));
    for (size_t i = 0; i < snapshot->count; i++)
        count += ((const int64_t *)snapshot->values)[i];
    creel_snapshot_destroy(snapshot);
    test_tally_add(&shared->tally, (int)count);
}

static void add_and_flush(size_t index, void *ctx)
{
    struct shared *shared = ctx;
    for (size_t i = 0; i < shared->adds; i++) {
        const creel_key key = MIXED_KEY(i / ADDS_TO_HEAT % KEY_SIZE_COUNT);
        REQUIRE_OK(creel_counter_add(shared->counter, key, 1));
        if (i % 701 == 100 * index)
            flush_into_tally(shared, key);
    }
}

TEST(counter_loses_no_add_to_a_pop_or_a_drain)
{
    struct shared shared = {.counter = new_counter(), .adds = test_scale(100000, 1600)};
    test_run_threads(THREADS, add_and_flush, &shared);
    REQUIRE_EQ(test_tally_read(&shared.tally) + total_of(shared.counter), THREADS * shared.adds);
    creel_counter_destroy(shared.counter);
}

static void add_and_read(size_t index, void *ctx)
{
    (void)index;
    struct shared *shared = ctx;
    for (size_t i = 0; i < shared->adds; i++) {
        REQUIRE_OK(creel_counter_add(shared->counter, creel_str("a"), 1));
        const int finished = test_tally_add(&shared->tally, 1);
        if (i % 100 == 99)
            REQUIRE(creel_counter_get(shared->counter, creel_str("a")) >= finished);
        if (i % 300 == 299)
            REQUIRE(total_of(shared->counter) >= finished);
    }
}

TEST(counter_reads_see_every_finished_add)
{
    struct shared shared = {.counter = new_counter(), .adds = test_scale(50000, 600)};
    test_run_threads(THREADS, add_and_read, &shared);
    creel_counter_destroy(shared.counter);
}

static void take_from_quota(size_t index, void *ctx)
{
    (void)index;
    struct shared *shared = ctx;
    for (size_t i = 0; i < ROUNDS; i++)
        test_tally_add(&shared->tally, creel_counter_add_within(shared->counter, creel_str("a"), 1, 0, ROUNDS,
                                                                NULL) == CREEL_OK);
}

TEST(counter_grants_a_quota_exactly)
{
    struct shared shared = {.counter = new_counter()};
    test_run_threads(THREADS, take_from_quota, &shared);
    REQUIRE_EQ(test_tally_read(&shared.tally), ROUNDS);
    creel_counter_destroy(shared.counter);
}

/* Every thread has the key hot, with adds still buffered, when the count leaps toward the limit. */
static void race_to_the_limit(size_t index, void *ctx)
{
    struct shared *shared = ctx;
    static test_tally ready;
    const creel_key key = creel_str("a");
    heat(shared->counter, key);
    REQUIRE_OK(creel_counter_add(shared->counter, key, 1));
    test_tally_add(&ready, 1);
    if (index == 0) {
        test_tally_await(&ready, THREADS);
        REQUIRE_OK(creel_counter_add(shared->counter, key, INT64_MAX - THREADS - ROUNDS));
        test_tally_add(&ready, 1);
    }
    test_tally_await(&ready, THREADS + 1);
    while (creel_counter_add(shared->counter, key, 1) == CREEL_OK)
        REQUIRE(test_tally_add(&shared->tally, 1) <= ROUNDS);
}

TEST(counter_overflow_is_exact_across_threads)
{
    struct shared shared = {.counter = new_counter()};
    test_run_threads(THREADS, race_to_the_limit, &shared);
    REQUIRE_EQ(test_tally_read(&shared.tally), ROUNDS);
    REQUIRE_EQ(total_of(shared.counter), INT64_MAX);
    creel_counter_destroy(shared.counter);
}
