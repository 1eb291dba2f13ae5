// std::priority_queue under a std::mutex, and std::map under a std::shared_mutex.
#include "trees.hh"

#include <map>
#include <mutex>
#include <queue>
#include <shared_mutex>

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

template <class Use> class alignas(CACHE_LINE) guarded_map
{
    std::shared_mutex mutex;
    alignas(CACHE_LINE) std::map<typename Use::stored, uint64_t, std::less<>> map;

  public:
    void put(key name, uint64_t value)
    {
        const std::lock_guard<std::shared_mutex> guard(mutex);
        const auto place = map.lower_bound(Use::view(name));
        if (place != map.end() && place->first == Use::view(name))
            place->second = value;
        else
            map.emplace_hint(place, Use::view(name), value);
    }

    bool get(key name, uint64_t &value)
    {
        const std::shared_lock<std::shared_mutex> guard(mutex);
        const auto place = map.find(Use::view(name));
        if (place != map.end())
            value = place->second;
        return place != map.end();
    }

    bool remove(key name)
    {
        const std::lock_guard<std::shared_mutex> guard(mutex);
        return map.erase(typename Use::stored(Use::view(name))) > 0;
    }

    uint64_t sum_range(key low, size_t limit)
    {
        const std::shared_lock<std::shared_mutex> guard(mutex);
        return sum_values(map.lower_bound(Use::view(low)), map.end(), limit);
    }

    uint64_t total()
    {
        return map.size();
    }
};

const contender contenders[] = {
    entry("stdcxx", PRIORITY, priority_calls<guarded_priority_queue>),
    tree_entry<guarded_map<as_tree>>("stdcxx", TREE),
    tree_entry<guarded_map<as_text_tree>>("stdcxx", TEXT_TREE),
    {},
};

} // namespace

int main()
{
    return serve(contenders, "");
}
