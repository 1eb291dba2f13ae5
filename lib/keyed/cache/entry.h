/* A cache entry is one block, which never moves. It has only the parts that it needs, in this order:
 *
 *     value | timer | idle time | time to refresh | weight | header | key | NUL
 *
 * The value comes first to get the block's alignment. The cache's options decide the parts before the header,
 * except that each entry has a timer only if it has a TTL. An entry's address is its header's. */
#ifndef CREEL_LIB_KEYED_CACHE_ENTRY_H
#define CREEL_LIB_KEYED_CACHE_ENTRY_H

#include "base/bytes.h"
#include "base/clock.h"
#include "base/link.h"
#include "base/memory.h"

#include <creel/cache.h>

typedef struct creel_cache_entry {
    _Alignas(8) creel_link link; /* in an eviction queue */
    uint32_t hash;
    union {
        struct {
            unsigned uses : 2, is_in_main : 1; /* for the adaptive policy */
            unsigned has_timer : 1;
            unsigned fate : 3; /* once it has left the cache: a creel_cause, or one of those below */
            unsigned key_size : 25;
        };
        uint32_t bits; /* all of those, for a hit that takes no lock */
    };
} creel_cache_entry;
_Static_assert(CREEL_KEY_MAX < 1 << 25, "key_size must hold any key's size");

/* Fates that on_remove is not told of. */
enum {
    CREEL_FATE_DROPPED = CREEL_REMOVED + 1,
    CREEL_FATE_MOVED /* the value lives on elsewhere */
};

typedef struct creel_cache_timer {
    _Alignas(8) int64_t expires; /* unless it is CREEL_NEVER, the entry is in its shard's timers */
    union {
        creel_link link;
        struct {
            creel_link *null; /* in place of `link.next`, which tells the two apart */
            size_t index;
        } heap;
    };
} creel_cache_timer;

typedef struct creel_cache_idle {
    _Alignas(8) int64_t expires;
    creel_link link; /* in its shard's timers */
} creel_cache_idle;

/* How many bytes before the header each part starts, or 0 for a part that this cache's entries lack. */
typedef struct creel_cache_shape {
    uint32_t weight, stale_at, idle, timer;
    uint32_t value[2]; /* without a timer, and with one */
} creel_cache_shape;

static inline creel_cache_shape creel_cache_shape_for(const creel_cache_options *options, size_t value_size)
{
    creel_cache_shape shape = {0};
    const uint32_t value_span = (uint32_t)(value_size + 7) / 8 * 8;
    uint32_t before = 0;
    if (options->weigh)
        shape.weight = before += 8;
    if (options->refresh_ns > 0)
        shape.stale_at = before += 8;
    if (options->idle_ns > 0)
        shape.idle = before += sizeof(creel_cache_idle);
    shape.timer = before + (uint32_t)sizeof(creel_cache_timer);
    shape.value[0] = before + value_span;
    shape.value[1] = shape.timer + value_span;
    return shape;
}

static CREEL_INLINE void *creel_cache_entry_part(const creel_cache_entry *entry, uint32_t bytes_before)
{
    return (char *)entry - bytes_before;
}

static CREEL_INLINE creel_cache_entry *creel_cache_entry_at(const creel_link *link)
{
    return CREEL_CONTAINER_OF(link, creel_cache_entry, link);
}

static CREEL_INLINE creel_key creel_cache_entry_key(const creel_cache_entry *entry)
{
    return creel_bytes(entry + 1, entry->key_size);
}

static CREEL_INLINE void *creel_cache_entry_value(const creel_cache_shape *shape,
                                                  const creel_cache_entry *entry)
{
    return creel_cache_entry_part(entry, shape->value[entry->has_timer]);
}

static CREEL_INLINE size_t creel_cache_entry_weight(const creel_cache_shape *shape,
                                                    const creel_cache_entry *entry)
{
    return shape->weight ? *(size_t *)creel_cache_entry_part(entry, shape->weight) : 1;
}

/* These three are only for an entry that has the part. */

static CREEL_INLINE int64_t *creel_cache_entry_stale_at(const creel_cache_shape *shape,
                                                        const creel_cache_entry *entry)
{
    return creel_cache_entry_part(entry, shape->stale_at);
}

static CREEL_INLINE creel_cache_idle *creel_cache_entry_idle(const creel_cache_shape *shape,
                                                             const creel_cache_entry *entry)
{
    return creel_cache_entry_part(entry, shape->idle);
}

static CREEL_INLINE creel_cache_timer *creel_cache_entry_timer(const creel_cache_shape *shape,
                                                               const creel_cache_entry *entry)
{
    return creel_cache_entry_part(entry, shape->timer);
}

/* When its TTL ends, or CREEL_NEVER. */
static CREEL_INLINE int64_t creel_cache_entry_ttl_end(const creel_cache_shape *shape,
                                                      const creel_cache_entry *entry)
{
    return entry->has_timer ? creel_cache_entry_timer(shape, entry)->expires : CREEL_NEVER;
}

/* When it expires, by its TTL or by being idle, or CREEL_NEVER. */
static CREEL_INLINE int64_t creel_cache_entry_deadline(const creel_cache_shape *shape,
                                                       const creel_cache_entry *entry)
{
    const int64_t ttl_end = creel_cache_entry_ttl_end(shape, entry);
    return shape->idle ? creel_earlier(ttl_end, creel_cache_entry_idle(shape, entry)->expires) : ttl_end;
}

/* Fills in a header, and copies the key to the bytes after it. */
static CREEL_INLINE void creel_cache_entry_init(creel_cache_entry *entry, creel_key key, bool has_timer)
{
    *entry = (creel_cache_entry){.key_size = key.size & ((1 << 25) - 1)};
    /* In the initializer, GCC would store this bit's byte and then load its whole word, which stalls. */
    if (has_timer)
        entry->has_timer = true;
    creel_move(entry + 1, key.data, key.size);
    ((char *)(entry + 1))[key.size] = '\0';
}

/* A block for an entry, or NULL. It fits any key of as many whole words. */
static CREEL_INLINE creel_cache_entry *creel_cache_entry_alloc(const creel_cache_shape *shape,
                                                               size_t key_size, bool has_timer)
{
    const size_t before = shape->value[has_timer];
    char *block = creel_alloc(before + sizeof(creel_cache_entry) + creel_key_room(key_size));
    return block ? (creel_cache_entry *)(void *)(block + before) : NULL;
}

/* Does not drop the value. `entry` may be NULL. */
static CREEL_INLINE void creel_cache_entry_free(const creel_cache_shape *shape, creel_cache_entry *entry)
{
    if (entry)
        creel_free(creel_cache_entry_value(shape, entry));
}

/* Entries that are in no queue, in order, linked by `link.next`. It starts zeroed. */
typedef struct creel_cache_chain {
    creel_link *first, *last;
} creel_cache_chain;

static CREEL_INLINE void creel_cache_chain_append(creel_cache_chain *chain, creel_cache_entry *entry)
{
    entry->link.next = NULL;
    if (chain->first)
        chain->last->next = &entry->link;
    else
        chain->first = &entry->link;
    chain->last = &entry->link;
}

/* Removes the first entry and returns it, or NULL. */
static CREEL_INLINE creel_cache_entry *creel_cache_chain_take(creel_cache_chain *chain)
{
    creel_link *link = chain->first;
    if (!link)
        return NULL;
    chain->first = link->next;
    return creel_cache_entry_at(link);
}

#endif
