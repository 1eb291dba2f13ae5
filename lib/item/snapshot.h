/* Building a snapshot: one allocation, made first, so that filling it under a lock needs no other. */
#ifndef CREEL_LIB_ITEM_SNAPSHOT_H
#define CREEL_LIB_ITEM_SNAPSHOT_H

#include "base/bytes.h"
#include "item/item.h"

/* The values are followed by the array of keys, and then by the keys' bytes. */
typedef struct creel_snapshot_block {
    creel_snapshot public;
    creel_type type;
    creel_key *keys;         /* NULL in a snapshot that has none */
    unsigned char *next_key; /* where the next key's bytes go */
    size_t bytes;            /* from `values` to the end */
    _Alignas(max_align_t) unsigned char values[];
} creel_snapshot_block;

static CREEL_INLINE creel_snapshot_block *creel_snapshot_block_of(const creel_snapshot *snapshot)
{
    return CREEL_CONTAINER_OF(snapshot, creel_snapshot_block, public);
}

/* With room for `count` items; or NULL. `key_room` is the sum of creel_key_room over the keys. */
creel_snapshot *creel_snapshot_new(const creel_type *type, size_t count);
creel_snapshot *creel_snapshot_new_keyed(const creel_type *type, size_t count, size_t key_room);
/* Takes an empty snapshot's page faults now. They cost more than filling it, and need no lock. */
void creel_snapshot_touch_pages(creel_snapshot *snapshot);

/* Counts the item whose value has just been written. Its key may be at `next_key` already. */
static CREEL_INLINE void creel_snapshot_add_key(creel_snapshot_block *block, creel_key key)
{
    if (block->keys) {
        unsigned char *bytes = block->next_key;
        block->keys[block->public.count] = creel_bytes(bytes, key.size);
        block->next_key += creel_key_room(key.size);
        if (key.size > 0 && key.data != bytes)
            creel_move(bytes, key.data, key.size);
        bytes[key.size] = '\0';
    }
    block->public.count++;
}

/* Both ignore `key` in a snapshot that has no keys. */
static inline void creel_snapshot_move_in(creel_snapshot *snapshot, creel_key key, const void *value)
{
    creel_snapshot_block *block = creel_snapshot_block_of(snapshot);
    creel_move(block->values + snapshot->count * block->type.size, value, block->type.size);
    creel_snapshot_add_key(block, key);
}

static inline creel_status creel_snapshot_copy_in(creel_snapshot *snapshot, const void *container,
                                                  creel_key key, const void *value)
{
    creel_snapshot_block *block = creel_snapshot_block_of(snapshot);
    const creel_status status =
        creel_item_read(&block->type, container, block->values + snapshot->count * block->type.size, value);
    if (status == CREEL_OK)
        creel_snapshot_add_key(block, key);
    return status;
}

/* With no lock held: hands `built` to the caller if `status` is CREEL_OK, and otherwise destroys it. */
creel_status creel_snapshot_finish(creel_snapshot *built, creel_status status, creel_snapshot **out);

#endif
