/* The dict's gets. Each first tries without the lock, if there are reader stripes: see keyed/shards.h. */
#include "keyed/dict/internal.h"

enum { KEYS_FETCHED_TOGETHER = 64 }; /* enough that the first has arrived before the last is asked for */

static CREEL_INLINE creel_status lock_and_get(creel_dict *dict, const creel_map_key *key, void *value)
{
    creel_shard *shard = creel_shards_lock_for(&dict->shards, key, true);
    creel_map_entry entry;
    creel_map_find(&shard->map, &dict->shards.layout, key, &entry);
    const creel_status status =
        entry.value ? creel_item_read(&dict->type, dict, value, entry.value) : CREEL_NOT_FOUND;
    if (CREEL_UNLIKELY(creel_readers_stripes(&dict->shards.readers)) && !creel_shard_is_open(shard))
        creel_shard_open(shard);
    creel_mutex_unlock(&shard->mutex);
    return status;
}

/* One look without the lock. */
struct dict_peek {
    const creel_map_layout *layout;
    const creel_map_key *key;
    uint64_t hash; /* the one that the table uses */
    const creel_version_word *view;
    uint32_t view_seen;
    void *copy;
    size_t size; /* to copy */
};

static CREEL_INLINE bool peek_at_flat(const void *slot, const creel_version_word *version, uint32_t seen,
                                      void *ctx)
{
    (void)version, (void)seen;
    const struct dict_peek *peek = ctx;
    if (!creel_flat_matches(slot, peek->key->words))
        return false;
    creel_version_copy(peek->copy, (const unsigned char *)slot + sizeof(creel_words), peek->size);
    return true;
}

/* The writers of a closed shard leave the groups' versions alone, so both words must vouch for the pointer.
 */
static CREEL_INLINE bool peek_at_node(const void *slot, const creel_version_word *version, uint32_t seen,
                                      void *ctx)
{
    const struct dict_peek *peek = ctx;
    const void *node = CREEL_READ_ONCE(*(void *const *)slot);
    if (!creel_version_validate(version, seen) || !creel_version_validate(peek->view, peek->view_seen) ||
        !creel_node_matches((const void *)&node, peek->layout->key_offset, peek->hash, peek->key->bytes))
        return false;
    creel_version_copy(peek->copy, node, peek->size);
    return true;
}

/* The caller has a stripe. `copy` may be written whatever the result. */
static CREEL_INLINE creel_peek peek_at_key(creel_shards *shards, const creel_map_key *key, void *copy,
                                           size_t size)
{
    const creel_shard *shard = creel_shards_at(shards, key->hash);
    const creel_version_word *view = &shard->view.version;
    const uint32_t seen = creel_version_begin_read(view);
    const creel_table table = creel_shard_viewed(shard, key->kind);
    if (CREEL_UNLIKELY(!creel_version_validate(view, seen)))
        return CREEL_PEEK_UNSURE;
    if (CREEL_UNLIKELY(!table.groups))
        return CREEL_PEEK_MISS;

    const creel_map_layout *layout = &shards->layout;
    const size_t slot_size = creel_map_slot_size(layout, key->kind);
    struct dict_peek peek = {layout, key, creel_map_hash(layout, key, table.salt), view, seen, copy, size};
    creel_table_prefetch_slot((uintptr_t)table.groups, table.group_count, slot_size, peek.hash);
    const creel_peek result = key->kind == CREEL_FLAT
                                  ? creel_table_peek(&table, slot_size, peek.hash, peek_at_flat, &peek)
                                  : creel_table_peek(&table, slot_size, peek.hash, peek_at_node, &peek);
    return CREEL_LIKELY(creel_version_validate(view, seen)) ? result : CREEL_PEEK_UNSURE;
}

/* The same, but it writes `value`, which may be NULL, only after a hit. `copy` has room for a value. */
static CREEL_INLINE creel_peek peek_and_give(creel_shards *shards, const creel_map_key *key, void *value,
                                             void *copy)
{
    const size_t size = value ? shards->layout.value_size : 0;
    const creel_peek result = peek_at_key(shards, key, copy, size);
    if (result == CREEL_PEEK_HIT)
        creel_move(value, copy, size);
    return result;
}

