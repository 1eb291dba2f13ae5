/* Power cuts, simulated. A life makes seeded calls on one file, and images of cuts are drawn all along it.
 * Each image is judged by what had been promised at its moment. One of them then starts the next life, so
 * that recovery is cut too. */
#include "mailbox/disk.h"
#include "mailbox/file.h"
#include "mailbox/fixture.h"
#include "mailbox/label.h"
#include "mailbox/samples.h"

#include <stdlib.h>
#include <unistd.h>

/* Messages are numbered in the order of their puts. Below this, each number has a size of its own. */
enum { MOST_MESSAGES = 250, LIVES = 4, STEPS = 16, CUTS_IN_A_LIFE = 24, MOST_HELD = 4 };

typedef enum promise { ABSENT, EITHER, PRESENT } promise;
typedef enum phase { IN_USE, CREATING, RECOVERING, MIGRATING, RESIZING, SALVAGING, CLOSING, PHASES } phase;

struct promises {
    promise file, seal, clean_mark;
    promise messages[MOST_MESSAGES];
    uint64_t ids[MOST_MESSAGES], highest_id; /* that some consumer has seen */
    size_t next_message;
};

struct cut {
    file_image image;
    bool has_file;
    phase phase;
    struct promises promises;
};

/* The first handle syncs its puts, and the second does not. */
struct user {
    creel_mailbox *mailbox;
    promise after_sync[MOST_MESSAGES]; /* what its next sync will promise, unless that is EITHER */
    creel_receipt held[MOST_HELD];
    size_t held_count;
};

static struct life {
    uint64_t seed;
    phase phase;
    struct promises promises;
    struct user users[2];
    struct cut cuts[CUTS_IN_A_LIFE];
    size_t chances; /* for a cut, so far */
} life;

static size_t draw(size_t bound)
{
    return test_random(&life.seed, bound);
}

/* Every chance is equally likely to be among those that are kept. */
static void offer_cut(void)
{
    const size_t place = life.chances < CUTS_IN_A_LIFE ? life.chances : draw(life.chances + 1);
    life.chances++;
    if (place >= CUTS_IN_A_LIFE)
        return;
    struct cut *cut = &life.cuts[place];
    cut->has_file = disk_cut(&cut->image, &life.seed);
    cut->phase = life.phase;
    cut->promises = life.promises;
}

static size_t number_of(const void *body, uint64_t size)
{
    size_t number = 1;
    while (number < MOST_MESSAGES && sample_size(number) != size)
        number++;
    REQUIRE(number < MOST_MESSAGES && has_pattern(body, (size_t)size, number));
    return number;
}

static void note_id(struct promises *promises, size_t number, uint64_t id)
{
    REQUIRE(promises->ids[number] == id || (promises->ids[number] == 0 && id != 0));
    for (size_t other = 1; other < promises->next_message; other++)
        REQUIRE(other == number || promises->ids[other] != id);
    promises->ids[number] = id;
    promises->highest_id = id > promises->highest_id ? id : promises->highest_id;
}

struct listing {
    struct promises *promises;
    bool is_there[MOST_MESSAGES];
    size_t last;
};

static bool note_listed(const creel_message *message, void *ctx)
{
    struct listing *listing = ctx;
    const size_t number = number_of(message->body.data, message->body.size);
    REQUIRE(number > listing->last);
    listing->last = number;
    listing->is_there[number] = true;
    note_id(listing->promises, number, message->id);
    return true;
}

static promise settle(promise promised, bool is_so)
{
    REQUIRE(promised == EITHER || is_so == (promised == PRESENT));
    return is_so ? PRESENT : ABSENT;
}

/* A lone open syncs the whole file, so from then on nothing is in doubt. */
static void require_promises_kept(creel_mailbox *mailbox, struct promises *promises)
{
    struct listing listing = {.promises = promises};
    REQUIRE_OK(creel_mailbox_for_each(mailbox, note_listed, &listing));
    for (size_t i = 0; i < MOST_MESSAGES; i++)
        promises->messages[i] = settle(promises->messages[i], listing.is_there[i]);
    promises->seal = settle(promises->seal, stats_of(mailbox).sealed);
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
}

static void open_users(phase during)
{
    life.phase = during;
    life.promises.clean_mark = EITHER;
    for (size_t i = 0; i < COUNT_OF(life.users); i++) {
        struct user *user = &life.users[i];
        const creel_mailbox_options options = {.capacity = 24 * CREEL_FILE_BLOCK,
                                               .max_taken = 2 * MOST_HELD,
                                               .max_message = SAMPLE_MAX_MESSAGE,
                                               .skip_sync = i == 1};
        REQUIRE_OK(creel_mailbox_open(&user->mailbox, fixture_path(), &options));
        user->held_count = 0;
        for (size_t number = 0; number < MOST_MESSAGES; number++)
            user->after_sync[number] = EITHER;
    }
    life.promises.file = PRESENT;
    require_promises_kept(life.users[0].mailbox, &life.promises);
    offer_cut();
    life.phase = IN_USE;
}

