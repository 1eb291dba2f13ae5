/* Queues of all four orders, with and without weights. A batch of puts is a series of steps, so it has more
 * than one item only in a run with no other thread. Scenarios cover that and get_any. */
#include "base/system.h"
#include "proof/explorer/model.h"

enum {
    PUT,
    PUT_MANY,
    GET,
    GET_MANY,
    PEEK,
    TASK_DONE,
    JOIN,
    CLOSE,
    CLEAR,
    REMOVE_IF,
    RESIZE,
    SIZE,
    STATS,
    SNAPSHOT,
    INSPECT,
    MOVE, /* these two are only for the orders that have tags */
    WITHDRAW
};

static const operation operations[] = {
    [PUT] = {"put", 8, true},
    [PUT_MANY] = {"put_many", 2, true},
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
    [SNAPSHOT] = {"snapshot", 1, false},
    [INSPECT] = {"inspect", 0, false},
    [MOVE] = {"move", 5, false},
    [WITHDRAW] = {"withdraw", 2, false},
};

/* The later items of batches are numbered from here, above any call's own value. */
enum { MAX_BATCH = 24, FIRST_SPARE_ITEM = 560 };

typedef struct {
    row items;                      /* by arrival */
    uint16_t last_move[ITEM_LIMIT]; /* by item: the value of the call that last moved it, or 0 */
    size_t capacity;
    uint64_t put, taken, discarded, done;
    bool closed;
} model;

static creel_queue *queue;
static creel_queue_options options;
static int64_t ranks[ITEM_LIMIT]; /* the priority or due time that each item or move was given */
static bool uses_tags;
static creel_tag tags[ITEM_LIMIT];
static row tagged;               /* items whose tagged put has returned */
static item targets[ITEM_LIMIT]; /* by the value of a move or withdraw; 0 for a tag of zeros */
static unsigned put_returned[ITEM_LIMIT];

static struct batch {
    item second; /* the rest follow it */
    size_t count;
} batches[ITEM_LIMIT]; /* by the call's value */
static item next_spare_item;
static int can_get, can_put; /* descriptors, or -1 */

static size_t weigh(const void *weighed, void *ctx)
{
    (void)ctx;
    return (size_t)(*(const item *)weighed % 4);
}

static size_t weight_of(item value)
{
    return options.weigh && weigh(&value, NULL) > 0 ? weigh(&value, NULL) : 1;
}

static size_t total_weight(const row *items)
{
    size_t total = 0;
    for (size_t i = 0; i < items->count; i++)
        total += weight_of(items->values[i]);
    return total;
}

/* A call's key gives it a size, such as a capacity, which is large only in a long run. */
static size_t size_of(const call *request)
{
    return (size_t)request->amount * (request->key + 1);
}

/* A close would make the rest of a long run dull, so there it comes late. */
static bool really_closes(const call *request)
{
    return request->value > history_scale(0, 350);
}

static int64_t rank_for(const call *request)
{
    if (options.order == CREEL_PRIORITY)
        return (int64_t)request->amount - 2;
    return (request->earliest / CREEL_SECOND + request->amount - 1) * CREEL_SECOND;
}

static creel_status put(const call *request)
{
    const item offered = item_new(request->value);
    ranks[offered] = rank_for(request);
    creel_status status;
    if (uses_tags && !one_in(4)) {
        status = creel_queue_put_tagged(queue, &offered, ranks[offered], &tags[offered], request->timeout);
        if (status == CREEL_OK)
            row_insert(&tagged, tagged.count, offered);
    } else if (options.order == CREEL_PRIORITY) {
        status = creel_queue_put_priority(queue, &offered, ranks[offered], request->timeout);
    } else if (options.order == CREEL_DELAYED) {
        status = creel_queue_put_delayed(queue, &offered, creel_until(ranks[offered]), request->timeout);
    } else {
        status = creel_queue_put(queue, &offered, request->timeout);
    }
    return item_settle(offered, status);
}

static item batch_item(const call *request, size_t index)
{
    return index == 0 ? request->value : batches[request->value].second + (item)index - 1;
}

static outcome put_many(const call *request)
{
    struct batch *batch = &batches[request->value];
    const bool has_spares = next_spare_item + MAX_BATCH < ITEM_LIMIT;
    *batch = (struct batch){next_spare_item, has_spares ? 1 + choose(history_scale(1, MAX_BATCH)) : 1};
    next_spare_item += (item)batch->count - 1;

    outcome result = {0};
    if (options.order == CREEL_DELAYED && history_scale(true, false)) {
        /* In a race, the model could not know what time the library would read. */
        result.status = put(request);
        result.count = result.status == CREEL_OK;
        return result;
    }
    item items[MAX_BATCH];
    for (size_t i = 0; i < batch->count; i++) {
        items[i] = item_new(batch_item(request, i));
        ranks[items[i]] = options.order == CREEL_DELAYED ? request->earliest : 0;
    }
    result.status = creel_queue_put_many(queue, items, batch->count, &result.count, request->timeout);
    for (size_t i = result.count; i < batch->count; i++)
        item_release(items[i]);
    return result;
}

