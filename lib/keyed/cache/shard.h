/* A cache, its shards, and what one shard's lock allows.
 *
 * A shard has its own lock, table, eviction order, timers and running loads. A cache starts with one. An
 * adaptive cache doubles them as it grows, and a key's zone, which is six bits of its hash, picks its shard.
 * An LRU cache has one order and so keeps one shard, whose table becomes one for each zone when it is large.
 *
 * An entry is
 *   - live: in its shard's table and order, and in its timers if it has a deadline. Its value is constant.
 *   - expired: the same, but its deadline has come. Look-ups miss it, and it goes before any live entry.
 *   - leaving: on one call's chain, with its fate. It is reported and dropped after the unlock.
 *
 * Locks are taken in this order: the gate; shards by index; `due_mutex` or `loads_mutex`. Only the holder of
 * the gate may hold more than one shard. A shard's holder may also take a pool's locks, to stop a refresh. */
#ifndef CREEL_LIB_KEYED_CACHE_SHARD_H
#define CREEL_LIB_KEYED_CACHE_SHARD_H

#include "item/item.h"
#include "keyed/cache/order.h"
#include "keyed/cache/table.h"
#include "keyed/cache/timers.h"
#include "keyed/flight.h"
#include "sync/atomic.h"

/* A layout says how keys are spread. Its low bits are the number of shards less one, which masks a zone. */
enum {
    CREEL_LAYOUT_MASK = CREEL_CACHE_ZONES - 1,
    CREEL_LAYOUT_HARDENED = CREEL_CACHE_ZONES,  /* keys were chosen to collide, so SipHash places them */
    CREEL_LAYOUT_CLOSED = 2 * CREEL_CACHE_ZONES /* only in a shard that is not to be used */
};

/* `mutex` guards every other field. It comes after those that a look-up needs, so that they and the word of a
 * fast mutex share the first 64 bytes. */
typedef struct creel_cache_shard {
    _Alignas(CREEL_CACHE_LINE) uint64_t hits;
    uint64_t misses;
    uint32_t layout; /* a thread that chose this shard by another layout must choose again */
    uint8_t table_mask, index;
    creel_table *tables; /* `table_mask + 1` of them: `table`, or one for each zone */
    creel_table table;
    creel_mutex mutex;

    int64_t due;          /* no entry here expires before this */
    size_t fewest;        /* at this many entries or fewer, a put evicts from fuller shards */
    creel_link load_list; /* the records of the loads that are not disowned */

    creel_cache_order order;
    size_t key_room; /* that a snapshot would need */
    uint64_t evictions, expirations, loads, load_failures;
    creel_cache_timers timers;
    size_t most;         /* past this many entries, it is time to balance the shards again */
    creel_table loading; /* the same records as `load_list` */
} creel_cache_shard;

/* Made at the first split. */
typedef struct creel_cache_directory {
    /* Each is set once, before a layout that uses it is published. A shard that a merge has emptied stays,
     * because a thread may be about to lock it. */
    creel_cache_shard *shards[CREEL_CACHE_ZONES];
    int64_t due[CREEL_CACHE_ZONES]; /* a copy of each shard's, guarded by `due_mutex` */
} creel_cache_directory;

struct creel_cache {
    /* Constant. */
    creel_type type;
    creel_cache_shape shape;
    creel_secret secret;
    creel_cache_options options;
    creel_timeout ttl; /* of an entry that is given none */
    size_t split_at;   /* see balance.h */

    /* These change only with the gate and every shard locked. */
    creel_index layout;
    creel_cache_directory *directory;
    size_t capacity;

    /* The least `due` of any shard, and a number that changes after it does. The number's low bits are that
     * shard's index. With several shards both are written under `due_mutex`. */
    creel_gauge due, due_revision;

    /* The capacity less the weight of every entry. It changes only with some shard locked. A put into a full
     * cache evicts from its own shard, and with equal weights only reads this. */
    _Alignas(CREEL_CACHE_LINE) creel_gauge room;
    creel_mutex gate, due_mutex;

    creel_mutex loads_mutex; /* guards all below but `first` */
    creel_flights flights;
    creel_link refreshes;  /* those on the pool that a destroy has yet to cancel */
    size_t refresh_count;  /* those, and the ones that it has */
    creel_waitq destroyer; /* waits for that count to reach 0 */
    bool is_closing;

    creel_cache_shard first;
};

void creel_cache_shard_init(creel_cache_shard *shard, unsigned index);
/* It has no entries and no loads. */
void creel_cache_shard_destroy(creel_cache_shard *shard);

/* `index` is that of a shard in some layout that the caller has seen. */
static CREEL_INLINE creel_cache_shard *creel_cache_shard_at(creel_cache *cache, unsigned index)
{
    return index == 0 ? &cache->first : cache->directory->shards[index];
}