static CREEL_NOINLINE creel_status get_flat_locking(creel_dict *dict, creel_key key, void *value)
{
    const creel_map_key wanted = creel_map_key_of(&dict->shards.layout, key, CREEL_FLAT);
    return lock_and_get(dict, &wanted, value);
}

static CREEL_NOINLINE creel_status get_node_locking(creel_dict *dict, creel_key key, void *value)
{
    const creel_map_key wanted = creel_map_key_of(&dict->shards.layout, key, CREEL_NODE);
    return lock_and_get(dict, &wanted, value);
}

static CREEL_INLINE creel_status get_locking(creel_dict *dict, creel_key key, void *value,
                                             creel_map_kind kind)
{
    return kind == CREEL_FLAT ? get_flat_locking(dict, key, value) : get_node_locking(dict, key, value);
}

static CREEL_INLINE creel_status get_unlocked(creel_dict *dict, creel_key key, void *value,
                                              creel_map_kind kind, void *copy)
{
    const creel_map_key wanted = creel_map_key_of(&dict->shards.layout, key, kind);
    creel_reader *reader = creel_readers_enter(&dict->shards.readers);
    if (CREEL_LIKELY(reader)) {
        const creel_peek result = peek_and_give(&dict->shards, &wanted, value, copy);
        creel_reader_leave(reader);
        if (CREEL_LIKELY(result != CREEL_PEEK_UNSURE))
            return result == CREEL_PEEK_HIT ? CREEL_OK : CREEL_NOT_FOUND;
    }
    return get_locking(dict, key, value, kind);
}

static CREEL_NOINLINE creel_status get_flat_unlocked(creel_dict *dict, creel_key key, void *value)
{
    creel_words copy;
    CREEL_ASSUME(dict->shards.layout.value_size <= sizeof copy);
    return get_unlocked(dict, key, value, CREEL_FLAT, &copy);
}

/* The commonest get: a value of one word, whose key is the first with its mark in its home group, or is
 * plainly missing. Leaving all else to the general path keeps this one in registers. */
static CREEL_INLINE creel_peek peek_at_home(creel_shards *shards, const creel_map_key *key, uintptr_t *word)
{
    const size_t slot_size = sizeof(creel_words) + sizeof *word;
    CREEL_ASSERT(slot_size == shards->layout.flat_size);
    const creel_shard *shard = creel_shards_at(shards, key->hash);
    const uint32_t view_seen = creel_version_begin_read(&shard->view.version);
    const creel_table table = creel_shard_viewed(shard, CREEL_FLAT);
    if (CREEL_UNLIKELY(!creel_version_validate(&shard->view.version, view_seen) || !table.groups ||
                       table.salt != 0))
        return CREEL_PEEK_UNSURE;
    creel_table_prefetch_slot((uintptr_t)table.groups, table.group_count, slot_size, key->hash);
    const size_t home = creel_home_group(table.group_count, key->hash);
    const creel_marks *group = &table.groups[home];
    const uint32_t seen = creel_version_begin_read(&group->version);
    const creel_lanes lanes = creel_marks_match(group, creel_mark_of(key->hash));
    if (CREEL_LIKELY(lanes)) {
        const unsigned char *slot = creel_table_at(&table, slot_size, home, creel_first_lane(lanes)).slot;
        if (CREEL_UNLIKELY(!creel_flat_matches(slot, key->words)))
            return CREEL_PEEK_UNSURE;
        creel_version_copy(word, slot + sizeof(creel_words), sizeof *word);
    } else if (creel_marks_overflows(group, creel_mark_of(key->hash))) {
        return CREEL_PEEK_UNSURE;
    }
    if (CREEL_UNLIKELY(!creel_version_validate(&group->version, seen) ||
                       !creel_version_validate(&shard->view.version, view_seen)))
        return CREEL_PEEK_UNSURE;
    return lanes ? CREEL_PEEK_HIT : CREEL_PEEK_MISS;
}

