/* How many items a second pass through a queue, a list or a deque. */
#include "workload.h"

#include <stdatomic.h>

static uint64_t work(uint64_t steps, uint64_t state)
{
    for (uint64_t i = 0; i < steps; i++) {
        state = next_random(state);
        __asm__ volatile("" : "+r"(state)); /* or the compiler would drop the loop */
    }
    return state;
}

static void calibrate_work(struct trial *trial)
{
    enum { STEPS = 100000, ATTEMPTS = 20 };
    size_t fastest = SIZE_MAX;
    for (int i = 0; i < ATTEMPTS; i++) {
        int64_t start = creel_now();
        work(STEPS, 1);
        fastest = smaller(fastest, (size_t)(creel_now() - start));
    }
    trial->work_steps = (uint64_t)trial->row->work_ns * STEPS / larger(fastest, 1);
}

struct tally {
    uint64_t count, sum;
};

/* One thread's end of a stream. */
struct port {
    const struct sequence_calls *calls;
    void *handle;
    size_t batch;
    uint64_t work_steps;
    struct tally tally;
    uint64_t *outgoing;
};

struct stream {
    const struct trial *trial;
    void *queue;
    atomic_size_t producing, consuming;
    _Atomic uint64_t sent, sent_sum, received, received_sum;
};

static struct port open_port(const struct stream *stream, enum side side)
{
    const struct trial *trial = stream->trial;
    static _Thread_local uint64_t outgoing[MAX_BATCH];
    for (size_t i = 0; i < MAX_BATCH; i++)
        outgoing[i] = i + 1; /* GLib cannot carry 0 */
    return (struct port){.outgoing = outgoing,
                         .calls = trial->contender->sequence,
                         .handle = contender_attach(trial->contender, stream->queue, side),
                         .batch = trial->row->batch,
                         .work_steps = trial->work_steps};
}

static inline uint64_t handle_item(struct port *port, uint64_t item)
{
    work(port->work_steps, item);
    port->tally.count++;
    port->tally.sum += item;
    return item;
}

/* With no branch, or this would cost more than the queue does. Returns the number of STOPs. */
static inline size_t tally_batch(struct tally *tally, const uint64_t *items, size_t count)
{
    uint64_t sum = 0;
    size_t stops = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        sum += items[i];
        stops += items[i] == STOP;
    }
    tally->count += count - stops;
    tally->sum += sum - stops * STOP;
    return stops;
}

/* With batches, `count` is ignored, and one batch is sent. */
static inline void send_items(struct port *port, size_t count)
{
    if (port->batch) {
        /* Only its first item differs from the last batch's, or making it would cost more than sending it. */
        port->outgoing[0] = port->tally.count + 1;
        port->tally.sum += port->tally.count + port->batch * (port->batch + 1) / 2;
        port->tally.count += port->batch;
        port->calls->put_many(port->handle, port->outgoing, port->batch);
        return;
    }
    for (size_t i = 0; i < count; i++)
        port->calls->put(port->handle, handle_item(port, port->tally.count + 1));
}

static inline size_t receive_item(struct port *port, uint64_t item)
{
    if (item == STOP)
        return 1;
    handle_item(port, item);
    return 0;
}

/* Makes one call, and returns the number of STOPs that it brought. */
static inline size_t receive_items(struct port *port)
{
    if (!port->batch)
        return receive_item(port, port->calls->get(port->handle));
    uint64_t items[MAX_BATCH];
    size_t count = port->calls->get_many(port->handle, items, port->batch);
    return tally_batch(&port->tally, items, count);
}

static void send_stops(const struct port *port, size_t count)
{
    for (size_t i = 0; i < count; i++)
        port->calls->put(port->handle, STOP);
}

static void record_sent(struct stream *stream, struct tally tally)
{
    stream->sent += tally.count;
    stream->sent_sum += tally.sum;
}

static void record_received(struct stream *stream, struct tally tally)
{
    stream->received += tally.count;
    stream->received_sum += tally.sum;
}

__attribute__((flatten)) static void produce(struct stream *stream)
{
    struct port port = open_port(stream, PRODUCER);
    do
        send_items(&port, STRIDE);
    while (team_has_time());
    record_sent(stream, port.tally);
    if (--stream->producing == 0)
        send_stops(&port, stream->trial->consumers);
}

