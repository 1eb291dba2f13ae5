/* The mailbox and a pipe. */
#include "channel.h"

#include <creel/mailbox.h>
#include <fcntl.h>
#include <unistd.h>

static creel_mailbox *mailbox;

/* Boost keeps its queues in this folder too. */
const char *mailbox_path(void)
{
    static char path[64];
    if (!path[0])
        snprintf(path, sizeof path, "/dev/shm/creel-bench-%d", (int)getpid());
    return path;
}

static void mailbox_create(size_t size, size_t depth)
{
    const creel_mailbox_options options = {
        .mode = CREEL_CREATE_ONLY, .capacity = depth * ((size + 32 + 127) / 128 * 128), .max_message = size};
    CHECK(creel_mailbox_open(&mailbox, mailbox_path(), &options) == CREEL_OK);
}

static void mailbox_attach(void)
{
    creel_mailbox_destroy(mailbox);
    CHECK(creel_mailbox_open(&mailbox, mailbox_path(), NULL) == CREEL_OK);
}

static void mailbox_send(const void *message, size_t size)
{
    CHECK(creel_mailbox_put(mailbox, message, size, CREEL_FOREVER) == CREEL_OK);
}

static void mailbox_receive(void *message, size_t size)
{
    creel_receipt receipt;
    CHECK(creel_mailbox_get(mailbox, message, size, &receipt, CREEL_FOREVER) == CREEL_OK &&
          receipt.size == size);
    CHECK(creel_mailbox_done(mailbox, &receipt) == CREEL_OK);
}

static void mailbox_destroy(void)
{
    creel_mailbox_destroy(mailbox);
    unlink(mailbox_path());
}

const channel mailbox_channel = {"mailbox",    mailbox_create,  mailbox_attach,
                                 mailbox_send, mailbox_receive, mailbox_destroy};

/* Writes of up to PIPE_BUF bytes are atomic, and all have one size, so each read gets one whole message. */
static int ends[2];

static void pipe_create(size_t size, size_t depth)
{
    CHECK(pipe(ends) == 0 && fcntl(ends[0], F_SETPIPE_SZ, (int)(size * depth)) > 0);
}

static void pipe_attach(void)
{
}

static void pipe_send(const void *message, size_t size)
{
    CHECK(write(ends[1], message, size) == (ssize_t)size);
}

static void pipe_receive(void *message, size_t size)
{
    CHECK(read(ends[0], message, size) == (ssize_t)size);
}

static void pipe_destroy(void)
{
    close(ends[0]);
    close(ends[1]);
}

const channel pipe_channel = {"pipe", pipe_create, pipe_attach, pipe_send, pipe_receive, pipe_destroy};

/* boost.cc replaces this where it can be built. */
__attribute__((weak)) const channel boost_channel = {.name = "Boost"};
