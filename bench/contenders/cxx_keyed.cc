// The maps of oneTBB and libcuckoo, and RocksDB's caches.
//
// The maps hash with std::hash, which has no secret key, where creel pays for SipHash. As dicts they are
// compiled for 16-byte keys, where creel takes any length. As counters they are searched by string_view, so
// that only a new key makes a std::string. None can total or copy its contents at one instant while in use.
#include "config.h"
#include "contender.h"

#include <atomic>
#include <string>
#include <string_view>

#ifdef HAVE_TBB
#include <oneapi/tbb/concurrent_hash_map.h>
#include <oneapi/tbb/concurrent_unordered_map.h>
#endif
#ifdef HAVE_LIBCUCKOO
#include <libcuckoo/cuckoohash_map.hh>
#endif
#ifdef HAVE_ROCKSDB
#include <rocksdb/version.h>
#endif
// RocksDB does not keep its cache interface stable. This is written for that of Debian 12.
#if ROCKSDB_MAJOR == 7 && ROCKSDB_MINOR == 8
#define HAVE_ROCKSDB_CACHES
#include <rocksdb/cache.h>
#endif

namespace
{

// How a map's keys are stored, searched for, hashed and compared, and what a put does to a value.
struct counting {
    using stored = std::string;
    static constexpr bool adds = true;

    static std::string_view view(creel_key key)
    {
        return {static_cast<const char *>(key.data), key.size};
    }

    static std::string_view bytes(std::string_view key)
    {
        return key;
    }
};

struct storing {
    using stored = fixed_key;
    static constexpr bool adds = false;

    static fixed_key view(creel_key key)
    {
        return fixed_key_of(key);
    }

    static std::string_view bytes(const fixed_key &key)
    {
        return {reinterpret_cast<const char *>(&key), sizeof key};
    }
};

template <class Use> struct key_equal {
    using is_transparent = void;

    template <class A, class B> bool operator()(const A &a, const B &b) const
    {
        return Use::bytes(a) == Use::bytes(b);
    }
};

template <class Use> struct key_hash {
    using transparent_key_equal = key_equal<Use>;

    template <class Key> size_t operator()(const Key &key) const
    {
        return std::hash<std::string_view>{}(Use::bytes(key));
    }
};

template <class Use> void apply(uint64_t &slot, uint64_t value)
{
    slot = Use::adds ? slot + value : value;
}

template <class Use, class Entries> uint64_t total_of(const Entries &entries)
{
    if (!Use::adds)
        return entries.size();
    uint64_t sum = 0;
    for (const auto &entry : entries)
        sum += entry.second;
    return sum;
}

template <class Map>
constexpr keyed_calls calls_of = {
    [](size_t capacity, int setting) -> void * { return Map::create(capacity, setting); },
    [](void *map, creel_key key, uint64_t value) { static_cast<Map *>(map)->put(key, value); },
    [](void *map, creel_key key, uint64_t *value) { return static_cast<Map *>(map)->get(key, *value); },
    [](void *map) -> uint64_t { return static_cast<Map *>(map)->total(); },
};

template <class Map> struct unbounded {
    static Map *create(size_t /*capacity*/, int /*setting*/)
    {
        return new Map;
    }
};

#ifdef HAVE_TBB
template <class Use> class tbb_hash_map : public unbounded<tbb_hash_map<Use>>
{
    struct hash_compare {
        using is_transparent = void;
        key_hash<Use> hash;
        key_equal<Use> equal;
    };
    using Table = tbb::concurrent_hash_map<typename Use::stored, uint64_t, hash_compare>;
    Table table;

  public:
    void put(creel_key key, uint64_t value)
    {
        typename Table::accessor entry;
        table.insert(entry, Use::view(key));
        apply<Use>(entry->second, value);
    }

    bool get(creel_key key, uint64_t &value)
    {
        typename Table::const_accessor entry;
        if (!table.find(entry, Use::view(key)))
            return false;
        value = entry->second;
        return true;
    }

    uint64_t total()
    {
        return total_of<Use>(table);
    }
};

// It takes no lock, so it cannot remove a key while in use, and its values must fit in an atomic.
template <class Use> class tbb_unordered_map : public unbounded<tbb_unordered_map<Use>>
{
    tbb::concurrent_unordered_map<typename Use::stored, std::atomic<uint64_t>, key_hash<Use>> table;

  public:
    void put(creel_key key, uint64_t value)
    {
        auto entry = table.find(Use::view(key));
        if (entry == table.end())
            entry = table.emplace(Use::view(key), 0).first;
        if (Use::adds)
            entry->second.fetch_add(value, std::memory_order_relaxed);
        else
            entry->second.store(value, std::memory_order_release);
    }

    bool get(creel_key key, uint64_t &value)
    {
        auto entry = table.find(Use::view(key));
        if (entry == table.end())
            return false;
        value = entry->second.load(std::memory_order_acquire);
        return true;
    }

    uint64_t total()
    {
        return total_of<Use>(table);
    }
};
#endif

#ifdef HAVE_LIBCUCKOO
// Its locks only spin. Its default size, for 262,144 entries, gives it the most of them.
template <class Use> class cuckoo_map : public unbounded<cuckoo_map<Use>>
{
    libcuckoo::cuckoohash_map<typename Use::stored, uint64_t, key_hash<Use>, key_equal<Use>> table;

  public:
    void put(creel_key key, uint64_t value)
    {
        auto update = [value](uint64_t &slot) { apply<Use>(slot, value); };
        table.upsert(Use::view(key), update, value);
    }

    bool get(creel_key key, uint64_t &value)
    {
        return table.find(Use::view(key), value);
    }

    uint64_t total()
    {
        return total_of<Use>(table.lock_table());
    }
};
#endif

#ifdef HAVE_ROCKSDB_CACHES
// Capacity is divided among the shards, so with more than one, neither it nor the LRU order is exact.
// HyperClockCache takes only 16-byte keys, allocates its whole table at once, and may keep a key's old value
// after a put.
template <bool hyper_clock> class rocksdb_cache
{
    std::shared_ptr<rocksdb::Cache> cache;

    static rocksdb::Slice slice(creel_key key)
    {
        return {static_cast<const char *>(key.data), key.size};
    }

  public:
    static rocksdb_cache *create(size_t capacity, int shard_bits)
    {
        rocksdb::LRUCacheOptions lru(capacity, shard_bits, false, 0.5);
        lru.use_adaptive_mutex = true;
        lru.metadata_charge_policy = rocksdb::kDontChargeCacheMetadata;
        rocksdb::HyperClockCacheOptions clock(capacity, 1, shard_bits);
        clock.metadata_charge_policy = rocksdb::kDontChargeCacheMetadata;
        auto *created = new rocksdb_cache;
        created->cache = hyper_clock ? clock.MakeSharedCache() : rocksdb::NewLRUCache(lru);
        CHECK(created->cache);
        return created;
    }

    void put(creel_key key, uint64_t value)
    {
        auto free_nothing = [](const rocksdb::Slice &, void *) {};
        CHECK(cache->Insert(slice(key), as_pointer(value), 1, free_nothing).ok());
    }

    bool get(creel_key key, uint64_t &value)
    {
        rocksdb::Cache::Handle *handle = cache->Lookup(slice(key));
        if (handle == nullptr)
            return false;
        value = reinterpret_cast<uintptr_t>(cache->Value(handle));
        cache->Release(handle);
        return true;
    }

    uint64_t total()
    {
        return cache->GetUsage();
    }
};
#endif

} // namespace

