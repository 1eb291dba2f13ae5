/* A cache, its shards, and what one shard's lock allows.
 *
 * A shard has its own lock, table, eviction order, timers and running loads. A cache starts with one. An
 * adaptive cache splits it into many, once and for good, and a key's zone, which is six bits of its hash,
 * then picks its shard. An LRU cache has one order and so keeps one shard. split.h says when.
 *
 * An entry is
 *   - live: in its shard's table and order, and in its timers if it has a deadline. Its value is constant.
 *   - expired: the same, but its deadline has come. Look-ups miss it, and it goes before any live entry.
 *   - leaving: on one call's chain, with its fate. It is reported and dropped after the unlock.
 *
 * In an adaptive cache of plain values, a hit takes no lock once there are reader stripes (sync/readers.h).
 * A call makes the shard's version word odd before it changes what such a hit reads, and even as it unlocks.
 * A miss always locks, so a call that removes entries from several shards still takes effect at one instant.
 *
 * Locks are taken in this order: the gate; shards by index; `due_mutex` or `loads_mutex`. Only the holder of
 * the gate may hold more than one shard. */
#ifndef CREEL_LIB_KEYED_CACHE_SHARD_H
#define CREEL_LIB_KEYED_CACHE_SHARD_H

#include "item/item.h"
#include "keyed/cache/order.h"
#include "keyed/cache/table.h"
#include "keyed/cache/timers.h"
#include "keyed/flight.h"
#include "sync/readers.h"
#include "sync/version.h"

/* `mutex` guards every other field. It comes after those that a look-up needs, so that they and the word of a
 * fast mutex share the first 64 bytes. */
typedef struct creel_cache_shard {
    _Alignas(CREEL_CACHE_LINE) uint64_t hits;
    uint64_t misses;
    uint8_t index, shard_mask; /* its number, and the last shard's, which masks a zone */
    uint8_t table_mask;
    bool is_closed; /* it has been split, or the gate's holder is locking the others and must find it
                       unchanged */
    creel_version_word version; /* always odd until there are reader stripes */
    creel_table *tables;        /* `table_mask + 1` of them: `table`, or one for each zone */
    creel_table table;
    creel_mutex mutex;

    int64_t due;          /* no entry here expires before this */
    uint64_t round_start; /* `evictions` when this round began; see store.h */

    creel_cache_order order;
    size_t key_room; /* that a snapshot would need */
    uint64_t evictions, expirations, loads, load_failures;
    creel_cache_timers timers;
    size_t split_at;     /* the count at which it splits, or its table does */
    creel_table loading; /* the records of the loads that are not disowned */
} creel_cache_shard;

struct creel_cache {
    /* Constant. */
    creel_type type;
    creel_cache_shape shape;
    creel_secret secret;
    creel_cache_options options;
    creel_timeout ttl; /* of an entry that is given none */
    size_t split_at;   /* see split.h */
    unsigned forks;    /* creel_forks when it was made */

    creel_readers readers; /* their tallies count the hits that took no lock */

    /* The split writes these three, with `first` locked. */
    creel_published last_shard; /* 0 until the split, which it publishes */
    creel_cache_shard *shards;  /* `&first` until then */
    int64_t *dues;              /* a copy of each shard's `due`, guarded by `due_mutex`; NULL until then */

    /* These change only with every shard locked. */
    size_t capacity;
    unsigned last_donor; /* the shard that last gave up an entry to another; see store.h */

    /* The least `due` of any shard, and a number that changes after it does. The number's low bits are that
     * shard's index. With several shards both are written under `due_mutex`. */
    creel_gauge due, due_revision;

    /* The capacity less the weight of every entry. It changes only with some shard locked. A put into a full
     * cache evicts from its own shard, and with equal weights only reads this. */
    _Alignas(CREEL_CACHE_LINE) creel_gauge room;
    creel_mutex gate, due_mutex;

    creel_mutex loads_mutex; /* guards all below but `first` */
    creel_flights flights;
    creel_link refreshes;  /* those on the pool that are still wanted */
    creel_link superseded; /* those that are not, and are about to be cancelled */
    size_t refresh_count;  /* all of those, and the ones that are cancelled but have not ended */
    creel_waitq destroyer; /* waits for that count to reach 0 */
    bool is_closing;

    creel_cache_shard first;
};

