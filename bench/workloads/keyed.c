/* How many calls a second a counter, dict, tree or cache serves once it is warm. Each thread goes round its
 * own share of the keys, and carries on at each reading from where it stopped. */
#include "workload.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A cache is asked for this many times as many distinct keys as it holds. */
#define CACHE_PRESSURE 8
#define MIN_KEYS (1 << 20)
#define MIN_SMOKE_KEYS (1 << 13)
#define MAX_KEYS (1 << 25)
#define MAX_WARM_UP 26000000

/* The keys for a thread's next calls. They are all made first, so that no call waits for its key's stores. */
struct stride {
    size_t first, count;
    const struct key *keys;
    const uint32_t *ids;
    struct key fixed_keys[STRIDE];
    struct fixed_key fixed[STRIDE];
};

/* Returns the number of hits. */
typedef uint64_t (*serve_fn)(const struct trial *trial, const struct stride *stride);

struct run {
    struct trial *trial;
    serve_fn serve;
    _Atomic uint64_t calls, hits;
};

static void open_stride(struct stride *stride, enum kind kind)
{
    for (size_t i = 0; i < STRIDE; i++)
        stride->fixed_keys[i] = (struct key){&stride->fixed[i], fixed_key_size(kind)};
}

static void load_stride(struct stride *stride, const struct keys *keys, size_t first, size_t end)
{
    stride->first = first;
    stride->count = smaller(STRIDE, end - first);
    stride->keys = keys->texts ? keys->texts + first : stride->fixed_keys;
    stride->ids = keys->ids ? keys->ids + first : NULL;
    for (size_t i = 0; stride->ids && !keys->texts && i < stride->count; i++)
        stride->fixed[i] = fixed_key_for(stride->ids[i]);
}

static void serve_untimed(const struct trial *trial, serve_fn serve_stride, size_t first, size_t end)
{
    struct stride stride;
    open_stride(&stride, trial->row->kind);
    for (; first < end; first += stride.count) {
        load_stride(&stride, &trial->keys, first, end);
        serve_stride(trial, &stride);
    }
}

static void run_share(size_t index, void *ctx)
{
    struct run *run = ctx;
    struct trial *trial = run->trial;
    size_t share = trial->keys.count / trial->order.threads;
    size_t cursor = trial->parts[index].cursor;
    uint64_t calls = 0;
    uint64_t hits = 0;
    struct stride stride;
    open_stride(&stride, trial->row->kind);
    do {
        load_stride(&stride, &trial->keys, index * share + cursor, (index + 1) * share);
        hits += run->serve(trial, &stride);
        calls += stride.count;
        cursor = cursor + stride.count == share ? 0 : cursor + stride.count;
    } while (team_has_time());
    trial->parts[index].cursor = cursor;
    trial->parts[index].done = calls;
    run->calls += calls;
    run->hits += hits;
}

static struct reading run_shares(struct run *run)
{
    size_t threads = run->trial->order.threads;
    int64_t elapsed = team_run(threads, run->trial->duration, run_share, run);
    struct reading reading = rate_of(run->trial, 0, threads, elapsed);
    reading.aside = 100 * (double)run->hits / (double)run->calls;
    return reading;
}

static void draw(struct trial *trial, enum distribution distribution, size_t distinct)
{
    size_t count = larger(2 * distinct, trial->order.smoke ? MIN_SMOKE_KEYS : MIN_KEYS);
    trial->keys = keys_draw(trial->row->kind, distribution, distinct, smaller(count, MAX_KEYS));
}

static bool create(struct trial *trial, size_t size)
{
    trial->container = trial->contender->keyed->create(size, trial->contender->setting);
    return trial->container != NULL;
}

static uint64_t total(const struct trial *trial)
{
    return trial->contender->keyed->total(trial->container);
}

static uint64_t serve_counter(const struct trial *trial, const struct stride *stride)
{
    const struct keyed_calls *calls = trial->contender->keyed;
    for (size_t i = 0; i < stride->count; i++) {
        calls->put(trial->container, stride->keys[i], 1);
        work(trial->order.work_steps, i);
    }
    return 0;
}

/* Every key is counted beforehand, or slow contenders would meet a greater share of new ones. */
static bool prepare_counter(struct trial *trial, size_t distinct)
{
    CHECK(create(trial, distinct));
    serve_untimed(trial, serve_counter, 0, trial->keys.count);
    CHECK(total(trial) == trial->keys.count);
    return true;
}

static bool prepare_words(struct trial *trial)
{
    enum { BYTES_A_NEW_WORD = 100 }; /* roughly; it is only a hint */
    trial->keys = keys_read_words(trial->order.words_path, trial->order.size);
    if (trial->keys.count < trial->order.threads)
        fail("the file of words has fewer words than there are threads");
    prepare_counter(trial, trial->order.size / BYTES_A_NEW_WORD);

    const struct key *words = trial->keys.texts;
    struct key sample = words[trial->keys.count / 2];
    uint64_t expected = 0;
    for (const struct key *word = words; word < words + trial->keys.count; word++)
        expected += word->size == sample.size && memcmp(word->data, sample.data, sample.size) == 0;
    uint64_t counted;
    CHECK(trial->contender->keyed->get(trial->container, sample, &counted) && counted == expected);
    return true;
}

