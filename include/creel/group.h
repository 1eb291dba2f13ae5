/* Tasks of a pool that are awaited and cancelled together. See creel_group(3). */
#ifndef CREEL_GROUP_H
#define CREEL_GROUP_H

#include <creel/pool.h>

CREEL_BEGIN_DECLS

typedef struct creel_group creel_group;

/* A pool's groups are destroyed before it. */
CREEL_MUST_CHECK creel_status creel_group_create(creel_group **group, creel_pool *pool);
/* Cancels what is left, and waits for it. */
void creel_group_destroy(creel_group *group);

/* As creel_pool_submit and creel_pool_submit_boxed. CREEL_CANCELLED once the group is cancelled. */
creel_status creel_group_submit(creel_group *group, const creel_task *task, creel_future **future,
                                creel_timeout timeout);
creel_status creel_group_submit_boxed(creel_group *group, const creel_task *task, creel_future **future,
                                      creel_timeout timeout);
/* Drops the waiting tasks, and stops the running ones. The first task that fails does this too. */
void creel_group_cancel(creel_group *group);
/* CREEL_OK, the first failure, or CREEL_CANCELLED, once every task has ended and been dropped. The stop event
 * cancels the group, and the wait goes on. Only the wait's own CREEL_TIMEOUT leaves tasks behind. */
creel_status creel_group_wait(creel_group *group, creel_timeout timeout);

CREEL_END_DECLS

#endif
