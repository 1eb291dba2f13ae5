// The three uses of a C++ map. Each says how keys are stored, searched for, hashed and compared, and whether
// a put adds to the value. Text is searched for by string_view, so only a new key makes a std::string.
#ifndef BENCH_MAPS_HH
#define BENCH_MAPS_HH

#include "adapters.hh"
#include "hash.h"

#include <string>
#include <string_view>

struct as_dict {
    using stored = fixed_key;
    static constexpr bool adds = false;

    static const fixed_key &view(key name)
    {
        return *static_cast<const fixed_key *>(name.data);
    }

    struct equal {
        bool operator()(const fixed_key &a, const fixed_key &b) const
        {
            return a.scrambled == b.scrambled && a.id == b.id;
        }
    };

    struct hash {
        using is_avalanching = std::true_type; // or Boost would mix the result again

        size_t operator()(const fixed_key &name) const
        {
            return hash_words(name.scrambled, name.id);
        }
    };
};

struct as_text_dict {
    using stored = std::string;
    static constexpr bool adds = false;

    static std::string_view view(key name)
    {
        return {static_cast<const char *>(name.data), name.size};
    }

    using equal = std::equal_to<>;

    struct hash {
        using is_avalanching = std::true_type;
        using is_transparent = void;
        using transparent_key_equal = equal;

        size_t operator()(std::string_view name) const
        {
            return hash_bytes(name.data(), name.size());
        }
    };
};

struct as_counter : as_text_dict {
    static constexpr bool adds = true;
};

// Spare room shortens searches, and lets a few hot keys each have a lock of their own.
inline size_t spare_room_for(size_t size)
{
    return larger(2 * size, 4096);
}

template <class Use> void apply(uint64_t &slot, uint64_t value)
{
    slot = Use::adds ? slot + value : value;
}

template <class Use, class Entries> uint64_t total_of(const Entries &entries)
{
    if (!Use::adds)
        return entries.size();
    uint64_t sum = 0;
    for (const auto &held : entries)
        sum += held.second;
    return sum;
}

#endif
