/* Both policies, with every option but the pool, on one shard or many. The model of an ADAPTIVE cache takes
 * the victims that the real one chose, and checks that each was live and that its going was needed.
 *
 * An ADAPTIVE cache's other shards go on while a call changes one key. So such a call goes by its reading of
 * the clock, made during the call but perhaps before the instant at which it takes effect. Every other call,
 * and every call on an LRU cache, must go by the time at that instant. */
#include "keyed/cache/readers.h"
#include "keyed/invariants.h"
#include "proof/explorer/model.h"

/* clang-format off */
enum {
    PUT, PUT_TTL, ADD, ADD_TTL, UPDATE, UPDATE_TTL, SET_TTL, POP, /* these change one key */
    GET, PEEK, GET_TTL, TICK, EXPIRE,
    EVICT, RESIZE, CLEAR, SIZE, STATS, SNAPSHOT, /* these hold the whole cache */
    LOAD, FOR_EACH, REMOVE_IF /* these take several steps, so they are not raced */
};

static const operation operations[] = {
    [PUT] = {"put", 24, false},         [PUT_TTL] = {"put_ttl", 8, false},
    [ADD] = {"add", 3, false},          [ADD_TTL] = {"add_ttl", 2, false},
    [UPDATE] = {"update", 8, false},    [UPDATE_TTL] = {"update_ttl", 3, false},
    [SET_TTL] = {"set_ttl", 4, false},  [POP] = {"pop", 5, false},
    [GET] = {"get", 12, false},         [PEEK] = {"peek", 3, false},
    [GET_TTL] = {"get_ttl", 2, false},  [TICK] = {"tick", 8, false},
    [EXPIRE] = {"expire", 1, false},    [EVICT] = {"evict", 2, false},
    [RESIZE] = {"resize", 2, false},    [CLEAR] = {"clear", 1, false},
    [SIZE] = {"size", 2, false},        [STATS] = {"get_stats", 3, false},
    [SNAPSHOT] = {"snapshot", 2, false}, [LOAD] = {"get_or_load", 16, false},
    [FOR_EACH] = {"for_each", 2, false}, [REMOVE_IF] = {"remove_if", 1, false},
};
/* clang-format on */

enum { NEVER = UINT16_MAX, MOST_KEYS = 64 };

struct entry {
    uint16_t key, value;
    uint16_t ttl_end, idle_end, stale_at;
};

/* An expired entry stays here until its key or the whole cache is looked at. */
typedef struct {
    struct entry entries[MOST_KEYS]; /* oldest first */
    size_t count;
    unsigned now;
    creel_cache_stats stats;
} model;

static creel_cache *cache;
static creel_cache_options options;
static unsigned ticks;
static bool has_readers; /* a hit that takes no lock is counted only as it returns */
static unsigned unit;    /* of capacities and times */
/* For each call, by its value: a digest of the entries that on_remove saw it replace or remove. */
static int64_t reports[ITEM_LIMIT];

/* For each update, by its value: the clock's last reading when its function ran, or NEVER if it had none. One
 * that must then lock every shard reads the clock again, and stores by that time. */
static unsigned update_ticks[ITEM_LIMIT];

static size_t weight_of(int64_t value)
{
    return options.weigh != NULL ? 1 + (size_t)value % 3 : 1;
}

static size_t weigh(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return weight_of(*(const item *)value);
}

static int64_t report_of(int64_t value, creel_cause cause)
{
    return options.on_remove != NULL ? digest(digest(0, value), cause) >> 16 : 0;
}

static void note_removal(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)ctx;
    call *request = history_current_call();
    if (cause == CREEL_EVICTED)
        request->victims[request->victim_count++] = (unsigned char)key_number(key);
    else if (cause != CREEL_EXPIRED && request != NULL)
        reports[request->value] += report_of(*(const item *)value, cause);
}

