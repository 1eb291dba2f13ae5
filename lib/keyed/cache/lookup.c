/* The calls that read one key. */
#include "keyed/cache/load.h"
#include "keyed/unlocked.h"

#include <errno.h>

enum lookup_purpose {
    TO_PEEK,
    TO_GET,
    TO_GET_FRESH /* a hit on an entry that is due for refresh counts, but gives CREEL_NOT_FOUND */
};

static CREEL_INLINE creel_status read_cached_value(const creel_cache *cache, const creel_cache_entry *entry,
                                                   void *value)
{
    return creel_item_read(&cache->type, cache, value, creel_cache_entry_value(&cache->shape, entry));
}

/* `entry` is live, or NULL. */
static CREEL_INLINE void count_lookup(const creel_cache *cache, creel_cache_shard *shard,
                                      creel_cache_entry *entry, uint32_t hash)
{
    CREEL_ASSERT_HELD(&shard->mutex);
    if (entry) {
        shard->hits++;
        creel_cache_order_touch(&shard->order, cache->options.policy, entry);
    } else {
        shard->misses++;
        creel_ghosts_prefetch(&shard->order.ghosts, hash); /* for the put that usually follows */
    }
}

/* The exact clock is most of what a TTL would cost a hit. So this asks the coarse one whether time can be
 * ignored: the entry, if there is one, is well short of its deadline, and no other is due for release. */
static CREEL_INLINE bool is_far_from_deadlines(const creel_cache *cache, const creel_cache_entry *entry,
                                               int64_t due, bool wants_fresh)
{
    const creel_cache_shape *shape = &cache->shape;
    if (cache->options.now || shape->idle)
        return false;
    const int64_t coarse = creel_boot_time_coarse();
    const int64_t latest = coarse + CREEL_COARSE_LAG;
    if (entry && wants_fresh && latest >= *creel_cache_entry_stale_at(shape, entry))
        return false;
    return latest < due || (coarse < due && (!entry || latest < creel_cache_entry_ttl_end(shape, entry)));
}

static CREEL_NOINLINE void unlock_and_expire(creel_cache *cache, creel_cache_shard *shard,
                                             creel_cache_entry *expired, int64_t now)
{
    creel_cache_change change;
    creel_change_init(&change, cache);
    change.shard = shard;
    change.now = now;
    change.has_time = true;
    if (expired)
        creel_change_remove(&change, shard, expired, CREEL_EXPIRED);
    creel_change_unlock_and_expire(&change);
}

static int64_t stale_time(const creel_cache_shape *shape, const creel_cache_entry *entry,
                          enum lookup_purpose purpose)
{
    return purpose == TO_GET_FRESH && shape->stale_at ? *creel_cache_entry_stale_at(shape, entry)
                                                      : CREEL_NEVER;
}

/* The rest of a look-up that needs the exact time. */
static CREEL_NOINLINE creel_status look_up_in_time(creel_cache *cache, creel_cache_shard *shard,
                                                   creel_cache_entry *entry, uint32_t hash, void *value,
                                                   enum lookup_purpose purpose)
{
    const creel_cache_shape *shape = &cache->shape;
    const int64_t deadline = entry ? creel_cache_entry_deadline(shape, entry) : CREEL_NEVER;
    const int64_t now = creel_cache_now_locked(cache);
    creel_cache_entry *live = now >= deadline ? NULL : entry;
    const creel_status status = live && now < stale_time(shape, live, purpose)
                                    ? read_cached_value(cache, live, value)
                                    : CREEL_NOT_FOUND;
    if (purpose != TO_PEEK && status != CREEL_NO_MEMORY) {
        count_lookup(cache, shard, live, hash);
        if (live && shape->idle)
            creel_cache_timers_touch(&shard->timers, creel_cache_entry_idle(shape, live),
                                     creel_time_add(now, cache->options.idle_ns));
    }
    if (CREEL_UNLIKELY(now >= (int64_t)creel_gauge_read(&cache->due)))
        unlock_and_expire(cache, shard, live || purpose == TO_PEEK ? NULL : entry, now);
    else
        creel_cache_unlock_shard(cache, shard);
    return status;
}