static CREEL_NOINLINE creel_status get_word_unlocked(creel_dict *dict, creel_key key, void *value)
{
    const creel_map_key wanted = creel_map_key_of(&dict->shards.layout, key, CREEL_FLAT);
    creel_reader *reader = creel_readers_usual(&dict->shards.readers);
    if (CREEL_LIKELY(creel_reader_try_claim(reader))) {
        uintptr_t word;
        const creel_peek result = peek_at_home(&dict->shards, &wanted, &word);
        creel_reader_leave(reader);
        if (CREEL_LIKELY(result == CREEL_PEEK_HIT)) {
            memcpy(value, &word, sizeof word);
            return CREEL_OK;
        }
        if (result == CREEL_PEEK_MISS)
            return CREEL_NOT_FOUND;
    }
    return get_flat_unlocked(dict, key, value);
}

static CREEL_NOINLINE creel_status get_node_unlocked(creel_dict *dict, creel_key key, void *value)
{
    CREEL_ITEM_BUFFER(copy, dict->type.size);
    return get_unlocked(dict, key, value, CREEL_NODE, copy);
}

static CREEL_INLINE creel_status get_one_key(creel_dict *dict, creel_key key, void *value)
{
    if (!creel_readers_stripes(&dict->shards.readers))
        return get_locking(dict, key, value, creel_map_kind_of(&dict->shards.layout, key.size));
    if (!creel_dict_is_flat(dict, key))
        return get_node_unlocked(dict, key, value);
    return value && dict->shards.layout.value_size == sizeof(uintptr_t) ? get_word_unlocked(dict, key, value)
                                                                        : get_flat_unlocked(dict, key, value);
}

static CREEL_COLD creel_status check_and_get(creel_dict *dict, creel_key key, void *value)
{
    const creel_status status =
        creel_check_keyed_call(dict, key, dict && (creel_type_is_readable(&dict->type) || !value));
    return status == CREEL_OK ? get_one_key(dict, key, value) : status;
}

/* A call that is plainly valid goes on by a jump, with no frame of its own. */
creel_status creel_dict_get(creel_dict *dict, creel_key key, void *value)
{
    const bool is_usual = dict && !creel_self.guarded && key.data && key.size <= CREEL_KEY_MAX &&
                          creel_type_is_readable(&dict->type);
    return CREEL_LIKELY(is_usual) ? get_one_key(dict, key, value) : check_and_get(dict, key, value);
}

/* The first slot that had a key's mark, and the versions under which it did. */
struct candidate {
    const unsigned char *slot; /* or NULL */
    const creel_version_word *group, *view;
    uint32_t group_seen, view_seen;
};

static CREEL_INLINE bool note_candidate(const void *slot, const creel_version_word *version, uint32_t seen,
                                        void *ctx)
{
    struct candidate *candidate = ctx;
    candidate->slot = slot;
    candidate->group = version;
    candidate->group_seen = seen;
    return true;
}

/* Finds a key's candidate, and starts to fetch it. It lasts while the caller keeps its stripe. */
static CREEL_INLINE void find_candidate(creel_shards *shards, const creel_map_key *key,
                                        struct candidate *candidate)
{
    const creel_shard *shard = creel_shards_at(shards, key->hash);
    const uint32_t seen = creel_version_begin_read(&shard->view.version);
    const creel_table table = creel_shard_viewed(shard, key->kind);
    const size_t slot_size = creel_map_slot_size(&shards->layout, key->kind);
    candidate->view = &shard->view.version;
    candidate->view_seen = seen;
    if (CREEL_LIKELY(creel_version_validate(&shard->view.version, seen) && table.groups && table.salt == 0 &&
                     creel_table_peek(&table, slot_size, key->hash, note_candidate, candidate) ==
                         CREEL_PEEK_HIT)) {
        __builtin_prefetch(candidate->slot);
        __builtin_prefetch(candidate->slot + slot_size - 1);
    } else {
        candidate->slot = NULL;
    }
}

/* True if the candidate holds the key, and has not changed. Only then does it write `value`. */
static CREEL_INLINE bool give_candidate(const struct candidate *candidate, const creel_map_key *key,
                                        void *value, size_t size)
{
    if (!candidate->slot || key->kind != CREEL_FLAT || !creel_flat_matches(candidate->slot, key->words))
        return false;
    creel_words copy;
    CREEL_ASSUME(size <= sizeof copy);
    creel_version_copy(&copy, candidate->slot + sizeof(creel_words), size);
    if (!creel_version_validate(candidate->group, candidate->group_seen) ||
        !creel_version_validate(candidate->view, candidate->view_seen))
        return false;
    creel_move(value, &copy, size);
    return true;
}

