/* One node of a B+tree: a short sorted array of keys, each with a value or a child.
 *
 * Keys are searched by their heads. A head is 8 bytes of a key as a number that sorts as the key does, so
 * most searches read no key. A key of up to 16 bytes is stored in the node, as its head and its tail. A
 * longer one, or one with a large value, is in a block that its tail points to. If all of a node's keys are
 * in blocks, its heads skip the prefix that they share, or else URLs would all have the same head. */
#ifndef CREEL_LIB_STORE_BTREE_H
#define CREEL_LIB_STORE_BTREE_H

#include "base/bytes.h"

#include <creel/tree.h>

enum { CREEL_BTREE_SLOTS = 32, CREEL_BTREE_SHORT_KEY = 16 };
enum { CREEL_BTREE_IN_BLOCK = UINT8_MAX }; /* in place of a short key's size */

/* It never changes. A NUL follows the key. */
typedef struct creel_btree_key {
    size_t size;
    _Alignas(uint64_t) unsigned char bytes[];
} creel_btree_key;

typedef union creel_btree_word {
    uint64_t bits; /* set first, so that no part is left undefined beside a 32-bit pointer */
    creel_btree_key *key;
    void *child;
} creel_btree_word;

/* A copy of one slot. */
typedef struct creel_btree_entry {
    uint64_t head;
    creel_btree_word tail, value;
    uint8_t size;
} creel_btree_entry;

typedef struct creel_btree_node {
    uint8_t count;
    uint8_t level; /* 0 in a leaf */
    uint16_t skip; /* how many bytes of each key come before its head */
    creel_key_order order;
    uint8_t sizes[CREEL_BTREE_SLOTS];
    uint64_t heads[CREEL_BTREE_SLOTS]; /* UINT64_MAX from `count` on, so that a search needs no bound */
    struct creel_btree_rest {
        creel_btree_word tail, value;
    } rest[CREEL_BTREE_SLOTS];
} creel_btree_node;

/* A key to search for. As a bound, it stands before or after that key, or after all that start with it. */
typedef enum creel_btree_side { CREEL_BEFORE_KEY, CREEL_AFTER_KEY, CREEL_AFTER_PREFIX } creel_btree_side;
typedef struct creel_btree_probe {
    creel_key key;
    uint64_t head, tail;
    uint8_t size; /* any long key's is one more than CREEL_BTREE_SHORT_KEY */
    creel_btree_side side;
    creel_key_order order;
} creel_btree_probe;

static CREEL_INLINE bool creel_order_is_integer(creel_key_order order)
{
    return order == CREEL_BY_INT64 || order == CREEL_BY_UINT64;
}

/* Flipping the sign bit makes signed integers sort as unsigned ones do. No `skip` ends inside an integer. */
static CREEL_INLINE uint64_t creel_btree_head(creel_key key, size_t skip, creel_btree_side side,
                                              creel_key_order order)
{
    const uint64_t padding = side == CREEL_AFTER_PREFIX ? UINT64_MAX : 0;
    if (key.size <= skip)
        return padding;
    const unsigned char *bytes = (const unsigned char *)key.data + skip;
    const size_t size = key.size - skip;
    uint64_t head;
    if (size < sizeof head)
        return __builtin_bswap64(creel_load_short(bytes, size)) | padding >> 8 * size;
    if (skip > 0 || !creel_order_is_integer(order))
        return __builtin_bswap64(creel_load64(bytes));
    memcpy(&head, bytes, sizeof head);
    return head ^ (uint64_t)(order == CREEL_BY_INT64) << 63;
}

static CREEL_INLINE creel_btree_probe creel_btree_probe_for(creel_key key, creel_btree_side side,
                                                            creel_key_order order)
{
    const size_t size =
        creel_min(side == CREEL_AFTER_PREFIX ? SIZE_MAX : key.size, CREEL_BTREE_SHORT_KEY + 1);
    const uint64_t head = creel_btree_head(key, 0, side, order), tail = creel_btree_head(key, 8, side, order);
    return (creel_btree_probe){key, head, tail, (uint8_t)size, side, order};
}

static CREEL_INLINE creel_btree_entry creel_btree_at(const creel_btree_node *node, size_t index)
{
    return (creel_btree_entry){node->heads[index], node->rest[index].tail, node->rest[index].value,
                               node->sizes[index]};
}

/* Room for a short key and its NUL. */
typedef struct creel_btree_buffer {
    _Alignas(uint64_t) unsigned char bytes[CREEL_BTREE_SHORT_KEY + 1];
} creel_btree_buffer;

static CREEL_INLINE creel_key creel_btree_key_of(const creel_btree_entry *entry, creel_key_order order,
                                                 creel_btree_buffer *buffer)
{
    if (entry->size == CREEL_BTREE_IN_BLOCK)
        return creel_bytes(entry->tail.key->bytes, entry->tail.key->size);
    const uint64_t integer = entry->head ^ (uint64_t)(order == CREEL_BY_INT64) << 63;
    const uint64_t text = CREEL_LITTLE_ENDIAN_64(__builtin_bswap64(entry->head));
    const uint64_t first = creel_order_is_integer(order) ? integer : text;
    memcpy(buffer->bytes, &first, sizeof first);
    creel_store_low(buffer->bytes + sizeof first, __builtin_bswap64(entry->tail.bits), sizeof first);
    buffer->bytes[CREEL_BTREE_SHORT_KEY] = '\0';
    return creel_bytes(buffer->bytes, entry->size);
}

/* Whether both are copies of one stored key. A block's head depends on the node that it was read from. */
static inline bool creel_btree_is_same_key(const creel_btree_entry *a, const creel_btree_entry *b)
{
    return a->size == b->size && a->tail.bits == b->tail.bits &&
           (a->size == CREEL_BTREE_IN_BLOCK || a->head == b->head);
}

/* How many heads are less than `head`. It counts whole runs and then within one, so it has no branch to
 * mispredict, and its cache misses overlap, where those of a binary search would follow each other. */
static CREEL_INLINE size_t creel_btree_rank(const creel_btree_node *node, uint64_t head)
{
    enum { RUN = 4 };
    size_t runs = 0;
#pragma GCC unroll 16
    for (size_t last = RUN - 1; last < CREEL_BTREE_SLOTS - RUN; last += RUN)
        runs += node->heads[last] < head;
    size_t rank = runs * RUN;
#pragma GCC unroll 16
    for (size_t i = 0; i < RUN; i++)
        rank += node->heads[runs * RUN + i] < head;
    return rank;
}

/* For the built-in orders. -2 or 2 if a byte differs, and -1, 0 or 1 if one key starts with the other. */
int creel_btree_compare(const creel_btree_probe *probe, creel_key key);

void creel_btree_init(creel_btree_node *node, size_t level, creel_key_order order);
/* The caller keeps the keys in order, and has checked that there is room. */
void creel_btree_insert(creel_btree_node *node, size_t index, const creel_btree_entry *entry);
void creel_btree_set_key(creel_btree_node *node, size_t index, const creel_btree_entry *entry);
void creel_btree_erase(creel_btree_node *node, size_t index, size_t count);
/* Moves entries between two neighbours, either way, until `left` has `left_count`. */
void creel_btree_share(creel_btree_node *left, creel_btree_node *right, size_t left_count);

#endif
