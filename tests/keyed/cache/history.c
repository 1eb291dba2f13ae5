/* Both policies, with weights and expiry. The model of an ADAPTIVE cache takes the victims that the real one
 * chose, and checks that each was there and that its going was needed.
 *
 * An ADAPTIVE cache's look-ups go on while a put, evict or resize decides what to do. So such a call goes by
 * its one reading of the clock, made during the call but perhaps before the instant at which it takes effect.
 * Every other call, and every call on an LRU cache, must go by the time at that instant. */
#include "proof/explorer/model.h"

enum { GET, PEEK, PUT, PUT_TTL, POP, EVICT, RESIZE, CLEAR, TICK, SIZE, STATS, SNAPSHOT };

static const operation operations[] = {
    [GET] = {"get", 6, false},         [PEEK] = {"peek", 2, false},       [PUT] = {"put", 8, false},
    [PUT_TTL] = {"put_ttl", 2, false}, [POP] = {"pop", 2, false},         [EVICT] = {"evict", 1, false},
    [RESIZE] = {"resize", 1, false},   [CLEAR] = {"clear", 1, false},     [TICK] = {"tick", 2, false},
    [SIZE] = {"size", 1, false},       [STATS] = {"get_stats", 1, false}, [SNAPSHOT] = {"snapshot", 1, false},
};

enum { RACED_KEYS = 4, NEVER = 255 };

typedef struct {
    row keys; /* oldest first */
    unsigned char values[KEY_LIMIT];
    unsigned char expiries[KEY_LIMIT];
    size_t capacity;
    unsigned now;
    uint64_t hits, misses, evictions;
} model;

static creel_cache *cache;
static creel_cache_options options;
static unsigned ticks;

static size_t weight_of(int64_t value)
{
    return options.weigh != NULL ? 1 + (size_t)value % 3 : 1;
}

static size_t weigh(creel_key key, const void *value, void *ctx)
{
    (void)key;
    (void)ctx;
    return weight_of(*(const item *)value);
}

static void note_removal(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)value;
    (void)ctx;
    if (cause == CREEL_EVICTED) {
        call *request = history_current_call();
        request->victims[request->victim_count++] = (unsigned char)key_number(key);
    }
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
    const uint64_t fields[] = {stats->hits, stats->misses, stats->evictions,
                               stats->size, stats->weight, stats->capacity};
    return digest_all(fields, COUNT_OF(fields));
}

static creel_status put(const call *request)
{
    const item offered = item_new(request->value);
    const creel_key key = key_of(request->key);
    return item_settle(offered, request->kind == PUT
                                    ? creel_cache_put(cache, key, &offered)
                                    : creel_cache_put_ttl(cache, key, &offered, creel_ns(request->amount)));
}

static outcome perform_call(const call *request)
{
    const creel_key key = key_of(request->key);
    item got;
    creel_snapshot *snapshot;
    creel_cache_stats stats;
    switch (request->kind) {
    case GET:
        return gave_item(creel_cache_get(cache, key, &got), &got);
    case PEEK:
        return gave_item(creel_cache_peek(cache, key, &got), &got);
    case PUT:
    case PUT_TTL:
        return gave(put(request));
    case POP:
        return gave_item(creel_cache_pop(cache, key, &got), &got);
    case EVICT:
        return gave(creel_cache_evict(cache, request->amount));
    case RESIZE:
        return gave(creel_cache_resize(cache, 1 + request->amount));
    case CLEAR:
        return gave(creel_cache_clear(cache));
    case TICK:
        yield();
        ticks++;
        return gave(CREEL_OK);
    case SIZE:
        return gave_value((int64_t)creel_cache_size(cache));
    case STATS:
        REQUIRE_OK(creel_cache_get_stats(cache, &stats));
        return gave_value(digest_stats(&stats));
    default:
        return gave_snapshot(creel_cache_snapshot(cache, &snapshot), &snapshot, options.policy == CREEL_LRU);
    }
}

static outcome perform(const call *request)
{
    outcome result = perform_call(request);
    result.count += request->victim_count;
    return result;
}

static size_t total_weight(const model *state)
{
    size_t weight = 0;
    for (size_t i = 0; i < state->keys.count; i++)
        weight += weight_of(state->values[state->keys.values[i]]);
    return weight;
}

static bool forget(model *state, unsigned key)
{
    const size_t index = row_find(&state->keys, key);
    if (index == state->keys.count)
        return false;
    row_remove(&state->keys, index);
    return true;
}

