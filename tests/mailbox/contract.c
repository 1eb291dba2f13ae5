/* What creel_mailbox(3) promises of every back end. */
#include "mailbox/backend.h"
#include "mailbox/messages.h"
#include "support/harness.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static creel_mailbox *open_new(size_t max_taken)
{
    backend_create(max_taken);
    return backend_open();
}

static void require_empty(creel_mailbox *mailbox)
{
    REQUIRE_STATUS(try_get(mailbox, creel_ms(backend_is_file ? 0 : 200)), CREEL_EMPTY);
}

static bool is_zeroed(const creel_receipt *receipt)
{
    return memcmp(receipt, &(creel_receipt){0}, sizeof *receipt) == 0;
}

TEST(first_deliveries_are_in_the_order_put)
{
    creel_mailbox *producer = open_new(0), *consumer = backend_open();
    const char *texts[] = {"one", "", "three"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        put_text(producer, texts[i]);
    creel_mailbox_destroy(producer);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const creel_receipt receipt = get_text(consumer, texts[i]);
        REQUIRE_EQ(receipt.id, backend_is_file ? i + 1 : 0);
        REQUIRE_EQ(receipt.deliveries, 1);
        REQUIRE_OK(creel_mailbox_done(consumer, &receipt));
    }
    require_empty(consumer);
    creel_mailbox_destroy(consumer);
}

TEST(any_bytes_pass_unchanged)
{
    enum { LARGEST = 200000 };
    const size_t sizes[] = {0, 1, 95, 96, 97, 224, 225, 4096, LARGEST};
    creel_mailbox *mailbox = open_new(0);
    unsigned char *bytes = malloc(LARGEST);
    REQUIRE(bytes);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        fill_pattern(bytes, sizes[i], i);
        REQUIRE_OK(creel_mailbox_put(mailbox, sizes[i] ? bytes : NULL, sizes[i], SOON));
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        creel_receipt receipt;
        REQUIRE_OK(creel_mailbox_get(mailbox, sizes[i] ? bytes : NULL, sizes[i], &receipt, SOON));
        REQUIRE(receipt.size == sizes[i] && has_pattern(bytes, sizes[i], i));
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    }
    free(bytes);
    creel_mailbox_destroy(mailbox);
}

TEST(a_failed_get_zeroes_the_receipt)
{
    creel_mailbox *mailbox = open_new(0);
    const creel_timeout timeouts[] = {CREEL_NOWAIT, creel_ms(2), creel_until(creel_now() - 1)};
    for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
        creel_receipt receipt = {1, 2, 3, {4, 5}};
        REQUIRE_STATUS(creel_mailbox_get(mailbox, NULL, 0, &receipt, timeouts[i]), CREEL_EMPTY);
        REQUIRE(is_zeroed(&receipt));
        REQUIRE_STATUS(creel_mailbox_done(mailbox, &receipt), CREEL_NOT_OWNER);
    }
    creel_mailbox_destroy(mailbox);
}

TEST(a_get_does_not_time_out_early)
{
    creel_mailbox *mailbox = open_new(0);
    const int64_t start = creel_now();
    REQUIRE_STATUS(try_get(mailbox, creel_ms(70)), CREEL_EMPTY);
    REQUIRE(creel_now() - start >= 70 * CREEL_MILLISECOND);
    creel_mailbox_destroy(mailbox);
}

TEST(a_small_buffer_takes_nothing_and_counts_no_delivery)
{
    creel_mailbox *mailbox = open_new(0);
    put_text(mailbox, "seven b");
    for (uint64_t delivery = 1; delivery <= 2; delivery++) {
        char buffer[6] = "intact";
        creel_receipt receipt;
        REQUIRE_STATUS(creel_mailbox_get(mailbox, buffer, sizeof buffer, &receipt, SOON), CREEL_TOO_BIG);
        REQUIRE(receipt.size == 7 && receipt.deliveries == 0 && memcmp(buffer, "intact", 6) == 0);
        REQUIRE_STATUS(creel_mailbox_done(mailbox, &receipt), CREEL_NOT_OWNER);
        receipt = get_text(mailbox, "seven b");
        REQUIRE_EQ(receipt.deliveries, delivery);
        REQUIRE_OK(creel_mailbox_give_back(mailbox, &receipt));
    }
    creel_mailbox_destroy(mailbox);
}

