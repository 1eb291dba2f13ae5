#include "store/map.h"

/* A table has up to 1.75 slots for each entry. With wider values, nodes take less memory. */
enum { FLAT_VALUE_MAX = 16, NODES_FETCHED_AHEAD = 24 };

_Static_assert(CREEL_KEY_MAX >> CREEL_NODE_SIZE_BITS == 0, "a node's header holds any key's size");

void creel_map_layout_init(creel_map_layout *layout, size_t value_size, bool only_nodes)
{
    layout->flat_below = only_nodes || value_size > FLAT_VALUE_MAX ? 0 : CREEL_PACKED_MAX + 1;
    layout->value_size = value_size;
    layout->retire = NULL;
    layout->flat_size = sizeof(creel_words) + value_size;
    layout->key_offset = (value_size + CREEL_NODE_HEADER_BYTES + 7) / 8 * 8;
}

/* A struct with a flexible array member need not be a multiple of its alignment, but is never smaller. */
void creel_map_layout_align(creel_map_layout *layout)
{
    size_t alignment = 1;
    while (alignment < FLAT_VALUE_MAX && 2 * alignment <= layout->value_size)
        alignment *= 2;
    layout->flat_size = (layout->flat_size + alignment - 1) / alignment * alignment;
}

static void write_node_header(const creel_map_layout *layout, unsigned char *node, uint64_t hash, size_t size)
{
    creel_store_low(node + layout->key_offset - CREEL_NODE_HEADER_BYTES, creel_node_header_for(hash, size),
                    CREEL_NODE_HEADER_BYTES);
}

void *creel_node_new(const creel_map_layout *layout, creel_key key, uint64_t hash)
{
    unsigned char *node = creel_alloc(layout->key_offset + key.size + 1);
    if (!node)
        return NULL;
    write_node_header(layout, node, hash, key.size);
    creel_move(node + layout->key_offset, key.data, key.size);
    node[layout->key_offset + key.size] = '\0';
    return node;
}

void creel_node_free(const creel_map_layout *layout, void *node)
{
    if (layout->retire)
        layout->retire(layout, node, layout->key_offset + creel_node_key(layout, node).size + 1);
    else
        creel_free(node);
}

static void free_map_table(const creel_map_layout *layout, creel_map_kind kind, const creel_table *table)
{
    if (layout->retire && table->groups)
        layout->retire(layout, table->groups, creel_table_bytes(table, creel_map_slot_size(layout, kind)));
    else
        creel_table_free(table);
}

/* Even with an empty key, the header and the NUL leave room for a pointer after the value. */
static void node_list_push(creel_node_list *list, const creel_map_layout *layout, unsigned char *node)
{
    memcpy(node + layout->value_size, (void *)&list->first, sizeof list->first);
    list->first = node;
}

void *creel_node_list_pop(creel_node_list *list, const creel_map_layout *layout)
{
    unsigned char *node = list->first;
    if (node)
        memcpy((void *)&list->first, node + layout->value_size, sizeof list->first);
    return node;
}

uint64_t creel_flat_strong_hash(const creel_map_layout *layout, unsigned salt, creel_words words)
{
    return creel_hash_strong(&layout->secret, salt, &words, sizeof words);
}

static bool flat_slot_matches(const void *slot, const void *words)
{
    return creel_flat_matches(slot, *(const creel_words *)words);
}

creel_place creel_flat_search(creel_table *table, size_t slot_size, uint64_t hash, creel_words words)
{
    return creel_table_search(table, slot_size, hash, flat_slot_matches, &words);
}

struct node_query {
    size_t key_offset;
    uint64_t hash;
    creel_key key;
};

static bool node_slot_matches(const void *slot, const void *ctx)
{
    const struct node_query *query = ctx;
    return creel_node_matches(slot, query->key_offset, query->hash, query->key);
}

creel_place creel_node_search(creel_table *table, size_t key_offset, uint64_t hash, creel_key key)
{
    return creel_table_search(table, sizeof(void *), hash, node_slot_matches,
                              &(struct node_query){key_offset, hash, key});
}

/* One of a map's tables, as the context of the functions that hash its slots. */
struct map_table {
    const creel_map_layout *layout;
    creel_table *table;
    creel_map_kind kind;
};

/* These two give a slot's position under the hash that its table uses. */

