/* Parts that the sequential models share, and the conversion of real results to outcomes. */
#ifndef PROOF_MODEL_H
#define PROOF_MODEL_H

#include "history.h"
#include "items.h"

/* Small numbers in a row. */
typedef struct {
    size_t count;
    uint16_t values[ITEM_LIMIT];
} row;

void row_insert(row *numbers, size_t index, int64_t value);
int64_t row_remove(row *numbers, size_t index);
/* `count` if the value is not there. */
size_t row_find(const row *numbers, int64_t value);
size_t row_remove_odd(row *numbers);
/* Counts a negative index from the end. The result may be out of range. */
ptrdiff_t row_index(const row *numbers, ptrdiff_t index);
/* What a snapshot of the row would give. */
outcome row_listing(const row *numbers);

/* Keys by number: some short, and some too long to be stored inline. */
creel_key key_of(unsigned number);
unsigned key_number(creel_key key);

int64_t digest_all(const uint64_t *fields, size_t count);
/* Releases the item that a successful call put in `received`. */
outcome gave_item(creel_status status, const item *received);
/* Adds an entry to a listing. In an unordered one, entries may come in any order. */
void list_entry(outcome *listing, bool ordered, unsigned key, int64_t value);
/* Lists a snapshot of int64_t values, and destroys it. */
outcome gave_snapshot(creel_status status, creel_snapshot *const *snapshot, bool ordered);

/* An update function that does what `action_of` the thread's current call says, with that call's value.
 * `ctx` is an outcome, which gets the value that was there. */
creel_action update_item(const void *current, void *next, void *ctx);
creel_action action_of(const call *request);

/* How many items to start with: mostly few, and sometimes about enough to make the storage grow. */
unsigned choose_fill(void);

#endif