TEST(a_receipt_is_good_once)
{
    creel_mailbox *mailbox = open_new(0);
    put_text(mailbox, "job");
    const creel_receipt first = get_text(mailbox, "job");
    REQUIRE_OK(creel_mailbox_give_back(mailbox, &first));
    REQUIRE_STATUS(creel_mailbox_give_back(mailbox, &first), CREEL_NOT_OWNER);

    const creel_receipt second = get_text(mailbox, "job");
    REQUIRE(second.id == first.id && second.deliveries == 2);
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &first), CREEL_NOT_OWNER);
    REQUIRE_OK(creel_mailbox_done(mailbox, &second));
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &second), CREEL_NOT_OWNER);

    put_text(mailbox, "next");
    const creel_receipt third = get_text(mailbox, "next");
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &first), CREEL_NOT_OWNER);
    REQUIRE_STATUS(creel_mailbox_give_back(mailbox, &second), CREEL_NOT_OWNER);
    REQUIRE_OK(creel_mailbox_done(mailbox, &third));
    require_empty(mailbox);
    creel_mailbox_destroy(mailbox);
}

/* The two receipts are alike in all that a caller can see. */
TEST(a_receipt_is_good_only_with_its_own_handle)
{
    creel_mailbox *first = open_new(0), *sibling = backend_open();
    put_text(first, "job");
    creel_mailbox *stranger = open_new(0);
    put_text(stranger, "job");
    const creel_receipt ours = get_text(first, "job"), theirs = get_text(stranger, "job");
    REQUIRE_STATUS(creel_mailbox_done(sibling, &ours), CREEL_NOT_OWNER);
    REQUIRE_STATUS(creel_mailbox_done(stranger, &ours), CREEL_NOT_OWNER);
    REQUIRE_STATUS(creel_mailbox_give_back(first, &theirs), CREEL_NOT_OWNER);
    REQUIRE_OK(creel_mailbox_done(first, &ours));
    REQUIRE_OK(creel_mailbox_done(stranger, &theirs));
    creel_mailbox_destroy(first);
    creel_mailbox_destroy(sibling);
    creel_mailbox_destroy(stranger);
}

TEST(destroy_brings_back_only_what_is_not_done)
{
    creel_mailbox *mailbox = open_new(0);
    put_text(mailbox, "kept");
    put_text(mailbox, "done");
    get_text(mailbox, "kept");
    finish_text(mailbox, "done");
    creel_mailbox_destroy(mailbox);

    mailbox = backend_open();
    REQUIRE_EQ(finish_text(mailbox, "kept"), 2);
    require_empty(mailbox);
    creel_mailbox_destroy(mailbox);
}

TEST(gets_wait_at_the_limit_on_taken_messages)
{
    creel_mailbox *mailbox = open_new(2);
    put_text(mailbox, "a");
    put_text(mailbox, "b");
    put_text(mailbox, "c");
    get_text(mailbox, "a");
    const creel_receipt second = get_text(mailbox, "b");
    require_empty(mailbox);
    REQUIRE_OK(creel_mailbox_done(mailbox, &second));
    finish_text(mailbox, "c");
    creel_mailbox_destroy(mailbox);
}

TEST(a_batch_stops_at_its_first_bad_message)
{
    creel_mailbox *mailbox = open_new(0);
    const creel_key batch[] = {creel_str("a"), {NULL, 0}, {NULL, 1}, creel_str("never")};
    size_t done = 9;
    REQUIRE_OK(creel_mailbox_put_many(mailbox, NULL, 0, &done, SOON));
    REQUIRE_EQ(done, 0);
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, batch, COUNT_OF(batch), &done, SOON), CREEL_INVALID);
    REQUIRE_EQ(done, 2);
    REQUIRE_OK(creel_mailbox_put_many(mailbox, batch, 1, NULL, SOON));
    finish_text(mailbox, "a");
    finish_text(mailbox, "");
    finish_text(mailbox, "a");
    require_empty(mailbox);

    const creel_mailbox_stats stats = stats_of(mailbox);
    REQUIRE(stats.put == 3 && stats.done == 3 && stats.taken == 0 && !stats.sealed);
    creel_mailbox_destroy(mailbox);
}