static int64_t read_ticks(void *ctx)
{
    (void)ctx;
    call *request = history_current_call();
    if (request != NULL) {
        request->has_read_ticks = true;
        request->ticks = ticks;
    }
    return ticks;
}

static int64_t digest_stats(const creel_cache_stats *stats)
{
    const uint64_t fields[] = {has_readers ? 0 : stats->hits,
                               stats->misses,
                               stats->loads,
                               stats->load_failures,
                               stats->evictions,
                               stats->expirations,
                               stats->size,
                               stats->weight,
                               stats->capacity};
    return digest_all(fields, COUNT_OF(fields));
}

static bool is_endless(const call *request)
{
    return request->amount == 3 && request->value % 2 == 0;
}

static creel_timeout ttl_of(const call *request)
{
    return is_endless(request) ? CREEL_FOREVER : creel_ns((int64_t)request->amount * unit);
}

/* A load fails for one amount, and takes a tick for another. */
enum { FAILING_LOAD = 0, SLOW_LOAD = 1 };

static creel_status load_item(creel_key key, void *value, creel_load *load, void *ctx)
{
    (void)key, (void)load, (void)ctx;
    const call *request = history_current_call();
    if (request->amount == FAILING_LOAD)
        return CREEL_FAILED;
    ticks += request->amount == SLOW_LOAD;
    *(item *)value = item_new(request->value);
    return CREEL_OK;
}

static bool list_visited(creel_key key, const void *value, void *listing)
{
    list_entry(listing, false, key_number(key), *(const item *)value);
    return true;
}

static bool is_odd_entry(creel_key key, const void *value, void *ctx)
{
    (void)key;
    return item_is_odd(value, ctx);
}

static creel_action note_time_and_update(const void *current, void *next, void *result)
{
    const call *request = history_current_call();
    update_ticks[request->value] = request->has_read_ticks ? request->ticks : NEVER;
    return update_item(current, next, result);
}

static creel_status offer(const call *request)
{
    const item offered = item_new(request->value);
    const creel_key key = key_of(request->key);
    if (request->kind == PUT || request->kind == ADD)
        return item_settle(offered,
                           (request->kind == PUT ? creel_cache_put : creel_cache_add)(cache, key, &offered));
    return item_settle(offered, (request->kind == PUT_TTL ? creel_cache_put_ttl : creel_cache_add_ttl)(
                                    cache, key, &offered, ttl_of(request)));
}

static outcome perform_on_whole(const call *request)
{
    outcome result = {0};
    creel_snapshot *snapshot;
    creel_cache_stats stats;
    switch (request->kind) {
    case EXPIRE:
        return gave(creel_cache_expire(cache, NULL));
    case EVICT:
        return gave(creel_cache_evict(cache, request->amount));
    case RESIZE:
        return gave(creel_cache_resize(cache, 1 + request->amount * unit * 2));
    case CLEAR:
        return gave(creel_cache_clear(cache));
    case SIZE:
        return gave_value((int64_t)creel_cache_size(cache));
    case STATS:
        REQUIRE_OK(creel_cache_get_stats(cache, &stats));
        return gave_value(digest_stats(&stats));
    case FOR_EACH:
        REQUIRE_OK(creel_cache_for_each(cache, list_visited, &result));
        return result;
    case REMOVE_IF:
        REQUIRE_OK(creel_cache_remove_if(cache, is_odd_entry, NULL, &result.count));
        return result;
    default:
        return gave_snapshot(creel_cache_snapshot(cache, &snapshot), &snapshot, options.policy == CREEL_LRU);
    }
}

