/* Every wake-up of the mailbox file. The tick is off, so a wake-up that is lost hangs its test. */
#include "mailbox/fixture.h"

#include <sched.h>

enum { CROWD = 4 };

static creel_status get_for_ever(void *mailbox)
{
    return try_get(mailbox, CREEL_FOREVER);
}

static creel_status get_with_no_room(void *mailbox)
{
    return creel_mailbox_get(mailbox, NULL, 0, &(creel_receipt){0}, CREEL_FOREVER);
}

static creel_status put_for_ever(void *mailbox)
{
    return creel_mailbox_put(mailbox, "job", 3, CREEL_FOREVER);
}

static creel_status join_for_ever(void *mailbox)
{
    return creel_mailbox_join(mailbox, CREEL_FOREVER);
}

static void start_crowd(test_call *calls, size_t count, test_call_fn run, creel_mailbox *mailbox)
{
    turn_tick_off();
    for (size_t i = 0; i < count; i++)
        test_start(&calls[i], run, mailbox);
    backend_await_waiters(count);
}

static void finish_crowd(test_call *calls, size_t count, creel_status expected, creel_mailbox *mailbox)
{
    for (size_t i = 0; i < count; i++)
        REQUIRE_STATUS(test_finish(&calls[i]), expected);
    creel_mailbox_destroy(mailbox);
}

TEST(each_put_reaches_a_sleeping_getter)
{
    creel_mailbox *mailbox = open_small(8, 0);
    test_call calls[CROWD];
    start_crowd(calls, CROWD, get_for_ever, mailbox);
    for (size_t i = 0; i < CROWD; i++)
        put_text(mailbox, "job");
    finish_crowd(calls, CROWD, CREEL_OK, mailbox);
}

TEST(a_getter_that_leaves_its_message_wakes_the_next)
{
    creel_mailbox *mailbox = open_small(8, 0);
    test_call calls[CROWD];
    start_crowd(calls, CROWD, get_with_no_room, mailbox);
    put_text(mailbox, "job");
    finish_crowd(calls, CROWD, CREEL_TOO_BIG, mailbox);
}

TEST(one_put_asks_for_one_wake_up)
{
    creel_mailbox *mailbox = open_small(8, 0);
    test_call calls[CROWD];
    start_crowd(calls, CROWD, get_for_ever, mailbox);
    for (size_t left = CROWD; left > 0; left--) {
        put_text(mailbox, "job");
        while (stats_of(mailbox).waiting > 0)
            sched_yield();
    }
    REQUIRE(wakes_sent() <= CROWD);
    finish_crowd(calls, CROWD, CREEL_OK, mailbox);
}

TEST_EACH(messages_that_come_back_wake_getters, 2)
{
    creel_mailbox *mailbox = open_small(8, 0), *holder = backend_open();
    creel_receipt receipts[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        put_text(holder, "job");
        receipts[i] = get_text(holder, "job");
    }
    test_call calls[CROWD];
    start_crowd(calls, CROWD, get_for_ever, mailbox);
    for (size_t i = 0; _i && i < CROWD; i++)
        REQUIRE_OK(creel_mailbox_give_back(holder, &receipts[i]));
    creel_mailbox_destroy(holder);
    finish_crowd(calls, CROWD, CREEL_OK, mailbox);
}

TEST(a_done_wakes_a_getter_that_waits_at_the_limit)
{
    creel_mailbox *mailbox = open_small(8, 1);
    put_text(mailbox, "first");
    put_text(mailbox, "second");
    const creel_receipt receipt = get_text(mailbox, "first");
    test_call call;
    start_crowd(&call, 1, get_for_ever, mailbox);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    finish_crowd(&call, 1, CREEL_OK, mailbox);
}

TEST(one_done_lets_in_every_putter_that_fits)
{
    creel_mailbox *mailbox = open_small(3, 0);
    char large[300] = {0};
    creel_receipt receipt;
    REQUIRE_OK(creel_mailbox_put(mailbox, large, sizeof large, CREEL_NOWAIT));
    REQUIRE_OK(creel_mailbox_get(mailbox, large, sizeof large, &receipt, CREEL_NOWAIT));
    test_call calls[3];
    start_crowd(calls, 3, put_for_ever, mailbox);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    finish_crowd(calls, 3, CREEL_OK, mailbox);
}

