/* Recovery, resizing and salvage, where the power does not fail. */
#include "mailbox/disk.h"
#include "mailbox/file.h"
#include "mailbox/fixture.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_stored(const char *release, sample_kind kind)
{
    file_image image;
    read_stored(&image, release, kind);
    image_write(&image, fixture_path());
}

static creel_status resize(creel_mailbox_options sizes)
{
    return creel_mailbox_resize(fixture_path(), &sizes);
}

static void require_sample_at(const char *path)
{
    creel_mailbox *mailbox = open_existing(path);
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    REQUIRE(sample_list(mailbox) == SAMPLE_UNFINISHED && stats_of(mailbox).done == 17);
    creel_mailbox_destroy(mailbox);
}

TEST(a_body_that_is_a_copy_of_its_own_file_holds_no_message)
{
    creel_mailbox *mailbox = open_fresh(
        fixture_path(), (creel_mailbox_options){.capacity = 16384, .max_taken = 1, .max_message = 8192});
    put_text(mailbox, "inner");
    file_image copy;
    image_read(&copy, fixture_path());
    finish_text(mailbox, "inner");
    REQUIRE_OK(creel_mailbox_put(mailbox, copy.bytes, 8192, CREEL_NOWAIT));
    abandon(mailbox);
    mailbox = backend_open();
    REQUIRE_EQ(stats_of(mailbox).waiting, 1);
    creel_mailbox_destroy(mailbox);
}

TEST(ids_skip_only_after_a_recovery)
{
    creel_mailbox_destroy(open_small(4, 0));
    for (uint64_t round = 1; round <= 3; round++) {
        creel_mailbox *mailbox = backend_open();
        put_text(mailbox, "job");
        const creel_receipt receipt = get_text(mailbox, "job");
        REQUIRE((round < 3 ? receipt.id == round : receipt.id > round) && stats_of(mailbox).put == round);
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
        (round == 2 ? abandon : creel_mailbox_destroy)(mailbox);
    }
}

TEST(damage_that_a_recovery_met_is_reported_until_a_salvage)
{
    creel_mailbox *mailbox = open_small(4, 0);
    put_text(mailbox, "bad");
    put_text(mailbox, "good");
    creel_file_block_at(&creel_file_of(mailbox)->layout, 0)->bytes[sizeof(creel_file_head)] ^= 1;
    abandon(mailbox);
    creel_mailbox_destroy(backend_open());
    mailbox = backend_open();
    REQUIRE_STATUS(creel_mailbox_check(mailbox, CREEL_NOWAIT), CREEL_DAMAGED);
    creel_mailbox_destroy(mailbox);

    const scratch_name saved = scratch_file("saved");
    creel_salvage_report report;
    REQUIRE_OK(creel_mailbox_salvage(fixture_path(), saved.path, &report));
    REQUIRE(report.saved == 1 && report.lost + report.damaged_blocks == 1);
    REQUIRE_STATUS(creel_mailbox_salvage(fixture_path(), saved.path, &report), CREEL_EXISTS);
    mailbox = open_existing(saved.path);
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    finish_text(mailbox, "good");
    creel_mailbox_destroy(mailbox);
}

TEST_EACH(a_resize_keeps_ids_order_counts_the_seal_and_the_inode, 2)
{
    write_stored(_i ? "1.2" : "1.1", SAMPLE_SEALED);
    const scratch_name other = scratch_file("link");
    REQUIRE_EQ(link(fixture_path(), other.path), 0);
    REQUIRE_OK(resize((creel_mailbox_options){.capacity = 1 << 17, .max_message = 1000}));
    REQUIRE_OK(resize((creel_mailbox_options){.capacity = 12 * CREEL_FILE_BLOCK, .max_taken = 3}));
    require_sample_at(other.path);

    creel_mailbox *mailbox = backend_open();
    const creel_mailbox_stats stats = stats_of(mailbox);
    REQUIRE(stats.capacity == stats.used && stats.max_message == 1000 && stats.max_taken == 3 &&
            stats.sealed);
    const uint64_t order[] = {18, 17, 19};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        REQUIRE_EQ(sample_get(mailbox, order[i]).deliveries, 2);
    creel_mailbox_destroy(mailbox);
}

TEST_EACH(a_resize_or_migration_that_cannot_be_done_loses_nothing, 2)
{
    write_stored(_i ? "1.2" : "1.1", SAMPLE_BUSY);
    REQUIRE_STATUS(resize((creel_mailbox_options){.capacity = 11 * CREEL_FILE_BLOCK}), CREEL_FULL);
    REQUIRE_STATUS(resize((creel_mailbox_options){.max_taken = 2}), CREEL_FULL);
    REQUIRE_STATUS(resize((creel_mailbox_options){.max_message = 100}), CREEL_TOO_BIG);
    disk.fallocate_error = ENOSPC;
    REQUIRE(resize((creel_mailbox_options){.capacity = 1 << 20}) == CREEL_SYSTEM && errno == ENOSPC);
    disk.fallocate_error = 0;
    require_sample_at(fixture_path());
}

TEST_EACH(a_file_that_is_open_is_not_resized, 2)
{
    write_stored("1.2", SAMPLE_BUSY);
    creel_mailbox *mailbox = _i ? open_to_read(fixture_path()) : backend_open();
    REQUIRE(resize((creel_mailbox_options){.capacity = 1 << 20}) == CREEL_SYSTEM && errno == EBUSY);
    REQUIRE_EQ(sample_list(mailbox), SAMPLE_UNFINISHED);
    creel_mailbox_destroy(mailbox);
}

TEST(a_salvaged_file_has_the_access_of_the_first)
{
    write_stored("1.2", SAMPLE_BUSY);
    REQUIRE_EQ(chmod(fixture_path(), 0460), 0);
    const scratch_name saved = scratch_file("saved");
    REQUIRE_OK(creel_mailbox_salvage(fixture_path(), saved.path, NULL));
    struct stat about;
    REQUIRE(stat(saved.path, &about) == 0 && (about.st_mode & 0777) == 0660);
    require_sample_at(saved.path);
}

TEST_EACH(a_recovery_migration_resize_or_salvage_without_memory_loses_nothing, 4)
{
    const scratch_name saved = scratch_file("saved");
    for (size_t granted = 0;; granted++) {
        write_stored(_i == 0 ? "1.1" : "1.2", SAMPLE_BUSY);
        unlink(saved.path);
        creel_mailbox *mailbox = NULL;
        test_refuse_allocations(granted, false);
        const creel_status status = _i < 2    ? creel_mailbox_open(&mailbox, fixture_path(), NULL)
                                    : _i == 2 ? resize((creel_mailbox_options){.max_taken = 9})
                                              : creel_mailbox_salvage(fixture_path(), saved.path, NULL);
        const bool was_refused = test_allow_allocations();
        creel_mailbox_destroy(mailbox);
        REQUIRE_STATUS(status, was_refused ? CREEL_NO_MEMORY : CREEL_OK);
        REQUIRE_EQ(test_blocks_alive(), 0);
        require_sample_at(fixture_path());
        if (!was_refused)
            return;
    }
}
