#include "keyed/shards.h"

#include "base/random.h"

enum {
    SHARDS_FOR_EACH_CPU = 32,
    /* ThreadSanitizer follows 64 locks held at once, and the caller may hold some of its own. */
    MAX_DETECTED_SPREAD = 16,
    FAILED_SPLIT_DELAY = 65536,
    LARGE_SNAPSHOT_COUNT = 16384
};

size_t creel_spread(size_t threads)
{
    const size_t most = creel_host.detector ? MAX_DETECTED_SPREAD : CREEL_MAX_SHARDS;
    size_t count = 1;
    while (count < most && count < threads)
        count *= 2;
    return count;
}

static void init_shard(creel_shard *shard)
{
    creel_mutex_init(&shard->mutex);
    atomic_init(&shard->view.version, 1);
    creel_shard_write_view(shard);
}

void creel_shards_init(creel_shards *shards, size_t value_size, bool only_nodes)
{
    shards->array = &shards->first;
    creel_map_layout_init(&shards->layout, value_size, only_nodes);
    creel_random_bytes(&shards->layout.secret, sizeof shards->layout.secret);
    init_shard(&shards->first);
}

static void retire_from_shards(const creel_map_layout *layout, void *block, size_t size)
{
    creel_readers_retire(&CREEL_CONTAINER_OF(layout, creel_shards, layout)->readers, block, size);
}

void creel_shards_allow_readers(creel_shards *shards)
{
    shards->layout.retire = retire_from_shards;
}

void creel_shard_write_view(creel_shard *shard)
{
    CREEL_ASSERT(!creel_shard_is_open(shard));
    for (size_t kind = 0; kind < CREEL_MAP_KINDS; kind++) {
        const creel_table *table = &shard->map.tables[kind];
        CREEL_WRITE_ONCE(shard->view.groups[kind], table->groups);
        CREEL_WRITE_ONCE(shard->view.group_counts[kind], table->group_count);
        CREEL_WRITE_ONCE(shard->view.salts[kind], table->salt);
    }
}

void creel_shard_open(creel_shard *shard)
{
    CREEL_ASSERT_HELD(&shard->mutex);
    creel_shard_write_view(shard);
    creel_version_end_write(&shard->view.version);
}

void creel_shard_close(creel_shard *shard)
{
    if (!creel_shard_is_open(shard))
        return;
    CREEL_ASSERT_HELD(&shard->mutex);
    creel_version_begin_write(&shard->view.version);
    creel_version_flush();
}

void creel_shards_lock_contended(creel_shards *shards, creel_shard *shard, bool only_reads)
{
    if (only_reads && shards->layout.retire)
        creel_readers_start(&shards->readers);
    creel_mutex_lock_contended(&shard->mutex, CREEL_POLL, CREEL_NEVER);
}

static void destroy_shard(creel_shard *shard, const creel_map_layout *layout)
{
    creel_map_free(&shard->map, layout, NULL);
    creel_mutex_destroy(&shard->mutex);
}

void creel_shards_destroy(creel_shards *shards)
{
    creel_readers_destroy(&shards->readers);
    shards->layout.retire = NULL;
    destroy_shard(&shards->first, &shards->layout);
    if (shards->array == &shards->first)
        return;
    const size_t count = creel_shards_count(shards);
    for (size_t i = 0; i < count; i++)
        destroy_shard(&shards->array[i], &shards->layout);
    creel_free(shards->array);
    creel_detector_forget((const void *)&shards->last);
}

