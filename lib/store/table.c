#include "store/table.h"

#include "base/memory.h"

enum {
    /* A probe costs 1 for each group and 2 for each entry that it compares in vain. Even in a full table
     * after long churn, each further group is less than half as likely, so chance does not reach this. */
    CROWDED_PROBE_COST = 64,
    /* An entry whose home is full passes about two groups on average, at the worst load. So strain, which
     * sums what each passes beyond this many, builds up only where part of the table is overfilled. */
    TOLERATED_PATH = 4,
    /* A table this many times too large is worth a rehash, if nothing else will let it shrink. */
    WASTEFUL_ROOM = 8,
    WALK_STEP_GROUPS = 32,
    SCAN_GROUPS_AHEAD = 6,
    TABLE_MAX_GROUPS = 1 << 28
};

static void add_strain(creel_table *table, size_t path_length)
{
    const size_t sum = table->strain + path_length;
    if (!creel_table_is_crowded(table))
        table->strain = (uint8_t)creel_min(sum - creel_min(sum, TOLERATED_PATH), CREEL_CROWDED_STRAIN);
}

creel_place creel_table_search(creel_table *table, size_t slot_size, uint64_t hash,
                               creel_slot_match_fn matches, const void *ctx)
{
    const uint8_t mark = creel_mark_of(hash);
    size_t cost = 0;
    for (creel_probe_path path = creel_probe_path_from(table, hash);; creel_probe_path_advance(&path)) {
        const creel_marks *group = &table->groups[path.group];
        for (creel_lanes lanes = creel_marks_match(group, mark); lanes; lanes &= lanes - 1) {
            const creel_place place = creel_table_at(table, slot_size, path.group, creel_first_lane(lanes));
            if (matches(place.slot, ctx))
                return place;
            cost += 2;
        }
        if (++cost > CROWDED_PROBE_COST)
            table->strain = CREEL_CROWDED_STRAIN;
        if (!creel_marks_overflows(group, mark) || path.length == 2 * path.group_count)
            return (creel_place){NULL, NULL};
    }
}

/* A count that has reached its limit may stand for more entries than it says, so it never comes down. */
static void count_overflow(creel_marks *group, uint8_t mark, int change)
{
    if (creel_marks_overflows(group, mark) < CREEL_OVERFLOW_LIMIT)
        group->overflows = (uint16_t)(group->overflows + change * (1 << creel_overflow_shift(mark)));
}

creel_place creel_table_insert_away(creel_table *table, size_t slot_size, uint64_t hash)
{
    const uint8_t mark = creel_mark_of(hash);
    creel_probe_path path = creel_probe_path_from(table, hash);
    creel_lanes vacant;
    do {
        count_overflow(&table->groups[path.group], mark, 1);
        creel_probe_path_advance(&path);
        vacant = creel_marks_match(&table->groups[path.group], 0);
    } while (!vacant);
    add_strain(table, path.length);
    const creel_place place = creel_table_at(table, slot_size, path.group, creel_first_lane(vacant));
    *place.mark = mark;
    return place;
}

void creel_table_remove_away(creel_table *table, uint64_t hash, const uint8_t *mark)
{
    const size_t group = (size_t)(creel_table_group_of(table, mark) - table->groups);
    for (creel_probe_path path = creel_probe_path_from(table, hash); path.group != group;
         creel_probe_path_advance(&path))
        count_overflow(&table->groups[path.group], *mark, -1);
}

/* Makes an empty table with room for `count`. The sizes are 2 slots, 6 slots, and then 1, 2, 3, 4, 6,
 * 8, 12... groups: doubling would leave too many wide slots empty. */
static bool allocate_table(creel_table *table, size_t slot_size, size_t count)
{
    if (count > (size_t)TABLE_MAX_GROUPS * CREEL_GROUP_LOAD)
        return false;
    size_t groups = 1;
    while (groups * CREEL_GROUP_LOAD < count)
        groups += groups % 3 == 0 ? groups / 3 : (groups + 1) / 2;
    const size_t part = count <= 2 ? 2 : 6;
    const size_t slots = count <= part ? part : groups * CREEL_GROUP_SLOTS;
    const size_t mark_bytes = groups < SIZE_MAX / 32 ? creel_slots_offset(groups) : SIZE_MAX;
    table->groups = creel_alloc(creel_size_add(mark_bytes, creel_size_multiply(slots, slot_size)));
    if (!table->groups)
        return false;
    memset(table->groups, 0, mark_bytes);
    table->group_count = (uint32_t)groups;
    table->limit = (uint32_t)creel_min(slots, groups * CREEL_GROUP_LOAD);
    return true;
}

/* Two copies of a fixed size, which may overlap, cover any flat entry without a call. */
static CREEL_INLINE void copy_slot(void *to, const void *from, size_t slot_size)
{
    if (slot_size >= 16 && slot_size <= 32) {
        memcpy(to, from, 16);
        memcpy((char *)to + slot_size - 16, (const char *)from + slot_size - 16, 16);
    } else {
        creel_move(to, from, slot_size);
    }
}

enum rebuild_reason { TO_GROW, TO_SHRINK, TO_REHASH };

/* It hashes a whole group first, so that the cache misses of an owner whose slots are pointers overlap. */
static void move_group(const creel_table *from, size_t group, creel_table *to, size_t slot_size,
                       enum rebuild_reason reason, creel_slot_hash_fn hash_of, const void *ctx)
{
    creel_place places[CREEL_GROUP_SLOTS];
    uint64_t hashes[CREEL_GROUP_SLOTS];
    size_t count = 0;
    for (creel_lanes lanes = creel_marks_used(&from->groups[group]); lanes; lanes &= lanes - 1, count++) {
        places[count] = creel_table_at(from, slot_size, group, creel_first_lane(lanes));
        hashes[count] = hash_of(places[count].slot, ctx);
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = reason == TO_REHASH ? hashes[i] : hashes[i] >> 8 << 8 | *places[i].mark;
        copy_slot(creel_table_insert(to, slot_size, hash).slot, places[i].slot, slot_size);
    }
}

