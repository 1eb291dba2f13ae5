/* What every unit test shares. Nothing here takes a lock, which would hide races from a detector. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "base/system.h"
#include "support/allocator.h"
#include "support/require.h"

#include <pthread.h>
#include <stdatomic.h>

/* Declares a test in the suite named after its file. TEST_EACH runs once for each _i below `count`. */
#define TEST(name) TEST_EACH(name, 1)
#define TEST_EACH(name, count)                                                                               \
    static void name(int _i);                                                                                \
    __attribute__((constructor)) static void name##_register(void)                                           \
    {                                                                                                        \
        test_register((test_entry){#name, name, __FILE__, __LINE__, count});                                 \
    }                                                                                                        \
    static void name(__attribute__((unused)) int _i)
typedef struct test_entry {
    const char *name;
    void (*run)(int index);
    const char *file;
    int line, count;
} test_entry;
void test_register(test_entry test);

/* Says that the running test cannot be made here, in a line that .ci/run shows. The test then returns. */
void test_skip(const char *reason);

/* `full` natively, and `reduced` under Valgrind or ThreadSanitizer. */
size_t test_scale(size_t full, size_t reduced);

pthread_t test_spawn(void *(*run)(void *ctx), void *ctx);
void *test_join(pthread_t thread);
/* Runs `count` threads from a common start, and joins them. */
void test_run_threads(size_t count, void (*run)(size_t index, void *ctx), void *ctx);

/* Returns once exactly `count` threads are parked inside the library. A contest's standby wakes now and then,
 * so a count that is falling may be seen one early. */
void test_await_parked(size_t count);
/* From now on, only a sleep that can be cancelled counts as parked. Call it before any thread starts. */
void test_ignore_lock_waits(void);
/* How many times the library has posted to a sleeping thread. */
size_t test_wakeups(void);
/* Holds back the library's next wake-up until `thread`, which is parked, has been cancelled. */
void test_cancel_at_next_wake(pthread_t thread);
/* The next thread to park with a deadline runs out of time just as the library's next wake-up is sent. */
void test_time_out_at_next_wake(void);

/* One call into the library, on a thread of its own. */
typedef creel_status (*test_call_fn)(void *ctx);
typedef struct test_call {
    pthread_t thread;
    test_call_fn run;
    void *ctx;
    creel_status status;
    atomic_size_t parkings;
} test_call;
void test_start(test_call *call, test_call_fn run, void *ctx);
/* Starts the call, and returns once its thread has parked. */
void test_park(test_call *call, test_call_fn run, void *ctx);
creel_status test_finish(test_call *call);
/* Cancels a call that is waiting, and requires that it ends by that cancellation. */
void test_cancel(test_call *call);
/* Starts the call and finishes it. */
creel_status test_elsewhere(test_call_fn run, void *ctx);

/* The next number below `bound` in the sequence that `*state` seeds. */
size_t test_random(uint64_t *state, size_t bound);

/* Items are `int *` on the heap, with copy, drop and compare. A test fails if it leaves one alive. */
extern const creel_type test_type_owned;
int *test_owned_new(int value);
/* Frees an item that the test owns, and returns its value. */
int test_owned_take(int *item);
size_t test_owned_alive(void);
size_t test_owned_drops(void);

/* Bytes of heap in use, or 0 where malloc is not glibc's. */
size_t test_heap_bytes(void);

#endif
