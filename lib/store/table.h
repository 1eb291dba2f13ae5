/* An open-addressed hash table of slots of one size. The owner hashes, compares, and fills the slots in.
 *
 * Slots come in groups, each with a byte for every slot that one instruction can search (store/marks.h). The
 * upper half of a hash is its *position*, which chooses the home group, and its lowest byte is the mark. An
 * entry whose home is full goes on to the groups 1, 3, 6... further, and is counted in each one that it
 * passes. A search ends at a group that nothing passed, and a removal takes the counts back, so there are no
 * tombstones. Within a group an entry prefers the slot that its position names, so that slot can be fetched
 * at the same time as the marks.
 *
 * Home groups are in the order of their positions at every size. So "all positions below p" means the same
 * entries before and after a resize, and that is how a walk goes on from where it stopped.
 *
 * A table becomes *crowded* if its keys were chosen to collide, or if entries are removed or inserted in the
 * order of a walk, which gathers them in one part of it. Its owner then rehashes it, under the next *salt*.
 * Salt 0 stands for the owner's quick hash, and each other for SipHash with a seed of its own. A rehash takes
 * linear time, but so does crowding the table again, because that needs the new order.
 *
 * Only reserve, trim and rehash move slots. They move them to a new block, and leave the old one as it was,
 * for the caller to free through a copy of the table that it took before. */
#ifndef CREEL_LIB_STORE_TABLE_H
#define CREEL_LIB_STORE_TABLE_H

#include "base/assert.h"
#include "store/marks.h"

enum { CREEL_GROUP_LOAD = 12 }; /* entries for each group, on average, in a table that has no more room */

/* One past the last position. */
#define CREEL_WALK_END (UINT64_C(1) << 32)

enum { CREEL_CROWDED_STRAIN = UINT8_MAX };

/* Starts zeroed. */
typedef struct creel_table {
    creel_marks *groups; /* followed by the slots, which start aligned for any type */
    uint32_t group_count;
    uint32_t count;
    uint32_t limit;         /* on `count`, at this size */
    uint16_t salt;          /* back to 0 once the table has no memory */
    uint8_t strain;         /* rises with long probes and falls with short ones, until it is crowded */
    uint8_t shrink_backoff; /* each step halves the count at which a shrink is next tried */
} creel_table;

/* Where an entry is. `slot` is NULL for none. */
typedef struct creel_place {
    void *slot;
    uint8_t *mark;
} creel_place;

typedef bool (*creel_slot_match_fn)(const void *slot, const void *ctx);
/* Gives the hash of a slot's entry. Only a rehash looks at more than the position. */
typedef uint64_t (*creel_slot_hash_fn)(const void *slot, const void *ctx);

/* It keeps the hash's lowest bit, which an owner may give a meaning. */
static CREEL_INLINE uint8_t creel_mark_of(uint64_t hash)
{
    return (uint8_t)hash != 0 ? (uint8_t)hash : 0x80;
}

static CREEL_INLINE size_t creel_home_group(size_t group_count, uint64_t hash)
{
    return (size_t)((hash >> 32) * group_count >> 32);
}

/* So the preferred slot is as far through the table as the position is through its range. */
static CREEL_INLINE size_t creel_preferred_lane(size_t group_count, uint64_t hash)
{
    return (size_t)((uint64_t)(uint32_t)((hash >> 32) * group_count) * CREEL_GROUP_SLOTS >> 32);
}

/* Where the slots start in a table's block. */
static CREEL_INLINE size_t creel_slots_offset(size_t group_count)
{
    return (group_count * sizeof(creel_marks) + 15) / 16 * 16;
}

/* Starts to fetch two lines from the preferred slot. It takes the table's `groups` and `group_count` as
 * numbers, and they may be out of date, for a prefetch never faults. The smallest tables end before that
 * slot, and what follows them may be a line that another core is writing. */
static CREEL_INLINE void creel_table_prefetch_slot(uintptr_t groups, size_t group_count, size_t slot_size,
                                                   uint64_t hash)
{
    if (group_count <= 1)
        return;
    const uint64_t scaled = (hash >> 32) * group_count; /* the home group, with 32 bits of fraction */
    const uintptr_t slot =
        groups + creel_slots_offset(group_count) + (uintptr_t)(scaled * CREEL_GROUP_SLOTS >> 32) * slot_size;
    /* NOLINTBEGIN(performance-no-int-to-ptr): pointers could not be out of bounds */
    __builtin_prefetch((const void *)slot);
    __builtin_prefetch((const void *)(slot + 64));
}

/* The same for the home group's marks. */
static CREEL_INLINE void creel_table_prefetch_marks(uintptr_t groups, size_t group_count, uint64_t hash)
{
    const uintptr_t home = groups + creel_home_group(group_count, hash) * sizeof(creel_marks);
    __builtin_prefetch((const void *)home);
    __builtin_prefetch((const void *)(home + sizeof(creel_marks) - 1));
    /* NOLINTEND(performance-no-int-to-ptr) */
}

