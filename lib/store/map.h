/* A map from byte strings to values of one size, in two tables (store/table.h).
 *
 * A *flat* entry is in its slot: its key as two words (creel_pack), and then its value. So a look-up reads
 * the marks and one slot, and an insertion seldom allocates. The lowest bit of its mark says whether the key
 * has the full 16 bytes. A flat value moves when its table does.
 *
 * Every other entry is a *node*, a block that never moves and that its slot points to. It holds the value, a
 * header of 7 bytes with the key's size and position, the key at a multiple of 8 bytes, and a NUL.
 *
 * Each table is rehashed by itself when it is crowded, by the next insertion or trim. */
#ifndef CREEL_LIB_STORE_MAP_H
#define CREEL_LIB_STORE_MAP_H

#include "base/hash.h"
#include "base/memory.h"
#include "store/table.h"

typedef enum creel_map_kind { CREEL_FLAT, CREEL_NODE } creel_map_kind;
enum { CREEL_MAP_KINDS = 2 };

/* Constant, and may serve many maps. */
typedef struct creel_map_layout {
    size_t flat_below; /* keys shorter than this are flat */
    size_t value_size;
    size_t flat_size;  /* of a flat entry's slot */
    size_t key_offset; /* in a node */
    creel_secret secret;
    /* Unless it is NULL, this takes the place of creel_free for each table or node that a search could reach.
     */
    void (*retire)(const struct creel_map_layout *layout, void *block, size_t size);
} creel_map_layout;

/* Starts zeroed. */
typedef struct creel_map {
    creel_table tables[CREEL_MAP_KINDS];
    size_t key_room; /* the sum of creel_key_room over its keys */
} creel_map;

/* A key that is ready to be looked up. The functions here are inlined so that `kind` can be a constant. */
typedef struct creel_map_key {
    creel_map_kind kind;
    uint64_t hash;     /* the quick one. The map does not use bits 8 to 31 */
    creel_words words; /* if it is flat */
    creel_key bytes;   /* a flat key needs only the size */
} creel_map_key;

/* What a look-up found, which holds until the map next changes. */
typedef struct creel_map_entry {
    void *value; /* NULL if the key is missing. For a node it is also the block */
    creel_place place;
    uint64_t hash; /* the one that its table uses */
} creel_map_entry;

/* Leaves the secret to the caller. With `only_nodes`, any removed entry can wait on a creel_node_list. */
void creel_map_layout_init(creel_map_layout *layout, size_t value_size, bool only_nodes);
/* Pads the slots of a new layout, so that a flat value is aligned for any type that fits in it. */
void creel_map_layout_align(creel_map_layout *layout);

static CREEL_INLINE creel_map_kind creel_map_kind_of(const creel_map_layout *layout, size_t key_size)
{
    return key_size < layout->flat_below ? CREEL_FLAT : CREEL_NODE;
}

static CREEL_INLINE size_t creel_map_slot_size(const creel_map_layout *layout, creel_map_kind kind)
{
    return kind == CREEL_FLAT ? layout->flat_size : sizeof(void *);
}

static CREEL_INLINE size_t creel_map_size(const creel_map *map)
{
    return (size_t)map->tables[CREEL_FLAT].count + map->tables[CREEL_NODE].count;
}

/* Fits a hash to its table: a flat key's says whether it is full, and a node's header lacks one bit. */
static CREEL_INLINE uint64_t creel_map_fit_hash(uint64_t hash, creel_map_kind kind, size_t key_size)
{
    if (kind == CREEL_NODE)
        return hash & ~(UINT64_C(1) << 32);
    return (hash & ~UINT64_C(1)) | key_size / CREEL_PACKED_MAX;
}

/* The hash leaves out the size, which a slot alone does not tell. At most two keys share their words. */
static CREEL_INLINE creel_map_key creel_map_flat_key(const creel_map_layout *layout, creel_words words,
                                                     size_t size)
{
    const uint64_t hash = creel_map_fit_hash(creel_hash_words(&layout->secret, words, 0), CREEL_FLAT, size);
    return (creel_map_key){CREEL_FLAT, hash, {words.low, words.high}, {NULL, size}};
}

static CREEL_INLINE creel_map_key creel_map_node_key(creel_key key, uint64_t hash)
{
    return (creel_map_key){CREEL_NODE, hash, {0, 0}, {key.data, key.size}};
}

static CREEL_INLINE creel_map_key creel_map_key_of(const creel_map_layout *layout, creel_key key,
                                                   creel_map_kind kind)
{
    if (kind == CREEL_FLAT)
        return creel_map_flat_key(layout, creel_pack(key.data, key.size), key.size);
    const uint64_t hash = creel_map_fit_hash(creel_hash(&layout->secret, key.data, key.size), kind, key.size);
    return creel_map_node_key(key, hash);
}

static CREEL_INLINE creel_words creel_flat_words(const void *slot)
{
    return (creel_words){creel_load64(slot), creel_load64((const unsigned char *)slot + 8)};
}

