/* A connection's state machine in a watch, followed in each of the three ways: a listener logs the changes, a
 * subscriber counts sessions however briefly they last, and a waiter sleeps until the end. */
#include "support.h"

#include <creel.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] = "connection EVENT...\n"
                           "Drives a connection through the events dial, answer, drop, hangup and finish.\n"
                           "Try: connection dial drop dial answer hangup finish";

enum state { IDLE, CONNECTING, CONNECTED, CLOSING, CLOSED };
static const char *const state_names[] = {"idle", "connecting", "connected", "closing", "closed"};
CREEL_DEFINE_WATCH(state_watch, enum state);

static const struct transition {
    const char *event;
    enum state from, to;
} transitions[] = {
    {"dial", IDLE, CONNECTING}, {"answer", CONNECTING, CONNECTED}, {"drop", CONNECTING, IDLE},
    {"drop", CONNECTED, IDLE},  {"hangup", CONNECTED, CLOSING},    {"finish", CLOSING, CLOSED},
};

struct step {
    const char *event;
    bool taken;
};

/* Runs under the watch's lock, so events from any number of threads would each see the state they change. */
static creel_action take_step(const enum state *current, enum state *next, void *ctx)
{
    struct step *step = ctx;
    for (size_t i = 0; i < sizeof transitions / sizeof transitions[0]; i++) {
        if (transitions[i].from == *current && strcmp(transitions[i].event, step->event) == 0) {
            *next = transitions[i].to;
            step->taken = true;
            return CREEL_STORE;
        }
    }
    return CREEL_KEEP;
}

static bool handle(state_watch *state, const char *event)
{
    struct step step = {event, false};
    check(state_watch_update(state, take_step, &step));
    if (!step.taken)
        complain(event, "no such event in the current state");
    return step.taken;
}

static void log_change(const enum state *before, const enum state *after, void *ctx)
{
    fprintf(ctx, "%s -> %s\n", state_names[*before], state_names[*after]);
}

struct auditor {
    state_watch_subscription *changes;
    size_t sessions;
};

static void *count_sessions(void *ctx)
{
    struct auditor *auditor = ctx;
    enum state state;
    while (state_watch_subscription_next(auditor->changes, NULL, &state, NULL, CREEL_FOREVER) == CREEL_OK)
        auditor->sessions += state == CONNECTED;
    return NULL;
}

struct janitor {
    state_watch *state;
    bool saw_close;
};

static void *await_close(void *ctx)
{
    struct janitor *janitor = ctx;
    janitor->saw_close = state_watch_wait_equal(janitor->state, CLOSED, CREEL_FOREVER) == CREEL_OK;
    return NULL;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    const int option = getopt_long(argc, argv, "h", options, NULL);
    if (option != -1 || optind == argc)
        usage(option, help);

    state_watch *state;
    check(state_watch_create(&state, IDLE));
    state_watch_listener logger = {log_change, stdout};
    check(state_watch_listen(state, &logger, NULL));

    /* Subscribing before the thread starts means that it misses nothing, however late it runs. */
    struct auditor auditor = {0};
    check(state_watch_subscribe(state, 0, NULL, &auditor.changes));
    const struct threads auditing = start_threads(1, count_sessions, &auditor);
    struct janitor janitor = {.state = state};
    const struct threads waiting = start_threads(1, await_close, &janitor);

    bool handled = true;
    for (int i = optind; i < argc; i++)
        handled &= handle(state, argv[i]);

    /* Closing the watch ends every wait, once the subscriber has caught up. */
    check(state_watch_close(state));
    join_threads(auditing);
    join_threads(waiting);
    state_watch_subscription_destroy(auditor.changes);
    state_watch_destroy(state);

    printf("sessions: %zu; %s\n", auditor.sessions, janitor.saw_close ? "closed cleanly" : "never closed");
    check_output();
    return handled ? EXIT_SUCCESS : EXIT_FAILURE;
}