/* Both: all that most searches will read. */
static CREEL_INLINE void creel_table_prefetch(uintptr_t groups, size_t group_count, size_t slot_size,
                                              uint64_t hash)
{
    creel_table_prefetch_marks(groups, group_count, hash);
    creel_table_prefetch_slot(groups, group_count, slot_size, hash);
}

static CREEL_INLINE creel_place creel_table_at(const creel_table *table, size_t slot_size, size_t group,
                                               size_t lane)
{
    unsigned char *slots = (unsigned char *)table->groups + creel_slots_offset(table->group_count);
    CREEL_ASSUME(slots); /* which spares the caller a test of `slot` */
    return (creel_place){slots + (group * CREEL_GROUP_SLOTS + lane) * slot_size,
                         &table->groups[group].marks[lane]};
}

static CREEL_INLINE creel_marks *creel_table_group_of(const creel_table *table, const uint8_t *mark)
{
    return &table->groups[(size_t)(mark - (const uint8_t *)table->groups) / sizeof(creel_marks)];
}

/* The groups that a search visits after its home. */
typedef struct creel_probe_path {
    size_t group, length, group_count;
} creel_probe_path;

static CREEL_INLINE creel_probe_path creel_probe_path_from(const creel_table *table, uint64_t hash)
{
    return (creel_probe_path){creel_home_group(table->group_count, hash), 0, table->group_count};
}

/* Growing strides leave a cluster quickly, but may miss some groups. So once they would span the table they
 * become 1, and a path of twice `group_count` has been everywhere. */
static CREEL_INLINE size_t creel_probe_path_advance(creel_probe_path *path)
{
    const size_t stride = ++path->length < path->group_count ? path->length : 1;
    path->group += stride;
    if (path->group >= path->group_count)
        path->group -= path->group_count;
    return stride;
}

/* The group in which insert would put an entry. There must be room. */
static CREEL_INLINE creel_marks *creel_table_vacant_group(const creel_table *table, uint64_t hash)
{
    creel_probe_path path = creel_probe_path_from(table, hash);
    while (!creel_marks_match(&table->groups[path.group], 0))
        creel_probe_path_advance(&path);
    return &table->groups[path.group];
}

/* The uncommon parts of find, insert and remove. */
creel_place creel_table_search(creel_table *table, size_t slot_size, uint64_t hash,
                               creel_slot_match_fn matches, const void *ctx);
creel_place creel_table_insert_away(creel_table *table, size_t slot_size, uint64_t hash);
void creel_table_remove_away(creel_table *table, uint64_t hash, const uint8_t *mark);

/* The first slot at home with the hash's mark, or none. If the entry exists, this is nearly always it. */
static CREEL_INLINE creel_place creel_table_guess(const creel_table *table, size_t slot_size, uint64_t hash)
{
    if (CREEL_UNLIKELY(!table->groups))
        return (creel_place){NULL, NULL};
    const size_t home = creel_home_group(table->group_count, hash);
    const creel_lanes lanes = creel_marks_match(&table->groups[home], creel_mark_of(hash));
    return lanes ? creel_table_at(table, slot_size, home, creel_first_lane(lanes))
                 : (creel_place){NULL, NULL};
}

/* After a guess of none: whether it takes a search to be sure. */
static CREEL_INLINE bool creel_table_may_be_away(const creel_table *table, uint64_t hash)
{
    return table->groups && creel_marks_overflows(&table->groups[creel_home_group(table->group_count, hash)],
                                                  creel_mark_of(hash));
}

/* It changes nothing but `strain`. */
static CREEL_INLINE creel_place creel_table_find(creel_table *table, size_t slot_size, uint64_t hash,
                                                 creel_slot_match_fn matches, const void *ctx)
{
    const creel_place place = creel_table_guess(table, slot_size, hash);
    if (CREEL_LIKELY(place.slot ? matches(place.slot, ctx) : !creel_table_may_be_away(table, hash)))
        return place;
    return creel_table_search(table, slot_size, hash, matches, ctx);
}

bool creel_table_grow(creel_table *table, size_t slot_size, size_t extra, creel_slot_hash_fn hash_of,
                      const void *ctx);

/* Makes room for `extra` more entries, or changes nothing. The room lasts until a trim. */
static CREEL_INLINE bool creel_table_reserve(creel_table *table, size_t slot_size, size_t extra,
                                             creel_slot_hash_fn hash_of, const void *ctx)
{
    return CREEL_LIKELY(extra <= table->limit - table->count) ||
           creel_table_grow(table, slot_size, extra, hash_of, ctx);
}

