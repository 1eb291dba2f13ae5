/* The tree's calls on a range of keys. Each goes through it in runs: the entries that are in one leaf. */
#include "item/discards.h"
#include "item/snapshot.h"
#include "keyed/tree/internal.h"

enum { TREE_STEP_ENTRIES = 256 }; /* a walk lets go of its lock after about so many */

struct tree_scan {
    creel_tree *tree;
    creel_btree_probe end; /* a bound whose key has no data is no bound */
    bool is_descending, removes;
    creel_mutex *lock; /* the one that it holds, unless it removes */
    size_t allowance;  /* what is left of the limit */
    creel_tree_path path;
};

static void lock_scan(struct tree_scan *scan)
{
    if (scan->removes)
        creel_tree_lock(scan->tree);
    else
        scan->lock = creel_tree_lock_to_read(scan->tree);
}

static void unlock_scan(const struct tree_scan *scan)
{
    if (scan->removes)
        creel_tree_unlock(scan->tree);
    else
        creel_mutex_unlock(scan->lock);
}

static void seek_tree_bound(struct tree_scan *scan, const creel_btree_probe *bound)
{
    CREEL_ASSERT_HELD(scan->removes ? &scan->tree->mutex : scan->lock);
    creel_tree_node *root = scan->path.nodes[scan->tree->root.slots.level] = &scan->tree->root;
    if (!bound->key.data)
        creel_tree_seek_end(&scan->path, root->slots.level, scan->is_descending);
    else if (creel_tree_seek(scan->tree, bound, &scan->path) && bound->side == CREEL_AFTER_KEY)
        scan->path.indexes[0]++;
}

/* Checks the call. If it is valid, this locks the tree and finds the start of the range. */
static creel_status lock_and_scan(struct tree_scan *scan, creel_tree *tree, const creel_range *given,
                                  bool is_valid, bool removes)
{
    const creel_range range = given ? *given : (creel_range){.limit = 0};
    creel_status status = creel_check_call(tree, is_valid && !range.reserved[0] && !range.reserved[1]);
    if (range.low.data || range.low.size > 0)
        status = creel_tree_check_key(status, tree, range.low);
    if (range.high.data || range.high.size > 0)
        status = creel_tree_check_key(status, tree, range.high);
    if (range.prefix.size > 0 && status == CREEL_OK)
        status = creel_tree_check_key(tree->options.compare ? CREEL_INVALID : CREEL_OK, tree, range.prefix);
    if (status != CREEL_OK)
        return status;
    const creel_key_order order = tree->options.order;
    creel_btree_probe low =
        creel_btree_probe_for(range.low, range.excludes_low ? CREEL_AFTER_KEY : CREEL_BEFORE_KEY, order);
    creel_btree_probe high =
        creel_btree_probe_for(range.high, range.includes_high ? CREEL_AFTER_KEY : CREEL_BEFORE_KEY, order);
    /* The keys with a prefix are a range too, so each of its ends replaces a bound that is looser. */
    if (range.prefix.size > 0) {
        const creel_btree_probe first = creel_btree_probe_for(range.prefix, CREEL_BEFORE_KEY, order);
        const creel_btree_probe past = creel_btree_probe_for(range.prefix, CREEL_AFTER_PREFIX, order);
        low = !range.low.data || creel_btree_compare(&first, range.low) > 0 ? first : low;
        high = !range.high.data || creel_btree_compare(&past, range.high) < 0 ? past : high;
    }
    scan->tree = tree;
    scan->end = range.descending ? low : high;
    scan->is_descending = range.descending;
    scan->allowance = range.limit > 0 ? range.limit : SIZE_MAX;
    scan->removes = removes;
    lock_scan(scan);
    seek_tree_bound(scan, range.descending ? &high : &low);
    return CREEL_OK;
}

