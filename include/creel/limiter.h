/* A rate limiter that serves waiters in order. See creel_limiter(3). */
#ifndef CREEL_LIMITER_H
#define CREEL_LIMITER_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_limiter creel_limiter;

/* `permits` for each `period`, refilled evenly, with at most `burst` (0: `permits`) saved up. Starts full. */
CREEL_MUST_CHECK creel_status creel_limiter_create(creel_limiter **limiter, size_t permits,
                                                   creel_timeout period, size_t burst);
void creel_limiter_destroy(creel_limiter *limiter);

CREEL_MUST_CHECK creel_status creel_limiter_acquire(creel_limiter *limiter, size_t permits,
                                                    creel_timeout timeout);
/* Takes the permits without waiting. They may be used from *when, on creel_now's clock. */
creel_status creel_limiter_reserve(creel_limiter *limiter, size_t permits, int64_t *when);
/* Keeps what is saved up, to the new burst. Waiters keep their order, and are served at the new rate. */
creel_status creel_limiter_set_rate(creel_limiter *limiter, size_t permits, creel_timeout period,
                                    size_t burst);
/* Waiting and later acquires give CREEL_CLOSED. */
void creel_limiter_close(creel_limiter *limiter);

CREEL_END_DECLS

#endif
