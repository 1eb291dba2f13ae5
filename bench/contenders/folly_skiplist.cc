// folly's ConcurrentSkipList, which is a set, of pairs that compare by their keys.
#include "trees.hh"

#if __has_include(<folly/ConcurrentSkipList.h>)
#include <atomic>
#include <folly/ConcurrentSkipList.h>

namespace
{

// A search needs a whole entry, so a text key is a view, and a new entry's bytes are never freed.
template <class Key> struct pair {
    Key first{};
    mutable std::atomic<uint64_t> second{};

    pair() = default;
    explicit pair(Key name, uint64_t value = 0) : first(name), second(value)
    {
    }
    pair(const pair &other) : first(other.first), second(other.second.load(std::memory_order_relaxed))
    {
    }

    bool operator<(const pair &other) const
    {
        return first < other.first;
    }
};

std::string_view lasting(std::string_view name)
{
    return {static_cast<char *>(memcpy(allocate(name.size()), name.data(), name.size())), name.size()};
}

template <class Use> class skip_list
{
    using Entry = pair<decltype(Use::view({}))>;
    using List = folly::ConcurrentSkipList<Entry>;
    std::shared_ptr<List> list = List::createInstance();

    // Making an accessor writes to a shared count, so each thread keeps one. No removed node is freed until
    // they are all gone, which flatters it.
    typename List::Accessor &accessor()
    {
        thread_local typename List::Accessor own(list);
        return own;
    }

  public:
    void put(key name, uint64_t value)
    {
        if constexpr (std::is_same_v<Use, as_tree>) {
            accessor()
                .insert(Entry(Use::view(name), value))
                .first->second.store(value, std::memory_order_release);
        } else if (const auto place = accessor().find(Entry(Use::view(name))); place.good()) {
            place->second.store(value, std::memory_order_release);
        } else {
            accessor().insert(Entry(lasting(Use::view(name)), value));
        }
    }

    bool get(key name, uint64_t &value)
    {
        const auto place = accessor().find(Entry(Use::view(name)));
        if (place.good())
            value = place->second.load(std::memory_order_acquire);
        return place.good();
    }

    bool remove(key name)
    {
        return accessor().remove(Entry(Use::view(name)));
    }

    uint64_t sum_range(key low, size_t limit)
    {
        return sum_values(accessor().lower_bound(Entry(Use::view(low))), accessor().end(), limit);
    }

    uint64_t total()
    {
        return list->size();
    }
};

const contender contenders[] = {
    tree_entry<skip_list<as_tree>>("folly_skiplist", TREE),
    tree_entry<skip_list<as_text_tree>>("folly_skiplist", TEXT_TREE),
    {},
};

} // namespace

int main()
{
    return serve(contenders, "");
}
#endif
