/* A workload drives any contender of a kind, checks what comes out, and returns a reading. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "keys.h"
#include "protocol.h"
#include "row.h"
#include "team.h"

/* One contender's part in a row. It lives in that contender's process, from one reading to the next. */
struct trial {
    const struct row *row;
    const struct contender *contender;
    struct order order;
    int64_t duration; /* of the next reading */
    struct keys keys;
    void *container;
    void *replies; /* a second queue, for round trips */
    struct part {
        void *handles[2]; /* for each side of `container` */
        uint64_t cursor;  /* how far the thread has come in its keys */
        uint64_t done;    /* in the last reading */
    } parts[MAX_THREADS];
};

enum suite { SPEED, CROWD, STALLS, BYTES, SUITE_COUNT };

struct workload {
    const char *unit;
    bool lower_is_better;
    const char *aside; /* what the second figure is, if there is one */
    enum suite suite;
    bool has_sides;                       /* producers and then consumers, rather than threads all alike */
    bool (*prepare)(struct trial *trial); /* untimed; false if the contender cannot do this work */
    struct reading (*measure)(struct trial *trial);
};

extern const struct workload stream_items, hold_items, read_lazy, round_trip, trickle;
extern const struct workload count_words, count_keys, use_dict, miss_dict, churn_dict, use_cache;
extern const struct workload use_dict_by_zipf, read_many, hit_cache, read_ranges, move_timers, even_loop,
    uneven_loop;
extern const struct workload run_tasks, run_futures, idle_pool;
extern const struct workload in_a_crowd, longest_stall, footprint;

/* Tells a consumer to leave. */
#define STOP UINT64_MAX
/* Calls between looks at the time. */
#define STRIDE 64

/* A thread's handle for one side of the trial's sequence. It is kept for later readings. */
void *handle_of(struct trial *trial, size_t thread, enum side side);
void *attach(const struct trial *trial, void *sequence, enum side side);

/* Millions a second, for the work done by `count` threads from `first`, with their shares of it. */
struct reading rate_of(const struct trial *trial, size_t first, size_t count, int64_t elapsed);

/* Stands for what a program does between calls. */
static inline void work(uint64_t steps, uint64_t state)
{
    for (uint64_t i = 0; i < steps; i++) {
        state = next_random(state);
        __asm__ volatile("" : "+r"(state)); /* or the compiler would drop the loop */
    }
}

uint64_t work_steps_for(int64_t ns);

#endif
