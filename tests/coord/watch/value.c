/* Reading, changing and waiting for a watch's value. */
#include "coord/watch/fixture.h"

TEST(set_drops_the_old_value_or_an_equal_new_one)
{
    creel_watch *watch = watch_of(1);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    watch_set(watch, 1);
    REQUIRE_EQ(test_owned_drops(), 1);
    REQUIRE_STATUS(creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_NOWAIT), CREEL_EMPTY);
    creel_subscription_destroy(subscription);
    watch_set(watch, 2);
    REQUIRE_EQ(test_owned_drops(), 2);
    REQUIRE_EQ(watch_get(watch), 2);
    creel_watch_destroy(watch);
}

TEST(publish_counts_an_equal_value_as_a_change)
{
    creel_watch *watch = watch_of(1);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(creel_watch_publish(watch, OWNED(1)));
    REQUIRE_OK(creel_watch_close(watch));
    REQUIRE_STATUS(creel_watch_publish(watch, BORROWED(1)), CREEL_CLOSED);
    REQUIRE_STATUS(creel_watch_publish(watch, NULL), CREEL_INVALID);
    for (int i = 0; i < 4; i++)
        REQUIRE_STATUS(creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_NOWAIT),
                       i < 3 ? CREEL_OK : CREEL_CLOSED);
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

/* The value, or the negated status. */
static int get_if_changed(creel_watch *watch, uint64_t *seen)
{
    int *value = NULL;
    const uint64_t before = seen ? *seen : 0;
    const creel_status status = creel_watch_get_if_changed(watch, seen, (void *)&value);
    REQUIRE(status == CREEL_OK || (!value && (!seen || *seen == before)));
    return status == CREEL_OK ? test_owned_take(value) : -(int)status;
}

TEST(get_if_changed_copies_once_after_each_change)
{
    creel_watch *watch = watch_of(1);
    uint64_t seen = 0;
    REQUIRE_EQ(get_if_changed(watch, NULL), -CREEL_INVALID);
    REQUIRE_EQ(get_if_changed(NULL, &seen), -CREEL_INVALID);
    REQUIRE_EQ(get_if_changed(watch, &seen), 1);
    watch_set(watch, 1);
    REQUIRE_EQ(get_if_changed(watch, &seen), -CREEL_EMPTY);
    watch_set(watch, 2);
    watch_set(watch, 1);
    REQUIRE_EQ(get_if_changed(watch, &seen), 1);
    REQUIRE_OK(creel_watch_publish(watch, OWNED(1)));
    REQUIRE_OK(creel_watch_close(watch));
    REQUIRE_EQ(get_if_changed(watch, &seen), 1);
    REQUIRE_EQ(get_if_changed(watch, &seen), -CREEL_EMPTY);
    creel_watch_destroy(watch);
}

TEST(compare_set_stores_only_over_the_expected_value)
{
    creel_watch *watch = watch_of(1);
    int *value = test_owned_new(3);
    REQUIRE_STATUS(creel_watch_compare_set(watch, BORROWED(2), &value), CREEL_NOT_FOUND);
    REQUIRE_EQ(watch_get(watch), 1);
    REQUIRE_OK(creel_watch_compare_set(watch, BORROWED(1), &value));
    REQUIRE_EQ(watch_get(watch), 3);
    creel_watch_destroy(watch);
}

static creel_action add_one(const void *current, void *next, void *action)
{
    REQUIRE(*(int **)next == NULL);
    if (*(int *)action == CREEL_STORE)
        *(int **)next = test_owned_new(value_of(current) + 1);
    return (creel_action) * (int *)action;
}

TEST(update_stores_or_keeps_and_cannot_remove)
{
    creel_watch *watch = watch_of(1);
    REQUIRE_OK(creel_watch_update(watch, add_one, INT(CREEL_STORE)));
    REQUIRE_OK(creel_watch_update(watch, add_one, INT(CREEL_KEEP)));
    REQUIRE_INVALID(creel_watch_update(watch, add_one, INT(CREEL_REMOVE)));
    REQUIRE_INVALID(creel_watch_update(watch, add_one, INT(99)));
    REQUIRE_EQ(watch_get(watch), 2);
    creel_watch_destroy(watch);
}

static void count_up(size_t index, void *watch)
{
    for (size_t done = 0; done < test_scale(5000, 50);) {
        if (index % 2 == 0) {
            REQUIRE_OK(creel_watch_update(watch, add_one, INT(CREEL_STORE)));
            done++;
            continue;
        }
        const int seen = watch_get(watch);
        int *next = test_owned_new(seen + 1);
        if (creel_watch_compare_set(watch, BORROWED(seen), &next) == CREEL_OK)
            done++;
        else
            test_owned_take(next);
    }
}

TEST(racing_updates_and_compare_sets_lose_no_step)
{
    creel_watch *watch = watch_of(0);
    test_run_threads(4, count_up, watch);
    REQUIRE_EQ(watch_get(watch), 4 * test_scale(5000, 50));
    creel_watch_destroy(watch);
}

