/* Refreshes on a pool. A task can end before its submit has returned its future. So a load is freed by
 * whichever comes last: the submitter, once it has the future, or the task's `drop`. */
#include "keyed/cache/load.h"

#include "base/cancel.h"

static creel_status run_refresh(void *result, void *ctx)
{
    (void)result;
    creel_cache_load *load = ctx;
    creel_cache_change change;
    creel_change_begin(&change, load->cache, load->probe);
    const bool is_wanted = !load->flight.is_disowned;
    if (is_wanted)
        creel_change_start_load(&change, load);
    creel_change_unlock(&change);
    load->task.has_run = true;
    return is_wanted ? creel_cache_land(load, creel_cache_call_loader(&load->flight), NULL) : CREEL_OK;
}

/* Unlocks `loads_mutex`, after which the cache may be gone. */
static void unlock_refreshes(creel_cache *cache)
{
    creel_wakeups wakeups = {0};
    creel_waitq_claim_all(&cache->destroyer, &wakeups);
    creel_unlock_and_wake(&cache->loads_mutex, &wakeups);
}

static void unlock_and_free_if_over(creel_cache_load *load)
{
    const bool is_over = load->task.future && load->task.is_dropped;
    if (is_over) {
        creel_link_remove(&load->task.link);
        load->cache->refresh_count--;
    }
    unlock_refreshes(load->cache);
    if (is_over) {
        creel_future_release(load->task.future);
        creel_free(load);
    }
}

static void drop_refresh(void *ctx)
{
    creel_cache_load *load = ctx;
    if (!load->task.has_run)
        creel_cache_abandon(load);
    creel_mutex_lock(&load->cache->loads_mutex);
    load->task.is_dropped = true;
    unlock_and_free_if_over(load);
}

/* A call that starts a refresh during a destroy is itself inside a refresh or the destroy, so the cache
 * outlives it. */
void creel_cache_submit_refresh(creel_cache_load *load)
{
    creel_cache *cache = load->cache;
    creel_mutex_lock(&cache->loads_mutex);
    const bool is_closing = cache->is_closing;
    creel_mutex_unlock(&cache->loads_mutex);

    const creel_task task = {.run = run_refresh, .ctx = load, .drop = drop_refresh};
    creel_future *future;
    if (is_closing || creel_pool_submit(cache->options.pool, &task, &future, CREEL_NOWAIT) != CREEL_OK) {
        creel_cache_abandon(load);
        creel_free(load);
        return;
    }
    creel_mutex_lock(&cache->loads_mutex);
    load->task.future = future;
    const bool is_superseded = load->task.is_superseded;
    creel_link_append(is_superseded ? &cache->superseded : &cache->refreshes, &load->task.link);
    cache->refresh_count++;
    unlock_and_free_if_over(load);
    if (is_superseded)
        creel_cache_cancel_superseded(cache);
}

void creel_cache_end_refreshes(creel_cache *cache)
{
    const creel_cancel_state state = creel_cancel_defer();
    creel_mutex_lock(&cache->loads_mutex);
    cache->is_closing = true;
    while (cache->refresh_count > 0) {
        if (creel_link_is_empty(&cache->refreshes))
            creel_waitq_wait(&cache->destroyer, &cache->loads_mutex, &(creel_waiter){0}, CREEL_NEVER, NULL);
        creel_cache_cancel_locked(cache, &cache->refreshes);
    }
    creel_mutex_unlock(&cache->loads_mutex);
    creel_cancel_restore(state);
}
