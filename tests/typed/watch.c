#include "support/items.h"
#include "typed/items.h"

CREEL_DEFINE_WATCH(point_watch, struct point);
CREEL_DEFINE_WATCH_WITH(owned_watch, int *, copy_owned, drop_owned, compare_owned);

static point_watch *make_watch(int x)
{
    point_watch *watch = NULL;
    REQUIRE_OK(point_watch_create(&watch, point(x)));
    return watch;
}

TEST(every_watch_call_reaches_its_own)
{
    point_watch *watch = make_watch(1);
    REQUIRE_OK(point_watch_set(watch, point(2)));
    REQUIRE_STATUS(point_watch_compare_set(watch, point(1), point(2)), CREEL_NOT_FOUND);
    REQUIRE_OK(point_watch_compare_set(watch, point(2), point(3)));
    REQUIRE_OK(point_watch_update(watch, advance, &(int){4}));
    REQUIRE_OK(point_watch_wait_equal(watch, point(7), CREEL_NOWAIT));

    struct point value;
    REQUIRE_STATUS(point_watch_wait(watch, is_above, &(int){7}, &value, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_OK(point_watch_wait(watch, is_above, &(int){6}, &value, CREEL_NOWAIT));
    REQUIRE(is_point(value, 7));
    REQUIRE_STATUS(point_watch_wait(watch, NULL, NULL, NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(point_watch_update(watch, NULL, NULL), CREEL_INVALID);
    REQUIRE_OK(point_watch_close(watch));
    REQUIRE_STATUS(point_watch_set(watch, point(8)), CREEL_CLOSED);
    point_watch_destroy(watch);
}

TEST(a_subscription_is_typed_too)
{
    point_watch *watch = make_watch(1);
    point_watch_subscription *changes = NULL;
    struct point before, after;
    REQUIRE_STATUS(point_watch_subscribe(watch, 1, NULL, NULL), CREEL_INVALID);
    REQUIRE_OK(point_watch_subscribe(watch, 1, &before, &changes));
    REQUIRE(is_point(before, 1));
    REQUIRE_OK(point_watch_set(watch, point(2)));
    REQUIRE_OK(point_watch_set(watch, point(3)));

    int fd;
    REQUIRE_OK(point_watch_subscription_fd(changes, &fd));
    REQUIRE(test_is_readable(fd, 0));
    uint64_t missed;
    REQUIRE_OK(point_watch_subscription_next(changes, &before, &after, &missed, CREEL_NOWAIT));
    REQUIRE(is_point(before, 2) && is_point(after, 3) && missed == 1);
    point_watch_subscription_close(changes);
    REQUIRE_STATUS(point_watch_subscription_next(changes, NULL, NULL, NULL, CREEL_NOWAIT), CREEL_CLOSED);
    point_watch_subscription_destroy(changes);
    point_watch_destroy(watch);
}

static void add_distance(const struct point *before, const struct point *after, void *ctx)
{
    *(int *)ctx += after->x - before->x;
}

TEST(listeners_are_told_apart_by_address)
{
    point_watch *watch = make_watch(1);
    int distances[2] = {0};
    point_watch_listener first = {add_distance, &distances[0]};
    point_watch_listener second = {add_distance, &distances[1]};
    struct point current;
    REQUIRE_OK(point_watch_listen(watch, &first, &current));
    REQUIRE(is_point(current, 1));
    REQUIRE_OK(point_watch_listen(watch, &second, NULL));
    REQUIRE_STATUS(point_watch_listen(watch, &first, NULL), CREEL_EXISTS);
    REQUIRE_STATUS(point_watch_listen(watch, NULL, NULL), CREEL_INVALID);
    REQUIRE_STATUS(point_watch_listen(watch, &(point_watch_listener){0}, NULL), CREEL_INVALID);

    REQUIRE_OK(point_watch_set(watch, point(3)));
    REQUIRE_OK(point_watch_unlisten(watch, &first));
    REQUIRE_OK(point_watch_set(watch, point(8)));
    REQUIRE(distances[0] == 2 && distances[1] == 7);
    point_watch_destroy(watch);
}

TEST(a_watch_copies_drops_and_compares_its_values)
{
    owned_watch *watch = NULL;
    REQUIRE_OK(owned_watch_create(&watch, test_owned_new(1)));
    REQUIRE_OK(owned_watch_compare_set(watch, &(int){1}, test_owned_new(2)));
    int *value;
    REQUIRE_OK(owned_watch_get(watch, &value));
    REQUIRE_EQ(test_owned_take(value), 2);
    REQUIRE_EQ(test_owned_alive(), 1);
    owned_watch_destroy(watch);
}
