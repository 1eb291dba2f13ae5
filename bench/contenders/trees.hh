// The two uses of a C++ sorted map. Text is searched for by string_view, so only a new key makes a
// std::string.
#ifndef BENCH_TREES_HH
#define BENCH_TREES_HH

#include "adapters.hh"

#include <string>
#include <string_view>

struct as_tree {
    using stored = uint64_t;

    static uint64_t view(key name)
    {
        return *static_cast<const uint64_t *>(name.data);
    }
};

struct as_text_tree {
    using stored = std::string;

    static std::string_view view(key name)
    {
        return {static_cast<const char *>(name.data), name.size};
    }
};

template <class Iterator> uint64_t sum_values(Iterator place, Iterator end, size_t limit)
{
    uint64_t sum = 0;
    for (; place != end && limit > 0; ++place, limit--)
        sum += place->second;
    return sum;
}

// A sorted map has no use for a size or a setting.
template <class Map> struct unsized : Map {
    unsized(size_t /*size*/, int /*setting*/)
    {
    }
};

template <class Map> constexpr contender tree_entry(const char *name, kind what) noexcept
{
    contender made = entry(name, what, map_calls<unsized<Map>>);
    made.sum_range = [](void *map, key low, size_t limit) {
        return static_cast<unsized<Map> *>(map)->sum_range(low, limit);
    };
    return made;
}

#endif
