/* What the machine allows. These are yardsticks, not queues for use: each serves one producer and one
 * consumer, on two CPUs, and never sleeps. */
#include "contender.h"

#include <stdatomic.h>

/* A round trip's two mailboxes share one cache line, which is all that moves between the cores. */
static _Alignas(CACHE_LINE) _Atomic uint64_t line[CACHE_LINE / sizeof(uint64_t)];

struct mailbox {
    _Atomic uint64_t *word;
    uint64_t last; /* each item must differ from the one before, and wait until that has been read */
};

static void *mailbox_create(UNUSED size_t capacity, UNUSED int setting)
{
    static size_t created;
    _Atomic uint64_t *word = &line[created++ % COUNT_OF(line)];
    atomic_store(word, 0);
    return (void *)word;
}

static void *mailbox_attach(void *word, UNUSED enum side side)
{
    struct mailbox *mailbox = allocate_apart(sizeof *mailbox);
    mailbox->word = word;
    return mailbox;
}

static void mailbox_put(void *mailbox, uint64_t item)
{
    atomic_store_explicit(((struct mailbox *)mailbox)->word, item, memory_order_release);
}

static uint64_t mailbox_get(void *handle)
{
    struct mailbox *mailbox = handle;
    uint64_t previous = mailbox->last;
    while (mailbox->last == previous)
        mailbox->last = atomic_load_explicit(mailbox->word, memory_order_acquire);
    return mailbox->last;
}

struct end {
    _Alignas(CACHE_LINE) _Atomic size_t published;
    _Alignas(CACHE_LINE) size_t own;
    size_t other; /* as last read */
};

struct ring {
    struct end producer, consumer;
    _Alignas(CACHE_LINE) size_t capacity; /* a power of two */
    _Alignas(CACHE_LINE) uint64_t items[];
};

static void *ring_create(size_t capacity, UNUSED int setting)
{
    struct ring *ring = allocate_apart(sizeof *ring + capacity * sizeof *ring->items);
    ring->capacity = capacity;
    return ring;
}

/* Reading the other side's index at every item would keep its line bouncing, so let some items gather. */
static void await_progress(struct end *end, struct end *other)
{
    for (volatile int delay = 0; delay < 200; delay++)
        continue;
    end->other = atomic_load_explicit(&other->published, memory_order_acquire);
}

static void advance(struct end *end)
{
    atomic_store_explicit(&end->published, ++end->own, memory_order_release);
}

static void ring_put(void *handle, uint64_t item)
{
    struct ring *ring = handle;
    while (ring->producer.own - ring->producer.other == ring->capacity)
        await_progress(&ring->producer, &ring->consumer);
    ring->items[ring->producer.own & (ring->capacity - 1)] = item;
    advance(&ring->producer);
}

static uint64_t ring_get(void *handle)
{
    struct ring *ring = handle;
    while (ring->consumer.own == ring->consumer.other)
        await_progress(&ring->consumer, &ring->producer);
    uint64_t item = ring->items[ring->consumer.own & (ring->capacity - 1)];
    advance(&ring->consumer);
    return item;
}

static const struct sequence_calls mailbox_calls = {
    .create = mailbox_create, .attach = mailbox_attach, .put = mailbox_put, .get = mailbox_get};
static const struct sequence_calls ring_calls = {.create = ring_create, .put = ring_put, .get = ring_get};

const struct contender bare_sequences[] = {
    {"cache-line", FIFO, .sequence = &mailbox_calls},
    {"bare-ring", FIFO, .sequence = &ring_calls},
    {0},
};
