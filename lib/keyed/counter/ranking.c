#include "keyed/counter/ranking.h"

#include "store/heap.h"
#include "store/sort.h"

static int compare_key_bytes(creel_key a, creel_key b)
{
    const int order = memcmp(a.data, b.data, creel_min(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* An entry in the heap, which has the last of those chosen so far on top. */
struct ranking_candidate {
    creel_place place;
    creel_map_kind kind;
};

static int later_key_first(const void *a, const void *b, void *layout)
{
    const struct ranking_candidate *x = a, *y = b;
    creel_key_buffer x_buffer, y_buffer;
    return compare_key_bytes(creel_map_key_at(layout, y->place, y->kind, y_buffer.bytes),
                             creel_map_key_at(layout, x->place, x->kind, x_buffer.bytes));
}

static void offer_candidates(creel_heap *heap, size_t limit, const creel_map *map, creel_map_kind kind)
{
    creel_map_scan scan = creel_map_scan_of(map, heap->ctx, kind);
    for (struct ranking_candidate candidate = {.kind = kind}; creel_map_scan_next(&scan, &candidate.place);) {
        const int64_t count = creel_count_read(creel_map_value_at(candidate.place.slot, kind));
        if (heap->count == limit) {
            const creel_heap_node *last = creel_heap_at(heap, 0);
            if (count < last->rank ||
                (count == last->rank && later_key_first(&candidate, last->item, heap->ctx) < 0))
                continue;
            struct ranking_candidate displaced;
            creel_heap_remove(heap, 0, &displaced);
        }
        creel_heap_push(heap, count, &candidate);
    }
}

static creel_snapshot *copy_candidates(const creel_heap *heap)
{
    creel_key_buffer buffer;
    size_t key_room = 0;
    for (size_t i = 0; i < heap->count; i++) {
        const struct ranking_candidate *chosen = (const void *)creel_heap_at(heap, i)->item;
        key_room +=
            creel_key_room(creel_map_key_at(heap->ctx, chosen->place, chosen->kind, buffer.bytes).size);
    }
    creel_snapshot *snapshot = creel_snapshot_new_keyed(&creel_type_int64, heap->count, key_room);
    for (size_t i = 0; snapshot && i < heap->count; i++) {
        const creel_heap_node *node = creel_heap_at(heap, i);
        const struct ranking_candidate *chosen = (const void *)node->item;
        creel_snapshot_move_in(
            snapshot, creel_map_key_at(heap->ctx, chosen->place, chosen->kind, buffer.bytes), &node->rank);
    }
    return snapshot;
}

creel_snapshot *creel_ranking_choose(creel_shards *shards, size_t limit)
{
    creel_heap heap = {
        .item_size = sizeof(struct ranking_candidate), .compare = later_key_first, .ctx = &shards->layout};
    if (!creel_heap_reserve(&heap, limit))
        return NULL;
    const size_t count = creel_shards_count(shards);
    for (size_t i = 0; i < count; i++) {
        offer_candidates(&heap, limit, &shards->array[i].map, CREEL_FLAT);
        offer_candidates(&heap, limit, &shards->array[i].map, CREEL_NODE);
    }
    creel_snapshot *snapshot = copy_candidates(&heap);
    creel_heap_free(&heap);
    return snapshot;
}

struct ranking_record {
    int64_t count;
    uint64_t prefix; /* the key's first bytes, in an order that settles most ties without reading the key */
    creel_key key;
};

void *creel_ranking_new_space(size_t count)
{
    return creel_alloc(creel_size_add(creel_size_multiply(count, 2 * sizeof(struct ranking_record)), 1));
}

static int compare_records(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    const struct ranking_record *x = a, *y = b;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    if (x->prefix != y->prefix)
        return x->prefix < y->prefix ? -1 : 1;
    return compare_key_bytes(x->key, y->key);
}

void creel_ranking_sort(creel_snapshot *snapshot, void *space)
{
    creel_snapshot_block *block = creel_snapshot_block_of(snapshot);
    int64_t *counts = (int64_t *)(void *)block->values;
    struct ranking_record *records = space;
    for (size_t i = 0; i < snapshot->count; i++) {
        const creel_key key = block->keys[i];
        const uint64_t prefix = __builtin_bswap64(creel_load_short(key.data, creel_min(key.size, 8)));
        records[i] = (struct ranking_record){counts[i], prefix, key};
    }
    creel_sort(records, records + snapshot->count, snapshot->count, sizeof *records, compare_records, NULL);
    for (size_t i = 0; i < snapshot->count; i++) {
        counts[i] = records[i].count;
        block->keys[i] = records[i].key;
    }
}

creel_snapshot *creel_ranking_cut(creel_snapshot *snapshot, size_t limit)
{
    size_t key_room = 0;
    for (size_t i = 0; i < limit; i++)
        key_room += creel_key_room(snapshot->keys[i].size);
    creel_snapshot *first = creel_snapshot_new_keyed(&creel_type_int64, limit, key_room);
    for (size_t i = 0; first && i < limit; i++)
        creel_snapshot_move_in(first, snapshot->keys[i], (const int64_t *)snapshot->values + i);
    creel_snapshot_destroy(snapshot);
    return first;
}
