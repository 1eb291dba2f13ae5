/* A snapshot holds up every other call while it copies, and in a large cache nearly all of that time would go
 * to page faults and cache misses. So it takes the faults beforehand, and overlaps the misses. */
#include "item/snapshot.h"
#include "keyed/cache/change.h"

enum { LARGE_CACHE_SNAPSHOT = 4096 };

struct cache_extent {
    size_t count, key_room;
};

static struct cache_extent measure_cache(const creel_cache_change *change)
{
    struct cache_extent extent = {0};
    for (unsigned i = 0; i < change->locked; i++) {
        extent.count += change->cache->shards[i].order.count;
        extent.key_room += change->cache->shards[i].key_room;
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

static creel_status copy_in_any_order(const creel_cache *cache, const creel_table *table,
                                      creel_snapshot *snapshot)
{
    creel_status status = CREEL_OK;
    creel_scan scan = creel_table_scan(table, CREEL_CACHE_SLOT);
    creel_cache_entry *entries[CREEL_CACHE_BATCH];
    for (size_t count; status == CREEL_OK && (count = creel_cache_table_gather(&scan, entries)) > 0;)
        for (size_t i = 0; i < count && status == CREEL_OK; i++)
            status = copy_cache_entry(cache, entries[i], snapshot);
    return status;
}

static creel_status copy_oldest_first(const creel_cache *cache, creel_snapshot *snapshot)
{
    creel_status status = CREEL_OK;
    const creel_link *head = &cache->first.order.main;
    for (const creel_link *link = head->next; link != head && status == CREEL_OK; link = link->next)
        status = copy_cache_entry(cache, creel_cache_entry_at(link), snapshot);
    return status;
}

/* Following a large LRU list would wait for memory once for each entry, one wait after another. So the list
 * is cut after one entry of each zone, and the stretches are copied in rounds, one entry of each to a round.
 * The copies are put in order after the unlock. */
enum { LRU_STRETCHES = CREEL_CACHE_ZONES + 1, FIRST_STRETCH = CREEL_CACHE_ZONES };

struct lru_stretches {
    struct lru_stretch {
        const creel_link *cut;  /* the entry before its first; NULL if its zone is empty */
        const creel_link *next; /* to be copied; NULL once it has ended */
        size_t length, position;
        struct lru_stretch *after; /* in the list; NULL for the last */
    } stretches[LRU_STRETCHES];
    unsigned char scratch[]; /* for all the keys, or all the values */
};

/* The cache has a table for each zone. NULL for lack of memory. */
static struct lru_stretches *cut_lru_list(const creel_cache *cache)
{
    const creel_cache_shard *shard = &cache->first;
    const size_t item_size = cache->type.size > sizeof(creel_key) ? cache->type.size : sizeof(creel_key);
    struct lru_stretches *lru = creel_alloc(sizeof *lru + shard->order.count * item_size);
    if (!lru)
        return NULL;
    lru->stretches[FIRST_STRETCH] = (struct lru_stretch){.next = shard->order.main.next};
    for (unsigned zone = 0; zone < CREEL_CACHE_ZONES; zone++) {
        creel_scan scan = creel_table_scan(&shard->tables[zone], CREEL_CACHE_SLOT);
        creel_place place;
        const creel_link *cut =
            creel_scan_next(&scan, &place) ? &creel_cache_slot_entry(place.slot)->link : NULL;
        lru->stretches[zone] = (struct lru_stretch){.cut = cut, .next = cut ? cut->next : NULL};
    }
    return lru;
}

static creel_status copy_stretches(const creel_cache *cache, struct lru_stretches *lru,
                                   creel_snapshot *snapshot)
{
    while (snapshot->count < cache->first.order.count) {
        for (struct lru_stretch *stretch = lru->stretches; stretch < lru->stretches + LRU_STRETCHES;
             stretch++) {
            if (!stretch->next || stretch->next == &cache->first.order.main)
                continue;
            const creel_cache_entry *entry = creel_cache_entry_at(stretch->next);
            const creel_status status = copy_cache_entry(cache, entry, snapshot);
            if (status != CREEL_OK)
                return status;
            stretch->length++;
            stretch->next = entry->link.next;
            __builtin_prefetch((const char *)stretch->next - cache->shape.value[0]);
            __builtin_prefetch((const char *)stretch->next + sizeof *entry + sizeof(creel_words));
            struct lru_stretch *of_zone = &lru->stretches[creel_cache_zone(entry->hash)];
            if (&entry->link == of_zone->cut) {
                stretch->after = of_zone;
                stretch->next = NULL;
            }
        }
    }
    return CREEL_OK;
}

/* Rearranges an array from the order of copying to that of the list. The lengths tell which stretches took
 * part in each round. */
static void put_in_list_order(struct lru_stretches *lru, void *items, size_t count, size_t size)
{
    creel_move(lru->scratch, items, count * size);
    for (size_t round = 0, moved = 0; moved < count; round++)
        for (const struct lru_stretch *stretch = lru->stretches; stretch < lru->stretches + LRU_STRETCHES;
             stretch++)
            if (round < stretch->length)
                creel_move((char *)items + (stretch->position + round) * size, lru->scratch + moved++ * size,
                           size);
}

static void join_stretches(struct lru_stretches *lru, creel_snapshot *snapshot)
{
    for (struct lru_stretch *stretch = &lru->stretches[FIRST_STRETCH]; stretch->after;
         stretch = stretch->after)
        stretch->after->position = stretch->position + stretch->length;
    creel_snapshot_block *block = creel_snapshot_block_of(snapshot);
    put_in_list_order(lru, block->keys, snapshot->count, sizeof *block->keys);
    put_in_list_order(lru, block->values, snapshot->count, block->type.size);
}

static creel_status fill_snapshot_and_unlock(creel_cache_change *change, creel_snapshot *snapshot)
{
    creel_cache *cache = change->cache;
    struct lru_stretches *lru = cache->first.table_mask > 0 ? cut_lru_list(cache) : NULL;
    creel_status status = CREEL_OK;
    if (cache->options.policy == CREEL_LRU)
        status = lru ? copy_stretches(cache, lru, snapshot) : copy_oldest_first(cache, snapshot);
    else
        for (unsigned i = 0; i < change->locked; i++)
            for (unsigned t = 0; t <= cache->shards[i].table_mask && status == CREEL_OK; t++)
                status = copy_in_any_order(cache, &cache->shards[i].tables[t], snapshot);
    creel_change_unlock_and_dispose(change);
    if (lru && status == CREEL_OK)
        join_stretches(lru, snapshot);
    creel_free(lru);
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
    status = built ? fill_snapshot_and_unlock(&change, built) : CREEL_NO_MEMORY;
    if (!built)
        creel_change_unlock_and_dispose(&change);
    if (early != built)
        creel_snapshot_destroy(early);
    return creel_snapshot_finish(built, status, snapshot);
}
