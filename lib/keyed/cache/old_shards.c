#include "keyed/cache/old_shards.h"

#include "base/host.h"
#include "base/memory.h"
#include "base/random.h"
#include "item/snapshot.h"

/* ThreadSanitizer follows 64 locks held at once, and the caller may hold some of its own. */
enum { MAX_DETECTED_SPREAD = 16 };

size_t creel_spread(size_t per_cpu)
{
    const size_t most = creel_host.detector ? MAX_DETECTED_SPREAD : CREEL_MAX_SHARDS;
    size_t count = 1;
    while (count < most && count < per_cpu * creel_host.cpus)
        count *= 2;
    return count;
}

bool creel_shards_init(creel_shards *shards, size_t count, size_t value_size)
{
    shards->array = creel_alloc_aligned(count * sizeof *shards->array);
    if (!shards->array)
        return false;
    shards->count = (uint32_t)count;
    shards->value_size = (uint32_t)value_size;
    creel_random_bytes(&shards->seed, sizeof shards->seed);
    for (size_t i = 0; i < count; i++)
        creel_mutex_init(&shards->array[i].mutex);
    return true;
}

void creel_shards_destroy(creel_shards *shards)
{
    creel_shards_take(shards);
    for (size_t i = 0; i < shards->count; i++)
        creel_mutex_destroy(&shards->array[i].mutex);
    creel_free(shards->array);
}

size_t creel_shards_size(const creel_shards *shards)
{
    size_t size = 0;
    for (size_t i = 0; i < shards->count; i++)
        size += shards->array[i].table.count;
    return size;
}

creel_entry *creel_shards_next(const creel_shards *shards, const creel_entry *entry)
{
    for (size_t i = entry ? creel_shard_index(shards, entry->hash) : 0; i < shards->count;
         i++, entry = NULL) {
        creel_entry *next = creel_table_next(&shards->array[i].table, entry);
        if (next)
            return next;
    }
    return NULL;
}

creel_snapshot *creel_shards_new_snapshot(const creel_shards *shards, const creel_type *type)
{
    size_t key_bytes = 0;
    CREEL_FOR_EACH_ENTRY (entry, shards)
        key_bytes += creel_key_room(creel_entry_key(entry, shards->value_size).size);
    return creel_snapshot_new_keyed(type, creel_shards_size(shards), key_bytes);
}

creel_entry *creel_shards_take(const creel_shards *shards)
{
    creel_entry *chain = NULL;
    for (size_t i = 0; i < shards->count; i++)
        chain = creel_table_take(&shards->array[i].table, chain);
    return chain;
}

creel_status creel_shards_copy(const creel_shards *shards, const void *container, creel_snapshot *snapshot)
{
    CREEL_FOR_EACH_ENTRY (entry, shards) {
        const creel_key key = creel_entry_key(entry, shards->value_size);
        const creel_status status = creel_snapshot_copy_in(snapshot, container, key, entry->value);
        if (status != CREEL_OK)
            return status;
    }
    return CREEL_OK;
}
