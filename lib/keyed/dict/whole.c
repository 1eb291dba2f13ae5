/* Making a dict, and the calls on all of it. */
#include "keyed/dict/internal.h"

creel_status creel_dict_create(creel_dict **dict, const creel_type *type)
{
    const creel_status status = dict ? creel_check_type(type, 0) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    creel_dict *made = creel_alloc_aligned(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    made->type = *type;
    creel_shards_init(&made->shards, type->size, type->drop != NULL);
    creel_map_layout_align(&made->shards.layout);
    if (creel_type_is_plain(type))
        creel_shards_allow_readers(&made->shards);
    *dict = made;
    return CREEL_OK;
}

/* A `drop` may call the dict, so it stays whole until nothing is left. */
void creel_dict_destroy(creel_dict *dict)
{
    if (!dict || creel_check_call(dict, true) != CREEL_OK)
        return;
    while (dict->type.drop && creel_shards_measure(&dict->shards).count > 0)
        creel_dict_clear(dict);
    creel_shards_destroy(&dict->shards);
    creel_free(dict);
}

static void lock_whole_dict(void *ctx)
{
    creel_dict *dict = ctx;
    creel_shards_lock(&dict->shards, CREEL_ALL_SHARDS);
}

static void unlock_whole_dict(void *ctx)
{
    creel_dict *dict = ctx;
    creel_shards_unlock(&dict->shards,
                        CREEL_ALL_SHARDS >> (CREEL_MAX_SHARDS - creel_shards_count(&dict->shards)));
}

static void drop_nodes(const creel_dict *dict, creel_node_list *nodes)
{
    for (void *node; (node = creel_node_list_pop(nodes, &dict->shards.layout));) {
        creel_item_drop(&dict->type, node);
        creel_free(node);
    }
}

/* The values move to `snapshot` if there is one. Otherwise it returns those that need dropping. */
static CREEL_NOINLINE creel_node_list empty_dict_and_unlock(creel_dict *dict, creel_snapshot *snapshot)
{
    creel_contents contents;
    creel_shards_take(&dict->shards, &contents);
    unlock_whole_dict(dict);
    for (size_t i = 0; snapshot && i < contents.count; i++)
        creel_fill_snapshot(&contents.maps[i], &dict->shards.layout, NULL, snapshot);
    creel_node_list nodes = {0};
    creel_contents_free(&contents, &dict->shards.layout, dict->type.drop && !snapshot ? &nodes : NULL);
    creel_readers_collect(&dict->shards.readers);
    return nodes;
}

creel_status creel_dict_clear(creel_dict *dict)
{
    const creel_status status = creel_check_call(dict, true);
    if (status != CREEL_OK)
        return status;
    lock_whole_dict(dict);
    creel_node_list nodes = empty_dict_and_unlock(dict, NULL);
    drop_nodes(dict, &nodes);
    return CREEL_OK;
}

size_t creel_dict_size(creel_dict *dict)
{
    if (creel_check_call(dict, true) != CREEL_OK)
        return 0;
    lock_whole_dict(dict);
    const size_t size = creel_shards_measure(&dict->shards).count;
    unlock_whole_dict(dict);
    return size;
}

/* It takes effect when it has every lock, so each shard can be let go as soon as it is copied. */
creel_status creel_dict_snapshot(creel_dict *dict, creel_snapshot **snapshot)
{
    creel_status status = creel_check_call(dict, snapshot && dict && creel_type_is_readable(&dict->type));
    if (status != CREEL_OK)
        return status;
    creel_shards *shards = &dict->shards;
    lock_whole_dict(dict);
    creel_snapshot *built =
        creel_shards_new_snapshot(shards, &dict->type, unlock_whole_dict, lock_whole_dict, dict);
    status = built ? CREEL_OK : CREEL_NO_MEMORY;
    const size_t count = creel_shards_count(shards);
    for (size_t i = 0; i < count; i++) {
        creel_shard *shard = &shards->array[i];
        if (status == CREEL_OK)
            status = creel_fill_snapshot(&shard->map, &shards->layout, dict, built);
        creel_mutex_unlock(&shard->mutex);
    }
    return creel_snapshot_finish(built, status, snapshot);
}

creel_status creel_dict_drain(creel_dict *dict, creel_snapshot **snapshot)
{
    const creel_status status = creel_check_call(dict, snapshot);
    if (status != CREEL_OK)
        return status;
    lock_whole_dict(dict);
    const creel_room room = creel_shards_measure(&dict->shards);
    creel_snapshot *built = creel_snapshot_new_keyed(&dict->type, room.count, room.key_room);
    if (built)
        empty_dict_and_unlock(dict, built);
    else
        unlock_whole_dict(dict);
    return creel_snapshot_finish(built, built ? CREEL_OK : CREEL_NO_MEMORY, snapshot);
}

struct dict_walk {
    creel_dict *dict;
    creel_entry_fn call;
    void *ctx;
    creel_verdict if_true, if_false;
    size_t trues;
};

static creel_verdict visit_dict_entry(creel_key key, const void *value, void *ctx)
{
    struct dict_walk *walk = ctx;
    const bool answer = walk->call(key, value, walk->ctx);
    walk->trues += answer;
    return answer ? walk->if_true : walk->if_false;
}

/* Takes one step in `shard`, or with `to_the_end` all that are left. False if the walk was told to stop. */
static bool step_and_unlock(struct dict_walk *walk, creel_shard *shard, creel_map_walk *place,
                            bool to_the_end)
{
    /* A step that ends a table trims it. An unsplit dict is never open, so only one table matters. */
    if (walk->if_true == CREEL_WALK_REMOVE || creel_table_moves_to_trim(&shard->map.tables[place->kind], 0))
        creel_shard_close(shard);
    const void *outer = creel_guard_enter(walk->dict);
    bool goes_on;
    do {
        goes_on = creel_map_step(&shard->map, &walk->dict->shards.layout, place, visit_dict_entry, walk);
    } while (goes_on && to_the_end && place->kind < CREEL_MAP_KINDS);
    creel_guard_leave(outer);
    for (creel_map_kind kind = CREEL_FLAT; kind <= CREEL_NODE; kind++)
        creel_shard_update_view(shard, kind);
    creel_mutex_unlock(&shard->mutex);
    drop_nodes(walk->dict, &place->removed);
    creel_step_aside();
    return goes_on;
}

/* A dict that has not split is small, and is walked under one lock so that it cannot split halfway. */
static void walk_dict(struct dict_walk *walk)
{
    creel_shards *shards = &walk->dict->shards;
    creel_shards_lock(shards, 1);
    const size_t count = creel_shards_count(shards);
    for (size_t i = 0; i < count; i++) {
        creel_shard *shard = &shards->array[i];
        creel_map_walk place = {0};
        for (bool is_locked = i == 0; place.kind < CREEL_MAP_KINDS; is_locked = false) {
            if (!is_locked)
                creel_shard_lock(shard);
            if (!step_and_unlock(walk, shard, &place, count == 1))
                return;
        }
    }
}

creel_status creel_dict_for_each(creel_dict *dict, creel_entry_fn visit, void *ctx)
{
    const creel_status status = creel_check_call(dict, visit);
    if (status == CREEL_OK)
        walk_dict(&(struct dict_walk){dict, visit, ctx, CREEL_WALK_ON, CREEL_WALK_STOP, 0});
    return status;
}

creel_status creel_dict_remove_if(creel_dict *dict, creel_entry_fn match, void *ctx, size_t *removed)
{
    const creel_status status = creel_check_call(dict, match);
    if (status != CREEL_OK)
        return status;
    struct dict_walk walk = {dict, match, ctx, CREEL_WALK_REMOVE, CREEL_WALK_ON, 0};
    walk_dict(&walk);
    if (removed)
        *removed = walk.trues;
    return CREEL_OK;
}
