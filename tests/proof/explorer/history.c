/* Makes up calls, performs them, and compares each with the model. */
#include "choice.h"
#include "driver.h"
#include "scheduler.h"

#include <inttypes.h>

enum { MAX_OPERATIONS = 32 };

static struct {
    const subject *subject;
    void (*invariant)(const void *model);
    void (*checker)(void);
    unsigned weights[MAX_OPERATIONS];
    unsigned total_weight;
    unsigned events;
    int64_t values;
    call *current[MAX_ACTORS];
} history;

const subject *history_subject(void)
{
    return history.subject;
}

call history_invent(unsigned kind, unsigned key)
{
    return (call){.kind = kind, .key = key, .amount = choose(4), .value = ++history.values};
}

void history_perform(call *request)
{
    history.current[scheduler_self()] = request;
    request->invoked = history.events++;
    request->earliest = scheduler_time();
    request->seen = history.subject->perform(request);
    request->latest = scheduler_time();
    request->returned = history.events++;
    history.current[scheduler_self()] = NULL;
}

bool history_agrees(void *model, const call *made)
{
    const outcome expected = history.subject->predict(model, made);
    return expected.status == made->seen.status && expected.value == made->seen.value &&
           expected.count == made->seen.count;
}

void history_print(size_t lane_number, const call *made)
{
    fprintf(stderr,
            "%zu: [%2u, %2u] %s(key %u, amount %u, value %" PRId64 "%s): %s, value %" PRId64 ", count %zu\n",
            lane_number, made->invoked, made->returned, history.subject->operations[made->kind].name,
            made->key, made->amount, made->value, made->timeout.absolute ? ", waiting" : "",
            creel_strerror(made->seen.status), made->seen.value, made->seen.count);
}

void history_choose_weights(void)
{
    history.total_weight = 0;
    while (history.total_weight == 0) {
        for (unsigned kind = 0; kind < history.subject->operation_count; kind++) {
            history.weights[kind] = history.subject->operations[kind].weight * choose(3);
            history.total_weight += history.weights[kind];
        }
    }
}

call history_choose_call(void)
{
    unsigned kind = 0;
    for (unsigned left = choose(history.total_weight); left >= history.weights[kind]; kind++)
        left -= history.weights[kind];
    return history_invent(kind, choose(history.subject->keys));
}

void history_call_alone(call request)
{
    history_perform(&request);
    if (!history_agrees(history.subject->model, &request)) {
        history_print(0, &request);
        fail("this call disagrees with the model, with no other thread running");
    }
    if (history.invariant)
        history.invariant(history.subject->model);
    history_run_checker();
}

void history_begin(const subject *tested)
{
    REQUIRE(tested->operation_count <= MAX_OPERATIONS && tested->model_size <= MODEL_LIMIT);
    history.subject = tested;
    history.invariant = NULL;
    history.checker = NULL;
    history.events = 0;
    history.values = 0;
}

void history_set_invariant(void (*require)(const void *model))
{
    history.invariant = require;
}

void history_set_checker(void (*check)(void))
{
    history.checker = check;
}

void history_run_checker(void)
{
    if (history.checker)
        history.checker();
}

void history_prepare(unsigned kind, unsigned key)
{
    history_call_alone(history_invent(kind, key));
}

void history_fill(unsigned kind, unsigned count)
{
    const unsigned first = choose(history.subject->keys + 1);
    for (unsigned key = first; key < first + count; key++)
        history_prepare(kind, key % KEY_LIMIT);
}

call *history_current_call(void)
{
    return history.current[scheduler_self()];
}
