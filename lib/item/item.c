#include "item/item.h"

#include "base/cancel.h"

creel_status creel_check_type(const creel_type *type, size_t min_size)
{
    if (!type || type->size < min_size || type->reserved[0] || type->reserved[1])
        return CREEL_INVALID;
    return type->size > CREEL_ITEM_MAX ? CREEL_TOO_BIG : CREEL_OK;
}

/* The copy is made in a buffer, so that a failure does not leave `out` pointing at what the container owns.
 */
creel_status creel_item_copy(const creel_type *type, const void *container, void *out, const void *item)
{
    CREEL_ITEM_BUFFER(copy, type->size);
    creel_move(copy, item, type->size);
    const void *outer = creel_guard_enter(container);
    const bool copied = type->copy(copy, type->ctx);
    creel_guard_leave(outer);
    if (!copied)
        return CREEL_NO_MEMORY;
    creel_move(out, copy, type->size);
    return CREEL_OK;
}

bool creel_item_equal(const creel_type *type, const void *container, const void *a, const void *b)
{
    if (!type->compare)
        return memcmp(a, b, type->size) == 0;
    const void *outer = creel_guard_enter(container);
    const int order = type->compare(a, b, type->ctx);
    creel_guard_leave(outer);
    return order == 0;
}

creel_action creel_item_update(const creel_type *type, const void *container, creel_update_fn update,
                               void *ctx, const void *current, void *next)
{
    memset(next, 0, type->size);
    const void *outer = creel_guard_enter(container);
    const creel_action action = update(current, next, ctx);
    creel_guard_leave(outer);
    return action;
}

void creel_items_drop(const creel_type *type, void *items, size_t count)
{
    if (!type->drop)
        return;
    const creel_cancel_state state = creel_cancel_defer();
    for (size_t i = 0; i < count; i++)
        type->drop((unsigned char *)items + i * type->size, type->ctx);
    creel_cancel_restore(state);
}
