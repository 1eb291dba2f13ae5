/* for_each and remove_if. A walk has a cursor for each zone, because the zones that share a table may be
 * given their own between its steps. No split changes a key's zone or its position under a salt. */
#include "keyed/cache/load.h"

struct cache_walk {
    creel_cache_change change;
    creel_entry_fn function;
    void *ctx;
    bool removes, is_stopped;
    size_t removed;
    creel_cursor cursors[CREEL_CACHE_ZONES];
};

static void meet_entry(struct cache_walk *walk, creel_cache_entry *entry)
{
    creel_cache_change *change = &walk->change;
    const creel_cache_shape *shape = &change->cache->shape;
    if (creel_change_has_reached(change, creel_cache_entry_deadline(shape, entry)))
        return;
    const void *outer = creel_guard_enter(change->cache);
    const bool answer =
        walk->function(creel_cache_entry_key(entry), creel_cache_entry_value(shape, entry), walk->ctx);
    creel_guard_leave(outer);
    if (!walk->removes) {
        walk->is_stopped = !answer;
    } else if (answer) {
        creel_change_take_out(change, change->shard, entry, CREEL_REMOVED);
        walk->removed++;
    }
}

/* A step is for every zone that shares a table with `zone`, which are `stride` apart. */
static void walk_step_locked(struct cache_walk *walk, unsigned zone)
{
    creel_cache_shard *shard = walk->change.shard;
    const creel_secret *secret = &walk->change.cache->secret;
    CREEL_ASSERT_HELD(&shard->mutex);
    const unsigned stride = (shard->shard_mask | shard->table_mask) + 1U;
    creel_table *table = creel_cache_table_of(shard, zone);
    creel_step step = creel_table_step(table, CREEL_CACHE_SLOT, &walk->cursors[zone]);
    for (unsigned i = zone + stride; i < CREEL_CACHE_ZONES; i += stride)
        walk->cursors[i] = walk->cursors[zone];

    creel_cache_entry *entries[CREEL_CACHE_BATCH];
    for (size_t count; !walk->is_stopped && (count = creel_cache_table_gather(&step.scan, entries)) > 0;)
        for (size_t i = 0; i < count && !walk->is_stopped; i++)
            if (creel_step_covers(
                    &step, creel_cache_table_hash(secret, step.salt, creel_cache_probe_of(entries[i]))))
                meet_entry(walk, entries[i]);

    /* It shrinks only at the end, because the survivors cluster in the part not yet met. */
    if (walk->removes && step.end == CREEL_WALK_END) {
        creel_cache_begin_write(shard);
        creel_cache_table_shrink(table, walk->change.cache);
    }
}

static size_t walk_cache(creel_cache *cache, creel_entry_fn function, void *ctx, bool removes)
{
    struct cache_walk walk = {.function = function, .ctx = ctx, .removes = removes};
    for (unsigned zone = 0; zone < CREEL_CACHE_ZONES; zone++) {
        while (walk.cursors[zone].position != CREEL_WALK_END && !walk.is_stopped) {
            creel_change_init(&walk.change, cache);
            walk.change.shard = creel_cache_lock_zone(cache, zone);
            walk_step_locked(&walk, zone);
            creel_change_unlock_and_dispose(&walk.change);
            creel_step_aside();
        }
    }
    return walk.removed;
}

creel_status creel_cache_for_each(creel_cache *cache, creel_entry_fn visit, void *ctx)
{
    const creel_status status = creel_check_call(cache, visit);
    if (status == CREEL_OK)
        walk_cache(cache, visit, ctx, false);
    return status;
}

/* A running load has no value to test yet, so every one loses. */
creel_status creel_cache_remove_if(creel_cache *cache, creel_entry_fn match, void *ctx, size_t *removed)
{
    const creel_status status = creel_check_call(cache, match);
    if (status != CREEL_OK)
        return status;
    creel_cache_change change;
    creel_change_init(&change, cache);
    creel_change_lock_all(&change);
    creel_change_disown_all(&change, false);
    creel_change_unlock(&change);
    const size_t count = walk_cache(cache, match, ctx, true);
    if (removed)
        *removed = count;
    return CREEL_OK;
}