__attribute__((flatten)) static void consume(struct stream *stream)
{
    struct port port = open_port(stream, CONSUMER);
    size_t stops = 0;
    while (stops == 0)
        stops = receive_items(&port);
    if (stops > 1) {
        struct port back = open_port(stream, PRODUCER);
        send_stops(&back, stops - 1);
    }
    record_received(stream, port.tally);
    if (--stream->consuming > 0)
        return;

    /* A STOP can overtake items in a LIFO, and in moodycamel's queue. The last to leave takes them. */
    port.tally = (struct tally){0};
    for (uint64_t left = stream->sent - stream->received; port.tally.count < left;)
        CHECK(receive_items(&port) == 0);
    record_received(stream, port.tally);
}

__attribute__((flatten)) static void produce_and_consume(struct stream *stream)
{
    struct port in = open_port(stream, PRODUCER);
    struct port out = open_port(stream, CONSUMER);
    size_t burst = smaller(STRIDE, stream->trial->size);
    do {
        send_items(&in, burst);
        while (out.tally.count < in.tally.count)
            receive_items(&out);
    } while (team_has_time());
    record_sent(stream, in.tally);
    record_received(stream, out.tally);
}

static void run_stream(size_t index, void *ctx)
{
    struct stream *stream = ctx;
    const struct trial *trial = stream->trial;
    if (trial->threads == 1)
        produce_and_consume(stream);
    else if (index < trial->producers)
        produce(stream);
    else
        consume(stream);
    if (index == 0 && trial->contender->sequence->join)
        trial->contender->sequence->join(stream->queue);
}

/* The time includes draining what an unbounded queue has piled up. */
static struct reading measure_stream(struct trial *trial)
{
    struct stream stream = {.trial = trial,
                            .queue = contender_create(trial->contender, trial->size),
                            .producing = trial->producers,
                            .consuming = trial->consumers};
    int64_t elapsed = team_run(trial->threads, trial->duration, run_stream, &stream);
    CHECK(stream.received == stream.sent);
    CHECK(stream.received_sum == stream.sent_sum);
    return millions_a_second(stream.sent, elapsed);
}

const struct workload stream_items = {
    .unit = "M items/s", .cast = TWO_SIDES, .plan = calibrate_work, .measure = measure_stream};

struct shared {
    const struct sequence_calls *calls;
    void *container;
    _Atomic uint64_t count, sum;
};

static uint64_t random_step(uint64_t *state)
{
    *state = next_random(*state);
    return 1 + (*state >> 48);
}

/* The "hold" model of event queues: take an item and put it back a random step later. Unlike independent
 * priorities, which soon all belong at the front, this keeps a heap at work. */
static void run_hold(size_t index, void *ctx)
{
    struct shared *shared = ctx;
    const struct sequence_calls *calls = shared->calls;
    void *container = shared->container;
    uint64_t state = index + 1;
    struct tally steps = {0};
    do {
        for (size_t i = 0; i < STRIDE; i++) {
            uint64_t step = random_step(&state);
            calls->put(container, calls->get(container) + step);
            steps.sum += step;
        }
        steps.count += STRIDE;
    } while (team_has_time());
    shared->count += steps.count;
    shared->sum += steps.sum;
}

static struct reading measure_hold(struct trial *trial)
{
    struct shared shared = {trial->contender->sequence, .container = contender_create(trial->contender, 0)};
    uint64_t state = 0;
    for (size_t i = 0; i < trial->size; i++) {
        uint64_t item = random_step(&state);
        shared.calls->put(shared.container, item);
        shared.sum += item;
    }
    int64_t elapsed = team_run(trial->threads, trial->duration, run_hold, &shared);
    uint64_t previous = 0;
    for (size_t i = 0; i < trial->size; i++) {
        uint64_t item = shared.calls->get(shared.container);
        CHECK(trial->row->kind != PRIORITY || item >= previous);
        shared.sum -= item;
        previous = item;
    }
    CHECK(shared.sum == 0);
    return millions_a_second(shared.count, elapsed);
}

const struct workload hold_items = {.unit = "M items/s", .measure = measure_hold};

static void run_lazy(UNUSED size_t index, void *ctx)
{
    struct shared *shared = ctx;
    uint64_t count = 0;
    do {
        for (size_t i = 0; i < STRIDE; i++)
            CHECK(shared->calls->get(shared->container) == LAZY_VALUE);
        count += STRIDE;
    } while (team_has_time());
    shared->count += count;
}

static struct reading measure_lazy(struct trial *trial)
{
    struct shared shared = {trial->contender->sequence, .container = contender_create(trial->contender, 0)};
    int64_t elapsed = team_run(trial->threads, trial->duration, run_lazy, &shared);
    return millions_a_second(shared.count, elapsed);
}

const struct workload read_lazy = {.unit = "M gets/s", .measure = measure_lazy};
