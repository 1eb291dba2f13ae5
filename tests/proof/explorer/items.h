/* Items whose owners are counted. An item is a small number, and each schedule chooses whether its type has
 * callbacks, as the library takes shorter paths for types with none. */
#ifndef PROOF_ITEMS_H
#define PROOF_ITEMS_H

#include <creel.h>

enum { ITEM_LIMIT = 1024 };
typedef int64_t item;

void items_begin(void);
/* Fails if an item was neither dropped nor released. */
void items_end(void);

const creel_type *item_type(void);
item item_new(int64_t value);
/* Gives up an item that the caller owns, and returns its value. */
int64_t item_release(item owned);
/* Releases an item unless the call that was to store it did. Returns `status`. */
creel_status item_settle(item offered, creel_status status);
/* If items are counted in this run, requires that so many copies of them exist. */
void require_items_alive(size_t count);
/* A predicate. */
bool item_is_odd(const void *candidate, void *ctx);

#endif
