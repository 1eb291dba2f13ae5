// folly's MPMCQueue and CPUThreadPoolExecutor.
#include "adapters.hh"

#if __has_include(<folly/MPMCQueue.h>)
#include <folly/MPMCQueue.h>
#include <folly/executors/CPUThreadPoolExecutor.h>
#include <folly/futures/Future.h>
#include <optional>

namespace
{

class mpmc_queue
{
    folly::MPMCQueue<uint64_t> queue;

  public:
    explicit mpmc_queue(size_t capacity) : queue(capacity)
    {
    }

    void put(uint64_t item)
    {
        queue.blockingWrite(item);
    }

    uint64_t get()
    {
        uint64_t item = 0;
        queue.blockingRead(item);
        return item;
    }

    bool try_get(uint64_t &item)
    {
        return queue.read(item);
    }
};

enum { LIFO_SEM, THROTTLED };

class executor_pool
{
    using Executor = folly::CPUThreadPoolExecutor;
    Executor executor;
    std::optional<folly::SemiFuture<uint64_t>> futures[MAX_FUTURES];

  public:
    executor_pool(size_t workers, int waking)
        : executor(std::pair(workers, workers),
                   waking == THROTTLED ? Executor::makeThrottledLifoSemQueue() : Executor::makeLifoSemQueue())
    {
    }

    void submit(uint64_t item)
    {
        executor.add([item] { pool_task(item); });
    }

    // A promise does less work than folly::via, which chains two futures.
    void start(size_t slot, uint64_t item)
    {
        folly::Promise<uint64_t> promise;
        futures[slot] = promise.getSemiFuture();
        executor.add([item, promise = std::move(promise)]() mutable { promise.setValue(pool_task(item)); });
    }

    uint64_t finish(size_t slot)
    {
        return std::move(*futures[slot]).get();
    }
};

const contender contenders[] = {
    entry("folly", FIFO, queue_calls<mpmc_queue>),
    entry("folly", executor_calls<executor_pool>, LIFO_SEM, "LifoSem"),
    entry("folly", executor_calls<executor_pool>, THROTTLED, "ThrottledLifoSem"),
    {},
};

} // namespace

int main()
{
    return serve(contenders, "");
}
#endif
