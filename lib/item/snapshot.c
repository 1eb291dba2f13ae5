#include "item/snapshot.h"

#include "base/cancel.h"
#include "item/item.h"
#include "item/print.h"

/* Followed by the array of keys, and then by their bytes. */
struct snapshot {
    creel_snapshot public;
    creel_type type;
    creel_key *keys;
    char *next_key;
    _Alignas(max_align_t) unsigned char values[];
};

static struct snapshot *whole(const creel_snapshot *snapshot)
{
    return CREEL_CONTAINER_OF(snapshot, struct snapshot, public);
}

static creel_snapshot *allocate(const creel_type *type, size_t count, bool is_keyed, size_t key_bytes)
{
    const size_t alignment = _Alignof(creel_key);
    const size_t values =
        creel_size_add(creel_size_multiply(count, type->size), alignment - 1) / alignment * alignment;
    const size_t keys =
        is_keyed ? creel_size_add(creel_size_multiply(count, sizeof(creel_key) + 1), key_bytes) : 0;
    struct snapshot *snapshot = creel_alloc(creel_size_add(sizeof *snapshot, creel_size_add(values, keys)));
    if (!snapshot)
        return NULL;
    snapshot->type = *type;
    snapshot->keys = is_keyed ? (creel_key *)(void *)(snapshot->values + values) : NULL;
    snapshot->next_key = is_keyed ? (char *)(snapshot->keys + count) : NULL;
    snapshot->public = (creel_snapshot){.keys = snapshot->keys, .values = snapshot->values};
    return &snapshot->public;
}

creel_snapshot *creel_snapshot_new(const creel_type *type, size_t count)
{
    return allocate(type, count, false, 0);
}

creel_snapshot *creel_snapshot_new_keyed(const creel_type *type, size_t count, size_t key_bytes)
{
    return allocate(type, count, true, key_bytes);
}

static void *value_at(struct snapshot *snapshot, size_t index)
{
    return snapshot->values + index * snapshot->type.size;
}

/* Its value is already in place. */
static void add_item(struct snapshot *snapshot, creel_key key)
{
    if (snapshot->keys) {
        snapshot->keys[snapshot->public.count] = creel_bytes(snapshot->next_key, key.size);
        creel_move(snapshot->next_key, key.data, key.size);
        snapshot->next_key[key.size] = '\0';
        snapshot->next_key += key.size + 1;
    }
    snapshot->public.count++;
}

void creel_snapshot_move_in(creel_snapshot *snapshot, creel_key key, const void *value)
{
    struct snapshot *self = whole(snapshot);
    creel_move(value_at(self, snapshot->count), value, self->type.size);
    add_item(self, key);
}

creel_status creel_snapshot_copy_in(creel_snapshot *snapshot, const void *container, creel_key key,
                                    const void *value)
{
    struct snapshot *self = whole(snapshot);
    const creel_status status =
        creel_item_read(&self->type, container, value_at(self, snapshot->count), value);
    if (status == CREEL_OK)
        add_item(self, key);
    return status;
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
    struct snapshot *self = whole(snapshot);
    creel_items_drop(&self->type, self->values, snapshot->count);
    creel_free(self);
}

static bool print_item(struct snapshot *snapshot, size_t index, FILE *out)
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
    const void *value = value_at(snapshot, index);
    return (type->print ? type->print(out, value, type->ctx) : creel_print_hex(out, value, type->size)) >= 0;
}

creel_status creel_snapshot_print(const creel_snapshot *snapshot, FILE *out)
{
    if (!snapshot || !out)
        return CREEL_INVALID;
    const char *brackets = snapshot->keys ? "{}" : "[]";
    const creel_cancel_state state = creel_cancel_defer();
    flockfile(out);
    bool is_written = fputc(brackets[0], out) >= 0;
    for (size_t i = 0; i < snapshot->count && is_written; i++)
        is_written = print_item(whole(snapshot), i, out);
    is_written = is_written && fputc(brackets[1], out) >= 0;
    funlockfile(out);
    creel_cancel_restore(state);
    return is_written ? CREEL_OK : CREEL_SYSTEM;
}