static void close_users(bool are_killed)
{
    life.phase = CLOSING;
    for (size_t i = 0; i < COUNT_OF(life.users); i++)
        (are_killed ? abandon : creel_mailbox_destroy)(life.users[i].mailbox);
    life.promises.clean_mark = are_killed ? EITHER : PRESENT;
    offer_cut();
    life.promises.clean_mark = EITHER;
}

static void put_some(struct user *user)
{
    static unsigned char bodies[3][SAMPLE_MAX_MESSAGE];
    creel_key batch[3];
    const size_t first = life.promises.next_message, count = 1 + draw(3);
    REQUIRE(first + count <= MOST_MESSAGES);
    life.promises.next_message += count;
    for (size_t i = 0; i < count; i++) {
        fill_pattern(bodies[i], sample_size(first + i), first + i);
        batch[i] = creel_bytes(bodies[i], sample_size(first + i));
        life.promises.messages[first + i] = EITHER;
    }
    size_t done;
    const creel_status status = creel_mailbox_put_many(user->mailbox, batch, count, &done, CREEL_NOWAIT);
    REQUIRE(status == CREEL_OK || status == CREEL_FULL || status == CREEL_CLOSED);
    for (size_t i = 0; i < count; i++) {
        if (i >= done || user == &life.users[0])
            life.promises.messages[first + i] = i < done ? PRESENT : ABSENT;
        else
            user->after_sync[first + i] = PRESENT;
    }
}

static void get_one(struct user *user)
{
    unsigned char body[SAMPLE_MAX_MESSAGE];
    creel_receipt *receipt = &user->held[user->held_count];
    if (user->held_count == MOST_HELD ||
        creel_mailbox_get(user->mailbox, body, sizeof body, receipt, CREEL_NOWAIT) != CREEL_OK)
        return;
    note_id(&life.promises, number_of(body, receipt->size), receipt->id);
    user->held_count++;
}

static void end_a_delivery(struct user *user)
{
    if (user->held_count == 0)
        return;
    const size_t place = draw(user->held_count);
    const creel_receipt receipt = user->held[place];
    user->held[place] = user->held[--user->held_count];
    if (draw(5) == 0) {
        REQUIRE_OK(creel_mailbox_give_back(user->mailbox, &receipt));
        return;
    }
    size_t number = 1;
    while (life.promises.ids[number] != receipt.id)
        number++;
    life.promises.messages[number] = life.users[1].after_sync[number] = EITHER;
    user->after_sync[number] = ABSENT;
    REQUIRE_OK(creel_mailbox_done(user->mailbox, &receipt));
}

static void sync_user(struct user *user)
{
    REQUIRE_OK(creel_mailbox_sync(user->mailbox));
    for (size_t number = 0; number < MOST_MESSAGES; number++)
        if (user->after_sync[number] != EITHER)
            life.promises.messages[number] = user->after_sync[number];
}

/* Counts millions of messages as put and done, so that the next put needs more ids. */
static void use_up_ids(struct user *user)
{
    const creel_file_layout *layout = &creel_file_of(user->mailbox)->layout;
    creel_file_ledger *ledger = creel_file_ledger_of(layout);
    const uint64_t left = layout->control->id_limit - layout->control->last_id;
    layout->control->last_id += left;
    ledger->delivered += left;
    ledger->done += left;
    put_some(user);
    REQUIRE_OK(
        creel_mailbox_for_each(user->mailbox, note_listed, &(struct listing){.promises = &life.promises}));
}

static void resize_or_salvage(void)
{
    close_users(draw(2));
    life.phase = draw(3) ? RESIZING : SALVAGING;
    if (life.phase == RESIZING) {
        const creel_mailbox_options sizes = {.capacity = (12 + draw(24)) * CREEL_FILE_BLOCK};
        const creel_status status = creel_mailbox_resize(fixture_path(), &sizes);
        REQUIRE(status == CREEL_OK || status == CREEL_FULL);
    } else {
        const scratch_name old = scratch_file("old");
        REQUIRE_EQ(rename(fixture_path(), old.path), 0);
        life.promises.file = EITHER;
        REQUIRE_OK(creel_mailbox_salvage(old.path, fixture_path(), NULL));
        life.promises.file = PRESENT;
    }
    offer_cut();
    open_users(life.phase);
}

