/* One value, loaded once for each version of its source. See creel_lazy(3). */
#ifndef CREEL_LAZY_H
#define CREEL_LAZY_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_lazy creel_lazy;
typedef creel_status (*creel_lazy_fn)(int64_t mark, void *value, void *ctx);

CREEL_MUST_CHECK creel_status creel_lazy_create(creel_lazy **lazy, const creel_type *type, creel_lazy_fn load,
                                                void *ctx);
void creel_lazy_destroy(creel_lazy *lazy);

/* Copies a value loaded for `mark` or later. A caller that passes `value_mark` accepts an older value
 * after a timeout or a failed load. */
creel_status creel_lazy_get(creel_lazy *lazy, int64_t mark, void *value, int64_t *value_mark,
                            creel_timeout timeout);
/* For a stamp that may also go back, such as a modification time: it loads unless the value was loaded for
 * just this one. */
creel_status creel_lazy_get_exact(creel_lazy *lazy, int64_t stamp, void *value, int64_t *value_stamp,
                                  creel_timeout timeout);
/* Forgets the value, and the result of any running load. */
creel_status creel_lazy_invalidate(creel_lazy *lazy);

CREEL_END_DECLS

#endif
