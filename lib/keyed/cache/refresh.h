/* Refreshes that run on a pool. Both calls need no lock held. */
#ifndef CREEL_LIB_KEYED_CACHE_REFRESH_H
#define CREEL_LIB_KEYED_CACHE_REFRESH_H

#include "keyed/cache/load.h"

/* Takes over a load that has been recorded, and frees it when it ends. It never waits for room. */
void creel_cache_submit_refresh(creel_cache_load *load);
/* Refuses new refreshes, cancels the others, and waits for them. */
void creel_cache_end_refreshes(creel_cache *cache);

#endif
