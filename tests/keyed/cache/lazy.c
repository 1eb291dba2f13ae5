#include "support/keyed.h"

struct fixture {
    creel_lazy *lazy;
    test_source source;
};

struct caller {
    test_call call;
    struct fixture *test;
    int64_t mark, value_mark;
    int outcome;
};

static creel_status load_from_source(int64_t mark, void *value, void *source)
{
    (void)mark;
    return test_source_load(source, value);
}

static void open_lazy(struct fixture *test, bool gated)
{
    *test = (struct fixture){.source = {.gated = gated, .value = 1}};
    REQUIRE_OK(creel_lazy_create(&test->lazy, &test_type_owned, load_from_source, &test->source));
}

/* The value, or the negated status. */
static int get(creel_lazy *lazy, int64_t mark, int64_t *value_mark, creel_timeout timeout)
{
    int *item = NULL;
    return test_outcome(creel_lazy_get(lazy, mark, &item, value_mark, timeout), &item);
}

static int loads(struct fixture *test)
{
    return test_tally_read(&test->source.loads);
}

static void allow_loads(struct fixture *test, int count)
{
    test_tally_add(&test->source.allowed, count);
}

/* Leaves the value 1 at mark 10, and the source at 2. */
static void open_loaded(struct fixture *test)
{
    open_lazy(test, true);
    allow_loads(test, 1);
    REQUIRE_EQ(get(test->lazy, 10, NULL, CREEL_NOWAIT), 1);
    test_source_set(&test->source, 2);
}

/* A caller whose value_mark starts at 0 does not pass it, and so takes no older value. */
static creel_status call_get(void *ctx)
{
    struct caller *caller = ctx;
    int64_t *value_mark = caller->value_mark ? &caller->value_mark : NULL;
    caller->outcome = get(caller->test->lazy, caller->mark, value_mark, creel_ns(3600 * CREEL_SECOND));
    return CREEL_OK;
}

static void start_loader(struct caller *caller, struct fixture *test, int64_t mark)
{
    const int before = loads(test);
    *caller = (struct caller){.test = test, .mark = mark};
    test_start(&caller->call, call_get, caller);
    test_tally_await(&test->source.loads, before + 1);
}

static void park_waiter(struct caller *caller, struct fixture *test, int64_t mark, bool takes_older)
{
    *caller = (struct caller){.test = test, .mark = mark, .value_mark = takes_older};
    test_park(&caller->call, call_get, caller);
}

static int outcome_of(struct caller *caller)
{
    test_finish(&caller->call);
    return caller->outcome;
}

static creel_status load_mark(int64_t mark, void *value, void *count)
{
    ++*(int *)count;
    *(int64_t *)value = mark;
    return CREEL_OK;
}

TEST(lazy_reloads_only_when_the_mark_moves_past_its_own)
{
    static const struct {
        int64_t asked, given;
        int loads;
    } steps[] = {{INT64_MIN, INT64_MIN, 1}, {INT64_MIN, INT64_MIN, 1}, {0, 0, 2}, {-1, 0, 2}, {0, 0, 2},
                 {INT64_MAX, INT64_MAX, 3}, {5, INT64_MAX, 3}};
    creel_lazy *lazy;
    int count = 0;
    REQUIRE_OK(creel_lazy_create(&lazy, &creel_type_int64, load_mark, &count));
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int64_t value, mark;
        REQUIRE_OK(creel_lazy_get(lazy, steps[i].asked, &value, &mark, CREEL_NOWAIT));
        REQUIRE(value == steps[i].given && mark == steps[i].given && count == steps[i].loads);
    }
    creel_lazy_destroy(lazy);
}

TEST(lazy_invalidate_forgets_the_value_and_its_mark)
{
    struct fixture test;
    int64_t mark = 0;
    open_loaded(&test);
    allow_loads(&test, 2);
    REQUIRE_OK(creel_lazy_invalidate(test.lazy));
    REQUIRE_OK(creel_lazy_invalidate(test.lazy));
    REQUIRE_EQ(test_owned_alive(), 0);
    test_source_set(&test.source, -CREEL_FAILED);
    REQUIRE_EQ(get(test.lazy, 3, &mark, CREEL_NOWAIT), -CREEL_FAILED);
    test_source_set(&test.source, 2);
    REQUIRE(get(test.lazy, 3, &mark, CREEL_NOWAIT) == 2 && mark == 3);
    creel_lazy_destroy(test.lazy);
}

