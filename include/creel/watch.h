/* A value whose every change is seen, however briefly it lasts. See creel_watch(3). */
#ifndef CREEL_WATCH_H
#define CREEL_WATCH_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_watch creel_watch;

CREEL_MUST_CHECK creel_status creel_watch_create(creel_watch **watch, const creel_type *type,
                                                 const void *initial);
/* Waits for any set whose value has been seen to finish with its listeners and its drop. */
void creel_watch_destroy(creel_watch *watch);

creel_status creel_watch_get(creel_watch *watch, void *value);
/* `*seen` starts as 0. CREEL_EMPTY, and nothing is written, if there has been no change since the call that
 * last set it. */
creel_status creel_watch_get_if_changed(creel_watch *watch, uint64_t *seen, void *value);
/* To set, an equal value is no change, and is dropped. To publish, every value is a change. */
creel_status creel_watch_set(creel_watch *watch, const void *value);
creel_status creel_watch_publish(creel_watch *watch, const void *value);
/* CREEL_NOT_FOUND unless the current value equals `expected`. */
creel_status creel_watch_compare_set(creel_watch *watch, const void *expected, const void *value);
creel_status creel_watch_update(creel_watch *watch, creel_update_fn update, void *ctx);

/* Tests the current value, then each change, and copies the one that matched. */
creel_status creel_watch_wait(creel_watch *watch, creel_predicate_fn match, void *ctx, void *value,
                              creel_timeout timeout);
creel_status creel_watch_wait_equal(creel_watch *watch, const void *target, creel_timeout timeout);
creel_status creel_watch_close(creel_watch *watch);

/* A stream of changes. It may outlive its watch. */
typedef struct creel_subscription creel_subscription;

/* Copies the current value and registers as one step. A reader more than `capacity` (0: unbounded) behind
 * loses its oldest changes, and next tells it how many. */
CREEL_MUST_CHECK creel_status creel_watch_subscribe(creel_watch *watch, size_t capacity, void *current,
                                                    creel_subscription **subscription);
creel_status creel_subscription_next(creel_subscription *subscription, void *before, void *after,
                                     uint64_t *missed, creel_timeout timeout);
/* A descriptor that polls readable while next would not wait. Never read or close it. */
creel_status creel_subscription_fd(creel_subscription *subscription, int *fd);
void creel_subscription_close(creel_subscription *subscription);
void creel_subscription_destroy(creel_subscription *subscription);

/* Listeners run in a setter's thread, one change at a time, in order. When they are far behind, a set waits
 * for as long as they keep returning. */
typedef void (*creel_listener_fn)(const void *before, const void *after, void *ctx);
creel_status creel_watch_listen(creel_watch *watch, creel_listener_fn listener, void *ctx, void *current);
/* Waits until the listener is not running, unless it is the caller. CREEL_DEADLOCK, and nothing is removed,
 * if the listener is waiting for the caller. */
creel_status creel_watch_unlisten(creel_watch *watch, creel_listener_fn listener, void *ctx);

CREEL_END_DECLS

#endif
