/* update_many. With the keys' shards locked it inserts every missing key, so that storing cannot fail
 * halfway, and takes those out again if nothing is to be stored. The shards are closed, so no other thread
 * can see them meanwhile. */
#include "keyed/dict/internal.h"

struct batch_key {
    creel_map_key key;
    void *value; /* in the dict */
    bool is_new;
};

struct dict_batch {
    creel_dict *dict;
    size_t count;
    struct batch_key *keys;
    const void **current;
    unsigned char *next;
    creel_shard_set shards;
};

/* Hashes the keys, and puts them in a map of its own to find one that is given twice. */
static creel_status hash_batch(struct dict_batch *batch, const creel_key *keys)
{
    creel_map_layout layout = batch->dict->shards.layout;
    creel_map_layout_init(&layout, 0, layout.flat_below == 0);
    creel_map seen = {0};
    creel_status status = CREEL_OK;
    for (size_t i = 0; i < batch->count && status == CREEL_OK; i++) {
        const creel_map_key key =
            creel_map_key_of(&layout, keys[i], creel_map_kind_of(&layout, keys[i].size));
        batch->keys[i] = (struct batch_key){.key = key};
        batch->shards |= creel_shard_bit(key.hash);
        creel_map_entry entry;
        creel_map_find(&seen, &layout, &key, &entry);
        if (entry.value)
            status = CREEL_INVALID;
        else if (!creel_map_insert(&seen, &layout, &key, &entry))
            status = CREEL_NO_MEMORY;
    }
    creel_map_free(&seen, &layout, NULL);
    return status;
}

static creel_shard *find_batch_key(const struct dict_batch *batch, size_t index, creel_map_entry *entry)
{
    creel_shards *shards = &batch->dict->shards;
    creel_shard *shard = creel_shards_at(shards, batch->keys[index].key.hash);
    CREEL_ASSERT_HELD(&shard->mutex);
    creel_map_find(&shard->map, &shards->layout, &batch->keys[index].key, entry);
    return shard;
}

static creel_status insert_missing_locked(const struct dict_batch *batch)
{
    creel_map_entry entry;
    for (size_t i = 0; i < batch->count; i++) {
        struct batch_key *item = &batch->keys[i];
        creel_shard *shard = find_batch_key(batch, i, &entry);
        if (entry.value)
            continue;
        if (!creel_map_insert(&shard->map, &batch->dict->shards.layout, &item->key, &entry))
            return CREEL_NO_MEMORY;
        creel_shard_update_view(shard, item->key.kind);
        item->is_new = true;
    }
    /* Only now have the tables stopped moving. */
    for (size_t i = 0; i < batch->count; i++) {
        find_batch_key(batch, i, &entry);
        CREEL_ASSUME(entry.value); /* every key is there now */
        batch->keys[i].value = entry.value;
        batch->current[i] = batch->keys[i].is_new ? NULL : entry.value;
    }
    return CREEL_OK;
}

static void remove_new_locked(const struct dict_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_key *item = &batch->keys[i];
        if (!item->is_new)
            continue;
        creel_map_entry entry;
        creel_shard *shard = find_batch_key(batch, i, &entry);
        creel_map_remove(&shard->map, &batch->dict->shards.layout, &item->key, &entry);
        if (item->key.kind == CREEL_NODE)
            creel_free(entry.value); /* no reader has reached it */
    }
}

/* Gathers the values that it replaces at the front of `next`, and returns how many. */
static CREEL_NOINLINE size_t store_batch_locked(const struct dict_batch *batch)
{
    const size_t size = batch->dict->type.size;
    CREEL_ITEM_BUFFER(value, size);
    size_t replaced = 0;
    for (size_t i = 0; i < batch->count; i++) {
        CREEL_ASSERT_HELD(&creel_shards_at(&batch->dict->shards, batch->keys[i].key.hash)->mutex);
        creel_move(value, batch->next + i * size, size);
        if (!batch->keys[i].is_new)
            creel_move(batch->next + replaced++ * size, batch->keys[i].value, size);
        creel_move(batch->keys[i].value, value, size);
    }
    return replaced;
}

static creel_status run_batch(const struct dict_batch *batch, creel_update_many_fn update, void *ctx)
{
    creel_dict *dict = batch->dict;
    size_t replaced = 0;
    const creel_shard_set held = creel_shards_lock(&dict->shards, batch->shards);
    for (creel_shard_set rest = held; rest != 0; rest &= rest - 1)
        creel_shard_close(&dict->shards.array[__builtin_ctzll(rest)]);
    const creel_status status = insert_missing_locked(batch);
    const void *outer = creel_guard_enter(dict);
    if (status == CREEL_OK && update(batch->current, batch->next, ctx))
        replaced = store_batch_locked(batch);
    else
        remove_new_locked(batch);
    creel_guard_leave(outer);
    creel_shards_unlock(&dict->shards, held);
    creel_items_drop(&dict->type, batch->next, replaced);
    return status;
}

creel_status creel_dict_update_many(creel_dict *dict, const creel_key *keys, size_t count,
                                    creel_update_many_fn update, void *ctx)
{
    creel_status status = creel_check_call(dict, update && (keys || count == 0));
    if (status == CREEL_OK)
        status = creel_dict_check_keys(dict, keys, count);
    if (status != CREEL_OK || count == 0)
        return status;

    struct dict_batch batch = {.dict = dict, .count = count};
    batch.keys = creel_alloc(creel_size_multiply(count, sizeof *batch.keys));
    batch.current = creel_alloc(count * sizeof *batch.current);
    batch.next = creel_alloc_zeroed(count * dict->type.size + 1);
    status = batch.keys && batch.current && batch.next ? hash_batch(&batch, keys) : CREEL_NO_MEMORY;
    if (status == CREEL_OK)
        status = run_batch(&batch, update, ctx);
    creel_free(batch.keys);
    creel_free((void *)batch.current);
    creel_free(batch.next);
    return status;
}