static CREEL_INLINE void *creel_map_value_at(void *slot, creel_map_kind kind)
{
    return kind == CREEL_FLAT ? (unsigned char *)slot + sizeof(creel_words) : *(void **)slot;
}

/* 31 bits of position, above 25 of size. */
enum { CREEL_NODE_HEADER_BYTES = 7, CREEL_NODE_SIZE_BITS = 25 };

static CREEL_INLINE uint64_t creel_node_header_for(uint64_t hash, size_t key_size)
{
    return hash >> 33 << CREEL_NODE_SIZE_BITS | key_size;
}

static CREEL_INLINE uint64_t creel_node_header(const unsigned char *key)
{
    return creel_load64(key - 8) >> 8;
}

static CREEL_INLINE creel_key creel_node_key(const creel_map_layout *layout, const void *node)
{
    const unsigned char *key = (const unsigned char *)node + layout->key_offset;
    return creel_bytes(key, (size_t)creel_node_header(key) & ((1U << CREEL_NODE_SIZE_BITS) - 1));
}

static CREEL_INLINE bool creel_flat_matches(const void *slot, creel_words wanted)
{
    const creel_words words = creel_flat_words(slot);
    return ((words.low ^ wanted.low) | (words.high ^ wanted.high)) == 0;
}

static CREEL_INLINE bool creel_node_matches(const void *slot, size_t key_offset, uint64_t hash,
                                            creel_key wanted)
{
    const unsigned char *key = *(const unsigned char *const *)slot + key_offset;
    return creel_node_header(key) == creel_node_header_for(hash, wanted.size) &&
           creel_bytes_equal(key, wanted.data, wanted.size);
}

/* These take their keys by value, so that the callers' keys can stay in registers. */
uint64_t creel_flat_strong_hash(const creel_map_layout *layout, unsigned salt, creel_words words);
creel_place creel_flat_search(creel_table *table, size_t slot_size, uint64_t hash, creel_words words);
creel_place creel_node_search(creel_table *table, size_t key_offset, uint64_t hash, creel_key key);

/* The key's hash in a table that has this salt. */
static CREEL_INLINE uint64_t creel_map_hash(const creel_map_layout *layout, const creel_map_key *key,
                                            unsigned salt)
{
    if (CREEL_LIKELY(salt == 0))
        return key->hash;
    const uint64_t hash = key->kind == CREEL_FLAT
                              ? creel_flat_strong_hash(layout, salt, key->words)
                              : creel_hash_strong(&layout->secret, salt, key->bytes.data, key->bytes.size);
    return creel_map_fit_hash(hash, key->kind, key->bytes.size);
}

static CREEL_INLINE creel_place creel_map_place_of(creel_table *table, const creel_map_layout *layout,
                                                   const creel_map_key *key, uint64_t hash)
{
    const creel_place place = creel_table_guess(table, creel_map_slot_size(layout, key->kind), hash);
    if (!place.slot) {
        if (CREEL_LIKELY(!creel_table_may_be_away(table, hash)))
            return place;
    } else if (CREEL_LIKELY(key->kind == CREEL_FLAT
                                ? creel_flat_matches(place.slot, key->words)
                                : creel_node_matches(place.slot, layout->key_offset, hash, key->bytes))) {
        return place;
    }
    return key->kind == CREEL_FLAT ? creel_flat_search(table, layout->flat_size, hash, key->words)
                                   : creel_node_search(table, layout->key_offset, hash, key->bytes);
}

static CREEL_INLINE void creel_map_find(creel_map *map, const creel_map_layout *layout,
                                        const creel_map_key *key, creel_map_entry *entry)
{
    creel_table *table = &map->tables[key->kind];
    entry->hash = creel_map_hash(layout, key, table->salt);
    entry->place = creel_map_place_of(table, layout, key, entry->hash);
    entry->value = entry->place.slot ? creel_map_value_at(entry->place.slot, key->kind) : NULL;
    CREEL_ASSUME(!entry->place.slot || entry->value); /* which spares the caller a second test */
}

/* It may change the table's salt. */
bool creel_map_reserve(creel_map *map, const creel_map_layout *layout, creel_map_kind kind, size_t extra);
void *creel_node_new(const creel_map_layout *layout, creel_key key, uint64_t hash);

/* Adds the key that `entry` has just missed, and leaves its value for the caller to write. False without the
 * memory. */