TEST(lazy_loads_once_for_fifty_callers_and_serves_the_impatient_the_old_value)
{
    struct fixture test;
    struct caller callers[50];
    const size_t count = test_scale(COUNT_OF(callers), 8);
    int64_t mark = 0;
    open_loaded(&test);
    start_loader(&callers[0], &test, 20);
    for (size_t i = 1; i < count; i++)
        park_waiter(&callers[i], &test, 20, true);
    REQUIRE(get(test.lazy, 20, &mark, CREEL_NOWAIT) == 1 && mark == 10);
    REQUIRE(get(test.lazy, 20, &mark, creel_ms(1)) == 1 && mark == 10);
    REQUIRE_EQ(get(test.lazy, 10, NULL, CREEL_FOREVER), 1);
    allow_loads(&test, 1);
    for (size_t i = 0; i < count; i++)
        REQUIRE(outcome_of(&callers[i]) == 2 && (i == 0 || callers[i].value_mark == 20));
    REQUIRE_EQ(loads(&test), 2);
    creel_lazy_destroy(test.lazy);
}

TEST(lazy_times_out_when_there_is_no_older_value_or_it_is_not_wanted)
{
    struct fixture test;
    struct caller loader;
    int64_t mark = -1;
    open_lazy(&test, true);
    for (int round = 1; round <= 2; round++) {
        start_loader(&loader, &test, round);
        const int64_t start = creel_now();
        REQUIRE_EQ(get(test.lazy, round, round == 1 ? &mark : NULL, creel_ms(10)), -CREEL_TIMEOUT);
        REQUIRE(creel_now() - start >= 10 * CREEL_MILLISECOND && mark == -1);
        allow_loads(&test, 1);
        REQUIRE_EQ(outcome_of(&loader), 1);
    }
    creel_lazy_destroy(test.lazy);
}

TEST_EACH(lazy_shares_a_failure_with_callers_that_take_no_older_value, 2)
{
    const int failure = _i ? -CREEL_DEADLOCK : -CREEL_SYSTEM;
    struct fixture test;
    struct caller loader, strict, lenient;
    int64_t mark = 0;
    open_loaded(&test);
    test_source_set(&test.source, failure);
    start_loader(&loader, &test, 20);
    park_waiter(&strict, &test, 20, false);
    park_waiter(&lenient, &test, 20, true);
    allow_loads(&test, 2);
    REQUIRE(outcome_of(&loader) == failure && outcome_of(&strict) == failure);
    REQUIRE(outcome_of(&lenient) == 1 && lenient.value_mark == 10);
    REQUIRE(get(test.lazy, 20, &mark, CREEL_NOWAIT) == 1 && mark == 10);
    REQUIRE_EQ(loads(&test), 3);
    creel_lazy_destroy(test.lazy);
}

TEST_EACH(lazy_waiter_with_a_later_mark_tries_again, 2)
{
    const int first = _i ? -CREEL_FAILED : 2;
    struct fixture test;
    struct caller loader, earlier, later;
    open_loaded(&test);
    test_source_set(&test.source, first);
    start_loader(&loader, &test, 20);
    park_waiter(&earlier, &test, 15, false);
    park_waiter(&later, &test, 30, true);
    test_source_set(&test.source, 3);
    allow_loads(&test, 1);
    REQUIRE(outcome_of(&loader) == first && outcome_of(&earlier) == first);
    allow_loads(&test, 1);
    REQUIRE(outcome_of(&later) == 3 && later.value_mark == 30);
    creel_lazy_destroy(test.lazy);
}

TEST(lazy_invalidate_wins_over_a_running_load)
{
    struct fixture test;
    struct caller stale, waiter, fresh;
    open_loaded(&test);
    start_loader(&stale, &test, 20);
    park_waiter(&waiter, &test, 20, false);
    test_source_set(&test.source, 3);
    REQUIRE_OK(creel_lazy_invalidate(test.lazy));
    start_loader(&fresh, &test, 20);
    allow_loads(&test, 1);
    REQUIRE(outcome_of(&stale) == 2 && outcome_of(&waiter) == 2);
    REQUIRE_EQ(get(test.lazy, 20, &(int64_t){0}, CREEL_NOWAIT), -CREEL_TIMEOUT);
    allow_loads(&test, 1);
    REQUIRE(outcome_of(&fresh) == 3 && get(test.lazy, 20, NULL, CREEL_NOWAIT) == 3);
    creel_lazy_destroy(test.lazy);
}

TEST(lazy_waiter_takes_over_from_a_cancelled_loader)
{
    struct fixture test;
    struct caller loader, waiters[3];
    open_lazy(&test, true);
    start_loader(&loader, &test, 1);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        park_waiter(&waiters[i], &test, 1, false);
    test_cancel(&loader.call);
    allow_loads(&test, 2);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        REQUIRE_EQ(outcome_of(&waiters[i]), 1);
    REQUIRE_EQ(loads(&test), 2);
    creel_lazy_destroy(test.lazy);
}

