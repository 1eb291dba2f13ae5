/* A cache that has grown splits its shard, and a shard that has grown splits its table. Neither is undone. */
#ifndef CREEL_LIB_KEYED_CACHE_SPLIT_H
#define CREEL_LIB_KEYED_CACHE_SPLIT_H

#include "keyed/cache/shard.h"

/* An adaptive cache splits at this many entries, into shards that will each have at least an eighth of that
 * when it is full. Smaller ones would cost hit ratio and memory. A shard gets a table for each of its zones
 * at 16 times as many, so that no table takes long to grow. */
enum { CREEL_CACHE_SPLIT_AT = 1536 };

/* For a cache that has not split. Tests give a small size, to reach many shards with few entries. */
void creel_cache_set_split_size(creel_cache *cache, size_t entries);

/* For a shard that has reached its `split_at`. The caller must do nothing more with it but unlock it. Without
 * the memory this changes nothing, and is tried again when the shard has grown by a quarter. */
CREEL_COLD void creel_cache_split_locked(creel_cache *cache, creel_cache_shard *shard);

#endif