/* Gives a slot for the caller to fill. There must be room, and the key must be absent. */
static CREEL_INLINE creel_place creel_table_insert(creel_table *table, size_t slot_size, uint64_t hash)
{
    CREEL_ASSERT(table->count < table->limit);
    const size_t home = creel_home_group(table->group_count, hash);
    const creel_lanes vacant = creel_marks_match(&table->groups[home], 0);
    table->count++;
    if (CREEL_UNLIKELY(!vacant))
        return creel_table_insert_away(table, slot_size, hash);
    /* The first vacant slot from the preferred one on, or else the nearest before it.
     * The smallest tables have only part of one group, and fill it from the front. */
    const size_t preferred =
        table->limit < CREEL_GROUP_LOAD ? 0 : creel_preferred_lane(table->group_count, hash);
    const creel_lanes onward = vacant & UINT64_MAX << preferred * CREEL_LANE_BITS;
    const size_t after = creel_first_lane(onward | UINT64_C(1) << 63), before = creel_last_lane(vacant);
    const creel_place place = creel_table_at(table, slot_size, home, creel_min(after, before));
    *place.mark = creel_mark_of(hash);
    return place;
}

/* Of `hash` it needs only the position. The slot's contents stay until the next insertion or move. */
static CREEL_INLINE void creel_table_remove(creel_table *table, uint64_t hash, creel_place place)
{
    const creel_marks *home = &table->groups[creel_home_group(table->group_count, hash)];
    if (CREEL_UNLIKELY((uintptr_t)place.mark - (uintptr_t)home >= sizeof *home))
        creel_table_remove_away(table, hash, place.mark);
    *place.mark = 0;
    table->count--;
}

void creel_table_shrink(creel_table *table, size_t slot_size, creel_slot_hash_fn hash_of, const void *ctx);

static CREEL_INLINE bool creel_table_is_sparse(const creel_table *table)
{
    return table->count <= (uint64_t)table->group_count * (CREEL_GROUP_LOAD / 3) >> table->shrink_backoff &&
           table->group_count > 1;
}

/* For after removals: gives memory back if at most a third of the room is in use. It cannot fail, but it may
 * find the table crowded. */
static CREEL_INLINE void creel_table_trim(creel_table *table, size_t slot_size, creel_slot_hash_fn hash_of,
                                          const void *ctx)
{
    if (CREEL_UNLIKELY(creel_table_is_sparse(table)))
        creel_table_shrink(table, slot_size, hash_of, ctx);
}

static CREEL_INLINE bool creel_table_is_crowded(const creel_table *table)
{
    return table->strain == CREEL_CROWDED_STRAIN;
}

static inline uint16_t creel_table_next_salt(const creel_table *table)
{
    return (uint16_t)(table->salt % UINT16_MAX + 1);
}

/* Moves a crowded table to its next salt, and keeps any room that it had for one more entry. `new_hash` is
 * called once for each entry, and only when nothing can fail any more. Without the memory, the table only
 * forgets its strain. */
bool creel_table_rehash(creel_table *table, size_t slot_size, creel_slot_hash_fn new_hash, const void *ctx);

/* Leaves `table` empty. The caller frees the result. */
creel_table creel_table_take(creel_table *table);
void creel_table_free(const creel_table *table);

/* The size of its block, or a little more. */
static inline size_t creel_table_bytes(const creel_table *table, size_t slot_size)
{
    return creel_slots_offset(table->group_count) +
           (size_t)table->group_count * CREEL_GROUP_SLOTS * slot_size;
}

/* Goes through entries. Meanwhile they may be removed, but not inserted or moved. */
typedef struct creel_scan {
    const creel_table *table;
    size_t slot_size;
    size_t group, stride, groups_left;
    creel_lanes lanes; /* of `group`, yet to be given */
} creel_scan;

/* Every entry, with the groups in a scattered order. In the order of their positions, the first entries to be
 * put back into an emptied table would all have one home. */
creel_scan creel_table_scan(const creel_table *table, size_t slot_size);

/* How far a walk has come. It starts zeroed, and is over at CREEL_WALK_END. */
typedef struct creel_cursor {
    uint64_t position; /* the entries before this have been met */
    uint16_t salt;     /* which gives those positions */
} creel_cursor;

/* One step of a walk: the entries whose positions under `salt` are from `begin` up to `end`. Its scan gives
 * some others too, which the caller passes over. */
typedef struct creel_step {
    creel_scan scan;
    uint64_t begin, end;
    uint16_t salt;
} creel_step;

/* Moves the cursor on by a few hundred entries. If the table has been rehashed since the last step, its order
 * is no longer the walk's, so this step is for all the rest and costs about as much as the rehash did. */
creel_step creel_table_step(const creel_table *table, size_t slot_size, creel_cursor *cursor);

static CREEL_INLINE bool creel_step_covers(const creel_step *step, uint64_t hash)
{
    return hash >> 32 >= step->begin && hash >> 32 < step->end;
}

/* Moves on to the next group that has entries. False if there is none. */
bool creel_scan_next_group(creel_scan *scan);

/* False after the last. */
static CREEL_INLINE bool creel_scan_next(creel_scan *scan, creel_place *place)
{
    if (!scan->lanes && !creel_scan_next_group(scan))
        return false;
    *place = creel_table_at(scan->table, scan->slot_size, scan->group, creel_first_lane(scan->lanes));
    scan->lanes &= scan->lanes - 1;
    return true;
}

#endif
