/* A value or a failure that arrives once. See creel_future(3). */
#ifndef CREEL_FUTURE_H
#define CREEL_FUTURE_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_future creel_future;

/* A NULL type makes a future with no value. The caller gets the one reference. */
CREEL_MUST_CHECK creel_status creel_future_create(creel_future **future, const creel_type *type);
creel_future *creel_future_retain(creel_future *future);
/* The last release cancels a future that is unsettled, and drops a value that nobody took. */
void creel_future_release(creel_future *future);

/* The first to settle it wins; later callers get CREEL_EXISTS, and keep their value. Not for a task's
 * future. */
creel_status creel_future_set(creel_future *future, const void *value);
creel_status creel_future_fail(creel_future *future, creel_status failure);
/* True if this call settled it, as CREEL_CANCELLED. A task that is running has its stop event set instead. */
bool creel_future_cancel(creel_future *future);

/* CREEL_OK once it is settled, however that went. */
creel_status creel_future_wait(creel_future *future, creel_timeout timeout);
/* Both wait, and then give the failure or the value. get copies the value. take moves it out, or drops it if
 * `value` is NULL, and from then on both give CREEL_EMPTY. */
creel_status creel_future_get(creel_future *future, void *value, creel_timeout timeout);
creel_status creel_future_take(creel_future *future, void *value, creel_timeout timeout);

/* Calls `done` once: now if the future is settled, and otherwise in the thread that settles it. */
CREEL_MUST_CHECK creel_status creel_future_on_done(creel_future *future,
                                                   void (*done)(creel_future *future, void *ctx), void *ctx);

CREEL_END_DECLS

#endif
