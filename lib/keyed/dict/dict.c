/* The dict's calls that change one key. Each is compiled twice, for flat entries and for nodes (store/map.h).
 */
#include "keyed/dict/internal.h"

/* One key's place in a dict, with its shard locked. */
struct dict_access {
    creel_dict *dict;
    creel_map_key key;
    creel_shard *shard;
    creel_map_entry entry;
    creel_marks *changing; /* the group whose version this call has made odd, or NULL */
};

static CREEL_INLINE void lock_and_find(struct dict_access *access, creel_dict *dict, creel_key key,
                                       creel_map_kind kind)
{
    access->dict = dict;
    access->key = creel_map_key_of(&dict->shards.layout, key, kind);
    access->shard = creel_shards_lock_key(&dict->shards, &access->key);
    creel_map_entry entry;
    creel_map_find(&access->shard->map, &dict->shards.layout, &access->key, &entry);
    access->entry = entry;
    access->changing = NULL;
}

static CREEL_INLINE creel_table *table_of_key(const struct dict_access *access)
{
    return &access->shard->map.tables[access->key.kind];
}

static CREEL_INLINE void begin_change_locked(struct dict_access *access, creel_marks *group)
{
    CREEL_ASSERT_HELD(&access->shard->mutex);
    access->changing = group;
    creel_version_begin_write(&group->version);
}

/* Sends readers of the entry that was found to the lock, until the unlock. */
static CREEL_INLINE void hold_entry_locked(struct dict_access *access)
{
    if (creel_shard_is_open(access->shard) && !access->changing)
        begin_change_locked(access, creel_table_group_of(table_of_key(access), access->entry.place.mark));
}

static CREEL_INLINE creel_status unlock_key(const struct dict_access *access, creel_status status)
{
    if (access->changing)
        creel_version_end_write(&access->changing->version);
    const bool has_readers = creel_shard_is_open(access->shard);
    creel_mutex_unlock(&access->shard->mutex);
    if (has_readers)
        creel_version_flush();
    return status;
}

/* The entry is held, so no reader sees it before it has a value. */
static CREEL_INLINE bool insert_key_locked(struct dict_access *access)
{
    CREEL_ASSERT_HELD(&access->shard->mutex);
    if (creel_shard_is_open(access->shard)) {
        if (CREEL_UNLIKELY(creel_table_moves_to_insert(table_of_key(access))))
            creel_shard_close(access->shard);
        else
            begin_change_locked(access, creel_table_vacant_group(table_of_key(access), access->entry.hash));
    }
    const bool is_inserted =
        creel_map_insert(&access->shard->map, &access->dict->shards.layout, &access->key, &access->entry);
    creel_shard_update_view(access->shard, access->key.kind);
    return is_inserted;
}

static CREEL_NOINLINE void swap_unlock_and_drop(const creel_type *type, creel_shard *shard, void *stored,
                                                const void *value)
{
    CREEL_ITEM_BUFFER(replaced, type->size);
    creel_move(replaced, stored, type->size);
    creel_move(stored, value, type->size);
    creel_mutex_unlock(&shard->mutex);
    creel_item_drop(type, replaced);
}

static CREEL_INLINE creel_status replace_and_unlock(struct dict_access *access, const void *value)
{
    const creel_type *type = &access->dict->type;
    if (access->key.kind == CREEL_NODE && type->drop) {
        swap_unlock_and_drop(type, access->shard, access->entry.value, value);
        return CREEL_OK;
    }
    if (creel_is_word(type->size)) {
        creel_word_replace(access->entry.value, value, type->size);
    } else {
        hold_entry_locked(access);
        creel_move(access->entry.value, value, type->size);
    }
    return unlock_key(access, CREEL_OK);
}

/* `drops` says whether the value is still the dict's to drop. */
static CREEL_INLINE creel_status remove_and_unlock(struct dict_access *access, bool drops,
                                                   creel_status status)
{
    if (CREEL_UNLIKELY(creel_shard_is_open(access->shard) &&
                       creel_table_moves_to_trim(table_of_key(access), 1))) {
        creel_shard_close(access->shard);
        if (access->changing)
            creel_version_end_write(&access->changing->version); /* now, while the group exists */
        access->changing = NULL;
    }
    hold_entry_locked(access);
    creel_map_remove(&access->shard->map, &access->dict->shards.layout, &access->key, &access->entry);
    creel_shard_update_view(access->shard, access->key.kind);
    unlock_key(access, status);
    if (access->key.kind == CREEL_NODE) {
        if (drops)
            creel_item_drop(&access->dict->type, access->entry.value);
        creel_node_free(&access->dict->shards.layout, access->entry.value);
    }
    return status;
}

