/* How many items a second pass through a queue, a list or a deque. */
#include "workload.h"

#include <math.h>
#include <stdatomic.h>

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
    struct trial *trial;
    atomic_size_t producing, consuming;
    _Atomic uint64_t sent, sent_sum, received, received_sum;
};

static struct port open_port(const struct stream *stream, size_t thread, enum side side)
{
    struct trial *trial = stream->trial;
    static _Thread_local uint64_t outgoing[MAX_BATCH];
    for (size_t i = 0; i < MAX_BATCH; i++)
        outgoing[i] = i + 1; /* GLib cannot carry 0 */
    return (struct port){.outgoing = outgoing,
                         .calls = trial->contender->sequence,
                         .handle = handle_of(trial, thread, side),
                         .batch = trial->row->batch,
                         .work_steps = trial->order.work_steps};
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

__attribute__((flatten)) static void produce(struct stream *stream, size_t thread)
{
    struct port port = open_port(stream, thread, PRODUCER);
    do
        send_items(&port, STRIDE);
    while (team_has_time());
    record_sent(stream, port.tally);
    stream->trial->parts[thread].done = port.tally.count;
    if (--stream->producing == 0)
        send_stops(&port, stream->trial->order.consumers);
}

__attribute__((flatten)) static void consume(struct stream *stream, size_t thread)
{
    struct port port = open_port(stream, thread, CONSUMER);
    size_t stops = 0;
    while (stops == 0)
        stops = receive_items(&port);
    if (stops > 1) {
        struct port back = open_port(stream, thread, PRODUCER);
        send_stops(&back, stops - 1);
    }
    record_received(stream, port.tally);
    stream->trial->parts[thread].done = port.tally.count;
    if (--stream->consuming > 0)
        return;

    /* A STOP can overtake items in a LIFO, and in moodycamel's queue. The last to leave takes them. */
    port.tally = (struct tally){0};
    for (uint64_t left = stream->sent - stream->received; port.tally.count < left;)
        CHECK(receive_items(&port) == 0);
    record_received(stream, port.tally);
}

__attribute__((flatten)) static void produce_and_consume(struct stream *stream, size_t thread)
{
    struct port in = open_port(stream, thread, PRODUCER);
    struct port out = open_port(stream, thread, CONSUMER);
    size_t burst = smaller(STRIDE, stream->trial->order.size);
    do {
        send_items(&in, burst);
        while (out.tally.count < in.tally.count)
            receive_items(&out);
    } while (team_has_time());
    record_sent(stream, in.tally);
    record_received(stream, out.tally);
    stream->trial->parts[thread].done = out.tally.count;
}

static void run_stream(size_t index, void *ctx)
{
    struct stream *stream = ctx;
    const struct trial *trial = stream->trial;
    if (trial->order.threads == 1)
        produce_and_consume(stream, index);
    else if (index < trial->order.producers)
        produce(stream, index);
    else
        consume(stream, index);
}

static bool prepare_stream(struct trial *trial)
{
    trial->container = trial->contender->sequence->create(trial->order.size, trial->contender->setting);
    return true;
}

/* The time includes draining what an unbounded queue has piled up. Shares are of a thread's own side. */
static struct reading measure_stream(struct trial *trial)
{
    const struct order *order = &trial->order;
    struct stream stream = {trial, .producing = order->producers, .consuming = order->consumers};
    int64_t elapsed = team_run(order->threads, trial->duration, run_stream, &stream);
    CHECK(stream.received == stream.sent);
    CHECK(stream.received_sum == stream.sent_sum);
    struct reading reading = rate_of(trial, 0, order->threads - order->consumers, elapsed);
    if (order->consumers > 1) {
        struct reading taken = rate_of(trial, order->producers, order->consumers, elapsed);
        reading.least_share = fmin(reading.least_share, taken.least_share);
        reading.most_share = fmax(reading.most_share, taken.most_share);
    }
    return reading;
}

const struct workload stream_items = {"M items/s", .has_sides = true, .prepare = prepare_stream,
                                      .measure = measure_stream};

struct hold {
    struct trial *trial;
    _Atomic uint64_t sum; /* of the items that should be in the container */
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
    struct hold *hold = ctx;
    const struct sequence_calls *calls = hold->trial->contender->sequence;
    void *container = hold->trial->container;
    uint64_t work_steps = hold->trial->order.work_steps;
    uint64_t state = index + 1;
    struct tally steps = {0};
    do {
        for (size_t i = 0; i < STRIDE; i++) {
            uint64_t step = random_step(&state);
            uint64_t item = calls->get(container);
            work(work_steps, item);
            calls->put(container, item + step);
            steps.sum += step;
        }
        steps.count += STRIDE;
    } while (team_has_time());
    hold->trial->parts[index].done = steps.count;
    hold->sum += steps.sum;
}

static bool prepare_unbounded(struct trial *trial)
{
    trial->container = trial->contender->sequence->create(0, trial->contender->setting);
    return true;
}

static struct reading measure_hold(struct trial *trial)
{
    const struct sequence_calls *calls = trial->contender->sequence;
    size_t size = larger(trial->order.size, trial->order.threads); /* so that no get finds it empty */
    struct hold hold = {.trial = trial};
    uint64_t state = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t item = random_step(&state);
        calls->put(trial->container, item);
        hold.sum += item;
    }
    int64_t elapsed = team_run(trial->order.threads, trial->duration, run_hold, &hold);
    uint64_t previous = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t item = calls->get(trial->container);
        CHECK(trial->row->kind != PRIORITY || item >= previous);
        hold.sum -= item;
        previous = item;
    }
    CHECK(hold.sum == 0);
    return rate_of(trial, 0, trial->order.threads, elapsed);
}

const struct workload hold_items = {"M items/s", .prepare = prepare_unbounded, .measure = measure_hold};

static void run_lazy(size_t index, void *ctx)
{
    struct trial *trial = ctx;
    const struct sequence_calls *calls = trial->contender->sequence;
    uint64_t count = 0;
    do {
        for (size_t i = 0; i < STRIDE; i++) {
            CHECK(calls->get(trial->container) == LAZY_VALUE);
            work(trial->order.work_steps, i);
        }
        count += STRIDE;
    } while (team_has_time());
    trial->parts[index].done = count;
}

static struct reading measure_lazy(struct trial *trial)
{
    int64_t elapsed = team_run(trial->order.threads, trial->duration, run_lazy, trial);
    return rate_of(trial, 0, trial->order.threads, elapsed);
}

const struct workload read_lazy = {"M gets/s", .prepare = prepare_unbounded, .measure = measure_lazy};
