#include "coord/watch/fixture.h"

static void require_change(creel_subscription *subscription, int before, int after, uint64_t missed)
{
    int *values[2];
    uint64_t lost = 99;
    REQUIRE_OK(creel_subscription_next(subscription, &values[0], &values[1], &lost, CREEL_NOWAIT));
    REQUIRE_EQ(test_owned_take(values[0]), before);
    REQUIRE_EQ(test_owned_take(values[1]), after);
    REQUIRE_EQ(lost, missed);
}

static creel_status skip_change(creel_subscription *subscription)
{
    return creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_NOWAIT);
}

TEST(subscriber_gets_the_current_value_and_each_later_change)
{
    creel_watch *watch = watch_of(0);
    watch_set(watch, 1);
    int *current;
    creel_subscription *subscription;
    REQUIRE_OK(creel_watch_subscribe(watch, SIZE_MAX, &current, &subscription));
    REQUIRE_EQ(test_owned_take(current), 1);
    watch_set(watch, 2);
    watch_set(watch, 1);
    require_change(subscription, 1, 2, 0);
    require_change(subscription, 2, 1, 0);
    REQUIRE_STATUS(skip_change(subscription), CREEL_EMPTY);
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

TEST(slow_subscriber_loses_its_oldest_changes_and_is_told_how_many)
{
    creel_watch *watch = watch_of(0);
    creel_subscription *slow = watch_subscribe(watch, 2);
    creel_subscription *unbounded = watch_subscribe(watch, 0);
    for (int value = 1; value <= 5; value++)
        watch_set(watch, value);
    require_change(slow, 3, 4, 3);
    watch_set(watch, 6);
    require_change(slow, 4, 5, 0);
    watch_set(watch, 7);
    watch_set(watch, 8);
    require_change(slow, 6, 7, 1);
    for (int value = 1; value <= 8; value++)
        require_change(unbounded, value - 1, value, 0);
    creel_subscription_destroy(slow);
    creel_subscription_destroy(unbounded);
    REQUIRE_EQ(test_owned_alive(), 1);
    creel_watch_destroy(watch);
}

enum { CLOSE_SUBSCRIPTION, CLOSE_WATCH, DESTROY_WATCH, ENDINGS };

/* Returns the watch, if there still is one. */
static creel_watch *end_by(int ending, creel_watch *watch, creel_subscription *subscription)
{
    if (ending == CLOSE_SUBSCRIPTION) {
        creel_subscription_close(subscription);
        watch_set(watch, 99);
    } else if (ending == CLOSE_WATCH) {
        REQUIRE_OK(creel_watch_close(watch));
    } else {
        creel_watch_destroy(watch);
        return NULL;
    }
    return watch;
}

TEST_EACH(ended_subscription_drains_and_then_is_closed, ENDINGS)
{
    creel_watch *watch = watch_of(0);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    watch_set(watch, 1);
    watch = end_by(_i, watch, subscription);
    require_change(subscription, 0, 1, 0);
    REQUIRE_STATUS(skip_change(subscription), CREEL_CLOSED);
    int fd;
    REQUIRE_OK(creel_subscription_fd(subscription, &fd));
    REQUIRE(test_is_readable(fd, 0));
    creel_subscription_close(subscription);
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

static creel_status await_change(void *subscription)
{
    return creel_subscription_next(subscription, NULL, NULL, NULL, CREEL_FOREVER);
}

TEST_EACH(ending_a_subscription_wakes_its_reader_and_its_descriptor, ENDINGS)
{
    creel_watch *watch = watch_of(0);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    int fd;
    REQUIRE_OK(creel_subscription_fd(subscription, &fd));
    test_call reader;
    test_park(&reader, await_change, subscription);
    REQUIRE(!test_is_readable(fd, 0));
    watch = end_by(_i, watch, subscription);
    REQUIRE_STATUS(test_finish(&reader), CREEL_CLOSED);
    REQUIRE(test_is_readable(fd, 0));
    creel_watch_destroy(watch);
    creel_subscription_destroy(subscription);
}

TEST(subscriptions_descriptor_is_readable_while_changes_wait)
{
    creel_watch *watch = watch_of(0);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    watch_set(watch, 1);
    int fd;
    REQUIRE_OK(creel_subscription_fd(subscription, &fd));
    for (int value = 2; value <= 3; value++) {
        REQUIRE(test_is_readable(fd, 0));
        watch_set(watch, value);
        REQUIRE_OK(skip_change(subscription));
    }
    REQUIRE_OK(skip_change(subscription));
    REQUIRE(!test_is_readable(fd, 0));
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

static bool copy_while_allowed(void *item, void *allowance)
{
    return (*(int *)allowance)-- > 0 && test_type_owned.copy(item, NULL);
}

TEST(change_stays_queued_when_its_second_copy_fails)
{
    int allowance = 1;
    creel_type type = test_type_owned;
    type.copy = copy_while_allowed;
    type.ctx = &allowance;
    creel_watch *watch;
    REQUIRE_OK(creel_watch_create(&watch, &type, OWNED(0)));
    creel_subscription *subscription = watch_subscribe(watch, 1);
    watch_set(watch, 1);
    watch_set(watch, 2);
    int *values[2] = {NULL, NULL};
    REQUIRE_STATUS(creel_subscription_next(subscription, &values[0], &values[1], NULL, CREEL_NOWAIT),
                   CREEL_NO_MEMORY);
    REQUIRE(!values[0] && !values[1]);
    allowance = 2;
    require_change(subscription, 1, 2, 1);
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

struct pair {
    creel_watch *watch;
    creel_subscription *subscription;
};

static void destroy_either(size_t index, void *ctx)
{
    const struct pair *pair = ctx;
    if (index == 0)
        creel_watch_destroy(pair->watch);
    else
        creel_subscription_destroy(pair->subscription);
}

TEST(watch_and_subscription_may_be_destroyed_at_the_same_time)
{
    for (size_t round = 0; round < test_scale(200, 4); round++) {
        struct pair pair = {.watch = watch_of(0)};
        pair.subscription = watch_subscribe(pair.watch, 0);
        watch_set(pair.watch, 1);
        test_run_threads(2, destroy_either, &pair);
        REQUIRE_EQ(test_owned_alive(), 0);
    }
}

TEST(bad_subscription_arguments_are_invalid)
{
    creel_watch *watch = watch_of(0);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    REQUIRE_INVALID(await_change(NULL));
    REQUIRE_INVALID(creel_subscription_fd(NULL, INT(0)));
    REQUIRE_INVALID(creel_subscription_fd(subscription, NULL));
    creel_subscription_close(NULL);
    creel_subscription_destroy(NULL);
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}
