/* The files in data/ were written by the releases that they are named after. Every later release must open
 * them, so never make them again: add new ones. Also here is the damage that is quick enough for every
 * detector. */
#include "mailbox/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const char *const releases[] = {"1.1", "1.2"};
enum { STORED_COUNT = COUNT_OF(releases) * SAMPLE_KINDS };

static sample_kind read_nth(file_image *image, size_t index)
{
    const sample_kind kind = (sample_kind)(index % SAMPLE_KINDS);
    read_stored(image, releases[index / SAMPLE_KINDS], kind);
    return kind;
}

static void require_sample(creel_mailbox *mailbox, sample_kind kind)
{
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    const creel_mailbox_stats stats = stats_of(mailbox);
    REQUIRE(stats.put == 23 && stats.done == 17 && stats.waiting == 6 && stats.taken == 0);
    REQUIRE(stats.capacity == 2560 && stats.max_message == 300 && stats.sealed == (kind == SAMPLE_SEALED));
    REQUIRE(stats.max_taken == 6 && stats.used == 12 * CREEL_FILE_BLOCK);
    REQUIRE_EQ(sample_list(mailbox), SAMPLE_UNFINISHED);
}

static void require_file_is(const file_image *image)
{
    file_image now;
    image_read(&now, fixture_path());
    REQUIRE(image_equals(image, &now));
}

TEST_EACH(files_from_each_release_still_open, STORED_COUNT)
{
    file_image image;
    const sample_kind kind = read_nth(&image, (size_t)_i);
    image_write(&image, fixture_path());
    creel_mailbox *mailbox = open_to_read(fixture_path());
    require_sample(mailbox, kind);
    creel_mailbox_destroy(mailbox);
    require_file_is(&image);

    mailbox = backend_open();
    require_sample(mailbox, kind);
    const uint64_t order[] = {18, 17, 19, 21, 22, 23};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const creel_receipt receipt = sample_get(mailbox, order[i]);
        REQUIRE_EQ(receipt.deliveries, order[i] < 20 ? 2 : 1);
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    }
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), kind == SAMPLE_SEALED ? CREEL_CLOSED : CREEL_EMPTY);
    creel_mailbox_destroy(mailbox);
}

/* The contents change under a handle that is open, so there is no lone opener to rebuild the index. */
TEST_EACH(a_survivor_finishes_what_the_dead_committed, 2)
{
    const sample_kind kind = _i ? SAMPLE_MID_PUT : SAMPLE_MID_DONE;
    file_image image;
    read_stored(&image, "1.2", kind);
    image_write(&image, fixture_path());
    creel_mailbox *mailbox = backend_open();
    image_write(&image, fixture_path());
    require_sample(mailbox, kind);
    creel_mailbox_destroy(mailbox);
}

/* The test takes the locks that such a process has. */
TEST(a_file_that_release_1_1_has_open_is_not_migrated)
{
    file_image image;
    read_stored(&image, "1.1", SAMPLE_BUSY);
    image_write(&image, fixture_path());
    const int fd = open(fixture_path(), O_RDWR);
    REQUIRE_EQ(creel_os_lock_byte(fd, 0, CREEL_BYTE_SHARED), 0);
    REQUIRE_EQ(creel_os_lock_byte(fd, 3 * CREEL_FILE_FIRST_HANDLE, CREEL_BYTE_EXCLUSIVE), 0);
    creel_mailbox *mailbox;
    REQUIRE_STATUS(creel_mailbox_open(&mailbox, fixture_path(), NULL), CREEL_SYSTEM);
    REQUIRE_EQ(errno, EBUSY);
    require_file_is(&image);
    close(fd);
    creel_mailbox_destroy(backend_open());
}

TEST(seeded_damage_is_refused_reported_or_harmless)
{
    static file_image samples[STORED_COUNT];
    for (size_t i = 0; i < STORED_COUNT; i++)
        read_nth(&samples[i], i);
    size_t outcomes[OUTCOME_KINDS] = {0};
    for (uint64_t seed = 0; seed < test_scale(2000, 100); seed++) {
        file_image image = samples[seed % STORED_COUNT];
        sample_damage(&image, seed);
        outcomes[sample_judge(&image, &samples[seed % STORED_COUNT])]++;
    }
    REQUIRE(outcomes[OUTCOME_REFUSED] > 0 && outcomes[OUTCOME_REPORTED] > 0 &&
            outcomes[OUTCOME_HARMLESS] > 0);
}

/* The judge requires that a salvage saves each message that had no block in the sector. */
TEST_EACH(a_lost_sector_costs_only_its_own_messages_and_is_never_silent, SAMPLE_KINDS)
{
    file_image sound;
    read_stored(&sound, "1.2", (sample_kind)_i);
    for (size_t at = 0; at < sound.size; at += CREEL_FILE_SECTOR) {
        file_image image = sound;
        memset(image.bytes + at, 0, CREEL_FILE_SECTOR);
        REQUIRE(sample_judge(&image, &sound) != OUTCOME_AS_TORN);
    }
}

TEST(damage_to_an_open_file_gives_no_wrong_byte)
{
    file_image image;
    read_stored(&image, "1.2", SAMPLE_BUSY);
    const size_t end = (size_t)image_layout(&image).blocks_at;
    for (size_t offset = 128; offset < end; offset += test_scale(4, 60)) {
        sample_exercise_open(&image, offset, 1);
        sample_exercise_open(&image, offset + 3, 0x40);
    }
}
