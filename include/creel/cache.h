/* A bounded cache that loads each missing key once. See creel_cache(3), creel_cache_expiry(3) and
 * creel_cache_loading(3). */
#ifndef CREEL_CACHE_H
#define CREEL_CACHE_H

#include <creel/common.h>
#include <creel/pool.h>

CREEL_BEGIN_DECLS

typedef struct creel_cache creel_cache;

typedef enum creel_policy {
    CREEL_LRU,     /* evicts exactly the least recently used entry */
    CREEL_ADAPTIVE /* resists scans, and hits run in parallel */
} creel_policy;

typedef enum creel_cause { CREEL_EVICTED, CREEL_EXPIRED, CREEL_REPLACED, CREEL_REMOVED } creel_cause;

/* `ttl` starts as the cache's, and the loader may change it. */
typedef struct creel_load {
    creel_timeout ttl;
} creel_load;
typedef creel_status (*creel_load_fn)(creel_key key, void *value, creel_load *load, void *ctx);

typedef struct creel_cache_options {
    size_t capacity; /* required: entries, or their total weight */
    creel_policy policy;
    int64_t ttl_ns;     /* 0: entries never expire */
    int64_t refresh_ns; /* past this age one get_or_load reloads, and the others get the old value */
    size_t (*weigh)(creel_key key, const void *value, void *ctx);                      /* 0 counts as 1 */
    void (*on_remove)(creel_key key, const void *value, creel_cause cause, void *ctx); /* before each drop */
    int64_t (*now)(void *ctx);                                                         /* a clock for tests */
    void *ctx;
    int64_t idle_ns;       /* an entry also expires this long after it was last stored or got */
    int64_t retry_ns;      /* after an entry's refresh fails, it gets no other for this long */
    int64_t load_limit_ns; /* a load this old is joined no more, and not stored */
    creel_pool *pool;      /* with `reload`, refreshes run here and nobody waits for one */
    creel_load_fn reload;  /* is given `ctx` */
} creel_cache_options;

typedef struct creel_cache_stats {
    uint64_t hits, misses, loads, load_failures, evictions, expirations;
    size_t size, weight, capacity;
} creel_cache_stats;

CREEL_MUST_CHECK creel_status creel_cache_create_sized(creel_cache **cache, const creel_type *type,
                                                       const creel_cache_options *options,
                                                       size_t options_size);
CREEL_MUST_CHECK static inline creel_status creel_cache_create(creel_cache **cache, const creel_type *type,
                                                               const creel_cache_options *options)
{
    return creel_cache_create_sized(cache, type, options, sizeof *options);
}
void creel_cache_destroy(creel_cache *cache);

/* Both copy the value, unless `value` is NULL. peek leaves the order and the stats alone. */
creel_status creel_cache_get(creel_cache *cache, creel_key key, void *value);
creel_status creel_cache_peek(creel_cache *cache, creel_key key, void *value);
/* A put that is too heavy or out of memory still removes the key's old entry. */
creel_status creel_cache_put(creel_cache *cache, creel_key key, const void *value);
creel_status creel_cache_put_ttl(creel_cache *cache, creel_key key, const void *value, creel_timeout ttl);
/* CREEL_EXISTS if the key has a live entry. Neither ever removes one. */
creel_status creel_cache_add(creel_cache *cache, creel_key key, const void *value);
creel_status creel_cache_add_ttl(creel_cache *cache, creel_key key, const void *value, creel_timeout ttl);
/* Reads and changes one value in one step. A replaced value keeps its expiry time, unless `ttl` is given. A
 * value that cannot be stored is dropped, and the key's old entry goes too. */
creel_status creel_cache_update(creel_cache *cache, creel_key key, creel_update_fn update, void *ctx);
creel_status creel_cache_update_ttl(creel_cache *cache, creel_key key, creel_update_fn update, void *ctx,
                                    creel_timeout ttl);
/* Moves the value out, with no on_remove. A NULL `value` drops it. */
creel_status creel_cache_pop(creel_cache *cache, creel_key key, void *value);

/* Neither is a use of the entry. `left_ns` ignores idle expiry, and is INT64_MAX if there is no TTL. */
creel_status creel_cache_set_ttl(creel_cache *cache, creel_key key, creel_timeout ttl);
creel_status creel_cache_get_ttl(creel_cache *cache, creel_key key, int64_t *left_ns);
/* Releases what has expired. `removed` is optional. */
creel_status creel_cache_expire(creel_cache *cache, size_t *removed);

/* On a miss one caller runs `load`. The others wait, up to their timeouts, and share its result. */
creel_status creel_cache_get_or_load(creel_cache *cache, creel_key key, void *value, creel_load_fn load,
                                     void *ctx, creel_timeout timeout);

/* Both go in steps, while other threads go on. for_each stops when `visit` gives false. remove_if also wins
 * over every load that was running as it began, and `removed` is optional. */
creel_status creel_cache_for_each(creel_cache *cache, creel_entry_fn visit, void *ctx);
creel_status creel_cache_remove_if(creel_cache *cache, creel_entry_fn match, void *ctx, size_t *removed);

/* Evicts the next `count` entries to go. */
creel_status creel_cache_evict(creel_cache *cache, size_t count);
creel_status creel_cache_resize(creel_cache *cache, size_t capacity);
creel_status creel_cache_clear(creel_cache *cache);
size_t creel_cache_size(creel_cache *cache);
/* Under CREEL_LRU, oldest first. */
creel_status creel_cache_snapshot(creel_cache *cache, creel_snapshot **snapshot);

creel_status creel_cache_get_stats_sized(creel_cache *cache, creel_cache_stats *stats, size_t stats_size);
static inline creel_status creel_cache_get_stats(creel_cache *cache, creel_cache_stats *stats)
{
    return creel_cache_get_stats_sized(cache, stats, sizeof *stats);
}

CREEL_END_DECLS

#endif
