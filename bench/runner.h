/* Runs one row: chooses its entrants, has them take turns, and compares their readings. */
#ifndef BENCH_RUNNER_H
#define BENCH_RUNNER_H

#include "program.h"
#include "workload.h"

#define MAX_ENTRANTS 32
#define MAX_ROUNDS 1000
/* The percentage of CPU time that a hypervisor may withhold before a round counts as disturbed. */
#define TOO_MUCH_STOLEN 2

struct settings {
    size_t threads;
    size_t rounds; /* 0: the suite's usual number */
    size_t size;   /* 0: the row's own */
    int64_t duration;
    int64_t work_ns; /* 0: the row's own */
    int64_t wait;    /* for repeating disturbed rounds */
    const char *only;
    const char *words_path;
    const struct program *yardstick;
    bool quick, smoke;
};

enum variant { USUAL, TENFOLD, ONE_THREAD, VARIANT_COUNT };
enum role { SUBJECT, YARDSTICK, BEST_PEER, PEER };

/* `spread` is half the interquartile range, in percent of the median. */
struct summary {
    double median, spread;
};

struct entrant {
    const struct program *program;
    const struct offer *offer;
    enum variant variant;
    enum role role;
    const struct group *group; /* a peer's */
    struct order order;
    struct process process; /* it takes turns while this is running */
    size_t rounds;          /* 0: it could not do the work */
    bool only_in_heats;
    struct reading readings[MAX_ROUNDS];

    struct summary value;
    /* How many times as good as this entrant creel was, in the same variant and round; 0 if they never met.
     * For creel at ten times the size, how many times as good it was at the usual one. */
    struct summary ratio;
    double aside, least_share, most_share; /* medians */
};

struct result {
    const struct row *row;
    double stolen; /* the mean of the rounds, in percent */
    size_t count;
    struct entrant entrants[MAX_ENTRANTS];
};

void run_row(const struct row *row, const struct settings *settings, struct result *result);

#endif
