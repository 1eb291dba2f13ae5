/* Recovery from a death at every instruction.
 *
 * A child makes one call, a single instruction at a time. Whenever the file has changed, a copy of it is what
 * killing the child there would have left. Each copy must recover to the state before the call or the state
 * after it, and never go back from one to the other. Then recovery from that copy is stepped in the same way,
 * and each copy taken during it must give the same state. */
#include "mailbox/file.h"
#include "mailbox/label.h"
#include "mailbox/messages.h"
#include "mailbox/samples.h"
#include "mailbox/standalone.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77, MOST_COPIES = 2000, MOST_STEPS = 1000000, MOST_IDS = 32 };

/* What survivors find. */
struct state {
    uint64_t put, done, sealed, present, resting;
    uint64_t deliveries[MOST_IDS];
};

static scratch_name stepped, copied;
static size_t steps, copies_of_calls, copies_of_recovery;

static bool note_message(const creel_message *message, void *ctx)
{
    struct state *state = ctx;
    REQUIRE(message->id < MOST_IDS);
    state->deliveries[message->id] = message->deliveries;
    state->resting |= (uint64_t)(message->state == CREEL_RESTING) << message->id;
    return true;
}

/* With `opened_as`, the handle was already open when the other died, and so takes over its locks. Otherwise
 * it is a lone opener, which rebuilds the index. */
static creel_mailbox *open_survivor(const char *path, const file_image *image, const file_image *opened_as)
{
    image_write(opened_as ? opened_as : image, path);
    creel_mailbox *mailbox = open_existing(path);
    if (opened_as)
        image_write(image, path);
    return mailbox;
}

static struct state recover(const file_image *image, const file_image *opened_as)
{
    creel_mailbox *mailbox = open_survivor(copied.path, image, opened_as);
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    const creel_mailbox_stats stats = stats_of(mailbox);
    struct state state = {stats.put, stats.done, stats.sealed, .present = sample_list(mailbox)};
    REQUIRE_OK(creel_mailbox_for_each(mailbox, note_message, &state));
    REQUIRE_EQ(__builtin_popcountll(state.present), stats.waiting);

    for (uint64_t left = state.present & ~state.resting; left != 0;) {
        unsigned char bytes[SAMPLE_MAX_MESSAGE];
        creel_receipt receipt;
        REQUIRE_OK(creel_mailbox_get(mailbox, bytes, sizeof bytes, &receipt, CREEL_NOWAIT));
        REQUIRE(receipt.id < MOST_IDS && left >> receipt.id & 1);
        REQUIRE_EQ(receipt.deliveries, state.deliveries[receipt.id] + 1);
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
        left &= ~(UINT64_C(1) << receipt.id);
    }
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), stats.sealed ? CREEL_CLOSED : CREEL_EMPTY);
    if (!stats.sealed) {
        put_text(mailbox, "next");
        REQUIRE(get_text(mailbox, "next").id > stats.put);
    }
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    creel_mailbox_destroy(mailbox);
    return state;
}

