/* Reads of a lazy value, a watch and an event, which take no lock, against their writers. */
#include "proof/explorer/fixtures.h"

enum { ROUNDS = 3, MOST_BYTES = 40 };

/* Every byte of a value is its number. */
static struct {
    size_t size;
    creel_lazy *lazy;
    creel_watch *watch;
    creel_event *event;
    uint64_t newest_seen;
} world;

static creel_type begin_world(void)
{
    world = (__typeof__(world)){.size = (size_t[]){1, 4, 8, MOST_BYTES}[choose(4)]};
    return (creel_type){.size = world.size};
}

static void require_value(const unsigned char *value, int64_t number)
{
    for (size_t i = 0; i <= MOST_BYTES; i++)
        REQUIRE_EQ(value[i], i < world.size ? number : 0);
}

static creel_status load_stamp(int64_t stamp, void *value, void *ctx)
{
    (void)ctx;
    dawdle();
    memset(value, (int)stamp, world.size);
    return CREEL_OK;
}

static void get_stamps(void *ctx)
{
    (void)ctx;
    for (unsigned i = 0; i < ROUNDS; i++) {
        unsigned char value[MOST_BYTES + 1] = {0};
        const int64_t wanted = 1 + choose(2);
        int64_t got;
        const bool is_exact = !one_in(3);
        REQUIRE_OK((is_exact ? creel_lazy_get_exact : creel_lazy_get)(world.lazy, wanted, value, &got,
                                                                      CREEL_FOREVER));
        REQUIRE(is_exact ? got == wanted : got >= wanted);
        require_value(value, got);
        if (one_in(6))
            REQUIRE_OK(creel_lazy_invalidate(world.lazy));
    }
}

SCENARIO(unlocked_lazy_value_matches_its_stamp)
{
    const creel_type type = begin_world();
    REQUIRE_OK(creel_lazy_create(&world.lazy, &type, load_stamp, NULL));
    spawn(get_stamps, NULL);
    spawn(get_stamps, NULL);
    get_stamps(NULL);
    join_all();
    creel_lazy_destroy(world.lazy);
}

/* No call gives less than one that has returned, and a value comes at most once. */
static void follow_changes(void *ctx)
{
    (void)ctx;
    uint64_t seen = 0, number = 0;
    for (unsigned i = 0; i <= ROUNDS; i++) {
        unsigned char value[MOST_BYTES + 1] = {0};
        const uint64_t least = world.newest_seen;
        const creel_status status = creel_watch_get_if_changed(world.watch, &seen, value);
        REQUIRE(status == CREEL_OK ? value[0] > number : status == CREEL_EMPTY && number > 0);
        number = status == CREEL_OK ? value[0] : number;
        require_value(value, status == CREEL_OK ? value[0] : 0);
        REQUIRE(number >= least);
        world.newest_seen = number > world.newest_seen ? number : world.newest_seen;
    }
}

SCENARIO(unlocked_watch_gives_each_change_once)
{
    const creel_type type = begin_world();
    unsigned char value[MOST_BYTES];
    REQUIRE_OK(creel_watch_create(&world.watch, &type, memset(value, 1, sizeof value)));
    spawn(follow_changes, NULL);
    spawn(follow_changes, NULL);
    for (unsigned number = 2; number <= ROUNDS; number++) {
        REQUIRE_OK(creel_watch_set(world.watch, memset(value, (int)number, sizeof value)));
        world.newest_seen = number;
    }
    join_all();
    creel_watch_destroy(world.watch);
}

static void set_both(void *ctx)
{
    (void)ctx;
    creel_event_set(world.event);
    set(world.watch, 1);
}

/* The setter still holds the mutex when its change can first be seen. */
SCENARIO(destroy_after_an_unlocked_read)
{
    world.watch = new_watch();
    REQUIRE_OK(creel_event_create(&world.event));
    spawn(set_both, NULL);
    dawdle();
    if (!creel_event_is_set(world.event))
        REQUIRE_OK(creel_event_wait(world.event, CREEL_FOREVER));
    creel_event_destroy(world.event);
    dawdle();
    item value;
    REQUIRE_OK(creel_watch_get(world.watch, &value));
    if (item_release(value) == 0)
        REQUIRE_OK(creel_watch_wait_equal(world.watch, &(item){1}, CREEL_FOREVER));
    creel_watch_destroy(world.watch);
}
