#include "keyed/invariants.h"

#include "support/require.h"

#include <stdlib.h>

typedef uint64_t (*place_hash_fn)(creel_place place, const void *ctx);

static bool is_same_slot(const void *slot, const void *wanted)
{
    return slot == wanted;
}

/* A search finds each entry, and taking them all out of a copy of the marks undoes every overflow count that
 * has not reached its limit. Returns the sum of those counts. */
static size_t require_sound_table(const creel_table *table, size_t slot_size, place_hash_fn hash_of,
                                  const void *ctx)
{
    REQUIRE(table->count <= table->limit && table->limit <= table->group_count * CREEL_GROUP_LOAD);
    if (!table->groups) {
        REQUIRE(table->group_count == 0 && table->salt == 0);
        return 0;
    }
    creel_table searched = *table, emptied = *table; /* a search may change the strain */
    emptied.groups = malloc(table->group_count * sizeof *table->groups);
    REQUIRE(emptied.groups);
    memcpy(emptied.groups, table->groups, table->group_count * sizeof *table->groups);
    creel_scan scan = creel_table_scan(table, slot_size);
    for (creel_place place; creel_scan_next(&scan, &place);) {
        const uint64_t hash = hash_of(place, ctx);
        REQUIRE(creel_table_find(&searched, slot_size, hash, is_same_slot, place.slot).slot == place.slot);
        place.mark = (uint8_t *)emptied.groups + (place.mark - (uint8_t *)table->groups);
        creel_table_remove(&emptied, hash, place);
    }
    REQUIRE_EQ(emptied.count, 0);
    size_t passed = 0;
    for (size_t i = 0; i < table->group_count; i++) {
        REQUIRE(!creel_version_is_odd(&table->groups[i].version));
        for (unsigned mark = 1; mark <= UINT8_MAX; mark += 100) { /* one mark for each of the three counts */
            const unsigned count = creel_marks_overflows(&table->groups[i], (uint8_t)mark);
            REQUIRE_EQ(creel_marks_overflows(&emptied.groups[i], (uint8_t)mark),
                       count == CREEL_OVERFLOW_LIMIT ? count : 0);
            passed += count;
        }
    }
    free(emptied.groups);
    return passed;
}

struct map_check {
    creel_shards *shards;
    const creel_shard *shard;
    creel_map_kind kind;
    size_t *key_room;
};

static uint64_t check_map_entry(creel_place place, const void *ctx)
{
    const struct map_check *check = ctx;
    const creel_map_layout *layout = &check->shards->layout;
    creel_key_buffer buffer;
    const creel_key bytes = creel_map_key_at(layout, place, check->kind, buffer.bytes);
    const creel_map_key key = creel_map_key_of(layout, bytes, check->kind);
    const uint64_t hash = creel_map_hash(layout, &key, check->shard->map.tables[check->kind].salt);
    REQUIRE(creel_map_kind_of(layout, bytes.size) == check->kind);
    REQUIRE(creel_shards_at(check->shards, key.hash) == check->shard);
    REQUIRE(check->kind == CREEL_FLAT || creel_node_matches(place.slot, layout->key_offset, hash, bytes));
    *check->key_room += creel_key_room(bytes.size);
    return hash;
}

static void require_exact_view_if_open(const creel_shard *shard)
{
    for (creel_map_kind kind = CREEL_FLAT; creel_shard_is_open(shard) && kind <= CREEL_NODE; kind++) {
        const creel_table viewed = creel_shard_viewed(shard, kind), *table = &shard->map.tables[kind];
        REQUIRE(viewed.groups == table->groups && viewed.group_count == table->group_count &&
                viewed.salt == table->salt);
    }
}

size_t require_sound_shards(creel_shards *shards)
{
    const size_t count = creel_shards_count(shards);
    REQUIRE(count == 1 ? shards->array == &shards->first : creel_map_size(&shards->first.map) == 0);
    size_t passed = 0;
    for (const creel_shard *shard = shards->array; shard < shards->array + count; shard++) {
        size_t key_room = 0;
        for (creel_map_kind kind = CREEL_FLAT; kind <= CREEL_NODE; kind++)
            passed +=
                require_sound_table(&shard->map.tables[kind], creel_map_slot_size(&shards->layout, kind),
                                    check_map_entry, &(struct map_check){shards, shard, kind, &key_room});
        REQUIRE_EQ(shard->map.key_room, key_room);
        require_exact_view_if_open(shard);
    }
    return passed;
}

struct cache_check {
    const creel_cache *cache;
    const creel_table *table;
};

