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
    creel_cache_detach_victim(change->cache, shard, victim);
    creel_change_discard(change, shard, victim, CREEL_EVICTED);
    creel_cache_table_trim(creel_cache_table_of(shard, victim->hash), change->cache);
}

static CREEL_INLINE void evict_from(creel_cache_change *change, creel_cache_shard *shard)
{
    creel_cache_entry *victim = creel_cache_next_victim(change->cache, shard);
    const size_t weight = creel_cache_entry_weight(&change->cache->shape, victim);
    creel_cache_order_remove(&shard->order, victim, weight);
    change->freed += weight;
    discard_victim(change, shard, victim);
}

/* The donors give in turn. The change holds all of several shards, and they are not all empty. */
static creel_cache_shard *next_donor(const creel_cache_change *change)
{
    creel_cache *cache = change->cache;
    for (unsigned asked = 0;; asked++) {
        CREEL_ASSERT(asked < 2U * change->locked);
        for (unsigned i = 0; asked == change->locked && i < change->locked; i++)
            cache->shards[i].round_start = cache->shards[i].evictions;
        cache->last_donor = (cache->last_donor + 1) & change->shard->shard_mask;
        if (creel_cache_has_evicted_under(&cache->shards[cache->last_donor], CREEL_DONOR_PARTS))
            return &cache->shards[cache->last_donor];
    }
}

void creel_change_evict(creel_cache_change *change)
{
    evict_from(change, change->locked > 1 ? next_donor(change) : change->shard);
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

void creel_change_make_room(creel_cache_change *change, size_t weight)
{
    take_all_room(change);
    for (unsigned i = 0; i <= change->shard->shard_mask; i++) {
        creel_cache_shard *shard = &change->cache->shards[i];
        while (change->freed < weight && creel_change_has_reached(change, shard->due)) {
            creel_change_expire(change, shard, 1);
            take_all_room(change);
        }
    }
    while (change->freed < weight)
        creel_change_evict(change);
}

/* Takes `weight` from the cache's room, if that is still `room` and is enough. */
static CREEL_INLINE bool take_room(creel_cache_change *change, size_t weight, uint64_t room)
{
    if (room < weight || !creel_gauge_replace(&change->cache->room, room, room - weight))
        return false;
    change->freed += weight;
    return true;
}

/* Evicts entries of unequal weights from the key's shard, to add `missing` to `room`. The victims are only
 * set aside until the room is known to be still the same, for otherwise some might not have had to go. More
 * than an eighth of the shard is better spread over all of them. */
static CREEL_NOINLINE creel_room_source evict_by_weight(creel_cache_change *change, creel_cache_entry *old,
                                                        size_t missing, uint64_t room)
{
    creel_cache *cache = change->cache;
    creel_cache_shard *shard = change->shard;
    creel_cache_order *order = &shard->order;
    creel_cache_chain victims = {0};
    size_t gained = 0;
    if (old)
        creel_cache_order_remove(order, old, creel_cache_entry_weight(&cache->shape, old));
    for (size_t allowed = (order->count + 7) / 8; gained < missing && allowed > 0; allowed--) {
        creel_cache_entry *victim = creel_cache_next_victim(cache, shard);
        const size_t weight = creel_cache_entry_weight(&cache->shape, victim);
        creel_cache_order_remove(order, victim, weight);
        creel_cache_chain_append(&victims, victim);
        gained += weight;
    }
    if (old)
        creel_cache_order_append(order, old, creel_cache_entry_weight(&cache->shape, old));

    creel_room_source outcome = CREEL_ROOM_IS_ELSEWHERE;
    if (gained >= missing)
        outcome = creel_gauge_replace(&cache->room, room, gained - missing) ? CREEL_ROOM_IS_HERE
                                                                            : CREEL_ROOM_HAS_CHANGED;
    if (outcome == CREEL_ROOM_IS_HERE)
        change->freed += (size_t)room + missing;
    for (creel_cache_entry *victim; (victim = creel_cache_chain_take(&victims));) {
        if (outcome == CREEL_ROOM_IS_HERE)
            discard_victim(change, shard, victim);
        else
            creel_cache_order_restore(order, victim, creel_cache_entry_weight(&cache->shape, victim));
    }
    return outcome;
}

/* Shards are locked in order, so the key's must be unlocked first. A change that has the gate closes the
 * shard meanwhile, and so need not look at its key again. */
static CREEL_NOINLINE void relock_for_room(creel_cache_change *change, creel_room_source source)
{
    if (change->has_gate) {
        change->shard->is_closed = true;
        creel_mutex_unlock(&change->shard->mutex);
        creel_change_lock_all(change);
        change->shard->is_closed = false;
        return;
    }
    creel_change_unlock(change);
    if (source == CREEL_ROOM_IS_DUE && change->restarts++ < MOST_STORE_RESTARTS) {
        creel_change_expire_soonest(change);
        creel_change_lock(change);
    } else {
        creel_change_lock_all(change);
    }
}

/* For a change that holds one of several shards. It finds room for `weight` in place of `old`, which it does
 * not evict. False if it has had to lock again instead. */
static CREEL_INLINE bool make_room_in_shard(creel_cache_change *change, creel_cache_entry *old, size_t weight)
{
    const creel_cache_shape *shape = &change->cache->shape;
    const size_t held = change->freed + (old ? creel_cache_entry_weight(shape, old) : 0);
    if (held >= weight)
        return true;
    creel_room_source source;
    do {
        uint64_t room;
        source = creel_change_find_room(change, weight - held, &room);
        if (source == CREEL_ROOM_IS_FREE && take_room(change, weight - held, room))
            return true;
        if (source == CREEL_ROOM_IS_HERE && shape->weight)
            source = evict_by_weight(change, old, weight - held - (size_t)room, room);
        else if (source == CREEL_ROOM_IS_HERE)
            evict_from(change, change->shard);
    } while (CREEL_UNLIKELY(source == CREEL_ROOM_IS_FREE || source == CREEL_ROOM_HAS_CHANGED));
    if (CREEL_UNLIKELY(source != CREEL_ROOM_IS_HERE))
        relock_for_room(change, source);
    return source == CREEL_ROOM_IS_HERE;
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
static CREEL_INLINE bool reserve_table_slot(creel_cache *cache, creel_cache_shard *shard, creel_table *table)
{
    creel_cache_begin_write(shard);
    size_t extra = 1;
    if (cache->options.policy == CREEL_ADAPTIVE)
        extra += table->count / 4;
    else if (table->count == table->limit && table->count >= LRU_TABLE_DOUBLES_AT && shard->table_mask == 0)
        extra = table->count;
    return creel_cache_table_reserve(table, cache, extra);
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
    if (!reserve_table_slot(cache, shard, creel_cache_table_of(shard, entry->hash)))
        return refuse_entry(change, old, CREEL_NO_MEMORY, status);

    const bool holds_all = shard->shard_mask == 0 || change->locked > 0;
    if (!holds_all) {
        creel_cache_lower_due(cache, shard, deadline);
        if (!make_room_in_shard(change, old, weight))
            return false;
    }
    if (old)
        creel_change_remove(change, shard, old, CREEL_REPLACED);
    if (holds_all && change->freed < weight &&
        !take_room(change, weight - change->freed, creel_gauge_read(&cache->room)))
        creel_change_make_room(change, weight);

    CREEL_ASSERT(change->freed >= weight);
    change->freed -= weight;
    creel_cache_enqueue(cache, &shard->order, entry, old, weight);
    creel_cache_shard_attach(cache, shard, entry, may_queue);
    return true;
}