static CREEL_INLINE bool needs_exact_time(creel_cache *cache, const creel_cache_entry *entry,
                                          enum lookup_purpose purpose)
{
    const int64_t due = (int64_t)creel_gauge_read(&cache->due);
    const bool wants_fresh = purpose == TO_GET_FRESH && cache->shape.stale_at;
    return (due != CREEL_NEVER || wants_fresh) && !is_far_from_deadlines(cache, entry, due, wants_fresh);
}

static CREEL_INLINE creel_status lock_and_look_up(creel_cache *cache, const creel_cache_probe *probe,
                                                  void *value, enum lookup_purpose purpose)
{
    creel_cache_shard *shard = creel_cache_lock_zone_for(cache, probe->hash, true);
    creel_table *table = creel_cache_table_of(shard, probe->hash);
    if (creel_cache_wants_prefetch(shard))
        creel_cache_table_prefetch(table, probe->hash);
    creel_cache_entry *entry = creel_cache_table_find(table, &cache->secret, *probe);
    if (needs_exact_time(cache, entry, purpose))
        return look_up_in_time(cache, shard, entry, probe->hash, value, purpose);
    const creel_status status = entry ? read_cached_value(cache, entry, value) : CREEL_NOT_FOUND;
    if (purpose != TO_PEEK && status != CREEL_NO_MEMORY)
        count_lookup(cache, shard, entry, probe->hash);
    creel_cache_unlock_shard(cache, shard);
    return status;
}

/* Whether no entry has expired, and this one is fresh. The user's clock may be read only under a lock. */
static CREEL_NOINLINE bool is_in_time(creel_cache *cache, const creel_cache_entry *entry,
                                      enum lookup_purpose purpose)
{
    return !cache->options.now &&
           creel_boot_time() < creel_earlier((int64_t)creel_gauge_read(&cache->due),
                                             stale_time(&cache->shape, entry, purpose));
}

struct cache_peek {
    const creel_version_word *version; /* the shard's, for a cache leaves its groups' alone */
    uint32_t seen;
    creel_key key;
    creel_cache_entry *entry;
};

static CREEL_INLINE bool peek_at_entry(const void *slot, const creel_version_word *version, uint32_t seen,
                                       void *ctx)
{
    (void)version, (void)seen;
    struct cache_peek *peek = ctx;
    creel_cache_entry *entry = CREEL_READ_ONCE(*(creel_cache_entry *const *)slot);
    peek->entry = entry;
    return creel_version_validate(peek->version, peek->seen) &&
           creel_cache_slot_has_key((const void *)&entry, &peek->key);
}

/* Gives a live entry whose value it has copied to `copy`, or NULL if the caller must lock. The caller has a
 * stripe. A put may reuse the entry's block for another key, which the last validation would show. */
static CREEL_INLINE creel_cache_entry *find_unlocked(creel_cache *cache, creel_cache_probe probe, void *copy,
                                                     size_t size, enum lookup_purpose purpose)
{
    const creel_cache_shard *shard = creel_cache_shard_of(cache, probe.hash);
    struct cache_peek peek = {&shard->version, creel_version_begin_read(&shard->version), probe.key, NULL};
    const creel_table *shared = &shard->table;
    if (CREEL_UNLIKELY(CREEL_READ_ONCE(shard->table_mask) != 0)) {
        if (!creel_version_validate(peek.version, peek.seen))
            return NULL;
        shared = creel_cache_table_of(shard, probe.hash); /* which changes only once */
    }
    const creel_table table = {.groups = CREEL_READ_ONCE(shared->groups),
                               .group_count = CREEL_READ_ONCE(shared->group_count),
                               .salt = CREEL_READ_ONCE(shared->salt)};
    if (CREEL_UNLIKELY(!creel_version_validate(peek.version, peek.seen) || !table.groups))
        return NULL;
    const uint64_t hash = creel_cache_table_hash(&cache->secret, table.salt, probe);
    creel_table_prefetch_slot((uintptr_t)table.groups, table.group_count, CREEL_CACHE_SLOT, hash);
    if (creel_table_peek(&table, CREEL_CACHE_SLOT, hash, peek_at_entry, &peek) != CREEL_PEEK_HIT ||
        (needs_exact_time(cache, peek.entry, purpose) && !is_in_time(cache, peek.entry, purpose)))
        return NULL;
    creel_version_copy(copy, creel_cache_entry_value(&cache->shape, peek.entry), size);
    return creel_version_validate(peek.version, peek.seen) ? peek.entry : NULL;
}

