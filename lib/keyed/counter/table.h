/* The counter's main table: shards whose values are a count, and the number of stripes' slots that hold adds
 * back for it. An entry stays while any do, even at 0, so that emptying a slot never allocates. */
#ifndef CREEL_LIB_KEYED_COUNTER_TABLE_H
#define CREEL_LIB_KEYED_COUNTER_TABLE_H

#include "keyed/shards.h"

/* An int64_t, which is not aligned, and a byte. */
enum { CREEL_COUNT_BYTES = sizeof(int64_t) + 1 };

/* One key's place. Its shard is locked, or else the whole counter is held. */
typedef struct creel_count_access {
    creel_shards *shards;
    creel_shard *shard;
    const creel_map_key *key;
    creel_map_entry entry;
} creel_count_access;

static CREEL_INLINE int64_t creel_count_read(const void *value)
{
    int64_t count = 0;
    if (value)
        memcpy(&count, value, sizeof count);
    return count;
}

static CREEL_INLINE uint8_t *creel_count_pins(void *value)
{
    return (uint8_t *)value + sizeof(int64_t);
}

static CREEL_INLINE void creel_count_find(creel_count_access *access, creel_shards *shards,
                                          creel_shard *shard, const creel_map_key *key)
{
    access->shards = shards;
    access->shard = shard;
    access->key = key;
    creel_map_find(&shard->map, &shards->layout, key, &access->entry);
}

/* Adds to a signed 128-bit number. */
static CREEL_INLINE void creel_sum_add(creel_words *sum, uint64_t low, uint64_t high)
{
    sum->low += low;
    sum->high += high + (sum->low < low);
}

/* Changes the count from `before`, and `sum` by as much. It inserts or removes the entry as needed, and fails
 * only for lack of memory for a missing key. */
static CREEL_INLINE bool creel_count_store(creel_count_access *access, creel_words *sum, int64_t before,
                                           int64_t count)
{
    creel_map *map = &access->shard->map;
    if (!access->entry.value) {
        if (!creel_map_insert(map, &access->shards->layout, access->key, &access->entry))
            return false;
        *creel_count_pins(access->entry.value) = 0;
        creel_shard_update_view(access->shard, access->key->kind);
    }
    creel_sum_add(sum, (uint64_t)count - (uint64_t)before, count < before ? UINT64_MAX : 0);
    memcpy(access->entry.value, &count, sizeof count);
    if (CREEL_UNLIKELY(count == 0) && *creel_count_pins(access->entry.value) == 0) {
        creel_map_remove(map, &access->shards->layout, access->key, &access->entry);
        creel_shard_update_view(access->shard, access->key->kind);
        if (access->key->kind == CREEL_NODE)
            creel_free(access->entry.value);
    }
    return true;
}

#endif
