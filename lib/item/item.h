/* Copying, dropping and comparing items, and the guard against calls from a locked callback. */
#ifndef CREEL_LIB_ITEM_ITEM_H
#define CREEL_LIB_ITEM_ITEM_H

#include "base/memory.h"
#include "base/thread.h"
#include "sync/aside.h"

/* Brackets locked callbacks. */
static inline const void *creel_guard_enter(const void *container)
{
    const void *outer = creel_self.guarded;
    creel_self.guarded = container;
    return outer;
}

static inline void creel_guard_leave(const void *outer)
{
    creel_self.guarded = outer;
}

/* `valid` is what the call requires of its other arguments. */
static CREEL_INLINE creel_status creel_check_arguments(const void *container, bool valid)
{
    if (CREEL_UNLIKELY(!container || !valid))
        return CREEL_INVALID;
    return CREEL_UNLIKELY(container == creel_self.guarded) ? CREEL_DEADLOCK : CREEL_OK;
}

/* The first step of a public call. The library itself may not make such a call with a mutex held. */
static CREEL_INLINE creel_status creel_check_call(const void *container, bool valid)
{
    if (CREEL_UNLIKELY(creel_self.guarded != NULL))
        creel_step_aside();
    return creel_check_arguments(container, valid);
}

static CREEL_INLINE creel_status creel_check_key(creel_key key)
{
    if (CREEL_UNLIKELY(key.size > CREEL_KEY_MAX))
        return CREEL_TOO_BIG;
    return CREEL_LIKELY(key.data || key.size == 0) ? CREEL_OK : CREEL_INVALID;
}

static CREEL_INLINE creel_status creel_check_keyed_call(const void *container, creel_key key, bool valid)
{
    const creel_status status = creel_check_call(container, valid);
    return status == CREEL_OK ? creel_check_key(key) : status;
}

/* `min_size` is 0 for the containers that can be sets, and otherwise 1. */
creel_status creel_check_type(const creel_type *type, size_t min_size);

/* A plain value is only its bytes, so it can be read without a lock. */
static inline bool creel_type_is_plain(const creel_type *type)
{
    return !type->copy && !type->drop;
}

/* An owner that cannot be copied cannot be read in place. */
static inline bool creel_type_is_readable(const creel_type *type)
{
    return type->copy || !type->drop;
}

/* Whether `value` can be stored. A set's values are empty, so there it may be NULL. */
static inline bool creel_item_is_given(const creel_type *type, const void *value)
{
    return value || type->size == 0;
}

creel_status creel_item_copy(const creel_type *type, const void *container, void *out, const void *item);

/* Gives `out` its own copy of an item in `container`, or leaves it alone. NULL asks for no copy. */
static CREEL_INLINE creel_status creel_item_read(const creel_type *type, const void *container, void *out,
                                                 const void *item)
{
    if (!out)
        return CREEL_OK;
    if (type->copy)
        return creel_item_copy(type, container, out, item);
    creel_move(out, item, type->size);
    return CREEL_OK;
}

bool creel_item_equal(const creel_type *type, const void *container, const void *a, const void *b);

/* Runs an update function on a zeroed `next`. */
creel_action creel_item_update(const creel_type *type, const void *container, creel_update_fn update,
                               void *ctx, const void *current, void *next);

/* The caller holds no lock. */
void creel_items_drop(const creel_type *type, void *items, size_t count);

static inline void creel_item_drop(const creel_type *type, void *item)
{
    if (type->drop)
        creel_items_drop(type, item, 1);
}

#endif
