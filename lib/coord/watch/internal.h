/* Each value of a watch is one revision, linked to the next. Waiters, subscriptions and the thread that
 * delivers to listeners hold references to the revisions that they have yet to read, and copy from them
 * later. So a set allocates once, before it locks, and cannot fail to notify anyone. */
#ifndef CREEL_LIB_COORD_WATCH_INTERNAL_H
#define CREEL_LIB_COORD_WATCH_INTERNAL_H

#include "item/item.h"
#include "sync/waitq.h"

#include <creel/watch.h>

typedef struct creel_revision {
    struct creel_revision *next; /* may be followed only by a holder of the next one too */
    size_t references;
    uint64_t serial;
    _Alignas(max_align_t) unsigned char value[];
} creel_revision;

struct creel_watch {
    creel_type type;

    creel_mutex mutex;       /* guards all below, the revisions and the subscriptions */
    size_t references;       /* 1 until destroyed, and 1 for each subscription */
    creel_revision *current; /* NULL once destroyed */
    bool closed;
    creel_waitq waiters;
    creel_link subscriptions; /* the open ones */

    creel_link listeners;
    const struct creel_thread *deliverer; /* NULL unless changes are being delivered */
    creel_link *next_listener;            /* the deliverer's place in the list */
    creel_listener_fn running;            /* or NULL. It may have left the list since it was called */
    const void *running_ctx;
    creel_waitq unlisteners; /* wait for `running` to return */
};

/* What a call leaves to do once it has unlocked. Starts zeroed. */
typedef struct creel_watch_chores {
    creel_wakeups wakeups;
    creel_revision *unused;
} creel_watch_chores;

/* watch.c */

/* Checks the call, and holds the mutex if it returns CREEL_OK. `out` is where it will copy a value,
 * or NULL. */
creel_status creel_watch_enter(creel_watch *watch, bool valid, const void *out);
/* Leaves `chores` zeroed. Unless there is a revision to drop, it touches nothing of the watch after
 * unlocking. */
void creel_watch_leave(creel_watch *watch, creel_watch_chores *chores);
void creel_revision_release_locked(creel_revision *revision, creel_watch_chores *chores);
/* For a new subscription or listener: allocates `size` bytes for it, and copies the value to `current` unless
 * that is NULL. Returns the block, or NULL with the reason in `status`. */
void *creel_watch_admit_locked(creel_watch *watch, size_t size, void *current, creel_status *status);
/* Frees the watch with its last reference. */
void creel_watch_release(creel_watch *watch);

/* subscription.c */

void creel_subscriptions_notify_locked(creel_watch *watch, creel_watch_chores *chores);
void creel_subscriptions_close_locked(creel_watch *watch, creel_watch_chores *chores);

/* listener.c */

/* Takes over the reference to `before`. Delivers the change from there to the current revision, and any that
 * are made meanwhile, or leaves it to the thread that is delivering. Unlocks around each listener. */
void creel_listeners_notify_locked(creel_watch *watch, creel_revision *before, creel_watch_chores *chores);
void creel_listeners_free(creel_watch *watch);

#endif
