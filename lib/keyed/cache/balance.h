/* Fitting the shards to what a cache holds. */
#ifndef CREEL_LIB_KEYED_CACHE_BALANCE_H
#define CREEL_LIB_KEYED_CACHE_BALANCE_H

#include "keyed/cache/shard.h"

/* An adaptive cache doubles its shards once they average this many entries, and halves them below a quarter
 * of it. Smaller shards would cost hit ratio and memory. An LRU cache splits its table at 64 times as many.
 */
enum { CREEL_CACHE_SPLIT_AT = 384 };

/* Makes a new cache split at another size, so that tests can reach many shards with few entries. */
void creel_cache_set_split_size(creel_cache *cache, size_t entries);

/* With the gate and every shard locked: splits or merges shards, sets each one's `fewest` and `most`, and
 * changes to SipHash if `is_flooded`. It gives up quietly for lack of memory. Returns how many shards are
 * then locked. */
unsigned creel_cache_balance(creel_cache *cache, bool is_flooded);

#endif
