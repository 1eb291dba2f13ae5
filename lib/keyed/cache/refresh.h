/* Refreshes that run on a pool. */
#ifndef CREEL_LIB_KEYED_CACHE_REFRESH_H
#define CREEL_LIB_KEYED_CACHE_REFRESH_H

#include "keyed/cache/load.h"

/* With its shard locked: sets the stop event of a refresh that has started and is not disowned. */
void creel_cache_stop_refresh(creel_cache_load *load);

/* These two need no lock held. */

/* Takes over a load that has been recorded, and frees it when it ends. It never waits for room. */
void creel_cache_submit_refresh(creel_cache_load *load);
/* Refuses new refreshes, cancels the others, and waits for them. */
void creel_cache_end_refreshes(creel_cache *cache);

#endif