/* Shrinking also fails if what is left lies close together, as it does when entries are removed in the order
 * of a walk. A smaller table would be crowded there. */
static bool rebuild_table(creel_table *table, size_t slot_size, size_t room, enum rebuild_reason reason,
                          creel_slot_hash_fn hash_of, const void *ctx)
{
    creel_table rebuilt = {.salt = reason == TO_REHASH ? creel_table_next_salt(table) : table->salt};
    if (!allocate_table(&rebuilt, slot_size, room))
        return false;
    for (size_t group = 0; group < table->group_count; group++) {
        move_group(table, group, &rebuilt, slot_size, reason, hash_of, ctx);
        if (reason == TO_SHRINK && rebuilt.strain > CREEL_CROWDED_STRAIN / 4) {
            if (table->count <= table->limit / WASTEFUL_ROOM)
                table->strain = CREEL_CROWDED_STRAIN;
            creel_table_free(&rebuilt);
            return false;
        }
    }
    *table = rebuilt;
    return true;
}

bool creel_table_grow(creel_table *table, size_t slot_size, size_t extra, creel_slot_hash_fn hash_of,
                      const void *ctx)
{
    return rebuild_table(table, slot_size, creel_size_add(table->count, extra), TO_GROW, hash_of, ctx);
}

void creel_table_shrink(creel_table *table, size_t slot_size, creel_slot_hash_fn hash_of, const void *ctx)
{
    if (table->count == 0) {
        creel_table_take(table);
    } else if (!rebuild_table(table, slot_size, (size_t)table->count * 3 / 2, TO_SHRINK, hash_of, ctx)) {
        while (creel_table_is_sparse(table)) /* so that the next removal does not try again */
            table->shrink_backoff++;
    }
}

bool creel_table_rehash(creel_table *table, size_t slot_size, creel_slot_hash_fn new_hash, const void *ctx)
{
    table->strain = 0;
    const size_t room = creel_min(table->limit, (size_t)table->count * 3 / 2 + 1);
    return rebuild_table(table, slot_size, room, TO_REHASH, new_hash, ctx);
}

creel_table creel_table_take(creel_table *table)
{
    const creel_table taken = *table;
    *table = (creel_table){0};
    return taken;
}

void creel_table_free(const creel_table *table)
{
    creel_free(table->groups);
}

/* The stride divides the table in about the golden ratio. It is one more than a multiple of 6, and every size
 * is a product of 2s and 3s, so the scan reaches each group once. */
creel_scan creel_table_scan(const creel_table *table, size_t slot_size)
{
    return (creel_scan){.table = table,
                        .slot_size = slot_size,
                        .stride = (size_t)((uint64_t)table->group_count * 618 / 6000 * 6 + 1),
                        .groups_left = table->group_count};
}

/* The processor cannot foresee a scattered order, so this fetches a group some way ahead. */
bool creel_scan_next_group(creel_scan *scan)
{
    const creel_table *table = scan->table;
    while (!scan->lanes && scan->groups_left > 0) {
        scan->groups_left--;
        scan->group += scan->stride;
        if (scan->group >= table->group_count)
            scan->group -= table->group_count;
        scan->lanes = creel_marks_used(&table->groups[scan->group]);
    }
    if (scan->stride > 1) {
        const size_t ahead = (scan->group + SCAN_GROUPS_AHEAD * scan->stride) % table->group_count;
        const creel_place place = creel_table_at(table, scan->slot_size, ahead, 0);
        __builtin_prefetch(place.mark);
        for (size_t offset = 0; offset < CREEL_GROUP_SLOTS * scan->slot_size; offset += 64)
            __builtin_prefetch((const char *)place.slot + offset);
    }
    return scan->lanes != 0;
}

/* How many groups past `home` its entries may lie, up to the whole table. */
static size_t reach_of(const creel_table *table, size_t home)
{
    creel_probe_path path = {home, 0, table->group_count};
    size_t reach = 0;
    while (table->groups[path.group].overflows && reach < table->group_count)
        reach += creel_probe_path_advance(&path);
    return reach;
}

/* A step is for the entries whose homes are some consecutive groups, and so also scans as far past those as
 * any of them may have gone. It ends at the first position whose home is the next group. */
creel_step creel_table_step(const creel_table *table, size_t slot_size, creel_cursor *cursor)
{
    if (cursor->position == 0)
        cursor->salt = table->salt;
    creel_step step = {creel_table_scan(table, slot_size), cursor->position, CREEL_WALK_END, cursor->salt};
    const size_t group_count = table->group_count;
    if (group_count > 0 && step.salt == table->salt) {
        const size_t first = creel_home_group(group_count, step.begin << 32);
        const size_t stop = creel_min(first + WALK_STEP_GROUPS, group_count);
        step.scan.groups_left = 0;
        for (size_t home = first; home < stop; home++) {
            const size_t span = home - first + 1 + reach_of(table, home);
            if (span > step.scan.groups_left)
                step.scan.groups_left = creel_min(span, group_count);
        }
        step.scan.stride = 1;
        step.scan.group = (first > 0 ? first : group_count) - 1;
        step.end = (((uint64_t)stop << 32) + group_count - 1) / group_count;
    }
    cursor->position = step.end;
    return step;
}