static void require_every_call_invalid(creel_mailbox *mailbox)
{
    creel_receipt receipt = {0};
    creel_mailbox_stats stats;
    size_t done = 1;
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "a", 1, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, NULL, 0, &done, SOON), CREEL_INVALID);
    REQUIRE_EQ(done, 0);
    REQUIRE_STATUS(try_get(mailbox, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_done(mailbox, &receipt), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_give_back(mailbox, &receipt), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_join(mailbox, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_seal(mailbox), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_check(mailbox, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_get_stats(mailbox, &stats), CREEL_INVALID);
    creel_mailbox_destroy(mailbox);
}

TEST(missing_arguments_are_invalid)
{
    require_every_call_invalid(NULL);
    creel_mailbox *mailbox = open_new(0);
    creel_receipt receipt;
    REQUIRE_STATUS(creel_mailbox_put(mailbox, NULL, 1, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, NULL, 1, NULL, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, &(creel_key){0}, SIZE_MAX, NULL, SOON), CREEL_TOO_BIG);
    REQUIRE_STATUS(creel_mailbox_get(mailbox, NULL, 1, &receipt, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_get(mailbox, NULL, 0, NULL, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_done(mailbox, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_give_back(mailbox, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_get_stats(mailbox, NULL), CREEL_INVALID);
    creel_mailbox_destroy(mailbox);
}

TEST(only_a_file_has_join_seal_and_check)
{
    creel_mailbox *mailbox = open_new(0);
    const creel_status expected = backend_is_file ? CREEL_OK : CREEL_UNSUPPORTED;
    REQUIRE_STATUS(creel_mailbox_join(mailbox, CREEL_NOWAIT), expected);
    REQUIRE_STATUS(creel_mailbox_check(mailbox, CREEL_NOWAIT), expected);
    REQUIRE_STATUS(creel_mailbox_seal(mailbox), expected);
    creel_mailbox_destroy(mailbox);
}

struct waiter {
    creel_mailbox *mailbox;
    creel_event *stop;
    creel_receipt receipt;
};

static creel_status wait_for_message(void *ctx)
{
    struct waiter *waiter = ctx;
    static char buffer[16];
    creel_stop_on(waiter->stop);
    return creel_mailbox_get(waiter->mailbox, buffer, sizeof buffer, &waiter->receipt, CREEL_FOREVER);
}

TEST(a_put_wakes_a_getter_whose_receipt_any_thread_can_use)
{
    struct waiter waiter = {.mailbox = open_new(0)};
    test_call call;
    test_start(&call, wait_for_message, &waiter);
    backend_await_waiters(1);
    put_text(waiter.mailbox, "job");
    REQUIRE_OK(test_finish(&call));
    REQUIRE_OK(creel_mailbox_done(waiter.mailbox, &waiter.receipt));
    creel_mailbox_destroy(waiter.mailbox);
}

TEST(the_stop_event_ends_a_get_even_if_cleared_at_once)
{
    struct waiter waiter = {.mailbox = open_new(0), .receipt.id = 7};
    REQUIRE_OK(creel_event_create(&waiter.stop));
    test_call call;
    test_start(&call, wait_for_message, &waiter);
    backend_await_waiters(1);
    creel_event_set(waiter.stop);
    creel_event_clear(waiter.stop);
    REQUIRE_STATUS(test_finish(&call), CREEL_CANCELLED);
    REQUIRE(is_zeroed(&waiter.receipt));

    put_text(waiter.mailbox, "job");
    REQUIRE_EQ(finish_text(waiter.mailbox, "job"), 1);
    creel_event_destroy(waiter.stop);
    creel_mailbox_destroy(waiter.mailbox);
}

TEST(a_cancelled_get_loses_nothing_and_leaves_its_receipt_alone)
{
    struct waiter waiter = {.mailbox = open_new(0), .receipt.id = 7};
    test_call call;
    test_start(&call, wait_for_message, &waiter);
    backend_await_waiters(1);
    test_cancel(&call);
    REQUIRE_EQ(waiter.receipt.id, 7);
    put_text(waiter.mailbox, "job");
    REQUIRE_EQ(finish_text(waiter.mailbox, "job"), 1);
    creel_mailbox_destroy(waiter.mailbox);
}

enum { SIDE = 3, MOST_EACH = 400 };

struct traffic {
    creel_mailbox *mailbox;
    size_t each;
    atomic_uint finished[SIDE * MOST_EACH];
};

static void produce(struct traffic *traffic, size_t first)
{
    unsigned char message[300];
    for (size_t number = first; number < first + traffic->each; number++) {
        const size_t size = sizeof number + number % 290;
        memcpy(message, &number, sizeof number);
        fill_pattern(message + sizeof number, size - sizeof number, number);
        REQUIRE_OK(creel_mailbox_put(traffic->mailbox, message, size, SOON));
    }
}

static void consume(struct traffic *traffic)
{
    for (size_t left = traffic->each; left > 0;) {
        unsigned char message[300];
        creel_receipt receipt;
        size_t number;
        REQUIRE_OK(creel_mailbox_get(traffic->mailbox, message, sizeof message, &receipt, SOON));
        memcpy(&number, message, sizeof number);
        REQUIRE(number < SIDE * traffic->each && receipt.size == sizeof number + number % 290);
        REQUIRE(has_pattern(message + sizeof number, number % 290, number));
        if (number % 5 == 0 && receipt.deliveries == 1) {
            REQUIRE_OK(creel_mailbox_give_back(traffic->mailbox, &receipt));
            continue;
        }
        REQUIRE_OK(creel_mailbox_done(traffic->mailbox, &receipt));
        REQUIRE_EQ(atomic_fetch_add_explicit(&traffic->finished[number], 1, memory_order_relaxed), 0);
        left--;
    }
}

static void produce_or_consume(size_t index, void *ctx)
{
    struct traffic *traffic = ctx;
    if (index < SIDE)
        produce(traffic, index * traffic->each);
    else
        consume(traffic);
}

TEST(threads_share_a_handle_and_finish_each_message_once)
{
    static struct traffic traffic;
    traffic.mailbox = open_new(2);
    traffic.each = test_scale(backend_is_file ? MOST_EACH : 60, 30);
    test_run_threads(2 * SIDE, produce_or_consume, &traffic);
    REQUIRE_EQ(stats_of(traffic.mailbox).done, SIDE * traffic.each);
    require_empty(traffic.mailbox);
    creel_mailbox_destroy(traffic.mailbox);
}

static void require_clean_exit(pid_t child)
{
    int status;
    REQUIRE_EQ(waitpid(child, &status, 0), child);
    REQUIRE_EQ(status, 0);
}

TEST(a_child_can_only_destroy_its_parents_handle)
{
    creel_mailbox *mailbox = open_new(0);
    put_text(mailbox, "job");
    const creel_receipt receipt = get_text(mailbox, "job");
    const pid_t child = fork();
    if (child == 0) {
        require_every_call_invalid(mailbox);
        execlp("true", "true", NULL); /* a leak checker would miss the threads that fork left behind */
        _exit(1);
    }
    require_clean_exit(child);
    require_empty(mailbox);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    creel_mailbox_destroy(mailbox);
}

/* The consumer's own child outlives it, and must not keep it looking alive. */
TEST(a_killed_consumers_message_comes_back)
{
    creel_mailbox *mailbox = open_new(0);
    put_text(mailbox, "job");
    creel_mailbox_destroy(mailbox);
    int until_end[2], has_taken[2];
    char byte = 0;
    REQUIRE(pipe(until_end) == 0 && pipe(has_taken) == 0);
    const pid_t consumer = fork();
    if (consumer == 0) {
        close(until_end[1]);
        get_text(backend_open(), "job");
        if (fork() == 0)
            REQUIRE_EQ(write(has_taken[1], &byte, 1), 1);
        REQUIRE_EQ(read(until_end[0], &byte, 1), 0);
        execlp("true", "true", NULL);
        _exit(1);
    }
    close(has_taken[1]);
    REQUIRE_EQ(read(has_taken[0], &byte, 1), 1);
    mailbox = backend_open();
    require_empty(mailbox);
    REQUIRE(kill(consumer, SIGKILL) == 0 && waitpid(consumer, NULL, 0) == consumer);
    REQUIRE_EQ(finish_text(mailbox, "job"), 2);
    close(until_end[1]);
    creel_mailbox_destroy(mailbox);
}
