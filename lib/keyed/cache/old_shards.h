/* A hash table cut into shards, each under its own mutex: the store of the dict, the counter and the cache.
 * Several shards are always locked in ascending order. An LRU cache alone guards all of its shards with the
 * first one's mutex. */
#ifndef CREEL_LIB_KEYED_SHARDS_OLD_H
#define CREEL_LIB_KEYED_SHARDS_OLD_H

/* Keeps these symbols apart from those of the flat table, until the cache has moved to it. */
#define creel_spread creel_old_spread
#define creel_shards_init creel_old_shards_init
#define creel_shards_destroy creel_old_shards_destroy
#define creel_shards_size creel_old_shards_size
#define creel_shards_next creel_old_shards_next
#define creel_shards_new_snapshot creel_old_shards_new_snapshot
#define creel_shards_copy creel_old_shards_copy
#define creel_shards_take creel_old_shards_take

#include "base/siphash.h"
#include "keyed/cache/old_table.h"
#include "sync/mutex.h"

/* On x86-64 the first line ends with the table's count, so what finds a bucket is in a line that stays
 * shared. */
typedef struct creel_shard {
    _Alignas(CREEL_CACHE_LINE) creel_mutex mutex; /* guards all below */
    uint64_t tallies[2];                          /* the owner's */
    creel_table table;
} creel_shard;

/* Constant once made. */
typedef struct creel_shards {
    creel_shard *array;
    uint32_t count;
    uint32_t value_size;
    creel_seed seed;
} creel_shards;

/* One bit for each shard. */
typedef uint64_t creel_shard_set;
enum { CREEL_MAX_SHARDS = 64 };

/* How many mutexes to spread threads over: a power of two, near `per_cpu` for each CPU. */
size_t creel_spread(size_t per_cpu);

bool creel_shards_init(creel_shards *shards, size_t count, size_t value_size);
/* They hold no entries. */
void creel_shards_destroy(creel_shards *shards);

static CREEL_INLINE creel_probe creel_shards_probe(const creel_shards *shards, creel_key key)
{
    return (creel_probe){key, (uint32_t)creel_siphash(&shards->seed, key.data, key.size), shards->value_size};
}

/* By the hash's high bits, as a table goes by its low ones. */
static CREEL_INLINE size_t creel_shard_index(const creel_shards *shards, uint32_t hash)
{
    return (size_t)((uint64_t)hash * shards->count >> 32);
}

static CREEL_INLINE creel_shard *creel_shard_of(const creel_shards *shards, uint32_t hash)
{
    return &shards->array[creel_shard_index(shards, hash)];
}

static CREEL_INLINE creel_shard_set creel_shard_bit(const creel_shards *shards, uint32_t hash)
{
    return UINT64_C(1) << creel_shard_index(shards, hash);
}

static inline creel_shard_set creel_shards_all(const creel_shards *shards)
{
    return UINT64_MAX >> (CREEL_MAX_SHARDS - shards->count);
}

static CREEL_INLINE creel_shard *creel_shard_lock(const creel_shards *shards, uint32_t hash)
{
    creel_shard *shard = creel_shard_of(shards, hash);
    creel_mutex_lock_with(&shard->mutex, CREEL_POLL);
    return shard;
}

static inline void creel_shards_lock(const creel_shards *shards, creel_shard_set set)
{
    for (; set != 0; set &= set - 1)
        creel_mutex_lock_with(&shards->array[__builtin_ctzll(set)].mutex, CREEL_POLL);
}

static inline void creel_shards_unlock(const creel_shards *shards, creel_shard_set set)
{
    for (; set != 0; set &= set - 1)
        creel_mutex_unlock(&shards->array[__builtin_ctzll(set)].mutex);
}

/* The rest need every shard kept from changing. */

size_t creel_shards_size(const creel_shards *shards);
/* The entry after `entry`, the first for NULL, and NULL after the last. */
creel_entry *creel_shards_next(const creel_shards *shards, const creel_entry *entry);
#define CREEL_FOR_EACH_ENTRY(entry, shards)                                                                  \
    for (creel_entry * (entry) = creel_shards_next(shards, NULL); (entry);                                   \
         (entry) = creel_shards_next(shards, entry))

/* An empty snapshot with room for every entry, or NULL. */
creel_snapshot *creel_shards_new_snapshot(const creel_shards *shards, const creel_type *type);
creel_status creel_shards_copy(const creel_shards *shards, const void *container, creel_snapshot *snapshot);
/* Empties the shards, and returns their entries linked by `next`. */
creel_entry *creel_shards_take(const creel_shards *shards);

#endif
