/* Threads race an event loop. Lost readiness hangs the loop, and stuck readiness shows once all is quiet. */
#include "queue/fixture.h"

#if CREEL_HAS_UNIX

#include <sys/epoll.h>
#include <unistd.h>
#ifdef HAVE_LIBUV
#include <uv.h>
#endif

enum { PEERS = 2, CAPACITY = 512 };

/* Numbers 1 to `total` pass between the loop and its peers. */
struct stream {
    const struct source *source;
    creel_queue *queue;
    creel_watch *watch;
    creel_subscription *subscription;
    creel_event *event;
    int fd;
    int total;
    int moved;               /* by the loop */
    int64_t sums[PEERS + 1]; /* each peer's, then the loop's */
};

struct source {
    void (*open)(struct stream *stream);
    void (*peer)(size_t index, void *stream);
    bool (*step)(struct stream *stream); /* false if the loop would have to wait */
    creel_order order;
    int total;
};

static void open_queue_to_get(struct stream *stream)
{
    stream->queue = queue_of_ints((int)stream->source->order, CAPACITY);
    stream->fd = queue_fd(stream->queue, CREEL_CAN_GET);
}

static void put_share(size_t index, void *ctx)
{
    const struct stream *stream = ctx;
    for (int item = 1 + (int)index; item <= stream->total; item += PEERS)
        REQUIRE_OK(creel_queue_put(stream->queue, &item, CREEL_FOREVER));
}

static bool receive(struct stream *stream, creel_status status, const int *item)
{
    if (status == CREEL_EMPTY)
        return false;
    REQUIRE_OK(status);
    stream->sums[PEERS] += *item;
    return true;
}

static bool get_one(struct stream *stream)
{
    int item;
    return receive(stream, creel_queue_get(stream->queue, &item, CREEL_NOWAIT), &item);
}

static void open_queue_to_put(struct stream *stream)
{
    stream->queue = queue_of_ints((int)stream->source->order, CAPACITY);
    stream->fd = queue_fd(stream->queue, CREEL_CAN_PUT);
    /* The loop leaves as many items as these behind, so that the queue ends full. */
    queue_put_range(stream->queue, 1, CAPACITY);
}

static void get_share(size_t index, void *ctx)
{
    struct stream *stream = ctx;
    for (int i = 0; i < stream->total / PEERS; i++) {
        int item;
        REQUIRE_OK(creel_queue_get(stream->queue, &item, CREEL_FOREVER));
        stream->sums[index] += item;
    }
}

static bool put_one(struct stream *stream)
{
    const creel_status status =
        creel_queue_put(stream->queue, INT(CAPACITY + stream->moved + 1), CREEL_NOWAIT);
    REQUIRE(status == CREEL_OK || status == CREEL_FULL);
    return status == CREEL_OK;
}

static void open_subscription(struct stream *stream)
{
    REQUIRE_OK(creel_watch_create(&stream->watch, &creel_type_int, INT(0)));
    REQUIRE_OK(creel_watch_subscribe(stream->watch, 0, NULL, &stream->subscription));
    REQUIRE_OK(creel_subscription_fd(stream->subscription, &stream->fd));
}

static void set_share(size_t index, void *ctx)
{
    const struct stream *stream = ctx;
    for (int value = 1 + (int)index; value <= stream->total; value += PEERS)
        REQUIRE_OK(creel_watch_set(stream->watch, &value));
}

static bool next_change(struct stream *stream)
{
    int value;
    return receive(stream, creel_subscription_next(stream->subscription, NULL, &value, NULL, CREEL_NOWAIT),
                   &value);
}

/* The event is a doorbell for a queue that has no descriptor of its own. */
static void open_event(struct stream *stream)
{
    stream->queue = queue_of_ints(CREEL_FIFO, 0);
    REQUIRE_OK(creel_event_create(&stream->event));
    REQUIRE_OK(creel_event_fd(stream->event, &stream->fd));
}

static void put_share_and_ring(size_t index, void *ctx)
{
    const struct stream *stream = ctx;
    for (int item = 1 + (int)index; item <= stream->total; item += PEERS) {
        queue_put_range(stream->queue, item, item);
        creel_event_set(stream->event);
    }
}

static bool answer_bell(struct stream *stream)
{
    if (get_one(stream))
        return true;
    creel_event_clear(stream->event);
    return get_one(stream);
}