/* Moves to the next run, and gives its length: 0 at the end of the range. */
static size_t next_tree_run(struct tree_scan *scan)
{
    if (scan->allowance == 0 || !creel_tree_approach(scan->tree, &scan->path, scan->is_descending))
        return 0;
    const size_t gap = scan->path.indexes[0];
    size_t end = scan->is_descending ? 0 : scan->path.nodes[0]->slots.count;
    if (scan->end.key.data)
        end = creel_tree_rank(scan->tree, scan->path.nodes[0], &scan->end);
    return creel_min(scan->allowance, (scan->is_descending ? gap : end) - creel_min(gap, end));
}

/* Passes one entry of the run. It gives the entry's key, which may be in `buffer`, and its value. */
static CREEL_INLINE creel_key pass_entry(struct tree_scan *scan, creel_btree_buffer *buffer, void **value)
{
    const size_t index = scan->is_descending ? --scan->path.indexes[0] : scan->path.indexes[0]++;
    const creel_btree_entry entry = creel_btree_at(&scan->path.nodes[0]->slots, index);
    scan->allowance--;
    *value = creel_tree_value_at(scan->tree, scan->path.nodes[0], index);
    return creel_btree_key_of(&entry, scan->tree->options.order, buffer);
}

/* Removes the last `count` entries that were passed. */
static void remove_passed_entries(struct tree_scan *scan, size_t count)
{
    if (!scan->is_descending)
        scan->path.indexes[0] -= count;
    creel_tree_remove(scan->tree, &scan->path, count);
}

/* An empty snapshot with room for the rest of the scan, or NULL. The scan is then bounded by that count, and
 * not by a key, so that a `compare` which contradicts itself cannot make it overflow the snapshot. */
static creel_snapshot *new_tree_snapshot(struct tree_scan *whole)
{
    struct tree_scan scan = *whole;
    size_t count = 0, key_room = 0;
    creel_btree_buffer buffer;
    void *value;
    for (size_t run; (run = next_tree_run(&scan)) > 0;)
        for (count += run; run > 0; run--)
            key_room += creel_key_room(pass_entry(&scan, &buffer, &value).size);
    whole->allowance = count;
    whole->end.key.data = NULL;
    return creel_snapshot_new_keyed(&scan.tree->type, count, key_room);
}

static creel_status take_range(creel_tree *tree, const creel_range *range, creel_snapshot **out, bool drains)
{
    struct tree_scan scan;
    creel_status status = lock_and_scan(
        &scan, tree, range, out && tree && (drains || creel_type_is_readable(&tree->type)), drains);
    if (status != CREEL_OK)
        return status;
    creel_snapshot *built = new_tree_snapshot(&scan);
    status = built ? CREEL_OK : CREEL_NO_MEMORY;
    for (size_t run; status == CREEL_OK && (run = next_tree_run(&scan)) > 0;) {
        /* A leaf must keep an entry until it is refilled, to have a first key. */
        if (drains && scan.path.nodes[0] != &tree->root)
            run = creel_min(run, scan.path.nodes[0]->slots.count - 1U);
        for (size_t i = 0; i < run && status == CREEL_OK; i++) {
            creel_btree_buffer buffer;
            void *value;
            const creel_key key = pass_entry(&scan, &buffer, &value);
            if (drains)
                creel_snapshot_move_in(built, key, value);
            else
                status = creel_snapshot_copy_in(built, tree, key, value);
        }
        if (drains)
            remove_passed_entries(&scan, run);
    }
    unlock_scan(&scan);
    return creel_snapshot_finish(built, status, out);
}

creel_status creel_tree_snapshot(creel_tree *tree, const creel_range *range, creel_snapshot **snapshot)
{
    return take_range(tree, range, snapshot, false);
}

creel_status creel_tree_drain(creel_tree *tree, const creel_range *range, creel_snapshot **snapshot)
{
    return take_range(tree, range, snapshot, true);
}

