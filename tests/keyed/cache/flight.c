/* The rules of a load that a cache and a lazy value share. Each test runs on both. */
#include "support/keyed.h"

#include <errno.h>

#define TEST_BOTH(name) TEST_EACH(name, 2)
#define IS_LAZY (_i % 2 == 1)

/* A lazy value, or one key of a cache. */
typedef struct slot {
    creel_cache *cache;
    creel_lazy *lazy;
    creel_status (*load)(struct slot *slot, void *value);
    struct slot *other;
    test_source source;
    creel_event *release;
} slot;

static creel_status load_key(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)load;
    return ((slot *)ctx)->load(ctx, value);
}

static creel_status load_lazy(int64_t mark, void *value, void *ctx)
{
    (void)mark;
    return ((slot *)ctx)->load(ctx, value);
}

static void open_slot(slot *opened, bool is_lazy, creel_status (*load)(slot *slot, void *value))
{
    *opened = (slot){.load = load, .source = {.gated = true, .value = 1}};
    REQUIRE_OK(creel_event_create(&opened->release));
    REQUIRE_OK(is_lazy ? creel_lazy_create(&opened->lazy, &test_type_owned, load_lazy, opened)
                       : creel_cache_create(&opened->cache, &test_type_owned,
                                            &(creel_cache_options){.capacity = 1}));
}

static void close_slot(slot *closed)
{
    creel_lazy_destroy(closed->lazy);
    creel_cache_destroy(closed->cache);
    creel_event_destroy(closed->release);
}

static creel_status fetch(slot *from, int **item, creel_timeout timeout)
{
    return from->lazy ? creel_lazy_get(from->lazy, 0, item, NULL, timeout)
                      : creel_cache_get_or_load(from->cache, KEY(0), item, load_key, from, timeout);
}

struct fetcher {
    test_call call;
    slot *from;
    creel_event *stop;
    int *item;
    int error;
};

static creel_status run_fetcher(void *ctx)
{
    struct fetcher *fetcher = ctx;
    creel_stop_on(fetcher->stop);
    const creel_status status = fetch(fetcher->from, &fetcher->item, CREEL_FOREVER);
    fetcher->error = errno;
    return status;
}

static void park_fetcher(struct fetcher *fetcher, slot *from, creel_event *stop)
{
    *fetcher = (struct fetcher){.from = from, .stop = stop};
    test_park(&fetcher->call, run_fetcher, fetcher);
}

static int outcome_of(struct fetcher *fetcher)
{
    return test_outcome(test_finish(&fetcher->call), &fetcher->item);
}

/* Parks until it is released. If it is stopped, it gives the source's value as its status. */
static creel_status load_when_released(slot *from, void *value)
{
    test_tally_add(&from->source.loads, 1);
    if (creel_event_wait(from->release, CREEL_FOREVER) != CREEL_OK)
        return (creel_status)test_tally_read(&from->source.value);
    *(int **)value = test_owned_new(7);
    return CREEL_OK;
}

static creel_status load_from_source(slot *from, void *value)
{
    const creel_status status = test_source_load(&from->source, value);
    errno = EDOM;
    return status;
}

static void start_loading_fetcher(struct fetcher *fetcher, slot *from)
{
    *fetcher = (struct fetcher){.from = from};
    test_start(&fetcher->call, run_fetcher, fetcher);
    test_tally_await(&from->source.loads, 1);
}

TEST_BOTH(flight_waiter_that_is_cancelled_as_it_is_served_keeps_its_output_untouched)
{
    slot cold;
    struct fetcher loader, waiter;
    open_slot(&cold, IS_LAZY, load_from_source);
    start_loading_fetcher(&loader, &cold);
    park_fetcher(&waiter, &cold, NULL);
    test_cancel_at_next_wake(waiter.call.thread);
    test_tally_add(&cold.source.allowed, 1);
    REQUIRE_EQ(outcome_of(&loader), 1);
    REQUIRE(test_join(waiter.call.thread) == PTHREAD_CANCELED && waiter.item == NULL);
    close_slot(&cold);
}

TEST_BOTH(flight_gives_every_caller_the_loaders_errno)
{
    slot cold;
    struct fetcher loader, waiter;
    open_slot(&cold, IS_LAZY, load_from_source);
    test_source_set(&cold.source, -CREEL_SYSTEM);
    start_loading_fetcher(&loader, &cold);
    park_fetcher(&waiter, &cold, NULL);
    test_tally_add(&cold.source.allowed, 1);
    REQUIRE(outcome_of(&loader) == -CREEL_SYSTEM && outcome_of(&waiter) == -CREEL_SYSTEM);
    REQUIRE(loader.error == EDOM && waiter.error == EDOM);
    close_slot(&cold);
}

