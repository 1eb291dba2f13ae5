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

#endif
