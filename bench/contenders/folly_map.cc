// folly's ConcurrentHashMap. Its own way to replace a value allocates a node, so values are atomics, which
// are changed in place.
#include "maps.hh"

#if __has_include(<folly/concurrency/ConcurrentHashMap.h>)
#include <folly/concurrency/ConcurrentHashMap.h>

namespace
{

enum { GROWN, SPARE_ROOM };

template <class Use> class hash_map
{
    struct cell {
        mutable std::atomic<uint64_t> value{0};
    };
    struct equal : Use::equal {
        using is_transparent = void;
    };

    folly::ConcurrentHashMap<typename Use::stored, cell, typename Use::hash, equal> table;

  public:
    hash_map(size_t size, int room) : table(room == SPARE_ROOM ? spare_room_for(size) : 8)
    {
    }

    void put(key name, uint64_t value)
    {
        const auto held = table.find(Use::view(name));
        if (held != table.cend())
            store(held->second, value);
        else
            store(table.try_emplace(typename Use::stored(Use::view(name))).first->second, value);
    }

    static void store(const cell &held, uint64_t value)
    {
        if (Use::adds)
            held.value.fetch_add(value, std::memory_order_relaxed);
        else
            held.value.store(value, std::memory_order_release);
    }

    bool get(key name, uint64_t &value)
    {
        const auto held = table.find(Use::view(name));
        if (held == table.cend())
            return false;
        value = held->second.value.load(std::memory_order_acquire);
        return true;
    }

    bool remove(key name)
    {
        return table.erase(Use::view(name)) > 0;
    }

    uint64_t total()
    {
        if (!Use::adds)
            return table.size();
        uint64_t sum = 0;
        for (const auto &held : table)
            sum += held.second.value;
        return sum;
    }
};

const contender contenders[] = {
    entry("folly_map", DICT, map_calls<hash_map<as_dict>>, GROWN, "grown"),
    entry("folly_map", DICT, map_calls<hash_map<as_dict>>, SPARE_ROOM, "spare room"),
    entry("folly_map", TEXT_DICT, map_calls<hash_map<as_text_dict>>, SPARE_ROOM),
    entry("folly_map", COUNTER, map_calls<hash_map<as_counter>>, SPARE_ROOM),
    {},
};

} // namespace

int main()
{
    return serve(contenders, "");
}
#endif
