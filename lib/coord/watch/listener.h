/* The listeners of a watch. */
#ifndef CREEL_LIB_COORD_WATCH_LISTENER_H
#define CREEL_LIB_COORD_WATCH_LISTENER_H

#include "coord/watch/state.h"

struct creel_listener {
    creel_link link;
    struct creel_listener *children[2];
    creel_listener_fn function;
    void *ctx;
    uint64_t since; /* the revision that was current when it was added */
};

void creel_listeners_init(creel_listeners *listeners);
void creel_listeners_destroy(creel_listeners *listeners);

/* Calls each listener for the change from `before` to the next revision, and unlocks around each call. One
 * thread at a time may do this. */
void creel_listeners_call_locked(creel_watch *watch, const creel_revision *before, creel_wakeups *wakeups);

#endif
