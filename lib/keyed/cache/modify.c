/* pop, update, set_ttl and get_ttl. */
#include "keyed/cache/load.h"

/* Checks the call. If it gives CREEL_OK a change has begun, and `*entry` is the key's live entry or NULL. */
static creel_status begin_on_key(creel_cache_change *change, creel_cache *cache, creel_key key, bool valid,
                                 creel_cache_entry **entry)
{
    const creel_status status = creel_check_keyed_call(cache, key, valid);
    if (status == CREEL_OK) {
        creel_change_begin(change, cache, creel_cache_probe_for(&cache->secret, key));
        *entry = creel_change_find(change);
    }
    return status;
}

creel_status creel_cache_pop(creel_cache *cache, creel_key key, void *value)
{
    creel_cache_change change;
    creel_cache_entry *entry;
    const creel_status status = begin_on_key(&change, cache, key, true, &entry);
    if (status != CREEL_OK)
        return status;
    creel_change_disown(&change);
    const bool found = entry != NULL;
    if (found) {
        if (value)
            creel_move(value, creel_cache_entry_value(&cache->shape, entry), cache->type.size);
        creel_change_remove(&change, change.shard, entry, value ? CREEL_FATE_MOVED : CREEL_FATE_DROPPED);
    }
    creel_change_unlock_and_expire(&change);
    return found ? CREEL_OK : CREEL_NOT_FOUND;
}

/* An update function runs once, so the key must not change while its store looks for room. If the store might
 * need room from other shards, the change takes the gate first. Returns the key's live entry. */
static creel_cache_entry *prepare_update(creel_cache_change *change, creel_cache_entry *old)
{
    if (change->shard->shard_mask == 0 || (old && !change->cache->shape.weight))
        return old;
    creel_change_unlock(change);
    creel_mutex_lock(&change->cache->gate);
    change->has_gate = true;
    creel_change_lock(change);
    return creel_change_find(change);
}

static creel_status store_update(creel_cache_change *change, creel_cache_entry *old, const void *next,
                                 const creel_timeout *given_ttl)
{
    const creel_cache *cache = change->cache;
    creel_timeout ttl = given_ttl ? creel_cache_own_ttl(cache, *given_ttl) : cache->ttl;
    if (old && !given_ttl)
        ttl = creel_until(creel_cache_entry_ttl_end(&cache->shape, old));
    const void *outer = creel_guard_enter(cache); /* for `weigh` */
    creel_cache_entry *entry = creel_cache_entry_new(cache, change->probe.key, next, ttl);
    creel_guard_leave(outer);
    creel_status status;
    while (!creel_change_store(change, entry, ttl, old, &status))
        continue;
    if (status != CREEL_OK)
        creel_cache_entry_free(&cache->shape, entry);
    return status;
}

static creel_status update_cached(creel_cache *cache, creel_key key, creel_update_fn update, void *ctx,
                                  const creel_timeout *ttl)
{
    creel_cache_change change;
    creel_cache_entry *old;
    creel_status status = begin_on_key(&change, cache, key, update, &old);
    if (status != CREEL_OK)
        return status;
    old = prepare_update(&change, old);
    creel_cache_begin_write(change.shard);
    CREEL_ITEM_BUFFER(next, cache->type.size);
    const creel_action action = creel_item_update(
        &cache->type, cache, update, ctx, old ? creel_cache_entry_value(&cache->shape, old) : NULL, next);
    if (action == CREEL_STORE || action == CREEL_REMOVE)
        creel_change_disown(&change);
    else if (action != CREEL_KEEP)
        status = CREEL_INVALID;
    if (action == CREEL_STORE)
        status = store_update(&change, old, next, ttl);
    else if (action == CREEL_REMOVE && old)
        creel_change_remove(&change, change.shard, old, CREEL_REMOVED);
    creel_change_unlock_and_expire(&change);
    if (action == CREEL_STORE && status != CREEL_OK)
        creel_cache_drop(cache, next);
    return status;
}

creel_status creel_cache_update(creel_cache *cache, creel_key key, creel_update_fn update, void *ctx)
{
    return update_cached(cache, key, update, ctx, NULL);
}