static outcome perform_call(const call *request)
{
    const creel_key key = key_of(request->key);
    outcome result = {0};
    item got;
    switch (request->kind) {
    case PUT:
    case PUT_TTL:
    case ADD:
    case ADD_TTL:
        return gave(offer(request));
    case UPDATE:
        result.status = creel_cache_update(cache, key, note_time_and_update, &result);
        return result;
    case UPDATE_TTL:
        result.status = creel_cache_update_ttl(cache, key, note_time_and_update, &result, ttl_of(request));
        return result;
    case SET_TTL:
        return gave(creel_cache_set_ttl(cache, key, ttl_of(request)));
    case POP:
        return gave_item(creel_cache_pop(cache, key, &got), &got);
    case GET:
        return gave_item(creel_cache_get(cache, key, &got), &got);
    case PEEK:
        return gave_item(creel_cache_peek(cache, key, &got), &got);
    case GET_TTL:
        result.status = creel_cache_get_ttl(cache, key, &result.value);
        return result;
    case LOAD:
        return gave_item(creel_cache_get_or_load(cache, key, &got, load_item, NULL, CREEL_NOWAIT), &got);
    case TICK:
        yield();
        ticks++;
        return result;
    default:
        return perform_on_whole(request);
    }
}

static outcome perform(const call *request)
{
    reports[request->value] = 0;
    outcome result = perform_call(request);
    result.count += request->victim_count;
    result.value += reports[request->value];
    return result;
}

/* One call on the model. */
struct step {
    model *state;
    const call *request;
    unsigned time; /* that the call goes by */
    outcome result;
};

static bool is_live(const struct entry *entry, unsigned time)
{
    return time < entry->ttl_end && time < entry->idle_end;
}

static uint16_t after(const struct step *step, int64_t span)
{
    return span > 0 ? (uint16_t)(step->time + span) : NEVER;
}

static uint16_t given_ttl_end(const struct step *step)
{
    return is_endless(step->request) ? NEVER : (uint16_t)(step->time + step->request->amount * unit);
}

static size_t live_weight(const model *state, unsigned time)
{
    size_t weight = 0;
    for (size_t i = 0; i < state->count; i++)
        weight += is_live(&state->entries[i], time) ? weight_of(state->entries[i].value) : 0;
    return weight;
}

static struct entry take(model *state, struct entry *entry)
{
    const struct entry taken = *entry;
    struct entry *last = &state->entries[--state->count];
    memmove(entry, entry + 1, (size_t)(last - entry) * sizeof *entry);
    *last = (struct entry){0};
    return taken;
}

static void report(struct step *step, struct entry *entry, creel_cause cause)
{
    step->result.value += report_of(take(step->state, entry).value, cause);
}

static struct entry *find_live(struct step *step, unsigned key)
{
    model *state = step->state;
    for (struct entry *entry = state->entries; entry < state->entries + state->count; entry++) {
        if (entry->key != key)
            continue;
        if (is_live(entry, step->time))
            return entry;
        take(state, entry);
        state->stats.expirations++;
        break;
    }
    return NULL;
}

static struct entry *next_victim(struct step *step, size_t evicted)
{
    if (options.policy == CREEL_ADAPTIVE)
        return evicted < step->request->victim_count ? find_live(step, step->request->victims[evicted])
                                                     : NULL;
    struct entry *entry = step->state->entries;
    while (!is_live(entry, step->time))
        entry++;
    return entry;
}

/* Evicts `at_least` entries, and then enough for `extra` to fit. Another thread may have released what has
 * expired since the call read the clock. FAILED matches no real result. */
static void evict(struct step *step, size_t at_least, size_t extra)
{
    model *state = step->state;
    size_t evicted = 0;
    struct entry *victim;
    for (size_t weight; (weight = live_weight(state, step->time)) > 0 &&
                        (evicted < at_least || weight + extra > state->stats.capacity) &&
                        (victim = next_victim(step, evicted));
         evicted++)
        take(state, victim);
    const size_t weight = live_weight(state, state->now);
    if (weight + extra > state->stats.capacity || (weight > 0 && evicted < at_least))
        step->result.status = CREEL_FAILED;
    state->stats.evictions += evicted;
    step->result.count = options.on_remove != NULL ? evicted : 0;
}

