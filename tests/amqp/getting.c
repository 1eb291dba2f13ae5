/* What the receiver sends and when, and what callers hear of a broker that stalls or hangs up. */
#include "amqp/mock.h"

#include <errno.h>

static void finish_with_mock(creel_mailbox *mailbox)
{
    creel_mailbox_destroy(mailbox);
    mock_stop();
}

/* On a busy machine, even the mock can take too long to answer. */
static creel_status get_at_once(creel_mailbox *mailbox)
{
    creel_status status;
    while ((status = try_get(mailbox, CREEL_NOWAIT)) == CREEL_TIMEOUT)
        nap();
    return status;
}

TEST(a_message_is_fetched_only_for_a_get)
{
    creel_mailbox *mailbox = mock_open((mock_options){.messages = 3}, (creel_amqp_options){.max_taken = 2});
    finish_text(mailbox, "job");
    REQUIRE_OK(creel_mailbox_sync(mailbox));
    REQUIRE_EQ(mock_count("get"), 1);
    REQUIRE_OK(get_at_once(mailbox));
    REQUIRE_OK(get_at_once(mailbox));
    REQUIRE_STATUS(get_at_once(mailbox), CREEL_EMPTY);
    finish_with_mock(mailbox);
    REQUIRE_EQ(mock_count("get"), 3);
}

struct getter {
    creel_mailbox *mailbox;
    creel_event *stop;
};

static creel_status get_until_stopped(void *ctx)
{
    const struct getter *getter = ctx;
    creel_stop_on(getter->stop);
    return try_get(getter->mailbox, CREEL_FOREVER);
}

TEST(an_idle_get_counts_the_queue_instead_of_fetching)
{
    struct getter getter = {.mailbox = mock_open((mock_options){0}, DEFAULTS)};
    test_call call;
    test_start(&call, get_until_stopped, &getter);
    mock_await("count", 10);
    test_cancel(&call);
    finish_with_mock(getter.mailbox);
    REQUIRE_EQ(mock_count("get"), 1);
}

TEST(a_stopped_get_takes_the_message_that_is_on_its_way)
{
    struct getter getter = {.mailbox = mock_open((mock_options){.messages = 2}, DEFAULTS)};
    REQUIRE_OK(creel_event_create(&getter.stop));
    get_text(getter.mailbox, "job");
    mock_set_mood(MOCK_STALLS);
    const int64_t start = creel_now();
    test_call call;
    test_park(&call, get_until_stopped, &getter);
    mock_await("get", 2);
    creel_event_set(getter.stop);
    for (int i = 0; i < 10; i++)
        nap();
    mock_set_mood(MOCK_ANSWERS);
    /* The get gives up on a broker that is silent for two seconds. */
    const creel_status status = test_finish(&call);
    REQUIRE(status == CREEL_OK || (status == CREEL_CANCELLED && creel_now() - start >= 2 * CREEL_SECOND));
    creel_event_destroy(getter.stop);
    finish_with_mock(getter.mailbox);
}

TEST_EACH(an_outage_is_not_an_empty_queue, 2)
{
    creel_mailbox *mailbox = mock_open((mock_options){0}, DEFAULTS);
    REQUIRE_STATUS(get_at_once(mailbox), CREEL_EMPTY);
    mock_set_mood(_i ? MOCK_STALLS : MOCK_HANGS_UP);
    REQUIRE_STATUS(try_get(mailbox, creel_ms(10)), CREEL_TIMEOUT);
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_TIMEOUT);
    mock_set_mood(MOCK_ANSWERS);
    REQUIRE_STATUS(get_at_once(mailbox), CREEL_EMPTY);
    finish_with_mock(mailbox);
}

TEST(sync_says_once_that_a_done_may_be_lost)
{
    creel_mailbox *mailbox = mock_open((mock_options){.messages = 3}, DEFAULTS);
    REQUIRE_OK(creel_mailbox_sync(mailbox));
    finish_text(mailbox, "job");
    REQUIRE_OK(creel_mailbox_sync(mailbox));
    REQUIRE_EQ(mock_count("ack 1\nqos"), 1);

    const creel_receipt lost = get_text(mailbox, "job"), stale = get_text(mailbox, "job");
    mock_set_mood(MOCK_HANGS_UP);
    REQUIRE_OK(creel_mailbox_done(mailbox, &lost));
    REQUIRE_STATUS(creel_mailbox_sync(mailbox), CREEL_UNCONFIRMED);
    REQUIRE_OK(creel_mailbox_sync(mailbox));
    REQUIRE_STATUS(creel_mailbox_put_back(mailbox, &stale), CREEL_NOT_OWNER);
    REQUIRE_STATUS(creel_mailbox_give_back_after(mailbox, &stale, creel_ms(1)), CREEL_NOT_OWNER);
    finish_with_mock(mailbox);
}

static creel_status sync_until_stopped(void *ctx)
{
    const struct getter *getter = ctx;
    creel_stop_on(getter->stop);
    return creel_mailbox_sync(getter->mailbox);
}

