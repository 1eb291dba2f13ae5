/* A mailbox file that all the threads share through one handle. */
#include "proof/soak.h"

#include <creel/mailbox.h>
#include <unistd.h>

enum { MOST_WORDS = 40 };

static creel_mailbox *mailbox; /* NULL where the system has none */
static tally sum_put, sum_done;

static void open_mailbox(void)
{
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/creel-soak-%d", (int)getpid());
    const creel_mailbox_options options = {.mode = CREEL_CREATE_ONLY,
                                           .capacity = 1024,
                                           .max_taken = 3,
                                           .max_message = MOST_WORDS * sizeof(uint64_t)};
    const creel_status status = creel_mailbox_open(&mailbox, path, &options);
    EXPECT(status == CREEL_UNSUPPORTED || (status == CREEL_OK && unlink(path) == 0));
}

static void put_words(worker *self)
{
    uint64_t words[MOST_WORDS];
    const size_t count = 1 + choose(self, MOST_WORDS);
    const uint64_t value = choose(self, 1000000);
    for (size_t i = 0; i < count; i++)
        words[i] = value + i;
    const creel_status status = creel_mailbox_put(mailbox, words, count * sizeof *words, CREEL_NOWAIT);
    if (status == CREEL_OK)
        tally_add(&sum_put, value + count);
    else
        EXPECT(status == CREEL_FULL || status == CREEL_TIMEOUT);
}

static creel_status take_words(creel_timeout timeout, bool gives_back)
{
    uint64_t words[MOST_WORDS];
    creel_receipt receipt;
    const creel_status status = creel_mailbox_get(mailbox, words, sizeof words, &receipt, timeout);
    if (status != CREEL_OK)
        return status;
    const size_t count = (size_t)receipt.size / sizeof *words;
    EXPECT(words[count - 1] == words[0] + count - 1);
    if (gives_back)
        return creel_mailbox_give_back(mailbox, &receipt);
    tally_add(&sum_done, words[0] + count);
    return creel_mailbox_done(mailbox, &receipt);
}

/* Puts never wait and gets wait only briefly, so that the threads cannot all end up on one side. */
static void step_mailbox(worker *self)
{
    if (!mailbox)
        return;
    if (choose(self, 2)) {
        put_words(self);
        return;
    }
    const creel_status status = take_words(creel_ns((int64_t)choose(self, 200000)), choose(self, 4) == 0);
    EXPECT(status == CREEL_OK || status == CREEL_EMPTY || status == CREEL_TIMEOUT ||
           status == CREEL_CANCELLED);
}

static void audit_mailbox(void)
{
    if (!mailbox)
        return;
    EXPECT_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    while (take_words(CREEL_NOWAIT, false) == CREEL_OK)
        continue;
    EXPECT_OK(creel_mailbox_join(mailbox, CREEL_NOWAIT));
    EXPECT(tally_read(&sum_put) == tally_read(&sum_done));
    creel_mailbox_destroy(mailbox);
}

AREA(mailbox_area, open_mailbox, step_mailbox, NULL, audit_mailbox)