static bool states_equal(const struct state *a, const struct state *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* A child runs at full speed up to the first of these, and is stepped from there to the second. */
static void mark(void)
{
    kill(getpid(), SIGSTOP);
}

static int await_stop(pid_t child)
{
    int status;
    REQUIRE_EQ(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED) {
        puts("SKIP: mailbox steps: ptrace is not allowed here");
        exit(SKIPPED);
    }
    REQUIRE(WIFSTOPPED(status));
    return WSTOPSIG(status);
}

/* Fills `copies` with the file as it was at the first mark, and after each change. Returns how many. */
static size_t step_through(void (*run)(void), file_image *copies)
{
    const pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(SKIPPED);
        creel_host.spins = false; /* a spin by the clock would take a different number of steps each time */
        run();
        mark();
        _exit(1);
    }
    REQUIRE_EQ(await_stop(child), SIGSTOP);
    image_read(&copies[0], stepped.path);
    const size_t size = copies[0].size;
    const int fd = open(stepped.path, O_RDONLY);
    unsigned char *live = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    REQUIRE(live != MAP_FAILED);

    size_t count = 1;
    for (size_t step = 0;; step++, steps++) {
        REQUIRE(step < MOST_STEPS && ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0);
        const int signal = await_stop(child);
        if (signal == SIGSTOP)
            break;
        REQUIRE_EQ(signal, SIGTRAP);
        if (memcmp(live, copies[count - 1].bytes, size) != 0) {
            REQUIRE(count < MOST_COPIES);
            copies[count].size = size;
            memcpy(copies[count++].bytes, live, size);
        }
    }
    REQUIRE(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
    munmap(live, size);
    close(fd);
    return count;
}

static creel_mailbox *handle;
static creel_receipt oldest;
static unsigned char buffer[SAMPLE_MAX_MESSAGE];

static void start_busy(void)
{
    handle = sample_open_busy(stepped.path, &oldest);
}

static void put_one(void)
{
    start_busy();
    fill_pattern(buffer, sample_size(24), 24);
    mark();
    REQUIRE_OK(creel_mailbox_put(handle, buffer, sample_size(24), CREEL_NOWAIT));
}

static void put_batch(void)
{
    static unsigned char second[SAMPLE_MAX_MESSAGE];
    start_busy();
    fill_pattern(buffer, sample_size(24), 24);
    fill_pattern(second, sample_size(25), 25);
    const creel_key batch[] = {{buffer, sample_size(24)}, {second, sample_size(25)}};
    mark();
    REQUIRE_OK(creel_mailbox_put_many(handle, batch, 2, NULL, CREEL_NOWAIT));
}

static void get_after_mark(void)
{
    mark();
    REQUIRE_OK(creel_mailbox_get(handle, buffer, sizeof buffer, &oldest, CREEL_NOWAIT));
}

static void get_returned(void)
{
    start_busy();
    get_after_mark();
}

static void get_queued(void)
{
    start_busy();
    sample_get(handle, 18);
    get_after_mark();
}

static void finish(void)
{
    start_busy();
    mark();
    REQUIRE_OK(creel_mailbox_done(handle, &oldest));
}

static void finish_last(void)
{
    handle =
        open_fresh(stepped.path,
                   (creel_mailbox_options){.capacity = 1, .max_taken = 1, .max_message = SAMPLE_MAX_MESSAGE});
    sample_put(handle, 1);
    oldest = sample_get(handle, 1);
    mark();
    REQUIRE_OK(creel_mailbox_done(handle, &oldest));
}

static void give_back(void)
{
    start_busy();
    mark();
    REQUIRE_OK(creel_mailbox_give_back(handle, &oldest));
}

static void give_back_first(void)
{
    start_busy();
    sample_get(handle, 18);
    mark();
    REQUIRE_OK(creel_mailbox_give_back(handle, &oldest));
}

static void give_back_after(void)
{
    start_busy();
    mark();
    REQUIRE_OK(creel_mailbox_give_back_after(handle, &oldest, creel_ms(3600000)));
}

static void put_back(void)
{
    start_busy();
    mark();
    REQUIRE_OK(creel_mailbox_put_back(handle, &oldest));
}

static void seal(void)
{
    start_busy();
    mark();
    REQUIRE_OK(creel_mailbox_seal(handle));
}

static void destroy(void)
{
    start_busy();
    mark();
    creel_mailbox_destroy(handle);
}

static const file_image *left_behind, *opened_before;

/* Reading the stats takes over both locks, finishes what was committed, and returns the dead's leases. */
static void take_over(void)
{
    handle = open_survivor(stepped.path, left_behind, opened_before);
    mark();
    stats_of(handle);
}

static void rebuild(void)
{
    image_write(left_behind, stepped.path);
    mark();
    handle = open_existing(stepped.path);
}

static const struct call {
    const char *name;
    void (*run)(void);
    size_t changes; /* a message that comes back looks the same as one whose owner has died */
} calls[] = {{"put", put_one, 1},
             {"put_many", put_batch, 2},
             {"get of a returned message", get_returned, 1},
             {"get of a new message", get_queued, 1},
             {"done", finish, 1},
             {"the last done", finish_last, 1},
             {"give_back", give_back, 0},
             {"the first give_back", give_back_first, 0},
             {"give_back_after", give_back_after, 1},
             {"put_back", put_back, 1},
             {"seal", seal, 1},
             {"destroy", destroy, 0}};

static void try_recovery(const file_image *image, const file_image *opened_as, const struct state *expected)
{
    static file_image copies[MOST_COPIES];
    left_behind = image;
    opened_before = opened_as;
    const size_t count = step_through(opened_as ? take_over : rebuild, copies);
    for (size_t i = 1; i < count; i++) {
        const struct state state = recover(&copies[i], opened_as);
        REQUIRE(states_equal(&state, expected));
    }
    copies_of_recovery += count - 1;
}

static bool is_closed(file_image *image)
{
    const creel_file_layout layout = image_layout(image);
    return creel_record_read(&layout).is_clean;
}

/* Returns the last state. The state must change exactly as often as the call changes it, so it cannot go
 * back. */
static struct state try_copies(const struct call *call, file_image *copies, size_t count,
                               const file_image *opened_as, bool is_thorough)
{
    struct state last = recover(&copies[0], opened_as);
    size_t changes = 0;
    for (size_t i = 1; i < count && !(opened_as && is_closed(&copies[i])); i++) {
        snprintf(trial, sizeof trial, "%s, after store %zu of %zu, %s", call->name, i, count - 1,
                 opened_as ? "taken over" : "rebuilt");
        const struct state state = recover(&copies[i], opened_as);
        const bool has_changed = !states_equal(&state, &last);
        changes += has_changed;
        if (is_thorough || has_changed || i == count / 2)
            try_recovery(&copies[i], opened_as, &state);
        last = state;
    }
    REQUIRE_EQ(changes, call->changes);
    return last;
}

static void try_call(const struct call *call, bool is_thorough)
{
    static file_image copies[MOST_COPIES];
    snprintf(trial, sizeof trial, "%s", call->name);
    const size_t count = step_through(call->run, copies);
    const struct state rebuilt = try_copies(call, copies, count, NULL, is_thorough),
                       taken_over = try_copies(call, copies, count, &copies[0], is_thorough);
    REQUIRE(count > 3 && states_equal(&rebuilt, &taken_over));
    copies_of_calls += count - 1;
}

/* In a file of two sectors of blocks, ends a message that spans both, and puts another over it. */
static void finish_and_reuse(void)
{
    handle =
        open_fresh(stepped.path,
                   (creel_mailbox_options){.capacity = 1, .max_taken = 1, .max_message = SAMPLE_MAX_MESSAGE});
    for (int i = 0; i < 2; i++) {
        REQUIRE(i == 0 || creel_mailbox_done(handle, &oldest) == CREEL_OK);
        REQUIRE_OK(creel_mailbox_put(handle, buffer, sizeof buffer, CREEL_NOWAIT));
        REQUIRE_OK(creel_mailbox_get(handle, buffer, sizeof buffer, &oldest, CREEL_NOWAIT));
    }
    fill_pattern(buffer, sizeof buffer, 1);
    mark();
    REQUIRE_OK(creel_mailbox_done(handle, &oldest));
    REQUIRE_OK(creel_mailbox_put(handle, buffer, sizeof buffer, CREEL_NOWAIT));
}

/* A power cut may leave each sector as it was at any instruction. No such pair may look like damage. */
static void try_mixed_sectors(void)
{
    static file_image copies[MOST_COPIES], mixed;
    const size_t count = step_through(finish_and_reuse, copies);
    const size_t second = (size_t)image_layout(&copies[0]).blocks_at + CREEL_FILE_SECTOR;
    for (size_t j = 0; j < count; j++) {
        if (j > 0 && memcmp(copies[j].bytes + second, copies[j - 1].bytes + second, CREEL_FILE_SECTOR) == 0)
            continue;
        for (size_t i = 0; i < count; i++) {
            snprintf(trial, sizeof trial, "sectors from after stores %zu and %zu", i, j);
            mixed = copies[i];
            memcpy(mixed.bytes + second, copies[j].bytes + second, CREEL_FILE_SECTOR);
            creel_mailbox *mailbox = open_survivor(copied.path, &mixed, NULL);
            REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
            creel_mailbox_destroy(mailbox);
        }
    }
}

/* With the argument 1 it steps the recovery from every copy, and otherwise mainly from those at a commit. */
int main(int argc, char **argv)
{
#if !defined __x86_64__ && !defined __i386__
    puts("SKIP: mailbox steps: a load-linked and store-conditional pair cannot be stepped through");
    return SKIPPED;
#endif
    stepped = scratch_file("stepped");
    copied = scratch_file("copied");
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        try_call(&calls[i], count_argument(argc, argv, 0) != 0);
    try_mixed_sectors();
    printf("%zu instructions: right from all %zu copies taken in calls, and all %zu taken in recovery\n",
           steps, copies_of_calls, copies_of_recovery);
    return 0;
}
