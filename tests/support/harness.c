#include "support/harness.h"

#include "base/host.h"
#include "sync/parker.h"

#include <malloc.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Relaxed, and written only by read-modify-write, so that they order nothing in a detector's eyes. */
static atomic_size_t parked, wakeups, alive, drops;
static _Atomic(pthread_t) victim;

static size_t peek(atomic_size_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void bump(atomic_size_t *counter, int amount)
{
    atomic_fetch_add_explicit(counter, (size_t)amount, memory_order_relaxed);
}

size_t test_scale(size_t full, size_t reduced)
{
    return creel_host.detector ? reduced : full;
}

pthread_t test_spawn(void *(*run)(void *ctx), void *ctx)
{
    pthread_t thread;
    REQUIRE_EQ(pthread_create(&thread, NULL, run, ctx), 0);
    return thread;
}

void *test_join(pthread_t thread)
{
    void *result;
    REQUIRE_EQ(pthread_join(thread, &result), 0);
    return result;
}

struct runner {
    pthread_t thread;
    pthread_barrier_t *start;
    void (*run)(size_t index, void *ctx);
    size_t index;
    void *ctx;
};

static void *run_from_start(void *arg)
{
    const struct runner *runner = arg;
    pthread_barrier_wait(runner->start);
    runner->run(runner->index, runner->ctx);
    return NULL;
}

void test_run_threads(size_t count, void (*run)(size_t index, void *ctx), void *ctx)
{
    struct runner *runners = calloc(count, sizeof *runners);
    REQUIRE(runners);
    pthread_barrier_t start;
    REQUIRE_EQ(pthread_barrier_init(&start, NULL, (unsigned)count), 0);
    for (size_t i = 0; i < count; i++) {
        runners[i] = (struct runner){.start = &start, .run = run, .index = i, .ctx = ctx};
        runners[i].thread = test_spawn(run_from_start, &runners[i]);
    }
    for (size_t i = 0; i < count; i++)
        test_join(runners[i].thread);
    pthread_barrier_destroy(&start);
    free(runners);
}

void test_await_parked(size_t count)
{
    while (peek(&parked) != count)
        sched_yield();
}

static bool ignores_lock_waits;

void test_ignore_lock_waits(void)
{
    ignores_lock_waits = true;
}

static bool can_be_cancelled(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_setcancelstate(state, &(int){0});
    return state == PTHREAD_CANCEL_ENABLE;
}

size_t test_wakeups(void)
{
    return peek(&wakeups);
}

void test_cancel_at_next_wake(pthread_t thread)
{
    atomic_exchange_explicit(&victim, thread, memory_order_relaxed);
}

enum { TRAP_IDLE, TRAP_SET, TRAP_SPRUNG };
static atomic_size_t timeout_trap;

static bool move_trap(size_t from, size_t to)
{
    return atomic_compare_exchange_strong_explicit(&timeout_trap, &from, to, memory_order_relaxed,
                                                   memory_order_relaxed);
}

void test_time_out_at_next_wake(void)
{
    REQUIRE(move_trap(TRAP_IDLE, TRAP_SET));
}

static _Thread_local test_call *own_call;

static void count_parked(void)
{
    bump(&parked, 1);
    if (own_call)
        bump(&own_call->parkings, 1);
}

static void wait_in_trap(void)
{
    count_parked();
    while (peek(&timeout_trap) == TRAP_SPRUNG)
        sched_yield();
    bump(&parked, -1);
}

static void *run_call(void *arg)
{
    test_call *call = own_call = arg;
    call->status = call->run(call->ctx);
    return NULL;
}

void test_start(test_call *call, test_call_fn run, void *ctx)
{
    *call = (test_call){.run = run, .ctx = ctx};
    call->thread = test_spawn(run_call, call);
}

void test_park(test_call *call, test_call_fn run, void *ctx)
{
    test_start(call, run, ctx);
    while (peek(&call->parkings) == 0)
        sched_yield();
}

creel_status test_finish(test_call *call)
{
    REQUIRE(test_join(call->thread) != PTHREAD_CANCELED);
    return call->status;
}

void test_cancel(test_call *call)
{
    REQUIRE_EQ(pthread_cancel(call->thread), 0);
    REQUIRE(test_join(call->thread) == PTHREAD_CANCELED);
}

creel_status test_elsewhere(test_call_fn run, void *ctx)
{
    test_call call;
    test_start(&call, run, ctx);
    return test_finish(&call);
}

/* Knuth's MMIX generator, whose high bits are the good ones. */
size_t test_random(uint64_t *state, size_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (size_t)(*state >> 33) % bound;
}

static void count_unparked(void *unused)
{
    (void)unused;
    bump(&parked, -1);
}

/* The linker's --wrap sends the library's calls here. */
bool real_wait(creel_parker *parker, int64_t deadline) __asm__("__real_creel_parker_wait");
bool wrapped_wait(creel_parker *parker, int64_t deadline) __asm__("__wrap_creel_parker_wait");
void real_post(creel_parker *parker) __asm__("__real_creel_parker_post");
void wrapped_post(creel_parker *parker) __asm__("__wrap_creel_parker_post");

static _Thread_local bool is_unwinding;
static atomic_size_t cancellations;

static void count_cancelled(void *unused)
{
    count_unparked(unused);
    is_unwinding = true;
    bump(&cancellations, 1);
}

bool wrapped_wait(creel_parker *parker, int64_t deadline)
{
    if (is_unwinding || (ignores_lock_waits && !can_be_cancelled()))
        return real_wait(parker, deadline);
    if (deadline != INT64_MAX && move_trap(TRAP_SET, TRAP_SPRUNG)) {
        wait_in_trap();
        return false;
    }
    volatile bool posted;
    count_parked();
    pthread_cleanup_push(count_cancelled, NULL);
    posted = real_wait(parker, deadline);
    pthread_cleanup_pop(0);
    count_unparked(NULL);
    return posted;
}

void wrapped_post(creel_parker *parker)
{
    bump(&wakeups, 1);
    const pthread_t thread = atomic_exchange_explicit(&victim, 0, memory_order_relaxed);
    if (thread) {
        const size_t before = peek(&cancellations);
        REQUIRE_EQ(pthread_cancel(thread), 0);
        while (peek(&cancellations) == before)
            sched_yield();
    }
    move_trap(TRAP_SPRUNG, TRAP_IDLE);
    real_post(parker);
}

int *test_owned_new(int value)
{
    int *item = malloc(sizeof *item);
    REQUIRE(item);
    *item = value;
    bump(&alive, 1);
    return item;
}

int test_owned_take(int *item)
{
    const int value = *item;
    free(item);
    bump(&alive, -1);
    return value;
}

size_t test_owned_alive(void)
{
    return peek(&alive);
}

size_t test_owned_drops(void)
{
    return peek(&drops);
}

static bool copy_owned(void *item, void *ctx)
{
    (void)ctx;
    *(int **)item = test_owned_new(**(int **)item);
    return true;
}

static void drop_owned(void *item, void *ctx)
{
    (void)ctx;
    test_owned_take(*(int **)item);
    bump(&drops, 1);
}

static int compare_owned(const void *a, const void *b, void *ctx)
{
    return creel_type_int.compare(*(int *const *)a, *(int *const *)b, ctx);
}

const creel_type test_type_owned = {
    .size = sizeof(int *), .copy = copy_owned, .drop = drop_owned, .compare = compare_owned};

#ifdef __GLIBC__
/* glibc keeps up to 7 freed blocks of each small size for the thread, and counts them as in use. With every
 * such list full, they add the same to each reading. */
static void fill_thread_cache(void)
{
    for (size_t size = 24; size <= 1032; size += 16) {
        void *volatile blocks[16];
        for (size_t i = 0; i < 16; i++)
            blocks[i] = malloc(size);
        for (size_t i = 0; i < 16; i++)
            free(blocks[i]);
    }
}
#endif

size_t test_heap_bytes(void)
{
#ifdef __GLIBC__
    if (!creel_host.detector) {
        fill_thread_cache();
        const struct mallinfo2 info = mallinfo2();
        return info.uordblks + info.hblkhd;
    }
#endif
    return 0;
}
