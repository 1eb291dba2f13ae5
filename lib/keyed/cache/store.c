/* The capacity is exact, and an expired entry in any shard goes before a live one. A put usually keeps both
 * rules with only its own shard locked: it takes what it needs from the cache's `room`, or, if there is too
 * little and nothing is due anywhere, evicts from its shard. Otherwise it goes to the shard that is due, or
 * locks them all. shard.h describes the gate, `due`, `fewest` and `most`. */
#include "keyed/cache/store.h"

#include "base/cancel.h"

/* How often a put goes to a shard that is due before it locks them all. */
enum { MOST_STORE_RESTARTS = 2 };
enum { LRU_TABLE_DOUBLES_AT = 512 * CREEL_GROUP_LOAD };

void creel_cache_weigh(const creel_cache *cache, creel_cache_entry *entry)
{
    const creel_cancel_state state = creel_cancel_defer();
    const size_t weight = cache->options.weigh(
        creel_cache_entry_key(entry), creel_cache_entry_value(&cache->shape, entry), cache->options.ctx);
    creel_cancel_restore(state);
    *(size_t *)creel_cache_entry_part(entry, cache->shape.weight) = weight > 0 ? weight : 1;
}

/* The victim is out of its order. */
static CREEL_INLINE void discard_victim(creel_cache_change *change, creel_cache_shard *shard,
                                        creel_cache_entry *victim)
{
    if (change->cache->options.policy == CREEL_ADAPTIVE)
        creel_ghosts_add(&shard->order.ghosts, victim->hash, victim->is_in_main, shard->order.count + 1);
    shard->evictions++;
    creel_change_discard(change, shard, victim, CREEL_EVICTED);
    creel_cache_table_trim(creel_cache_table_of(shard, victim->hash));
    creel_cache_prefetch_eviction(shard, victim->is_in_main);
}

static CREEL_INLINE void evict_from(creel_cache_change *change, creel_cache_shard *shard)
{
    creel_cache_entry *victim = creel_cache_next_victim(change->cache, shard);
    const size_t weight = creel_cache_entry_weight(&change->cache->shape, victim);
    creel_cache_order_remove(&shard->order, victim, weight);
    change->freed += weight;
    discard_victim(change, shard, victim);
}

/* Evictions across shards go round them, and take from each while it has at least the mean count. */
struct eviction_round {
    unsigned shards, index;
    size_t entries;
};

static struct eviction_round start_eviction_round(creel_cache_change *change)
{
    struct eviction_round round = {.shards = change->locked > 0 ? change->locked : 1};
    for (unsigned i = 0; i < round.shards; i++) {
        const size_t count = creel_cache_shard_at(change->cache, i)->order.count;
        round.entries += count;
        if (count > creel_cache_shard_at(change->cache, round.index)->order.count)
            round.index = i;
    }
    return round;
}

static void evict_in_round(creel_cache_change *change, struct eviction_round *round)
{
    creel_cache_shard *shard;
    while ((uint64_t)(shard = creel_cache_shard_at(change->cache, round->index))->order.count *
               round->shards <
           round->entries)
        round->index = (round->index + 1) & (round->shards - 1);
    evict_from(change, shard);
    round->entries--;
}

void creel_change_evict(creel_cache_change *change, size_t count)
{
    struct eviction_round round = start_eviction_round(change);
    for (; count > 0 && round.entries > 0; count--)
        evict_in_round(change, &round);
    change->wants_balance = true;
}

/* The caller holds every shard, so no other thread can change the room. The change takes all of it, and
 * returns the rest as it unlocks. */
static CREEL_INLINE void take_all_room(creel_cache_change *change)
{
    const uint64_t room = creel_gauge_read(&change->cache->room);
    if (room > 0)
        creel_gauge_write(&change->cache->room, 0);
    change->freed += (size_t)room;
}

static void expire_for_room(creel_cache_change *change, creel_cache_shard *shard, size_t weight)
{
    while (change->freed < weight && creel_change_has_reached(change, shard->due)) {
        creel_change_expire(change, shard, 1);
        take_all_room(change);
    }
}

void creel_change_make_room(creel_cache_change *change, size_t weight)
{
    take_all_room(change);
    for (unsigned i = 0; i < change->locked; i++)
        expire_for_room(change, creel_cache_shard_at(change->cache, i), weight);
    struct eviction_round round = start_eviction_round(change);
    while (change->freed < weight)
        evict_in_round(change, &round);
    change->wants_balance = true;
}

/* Takes `weight` from the cache's room if there is that much. Otherwise it takes nothing, and `*room` is what
 * is free. */
static CREEL_INLINE bool take_room(creel_cache_change *change, size_t weight, uint64_t *room)
{
    while ((*room = creel_gauge_read(&change->cache->room)) >= weight) {
        if (creel_gauge_replace(&change->cache->room, *room, *room - weight)) {
            change->freed += weight;
            return true;
        }
    }
    return false;
}

