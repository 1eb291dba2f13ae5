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

TEST_EACH(ended_subscription_keeps_no_value_once_it_is_empty, 2)
{
    creel_watch *watch = watch_of(0);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    if (_i)
        watch_set(watch, 1);
    creel_subscription_close(subscription);
    watch_set(watch, 2);
    if (_i)
        require_change(subscription, 0, 1, 0);
    REQUIRE_EQ(test_owned_alive(), 1);
    creel_watch_destroy(watch);
    REQUIRE_EQ(test_owned_alive(), 0);
    REQUIRE_STATUS(skip_change(subscription), CREEL_CLOSED);
    creel_subscription_destroy(subscription);
}

TEST(destroying_a_long_backlog_drops_every_value)
{
    creel_watch *watch = watch_of(0);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    for (int value = 1; value <= 2500; value++)
        watch_set(watch, value);
    creel_subscription_destroy(subscription);
    REQUIRE_EQ(test_owned_alive(), 1);
    creel_watch_destroy(watch);
}

TEST(stopped_reader_leaves_the_next_change_to_another)
{
    creel_watch *watch = watch_of(0);
    creel_subscription *subscription = watch_subscribe(watch, 0);
    stoppable stopped;
    test_call other;
    park_stoppable(&stopped, await_change, subscription);
    test_park(&other, await_change, subscription);
    REQUIRE_STATUS(stop_and_finish(&stopped), CREEL_CANCELLED);
    watch_set(watch, 1);
    REQUIRE_OK(test_finish(&other));
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

struct pair {
    creel_watch *watch;
    creel_subscription *subscription;
    creel_semaphore *acknowledged;
};

static creel_status acknowledge_change(void *ctx)
{
    const struct pair *pair = ctx;
    REQUIRE_OK(await_change(pair->subscription));
    return creel_semaphore_release(pair->acknowledged, 1);
}

/* Besides its reader, a change may wake one that stands by, and the reader wakes this thread. */
TEST(change_wakes_one_reader_of_many)
{
    enum { MOST = 60 };
    const size_t count = test_scale(MOST, 16);
    struct pair pair = {.watch = watch_of(0)};
    pair.subscription = watch_subscribe(pair.watch, 0);
    REQUIRE_OK(creel_semaphore_create(&pair.acknowledged, 0, 0));
    test_call readers[MOST];
    for (size_t i = 0; i < count; i++)
        test_park(&readers[i], acknowledge_change, &pair);
    const size_t before = test_wakeups();
    for (size_t i = 0; i < count; i++) {
        const size_t before_change = test_wakeups();
        watch_set(pair.watch, (int)i + 1);
        REQUIRE(test_wakeups() - before_change < count / 2);
        REQUIRE_OK(creel_semaphore_acquire(pair.acknowledged, 1, CREEL_FOREVER));
        test_await_parked(count - 1 - i);
    }
    REQUIRE(test_wakeups() - before <= 5 * count);
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(test_finish(&readers[i]));
    creel_semaphore_destroy(pair.acknowledged);
    creel_subscription_destroy(pair.subscription);
    creel_watch_destroy(pair.watch);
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

static creel_action destroy_both(const void *current, void *next, void *ctx)
{
    (void)current, (void)next;
    destroy_either(0, ctx);
    destroy_either(1, ctx);
    return CREEL_KEEP;
}

TEST(destroy_from_a_locked_callback_does_nothing)
{
    struct pair pair = {.watch = watch_of(0)};
    pair.subscription = watch_subscribe(pair.watch, 0);
    REQUIRE_OK(creel_watch_update(pair.watch, destroy_both, &pair));
    watch_set(pair.watch, 1);
    require_change(pair.subscription, 0, 1, 0);
    destroy_both(NULL, NULL, &pair);
}

/* Each drop reads the next change, which drops another value. */
struct nesting {
    creel_subscription *subscription;
    uintptr_t outermost, innermost;
};

static void read_on_while_dropping(void *item, void *ctx)
{
    (void)item;
    struct nesting *nesting = ctx;
    nesting->innermost = (uintptr_t)__builtin_frame_address(0);
    if (!nesting->outermost)
        nesting->outermost = nesting->innermost;
    if (nesting->subscription)
        skip_change(nesting->subscription);
}

TEST(nested_reads_of_small_values_take_little_stack)
{
    enum { DEPTH = 20 };
    struct nesting nesting = {0};
    const creel_type type = {.size = sizeof(int), .drop = read_on_while_dropping, .ctx = &nesting};
    creel_watch *watch;
    REQUIRE_OK(creel_watch_create(&watch, &type, INT(0)));
    creel_subscription *subscription = nesting.subscription = watch_subscribe(watch, 0);
    for (int value = 1; value <= DEPTH; value++)
        REQUIRE_OK(creel_watch_set(watch, &value));
    REQUIRE_OK(skip_change(subscription));
    REQUIRE(nesting.innermost < nesting.outermost);
    REQUIRE((nesting.outermost - nesting.innermost) / DEPTH < CREEL_ITEM_MAX / 2);
    nesting.subscription = NULL;
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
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