static CREEL_INLINE creel_status dict_store(creel_dict *dict, creel_key key, const void *value, bool replaces,
                                            creel_map_kind kind)
{
    struct dict_access access;
    lock_and_find(&access, dict, key, kind);
    if (access.entry.value)
        return replaces ? replace_and_unlock(&access, value) : unlock_key(&access, CREEL_EXISTS);
    if (!insert_key_locked(&access))
        return unlock_key(&access, CREEL_NO_MEMORY);
    creel_move(access.entry.value, value, dict->type.size);
    return unlock_key(&access, CREEL_OK);
}

static CREEL_NOINLINE creel_status dict_store_node(creel_dict *dict, creel_key key, const void *value,
                                                   bool replaces)
{
    return dict_store(dict, key, value, replaces, CREEL_NODE);
}

static CREEL_INLINE creel_status check_and_store(creel_dict *dict, creel_key key, const void *value,
                                                 bool replaces)
{
    const creel_status status =
        creel_check_keyed_call(dict, key, dict && creel_item_is_given(&dict->type, value));
    if (status != CREEL_OK)
        return status;
    if (!value)
        value = ""; /* A set's values have no bytes, but memcpy needs a pointer. */
    return creel_dict_is_flat(dict, key) ? dict_store(dict, key, value, replaces, CREEL_FLAT)
                                         : dict_store_node(dict, key, value, replaces);
}

creel_status creel_dict_set(creel_dict *dict, creel_key key, const void *value)
{
    return check_and_store(dict, key, value, true);
}

creel_status creel_dict_add(creel_dict *dict, creel_key key, const void *value)
{
    return check_and_store(dict, key, value, false);
}

static CREEL_INLINE creel_status dict_pop(creel_dict *dict, creel_key key, void *value, creel_map_kind kind)
{
    struct dict_access access;
    lock_and_find(&access, dict, key, kind);
    if (!access.entry.value)
        return unlock_key(&access, CREEL_NOT_FOUND);
    if (value)
        creel_move(value, access.entry.value, dict->type.size);
    return remove_and_unlock(&access, !value, CREEL_OK);
}

static CREEL_NOINLINE creel_status dict_pop_node(creel_dict *dict, creel_key key, void *value)
{
    return dict_pop(dict, key, value, CREEL_NODE);
}

creel_status creel_dict_pop(creel_dict *dict, creel_key key, void *value)
{
    const creel_status status = creel_check_keyed_call(dict, key, true);
    if (status != CREEL_OK)
        return status;
    return creel_dict_is_flat(dict, key) ? dict_pop(dict, key, value, CREEL_FLAT)
                                         : dict_pop_node(dict, key, value);
}

/* A missing key is inserted before `update` runs, so that storing cannot fail afterwards. Either way the
 * entry is held, because no other call on the key may run meanwhile. */
static CREEL_INLINE creel_status dict_update(creel_dict *dict, creel_key key, creel_update_fn update,
                                             void *ctx, creel_map_kind kind)
{
    struct dict_access access;
    lock_and_find(&access, dict, key, kind);
    const void *current = access.entry.value;
    if (current)
        hold_entry_locked(&access);
    else if (!insert_key_locked(&access))
        return unlock_key(&access, CREEL_NO_MEMORY);
    CREEL_ITEM_BUFFER(next, dict->type.size);
    const creel_action action = creel_item_update(&dict->type, dict, update, ctx, current, next);
    if (action == CREEL_STORE && current)
        return replace_and_unlock(&access, next);
    if (action == CREEL_STORE) {
        creel_move(access.entry.value, next, dict->type.size);
        return unlock_key(&access, CREEL_OK);
    }
    const creel_status status = action == CREEL_KEEP || action == CREEL_REMOVE ? CREEL_OK : CREEL_INVALID;
    if (current && action != CREEL_REMOVE)
        return unlock_key(&access, status);
    return remove_and_unlock(&access, current != NULL, status);
}

static CREEL_NOINLINE creel_status dict_update_node(creel_dict *dict, creel_key key, creel_update_fn update,
                                                    void *ctx)
{
    return dict_update(dict, key, update, ctx, CREEL_NODE);
}

creel_status creel_dict_update(creel_dict *dict, creel_key key, creel_update_fn update, void *ctx)
{
    const creel_status status = creel_check_keyed_call(dict, key, update);
    if (status != CREEL_OK)
        return status;
    return creel_dict_is_flat(dict, key) ? dict_update(dict, key, update, ctx, CREEL_FLAT)
                                         : dict_update_node(dict, key, update, ctx);
}
