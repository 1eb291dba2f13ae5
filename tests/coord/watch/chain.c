/* With many setters at once, every observer must see one unbroken chain of changes, and the same one. */
#include "coord/watch/fixture.h"

enum { SETTERS = 8, SUBSCRIBERS = 2, LISTENERS = 2 };

struct chain {
    creel_subscription *subscription;
    int last;
    size_t links;
    uint64_t fingerprint;
};

static size_t changes_per_setter(void)
{
    return test_scale(100000, 400) / SETTERS;
}

static void extend_chain(const void *before, const void *after, void *ctx)
{
    struct chain *chain = ctx;
    REQUIRE_EQ(value_of(before), chain->last);
    chain->last = value_of(after);
    chain->links++;
    chain->fingerprint = chain->fingerprint * 1000003 + (uint64_t)chain->last;
}

static creel_status follow(void *ctx)
{
    struct chain *chain = ctx;
    int *before;
    int *after;
    creel_status status;
    while ((status = creel_subscription_next(chain->subscription, &before, &after, NULL, CREEL_FOREVER)) ==
           CREEL_OK) {
        extend_chain(&before, &after, chain);
        test_owned_take(before);
        test_owned_take(after);
    }
    return status;
}

static void set_distinct_values(size_t index, void *watch)
{
    for (size_t i = 0; i < changes_per_setter(); i++)
        watch_set(watch, (int)(1 + i * SETTERS + index));
}

TEST(every_subscriber_and_listener_sees_the_same_unbroken_chain)
{
    creel_watch *watch = watch_of(0);
    struct chain chains[SUBSCRIBERS + LISTENERS] = {0};
    test_call readers[SUBSCRIBERS];
    for (size_t i = 0; i < SUBSCRIBERS; i++) {
        chains[i].subscription = watch_subscribe(watch, 0);
        test_start(&readers[i], follow, &chains[i]);
    }
    for (size_t i = SUBSCRIBERS; i < COUNT_OF(chains); i++)
        REQUIRE_OK(creel_watch_listen(watch, extend_chain, &chains[i], NULL));

    test_run_threads(SETTERS, set_distinct_values, watch);
    REQUIRE_OK(creel_watch_close(watch));
    for (size_t i = 0; i < SUBSCRIBERS; i++) {
        REQUIRE_STATUS(test_finish(&readers[i]), CREEL_CLOSED);
        creel_subscription_destroy(chains[i].subscription);
    }
    for (size_t i = 0; i < COUNT_OF(chains); i++) {
        REQUIRE_EQ(chains[i].links, SETTERS * changes_per_setter());
        REQUIRE_EQ(chains[i].last, watch_get(watch));
        REQUIRE(chains[i].fingerprint == chains[0].fingerprint);
    }
    creel_watch_destroy(watch);
}

/* Subscribes in mid-stream, again and again. The first change must start from the value read
 * on subscribing. */
static creel_status join_late(void *watch)
{
    int *current;
    struct chain chain = {0};
    creel_status status;
    while ((status = creel_watch_subscribe(watch, 0, &current, &chain.subscription)) == CREEL_OK) {
        chain.last = test_owned_take(current);
        int *before;
        if (creel_subscription_next(chain.subscription, &before, NULL, NULL, CREEL_FOREVER) == CREEL_OK)
            REQUIRE_EQ(test_owned_take(before), chain.last);
        creel_subscription_close(chain.subscription);
        creel_subscription_destroy(chain.subscription);
    }
    return status;
}

TEST(subscribing_in_mid_stream_leaves_no_gap)
{
    creel_watch *watch = watch_of(0);
    test_call joiner;
    test_park(&joiner, join_late, watch);
    test_run_threads(2, set_distinct_values, watch);
    REQUIRE_OK(creel_watch_close(watch));
    REQUIRE_STATUS(test_finish(&joiner), CREEL_CLOSED);
    creel_watch_destroy(watch);
}