void creel_cache_shard_init(creel_cache_shard *shard, unsigned index, unsigned count);
/* For these two it has no entries and no loads. */
void creel_cache_shard_free_storage(creel_cache *cache, creel_cache_shard *shard);
void creel_cache_shard_destroy(creel_cache *cache, creel_cache_shard *shard);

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
    return (shard->shard_mask | shard->table_mask) != 0;
}

/* The shard that had a zone a moment ago. */
static CREEL_INLINE creel_cache_shard *creel_cache_shard_of(creel_cache *cache, unsigned zone)
{
    const unsigned mask = (unsigned)creel_published_read(&cache->last_shard);
    return mask == 0 ? &cache->first : &cache->shards[zone & mask];
}

/* Unlocks a shard that is closed, and waits for the gate's holder, if any, to finish. */
CREEL_COLD void creel_cache_unlock_closed(creel_cache *cache, creel_cache_shard *shard);

/* For a shard that was just found held. A thread that `only_reads` starts the reader stripes, if this cache's
 * hits can use them. */
CREEL_COLD void creel_cache_lock_contended(creel_cache *cache, creel_cache_shard *shard, bool only_reads);

/* Locks the shard that has a zone. A key's hash will do for its zone. */
static CREEL_INLINE creel_cache_shard *creel_cache_lock_zone_for(creel_cache *cache, unsigned zone,
                                                                 bool only_reads)
{
    for (;;) {
        creel_cache_shard *shard = creel_cache_shard_of(cache, zone);
        if (CREEL_UNLIKELY(!creel_mutex_try_lock(&shard->mutex)))
            creel_cache_lock_contended(cache, shard, only_reads);
        if (CREEL_LIKELY(!shard->is_closed))
            return shard;
        creel_cache_unlock_closed(cache, shard);
    }
}

static CREEL_INLINE creel_cache_shard *creel_cache_lock_zone(creel_cache *cache, unsigned zone)
{
    return creel_cache_lock_zone_for(cache, zone, false);
}

/* Moves a deadline that the user gave from creel_now's clock to the cache's, unless the user supplies that.
 */
static inline creel_timeout creel_cache_own_ttl(const creel_cache *cache, creel_timeout ttl)
{
    return !ttl.absolute || cache->options.now ? ttl : creel_on_boot_clock(ttl);
}

/* The rest need the shard locked. */

/* Sends hits to the mutex until the unlock. */
static CREEL_INLINE void creel_cache_begin_write(creel_cache_shard *shard)
{
    if (creel_version_is_odd(&shard->version))
        return;
    creel_version_begin_write(&shard->version);
    creel_version_flush();
}

static CREEL_INLINE void creel_cache_unlock_shard(const creel_cache *cache, creel_cache_shard *shard)
{
    if (creel_readers_stripes(&cache->readers) && creel_version_is_odd(&shard->version))
        creel_version_end_write(&shard->version);
    creel_mutex_unlock(&shard->mutex);
}

/* Reads the cache's clock. Any shard's lock will do. */
int64_t creel_cache_now_locked(const creel_cache *cache);

/* Sets the shard's `due`, and brings the cache's up to date. */
void creel_cache_publish_due(creel_cache *cache, creel_cache_shard *shard, int64_t due);

static CREEL_INLINE void creel_cache_lower_due(creel_cache *cache, creel_cache_shard *shard, int64_t deadline)
{
    if (CREEL_UNLIKELY(deadline < shard->due))
        creel_cache_publish_due(cache, shard, deadline);
}

/* Adds an entry to all but the order. Its table, and the heap if it needs that, have room. */
static CREEL_INLINE void creel_cache_shard_attach(creel_cache *cache, creel_cache_shard *shard,
                                                  creel_cache_entry *entry, bool may_queue)
{
    CREEL_ASSERT(creel_version_is_odd(&shard->version));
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
    creel_cache_table_insert(creel_cache_table_of(shard, entry->hash), &cache->secret, entry);
}

static CREEL_INLINE void creel_cache_shard_detach(const creel_cache *cache, creel_cache_shard *shard,
                                                  creel_cache_entry *entry)
{
    CREEL_ASSERT_HELD(&shard->mutex);
    creel_cache_begin_write(shard);
    if (entry->has_timer)
        creel_cache_timer_stop(&shard->timers, creel_cache_entry_timer(&cache->shape, entry));
    if (cache->shape.idle)
        creel_link_remove(&creel_cache_entry_idle(&cache->shape, entry)->link);
    shard->key_room -= creel_key_room(entry->key_size);
    creel_cache_table_remove(creel_cache_table_of(shard, entry->hash), &cache->secret, entry);
}

#endif
