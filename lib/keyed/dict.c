#include "item/item.h"
#include "item/snapshot.h"
#include "keyed/cache/old_shards.h"

#include <creel/dict.h>

enum { SHARDS_PER_CPU = 32 };

struct creel_dict {
    creel_type type;
    creel_shards shards;
};

/* One key's place in a dict, with its shard locked. */
struct place {
    creel_probe probe;
    creel_shard *shard;
    creel_entry *entry; /* NULL if the key is missing */
};

creel_status creel_dict_create(creel_dict **dict, const creel_type *type)
{
    const creel_status status = dict ? creel_check_type(type, 0) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    creel_dict *made = creel_alloc_aligned(sizeof *made);
    if (!made || !creel_shards_init(&made->shards, creel_spread(SHARDS_PER_CPU), type->size)) {
        creel_free(made);
        return CREEL_NO_MEMORY;
    }
    made->type = *type;
    *dict = made;
    return CREEL_OK;
}

/* A `drop` may call the dict, so it stays whole until nothing is left. */
void creel_dict_destroy(creel_dict *dict)
{
    if (!dict)
        return;
    while (creel_dict_size(dict) > 0)
        creel_dict_clear(dict);
    creel_shards_destroy(&dict->shards);
    creel_free(dict);
}

/* Checks the call, and holds the key's shard if it returns CREEL_OK. */
static CREEL_INLINE creel_status enter(creel_dict *dict, creel_key key, bool valid, struct place *place)
{
    const creel_status status = creel_check_keyed_call(dict, key, valid);
    if (status != CREEL_OK)
        return status;
    place->probe = creel_shards_probe(&dict->shards, key);
    place->shard = creel_shard_lock(&dict->shards, place->probe.hash);
    place->entry = creel_table_find(&place->shard->table, &place->probe);
    return CREEL_OK;
}

static CREEL_INLINE creel_status leave(const struct place *place, creel_status status)
{
    creel_mutex_unlock(&place->shard->mutex);
    return status;
}

/* An entry that is sure to go in, or NULL. */
static creel_entry *reserve_entry(const struct place *place)
{
    return creel_table_reserve(&place->shard->table) ? creel_entry_new(&place->probe) : NULL;
}

static CREEL_NOINLINE creel_status replace_owner_and_leave(creel_dict *dict, const struct place *place,
                                                           const void *value)
{
    creel_item_buffer replaced;
    creel_move(&replaced, place->entry->value, dict->type.size);
    creel_move(place->entry->value, value, dict->type.size);
    leave(place, CREEL_OK);
    creel_item_drop(&dict->type, &replaced);
    return CREEL_OK;
}

static CREEL_INLINE creel_status replace_and_leave(creel_dict *dict, const struct place *place,
                                                   const void *value)
{
    if (dict->type.drop)
        return replace_owner_and_leave(dict, place, value);
    creel_move(place->entry->value, value, dict->type.size);
    return leave(place, CREEL_OK);
}

static creel_status insert_and_leave(creel_dict *dict, const struct place *place, const void *value)
{
    creel_entry *entry = reserve_entry(place);
    if (!entry)
        return leave(place, CREEL_NO_MEMORY);
    creel_move(entry->value, value, dict->type.size);
    creel_table_insert(&place->shard->table, entry);
    return leave(place, CREEL_OK);
}

/* Moves the value to `value`, or drops it for NULL. */
static creel_status remove_and_leave(creel_dict *dict, const struct place *place, void *value)
{
    creel_table_remove(&place->shard->table, place->entry);
    leave(place, CREEL_OK);
    if (value)
        creel_move(value, place->entry->value, dict->type.size);
    else
        creel_item_drop(&dict->type, place->entry->value);
    creel_free(place->entry);
    return CREEL_OK;
}

creel_status creel_dict_get(creel_dict *dict, creel_key key, void *value)
{
    struct place place;
    const creel_status status =
        enter(dict, key, dict && (!value || creel_type_is_readable(&dict->type)), &place);
    if (status != CREEL_OK)
        return status;
    return leave(&place, place.entry ? creel_item_read(&dict->type, dict, value, place.entry->value)
                                     : CREEL_NOT_FOUND);
}

creel_status creel_dict_set(creel_dict *dict, creel_key key, const void *value)
{
    struct place place;
    const creel_status status = enter(dict, key, dict && creel_item_is_given(&dict->type, value), &place);
    if (status != CREEL_OK)
        return status;
    return place.entry ? replace_and_leave(dict, &place, value) : insert_and_leave(dict, &place, value);
}

