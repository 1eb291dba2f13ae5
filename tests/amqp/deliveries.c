/* A message loses a delivery only when it has been tried. With one delivery allowed, a message that loses it
 * untried goes to the dead-letter queue, and the test misses it. */
#include "amqp/fixture.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRY_ONCE ((creel_amqp_options){.max_deliveries = 1})

static void put_jobs(creel_mailbox *mailbox, size_t count)
{
    static creel_key batch[100];
    REQUIRE(count <= COUNT_OF(batch));
    for (size_t i = 0; i < count; i++)
        batch[i] = creel_str("job");
    REQUIRE_OK(creel_mailbox_put_many(mailbox, batch, count, NULL, SOON));
}

TEST(a_message_that_kills_its_worker_takes_no_other_along)
{
    creel_mailbox *mailbox = open_queue(TRY_ONCE);
    put_text(mailbox, "poison");
    put_jobs(mailbox, 5);
    creel_mailbox_destroy(mailbox);
    const pid_t worker = fork();
    if (worker == 0) {
        mailbox = open_queue(TRY_ONCE);
        get_text(mailbox, "poison");
        stats_of(mailbox); /* which gives the broker the time to send more */
        raise(SIGKILL);
    }
    int status;
    REQUIRE(waitpid(worker, &status, 0) == worker && WIFSIGNALED(status));
    mailbox = open_queue(TRY_ONCE);
    for (int i = 0; i < 5; i++)
        REQUIRE_EQ(finish_text(mailbox, "job"), 1);
    creel_mailbox_destroy(mailbox);
}

enum { TRICKLE = 40 };

static creel_status trickle_jobs(void *mailbox)
{
    for (int i = 0; i < TRICKLE; i++)
        put_text(mailbox, "job");
    return CREEL_OK;
}

/* Each worker makes one short get while messages are arriving, and leaves. */
TEST(workers_that_come_and_go_use_up_no_delivery)
{
    creel_mailbox *producer = open_queue(TRY_ONCE);
    test_call call;
    test_start(&call, trickle_jobs, producer);
    for (int done = 0, round = 0; done < TRICKLE; round++) {
        creel_mailbox *worker = open_queue((creel_amqp_options){.must_exist = true});
        char text[8];
        creel_receipt receipt;
        creel_status status;
        do /* a broker that is too busy to answer may yet send a message */
            status = creel_mailbox_get(worker, text, sizeof text, &receipt, creel_ms(round % 3));
        while (status == CREEL_TIMEOUT);
        REQUIRE(status == CREEL_OK || status == CREEL_EMPTY);
        done += creel_mailbox_done(worker, &receipt) == CREEL_OK;
        creel_mailbox_destroy(worker);
    }
    REQUIRE_OK(test_finish(&call));
    creel_mailbox_destroy(producer);
}

TEST_EACH(a_handle_holds_max_taken_and_is_sent_only_its_prefetch_ahead, 4)
{
    enum { MAX_TAKEN = 16, JOBS = 30 };
    static const size_t prefetches[] = {0, 4, MAX_TAKEN, 1000}, after_one[] = {1, 4, MAX_TAKEN, MAX_TAKEN};
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.prefetch = prefetches[_i]});
    put_jobs(mailbox, JOBS);
    const creel_receipt first = get_text(mailbox, "job");
    await_waiting(mailbox, JOBS - after_one[_i]);
    for (int i = 1; i < MAX_TAKEN; i++)
        get_text(mailbox, "job");
    require_nothing_to_get(mailbox);
    await_waiting(mailbox, JOBS - MAX_TAKEN);
    REQUIRE_OK(creel_mailbox_done(mailbox, &first));
    get_text(mailbox, "job");
    await_waiting(mailbox, JOBS - MAX_TAKEN - 1);
    creel_mailbox_destroy(mailbox);
}

TEST_EACH(a_resting_message_holds_up_no_other_and_outlives_its_handle, 2)
{
    const creel_amqp_options options = {.max_taken = 3, .prefetch = (size_t)_i};
    creel_mailbox *mailbox = open_queue(options);
    put_text(mailbox, "long");
    put_jobs(mailbox, 5);
    put_text(mailbox, "short");
    creel_receipt receipt = get_text(mailbox, "long");
    REQUIRE_OK(creel_mailbox_give_back_after(mailbox, &receipt, creel_ms(3600000)));
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &receipt), CREEL_NOT_OWNER);
    REQUIRE_EQ(stats_of(mailbox).taken, 0);
    for (int i = 0; i < 5; i++)
        finish_text(mailbox, "job");

    receipt = get_text(mailbox, "short");
    const int64_t start = creel_now();
    REQUIRE_OK(creel_mailbox_give_back_after(mailbox, &receipt, creel_ms(200)));
    REQUIRE_EQ(finish_text(mailbox, "short"), 2);
    REQUIRE(creel_now() - start >= 200 * CREEL_MILLISECOND);
    require_nothing_to_get(mailbox);
    creel_mailbox_destroy(mailbox);

    mailbox = open_queue(options);
    REQUIRE_EQ(finish_text(mailbox, "long"), 2);
    creel_mailbox_destroy(mailbox);
}

TEST(put_back_counts_no_delivery_or_leaves_the_receipt_good)
{
    creel_mailbox *mailbox = open_queue(TRY_ONCE);
    put_text(mailbox, "job");
    creel_receipt receipt = get_text(mailbox, "job");
    const creel_status status = creel_mailbox_put_back(mailbox, &receipt);
    if (status == CREEL_OK)
        receipt = get_text(mailbox, "job");
    else
        REQUIRE_STATUS(status, CREEL_UNSUPPORTED);
    REQUIRE_EQ(receipt.deliveries, 1);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    REQUIRE_OK(creel_mailbox_sync(mailbox));
    creel_mailbox_destroy(mailbox);
}

/* These are more than the broker's channel passes on to the queue at once. */
TEST(destroy_delivers_a_burst_of_dones)
{
    enum { JOBS = 100 };
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.max_taken = JOBS});
    put_jobs(mailbox, JOBS);
    creel_receipt receipts[JOBS];
    for (size_t i = 0; i < JOBS; i++)
        receipts[i] = get_text(mailbox, "job");
    for (size_t i = 0; i < JOBS; i++)
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipts[i]));
    creel_mailbox_destroy(mailbox);
    mailbox = open_queue(DEFAULTS);
    require_nothing_to_get(mailbox);
    creel_mailbox_destroy(mailbox);
}

TEST(a_queue_that_serves_only_consumers_asks_for_a_prefetch)
{
    RUN_BROKER_SCRIPT(
        "eval", "1",
        text_of(DECLARE_QUORUM_QUEUE(", {<<\"x-single-active-consumer\">>, bool, true}"), test_queue()));
    creel_mailbox *mailbox = open_queue((creel_amqp_options){.must_exist = true});
    put_text(mailbox, "job");
    REQUIRE_STATUS(try_get(mailbox, SOON), CREEL_UNSUPPORTED);
    REQUIRE_REPORT("needs a prefetch");
    creel_mailbox_destroy(mailbox);
    mailbox = open_queue((creel_amqp_options){.must_exist = true, .prefetch = SIZE_MAX});
    REQUIRE_EQ(finish_text(mailbox, "job"), 1);
    creel_mailbox_destroy(mailbox);
}
