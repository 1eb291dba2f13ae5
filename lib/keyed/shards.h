/* A map cut into shards, each under its own mutex: the store of the dict and the counter.
 *
 * It starts as one shard inside its container. When that grows, or two threads meet at its mutex, it splits
 * into many, once and for good. The first shard is empty from then on, so whoever locks it must check that
 * there has been no split. Several shards are always locked in ascending order.
 *
 * A dict of plain values is also read without the mutexes, once it has reader stripes (sync/readers.h). Each
 * shard is then either
 *   - open: its view is exact, and writers keep the groups' versions (keyed/unlocked.h); or
 *   - closed: readers lock it, and writers owe them nothing but to retire what they remove.
 * A shard starts closed, and a get that has had to lock it opens it. A writer closes it before it moves a
 * table, or changes several keys as one step. A reader checks last that the shard has stayed open. */
#ifndef CREEL_LIB_KEYED_SHARDS_H
#define CREEL_LIB_KEYED_SHARDS_H

#include "item/snapshot.h"
#include "keyed/unlocked.h"
#include "store/map.h"
#include "sync/readers.h"

/* Where a shard's tables are. While the shard is closed this may be out of date, and serves only to prefetch
 * a slot before locking, so that the two cache misses overlap. */
typedef struct creel_shard_view {
    creel_marks *groups[CREEL_MAP_KINDS];
    uint32_t group_counts[CREEL_MAP_KINDS];
    uint16_t salts[CREEL_MAP_KINDS];
    creel_version_word version; /* odd while the shard is closed */
} creel_shard_view;

/* On a 64-bit machine the first 64 bytes end with the fast mutex's word. So a call takes one cache line from
 * another core, and `view`, which seldom changes, is in a line that every core keeps. */
typedef struct creel_shard {
    _Alignas(CREEL_CACHE_LINE) creel_map map;
    creel_mutex mutex; /* guards `map`, and writes to `view` */
    creel_shard_view view;
} creel_shard;

enum { CREEL_MAX_SHARDS = CREEL_MAP_MAX_PARTS, CREEL_SPLIT_SIZE = 1536 };

typedef struct creel_shards {
    creel_published last;  /* the last shard's number: 0 until the split, which it publishes */
    creel_shard *array;    /* `&first` until then */
    creel_readers readers; /* they start only after the split */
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
/* For new shards whose values are plain: gets will stop locking once one has met another thread. */
void creel_shards_allow_readers(creel_shards *shards);
/* Frees any nodes, and does nothing to their values. */
void creel_shards_destroy(creel_shards *shards);

/* These two need the first shard kept from all other threads, and do nothing if there has been a split. */
bool creel_shards_split(creel_shards *shards);
void creel_shards_split_if_large(creel_shards *shards);

/* These two need a split to be either past or impossible, as it is while any shard is locked. */
static CREEL_INLINE size_t creel_shards_count(creel_shards *shards)
{
    return (size_t)creel_published_glance(&shards->last) + 1;
}

static CREEL_INLINE creel_shard *creel_shards_at(creel_shards *shards, uint64_t hash)
{
    return &shards->array[creel_map_part(hash, creel_shards_count(shards))];
}

/* The part of a table that says where it is. It may be torn, unless the view's version shows otherwise. */
static CREEL_INLINE creel_table creel_shard_viewed(const creel_shard *shard, creel_map_kind kind)
{
    return (creel_table){.groups = CREEL_READ_ONCE(shard->view.groups[kind]),
                         .group_count = CREEL_READ_ONCE(shard->view.group_counts[kind]),
                         .salt = CREEL_READ_ONCE(shard->view.salts[kind])};
}

CREEL_COLD void creel_shard_write_view(creel_shard *shard);

/* For after an insertion or a removal, which may have moved the table. */
static CREEL_INLINE void creel_shard_update_view(creel_shard *shard, creel_map_kind kind)
{
    if (CREEL_UNLIKELY(shard->view.groups[kind] != shard->map.tables[kind].groups))
        creel_shard_write_view(shard);
}

/* These three need the shard's mutex. */
static CREEL_INLINE bool creel_shard_is_open(const creel_shard *shard)
{
    return !creel_version_is_odd(&shard->view.version);
}

CREEL_COLD void creel_shard_open(creel_shard *shard);
/* It may be closed already. */
CREEL_COLD void creel_shard_close(creel_shard *shard);

static CREEL_INLINE void creel_shard_lock(creel_shard *shard)
{
    creel_mutex_lock_with(&shard->mutex, CREEL_POLL);
}

/* For shards that had not split when the caller looked. It may split them. */
creel_shard *creel_shards_lock_small(creel_shards *shards, uint64_t hash);

static CREEL_INLINE void creel_shard_prefetch(const creel_shard *shard, const creel_map_layout *layout,
                                              const creel_map_key *key)
{
    const creel_table table = creel_shard_viewed(shard, key->kind);
    creel_table_prefetch((uintptr_t)table.groups, table.group_count, creel_map_slot_size(layout, key->kind),
                         key->hash);
}

/* For a shard that was just found held. A thread that `only_reads` starts the reader stripes, if they are
 * allowed. */
CREEL_COLD void creel_shards_lock_contended(creel_shards *shards, creel_shard *shard, bool only_reads);

static CREEL_INLINE creel_shard *creel_shards_lock_for(creel_shards *shards, const creel_map_key *key,
                                                       bool only_reads)
{
    const size_t last = (size_t)creel_published_read(&shards->last);
    if (CREEL_UNLIKELY(last == 0))
        return creel_shards_lock_small(shards, key->hash);
    creel_shard *shard = &shards->array[creel_map_part(key->hash, last + 1)];
    creel_shard_prefetch(shard, &shards->layout, key);
    if (CREEL_UNLIKELY(!creel_mutex_try_lock(&shard->mutex)))
        creel_shards_lock_contended(shards, shard, only_reads);
    return shard;
}

static CREEL_INLINE creel_shard *creel_shards_lock_key(creel_shards *shards, const creel_map_key *key)
{
    return creel_shards_lock_for(shards, key, false);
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