creel_status creel_dict_add(creel_dict *dict, creel_key key, const void *value)
{
    struct place place;
    const creel_status status = enter(dict, key, dict && creel_item_is_given(&dict->type, value), &place);
    if (status != CREEL_OK)
        return status;
    return place.entry ? leave(&place, CREEL_EXISTS) : insert_and_leave(dict, &place, value);
}

creel_status creel_dict_pop(creel_dict *dict, creel_key key, void *value)
{
    struct place place;
    const creel_status status = enter(dict, key, true, &place);
    if (status != CREEL_OK)
        return status;
    return place.entry ? remove_and_leave(dict, &place, value) : leave(&place, CREEL_NOT_FOUND);
}

static creel_status update_missing_and_leave(creel_dict *dict, const struct place *place,
                                             creel_update_fn update, void *ctx)
{
    creel_entry *entry = reserve_entry(place);
    if (!entry)
        return leave(place, CREEL_NO_MEMORY);
    const creel_action action = creel_item_update(&dict->type, dict, update, ctx, NULL, entry->value);
    if (action == CREEL_STORE)
        creel_table_insert(&place->shard->table, entry);
    else
        creel_free(entry);
    return leave(place, action <= CREEL_REMOVE ? CREEL_OK : CREEL_INVALID);
}

creel_status creel_dict_update(creel_dict *dict, creel_key key, creel_update_fn update, void *ctx)
{
    struct place place;
    const creel_status status = enter(dict, key, update, &place);
    if (status != CREEL_OK)
        return status;
    if (!place.entry)
        return update_missing_and_leave(dict, &place, update, ctx);
    creel_item_buffer next;
    switch (creel_item_update(&dict->type, dict, update, ctx, place.entry->value, &next)) {
    case CREEL_KEEP:
        return leave(&place, CREEL_OK);
    case CREEL_STORE:
        return replace_and_leave(dict, &place, &next);
    case CREEL_REMOVE:
        return remove_and_leave(dict, &place, NULL);
    }
    return leave(&place, CREEL_INVALID);
}

/* What update_many sets up before it locks: a new entry for every key, so that storing cannot
 * fail halfway. */
struct batch {
    size_t count;
    unsigned char *next;
    const void **current;
    creel_entry **entries;
    creel_table unique; /* holds the entries until they are stored, and finds a repeated key */
    creel_shard_set shards;
};

static creel_status prepare(const creel_dict *dict, struct batch *batch, const creel_key *keys)
{
    batch->next = creel_alloc_zeroed(creel_size_add(creel_size_multiply(batch->count, dict->type.size), 1));
    batch->current = creel_alloc(batch->count * sizeof *batch->current);
    batch->entries = creel_alloc(batch->count * sizeof(creel_entry *));
    if (!batch->next || !batch->current || !batch->entries)
        return CREEL_NO_MEMORY;
    for (size_t i = 0; i < batch->count; i++) {
        const creel_probe probe = creel_shards_probe(&dict->shards, keys[i]);
        if (creel_table_find(&batch->unique, &probe))
            return CREEL_INVALID;
        batch->entries[i] = creel_table_reserve(&batch->unique) ? creel_entry_new(&probe) : NULL;
        if (!batch->entries[i])
            return CREEL_NO_MEMORY;
        creel_table_insert(&batch->unique, batch->entries[i]);
        batch->shards |= creel_shard_bit(&dict->shards, probe.hash);
    }
    return CREEL_OK;
}

static creel_status gather_locked(const creel_dict *dict, const struct batch *batch, const creel_key *keys)
{
    for (size_t i = 0; i < batch->count; i++) {
        const creel_probe probe = {keys[i], batch->entries[i]->hash, dict->shards.value_size};
        creel_table *table = &creel_shard_of(&dict->shards, probe.hash)->table;
        if (!creel_table_reserve(table))
            return CREEL_NO_MEMORY;
        const creel_entry *old = creel_table_find(table, &probe);
        batch->current[i] = old ? old->value : NULL;
    }
    return CREEL_OK;
}

