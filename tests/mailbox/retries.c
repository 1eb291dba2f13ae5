/* Messages that come back: rests, turns, and the search for dead holders. */
#include "mailbox/fixture.h"
#include "support/clock.h"

static const creel_timeout hour = {.ns = TEST_HOUR};

static void rest_text(creel_mailbox *mailbox, const char *text, creel_timeout delay)
{
    put_text(mailbox, text);
    const creel_receipt receipt = get_text(mailbox, text);
    REQUIRE_OK(creel_mailbox_give_back_after(mailbox, &receipt, delay));
}

TEST(a_message_that_always_fails_keeps_no_other_waiting)
{
    creel_mailbox *mailbox = open_small(16, 0);
    put_text(mailbox, "bad");
    for (int i = 0; i < 5; i++)
        put_text(mailbox, "good");
    for (uint64_t deliveries = 1; deliveries < 8; deliveries++) {
        const creel_receipt receipt = get_text(mailbox, "bad");
        REQUIRE_EQ(receipt.deliveries, deliveries);
        REQUIRE_OK(creel_mailbox_give_back(mailbox, &receipt));
        if (deliveries > 2)
            finish_text(mailbox, "good");
    }
    creel_mailbox_destroy(mailbox);
}

TEST(rests_end_in_the_order_of_their_times_and_hold_up_no_other_message)
{
    test_clock_stop_at(TEST_HOUR);
    creel_mailbox *mailbox = open_small(8, 0);
    rest_text(mailbox, "third", creel_ms(3000));
    rest_text(mailbox, "first", creel_until(TEST_HOUR + CREEL_SECOND));
    rest_text(mailbox, "second", creel_ms(2000));
    put_text(mailbox, "fresh");
    finish_text(mailbox, "fresh");
    REQUIRE_EQ(stats_of(mailbox).waiting, 3);
    REQUIRE_STATUS(creel_mailbox_join(mailbox, CREEL_NOWAIT), CREEL_TIMEOUT);

    const char *const order[] = {"first", "second", "third"};
    for (int64_t i = 0; i < 3; i++) {
        test_clock_stop_at(TEST_HOUR + (i + 1) * CREEL_SECOND - 1);
        REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_EMPTY);
        test_clock_stop_at(TEST_HOUR + (i + 1) * CREEL_SECOND);
        REQUIRE_EQ(finish_text(mailbox, order[i]), 2);
    }
    creel_mailbox_destroy(mailbox);
}

TEST(a_rest_without_end_is_refused_and_keeps_the_receipt)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "job");
    const creel_receipt receipt = get_text(mailbox, "job");
    REQUIRE_STATUS(creel_mailbox_give_back_after(mailbox, &receipt, CREEL_FOREVER), CREEL_INVALID);
    REQUIRE_OK(creel_mailbox_put_back(mailbox, &receipt));
    REQUIRE_EQ(get_text(mailbox, "job").deliveries, 1);
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &receipt), CREEL_NOT_OWNER);
    creel_mailbox_destroy(mailbox);
}

TEST(a_sleeping_getter_sets_its_alarm_for_the_end_of_a_rest)
{
    creel_mailbox *mailbox = open_small(4, 0);
    rest_text(mailbox, "job", creel_ms(10));
    REQUIRE_EQ(finish_text(mailbox, "job"), 2);
    REQUIRE(longest_sleep() <= 10 * CREEL_MILLISECOND);
    creel_mailbox_destroy(mailbox);
}

/* After a restart creel_now's clock starts again, and the wall clock may have been set either way. */
TEST_EACH(a_rest_outlasts_a_restart_but_never_its_own_length, 3)
{
    const int skews[] = {1800, -365 * 24 * 3600, 7200};
    const int64_t left[] = {TEST_HOUR / 2, TEST_HOUR, 0};
    test_clock_stop_at(100 * TEST_HOUR);
    creel_mailbox *mailbox = open_small(4, 0);
    rest_text(mailbox, "job", hour);
    abandon(mailbox);

    test_clock_stop_at(TEST_HOUR);
    test_clock_skew_wall(skews[_i]);
    mailbox = backend_open();
    if (left[_i] > 0) {
        test_clock_stop_at(TEST_HOUR + left[_i] - 600 * CREEL_SECOND);
        REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_EMPTY);
    }
    test_clock_stop_at(TEST_HOUR + left[_i]);
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_OK);
    creel_mailbox_destroy(mailbox);
}

TEST(a_job_that_kills_the_only_worker_keeps_its_count)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "job");
    for (uint64_t deliveries = 1; deliveries < 5; deliveries++) {
        REQUIRE_EQ(get_text(mailbox, "job").deliveries, deliveries);
        abandon(mailbox);
        mailbox = backend_open();
    }
    creel_mailbox_destroy(mailbox);
}

TEST(a_crowd_of_getters_asks_about_each_holder_once)
{
    enum { WORKERS = 40 };
    test_clock_stop_at(TEST_HOUR);
    creel_mailbox *workers[WORKERS] = {open_small(WORKERS, 0)};
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = i > 0 ? backend_open() : workers[0];
        put_text(workers[i], "job");
        get_text(workers[i], "job");
    }
    abandon(workers[WORKERS - 1]);
    test_clock_stop_at(TEST_HOUR + 30 * CREEL_MILLISECOND);
    const size_t before = probes_made();
    for (size_t i = 0; i < WORKERS - 1; i++)
        REQUIRE_STATUS(try_get(workers[i], CREEL_NOWAIT), i == 0 ? CREEL_OK : CREEL_EMPTY);
    REQUIRE_EQ(probes_made() - before, WORKERS - 1);
    for (size_t i = 0; i < WORKERS - 1; i++)
        creel_mailbox_destroy(workers[i]);
}
