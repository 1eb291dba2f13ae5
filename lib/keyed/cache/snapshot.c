/* A snapshot holds up every other call while it copies, and in a large cache nearly all of that time would go
 * to page faults and cache misses. So it takes the faults beforehand, and overlaps the misses. */
#include "item/snapshot.h"
#include "keyed/cache/change.h"

enum { LARGE_CACHE_SNAPSHOT = 4096, SNAPSHOT_LOOKAHEAD = 16 };

struct cache_extent {
    size_t count, key_room;
};

static struct cache_extent measure_cache(const creel_cache_change *change)
{
    struct cache_extent extent = {0};
    for (unsigned i = 0; i < change->locked; i++) {
        extent.count += creel_cache_shard_at(change->cache, i)->order.count;
        extent.key_room += creel_cache_shard_at(change->cache, i)->key_room;
    }
    return extent;
}

/* Unlocks meanwhile, and so leaves some room for growth in `*room`. NULL for lack of memory. */
static creel_snapshot *allocate_unlocked(creel_cache_change *change, struct cache_extent *room)
{
    room->count += room->count / 64;
    room->key_room += room->key_room / 64;
    creel_change_unlock(change);
    creel_snapshot *snapshot = creel_snapshot_new_keyed(&change->cache->type, room->count, room->key_room);
    if (snapshot)
        creel_snapshot_touch_pages(snapshot);
    creel_change_lock_all_live(change);
    return snapshot;
}

static creel_status copy_cache_entry(const creel_cache *cache, const creel_cache_entry *entry,
                                     creel_snapshot *snapshot)
{
    return creel_snapshot_copy_in(snapshot, cache, creel_cache_entry_key(entry),
                                  creel_cache_entry_value(&cache->shape, entry));
}

static creel_status copy_cache_entries(const creel_cache *cache, creel_cache_entry *const *entries,
                                       size_t count, creel_snapshot *snapshot)
{
    creel_status status = CREEL_OK;
    for (size_t i = 0; i < count && status == CREEL_OK; i++) {
        if (i + SNAPSHOT_LOOKAHEAD < count) {
            __builtin_prefetch(entries[i + SNAPSHOT_LOOKAHEAD]);
            __builtin_prefetch(entries[i + SNAPSHOT_LOOKAHEAD] + 1);
        }
        status = copy_cache_entry(cache, entries[i], snapshot);
    }
    return status;
}

static creel_status copy_in_any_order(const creel_cache *cache, const creel_cache_shard *shard,
                                      creel_snapshot *snapshot)
{
    creel_status status = CREEL_OK;
    creel_scan scan = creel_table_scan(&shard->table, CREEL_CACHE_SLOT);
    creel_cache_entry *entries[CREEL_CACHE_BATCH];
    for (size_t count; status == CREEL_OK && (count = creel_cache_table_gather(&scan, entries)) > 0;)
        status = copy_cache_entries(cache, entries, count, snapshot);
    return status;
}

/* Following the LRU list would miss the cache once for each entry, one miss after another. So the list is cut
 * at an entry of each zone, and the stretches are followed side by side. The last stretch starts at the head.
 */
struct lru_stretches {
    const creel_link *head;
    struct lru_stretch {
        const creel_link *start; /* which belongs to the stretch before; NULL if the zone is empty */
        const creel_link *last;  /* reached so far; NULL once it has ended */
        size_t position;         /* of the next entry: in the stretch at first, and then in the list */
        const struct lru_stretch *before;
    } stretches[CREEL_CACHE_ZONES + 1];
};