/* Between two steps of a walk: lets other threads in, and drops what the step removed. */
static void pause_tree_scan(struct tree_scan *scan, creel_discards *discards)
{
    creel_tree *tree = scan->tree;
    creel_tree_bookmark bookmark = {.is_descending = scan->is_descending};
    creel_tree_set_bookmark(tree, &scan->path, &bookmark);
    creel_mutex_lock(&tree->bookmarks_mutex);
    creel_link_append(&tree->bookmarks, &bookmark.link);
    creel_mutex_unlock(&tree->bookmarks_mutex);
    const uint64_t changes = tree->changes;
    unlock_scan(scan);
    creel_discards_drop(discards);
    discards->count = 0;
    creel_step_aside();
    lock_scan(scan);
    creel_mutex_lock(&tree->bookmarks_mutex);
    creel_link_remove(&bookmark.link);
    creel_mutex_unlock(&tree->bookmarks_mutex);
    if (!bookmark.has_next) {
        scan->allowance = 0;
    } else if (tree->changes != changes) {
        creel_btree_buffer buffer;
        const creel_key key = creel_btree_key_of(&bookmark.next, tree->options.order, &buffer);
        const creel_btree_probe next = creel_btree_probe_for(
            key, scan->is_descending ? CREEL_AFTER_KEY : CREEL_BEFORE_KEY, tree->options.order);
        seek_tree_bound(scan, &next);
    }
}

/* Passes the entries of a run while `call` gives `wanted`, and gives its last answer. It is the inner loop of
 * a walk, so it keeps its place in registers. */
static CREEL_INLINE bool pass_while(struct tree_scan *scan, size_t run, bool wanted, creel_entry_fn call,
                                    void *ctx, void **value)
{
    const creel_tree *tree = scan->tree;
    creel_tree_node *leaf = scan->path.nodes[0];
    const creel_key_order order = tree->options.order;
    const size_t step = scan->is_descending ? SIZE_MAX : 1, back = scan->is_descending;
    size_t index = scan->path.indexes[0] - back, left = run;
    creel_btree_buffer buffer;
    bool answer;
    do {
        const creel_btree_entry entry = creel_btree_at(&leaf->slots, index);
        *value = creel_tree_value_at(tree, leaf, index);
        answer = call(creel_btree_key_of(&entry, order, &buffer), *value, ctx);
        index += step;
    } while (--left > 0 && answer == wanted);
    scan->path.indexes[0] = index + back;
    scan->allowance -= run - left;
    return answer;
}

/* Either removes the entries that `call` accepts, or stops at one that it refuses.
 * A step also ends when the values that it has removed fill their buffer. */
static CREEL_INLINE creel_status walk_tree(creel_tree *tree, const creel_range *range, creel_entry_fn call,
                                           void *ctx, bool removes, size_t *removed)
{
    struct tree_scan scan;
    const creel_status status = lock_and_scan(&scan, tree, range, call, removes);
    if (status != CREEL_OK)
        return status;
    const creel_type *type = &tree->type;
    CREEL_DISCARDS(discards, type);
    discards.items = discards.local;
    size_t matches = 0;
    for (size_t met = 0, run; (run = next_tree_run(&scan)) > 0;) {
        if (met >= TREE_STEP_ENTRIES || discards.count == creel_discards_local_count(type)) {
            pause_tree_scan(&scan, &discards);
            met = 0;
            continue;
        }
        void *value;
        const size_t allowance = scan.allowance;
        const void *outer = creel_guard_enter(tree);
        const bool answer = pass_while(&scan, run, !removes, call, ctx, &value);
        creel_guard_leave(outer);
        met += allowance - scan.allowance;
        if (!answer && !removes)
            break;
        if (answer && removes) {
            if (type->drop)
                creel_move((char *)discards.items + discards.count++ * type->size, value, type->size);
            remove_passed_entries(&scan, 1);
            matches++;
        }
    }
    unlock_scan(&scan);
    if (removes)
        creel_discards_drop(&discards);
    if (removed)
        *removed = matches;
    return CREEL_OK;
}

creel_status creel_tree_for_each(creel_tree *tree, const creel_range *range, creel_entry_fn visit, void *ctx)
{
    return walk_tree(tree, range, visit, ctx, false, NULL);
}

creel_status creel_tree_remove_if(creel_tree *tree, const creel_range *range, creel_entry_fn match, void *ctx,
                                  size_t *removed)
{
    return walk_tree(tree, range, match, ctx, true, removed);
}
