#ifndef TESTS_DICT_READERS_H
#define TESTS_DICT_READERS_H

#include "keyed/dict/internal.h"
#include "support/require.h"

/* Brings a dict that no other thread is using to the state that it has once gets have met in every shard.
 * Only the split happens under a detector, or if its values are not plain. */
static inline void force_readers(creel_dict *dict)
{
    creel_shards *shards = &dict->shards;
    REQUIRE(creel_shards_split(shards));
    if (shards->layout.retire)
        creel_readers_start(&shards->readers);
    for (size_t i = 0; creel_readers_stripes(&shards->readers) && i < creel_shards_count(shards); i++) {
        creel_shard_lock(&shards->array[i]);
        if (!creel_shard_is_open(&shards->array[i]))
            creel_shard_open(&shards->array[i]);
        creel_mutex_unlock(&shards->array[i].mutex);
    }
}

#endif
