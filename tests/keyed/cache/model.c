/* Seeded calls on a cache with TTL and weights must agree with a list kept oldest first. Every value is
 * distinct, and must leave exactly once, for the cause that the list gives. The adaptive policy chooses its
 * own victims, so there the list follows its evictions and checks only that they were needed. */
#include "keyed/cache/fixture.h"

#include <stdlib.h>
#include <string.h>

enum { KEYS = 40, MAX_WEIGHT = 9, DEFAULT_TTL = 60, UNREPORTED = CAUSES };

struct entry {
    size_t number;
    int value;
    int64_t expiry;
};

struct fate {
    int expected, reported;
};

struct model {
    creel_cache *cache;
    creel_policy policy;
    uint64_t seed;
    int64_t time;
    struct entry entries[KEYS];
    creel_cache_stats stats;
    struct fate *fates; /* by value */
    int values_made;
};

static size_t weight_of(int value)
{
    const size_t weight = (size_t)value * 7 % (MAX_WEIGHT + 1);
    return weight ? weight : 1;
}

static size_t weigh(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return weight_of(**(int *const *)value);
}

static int64_t read_clock(void *model)
{
    return ((const struct model *)model)->time;
}

static void report(creel_key key, const void *value, creel_cause cause, void *model)
{
    (void)key;
    struct fate *fate = &((struct model *)model)->fates[**(int *const *)value];
    REQUIRE_EQ(fate->reported, UNREPORTED);
    fate->reported = (int)cause;
}

static struct entry *find(struct model *model, size_t number)
{
    for (size_t i = 0; i < model->stats.size; i++)
        if (model->entries[i].number == number)
            return &model->entries[i];
    return NULL;
}

static void append(struct model *model, struct entry entry)
{
    model->entries[model->stats.size++] = entry;
    model->stats.weight += weight_of(entry.value);
    model->fates[entry.value].expected = UNREPORTED;
}

static struct entry take(struct model *model, struct entry *entry, int fate)
{
    const struct entry taken = *entry;
    const struct entry *end = &model->entries[--model->stats.size];
    memmove(entry, entry + 1, (size_t)(end - entry) * sizeof *entry);
    model->stats.weight -= weight_of(taken.value);
    model->stats.evictions += fate == CREEL_EVICTED;
    model->stats.expirations += fate == CREEL_EXPIRED;
    model->fates[taken.value].expected = fate;
    return taken;
}

static void expire(struct model *model)
{
    for (size_t i = model->stats.size; i-- > 0;)
        if (model->entries[i].expiry <= model->time)
            take(model, &model->entries[i], CREEL_EXPIRED);
}

/* Of the entries that the adaptive policy evicted, the lightest go first: the kindest order to it. */
static void evict_one(struct model *model)
{
    struct entry *victim = model->policy == CREEL_LRU ? model->entries : NULL;
    for (size_t i = 0; i < model->stats.size && model->policy == CREEL_ADAPTIVE; i++) {
        struct entry *entry = &model->entries[i];
        if (model->fates[entry->value].reported == CREEL_EVICTED &&
            (!victim || weight_of(entry->value) < weight_of(victim->value)))
            victim = entry;
    }
    REQUIRE(victim);
    take(model, victim, CREEL_EVICTED);
}

static void fit(struct model *model)
{
    expire(model);
    while (model->stats.weight > model->stats.capacity)
        evict_one(model);
}

static int *new_value(struct model *model)
{
    const int value = model->values_made++;
    model->fates[value] = (struct fate){UNREPORTED, UNREPORTED};
    return test_owned_new(value);
}

static creel_status store(struct model *model, size_t number, int64_t ttl)
{
    const struct entry entry = {number, model->values_made - 1, model->time + ttl};
    const bool fits = weight_of(entry.value) <= model->stats.capacity;
    if (find(model, number))
        take(model, find(model, number), fits ? CREEL_REPLACED : CREEL_REMOVED);
    if (!fits)
        return CREEL_TOO_BIG;
    append(model, entry);
    fit(model);
    return CREEL_OK;
}

static int look_up(struct model *model, size_t number)
{
    struct entry *entry = find(model, number);
    model->stats.hits += entry != NULL;
    model->stats.misses += entry == NULL;
    if (!entry)
        return MISS;
    const struct entry hit = take(model, entry, UNREPORTED);
    append(model, hit);
    return hit.value;
}

static void step_put(struct model *model, size_t number)
{
    const int64_t ttl = test_random(&model->seed, 2) ? DEFAULT_TTL : (int64_t)test_random(&model->seed, 100);
    const creel_key key = MIXED_KEY(number);
    int *item = new_value(model);
    const creel_status status = ttl == DEFAULT_TTL
                                    ? creel_cache_put(model->cache, key, &item)
                                    : creel_cache_put_ttl(model->cache, key, &item, creel_ns(ttl));
    REQUIRE_STATUS(status, store(model, number, ttl));
    if (status != CREEL_OK)
        test_owned_take(item);
}

static void step_get(struct model *model, size_t number)
{
    int *item = NULL;
    REQUIRE_EQ(test_outcome(creel_cache_get(model->cache, MIXED_KEY(number), &item), &item),
               look_up(model, number));
}