TEST_BOTH(flight_waiter_that_is_stopped_leaves_the_load_to_the_others)
{
    slot cold;
    struct fetcher loader, stopped, patient;
    creel_event *stop;
    int *item = NULL;
    REQUIRE_OK(creel_event_create(&stop));
    open_slot(&cold, IS_LAZY, load_when_released);
    park_fetcher(&loader, &cold, NULL);
    park_fetcher(&stopped, &cold, stop);
    park_fetcher(&patient, &cold, NULL);
    creel_event_set(stop);
    REQUIRE_EQ(outcome_of(&stopped), -CREEL_CANCELLED);

    creel_stop_on(stop);
    REQUIRE_STATUS(fetch(&cold, &item, CREEL_FOREVER), CREEL_CANCELLED);
    REQUIRE_STATUS(fetch(&cold, &item, CREEL_NOWAIT), CREEL_TIMEOUT);
    creel_event_set(cold.release);
    REQUIRE(outcome_of(&loader) == 7 && outcome_of(&patient) == 7);
    REQUIRE_EQ(test_outcome(fetch(&cold, &item, CREEL_FOREVER), &item), 7);
    creel_stop_on(NULL);
    creel_event_destroy(stop);
    close_slot(&cold);
}

TEST_EACH(flight_loader_that_fails_when_stopped_fails_only_its_own_caller, 4)
{
    const creel_status failure = _i < 2 ? CREEL_CANCELLED : CREEL_FAILED;
    slot cold;
    struct fetcher loader, waiters[2];
    creel_event *stop;
    REQUIRE_OK(creel_event_create(&stop));
    open_slot(&cold, IS_LAZY, load_when_released);
    test_source_set(&cold.source, (int)failure);
    park_fetcher(&loader, &cold, stop);
    park_fetcher(&waiters[0], &cold, NULL);
    park_fetcher(&waiters[1], &cold, NULL);
    creel_event_set(stop);
    REQUIRE_EQ(outcome_of(&loader), -(int)failure);
    creel_event_set(cold.release);
    REQUIRE(outcome_of(&waiters[0]) == 7 && outcome_of(&waiters[1]) == 7);
    REQUIRE_EQ(test_tally_read(&cold.source.loads), 2);
    creel_event_destroy(stop);
    close_slot(&cold);
}

static creel_status load_from_other(slot *from, void *value)
{
    return fetch(from->other, value, CREEL_FOREVER);
}

static creel_status poll_other_when_released(slot *from, void *value)
{
    const creel_status status = load_when_released(from, value);
    REQUIRE_STATUS(fetch(from->other, value, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_STATUS(fetch(from, value, CREEL_NOWAIT), CREEL_DEADLOCK);
    return status;
}

TEST_BOTH(flight_poll_closes_no_cycle)
{
    slot polling, waiting;
    struct fetcher poller, waiter;
    open_slot(&polling, IS_LAZY, poll_other_when_released);
    open_slot(&waiting, IS_LAZY, load_from_other);
    polling.other = &waiting;
    waiting.other = &polling;
    park_fetcher(&poller, &polling, NULL);
    park_fetcher(&waiter, &waiting, NULL);
    creel_event_set(polling.release);
    REQUIRE(outcome_of(&poller) == 7 && outcome_of(&waiter) == 7);
    close_slot(&polling);
    close_slot(&waiting);
}

static uintptr_t deepest_frame;

static creel_status load_deeper(slot *from, void *value)
{
    deepest_frame = (uintptr_t)__builtin_frame_address(0);
    if (from->other)
        return load_from_other(from, value);
    *(int **)value = test_owned_new(7);
    return CREEL_OK;
}

TEST_BOTH(flight_takes_less_stack_for_each_nested_load_than_the_largest_item)
{
    slot chain[20];
    int *item = NULL;
    for (size_t i = 0; i < COUNT_OF(chain); i++) {
        open_slot(&chain[i], IS_LAZY, load_deeper);
        chain[i].other = i + 1 < COUNT_OF(chain) ? &chain[i + 1] : NULL;
    }
    REQUIRE_EQ(test_outcome(fetch(chain, &item, CREEL_FOREVER), &item), 7);
    if (test_heap_is_visible()) /* which it is not under a sanitizer, whose frames are larger */
        REQUIRE(((uintptr_t)__builtin_frame_address(0) - deepest_frame) / COUNT_OF(chain) < CREEL_ITEM_MAX);
    for (size_t i = 0; i < COUNT_OF(chain); i++)
        close_slot(&chain[i]);
}
