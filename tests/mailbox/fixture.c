#include "mailbox/fixture.h"

#include "support/wrap.h"
#include "sync/futex.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef STORED_FILES /* the makefile gives the whole path */
#define STORED_FILES "tests/mailbox/data"
#endif

const bool backend_is_file = true;

/* Relaxed, and written only by read-modify-write, so that they order nothing in a detector's eyes. */
static atomic_size_t asleep, sleeps, wakes, naps, probes, tick_is_off;
static _Thread_local int64_t longest;

static void add_to(atomic_size_t *counter, int amount)
{
    atomic_fetch_add_explicit(counter, (size_t)amount, memory_order_relaxed);
}

static size_t value_of(atomic_size_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

const char *fixture_path(void)
{
    static scratch_name file;
    if (!file.path[0])
        file = scratch_file("mailbox");
    return file.path;
}

creel_mailbox *open_small(size_t blocks, size_t max_taken)
{
    return open_fresh(fixture_path(), (creel_mailbox_options){.capacity = blocks * CREEL_FILE_BLOCK,
                                                              .max_taken = max_taken,
                                                              .max_message = 300});
}

void read_stored(file_image *image, const char *release, sample_kind kind)
{
    static const char *const names[SAMPLE_KINDS] = {"busy", "sealed", "mid-put", "mid-done"};
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%s.mailbox", STORED_FILES, release, names[kind]);
    image_read(image, path);
}

void backend_create(size_t max_taken)
{
    /* A limit on taken messages comes with little room, so that blocks are reused and putters wait. */
    creel_mailbox_destroy(
        open_fresh(fixture_path(), (creel_mailbox_options){.capacity = max_taken ? 2048 : 1 << 18,
                                                           .max_taken = max_taken,
                                                           .max_message = 1 << 18}));
}

creel_mailbox *backend_open(void)
{
    return open_existing(fixture_path());
}

void backend_await_waiters(size_t count)
{
    while (value_of(&asleep) != count)
        sched_yield();
}

void turn_tick_off(void)
{
    add_to(&tick_is_off, 1);
}

size_t sleeps_begun(void)
{
    return value_of(&sleeps);
}

size_t wakes_sent(void)
{
    return value_of(&wakes);
}

int64_t longest_sleep(void)
{
    return longest;
}

void await_nap(void)
{
    for (const size_t before = value_of(&naps); value_of(&naps) == before;)
        sched_yield();
}

size_t probes_made(void)
{
    return value_of(&probes);
}

WRAPS(creel_os_would_conflict, counted_probe, real_probe);
WRAPS(creel_futex_wait, counted_wait, real_futex_wait);
WRAPS(creel_futex_wake, counted_wake, real_futex_wake);
WRAPS(creel_nap, counted_nap, real_nap);

bool counted_probe(int fd, uint64_t offset, uint64_t count, creel_byte_lock lock)
{
    add_to(&probes, 1);
    return real_probe(fd, offset, count, lock);
}

bool counted_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline, creel_futex_scope scope)
{
    if (scope == CREEL_THIS_PROCESS)
        return real_futex_wait(word, expected, deadline, scope);
    const int64_t length = deadline - creel_now();
    longest = length > longest ? length : longest;
    add_to(&sleeps, 1);
    add_to(&asleep, 1);
    const bool was_woken =
        real_futex_wait(word, expected, value_of(&tick_is_off) ? INT64_MAX : deadline, scope);
    add_to(&asleep, -1);
    return was_woken;
}

bool counted_wake(_Atomic uint32_t *word, int count, creel_futex_scope scope)
{
    add_to(&wakes, scope == CREEL_ALL_PROCESSES);
    return real_futex_wake(word, count, scope);
}

void counted_nap(int64_t ns)
{
    add_to(&naps, 1);
    real_nap(ns);
}

pid_t start_stopped_child(void (*prepare)(creel_mailbox *mailbox))
{
    const pid_t child = fork();
    if (child == 0) {
        prepare(backend_open());
        kill(getpid(), SIGSTOP);
        _exit(1);
    }
    int status;
    REQUIRE(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    return child;
}

void kill_child(pid_t child)
{
    REQUIRE(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
}