static bool prepare_counted_keys(struct trial *trial)
{
    draw(trial, UNIFORM, trial->order.size);
    return prepare_counter(trial, trial->order.size);
}

static struct reading measure_counter(struct trial *trial)
{
    struct run run = {trial, .serve = serve_counter};
    uint64_t before = total(trial);
    struct reading reading = run_shares(&run);
    CHECK(total(trial) == before + run.calls);
    return reading;
}

const struct workload count_words = {"M adds/s", .prepare = prepare_words, .measure = measure_counter};
const struct workload count_keys = {"M adds/s", .prepare = prepare_counted_keys, .measure = measure_counter};

/* A write replaces a value with one that differs only in its upper half. Keys past the dict's size are
 * absent. */
static uint64_t serve_dict(const struct trial *trial, const struct stride *stride)
{
    const struct keyed_calls *calls = trial->contender->keyed;
    size_t tenth = stride->first % 10;
    for (size_t i = 0; i < stride->count; i++, tenth = tenth == 9 ? 0 : tenth + 1) {
        uint32_t id = stride->ids[i];
        uint64_t value;
        if (tenth < trial->row->writes_in_ten)
            calls->put(trial->container, stride->keys[i], (uint64_t)i << 32 | id);
        else if (calls->get(trial->container, stride->keys[i], &value))
            CHECK((uint32_t)value == id);
        else
            CHECK(id > trial->order.size);
        work(trial->order.work_steps, i);
    }
    return 0;
}

static bool fill_dict(struct trial *trial)
{
    if (!create(trial, trial->order.size))
        return false;
    union key_space space;
    for (uint64_t id = 1; id <= trial->order.size; id++)
        trial->contender->keyed->put(trial->container, key_for(trial->row->kind, id, &space), id);
    return true;
}

static bool prepare_hits(struct trial *trial)
{
    draw(trial, UNIFORM, trial->order.size);
    return fill_dict(trial);
}

static bool prepare_misses(struct trial *trial)
{
    draw(trial, UNIFORM, 2 * trial->order.size);
    return fill_dict(trial);
}

static bool prepare_skewed_hits(struct trial *trial)
{
    draw(trial, ZIPF, trial->order.size);
    return fill_dict(trial);
}

static struct reading measure_dict(struct trial *trial)
{
    struct run run = {trial, .serve = serve_dict};
    struct reading reading = run_shares(&run);
    CHECK(total(trial) == trial->order.size);
    return reading;
}

const struct workload use_dict = {"M calls/s", .prepare = prepare_hits, .measure = measure_dict};
const struct workload miss_dict = {"M calls/s", .prepare = prepare_misses, .measure = measure_dict};
const struct workload use_dict_by_zipf = {"M calls/s", .prepare = prepare_skewed_hits,
                                          .measure = measure_dict};

static uint64_t serve_many(const struct trial *trial, const struct stride *stride)
{
    uint64_t sum = trial->contender->sum_many(trial->container, stride->keys, stride->count);
    for (size_t i = 0; i < stride->count; i++)
        sum -= stride->ids[i];
    CHECK(sum == 0);
    return 0;
}

static struct reading measure_many(struct trial *trial)
{
    return run_shares(&(struct run){trial, .serve = serve_many});
}

const struct workload read_many = {"M keys/s", .prepare = prepare_hits, .measure = measure_many};

/* The ids are dealt to the threads in turn. Each inserts a key that was never there, and removes its oldest.
 */
static void run_churn(size_t index, void *ctx)
{
    struct trial *trial = ctx;
    const struct keyed_calls *calls = trial->contender->keyed;
    size_t threads = trial->order.threads;
    size_t key_size = fixed_key_size(trial->row->kind);
    uint64_t oldest = trial->parts[index].cursor;
    uint64_t span = (trial->order.size - index + threads - 1) / threads * threads;
    uint64_t done = 0;
    do {
        struct fixed_key coming[STRIDE];
        struct fixed_key going[STRIDE];
        for (size_t i = 0; i < STRIDE; i++, oldest += threads) {
            coming[i] = fixed_key_for(1 + index + oldest + span);
            going[i] = fixed_key_for(1 + index + oldest);
        }
        for (size_t i = 0; i < STRIDE; i++) {
            calls->put(trial->container, (struct key){&coming[i], key_size}, i);
            CHECK(calls->remove(trial->container, (struct key){&going[i], key_size}));
            work(trial->order.work_steps, i);
        }
        done += 2 * STRIDE;
    } while (team_has_time());
    trial->parts[index].cursor = oldest;
    trial->parts[index].done = done;
}

