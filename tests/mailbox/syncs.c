/* When a put waits for the disk, and what it gives if the disk fails or the file has lost its name. */
#include "mailbox/disk.h"
#include "mailbox/fixture.h"
#include "mailbox/label.h"
#include "support/clock.h"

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

/* The first sync lasts until the other putters wait for it, and the second fails. */
static int hold_and_then_fail(void)
{
    if (disk_syncs() != first_sync)
        return EIO;
    test_await_parked(FOLLOWERS);
    return 0;
}

TEST(threads_share_a_sync_and_its_failure)
{
    creel_mailbox *mailbox = open_on_disk(false);
    first_sync = disk_syncs() + 1;
    disk.before_sync = hold_and_then_fail;
    test_call calls[1 + FOLLOWERS];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        test_start(&calls[i], put_job, mailbox);
        while (disk_syncs() < first_sync)
            sched_yield();
    }
    test_finish(&calls[0]);
    for (size_t i = 1; i < COUNT_OF(calls); i++)
        REQUIRE_STATUS(test_finish(&calls[i]), CREEL_UNCONFIRMED);
    REQUIRE_EQ(disk_syncs(), first_sync + 1);
    creel_mailbox_destroy(mailbox);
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
