/* A broker that is killed, frozen or short of memory. These tests need it to themselves. */
#include "amqp/fixture.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGE = 1 << 20, FLOOD = 200 };
static unsigned char large[LARGE];

static void signal_broker(int signal)
{
    char line[32];
    FILE *file = fopen(text_of("%s/1/pid", broker_setting("BROKER_FOLDER")), "r");
    REQUIRE(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    const long pid = strtol(line, NULL, 10);
    REQUIRE(pid > 1 && kill((pid_t)pid, signal) == 0);
}

static void destroy_in_time(creel_mailbox *mailbox)
{
    const int64_t start = creel_now();
    creel_mailbox_destroy(mailbox);
    REQUIRE(creel_now() - start < 2 * CREEL_SECOND);
}

/* A put of far more than the sockets hold, which waits until it is stopped. */
struct flood {
    creel_mailbox *mailbox;
    creel_event *stop;
    size_t done;
};

static creel_status put_flood(void *ctx)
{
    struct flood *flood = ctx;
    static _Thread_local creel_key batch[FLOOD];
    for (size_t i = 0; i < FLOOD; i++)
        batch[i] = creel_bytes(large, LARGE);
    creel_stop_on(flood->stop);
    return creel_mailbox_put_many(flood->mailbox, batch, FLOOD, &flood->done, CREEL_FOREVER);
}

/* Gives the status of the first put that got as far as sending. */
static creel_status put_until_sent(creel_mailbox *mailbox, const void *message, size_t size)
{
    creel_status status;
    while ((status = creel_mailbox_put(mailbox, message, size, creel_ms(100))) == CREEL_TIMEOUT)
        continue;
    return status;
}

TEST(a_frozen_broker_holds_up_no_call_and_costs_no_memory)
{
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.heartbeat_s = 600});
    struct flood flood = {.mailbox = mailbox, .done = 9};
    REQUIRE_OK(creel_event_create(&flood.stop));
    REQUIRE_OK(creel_mailbox_put(mailbox, large, LARGE, SOON));
    creel_receipt receipt;
    REQUIRE_OK(creel_mailbox_get(mailbox, large, LARGE, &receipt, SOON));
    const size_t heap = test_heap_bytes();

    signal_broker(SIGSTOP);
    REQUIRE_STATUS(try_get(mailbox, creel_ms(200)), CREEL_TIMEOUT);
    REQUIRE_STATUS(put_until_sent(mailbox, "doubt", 5), CREEL_UNCONFIRMED);
    test_call call;
    test_park(&call, put_flood, &flood);
    /* The flood fills the socket, and from then on nothing is sent. */
    for (int timeouts = 0; timeouts < 200;) {
        const creel_status status = creel_mailbox_put(mailbox, large, LARGE, creel_ms(2));
        REQUIRE(status == CREEL_TIMEOUT || status == CREEL_UNCONFIRMED);
        timeouts += status == CREEL_TIMEOUT;
    }
    REQUIRE(test_heap_bytes() <= heap + 3 * LARGE);
    creel_event_set(flood.stop);
    const creel_status stopped = test_finish(&call);
    REQUIRE((stopped == CREEL_UNCONFIRMED || stopped == CREEL_CANCELLED) && flood.done == 0);
    creel_event_clear(flood.stop);
    flood.done = 9;
    test_park(&call, put_flood, &flood);
    test_cancel(&call);
    REQUIRE_EQ(flood.done, 0);
    REQUIRE_EQ(stats_of(mailbox).put, 1);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    destroy_in_time(mailbox);

    const char *url = text_of("amqps://guest:guest@localhost:%s", broker_setting("BROKER_TLS_PORT"));
    REQUIRE_STATUS(creel_amqp_open(&mailbox, url, test_queue(), NULL, creel_ms(500)), CREEL_TIMEOUT);
    signal_broker(SIGCONT);
    creel_event_destroy(flood.stop);
}

static creel_status put_waiting(void *mailbox)
{
    return creel_mailbox_put(mailbox, "waiting", 7, CREEL_FOREVER);
}