TEST_EACH(a_seal_wakes_everyone, 2)
{
    creel_mailbox *mailbox = open_small(1, 0);
    if (_i)
        put_text(mailbox, "fills it");
    test_call calls[CROWD];
    start_crowd(calls, CROWD, _i ? put_for_ever : get_for_ever, mailbox);
    REQUIRE_OK(creel_mailbox_seal(mailbox));
    finish_crowd(calls, CROWD, CREEL_CLOSED, mailbox);
}

TEST(the_last_done_of_a_sealed_mailbox_wakes_every_getter)
{
    creel_mailbox *mailbox = open_small(1, 0);
    put_text(mailbox, "last");
    const creel_receipt receipt = get_text(mailbox, "last");
    REQUIRE_OK(creel_mailbox_seal(mailbox));
    test_call calls[CROWD];
    start_crowd(calls, CROWD, get_for_ever, mailbox);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    finish_crowd(calls, CROWD, CREEL_CLOSED, mailbox);
}

TEST(a_join_ends_even_if_a_put_follows_the_last_done_at_once)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "job");
    test_call calls[CROWD];
    start_crowd(calls, CROWD, join_for_ever, mailbox);
    finish_text(mailbox, "job");
    put_text(mailbox, "later");
    finish_crowd(calls, CROWD, CREEL_OK, mailbox);
}

struct stream {
    creel_mailbox *mailbox;
    size_t each;
};

static void stream_messages(size_t index, void *ctx)
{
    const struct stream *stream = ctx;
    for (size_t i = 0; i < stream->each; i++) {
        if (index % 2)
            REQUIRE_OK(put_for_ever(stream->mailbox));
        else
            finish_text(stream->mailbox, "job");
    }
}

TEST(no_wake_up_is_lost_in_a_narrow_mailbox)
{
    struct stream stream = {open_small(2, 1), test_scale(500, 40)};
    turn_tick_off();
    test_run_threads(6, stream_messages, &stream);
    REQUIRE_EQ(stats_of(stream.mailbox).done, 3 * stream.each);
    creel_mailbox_destroy(stream.mailbox);
}

struct batch {
    creel_mailbox *mailbox;
    size_t done;
};

static creel_status put_three(void *ctx)
{
    struct batch *batch = ctx;
    const creel_key messages[] = {creel_str("a"), creel_str("b"), creel_str("c")};
    return creel_mailbox_put_many(batch->mailbox, messages, 3, &batch->done, CREEL_FOREVER);
}

TEST(a_cancelled_batch_has_counted_what_went_in)
{
    struct batch batch = {.mailbox = open_small(2, 0)};
    test_call call;
    test_start(&call, put_three, &batch);
    backend_await_waiters(1);
    test_cancel(&call);
    REQUIRE(batch.done == 2 && stats_of(batch.mailbox).put == 2);
    creel_mailbox_destroy(batch.mailbox);
}

TEST(a_stopped_thread_is_refused_only_where_it_would_sleep)
{
    struct batch batch = {.mailbox = open_small(2, 0)};
    creel_event *stop;
    REQUIRE_OK(creel_event_create(&stop));
    creel_event_set(stop);
    creel_stop_on(stop);
    REQUIRE_STATUS(put_three(&batch), CREEL_CANCELLED);
    REQUIRE_EQ(batch.done, 2);
    REQUIRE_STATUS(join_for_ever(batch.mailbox), CREEL_CANCELLED);
    finish_text(batch.mailbox, "a");
    finish_text(batch.mailbox, "b");
    REQUIRE_STATUS(try_get(batch.mailbox, CREEL_NOWAIT), CREEL_EMPTY);
    REQUIRE_STATUS(get_for_ever(batch.mailbox), CREEL_CANCELLED);
    REQUIRE_EQ(sleeps_begun(), 0);
    creel_stop_on(NULL);
    creel_event_destroy(stop);
    creel_mailbox_destroy(batch.mailbox);
}
