// std::priority_queue under a std::mutex.
#include "adapters.hh"

#include <mutex>
#include <queue>

namespace
{

class alignas(CACHE_LINE) guarded_priority_queue
{
    std::mutex mutex;
    std::priority_queue<ranked> queue;

  public:
    void push(const ranked &item)
    {
        const std::lock_guard<std::mutex> guard(mutex);
        queue.push(item);
    }

    bool try_pop(ranked &item)
    {
        const std::lock_guard<std::mutex> guard(mutex);
        if (queue.empty())
            return false;
        item = queue.top();
        queue.pop();
        return true;
    }
};

const contender contenders[] = {entry("stdcxx", PRIORITY, priority_calls<guarded_priority_queue>), {}};

} // namespace

int main()
{
    return serve(contenders, "");
}
