/* A map cut into shards, each under its own mutex: the store of the dict and the counter.
 *
 * It starts as one shard inside its container. When that grows, or two threads meet at its mutex, it splits
 * into many, once and for good. The first shard is empty from then on, so whoever locks it must check that
 * there has been no split. Several shards are always locked in ascending order. */
#ifndef CREEL_LIB_KEYED_SHARDS_H
#define CREEL_LIB_KEYED_SHARDS_H

#include "item/snapshot.h"
#include "store/map.h"
#include "sync/mutex.h"

/* On a 64-bit machine the first 64 bytes end with the fast mutex's word. So a call takes one cache line from
 * another core, and `hints`, which seldom changes, is in a line that every core keeps. */
typedef struct creel_shard {
    _Alignas(CREEL_CACHE_LINE) creel_map map;
    creel_mutex mutex; /* guards `map`, and writes to `hints` */
    /* Where each table was lately. A call prefetches its slot by this before it locks, so that the two cache
     * misses overlap. Nothing else is read through a hint, so any value is safe. */
    creel_index hints[CREEL_MAP_KINDS];
} creel_shard;

enum { CREEL_MAX_SHARDS = CREEL_MAP_MAX_PARTS, CREEL_SPLIT_SIZE = 1536 };

typedef struct creel_shards {
    creel_index last;   /* the last shard's number: 0 until the split, which it publishes */
    creel_shard *array; /* `&first` until then */
    creel_map_layout layout;
    creel_shard first;
    size_t split_delay; /* chances to split that will be let go, after one failed. Guarded as `first` is */
} creel_shards;

/* One bit for each shard. */
typedef uint64_t creel_shard_set;

/* How many mutexes to spread `threads` over: a power of two, and no fewer unless that is too many. */
size_t creel_spread(size_t threads);

/* They start zeroed. See creel_map_layout_init. */
void creel_shards_init(creel_shards *shards, size_t value_size, bool only_nodes);
/* Frees any nodes, and does nothing to their values. */
void creel_shards_destroy(creel_shards *shards);

/* These two need the first shard kept from all other threads, and do nothing if there has been a split. */
bool creel_shards_split(creel_shards *shards);
void creel_shards_split_if_large(creel_shards *shards);

/* These two need a split to be either past or impossible, as it is while any shard is locked. */
static CREEL_INLINE size_t creel_shards_count(creel_shards *shards)
{
    return (size_t)creel_index_glance(&shards->last) + 1;
}

static CREEL_INLINE creel_shard *creel_shards_at(creel_shards *shards, uint64_t hash)
{
    return &shards->array[creel_map_part(hash, creel_shards_count(shards))];
}

/* A hint is a table's address above its number of groups. That is right for up to 50 million entries. */
enum { CREEL_HINT_COUNT_BITS = 16 };

/* For after an insertion or a removal, which may have moved the table. */
static CREEL_INLINE void creel_shard_update_hint(creel_shard *shard, creel_map_kind kind)
{
    const creel_table *table = &shard->map.tables[kind];
    const uint64_t hint = (uint64_t)(uintptr_t)table->groups << CREEL_HINT_COUNT_BITS | table->group_count;
    if (CREEL_UNLIKELY(creel_index_glance(&shard->hints[kind]) != hint))
        creel_index_publish(&shard->hints[kind], hint);
}

static CREEL_INLINE void creel_shard_lock(creel_shard *shard)
{
    creel_mutex_lock_with(&shard->mutex, CREEL_POLL);
}

/* For shards that had not split when the caller looked. It may split them. */
creel_shard *creel_shards_lock_small(creel_shards *shards, uint64_t hash);

static CREEL_INLINE creel_shard *creel_shards_lock_key(creel_shards *shards, const creel_map_key *key)
{
    const size_t last = (size_t)creel_index_read(&shards->last);
    if (CREEL_UNLIKELY(last == 0))
        return creel_shards_lock_small(shards, key->hash);
    creel_shard *shard = &shards->array[creel_map_part(key->hash, last + 1)];
    const uint64_t hint = creel_index_glance(&shard->hints[key->kind]);
    creel_table_prefetch((uintptr_t)(hint >> CREEL_HINT_COUNT_BITS),
                         (size_t)hint & ((1U << CREEL_HINT_COUNT_BITS) - 1),
                         creel_map_slot_size(&shards->layout, key->kind), key->hash);
    creel_shard_lock(shard);
    return shard;
}

/* The shard that a key has if there are CREEL_MAX_SHARDS. */
static inline creel_shard_set creel_shard_bit(uint64_t hash)
{
    return UINT64_C(1) << creel_map_part(hash, CREEL_MAX_SHARDS);
}

#define CREEL_ALL_SHARDS UINT64_MAX

/* Takes a set, not empty, of such bits. Returns the shards that it locked for them, which is what unlock
 * takes. */
creel_shard_set creel_shards_lock(creel_shards *shards, creel_shard_set wanted);
void creel_shards_unlock(creel_shards *shards, creel_shard_set held);

/* The rest need every shard kept from other threads. */

/* What a snapshot has, or needs. */
typedef struct creel_room {
    size_t count, key_room;
} creel_room;

creel_room creel_shards_measure(creel_shards *shards);

/* Gives an empty snapshot with room for every entry, or NULL. To make a large one it calls `let_go`, and then
 * `take_back`, so that other threads are not held up by its page faults. */
creel_snapshot *creel_shards_new_snapshot(creel_shards *shards, const creel_type *type,
                                          void (*let_go)(void *owner), void (*take_back)(void *owner),
                                          void *owner);
/* Copies the values for `container`, or moves them if that is NULL. The snapshot's type gives their size. */
creel_status creel_fill_snapshot(const creel_map *map, const creel_map_layout *layout, const void *container,
                                 creel_snapshot *snapshot);

/* What was taken out of the shards, to be dealt with once they are unlocked. It takes a few kilobytes, so no
 * function that has one on its stack calls back to the user. */
typedef struct creel_contents {
    size_t count;
    creel_map maps[CREEL_MAX_SHARDS];
} creel_contents;

void creel_shards_take(creel_shards *shards, creel_contents *contents);
/* As creel_map_free. */
void creel_contents_free(const creel_contents *contents, const creel_map_layout *layout,
                         creel_node_list *nodes);

#endif
