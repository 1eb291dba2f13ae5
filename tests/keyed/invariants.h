/* Checkers of what must hold between calls. No other thread may be using the object. */
#ifndef TESTS_KEYED_INVARIANTS_H
#define TESTS_KEYED_INVARIANTS_H

#include "keyed/cache/shard.h"
#include "keyed/shards.h"

/* Both return how many groups the entries have passed on their way from home, in all. */
size_t require_sound_shards(creel_shards *shards);
size_t require_sound_cache(creel_cache *cache);

#endif
