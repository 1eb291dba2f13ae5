#include "items.h"

#include "scheduler.h"
#include "seams.h"

#include <inttypes.h>
#include <pthread.h>

static bool counted;
static int owners[ITEM_LIMIT];
static size_t alive; /* the sum of `owners` */

static int *owners_of(item value)
{
    if (value < 0 || value >= ITEM_LIMIT)
        fail("%#" PRIx64 " is no item", (uint64_t)value);
    return &owners[value];
}

/* Switching threads inside callbacks exposes one that runs without the lock it needs. */
static bool copy_item(void *copied, void *ctx)
{
    (void)ctx;
    scheduler_step("copy");
    const item value = *(const item *)copied;
    if ((*owners_of(value))++ == 0)
        fail("item %" PRId64 " was copied after its last owner let go", value);
    alive++;
    return true;
}

static void drop_item(void *dropped, void *ctx)
{
    (void)ctx;
    seams_require_unlocked("drop ran");
    scheduler_step("drop");
    pthread_testcancel(); /* must do nothing: the library defers cancellation here */
    item_release(*(const item *)dropped);
}

static int compare_items(const void *left, const void *right, void *ctx)
{
    (void)ctx;
    return (int)(*(const item *)left - *(const item *)right);
}

const creel_type *item_type(void)
{
    static const creel_type plain = {.size = sizeof(item), .compare = compare_items};
    static const creel_type owned = {
        .size = sizeof(item), .copy = copy_item, .drop = drop_item, .compare = compare_items};
    return counted ? &owned : &plain;
}

item item_new(int64_t value)
{
    *owners_of(value) += counted;
    alive += counted;
    return value;
}

int64_t item_release(item owned)
{
    *owners_of(owned) -= counted;
    alive -= counted;
    if (*owners_of(owned) < 0)
        fail("item %" PRId64 " was given up once too often", owned);
    return owned;
}

creel_status item_settle(item offered, creel_status status)
{
    if (status != CREEL_OK)
        item_release(offered);
    return status;
}

void require_items_alive(size_t count)
{
    if (counted)
        REQUIRE_EQ(alive, count);
}

bool item_is_odd(const void *candidate, void *ctx)
{
    (void)ctx;
    scheduler_step("predicate");
    return *(const item *)candidate % 2 != 0;
}

void items_begin(void)
{
    counted = one_in(2);
}

void items_end(void)
{
    for (int value = 0; alive != 0 && value < ITEM_LIMIT; value++) {
        if (owners[value] != 0)
            fail("item %d was never dropped", value);
    }
}