static void take_step(void)
{
    struct user *user = &life.users[draw(2)];
    const size_t choice = draw(100);
    if (choice < 35) {
        put_some(user);
    } else if (choice < 80) {
        get_one(user);
        get_one(user);
        end_a_delivery(user);
        end_a_delivery(user);
    } else if (choice < 86) {
        sync_user(user);
    } else if (choice < 90) {
        use_up_ids(user);
    } else if (choice < 94) {
        close_users(choice % 2);
        open_users(choice % 2 ? RECOVERING : IN_USE);
    } else if (choice < 99) {
        resize_or_salvage();
    } else {
        life.promises.seal = life.promises.seal == PRESENT ? PRESENT : EITHER;
        REQUIRE_OK(creel_mailbox_seal(user->mailbox));
        life.promises.seal = PRESENT;
    }
    offer_cut();
}

/* Returns the id of a message that is put after the others have been done. */
static uint64_t next_id(creel_mailbox *mailbox)
{
    unsigned char body[SAMPLE_MAX_MESSAGE];
    creel_receipt receipt;
    while (creel_mailbox_get(mailbox, body, sizeof body, &receipt, CREEL_NOWAIT) == CREEL_OK)
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    put_text(mailbox, "next");
    return get_text(mailbox, "next").id;
}

static void judge_cut(struct cut *cut)
{
    struct promises promises = cut->promises;
    settle(promises.file, cut->has_file);
    if (!cut->has_file)
        return;
    if (promises.clean_mark == PRESENT) {
        const creel_file_layout layout = image_layout(&cut->image);
        REQUIRE(creel_record_read(&layout).is_clean);
    }
    const scratch_name file = scratch_file("cut");
    image_write(&cut->image, file.path);
    creel_mailbox *mailbox = open_existing(file.path);
    require_promises_kept(mailbox, &promises);
    REQUIRE(promises.seal == PRESENT || next_id(mailbox) > promises.highest_id);
    creel_mailbox_destroy(mailbox);
}

/* A third of the files start as one of release 1.1's. Returns what the first open will have to do. */
static phase start_file(uint64_t seed)
{
    unlink(fixture_path());
    life.promises = (struct promises){.file = EITHER, .next_message = 1};
    if (seed % 3 > 0)
        return CREATING;
    static file_image image;
    const sample_kind kind = (sample_kind)(seed / 3 % SAMPLE_KINDS);
    read_stored(&image, "1.1", kind);
    image_write(&image, fixture_path());
    life.promises = (struct promises){.file = PRESENT,
                                      .seal = kind == SAMPLE_SEALED ? PRESENT : ABSENT,
                                      .highest_id = SAMPLE_LAST_ID,
                                      .next_message = SAMPLE_LAST_ID + 1};
    for (size_t id = 1; id <= SAMPLE_LAST_ID; id++) {
        life.promises.messages[id] = SAMPLE_UNFINISHED >> id & 1 ? PRESENT : ABSENT;
        life.promises.ids[id] = id;
    }
    return MIGRATING;
}

static size_t judge_lives(uint64_t seed, size_t judged[PHASES])
{
    life.seed = seed;
    size_t total = 0;
    phase first = start_file(seed);
    for (int i = 0; i < LIVES; i++, first = RECOVERING) {
        life.chances = 0;
        disk_record(fixture_path(), offer_cut);
        open_users(first);
        for (size_t steps = 1 + draw(STEPS); steps > 0; steps--)
            take_step();
        close_users(draw(2));
        disk_stop_recording();

        const size_t count = creel_min(life.chances, CUTS_IN_A_LIFE);
        for (size_t j = 0; j < count; j++, total++) {
            judge_cut(&life.cuts[j]);
            judged[life.cuts[j].phase]++;
        }
        const struct cut *next = &life.cuts[draw(count)];
        if (!next->has_file)
            break;
        image_write(&next->image, fixture_path());
        life.promises = next->promises;
        life.promises.file = PRESENT;
    }
    return total;
}

TEST(no_power_cut_breaks_a_promise)
{
    const char *asked = getenv("CREEL_CUTS");
    const size_t wanted = asked ? strtoul(asked, NULL, 10) : test_scale(10000, 100);
    size_t judged[PHASES] = {0}, total = 0;
    for (uint64_t seed = 0; total < wanted; seed++)
        total += judge_lives(seed, judged);
    printf("%zu cuts: %zu in use, %zu creating, %zu recovering, %zu migrating, %zu resizing, %zu salvaging, "
           "%zu closing\n",
           total, judged[IN_USE], judged[CREATING], judged[RECOVERING], judged[MIGRATING], judged[RESIZING],
           judged[SALVAGING], judged[CLOSING]);
    for (size_t i = 0; wanted >= 10000 && i < PHASES; i++)
        REQUIRE(judged[i] >= 100);
}