static CREEL_NOINLINE creel_status look_up_locking(creel_cache *cache, creel_key key, uint32_t hash,
                                                   void *value, enum lookup_purpose purpose)
{
    return lock_and_look_up(cache, &(creel_cache_probe){key, hash}, value, purpose);
}

/* Anything but a hit is settled under the lock. */
static CREEL_INLINE creel_status hit_or_lock(creel_cache *cache, creel_key key, uint32_t hash, void *value,
                                             void *copy, size_t size, enum lookup_purpose purpose)
{
    creel_reader *reader = creel_readers_enter(&cache->readers);
    if (CREEL_UNLIKELY(!reader))
        return look_up_locking(cache, key, hash, value, purpose);
    creel_cache_entry *entry = find_unlocked(cache, (creel_cache_probe){key, hash}, copy, size, purpose);
    if (entry && purpose != TO_PEEK) {
        creel_cache_touch_unlocked(entry);
        creel_reader_tally(reader);
    }
    creel_reader_leave(reader);
    if (entry && value)
        creel_move(value, copy, size);
    return entry ? CREEL_OK : look_up_locking(cache, key, hash, value, purpose);
}

static CREEL_NOINLINE creel_status look_up_any_size(creel_cache *cache, creel_key key, uint32_t hash,
                                                    void *value, enum lookup_purpose purpose)
{
    CREEL_ITEM_BUFFER(copy, cache->type.size);
    return hit_or_lock(cache, key, hash, value, copy, cache->type.size, purpose);
}

static CREEL_NOINLINE creel_status look_up_word(creel_cache *cache, creel_key key, uint32_t hash, void *value,
                                                enum lookup_purpose purpose)
{
    return hit_or_lock(cache, key, hash, value, &(uintptr_t){0}, sizeof(uintptr_t), purpose);
}

static CREEL_INLINE creel_status look_up(creel_cache *cache, const creel_cache_probe *probe, void *value,
                                         enum lookup_purpose purpose)
{
    if (!creel_readers_stripes(&cache->readers))
        return lock_and_look_up(cache, probe, value, purpose);
    return (cache->type.size == sizeof(uintptr_t) ? look_up_word : look_up_any_size)(
        cache, probe->key, probe->hash, value, purpose);
}

static CREEL_INLINE creel_status check_and_look_up(creel_cache *cache, creel_key key, void *value,
                                                   enum lookup_purpose purpose)
{
    const creel_status status =
        creel_check_keyed_call(cache, key, cache && (!value || creel_type_is_readable(&cache->type)));
    if (status != CREEL_OK)
        return status;
    const creel_cache_probe probe = creel_cache_probe_for(&cache->secret, key);
    return look_up(cache, &probe, value, purpose);
}

creel_status creel_cache_get(creel_cache *cache, creel_key key, void *value)
{
    return check_and_look_up(cache, key, value, TO_GET);
}

creel_status creel_cache_peek(creel_cache *cache, creel_key key, void *value)
{
    return check_and_look_up(cache, key, value, TO_PEEK);
}

static void cache_loader_cancelled(creel_flight *flight)
{
    creel_cache_load *load = CREEL_CONTAINER_OF(flight, creel_cache_load, flight);
    creel_cache_abandon(load);
    creel_free(load);
}

/* The three ways to end a miss. Each is called with the key's shard locked, and unlocks it. None releases
 * expired entries first, because their callbacks could ask for the key that is being loaded. */

