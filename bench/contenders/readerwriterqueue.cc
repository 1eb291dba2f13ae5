// readerwriterqueue's bounded, blocking buffer. It serves one producer and one consumer.
#include "adapters.hh"

#if __has_include(<readerwriterqueue/readerwritercircularbuffer.h>)
#include <readerwriterqueue/readerwritercircularbuffer.h>

namespace
{

class circular_buffer
{
    moodycamel::BlockingReaderWriterCircularBuffer<uint64_t> queue;

  public:
    explicit circular_buffer(size_t capacity) : queue(capacity)
    {
    }

    void put(uint64_t item)
    {
        queue.wait_enqueue(item);
    }

    uint64_t get()
    {
        uint64_t item = 0;
        queue.wait_dequeue(item);
        return item;
    }

    bool try_get(uint64_t &item)
    {
        return queue.try_dequeue(item);
    }
};

const contender contenders[] = {entry("readerwriterqueue", FIFO, queue_calls<circular_buffer>), {}};

} // namespace

int main()
{
    return serve(contenders, "");
}
#endif
