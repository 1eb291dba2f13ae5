// RocksDB's LRUCache and HyperClockCache. Each divides its capacity among its shards, so with more than one,
// neither the capacity nor the order is exact.
#include "adapters.hh"

#if __has_include(<rocksdb/cache.h>)
#include <rocksdb/cache.h>
#include <rocksdb/version.h>
#if ROCKSDB_MAJOR >= 8
#include <rocksdb/advanced_cache.h>
#endif

namespace
{

#if ROCKSDB_MAJOR >= 8
rocksdb::Status insert(rocksdb::Cache &cache, const rocksdb::Slice &name, void *value)
{
    return cache.Insert(name, value, &rocksdb::kNoopCacheItemHelper, 1);
}
#else
rocksdb::Status insert(rocksdb::Cache &cache, const rocksdb::Slice &name, void *value)
{
    return cache.Insert(name, value, 1, [](const rocksdb::Slice &, void *) {});
}
#endif

template <kind policy> class sharded_cache
{
    std::shared_ptr<rocksdb::Cache> cache;

    static rocksdb::Slice slice(key name)
    {
        return {static_cast<const char *>(name.data), name.size};
    }

  public:
    sharded_cache(size_t capacity, int shard_bits)
    {
        rocksdb::LRUCacheOptions lru(capacity, shard_bits, false, 0.5);
        lru.use_adaptive_mutex = true;
        lru.metadata_charge_policy = rocksdb::kDontChargeCacheMetadata;
        rocksdb::HyperClockCacheOptions clock(capacity, 1, shard_bits);
        clock.metadata_charge_policy = rocksdb::kDontChargeCacheMetadata;
        cache = policy == LRU_CACHE ? rocksdb::NewLRUCache(lru) : clock.MakeSharedCache();
        CHECK(cache);
    }

    void put(key name, uint64_t value)
    {
        CHECK(insert(*cache, slice(name), as_pointer(value)).ok());
    }

    bool get(key name, uint64_t &value)
    {
        rocksdb::Cache::Handle *handle = cache->Lookup(slice(name));
        if (handle == nullptr)
            return false;
        value = reinterpret_cast<uintptr_t>(cache->Value(handle));
        cache->Release(handle);
        return true;
    }

    static bool remove(key /*name*/)
    {
        fail("no row removes from a cache");
    }

    uint64_t total()
    {
        return cache->GetUsage();
    }
};

constexpr keyed_calls lru_calls = map_calls<sharded_cache<LRU_CACHE>>;
constexpr keyed_calls clock_calls = map_calls<sharded_cache<ADAPTIVE_CACHE>>;

const contender contenders[] = {
    entry("rocksdb-lru", LRU_CACHE, lru_calls, 0, "1 shard"),
    entry("rocksdb-lru", LRU_CACHE, lru_calls, 4, "16 shards"),
    entry("rocksdb-lru", LRU_CACHE, lru_calls, 6, "64 shards"),
    entry("rocksdb-lru", LRU_CACHE, lru_calls, 8, "256 shards"),
    entry("rocksdb-clock", ADAPTIVE_CACHE, clock_calls, 0, "1 shard"),
    entry("rocksdb-clock", ADAPTIVE_CACHE, clock_calls, 4, "16 shards"),
    entry("rocksdb-clock", ADAPTIVE_CACHE, clock_calls, 6, "64 shards"),
    {},
};

} // namespace

int main()
{
    return serve(contenders, VERSION_OF(ROCKSDB_MAJOR, ROCKSDB_MINOR, ROCKSDB_PATCH));
}
#endif
