/* Searching a table (store/table.h) without its lock.
 *
 * Each group has a version word. While readers may be in the table, a writer keeps that word odd as it
 * inserts, removes or changes one of the group's entries; but it may replace a value of one word with one
 * store. Entries do not move within a block, and the groups that an entry passed keep counting it. So a
 * search finds any entry that is there throughout, and needs no two groups to agree.
 *
 * The owner does the rest. It keeps the block from being freed (sync/readers.h), and afterwards checks that
 * the block is still the table's. */
#ifndef CREEL_LIB_KEYED_UNLOCKED_H
#define CREEL_LIB_KEYED_UNLOCKED_H

#include "store/table.h"
#include "sync/version.h"

typedef enum creel_peek {
    CREEL_PEEK_HIT,
    CREEL_PEEK_MISS,
    CREEL_PEEK_UNSURE /* the caller must take the lock */
} creel_peek;

/* A longer search is left to the lock, under which it can mark the table as crowded. */
enum { CREEL_LONGEST_PEEK = 16 };

/* Tests a slot that may be changing, and if it matches, copies what is wanted to the reader's stack. Before
 * it follows a pointer from the slot, it must validate `version` against `seen`; if that fails it returns
 * false. */
typedef bool (*creel_peek_fn)(const void *slot, const creel_version_word *version, uint32_t seen, void *ctx);

/* Of `table`, which is the reader's own copy, it needs only `groups`, not NULL, and `group_count`. */
static CREEL_INLINE creel_peek creel_table_peek(const creel_table *table, size_t slot_size, uint64_t hash,
                                                creel_peek_fn take, void *ctx)
{
    const uint8_t mark = creel_mark_of(hash);
    for (creel_probe_path path = creel_probe_path_from(table, hash); path.length < CREEL_LONGEST_PEEK;
         creel_probe_path_advance(&path)) {
        const creel_marks *group = &table->groups[path.group];
        const uint32_t seen = creel_version_begin_read(&group->version);
        for (creel_lanes lanes = creel_marks_match(group, mark); lanes; lanes &= lanes - 1) {
            const void *slot = creel_table_at(table, slot_size, path.group, creel_first_lane(lanes)).slot;
            if (CREEL_LIKELY(take(slot, &group->version, seen, ctx)))
                return creel_version_validate(&group->version, seen) ? CREEL_PEEK_HIT : CREEL_PEEK_UNSURE;
        }
        const bool goes_on = creel_marks_overflows(group, mark) != 0;
        if (CREEL_UNLIKELY(!creel_version_validate(&group->version, seen)))
            break;
        if (!goes_on)
            return CREEL_PEEK_MISS;
    }
    return CREEL_PEEK_UNSURE;
}

/* Whether the next insertion, or the trim after `removals` more removals, may move the table. */
static CREEL_INLINE bool creel_table_moves_to_insert(const creel_table *table)
{
    return table->count == table->limit || creel_table_is_crowded(table);
}

static CREEL_INLINE bool creel_table_moves_to_trim(const creel_table *table, uint32_t removals)
{
    creel_table after = *table;
    after.count -= removals;
    return creel_table_is_sparse(&after) || creel_table_is_crowded(table);
}

#endif
