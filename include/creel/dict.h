/* A hash map from byte strings to items; with items of size 0, a set. See creel_dict(3). */
#ifndef CREEL_DICT_H
#define CREEL_DICT_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_dict creel_dict;

CREEL_MUST_CHECK creel_status creel_dict_create(creel_dict **dict, const creel_type *type);
void creel_dict_destroy(creel_dict *dict);

/* Copies the value. A NULL `value` only tests for the key. */
creel_status creel_dict_get(creel_dict *dict, creel_key key, void *value);
/* A series of gets whose cache misses overlap. `values` and `found` are arrays, and `values` is optional. A
 * missing key's value is left alone. After a failure the caller owns no copy. */
creel_status creel_dict_get_many(creel_dict *dict, const creel_key *keys, size_t count, void *values,
                                 bool *found);
/* set replaces a value that is there; add gives CREEL_EXISTS. */
creel_status creel_dict_set(creel_dict *dict, creel_key key, const void *value);
creel_status creel_dict_add(creel_dict *dict, creel_key key, const void *value);
/* Moves the value out. A NULL `value` drops it. */
creel_status creel_dict_pop(creel_dict *dict, creel_key key, void *value);

/* Reads and changes one key as one step. */
creel_status creel_dict_update(creel_dict *dict, creel_key key, creel_update_fn update, void *ctx);
/* The same for several distinct keys. `next` is an array: true stores all of it, false none. */
typedef bool (*creel_update_many_fn)(const void *const *current, void *next, void *ctx);
creel_status creel_dict_update_many(creel_dict *dict, const creel_key *keys, size_t count,
                                    creel_update_many_fn update, void *ctx);

creel_status creel_dict_clear(creel_dict *dict);
size_t creel_dict_size(creel_dict *dict);
/* In no stated order. snapshot copies the contents; drain moves them out. */
creel_status creel_dict_snapshot(creel_dict *dict, creel_snapshot **snapshot);
creel_status creel_dict_drain(creel_dict *dict, creel_snapshot **snapshot);

/* These go through the entries in steps, while other threads go on. A key that stays is met exactly once.
 * for_each stops when `visit` gives false. `removed` is optional. */
creel_status creel_dict_for_each(creel_dict *dict, creel_entry_fn visit, void *ctx);
creel_status creel_dict_remove_if(creel_dict *dict, creel_entry_fn match, void *ctx, size_t *removed);

CREEL_END_DECLS

#endif
