/* A dict is its shards. If its type has a `drop`, every entry is a node, so that any number of removed values
 * can wait for the unlock without an allocation. */
#ifndef CREEL_LIB_KEYED_DICT_INTERNAL_H
#define CREEL_LIB_KEYED_DICT_INTERNAL_H

#include "keyed/shards.h"

#include <creel/dict.h>

struct creel_dict {
    creel_shards shards;
    creel_type type;
};

static CREEL_INLINE bool creel_dict_is_flat(const creel_dict *dict, creel_key key)
{
    return CREEL_LIKELY(creel_map_kind_of(&dict->shards.layout, key.size) == CREEL_FLAT);
}

static inline creel_status creel_dict_check_keys(const creel_dict *dict, const creel_key *keys, size_t count)
{
    creel_status status = creel_array_fits(count, sizeof *keys) && creel_array_fits(count, dict->type.size)
                              ? CREEL_OK
                              : CREEL_TOO_BIG;
    for (size_t i = 0; i < count && status == CREEL_OK; i++)
        status = creel_check_key(keys[i]);
    return status;
}

#endif
