/* Looking into a mailbox file: for_each, and handles that only read. */
#include "mailbox/file.h"
#include "mailbox/fixture.h"

#include <fcntl.h>
#include <unistd.h>

struct listing {
    creel_mailbox *to_drain;
    size_t count, limit;
    creel_message messages[8];
};

static bool list_message(const creel_message *message, void *ctx)
{
    struct listing *listing = ctx;
    REQUIRE(message->body.size == 3 && memcmp(message->body.data, "job", 3) == 0);
    listing->messages[listing->count++] = *message;
    while (listing->to_drain && stats_of(listing->to_drain).waiting > 0)
        finish_text(listing->to_drain, "job");
    return listing->count != listing->limit;
}

static creel_mailbox *open_with_jobs(size_t count)
{
    creel_mailbox *mailbox = open_small(8, 0);
    for (size_t i = 0; i < count; i++)
        put_text(mailbox, "job");
    return mailbox;
}

TEST_EACH(for_each_shows_the_state_of_each_message_and_takes_none, 2)
{
    creel_mailbox *mailbox = open_with_jobs(5), *looker = _i ? open_to_read(fixture_path()) : backend_open();
    finish_text(mailbox, "job");
    get_text(mailbox, "job");
    const creel_receipt resting = get_text(mailbox, "job");
    REQUIRE_OK(creel_mailbox_give_back_after(mailbox, &resting, SOON));
    creel_mailbox *dead = backend_open();
    get_text(dead, "job");
    abandon(dead);

    struct listing listing = {0};
    REQUIRE_OK(creel_mailbox_for_each(looker, list_message, &listing));
    const creel_message_state states[] = {CREEL_TAKEN, CREEL_RESTING, CREEL_WAITING, CREEL_WAITING};
    REQUIRE_EQ(listing.count, COUNT_OF(states));
    for (size_t i = 0; i < listing.count; i++) {
        const creel_message *message = &listing.messages[i];
        REQUIRE(message->id == i + 2 && message->state == states[i] && message->deliveries == (i < 3));
        REQUIRE_EQ(message->holder, i == 0 ? getpid() : 0);
    }
    const creel_mailbox_stats stats = stats_of(looker);
    REQUIRE(stats.put == 5 && stats.done == 1 && stats.taken == 1 && stats.waiting == 3);
    creel_mailbox_destroy(looker);
    creel_mailbox_destroy(mailbox);
}

TEST(a_visitor_may_stop_or_use_the_mailbox)
{
    creel_mailbox *mailbox = open_with_jobs(4);
    struct listing stopped = {.limit = 2}, draining = {.to_drain = mailbox};
    REQUIRE_OK(creel_mailbox_for_each(mailbox, list_message, &stopped));
    REQUIRE_OK(creel_mailbox_for_each(mailbox, list_message, &draining));
    REQUIRE(stopped.count == 2 && draining.count == 1);
    REQUIRE_STATUS(creel_mailbox_for_each(mailbox, NULL, NULL), CREEL_INVALID);
    creel_mailbox_destroy(mailbox);
}

TEST(a_handle_that_only_reads_changes_and_repairs_nothing)
{
    REQUIRE_STATUS(creel_mailbox_open(&(creel_mailbox *){NULL}, fixture_path(),
                                      &(creel_mailbox_options){.mode = CREEL_READ_ONLY}),
                   CREEL_NOT_FOUND);
    abandon(open_with_jobs(2));
    file_image before, after;
    image_read(&before, fixture_path());
    creel_mailbox *reader = open_to_read(fixture_path());
    REQUIRE_EQ(fcntl(creel_file_of(reader)->mapped_fd, F_GETFL) & O_ACCMODE, O_RDONLY);
    REQUIRE_EQ(stats_of(reader).waiting, 2);
    REQUIRE_OK(creel_mailbox_check(reader, CREEL_NOWAIT));
    REQUIRE_STATUS(creel_mailbox_put(reader, "", 0, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(try_get(reader, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_seal(reader), CREEL_INVALID);
    creel_mailbox_destroy(reader);
    image_read(&after, fixture_path());
    REQUIRE(image_equals(&before, &after));
}

static bool require_whole(const creel_message *message, void *unused)
{
    (void)unused;
    REQUIRE(message->body.size == sample_size(message->id));
    REQUIRE(has_pattern(message->body.data, message->body.size, message->id));
    return true;
}

static void use_or_watch(size_t index, void *mailbox)
{
    creel_mailbox *reader = index > 0 ? open_to_read(fixture_path()) : NULL;
    for (uint64_t id = 1; id <= (reader ? test_scale(2000, 20) : test_scale(50000, 100)); id++) {
        if (reader) {
            REQUIRE_OK(creel_mailbox_for_each(reader, require_whole, NULL));
            REQUIRE_OK(creel_mailbox_check(reader, CREEL_NOWAIT));
            const creel_mailbox_stats stats = stats_of(reader);
            REQUIRE(stats.waiting + stats.taken <= 1);
        } else {
            sample_put(mailbox, id);
            const creel_receipt receipt = sample_get(mailbox, id);
            REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
        }
    }
    creel_mailbox_destroy(reader);
}

TEST(a_reader_takes_no_change_in_progress_for_damage)
{
    creel_mailbox *mailbox = open_small(4, 0);
    test_run_threads(2, use_or_watch, mailbox);
    creel_mailbox_destroy(mailbox);
}