TEST(lazy_waiter_cancelled_at_its_wake_up_leaks_nothing)
{
    struct fixture test;
    struct caller loader, cancelled, patient;
    open_lazy(&test, true);
    start_loader(&loader, &test, 1);
    park_waiter(&cancelled, &test, 1, false);
    park_waiter(&patient, &test, 1, false);
    test_cancel_at_next_wake(cancelled.call.thread);
    allow_loads(&test, 1);
    REQUIRE(outcome_of(&loader) == 1 && outcome_of(&patient) == 1);
    REQUIRE(test_join(cancelled.call.thread) == PTHREAD_CANCELED);
    REQUIRE_EQ(test_owned_alive(), 1);
    creel_lazy_destroy(test.lazy);
}

/* The lazy value's loader reads the cache, whose loader reads the lazy value. */
struct cycle {
    creel_lazy *lazy;
    creel_cache *cache;
    int threads;
    test_tally loading;
};

static void await_other_loaders(struct cycle *cycle)
{
    test_tally_add(&cycle->loading, 1);
    test_tally_await(&cycle->loading, cycle->threads);
}

static creel_status load_from_lazy(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)load;
    struct cycle *cycle = ctx;
    await_other_loaders(cycle);
    return creel_lazy_get(cycle->lazy, 0, value, NULL, CREEL_FOREVER);
}

static creel_status load_from_cache(int64_t mark, void *value, void *ctx)
{
    struct cycle *cycle = ctx;
    await_other_loaders(cycle);
    return creel_cache_get_or_load(cycle->cache, KEY(mark), value, load_from_lazy, cycle, CREEL_FOREVER);
}

static void enter_cycle(size_t index, void *ctx)
{
    struct cycle *cycle = ctx;
    int value;
    REQUIRE_STATUS(
        index ? creel_cache_get_or_load(cycle->cache, KEY(0), &value, load_from_lazy, cycle, CREEL_FOREVER)
              : creel_lazy_get(cycle->lazy, 0, &value, NULL, CREEL_FOREVER),
        CREEL_DEADLOCK);
}

TEST_EACH(lazy_reports_a_cycle_through_a_cache, 4)
{
    const creel_cache_options options = {.capacity = 1, .policy = (creel_policy)(_i % 2)};
    struct cycle cycle = {.threads = 1 + _i / 2};
    REQUIRE_OK(creel_lazy_create(&cycle.lazy, &creel_type_int, load_from_cache, &cycle));
    REQUIRE_OK(creel_cache_create(&cycle.cache, &creel_type_int, &options));
    test_run_threads((size_t)cycle.threads, enter_cycle, &cycle);
    creel_cache_destroy(cycle.cache);
    creel_lazy_destroy(cycle.lazy);
}

static creel_status load_and_ask_for_own_mark(int64_t mark, void *value, void *lazy)
{
    REQUIRE_EQ(get(*(creel_lazy **)lazy, mark, &(int64_t){0}, CREEL_FOREVER), -CREEL_DEADLOCK);
    *(int **)value = test_owned_new((int)mark);
    return CREEL_OK;
}

TEST(lazy_reports_a_cycle_even_to_a_caller_that_takes_an_older_value)
{
    creel_lazy *lazy;
    REQUIRE_OK(creel_lazy_create(&lazy, &test_type_owned, load_and_ask_for_own_mark, &lazy));
    for (int mark = 1; mark <= 2; mark++)
        REQUIRE_EQ(get(lazy, mark, NULL, CREEL_NOWAIT), mark);
    creel_lazy_destroy(lazy);
}

static creel_status load_owned_mark(int64_t mark, void *value, void *ctx)
{
    (void)ctx;
    *(int **)value = test_owned_new((int)mark);
    return CREEL_OK;
}

static void get_rising_marks(size_t index, void *lazy)
{
    for (int64_t mark = 0; mark < (int64_t)test_scale(10000, 200); mark++) {
        int64_t value_mark;
        const int value = get(lazy, mark, &value_mark, CREEL_FOREVER);
        REQUIRE(value >= mark && value == value_mark);
        if (index == 0)
            REQUIRE_OK(creel_lazy_invalidate(lazy));
    }
}

TEST(lazy_never_gives_a_patient_caller_a_value_older_than_its_mark)
{
    creel_lazy *lazy;
    REQUIRE_OK(creel_lazy_create(&lazy, &test_type_owned, load_owned_mark, NULL));
    test_run_threads(6, get_rising_marks, lazy);
    creel_lazy_destroy(lazy);
}

