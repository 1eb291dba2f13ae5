/* Putting counts in order: highest first, and ties by their keys' bytes. Only choosing and copying need the
 * counter held; the copy is sorted afterwards. */
#ifndef CREEL_LIB_KEYED_COUNTER_RANKING_H
#define CREEL_LIB_KEYED_COUNTER_RANKING_H

#include "keyed/counter/table.h"

/* With the whole counter held: a snapshot of the first `limit` entries, unsorted; or NULL. There are more
 * than that. It is quick only if there are many times more. */
creel_snapshot *creel_ranking_choose(creel_shards *shards, size_t limit);

/* The memory that sorting `count` entries takes, for the caller to free; or NULL. */
void *creel_ranking_new_space(size_t count);
void creel_ranking_sort(creel_snapshot *snapshot, void *space);
/* Destroys `snapshot`, and gives one with only its first `limit` entries; or NULL. */
creel_snapshot *creel_ranking_cut(creel_snapshot *snapshot, size_t limit);

#endif
