/* The contenders' programs, and creel-bench's side of protocol.h. */
#ifndef BENCH_PROGRAM_H
#define BENCH_PROGRAM_H

#include "protocol.h"

#include <sys/types.h>

struct program {
    const char *name;
    const char *source;   /* what to install to get it */
    const char *argument; /* optional */
    bool is_present;
    struct roster roster;
};

/* The first is creel's. */
extern struct program programs[];
extern const size_t program_count;

/* Reads the program's roster, if it was built. */
void program_find(struct program *program);

struct process {
    const struct program *program;
    pid_t id; /* 0: not running */
    int socket;
};

/* It returns while the process prepares, so several can do that at once. */
struct process process_start(const struct program *program, const struct order *order);
/* False if the contender cannot do the work. */
bool process_await_ready(struct process *process);
struct reading process_take_reading(struct process *process);
void process_stop(struct process *process);

#endif
