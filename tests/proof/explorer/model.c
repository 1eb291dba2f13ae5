#include "model.h"

#include <string.h>

enum { LONG_KEY_SIZE = 300 };

void row_insert(row *numbers, size_t index, int64_t value)
{
    REQUIRE(numbers->count < ITEM_LIMIT);
    memmove(&numbers->values[index + 1], &numbers->values[index],
            (numbers->count++ - index) * sizeof(uint16_t));
    numbers->values[index] = (uint16_t)value;
}

int64_t row_remove(row *numbers, size_t index)
{
    const int64_t value = numbers->values[index];
    memmove(&numbers->values[index], &numbers->values[index + 1],
            (--numbers->count - index) * sizeof(uint16_t));
    return value;
}

size_t row_find(const row *numbers, int64_t value)
{
    size_t index = 0;
    while (index < numbers->count && numbers->values[index] != value)
        index++;
    return index;
}

size_t row_remove_odd(row *numbers)
{
    const size_t before = numbers->count;
    for (size_t index = before; index-- > 0;) {
        if (numbers->values[index] % 2 != 0)
            row_remove(numbers, index);
    }
    return before - numbers->count;
}

ptrdiff_t row_index(const row *numbers, ptrdiff_t index)
{
    return index < 0 ? index + (ptrdiff_t)numbers->count : index;
}

outcome row_listing(const row *numbers)
{
    outcome listing = {0};
    for (size_t i = 0; i < numbers->count; i++)
        list_entry(&listing, true, 0, numbers->values[i]);
    return listing;
}

creel_key key_of(unsigned number)
{
    static const size_t sizes[] = {1, 8, 40, 1, 15, 16, 17, 24, 25, 3, LONG_KEY_SIZE};
    static unsigned char keys[KEY_LIMIT][LONG_KEY_SIZE];
    keys[number][0] = (unsigned char)number;
    return creel_bytes(keys[number], sizes[number % COUNT_OF(sizes)]);
}

unsigned key_number(creel_key key)
{
    const unsigned number = *(const unsigned char *)key.data;
    REQUIRE(number < KEY_LIMIT && key.size == key_of(number).size);
    return number;
}

int64_t digest_all(const uint64_t *fields, size_t count)
{
    int64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all = digest(all, (int64_t)fields[i]);
    return all;
}

outcome gave_item(creel_status status, const item *received)
{
    return status == CREEL_OK ? gave_value(item_release(*received)) : gave(status);
}

void list_entry(outcome *listing, bool ordered, unsigned key, int64_t value)
{
    const int64_t entry = digest(digest(0, key), value);
    listing->value = ordered ? digest(listing->value, entry) : listing->value ^ entry;
    listing->count++;
}

outcome gave_snapshot(creel_status status, creel_snapshot *const *snapshot, bool ordered)
{
    REQUIRE_OK(status);
    const creel_key *keys = (*snapshot)->keys;
    const int64_t *values = (*snapshot)->values;
    outcome listing = {0};
    for (size_t i = 0; i < (*snapshot)->count; i++)
        list_entry(&listing, ordered, keys != NULL ? key_number(keys[i]) : 0, values[i]);
    creel_snapshot_destroy(*snapshot);
    return listing;
}

creel_action action_of(const call *request)
{
    static const creel_action actions[] = {CREEL_KEEP, CREEL_STORE, CREEL_STORE, CREEL_REMOVE};
    return actions[request->amount];
}

creel_action update_item(const void *current, void *next, void *ctx)
{
    const call *request = history_current_call();
    outcome *result = ctx;
    yield();
    result->value = current != NULL ? *(const item *)current : 0;
    if (action_of(request) == CREEL_STORE)
        *(item *)next = item_new(request->value);
    return action_of(request);
}

unsigned choose_fill(void)
{
    return one_in(4) ? (4U << choose(history_scale(4, 6))) - choose(3) : choose(3);
}