TEST(a_frozen_broker_is_noticed_and_only_waiting_puts_are_sent_again)
{
    signal_broker(SIGCONT); /* in case the last test failed */
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.heartbeat_s = 1});
    put_text(mailbox, "held");
    const creel_receipt stale = get_text(mailbox, "held");

    signal_broker(SIGSTOP);
    const creel_status given_up = creel_mailbox_put(mailbox, "given up", 8, creel_ms(300));
    REQUIRE(given_up == CREEL_UNCONFIRMED || given_up == CREEL_TIMEOUT);
    test_call call;
    test_park(&call, put_waiting, mailbox);
    await_report("sender's connection: the broker has been silent for 2 s");
    await_report("receiver's connection: the broker has been silent for 2 s");
    while (stats_of(mailbox).taken > 0)
        nap();
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &stale), CREEL_NOT_OWNER);
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "unsent", 6, creel_ms(50)), CREEL_TIMEOUT);
    signal_broker(SIGCONT);
    REQUIRE_OK(test_finish(&call));
    REQUIRE_REPORT("connected the sender");

    size_t held = 0, waiting = 0, first_deliveries_given_up = 0;
    for (creel_status status = CREEL_OK; status == CREEL_OK;) {
        char text[16] = "";
        creel_receipt receipt;
        status = creel_mailbox_get(mailbox, text, sizeof text - 1, &receipt,
                                   held && waiting ? creel_ms(300) : SOON);
        creel_mailbox_done(mailbox, &receipt);
        REQUIRE(strcmp(text, "unsent") != 0);
        held += strcmp(text, "held") == 0;
        waiting += strcmp(text, "waiting") == 0;
        first_deliveries_given_up += strcmp(text, "given up") == 0 && receipt.deliveries == 1;
    }
    REQUIRE(held > 0 && waiting > 0 && first_deliveries_given_up <= (given_up == CREEL_UNCONFIRMED));
    creel_mailbox_destroy(mailbox);
}

TEST(heartbeats_keep_an_idle_handle_connected)
{
    signal_broker(SIGCONT);
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.heartbeat_s = 2});
    put_text(mailbox, "slow job");
    const creel_receipt receipt = get_text(mailbox, "slow job");
    REQUIRE_STATUS(try_get(mailbox, creel_ms(6500)), CREEL_EMPTY);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    REQUIRE_EQ(count_reports("\n"), 0);
    creel_mailbox_destroy(mailbox);
}

TEST(under_a_memory_alarm_puts_wait_and_gets_go_on)
{
    enum { JOBS = 40 };
    const creel_amqp_options options = {.max_taken = 2};
    creel_mailbox *mailbox = open_queue(options), *other = open_queue(options);
    for (int i = 0; i < JOBS; i++)
        put_text(mailbox, "job");

    RUN_BROKER_SCRIPT("eval", "1", "vm_memory_monitor:set_vm_memory_high_watermark({absolute, 1}).");
    /* The broker blocks a connection only when it next sends. */
    while (count_reports("holds up puts, as it is low on memory") == 0)
        creel_mailbox_put(other, "job", 3, creel_ms(100));
    while (creel_mailbox_put(mailbox, "job", 3, creel_ms(200)) != CREEL_TIMEOUT ||
           count_reports("holds up") < 2)
        continue;
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "unsent", 6, creel_ms(50)), CREEL_TIMEOUT);
    struct flood flood = {.mailbox = mailbox};
    REQUIRE_OK(creel_event_create(&flood.stop));
    test_call call;
    test_park(&call, put_flood, &flood);
    for (int i = 0; i < JOBS / 2; i++)
        finish_text(mailbox, "job");
    creel_event_set(flood.stop);
    REQUIRE_STATUS(test_finish(&call), CREEL_CANCELLED);
    destroy_in_time(mailbox);

    /* A worker that starts during the alarm can help to end it. */
    mailbox = open_queue(options);
    for (int i = 0; i < JOBS / 2; i++)
        finish_text(mailbox, "job");
    test_park(&call, put_waiting, other);
    RUN_BROKER_SCRIPT("eval", "1", "vm_memory_monitor:set_vm_memory_high_watermark(0.4).");
    REQUIRE_OK(test_finish(&call));
    REQUIRE_REPORT("takes puts again");
    creel_event_destroy(flood.stop);
    creel_mailbox_destroy(mailbox);
    creel_mailbox_destroy(other);
}

