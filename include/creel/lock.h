/* A lock with timeouts, and its condition variable. See creel_lock(3) and creel_cond(3). */
#ifndef CREEL_LOCK_H
#define CREEL_LOCK_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_lock creel_lock;
typedef enum creel_lock_kind { CREEL_PLAIN, CREEL_RECURSIVE } creel_lock_kind;

CREEL_MUST_CHECK creel_status creel_lock_create(creel_lock **lock, creel_lock_kind kind);
void creel_lock_destroy(creel_lock *lock);

/* Not a cancellation point. Taking a plain lock twice gives CREEL_DEADLOCK. */
CREEL_MUST_CHECK creel_status creel_lock_acquire(creel_lock *lock, creel_timeout timeout);
creel_status creel_lock_release(creel_lock *lock);
bool creel_lock_is_locked(creel_lock *lock);

/* All or none, in one global order. A lock named twice is taken once. */
CREEL_MUST_CHECK creel_status creel_lock_acquire_all(creel_lock *const *locks, size_t count,
                                                     creel_timeout timeout);
creel_status creel_lock_release_all(creel_lock *const *locks, size_t count);

/* Waiting and notifying need the lock. There are no spurious wake-ups. */
typedef struct creel_cond creel_cond;

CREEL_MUST_CHECK creel_status creel_cond_create(creel_cond **cond, creel_lock *lock);
void creel_cond_destroy(creel_cond *cond);

/* Releases the lock at every depth, and holds it again on any return. */
creel_status creel_cond_wait(creel_cond *cond, creel_timeout timeout);
creel_status creel_cond_wait_for(creel_cond *cond, bool (*ready)(void *ctx), void *ctx,
                                 creel_timeout timeout);
creel_status creel_cond_notify(creel_cond *cond, size_t count);
creel_status creel_cond_notify_all(creel_cond *cond);

CREEL_END_DECLS

#endif
