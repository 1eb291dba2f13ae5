/* Building a snapshot: one allocation, made first, so that filling it under a lock needs no other. */
#ifndef CREEL_LIB_ITEM_SNAPSHOT_H
#define CREEL_LIB_ITEM_SNAPSHOT_H

#include <creel/common.h>

/* With room for `count` items; or NULL. `key_bytes` is the sum of the keys' sizes. */
creel_snapshot *creel_snapshot_new(const creel_type *type, size_t count);
creel_snapshot *creel_snapshot_new_keyed(const creel_type *type, size_t count, size_t key_bytes);

/* Both ignore `key` in a snapshot that has no keys. */
void creel_snapshot_move_in(creel_snapshot *snapshot, creel_key key, const void *value);
creel_status creel_snapshot_copy_in(creel_snapshot *snapshot, const void *container, creel_key key,
                                    const void *value);

/* With no lock held: hands `built` to the caller if `status` is CREEL_OK, and otherwise destroys it. */
creel_status creel_snapshot_finish(creel_snapshot *built, creel_status status, creel_snapshot **out);

#endif
