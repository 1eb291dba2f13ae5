/* Many threads that each work a little between calls: how many calls a second they make, and how long the
 * slowest one in a thousand takes. On a sequence, a put and then a get count as one call. */
#include "workload.h"

#include <math.h>
#include <stdatomic.h>

/* Times are counted in buckets, of which this many cover each power of two. */
enum { BUCKETS_PER_DOUBLING = 8, BUCKETS = 64 * BUCKETS_PER_DOUBLING };

struct crowd {
    struct trial *trial;
    _Atomic uint64_t times[BUCKETS];
    _Atomic uint64_t balance; /* what was put or added, less what was taken */
};

static size_t bucket_of(uint64_t ns)
{
    size_t doublings = (size_t)(60 - __builtin_clzll(ns | BUCKETS_PER_DOUBLING));
    return doublings * BUCKETS_PER_DOUBLING + (ns >> doublings);
}

/* The least time that is past the bucket. */
static double end_of(size_t bucket)
{
    size_t doublings = larger(bucket / BUCKETS_PER_DOUBLING, 1) - 1;
    return ldexp((double)(bucket + 1 - doublings * BUCKETS_PER_DOUBLING), (int)doublings);
}

/* These two return the change in the balance. */
static uint64_t use_sequence(struct trial *trial, size_t thread, uint64_t random)
{
    const struct sequence_calls *calls = trial->contender->sequence;
    uint64_t item = 1 + random % trial->order.size;
    calls->put(handle_of(trial, thread, PRODUCER), item);
    return item - calls->get(handle_of(trial, thread, CONSUMER));
}

/* A cache is asked for twice as many keys as it holds. One call in 100 on a dict reads its size. */
static uint64_t use_keyed(const struct trial *trial, uint64_t random)
{
    const struct keyed_calls *calls = trial->contender->keyed;
    enum kind kind = trial->row->kind;
    size_t distinct = trial->order.size * (kind == COUNTER || kind == DICT ? 1 : 2);
    uint64_t id = 1 + random % distinct;
    union key_space space;
    struct key key = key_for(kind, id, &space);
    uint64_t value;
    if (kind == DICT && random / distinct % 100 == 0)
        CHECK(calls->total(trial->container) <= distinct);
    else if (kind == COUNTER || kind == DICT || !calls->get(trial->container, key, &value))
        calls->put(trial->container, key, id);
    else
        CHECK(value == id);
    return kind == COUNTER ? id : 0;
}

static void run_member(size_t index, void *ctx)
{
    struct crowd *crowd = ctx;
    struct trial *trial = crowd->trial;
    uint64_t times[BUCKETS] = {0};
    uint64_t state = trial->parts[index].cursor + index;
    uint64_t calls = 0;
    uint64_t balance = 0;
    do {
        state = next_random(state);
        work(trial->order.work_steps, state);
        int64_t start = clock_now();
        balance +=
            trial->contender->keyed ? use_keyed(trial, state >> 24) : use_sequence(trial, index, state >> 24);
        times[bucket_of((uint64_t)(clock_now() - start))]++;
        calls++;
    } while (team_has_time());
    trial->parts[index].cursor = state;
    trial->parts[index].done = calls;
    crowd->balance += balance;
    for (size_t i = 0; i < BUCKETS; i++)
        crowd->times[i] += times[i];
}

static double slowest_thousandth(const struct crowd *crowd)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < BUCKETS; i++)
        calls += crowd->times[i];
    size_t bucket = BUCKETS - 1;
    for (uint64_t slower = crowd->times[bucket]; slower <= calls / 1000;)
        slower += crowd->times[--bucket];
    return end_of(bucket);
}

static bool prepare_crowd(struct trial *trial)
{
    const struct contender *contender = trial->contender;
    if (!contender->keyed) {
        size_t capacity = trial->row->kind == FIFO ? larger(trial->order.size, trial->order.threads) : 0;
        trial->container = contender->sequence->create(capacity, contender->setting);
        return true;
    }
    trial->container = contender->keyed->create(trial->order.size, contender->setting);
    for (uint64_t i = 0; trial->container && i < 2 * trial->order.size; i++)
        use_keyed(trial, i);
    return trial->container != NULL;
}

static uint64_t balance_of(const struct trial *trial)
{
    return trial->row->kind == COUNTER ? trial->contender->keyed->total(trial->container) : 0;
}

static struct reading measure_crowd(struct trial *trial)
{
    struct crowd crowd = {trial, .balance = balance_of(trial)};
    int64_t elapsed = team_run(trial->order.threads, trial->duration, run_member, &crowd);
    CHECK(crowd.balance == balance_of(trial));
    struct reading reading = rate_of(trial, 0, trial->order.threads, elapsed);
    reading.aside = slowest_thousandth(&crowd) / MICROSECOND;
    return reading;
}

const struct workload in_a_crowd = {"M calls/s", .aside = "µs at 99.9%", .suite = CROWD,
                                    .prepare = prepare_crowd, .measure = measure_crowd};
