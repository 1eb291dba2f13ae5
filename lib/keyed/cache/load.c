/* get_or_load. A running load lives on its loader's stack, and is found through a record in `loading`. A put,
 * pop or clear disowns it: nobody joins it afterwards, and its value is not stored. */
#include "keyed/cache/internal.h"

#include <errno.h>

struct load {
    creel_flight flight;
    creel_cache *cache;
    creel_load_fn function;
    void *ctx;
    creel_probe probe;   /* its key is the record's copy, which ends in a NUL */
    creel_entry *record; /* its value points back here */
    bool is_disowned;
    creel_load settings;
    creel_entry *entry; /* for the loaded value, if there was memory */
    creel_item_buffer value;
};

static creel_probe record_probe(const creel_probe *probe)
{
    return (creel_probe){probe->key, probe->hash, sizeof(struct load *)};
}

static struct load **load_of(creel_entry *record)
{
    return (struct load **)(void *)record->value;
}

static struct load *find_load(const creel_cache *cache, const creel_probe *probe)
{
    const creel_probe for_record = record_probe(probe);
    creel_entry *record = creel_table_find(&cache->loading, &for_record);
    return record ? *load_of(record) : NULL;
}

static void disown(struct load *load)
{
    if (!load->is_disowned)
        creel_table_remove(&load->cache->loading, load->record);
    load->is_disowned = true;
}

void creel_cache_disown_load(creel_cache *cache, const creel_probe *probe)
{
    struct load *load = find_load(cache, probe);
    if (load)
        disown(load);
}

void creel_cache_disown_loads(creel_cache *cache)
{
    for (creel_entry *record = creel_table_take(&cache->loading, NULL); record; record = record->next)
        (*load_of(record))->is_disowned = true;
}

static bool record_locked(struct load *load)
{
    const creel_probe probe = record_probe(&load->probe);
    creel_table *loading = &load->cache->loading;
    load->record = creel_table_reserve(loading) ? creel_alloc(creel_entry_size(&probe) + 1) : NULL;
    if (!load->record)
        return false;
    *creel_entry_init(load->record, &probe) = '\0';
    *load_of(load->record) = load;
    load->probe.key = creel_entry_key(load->record, probe.value_size);
    creel_table_insert(loading, load->record);
    return true;
}

static creel_status run_loader(creel_flight *flight)
{
    struct load *load = CREEL_CONTAINER_OF(flight, struct load, flight);
    memset(&load->value, 0, load->cache->type.size);
    const creel_status status = load->function(load->probe.key, &load->value, &load->settings, load->ctx);
    if (status == CREEL_OK)
        load->entry = creel_cache_entry_new(load->cache, &load->probe, &load->value, load->settings.ttl);
    return status;
}

static void forget(creel_flight *flight)
{
    struct load *load = CREEL_CONTAINER_OF(flight, struct load, flight);
    disown(load);
    creel_free(load->record);
}

/* The cache gets the loaded value and the caller a copy. Where there can be only one, the caller gets it.
 * True if the loaded value is left over, to be dropped. */
static bool share_value_locked(creel_change *change, struct load *load, void *value)
{
    const creel_type *type = &load->cache->type;
    if (load->is_disowned || creel_item_read(type, load->cache, value, &load->value) != CREEL_OK) {
        creel_move(value, &load->value, type->size);
        return false;
    }
    if (creel_change_store(change, &load->probe, load->entry, load->settings.ttl) != CREEL_OK)
        return true;
    load->entry = NULL;
    return false;
}

/* Called with the policy locked; returns with it unlocked. */
static CREEL_NOINLINE creel_status load_and_unlock(creel_cache *cache, const creel_probe *probe, void *value,
                                                   creel_load_fn function, void *ctx, bool is_refresh)
{
    struct load load;
    load.cache = cache;
    load.function = function;
    load.ctx = ctx;
    load.probe = *probe;
    load.is_disowned = false;
    load.settings = (creel_load){.ttl = creel_cache_default_ttl(cache)};
    load.entry = NULL;
    load.flight.error = 0;

    creel_change change;
    creel_change_init(&change, cache);
    creel_status status = CREEL_NO_MEMORY;
    bool is_left_over = false;
    if (record_locked(&load)) {
        cache->loads++;
        status = creel_flight_run(&load.flight, &cache->flights, 0, run_loader, forget);
        creel_flight_land(&load.flight, status, &load.value, &change.wakeups);
        if (status == CREEL_OK)
            is_left_over = share_value_locked(&change, &load, value);
        else
            cache->load_failures++;
        forget(&load.flight);
    }
    const creel_entry *old = status != CREEL_OK && is_refresh ? creel_change_find(&change, probe) : NULL;
    if (old)
        status = creel_item_read(&cache->type, cache, value, old->value);
    creel_change_commit(&change);

    creel_cache_entry_free(load.entry);
    if (is_left_over)
        creel_item_drop(&cache->type, &load.value);
    if (status == CREEL_SYSTEM)
        errno = load.flight.error;
    return status;
}

static CREEL_NOINLINE creel_status miss(creel_cache *cache, const creel_probe *probe, void *value,
                                        creel_load_fn function, void *ctx, int64_t deadline)
{
    creel_ticket ticket = {.value = value};
    for (;;) {
        creel_change change;
        creel_change_begin(&change, cache);
        const creel_entry *entry = creel_change_find(&change, probe);
        if (!creel_link_is_empty(&change.leaving)) { /* it had expired, and on_remove must run unlocked */
            creel_change_commit(&change);
            continue;
        }
        struct load *running = find_load(cache, probe);
        const bool is_stale = entry && cache->options.refresh_ns > 0 &&
                              creel_change_now(&change) >= creel_entry_extension(entry)->stale_at;
        if (!running && (!entry || is_stale))
            return load_and_unlock(cache, probe, value, function, ctx, is_stale);

        bool is_answered = true;
        if (entry)
            ticket.status = creel_item_read(&cache->type, cache, value, entry->value);
        else
            is_answered = creel_flight_await(&running->flight, &ticket, deadline);
        creel_mutex_unlock(cache->mutex);
        if (is_answered)
            return ticket.status;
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
    const creel_probe probe = creel_shards_probe(&cache->shards, key);
    status = creel_cache_get_fresh(cache, &probe, value);
    return status == CREEL_NOT_FOUND ? miss(cache, &probe, value, load, ctx, creel_deadline(timeout))
                                     : status;
}
