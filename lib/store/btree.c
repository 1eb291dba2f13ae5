#include "store/btree.h"

#include "base/assert.h"

/* The limit keeps a call on a short key from reading all of its huge neighbours. */
enum { BTREE_LONGEST_SKIP = 4096 };

int creel_btree_compare(const creel_btree_probe *probe, creel_key key)
{
    const uint64_t head = creel_btree_head(key, 0, CREEL_BEFORE_KEY, probe->order);
    if (creel_order_is_integer(probe->order) && probe->head != head)
        return probe->head < head ? -2 : 2;
    const size_t size = creel_min(probe->key.size, key.size);
    const int order = size > 0 ? memcmp(probe->key.data, key.data, size) : 0;
    if (order != 0)
        return order < 0 ? -2 : 2;
    return probe->side == CREEL_AFTER_PREFIX ? 1
                                             : (probe->key.size > key.size) - (probe->key.size < key.size);
}

void creel_btree_init(creel_btree_node *node, size_t level, creel_key_order order)
{
    *node = (creel_btree_node){.level = (uint8_t)level, .order = order};
    memset(node->heads, 0xff, sizeof node->heads);
}

/* The keys are sorted, so a prefix of the first and the last is a prefix of them all. */
static size_t prefix_to_skip(const creel_btree_node *node)
{
    if (node->order == CREEL_BY_COMPARE || node->count == 0)
        return 0;
    for (size_t i = 0; i < node->count; i++)
        if (node->sizes[i] != CREEL_BTREE_IN_BLOCK)
            return 0;
    const creel_btree_key *first = node->rest[0].tail.key;
    const creel_btree_key *last = node->rest[node->count - 1].tail.key;
    const size_t limit = creel_min(creel_min(first->size, last->size), BTREE_LONGEST_SKIP);
    size_t shared = 0;
    while (shared + 8 <= limit && creel_load64(first->bytes + shared) == creel_load64(last->bytes + shared))
        shared += 8;
    while (shared < limit && first->bytes[shared] == last->bytes[shared])
        shared++;
    return creel_order_is_integer(node->order) && shared < sizeof(uint64_t) ? 0 : shared;
}

/* Sets `skip`, and reads the heads from `first` up to `end` from their blocks; or all, if it has changed. */
static void fit_heads(creel_btree_node *node, size_t skip, size_t first, size_t end)
{
    const bool has_changed = skip != node->skip;
    node->skip = (uint16_t)skip;
    for (size_t i = has_changed ? 0 : first; i < (has_changed ? node->count : end); i++) {
        if (node->sizes[i] != CREEL_BTREE_IN_BLOCK)
            continue;
        const creel_key key = {node->rest[i].tail.key->bytes, node->rest[i].tail.key->size};
        node->heads[i] = creel_btree_head(key, skip, CREEL_BEFORE_KEY, node->order);
    }
}

void creel_btree_set_key(creel_btree_node *node, size_t index, const creel_btree_entry *entry)
{
    node->sizes[index] = entry->size;
    node->heads[index] = entry->head;
    node->rest[index].tail = entry->tail;
    const bool is_between = index > 0 && index + 1 < node->count;
    if (entry->size == CREEL_BTREE_IN_BLOCK)
        fit_heads(node, is_between ? node->skip : prefix_to_skip(node), index, index + 1);
    else if (node->skip > 0)
        fit_heads(node, 0, 0, 0);
}

static void move_slots(creel_btree_node *to, size_t to_index, const creel_btree_node *from, size_t from_index,
                       size_t count)
{
    CREEL_ASSERT(to_index + count <= CREEL_BTREE_SLOTS && from_index + count <= from->count);
    memmove(to->sizes + to_index, from->sizes + from_index, count * sizeof *to->sizes);
    memmove(to->heads + to_index, from->heads + from_index, count * sizeof *to->heads);
    memmove(to->rest + to_index, from->rest + from_index, count * sizeof *to->rest);
}

void creel_btree_insert(creel_btree_node *node, size_t index, const creel_btree_entry *entry)
{
    move_slots(node, index + 1, node, index, node->count - index);
    node->count++;
    node->rest[index].value = entry->value;
    creel_btree_set_key(node, index, entry);
}

void creel_btree_erase(creel_btree_node *node, size_t index, size_t count)
{
    move_slots(node, index, node, index + count, node->count - count - index);
    for (; count > 0; count--)
        node->heads[--node->count] = UINT64_MAX;
    if (node->count == 0)
        node->skip = 0;
}

void creel_btree_share(creel_btree_node *left, creel_btree_node *right, size_t left_count)
{
    const bool goes_right = left->count > left_count;
    creel_btree_node *from = goes_right ? left : right, *to = goes_right ? right : left;
    const size_t count = goes_right ? left->count - left_count : left_count - left->count;
    const size_t from_index = goes_right ? left_count : 0, to_index = goes_right ? 0 : left->count;
    const size_t stale_heads = from->skip == to->skip ? 0 : count;
    move_slots(to, to_index + count, to, to_index, to->count - to_index);
    move_slots(to, to_index, from, from_index, count);
    to->count = (uint8_t)(to->count + count);
    creel_btree_erase(from, from_index, count);
    fit_heads(to, prefix_to_skip(to), to_index, to_index + stale_heads);
    fit_heads(from, prefix_to_skip(from), 0, 0);
}
