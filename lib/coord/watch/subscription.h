/* What a watch tells its open subscriptions. */
#ifndef CREEL_LIB_COORD_WATCH_SUBSCRIPTION_H
#define CREEL_LIB_COORD_WATCH_SUBSCRIPTION_H

#include "coord/watch/state.h"

/* The current revision is new. */
void creel_subscriptions_notify_locked(creel_watch *watch, creel_watch_deferred *deferred);
void creel_subscriptions_close_locked(creel_watch *watch, creel_watch_deferred *deferred);

#endif
