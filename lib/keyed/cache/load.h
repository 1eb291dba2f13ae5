/* A running load. Until it ends or is disowned, its shard finds it by its record. */
#ifndef CREEL_LIB_KEYED_CACHE_LOAD_H
#define CREEL_LIB_KEYED_CACHE_LOAD_H

#include "keyed/cache/store.h"

/* One block, which goes on with the key, a NUL, and room for the value. */
typedef struct creel_cache_load {
    creel_flight flight;
    creel_cache *cache;
    creel_cache_probe probe; /* its key is the record's copy */
    creel_load_fn function;
    void *ctx;
    creel_load settings;
    void *value;
    bool is_refresh, is_on_pool;

    /* Guarded by the key's shard. */
    bool has_waiters;
    const struct creel_thread *runner; /* NULL while it waits for the pool */
    int64_t overdue_at;                /* CREEL_NEVER if there is no limit, or it has not started */

    /* For a refresh on the pool. The cache's `loads_mutex` guards all but the last, which is the task's. */
    struct {
        creel_link link;
        creel_future *future; /* NULL until it has been submitted */
        bool is_superseded, is_dropped, has_run;
    } task;

    creel_cache_entry record;
} creel_cache_load;

static CREEL_INLINE creel_cache_load *creel_cache_load_of(const creel_cache_entry *record)
{
    return CREEL_CONTAINER_OF(record, creel_cache_load, record);
}

/* The load of the change's key, or NULL. */
static CREEL_INLINE creel_cache_load *creel_change_find_load(const creel_cache_change *change)
{
    if (CREEL_LIKELY(change->shard->loading.count == 0))
        return NULL;
    const creel_cache_entry *record =
        creel_cache_table_find(&change->shard->loading, &change->cache->secret, change->probe);
    return record ? creel_cache_load_of(record) : NULL;
}

/* With its shard locked: nobody joins the load from now on, and its value is not stored. */
void creel_change_disown_load(creel_cache_change *change, creel_cache_shard *shard, creel_cache_load *load);
/* The same for every load, or for those that wait for the pool. The change holds every shard. */
void creel_change_disown_all(creel_cache_change *change, bool only_waiting);

/* The same for the load of the change's key, if it has one. */
static CREEL_INLINE void creel_change_disown(creel_cache_change *change)
{
    creel_cache_load *load = creel_change_find_load(change);
    if (load)
        creel_change_disown_load(change, change->shard, load);
}

/* Records a load of the change's key, which has none, in a new block; or returns NULL. */
creel_cache_load *creel_change_add_load(creel_cache_change *change, creel_load_fn function, void *ctx,
                                        bool is_refresh);
/* Counts the load, and starts its time limit. */
void creel_change_start_load(creel_cache_change *change, creel_cache_load *load);

/* A forked child has none of the pool's workers, so there the cache acts as if it had no pool. */
static inline bool creel_cache_has_pool(const creel_cache *cache)
{
    return cache->options.pool && cache->forks == creel_forks;
}

/* Cancels a list of refreshes. It unlocks `loads_mutex` for each. */
void creel_cache_cancel_locked(creel_cache *cache, const creel_link *refreshes);

/* The rest need no lock held. */

void creel_cache_cancel_superseded(creel_cache *cache);
/* Calls the load's function. */
creel_status creel_cache_call_loader(creel_flight *flight);
/* Ends a load whose function gave `status`: stores its value if it may, and serves its waiters and the
 * optional `value`. Returns what the loader's caller gets. The load is still the caller's to free. */
creel_status creel_cache_land(creel_cache_load *load, creel_status status, void *value);
/* Ends a load whose function did not return, or never ran. */
void creel_cache_abandon(creel_cache_load *load);
/* Gives a recorded load to the pool, and frees it when it ends. It never waits for room. */
void creel_cache_submit_refresh(creel_cache_load *load);
/* Refuses new refreshes, cancels the others, and waits for them. */
void creel_cache_end_refreshes(creel_cache *cache);

#endif
