/* The files in data/ were written by release 1.1. Every later release must open them, so never make them
 * again: add new ones. Also here is the damage that is quick enough for every detector. */
#include "mailbox/fixture.h"
#include "mailbox/samples.h"

#ifndef STORED_FILES /* the makefile gives the whole path */
#define STORED_FILES "tests/mailbox/data"
#endif

static void read_stored(file_image *image, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.mailbox", STORED_FILES, name);
    image_read(image, path);
}

static const char *const names[SAMPLE_KINDS] = {"1.1-busy", "1.1-sealed", "1.1-mid-put", "1.1-mid-done"};

TEST_EACH(files_from_release_1_1_still_open, SAMPLE_KINDS)
{
    file_image image;
    read_stored(&image, names[_i]);
    image_write(&image, fixture_path());
    creel_mailbox *mailbox = backend_open();
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    const creel_mailbox_stats stats = stats_of(mailbox);
    REQUIRE(stats.put == 23 && stats.done == 17 && stats.waiting == 6 && stats.taken == 0);
    REQUIRE(stats.capacity == 2560 && stats.max_message == 300 && stats.sealed == (_i == SAMPLE_SEALED));

    const uint64_t order[] = {18, 17, 19, 21, 22, 23};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const creel_receipt receipt = sample_get(mailbox, order[i]);
        REQUIRE_EQ(receipt.deliveries, order[i] < 20 ? 2 : 1);
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    }
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), _i == SAMPLE_SEALED ? CREEL_CLOSED : CREEL_EMPTY);
    creel_mailbox_destroy(mailbox);
}

/* So that release 1.1 can read what this one writes. Only the handle's random number may differ. */
TEST_EACH(the_same_calls_still_write_the_same_file, SAMPLE_KINDS)
{
    file_image stored, made;
    read_stored(&stored, names[_i]);
    sample_make(&made, (sample_kind)_i);
    REQUIRE_EQ(made.size, stored.size);
    const size_t leases_end = (size_t)image_layout(&made).ring_at;
    for (size_t at = 0; at < made.size; at += 8) {
        uint64_t ours, theirs;
        memcpy(&ours, &made.bytes[at], 8);
        memcpy(&theirs, &stored.bytes[at], 8);
        REQUIRE(ours == theirs || (at >= sizeof(creel_file_header) && at < leases_end &&
                                   creel_is_handle_number(ours) && creel_is_handle_number(theirs)));
    }
}

TEST(seeded_damage_is_refused_reported_or_harmless)
{
    file_image samples[SAMPLE_KINDS];
    for (int kind = 0; kind < SAMPLE_KINDS; kind++)
        read_stored(&samples[kind], names[kind]);
    size_t outcomes[OUTCOME_KINDS] = {0};
    for (uint64_t seed = 0; seed < test_scale(2000, 200); seed++) {
        file_image image = samples[seed % SAMPLE_KINDS];
        sample_damage(&image, seed);
        outcomes[sample_judge(&image, (sample_kind)(seed % SAMPLE_KINDS))]++;
    }
    REQUIRE(outcomes[OUTCOME_REFUSED] > 0 && outcomes[OUTCOME_REPORTED] > 0 &&
            outcomes[OUTCOME_HARMLESS] > 0);
}

TEST(damage_to_an_open_file_gives_no_wrong_byte)
{
    file_image image;
    read_stored(&image, names[SAMPLE_BUSY]);
    const size_t end = (size_t)image_layout(&image).blocks_at;
    for (size_t offset = 128; offset < end; offset += test_scale(4, 28)) {
        sample_exercise_open(&image, offset, 1);
        sample_exercise_open(&image, offset + 3, 0x40);
    }
}
