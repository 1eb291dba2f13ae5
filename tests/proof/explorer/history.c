#include "history.h"

#include "choice.h"
#include "scheduler.h"

#include <inttypes.h>
#include <stdalign.h>
#include <string.h>

enum { MAX_RACERS = 3, MAX_LANES = MAX_RACERS + 1, MAX_CALLS = 4, MAX_OPERATIONS = 24 };

/* One thread's calls. The last lane holds the final inspection. */
typedef struct {
    call calls[MAX_CALLS];
    size_t count;
    size_t placed; /* by the search for an order */
} lane;

static struct {
    const subject *subject;
    lane lanes[MAX_LANES];
    size_t lane_count;
    unsigned weights[MAX_OPERATIONS];
    unsigned total_weight;
    unsigned events;
    int64_t values;
    call *current[MAX_ACTORS];
} history;

static call invent(unsigned kind, unsigned key)
{
    return (call){.kind = kind, .key = key, .amount = choose(4), .value = ++history.values};
}

static bool ran_out(creel_status status)
{
    return status == CREEL_EMPTY || status == CREEL_FULL || status == CREEL_TIMEOUT;
}

/* No two threads share a deadline, and none falls on a whole second, when delayed items are due. So under a
 * patient clock, nothing else happens at the time that a call's deadline passes. */
static creel_timeout choose_timeout(void)
{
    const int64_t second = scheduler_time() / CREEL_SECOND + 1 + choose(2);
    return creel_until(second * CREEL_SECOND + 2 * CLOCK_SLACK * (scheduler_self() + 1));
}

static void check_deadline(call *made)
{
    const char *name = history.subject->operations[made->kind].name;
    const int64_t deadline = made->timeout.ns;
    if (ran_out(made->seen.status)) {
        require_punctual(deadline);
        if (clock_is_patient())
            made->earliest = deadline;
    } else if (clock_is_patient() && made->latest >= deadline) {
        fail("%s succeeded only when its timeout woke it: a lost wake-up", name);
    }
}

static void perform(call *request)
{
    history.current[scheduler_self()] = request;
    request->invoked = history.events++;
    request->earliest = scheduler_time();
    request->seen = history.subject->perform(request);
    request->latest = scheduler_time();
    request->returned = history.events++;
    history.current[scheduler_self()] = NULL;
}

static void race(void *ctx)
{
    lane *own = ctx;
    for (size_t i = 0; i < own->count; i++) {
        call *request = &own->calls[i];
        const bool waits = history.subject->operations[request->kind].waits && one_in(2);
        if (waits)
            request->timeout = choose_timeout();
        perform(request);
        if (waits)
            check_deadline(request);
    }
}

static bool model_agrees(void *model, const call *made)
{
    const outcome expected = history.subject->predict(model, made);
    return expected.status == made->seen.status && expected.value == made->seen.value &&
           expected.count == made->seen.count;
}

static bool must_follow_another(const call *candidate)
{
    for (size_t i = 0; i < history.lane_count; i++) {
        const lane *other = &history.lanes[i];
        if (other->placed == other->count)
            continue;
        const call *first = &other->calls[other->placed];
        if (first->returned < candidate->invoked || first->latest < candidate->earliest)
            return true;
    }
    return false;
}

/* Wing and Gong's search: try as the next call each one that may come next, and back up on a mismatch. */
static bool can_order_the_rest(const void *model) /* NOLINT(misc-no-recursion): one level for each call */
{
    bool all_placed = true;
    for (size_t i = 0; i < history.lane_count; i++) {
        lane *tried = &history.lanes[i];
        if (tried->placed == tried->count)
            continue;
        all_placed = false;
        const call *next = &tried->calls[tried->placed];
        if (must_follow_another(next))
            continue;

        alignas(max_align_t) unsigned char after[MODEL_LIMIT];
        memcpy(after, model, history.subject->model_size);
        tried->placed++;
        const bool found = model_agrees(after, next) && can_order_the_rest(after);
        tried->placed--;
        if (found)
            return true;
    }
    return all_placed;
}

static void print_call(size_t lane_number, const call *made)
{
    fprintf(stderr,
            "%zu: [%2u, %2u] %s(key %u, amount %u, value %" PRId64 "%s): %s, value %" PRId64 ", count %zu\n",
            lane_number, made->invoked, made->returned, history.subject->operations[made->kind].name,
            made->key, made->amount, made->value, made->timeout.absolute ? ", waiting" : "",
            creel_strerror(made->seen.status), made->seen.value, made->seen.count);
}

static _Noreturn void report_history(void)
{
    for (size_t i = 0; i < history.lane_count; i++) {
        for (size_t j = 0; j < history.lanes[i].count; j++)
            print_call(i, &history.lanes[i].calls[j]);
    }
    fail("no order of these calls agrees with the model");
}

/* Each history leaves out some operations, so that the others meet more often. */
static void choose_weights(void)
{
    history.total_weight = 0;
    while (history.total_weight == 0) {
        for (unsigned kind = 0; kind < history.subject->operation_count; kind++) {
            history.weights[kind] = history.subject->operations[kind].weight * choose(3);
            history.total_weight += history.weights[kind];
        }
    }
}

static unsigned choose_kind(void)
{
    unsigned kind = 0;
    for (unsigned left = choose(history.total_weight); left >= history.weights[kind]; kind++)
        left -= history.weights[kind];
    return kind;
}

static lane *add_lane(size_t count)
{
    lane *added = &history.lanes[history.lane_count++];
    added->count = count;
    return added;
}

void history_begin(const subject *tested)
{
    REQUIRE(tested->operation_count <= MAX_OPERATIONS && tested->model_size <= MODEL_LIMIT);
    history.subject = tested;
    history.lane_count = 0;
    history.events = 0;
    history.values = 0;
}

void history_prepare(unsigned kind, unsigned key)
{
    call request = invent(kind, key);
    perform(&request);
    if (!model_agrees(history.subject->model, &request)) {
        print_call(0, &request);
        fail("this call disagrees with the model, with no other thread running");
    }
}

void history_fill(unsigned kind, unsigned count)
{
    const unsigned first = choose(history.subject->keys + 1);
    for (unsigned key = first; key < first + count; key++)
        history_prepare(kind, key);
}

void history_race(void)
{
    choose_weights();
    for (unsigned racers = 2 + choose(MAX_RACERS - 1); racers > 0; racers--) {
        lane *racer = add_lane(1 + choose(MAX_CALLS));
        for (size_t i = 0; i < racer->count; i++) {
            const unsigned kind = choose_kind();
            racer->calls[i] = invent(kind, choose(history.subject->keys));
        }
    }
    for (size_t i = 1; i < history.lane_count; i++)
        spawn(race, &history.lanes[i]);
    race(&history.lanes[0]);
    join_all();
}

void history_check(void)
{
    call *inspection = add_lane(1)->calls;
    *inspection = invent(history.subject->inspection, 0);
    perform(inspection);
    if (!can_order_the_rest(history.subject->model))
        report_history();
}

call *history_current_call(void)
{
    return history.current[scheduler_self()];
}
