/* for_each and remove_if. A walk goes through each zone in the order of positions, and remembers how far it
 * has come in each. No resize, split or merge changes a key's zone or position, so it meets each key once. */
#include "keyed/cache/load.h"

struct cache_walk {
    creel_cache_change change;
    creel_entry_fn function;
    void *ctx;
    bool removes, is_stopped;
    size_t removed;
    uint64_t cursors[CREEL_CACHE_ZONES]; /* positions below these have been met */

    /* Changing to SipHash does change positions, though only once. The walk then starts over, and passes over
     * the keys whose old positions it had met. */
    uint32_t hardened;
    bool has_started_over;
    uint64_t old_cursors[CREEL_CACHE_ZONES];
};

static void follow_hardening(struct cache_walk *walk, uint32_t layout)
{
    if ((layout & CREEL_LAYOUT_HARDENED) == walk->hardened)
        return;
    walk->hardened = CREEL_LAYOUT_HARDENED;
    walk->has_started_over = true;
    for (unsigned zone = 0; zone < CREEL_CACHE_ZONES; zone++) {
        walk->old_cursors[zone] = walk->cursors[zone];
        if (walk->cursors[zone] != CREEL_WALK_END)
            walk->cursors[zone] = 0;
    }
}

static bool is_unmet(const struct cache_walk *walk, const creel_cache_entry *entry, uint64_t end)
{
    const unsigned zone = creel_cache_zone(entry->hash);
    if (entry->hash < walk->cursors[zone] || entry->hash >= end)
        return false;
    return !walk->has_started_over ||
           creel_cache_probe_for(&walk->change.cache->secret, creel_cache_entry_key(entry)).hash >=
               walk->old_cursors[zone];
}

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
    const unsigned stride = ((shard->layout & CREEL_LAYOUT_MASK) | shard->table_mask) + 1;
    creel_table *table = creel_cache_table_of(shard, zone);
    uint64_t begin = CREEL_WALK_END;
    for (unsigned i = zone % stride; i < CREEL_CACHE_ZONES; i += stride)
        begin = walk->cursors[i] < begin ? walk->cursors[i] : begin;

    creel_scan scan = creel_table_step(table, CREEL_CACHE_SLOT, begin);
    creel_cache_entry *entries[CREEL_CACHE_BATCH];
    for (size_t count; !walk->is_stopped && (count = creel_cache_table_gather(&scan, entries)) > 0;)
        for (size_t i = 0; i < count && !walk->is_stopped; i++)
            if (is_unmet(walk, entries[i], scan.end))
                meet_entry(walk, entries[i]);

    for (unsigned i = zone % stride; i < CREEL_CACHE_ZONES; i += stride)
        walk->cursors[i] = walk->cursors[i] > scan.end ? walk->cursors[i] : scan.end;
    /* Until then, what remains is too close together for a smaller table. */
    if (walk->removes && scan.end == CREEL_WALK_END)
        creel_table_trim(table, CREEL_CACHE_SLOT, creel_cache_slot_hash, NULL);
}

static size_t walk_cache(creel_cache *cache, creel_entry_fn function, void *ctx, bool removes)
{
    struct cache_walk walk = {.function = function, .ctx = ctx, .removes = removes};
    walk.hardened = (uint32_t)creel_index_read(&cache->layout) & CREEL_LAYOUT_HARDENED;
    for (unsigned zone = 0; zone < CREEL_CACHE_ZONES; zone++) {
        while (walk.cursors[zone] != CREEL_WALK_END && !walk.is_stopped) {
            creel_change_init(&walk.change, cache);
            walk.change.shard = creel_cache_lock_zone(cache, zone);
            follow_hardening(&walk, walk.change.shard->layout);
            walk_step_locked(&walk, zone);
            creel_change_end(&walk.change);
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
    creel_change_disown_all(&change);
    creel_change_unlock(&change);
    const size_t count = walk_cache(cache, match, ctx, true);
    if (removed)
        *removed = count;
    return CREEL_OK;
}
