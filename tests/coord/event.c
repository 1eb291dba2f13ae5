#include "support/items.h"

static creel_event *new_event(void)
{
    creel_event *event;
    REQUIRE_OK(creel_event_create(&event));
    return event;
}

static creel_status await_event(void *event)
{
    return creel_event_wait(event, CREEL_FOREVER);
}

static void require_state(creel_event *event, bool set)
{
    int fd;
    REQUIRE_OK(creel_event_fd(event, &fd));
    REQUIRE_EQ(test_is_readable(fd, 0), set);
    REQUIRE_STATUS(creel_event_wait(event, CREEL_NOWAIT), set ? CREEL_OK : CREEL_TIMEOUT);
    REQUIRE_EQ(creel_event_is_set(event), set);
}

TEST_EACH(event_and_its_descriptor_stay_set_until_cleared, 2)
{
    creel_event *event = new_event();
    if (_i)
        creel_event_set(event);
    require_state(event, _i);
    for (int round = 0; round < 2; round++) {
        creel_event_set(event);
        creel_event_set(event);
        require_state(event, true);
        creel_event_clear(event);
        require_state(event, false);
        creel_event_clear(event);
    }
    creel_event_destroy(event);
}

TEST(set_wakes_every_waiter_though_a_clear_follows_at_once)
{
    creel_event *event = new_event();
    test_call waiters[4];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        test_park(&waiters[i], await_event, event);
    creel_event_set(event);
    creel_event_clear(event);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        REQUIRE_OK(test_finish(&waiters[i]));
    creel_event_destroy(event);
}

struct rally {
    creel_event *turns[2];
    size_t strokes; /* belongs to the thread whose turn it is */
};

static void play(size_t side, void *ctx)
{
    struct rally *rally = ctx;
    for (size_t i = 0; i < test_scale(2000, 50); i++) {
        REQUIRE_OK(await_event(rally->turns[side]));
        creel_event_clear(rally->turns[side]);
        REQUIRE_EQ(rally->strokes++, 2 * i + side);
        creel_event_set(rally->turns[1 - side]);
    }
}

TEST(event_publishes_what_was_written_before_the_set)
{
    struct rally rally = {.turns = {new_event(), new_event()}};
    creel_event_set(rally.turns[0]);
    test_run_threads(2, play, &rally);
    creel_event_destroy(rally.turns[0]);
    creel_event_destroy(rally.turns[1]);
}

TEST(bad_event_arguments_are_invalid)
{
    creel_event *event = new_event();
    REQUIRE_INVALID(creel_event_create(NULL));
    REQUIRE_INVALID(await_event(NULL));
    REQUIRE_INVALID(creel_event_fd(NULL, INT(0)));
    REQUIRE_INVALID(creel_event_fd(event, NULL));
    REQUIRE(!creel_event_is_set(NULL));
    creel_event_set(NULL);
    creel_event_clear(NULL);
    creel_event_destroy(NULL);
    creel_event_destroy(event);
}