/* Returns the chain of entries that it replaced. */
static creel_entry *store_locked(const creel_dict *dict, struct batch *batch)
{
    creel_entry *replaced = NULL;
    creel_table_take(&batch->unique, NULL);
    for (size_t i = 0; i < batch->count; i++) {
        creel_entry *entry = batch->entries[i];
        creel_table *table = &creel_shard_of(&dict->shards, entry->hash)->table;
        creel_move(entry->value, batch->next + i * dict->type.size, dict->type.size);
        if (batch->current[i]) {
            creel_entry *old = CREEL_CONTAINER_OF(batch->current[i], creel_entry, value);
            creel_table_replace(table, old, entry);
            old->next = replaced;
            replaced = old;
        } else {
            creel_table_insert(table, entry);
        }
    }
    return replaced;
}

creel_status creel_dict_update_many(creel_dict *dict, const creel_key *keys, size_t count,
                                    creel_update_many_fn update, void *ctx)
{
    creel_status status = creel_check_call(dict, update && (keys || count == 0));
    if (status == CREEL_OK &&
        !(creel_array_fits(count, sizeof *keys) && creel_array_fits(count, dict->type.size)))
        status = CREEL_TOO_BIG;
    for (size_t i = 0; i < count && status == CREEL_OK; i++)
        status = creel_check_key(keys[i]);
    if (status != CREEL_OK || count == 0)
        return status;

    struct batch batch = {.count = count};
    creel_entry *replaced = NULL;
    status = prepare(dict, &batch, keys);
    if (status == CREEL_OK) {
        creel_shards_lock(&dict->shards, batch.shards);
        status = gather_locked(dict, &batch, keys);
        const void *outer = creel_guard_enter(dict);
        if (status == CREEL_OK && update(batch.current, batch.next, ctx))
            replaced = store_locked(dict, &batch);
        creel_guard_leave(outer);
        creel_shards_unlock(&dict->shards, batch.shards);
    }
    creel_entries_dispose(replaced, &dict->type);
    creel_entries_dispose(creel_table_take(&batch.unique, NULL), NULL);
    creel_free(batch.entries);
    creel_free((void *)batch.current);
    creel_free(batch.next);
    return status;
}

/* Checks the call, and holds every shard if it returns CREEL_OK. */
static creel_status enter_all(creel_dict *dict, bool valid)
{
    const creel_status status = creel_check_call(dict, valid);
    if (status == CREEL_OK)
        creel_shards_lock(&dict->shards, creel_shards_all(&dict->shards));
    return status;
}

static void leave_all(creel_dict *dict)
{
    creel_shards_unlock(&dict->shards, creel_shards_all(&dict->shards));
}

creel_status creel_dict_clear(creel_dict *dict)
{
    const creel_status status = enter_all(dict, true);
    if (status != CREEL_OK)
        return status;
    creel_entry *entries = creel_shards_take(&dict->shards);
    leave_all(dict);
    creel_entries_dispose(entries, &dict->type);
    return CREEL_OK;
}

size_t creel_dict_size(creel_dict *dict)
{
    if (enter_all(dict, true) != CREEL_OK)
        return 0;
    const size_t size = creel_shards_size(&dict->shards);
    leave_all(dict);
    return size;
}

creel_status creel_dict_snapshot(creel_dict *dict, creel_snapshot **snapshot)
{
    creel_status status = enter_all(dict, snapshot && dict && creel_type_is_readable(&dict->type));
    if (status != CREEL_OK)
        return status;
    creel_snapshot *built = creel_shards_new_snapshot(&dict->shards, &dict->type);
    status = built ? creel_shards_copy(&dict->shards, dict, built) : CREEL_NO_MEMORY;
    leave_all(dict);
    return creel_snapshot_finish(built, status, snapshot);
}

creel_status creel_dict_drain(creel_dict *dict, creel_snapshot **snapshot)
{
    const creel_status status = enter_all(dict, snapshot);
    if (status != CREEL_OK)
        return status;
    creel_snapshot *built = creel_shards_new_snapshot(&dict->shards, &dict->type);
    creel_entry *entries = built ? creel_shards_take(&dict->shards) : NULL;
    leave_all(dict);
    for (const creel_entry *entry = entries; entry; entry = entry->next)
        creel_snapshot_move_in(built, creel_entry_key(entry, dict->type.size), entry->value);
    creel_entries_dispose(entries, NULL);
    return creel_snapshot_finish(built, built ? CREEL_OK : CREEL_NO_MEMORY, snapshot);
}
