/* What a queue's waiting costs, in delay and in CPU time. */
#include "workload.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Long enough for every getter to have gone to sleep. */
#define SETTLING_TIME (2 * CREEL_MILLISECOND)

struct session {
    const struct trial *trial;
    const struct sequence_calls *calls;
    void *queue, *replies;
    size_t count;
    double *delays;
    int64_t cpu_time;
    _Atomic uint64_t balance; /* the sum of the items put, less that of those taken */
};

static struct session open_session(const struct trial *trial)
{
    return (struct session){.trial = trial,
                            .calls = trial->contender->sequence,
                            .queue = contender_create(trial->contender, trial->size)};
}

static void *attach(const struct session *session, void *queue, enum side side)
{
    return contender_attach(session->trial->contender, queue, side);
}

/* Sleeping is too coarse for short gaps. */
static void pace(int64_t when, int64_t gap)
{
    if (gap >= 100 * MICROSECOND)
        sleep_until(when);
    while (creel_now() < when)
        continue;
}

static void answer(const struct session *session)
{
    void *requests = attach(session, session->queue, CONSUMER);
    void *replies = attach(session, session->replies, PRODUCER);
    for (uint64_t item; (item = session->calls->get(requests)) != STOP;)
        session->calls->put(replies, item);
}

static void ask(struct session *session)
{
    const struct sequence_calls *calls = session->calls;
    bool alone = session->trial->threads == 1;
    void *requests = attach(session, session->queue, PRODUCER);
    void *replies = attach(session, session->replies, CONSUMER);
    void *own_requests = alone ? attach(session, session->queue, CONSUMER) : NULL;
    void *own_replies = alone ? attach(session, session->replies, PRODUCER) : NULL;
    size_t count = 0;
    do {
        calls->put(requests, ++count);
        if (alone)
            calls->put(own_replies, calls->get(own_requests));
        CHECK(calls->get(replies) == count);
    } while (team_has_time());
    calls->put(requests, STOP);
    session->count = count;
}

static void run_round_trip(size_t index, void *session)
{
    if (index == 0)
        ask(session);
    else
        answer(session);
}

static struct reading measure_round_trip(struct trial *trial)
{
    struct session session = open_session(trial);
    session.replies = contender_create(trial->contender, trial->size);
    int64_t elapsed = team_run(trial->threads, trial->duration, run_round_trip, &session);
    return (struct reading){.value = (double)elapsed / (double)session.count};
}

const struct workload round_trip = {
    .unit = "ns", .lower_is_better = true, .cast = TWO_SIDES, .measure = measure_round_trip};

/* Each item is the time just before its put. */
static void run_latency(size_t index, void *ctx)
{
    struct session *session = ctx;
    void *in = index == 0 ? attach(session, session->queue, PRODUCER) : NULL;
    void *out = index == session->trial->threads - 1 ? attach(session, session->queue, CONSUMER) : NULL;
    int64_t gap = session->trial->row->gap_ns;
    int64_t due = creel_now() + SETTLING_TIME;
    uint64_t balance = 0;
    for (size_t i = 0; i < session->count; i++, due += gap) {
        if (in) {
            pace(due, gap);
            uint64_t sent = (uint64_t)creel_now();
            session->calls->put(in, sent);
            balance += sent;
        }
        if (out) {
            uint64_t sent = session->calls->get(out);
            session->delays[i] = (double)((uint64_t)creel_now() - sent);
            balance -= sent;
        }
    }
    session->balance += balance;
}

static struct reading measure_latency(struct trial *trial)
{
    struct session session = open_session(trial);
    session.count = larger((size_t)(trial->duration / trial->row->gap_ns), 1);
    session.delays = allocate_apart(session.count * sizeof *session.delays);
    team_run(trial->threads, 0, run_latency, &session);
    CHECK(session.balance == 0);
    struct reading reading = {quantile(session.delays, session.count, 0.99),
                              quantile(session.delays, session.count, 0.5)};
    free(session.delays);
    return reading;
}

const struct workload tail_latency = {.unit = "ns",
                                      .lower_is_better = true,
                                      .aside = "median ns",
                                      .cast = TWO_SIDES,
                                      .measure = measure_latency};

static int64_t getters_cpu_time(const struct trial *trial)
{
    int64_t total = 0;
    for (size_t i = 1; i < trial->threads; i++)
        total += team_cpu_time(i);
    return total;
}

/* The CPU time of the put alone: the first pair of readings shows what a reading costs. */
static int64_t put_and_time(const struct session *session, void *handle, uint64_t item)
{
    int64_t first = team_cpu_time(0);
    int64_t second = team_cpu_time(0);
    session->calls->put(handle, item);
    return (team_cpu_time(0) - second) - (second - first);
}

/* Counts all of the getters' CPU time and that of the puts, but not the producer's wait for the next one. */
static void drip(struct session *session)
{
    const struct trial *trial = session->trial;
    void *handle = attach(session, session->queue, PRODUCER);
    int64_t gap = trial->row->gap_ns;
    sleep_until(creel_now() + SETTLING_TIME);
    int64_t cpu_time = -getters_cpu_time(trial);
    int64_t due = creel_now();
    for (uint64_t item = 1; item <= session->count; item++, due += gap) {
        pace(due, gap);
        cpu_time += put_and_time(session, handle, item);
    }
    sleep_until(creel_now() + (session->count ? SETTLING_TIME : trial->duration));
    session->cpu_time = cpu_time + getters_cpu_time(trial);
    session->balance += session->count * (session->count + 1) / 2;
    for (size_t i = 0; i < trial->consumers; i++)
        session->calls->put(handle, STOP);
}

static void run_trickle(size_t index, void *ctx)
{
    struct session *session = ctx;
    if (index == 0) {
        drip(session);
        return;
    }
    void *handle = attach(session, session->queue, CONSUMER);
    uint64_t sum = 0;
    for (uint64_t item; (item = session->calls->get(handle)) != STOP;)
        sum += item;
    session->balance -= sum;
}

static double cpu_time_for(const struct trial *trial, size_t count)
{
    struct session session = open_session(trial);
    session.count = count;
    team_run(trial->threads, 0, run_trickle, &session);
    CHECK(session.balance == 0);
    return (double)session.cpu_time;
}

static struct reading measure_trickle(struct trial *trial)
{
    int64_t gap = trial->row->gap_ns;
    int64_t span = gap < CREEL_MILLISECOND ? trial->duration : 4 * trial->duration; /* for enough items */
    size_t count = larger((size_t)(span / gap), 1);
    return (struct reading){.value = cpu_time_for(trial, count) / (double)count};
}

static struct reading measure_idle(struct trial *trial)
{
    return (struct reading){.value = cpu_time_for(trial, 0) * CREEL_SECOND / (double)trial->duration};
}

const struct workload trickle = {
    .unit = "CPU ns/item", .lower_is_better = true, .cast = TWO_SIDES, .measure = measure_trickle};
const struct workload idle = {
    .unit = "CPU ns/s", .lower_is_better = true, .cast = TWO_SIDES, .measure = measure_idle};