static CREEL_INLINE creel_table *creel_cache_table_of(const creel_cache_shard *shard, uint32_t hash)
{
    /* The branch lets the CPU read an only table while it is still computing the hash. */
    if (CREEL_LIKELY(shard->table_mask == 0))
        return shard->tables;
    return &shard->tables[creel_cache_zone(hash) & shard->table_mask];
}

/* Prefetching pays only in a cache that is large, or whose shards other cores write. */
static CREEL_INLINE bool creel_cache_wants_prefetch(const creel_cache_shard *shard)
{
    return (shard->layout | shard->table_mask) != 0;
}

/* Unlocks a shard that is closed or was chosen by an old layout, and waits for whoever did that to finish. */
CREEL_COLD void creel_cache_await_layout(creel_cache *cache, creel_cache_shard *shard);

/* Locks the shard that has a zone. */
static CREEL_INLINE creel_cache_shard *creel_cache_lock_zone(creel_cache *cache, unsigned zone)
{
    for (;;) {
        const uint32_t layout = (uint32_t)creel_index_read(&cache->layout);
        const unsigned mask = layout & CREEL_LAYOUT_MASK;
        creel_cache_shard *shard = mask == 0 ? &cache->first : cache->directory->shards[zone & mask];
        creel_mutex_lock_with(&shard->mutex, mask == 0 ? CREEL_NAP : CREEL_POLL);
        if (CREEL_LIKELY(shard->layout == layout))
            return shard;
        creel_cache_await_layout(cache, shard);
    }
}

/* Locks the key's shard, and gives the hash that places the key in it. */
static CREEL_INLINE creel_cache_shard *creel_cache_lock_key(creel_cache *cache, creel_cache_probe *probe)
{
    creel_cache_shard *shard = creel_cache_lock_zone(cache, creel_cache_zone(probe->hash));
    if (CREEL_UNLIKELY(shard->layout & CREEL_LAYOUT_HARDENED))
        probe->hash = creel_cache_harden(&cache->secret, probe->key, probe->hash);
    return shard;
}

/* The caller holds the gate. Both give the number of shards. */
unsigned creel_cache_lock_shards(creel_cache *cache);
static inline unsigned creel_cache_shard_count(creel_cache *cache)
{
    return ((unsigned)creel_index_glance(&cache->layout) & CREEL_LAYOUT_MASK) + 1;
}
void creel_cache_unlock_shards(creel_cache *cache, unsigned count);

/* The rest need the shard locked. */

/* Reads the cache's clock. Any shard's lock will do. */
int64_t creel_cache_now_locked(const creel_cache *cache);

/* Sets the shard's `due`, and brings the cache's up to date. */
void creel_cache_publish_due(creel_cache *cache, creel_cache_shard *shard, int64_t due);

static CREEL_INLINE void creel_cache_lower_due(creel_cache *cache, creel_cache_shard *shard, int64_t deadline)
{
    if (CREEL_UNLIKELY(deadline < shard->due))
        creel_cache_publish_due(cache, shard, deadline);
}

/* Adds an entry to all but the order. Its table, and the heap if it needs that, have room. False if the
 * table seems to be under attack. */
static CREEL_INLINE bool creel_cache_shard_attach(creel_cache *cache, creel_cache_shard *shard,
                                                  creel_cache_entry *entry, bool may_queue)
{
    if (entry->has_timer) {
        creel_cache_timer *timer = creel_cache_entry_timer(&cache->shape, entry);
        creel_cache_timer_start(&shard->timers, timer, may_queue);
        creel_cache_lower_due(cache, shard, timer->expires);
    }
    if (cache->shape.idle) {
        creel_cache_idle *idle = creel_cache_entry_idle(&cache->shape, entry);
        creel_cache_timers_add_idle(&shard->timers, idle);
        creel_cache_lower_due(cache, shard, idle->expires);
    }
    shard->key_room += creel_key_room(entry->key_size);
    return creel_cache_table_insert(creel_cache_table_of(shard, entry->hash), entry);
}

static CREEL_INLINE void creel_cache_shard_detach(const creel_cache *cache, creel_cache_shard *shard,
                                                  creel_cache_entry *entry)
{
    if (entry->has_timer)
        creel_cache_timer_stop(&shard->timers, creel_cache_entry_timer(&cache->shape, entry));
    if (cache->shape.idle)
        creel_link_remove(&creel_cache_entry_idle(&cache->shape, entry)->link);
    shard->key_room -= creel_key_room(entry->key_size);
    creel_cache_table_remove(creel_cache_table_of(shard, entry->hash), entry);
}

#endif
