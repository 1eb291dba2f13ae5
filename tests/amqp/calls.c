/* The mailbox's contract on a broker, and what a broker adds to it. */
#include "amqp/fixture.h"
#include "mailbox/backend.h"

#include <errno.h>
#include <stdlib.h>

const bool backend_is_file = false;
static size_t backend_max_taken;

void backend_create(size_t max_taken)
{
    choose_new_queue();
    backend_max_taken = max_taken;
}

creel_mailbox *backend_open(void)
{
    return open_queue((creel_amqp_options){.max_taken = backend_max_taken});
}

void backend_await_waiters(size_t count)
{
    test_await_parked(count);
}

TEST(a_put_with_no_time_or_a_stop_sends_nothing)
{
    creel_mailbox *mailbox = open_queue(DEFAULTS);
    creel_event *stop;
    REQUIRE_OK(creel_event_create(&stop));
    creel_event_set(stop);
    creel_stop_on(stop);
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "late", 4, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "stopped", 7, SOON), CREEL_CANCELLED);
    creel_stop_on(NULL);
    creel_event_destroy(stop);
    put_text(mailbox, "job");
    finish_text(mailbox, "job");
    creel_mailbox_destroy(mailbox);
}

TEST(a_producer_holds_no_messages_and_stats_are_the_handles_own)
{
    creel_mailbox *producer = open_queue(DEFAULTS),
                  *consumer = open_queue((creel_amqp_options){.max_taken = 1});
    for (int i = 0; i < 3; i++)
        put_text(producer, "job");
    await_waiting(producer, 3);
    finish_text(consumer, "job");
    get_text(consumer, "job");
    await_waiting(producer, 1);
    const creel_mailbox_stats theirs = stats_of(producer), ours = stats_of(consumer);
    REQUIRE(theirs.put == 3 && theirs.done == 0 && theirs.taken == 0);
    REQUIRE(ours.put == 0 && ours.done == 1 && ours.taken == 1 &&
            ours.capacity + ours.used + ours.max_message == 0);
    REQUIRE_EQ(count_reports("\n"), 0);
    creel_mailbox_destroy(producer);
    creel_mailbox_destroy(consumer);
}

/* Dones go in bulk where they can, which must never cover a message that is kept or given back. */
TEST(a_long_batch_keeps_its_order_and_dones_in_any_order_are_exact)
{
    enum { COUNT = 3000, GROUP = 100 };
    static size_t numbers[COUNT];
    static creel_key batch[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        numbers[i] = i;
        batch[i] = creel_bytes(&numbers[i], sizeof numbers[i]);
    }
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.max_taken = COUNT, .prefetch = COUNT});
    size_t done, number;
    REQUIRE_OK(creel_mailbox_put_many(mailbox, batch, COUNT, &done, SOON));
    REQUIRE_EQ(done, COUNT);
    static creel_receipt receipts[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        REQUIRE_OK(creel_mailbox_get(mailbox, &number, sizeof number, &receipts[i], SOON));
        REQUIRE_EQ(number, i);
    }
    /* Of each group, one message is given back: in the first half as its turn comes, and in the second last.
     */
    for (size_t step = 0; step < COUNT; step++) {
        const size_t i = step / GROUP * GROUP + step * 37 % GROUP;
        if (i % GROUP != 50)
            REQUIRE_OK(creel_mailbox_done(mailbox, &receipts[i]));
        else if (i < COUNT / 2)
            REQUIRE_OK(creel_mailbox_give_back(mailbox, &receipts[i]));
    }
    REQUIRE_STATUS(creel_mailbox_get(mailbox, NULL, 0, &receipts[0], SOON), CREEL_TOO_BIG);
    for (size_t i = COUNT / 2 + 50; i < COUNT; i += GROUP)
        REQUIRE_OK(creel_mailbox_give_back(mailbox, &receipts[i]));
    for (size_t i = 0; i < COUNT / GROUP; i++) {
        REQUIRE_OK(creel_mailbox_get(mailbox, &number, sizeof number, &receipts[0], SOON));
        REQUIRE(number % GROUP == 50 && receipts[0].deliveries == 2);
    }
    REQUIRE_EQ(count_reports("\n"), 0);
    creel_mailbox_destroy(mailbox);

    mailbox = open_queue(DEFAULTS);
    await_waiting(mailbox, COUNT / GROUP);
    creel_mailbox_destroy(mailbox);
}

static creel_status put_last(void *mailbox)
{
    return creel_mailbox_put(mailbox, "last", 4, SOON);
}

