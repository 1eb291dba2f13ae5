/* What a whole container costs: how long a call on all of it holds up another thread, and its memory. */
#include "workload.h"

#include <malloc.h>
#include <math.h>
#include <stdatomic.h>

static void *create(const struct trial *trial, size_t size)
{
    const struct contender *contender = trial->contender;
    if (contender->keyed)
        return contender->keyed->create(size, contender->setting);
    return contender->sequence->create(0, contender->setting);
}

/* Values are scrambled, so that a sort has work to do, and are from 1 to 2^32. */
static void put(const struct trial *trial, void *container, uint64_t id)
{
    uint64_t value = 1 + (fixed_key_for(id).scrambled >> 32);
    union key_space space;
    if (trial->contender->keyed)
        trial->contender->keyed->put(container, key_for(trial->row->kind, id, &space), value);
    else
        trial->contender->sequence->put(container, value);
}

static void fill(const struct trial *trial, void *container, size_t count)
{
    for (uint64_t id = 1; id <= count; id++)
        put(trial, container, id);
}

struct stall {
    const struct trial *trial;
    atomic_bool has_begun, has_ended;
    int64_t call_time, longest_wait;
};

/* Growing is no call of the library's, but it moves the whole container now and then. */
static bool is_growing(const struct trial *trial)
{
    return strcmp(trial->row->call, "grow") == 0;
}

static whole_fn find_call(const struct trial *trial)
{
    return trial->contender->whole->find(trial->row->kind, trial->row->call);
}

static void call_on_whole(struct stall *stall)
{
    const struct trial *trial = stall->trial;
    while (!stall->has_begun)
        sleep_until(clock_now() + MILLISECOND);
    int64_t start = clock_now();
    if (is_growing(trial))
        fill(trial, trial->container, trial->order.size);
    else
        find_call(trial)(trial->container, trial->order.size);
    stall->call_time = clock_now() - start;
    stall->has_ended = true;
}

/* Writes and reads in turn, at random keys, so that it soon meets any part of the container that is locked.
 */
static void stand_by(struct stall *stall)
{
    const struct trial *trial = stall->trial;
    const struct contender *contender = trial->contender;
    uint64_t state = 1;
    int64_t last = clock_now();
    for (bool writes = true; !writes || !stall->has_ended; writes = !writes) {
        state = next_random(state);
        uint64_t id = 1 + (state >> 32) % trial->order.size;
        union key_space space;
        uint64_t value;
        if (writes)
            put(trial, trial->container, id);
        else if (contender->keyed)
            contender->keyed->get(trial->container, key_for(contender->kind, id, &space), &value);
        else
            contender->whole->discard(contender->kind, trial->container);
        int64_t now = clock_now();
        if (now - last > stall->longest_wait)
            stall->longest_wait = now - last;
        last = now;
        if (!stall->has_begun)
            stall->has_begun = true;
    }
}

static void run_stall(size_t index, void *stall)
{
    if (index == 0)
        call_on_whole(stall);
    else
        stand_by(stall);
}

static bool prepare_stall(struct trial *trial)
{
    if (!is_growing(trial) && !find_call(trial))
        return false;
    trial->container = create(trial, trial->order.size);
    if (!is_growing(trial))
        fill(trial, trial->container, trial->order.size);
    return true;
}

/* Many calls empty the container, so each reading has a new one. */
static struct reading measure_stall(struct trial *trial)
{
    if (!trial->container)
        prepare_stall(trial);
    struct stall stall = {.trial = trial};
    team_run(2, 0, run_stall, &stall);
    trial->container = NULL;
    return (struct reading){.value = (double)stall.longest_wait / MILLISECOND,
                            .aside = (double)stall.call_time / MILLISECOND};
}

const struct workload longest_stall = {"ms",
                                       .lower_is_better = true,
                                       .aside = "ms for the call",
                                       .suite = STALLS,
                                       .prepare = prepare_stall,
                                       .measure = measure_stall};

static size_t bytes_in_use(void)
{
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

/* Small containers are made many times over, because malloc counts the few blocks that it keeps for reuse as
 * in use. A cache is given twice the keys that it holds, so that what it remembers of evicted ones is
 * counted. */
static double bytes_an_entry(const struct trial *trial, size_t size)
{
    enum { MIN_ENTRIES = 2000 };
    bool is_cache = trial->row->kind == LRU_CACHE || trial->row->kind == ADAPTIVE_CACHE;
    size_t copies = larger(MIN_ENTRIES / size, 1);
    size_t before = bytes_in_use();
    for (size_t i = 0; i < copies; i++) {
        void *container = create(trial, size);
        fill(trial, container, is_cache ? 2 * size : size);
        CHECK(!is_cache || trial->contender->keyed->total(container) == size);
    }
    return (double)(bytes_in_use() - before) / (double)(copies * size);
}

/* Containers grow by doubling, so one size would show luck. This takes sizes all through one doubling. */
static struct reading measure_footprint(struct trial *trial)
{
    enum { SAMPLES = 8 };
    struct reading reading = {0};
    for (int i = 0; i < SAMPLES; i++) {
        double bytes = bytes_an_entry(trial, (size_t)((double)trial->order.size * exp2((double)i / SAMPLES)));
        reading.value += bytes / SAMPLES;
        reading.aside = fmax(reading.aside, bytes);
    }
    return reading;
}

/* A yardstick may lack the container. */
static bool prepare_footprint(struct trial *trial)
{
    const struct keyed_calls *keyed = trial->contender->keyed;
    return !keyed || keyed->create(trial->order.size, trial->contender->setting);
}

const struct workload footprint = {
    "bytes",        .lower_is_better = true,      .aside = "at worst",
    .suite = BYTES, .prepare = prepare_footprint, .measure = measure_footprint};