static void store(struct step *step, struct entry *old, uint16_t ttl_end)
{
    model *state = step->state;
    const struct entry entry = {(uint16_t)step->request->key, (uint16_t)step->request->value, ttl_end,
                                after(step, options.idle_ns), after(step, options.refresh_ns)};
    const bool fits = weight_of(entry.value) <= state->stats.capacity;
    if (old)
        report(step, old, fits ? CREEL_REPLACED : CREEL_REMOVED);
    if (!fits) {
        step->result.status = CREEL_TOO_BIG;
        return;
    }
    if (is_live(&entry, step->time))
        evict(step, 0, weight_of(entry.value));
    state->entries[state->count++] = entry;
}

static void predict_update(struct step *step, struct entry *old)
{
    const creel_action action = action_of(step->request);
    step->result.value = old ? old->value : 0;
    if (action == CREEL_REMOVE && old)
        report(step, old, CREEL_REMOVED);
    else if (action == CREEL_STORE && step->request->kind == UPDATE_TTL)
        store(step, old, given_ttl_end(step));
    else if (action == CREEL_STORE)
        store(step, old, old ? old->ttl_end : after(step, options.ttl_ns));
}

static struct entry *count_get(struct step *step, struct entry *entry)
{
    model *state = step->state;
    ++*(entry ? &state->stats.hits : &state->stats.misses);
    if (!entry)
        return NULL;
    struct entry used = take(state, entry);
    used.idle_end = after(step, options.idle_ns);
    state->entries[state->count] = used;
    return &state->entries[state->count++];
}

static void predict_load(struct step *step, struct entry *old)
{
    model *state = step->state;
    const call *request = step->request;
    step->result = old ? gave_value(old->value) : gave(CREEL_FAILED);
    if (old && step->time < old->stale_at)
        return;
    state->stats.loads++;
    if (request->amount == FAILING_LOAD) {
        state->stats.load_failures++;
        if (old && options.retry_ns > 0)
            old->stale_at = after(step, options.retry_ns);
        return;
    }
    step->result = gave_value(request->value);
    step->time = state->now += request->amount == SLOW_LOAD;
    if (request->amount != SLOW_LOAD || options.load_limit_ns != 1)
        store(step, find_live(step, request->key), after(step, options.ttl_ns));
    if (step->result.status == CREEL_TOO_BIG)
        step->result.status = CREEL_OK;
}

static void predict_on_entry(struct step *step, struct entry *entry)
{
    const unsigned kind = step->request->kind;
    if (!entry)
        step->result.status = CREEL_NOT_FOUND;
    else if (kind == SET_TTL)
        entry->ttl_end = given_ttl_end(step);
    else if (kind == GET_TTL)
        step->result.value = entry->ttl_end == NEVER ? INT64_MAX : (int64_t)(entry->ttl_end - step->time);
    else
        step->result.value = kind == POP ? take(step->state, entry).value : entry->value;
}

static void predict_on_key(struct step *step)
{
    const unsigned kind = step->request->kind;
    const unsigned time = step->time;
    if (options.policy == CREEL_ADAPTIVE && (kind == UPDATE || kind == UPDATE_TTL) &&
        update_ticks[step->request->value] < time)
        step->time = update_ticks[step->request->value];
    struct entry *entry = find_live(step, step->request->key);
    step->time = time;
    if ((kind == ADD || kind == ADD_TTL) && entry)
        step->result.status = CREEL_EXISTS;
    else if (kind == PUT || kind == ADD)
        store(step, entry, after(step, options.ttl_ns));
    else if (kind == PUT_TTL || kind == ADD_TTL)
        store(step, entry, given_ttl_end(step));
    else if (kind == UPDATE || kind == UPDATE_TTL)
        predict_update(step, entry);
    else if (kind == LOAD)
        predict_load(step, count_get(step, entry));
    else
        predict_on_entry(step, kind == GET ? count_get(step, entry) : entry);
}