static CREEL_INLINE void make_room_in_only_shard(creel_cache_change *change, size_t weight)
{
    uint64_t room;
    if (change->freed >= weight || take_room(change, weight - change->freed, &room))
        return;
    if (room > 0)
        take_all_room(change);
    if (change->shard->due != CREEL_NEVER)
        expire_for_room(change, change->shard, weight);
    while (change->freed < weight)
        evict_from(change, change->shard);
}

enum room_outcome { ROOM_MADE, ROOM_CHANGED, ROOM_IS_DUE, ROOM_IS_ELSEWHERE };

/* Evicts entries of unequal weights from the key's shard, to add `missing` to `room`. The victims are only
 * set aside until the room is known to be still the same, for otherwise some might not have had to go. */
static CREEL_NOINLINE enum room_outcome evict_by_weight(creel_cache_change *change, creel_cache_entry *old,
                                                        size_t missing, uint64_t room)
{
    creel_cache *cache = change->cache;
    creel_cache_shard *shard = change->shard;
    creel_cache_order *order = &shard->order;
    creel_cache_chain victims = {0};
    size_t gained = 0;
    if (old)
        creel_cache_order_remove(order, old, creel_cache_entry_weight(&cache->shape, old));
    while (gained < missing && order->count > shard->fewest) {
        creel_cache_entry *victim = creel_cache_next_victim(cache, shard);
        const size_t weight = creel_cache_entry_weight(&cache->shape, victim);
        creel_cache_order_remove(order, victim, weight);
        creel_cache_chain_append(&victims, victim);
        gained += weight;
    }
    if (old)
        creel_cache_order_append(order, old, creel_cache_entry_weight(&cache->shape, old));

    enum room_outcome outcome = ROOM_IS_ELSEWHERE;
    if (gained >= missing)
        outcome = creel_gauge_replace(&cache->room, room, gained - missing) ? ROOM_MADE : ROOM_CHANGED;
    if (outcome == ROOM_MADE)
        change->freed += (size_t)room + missing;
    for (creel_cache_entry *victim; (victim = creel_cache_chain_take(&victims));) {
        if (outcome == ROOM_MADE)
            discard_victim(change, shard, victim);
        else
            creel_cache_order_restore(order, victim, creel_cache_entry_weight(&cache->shape, victim));
    }
    return outcome;
}

/* Adds `needed` to `change->freed` with only the key's shard locked, and without evicting `old`. */
static CREEL_INLINE enum room_outcome try_room_in_shard(creel_cache_change *change, creel_cache_entry *old,
                                                        size_t needed)
{
    creel_cache *cache = change->cache;
    const uint64_t revision = creel_gauge_read(&cache->due_revision);
    const int64_t due = (int64_t)creel_gauge_read(&cache->due);
    uint64_t room;
    if (take_room(change, needed, &room))
        return ROOM_MADE;
    if (creel_change_has_reached(change, due))
        return ROOM_IS_DUE;
    /* A put lowers `due` before it takes room. So if the revision is unchanged, `due` covers every entry that
     * has taken room, and none of them has expired. */
    if (creel_gauge_read(&cache->due_revision) != revision)
        return ROOM_CHANGED;
    if (cache->shape.weight)
        return evict_by_weight(change, old, needed - (size_t)room, room);
    if (change->shard->order.count <= change->shard->fewest)
        return ROOM_IS_ELSEWHERE;
    evict_from(change, change->shard);
    return ROOM_MADE;
}

/* Shards are locked in order, so the key's must be released first. A change that has the gate closes the
 * shard meanwhile, and so need not look at its key again. */
static void widen_closed(creel_cache_change *change)
{
    const uint32_t layout = change->shard->layout;
    change->shard->layout = CREEL_LAYOUT_CLOSED;
    creel_mutex_unlock(&change->shard->mutex);
    creel_change_lock_all(change);
    change->shard->layout = layout;
}

static CREEL_NOINLINE void restart_store(creel_cache_change *change, enum room_outcome outcome)
{
    creel_change_unlock(change);
    if (outcome == ROOM_IS_DUE && change->restarts++ < MOST_STORE_RESTARTS) {
        creel_change_expire_soonest(change);
        creel_change_lock(change);
    } else {
        creel_change_lock_with_gate(change);
    }
}

/* False if the caller must start over. Otherwise there is room, or the change holds every shard. */
static CREEL_INLINE bool find_room_among_shards(creel_cache_change *change, creel_cache_entry *old,
                                                size_t weight)
{
    const size_t held = change->freed + (old ? creel_cache_entry_weight(&change->cache->shape, old) : 0);
    if (held >= weight)
        return true;
    enum room_outcome outcome;
    do
        outcome = try_room_in_shard(change, old, weight - held);
    while (CREEL_UNLIKELY(outcome == ROOM_CHANGED));
    if (CREEL_LIKELY(outcome == ROOM_MADE))
        return true;
    if (!change->has_gate) {
        restart_store(change, outcome);
        return false;
    }
    widen_closed(change);
    return true;
}

