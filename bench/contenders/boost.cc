// Boost's concurrent_flat_map, which is there from release 1.83.
#include "maps.hh"

#if __has_include(<boost/unordered/concurrent_flat_map.hpp>)
#include <boost/unordered/concurrent_flat_map.hpp>
#include <boost/version.hpp>

namespace
{

enum { GROWN, SPARE_ROOM };

template <class Use> class flat_map
{
    boost::concurrent_flat_map<typename Use::stored, uint64_t, typename Use::hash, typename Use::equal> table;

  public:
    flat_map(size_t size, int room) : table(room == SPARE_ROOM ? spare_room_for(size) : 0)
    {
    }

    void put(key name, uint64_t value)
    {
        table.try_emplace_or_visit(Use::view(name), value,
                                   [value](auto &held) { apply<Use>(held.second, value); });
    }

    bool get(key name, uint64_t &value)
    {
        return table.cvisit(Use::view(name), [&value](const auto &held) { value = held.second; });
    }

    uint64_t sum_many(const key *names, size_t count)
    {
        uint64_t sum = 0;
        const auto *first = &Use::view(names[0]);
        table.cvisit(first, first + count, [&sum](const auto &held) { sum += held.second; });
        return sum;
    }

    bool remove(key name)
    {
        return table.erase(Use::view(name));
    }

    uint64_t total()
    {
        if (!Use::adds)
            return table.size();
        uint64_t sum = 0;
        table.cvisit_all([&sum](const auto &held) { sum += held.second; });
        return sum;
    }
};

constexpr contender dict_entry(int room, const char *setting_name) noexcept
{
    contender made = entry("boost", DICT, map_calls<flat_map<as_dict>>, room, setting_name);
    made.sum_many = [](void *map, const key *names, size_t count) {
        return static_cast<flat_map<as_dict> *>(map)->sum_many(names, count);
    };
    return made;
}

const contender contenders[] = {
    dict_entry(GROWN, "grown"),
    dict_entry(SPARE_ROOM, "spare room"),
    entry("boost", TEXT_DICT, map_calls<flat_map<as_text_dict>>, GROWN, "grown"),
    entry("boost", TEXT_DICT, map_calls<flat_map<as_text_dict>>, SPARE_ROOM, "spare room"),
    entry("boost", COUNTER, map_calls<flat_map<as_counter>>, GROWN, "grown"),
    entry("boost", COUNTER, map_calls<flat_map<as_counter>>, SPARE_ROOM, "spare room"),
    {},
};

} // namespace

int main()
{
    auto version = std::to_string(BOOST_VERSION / 100000) + "." + std::to_string(BOOST_VERSION / 100 % 1000);
    return serve(contenders, version.c_str());
}
#endif