static struct reading measure_churn(struct trial *trial)
{
    int64_t elapsed = team_run(trial->order.threads, trial->duration, run_churn, trial);
    CHECK(total(trial) == trial->order.size);
    return rate_of(trial, 0, trial->order.threads, elapsed);
}

const struct workload churn_dict = {"M calls/s", .prepare = fill_dict, .measure = measure_churn};

#define RANGE_LENGTH 100

/* What the range that starts at each id's key adds up to. */
static uint64_t *range_sums;

static int compare_by_key(const void *a, const void *b)
{
    uint64_t x = ((const struct fixed_key *)a)->scrambled;
    uint64_t y = ((const struct fixed_key *)b)->scrambled;
    return (x > y) - (x < y);
}

static bool prepare_ranges(struct trial *trial)
{
    size_t size = trial->order.size;
    struct fixed_key *sorted = allocate(size * sizeof *sorted);
    range_sums = allocate((size + 1) * sizeof *range_sums);
    for (size_t i = 0; i < size; i++)
        sorted[i] = fixed_key_for(i + 1);
    qsort(sorted, size, sizeof *sorted, compare_by_key);
    uint64_t sum = 0;
    for (size_t i = size; i-- > 0;) {
        sum += sorted[i].id - (i + RANGE_LENGTH < size ? sorted[i + RANGE_LENGTH].id : 0);
        range_sums[sorted[i].id] = sum;
    }
    free(sorted);
    return prepare_hits(trial);
}

static uint64_t serve_ranges(const struct trial *trial, const struct stride *stride)
{
    for (size_t i = 0; i < stride->count; i++) {
        uint64_t sum = trial->contender->sum_range(trial->container, stride->keys[i], RANGE_LENGTH);
        CHECK(sum == range_sums[stride->ids[i]]);
        work(trial->order.work_steps, i);
    }
    return 0;
}

static struct reading measure_ranges(struct trial *trial)
{
    return run_shares(&(struct run){trial, .serve = serve_ranges});
}

const struct workload read_ranges = {"M ranges/s", .prepare = prepare_ranges, .measure = measure_ranges};

static uint64_t serve_cache(const struct trial *trial, const struct stride *stride)
{
    const struct keyed_calls *calls = trial->contender->keyed;
    uint64_t hits = 0;
    CHECK(stride->ids);
    for (size_t i = 0; i < stride->count; i++) {
        uint64_t value;
        if (calls->get(trial->container, stride->keys[i], &value)) {
            CHECK(value == stride->ids[i]);
            hits++;
        } else {
            calls->put(trial->container, stride->keys[i], stride->ids[i]);
        }
        work(trial->order.work_steps, i);
    }
    return hits;
}

/* Warms up on the end of each share, which is what comes before its start on later laps too. */
static bool warm_cache(struct trial *trial)
{
    size_t size = trial->order.size;
    if (!create(trial, size))
        return false;
    size_t share = trial->keys.count / trial->order.threads;
    size_t count =
        smaller(share, smaller(larger(10 * size, MIN_KEYS / 4), MAX_WARM_UP) / trial->order.threads);
    for (size_t i = 1; i <= trial->order.threads; i++)
        serve_untimed(trial, serve_cache, i * share - count, i * share);
    return true;
}

static bool prepare_cache(struct trial *trial)
{
    draw(trial, ZIPF, CACHE_PRESSURE * trial->order.size);
    return warm_cache(trial);
}

/* The usual keys take half of the cache. One get in a hundred is for a key that will be gone by the next lap.
 */
static bool prepare_cache_for_hits(struct trial *trial)
{
    size_t usual = trial->order.size / 2 + 1;
    size_t count = larger(400 * trial->order.size, MIN_SMOKE_KEYS);
    trial->keys = keys_draw(trial->row->kind, ZIPF, usual, smaller(count, MAX_KEYS));
    for (size_t i = 0; i < trial->keys.count; i += 100)
        trial->keys.ids[i] = (uint32_t)(usual + 1 + i / 100);
    if (!warm_cache(trial))
        return false;
    serve_untimed(trial, serve_cache, 0, trial->keys.count);
    return true;
}

static struct reading measure_cache(struct trial *trial)
{
    struct run run = {trial, .serve = serve_cache};
    struct reading reading = run_shares(&run);
    /* RocksDB's capacity is not exact: it rounds each shard's up, and a small shard may not fill. */
    uint64_t held = total(trial);
    CHECK(held >= trial->order.size * 3 / 4 && held <= trial->order.size * 11 / 10 + 256);
    return reading;
}

const struct workload use_cache = {"M gets/s", .aside = "% hits", .prepare = prepare_cache,
                                   .measure = measure_cache};
const struct workload hit_cache = {"M gets/s", .aside = "% hits", .prepare = prepare_cache_for_hits,
                                   .measure = measure_cache};