/* Evicts `at_least` entries, and as many more as it takes to fit. FAILED matches no real result. */
static outcome predict_evictions(model *state, const call *request, size_t at_least)
{
    outcome result = {0};
    while (state->keys.count > 0 && (result.count < at_least || total_weight(state) > state->capacity)) {
        unsigned victim = state->keys.values[0];
        if (options.policy == CREEL_ADAPTIVE && result.count < request->victim_count)
            victim = request->victims[result.count];
        if (!forget(state, victim))
            return gave(CREEL_FAILED);
        state->evictions++;
        result.count++;
    }
    result.count = options.on_remove != NULL ? result.count : 0;
    return result;
}

static outcome predict_put(model *state, const call *request, unsigned now)
{
    forget(state, request->key);
    if (weight_of(request->value) > state->capacity)
        return gave(CREEL_TOO_BIG);
    const unsigned default_ttl = options.ttl_ns != 0 ? (unsigned)options.ttl_ns : NEVER - now;
    const unsigned ttl = request->kind == PUT ? default_ttl : request->amount;
    if (ttl == 0)
        return gave(CREEL_OK);
    row_insert(&state->keys, state->keys.count, request->key);
    state->values[request->key] = (unsigned char)request->value;
    state->expiries[request->key] = (unsigned char)(now + ttl);
    return predict_evictions(state, request, 0);
}

static outcome predict_lookup(model *state, const call *request)
{
    const bool found = row_find(&state->keys, request->key) < state->keys.count &&
                       state->now < state->expiries[request->key];
    if (request->kind == GET)
        ++*(found ? &state->hits : &state->misses);
    if (!found)
        return gave(CREEL_NOT_FOUND);
    if (request->kind != PEEK)
        forget(state, request->key);
    if (request->kind == GET)
        row_insert(&state->keys, state->keys.count, request->key);
    return gave_value(state->values[request->key]);
}

static unsigned time_of(const model *state, const call *request)
{
    const unsigned kind = request->kind;
    const bool may_evict = kind == PUT || kind == PUT_TTL || kind == EVICT || kind == RESIZE;
    return options.policy == CREEL_ADAPTIVE && may_evict && request->has_read_ticks ? request->ticks
                                                                                    : state->now;
}

static void expire(model *state, unsigned now)
{
    for (size_t i = state->keys.count; i-- > 0;) {
        if (state->expiries[state->keys.values[i]] <= now)
            row_remove(&state->keys, i);
    }
}

static outcome predict_snapshot(const model *state)
{
    outcome listing = {0};
    for (size_t i = 0; i < state->keys.count; i++) {
        const unsigned key = state->keys.values[i];
        list_entry(&listing, options.policy == CREEL_LRU, key, state->values[key]);
    }
    return listing;
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    const unsigned now = time_of(state, request);
    if (request->kind != GET && request->kind != PEEK && request->kind != TICK)
        expire(state, now);
    switch (request->kind) {
    case PUT:
    case PUT_TTL:
        return predict_put(state, request, now);
    case EVICT:
        return predict_evictions(state, request, request->amount);
    case RESIZE:
        state->capacity = 1 + request->amount;
        return predict_evictions(state, request, 0);
    case CLEAR:
        state->keys.count = 0;
        return gave(CREEL_OK);
    case TICK:
        state->now++;
        return gave(CREEL_OK);
    case SIZE:
        return gave_value((int64_t)state->keys.count);
    case STATS:
        return gave_value(digest_stats(&(creel_cache_stats){.hits = state->hits,
                                                            .misses = state->misses,
                                                            .evictions = state->evictions,
                                                            .size = state->keys.count,
                                                            .weight = total_weight(state),
                                                            .capacity = state->capacity}));
    case SNAPSHOT:
        return predict_snapshot(state);
    default:
        return predict_lookup(state, request);
    }
}

static void check_cache(creel_policy policy)
{
    const unsigned fill = choose_fill();
    options = (creel_cache_options){.policy = policy, .now = read_ticks};
    options.capacity = (fill > 0 ? fill : 1) + choose(2);
    options.ttl_ns = one_in(4) ? 1 + choose(2) : 0;
    options.weigh = one_in(4) ? weigh : NULL;
    options.on_remove = policy == CREEL_ADAPTIVE || one_in(2) ? note_removal : NULL;
    ticks = 0;
    REQUIRE_OK(creel_cache_create(&cache, item_type(), &options));

    model state = {.capacity = options.capacity};
    const subject tested = {operations, COUNT_OF(operations), RACED_KEYS, SNAPSHOT, perform, predict,
                            &state,     sizeof state};
    history_begin(&tested);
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