static void set_consumer_timeout(int timeout_ms, int check_every_ms)
{
    RUN_BROKER_SCRIPT("eval", "1",
                      text_of("application:set_env(rabbit, consumer_timeout, %d),"
                              "application:set_env(rabbit, channel_tick_interval, %d).",
                              timeout_ms, check_every_ms));
}

/* The queue is somebody else's, so it has the broker's own timeout. */
TEST(a_consumer_timeout_is_reported_and_makes_receipts_stale)
{
    RUN_BROKER_SCRIPT("eval", "1", text_of(DECLARE_QUORUM_QUEUE(""), test_queue()));
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.must_exist = true});
    put_text(mailbox, "slow");
    set_consumer_timeout(200, 50);
    const creel_receipt receipt = get_text(mailbox, "slow");
    /* A channel keeps the timeout that it began with, but reads the time between checks anew at each. */
    set_consumer_timeout(1800000, 50);
    await_report("held for longer than consumer_timeout");
    set_consumer_timeout(1800000, 60000);
    while (stats_of(mailbox).taken > 0)
        nap();
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &receipt), CREEL_NOT_OWNER);
    finish_text(mailbox, "slow");
    creel_mailbox_destroy(mailbox);
}

TEST(a_user_who_may_not_write_can_still_get)
{
    creel_mailbox *mailbox = open_queue((creel_amqp_options){0});
    put_text(mailbox, "job");
    creel_mailbox_destroy(mailbox);
    RUN_BROKER_SCRIPT(
        "eval", "1",
        text_of(
            "U = <<\"%s\">>, rabbit_auth_backend_internal:add_user(U, <<\"" SECRET "\">>, U),"
            "rabbit_auth_backend_internal:set_permissions(U, <<\"/\">>, <<\".*\">>, <<>>, <<\".*\">>, U).",
            test_queue()));
    const char *url =
        text_of("amqp://%s:" SECRET "@127.0.0.1:%s", test_queue(), broker_setting("BROKER_PORT"));
    REQUIRE_OK(try_open(&mailbox, url, (creel_amqp_options){.must_exist = true}));
    const creel_key batch[] = {creel_str("a"), creel_str("b")};
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, batch, 2, NULL, SOON), CREEL_SYSTEM);
    REQUIRE_EQ(errno, EACCES);
    REQUIRE_REPORT("ACCESS_REFUSED");
    finish_text(mailbox, "job");
    creel_mailbox_destroy(mailbox);
}

enum { PRODUCERS = 2, BATCH = 50, MOST_NUMBERS = 1 << 22 };

/* Producers put numbers until they are told to end, and one consumer ticks them off. */
static struct {
    creel_mailbox *producer, *consumer;
    atomic_size_t next, confirmed, distinct;
    atomic_bool is_ending;
    creel_event *stop;
    size_t repeats;
    bool has_arrived[MOST_NUMBERS];
} load;

static creel_status produce_numbers(void *unused)
{
    (void)unused;
    while (!atomic_load(&load.is_ending)) {
        size_t numbers[BATCH];
        creel_key batch[BATCH];
        const size_t first = atomic_fetch_add(&load.next, BATCH);
        for (size_t i = 0; i < BATCH; i++) {
            numbers[i] = first + i;
            batch[i] = creel_bytes(&numbers[i], sizeof numbers[i]);
        }
        REQUIRE_OK(creel_mailbox_put_many(load.producer, batch, BATCH, NULL, CREEL_FOREVER));
        atomic_fetch_add(&load.confirmed, BATCH);
    }
    return CREEL_OK;
}