const contender cxx_keyed[] = {
#ifdef HAVE_TBB
    {"onetbb-hash-map", COUNTER, 0, nullptr, &calls_of<tbb_hash_map<counting>>},
    {"onetbb-hash-map", DICT, 0, nullptr, &calls_of<tbb_hash_map<storing>>},
    {"onetbb-unordered-map", COUNTER, 0, nullptr, &calls_of<tbb_unordered_map<counting>>},
    {"onetbb-unordered-map", DICT, 0, nullptr, &calls_of<tbb_unordered_map<storing>>},
#endif
#ifdef HAVE_LIBCUCKOO
    {"libcuckoo", COUNTER, 0, nullptr, &calls_of<cuckoo_map<counting>>},
    {"libcuckoo", DICT, 0, nullptr, &calls_of<cuckoo_map<storing>>},
#endif
#ifdef HAVE_ROCKSDB_CACHES
    // Each is named for its number of shards.
    {"rocksdb-lru-1", CACHE, 0, nullptr, &calls_of<rocksdb_cache<false>>},
    {"rocksdb-lru-16", CACHE, 4, nullptr, &calls_of<rocksdb_cache<false>>},
    {"rocksdb-lru-64", CACHE, 6, nullptr, &calls_of<rocksdb_cache<false>>},
    {"rocksdb-lru-256", CACHE, 8, nullptr, &calls_of<rocksdb_cache<false>>},
    {"rocksdb-hyperclock-1", CACHE, 0, nullptr, &calls_of<rocksdb_cache<true>>},
    {"rocksdb-hyperclock-16", CACHE, 4, nullptr, &calls_of<rocksdb_cache<true>>},
    {"rocksdb-hyperclock-64", CACHE, 6, nullptr, &calls_of<rocksdb_cache<true>>},
#endif
    {},
};
