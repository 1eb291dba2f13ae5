/* Runs one row: a process for each contender, so that none inherits another's heap, taking turns, so that
 * all of them meet the same noise. */
#ifndef BENCH_RUNNER_H
#define BENCH_RUNNER_H

#include "workload.h"

#define MAX_ENTRANTS 16
#define MAX_REPETITIONS 1000
#define TOO_MUCH_STOLEN 2 /* percent */

enum mode { USUAL, ONE_THREAD, ONE_CORE, MODE_COUNT };
extern const char *const mode_names[MODE_COUNT];

struct settings {
    size_t threads;
    size_t repetitions; /* 0: the workload's default */
    int64_t duration;
    int64_t wait;           /* for how long a row repeats disturbed rounds */
    const char *contenders; /* patterns */
    const char *words_path;
    bool smoke;
};

struct entrant {
    const struct contender *contender;
    const struct rivalry *rivalry; /* NULL for creel, and for a contender that is only shown */
    double median, lower_quartile, upper_quartile, aside;
};

struct result {
    const struct row *row;
    enum mode mode;
    char threads[16];
    size_t repetitions;
    double stolen;                 /* the percentage of CPU time that a hypervisor withheld */
    const struct entrant *subject; /* NULL if it was left out */
    size_t count;
    struct entrant entrants[MAX_ENTRANTS];
};

void run_row(const struct row *row, enum mode mode, const struct settings *settings, struct result *result);

#endif