static creel_status consume_numbers(void *unused)
{
    (void)unused;
    creel_stop_on(load.stop);
    for (;;) {
        size_t number;
        creel_receipt receipt;
        const creel_status status =
            creel_mailbox_get(load.consumer, &number, sizeof number, &receipt, CREEL_FOREVER);
        if (status != CREEL_OK)
            return status;
        REQUIRE(receipt.size == sizeof number && number < MOST_NUMBERS);
        load.repeats += load.has_arrived[number];
        atomic_fetch_add(&load.distinct, !load.has_arrived[number]);
        load.has_arrived[number] = true;
        creel_mailbox_done(load.consumer, &receipt);
    }
}

static void await_confirms(size_t count)
{
    for (const size_t target = atomic_load(&load.confirmed) + count; atomic_load(&load.confirmed) < target;)
        nap();
}

/* A queue that is made just before the kill must keep its message too. */
static void kill_and_boot_broker(void)
{
    choose_new_queue();
    creel_mailbox *mailbox = open_queue(DEFAULTS);
    put_text(mailbox, "early");
    RUN_BROKER_SCRIPT("kill", "1");
    RUN_BROKER_SCRIPT("boot", "1");
    finish_text(mailbox, "early");
    creel_mailbox_destroy(mailbox);
}

/* Both handles are on the first node, which leads the queue because it was declared there. A cluster must go
 * on without that node. A single node is started again. */
TEST(no_confirmed_message_is_lost_to_kill_9)
{
    const bool is_cluster = strchr(broker_setting("BROKER_URLS"), ' ') != NULL;
    load.producer = open_queue((creel_amqp_options){0});
    load.consumer = open_queue((creel_amqp_options){.prefetch = 16});
    REQUIRE_OK(creel_event_create(&load.stop));
    /* RabbitMQ 3.10 writes a new queue's existence to disk only every so often. So wait, check who leads the
     * queue, and flush the broker's log. */
    REQUIRE_STATUS(try_get(load.consumer, creel_ms(3000)), CREEL_EMPTY);
    RUN_BROKER_SCRIPT("eval", "1",
                      text_of("{ok, _, {_, Leader}} = ra:members({'%%2F_%s', node()}), Leader = node(),"
                              "catch mnesia:sync_log(), ok.",
                              test_queue()));

    test_call producers[PRODUCERS], consumer;
    test_start(&consumer, consume_numbers, NULL);
    for (size_t i = 0; i < PRODUCERS; i++)
        test_start(&producers[i], produce_numbers, NULL);
    await_confirms(3000);
    const size_t backlog = atomic_load(&load.confirmed) - atomic_load(&load.distinct);
    if (is_cluster)
        RUN_BROKER_SCRIPT("kill", "1");
    else
        kill_and_boot_broker();
    await_confirms(3000);
    atomic_exchange(&load.is_ending, true);
    for (size_t i = 0; i < PRODUCERS; i++)
        REQUIRE_OK(test_finish(&producers[i]));

    const size_t confirmed = atomic_load(&load.confirmed);
    for (const int64_t deadline = creel_now() + 60 * CREEL_SECOND;
         atomic_load(&load.distinct) < confirmed && creel_now() < deadline;)
        nap();
    creel_event_set(load.stop);
    REQUIRE_STATUS(test_finish(&consumer), CREEL_CANCELLED);
    REQUIRE_EQ(atomic_load(&load.distinct), confirmed);
    REQUIRE_REPORT("connected the sender");
    REQUIRE_REPORT("connected the receiver");
    printf("kill -9: %zu confirmed (%zd waiting before the kill), none lost, %zu repeated\n", confirmed,
           (ssize_t)backlog, load.repeats);
    creel_event_destroy(load.stop);
    creel_mailbox_destroy(load.producer);
    creel_mailbox_destroy(load.consumer);
    if (is_cluster)
        RUN_BROKER_SCRIPT("boot", "1");
}
