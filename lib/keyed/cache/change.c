/* Storing, expiring and evicting entries. */
#include "base/cancel.h"
#include "keyed/cache/internal.h"

/* More than one, so that puts clear expired entries faster than they add new ones. */
enum { EXPIRIES_PER_STORE = 2 };

creel_entry *creel_cache_entry_new(const creel_cache *cache, const creel_probe *probe, const void *value,
                                   creel_timeout ttl)
{
    const creel_cache_options *options = &cache->options;
    const bool is_extended = ttl.ns != CREEL_NEVER || options->refresh_ns > 0 || options->weigh;
    const bool shows_key = options->weigh || options->on_remove; /* and so needs its NUL */
    const size_t before = (is_extended ? sizeof(creel_extension) : 0) + sizeof(creel_cache_link);
    unsigned char *block = creel_alloc(before + creel_entry_size(probe) + shows_key);
    if (!block)
        return NULL;
    creel_entry *entry = (creel_entry *)(void *)(block + before);
    unsigned char *after_key = creel_entry_init(entry, probe);
    if (shows_key)
        *after_key = '\0';
    creel_move(entry->value, value, cache->type.size);
    if (!is_extended)
        return entry;

    size_t weight = 1;
    if (options->weigh) {
        const creel_cancel_state state = creel_cancel_defer();
        weight = options->weigh(creel_entry_key(entry, cache->type.size), entry->value, options->ctx);
        creel_cancel_restore(state);
    }
    entry->is_extended = true;
    *creel_entry_extension(entry) =
        (creel_extension){.expires = CREEL_NEVER, .stale_at = CREEL_NEVER, .weight = weight > 0 ? weight : 1};
    return entry;
}

void creel_cache_entry_free(creel_entry *entry)
{
    if (entry)
        creel_free(entry->is_extended ? (void *)creel_entry_extension(entry)
                                      : (void *)creel_entry_link(entry));
}

int64_t creel_cache_now_locked(const creel_cache *cache)
{
    if (!cache->options.now)
        return creel_now();
    const void *outer = creel_guard_enter(cache);
    const int64_t now = cache->options.now(cache->options.ctx);
    creel_guard_leave(outer);
    return creel_earlier(now, CREEL_NEVER - 1);
}

void creel_change_init(creel_change *change, creel_cache *cache)
{
    *change = (creel_change){.cache = cache};
    creel_link_init(&change->leaving);
}

void creel_change_begin(creel_change *change, creel_cache *cache)
{
    creel_change_init(change, cache);
    creel_mutex_lock_with(cache->mutex, creel_cache_backoff(cache));
}

int64_t creel_change_now(creel_change *change)
{
    if (!change->has_time)
        change->now = creel_cache_now_locked(change->cache);
    change->has_time = true;
    return change->now;
}

static bool has_ttl(const creel_entry *entry)
{
    return entry->is_extended && creel_entry_extension(entry)->expires != CREEL_NEVER;
}

static creel_table *table_of(const creel_cache *cache, uint32_t hash)
{
    return &creel_shard_of(&cache->shards, hash)->table;
}

creel_entry *creel_change_find(creel_change *change, const creel_probe *probe)
{
    creel_entry *entry = creel_table_find(table_of(change->cache, probe->hash), probe);
    if (!entry || !has_ttl(entry) || creel_change_now(change) < creel_entry_extension(entry)->expires)
        return entry;
    creel_change_remove(change, entry, CREEL_EXPIRED);
    return NULL;
}

void creel_change_remove(creel_change *change, creel_entry *entry, int fate)
{
    creel_cache *cache = change->cache;
    if (cache->options.policy == CREEL_ADAPTIVE)
        creel_adaptive_remove(&cache->adaptive, entry);
    else
        creel_link_remove(creel_entry_link(entry));
    if (has_ttl(entry)) {
        creel_entry *same;
        creel_heap_remove(&cache->expiry, creel_entry_extension(entry)->heap_index, (void *)&same);
    }
    cache->weight -= creel_entry_weight(entry);
    cache->evictions += fate == CREEL_EVICTED;
    if (fate == CREEL_EXPIRED)
        cache->expirations++;
    entry->tag = (uint8_t)fate;
    creel_link_append(&change->leaving, creel_entry_link(entry));
    change->shards |= creel_shard_bit(&cache->shards, entry->hash);
}

size_t creel_change_expire(creel_change *change, size_t most)
{
    const creel_heap *expiry = &change->cache->expiry;
    size_t count = 0;
    for (; count < most && expiry->count > 0 && creel_heap_at(expiry, 0)->rank <= creel_change_now(change);
         count++)
        creel_change_remove(change, *(creel_entry **)(void *)creel_heap_at(expiry, 0)->item, CREEL_EXPIRED);
    return count;
}

