/* What a mailbox file promises beyond the contract of every back end. */
#include "mailbox/file.h"
#include "base/system.h"
#include "mailbox/fixture.h"

#include <stdlib.h>

TEST(any_allowed_size_goes_in_while_used_is_below_the_capacity)
{
    creel_mailbox *mailbox = open_small(2, 0);
    const char large[301] = {0};
    put_text(mailbox, "small");
    REQUIRE_STATUS(creel_mailbox_put(mailbox, large, 301, CREEL_FOREVER), CREEL_TOO_BIG);
    REQUIRE_OK(creel_mailbox_put(mailbox, large, 300, CREEL_NOWAIT));
    REQUIRE_EQ(stats_of(mailbox).used, 4 * 128);
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "", 0, CREEL_NOWAIT), CREEL_FULL);
    finish_text(mailbox, "small");
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "", 0, creel_ms(1)), CREEL_FULL);
    creel_mailbox_destroy(mailbox);
}

TEST(a_batch_stops_when_full_or_at_a_message_too_large)
{
    creel_mailbox *mailbox = open_small(50, 0);
    const char large[301] = {0};
    creel_key batch[60];
    for (size_t i = 0; i < COUNT_OF(batch); i++)
        batch[i] = creel_bytes(large, i == 40 ? sizeof large : i);
    size_t done;
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, batch, 60, &done, CREEL_NOWAIT), CREEL_TOO_BIG);
    REQUIRE_EQ(done, 40);
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, batch + 41, 19, &done, CREEL_NOWAIT), CREEL_FULL);
    REQUIRE_EQ(done, 10);
    for (size_t i = 0; i < 50; i++) {
        char buffer[64];
        creel_receipt receipt;
        REQUIRE_OK(creel_mailbox_get(mailbox, buffer, sizeof buffer, &receipt, CREEL_NOWAIT));
        REQUIRE(receipt.id == i + 1 && receipt.size == i + (i >= 40));
    }
    creel_mailbox_destroy(mailbox);
}

TEST(a_message_may_be_larger_than_a_key)
{
    const size_t size = test_scale(CREEL_KEY_MAX + 1, 40000);
    creel_mailbox *mailbox =
        open_fresh(fixture_path(), (creel_mailbox_options){.capacity = 1, .max_message = size});
    char *bytes = calloc(1, size);
    REQUIRE(bytes);
    bytes[size - 1] = 'z';
    REQUIRE_OK(creel_mailbox_put_many(mailbox, &(creel_key){bytes, size}, 1, NULL, CREEL_NOWAIT));
    bytes[size - 1] = 0;
    creel_receipt receipt;
    REQUIRE_OK(creel_mailbox_get(mailbox, bytes, size, &receipt, CREEL_NOWAIT));
    REQUIRE(receipt.size == size && bytes[size - 1] == 'z');
    free(bytes);
    creel_mailbox_destroy(mailbox);
}

TEST(a_sealed_mailbox_is_closed_only_when_every_message_is_done)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "last");
    REQUIRE_OK(creel_mailbox_seal(mailbox));
    REQUIRE_OK(creel_mailbox_seal(mailbox));
    creel_mailbox_destroy(mailbox);

    mailbox = backend_open();
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "", 0, CREEL_FOREVER), CREEL_CLOSED);
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, NULL, 0, NULL, CREEL_FOREVER), CREEL_CLOSED);
    const creel_receipt receipt = get_text(mailbox, "last");
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_EMPTY);
    REQUIRE_STATUS(creel_mailbox_join(mailbox, CREEL_NOWAIT), CREEL_TIMEOUT);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    REQUIRE_STATUS(try_get(mailbox, CREEL_FOREVER), CREEL_CLOSED);
    REQUIRE(stats_of(mailbox).sealed);
    creel_mailbox_destroy(mailbox);
}

