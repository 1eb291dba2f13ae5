/* Threads that share a handle on a mailbox file. No process dies here, so the tick must never be needed: a
 * sleep that runs to its end is a lost wake-up. */
#include "proof/explorer/explorer.h"
#include "proof/explorer/futex.h"

#include <creel/mailbox.h>
#include <unistd.h>

enum { SIDE = 2, EACH = 2 };

static struct {
    creel_mailbox *mailbox;
    unsigned put, done;
} world;

static void put_some(void *unused)
{
    (void)unused;
    const creel_key batch[EACH] = {creel_str("a"), creel_str("b")};
    for (size_t left = EACH, done; left > 0; left -= done) {
        const creel_status status =
            creel_mailbox_put_many(world.mailbox, batch, one_in(2) ? left : 1, &done, CREEL_FOREVER);
        world.put += (unsigned)done;
        if (status == CREEL_CLOSED)
            return;
        REQUIRE_OK(status);
    }
}

static void work_until_closed(void *unused)
{
    (void)unused;
    for (;;) {
        char byte;
        creel_receipt receipt;
        const creel_status status = creel_mailbox_get(world.mailbox, &byte, 1, &receipt, CREEL_FOREVER);
        if (status == CREEL_CLOSED) {
            const unsigned done = world.done;
            creel_mailbox_stats stats;
            REQUIRE_OK(creel_mailbox_get_stats(world.mailbox, &stats));
            REQUIRE(stats.done == stats.put && done == stats.put);
            return;
        }
        REQUIRE_OK(status);
        const bool gives_back = receipt.deliveries <= 2 && one_in(4);
        world.done += !gives_back;
        REQUIRE_OK((gives_back ? creel_mailbox_give_back : creel_mailbox_done)(world.mailbox, &receipt));
    }
}

SCENARIO(mailbox_needs_no_tick)
{
    make_clock_patient();
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/creel-explore-%d", (int)getpid());
    const creel_mailbox_options options = {
        .mode = CREEL_CREATE_ONLY, .capacity = 128 * (1 + (size_t)choose(2)), .max_taken = 1 + choose(2)};
    const creel_status status = creel_mailbox_open(&world.mailbox, path, &options);
    if (status == CREEL_UNSUPPORTED)
        return;
    REQUIRE(status == CREEL_OK && unlink(path) == 0);
    world.put = world.done = 0;

    actor *putters[SIDE];
    for (size_t i = 0; i < SIDE; i++) {
        putters[i] = spawn(put_some, NULL);
        spawn(work_until_closed, NULL);
    }
    if (one_in(2)) { /* otherwise the seal races with the puts */
        for (size_t i = 0; i < SIDE; i++)
            join(putters[i]);
        REQUIRE_OK(creel_mailbox_join(world.mailbox, CREEL_FOREVER));
        REQUIRE_EQ(world.done, SIDE * EACH);
    }
    REQUIRE_OK(creel_mailbox_seal(world.mailbox));
    join_all();
    REQUIRE_EQ(futex_timeouts(), 0);
    REQUIRE_EQ(world.done, world.put);
    creel_mailbox_destroy(world.mailbox);
}