/* Writes the entries to their positions, unless `entries` is NULL. */
static void follow_stretches(struct lru_stretches *lru, creel_cache_entry **entries)
{
    for (unsigned i = 0; i <= CREEL_CACHE_ZONES; i++)
        lru->stretches[i].last = lru->stretches[i].start;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (struct lru_stretch *stretch = lru->stretches; stretch <= lru->stretches + CREEL_CACHE_ZONES;
             stretch++) {
            const creel_link *link = stretch->last ? stretch->last->next : lru->head;
            stretch->last = NULL;
            if (link == lru->head)
                continue;
            creel_cache_entry *entry = creel_cache_entry_at(link);
            if (entries)
                entries[stretch->position] = entry;
            stretch->position++;
            struct lru_stretch *of_zone = &lru->stretches[creel_cache_zone(entry->hash)];
            if (link == of_zone->start) {
                of_zone->before = stretch;
            } else {
                __builtin_prefetch(link->next);
                stretch->last = link;
                has_moved = true;
            }
        }
    }
}

/* The shard has a table for each zone. The first pass finds each stretch's length, and so its place. */
static CREEL_NOINLINE void list_lru_entries(const creel_cache_shard *shard, creel_cache_entry **entries)
{
    struct lru_stretches lru = {.head = &shard->order.main};
    lru.stretches[CREEL_CACHE_ZONES].start = lru.head;
    for (unsigned zone = 0; zone < CREEL_CACHE_ZONES; zone++) {
        creel_scan scan = creel_table_scan(&shard->tables[zone], CREEL_CACHE_SLOT);
        creel_place place;
        if (creel_scan_next(&scan, &place))
            lru.stretches[zone].start = &creel_cache_slot_entry(place.slot)->link;
    }
    follow_stretches(&lru, NULL);

    size_t offsets[CREEL_CACHE_ZONES + 1] = {0};
    for (unsigned i = 0; i <= CREEL_CACHE_ZONES; i++)
        for (const struct lru_stretch *before = lru.stretches[i].before; before; before = before->before)
            offsets[i] += before->position;
    for (unsigned i = 0; i <= CREEL_CACHE_ZONES; i++)
        lru.stretches[i].position = offsets[i];
    follow_stretches(&lru, entries);
}

static creel_status copy_oldest_first(const creel_cache *cache, creel_snapshot *snapshot)
{
    const creel_cache_shard *shard = &cache->first;
    const size_t count = shard->order.count;
    creel_cache_entry **entries = shard->table_mask > 0 && count >= LARGE_CACHE_SNAPSHOT
                                      ? (creel_cache_entry **)creel_alloc(count * CREEL_CACHE_SLOT)
                                      : NULL;
    creel_status status = CREEL_OK;
    if (entries) {
        list_lru_entries(shard, entries);
        status = copy_cache_entries(cache, entries, count, snapshot);
        creel_free((void *)entries);
        return status;
    }
    const creel_link *head = &shard->order.main;
    for (const creel_link *link = head->next; link != head && status == CREEL_OK; link = link->next)
        status = copy_cache_entry(cache, creel_cache_entry_at(link), snapshot);
    return status;
}

creel_status creel_cache_snapshot(creel_cache *cache, creel_snapshot **snapshot)
{
    creel_cache_change change;
    creel_status status = creel_change_begin_on_whole(
        &change, cache, snapshot && cache && creel_type_is_readable(&cache->type));
    if (status != CREEL_OK)
        return status;
    struct cache_extent room = measure_cache(&change);
    creel_snapshot *early = room.count >= LARGE_CACHE_SNAPSHOT ? allocate_unlocked(&change, &room) : NULL;
    const struct cache_extent extent = measure_cache(&change);
    creel_snapshot *built = early && extent.count <= room.count && extent.key_room <= room.key_room
                                ? early
                                : creel_snapshot_new_keyed(&cache->type, extent.count, extent.key_room);
    status = built ? CREEL_OK : CREEL_NO_MEMORY;
    for (unsigned i = 0; i < change.locked && status == CREEL_OK; i++)
        status = cache->options.policy == CREEL_LRU
                     ? copy_oldest_first(cache, built)
                     : copy_in_any_order(cache, creel_cache_shard_at(cache, i), built);
    creel_change_end(&change);
    if (early != built)
        creel_snapshot_destroy(early);
    return creel_snapshot_finish(built, status, snapshot);
}