TEST(a_destroyed_handles_messages_come_back_at_once_and_oldest_first)
{
    creel_mailbox *leaver = open_small(8, 0), *stayer = backend_open();
    put_text(leaver, "a");
    put_text(leaver, "b");
    put_text(leaver, "c");
    const creel_receipt first = get_text(leaver, "a");
    get_text(leaver, "b");
    REQUIRE_OK(creel_mailbox_done(leaver, &first));
    get_text(leaver, "c"); /* in the lease before b's */
    creel_mailbox_destroy(leaver);
    REQUIRE_EQ(creel_file_ledger_of(&creel_file_of(stayer)->layout)->returned, 2);
    REQUIRE_EQ(finish_text(stayer, "b"), 2);
    REQUIRE_EQ(finish_text(stayer, "c"), 2);
    creel_mailbox_destroy(stayer);
}

/* eclipse-iceoryx/iceoryx2 274 */
TEST(two_handles_in_one_process_see_each_other_alive)
{
    creel_mailbox *holder = open_small(4, 0), *other = backend_open();
    put_text(holder, "job");
    const creel_receipt receipt = get_text(holder, "job");
    creel_mailbox_destroy(backend_open()); /* closing a descriptor would drop every classic POSIX lock */
    REQUIRE_STATUS(try_get(other, CREEL_NOWAIT), CREEL_EMPTY);
    REQUIRE_EQ(stats_of(other).taken, 1);
    REQUIRE_OK(creel_mailbox_done(holder, &receipt));
    creel_mailbox_destroy(holder);
    creel_mailbox_destroy(other);
}

static void take_job(creel_mailbox *mailbox)
{
    get_text(mailbox, "job");
}

/* OpenHFT/Chronicle-Queue 629, aeron-io/aeron 377 */
TEST(a_stopped_consumer_is_not_taken_for_dead)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "job");
    const pid_t consumer = start_stopped_child(take_job);
    REQUIRE_STATUS(try_get(mailbox, creel_ms(120)), CREEL_EMPTY);
    REQUIRE_EQ(stats_of(mailbox).taken, 1);
    kill_child(consumer);
    const creel_mailbox_stats stats = stats_of(mailbox);
    REQUIRE(stats.taken == 0 && stats.waiting == 1);
    creel_mailbox_destroy(mailbox);
}

/* A sleep lasts at most 50 ms, so this is the promise of 100 ms, counted instead of timed. */
TEST(a_dead_consumers_message_comes_back_within_one_sleep)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "job");
    const pid_t consumer = start_stopped_child(take_job);
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_EMPTY);
    kill_child(consumer);
    REQUIRE_EQ(finish_text(mailbox, "job"), 2);
    REQUIRE((sleeps_begun() <= 1 || !CREEL_HAS_FUTEX) && longest_sleep() <= 50 * CREEL_MILLISECOND);
    creel_mailbox_destroy(mailbox);
}

TEST(a_getter_that_never_waits_notices_a_death_too)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "job");
    const pid_t consumer = start_stopped_child(take_job);
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_EMPTY);
    kill_child(consumer);
    put_text(mailbox, "newer");
    for (const int64_t end = creel_now() + 40 * CREEL_MILLISECOND; creel_now() < end;)
        creel_nap(CREEL_MILLISECOND);
    REQUIRE_EQ(finish_text(mailbox, "job"), 2);
    creel_mailbox_destroy(mailbox);
}

static void hold_put_lock(creel_mailbox *mailbox)
{
    const creel_file *file = creel_file_of(mailbox);
    REQUIRE_OK(creel_file_acquire(file, &file->layout.control->putters, NULL));
}

static void hold_get_lock(creel_mailbox *mailbox)
{
    const creel_file *file = creel_file_of(mailbox);
    REQUIRE_OK(creel_file_acquire(file, &file->layout.control->getters, NULL));
}

