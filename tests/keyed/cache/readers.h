#ifndef TESTS_CACHE_READERS_H
#define TESTS_CACHE_READERS_H

#include "keyed/cache/split.h"
#include "support/require.h"

/* Brings an adaptive cache of plain values, which no other thread is using, to the state that it has once
 * gets have met. Nothing changes under a detector. */
static inline void force_cache_readers(creel_cache *cache)
{
    creel_readers_start(&cache->readers);
    creel_cache_size(cache); /* locks and unlocks every shard */
}

#endif
