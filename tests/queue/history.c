/* Queues of all four orders. put_many and get_any are series of calls, so scenarios cover them instead. */
#include "proof/explorer/model.h"

enum { PUT, GET, GET_MANY, PEEK, TASK_DONE, JOIN, CLOSE, CLEAR, REMOVE_IF, RESIZE, SIZE, STATS, INSPECT };

static const operation operations[] = {
    [PUT] = {"put", 8, true},
    [GET] = {"get", 6, true},
    [GET_MANY] = {"get_many", 2, true},
    [PEEK] = {"peek", 1, false},
    [TASK_DONE] = {"task_done", 3, false},
    [JOIN] = {"join", 2, true},
    [CLOSE] = {"close", 1, false},
    [CLEAR] = {"clear", 1, false},
    [REMOVE_IF] = {"remove_if", 1, false},
    [RESIZE] = {"resize", 1, false},
    [SIZE] = {"size", 1, false},
    [STATS] = {"get_stats", 1, false},
    [INSPECT] = {"inspect", 0, false},
};

typedef struct {
    row items; /* by arrival */
    size_t capacity;
    uint64_t put, taken, discarded, done;
    bool closed;
} model;

static creel_queue *queue;
static creel_queue_options options;
static int64_t ranks[ITEM_LIMIT]; /* each item's priority or due time */
static unsigned put_returned[ITEM_LIMIT];

static creel_status put(const call *request)
{
    const item offered = item_new(request->value);
    ranks[offered] = request->amount * CREEL_SECOND;
    creel_status status;
    if (options.order == CREEL_PRIORITY)
        status = creel_queue_put_priority(queue, &offered, ranks[offered], request->timeout);
    else if (options.order == CREEL_DELAYED)
        status = creel_queue_put_delayed(queue, &offered, creel_until(ranks[offered]), request->timeout);
    else
        status = creel_queue_put(queue, &offered, request->timeout);
    return item_settle(offered, status);
}

static outcome get_many(size_t max, creel_timeout timeout)
{
    item items[ITEM_LIMIT];
    outcome got = {0};
    got.status = creel_queue_get_many(queue, items, max, &got.count, timeout);
    for (size_t i = 0; i < got.count; i++)
        got.value = digest(got.value, item_release(items[i]));
    return got;
}

static int64_t digest_stats(const creel_queue_stats *stats)
{
    const uint64_t fields[] = {stats->put,  stats->taken,    stats->discarded, stats->unfinished,
                               stats->size, stats->capacity, stats->closed};
    return digest_all(fields, COUNT_OF(fields));
}

static int64_t read_stats(void)
{
    creel_queue_stats stats;
    REQUIRE_OK(creel_queue_get_stats(queue, &stats));
    return digest_stats(&stats);
}

static outcome perform(const call *request)
{
    item got;
    outcome result = {0};
    switch (request->kind) {
    case PUT:
        return gave(put(request));
    case GET:
        return gave_item(creel_queue_get(queue, &got, request->timeout), &got);
    case GET_MANY:
        return get_many(1 + request->amount, request->timeout);
    case PEEK:
        return gave_item(creel_queue_peek(queue, &got), &got);
    case TASK_DONE:
        return gave(creel_queue_task_done(queue, 1 + request->amount / 3));
    case JOIN:
        return gave(creel_queue_join(queue, request->timeout));
    case CLOSE:
        return gave(creel_queue_close(queue));
    case CLEAR:
        return gave(creel_queue_clear(queue));
    case REMOVE_IF:
        result.status = creel_queue_remove_if(queue, item_is_odd, NULL, &result.count);
        return result;
    case RESIZE:
        return gave(creel_queue_resize(queue, request->amount));
    case SIZE:
        return gave_value((int64_t)creel_queue_size(queue));
    case STATS:
        return gave_value(read_stats());
    default:
        result = get_many(ITEM_LIMIT, CREEL_NOWAIT);
        result.value ^= read_stats();
        return result;
    }
}

static creel_status predict_put(model *state, int64_t value)
{
    if (state->closed)
        return CREEL_CLOSED;
    if (state->capacity != 0 && state->items.count >= state->capacity) {
        if (!options.drop_oldest)
            return CREEL_FULL;
        row_remove(&state->items, 0);
        state->discarded++;
    }
    row_insert(&state->items, state->items.count, value);
    state->put++;
    return CREEL_OK;
}

static size_t next_index(const row *items)
{
    if (options.order == CREEL_LIFO)
        return items->count - 1;
    size_t best = 0;
    for (size_t i = 1; options.order != CREEL_FIFO && i < items->count; i++) {
        if (ranks[items->values[i]] < ranks[items->values[best]])
            best = i;
    }
    return best;
}

/* An item that fell due during the call may or may not have been seen, so `seen` settles it. */
static creel_status predict_next(const model *state, const call *request, bool seen)
{
    if (state->items.count == 0)
        return state->closed ? CREEL_CLOSED : CREEL_EMPTY;
    const int64_t due = ranks[state->items.values[next_index(&state->items)]];
    const int64_t now = seen ? request->latest : request->earliest;
    return options.order == CREEL_DELAYED && due > now ? CREEL_EMPTY : CREEL_OK;
}