/* boostorg/interprocess 226, 163 and 69; python/cpython 96062 */
TEST_EACH(a_stopped_holder_of_a_lock_delays_its_own_side_until_it_dies, 2)
{
    creel_mailbox *mailbox = open_small(8, 0);
    put_text(mailbox, "job");
    const pid_t holder = start_stopped_child(_i ? hold_get_lock : hold_put_lock);
    REQUIRE_EQ(stats_of(mailbox).waiting, 1);

    const int64_t start = creel_now();
    REQUIRE_STATUS(creel_mailbox_put(mailbox, "", 0, _i ? SOON : CREEL_NOWAIT),
                   _i ? CREEL_OK : CREEL_TIMEOUT);
    REQUIRE_STATUS(try_get(mailbox, _i ? CREEL_NOWAIT : SOON), _i ? CREEL_TIMEOUT : CREEL_OK);
    REQUIRE(creel_now() - start >= 100 * CREEL_MILLISECOND);
    REQUIRE_STATUS(creel_mailbox_check(mailbox, CREEL_NOWAIT), CREEL_TIMEOUT);

    kill_child(holder);
    put_text(mailbox, "more");
    REQUIRE_OK(try_get(mailbox, CREEL_NOWAIT));
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    creel_mailbox_destroy(mailbox);
}

static creel_status join_for_ever(void *mailbox)
{
    return creel_mailbox_join(mailbox, CREEL_FOREVER);
}

TEST(a_wait_for_a_lock_can_be_stopped_or_cancelled_and_destroy_does_not_wait)
{
    creel_mailbox *mailbox = open_small(4, 0), *other = backend_open();
    put_text(mailbox, "job");
    take_job(mailbox);
    const pid_t holder = start_stopped_child(hold_get_lock);
    test_call call;
    test_start(&call, join_for_ever, mailbox);
    await_nap();
    test_cancel(&call);

    creel_event *stop;
    REQUIRE_OK(creel_event_create(&stop));
    creel_event_set(stop);
    creel_stop_on(stop);
    REQUIRE_STATUS(try_get(mailbox, CREEL_FOREVER), CREEL_CANCELLED);
    creel_stop_on(NULL);
    creel_event_destroy(stop);

    creel_mailbox_destroy(mailbox);
    kill_child(holder);
    REQUIRE_EQ(finish_text(other, "job"), 2);
    creel_mailbox_destroy(other);
}

TEST(a_damaged_body_is_one_bad_message_that_done_discards)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "bad");
    put_text(mailbox, "good");
    creel_file_block_at(&creel_file_of(mailbox)->layout, 0)->bytes[sizeof(creel_file_head)] ^= 1;
    creel_mailbox_destroy(mailbox);

    mailbox = backend_open();
    REQUIRE_STATUS(creel_mailbox_check(mailbox, CREEL_NOWAIT), CREEL_DAMAGED);
    char buffer[4] = "....";
    creel_receipt receipt;
    REQUIRE_STATUS(creel_mailbox_get(mailbox, buffer, sizeof buffer, &receipt, CREEL_NOWAIT), CREEL_DAMAGED);
    REQUIRE(receipt.id == 1 && receipt.deliveries == 1 && memcmp(buffer, "\0\0\0.", 4) == 0);
    REQUIRE_STATUS(creel_mailbox_check(mailbox, CREEL_NOWAIT), CREEL_DAMAGED);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    finish_text(mailbox, "good");
    creel_mailbox_destroy(mailbox);
}

TEST(calls_that_need_not_wait_allocate_nothing_and_wake_nobody)
{
    creel_mailbox *mailbox = open_small(4, 0);
    const size_t allocations = test_allocations();
    for (int i = 0; i < 20; i++) {
        put_text(mailbox, "job");
        finish_text(mailbox, "job");
        REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_EMPTY);
    }
    REQUIRE(test_allocations() == allocations && sleeps_begun() == 0 && wakes_sent() == 0);
    creel_mailbox_destroy(mailbox);
}
