/* Which thread calls the listeners of a watch, and how far they may fall behind. */
#ifndef CREEL_LIB_COORD_WATCH_DELIVERY_H
#define CREEL_LIB_COORD_WATCH_DELIVERY_H

#include "coord/watch/state.h"

void creel_delivery_init(creel_delivery *delivery);
void creel_delivery_destroy(creel_delivery *delivery);

/* Adds the change from `before` to the current revision to the backlog, and takes over the reference to
 * `before`. It may then wait for the listeners, call them, or do both, and unlocks for either. */
void creel_delivery_add_locked(creel_watch *watch, creel_revision *before, creel_watch_deferred *deferred);

#endif
