/* When a put waits for the disk, and what it gives if the disk fails or the file has lost its name. */
#include "mailbox/disk.h"
#include "mailbox/file.h"
#include "mailbox/fixture.h"
#include "mailbox/label.h"
#include "support/clock.h"

#include <creel/event.h>
#include <errno.h>
#include <sched.h>
#include <unistd.h>

static creel_mailbox *open_on_disk(bool skip_sync)
{
    disk.kind = DISK_EXT4;
    return open_fresh(fixture_path(),
                      (creel_mailbox_options){.capacity = 16384, .max_taken = 8, .skip_sync = skip_sync});
}

static creel_status put_job(void *mailbox)
{
    return creel_mailbox_put(mailbox, "job", 3, CREEL_NOWAIT);
}

TEST(a_file_in_memory_is_never_synced)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "job");
    REQUIRE_OK(creel_mailbox_sync(mailbox));
    REQUIRE_OK(creel_mailbox_seal(mailbox));
    creel_mailbox_destroy(mailbox);
    REQUIRE_EQ(disk_syncs(), 0);
}

TEST_EACH(a_batch_shares_one_sync_and_a_done_needs_none, 2)
{
    creel_mailbox *mailbox = open_on_disk(_i);
    const size_t before = disk_syncs();
    creel_key batch[100];
    for (size_t i = 0; i < COUNT_OF(batch); i++)
        batch[i] = creel_str("job");
    REQUIRE_OK(creel_mailbox_put_many(mailbox, batch, COUNT_OF(batch), NULL, CREEL_NOWAIT));
    finish_text(mailbox, "job");
    REQUIRE_EQ(disk_syncs() - before, !_i);
    creel_mailbox_destroy(mailbox);
}

static int fail_once(void)
{
    disk.before_sync = NULL;
    return EIO;
}

TEST(a_failed_sync_lasts_for_the_handle_and_forbids_the_clean_mark)
{
    creel_mailbox *mailbox = open_on_disk(false), *other = backend_open();
    disk.before_sync = fail_once;
    size_t done;
    REQUIRE_STATUS(creel_mailbox_put_many(mailbox, &(creel_key){"job", 3}, 1, &done, CREEL_NOWAIT),
                   CREEL_UNCONFIRMED);
    REQUIRE(errno == EIO && done == 0);
    REQUIRE_STATUS(put_job(mailbox), CREEL_UNCONFIRMED);
    REQUIRE_STATUS(creel_mailbox_sync(mailbox), CREEL_UNCONFIRMED);
    REQUIRE_EQ(stats_of(mailbox).put, 1);
    creel_mailbox_destroy(mailbox);
    creel_mailbox_destroy(other);

    file_image image;
    image_read(&image, fixture_path());
    const creel_file_layout layout = image_layout(&image);
    REQUIRE(!creel_record_read(&layout).is_clean);

    /* The pages that were not written are no longer dirty, so the recovery writes every page again. */
    const size_t before = disk_bytes_written();
    creel_mailbox_destroy(backend_open());
    REQUIRE_EQ(disk_bytes_written() - before, layout.size);
}

enum { FOLLOWERS = 3 };
static size_t first_sync;
static int later_error;
static creel_event *first_may_end;

/* The first sync lasts until the test ends it, and the rest give `later_error`. */
static int hold_first_sync(void)
{
    if (disk_syncs() != first_sync)
        return later_error;
    REQUIRE_OK(creel_event_wait(first_may_end, CREEL_FOREVER));
    return 0;
}

static void start_held_put(test_call *call, creel_mailbox *mailbox)
{
    REQUIRE_OK(creel_event_create(&first_may_end));
    first_sync = disk_syncs() + 1;
    disk.before_sync = hold_first_sync;
    test_start(call, put_job, mailbox);
    while (disk_syncs() < first_sync)
        sched_yield();
}

static void finish_held_put(test_call *call)
{
    creel_event_set(first_may_end);
    /* It may share the failure of its handle's next sync. */
    REQUIRE(test_finish(call) == CREEL_OK || later_error != 0);
    creel_event_destroy(first_may_end);
}

/* Puts through each handle while the first sync runs. Returns how many more syncs those puts took. */
static size_t follow_a_sync(creel_mailbox *const handles[FOLLOWERS], bool has_newcomer, creel_status expected)
{
    turn_tick_off();
    test_call first, followers[FOLLOWERS];
    start_held_put(&first, handles[0]);
    for (size_t i = 0; i < FOLLOWERS; i++)
        test_start(&followers[i], put_job, handles[i]);
    backend_await_waiters(FOLLOWERS);
    if (has_newcomer)
        creel_mailbox_destroy(backend_open());
    finish_held_put(&first);
    for (size_t i = 0; i < FOLLOWERS; i++)
        REQUIRE_STATUS(test_finish(&followers[i]), expected);
    disk.before_sync = NULL;
    return disk_syncs() - first_sync;
}

