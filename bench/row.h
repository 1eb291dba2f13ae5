/* A row is one piece of work, the contenders that do it, and the goals that creel has beside them. */
#ifndef BENCH_ROW_H
#define BENCH_ROW_H

#include "contender.h"

#define MAX_GROUPS 3

/* creel is compared with the best contender of each group. A goal of 0 is none. */
struct group {
    const char *peers; /* names, with commas between */
    double at_least, aim;
};

struct row {
    const char *name, *title;
    enum kind kind;
    const struct workload *workload;
    size_t size;         /* a capacity, a number of entries, or bytes of text; 0: it has none */
    const char *subject; /* NULL: "creel" */
    struct group groups[MAX_GROUPS];
    struct group one_thread; /* if it has peers, the work is also done by one thread */

    size_t threads, producers, consumers; /* 0: as --threads says */
    unsigned longer;                      /* each reading takes this many times as long as usual */
    size_t batch;
    unsigned writes_in_ten;
    int64_t work_ns;  /* between one thread's calls */
    const char *call; /* on the whole container */
};

extern const struct row rows[];
extern const size_t row_count;

#endif