static uint64_t flat_position(const void *slot, const void *ctx)
{
    const struct map_table *part = ctx;
    const creel_map_key key = creel_map_flat_key(part->layout, creel_flat_words(slot), 0);
    return creel_map_hash(part->layout, &key, part->table->salt);
}

static uint64_t node_position(const void *slot, const void *ctx)
{
    const struct map_table *part = ctx;
    const unsigned char *node = *(const unsigned char *const *)slot;
    return creel_node_header(node + part->layout->key_offset) >> CREEL_NODE_SIZE_BITS << 33;
}

static creel_slot_hash_fn position_fn(creel_map_kind kind)
{
    return kind == CREEL_NODE ? node_position : flat_position;
}

static creel_map_key map_key_at(const creel_map_layout *layout, creel_place place, creel_map_kind kind)
{
    if (kind == CREEL_NODE)
        return creel_map_key_of(layout, creel_node_key(layout, *(void **)place.slot), CREEL_NODE);
    const creel_words words = creel_flat_words(place.slot);
    return creel_map_flat_key(layout, words, creel_packed_size(words, *place.mark & 1));
}

/* A flat key's size depends on its mark, so this first works out where the slot is. */
static uint64_t rehash_slot(const void *slot, const void *ctx)
{
    const struct map_table *part = ctx;
    const size_t slot_size = creel_map_slot_size(part->layout, part->kind);
    const char *first = creel_table_at(part->table, slot_size, 0, 0).slot;
    const size_t index = (size_t)((const char *)slot - first) / slot_size;
    const creel_place place =
        creel_table_at(part->table, slot_size, index / CREEL_GROUP_SLOTS, index % CREEL_GROUP_SLOTS);
    const creel_map_key key = map_key_at(part->layout, place, part->kind);
    const uint64_t hash = creel_map_hash(part->layout, &key, creel_table_next_salt(part->table));
    if (key.kind == CREEL_NODE)
        write_node_header(part->layout, *(void **)place.slot, hash, key.bytes.size);
    return hash;
}

static void free_if_moved(const struct map_table *part, const creel_table *before)
{
    if (before->groups != part->table->groups)
        free_map_table(part->layout, part->kind, before);
}

static void rehash_if_crowded(const struct map_table *part)
{
    const creel_table before = *part->table;
    if (creel_table_is_crowded(part->table))
        creel_table_rehash(part->table, creel_map_slot_size(part->layout, part->kind), rehash_slot, part);
    free_if_moved(part, &before);
}

bool creel_map_reserve(creel_map *map, const creel_map_layout *layout, creel_map_kind kind, size_t extra)
{
    const struct map_table part = {layout, &map->tables[kind], kind};
    rehash_if_crowded(&part);
    const creel_table before = *part.table;
    const bool has_room =
        creel_table_reserve(part.table, creel_map_slot_size(layout, kind), extra, position_fn(kind), &part);
    free_if_moved(&part, &before);
    return has_room;
}

void creel_map_trim(creel_map *map, const creel_map_layout *layout, creel_map_kind kind)
{
    const struct map_table part = {layout, &map->tables[kind], kind};
    const creel_table before = *part.table;
    creel_table_trim(part.table, creel_map_slot_size(layout, kind), position_fn(kind), &part);
    free_if_moved(&part, &before);
    rehash_if_crowded(&part);
}

creel_map_scan creel_map_scan_of(const creel_map *map, const creel_map_layout *layout, creel_map_kind kind)
{
    const creel_scan entries = creel_table_scan(&map->tables[kind], creel_map_slot_size(layout, kind));
    creel_map_scan scan = {kind, entries, entries};
    creel_place place;
    for (size_t i = 0; kind == CREEL_NODE && i < NODES_FETCHED_AHEAD; i++)
        creel_scan_next(&scan.ahead, &place);
    return scan;
}

creel_map creel_map_take(creel_map *map)
{
    const creel_map taken = *map;
    *map = (creel_map){0};
    return taken;
}

void creel_map_free(const creel_map *map, const creel_map_layout *layout, creel_node_list *nodes)
{
    creel_map_scan scan = creel_map_scan_of(map, layout, CREEL_NODE);
    for (creel_place place; creel_map_scan_next(&scan, &place);) {
        if (nodes)
            node_list_push(nodes, layout, *(void **)place.slot);
        else
            creel_node_free(layout, *(void **)place.slot);
    }
    free_map_table(layout, CREEL_FLAT, &map->tables[CREEL_FLAT]);
    free_map_table(layout, CREEL_NODE, &map->tables[CREEL_NODE]);
}

