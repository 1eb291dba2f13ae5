/* The dict's calls on one key. Each is compiled twice, for flat entries and for nodes (store/map.h). */
#include "keyed/dict/internal.h"

/* One key's place in a dict, with its shard locked. */
struct dict_access {
    creel_dict *dict;
    creel_map_key key;
    creel_shard *shard;
    creel_map_entry entry;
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
}

static CREEL_INLINE creel_status unlock_key(const struct dict_access *access, creel_status status)
{
    creel_mutex_unlock(&access->shard->mutex);
    return status;
}

static CREEL_INLINE bool insert_key_locked(struct dict_access *access)
{
    CREEL_ASSERT_HELD(&access->shard->mutex);
    const bool is_inserted =
        creel_map_insert(&access->shard->map, &access->dict->shards.layout, &access->key, &access->entry);
    creel_shard_update_hint(access->shard, access->key.kind);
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

static CREEL_INLINE creel_status replace_and_unlock(const struct dict_access *access, const void *value)
{
    const creel_type *type = &access->dict->type;
    if (access->key.kind == CREEL_NODE && type->drop) {
        swap_unlock_and_drop(type, access->shard, access->entry.value, value);
        return CREEL_OK;
    }
    creel_move(access->entry.value, value, type->size);
    return unlock_key(access, CREEL_OK);
}

/* `drops` says whether the value is still the dict's to drop. */
static CREEL_INLINE creel_status remove_and_unlock(const struct dict_access *access, bool drops,
                                                   creel_status status)
{
    creel_map_remove(&access->shard->map, &access->dict->shards.layout, &access->key, &access->entry);
    creel_shard_update_hint(access->shard, access->key.kind);
    unlock_key(access, status);
    if (access->key.kind == CREEL_NODE) {
        if (drops)
            creel_item_drop(&access->dict->type, access->entry.value);
        creel_free(access->entry.value);
    }
    return status;
}

static CREEL_INLINE bool is_flat_key(const creel_dict *dict, creel_key key)
{
    return CREEL_LIKELY(creel_map_kind_of(&dict->shards.layout, key.size) == CREEL_FLAT);
}

static CREEL_INLINE creel_status dict_get(creel_dict *dict, creel_key key, void *value, creel_map_kind kind)
{
    struct dict_access access;
    lock_and_find(&access, dict, key, kind);
    if (!access.entry.value)
        return unlock_key(&access, CREEL_NOT_FOUND);
    return unlock_key(&access, creel_item_read(&dict->type, dict, value, access.entry.value));
}

static CREEL_NOINLINE creel_status dict_get_node(creel_dict *dict, creel_key key, void *value)
{
    return dict_get(dict, key, value, CREEL_NODE);
}

creel_status creel_dict_get(creel_dict *dict, creel_key key, void *value)
{
    const creel_status status =
        creel_check_keyed_call(dict, key, dict && (creel_type_is_readable(&dict->type) || !value));
    if (status != CREEL_OK)
        return status;
    return is_flat_key(dict, key) ? dict_get(dict, key, value, CREEL_FLAT) : dict_get_node(dict, key, value);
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
    return is_flat_key(dict, key) ? dict_store(dict, key, value, replaces, CREEL_FLAT)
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
    return is_flat_key(dict, key) ? dict_pop(dict, key, value, CREEL_FLAT) : dict_pop_node(dict, key, value);
}

/* A missing key is inserted before `update` runs, so that storing cannot fail afterwards. */
static CREEL_INLINE creel_status dict_update(creel_dict *dict, creel_key key, creel_update_fn update,
                                             void *ctx, creel_map_kind kind)
{
    struct dict_access access;
    lock_and_find(&access, dict, key, kind);
    const void *current = access.entry.value;
    if (!current && !insert_key_locked(&access))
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
    return is_flat_key(dict, key) ? dict_update(dict, key, update, ctx, CREEL_FLAT)
                                  : dict_update_node(dict, key, update, ctx);
}