bool creel_change_reserve_timer(creel_cache_change *change, int64_t expires, bool *may_queue)
{
    creel_cache_timers *timers = &change->shard->timers;
    *may_queue = creel_cache_may_queue(change->cache, change->now, expires);
    return expires == CREEL_NEVER || (*may_queue && creel_cache_timers_is_in_order(timers, expires)) ||
           creel_heap_reserve(&timers->heap, 1);
}

/* False for lack of memory. */
static CREEL_NOINLINE bool set_entry_times(creel_cache_change *change, creel_cache_entry *entry,
                                           creel_timeout ttl, bool *may_queue)
{
    const creel_cache *cache = change->cache;
    const creel_cache_shape *shape = &cache->shape;
    const int64_t now = creel_change_now(change);
    if (shape->stale_at)
        *creel_cache_entry_stale_at(shape, entry) = creel_time_add(now, cache->options.refresh_ns);
    if (shape->idle)
        creel_cache_entry_idle(shape, entry)->expires = creel_time_add(now, cache->options.idle_ns);
    if (!entry->has_timer)
        return true;
    const int64_t expires = creel_cache_entry_timer(shape, entry)->expires = creel_timeout_end(ttl, now);
    return expires <= now || creel_change_reserve_timer(change, expires, may_queue);
}

static CREEL_COLD bool refuse_entry(creel_cache_change *change, creel_cache_entry *old, creel_status failure,
                                    creel_status *status)
{
    if (old)
        creel_change_remove(change, change->shard, old, CREEL_REMOVED);
    *status = failure;
    return true;
}

static CREEL_COLD bool expire_on_arrival(creel_cache_change *change, creel_cache_entry *entry,
                                         creel_cache_entry *old)
{
    if (old)
        creel_change_remove(change, change->shard, old, CREEL_REPLACED);
    change->shard->expirations++;
    entry->fate = CREEL_EXPIRED;
    creel_cache_chain_append(&change->deferred.leaving, entry);
    return true;
}

/* Steady eviction leaves many entries of a full table outside their home groups. An adaptive cache keeps its
 * tables emptier, because each further group may have to come from another core. An LRU cache's only table
 * doubles once it has outgrown the nearest level of the CPU's cache. */
static CREEL_INLINE bool reserve_slot(const creel_cache *cache, const creel_cache_shard *shard,
                                      creel_table *table)
{
    size_t extra = 1;
    if (cache->options.policy == CREEL_ADAPTIVE)
        extra += table->count / 4;
    else if (table->count == table->limit && table->count >= LRU_TABLE_DOUBLES_AT && shard->table_mask == 0)
        extra = table->count;
    return creel_cache_table_reserve(table, extra);
}

bool creel_change_store(creel_cache_change *change, creel_cache_entry *entry, creel_timeout ttl,
                        creel_cache_entry *old, creel_status *status)
{
    creel_cache *cache = change->cache;
    const creel_cache_shape *shape = &cache->shape;
    creel_cache_shard *shard = change->shard;
    if (!entry)
        return refuse_entry(change, old, CREEL_NO_MEMORY, status);
    const size_t weight = creel_cache_entry_weight(shape, entry);
    if (weight > cache->capacity)
        return refuse_entry(change, old, CREEL_TOO_BIG, status);

    *status = CREEL_OK;
    entry->hash = change->probe.hash;
    bool may_queue = false;
    int64_t deadline = CREEL_NEVER;
    if (entry->has_timer || (shape->idle | shape->stale_at)) {
        if (!set_entry_times(change, entry, ttl, &may_queue))
            return refuse_entry(change, old, CREEL_NO_MEMORY, status);
        deadline = creel_cache_entry_deadline(shape, entry);
        if (deadline <= change->now)
            return expire_on_arrival(change, entry, old);
    }
    if (!reserve_slot(cache, shard, creel_cache_table_of(shard, entry->hash)))
        return refuse_entry(change, old, CREEL_NO_MEMORY, status);

    const bool is_only_shard = (shard->layout & CREEL_LAYOUT_MASK) == 0;
    if (!is_only_shard) {
        creel_cache_lower_due(cache, shard, deadline);
        if (!find_room_among_shards(change, old, weight))
            return false;
    }
    if (old)
        creel_change_remove(change, shard, old, CREEL_REPLACED);
    if (is_only_shard)
        make_room_in_only_shard(change, weight);
    else if (CREEL_UNLIKELY(change->locked > 0))
        creel_change_make_room(change, weight);

    change->freed -= weight;
    creel_cache_enqueue(cache, &shard->order, entry, old, weight);
    if (CREEL_UNLIKELY(!creel_cache_shard_attach(cache, shard, entry, may_queue)) &&
        !creel_cache_table_spread(creel_cache_table_of(shard, entry->hash)))
        creel_change_note_flood(change);
    if (CREEL_UNLIKELY(shard->order.count > shard->most))
        change->wants_balance = true;
    return true;
}