enum state { CONNECTED, CLOSING, CLOSED };

static creel_status await_closing(void *watch)
{
    return creel_watch_wait_equal(watch, BORROWED(CLOSING), CREEL_FOREVER);
}

static bool is_past_connected(const void *item, void *ctx)
{
    (void)ctx;
    return value_of(item) > CONNECTED;
}

static creel_status await_first_change(void *watch)
{
    int *value;
    const creel_status status = creel_watch_wait(watch, is_past_connected, NULL, &value, CREEL_FOREVER);
    REQUIRE_OK(status);
    REQUIRE_EQ(test_owned_take(value), CLOSING);
    return status;
}

TEST(waiters_see_a_state_that_passes_at_once)
{
    creel_watch *watch = watch_of(CONNECTED);
    test_call waiters[2];
    test_park(&waiters[0], await_closing, watch);
    test_park(&waiters[1], await_first_change, watch);
    watch_set(watch, CLOSING);
    watch_set(watch, CLOSED);
    REQUIRE_OK(creel_watch_close(watch));
    REQUIRE_OK(test_finish(&waiters[0]));
    REQUIRE_OK(test_finish(&waiters[1]));
    creel_watch_destroy(watch);
}

TEST(change_that_does_not_match_wakes_nobody)
{
    creel_watch *watch = watch_of(CONNECTED);
    test_call waiter;
    test_park(&waiter, await_closing, watch);
    watch_set(watch, CLOSED);
    REQUIRE_OK(creel_watch_close(watch));
    REQUIRE_STATUS(test_finish(&waiter), CREEL_CLOSED);
    creel_watch_destroy(watch);
}

TEST(value_meant_for_a_cancelled_waiter_is_dropped)
{
    creel_watch *watch = watch_of(CONNECTED);
    test_call waiter;
    test_park(&waiter, await_first_change, watch);
    test_cancel_at_next_wake(waiter.thread);
    watch_set(watch, CLOSING);
    REQUIRE(test_join(waiter.thread) == PTHREAD_CANCELED);
    watch_set(watch, CLOSED);
    REQUIRE_EQ(test_owned_alive(), 1);
    creel_watch_destroy(watch);
}

TEST(stop_event_ends_a_wait_for_a_value)
{
    creel_watch *watch = watch_of(CONNECTED);
    stoppable waiter;
    park_stoppable(&waiter, await_closing, watch);
    watch_set(watch, CLOSED);
    REQUIRE_STATUS(stop_and_finish(&waiter), CREEL_CANCELLED);
    creel_watch_destroy(watch);
}

TEST(closed_watch_can_be_read_but_not_changed)
{
    creel_watch *watch = watch_of(CLOSING);
    REQUIRE_OK(creel_watch_close(watch));
    REQUIRE_OK(creel_watch_close(watch));
    creel_subscription *subscription;
    REQUIRE_STATUS(creel_watch_set(watch, BORROWED(CLOSED)), CREEL_CLOSED);
    REQUIRE_STATUS(creel_watch_compare_set(watch, BORROWED(CLOSING), BORROWED(CLOSED)), CREEL_CLOSED);
    REQUIRE_STATUS(creel_watch_update(watch, add_one, INT(CREEL_STORE)), CREEL_CLOSED);
    REQUIRE_STATUS(creel_watch_subscribe(watch, 0, NULL, &subscription), CREEL_CLOSED);
    REQUIRE_STATUS(creel_watch_wait_equal(watch, BORROWED(CLOSED), CREEL_FOREVER), CREEL_CLOSED);
    REQUIRE_OK(await_closing(watch));
    REQUIRE_OK(await_first_change(watch));
    REQUIRE_EQ(watch_get(watch), CLOSING);
    creel_watch_destroy(watch);
}

