/* The counter's main table. */
#include "keyed/counter/internal.h"

creel_entry *creel_counter_insert(const creel_counter *counter, const creel_probe *probe)
{
    creel_table *table = &creel_shard_of(&counter->shards, probe->hash)->table;
    creel_entry *entry = creel_table_reserve(table) ? creel_entry_new(probe) : NULL;
    if (entry) {
        *creel_count_of(entry) = 0;
        creel_table_insert(table, entry);
    }
    return entry;
}

void creel_sum_add(uint64_t sum[2], uint64_t low, uint64_t high)
{
    sum[0] += low;
    sum[1] += high + (sum[0] < low);
}

void creel_counter_store(const creel_counter *counter, creel_entry *entry, int64_t count)
{
    creel_shard *shard = creel_shard_of(&counter->shards, entry->hash);
    const int64_t before = *creel_count_of(entry);
    creel_sum_add(shard->tallies, (uint64_t)count - (uint64_t)before, count < before ? UINT64_MAX : 0);
    *creel_count_of(entry) = count;
    if (count == 0 && entry->tag == 0) {
        creel_table_remove(&shard->table, entry);
        creel_free(entry);
    }
}
