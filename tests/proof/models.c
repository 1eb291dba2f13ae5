/* Runs each of the explorer's histories as a unit test: long runs of calls from one thread, on the library
 * as it ships, with the model compared after every call.
 *
 * It does without Check so that it can run on every platform, but CK_RUN_CASE picks one model here too. */
#include "base/host.h"
#include "support/clock.h"

#include "proof/explorer/choice.h"
#include "proof/explorer/driver.h"
#include "proof/explorer/items.h"
#include "proof/explorer/scheduler.h"
#include "proof/explorer/seams.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#if CREEL_HAS_UNIX
#include <poll.h>
#endif

/* Each phase has its own mix of operations, so that an object grows in one and shrinks in another. */
enum { MAX_MODELS = 64, PHASES = 4, CALLS_PER_PHASE = 100 };
enum { SEEDS = 400, SEEDS_UNDER_A_DETECTOR = 8 };

static struct {
    const char *name;
    void (*run)(void);
} models[MAX_MODELS];
static size_t model_count;

static const char *running;
static unsigned seed;
static int64_t now;

static void set_clock(int64_t time)
{
    now = time;
    test_clock_stop_at(now);
}

static void run_model(size_t index)
{
    running = models[index].name;
    for (seed = 0; seed < (creel_host.detector ? SEEDS_UNDER_A_DETECTOR : SEEDS); seed++) {
        choice_begin(seed);
        set_clock(CREEL_SECOND);
        items_begin();
        models[index].run();
        items_end();
        REQUIRE_EQ(test_blocks_alive(), 0);
    }
}

void scenario_register(const char *name, void (*run)(void))
{
    if (model_count == MAX_MODELS)
        abort();
    models[model_count].name = name;
    models[model_count++].run = run;
}

int main(void)
{
    const char *wanted = getenv("CK_RUN_CASE");
    size_t passed = 0;
    for (size_t i = 0; i < model_count; i++) {
        if (wanted == NULL || strcmp(wanted, models[i].name) == 0) {
            run_model(i);
            passed++;
        }
    }
    printf("models: %zu agree with the library\n", passed);
    return passed > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

unsigned history_scale(unsigned raced, unsigned alone)
{
    (void)raced;
    return alone;
}

void history_race(void)
{
    for (size_t phase = 0; phase < PHASES; phase++) {
        history_choose_weights();
        for (size_t i = 0; i < CALLS_PER_PHASE; i++) {
            if (one_in(16))
                set_clock(now + CREEL_SECOND);
            history_call_alone(history_choose_call());
        }
    }
}

void history_check(void)
{
    history_prepare(history_subject()->inspection, 0);
}

/* The rest is as much of the explorer as one thread needs. */

void fail(const char *format, ...)
{
    fprintf(stderr, "FAIL: %s, seed %u: ", running, seed);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void test_fail(const char *file, int line, const char *message)
{
    fail("%s:%d: %s", file, line, message);
}

void yield(void)
{
}

void scheduler_step(const char *what)
{
    (void)what;
}

unsigned scheduler_self(void)
{
    return 0;
}

int64_t scheduler_time(void)
{
    return now;
}

/* The mutexes here are the real ones. The explorer and the allocation sweep check this rule. */
void seams_require_unlocked(const char *event)
{
    (void)event;
}

bool is_readable(int fd)
{
#if CREEL_HAS_UNIX
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
#else
    (void)fd;
    abort();
#endif
}