TEST(a_full_queue_holds_up_a_put_until_there_is_room)
{
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.capacity = 10});
    /* On a busy machine the answer can come too late to tell. */
    for (size_t count = 0; creel_mailbox_put(mailbox, "filler", 6, creel_ms(400)) != CREEL_FULL; count++)
        REQUIRE(count < 100);
    /* A channel that meets only refusals is replaced after a second, which a caller must not notice. */
    creel_mailbox_destroy(mailbox);
    mailbox = open_queue((creel_amqp_options){.capacity = 10});
    while (creel_mailbox_put(mailbox, "filler", 6, creel_ms(1600)) != CREEL_FULL)
        continue;
    REQUIRE_EQ(count_reports("\n"), 0);
    test_call call;
    test_park(&call, put_last, mailbox);
    char text[8];
    creel_receipt receipt;
    do {
        REQUIRE_OK(creel_mailbox_get(mailbox, text, sizeof text, &receipt, SOON));
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    } while (receipt.size != 4);
    REQUIRE_OK(test_finish(&call));
    require_nothing_to_get(mailbox);
    creel_mailbox_destroy(mailbox);
}

TEST_EACH(a_poison_message_moves_to_the_dead_queue, 2)
{
    const creel_amqp_options options = {.max_deliveries = _i ? 3 : 1};
    creel_mailbox *mailbox = open_queue(options), *dead;
    put_text(mailbox, "poison");
    for (uint64_t delivery = 1; delivery <= options.max_deliveries; delivery++) {
        const creel_receipt receipt = get_text(mailbox, "poison");
        REQUIRE_EQ(receipt.deliveries, delivery);
        if (delivery != 2) {
            REQUIRE_OK(creel_mailbox_give_back(mailbox, &receipt));
        } else {
            creel_mailbox_destroy(mailbox);
            mailbox = open_queue(options);
        }
    }
    REQUIRE_OK(creel_amqp_open(&dead, broker_setting("BROKER_URLS"), text_of("%s.dead", test_queue()),
                               &(creel_amqp_options){.must_exist = true}, SOON));
    /* It stays there however often it is looked at. */
    for (uint64_t delivery = 1; delivery <= 25; delivery++) {
        const creel_receipt receipt = get_text(dead, "poison");
        REQUIRE(receipt.deliveries >= delivery); /* RabbitMQ 4 marks it as delivered before */
        REQUIRE_OK(creel_mailbox_give_back(dead, &receipt));
    }
    require_nothing_to_get(mailbox);
    creel_mailbox_destroy(dead);
    creel_mailbox_destroy(mailbox);
}

/* RabbitMQ 3.10 sends one message too many for each that a give-back moves to the dead-letter queue. */
TEST_EACH(poison_messages_spoil_no_receipt_and_do_not_raise_the_prefetch, 2)
{
    enum { POISONS = 15, JOBS = 30 };
    const size_t max_taken = _i ? 3 : 1;
    creel_mailbox *mailbox =
        open_queue((creel_amqp_options){.max_taken = max_taken, .prefetch = max_taken, .max_deliveries = 2});
    creel_key batch[POISONS + JOBS];
    for (size_t i = 0; i < COUNT_OF(batch); i++)
        batch[i] = creel_str(i < POISONS ? "poison" : "job");
    put_text(mailbox, "slow");
    const creel_receipt slow = get_text(mailbox, "slow");
    if (max_taken == 1)
        REQUIRE_OK(creel_mailbox_done(mailbox, &slow));
    REQUIRE_OK(creel_mailbox_put_many(mailbox, batch, COUNT_OF(batch), NULL, SOON));

    for (size_t jobs = 0; jobs < JOBS;) {
        char text[8];
        creel_receipt receipt;
        REQUIRE_OK(creel_mailbox_get(mailbox, text, sizeof text, &receipt, SOON));
        if (text[0] == 'p') {
            REQUIRE_OK(creel_mailbox_give_back(mailbox, &receipt));
            continue;
        }
        /* Most jobs must be left for other handles, and no get may pass the limit. With a larger prefetch, a
         * quick consumer can give back all of the poison before a surplus shows. */
        if (jobs++ == 0 && max_taken == 1) {
            while (stats_of(mailbox).waiting < JOBS - POISONS + 3)
                nap();
            require_nothing_to_get(mailbox);
        }
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    }
    if (max_taken > 1)
        REQUIRE_OK(creel_mailbox_done(mailbox, &slow));
    REQUIRE_EQ(count_reports("\n"), 0);
    creel_mailbox_destroy(mailbox);
}