TEST(a_sync_ends_by_stop_or_cancel)
{
    struct getter getter = {.mailbox = mock_open((mock_options){.messages = 1}, DEFAULTS)};
    REQUIRE_OK(creel_event_create(&getter.stop));
    const creel_receipt receipt = get_text(getter.mailbox, "job");
    mock_set_mood(MOCK_STALLS);
    REQUIRE_OK(creel_mailbox_done(getter.mailbox, &receipt));
    test_call call;
    test_park(&call, sync_until_stopped, &getter);
    test_cancel(&call);
    test_park(&call, sync_until_stopped, &getter);
    creel_event_set(getter.stop);
    REQUIRE_STATUS(test_finish(&call), CREEL_CANCELLED);
    mock_set_mood(MOCK_ANSWERS);
    REQUIRE_OK(creel_mailbox_sync(getter.mailbox));
    creel_event_destroy(getter.stop);
    finish_with_mock(getter.mailbox);
}

/* The mock cannot see whether an acknowledgement covers a resting message, so the real broker's tests do. */
TEST(rests_end_in_the_order_of_their_times)
{
    creel_mailbox *mailbox = mock_open((mock_options){.messages = 3}, DEFAULTS);
    const creel_receipt receipts[] = {get_text(mailbox, "job"), get_text(mailbox, "job"),
                                      get_text(mailbox, "job")};
    const int64_t due = creel_now() + 50 * CREEL_MILLISECOND;
    REQUIRE_OK(creel_mailbox_give_back_after(mailbox, &receipts[0], creel_ms(3600000)));
    REQUIRE_OK(creel_mailbox_give_back_after(mailbox, &receipts[2], creel_until(due)));
    REQUIRE_OK(creel_mailbox_give_back_after(mailbox, &receipts[1], creel_ms(60)));
    mock_await("reject 3", 1);
    REQUIRE(creel_now() >= due);
    mock_await("reject 3\nreject 2", 1);
    REQUIRE_EQ(mock_count("reject 1"), 0);
    finish_with_mock(mailbox);
}

TEST_EACH(put_back_needs_rabbitmq_4_3, 6)
{
    static const char *const versions[] = {"3.13.7", "4.2.9", "unknown", "4.3.0", "4.10.1", "5.0.0"};
    creel_mailbox *mailbox = mock_open((mock_options){.version = versions[_i], .messages = 1}, DEFAULTS);
    const creel_receipt receipt = get_text(mailbox, "job");
    const bool is_supported = _i >= 3;
    REQUIRE_STATUS(creel_mailbox_put_back(mailbox, &receipt), is_supported ? CREEL_OK : CREEL_UNSUPPORTED);
    REQUIRE_STATUS(creel_mailbox_give_back(mailbox, &receipt), is_supported ? CREEL_NOT_OWNER : CREEL_OK);
    mock_await(is_supported ? "nack 1" : "reject 1", 1);
    finish_with_mock(mailbox);
    REQUIRE_EQ(mock_count("nack 1") + mock_count("reject 1"), 1);
}

TEST_EACH(rabbitmq_4_3_counts_only_failed_deliveries, 2)
{
    const int64_t counted = _i ? 2 : 0;
    creel_mailbox *mailbox = mock_open(
        (mock_options){.version = "4.3.1", .messages = 1, .acquired = 5, .counted = counted}, DEFAULTS);
    REQUIRE_EQ(finish_text(mailbox, "job"), 1 + counted);
    finish_with_mock(mailbox);
}

TEST(on_rabbitmq_4_3_destroy_counts_only_what_was_taken)
{
    creel_mailbox *mailbox = mock_open((mock_options){.version = "4.3.1", .messages = 2}, DEFAULTS);
    creel_receipt receipt = get_text(mailbox, "job");
    REQUIRE_STATUS(creel_mailbox_get(mailbox, NULL, 0, &receipt, SOON), CREEL_TOO_BIG);
    creel_mailbox_destroy(mailbox);
    mock_await("reject 1\nnack 0 multiple", 1);
    mock_stop();
}

TEST(a_user_who_may_not_inspect_the_queue_can_put_and_get)
{
    creel_mailbox *mailbox = mock_open((mock_options){.refuses_inspection = true, .messages = 1},
                                       (creel_amqp_options){.must_exist = true});
    put_text(mailbox, "job");
    finish_text(mailbox, "job");
    struct getter getter = {.mailbox = mailbox};
    test_call call;
    test_start(&call, get_until_stopped, &getter);
    mock_await("get", 5);
    test_cancel(&call);
    REQUIRE_EQ(count_reports("ACCESS_REFUSED"), 0);

    creel_mailbox_stats stats;
    REQUIRE_STATUS(creel_mailbox_get_stats(mailbox, &stats), CREEL_SYSTEM);
    REQUIRE_EQ(errno, EACCES);
    REQUIRE_REPORT("no permission to ask");
    finish_with_mock(mailbox);
}

TEST(a_user_who_may_not_inspect_the_queue_hears_that_it_is_gone)
{
    creel_mailbox *mailbox =
        mock_open((mock_options){.refuses_inspection = true, .returns_what_is_put = true},
                  (creel_amqp_options){.must_exist = true});
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "job", 3, SOON), CREEL_NOT_FOUND);
    finish_with_mock(mailbox);
}

TEST_EACH(queues_ask_for_a_consumer_timeout_but_open_without_one, 2)
{
    finish_with_mock(mock_open((mock_options){.compares_timeouts = _i}, DEFAULTS));
    REQUIRE_EQ(mock_count("declare with timeout"), 2);
    REQUIRE_EQ(mock_count("declare"), _i ? 2 : 0);
}
