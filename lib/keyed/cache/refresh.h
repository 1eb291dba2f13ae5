/* Refreshes that run on a pool. */
#ifndef CREEL_LIB_KEYED_CACHE_REFRESH_H
#define CREEL_LIB_KEYED_CACHE_REFRESH_H

#include "keyed/cache/load.h"

/* A forked child has none of the pool's workers, so there the cache acts as if it had no pool. */
static inline bool creel_cache_has_pool(const creel_cache *cache)
{
    return cache->options.pool && cache->forks == creel_forks;
}

/* These two need no lock held. */

/* Takes over a load that has been recorded, and frees it when it ends. It never waits for room. */
void creel_cache_submit_refresh(creel_cache_load *load);
/* Refuses new refreshes, cancels the others, and waits for them. */
void creel_cache_end_refreshes(creel_cache *cache);

#endif