/* Room is kept for a heavy put that is waiting, so a put that overlaps one need not get the room that there
 * is. */
static outcome put_beside_others(const call *request)
{
    static unsigned heavy_begun, heavy_ended;
    const bool is_heavy = request->timeout.absolute && weight_of(request->value) > 1;
    const unsigned ended_before = heavy_ended;
    heavy_begun += is_heavy;
    const outcome result = request->kind == PUT ? gave(put(request)) : put_many(request);
    history_current_call()->may_be_held_back = heavy_begun - is_heavy != ended_before;
    heavy_ended += is_heavy;
    return result;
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
                               stats->size, stats->capacity, stats->closed,    stats->weight};
    return digest_all(fields, COUNT_OF(fields));
}

static int64_t read_stats(void)
{
    creel_queue_stats stats;
    REQUIRE_OK(creel_queue_get_stats(queue, &stats));
    return digest_stats(&stats);
}

/* One of the latest tags, which may be stale. */
static creel_tag choose_target(const call *request)
{
    const size_t age = choose(history_scale(3, 20));
    targets[request->value] = age < tagged.count ? tagged.values[tagged.count - 1 - age] : 0;
    return tags[targets[request->value]];
}

static outcome perform(const call *request)
{
    item got;
    creel_snapshot *snapshot;
    outcome result = {0};
    switch (request->kind) {
    case PUT:
    case PUT_MANY:
        return put_beside_others(request);
    case GET:
        return gave_item(creel_queue_get(queue, &got, request->timeout), &got);
    case GET_MANY:
        return get_many(1 + size_of(request), request->timeout);
    case PEEK:
        return gave_item(creel_queue_peek(queue, &got), &got);
    case TASK_DONE:
        return gave(creel_queue_task_done(queue, 1 + request->amount / 3));
    case JOIN:
        return gave(creel_queue_join(queue, request->timeout));
    case CLOSE:
        return gave(really_closes(request) ? creel_queue_close(queue) : CREEL_OK);
    case CLEAR:
        return gave(creel_queue_clear(queue));
    case REMOVE_IF:
        result.status = creel_queue_remove_if(queue, item_is_odd, NULL, &result.count);
        return result;
    case RESIZE:
        return gave(creel_queue_resize(queue, size_of(request)));
    case SIZE:
        return gave_value((int64_t)creel_queue_size(queue));
    case STATS:
        return gave_value(read_stats());
    case SNAPSHOT:
        return gave_snapshot(creel_queue_snapshot(queue, &snapshot), &snapshot, true);
    case MOVE:
        ranks[request->value] = rank_for(request);
        return gave(creel_queue_move(queue, choose_target(request), ranks[request->value]));
    case WITHDRAW:
        return gave_item(creel_queue_withdraw(queue, choose_target(request), &got), &got);
    default:
        result = get_many(ITEM_LIMIT, CREEL_NOWAIT);
        result.value ^= read_stats();
        return result;
    }
}

static bool has_room(const model *state, size_t weight)
{
    return state->capacity == 0 || total_weight(&state->items) + weight <= state->capacity;
}

/* Without weights a put discards only one item, even from a queue that is over its capacity. */
static creel_status predict_put(model *state, item value)
{
    if (state->closed)
        return CREEL_CLOSED;
    if (state->capacity != 0 && weight_of(value) > state->capacity)
        return CREEL_TOO_BIG;
    for (bool may_discard = true; may_discard && !has_room(state, weight_of(value));
         may_discard = options.weigh) {
        if (!options.drop_oldest)
            return CREEL_FULL;
        row_remove(&state->items, 0);
        state->discarded++;
    }
    row_insert(&state->items, state->items.count, value);
    state->put++;
    return CREEL_OK;
}

static outcome predict_put_many(model *state, const call *request)
{
    outcome result = {0};
    while (result.count < batches[request->value].count && result.status == CREEL_OK) {
        result.status = predict_put(state, batch_item(request, result.count));
        result.count += result.status == CREEL_OK;
    }
    return result;
}

static int64_t rank_at(const model *state, size_t index)
{
    const uint16_t value = state->items.values[index];
    return ranks[state->last_move[value] ? state->last_move[value] : value];
}

static size_t next_index(const model *state)
{
    const row *items = &state->items;
    if (options.order == CREEL_LIFO)
        return items->count - 1;
    size_t best = 0;
    for (size_t i = 1; options.order != CREEL_FIFO && i < items->count; i++) {
        if (rank_at(state, i) < rank_at(state, best))
            best = i;
    }
    return best;
}

static outcome predict_snapshot(model state)
{
    outcome listing = {0};
    while (state.items.count > 0)
        list_entry(&listing, true, 0, row_remove(&state.items, next_index(&state)));
    return listing;
}

/* An item that fell due during the call may or may not have been seen, so `seen` settles it. */
static creel_status predict_next(const model *state, const call *request, bool seen)
{
    if (state->items.count == 0)
        return state->closed ? CREEL_CLOSED : CREEL_EMPTY;
    const int64_t due = rank_at(state, next_index(state));
    const int64_t now = seen ? request->latest : request->earliest;
    return options.order == CREEL_DELAYED && due > now ? CREEL_EMPTY : CREEL_OK;
}