TEST(watch_without_compare_goes_by_every_byte_of_the_largest_item)
{
    static char value[CREEL_ITEM_MAX];
    creel_watch *watch;
    REQUIRE_OK(creel_watch_create(&watch, &(creel_type){.size = sizeof value}, value));
    value[CREEL_ITEM_MAX - 1] = 1;
    REQUIRE_STATUS(creel_watch_wait_equal(watch, value, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_OK(creel_watch_set(watch, value));
    REQUIRE_OK(creel_watch_wait_equal(watch, value, CREEL_NOWAIT));
    creel_watch_destroy(watch);
}

static bool refuse_to_copy(void *item, void *ctx)
{
    (void)item;
    (void)ctx;
    return false;
}

static void fail_if_called(const void *before, const void *after, void *ctx)
{
    (void)ctx;
    REQUIRE(!before && !after);
}

TEST_EACH(value_that_cannot_be_copied_is_not_handed_out, 2)
{
    creel_type type = test_type_owned;
    type.copy = _i ? refuse_to_copy : NULL;
    const creel_status expected = _i ? CREEL_NO_MEMORY : CREEL_INVALID;
    creel_watch *watch;
    REQUIRE_OK(creel_watch_create(&watch, &type, OWNED(1)));
    int *value = NULL;
    creel_subscription *subscription = NULL;
    REQUIRE_STATUS(creel_watch_get(watch, &value), expected);
    REQUIRE_STATUS(creel_watch_wait(watch, test_always, NULL, &value, CREEL_FOREVER), expected);
    REQUIRE_STATUS(creel_watch_subscribe(watch, 0, &value, &subscription), expected);
    REQUIRE_STATUS(creel_watch_listen(watch, fail_if_called, NULL, &value), expected);
    REQUIRE(!value && !subscription);

    subscription = watch_subscribe(watch, 0);
    watch_set(watch, 2);
    REQUIRE_OK(creel_watch_wait_equal(watch, BORROWED(2), CREEL_NOWAIT));
    REQUIRE_STATUS(creel_subscription_next(subscription, &value, NULL, NULL, CREEL_NOWAIT), expected);
    REQUIRE_STATUS(creel_subscription_next(subscription, NULL, &value, NULL, CREEL_NOWAIT), expected);
    REQUIRE(!value);
    REQUIRE_OK(creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_NOWAIT));
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

struct reader {
    creel_watch *watch; /* NULL once it is being destroyed */
    int drops;
};

static creel_status await_anything(void *watch)
{
    return creel_watch_wait(watch, test_always, NULL, NULL, CREEL_NOWAIT);
}

static void read_while_dropping(void *item, void *ctx)
{
    (void)item;
    struct reader *reader = ctx;
    reader->drops++;
    if (reader->watch)
        REQUIRE_OK(test_elsewhere(await_anything, reader->watch));
}

TEST(watch_drops_with_no_lock_held)
{
    struct reader reader = {0};
    creel_watch *watch;
    REQUIRE_OK(creel_watch_create(
        &watch, &(creel_type){.size = sizeof(int), .drop = read_while_dropping, .ctx = &reader}, INT(0)));
    reader.watch = watch;
    REQUIRE_OK(creel_watch_set(watch, INT(0)));
    REQUIRE_OK(creel_watch_set(watch, INT(1)));
    creel_subscription *subscription = watch_subscribe(watch, 1);
    for (int value = 2; value <= 4; value++)
        REQUIRE_OK(creel_watch_set(watch, &value));
    REQUIRE_OK(creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_NOWAIT));
    creel_subscription_destroy(subscription);
    REQUIRE_EQ(reader.drops, 5);
    reader.watch = NULL;
    creel_watch_destroy(watch);
}

TEST(null_watch_is_invalid)
{
    int value = 0;
    creel_watch *watch;
    creel_subscription *subscription;
    REQUIRE_INVALID(creel_watch_create(NULL, &creel_type_int, &value));
    REQUIRE_INVALID(creel_watch_create(&watch, &creel_type_int, NULL));
    REQUIRE_INVALID(creel_watch_get(NULL, &value));
    REQUIRE_INVALID(creel_watch_set(NULL, &value));
    REQUIRE_INVALID(creel_watch_compare_set(NULL, &value, &value));
    REQUIRE_INVALID(creel_watch_update(NULL, add_one, NULL));
    REQUIRE_INVALID(await_anything(NULL));
    REQUIRE_INVALID(await_closing(NULL));
    REQUIRE_INVALID(creel_watch_close(NULL));
    REQUIRE_INVALID(creel_watch_subscribe(NULL, 0, NULL, &subscription));
    REQUIRE_INVALID(creel_watch_listen(NULL, fail_if_called, NULL, NULL));
    REQUIRE_INVALID(creel_watch_unlisten(NULL, fail_if_called, NULL));
    creel_watch_destroy(NULL);
}

TEST(bad_arguments_leave_a_watch_unchanged)
{
    creel_watch *watch = watch_of(1);
    REQUIRE_INVALID(creel_watch_get(watch, NULL));
    REQUIRE_INVALID(creel_watch_set(watch, NULL));
    REQUIRE_INVALID(creel_watch_compare_set(watch, NULL, BORROWED(2)));
    REQUIRE_INVALID(creel_watch_compare_set(watch, BORROWED(1), NULL));
    REQUIRE_INVALID(creel_watch_update(watch, NULL, NULL));
    REQUIRE_INVALID(creel_watch_wait(watch, NULL, NULL, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_watch_wait_equal(watch, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_watch_subscribe(watch, 0, NULL, NULL));
    REQUIRE_INVALID(creel_watch_listen(watch, NULL, NULL, NULL));
    REQUIRE_INVALID(creel_watch_unlisten(watch, NULL, NULL));
    REQUIRE_EQ(watch_get(watch), 1);
    creel_watch_destroy(watch);
}
