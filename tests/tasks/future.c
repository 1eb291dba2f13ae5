/* Futures that the user settles. */
#include "tasks/fixture.h"

#include <errno.h>

static creel_future *new_future(const creel_type *type)
{
    creel_future *future;
    REQUIRE_OK(creel_future_create(&future, type));
    return future;
}

static void set_owned(creel_future *future, int value)
{
    REQUIRE_OK(creel_future_set(future, &(int *){test_owned_new(value)}));
}

TEST(get_copies_and_take_moves)
{
    creel_future *future = new_future(&test_type_owned);
    int *value = NULL;
    REQUIRE_STATUS(creel_future_wait(future, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_STATUS(creel_future_get(future, &value, creel_ms(1)), CREEL_TIMEOUT);
    REQUIRE_STATUS(creel_future_take(future, &value, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE(value == NULL);
    set_owned(future, 5);
    REQUIRE_OK(creel_future_get(future, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_future_get(future, &value, CREEL_NOWAIT));
    REQUIRE_EQ(test_owned_alive(), 2);
    REQUIRE_EQ(test_owned_take(value), 5);
    REQUIRE_OK(creel_future_take(future, &value, CREEL_NOWAIT));
    REQUIRE_EQ(test_owned_take(value), 5);
    REQUIRE_STATUS(creel_future_get(future, &value, CREEL_FOREVER), CREEL_EMPTY);
    REQUIRE_STATUS(creel_future_take(future, &value, CREEL_FOREVER), CREEL_EMPTY);
    REQUIRE_OK(creel_future_wait(future, CREEL_NOWAIT));
    creel_future_release(future);
    REQUIRE_EQ(test_owned_drops(), 0);
}

TEST_EACH(a_value_that_nobody_wants_is_dropped_once, 2)
{
    creel_future *future = new_future(&test_type_owned);
    set_owned(future, 1);
    REQUIRE(creel_future_retain(future) == future);
    creel_future_release(future);
    REQUIRE_EQ(test_owned_drops(), 0);
    if (_i) {
        REQUIRE_OK(creel_future_take(future, NULL, CREEL_NOWAIT));
        REQUIRE_EQ(test_owned_drops(), 1);
    }
    creel_future_release(future);
    REQUIRE_EQ(test_owned_drops(), 1);
}

TEST_EACH(the_first_to_settle_wins, 3)
{
    static const creel_status outcomes[] = {CREEL_OK, CREEL_NOT_FOUND, CREEL_CANCELLED};
    creel_future *future = new_future(&test_type_owned);
    if (_i == 0)
        set_owned(future, 1);
    else if (_i == 1)
        REQUIRE_OK(creel_future_fail(future, CREEL_NOT_FOUND));
    else
        REQUIRE(creel_future_cancel(future));
    int *late = test_owned_new(2);
    REQUIRE_STATUS(creel_future_set(future, &late), CREEL_EXISTS);
    REQUIRE_EQ(test_owned_take(late), 2);
    REQUIRE_STATUS(creel_future_fail(future, CREEL_FAILED), CREEL_EXISTS);
    REQUIRE(!creel_future_cancel(future));
    REQUIRE_OK(creel_future_wait(future, CREEL_FOREVER));
    REQUIRE_STATUS(creel_future_take(future, NULL, CREEL_NOWAIT), outcomes[_i]);
    REQUIRE_STATUS(end_task(future), _i == 0 ? CREEL_EMPTY : outcomes[_i]);
}

TEST(a_system_failure_keeps_its_errno)
{
    creel_future *future = new_future(NULL);
    errno = EXDEV;
    REQUIRE_OK(creel_future_fail(future, CREEL_SYSTEM));
    errno = 0;
    REQUIRE_STATUS(creel_future_take(future, NULL, CREEL_NOWAIT), CREEL_SYSTEM);
    REQUIRE_EQ(errno, EXDEV);
    creel_future_release(future);
}

TEST(values_may_be_absent_or_of_the_largest_size)
{
    creel_future *future = new_future(NULL);
    char untouched = 'x';
    REQUIRE_OK(creel_future_set(future, NULL));
    REQUIRE_OK(creel_future_get(future, &untouched, CREEL_NOWAIT));
    REQUIRE_OK(creel_future_take(future, &untouched, CREEL_NOWAIT));
    REQUIRE_EQ(untouched, 'x');
    REQUIRE_STATUS(end_task(future), CREEL_EMPTY);

    static char in[CREEL_ITEM_MAX] = {[CREEL_ITEM_MAX - 1] = 7};
    static char out[CREEL_ITEM_MAX];
    future = new_future(&(creel_type){.size = CREEL_ITEM_MAX});
    REQUIRE_OK(creel_future_set(future, in));
    REQUIRE_OK(creel_future_get(future, out, CREEL_NOWAIT));
    REQUIRE_EQ(out[CREEL_ITEM_MAX - 1], 7);
    creel_future_release(future);
}

static void ignore(creel_future *future, void *ctx)
{
    (void)future, (void)ctx;
}

TEST(a_future_refuses_bad_arguments)
{
    creel_future *future = NULL;
    REQUIRE_STATUS(creel_future_create(NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_create(&future, &(creel_type){.size = 0}), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_create(&future, &(creel_type){.size = CREEL_ITEM_MAX + 1}), CREEL_TOO_BIG);
    REQUIRE(creel_future_retain(future) == NULL);
    creel_future_release(NULL);
    REQUIRE(!creel_future_cancel(NULL));
    REQUIRE_STATUS(creel_future_set(NULL, ""), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_fail(NULL, CREEL_FAILED), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_wait(NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_get(NULL, NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_take(NULL, NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_on_done(NULL, ignore, NULL), CREEL_INVALID);

    creel_type move_only = test_type_owned;
    move_only.copy = NULL;
    future = new_future(&move_only);
    int *value;
    REQUIRE_STATUS(creel_future_set(future, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_fail(future, CREEL_OK), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_on_done(future, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_future_get(future, &value, CREEL_FOREVER), CREEL_INVALID);
    set_owned(future, 1);
    REQUIRE_OK(end_task(future));
}

static bool copy_by_calling_back(void *item, void *ctx)
{
    (void)item;
    creel_future *future = *(creel_future **)ctx;
    REQUIRE_STATUS(creel_future_wait(future, CREEL_FOREVER), CREEL_DEADLOCK);
    REQUIRE_STATUS(creel_future_fail(future, CREEL_FAILED), CREEL_DEADLOCK);
    REQUIRE(!creel_future_cancel(future));
    return false;
}

TEST(a_copy_that_calls_its_future_does_not_hang)
{
    creel_future *future = NULL;
    future = new_future(&(creel_type){.size = 1, .copy = copy_by_calling_back, .ctx = &future});
    char value = 'a';
    REQUIRE_OK(creel_future_set(future, "b"));
    REQUIRE_STATUS(creel_future_get(future, &value, CREEL_NOWAIT), CREEL_NO_MEMORY);
    REQUIRE_EQ(value, 'a');
    creel_future_release(future);
}

static creel_status take_five(void *future)
{
    int *value = NULL;
    const creel_status status = creel_future_take(future, &value, CREEL_FOREVER);
    REQUIRE(status == CREEL_OK ? test_owned_take(value) == 5 : value == NULL);
    return status;
}

TEST(settling_wakes_every_waiter_and_one_takes_the_value)
{
    creel_future *future = new_future(&test_type_owned);
    test_call calls[4];
    for (size_t i = 0; i < 4; i++)
        test_park(&calls[i], take_five, future);
    test_cancel(&calls[3]);
    set_owned(future, 5);
    size_t takers = 0;
    for (size_t i = 0; i < 3; i++) {
        const creel_status status = test_finish(&calls[i]);
        REQUIRE(status == CREEL_OK || status == CREEL_EMPTY);
        takers += status == CREEL_OK;
    }
    REQUIRE_EQ(takers, 1);
    creel_future_release(future);
}

struct stoppable {
    creel_future *future;
    creel_event *stop;
    int call;
};

static creel_status wait_under_stop(void *ctx)
{
    const struct stoppable *wait = ctx;
    creel_stop_on(wait->stop);
    if (wait->call == 0)
        return creel_future_wait(wait->future, CREEL_FOREVER);
    return wait->call == 1 ? creel_future_get(wait->future, NULL, CREEL_FOREVER) : take_five(wait->future);
}

TEST_EACH(the_stop_event_ends_a_wait_and_leaves_the_future, 3)
{
    struct stoppable wait = {new_future(&test_type_owned), new_event(), _i};
    test_call call;
    test_park(&call, wait_under_stop, &wait);
    creel_event_set(wait.stop);
    REQUIRE_STATUS(test_finish(&call), CREEL_CANCELLED);
    set_owned(wait.future, 5);
    REQUIRE_OK(test_elsewhere(wait_under_stop, &wait));
    creel_future_release(wait.future);
    creel_event_destroy(wait.stop);
}

static char order[8];

static void append_letter(creel_future *future, void *letter)
{
    REQUIRE_STATUS(creel_future_get(future, NULL, CREEL_NOWAIT), CREEL_FAILED);
    REQUIRE(!creel_stop_requested());
    order[strlen(order)] = *(const char *)letter;
}

TEST(each_done_is_called_in_order_with_the_stop_event_put_off)
{
    static char letters[] = "abcd";
    memset(order, 0, sizeof order);
    creel_event *stop = new_event();
    creel_event_set(stop);
    creel_stop_on(stop);
    creel_future *future = new_future(NULL);
    for (size_t i = 0; i < 3; i++)
        REQUIRE_OK(creel_future_on_done(future, append_letter, &letters[i]));
    REQUIRE_EQ(strlen(order), 0);
    REQUIRE_OK(creel_future_fail(future, CREEL_FAILED));
    REQUIRE_OK(creel_future_on_done(future, append_letter, &letters[3]));
    creel_future_release(future);
    REQUIRE(strcmp(order, "abcd") == 0);
    REQUIRE(creel_stop_on(NULL) == stop);
    creel_event_destroy(stop);
}

static void keep(creel_future *future, void *kept)
{
    *(creel_future **)kept = creel_future_retain(future);
}

TEST(the_last_release_cancels_and_a_done_may_keep_the_future)
{
    const size_t blocks = test_blocks_alive();
    creel_future *kept = NULL;
    creel_future *future = new_future(NULL);
    REQUIRE_OK(creel_future_on_done(future, keep, &kept));
    creel_future_release(future);
    REQUIRE_STATUS(end_task(kept), CREEL_CANCELLED);

    future = new_future(NULL);
    REQUIRE_OK(creel_future_on_done(future, ignore, NULL));
    creel_future_release(future);
    REQUIRE_EQ(test_blocks_alive(), blocks);
}

static void let_go(creel_future *future, void *ctx)
{
    (void)ctx;
    creel_future_release(future);
}

static void require_no_drop_yet(creel_future *future, void *ctx)
{
    (void)future, (void)ctx;
    REQUIRE_EQ(test_owned_drops(), 0);
}

TEST(a_done_may_release_the_only_reference)
{
    creel_future *future = new_future(&test_type_owned);
    REQUIRE_OK(creel_future_on_done(future, let_go, NULL));
    REQUIRE_OK(creel_future_on_done(future, require_no_drop_yet, NULL));
    set_owned(future, 1);
    REQUIRE_EQ(test_owned_drops(), 1);
}
