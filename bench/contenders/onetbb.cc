// oneTBB's queues, maps and task arena.
#include "maps.hh"
#include "trees.hh"

#if __has_include(<oneapi/tbb/version.h>)
#include <atomic>
#include <future>
#include <oneapi/tbb/concurrent_hash_map.h>
#include <oneapi/tbb/concurrent_map.h>
#include <oneapi/tbb/concurrent_priority_queue.h>
#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/concurrent_unordered_map.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/version.h>

namespace
{

class bounded_queue
{
    tbb::concurrent_bounded_queue<uint64_t> queue;

  public:
    explicit bounded_queue(size_t capacity)
    {
        queue.set_capacity(static_cast<ptrdiff_t>(capacity));
    }

    void put(uint64_t item)
    {
        queue.push(item);
    }

    uint64_t get()
    {
        uint64_t item = 0;
        queue.pop(item);
        return item;
    }

    bool try_get(uint64_t &item)
    {
        return queue.try_pop(item);
    }
};

template <class Use> class hash_map
{
    struct hash_compare {
        using is_transparent = void;
        typename Use::hash hash;
        typename Use::equal equal;
    };
    using Table = tbb::concurrent_hash_map<typename Use::stored, uint64_t, hash_compare>;
    Table table;

  public:
    hash_map(size_t size, int /*setting*/) : table(spare_room_for(size))
    {
    }

    void put(key name, uint64_t value)
    {
        typename Table::accessor held;
        table.insert(held, Use::view(name));
        apply<Use>(held->second, value);
    }

    bool get(key name, uint64_t &value)
    {
        typename Table::const_accessor held;
        if (!table.find(held, Use::view(name)))
            return false;
        value = held->second;
        return true;
    }

    bool remove(key name)
    {
        return table.erase(Use::view(name));
    }

    uint64_t total()
    {
        return total_of<Use>(table);
    }
};

// It takes no lock, so its values must fit in an atomic. By default it lets four keys share a bucket.
template <class Use> class unordered_map
{
    tbb::concurrent_unordered_map<typename Use::stored, std::atomic<uint64_t>, typename Use::hash,
                                  typename Use::equal>
        table;

  public:
    unordered_map(size_t /*size*/, int keys_a_bucket)
    {
        table.max_load_factor(static_cast<float>(keys_a_bucket));
    }

    void put(key name, uint64_t value)
    {
        auto held = table.find(Use::view(name));
        if (held == table.end())
            held = table.emplace(Use::view(name), 0).first;
        if (Use::adds)
            held->second.fetch_add(value, std::memory_order_relaxed);
        else
            held->second.store(value, std::memory_order_release);
    }

    bool get(key name, uint64_t &value)
    {
        auto held = table.find(Use::view(name));
        if (held == table.end())
            return false;
        value = held->second.load(std::memory_order_acquire);
        return true;
    }

    static bool remove(key /*name*/)
    {
        fail("concurrent_unordered_map cannot remove a key while it is in use");
    }

    uint64_t total()
    {
        return total_of<Use>(table);
    }
};

// A skip list. Its removal is safe only with one thread.
template <class Use> class sorted_map
{
    tbb::concurrent_map<typename Use::stored, std::atomic<uint64_t>, std::less<>> map;

  public:
    // emplace allocates before it searches, so it is tried second.
    void put(key name, uint64_t value)
    {
        auto place = map.find(Use::view(name));
        if (place == map.end())
            place = map.emplace(Use::view(name), value).first;
        place->second.store(value, std::memory_order_release);
    }

    bool get(key name, uint64_t &value)
    {
        const auto place = map.find(Use::view(name));
        if (place != map.end())
            value = place->second.load(std::memory_order_acquire);
        return place != map.end();
    }

    bool remove(key name)
    {
        return map.unsafe_erase(Use::view(name)) > 0;
    }

    uint64_t sum_range(key low, size_t limit)
    {
        return sum_values(map.lower_bound(Use::view(low)), map.end(), limit);
    }

    uint64_t total()
    {
        return map.size();
    }
};

// oneTBB has no futures, so its users take the standard library's.
class arena_pool
{
    tbb::global_control limit; // the default is one worker fewer than there are CPUs
    tbb::task_arena arena;
    std::promise<uint64_t> promises[MAX_FUTURES];
    std::future<uint64_t> futures[MAX_FUTURES];

  public:
    arena_pool(size_t workers, int /*setting*/)
        : limit(tbb::global_control::max_allowed_parallelism, workers + 1),
          arena(static_cast<int>(workers), 0)
    {
    }

    void submit(uint64_t item)
    {
        arena.enqueue([item] { pool_task(item); });
    }

    void start(size_t slot, uint64_t item)
    {
        promises[slot] = {};
        futures[slot] = promises[slot].get_future();
        arena.enqueue([this, slot, item] {
            auto promise = std::move(promises[slot]); // the slot may be reused before set_value returns
            promise.set_value(pool_task(item));
        });
    }

    uint64_t finish(size_t slot)
    {
        return futures[slot].get();
    }
};

// An affinity_partitioner gives each thread the items that it had last time.
enum { AUTO, AFFINITY };

struct loop_runner {
    tbb::global_control limit;
    int setting;
    tbb::affinity_partitioner affinity;
};

constexpr loop_calls parallel_for_calls = {
    [](size_t threads, int setting) -> void * {
        return new loop_runner{{tbb::global_control::max_allowed_parallelism, threads}, setting, {}};
    },
    [](void *handle, const loop *shared) {
        auto *runner = static_cast<loop_runner *>(handle);
        const tbb::blocked_range<size_t> all(0, shared->count);
        const auto body = [shared](const tbb::blocked_range<size_t> &run) {
            const loop own = *shared;
            for (size_t i = run.begin(), end = run.end(); i < end; i++)
                loop_item(&own, i);
        };
        if (runner->setting == AFFINITY)
            tbb::parallel_for(all, body, runner->affinity);
        else
            tbb::parallel_for(all, body);
    },
};

const contender contenders[] = {
    entry("onetbb", FIFO, queue_calls<bounded_queue>),
    entry("onetbb", PRIORITY, priority_calls<tbb::concurrent_priority_queue<ranked>>),
    entry("onetbb", executor_calls<arena_pool>),
    entry("onetbb", parallel_for_calls, AUTO, "auto"),
    entry("onetbb", parallel_for_calls, AFFINITY, "affinity"),
    tree_entry<sorted_map<as_tree>>("onetbb", TREE),
    tree_entry<sorted_map<as_text_tree>>("onetbb", TEXT_TREE),
    entry("onetbb-hash", DICT, map_calls<hash_map<as_dict>>),
    entry("onetbb-hash", TEXT_DICT, map_calls<hash_map<as_text_dict>>),
    entry("onetbb-hash", COUNTER, map_calls<hash_map<as_counter>>),
    entry("onetbb-unordered", DICT, map_calls<unordered_map<as_dict>>, 1),
    entry("onetbb-unordered", TEXT_DICT, map_calls<unordered_map<as_text_dict>>, 1),
    entry("onetbb-unordered", COUNTER, map_calls<unordered_map<as_counter>>, 1),
    {},
};

} // namespace

int main()
{
    return serve(contenders, TBB_runtime_version());
}
#endif
