// libcuckoo's map. Its locks only spin, and it has more of them the larger it starts.
#include "maps.hh"

#if __has_include(<libcuckoo/cuckoohash_map.hh>)
#include <libcuckoo/cuckoohash_map.hh>

namespace
{

enum { DEFAULT_ROOM, FITTED_ROOM };

template <class Use> class cuckoo_map
{
    libcuckoo::cuckoohash_map<typename Use::stored, uint64_t, typename Use::hash, typename Use::equal> table;

  public:
    cuckoo_map(size_t size, int room) : table(room == FITTED_ROOM ? size : libcuckoo::DEFAULT_SIZE)
    {
    }

    void put(key name, uint64_t value)
    {
        auto update = [value](uint64_t &slot) { apply<Use>(slot, value); };
        table.upsert(Use::view(name), update, value);
    }

    bool get(key name, uint64_t &value)
    {
        return table.find(Use::view(name), value);
    }

    bool remove(key name)
    {
        return table.erase(Use::view(name));
    }

    uint64_t total()
    {
        return Use::adds ? total_of<Use>(table.lock_table()) : table.size();
    }
};

const contender contenders[] = {
    entry("libcuckoo", DICT, map_calls<cuckoo_map<as_dict>>, DEFAULT_ROOM, "default size"),
    entry("libcuckoo", DICT, map_calls<cuckoo_map<as_dict>>, FITTED_ROOM, "fitted"),
    entry("libcuckoo", TEXT_DICT, map_calls<cuckoo_map<as_text_dict>>, DEFAULT_ROOM, "default size"),
    entry("libcuckoo", TEXT_DICT, map_calls<cuckoo_map<as_text_dict>>, FITTED_ROOM, "fitted"),
    entry("libcuckoo", COUNTER, map_calls<cuckoo_map<as_counter>>, DEFAULT_ROOM, "default size"),
    entry("libcuckoo", COUNTER, map_calls<cuckoo_map<as_counter>>, FITTED_ROOM, "fitted"),
    {},
};

} // namespace

int main()
{
    return serve(contenders, "");
}
#endif
