/* Options and stats structs from a program built against an older or a newer header. */
#ifndef CREEL_LIB_BASE_SIZED_H
#define CREEL_LIB_BASE_SIZED_H

#include "base/compiler.h"

#include <stdbool.h>
#include <string.h>

/* False if the caller set an option that this version does not know. `theirs` may be NULL. */
static inline bool creel_sized_read(void *ours, size_t our_size, const void *theirs, size_t their_size)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    memcpy(ours, theirs, creel_min(our_size, their_size));
    for (size_t i = our_size; i < their_size; i++)
        if (((const unsigned char *)theirs)[i] != 0)
            return false;
    return true;
}

static inline void creel_sized_write(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, creel_min(our_size, their_size));
}

#endif
