/* The explorer's command line: which scenarios and seeds, in how many processes. */
#include "runner.h"
#include "scheduler.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, DEFAULT_SCHEDULES = 200, MAX_JOBS = CPU_SETSIZE };

static const char usage[] =
    "usage: explore [--scenario PATTERN] [--except PATTERN] [--seed FIRST] [--schedules N] [--jobs N]\n"
    "               [--trace] [--list]\n"
    "Runs N schedules (default 200, or 1 after --seed), with consecutive seeds, of each scenario that the\n"
    "shell patterns leave. --jobs 0 uses every CPU. --trace prints each step.\n";

typedef struct {
    const char *program;
    const char *pattern;
    const char *exception;
    uint64_t first_seed;
    uint64_t schedules;
    uint64_t jobs;
    bool trace;
    bool list;
    scenario *chosen;
    size_t chosen_count;
} plan;

static _Noreturn void refuse(const char *reason)
{
    fprintf(stderr, "explore: %s\n%s", reason, usage);
    exit(EXIT_USAGE);
}

static uint64_t parse_number(const char *text, uint64_t min, uint64_t max, const char *complaint)
{
    char *end;
    errno = 0;
    const uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end != '\0' || errno != 0 || number < min || number > max)
        refuse(complaint);
    return number;
}

static plan parse_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"scenario", required_argument, NULL, 'c'},
        {"except", required_argument, NULL, 'x'},
        {"seed", required_argument, NULL, 's'},
        {"schedules", required_argument, NULL, 'n'},
        {"jobs", required_argument, NULL, 'j'},
        {"trace", no_argument, NULL, 't'},
        {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    plan work = {.program = argv[0], .pattern = "*", .exception = "", .jobs = 1};
    uint64_t default_schedules = DEFAULT_SCHEDULES;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'c':
            work.pattern = optarg;
            break;
        case 'x':
            work.exception = optarg;
            break;
        case 's':
            work.first_seed = parse_number(optarg, 0, UINT64_MAX, "--seed takes a whole number");
            default_schedules = 1;
            break;
        case 'n':
            work.schedules = parse_number(optarg, 1, INT64_MAX, "--schedules takes a number above 0");
            break;
        case 'j':
            work.jobs = parse_number(optarg, 0, MAX_JOBS, "--jobs takes a number of processes");
            break;
        case 't':
            work.trace = true;
            break;
        case 'l':
            work.list = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            refuse("unknown option");
        }
    }
    if (optind != argc)
        refuse("unexpected argument");
    if (work.schedules == 0)
        work.schedules = default_schedules;
    return work;
}

static void choose_scenarios(plan *work)
{
    size_t count;
    const scenario *all = runner_scenarios(&count);
    work->chosen = calloc(count, sizeof *work->chosen);
    if (work->chosen == NULL)
        abort();
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(work->pattern, all[i].name, 0) == 0 && fnmatch(work->exception, all[i].name, 0) != 0)
            work->chosen[work->chosen_count++] = all[i];
    }
    if (work->chosen_count == 0)
        refuse("no scenario matches; --list names them");
}

/* Threads that take turns hand over several times faster on one CPU than across two. */
static void pin_to_cpu(const cpu_set_t *allowed, uint64_t job)
{
    uint64_t skip = job % (uint64_t)CPU_COUNT(allowed);
    size_t cpu = 0;
    while (!CPU_ISSET(cpu, allowed) || skip-- > 0)
        cpu++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

/* A round runs every scenario once, so that an easy bug in the last one is found at once. */
static void run_job(const plan *work, uint64_t job)
{
    runner_prepare(work->program);
    for (uint64_t round = job; round < work->schedules; round += work->jobs) {
        for (size_t i = 0; i < work->chosen_count; i++)
            runner_run(&work->chosen[i], work->first_seed + round, work->trace);
    }
    scheduler_stop();
}

/* The first job to fail stops the others. */
static bool await_jobs(pid_t *children, size_t count)
{
    bool passed = true;
    int status;
    for (pid_t ended; (ended = wait(&status)) > 0;) {
        passed = passed && status == 0;
        for (size_t i = 0; i < count; i++) {
            if (children[i] == ended)
                children[i] = 0;
            else if (!passed && children[i] != 0)
                kill(children[i], SIGTERM);
        }
    }
    return passed;
}

/* A single job stays in this process, where a debugger is. */
static bool run_jobs(const plan *work, const cpu_set_t *allowed)
{
    unsigned first_cpu = 0; /* not from sched_getcpu, which has a stand-in */
    syscall(SYS_getcpu, &first_cpu, NULL, NULL);
    if (work->jobs == 1) {
        pin_to_cpu(allowed, first_cpu);
        run_job(work, 0);
        return true;
    }
    pid_t children[MAX_JOBS];
    size_t started = 0;
    for (; started < work->jobs; started++) {
        children[started] = fork();
        if (children[started] < 0) {
            perror("explore: fork");
            break;
        }
        if (children[started] == 0) {
            pin_to_cpu(allowed, first_cpu + started);
            run_job(work, started);
            exit(EXIT_SUCCESS);
        }
    }
    return await_jobs(children, started) && started == work->jobs;
}

static double real_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool explore(plan *work)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        perror("explore: sched_getaffinity");
        return false;
    }
    if (work->jobs == 0)
        work->jobs = (uint64_t)CPU_COUNT(&allowed);

    const double start = real_seconds();
    if (!run_jobs(work, &allowed))
        return false;
    printf("explore: %" PRIu64 " schedules each of %zu scenarios passed in %.1f s, from seed %" PRIu64 "\n",
           work->schedules, work->chosen_count, real_seconds() - start, work->first_seed);
    return true;
}

int main(int argc, char **argv)
{
    plan work = parse_options(argc, argv);
    choose_scenarios(&work);
    for (size_t i = 0; work.list && i < work.chosen_count; i++)
        puts(work.chosen[i].name);
    const bool passed = work.list || explore(&work);
    free(work.chosen);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
