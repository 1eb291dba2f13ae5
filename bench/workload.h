/* A workload drives any contender of a kind, checks what comes out, and returns a reading. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "keys.h"
#include "row.h"
#include "team.h"

/* One contender's part in a row. It lives in that contender's process, from one repetition to the next. */
struct trial {
    const struct row *row;
    const struct contender *contender;
    size_t threads, producers, consumers;
    size_t size;
    int64_t duration;
    const char *words_path;
    size_t key_budget; /* the least number of keys for each thread */
    struct keys keys;
    uint64_t work_steps; /* that take row->work_ns */
    void *container;
    size_t cursors[MAX_THREADS]; /* how far each thread has come in its share of the keys */
};

struct reading {
    double value, aside;
};

enum cast {
    ALIKE,     /* --threads threads, all doing the same */
    TWO_SIDES, /* producers, then consumers */
    ALONE      /* one thread; slow, and measured once, in a fresh process */
};

struct workload {
    const char *unit;
    bool lower_is_better;
    const char *aside; /* what the second figure is, if there is one */
    enum cast cast;
    void (*plan)(struct trial *trial);    /* optional: once for the row, before the contenders fork */
    void (*prepare)(struct trial *trial); /* optional: once for each contender, untimed */
    struct reading (*measure)(struct trial *trial);
};

extern const struct workload stream_items, hold_items, read_lazy;
extern const struct workload round_trip, tail_latency, trickle, idle;
extern const struct workload count_words, count_uniform, count_zipf, use_dict, use_cache;
extern const struct workload footprint, longest_pause, turnover;

/* Tells a consumer to leave. */
#define STOP UINT64_MAX
/* Calls between looks at the time. */
#define STRIDE 64

static inline struct reading millions_a_second(uint64_t count, int64_t elapsed)
{
    return (struct reading){.value = 1e3 * (double)count / (double)elapsed};
}

#endif
