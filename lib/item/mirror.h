/* A copy of an object's one plain value, which readers take without the object's mutex.
 *
 * It is part of the object, so nothing is freed under a reader, and no stripes are needed. It is *open* while
 * its version is even. It is closed while the value changes or there is none; and always for a type with a
 * `copy` or `drop`, or under a race detector. A reader that finds it closed takes the mutex. */
#ifndef CREEL_LIB_ITEM_MIRROR_H
#define CREEL_LIB_ITEM_MIRROR_H

#include "item/item.h"
#include "sync/version.h"

/* The last member of its object, which is allocated with creel_mirror_room more bytes. */
typedef struct creel_mirror {
    creel_version_word version;
    uint32_t size;             /* of the value, or 0 if it never opens. Constant */
    _Alignas(8) int64_t stamp; /* the owner's name for the value */
    uint64_t value;            /* a larger one goes on past the end of the object */
} creel_mirror;

static inline size_t creel_mirror_room(const creel_type *type)
{
    return creel_type_is_plain(type) && type->size > sizeof(uint64_t) ? type->size - sizeof(uint64_t) : 0;
}

/* It starts closed. */
void creel_mirror_init(creel_mirror *mirror, const creel_type *type);
/* These two need the owner's mutex. Only a closed mirror may be opened. */
void creel_mirror_close(creel_mirror *mirror);
void creel_mirror_open(creel_mirror *mirror, const void *value, int64_t stamp);

/* A read has two steps, so that the caller can judge the stamp before its output is written. */
typedef struct creel_mirror_read {
    uint32_t seen;
    int64_t stamp; /* may be torn, unless finish succeeds */
} creel_mirror_read;

static CREEL_INLINE creel_mirror_read creel_mirror_begin(const creel_mirror *mirror)
{
    const uint32_t seen = creel_version_begin_read(&mirror->version);
    return (creel_mirror_read){seen, CREEL_READ_ONCE(mirror->stamp)};
}

/* False, with `value` untouched, if the caller must take the mutex. The first makes no call, and also gives
 * false for a value that is not of 4 or 8 bytes. */
static CREEL_INLINE bool creel_mirror_finish_word(const creel_mirror *mirror, uint32_t seen, void *value)
{
    const uint64_t word = CREEL_READ_ONCE(mirror->value);
    if (CREEL_UNLIKELY(!creel_version_validate(&mirror->version, seen)))
        return false;
    if (CREEL_LIKELY(mirror->size == 8))
        memcpy(value, &word, 8);
    else if (mirror->size == 4)
        memcpy(value, &word, 4);
    else
        return false;
    return true;
}

bool creel_mirror_finish(const creel_mirror *mirror, uint32_t seen, void *value);

#endif
