// The queues of the C++ standard library, oneTBB and moodycamel.
#include "config.h"
#include "contender.h"

#include <mutex>
#include <queue>

#ifdef HAVE_TBB
#include <oneapi/tbb/concurrent_priority_queue.h>
#include <oneapi/tbb/concurrent_queue.h>
#endif
#ifdef HAVE_MOODYCAMEL
#pragma GCC diagnostic push
#ifndef __clang__ // GCC 12 warns about enqueue_bulk once it is inlined, although the header is a system one
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <concurrentqueue/blockingconcurrentqueue.h>
#pragma GCC diagnostic pop
#endif

namespace
{

struct ranked {
    uint64_t priority, item;

    bool operator<(const ranked &other) const
    {
        return priority > other.priority; // these queues give out their greatest entry
    }
};

// Neither priority queue can wait for an item, and neither keeps equal priorities in order.
template <class Queue> constexpr sequence_calls priority_calls()
{
    sequence_calls calls{};
    calls.create = [](size_t, int) -> void * { return new Queue; };
    calls.put = [](void *queue, uint64_t item) { static_cast<Queue *>(queue)->push({item, item}); };
    calls.get = [](void *queue) {
        ranked first{};
        CHECK(static_cast<Queue *>(queue)->try_pop(first));
        return first.item;
    };
    return calls;
}

class alignas(CACHE_LINE) guarded_priority_queue
{
    std::mutex mutex;
    std::priority_queue<ranked> queue;

  public:
    void push(const ranked &entry)
    {
        const std::lock_guard<std::mutex> guard(mutex);
        queue.push(entry);
    }

    bool try_pop(ranked &entry)
    {
        const std::lock_guard<std::mutex> guard(mutex);
        if (queue.empty())
            return false;
        entry = queue.top();
        queue.pop();
        return true;
    }
};

constexpr sequence_calls standard_priority = priority_calls<guarded_priority_queue>();

#ifdef HAVE_TBB
// It has no timeouts and no batch calls.
constexpr sequence_calls tbb_bounded_calls()
{
    using Queue = tbb::concurrent_bounded_queue<uint64_t>;
    sequence_calls calls{};
    calls.create = [](size_t capacity, int) -> void * {
        auto *queue = new Queue;
        if (capacity > 0)
            queue->set_capacity(static_cast<Queue::size_type>(capacity));
        return queue;
    };
    calls.put = [](void *queue, uint64_t item) { static_cast<Queue *>(queue)->push(item); };
    calls.get = [](void *queue) {
        uint64_t item = 0;
        static_cast<Queue *>(queue)->pop(item);
        return item;
    };
    calls.put_many = [](void *queue, const uint64_t *items, size_t count) {
        for (size_t i = 0; i < count; i++)
            static_cast<Queue *>(queue)->push(items[i]);
    };
    calls.get_many = [](void *queue, uint64_t *items, size_t max) {
        size_t count = 0;
        static_cast<Queue *>(queue)->pop(items[count++]);
        while (count < max && static_cast<Queue *>(queue)->try_pop(items[count]))
            count++;
        return count;
    };
    return calls;
}

constexpr sequence_calls tbb_bounded = tbb_bounded_calls();
constexpr sequence_calls tbb_priority = priority_calls<tbb::concurrent_priority_queue<ranked>>();
#endif

#ifdef HAVE_MOODYCAMEL
template <class Queue, class Token> struct alignas(CACHE_LINE) endpoint {
    Queue &queue;
    Token token;

    static void *attach(void *shared)
    {
        auto &attached = *static_cast<Queue *>(shared);
        return new endpoint{attached, Token(attached)};
    }
};

// It keeps no order between producers, and is unbounded, so that they never wait: the capacity is only what
// it allocates at the start. Every thread has a token, as its manual advises.
template <class Traits> constexpr sequence_calls moodycamel_calls()
{
    using Queue = moodycamel::BlockingConcurrentQueue<uint64_t, Traits>;
    using Producer = endpoint<Queue, moodycamel::ProducerToken>;
    using Consumer = endpoint<Queue, moodycamel::ConsumerToken>;
    sequence_calls calls{};
    calls.create = [](size_t capacity, int) -> void * { return new Queue(capacity); };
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

struct large_blocks : moodycamel::ConcurrentQueueDefaultTraits {
    static const size_t BLOCK_SIZE = 256;
};

constexpr sequence_calls moodycamel_default = moodycamel_calls<moodycamel::ConcurrentQueueDefaultTraits>();
constexpr sequence_calls moodycamel_large = moodycamel_calls<large_blocks>();
#endif

} // namespace

const contender cxx_sequences[] = {
    {"std-priority-queue", PRIORITY, 0, &standard_priority, nullptr},
#ifdef HAVE_TBB
    {"onetbb", FIFO, 0, &tbb_bounded, nullptr},
    {"onetbb", PRIORITY, 0, &tbb_priority, nullptr},
#endif
#ifdef HAVE_MOODYCAMEL
    {"moodycamel", FIFO, 0, &moodycamel_default, nullptr},
    {"moodycamel-256", FIFO, 0, &moodycamel_large, nullptr},
#endif
    {},
};