/* The CPUs are counted again, because the thread that loaded the library may have been pinned. */
static bool try_to_split(creel_shards *shards)
{
    const size_t cpus = creel_host.cpus > 1 ? creel_host.cpus : creel_count_cpus();
    const size_t count = creel_spread(SHARDS_FOR_EACH_CPU * cpus);
    creel_shard *array = creel_alloc_aligned(count * sizeof *array);
    if (!array)
        return false;
    creel_map *parts[CREEL_MAX_SHARDS];
    for (size_t i = 0; i < count; i++)
        parts[i] = &array[i].map;
    if (!creel_map_split(&shards->first.map, &shards->layout, parts, count)) {
        creel_free(array);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        init_shard(&array[i]);
    shards->array = array;
    creel_publish(&shards->last, count - 1);
    return true;
}

bool creel_shards_split(creel_shards *shards)
{
    if (shards->array != &shards->first)
        return true;
    if (shards->split_delay > 0)
        shards->split_delay--;
    else if (!try_to_split(shards))
        shards->split_delay = FAILED_SPLIT_DELAY;
    return shards->array != &shards->first;
}

void creel_shards_split_if_large(creel_shards *shards)
{
    if (CREEL_UNLIKELY(creel_map_size(&shards->first.map) >= CREEL_SPLIT_SIZE))
        creel_shards_split(shards);
}

/* True with the first shard locked. False, with nothing locked, once there has been a split. */
static CREEL_INLINE bool lock_if_unsplit(creel_shards *shards)
{
    if (CREEL_LIKELY(creel_mutex_try_lock(&shards->first.mutex))) {
        creel_shards_split_if_large(shards);
    } else {
        creel_mutex_lock_contended(&shards->first.mutex, CREEL_POLL, CREEL_NEVER);
        creel_shards_split(shards);
    }
    if (CREEL_LIKELY(shards->array == &shards->first))
        return true;
    creel_mutex_unlock(&shards->first.mutex);
    return false;
}

creel_shard *creel_shards_lock_small(creel_shards *shards, uint64_t hash)
{
    if (CREEL_LIKELY(lock_if_unsplit(shards)))
        return &shards->first;
    creel_shard *shard = creel_shards_at(shards, hash);
    creel_shard_lock(shard);
    return shard;
}

creel_shard_set creel_shards_lock(creel_shards *shards, creel_shard_set wanted)
{
    if (creel_published_read(&shards->last) == 0 && lock_if_unsplit(shards))
        return 1;
    /* With half as many shards, each stands for a bit of either half. */
    const size_t count = creel_shards_count(shards);
    for (size_t half = CREEL_MAX_SHARDS / 2; half >= count; half /= 2)
        wanted = (wanted | wanted >> half) & ((UINT64_C(1) << half) - 1);
    for (creel_shard_set rest = wanted; rest != 0; rest &= rest - 1)
        creel_shard_lock(&shards->array[__builtin_ctzll(rest)]);
    return wanted;
}

void creel_shards_unlock(creel_shards *shards, creel_shard_set held)
{
    for (; held != 0; held &= held - 1)
        creel_mutex_unlock(&shards->array[__builtin_ctzll(held)].mutex);
}

creel_room creel_shards_measure(creel_shards *shards)
{
    creel_room room = {0, 0};
    const size_t count = creel_shards_count(shards);
    for (size_t i = 0; i < count; i++) {
        room.count += creel_map_size(&shards->array[i].map);
        room.key_room += shards->array[i].map.key_room;
    }
    return room;
}

creel_snapshot *creel_shards_new_snapshot(creel_shards *shards, const creel_type *type,
                                          void (*let_go)(void *owner), void (*take_back)(void *owner),
                                          void *owner)
{
    creel_room needed = creel_shards_measure(shards);
    if (needed.count >= LARGE_SNAPSHOT_COUNT) {
        /* A little more, for what arrives meanwhile. */
        const creel_room room = {needed.count + needed.count / 16, needed.key_room + needed.key_room / 16};
        let_go(owner);
        creel_snapshot *snapshot = creel_snapshot_new_keyed(type, room.count, room.key_room);
        if (snapshot)
            creel_snapshot_touch_pages(snapshot);
        take_back(owner);
        needed = creel_shards_measure(shards);
        if (snapshot && needed.count <= room.count && needed.key_room <= room.key_room)
            return snapshot;
        creel_snapshot_destroy(snapshot);
    }
    return creel_snapshot_new_keyed(type, needed.count, needed.key_room);
}

static CREEL_INLINE creel_status fill_with_kind(const creel_map *map, const creel_map_layout *layout,
                                                creel_map_kind kind, const void *container,
                                                creel_snapshot *snapshot)
{
    creel_status status = CREEL_OK;
    creel_map_scan scan = creel_map_scan_of(map, layout, kind);
    for (creel_place place; status == CREEL_OK && creel_map_scan_next(&scan, &place);) {
        const creel_key key =
            creel_map_key_at(layout, place, kind, creel_snapshot_block_of(snapshot)->next_key);
        const void *value = creel_map_value_at(place.slot, kind);
        if (container)
            status = creel_snapshot_copy_in(snapshot, container, key, value);
        else
            creel_snapshot_move_in(snapshot, key, value);
    }
    return status;
}

creel_status creel_fill_snapshot(const creel_map *map, const creel_map_layout *layout, const void *container,
                                 creel_snapshot *snapshot)
{
    const creel_status status = fill_with_kind(map, layout, CREEL_FLAT, container, snapshot);
    return status == CREEL_OK ? fill_with_kind(map, layout, CREEL_NODE, container, snapshot) : status;
}

void creel_shards_take(creel_shards *shards, creel_contents *contents)
{
    contents->count = creel_shards_count(shards);
    for (size_t i = 0; i < contents->count; i++) {
        creel_shard_close(&shards->array[i]);
        contents->maps[i] = creel_map_take(&shards->array[i].map);
    }
}

void creel_contents_free(const creel_contents *contents, const creel_map_layout *layout,
                         creel_node_list *nodes)
{
    for (size_t i = 0; i < contents->count; i++)
        creel_map_free(&contents->maps[i], layout, nodes);
}
