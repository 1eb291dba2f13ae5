/* A row is one workload, given to creel and to the contenders that it is compared with. */
#ifndef BENCH_ROW_H
#define BENCH_ROW_H

#include "contender.h"

#define MAX_RIVALRIES 2

/* creel's ratio is taken to the best of `peers`. */
struct rivalry {
    const char *peers;
    double goal; /* 0: none */
};

enum scope {
    EVERY_MODE, /* also on one core, and with one thread, against "plain" */
    USUAL_MODE,
    TWO_CPUS,    /* its yardstick never yields */
    MANY_THREADS /* would repeat another row unless --threads is above 2 */
};

struct row {
    const char *name; /* no name is part of another, so that each can be chosen alone */
    const char *title;
    enum kind kind;
    const struct workload *workload;
    size_t size; /* the capacity, or the number of items or keys held */
    enum scope scope;
    struct rivalry rivalries[MAX_RIVALRIES];
    const char *subject;         /* NULL: "creel" */
    size_t producers, consumers; /* 0: half of --threads each */
    size_t batch;
    int64_t work_ns, gap_ns;
    unsigned writes_in_ten;
    size_t pressure; /* distinct keys for each entry of a cache */
};

extern const struct row rows[];
extern const size_t row_count;

#endif
