/* How many calls a second a counter, dict or cache serves once it is warm. Each thread goes round its own
 * share of the keys, and carries on at each repetition from where it stopped. */
#include "workload.h"

#include <stdatomic.h>

/* A cache is asked for this many times as many distinct keys as it holds, unless its row says otherwise. */
#define CACHE_PRESSURE 8
#define MAX_KEYS (1 << 25)
#define TEXT_BYTES_A_KEY 16

/* Serves `count` keys from `first`, and returns the number of hits. */
typedef uint64_t (*serve_fn)(const struct trial *trial, size_t first, size_t count);

struct run {
    struct trial *trial;
    serve_fn serve;
    _Atomic uint64_t calls, hits;
    int64_t elapsed;
};

static size_t share_size(const struct trial *trial)
{
    return trial->keys.count / trial->threads;
}

static void run_share(size_t index, void *ctx)
{
    struct run *run = ctx;
    size_t share = share_size(run->trial);
    size_t cursor = run->trial->cursors[index];
    uint64_t calls = 0;
    uint64_t hits = 0;
    do {
        size_t count = smaller(STRIDE, share - cursor);
        hits += run->serve(run->trial, index * share + cursor, count);
        calls += count;
        cursor = cursor + count == share ? 0 : cursor + count;
    } while (team_has_time());
    run->trial->cursors[index] = cursor;
    run->calls += calls;
    run->hits += hits;
}

static void run_shares(struct run *run)
{
    run->elapsed = team_run(run->trial->threads, run->trial->duration, run_share, run);
}

static void draw(struct trial *trial, enum distribution distribution, size_t distinct)
{
    size_t count = smaller(trial->threads * larger(trial->key_budget, distinct), MAX_KEYS);
    trial->keys = keys_draw(trial->row->kind, distribution, distinct, count);
}

static void plan_uniform(struct trial *trial)
{
    draw(trial, UNIFORM, trial->size);
}

static void plan_zipf(struct trial *trial)
{
    draw(trial, ZIPF, trial->size);
}

static void plan_cache(struct trial *trial)
{
    draw(trial, ZIPF, (trial->row->pressure ? trial->row->pressure : CACHE_PRESSURE) * trial->size);
}

static void plan_words(struct trial *trial)
{
    trial->keys = keys_read_words(trial->words_path, TEXT_BYTES_A_KEY * trial->key_budget);
    if (trial->keys.count < trial->threads)
        fail("the file of words has fewer words than there are threads");
}

static uint64_t serve_counter(const struct trial *trial, size_t first, size_t count)
{
    const struct keyed_calls *calls = trial->contender->keyed;
    for (const creel_key *word = trial->keys.words + first; count-- > 0; word++)
        calls->put(trial->container, *word, 1);
    return 0;
}

/* Every key is counted beforehand, or slow contenders would meet a greater share of new ones. */
static void prepare_counter(struct trial *trial)
{
    trial->container = contender_create(trial->contender, 0);
    serve_counter(trial, 0, trial->keys.count);

    creel_key sample = trial->keys.words[trial->keys.count / 2];
    uint64_t expected = 0;
    for (const creel_key *word = trial->keys.words; word < trial->keys.words + trial->keys.count; word++)
        expected += word->size == sample.size && memcmp(word->data, sample.data, sample.size) == 0;
    uint64_t counted;
    CHECK(trial->contender->keyed->get(trial->container, sample, &counted) && counted == expected);
}

static struct reading measure_counter(struct trial *trial)
{
    struct run run = {trial, .serve = serve_counter};
    uint64_t before = trial->contender->keyed->total(trial->container);
    run_shares(&run);
    CHECK(trial->contender->keyed->total(trial->container) == before + run.calls);
    return millions_a_second(run.calls, run.elapsed);
}

const struct workload count_words = {
    .unit = "M adds/s", .plan = plan_words, .prepare = prepare_counter, .measure = measure_counter};
const struct workload count_uniform = {
    .unit = "M adds/s", .plan = plan_uniform, .prepare = prepare_counter, .measure = measure_counter};
const struct workload count_zipf = {
    .unit = "M adds/s", .plan = plan_zipf, .prepare = prepare_counter, .measure = measure_counter};

/* A write replaces a value with one that differs only in its upper half. */
static uint64_t serve_dict(const struct trial *trial, size_t first, size_t count)
{
    const struct keyed_calls *calls = trial->contender->keyed;
    for (size_t i = first; i < first + count; i++) {
        const struct fixed_key *key = &trial->keys.fixed[i];
        uint64_t value = (uint64_t)i << 32 | key->id;
        if (i % 10 < trial->row->writes_in_ten)
            calls->put(trial->container, key_for(DICT, key), value);
        else
            CHECK(calls->get(trial->container, key_for(DICT, key), &value) && (uint32_t)value == key->id);
    }
    return 0;
}

static void prepare_dict(struct trial *trial)
{
    trial->container = contender_create(trial->contender, 0);
    for (uint64_t id = 1; id <= trial->size; id++) {
        struct fixed_key key = key_with_id(id);
        trial->contender->keyed->put(trial->container, key_for(DICT, &key), id);
    }
}

static struct reading measure_dict(struct trial *trial)
{
    struct run run = {trial, .serve = serve_dict};
    run_shares(&run);
    CHECK(trial->contender->keyed->total(trial->container) == trial->size);
    return millions_a_second(run.calls, run.elapsed);
}

const struct workload use_dict = {
    .unit = "M calls/s", .plan = plan_uniform, .prepare = prepare_dict, .measure = measure_dict};

static uint64_t serve_cache(const struct trial *trial, size_t first, size_t count)
{
    const struct keyed_calls *calls = trial->contender->keyed;
    uint64_t hits = 0;
    for (const struct fixed_key *key = trial->keys.fixed + first; count-- > 0; key++) {
        uint64_t value;
        if (calls->get(trial->container, key_for(CACHE, key), &value)) {
            CHECK(value == key->id);
            hits++;
        } else {
            calls->put(trial->container, key_for(CACHE, key), key->id);
        }
    }
    return hits;
}

/* Warms up on the end of each share, which is what comes before its start on later laps too. */
static void prepare_cache(struct trial *trial)
{
    trial->container = contender_create(trial->contender, trial->size);
    size_t share = share_size(trial);
    size_t count = smaller(share, larger(6 * trial->size, trial->key_budget / 8) / trial->threads);
    for (size_t i = 1; i <= trial->threads; i++)
        serve_cache(trial, i * share - count, count);
}

static struct reading measure_cache(struct trial *trial)
{
    struct run run = {trial, .serve = serve_cache};
    run_shares(&run);
    uint64_t held = trial->contender->keyed->total(trial->container);
    /* RocksDB's capacity is not exact, and under low pressure a short list of keys may not fill it. */
    CHECK(held > trial->size * (trial->row->pressure ? 5 : 9) / 10 && held < trial->size * 11 / 10);
    struct reading reading = millions_a_second(run.calls, run.elapsed);
    reading.aside = 100 * (double)run.hits / (double)run.calls;
    return reading;
}

const struct workload use_cache = {.unit = "M gets/s",
                                   .aside = "% hits",
                                   .plan = plan_cache,
                                   .prepare = prepare_cache,
                                   .measure = measure_cache};
