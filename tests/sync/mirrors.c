/* Reads of a lazy value, a watch and an event store to nothing but their stack and their outputs. */
#include "support/harness.h"
#include "support/stores.h"

static struct {
    size_t size;
    creel_lazy *lazy;
    creel_watch *watch;
    creel_event *event;
    uint64_t seen;
} world;

static unsigned char sevens[CREEL_ITEM_MAX];

static creel_status load_sevens(int64_t mark, void *value, void *ctx)
{
    (void)mark, (void)ctx;
    memcpy(value, sevens, world.size);
    return CREEL_OK;
}

static void read_values(void *ctx)
{
    (void)ctx;
    unsigned char values[4][CREEL_ITEM_MAX];
    int64_t mark;
    REQUIRE(creel_lazy_get(world.lazy, 4, values[0], &mark, CREEL_NOWAIT) == CREEL_OK && mark == 5);
    REQUIRE_OK(creel_lazy_get_exact(world.lazy, 5, values[1], NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_watch_get(world.watch, values[2]));
    REQUIRE_OK(creel_watch_get_if_changed(world.watch, &(uint64_t){0}, values[3]));
    for (size_t i = 0; i < COUNT_OF(values); i++)
        REQUIRE(memcmp(values[i], sevens, world.size) == 0);
}

TEST_EACH(lazy_value_and_watch_are_read_without_a_store, 5)
{
    if (!test_watch_stores())
        return;
    world.size = (size_t[]){1, 4, 8, 9, CREEL_ITEM_MAX}[_i];
    memset(sevens, 7, sizeof sevens);
    REQUIRE_OK(creel_lazy_create(&world.lazy, &(creel_type){.size = world.size}, load_sevens, NULL));
    REQUIRE_OK(creel_watch_create(&world.watch, &(creel_type){.size = world.size}, sevens));
    REQUIRE_OK(creel_lazy_get(world.lazy, 5, sevens, NULL, CREEL_NOWAIT));
    REQUIRE(test_stores_only_to_a_stripe(NULL, read_values, NULL));
    creel_lazy_destroy(world.lazy);
    creel_watch_destroy(world.watch);
}

static void renew_copy(void *ctx)
{
    (void)ctx;
    int *value;
    if (creel_watch_get_if_changed(world.watch, &world.seen, (void *)&value) == CREEL_OK)
        test_owned_take(value);
}

TEST(unchanged_watch_of_any_type_is_read_without_a_store)
{
    if (!test_watch_stores())
        return;
    REQUIRE_OK(creel_watch_create(&world.watch, &test_type_owned, (void *)&(int *){test_owned_new(1)}));
    REQUIRE(!test_stores_only_to_a_stripe(NULL, renew_copy, NULL));
    REQUIRE(test_stores_only_to_a_stripe(NULL, renew_copy, NULL));
    creel_watch_destroy(world.watch);
}

static void poll_event(void *is_set)
{
    REQUIRE(creel_event_is_set(world.event) == *(bool *)is_set && creel_stop_requested() == *(bool *)is_set);
}

TEST(event_and_stop_are_polled_without_a_store)
{
    if (!test_watch_stores())
        return;
    REQUIRE_OK(creel_event_create(&world.event));
    creel_stop_on(world.event);
    REQUIRE(test_stores_only_to_a_stripe(NULL, poll_event, &(bool){false}));
    creel_event_set(world.event);
    REQUIRE(test_stores_only_to_a_stripe(NULL, poll_event, &(bool){true}));
    creel_stop_on(NULL);
    creel_event_destroy(world.event);
}