static CREEL_INLINE bool creel_map_insert(creel_map *map, const creel_map_layout *layout,
                                          const creel_map_key *key, creel_map_entry *entry)
{
    creel_table *table = &map->tables[key->kind];
    if (CREEL_UNLIKELY(table->count == table->limit || creel_table_is_crowded(table))) {
        if (!creel_map_reserve(map, layout, key->kind, 1))
            return false;
        entry->hash = creel_map_hash(layout, key, table->salt);
    }
    void *node = NULL;
    if (key->kind == CREEL_NODE && !(node = creel_node_new(layout, key->bytes, entry->hash)))
        return false;
    const creel_place place = creel_table_insert(table, creel_map_slot_size(layout, key->kind), entry->hash);
    if (key->kind == CREEL_FLAT) {
        creel_store_low(place.slot, key->words.low, 8);
        creel_store_low((unsigned char *)place.slot + 8, key->words.high, 8);
    } else {
        *(void **)place.slot = node;
    }
    entry->place.slot = place.slot;
    entry->place.mark = place.mark;
    entry->value = creel_map_value_at(place.slot, key->kind);
    map->key_room += creel_key_room(key->bytes.size);
    return true;
}

void creel_map_trim(creel_map *map, const creel_map_layout *layout, creel_map_kind kind);

/* A flat value is gone after this. A node is now the caller's to free. */
static CREEL_INLINE void creel_map_remove(creel_map *map, const creel_map_layout *layout,
                                          const creel_map_key *key, const creel_map_entry *entry)
{
    creel_table_remove(&map->tables[key->kind], entry->hash, entry->place);
    map->key_room -= creel_key_room(key->bytes.size);
    if (CREEL_UNLIKELY(creel_table_is_sparse(&map->tables[key->kind])))
        creel_map_trim(map, layout, key->kind);
}

/* For a node that has been removed. */
void creel_node_free(const creel_map_layout *layout, void *node);

/* Removed nodes, linked through the place where their headers were. Starts zeroed. */
typedef struct creel_node_list {
    void *first;
} creel_node_list;

/* The caller frees the result, which is NULL after the last. */
void *creel_node_list_pop(creel_node_list *list, const creel_map_layout *layout);

/* Leaves `map` empty. The result is for reading and freeing. */
creel_map creel_map_take(creel_map *map);
/* Frees the tables. The nodes go on `nodes`, or are freed too if that is NULL. */
void creel_map_free(const creel_map *map, const creel_map_layout *layout, creel_node_list *nodes);

/* Which of `count` maps, a power of two up to CREEL_MAP_MAX_PARTS, gets a key in a split. */
static CREEL_INLINE size_t creel_map_part(uint64_t hash, size_t count)
{
    return (size_t)(hash >> 8) & (count - 1);
}

enum { CREEL_MAP_MAX_PARTS = 64 };

/* Moves every entry to the empty `parts`. Without the memory it changes nothing. */
bool creel_map_split(creel_map *map, const creel_map_layout *layout, creel_map *const *parts, size_t count);

/* Space to spell out a flat key. */
typedef struct creel_key_buffer {
    _Alignas(8) unsigned char bytes[CREEL_PACKED_MAX + 8];
} creel_key_buffer;

/* An entry's key, aligned and followed by a NUL. A flat one is written to `space`, which is aligned and has
 * the key's creel_key_room. */
static CREEL_INLINE creel_key creel_map_key_at(const creel_map_layout *layout, creel_place place,
                                               creel_map_kind kind, unsigned char *space)
{
    if (kind == CREEL_NODE)
        return creel_node_key(layout, *(void **)place.slot);
    const creel_words words = creel_flat_words(place.slot);
    const size_t size = creel_packed_size(words, *place.mark & 1);
    creel_unpack(space, words, size);
    space[size] = '\0';
    return creel_bytes(space, size);
}

/* Goes through the entries of one kind, at one time. A second scan runs ahead to fetch nodes. */
typedef struct creel_map_scan {
    creel_map_kind kind;
    creel_scan entries, ahead;
} creel_map_scan;

creel_map_scan creel_map_scan_of(const creel_map *map, const creel_map_layout *layout, creel_map_kind kind);

static CREEL_INLINE bool creel_map_scan_next(creel_map_scan *scan, creel_place *place)
{
    if (scan->kind == CREEL_NODE && creel_scan_next(&scan->ahead, place)) {
        __builtin_prefetch(*(char **)place->slot);
        __builtin_prefetch(*(char **)place->slot + 32);
    }
    return creel_scan_next(&scan->entries, place);
}

/* A walk in steps, between which the map may change in any way but a split. It meets an entry that stays
 * exactly once. Starts zeroed. */
typedef struct creel_map_walk {
    size_t kind; /* the table that it is in; CREEL_MAP_KINDS at the end */
    creel_cursor cursor;
    creel_node_list removed;
} creel_map_walk;

typedef enum creel_verdict { CREEL_WALK_ON, CREEL_WALK_REMOVE, CREEL_WALK_STOP } creel_verdict;
typedef creel_verdict (*creel_map_visit_fn)(creel_key key, const void *value, void *ctx);

/* Visits the next few hundred entries. The nodes that it removes are retired, if the layout says how, or else
 * go on `walk->removed`. False if `visit` said to stop. */
bool creel_map_step(creel_map *map, const creel_map_layout *layout, creel_map_walk *walk,
                    creel_map_visit_fn visit, void *ctx);

#endif