static int64_t take_next(model *state)
{
    state->taken++;
    return row_remove(&state->items, next_index(&state->items));
}

static outcome predict_get(model *state, const call *request)
{
    const creel_status status = predict_next(state, request, request->seen.status == CREEL_OK);
    if (status != CREEL_OK)
        return gave(status);
    return gave_value(request->kind == GET ? take_next(state)
                                           : state->items.values[next_index(&state->items)]);
}

/* A FIFO's producers go on while a batch is taken, so it may end at an item that was put during the call. */
static bool may_end_batch(const model *state, const call *request)
{
    return options.order == CREEL_FIFO && put_returned[state->items.values[0]] > request->invoked;
}

static outcome predict_get_many(model *state, const call *request, size_t max)
{
    outcome got = gave(predict_next(state, request, request->seen.count > 0));
    for (; got.count < max && predict_next(state, request, request->seen.count > got.count) == CREEL_OK;
         got.count++) {
        if (got.count > 0 && got.count == request->seen.count && may_end_batch(state, request))
            break;
        got.value = digest(got.value, take_next(state));
    }
    return got;
}

static creel_status predict_task_done(model *state, uint64_t count)
{
    if (state->done + count > state->taken)
        return CREEL_RANGE;
    state->done += count;
    return CREEL_OK;
}

static uint64_t unfinished(const model *state)
{
    return state->put - state->done - state->discarded;
}

static int64_t predict_stats(const model *state)
{
    return digest_stats(&(creel_queue_stats){.put = state->put,
                                             .taken = state->taken,
                                             .discarded = state->discarded,
                                             .unfinished = unfinished(state),
                                             .size = state->items.count,
                                             .capacity = state->capacity,
                                             .closed = state->closed});
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    outcome result = {0};
    switch (request->kind) {
    case PUT:
        put_returned[request->value] = request->returned;
        return gave(predict_put(state, request->value));
    case GET:
    case PEEK:
        return predict_get(state, request);
    case GET_MANY:
        return predict_get_many(state, request, 1 + request->amount);
    case TASK_DONE:
        return gave(predict_task_done(state, 1 + request->amount / 3));
    case JOIN:
        return gave(unfinished(state) == 0 ? CREEL_OK : CREEL_TIMEOUT);
    case CLOSE:
        state->closed = true;
        return result;
    case CLEAR:
        state->discarded += state->items.count;
        state->items.count = 0;
        return result;
    case REMOVE_IF:
        result.count = row_remove_odd(&state->items);
        state->discarded += result.count;
        return result;
    case RESIZE:
        state->capacity = request->amount;
        return result;
    case SIZE:
        return gave_value((int64_t)state->items.count);
    case STATS:
        return gave_value(predict_stats(state));
    default:
        result = predict_get_many(state, request, ITEM_LIMIT);
        result.value ^= predict_stats(state);
        return result;
    }
}

/* Once all calls have returned, each descriptor must say what a call would find. */
static void require_readiness(int can_get, int can_put)
{
    creel_queue_stats stats;
    REQUIRE_OK(creel_queue_get_stats(queue, &stats));
    const bool has_room = stats.capacity == 0 || stats.size < stats.capacity || options.drop_oldest;
    REQUIRE_EQ(is_readable(can_get), stats.closed || stats.size > 0);
    REQUIRE_EQ(is_readable(can_put), stats.closed || has_room);
}

static void check_queue(creel_order order)
{
    const unsigned fill = choose_fill();
    options = (creel_queue_options){.order = order, .capacity = one_in(3) ? 0 : fill + choose(3)};
    options.drop_oldest = (order == CREEL_FIFO || order == CREEL_LIFO) && one_in(4);
    REQUIRE_OK(creel_queue_create(&queue, item_type(), &options));

    model state = {.capacity = options.capacity};
    const subject tested = {operations, COUNT_OF(operations), 1, INSPECT, perform, predict,
                            &state,     sizeof state};
    history_begin(&tested);
    /* Some items pass through first, so that a ring wraps and tasks are under way. */
    for (unsigned passed = choose(3); passed > 0; passed--) {
        history_prepare(PUT, 0);
        history_prepare(GET, 0);
    }
    history_fill(PUT, fill);

    int can_get = -1;
    int can_put = -1;
    /* A delayed queue's descriptor is a timer on the real clock. */
    const bool polled = order != CREEL_DELAYED && one_in(8);
    if (polled) {
        REQUIRE_OK(creel_queue_fd(queue, CREEL_CAN_GET, &can_get));
        REQUIRE_OK(creel_queue_fd(queue, CREEL_CAN_PUT, &can_put));
    }
    history_race();
    if (polled)
        require_readiness(can_get, can_put);
    history_check();
    creel_queue_destroy(queue);
}

SCENARIO(history_fifo)
{
    check_queue(CREEL_FIFO);
}

SCENARIO(history_lifo)
{
    check_queue(CREEL_LIFO);
}

SCENARIO(history_priority)
{
    check_queue(CREEL_PRIORITY);
}

SCENARIO(history_delayed)
{
    check_queue(CREEL_DELAYED);
}
