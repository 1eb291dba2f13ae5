#include "runner.h"

#include "choice.h"
#include "heap.h"
#include "items.h"
#include "scheduler.h"
#include "seams.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { MAX_SCENARIOS = 512, HANG_SECONDS = 5 };

static scenario scenarios[MAX_SCENARIOS];
static size_t scenario_count;

static struct {
    const char *program;
    const char *scenario;
    uint64_t seed;
} current;
static atomic_bool progressed;

void scenario_register(const char *name, void (*run)(void))
{
    if (scenario_count == MAX_SCENARIOS)
        abort();
    size_t place = scenario_count++;
    for (; place > 0 && strcmp(scenarios[place - 1].name, name) > 0; place--)
        scenarios[place] = scenarios[place - 1];
    scenarios[place] = (scenario){name, run};
}

const scenario *runner_scenarios(size_t *count)
{
    *count = scenario_count;
    return scenarios;
}

void fail(const char *format, ...)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    scheduler_describe();
    fprintf(stderr, "FAIL: %s, seed %" PRIu64 ": %s\nreplay: %s --scenario %s --seed %" PRIu64 " --trace\n",
            current.scenario, current.seed, reason, current.program, current.scenario, current.seed);
    _exit(EXIT_FAILURE);
}

void test_fail(const char *file, int line, const char *message)
{
    fail("%s:%d: %s", file, line, message);
}

/* AddressSanitizer's reports end in an abort, and so name the seed. A cancellation skips the frames
 * whose guard zones it would clear on return, so those are kept off the real stack. */
const char *sanitizer_options(void) __asm__("__asan_default_options");
const char *sanitizer_options(void)
{
    return "abort_on_error=1:use_sigaltstack=0:detect_stack_use_after_return=1";
}

/* These handlers print, which is safe enough: the library that they interrupt does not. */
static void on_crash(int number)
{
    fail("crashed with signal %d", number);
}

static void on_timer(int number)
{
    (void)number;
    if (!atomic_exchange(&progressed, false))
        fail("one schedule used %d seconds of CPU: an endless loop", HANG_SECONDS);
}

void runner_prepare(const char *program)
{
    current.program = program;
    heap_install();
    static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    const struct timeval period = {.tv_sec = HANG_SECONDS};
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){period, period}, NULL);
}

void runner_run(const scenario *chosen, uint64_t seed, bool trace)
{
    current.scenario = chosen->name;
    current.seed = seed;
    atomic_store(&progressed, true);

    choice_begin(seed);
    seams_begin();
    items_begin();
    scheduler_run(chosen->run, trace);
    items_end();
    heap_end();
    seams_end();
}
