// atomic_queue's ring, set for one producer and one consumer. It never sleeps.
#include "adapters.hh"

#if __has_include(<atomic_queue/atomic_queue.h>)
#include <atomic_queue/atomic_queue.h>

namespace
{

class spinning_ring
{
    atomic_queue::AtomicQueueB<uint64_t, std::allocator<uint64_t>, 0, true, false, true> queue;

  public:
    explicit spinning_ring(size_t capacity) : queue(static_cast<unsigned>(capacity))
    {
    }

    void put(uint64_t item)
    {
        queue.push(item);
    }

    uint64_t get()
    {
        return queue.pop();
    }

    bool try_get(uint64_t &item)
    {
        return queue.try_pop(item);
    }
};

const contender contenders[] = {entry("atomic_queue", FIFO, queue_calls<spinning_ring>), {}};

} // namespace

int main()
{
    return serve(contenders, "");
}
#endif
