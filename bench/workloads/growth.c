/* What a large container costs: memory, pauses while it grows, and time once it is full. Items and values
 * are 8 bytes, and keys 16, or 8 for a counter. Only a cache is told its size beforehand. */
#include "workload.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

struct growth {
    struct trial *trial;
    bool times_each_call;
    uint64_t last_id;
    int64_t longest_pause;
    double resident, heap; /* bytes for each item held */
};

/* Unlike malloc's own figures, this includes what oneTBB's allocator maps for itself. */
static double resident_bytes(void)
{
    malloc_trim(0);
    char line[128];
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm && fgets(line, sizeof line, statm) && fclose(statm) == 0);
    char *field = strchr(line, ' ');
    CHECK(field);
    double resident = strtod(field, &field);
    double file_backed = strtod(field, NULL);
    return (resident - file_backed) * (double)sysconf(_SC_PAGESIZE);
}

static double heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static void add_next(struct growth *growth, void *handle)
{
    const struct contender *contender = growth->trial->contender;
    struct fixed_key key = key_with_id(++growth->last_id);
    if (contender->sequence)
        contender->sequence->put(handle, key.id);
    else
        contender->keyed->put(handle, key_for(contender->kind, &key),
                              contender->kind == COUNTER ? 1 : key.id);
}

static void fill(struct growth *growth, void *handle)
{
    int64_t before = creel_now();
    while (growth->last_id < growth->trial->size) {
        add_next(growth, handle);
        if (!growth->times_each_call)
            continue;
        int64_t after = creel_now();
        if (after - before > growth->longest_pause)
            growth->longest_pause = after - before;
        before = after;
    }
}

/* These two return the number of items held. */
static size_t check_sequence(const struct growth *growth)
{
    const struct trial *trial = growth->trial;
    bool newest_first = trial->row->kind == LIFO || trial->row->kind == LIST;
    void *handle = contender_attach(trial->contender, trial->container, CONSUMER);
    for (size_t i = 0; i < STRIDE; i++)
        CHECK(trial->contender->sequence->get(handle) == (newest_first ? trial->size - i : i + 1));
    return trial->size;
}

static size_t check_keyed(const struct growth *growth)
{
    const struct trial *trial = growth->trial;
    const struct keyed_calls *calls = trial->contender->keyed;
    enum kind kind = trial->row->kind;
    struct fixed_key key = key_with_id(growth->last_id);
    uint64_t value;
    CHECK(calls->get(trial->container, key_for(kind, &key), &value));
    CHECK(value == (kind == COUNTER ? 1 : key.id));
    size_t held = calls->total(trial->container);
    /* A sharded cache evicts from its fuller shards before the rest have filled. */
    CHECK(held == trial->size || (kind == CACHE && held > trial->size * 9 / 10 && held < trial->size));
    return held;
}

static void run_growth(UNUSED size_t index, void *ctx)
{
    struct growth *growth = ctx;
    struct trial *trial = growth->trial;
    const struct contender *contender = trial->contender;
    double resident = -resident_bytes();
    double heap = -heap_bytes();
    trial->container = contender_create(contender, contender->keyed ? trial->size : 0);
    fill(growth,
         contender->keyed ? trial->container : contender_attach(contender, trial->container, PRODUCER));
    resident += resident_bytes();
    heap += heap_bytes();
    double held = (double)(contender->keyed ? check_keyed(growth) : check_sequence(growth));
    growth->resident = resident / held;
    growth->heap = heap / held;
}

static struct reading measure_footprint(struct trial *trial)
{
    struct growth growth = {.trial = trial};
    team_run(1, 0, run_growth, &growth);
    return (struct reading){growth.resident, growth.heap};
}

static struct reading measure_pause(struct trial *trial)
{
    struct growth growth = {.trial = trial, .times_each_call = true};
    team_run(1, 0, run_growth, &growth);
    return (struct reading){(double)growth.longest_pause / CREEL_MILLISECOND, growth.resident};
}

/* Each put of a new key makes a full cache evict an entry, or lets one expire. */
static void run_turnover(UNUSED size_t index, void *ctx)
{
    struct growth *growth = ctx;
    do {
        for (size_t i = 0; i < STRIDE; i++)
            add_next(growth, growth->trial->container);
    } while (team_has_time());
}

static struct reading measure_turnover(struct trial *trial)
{
    struct growth growth = {.trial = trial};
    team_run(1, 0, run_growth, &growth);
    int64_t elapsed = team_run(1, 5 * trial->duration, run_turnover, &growth);
    check_keyed(&growth);
    return (struct reading){(double)elapsed / (double)(growth.last_id - trial->size), growth.resident};
}

const struct workload footprint = {.unit = "bytes each",
                                   .lower_is_better = true,
                                   .aside = "from malloc",
                                   .cast = ALONE,
                                   .measure = measure_footprint};
const struct workload longest_pause = {
    .unit = "ms", .lower_is_better = true, .aside = "bytes each", .cast = ALONE, .measure = measure_pause};
const struct workload turnover = {.unit = "ns/put",
                                  .lower_is_better = true,
                                  .aside = "bytes each",
                                  .cast = ALONE,
                                  .measure = measure_turnover};
