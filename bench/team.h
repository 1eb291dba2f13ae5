/* Threads that are pinned round-robin to the process's CPUs, and start together. */
#ifndef BENCH_TEAM_H
#define BENCH_TEAM_H

#include "support.h"

#define MAX_THREADS 1000

typedef void (*team_fn)(size_t index, void *ctx);

/* Returns the nanoseconds from the first thread's start to the last one's end. One team runs at a time. */
int64_t team_run(size_t count, int64_t duration, team_fn run, void *ctx);
/* False once `duration` has passed. */
bool team_has_time(void);
/* The CPU time that a member, which must still be running, has used so far. */
int64_t team_cpu_time(size_t index);

/* The whole machine's CPU time so far, in ticks, and the part that a hypervisor gave to other guests. */
struct ticks {
    unsigned long long all, stolen;
};
struct ticks team_ticks(void);

size_t team_cpu_count(void);
void team_confine_to_one_cpu(void);

#endif