/* The parts take the whole's salt, so a node keeps the position in its header. */
static bool reserve_parts(const creel_map *map, const creel_map_layout *layout, creel_map_kind kind,
                          creel_map *const *parts, size_t count)
{
    uint32_t sizes[CREEL_MAP_MAX_PARTS] = {0};
    creel_map_scan scan = creel_map_scan_of(map, layout, kind);
    for (creel_place place; creel_map_scan_next(&scan, &place);)
        sizes[creel_map_part(map_key_at(layout, place, kind).hash, count)]++;
    for (size_t i = 0; i < count; i++) {
        parts[i]->tables[kind].salt = sizes[i] > 0 ? map->tables[kind].salt : 0;
        if (!creel_map_reserve(parts[i], layout, kind, sizes[i]))
            return false;
    }
    return true;
}

static void move_to_parts(const creel_map *map, const creel_map_layout *layout, creel_map_kind kind,
                          creel_map *const *parts, size_t count)
{
    const size_t slot_size = creel_map_slot_size(layout, kind);
    creel_map_scan scan = creel_map_scan_of(map, layout, kind);
    for (creel_place place; creel_map_scan_next(&scan, &place);) {
        const creel_map_key key = map_key_at(layout, place, kind);
        const uint64_t hash = creel_map_hash(layout, &key, map->tables[kind].salt);
        creel_map *part = parts[creel_map_part(key.hash, count)];
        memcpy(creel_table_insert(&part->tables[kind], slot_size, hash).slot, place.slot, slot_size);
        part->key_room += creel_key_room(key.bytes.size);
    }
}

bool creel_map_split(creel_map *map, const creel_map_layout *layout, creel_map *const *parts, size_t count)
{
    if (!reserve_parts(map, layout, CREEL_FLAT, parts, count) ||
        !reserve_parts(map, layout, CREEL_NODE, parts, count)) {
        for (size_t i = 0; i < count; i++) {
            creel_map_free(parts[i], layout, NULL);
            *parts[i] = (creel_map){0};
        }
        return false;
    }
    const creel_map whole = creel_map_take(map);
    for (creel_map_kind kind = CREEL_FLAT; kind <= CREEL_NODE; kind++) {
        move_to_parts(&whole, layout, kind, parts, count);
        creel_table_free(&whole.tables[kind]);
    }
    return true;
}

static uint64_t former_position(const struct map_table *part, creel_place place, unsigned salt)
{
    const creel_map_key key = map_key_at(part->layout, place, part->kind);
    return creel_map_hash(part->layout, &key, salt);
}

bool creel_map_step(creel_map *map, const creel_map_layout *layout, creel_map_walk *walk,
                    creel_map_visit_fn visit, void *ctx)
{
    const creel_map_kind kind = (creel_map_kind)walk->kind;
    creel_table *table = &map->tables[kind];
    const struct map_table part = {layout, table, kind};
    creel_step step = creel_table_step(table, creel_map_slot_size(layout, kind), &walk->cursor);
    for (creel_place place; creel_scan_next(&step.scan, &place);) {
        const uint64_t position = position_fn(kind)(place.slot, &part);
        if (!creel_step_covers(&step, step.salt == table->salt ? position
                                                               : former_position(&part, place, step.salt)))
            continue;
        creel_key_buffer buffer;
        const creel_key key = creel_map_key_at(layout, place, kind, buffer.bytes);
        void *value = creel_map_value_at(place.slot, kind);
        const creel_verdict verdict = visit(key, value, ctx);
        if (verdict == CREEL_WALK_STOP)
            return false;
        if (verdict == CREEL_WALK_REMOVE) {
            creel_table_remove(table, position, place);
            map->key_room -= creel_key_room(key.size);
            if (kind == CREEL_NODE && layout->retire)
                creel_node_free(layout, value);
            else if (kind == CREEL_NODE)
                node_list_push(&walk->removed, layout, value);
        }
    }

    if (step.end == CREEL_WALK_END) {
        /* It shrinks only at the end, because the survivors cluster in the part not yet met. */
        creel_map_trim(map, layout, kind);
        walk->cursor = (creel_cursor){0};
        walk->kind++;
    }
    return true;
}
