// moodycamel's BlockingConcurrentQueue. It is unbounded, so its producers never wait, and it is given room
// for their backlog before it is timed. Every thread has a token, as its manual advises.
#include "adapters.hh"

#if __has_include(<concurrentqueue/blockingconcurrentqueue.h>)
#ifndef __clang__ // GCC 12 warns about enqueue_bulk once it is inlined, although the header is a system one
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <concurrentqueue/blockingconcurrentqueue.h>

namespace
{

constexpr size_t backlog = 1 << 20;

template <size_t block_size, int spins> struct traits : moodycamel::ConcurrentQueueDefaultTraits {
    static const size_t BLOCK_SIZE = block_size;
    static const int MAX_SEMA_SPINS = spins;
};

template <class Queue, class Token> struct alignas(CACHE_LINE) endpoint {
    Queue &queue;
    Token token;

    static void *attach(void *shared)
    {
        auto &attached = *static_cast<Queue *>(shared);
        return new endpoint{attached, Token(attached)};
    }
};

template <class Traits> constexpr sequence_calls make_calls()
{
    using Queue = moodycamel::BlockingConcurrentQueue<uint64_t, Traits>;
    using Producer = endpoint<Queue, moodycamel::ProducerToken>;
    using Consumer = endpoint<Queue, moodycamel::ConsumerToken>;
    sequence_calls calls{};
    calls.create = [](size_t capacity, int) -> void * { return new Queue(capacity + backlog); };
    calls.attach = [](void *queue, side which) {
        return which == PRODUCER ? Producer::attach(queue) : Consumer::attach(queue);
    };
    calls.put = [](void *handle, uint64_t item) {
        auto *producer = static_cast<Producer *>(handle);
        CHECK(producer->queue.enqueue(producer->token, item));
    };
    calls.get = [](void *handle) {
        auto *consumer = static_cast<Consumer *>(handle);
        uint64_t item = 0;
        consumer->queue.wait_dequeue(consumer->token, item);
        return item;
    };
    calls.put_many = [](void *handle, const uint64_t *items, size_t count) {
        auto *producer = static_cast<Producer *>(handle);
        CHECK(producer->queue.enqueue_bulk(producer->token, items, count));
    };
    calls.get_many = [](void *handle, uint64_t *items, size_t max) {
        auto *consumer = static_cast<Consumer *>(handle);
        return consumer->queue.wait_dequeue_bulk(consumer->token, items, max);
    };
    return calls;
}

template <size_t block_size, int spins>
constexpr sequence_calls tuned = make_calls<traits<block_size, spins>>();

const contender contenders[] = {
    entry("moodycamel", FIFO, tuned<32, 10000>, 0, "defaults"),
    entry("moodycamel", FIFO, tuned<256, 10000>, 0, "blocks of 256"),
    entry("moodycamel", FIFO, tuned<256, 100>, 0, "blocks of 256 and 100 spins"),
    entry("moodycamel", FIFO, tuned<256, 0>, 0, "blocks of 256 and no spins"),
    {},
};

} // namespace

int main()
{
    return serve(contenders, "");
}
#endif