creel_entry *creel_change_victim(creel_change *change)
{
    creel_cache *cache = change->cache;
    if (cache->options.policy == CREEL_ADAPTIVE)
        return creel_adaptive_victim(&cache->adaptive, cache->capacity);
    return creel_entry_at(cache->lru.next);
}

void creel_change_make_room(creel_change *change, size_t extra)
{
    while (change->cache->weight > change->cache->capacity - extra)
        if (creel_change_expire(change, 1) == 0)
            creel_change_remove(change, creel_change_victim(change), CREEL_EVICTED);
}

/* Sets the entry's times, and makes sure that it can go in. */
static creel_status prepare(creel_change *change, creel_entry *entry, creel_timeout ttl)
{
    creel_cache *cache = change->cache;
    if (!entry)
        return CREEL_NO_MEMORY;
    if (entry->is_extended) {
        creel_extension *extension = creel_entry_extension(entry);
        if (extension->weight > cache->capacity)
            return CREEL_TOO_BIG;
        if (cache->options.refresh_ns > 0)
            extension->stale_at = creel_time_add(creel_change_now(change), cache->options.refresh_ns);
        if (ttl.ns != CREEL_NEVER)
            extension->expires = creel_timeout_end(ttl, creel_change_now(change));
        if (has_ttl(entry) && !creel_heap_reserve(&cache->expiry, 1))
            return CREEL_NO_MEMORY;
    }
    return creel_table_has_room(table_of(cache, entry->hash)) ? CREEL_OK : CREEL_NO_MEMORY;
}

static void admit(creel_change *change, creel_entry *entry)
{
    creel_cache *cache = change->cache;
    creel_change_expire(change, EXPIRIES_PER_STORE);
    creel_change_make_room(change, creel_entry_weight(entry));
    if (cache->options.policy == CREEL_ADAPTIVE)
        creel_adaptive_admit(&cache->adaptive, entry, cache->capacity);
    else
        creel_link_append(&cache->lru, creel_entry_link(entry));
    if (has_ttl(entry))
        creel_heap_push(&cache->expiry, creel_entry_extension(entry)->expires, (const void *)&entry);
    cache->weight += creel_entry_weight(entry);
    change->arriving = entry;
    change->shards |= creel_shard_bit(&cache->shards, entry->hash);
}

creel_status creel_change_store(creel_change *change, const creel_probe *probe, creel_entry *entry,
                                creel_timeout ttl)
{
    creel_entry *old = creel_change_find(change, probe);
    const creel_status status = prepare(change, entry, ttl);
    if (old && status == CREEL_OK) {
        entry->tag = old->tag;
        creel_hint_write(&entry->uses, creel_hint_read(&old->uses));
        creel_adaptive_touch(entry);
    }
    if (old)
        creel_change_remove(change, old, status == CREEL_OK ? CREEL_REPLACED : CREEL_REMOVED);
    if (status != CREEL_OK)
        return status;

    if (has_ttl(entry) && creel_entry_extension(entry)->expires <= change->now) {
        change->cache->expirations++;
        entry->tag = CREEL_EXPIRED;
        change->stillborn = entry;
    } else {
        admit(change, entry);
    }
    return CREEL_OK;
}

static void dispose(const creel_cache *cache, creel_entry *entry)
{
    if (cache->options.on_remove && entry->tag <= CREEL_REMOVED) {
        const creel_cancel_state state = creel_cancel_defer();
        cache->options.on_remove(creel_entry_key(entry, cache->type.size), entry->value,
                                 (creel_cause)entry->tag, cache->options.ctx);
        creel_cancel_restore(state);
    }
    if (entry->tag != CREEL_POPPED)
        creel_item_drop(&cache->type, entry->value);
    creel_cache_entry_free(entry);
}

void creel_change_apply(creel_change *change)
{
    const creel_cache *cache = change->cache;
    if (change->shards == 0)
        return;
    const creel_shard_set shards = creel_cache_unheld(cache, change->shards);
    change->shards = 0;
    creel_shards_lock(&cache->shards, shards);
    CREEL_FOR_EACH_LINK (link, &change->leaving)
        creel_table_remove(table_of(cache, creel_entry_at(link)->hash), creel_entry_at(link));
    if (change->arriving)
        creel_table_insert(table_of(cache, change->arriving->hash), change->arriving);
    creel_shards_unlock(&cache->shards, shards);
}

void creel_change_commit(creel_change *change)
{
    const creel_cache *cache = change->cache;
    creel_change_apply(change);
    creel_unlock_and_wake(cache->mutex, &change->wakeups);
    for (creel_link *link = change->leaving.next, *next; link != &change->leaving; link = next) {
        next = link->next;
        dispose(cache, creel_entry_at(link));
    }
    if (change->stillborn)
        dispose(cache, change->stillborn);
}