static bool reenter_from_copy(void *item, void *lazy)
{
    REQUIRE_EQ(get(*(creel_lazy **)lazy, 0, NULL, CREEL_FOREVER), -CREEL_DEADLOCK);
    REQUIRE_STATUS(creel_lazy_invalidate(*(creel_lazy **)lazy), CREEL_DEADLOCK);
    creel_lazy_destroy(*(creel_lazy **)lazy); /* which does nothing */
    return test_type_owned.copy(item, NULL);
}

static void reenter_from_drop(void *item, void *lazy)
{
    test_type_owned.drop(item, NULL);
    REQUIRE_OK(creel_lazy_invalidate(*(creel_lazy **)lazy));
}

TEST(lazy_may_be_called_from_drop_but_not_from_copy)
{
    creel_lazy *lazy;
    const creel_type type = {
        .size = sizeof(int *), .copy = reenter_from_copy, .drop = reenter_from_drop, .ctx = &lazy};
    REQUIRE_OK(creel_lazy_create(&lazy, &type, load_owned_mark, NULL));
    REQUIRE_EQ(get(lazy, 1, NULL, CREEL_NOWAIT), 1);
    REQUIRE_EQ(get(lazy, 1, NULL, CREEL_NOWAIT), 1);
    REQUIRE_EQ(get(lazy, 2, NULL, CREEL_NOWAIT), 2);
    REQUIRE_EQ(test_owned_alive(), 0);
    creel_lazy_destroy(lazy);
}

static bool copy_unless_refused(void *item, void *ctx)
{
    return !test_refuses(sizeof(int64_t)) && item != ctx;
}

TEST(lazy_loads_once_though_its_callers_copy_fails)
{
    const creel_type type = {.size = sizeof(int64_t), .copy = copy_unless_refused};
    creel_lazy *lazy;
    int count = 0;
    int64_t value = 0;
    REQUIRE_OK(creel_lazy_create(&lazy, &type, load_mark, &count));
    REQUIRE_OK(creel_lazy_get(lazy, 1, &value, NULL, CREEL_NOWAIT));
    test_refuse_allocations(1, true);
    REQUIRE_STATUS(creel_lazy_get(lazy, 2, &value, NULL, CREEL_NOWAIT), CREEL_NO_MEMORY);
    test_allow_allocations();
    REQUIRE_EQ(value, 1);
    REQUIRE_OK(creel_lazy_get(lazy, 1, &value, NULL, CREEL_NOWAIT));
    REQUIRE(value == 2 && count == 2);
    creel_lazy_destroy(lazy);
}

TEST(lazy_refuses_bad_arguments)
{
    const creel_type move_only = test_type_move_only();
    struct fixture test;
    creel_lazy *lazy = NULL;
    open_lazy(&test, false);
    REQUIRE_STATUS(creel_lazy_create(NULL, &creel_type_int, load_mark, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_lazy_create(&lazy, &creel_type_int, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_lazy_create(&lazy, &(creel_type){0}, load_mark, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_lazy_create(&lazy, &move_only, load_mark, NULL), CREEL_INVALID);
    REQUIRE_EQ(get(NULL, 0, NULL, CREEL_NOWAIT), -CREEL_INVALID);
    REQUIRE_STATUS(creel_lazy_get(test.lazy, 0, NULL, NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_lazy_invalidate(NULL), CREEL_INVALID);
    REQUIRE(!lazy && loads(&test) == 0);
    creel_lazy_destroy(test.lazy);
    creel_lazy_destroy(NULL);
}

static int get_exact(creel_lazy *lazy, int64_t stamp, int64_t *value_stamp)
{
    int *item = NULL;
    return test_outcome(creel_lazy_get_exact(lazy, stamp, (void *)&item, value_stamp, CREEL_FOREVER), &item);
}

TEST(lazy_get_exact_loads_for_a_stamp_that_went_back)
{
    struct fixture test;
    open_loaded(&test);
    allow_loads(&test, 3);
    REQUIRE_EQ(get_exact(test.lazy, 10, NULL), 1);
    REQUIRE_EQ(get_exact(test.lazy, 9, NULL), 2);
    REQUIRE_EQ(get_exact(test.lazy, 9, NULL), 2);
    REQUIRE_EQ(loads(&test), 2);
    test_source_set(&test.source, -CREEL_FAILED);
    int64_t stamp;
    REQUIRE_EQ(get_exact(test.lazy, 8, NULL), -CREEL_FAILED);
    REQUIRE(get_exact(test.lazy, 8, &stamp) == 2 && stamp == 9);
    REQUIRE_EQ(get_exact(NULL, 8, NULL), -CREEL_INVALID);
    creel_lazy_destroy(test.lazy);
}