static void step_peek(struct model *model, size_t number)
{
    const struct entry *entry = find(model, number);
    int *item = NULL;
    REQUIRE_EQ(test_outcome(creel_cache_peek(model->cache, MIXED_KEY(number), &item), &item),
               entry ? entry->value : MISS);
}

static void step_pop(struct model *model, size_t number)
{
    struct entry *entry = find(model, number);
    int *item = NULL;
    REQUIRE_EQ(test_outcome(creel_cache_pop(model->cache, MIXED_KEY(number), &item), &item),
               entry ? take(model, entry, UNREPORTED).value : MISS);
}

static creel_status load_new_value(creel_key key, void *value, creel_load *load, void *model)
{
    (void)key, (void)load;
    *(int **)value = new_value(model);
    return CREEL_OK;
}

static void step_load(struct model *model, size_t number)
{
    int *item = NULL;
    int expected = look_up(model, number);
    REQUIRE_OK(
        creel_cache_get_or_load(model->cache, MIXED_KEY(number), &item, load_new_value, model, CREEL_NOWAIT));
    if (expected == MISS) {
        expected = model->values_made - 1;
        model->stats.loads++;
        store(model, number, DEFAULT_TTL);
    }
    REQUIRE_EQ(test_owned_take(item), expected);
}

static void step_time(struct model *model, size_t number)
{
    model->time += (int64_t)number / 4;
    expire(model);
}

static void step_evict(struct model *model, size_t number)
{
    REQUIRE_OK(creel_cache_evict(model->cache, number % 4));
    for (size_t i = 0; i < number % 4 && model->stats.size > 0; i++)
        evict_one(model);
}

static void step_resize(struct model *model, size_t number)
{
    model->stats.capacity = 1 + number * 3;
    REQUIRE_OK(creel_cache_resize(model->cache, model->stats.capacity));
    fit(model);
}

static void remove_all(struct model *model)
{
    while (model->stats.size > 0)
        take(model, model->entries, CREEL_REMOVED);
}

static void step_clear(struct model *model, size_t number)
{
    (void)number;
    REQUIRE_OK(creel_cache_clear(model->cache));
    remove_all(model);
}

static void step_stats(struct model *model, size_t number)
{
    (void)number;
    const creel_cache_stats stats = stats_of(model->cache);
    REQUIRE_EQ(stats.size, model->stats.size);
    REQUIRE_EQ(stats.weight, model->stats.weight);
    REQUIRE_EQ(stats.hits, model->stats.hits);
    REQUIRE_EQ(stats.misses, model->stats.misses);
    REQUIRE_EQ(stats.loads, model->stats.loads);
    REQUIRE_EQ(stats.evictions, model->stats.evictions);
    REQUIRE_EQ(stats.expirations, model->stats.expirations);
}

static void step_snapshot(struct model *model, size_t number)
{
    (void)number;
    creel_snapshot *snapshot = snapshot_of(model->cache);
    REQUIRE_EQ(snapshot->count, model->stats.size);
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct entry *entry = find(model, test_key_number(snapshot->keys[i]));
        REQUIRE(entry && (model->policy != CREEL_LRU || entry == &model->entries[i]));
        REQUIRE_EQ(*((int *const *)snapshot->values)[i], entry->value);
    }
    creel_snapshot_destroy(snapshot);
}

static void run_step(struct model *model)
{
    typedef void step_fn(struct model *, size_t);
    static step_fn *const common[] = {step_put,  step_put, step_put,  step_get, step_get,
                                      step_peek, step_pop, step_load, step_time};
    static step_fn *const rare[] = {step_evict, step_evict, step_resize,   step_resize,  step_clear,
                                    step_stats, step_stats, step_snapshot, step_snapshot};
    step_fn *const *steps = test_random(&model->seed, 16) ? common : rare;
    const size_t number = test_random(&model->seed, KEYS);
    steps[test_random(&model->seed, COUNT_OF(common))](model, number);
}

TEST_EACH(cache_agrees_with_a_model, 6)
{
    const size_t steps = test_scale(100000, 1500);
    struct model model = {.policy = POLICY, .seed = (uint64_t)_i, .stats.capacity = 50};
    /* A cache that is made large keeps its many tables when it shrinks. */
    const creel_cache_options options = {.capacity = _i < 4 ? model.stats.capacity : SIZE_MAX,
                                         .policy = POLICY,
                                         .ttl_ns = DEFAULT_TTL,
                                         .weigh = weigh,
                                         .on_remove = report,
                                         .now = read_clock,
                                         .ctx = &model};
    model.fates = calloc(steps, sizeof *model.fates);
    REQUIRE(model.fates);
    REQUIRE_OK(creel_cache_create(&model.cache, &test_type_owned, &options));
    REQUIRE_OK(creel_cache_resize(model.cache, model.stats.capacity));
    for (size_t i = 0; i < steps; i++)
        run_step(&model);
    creel_cache_destroy(model.cache);
    remove_all(&model);
    for (int value = 0; value < model.values_made; value++)
        REQUIRE_EQ(model.fates[value].reported, model.fates[value].expected);
    free(model.fates);
}
