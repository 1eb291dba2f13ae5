/* A counting semaphore that serves waiters in order. See creel_semaphore(3). */
#ifndef CREEL_SEMAPHORE_H
#define CREEL_SEMAPHORE_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_semaphore creel_semaphore;

/* A release past `max` gives CREEL_RANGE. 0: no maximum. */
CREEL_MUST_CHECK creel_status creel_semaphore_create(creel_semaphore **semaphore, size_t permits, size_t max);
void creel_semaphore_destroy(creel_semaphore *semaphore);

CREEL_MUST_CHECK creel_status creel_semaphore_acquire(creel_semaphore *semaphore, size_t permits,
                                                      creel_timeout timeout);
creel_status creel_semaphore_release(creel_semaphore *semaphore, size_t permits);
/* Takes permits away for good, and lowers `max` by as many. It does not wait: those that are not free now are
 * taken from later releases. */
creel_status creel_semaphore_reduce(creel_semaphore *semaphore, size_t permits);
size_t creel_semaphore_available(creel_semaphore *semaphore);
/* Waiting and later acquires give CREEL_CLOSED. */
void creel_semaphore_close(creel_semaphore *semaphore);

CREEL_END_DECLS

#endif