static creel_status load_in_this_thread(creel_cache_change *change, creel_cache_load *load, void *value)
{
    creel_change_start_load(change, load);
    creel_change_unlock(change);
    creel_status status = creel_flight_run(&load->flight, creel_cache_call_loader, cache_loader_cancelled);
    status = creel_cache_land(load, status, value);
    const int error = errno;
    creel_free(load);
    errno = error;
    return status;
}

static creel_status serve_entry(creel_cache_change *change, const creel_cache_entry *entry, void *value,
                                bool refreshes_on_pool)
{
    const creel_cache *cache = change->cache;
    const creel_status status = read_cached_value(cache, entry, value);
    creel_cache_load *load =
        status == CREEL_OK && refreshes_on_pool
            ? creel_change_add_load(change, cache->options.reload, cache->options.ctx, true)
            : NULL;
    if (load)
        load->is_on_pool = true;
    creel_change_unlock(change);
    if (load)
        creel_cache_submit_refresh(load);
    return status;
}

/* Waiters sleep under a mutex of the whole cache, because a split may move their load to another shard. */
static bool await_load(creel_cache_change *change, creel_cache_load *load, creel_ticket *ticket,
                       int64_t deadline)
{
    creel_mutex *mutex = &change->cache->loads_mutex;
    load->has_waiters = true;
    creel_mutex_lock(mutex);
    creel_mutex_unlock(&change->shard->mutex);
    const bool is_answered = creel_flight_await(&load->flight, ticket, deadline);
    creel_mutex_unlock(mutex);
    return is_answered;
}

/* The key's running load, unless it is overdue, or is on a pool that is the parent process's or where a miss
 * might wait behind other tasks. */
static creel_cache_load *find_current_load(creel_cache_change *change, bool is_miss)
{
    creel_cache_load *load = creel_change_find_load(change);
    if (!load)
        return NULL;
    const bool is_out_of_reach = load->is_on_pool && (is_miss || !creel_cache_has_pool(change->cache));
    if (!is_out_of_reach && !creel_change_has_reached(change, load->overdue_at))
        return load;
    creel_change_disown_load(change, change->shard, load);
    return NULL;
}

static CREEL_NOINLINE creel_status load_or_wait(creel_cache *cache, creel_cache_probe probe, void *value,
                                                creel_load_fn function, void *ctx, int64_t deadline)
{
    creel_ticket ticket = {.value = value};
    for (;;) {
        creel_cache_change change;
        creel_change_begin(&change, cache, probe);
        const creel_cache_entry *entry = creel_change_find(&change);
        if (change.deferred.leaving.first) { /* it had expired, and on_remove must run unlocked */
            creel_change_unlock_and_expire(&change);
            continue;
        }
        creel_cache_load *running = find_current_load(&change, !entry);
        if (running && !entry) {
            if (await_load(&change, running, &ticket, deadline))
                return ticket.status;
            continue;
        }
        const bool needs_refresh =
            entry && !running && cache->shape.stale_at &&
            creel_change_has_reached(&change, *creel_cache_entry_stale_at(&cache->shape, entry));
        if (entry && (!needs_refresh || creel_cache_has_pool(cache)))
            return serve_entry(&change, entry, value, needs_refresh);
        creel_cache_load *load = creel_change_add_load(&change, function, ctx, needs_refresh);
        if (load)
            return load_in_this_thread(&change, load, value);
        if (entry)
            return serve_entry(&change, entry, value, false);
        creel_change_unlock(&change);
        return CREEL_NO_MEMORY;
    }
}

creel_status creel_cache_get_or_load(creel_cache *cache, creel_key key, void *value, creel_load_fn load,
                                     void *ctx, creel_timeout timeout)
{
    creel_status status = creel_check_keyed_call(cache, key,
                                                 load && cache && creel_item_is_given(&cache->type, value) &&
                                                     creel_type_is_readable(&cache->type));
    if (status != CREEL_OK)
        return status;
    const creel_cache_probe probe = creel_cache_probe_for(&cache->secret, key);
    status = look_up(cache, &probe, value, TO_GET_FRESH);
    return status == CREEL_NOT_FOUND ? load_or_wait(cache, probe, value, load, ctx, creel_deadline(timeout))
                                     : status;
}