static uint64_t check_cache_slot(creel_place place, const void *ctx)
{
    const struct cache_check *check = ctx;
    const creel_cache_probe probe = creel_cache_probe_of(creel_cache_slot_entry(place.slot));
    REQUIRE_EQ(probe.hash, creel_cache_probe_for(&check->cache->secret, probe.key).hash);
    return creel_cache_table_hash(&check->cache->secret, check->table->salt, probe);
}

static size_t require_sound_cache_table(const creel_cache *cache, const creel_table *table)
{
    return require_sound_table(table, CREEL_CACHE_SLOT, check_cache_slot,
                               &(struct cache_check){cache, table});
}

static void require_in_table(const creel_cache *cache, const creel_cache_shard *shard, creel_table table,
                             const creel_cache_entry *entry)
{
    REQUIRE_EQ(entry->hash & shard->shard_mask, shard->index);
    REQUIRE(creel_cache_table_find(&table, &cache->secret, creel_cache_probe_of(entry)) == entry);
}

struct queue_totals {
    size_t count, weight, key_room, timers;
};

static void check_queue(const creel_cache *cache, const creel_cache_shard *shard, const creel_link *queue,
                        struct queue_totals *totals)
{
    CREEL_FOR_EACH_LINK (link, queue) {
        const creel_cache_entry *entry = creel_cache_entry_at(link);
        REQUIRE(link->next->previous == link && entry->is_in_main == (queue == &shard->order.main));
        require_in_table(cache, shard, *creel_cache_table_of(shard, entry->hash), entry);
        REQUIRE(creel_cache_entry_deadline(&cache->shape, entry) >= shard->due);
        totals->count++;
        totals->weight += creel_cache_entry_weight(&cache->shape, entry);
        totals->key_room += creel_key_room(entry->key_size);
        totals->timers += creel_cache_entry_ttl_end(&cache->shape, entry) != CREEL_NEVER;
    }
}

/* Counts a list of timers or of idle times, which must be in the order of their ends. */
static size_t count_in_order(const creel_link *head, size_t link_offset)
{
    size_t count = 0;
    int64_t previous = INT64_MIN, expires;
    CREEL_FOR_EACH_LINK (link, head) {
        memcpy(&expires, (const char *)link - link_offset, sizeof expires);
        REQUIRE(expires >= previous);
        previous = expires;
        count++;
    }
    return count;
}

static size_t require_sound_cache_shard(const creel_cache *cache, const creel_cache_shard *shard)
{
    struct queue_totals totals = {0};
    check_queue(cache, shard, &shard->order.small, &totals);
    REQUIRE_EQ(totals.weight, shard->order.small_weight);
    check_queue(cache, shard, &shard->order.main, &totals);
    REQUIRE(totals.count == shard->order.count && totals.weight == shard->order.weight);
    REQUIRE_EQ(totals.key_room, shard->key_room);
    REQUIRE_EQ(count_in_order(&shard->timers.queue, offsetof(creel_cache_timer, link)) +
                   shard->timers.heap.count,
               totals.timers);
    REQUIRE_EQ(count_in_order(&shard->timers.idle, offsetof(creel_cache_idle, link)),
               cache->shape.idle ? totals.count : 0);

    size_t in_tables = 0, passed = require_sound_cache_table(cache, &shard->loading);
    creel_scan loads = creel_table_scan(&shard->loading, CREEL_CACHE_SLOT);
    for (creel_place place; creel_scan_next(&loads, &place);)
        require_in_table(cache, shard, shard->loading, creel_cache_slot_entry(place.slot));
    for (unsigned i = 0; i <= shard->table_mask; i++) {
        passed += require_sound_cache_table(cache, &shard->tables[i]);
        in_tables += shard->tables[i].count;
    }
    REQUIRE_EQ(in_tables, totals.count);
    return passed;
}

size_t require_sound_cache(creel_cache *cache)
{
    const unsigned last = (unsigned)atomic_load(&cache->last_shard);
    REQUIRE(last == 0 ? cache->shards == &cache->first
                      : cache->first.is_closed && cache->first.order.count == 0);
    size_t passed = 0, weight = 0;
    int64_t due = CREEL_NEVER;
    for (unsigned i = 0; i <= last; i++) {
        const creel_cache_shard *shard = &cache->shards[i];
        REQUIRE(shard->index == i && shard->shard_mask == last && !shard->is_closed);
        REQUIRE(last == 0 || cache->dues[i] == shard->due);
        passed += require_sound_cache_shard(cache, shard);
        weight += shard->order.weight;
        due = creel_earlier(due, shard->due);
    }
    REQUIRE_EQ(weight + atomic_load(&cache->room), cache->capacity);
    REQUIRE_EQ((int64_t)atomic_load(&cache->due), due);
    return passed;
}