static const struct source sources[] = {
    {open_queue_to_get, put_share, get_one, CREEL_FIFO, 1000000},
    {open_queue_to_get, put_share, get_one, CREEL_PRIORITY, 30000},
#if HAS_TIMERFD
    {open_queue_to_get, put_share, get_one, CREEL_DELAYED, 30000},
#endif
    {open_queue_to_put, get_share, put_one, CREEL_FIFO, 30000},
    {open_subscription, set_share, next_change, CREEL_FIFO, 30000},
    {open_event, put_share_and_ring, answer_bell, CREEL_FIFO, 30000},
};

/* Level-triggered loops stop early, and trust the descriptor to bring them back. */
enum { LEVEL_STEPS = 100 };

/* Returns whether there is more to come. */
static bool serve(struct stream *stream, int max_steps)
{
    for (int steps = 0; stream->source->step(stream);) {
        stream->moved++;
        if (++steps == max_steps && !stream->event)
            break;
    }
    return stream->moved < stream->total;
}

static void loop_with_poll(struct stream *stream)
{
    do
        REQUIRE(test_is_readable(stream->fd, -1));
    while (serve(stream, LEVEL_STEPS));
}

static void loop_with_epoll(struct stream *stream, uint32_t events, int max_steps)
{
    const int epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = events};
    REQUIRE_EQ(epoll_ctl(epoll, EPOLL_CTL_ADD, stream->fd, &event), 0);
    do
        REQUIRE_EQ(epoll_wait(epoll, &event, 1, -1), 1);
    while (serve(stream, max_steps));
    REQUIRE_EQ(close(epoll), 0);
}

static void loop_with_level_epoll(struct stream *stream)
{
    loop_with_epoll(stream, EPOLLIN, LEVEL_STEPS);
}

static void loop_with_edge_epoll(struct stream *stream)
{
    loop_with_epoll(stream, EPOLLIN | EPOLLET, stream->total);
}

#ifdef HAVE_LIBUV
static void on_readable(uv_poll_t *handle, int status, int events)
{
    REQUIRE_EQ(status, 0);
    REQUIRE_EQ(events, UV_READABLE);
    if (!serve(handle->data, LEVEL_STEPS))
        uv_close((uv_handle_t *)handle, NULL);
}

static void loop_with_libuv(struct stream *stream)
{
    uv_loop_t loop;
    uv_poll_t handle;
    REQUIRE_EQ(uv_loop_init(&loop), 0);
    REQUIRE_EQ(uv_poll_init(&loop, &handle, stream->fd), 0);
    handle.data = stream;
    REQUIRE_EQ(uv_poll_start(&handle, UV_READABLE, on_readable), 0);
    REQUIRE_EQ(uv_run(&loop, UV_RUN_DEFAULT), 0);
    REQUIRE_EQ(uv_loop_close(&loop), 0);
}
#endif

static void (*const loops[])(struct stream *stream) = {
    loop_with_poll,
    loop_with_level_epoll,
    loop_with_edge_epoll,
#ifdef HAVE_LIBUV
    loop_with_libuv,
#endif
};

static creel_status run_peers(void *ctx)
{
    struct stream *stream = ctx;
    test_run_threads(PEERS, stream->source->peer, stream);
    return CREEL_OK;
}

TEST_EACH(readiness_is_neither_lost_nor_stuck, COUNT_OF(sources) * COUNT_OF(loops))
{
    struct stream stream = {.source = &sources[(size_t)_i / COUNT_OF(loops)]};
    stream.total = (int)test_scale((size_t)stream.source->total, 600);
    stream.source->open(&stream);
    test_call peers;
    test_start(&peers, run_peers, &stream);
    loops[(size_t)_i % COUNT_OF(loops)](&stream);
    REQUIRE_OK(test_finish(&peers));

    REQUIRE(!stream.source->step(&stream));
    REQUIRE(!test_is_readable(stream.fd, 0));
    REQUIRE_EQ(stream.sums[0] + stream.sums[1] + stream.sums[2],
               (int64_t)stream.total * (stream.total + 1) / 2);
    creel_queue_destroy(stream.queue);
    creel_subscription_destroy(stream.subscription);
    creel_watch_destroy(stream.watch);
    creel_event_destroy(stream.event);
}

#endif