static void predict_on_whole(struct step *step)
{
    model *state = step->state;
    const call *request = step->request;
    for (size_t i = state->count; i-- > 0;) {
        struct entry *entry = find_live(step, state->entries[i].key);
        if (entry && (request->kind == CLEAR || (request->kind == REMOVE_IF && entry->value % 2))) {
            report(step, entry, CREEL_REMOVED);
            step->result.count += request->kind == REMOVE_IF;
        }
    }
    for (size_t i = 0; i < state->count && (request->kind == SNAPSHOT || request->kind == FOR_EACH); i++)
        list_entry(&step->result, request->kind == SNAPSHOT && options.policy == CREEL_LRU,
                   state->entries[i].key, state->entries[i].value);
    if (request->kind == RESIZE)
        state->stats.capacity = 1 + request->amount * unit * 2;
    if (request->kind == RESIZE || request->kind == EVICT)
        evict(step, request->kind == EVICT ? request->amount : 0, 0);

    creel_cache_stats stats = state->stats;
    stats.size = state->count;
    stats.weight = live_weight(state, state->now);
    if (request->kind == SIZE || request->kind == STATS)
        step->result.value = request->kind == SIZE ? (int64_t)stats.size : digest_stats(&stats);
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    struct step step = {state, request, state->now, {0}};
    if (options.policy == CREEL_ADAPTIVE && request->kind <= POP && request->has_read_ticks &&
        request->ticks < state->now)
        step.time = request->ticks;
    if (request->kind == TICK)
        state->now++;
    else if (request->kind < TICK || request->kind == LOAD)
        predict_on_key(&step);
    else if (request->kind != EXPIRE)
        predict_on_whole(&step);
    return step.result;
}

static int64_t choose_span(unsigned one_run_in)
{
    return one_in(one_run_in) ? (1 + choose(2)) * unit : 0;
}

static void check_invariants(void)
{
    require_sound_cache(cache);
}

static void check_cache(creel_policy policy)
{
    const unsigned fill = history_scale(choose_fill(), choose(40));
    unit = history_scale(1, 8);
    options = (creel_cache_options){.policy = policy, .now = read_ticks};
    options.capacity = (fill > 0 ? fill : 1) + choose(2);
    options.ttl_ns = choose_span(3);
    options.idle_ns = choose_span(4);
    options.refresh_ns = choose_span(3) / 4;
    options.retry_ns = choose_span(2);
    options.load_limit_ns = choose(3);
    options.weigh = one_in(3) ? weigh : NULL;
    options.on_remove = policy == CREEL_ADAPTIVE || one_in(2) ? note_removal : NULL;
    ticks = 0;
    REQUIRE_OK(creel_cache_create(&cache, item_type(), &options));
    if (!one_in(4))
        creel_cache_set_split_size(cache, policy == CREEL_LRU ? 0 : 1 + choose(3) * (one_in(2) ? 1 : 5));
    has_readers = policy == CREEL_ADAPTIVE && !item_type()->copy && options.idle_ns == 0 && one_in(2);
    if (has_readers)
        force_cache_readers(cache);

    model state = {.stats.capacity = options.capacity};
    const subject tested = {operations,
                            history_scale(LOAD, COUNT_OF(operations)),
                            history_scale(4, 10 + choose(MOST_KEYS - 10)),
                            SNAPSHOT,
                            perform,
                            predict,
                            &state,
                            sizeof state};
    history_begin(&tested);
    history_set_checker(check_invariants);
    history_fill(PUT, fill);
    history_fill(GET, choose(3));
    history_race();
    history_check();
    creel_cache_destroy(cache);
}

SCENARIO(history_lru)
{
    check_cache(CREEL_LRU);
}

SCENARIO(history_adaptive)
{
    check_cache(CREEL_ADAPTIVE);
}