static creel_mailbox *reporting_mailbox;

static void call_back_into_handle(const char *problem, void *unused)
{
    REQUIRE_STATUS(creel_mailbox_put(reporting_mailbox, "", 0, SOON), CREEL_DEADLOCK);
    REQUIRE_STATUS(try_get(reporting_mailbox, SOON), CREEL_DEADLOCK);
    REQUIRE_STATUS(creel_mailbox_sync(reporting_mailbox), CREEL_DEADLOCK);
    record_report(problem, unused);
}

TEST(an_oversized_message_fails_alone)
{
    const size_t limit = strtoul(broker_setting("BROKER_MAX_MESSAGE"), NULL, 10);
    unsigned char *large = calloc(1, limit + 1);
    REQUIRE(large);
    creel_mailbox_destroy(open_queue(DEFAULTS));
    REQUIRE_OK(creel_amqp_open(&reporting_mailbox, broker_setting("BROKER_URLS"), test_queue(),
                               &(creel_amqp_options){.report = call_back_into_handle}, SOON));
    creel_mailbox *mailbox = reporting_mailbox;
    const creel_key batch[] = {creel_str("a"), creel_str("b"), {large, limit + 1}, creel_str("never")};
    /* The second time, the handle knows the limit. */
    for (size_t round = 1; round <= 2; round++) {
        size_t done;
        REQUIRE_STATUS(creel_mailbox_put_many(mailbox, batch, COUNT_OF(batch), &done, SOON), CREEL_TOO_BIG);
        REQUIRE_EQ(done, 2);
        REQUIRE_EQ(
            count_reports(text_of("%zu bytes is larger than the broker's limit of %zu", limit + 1, limit)),
            round);
        put_text(mailbox, "c");
        finish_text(mailbox, "a");
        finish_text(mailbox, "b");
        finish_text(mailbox, "c");
    }
    fill_pattern(large, limit, 1);
    REQUIRE_OK(creel_mailbox_put(mailbox, large, limit, SOON));
    memset(large, 0, limit);
    creel_receipt receipt;
    REQUIRE_OK(creel_mailbox_get(mailbox, large, limit, &receipt, SOON));
    REQUIRE(receipt.size == limit && has_pattern(large, limit, 1));
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    creel_mailbox_destroy(mailbox);
    free(large);
}

static const char *url_with(const char *user, const char *path)
{
    return text_of("amqp://%s@127.0.0.1:%s%s", user, broker_setting("BROKER_PORT"), path);
}

TEST(a_refused_login_or_queue_fails_at_once_and_says_why)
{
    require_refused(url_with("guest:" SECRET, ""), DEFAULTS, CREEL_SYSTEM, EACCES, "Login was refused");
    require_refused(url_with("guest:guest", "/nowhere"), DEFAULTS, CREEL_SYSTEM, EACCES, "nowhere");
    require_refused(url_with("guest:guest", "/"), (creel_amqp_options){.must_exist = true}, CREEL_NOT_FOUND,
                    0, "no queue");

    /* One URL that works is enough. */
    creel_mailbox *mailbox;
    REQUIRE_OK(try_open(&mailbox,
                        text_of("%s %s", url_with("guest:" SECRET, ""), url_with("gues%74:guest", "/%2f")),
                        DEFAULTS));
    creel_mailbox_destroy(mailbox);
    const char *urls = broker_setting("BROKER_URLS");
    require_refused(urls, (creel_amqp_options){.max_deliveries = 7}, CREEL_EXISTS, 0, "x-delivery-limit");
    require_refused(urls, (creel_amqp_options){.capacity = 7}, CREEL_EXISTS, 0, "x-max-length-bytes");
    creel_mailbox_destroy(open_queue((creel_amqp_options){.capacity = 7, .must_exist = true}));
    REQUIRE_OK(creel_amqp_open(&mailbox, urls, text_of("%s caf\xc3\xa9", test_queue()), NULL, SOON));
    put_text(mailbox, "job");
    finish_text(mailbox, "job");
    creel_mailbox_destroy(mailbox);
}