TEST_EACH(threads_share_a_sync_and_its_failure, 2)
{
    creel_mailbox *mailbox = open_on_disk(false);
    later_error = _i ? EIO : 0;
    creel_mailbox *const handles[FOLLOWERS] = {mailbox, mailbox, mailbox};
    REQUIRE_EQ(follow_a_sync(handles, false, _i ? CREEL_UNCONFIRMED : CREEL_OK), 1);
    creel_mailbox_destroy(mailbox);
}

TEST_EACH(a_handle_trusts_no_sync_that_failed_or_that_a_newcomer_may_have_run, 2)
{
    creel_mailbox *mailbox = open_on_disk(false);
    creel_mailbox *const handles[FOLLOWERS] = {mailbox, backend_open(), backend_open()};
    later_error = _i ? EIO : 0;
    REQUIRE_EQ(follow_a_sync(handles, !_i, _i ? CREEL_UNCONFIRMED : CREEL_OK), FOLLOWERS);
    for (size_t i = 0; i < FOLLOWERS; i++)
        creel_mailbox_destroy(handles[i]);
}

TEST(a_put_is_confirmed_by_the_sync_of_another_handle)
{
    creel_mailbox *stuck = open_on_disk(false), *waiting = backend_open(), *hasty = backend_open();
    later_error = 0;
    turn_tick_off();
    test_call first, follower;
    start_held_put(&first, stuck);
    test_start(&follower, put_job, waiting);
    backend_await_waiters(1);
    /* The third handle is made to think that no sync is running, so it runs the next one. */
    creel_file_word_raise(&creel_file_of(hasty)->layout.control->syncs_ended, 1);
    REQUIRE_OK(put_job(hasty));
    REQUIRE_OK(test_finish(&follower));
    REQUIRE_EQ(disk_syncs(), first_sync + 1);
    finish_held_put(&first);
    disk.before_sync = NULL;
    creel_mailbox_destroy(stuck);
    creel_mailbox_destroy(waiting);
    creel_mailbox_destroy(hasty);
}

TEST(a_damaged_count_of_syncs_does_not_stand_in_for_one)
{
    creel_mailbox *mailbox = open_on_disk(false);
    creel_file_word_raise(&creel_file_of(mailbox)->layout.control->syncs_confirmed, UINT64_C(1) << 40);
    const size_t before = disk_syncs();
    REQUIRE_OK(put_job(mailbox));
    REQUIRE_EQ(disk_syncs() - before, 1);
    creel_mailbox_destroy(mailbox);
}

TEST(a_sync_that_never_ends_holds_up_no_other_handle)
{
    creel_mailbox *stuck = open_on_disk(false), *other = backend_open();
    later_error = 0;
    test_call first;
    start_held_put(&first, stuck);
    REQUIRE_OK(put_job(other));
    REQUIRE_EQ(disk_syncs(), first_sync + 1);
    finish_held_put(&first);
    disk.before_sync = NULL;
    creel_mailbox_destroy(stuck);
    creel_mailbox_destroy(other);
}

static void require_stale(creel_status status)
{
    REQUIRE(status == CREEL_SYSTEM && errno == ESTALE);
}

TEST(a_synced_put_fails_once_the_file_has_lost_its_last_name)
{
    creel_mailbox *mailbox = open_on_disk(false);
    const scratch_name moved = scratch_file("moved");
    REQUIRE_EQ(rename(fixture_path(), moved.path), 0);
    put_text(mailbox, "kept");
    REQUIRE_EQ(unlink(moved.path), 0);
    require_stale(put_job(mailbox));
    require_stale(creel_mailbox_sync(mailbox));
    finish_text(mailbox, "kept");
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), CREEL_EMPTY);
    creel_mailbox_destroy(mailbox);
}

TEST_EACH(another_put_fails_once_the_name_leads_to_another_file, 2)
{
    test_clock_stop_at(TEST_HOUR);
    creel_mailbox *mailbox = _i ? open_on_disk(true) : open_small(4, 0);
    REQUIRE_EQ(unlink(fixture_path()), 0);
    REQUIRE_OK(put_job(mailbox));
    creel_mailbox_destroy(open_small(4, 0));
    test_clock_stop_at(TEST_HOUR + 90 * CREEL_MILLISECOND);
    require_stale(put_job(mailbox));
    creel_mailbox_destroy(mailbox);
}