static int64_t take_next(model *state)
{
    state->taken++;
    return row_remove(&state->items, next_index(state));
}

static outcome predict_get(model *state, const call *request)
{
    const creel_status status = predict_next(state, request, request->seen.status == CREEL_OK);
    if (status != CREEL_OK)
        return gave(status);
    return gave_value(request->kind == GET ? take_next(state) : state->items.values[next_index(state)]);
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

static outcome predict_by_tag(model *state, const call *request)
{
    const item target = targets[request->value];
    const size_t index = row_find(&state->items, target);
    if (index == state->items.count)
        return gave(CREEL_NOT_FOUND);
    row_remove(&state->items, index);
    if (request->kind == WITHDRAW) {
        state->discarded++;
        return gave_value(target);
    }
    row_insert(&state->items, state->items.count, target);
    state->last_move[target] = (uint16_t)request->value;
    return gave(CREEL_OK);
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
                                             .closed = state->closed,
                                             .weight = total_weight(&state->items)});
}

static outcome predict(void *ctx, const call *request)
{
    model *state = ctx;
    outcome result = {0};
    if (request->may_be_held_back && request->seen.status == CREEL_FULL && !state->closed)
        return gave(CREEL_FULL);
    switch (request->kind) {
    case PUT:
        put_returned[request->value] = request->returned;
        return gave(predict_put(state, request->value));
    case PUT_MANY:
        put_returned[request->value] = request->returned;
        return predict_put_many(state, request);
    case GET:
    case PEEK:
        return predict_get(state, request);
    case GET_MANY:
        return predict_get_many(state, request, 1 + size_of(request));
    case TASK_DONE:
        return gave(predict_task_done(state, 1 + request->amount / 3));
    case JOIN:
        return gave(unfinished(state) == 0 ? CREEL_OK : CREEL_TIMEOUT);
    case CLOSE:
        state->closed |= really_closes(request);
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
        state->capacity = size_of(request);
        return result;
    case SIZE:
        return gave_value((int64_t)state->items.count);
    case STATS:
        return gave_value(predict_stats(state));
    case SNAPSHOT:
        return predict_snapshot(*state);
    case MOVE:
    case WITHDRAW:
        return predict_by_tag(state, request);
    default:
        result = predict_get_many(state, request, ITEM_LIMIT);
        result.value ^= predict_stats(state);
        return result;
    }
}

/* While no call is running, each descriptor must say what a call would find. */
static void require_readiness(void)
{
    creel_queue_stats stats;
    REQUIRE_OK(creel_queue_get_stats(queue, &stats));
    const bool is_full = stats.capacity != 0 && stats.weight >= stats.capacity && !options.drop_oldest;
    if (can_get >= 0)
        REQUIRE_EQ(is_readable(can_get), stats.closed || stats.size > 0);
    if (can_put >= 0)
        REQUIRE_EQ(is_readable(can_put), stats.closed || !is_full);
}

static void require_same_counts(const void *ctx)
{
    const model *state = ctx;
    REQUIRE_EQ(read_stats(), predict_stats(state));
    require_items_alive(state->items.count);
    require_readiness();
}

/* A queue with a descriptor takes other paths. A delayed queue's CREEL_CAN_GET is a timer on the real clock.
 */
static void perhaps_make_descriptors(void)
{
    if (!CREEL_HAS_UNIX || !one_in(8))
        return;
    if (options.order != CREEL_DELAYED)
        REQUIRE_OK(creel_queue_fd(queue, CREEL_CAN_GET, &can_get));
    REQUIRE_OK(creel_queue_fd(queue, CREEL_CAN_PUT, &can_put));
}

static void check_queue(creel_order order)
{
    const unsigned fill = choose_fill();
    options = (creel_queue_options){.order = order, .weigh = one_in(4) ? weigh : NULL};
    options.capacity = one_in(3) ? 0 : (options.weigh ? 2 * fill + choose(5) : fill + choose(3));
    options.drop_oldest = (order == CREEL_FIFO || order == CREEL_LIFO) && one_in(4);
    REQUIRE_OK(creel_queue_create(&queue, item_type(), &options));
    next_spare_item = FIRST_SPARE_ITEM;
    can_get = can_put = -1;
    uses_tags = order >= CREEL_PRIORITY && one_in(2);
    tagged.count = 0;

    model state = {.capacity = options.capacity};
    const unsigned sizes = history_scale(1, 1U << choose(6));
    const subject tested = {
        operations,  uses_tags ? COUNT_OF(operations) : MOVE, sizes, INSPECT, perform, predict, &state,
        sizeof state};
    history_begin(&tested);
    if (history_scale(false, true))
        history_set_invariant(require_same_counts);
    /* Some items pass through first, so that a ring wraps and tasks are under way. */
    for (unsigned passed = choose(3); passed > 0; passed--) {
        history_prepare(PUT, 0);
        history_prepare(GET, 0);
    }
    history_fill(PUT, fill);
    perhaps_make_descriptors();
    history_race();
    require_readiness();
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
