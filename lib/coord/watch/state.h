/* What the parts of a watch share.
 *
 * Each value of a watch is one revision, linked to the next. Waiters, subscriptions and the listeners'
 * backlog hold references to the revisions that they have yet to read, and copy from them later. So a set
 * allocates once, before it locks, and cannot fail to notify anyone.
 *
 * Calls between the files go one way: from watch.c to delivery.c, listener.c and subscription.c, from
 * delivery.c to listener.c, and from all of them to state.c. */
#ifndef CREEL_LIB_COORD_WATCH_STATE_H
#define CREEL_LIB_COORD_WATCH_STATE_H

#include "item/mirror.h"
#include "sync/waitq.h"

#include <creel/watch.h>

typedef struct creel_revision {
    struct creel_revision *next; /* may be followed only by a holder of the next one too */
    size_t references;
    uint64_t serial; /* from 1 */
    _Alignas(max_align_t) unsigned char value[];
} creel_revision;

/* Who listens, and which of them is running. See listener.c. */
typedef struct creel_listeners {
    creel_link all;              /* in the order added */
    struct creel_listener *root; /* the same ones, by function and ctx */
    creel_link *next;            /* the next to be called for the change in hand */
    struct creel_thread *caller; /* NULL unless a listener is running. It may have been removed since */
    creel_listener_fn running;
    const void *running_ctx;
    uint64_t calls;       /* how many have returned */
    creel_waitq removers; /* wait for the running one to return */
} creel_listeners;

/* The changes that listeners have yet to hear, and who delivers them. See delivery.c. */
typedef struct creel_delivery {
    creel_revision *heard; /* NULL if there is no backlog. Otherwise it is held, with every later revision */
    uint64_t deliverer;    /* its name, which a temporary thread shares; or 0 */
    uint64_t turn_start;   /* the serial of `heard` when the deliverer began */
    unsigned stalls;       /* how many times the limits have been raised */
    int64_t last_stall;
    creel_waitq setters; /* held back, in the order of their changes */
    /* The limits before any stall. They are constants, except that tests choose their own. */
    uint64_t share;
    int64_t patience_ns;
} creel_delivery;

struct creel_watch {
    creel_type type;

    creel_mutex mutex;       /* guards all below, the revisions and the subscriptions */
    size_t references;       /* 1 until destroyed, and 1 for each subscription */
    creel_revision *current; /* NULL once destroyed */
    bool closed;
    creel_waitq waiters;
    creel_link subscriptions; /* the open ones */
    creel_listeners listeners;
    creel_delivery delivery;
    size_t unfinished_sets; /* they have had their effect, and will lock the watch again */
    creel_waitq destroyer;  /* waits for those */

    /* These two are also read without the mutex. */
    creel_gauge latest;  /* the current revision's serial. It changes only while the mirror is closed */
    creel_mirror mirror; /* whose stamp is that serial too */
};

/* What a call leaves to do once it has unlocked. Starts zeroed. */
typedef struct creel_watch_deferred {
    creel_wakeups wakeups;
    creel_revision *unused;
} creel_watch_deferred;

/* Checks the call, and holds the mutex if it returns CREEL_OK. `out` is where it will copy a value, or
 * NULL. */
creel_status creel_watch_lock(creel_watch *watch, bool valid, const void *out);
/* Does what was deferred, and leaves `deferred` zeroed. Unless there is a value for the type's `drop`, it
 * touches nothing of the watch after unlocking. */
void creel_watch_unlock(creel_watch *watch, creel_watch_deferred *deferred);
/* The same, and locks again. */
void creel_watch_flush_locked(creel_watch *watch, creel_watch_deferred *deferred);

/* `revision` may be NULL. */
static inline void creel_revision_release_locked(creel_revision *revision, creel_watch_deferred *deferred)
{
    CREEL_ASSERT(!creel_holds_no_mutex()); /* a revision does not know its watch */
    if (!revision || --revision->references > 0)
        return;
    revision->next = deferred->unused;
    deferred->unused = revision;
}

/* For a new subscription or listener: allocates `size` bytes for it, and copies the value to `current` unless
 * that is NULL. Returns the block, or NULL with the reason in `status`. */
void *creel_watch_admit_locked(creel_watch *watch, size_t size, void *current, creel_status *status);
/* Frees the watch with its last reference. */
void creel_watch_release(creel_watch *watch);

#endif