creel_status creel_cache_update_ttl(creel_cache *cache, creel_key key, creel_update_fn update, void *ctx,
                                    creel_timeout ttl)
{
    return update_cached(cache, key, update, ctx, &ttl);
}

static void relink(const creel_link *old, creel_link *link)
{
    old->previous->next = old->next->previous = link;
}

/* Moves an entry to a larger block that has a timer, and gives that its place everywhere. NULL for lack of
 * memory. */
static creel_cache_entry *add_timer(creel_cache_change *change, creel_cache_entry *old)
{
    const creel_cache_shape *shape = &change->cache->shape;
    creel_cache_entry *entry = creel_cache_entry_alloc(shape, old->key_size, true);
    if (!entry)
        return NULL;
    const uint32_t shared = shape->timer - (uint32_t)sizeof(creel_cache_timer);
    memcpy(creel_cache_entry_part(entry, shared), creel_cache_entry_part(old, shared),
           shared + sizeof *old + old->key_size + 1);
    entry->has_timer = true;
    creel_cache_entry_timer(shape, entry)->expires = CREEL_NEVER;
    creel_move(creel_cache_entry_value(shape, entry), creel_cache_entry_value(shape, old),
               change->cache->type.size);
    relink(&old->link, &entry->link);
    if (shape->idle)
        relink(&creel_cache_entry_idle(shape, old)->link, &creel_cache_entry_idle(shape, entry)->link);
    creel_table *table = creel_cache_table_of(change->shard, old->hash);
    creel_cache_table_remove(table, &change->cache->secret, old);
    creel_cache_table_insert(table, &change->cache->secret, entry);
    old->fate = CREEL_FATE_MOVED;
    creel_cache_chain_append(&change->deferred.leaving, old);
    return entry;
}

static creel_status set_entry_ttl(creel_cache_change *change, creel_cache_entry *entry, creel_timeout ttl)
{
    creel_cache_shard *shard = change->shard;
    if (ttl.ns == CREEL_NEVER && !entry->has_timer)
        return CREEL_OK;
    const int64_t expires = creel_timeout_end(ttl, creel_change_now(change));
    if (expires <= change->now) {
        creel_change_remove(change, shard, entry, CREEL_EXPIRED);
        return CREEL_OK;
    }
    creel_cache_begin_write(shard);
    bool may_queue;
    if (!creel_change_reserve_timer(change, expires, &may_queue) ||
        (!entry->has_timer && !(entry = add_timer(change, entry))))
        return CREEL_NO_MEMORY;
    creel_cache_timer *timer = creel_cache_entry_timer(&change->cache->shape, entry);
    creel_cache_timer_stop(&shard->timers, timer);
    timer->expires = expires;
    creel_cache_timer_start(&shard->timers, timer, may_queue);
    creel_cache_lower_due(change->cache, shard, expires);
    return CREEL_OK;
}

creel_status creel_cache_set_ttl(creel_cache *cache, creel_key key, creel_timeout ttl)
{
    creel_cache_change change;
    creel_cache_entry *entry;
    creel_status status = begin_on_key(&change, cache, key, true, &entry);
    if (status != CREEL_OK)
        return status;
    status = entry ? set_entry_ttl(&change, entry, creel_cache_own_ttl(cache, ttl)) : CREEL_NOT_FOUND;
    creel_change_unlock_and_expire(&change);
    return status;
}

/* Only a clock that reads below zero can leave more time than fits. */
static int64_t time_left(creel_cache_change *change, int64_t end)
{
    int64_t left;
    if (end == CREEL_NEVER)
        return INT64_MAX;
    return __builtin_sub_overflow(end, creel_change_now(change), &left) ? INT64_MAX : left;
}

creel_status creel_cache_get_ttl(creel_cache *cache, creel_key key, int64_t *left_ns)
{
    creel_cache_change change;
    creel_cache_entry *entry;
    const creel_status status = begin_on_key(&change, cache, key, left_ns, &entry);
    if (status != CREEL_OK)
        return status;
    const bool found = entry != NULL;
    if (found)
        *left_ns = time_left(&change, creel_cache_entry_ttl_end(&cache->shape, entry));
    creel_change_unlock_and_expire(&change);
    return found ? CREEL_OK : CREEL_NOT_FOUND;
}