TEST(a_url_may_have_percent_encoded_utf8)
{
    RUN_BROKER_SCRIPT("eval", "1",
                      text_of("U = <<\"%s\", 195, 169>>, rabbit_auth_backend_internal:add_user(U, <<226, "
                              "130, 172, \" %%41\">>, U),"
                              "rabbit_auth_backend_internal:set_permissions(U, <<\"/\">>, <<\".*\">>, "
                              "<<\".*\">>, <<\".*\">>, U).",
                              test_queue()));
    creel_mailbox *mailbox;
    REQUIRE_OK(try_open(&mailbox, url_with(text_of("%s%%C3%%a9:%%E2%%82%%AC%%20%%2541", test_queue()), ""),
                        DEFAULTS));
    creel_mailbox_destroy(mailbox);
}

static creel_status get_for_ever(void *mailbox)
{
    return try_get(mailbox, CREEL_FOREVER);
}

TEST(a_deleted_queue_fails_calls_until_it_is_made_again)
{
    creel_mailbox *mailbox = open_queue(DEFAULTS);
    put_text(mailbox, "job");
    const creel_receipt receipt = get_text(mailbox, "job");
    test_call call;
    test_park(&call, get_for_ever, mailbox);
    run_command("sh", "-c", "amqp-delete-queue --url \"$0\" --queue \"$1\" >/dev/null",
                url_with("guest:guest", ""), test_queue(), NULL);
    REQUIRE_STATUS(test_finish(&call), CREEL_NOT_FOUND);
    REQUIRE_REPORT("no queue");
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &receipt), CREEL_NOT_OWNER);
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "lost", 4, SOON), CREEL_NOT_FOUND);
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "lost", 4, CREEL_NOWAIT), CREEL_NOT_FOUND);

    creel_mailbox_destroy(open_queue(DEFAULTS));
    while (creel_mailbox_put(mailbox, "", 0, CREEL_NOWAIT) == CREEL_NOT_FOUND ||
           try_get(mailbox, CREEL_NOWAIT) == CREEL_NOT_FOUND)
        nap();
    put_text(mailbox, "again");
    finish_text(mailbox, "again");
    creel_mailbox_destroy(mailbox);
}

static const char *tls_url(const char *host)
{
    return text_of("amqps://guest:guest@%s:%s", host, broker_setting("BROKER_TLS_PORT"));
}

static const char *broker_file(const char *name)
{
    return text_of("%s/%s", broker_setting("BROKER_FOLDER"), name);
}

/* The second time, the CA is found where the system's are, and the client shows a certificate. */
TEST_EACH(messages_pass_over_tls, 2)
{
    enum { SIZE = 1 << 20 };
    static unsigned char bytes[SIZE];
    creel_amqp_options options = {.ca_file = broker_file("ca.pem")};
    if (_i == 1) {
        REQUIRE_EQ(setenv("SSL_CERT_FILE", options.ca_file, true), 0);
        options = (creel_amqp_options){.cert_file = broker_file("client.pem"),
                                       .key_file = broker_file("client.key")};
    }
    creel_mailbox *mailbox;
    REQUIRE_OK(try_open(&mailbox, tls_url("localhost"), options));
    fill_pattern(bytes, SIZE, 1);
    REQUIRE_OK(creel_mailbox_put(mailbox, bytes, SIZE, SOON));
    memset(bytes, 0, SIZE);
    creel_receipt receipt;
    REQUIRE_OK(creel_mailbox_get(mailbox, bytes, SIZE, &receipt, SOON));
    REQUIRE(receipt.size == SIZE && has_pattern(bytes, SIZE, 1));
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    creel_mailbox_destroy(mailbox);
}

/* The broker's certificate is made for the name localhost alone. */
TEST(a_bad_certificate_is_refused_on_either_side)
{
    require_refused(tls_url("localhost"), DEFAULTS, CREEL_SYSTEM, EACCES, "certificate is not trusted");
    require_refused(tls_url("localhost"), (creel_amqp_options){.ca_file = broker_file("other-ca.pem")},
                    CREEL_SYSTEM, EACCES, "certificate is not trusted");
    require_refused(tls_url("127.0.0.1"), (creel_amqp_options){.ca_file = broker_file("ca.pem")},
                    CREEL_SYSTEM, EACCES, "certificate is for another host name");
    require_refused(tls_url("localhost"),
                    (creel_amqp_options){.ca_file = broker_file("ca.pem"),
                                         .cert_file = broker_file("stranger.pem"),
                                         .key_file = broker_file("stranger.key")},
                    CREEL_SYSTEM, EACCES, "refuses this client's certificate");
    require_refused(
        tls_url("localhost"),
        (creel_amqp_options){.cert_file = broker_file("client.pem"), .key_file = broker_file("stranger.key")},
        CREEL_INVALID, 0, "cannot use the key file");
}
