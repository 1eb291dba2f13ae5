/* The mailbox and a pipe. */
#include "channel.h"

#include <creel/mailbox.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

static char path[64];

void use_folder(const char *folder)
{
    snprintf(path, sizeof path, "%s/creel-bench-%d", folder, (int)getpid());
}

const char *channel_path(void)
{
    return path;
}

/* Both builds are called through such a table. */
static struct library {
    __typeof__(creel_mailbox_open_sized) *open;
    __typeof__(creel_mailbox_destroy) *destroy;
    __typeof__(creel_mailbox_put) *put;
    __typeof__(creel_mailbox_get) *get;
    __typeof__(creel_mailbox_done) *done;
} library, baseline;

static creel_mailbox *mailbox;

static void create_with(struct library chosen, size_t size, size_t depth)
{
    const creel_mailbox_options options = {
        .mode = CREEL_CREATE_ONLY, .capacity = depth * ((size + 32 + 127) / 128 * 128), .max_message = size};
    library = chosen;
    CHECK(library.open(&mailbox, path, &options, sizeof options) == CREEL_OK);
}

static void mailbox_create(size_t size, size_t depth)
{
    create_with((struct library){creel_mailbox_open_sized, creel_mailbox_destroy, creel_mailbox_put,
                                 creel_mailbox_get, creel_mailbox_done},
                size, depth);
}

static void mailbox_attach(void)
{
    library.destroy(mailbox);
    CHECK(library.open(&mailbox, path, NULL, 0) == CREEL_OK);
}

static void mailbox_send(const void *message, size_t size)
{
    CHECK(library.put(mailbox, message, size, CREEL_FOREVER) == CREEL_OK);
}

static void mailbox_receive(void *message, size_t size)
{
    creel_receipt receipt;
    CHECK(library.get(mailbox, message, size, &receipt, CREEL_FOREVER) == CREEL_OK && receipt.size == size);
    CHECK(library.done(mailbox, &receipt) == CREEL_OK);
}

static void mailbox_destroy(void)
{
    library.destroy(mailbox);
    unlink(path);
}

static void mailbox_send_batch(const void *messages, size_t size, size_t count)
{
    creel_key batch[LARGEST_BATCH];
    for (size_t i = 0; i < count; i++)
        batch[i] = creel_bytes((const char *)messages + i * size, size);
    CHECK(creel_mailbox_put_many(mailbox, batch, count, NULL, CREEL_FOREVER) == CREEL_OK);
}

static size_t mailbox_count(void)
{
    creel_mailbox_stats stats;
    CHECK(creel_mailbox_get_stats(mailbox, &stats) == CREEL_OK);
    return (size_t)stats.waiting;
}

const channel mailbox_channel = {"mailbox",       mailbox_create,  mailbox_attach,     mailbox_send,
                                 mailbox_receive, mailbox_destroy, mailbox_send_batch, mailbox_count};

static void baseline_create(size_t size, size_t depth)
{
    create_with(baseline, size, depth);
}

const channel *load_baseline(const char *name)
{
    void *loaded = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (!loaded)
        fail("%s", dlerror());
    void *const calls[] = {dlsym(loaded, "creel_mailbox_open_sized"), dlsym(loaded, "creel_mailbox_destroy"),
                           dlsym(loaded, "creel_mailbox_put"), dlsym(loaded, "creel_mailbox_get"),
                           dlsym(loaded, "creel_mailbox_done")};
    memcpy(&baseline, calls, sizeof baseline);
    CHECK(baseline.open && baseline.open != creel_mailbox_open_sized);
    static const channel other = {"baseline",      baseline_create, mailbox_attach, mailbox_send,
                                  mailbox_receive, mailbox_destroy, NULL,           NULL};
    return &other;
}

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

const channel pipe_channel = {"pipe",       pipe_create,  pipe_attach, pipe_send,
                              pipe_receive, pipe_destroy, NULL,        NULL};

/* boost.cc and sqlite.c replace these where they can be built. */
__attribute__((weak)) const channel sqlite_channel = {.name = "SQLite"};
__attribute__((weak)) const channel boost_channel = {.name = "Boost"};