/* Without stripes a table cannot be read ahead of its lock, so this has to guess at the slot too. */
static CREEL_INLINE void prefetch_home(creel_shards *shards, const creel_map_key *key, bool has_stripes)
{
    const creel_shard *shard = creel_shards_at(shards, key->hash);
    if (has_stripes) {
        const creel_table table = creel_shard_viewed(shard, key->kind);
        creel_table_prefetch_marks((uintptr_t)table.groups, table.group_count, key->hash);
    } else {
        creel_shard_prefetch(shard, &shards->layout, key);
    }
}

/* Fetches the marks of a few keys, then their slots, and then reads them, so that the cache misses of each
 * pass overlap. Returns how many it has done, which is fewer only if a copy fails. */
static size_t get_run(creel_dict *dict, const creel_key *keys, size_t count, unsigned char *values,
                      bool *found)
{
    creel_shards *shards = &dict->shards;
    creel_map_key wanted[KEYS_FETCHED_TOGETHER];
    const bool is_split = creel_published_read(&shards->last) != 0;
    const bool has_stripes = creel_readers_stripes(&shards->readers);
    for (size_t i = 0; i < count; i++) {
        wanted[i] = creel_dict_is_flat(dict, keys[i])
                        ? creel_map_key_of(&shards->layout, keys[i], CREEL_FLAT)
                        : creel_map_key_of(&shards->layout, keys[i], CREEL_NODE);
        if (is_split)
            prefetch_home(shards, &wanted[i], has_stripes);
    }
    creel_reader *reader = creel_readers_enter(&shards->readers);
    struct candidate candidates[KEYS_FETCHED_TOGETHER];
    bool has_candidates = reader;
    for (size_t i = 0; has_candidates && i < count; i++)
        find_candidate(shards, &wanted[i], &candidates[i]);

    CREEL_ITEM_BUFFER(copy, dict->type.size);
    const size_t value_size = values ? dict->type.size : 0;
    for (size_t i = 0; i < count; i++) {
        void *value = values ? values + i * value_size : NULL;
        found[i] = has_candidates && give_candidate(&candidates[i], &wanted[i], value, value_size);
        if (CREEL_LIKELY(found[i]))
            continue;
        reader = reader ? reader : creel_readers_enter(&shards->readers);
        const creel_peek result = reader ? peek_and_give(shards, &wanted[i], value, copy) : CREEL_PEEK_UNSURE;
        found[i] = result == CREEL_PEEK_HIT;
        if (CREEL_LIKELY(result != CREEL_PEEK_UNSURE))
            continue;
        if (reader)
            creel_reader_leave(reader);
        reader = NULL;
        has_candidates = false;
        const creel_status status = lock_and_get(dict, &wanted[i], value);
        if (status == CREEL_NO_MEMORY)
            return i;
        found[i] = status == CREEL_OK;
    }
    if (reader)
        creel_reader_leave(reader);
    return count;
}

creel_status creel_dict_get_many(creel_dict *dict, const creel_key *keys, size_t count, void *values,
                                 bool *found)
{
    creel_status status = creel_check_call(dict, dict && (creel_type_is_readable(&dict->type) || !values) &&
                                                     ((keys && found) || count == 0));
    if (status == CREEL_OK)
        status = creel_dict_check_keys(dict, keys, count);
    if (status != CREEL_OK)
        return status;
    unsigned char *bytes = values;
    const size_t size = dict->type.size;
    for (size_t done = 0; done < count;) {
        const size_t end = creel_min(count, done + KEYS_FETCHED_TOGETHER);
        done += get_run(dict, keys + done, end - done, bytes ? bytes + done * size : NULL, found + done);
        if (done == end)
            continue;
        for (size_t i = 0; i < count; i++) {
            if (bytes && i < done && found[i])
                creel_item_drop(&dict->type, bytes + i * size);
            found[i] = false;
        }
        return CREEL_NO_MEMORY;
    }
    return CREEL_OK;
}
