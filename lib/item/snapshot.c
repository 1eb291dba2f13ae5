#include "item/snapshot.h"

#include "base/cancel.h"
#include "item/print.h"

enum { SNAPSHOT_KEY_ALIGNMENT = 8, SMALLEST_PAGE_BYTES = 4096 };

static creel_snapshot *allocate_snapshot(const creel_type *type, size_t count, bool is_keyed, size_t key_room)
{
    const size_t values = creel_size_add(creel_size_multiply(count, type->size), SNAPSHOT_KEY_ALIGNMENT - 1) /
                          SNAPSHOT_KEY_ALIGNMENT * SNAPSHOT_KEY_ALIGNMENT;
    const size_t keys =
        is_keyed ? creel_size_add(creel_size_multiply(count, sizeof(creel_key)), key_room) : 0;
    const size_t bytes = creel_size_add(values, keys);
    creel_snapshot_block *block = creel_alloc(creel_size_add(sizeof *block, bytes));
    if (!block)
        return NULL;
    block->type = *type;
    block->keys = is_keyed ? (creel_key *)(void *)(block->values + values) : NULL;
    block->next_key = is_keyed ? (unsigned char *)(block->keys + count) : NULL;
    block->bytes = bytes;
    block->public = (creel_snapshot){.keys = block->keys, .values = block->values};
    return &block->public;
}

creel_snapshot *creel_snapshot_new(const creel_type *type, size_t count)
{
    return allocate_snapshot(type, count, false, 0);
}

creel_snapshot *creel_snapshot_new_keyed(const creel_type *type, size_t count, size_t key_room)
{
    return allocate_snapshot(type, count, true, key_room);
}

void creel_snapshot_touch_pages(creel_snapshot *snapshot)
{
    creel_snapshot_block *block = creel_snapshot_block_of(snapshot);
    for (size_t offset = 0; offset < block->bytes; offset += SMALLEST_PAGE_BYTES)
        block->values[offset] = 0;
}

creel_status creel_snapshot_finish(creel_snapshot *built, creel_status status, creel_snapshot **out)
{
    if (status == CREEL_OK)
        *out = built;
    else
        creel_snapshot_destroy(built);
    return status;
}

void creel_snapshot_destroy(creel_snapshot *snapshot)
{
    if (!snapshot)
        return;
    creel_snapshot_block *self = creel_snapshot_block_of(snapshot);
    creel_items_drop(&self->type, self->values, snapshot->count);
    creel_free(self);
}

static bool print_snapshot_item(creel_snapshot_block *snapshot, size_t index, FILE *out)
{
    const creel_type *type = &snapshot->type;
    if (index > 0 && fputs(", ", out) < 0)
        return false;
    if (snapshot->keys) {
        if (creel_print_quoted(out, snapshot->keys[index].data, snapshot->keys[index].size) < 0)
            return false;
        if (type->size == 0)
            return true;
        if (fputs(": ", out) < 0)
            return false;
    }
    const void *value = snapshot->values + index * type->size;
    return (type->print ? type->print(out, value, type->ctx) : creel_print_hex(out, value, type->size)) >= 0;
}

creel_status creel_snapshot_print(const creel_snapshot *snapshot, FILE *out)
{
    if (!snapshot || !out)
        return CREEL_INVALID;
    const char *brackets = snapshot->keys ? "{}" : "[]";
    const creel_cancel_state state = creel_cancel_defer();
    CREEL_LOCK_STREAM(out);
    bool is_written = fputc(brackets[0], out) >= 0;
    for (size_t i = 0; i < snapshot->count && is_written; i++)
        is_written = print_snapshot_item(creel_snapshot_block_of(snapshot), i, out);
    is_written = is_written && fputc(brackets[1], out) >= 0;
    CREEL_UNLOCK_STREAM(out);
    creel_cancel_restore(state);
    return is_written ? CREEL_OK : CREEL_SYSTEM;
}
