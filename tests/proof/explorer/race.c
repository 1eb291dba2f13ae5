/* The explorer's way to run a history: two or three threads race, and a search looks for an order of their
 * calls that the model agrees with. */
#include "driver.h"
#include "scheduler.h"

#include <stdalign.h>
#include <string.h>

enum { MAX_RACERS = 3, MAX_LANES = MAX_RACERS + 1, MAX_CALLS = 4 };

/* One thread's calls. The last lane holds the final inspection. */
typedef struct {
    call calls[MAX_CALLS];
    size_t count;
    size_t placed; /* by the search for an order */
} lane;

static lane lanes[MAX_LANES];
static size_t lane_count;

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
    const char *name = history_subject()->operations[made->kind].name;
    const int64_t deadline = made->timeout.ns;
    if (ran_out(made->seen.status)) {
        require_punctual(deadline);
        if (clock_is_patient())
            made->earliest = deadline;
    } else if (clock_is_patient() && made->latest >= deadline && !made->may_be_held_back) {
        fail("%s succeeded only when its timeout woke it: a lost wake-up", name);
    }
}

static void race(void *ctx)
{
    lane *own = ctx;
    for (size_t i = 0; i < own->count; i++) {
        call *request = &own->calls[i];
        const bool waits = history_subject()->operations[request->kind].waits && one_in(2);
        if (waits)
            request->timeout = choose_timeout();
        history_perform(request);
        if (waits)
            check_deadline(request);
    }
}

static bool must_follow_another(const call *candidate)
{
    for (size_t i = 0; i < lane_count; i++) {
        const lane *other = &lanes[i];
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
    for (size_t i = 0; i < lane_count; i++) {
        lane *tried = &lanes[i];
        if (tried->placed == tried->count)
            continue;
        all_placed = false;
        const call *next = &tried->calls[tried->placed];
        if (must_follow_another(next))
            continue;

        alignas(max_align_t) unsigned char after[MODEL_LIMIT];
        memcpy(after, model, history_subject()->model_size);
        tried->placed++;
        const bool found = history_agrees(after, next) && can_order_the_rest(after);
        tried->placed--;
        if (found)
            return true;
    }
    return all_placed;
}

static _Noreturn void report_history(void)
{
    for (size_t i = 0; i < lane_count; i++) {
        for (size_t j = 0; j < lanes[i].count; j++)
            history_print(i, &lanes[i].calls[j]);
    }
    fail("no order of these calls agrees with the model");
}

static lane *add_lane(size_t count)
{
    lane *added = &lanes[lane_count++];
    added->count = count;
    return added;
}

unsigned history_scale(unsigned raced, unsigned alone)
{
    (void)alone;
    return raced;
}

void history_race(void)
{
    lane_count = 0;
    history_choose_weights();
    for (unsigned racers = 2 + choose(MAX_RACERS - 1); racers > 0; racers--) {
        lane *racer = add_lane(1 + choose(MAX_CALLS));
        for (size_t i = 0; i < racer->count; i++)
            racer->calls[i] = history_choose_call();
    }
    actor *others[MAX_RACERS];
    const size_t count = lane_count;
    for (size_t i = 1; i < count; i++)
        others[i] = spawn(race, &lanes[i]);
    race(&lanes[0]);
    /* Not join_all, which would also wait for the threads of a pool. */
    for (size_t i = 1; i < count; i++)
        join(others[i]);
}

void history_check(void)
{
    call *inspection = add_lane(1)->calls;
    *inspection = history_invent(history_subject()->inspection, 0);
    history_perform(inspection);
    if (!can_order_the_rest(history_subject()->model))
        report_history();
    history_run_checker();
}
