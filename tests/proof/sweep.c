/* Each trial builds a fresh object, makes one call under a fault, and compares the result with a twin's.
 * After NO_MEMORY the object must match a twin that was left alone, and then, once the call is repeated, a
 * twin on which it succeeded. Any other status, and the contents, must be those of a call that met
 * no fault. */
#include "proof/sweep.h"

#include <check.h>

/* Every small size is tried, to meet each first growth. The largest are where storage shrinks. */
enum { SMALL_COUNTS = 34, LARGE_FAULTS = 3 };
static const size_t large_counts[] = {64, 128, 5000};
static const size_t detector_counts[] = {0, 1, 4, 8};

static const family *swept;

struct trial {
    const call *tried;
    size_t variant, count, requests_to_allow;
    bool for_good, repeats;
};

struct outcome {
    creel_status status;
    bool struck;
    size_t done;
    uint64_t digest;
};

int **offer(subject *test, size_t count)
{
    test->offered_count = count;
    for (size_t i = 0; i < count; i++)
        test->offered[i] = test_owned_new(NEW + (int)i);
    return test->offered;
}

static uint64_t mix(uint64_t digest, int64_t fact)
{
    digest = (digest + (uint64_t)fact + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 32;
}

void note(subject *test, int64_t fact)
{
    test->digest = mix(test->digest, fact);
}

void note_snapshot(subject *test, creel_snapshot *snapshot)
{
    uint64_t sum = snapshot->count;
    for (size_t i = 0; i < snapshot->count; i++) {
        const int64_t value = swept->values == COUNTS ? ((const int64_t *)snapshot->values)[i]
                                                      : *((int *const *)snapshot->values)[i];
        const size_t number = snapshot->keys ? test_key_number(snapshot->keys[i]) : 0;
        sum += mix(mix(swept->values == OWNED_BY_KEY ? 0 : i, (int64_t)number), value);
    }
    note(test, (int64_t)(sum >> 1));
    creel_snapshot_destroy(snapshot);
}

bool is_even(const void *item, void *ctx)
{
    (void)ctx;
    return **(int *const *)item % 2 == 0;
}

creel_action store_offered(const void *current, void *next, void *test)
{
    (void)current;
    *(int **)next = *offer(test, 1);
    return CREEL_STORE;
}

/* A failed call must have left its outputs alone, and kept none of what was offered past `done`. */
static void settle(subject *test, creel_status status)
{
    REQUIRE_EQ(mutexes_held(), 0);
    for (size_t i = test->done; i < test->offered_count && status != CREEL_OK; i++)
        test_owned_take(test->offered[i]);
    test->offered_count = 0;
    REQUIRE(status == CREEL_OK || !(test->received[0] || test->received[1] || test->snapshot));
    for (size_t i = 0; i < COUNT_OF(test->received); i++)
        if (test->received[i])
            note(test, test_owned_take(test->received[i]));
    if (test->snapshot)
        note_snapshot(test, test->snapshot);
}

static subject build(const struct trial *trial)
{
    subject test = {.variant = trial->variant, .count = trial->count};
    REQUIRE_OK(swept->create(&test));
    test.offered_count = 0;
    for (size_t i = 0; i < test.count; i++)
        swept->add(&test, (int)i);
    return test;
}

static uint64_t describe_and_destroy(subject *test)
{
    if (swept->describe)
        swept->describe(test);
    test_refuse_allocations(0, true);
    swept->destroy(test);
    test_allow_allocations();
    REQUIRE_EQ(test_blocks_alive(), 0);
    REQUIRE_EQ(test_owned_alive(), 0);
    return test->digest;
}

static struct outcome run_trial(const struct trial *trial)
{
    subject test = build(trial);
    test_refuse_allocations(trial->requests_to_allow, trial->for_good);
    struct outcome outcome = {.status = trial->tried->run(&test)};
    outcome.struck = test_allow_allocations();
    outcome.done = test.done;
    settle(&test, outcome.status);
    if (trial->repeats) {
        outcome.status = trial->tried->run(&test);
        settle(&test, outcome.status);
    }
    outcome.digest = describe_and_destroy(&test);
    return outcome;
}

static uint64_t digest_after_failure(const struct trial *trial, size_t done)
{
    subject twin = build(trial);
    if (trial->tried->leftover)
        trial->tried->leftover(&twin, done);
    return describe_and_destroy(&twin);
}

static bool is_unkept_load(const struct trial *trial, struct outcome outcome)
{
    if (!outcome.struck || !trial->tried->unkept)
        return false;
    subject twin = build(trial);
    trial->tried->unkept(&twin);
    return outcome.digest == describe_and_destroy(&twin);
}

static void require_that(bool holds, const char *claim, const struct trial *trial)
{
    if (!holds)
        ck_abort_msg("%s, variant %zu, %zu items, request %zu failing %s: expected %s", trial->tried->name,
                     trial->variant, trial->count, trial->requests_to_allow,
                     trial->for_good ? "for good" : "once", claim);
}

static void require_clean_failure(struct trial trial, struct outcome failed, struct outcome unharmed)
{
    require_that(failed.struck && trial.tried->promise == CAN_FAIL, "no failure", &trial);
    require_that(failed.digest == digest_after_failure(&trial, failed.done), "no change", &trial);
    if (trial.tried->leftover || !trial.for_good)
        return;
    trial.repeats = true;
    const struct outcome repeated = run_trial(&trial);
    require_that(repeated.status == unharmed.status && repeated.digest == unharmed.digest,
                 "a second try to work", &trial);
}

/* Says whether the call ever failed. */
static bool sweep_requests(struct trial trial)
{
    trial.requests_to_allow = SIZE_MAX;
    const struct outcome unharmed = run_trial(&trial);
    const size_t requests = trial.count < SMALL_COUNTS ? SIZE_MAX : LARGE_FAULTS;
    bool failed = false;
    for (size_t i = 0; i / 2 < requests; i++) {
        trial.requests_to_allow = i / 2;
        trial.for_good = i % 2;
        const struct outcome outcome = run_trial(&trial);
        if (outcome.status == CREEL_NO_MEMORY)
            require_clean_failure(trial, outcome, unharmed);
        else
            require_that(outcome.status == unharmed.status &&
                             (outcome.digest == unharmed.digest || is_unkept_load(&trial, outcome)),
                         "the usual result", &trial);
        failed |= outcome.status == CREEL_NO_MEMORY;
        if (!outcome.struck)
            break;
    }
    return failed;
}

static size_t count_to_try(size_t index)
{
    if (test_scale(false, true) && index < COUNT_OF(detector_counts))
        return detector_counts[index];
    return index < SMALL_COUNTS ? index : large_counts[(index - SMALL_COUNTS) % COUNT_OF(large_counts)];
}

void sweep_call(const family *kind, const call *tried)
{
    const size_t counts = test_scale(SMALL_COUNTS + COUNT_OF(large_counts), COUNT_OF(detector_counts));
    struct trial trial = {.tried = tried};
    bool failed = false;
    swept = kind;
    for (trial.variant = 0; trial.variant < kind->variants; trial.variant++) {
        for (size_t i = 0; i < counts; i++) {
            trial.count = count_to_try(i);
            failed |= sweep_requests(trial);
        }
    }
    ck_assert_msg(failed == (tried->promise == CAN_FAIL), "%s never ran out of memory", tried->name);
}

/* Says whether a fault struck. */
static bool try_create(size_t variant, size_t requests_to_allow, bool for_good)
{
    subject test = {.variant = variant};
    test_refuse_allocations(requests_to_allow, for_good);
    const creel_status status = swept->create(&test);
    const bool struck = test_allow_allocations();
    REQUIRE_STATUS(status, struck ? CREEL_NO_MEMORY : CREEL_OK);
    settle(&test, status);
    if (!struck)
        describe_and_destroy(&test);
    else
        REQUIRE(!test.object && test_blocks_alive() == 0 && test_owned_alive() == 0);
    return struck;
}

void sweep_create(const family *kind)
{
    swept = kind;
    for (size_t variant = 0; variant < kind->variants; variant++) {
        size_t requests = 0;
        while (try_create(variant, requests, false) && try_create(variant, requests, true))
            requests++;
        REQUIRE(requests > 0);
    }
}
