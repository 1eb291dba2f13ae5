/* Runs each of the explorer's histories as a unit test: long runs of calls from one thread, on the library
 * as it ships, with the model compared after every call. */
#include "support/clock.h"
#include "support/harness.h"
#include "support/items.h"
#undef fail /* Check's old name for ck_abort_msg */

#include "proof/explorer/choice.h"
#include "proof/explorer/driver.h"
#include "proof/explorer/items.h"
#include "proof/explorer/scheduler.h"
#include "proof/explorer/seams.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Each phase has its own mix of operations, so that an object grows in one and shrinks in another. */
enum { MAX_MODELS = 64, PHASES = 4, CALLS_PER_PHASE = 100 };

static struct {
    TTest test;
    void (*run)(void);
} models[MAX_MODELS];
static size_t model_count;

static unsigned seed;
static int64_t now;

static void set_clock(int64_t time)
{
    now = time;
    test_clock_stop_at(now);
}

static void run_named_model(int unused)
{
    (void)unused;
    size_t index = 0;
    while (strcmp(models[index].test.name, tcase_name()) != 0)
        index++;
    for (seed = 0; seed < test_scale(200, 4); seed++) {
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
    models[model_count].test = (TTest){name, run_named_model, __FILE__, __LINE__};
    models[model_count].run = run;
    test_register(&models[model_count++].test, 1);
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
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s failed with seed %u\n", tcase_name(), seed);
    test_fail(__FILE__, __LINE__, reason);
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
    return test_is_readable(fd, 0);
}
